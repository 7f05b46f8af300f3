//! Decides whether each score's coverage is sufficient.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::ScoreOptions;
use super::coverage::Coverage;
use super::filter_flags::RowFilterFlags;
use super::uncalled::UncalledRows;
use crate::base::variant::{UnscorableReason, VariantRows};
use crate::compute::harmonize::{ChromosomeCounts, MatchState, Matcher, Outcome};
use crate::io::table::{Score, Weights};
use crate::{Fault, FaultKind};

/// The fraction of its squared weight that a score must keep, unless `min_overlap` is lower.
const MIN_WEIGHT_OVERLAP: f64 = 0.5;

/// The inputs of the coverage checks, once every block or shard is matched.
pub struct CoverageChecker<'a> {
    pub files: &'a [Weights],
    pub matcher: &'a Matcher<'a, Weights>,
    pub state: &'a MatchState,
    /// One for each file.
    pub filter_flags: Vec<RowFilterFlags>,
    pub uncalled: UncalledRows,
    pub options: &'a ScoreOptions,
}

impl CoverageChecker<'_> {
    /// The outcome of each row of each file.
    pub fn compute_outcomes(&self) -> Vec<Vec<Outcome>> {
        let compute_file = |(index, file): (usize, &Weights)| {
            let mut outcomes = self.matcher.compute_outcomes(index, self.state);
            self.filter_flags[index].mark_excluded(&file.rows, &mut outcomes, self.options.min_overlap);
            self.uncalled.mark_outcomes(index, &mut outcomes);
            outcomes
        };
        self.files.par_iter().enumerate().map(compute_file).collect()
    }

    /// The coverage of each score, from each file's `outcomes`.
    pub fn compute_coverage(&self, outcomes: &[Vec<Outcome>]) -> Vec<Coverage> {
        let files = outcomes.par_iter().enumerate();
        files.flat_map_iter(|(index, outcomes)| self.compute_file_coverage(index, outcomes)).collect()
    }

    fn compute_file_coverage(&self, index: usize, outcomes: &[Outcome]) -> Vec<Coverage> {
        let file = &self.files[index];
        let check_score = |score: &Score| {
            let coverage = Coverage::new(index, score, &file.rows, outcomes);
            let result = self
                .check_chromosomes(&coverage, score, outcomes)
                .and_then(|()| self.check_row_overlap(&coverage, outcomes))
                .and_then(|()| self.matcher.check_allele_swap(index))
                .and_then(|()| self.check_weight_overlap(&coverage, outcomes));
            Coverage { refusal: result.err(), ..coverage }
        };
        let mut coverage: Vec<_> = file.get_file_scores().par_iter().map(check_score).collect();
        // A file's allele counts are refused only if all of its scores are.
        let refusal = coverage.iter().map(|score| score.refusal.clone()).reduce(Option::and).flatten();
        for allele_count in &file.scores[coverage.len()..] {
            let counts = Coverage::new(index, allele_count, &file.rows, outcomes);
            coverage.push(Coverage { is_allele_count: true, refusal: refusal.clone(), ..counts });
        }
        coverage
    }

    fn check_chromosomes(
        &self,
        coverage: &Coverage,
        score: &Score,
        outcomes: &[Outcome],
    ) -> Result<(), Fault> {
        let matched_count = coverage.count_matched_rows();
        if self.options.allow_missing_chr
            || matched_count == 0
            || matched_count == coverage.count_eligible_rows()
        {
            return Ok(());
        }
        let variants = &self.files[coverage.file].rows.variants;
        let rows = (0..outcomes.len()).filter(|&row| score.weights[row] != 0.0);
        let counts = ChromosomeCounts::from_iter(rows.map(|row| (variants.get_chrom(row), outcomes[row])));
        let subject = format!("score {} has weights", score.name);
        counts.check_missing_chromosomes(&self.state.chromosomes, &subject, "the cohort")
    }

    /// Fails if no row is scored, or less than `min_overlap` of the eligible rows.
    fn check_row_overlap(&self, coverage: &Coverage, outcomes: &[Outcome]) -> Result<(), Fault> {
        let Coverage { name, row_counts, .. } = coverage;
        let min_overlap = self.options.min_overlap;
        let overlap = coverage.compute_overlap();
        let shortfall = match coverage.count_matched_rows() {
            0 => format!(
                "none of the {} rows of score {name} matched",
                row_counts.values().iter().sum::<u64>()
            ),
            count if overlap < min_overlap => format!(
                "only {count} of the {} rows of score {name} matched ({:.1}%), under `min_overlap={min_overlap}`",
                coverage.count_eligible_rows(),
                100.0 * overlap,
            ),
            _ => return Ok(()),
        };
        let Weights { rows, build, .. } = &self.files[coverage.file];
        let cause = diagnose_unscorable_rows(coverage, rows, outcomes).unwrap_or_else(|| {
            self.matcher.diagnose_low_match_rate(coverage.file, self.state, row_counts, build.as_deref())
        });
        let kind = if cause.kind == FaultKind::InvalidInput { FaultKind::LowCoverage } else { cause.kind };
        Err(Fault::new(format!("{shortfall}: {}", cause.problem), cause.remedy).with_kind(kind))
    }

    /// Fails if the scored rows have too little of the squared weight.
    fn check_weight_overlap(&self, coverage: &Coverage, outcomes: &[Outcome]) -> Result<(), Fault> {
        let fraction = coverage.compute_weight_fraction(coverage.sum_matched_squares());
        let min_fraction = self.options.min_overlap.min(MIN_WEIGHT_OVERLAP);
        // The tolerance accepts a fraction that equals the minimum except for rounding.
        let is_too_low = fraction < min_fraction - 1e-12;
        let Some(&(row, weight)) = coverage.largest_unmatched_weights.first().filter(|_| is_too_low) else {
            return Ok(());
        };
        let rows = &self.files[coverage.file].rows;
        let problem = format!(
            "score {} keeps only {:.1}% of its squared weight, under {:.1}%: the largest unmatched weight is {weight} of {} on line {} ({})",
            coverage.name,
            100.0 * fraction,
            100.0 * min_fraction,
            rows.variants.get(row).format_label(),
            rows.lines[row],
            outcomes[row].name(),
        );
        let remedy = match outcomes[row] {
            Outcome::AmbiguousStrand => "Pass `ambiguous=keep` if the strands are known to agree",
            _ => "Use genotypes that have the variants in unmatched.tsv",
        };
        let sufficient_overlap = (100.0 * fraction).floor() / 100.0;
        let remedy = format!("{remedy}, or pass `min_overlap={sufficient_overlap}` to score the rest");
        Err(Fault::new(problem, remedy).with_kind(FaultKind::LowCoverage))
    }
}

/// Counts the unscorable rows by cause, if they are most of the unmatched rows.
fn diagnose_unscorable_rows(coverage: &Coverage, rows: &VariantRows, outcomes: &[Outcome]) -> Option<Fault> {
    let unmatched_count = coverage.count_eligible_rows() - coverage.count_matched_rows();
    if 2 * coverage.row_counts[Outcome::Unscorable] <= unmatched_count {
        return None;
    }
    let mut counts = BTreeMap::<&str, u64>::new();
    let unscorable = (0..outcomes.len()).filter(|&row| outcomes[row] == Outcome::Unscorable);
    for cause in unscorable.filter_map(|row| rows.describe_unmatched(row)) {
        *counts.entry(cause).or_default() += 1;
    }
    let clauses: Vec<_> = counts.iter().map(|(cause, count)| format!("{count} {cause}")).collect();
    let remedy = if counts.contains_key(UnscorableReason::NotLifted.name()) {
        "Check that the chain is from the file's build, or lower `min_overlap`"
    } else {
        "Lower `min_overlap` to score the rest"
    };
    Some(Fault::new(format!("rows are unscorable ({})", clauses.join(", ")), remedy))
}
