//! Checks that a GWAS and the genotypes of a panel are compatible.

use super::{MatchOptions, Panel};
use crate::Fault;
use crate::compute::harmonize::{MatchState, Matcher, Outcome};
use crate::io::table::Gwas;

/// The number of displaced IDs that shows a build mismatch.
const MIN_BUILD_PROBES: u32 = 3;

impl Panel {
    /// Whether the cohort and a GWAS of `row_count` rows have `min_overlap` of the shorter list in common.
    pub(crate) fn has_min_overlap(&self, row_count: u64, min_overlap: f64) -> bool {
        let absent =
            [Outcome::NotFound, Outcome::AllelesDiffer, Outcome::Unscorable, Outcome::ReferenceUnknown];
        let common_count =
            absent.iter().map(|&outcome| self.outcome_counts[outcome]).fold(row_count, u64::saturating_sub);
        let min_count = min_overlap * self.cohort_variant_count.min(row_count) as f64;
        !self.matches.is_empty() && common_count as f64 >= min_count
    }

    /// Fails on a build mismatch or swapped alleles and, unless the panel is a shard, on a low overlap or a
    /// chromosome without matches. `row_count` is that of the GWAS.
    pub(super) fn check_matches(
        &self,
        row_count: usize,
        matcher: &Matcher<'_, Gwas>,
        state: &MatchState,
        options: MatchOptions,
    ) -> Result<(), Fault> {
        matcher.check_build(0, MIN_BUILD_PROBES)?;
        matcher.check_allele_swap(0)?;
        let match_count = self.matches.len();
        if !self.is_shard && !self.has_min_overlap(row_count as u64, options.min_overlap) {
            let cause = matcher.diagnose_low_match_rate(0, state, &self.outcome_counts, None);
            let problem = format!(
                "only {match_count} of its {row_count} rows match the {} genotyped variants: {}",
                self.cohort_variant_count, cause.problem
            );
            return Err(Fault { problem, ..cause });
        }
        if self.is_shard || options.allow_missing_chr || match_count >= row_count {
            return Ok(());
        }
        self.chromosome_counts.check_missing_chromosomes(
            &self.chromosomes,
            "the GWAS has rows",
            "the genotype data",
        )
    }
}
