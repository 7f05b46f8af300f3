//! Scores a cohort: matches the weights, checks each score's coverage, and runs the engine.

mod allele_counts;
mod column;
mod coverage;
mod deferred;
mod filter_flags;
mod merge;
mod merged_sums;
mod plan;
mod records;
mod refusal;
mod result;
mod scan;
mod shard;
mod uncalled;

pub use column::Column;
pub use coverage::Coverage;
pub use merge::{MergedScoring, merge};
pub use result::Scoring;
pub use shard::write_shard;

pub use crate::compute::engine::{HaploidX, SampleSummary};
pub use crate::compute::harmonize::{Ambiguous, ByOutcome, Outcome};

use refusal::CoverageChecker;
use scan::{Backend, Scorer};

use crate::base::sample::Samples;
use crate::compute::engine::SexSubset;
use crate::io::genotype::Cohort;
use crate::io::table::{Frequencies, Weights};
use crate::{Context, Result};

/// With fewer samples, the cohort's mean dosage is not used to impute a missing call.
const MIN_SAMPLES_FOR_MEAN: usize = 50;

/// The imputation of a missing call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Missing {
    /// Use the mean dosage.
    #[default]
    Mean,
    /// Add nothing to the score.
    Zero,
}

/// The options of [`score`].
#[derive(Clone, Debug)]
pub struct ScoreOptions {
    /// The minimum fraction of a score's rows that must match and, up to 0.5, of its squared weight.
    pub min_overlap: f64,
    /// Whether to score even if the cohort lacks, or matches nothing on, a chromosome that has weights.
    pub allow_missing_chr: bool,
    /// The policy for A/T and C/G rows.
    pub ambiguous: Ambiguous,
    /// The imputation of a missing call.
    pub missing: Missing,
    /// Allele frequencies that replace the cohort's in imputation.
    pub frequencies: Option<Frequencies>,
    /// The coding of a male's genotypes on X.
    pub haploid_x: HaploidX,
}

impl Default for ScoreOptions {
    fn default() -> Self {
        Self {
            min_overlap: 0.75,
            allow_missing_chr: false,
            ambiguous: Ambiguous::default(),
            missing: Missing::default(),
            frequencies: None,
            haploid_x: HaploidX::default(),
        }
    }
}

/// Applies every score of `files` to `cohort`. A refused score is not an error: see [`Coverage::refusal`].
///
/// ```
/// use genoscore::genotype::{Cohort, CohortOptions};
/// use genoscore::score::{ScoreOptions, score};
/// use genoscore::table::{WeightColumnNames, Weights};
///
/// let context = genoscore::Context::default();
/// let mut cohort = Cohort::open(&["examples/cohort"], CohortOptions::default(), &context)?;
/// let paths = ["examples/cohort.weights.tsv".into()];
/// let files = Weights::read_all(&paths, &WeightColumnNames::default(), &context)?;
/// let scoring = score(&mut cohort, &files, &ScoreOptions::default(), &context)?;
/// assert!(scoring.coverage[0].compute_overlap() > 0.75);
/// # Ok::<(), genoscore::Error>(())
/// ```
///
/// # Errors
///
/// Fails if the genotypes cannot be read or change during the call, if they list only variant sites and rows
/// are absent, if a missing call cannot be imputed, if no sample has any call, or if `options.haploid_x`
/// needs sexes that are unknown.
pub fn score(
    cohort: &mut Cohort,
    files: &[Weights],
    options: &ScoreOptions,
    context: &Context<'_>,
) -> Result<Scoring> {
    let filter = cohort.filter();
    let scorer = Scorer::new(cohort, &filter, files, options, context)?;
    let (mut scan, mut state) = scorer.scan_cohort(cohort)?;
    scorer.matcher.resolve_strands(&mut state);
    scan.remove_dropped_matches(&state);

    let checker = CoverageChecker {
        files,
        matcher: &scorer.matcher,
        state: &state,
        filter_flags: scorer.list_filter_flags(),
        uncalled: Default::default(),
        options,
    };
    let mut scoring = Scoring::new(&checker);
    let accepted = Vec::from_iter((0..scoring.coverage.len()).filter(|&score| scoring.is_accepted(score)));
    let haploid_on_x = std::mem::take(&mut scan.haploid_on_x);
    let passes = scan.plan_passes(&accepted, true);
    scoring.pass_count = passes.pass_count;

    let mut run = ScoreRun { scorer: &scorer, samples: cohort.samples(), haploid_on_x, checker, scoring };
    for (pass_index, backend) in passes.enumerate() {
        run.add_pass(pass_index, backend?, context)?;
    }
    cohort.check_unchanged()?;
    Ok(run.finish())
}

/// Collects the results of the passes of [`score`].
struct ScoreRun<'a> {
    scorer: &'a Scorer<'a>,
    samples: &'a Samples,
    haploid_on_x: Vec<bool>,
    checker: CoverageChecker<'a>,
    scoring: Scoring,
}

impl ScoreRun<'_> {
    fn add_pass(&mut self, pass_index: usize, mut backend: Backend<'_>, context: &Context<'_>) -> Result<()> {
        if pass_index == 0 {
            self.scoring.samples = backend.take_missing_calls().summarize(self.samples, &self.haploid_on_x);
        }
        self.scoring.check_samples(self.samples, backend.has_totals(SexSubset::NonMales))?;
        let uncalled = self.scorer.take_uncalled();
        if !uncalled.is_empty() {
            self.checker.uncalled.merge(uncalled);
            self.scoring.update_coverage(&self.checker);
        }
        let sums = backend.read_totals(&self.scoring.samples.is_male, true)?;
        self.scoring.add_columns(sums, context)
    }

    fn finish(mut self) -> Scoring {
        // A later pass can find uncalled rows that refuse the score of an earlier one.
        let Scoring { columns, coverage, .. } = &mut self.scoring;
        columns.retain(|column| coverage[column.score].refusal.is_none());
        columns.sort_by_key(|column| column.score);
        self.scoring
    }
}
