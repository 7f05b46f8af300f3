//! Ranks one variant as a candidate for one row.

use super::alleles::{is_strand_ambiguous, needs_allele_role};
use super::outcome::MatchRank;
use super::row_index::IndexedRow;
use super::strand::FrequencyCheck;
use super::{Ambiguous, MatchableTable, Matcher, orient_frequency};
use crate::Result;
use crate::base::variant::{EffectAlleleRole, Variant};
use crate::io::genotype::{GenotypeBlock, RowBuffer};
use crate::numeric::kernel::count::RowSummary;

/// A row and a variant that have the same position or ID.
#[derive(Clone, Copy)]
pub struct Candidate {
    /// The variant's index in its block.
    pub variant: u32,
    pub global_row: u32,
    pub rank: MatchRank,
    pub frequency_check: FrequencyCheck,
    pub effect_is_counted: bool,
}

impl<T: MatchableTable> Matcher<'_, T> {
    /// Whether a row's effect allele is REF or ALT. `None` if the reference genome has neither of its
    /// alleles.
    #[inline]
    pub(super) fn get_allele_role(&self, row: &IndexedRow<'_>) -> Option<EffectAlleleRole> {
        match self.genome_roles.get() {
            Some(roles) => roles[row.global_row as usize],
            None => Some(row.rows.get_role(row.index)),
        }
    }

    #[inline]
    fn is_ambiguous(&self, row: &IndexedRow<'_>) -> bool {
        is_strand_ambiguous(&self.decode_row(row.table, row.variant))
    }

    /// Whether any row could be scored from `variant`.
    pub(super) fn is_variant_needed(&self, variant: &Variant<'_>) -> bool {
        let mut is_needed = false;
        if variant.is_usable() && self.filter.is_kept(variant) {
            self.row_index.for_each_row(variant, |row| is_needed |= self.align_row(&row, variant).is_some());
        }
        is_needed
    }

    /// Ranks `variant`, which is at `index` in `block`, for `row`.
    #[inline]
    pub(super) fn rank_candidate(
        &self,
        row: &IndexedRow<'_>,
        variant: &Variant<'_>,
        block: &GenotypeBlock,
        index: usize,
    ) -> Result<Candidate> {
        let create_candidate = |rank| Candidate {
            variant: index as u32,
            global_row: row.global_row,
            rank,
            frequency_check: FrequencyCheck::Inconclusive,
            effect_is_counted: false,
        };
        if !self.filter.is_kept(variant) {
            // The user did not choose FILTER, so rows that fail it count as unmatched, not as excluded.
            let has_failed_filter = variant.counted_allele == Variant::FAILED_FILTER
                && self.filter.is_kept(&Variant { counted_allele: 1, ..*variant });
            let rank = if has_failed_filter { MatchRank::FAILED_FILTER } else { MatchRank::EXCLUDED };
            return Ok(create_candidate(rank));
        }
        let role = self.get_allele_role(row);
        let Some(mut alignment) = self.align_row(row, variant) else {
            let needs_role =
                role == Some(EffectAlleleRole::Unknown) && needs_allele_role(&row.variant, variant);
            let rank = if needs_role { MatchRank::REFERENCE_UNKNOWN } else { MatchRank::ALLELES_DIFFER };
            return Ok(create_candidate(rank));
        };
        if matches!(self.ambiguous, Ambiguous::Drop | Ambiguous::Freq) && self.is_ambiguous(row) {
            if self.ambiguous == Ambiguous::Freq
                && !variant.is_multiallelic()
                && let Some(row_frequency) = row.rows.get_frequency(row.index)
                && let counted_frequency = self.summarize_variant(block, index)?.allele_frequency()
                && let Some(resolved) = alignment.resolve_by_frequency(row_frequency, counted_frequency)
            {
                alignment = resolved;
            } else {
                return Ok(create_candidate(MatchRank::AMBIGUOUS_STRAND));
            }
        }
        let effect_is_reference = alignment.effect_is_counted == (variant.counted_allele == 0);
        let is_same_role = role == Some(EffectAlleleRole::from_is_reference(effect_is_reference));
        let has_same_id = !row.variant.id.is_empty()
            && (row.variant.id == variant.id
                || (!row.by_position && variant.iter_ids().any(|id| id == row.variant.id)));
        let rank = MatchRank::from_alignment(alignment, has_same_id, is_same_role);
        Ok(Candidate { effect_is_counted: alignment.effect_is_counted, ..create_candidate(rank) })
    }

    /// Compares a matched row's frequency with the cohort's: for the strand decision if the row is A/T or
    /// C/G, and otherwise for the allele swap check if the row is one of its probes.
    #[inline]
    pub(super) fn compare_frequencies(
        &self,
        row: &IndexedRow<'_>,
        candidate: &mut Candidate,
        block: &GenotypeBlock,
    ) -> Result<()> {
        let Some(row_frequency) = row.rows.get_frequency(row.index) else { return Ok(()) };
        let swap_check = &self.swap_checks[row.table];
        let is_probe = swap_check.is_probe(row.index) && !self.is_ambiguous(row);
        if !is_probe && !self.is_strand_pending(row.table, row.index) {
            return Ok(());
        }
        let summary = self.summarize_variant(block, candidate.variant as usize)?;
        let frequency = orient_frequency(summary.allele_frequency(), candidate.effect_is_counted);
        if is_probe {
            swap_check.observe_frequencies(row_frequency, frequency);
        } else {
            candidate.frequency_check = FrequencyCheck::new(row_frequency, frequency, summary.called_count);
        }
        Ok(())
    }

    fn summarize_variant(&self, block: &GenotypeBlock, index: usize) -> Result<RowSummary> {
        Ok(self.counter.summarize_row(block.rows.read_row(index, &mut RowBuffer::default())?))
    }
}
