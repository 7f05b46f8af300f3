//! Finds the unmatched rows that the user's filters would have excluded anyway.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::base::variant::{Chrom, Variant, VariantRows};
use crate::compute::harmonize::Outcome;
use crate::io::genotype::VariantFilter;

const OTHER_CHROMOSOME: u8 = 1;
const EXCLUDED: u8 = 2;
const EXTRACTED: u8 = 4;

/// The result of each filter for the rows of one file.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct RowFilterFlags {
    /// One byte for each row, or empty if there are no filters.
    flags: Vec<u8>,
    has_extract: bool,
}

impl RowFilterFlags {
    pub fn new(rows: &VariantRows, filter: &VariantFilter) -> Self {
        let VariantFilter { chromosomes, extract, exclude, .. } = filter;
        if chromosomes.is_none() && extract.is_none() && exclude.is_none() {
            return Self::default();
        }
        let compute_flags = |row: Variant<'_>| {
            u8::from(chromosomes.as_ref().is_some_and(|set| !set.contains(row.chrom))) * OTHER_CHROMOSOME
                + u8::from(exclude.as_ref().is_some_and(|list| list.contains(&row))) * EXCLUDED
                + u8::from(extract.as_ref().is_some_and(|list| list.contains(&row))) * EXTRACTED
        };
        Self { flags: rows.variants.iter().map(compute_flags).collect(), has_extract: extract.is_some() }
    }

    /// Adds the flags of `shard`, whose lists may contain only its own variants.
    pub fn merge(&mut self, shard: &Self) {
        self.flags.resize(self.flags.len().max(shard.flags.len()), 0);
        for (flags, shard_flags) in self.flags.iter_mut().zip(&shard.flags) {
            *flags |= shard_flags;
        }
        self.has_extract |= shard.has_extract;
    }

    /// Sets the outcome of each unmatched row that a filter excludes to [`Outcome::Excluded`].
    pub fn mark_excluded(&self, rows: &VariantRows, outcomes: &mut [Outcome], min_overlap: f64) {
        // Apply `extract` to unmatched rows only if a row's ID is in the list, or at least `min_overlap` of
        // the rows are present in the cohort. Otherwise a build mismatch would leave only coincidental
        // matches, and report 100% overlap.
        let is_absent = |outcome: Outcome| matches!(outcome, Outcome::NotFound | Outcome::AllelesDiffer);
        let count_present = || outcomes.iter().filter(|&&outcome| !is_absent(outcome)).count();
        let applies_extract = self.has_extract
            && (count_present() as f64 >= min_overlap * outcomes.len() as f64
                || self.flags.iter().any(|flags| flags & EXTRACTED != 0));
        for (row, (outcome, flags)) in outcomes.iter_mut().zip(&self.flags).enumerate() {
            let may_be_on_other_chrom =
                rows.variants.get_chrom(row) != Chrom::UNKNOWN || *outcome == Outcome::NotFound;
            let is_excluded = (may_be_on_other_chrom && flags & OTHER_CHROMOSOME != 0)
                || flags & EXCLUDED != 0
                || (applies_extract && is_absent(*outcome) && flags & EXTRACTED == 0);
            if is_excluded && !outcome.is_matched() {
                *outcome = Outcome::Excluded;
            }
        }
    }
}
