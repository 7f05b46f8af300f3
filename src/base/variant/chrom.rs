//! Chromosomes and positions, parsed from any common notation.

use std::fmt;
use std::hash::BuildHasher;

/// A human chromosome, identified by PLINK's number, or any other contig, identified by a hash of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Chrom(u32);

/// Marks a contig that is identified by the hash of its name.
const HASHED: u32 = 1 << 31;
/// Marks one of the numbers 23 to 26 as an autosome of another species.
const AUTOSOMAL: u32 = 1 << 8;

/// The inheritance of a chromosome, which determines each sample's ploidy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ploidy {
    Diploid,
    X,
    Y,
    Mitochondrial,
}

impl Chrom {
    /// The chromosome is not specified.
    pub const UNKNOWN: Self = Self(0);
    /// The part of X that is haploid in males.
    pub const X: Self = Self(23);
    /// Y.
    pub const Y: Self = Self(24);
    /// The pseudo-autosomal regions of X, which are diploid in all samples.
    pub const PAR: Self = Self(25);
    /// The mitochondrial genome.
    pub const MT: Self = Self(26);

    /// Parses `name`. `chr1`, `chrom_1`, `NC_000001.11`, `1` and `01` are the same chromosome, as are `X` and
    /// `23`, and `M` and `MT`.
    #[inline]
    pub fn parse(name: &[u8]) -> Self {
        let unprefixed = match name.split_at_checked(3) {
            Some((prefix, rest)) if prefix.eq_ignore_ascii_case(b"chr") => rest,
            _ => name,
        };
        match *unprefixed {
            [ones @ b'0'..=b'9'] => Self(u32::from(ones - b'0')),
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => Self(u32::from((tens - b'0') * 10 + (ones - b'0'))),
            _ => match Self::parse_non_numeric(unprefixed) {
                chrom if chrom.is_hashed() => Self::parse_alias(name).unwrap_or(chrom),
                chrom => chrom,
            },
        }
    }

    /// Parses a human RefSeq accession, or a standard name with the prefix `chrom`, `chromosome` or `chr_`.
    fn parse_alias(name: &[u8]) -> Option<Self> {
        let strip_prefix = |prefix: &str| {
            let (start, rest) = name.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix.as_bytes()).then_some(rest)
        };
        if let Some(accession) = strip_prefix("NC_") {
            let digits = accession.split(|&byte| byte == b'.').next()?;
            return match parse_position(digits).filter(|_| digits.len() == 6)? {
                number @ 1..=24 => Some(Self(number)),
                12920 => Some(Self::MT),
                _ => None,
            };
        }
        let rest =
            ["chromosome_", "chromosome", "chrom_", "chrom", "chr_"].into_iter().find_map(strip_prefix)?;
        matches!(rest.len(), 1..=4).then(|| Self::parse(rest)).filter(|chrom| !chrom.is_hashed())
    }

    /// The number from 23 to 26, if `name` gives this chromosome as that number and not as X, Y, XY or MT.
    #[inline]
    pub(super) fn get_ambiguous_number(self, name: &[u8]) -> Option<u8> {
        let number = (23..=26).contains(&self.0).then_some(self.0 as u8)?;
        let digits = [b'2', b'0' + number % 10];
        let is_numeric = name.strip_suffix(b".0").unwrap_or(name).ends_with(&digits);
        (is_numeric && !name.starts_with(b"NC_")).then_some(number)
    }

    /// Autosome 23, 24, 25 or 26. Its [`Self::to_sequence`] equals that of the human chromosome with the same
    /// number, because tables are parsed with the human numbering.
    pub(crate) fn from_autosome_number(number: u8) -> Self {
        Self(AUTOSOMAL | u32::from(number))
    }

    /// Whether this chromosome came from [`Self::from_autosome_number`].
    pub(crate) fn is_extra_autosome(self) -> bool {
        self.0 & (HASHED | AUTOSOMAL) == AUTOSOMAL
    }

    /// Whether the number is above those of PLINK's human codes.
    pub(crate) fn is_non_human(self) -> bool {
        (27..AUTOSOMAL).contains(&self.0)
    }

    fn parse_non_numeric(name: &[u8]) -> Self {
        let is_one_of =
            |names: &[&str]| names.iter().any(|candidate| name.eq_ignore_ascii_case(candidate.as_bytes()));
        match name.strip_suffix(b".0") {
            Some(number @ ([_] | [_, _])) => Self::parse(number),
            _ if is_one_of(&["X", "0X"]) => Self::X,
            _ if is_one_of(&["Y", "0Y"]) => Self::Y,
            _ if is_one_of(&["XY", "PAR1", "PAR2"]) => Self::PAR,
            _ if is_one_of(&["M", "MT", "0M"]) => Self::MT,
            _ if is_one_of(&["", ".", "NA"]) => Self::UNKNOWN,
            _ => Self(HASHED | foldhash::quality::FixedState::default().hash_one(name) as u32),
        }
    }

    /// The chromosome with PLINK's code `number`.
    pub fn from_number(number: u8) -> Self {
        Self(number.into())
    }

    /// Whether this is one of the human autosomes, 1 to 22.
    pub fn is_autosome(self) -> bool {
        (1..=22).contains(&self.0)
    }

    /// Whether this is Y or MT, which association tests and model selection exclude.
    pub fn is_y_or_mt(self) -> bool {
        self == Self::Y || self == Self::MT
    }

    /// The sequence that positions refer to: X for the pseudo-autosomal regions.
    #[inline]
    pub fn to_sequence(self) -> Self {
        if self.code() == Self::PAR.0 { Self::X } else { Self(self.code()) }
    }

    #[inline]
    pub(crate) fn ploidy(self) -> Ploidy {
        match self {
            Self::X => Ploidy::X,
            Self::Y => Ploidy::Y,
            Self::MT => Ploidy::Mitochondrial,
            _ => Ploidy::Diploid,
        }
    }

    pub(crate) fn is_hashed(self) -> bool {
        self.0 & HASHED != 0
    }

    #[inline]
    pub(crate) fn code(self) -> u32 {
        if self.is_extra_autosome() { self.0 & !AUTOSOMAL } else { self.0 }
    }
}

impl fmt::Display for Chrom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_sequence() {
            _ if self.is_extra_autosome() => self.code().fmt(f),
            Self::X => f.write_str("X"),
            Self::Y => f.write_str("Y"),
            Self::MT => f.write_str("MT"),
            chrom if chrom.is_hashed() => f.write_str("contig"),
            Self(number) => number.fmt(f),
        }
    }
}

/// Parses a position of 1 to 10 decimal digits, with no sign or exponent.
#[inline]
pub(crate) fn parse_position(digits: &[u8]) -> Option<u32> {
    let add_digit =
        |number: u64, digit: &u8| digit.is_ascii_digit().then(|| number * 10 + u64::from(digit - b'0'));
    matches!(digits.len(), 1..=10).then(|| digits.iter().try_fold(0, add_digit))??.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_maps_aliases_to_one_chromosome() {
        let mut parsed = Vec::new();
        for aliases in [
            "1 01 chr1 CHR1 Chr01 1.0 chrom_1 Chromosome1 NC_000001.11 NC_000001",
            "X x 23 chrX 0X chrom_X NC_000023.10",
            "MT M chrM 26 NC_012920.1",
            "XY 25 PAR1 par2",
            "Un_gl000220 chrUn_gl000220",
        ] {
            let chroms = Vec::from_iter(aliases.split(' ').map(|name| Chrom::parse(name.as_bytes())));
            assert!(chroms.iter().all(|&chrom| chrom == chroms[0]), "{aliases}");
            assert!(!parsed.contains(&chroms[0]));
            parsed.push(chroms[0]);
        }
    }
}
