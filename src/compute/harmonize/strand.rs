//! [`Ambiguous::Auto`]: A/T and C/G rows are matched as written, and dropped afterwards unless the other rows
//! establish the strand and no allele frequency contradicts it.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use rayon::prelude::*;

use super::alleles::{is_far_from_half, is_strand_ambiguous};
use super::outcome::{MatchRank, Outcome};
use super::{Ambiguous, Match, MatchState, MatchableTable, Matcher};
use crate::base::variant::alleles::{complement_base, trim_alleles};
use crate::base::variant::{Chrom, Variants};

/// Rows on random strands all match as written with probability 2^-10.
const MIN_INFORMATIVE_ROWS: u64 = 10;
const MAX_FLIPPED_FRACTION: f64 = 0.01;
/// Ancestry and sampling contradict a few rows of a table that is on the right strand.
const MAX_CONTRADICTED_FRACTION: f64 = 0.05;
/// ln(1000). It prevents a cohort of a few samples from contradicting a frequency by chance.
const MIN_LOG_LIKELIHOOD_RATIO: f64 = 6.9;

/// What the cohort's allele frequency indicates about an A/T or C/G row as written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum FrequencyCheck {
    #[default]
    Inconclusive,
    Confirmed,
    Contradicted,
}

impl FrequencyCheck {
    /// Compares a row's effect allele frequency with that among the cohort's `called_count` samples.
    pub(super) fn new(row_frequency: f64, cohort_frequency: f64, called_count: u32) -> Self {
        // The binomial likelihood of the calls under `row_frequency`, against that under 1 - `row_frequency`.
        let log_odds = libm::log(row_frequency / (1.0 - row_frequency));
        let log_ratio = 2.0 * f64::from(called_count) * (2.0 * cohort_frequency - 1.0) * log_odds;
        let is_informative = is_far_from_half(row_frequency) && is_far_from_half(cohort_frequency);
        if is_informative && log_ratio >= MIN_LOG_LIKELIHOOD_RATIO {
            Self::Confirmed
        } else if is_informative && log_ratio <= -MIN_LOG_LIKELIHOOD_RATIO {
            Self::Contradicted
        } else {
            Self::Inconclusive
        }
    }
}

#[derive(Default)]
struct StrandEvidence {
    unflipped_count: u64,
    flipped_count: u64,
    confirmed_count: u64,
    contradicted_count: u64,
}

impl StrandEvidence {
    fn is_established(&self) -> bool {
        let is_rare =
            |count: u64, other: u64, fraction: f64| count as f64 <= fraction * (count + other) as f64;
        self.unflipped_count >= MIN_INFORMATIVE_ROWS
            && is_rare(self.flipped_count, self.unflipped_count, MAX_FLIPPED_FRACTION)
            && is_rare(self.contradicted_count, self.confirmed_count, MAX_CONTRADICTED_FRACTION)
    }
}

struct StrandDecision {
    is_established: bool,
    /// The global rows of the A/T and C/G rows to drop.
    dropped_rows: Vec<usize>,
}

impl<T: MatchableTable> Matcher<'_, T> {
    /// Whether the use of a matched row depends on the strand decision.
    #[inline]
    pub fn is_strand_pending(&self, table: usize, row: usize) -> bool {
        self.ambiguous == Ambiguous::Auto
            && is_strand_ambiguous(&self.decode_row(table, self.tables[table].rows().variants.get(row)))
    }

    fn has_pending_rows(&self, table: usize) -> bool {
        (0..self.tables[table].rows().len()).into_par_iter().any(|row| self.is_strand_pending(table, row))
    }

    /// Decides the strand of each table from all of its rows. Returns whether each keeps its A/T and C/G
    /// rows.
    pub fn resolve_strands(&self, state: &mut MatchState) -> Vec<bool> {
        let decide_table = |table: usize| {
            let row_count = if self.has_pending_rows(table) { self.tables[table].rows().len() } else { 0 };
            self.decide_strand(table, 0..row_count, state)
        };
        let decisions: Vec<_> = (0..self.tables.len()).into_par_iter().map(decide_table).collect();
        state.drop_rows(&decisions);
        decisions.iter().map(|decision| decision.is_established).collect()
    }

    /// Decides the strand of the first table on each chromosome separately, since a shard that clumps one
    /// chromosome cannot depend on the others. `matches` index `variants`.
    pub fn resolve_strands_by_chromosome(
        &self,
        matches: &[Match],
        variants: &Variants,
        state: &mut MatchState,
    ) {
        if !self.has_pending_rows(0) {
            return;
        }
        let get_chrom = |variant_match: &Match| variants.get_chrom(variant_match.variant as usize);
        let mut rows_by_chrom = BTreeMap::<Chrom, Vec<usize>>::new();
        for group in matches.chunk_by(|a, b| get_chrom(a) == get_chrom(b)) {
            let rows = group.iter().map(|variant_match| variant_match.row as usize);
            rows_by_chrom.entry(get_chrom(&group[0]).to_sequence()).or_default().extend(rows);
        }
        let decisions: Vec<_> =
            rows_by_chrom.into_par_iter().map(|(_, rows)| self.decide_strand(0, rows, state)).collect();
        state.drop_rows(&decisions);
    }

    fn decide_strand(
        &self,
        table: usize,
        rows: impl IntoIterator<Item = usize>,
        state: &MatchState,
    ) -> StrandDecision {
        let first_row = self.get_global_row(table, 0);
        let mut evidence = StrandEvidence::default();
        let mut dropped_rows = Vec::new();
        for row in rows {
            let row_state = state.rows[first_row + row];
            if !row_state.best_rank.is_match() {
                continue;
            }
            let variant = self.decode_row(table, self.tables[table].rows().variants.get(row));
            if is_strand_ambiguous(&variant) {
                dropped_rows.push(first_row + row);
                let check = row_state.frequency_check;
                evidence.confirmed_count += u64::from(check == FrequencyCheck::Confirmed);
                evidence.contradicted_count += u64::from(check == FrequencyCheck::Contradicted);
            } else if row_state.best_rank.to_outcome() == Outcome::Flipped {
                evidence.flipped_count += 1;
            } else {
                // Only a substitution with both alleles known could have matched on the other strand.
                let alleles = trim_alleles(0, variant.alternate, variant.reference);
                let is_snv = matches!((alleles.first, alleles.second), ([base], [_]) if complement_base(*base).is_some());
                evidence.unflipped_count += u64::from(is_snv && row_state.best_rank.has_both_alleles());
            }
        }
        let is_established = evidence.is_established();
        if is_established {
            dropped_rows.retain(|&row| state.rows[row].frequency_check == FrequencyCheck::Contradicted);
        }
        StrandDecision { is_established, dropped_rows }
    }

    /// Whether neither the strand decision nor a frequency has dropped the row of `variant_match`.
    #[inline]
    pub fn is_retained(&self, table: usize, variant_match: &Match, state: &MatchState) -> bool {
        let row_state = &state.rows[self.get_global_row(table, variant_match.row as usize)];
        row_state.best_rank.is_match() && row_state.frequency_check != FrequencyCheck::Contradicted
    }

    /// Whether [`Self::is_retained`] is false for any match that a block has returned.
    pub fn has_dropped_rows(&self, state: &MatchState) -> bool {
        self.ambiguous == Ambiguous::Auto
            && state.rows.iter().any(|row| {
                row.best_rank == MatchRank::AMBIGUOUS_STRAND
                    || row.frequency_check == FrequencyCheck::Contradicted
            })
    }
}

impl MatchState {
    fn drop_rows(&mut self, decisions: &[StrandDecision]) {
        for &row in decisions.iter().flat_map(|decision| &decision.dropped_rows) {
            self.rows[row].best_rank = MatchRank::AMBIGUOUS_STRAND;
            self.rows[row].is_duplicate = false;
        }
    }

    /// The conclusive frequency checks, each with its global row.
    pub fn list_frequency_checks(&self) -> Vec<(u32, FrequencyCheck)> {
        let checks = (0..).zip(self.rows.iter().map(|row| row.frequency_check));
        checks.filter(|&(_, check)| check != FrequencyCheck::Inconclusive).collect()
    }

    /// Adds a shard's frequency checks. `None` if a global row is out of range.
    pub fn add_frequency_checks(&mut self, checks: &[(u32, FrequencyCheck)]) -> Option<()> {
        for &(row, check) in checks {
            self.rows.get_mut(row as usize)?.frequency_check = check;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::FrequencyCheck;

    #[test]
    fn frequency_check_needs_informative_frequencies_and_enough_samples() {
        assert_eq!(FrequencyCheck::new(0.1, 0.15, 100), FrequencyCheck::Confirmed);
        assert_eq!(FrequencyCheck::new(0.1, 0.85, 100), FrequencyCheck::Contradicted);
        assert_eq!(FrequencyCheck::new(0.1, 0.85, 2), FrequencyCheck::Inconclusive);
        assert_eq!(FrequencyCheck::new(0.45, 0.85, 10_000), FrequencyCheck::Inconclusive);
        assert_eq!(FrequencyCheck::new(0.1, f64::NAN, 0), FrequencyCheck::Inconclusive);
    }
}
