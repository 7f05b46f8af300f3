//! The outcome of matching a row, and the rank of a candidate variant.

use std::ops::{Index, IndexMut};

use super::alleles::AlleleAlignment;

/// The result of matching a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// The row matches as written.
    Matched,
    /// The row matches on the other strand.
    Flipped,
    /// No variant has the row's position or ID.
    NotFound,
    /// A variant has the row's position or ID, but other alleles.
    AllelesDiffer,
    /// The row's alleles are A/T or C/G, and its strand is not established.
    AmbiguousStrand,
    /// The row matches several records equally well.
    SeveralRecords,
    /// The row repeats or contradicts another row.
    Duplicate,
    /// The row does not identify one variant and allele.
    Unscorable,
    /// The cohort has only reference calls at the site, and the row does not identify the reference allele.
    ReferenceUnknown,
    /// A filter that the user specified excludes the row.
    Excluded,
    /// The row's record failed FILTER, or no sample has a call at it.
    NoCalls,
}

impl Outcome {
    /// Every outcome, in the order of their discriminants.
    pub const ALL: [Self; 11] = [
        Self::Matched,
        Self::Flipped,
        Self::NotFound,
        Self::AllelesDiffer,
        Self::AmbiguousStrand,
        Self::SeveralRecords,
        Self::Duplicate,
        Self::Unscorable,
        Self::ReferenceUnknown,
        Self::Excluded,
        Self::NoCalls,
    ];

    /// The length of the prefix of [`Self::ALL`] whose counts a grid's partial file stores.
    pub(crate) const STORED_COUNT: usize = Self::NoCalls as usize;

    /// Whether the row is used.
    pub fn is_matched(self) -> bool {
        matches!(self, Self::Matched | Self::Flipped)
    }

    /// Whether the row counts against the overlap: it is neither matched nor excluded by the user.
    pub fn is_unmatched(self) -> bool {
        !self.is_matched() && self != Self::Excluded
    }

    /// The outcome's name in output tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Matched => "matched",
            Self::Flipped => "flipped",
            Self::NotFound => "not_found",
            Self::AllelesDiffer => "allele_mismatch",
            Self::AmbiguousStrand => "ambiguous",
            Self::SeveralRecords => "several_records",
            Self::Duplicate => "duplicate",
            Self::Unscorable => "unscorable",
            Self::ReferenceUnknown => "reference_unknown",
            Self::Excluded => "left_out",
            Self::NoCalls => "no_calls",
        }
    }
}

/// One value for each [`Outcome`], such as a row count.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ByOutcome<T>([T; Outcome::ALL.len()]);

impl<T> ByOutcome<T> {
    /// Computes each outcome's value.
    pub fn from_fn(compute_value: impl FnMut(Outcome) -> T) -> Self {
        Self(Outcome::ALL.map(compute_value))
    }

    /// The values, in the order of [`Outcome::ALL`].
    pub fn values(&self) -> &[T] {
        &self.0
    }
}

impl<T> Index<Outcome> for ByOutcome<T> {
    type Output = T;

    #[inline]
    fn index(&self, outcome: Outcome) -> &T {
        &self.0[outcome as usize]
    }
}

impl<T> IndexMut<Outcome> for ByOutcome<T> {
    #[inline]
    fn index_mut(&mut self, outcome: Outcome) -> &mut T {
        &mut self.0[outcome as usize]
    }
}

/// The quality of a variant as a candidate for a row. Lower is better. A rank below 16 is a match, and is a
/// sum of the four penalty flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MatchRank(u8);

impl MatchRank {
    const ROLE_DIFFERS: u8 = 1;
    const ID_DIFFERS: u8 = 2;
    const FLIPPED: u8 = 4;
    const SINGLE_ALLELE: u8 = 8;
    pub const AMBIGUOUS_STRAND: Self = Self(16);
    pub const EXCLUDED: Self = Self(17);
    pub const FAILED_FILTER: Self = Self(18);
    pub const REFERENCE_UNKNOWN: Self = Self(19);
    pub const ALLELES_DIFFER: Self = Self(20);
    const NOT_FOUND: Self = Self(21);
    /// The ranks that are not matches, in the order of their stored numbers.
    const STORED_ORDER: [Self; 6] = [
        Self::AMBIGUOUS_STRAND,
        Self::EXCLUDED,
        Self::REFERENCE_UNKNOWN,
        Self::ALLELES_DIFFER,
        Self::NOT_FOUND,
        Self::FAILED_FILTER,
    ];

    #[inline]
    pub fn from_alignment(alignment: AlleleAlignment, has_same_id: bool, is_same_role: bool) -> Self {
        Self(
            u8::from(alignment.is_single_allele) * Self::SINGLE_ALLELE
                + u8::from(alignment.is_flipped) * Self::FLIPPED
                + u8::from(!has_same_id) * Self::ID_DIFFERS
                + u8::from(!is_same_role) * Self::ROLE_DIFFERS,
        )
    }

    /// The number that partial files store.
    pub fn to_stored(self) -> u8 {
        let index = Self::STORED_ORDER.iter().position(|&rank| rank == self);
        index.map_or(self.0, |index| Self::AMBIGUOUS_STRAND.0 + index as u8)
    }

    pub fn from_stored(stored: u8) -> Option<Self> {
        match stored.checked_sub(Self::AMBIGUOUS_STRAND.0) {
            Some(index) => Self::STORED_ORDER.get(usize::from(index)).copied(),
            None => Some(Self(stored)),
        }
    }

    pub fn is_match(self) -> bool {
        self < Self::AMBIGUOUS_STRAND
    }

    /// Whether a match compared two alleles of the variant.
    pub fn has_both_alleles(self) -> bool {
        self.0 & Self::SINGLE_ALLELE == 0
    }

    /// Whether no record has the row's alleles.
    pub fn is_absent(self) -> bool {
        self >= Self::ALLELES_DIFFER
    }

    pub fn to_outcome(self) -> Outcome {
        match self {
            Self::AMBIGUOUS_STRAND => Outcome::AmbiguousStrand,
            Self::EXCLUDED => Outcome::Excluded,
            Self::FAILED_FILTER => Outcome::NoCalls,
            Self::REFERENCE_UNKNOWN => Outcome::ReferenceUnknown,
            Self::ALLELES_DIFFER => Outcome::AllelesDiffer,
            Self::NOT_FOUND => Outcome::NotFound,
            Self(rank) if rank & Self::FLIPPED != 0 => Outcome::Flipped,
            _ => Outcome::Matched,
        }
    }
}

impl Default for MatchRank {
    fn default() -> Self {
        Self::NOT_FOUND
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_ranks_keep_their_version_1_meaning() {
        let get_name = |stored| MatchRank::from_stored(stored).map_or("", |rank| rank.to_outcome().name());
        let expected =
            "matched flipped ambiguous left_out reference_unknown allele_mismatch not_found no_calls ";
        assert_eq!([3, 4, 16, 17, 18, 19, 20, 21, 22].map(get_name).join(" "), expected);
        assert!((0..22).all(|stored| MatchRank::from_stored(stored).unwrap().to_stored() == stored));
    }
}
