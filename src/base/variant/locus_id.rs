//! Variant IDs that contain a position, such as `1:1000:A:G`, `chr1_1000_G_A` and `1:1000`.

use super::{Chrom, parse_position};

pub struct LocusId<'a> {
    /// The chromosome, normalized by [`Chrom::to_sequence`].
    pub chrom: Chrom,
    pub pos: u32,
    /// The text after the position.
    suffix: &'a [u8],
}

fn is_separator(byte: &u8) -> bool {
    matches!(byte, b':' | b'_' | b'/')
}

impl<'a> LocusId<'a> {
    /// Parses an ID for variant matching. It must be a single ID, on a known chromosome.
    #[inline]
    pub fn parse(id: &'a [u8]) -> Option<Self> {
        if !matches!(id.first()?, b'0'..=b'9' | b'c' | b'C' | b'X' | b'Y' | b'M') {
            return None;
        }
        let locus = Self::split_fields(id, id.iter().position(is_separator)?, is_separator)?;
        (!locus.chrom.is_hashed() && !locus.suffix.contains(&b';')).then_some(locus)
    }

    /// Parses an entry of a list, which may also be `1-1000-A-G`, or on a contig such as `chrUn_gl000220`.
    pub fn parse_lenient(id: &'a [u8]) -> Option<Self> {
        let is_separator = |byte: &u8| b":_-".contains(byte);
        let chrom_length = memchr::memchr(b':', id).or_else(|| id.iter().position(is_separator))?;
        Self::split_fields(id, chrom_length, is_separator)
    }

    #[inline]
    fn split_fields(id: &'a [u8], chrom_length: usize, is_separator: impl Fn(&u8) -> bool) -> Option<Self> {
        let mut fields = id[chrom_length + 1..].splitn(2, is_separator);
        let pos = parse_position(fields.next()?)?;
        let chrom = Chrom::parse(&id[..chrom_length]).to_sequence();
        Some(Self { chrom, pos, suffix: fields.next().unwrap_or_default() })
    }

    /// Only a substitution's alleles may be in either order: a reversed indel is another variant.
    fn is_equivalent(&self, other: &Self) -> bool {
        let has_same_alleles = || match (self.suffix, other.suffix) {
            ([], _) | (_, []) => true,
            ([a, _, b], [c, _, d]) if (a, b) == (d, c) => true,
            (first, second) => first.split(is_separator).eq(second.split(is_separator)),
        };
        (self.chrom, self.pos) == (other.chrom, other.pos) && has_same_alleles()
    }
}

/// Whether two IDs are equal, or are two spellings of one position and its alleles.
#[inline]
pub fn is_same_id(first: &[u8], second: &[u8]) -> bool {
    first == second
        || LocusId::parse(first).zip(LocusId::parse(second)).is_some_and(|(a, b)| a.is_equivalent(&b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_parse_lenient_accepts_hyphens_and_unplaced_contigs() {
        for (id, is_strict) in [("chr1_70_A_G", true), ("1-70-A-G", false), ("chrUn_gl000220:70", false)] {
            assert_eq!(LocusId::parse_lenient(id.as_bytes()).map(|locus| locus.pos), Some(70), "{id}");
            assert_eq!(LocusId::parse(id.as_bytes()).is_some(), is_strict, "{id}");
        }
    }
}
