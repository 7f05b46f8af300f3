//! Clumping and thresholding (C+T): searches p-value thresholds under the six models of Shi et al. (2016), and
//! evaluates the best score on held-out samples.
//!
//! A *cell* is one threshold of a 1D model, or one pair of thresholds of a 2D model. One pass over the index
//! variants accumulates, for each fold, the sums of squares and products of every cell's score. Those give any
//! cell's R² on any set of folds, so only the selected cells are scored per sample.

mod accuracy_limit;
mod cumulative;
mod index_variant;
mod merge;
mod model;
mod overlap;
mod records;
mod scan;
mod select;
mod selected_scores;
mod shard;
mod split;
mod sums;
mod threshold_grid;
mod thresholds;
mod tiles;

pub use accuracy_limit::AccuracyLimit;
pub use merge::merge_shards;
pub(crate) use model::ModelCell;
pub use model::{Cell, CellThresholds, Model};
pub use overlap::OverlapTest;
pub(crate) use select::CrossValidator;
pub use shard::write_partial;
pub use split::Split;
pub(crate) use sums::{FoldSums, ModelSums, ResidualProducts};
pub(crate) use threshold_grid::ThresholdGrid;
pub use thresholds::Thresholds;
pub(crate) use tiles::SearchData;

use rayon::prelude::*;
use select::{GridSelection, SelectedCells};
use selected_scores::SelectedScores;

use crate::analysis::clumping::Clumping;
use crate::analysis::evaluate::{self, EvaluateOptions, Evaluation, Evaluator};
use crate::analysis::method::Correction;
use crate::base::sample::Samples;
use crate::compute::harmonize::WeightedMatch;
use crate::io::study::Study;
use crate::io::table::Gwas;
use crate::numeric::stats::Metrics;
use crate::{Context, Fault, Result};

/// The name under which the whole procedure, including the selection of a model, is evaluated.
pub const SELECTED: &str = "selected";

/// The samples on which the threshold for each fold is selected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Validation {
    /// Select on the other folds
    #[default]
    HeldOut,
    /// Select on the evaluated fold, as Shi et al. do. This overestimates accuracy
    BestOnFold,
}

/// The options of [`search`].
#[derive(Clone, Debug)]
pub struct GridOptions {
    /// The p-value thresholds.
    pub thresholds: Thresholds,
    /// The winner's curse corrections to try.
    pub corrections: Vec<Correction>,
    /// The samples on which thresholds are selected.
    pub validation: Validation,
    /// Continue even if the GWAS appears to include the cohort's samples.
    pub allow_overlap: bool,
    /// The evaluation of the held-out scores. The search sets its baseline and its folds.
    pub evaluation: EvaluateOptions,
}

impl Default for GridOptions {
    fn default() -> Self {
        Self {
            thresholds: Thresholds::default(),
            corrections: vec![Correction::None, Correction::Lasso, Correction::Mle],
            validation: Validation::default(),
            allow_overlap: false,
            evaluation: EvaluateOptions::default(),
        }
    }
}

/// The inputs of [`search`], as a shard stores them and [`merge_shards`] restores them.
pub struct SearchInput {
    /// The cohort's samples. After a merge, they are in the order of the shard with the first chromosome.
    pub samples: Samples,
    /// The samples that have a phenotype.
    pub study: Study,
    /// The folds of `study`.
    pub split: Split,
    /// The summary statistics. After a merge, only the rows that were clumped.
    pub gwas: Gwas,
    /// The clumps. After a merge, only index variants have genotypes.
    pub clumping: Clumping,
    /// The options of the search.
    pub options: GridOptions,
}

/// The result of one model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelResult {
    /// The model.
    pub model: Model,
    /// Each cell's covariate-adjusted correlation with the phenotype on all samples. NaN for a constant score.
    pub correlations: Vec<f64>,
    /// The cell to use: the best on all samples outside any test set.
    pub cell: Cell,
    /// The held-out R², or 0 if the score is negatively correlated with the phenotype.
    pub r2: f64,
    /// The held-out metrics.
    pub held_out: Metrics,
    /// The in-sample metrics of the cell that is best on all samples.
    pub tuned: Metrics,
}

impl ModelResult {
    /// The in-sample R² of the best cell, or 0 if no cell is positively correlated with the phenotype.
    pub fn get_max_r2(&self) -> f64 {
        self.correlations.iter().copied().fold(0.0, f64::max).powi(2)
    }

    /// The in-sample z-score of the cell with the largest thresholds. It reveals a reversed GWAS, which the
    /// selected cell does not, since that is the cell with the least negative correlation.
    pub fn get_loosest_z(&self) -> f64 {
        self.correlations.last().map_or(0.0, |r| r * (self.tuned.sample_count as f64).sqrt())
    }

    /// A warning, if the model is negatively correlated with the phenotype.
    pub fn describe_reversal(&self) -> Option<String> {
        evaluate::describe_reversal(&self.model.full_name(), &self.held_out, Some(self.get_loosest_z()))
    }
}

/// The result of [`search`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Grid {
    /// The models that have a cell with a non-constant score.
    pub models: Vec<ModelResult>,
    /// The index in `models` of the model to use.
    pub best_index: usize,
    /// That model's weights per effect allele, in the cohort's variant order.
    pub weights: Vec<WeightedMatch>,
    /// The cohort's frequency of each of those effect alleles.
    pub frequencies: Vec<f64>,
    /// That model's score for each sample of the cohort.
    pub scores: Vec<f64>,
    /// Each model's held-out score, compared with the first. With several models, [`SELECTED`] comes last.
    pub evaluation: Evaluation,
    /// The test of sample overlap between the GWAS and the cohort.
    pub overlap: OverlapTest,
    /// The number of index variants on Y or MT, which are excluded.
    pub haploid_variant_count: usize,
}

impl Grid {
    /// Checks the sign of the best model.
    ///
    /// # Errors
    ///
    /// [`FaultKind::ReversedScore`](crate::FaultKind::ReversedScore) if the GWAS is clearly reversed.
    pub fn check_direction(&self) -> Result<(), Fault> {
        let best = &self.models[self.best_index];
        evaluate::check_direction(&best.model.full_name(), best.held_out.get_z(), best.get_loosest_z())
    }
}

/// The R² of `metrics`, or 0 if the score is negatively correlated with the phenotype.
pub fn compute_clamped_r2(metrics: &Metrics) -> f64 {
    metrics.r.map_or(0.0, |r| r.max(0.0).powi(2))
}

/// The index of the first maximum, ignoring NaN.
pub(crate) fn find_argmax(values: impl IntoIterator<Item = f64>) -> Option<usize> {
    let numbers = values.into_iter().enumerate().filter(|(_, value)| !value.is_nan());
    numbers.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(index, _)| index)
}

/// Evaluates every cell of every model on a `study` of the clumped cohort, and selects the best.
///
/// ```
/// use genoscore::clumping::{ClumpingOptions, clump_gwas};
/// use genoscore::genotype::{Cohort, CohortOptions};
/// use genoscore::grid::{GridOptions, Split, search};
/// use genoscore::study::{Study, StudyFiles};
/// use genoscore::table::{Gwas, GwasOptions};
///
/// let context = genoscore::Context::default();
/// let mut cohort = Cohort::open(&["examples/cohort"], CohortOptions::default(), &context)?;
/// let gwas = Gwas::read("examples/cohort.gwas.tsv".as_ref(), &GwasOptions::default(), &context)?;
/// let pheno = Some("examples/cohort.pheno.tsv".into());
/// let files = StudyFiles { pheno, pheno_name: Some("Y".into()), ..StudyFiles::default() };
/// let study = Study::read(cohort.samples(), None, &files, &context)?;
/// let split = Split::new(cohort.samples(), &study, 5, 1, None)?;
/// let clumping = clump_gwas(&mut cohort, None, &gwas, &ClumpingOptions::default(), &context)?;
/// let grid = search(&gwas, &clumping, &study, &split, &GridOptions::default(), &context)?;
/// assert!(grid.models[grid.best_index].r2 > 0.0);
/// # Ok::<(), genoscore::Error>(())
/// ```
///
/// # Errors
///
/// [`FaultKind::SampleOverlap`](crate::FaultKind::SampleOverlap) if the GWAS included the cohort, unless
/// `options.allow_overlap`. Also fails if every score is constant, or the genotypes cannot be read.
pub fn search(
    gwas: &Gwas,
    clumping: &Clumping,
    study: &Study,
    split: &Split,
    options: &GridOptions,
    context: &Context<'_>,
) -> Result<Grid> {
    let grid = ThresholdGrid::new(gwas, clumping, options, context)?;
    let basis = study.build_basis();
    let data = SearchData::new(&clumping.panel, study, split, &basis, context);
    let (sums, overlap) = grid.compute_sums_and_test_overlap(gwas, clumping, &data, basis, options)?;
    let selection = GridSelection::new(&sums, &grid.models, split, options.validation);
    if selection.models.is_empty() {
        let min_p = grid.variants.first().map_or(1.0, |variant| libm::exp(variant.ln_p));
        let problem =
            format!("no threshold gives a score that varies; the least p of an index variant is {min_p:.3e}");
        return Err(Fault::new(problem, "Use larger `thresholds`").into());
    }

    let scores = SelectedScores::new(&selection, &grid, &data)?;
    let pooled = scores.pool_held_out(&selection, &grid.models, split, options.validation);
    let evaluate_in_sample = || {
        let evaluator = Evaluator::new(study, options.evaluation.prevalence);
        let evaluate = |cells: &SelectedCells| evaluator.compute_metrics(scores.get(cells.in_sample));
        selection.models.par_iter().map(evaluate).collect::<Vec<_>>()
    };
    let (evaluation, tuned) = rayon::join(
        || split.evaluate_held_out(study, &pooled, &options.evaluation, context),
        evaluate_in_sample,
    );
    let evaluation = evaluation?;

    let mut models = Vec::new();
    for ((cells, score), tuned) in selection.models.iter().zip(&evaluation.scores).zip(tuned) {
        let r2 = match options.validation {
            Validation::HeldOut => compute_clamped_r2(&score.metrics),
            Validation::BestOnFold => cells.mean_fold_r2,
        };
        let ModelCell { model_index, cell } = cells.outside_test_set;
        let model = grid.models[model_index].clone();
        let held_out = score.metrics.clone();
        models.push(ModelResult {
            model,
            correlations: cells.correlations.clone(),
            cell,
            r2,
            held_out,
            tuned,
        });
    }
    // A test set must not influence the choice of model either.
    let best_index = if split.has_test_set {
        selection.model_by_fold[0]
    } else {
        find_argmax(models.iter().map(|result| result.r2)).unwrap_or(0)
    };
    let best_cell = selection.models[best_index].outside_test_set;
    Ok(Grid {
        models,
        best_index,
        weights: grid.compute_weights(best_cell),
        frequencies: grid.list_frequencies(best_cell),
        scores: scores.into_cohort_scores(best_cell),
        evaluation,
        overlap,
        haploid_variant_count: clumping.clumps.len() - grid.variants.len(),
    })
}
