//! The result of scoring, as a single run and a merge both build it.

use super::MIN_SAMPLES_FOR_MEAN;
use super::column::Column;
use super::coverage::Coverage;
use super::refusal::CoverageChecker;
use crate::base::sample::Samples;
use crate::compute::engine::{SampleSummary, ScoreValues};
use crate::compute::harmonize::Outcome;
use crate::{Context, Fault, Result};

/// The result of [`score`](super::score).
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Scoring {
    /// The scores that were not refused, in input order.
    pub columns: Vec<Column>,
    /// Every score's coverage, in input order.
    pub coverage: Vec<Coverage>,
    /// The outcome of each row of each file.
    pub outcomes: Vec<Vec<Outcome>>,
    /// Each sample's missing calls and sex.
    pub samples: SampleSummary,
    /// The number of variants in the cohort.
    pub variant_count: u64,
    /// The number of variants skipped for a negative position or two equal alleles.
    pub unusable_variant_count: u64,
    /// The number of passes over the scored variants' genotypes.
    pub pass_count: usize,
}

impl Scoring {
    /// Creates a result with coverage and variant counts, but no columns.
    pub(super) fn new(checker: &CoverageChecker<'_>) -> Self {
        let mut scoring = Self {
            variant_count: checker.state.variant_count,
            unusable_variant_count: checker.state.unusable_variant_count,
            ..Self::default()
        };
        scoring.update_coverage(checker);
        scoring
    }

    pub(super) fn update_coverage(&mut self, checker: &CoverageChecker<'_>) {
        self.outcomes = checker.compute_outcomes();
        self.coverage = checker.compute_coverage(&self.outcomes);
    }

    pub(super) fn is_accepted(&self, score: usize) -> bool {
        self.coverage[score].refusal.is_none()
    }

    /// Appends the accepted scores among one pass's `sums`. With several passes they are spilled to disk.
    pub(super) fn add_columns(&mut self, sums: Vec<ScoreValues>, context: &Context<'_>) -> Result<()> {
        let first_column = self.columns.len();
        for ScoreValues { score, values } in sums {
            if self.is_accepted(score) {
                self.columns.push(Column::from_coverage(score, &self.coverage[score], values));
            }
        }
        if self.pass_count > 1 {
            Column::spill_all(&mut self.columns[first_column..], &context.temp_dir)?;
        }
        Ok(())
    }

    /// Fails if every call is missing, or if the scores `depend_on_sex` and no sample's sex is known.
    pub(super) fn check_samples(&self, samples: &Samples, depend_on_sex: bool) -> Result<(), Fault> {
        let SampleSummary { missing, expected, is_male, .. } = &self.samples;
        // A small cohort is not imputed from its mean, so its scores are defined without any call.
        if missing.len() >= MIN_SAMPLES_FOR_MEAN
            && missing == expected
            && expected.iter().any(|&count| count > 0)
        {
            let remedy = "Check the genotypes with `genoscore qc`, and `field`";
            return Err(Fault::new("no sample has a call at any scored variant", remedy));
        }
        if depend_on_sex && !is_male.contains(&true) && !samples.has_known_sex() {
            let remedy =
                "Give each sample's sex in the .fam or .psam file or with `sample`, or omit `haploid_x=01`";
            return Err(Fault::new("variants on X are scored, but no sample's sex is known", remedy));
        }
        Ok(())
    }
}
