//! Compares all methods on the same folds, by nested cross-validation.
//!
//! A *candidate set* holds every candidate's weights from one GWAS. A *selection* tunes every method on some
//! folds, for use on one other fold or, finally, on new samples. With an external GWAS there is one candidate set.
//! Without one, each set of training folds needs its own: see `nested`.

mod candidates;
mod cohort_gwas;
mod context;
mod methods;
mod nested;
mod out_of_fold;
mod selection;
mod stack;

pub use cohort_gwas::CohortGwas;
pub use nested::compare_without_gwas;

use candidates::CandidateSet;
use context::ComparisonContext;
use methods::FitStage;
use out_of_fold::OutOfFoldScores;
use selection::ModelSelection;

use crate::analysis::clumping::Clumping;
use crate::analysis::evaluate::{self, Evaluation, ScoreComparison};
use crate::analysis::grid::{CellThresholds, GridOptions, OverlapTest, SearchData, Split};
use crate::analysis::method::{LdpredOptions, Method};
use crate::compute::harmonize::WeightedMatch;
use crate::compute::ld::Window;
use crate::io::study::Study;
use crate::io::table::Gwas;
use crate::{Context, Fault, Result};

/// The name of the stacked combination of the candidates.
const STACK: &str = "stack";
/// The reason for skipping a method whose score is constant.
const ZERO_WEIGHTS: &str = "all its weights are 0";

/// The options of a comparison.
#[derive(Clone, Debug, Default)]
pub struct ComparisonOptions {
    /// The threshold models and the evaluation. The uncorrected model is always added as the baseline, and
    /// `validation` is ignored.
    pub grid: GridOptions,
    /// The methods to try in addition to the threshold models. Empty means all.
    pub methods: Vec<Method>,
    /// The options of the LDpred2 methods. Their seed is also that of EB-PRS.
    pub ldpred: LdpredOptions,
    /// Overrides the default LD window of the LDpred2 methods.
    pub window: Option<Window>,
    /// The causal fractions of `ldpred`. Empty means the defaults, which without an external GWAS omit 0.3.
    pub causal_fractions: Vec<f64>,
    /// The number of chains of `ldpred-auto`. `None` means 30, or 8 without an external GWAS.
    pub chain_count: Option<usize>,
}

/// The setting that tuning selected for a method.
#[derive(Clone, Debug, PartialEq)]
pub enum TunedSetting {
    /// The method has no tuning parameter.
    Fixed,
    /// The p-value thresholds of a threshold model.
    Thresholds(CellThresholds),
    /// The name of one of the method's scores.
    Score(String),
    /// The base models of the stack that have a nonzero coefficient.
    Stack(Vec<StackTerm>),
}

/// One base model of the stack.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StackTerm {
    /// The base model's name.
    pub name: String,
    /// The multiplier of its weights.
    pub coefficient: f64,
}

/// A method that has no result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SkippedMethod {
    /// The method's name.
    pub name: String,
    /// The cause, which names options by identifier.
    pub reason: String,
}

/// The result of one method.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MethodResult {
    /// The method's name.
    pub name: String,
    /// The setting to use on new samples.
    pub setting: TunedSetting,
    /// The number of variants with a nonzero weight at that setting.
    pub variant_count: usize,
    /// The held-out R², or 0 if the score is negatively correlated with the phenotype.
    pub r2: f64,
    /// The R² of `setting` on the samples that selected it.
    pub r2_tuned: Option<f64>,
}

/// The result of a comparison.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ComparisonResult {
    /// The methods that ran. The first is the baseline, uncorrected clumping and thresholding.
    pub methods: Vec<MethodResult>,
    /// The methods that have no result.
    pub skipped: Vec<SkippedMethod>,
    /// The index in `methods` of the method to use.
    pub best_index: usize,
    /// That method's weights per effect allele, in the cohort's variant order.
    pub weights: Vec<WeightedMatch>,
    /// The cohort's frequency of each of those effect alleles.
    pub frequencies: Vec<f64>,
    /// That method's score for each sample of the cohort.
    pub scores: Vec<f64>,
    /// Each method's standardized held-out score over the study, then that of
    /// [`SELECTED`](crate::grid::SELECTED). Samples that were used only for tuning have 0.
    pub held_out: Vec<(String, Vec<f64>)>,
    /// The evaluation of `held_out`, in the same order.
    pub evaluation: Evaluation,
    /// The test of sample overlap with an external GWAS.
    pub overlap: Option<OverlapTest>,
}

impl ComparisonResult {
    /// A method's comparison with the baseline. `None` also if either is negatively correlated with the
    /// phenotype, which its R² would not show.
    pub fn get_baseline_comparison(&self, method_index: usize) -> Option<&ScoreComparison> {
        let scores = &self.evaluation.scores;
        let is_nonnegative = |index: usize| scores[index].metrics.r.is_some_and(|r| r >= 0.0);
        scores[method_index].comparison.as_ref().filter(|_| is_nonnegative(0) && is_nonnegative(method_index))
    }

    /// The terms of the stack. Empty if it was skipped.
    pub fn get_stack_coefficients(&self) -> &[StackTerm] {
        match self.methods.last().map(|method| &method.setting) {
            Some(TunedSetting::Stack(terms)) => terms,
            _ => &[],
        }
    }

    /// Checks the sign of the best method.
    ///
    /// # Errors
    ///
    /// [`FaultKind::ReversedScore`](crate::FaultKind::ReversedScore) if the GWAS is clearly reversed.
    pub fn check_direction(&self) -> Result<(), Fault> {
        let scores = &self.evaluation.scores;
        let min_z = scores.iter().map(|score| score.metrics.get_z()).fold(0.0, f64::min);
        let best = &scores[self.best_index];
        evaluate::check_direction(&best.name, best.metrics.get_z(), min_z)
    }
}

/// Compares the methods on a `gwas` of other samples.
///
/// # Errors
///
/// Fails like [`search`](crate::grid::search), or if `split` has 2 folds and no test set. A method that cannot
/// run is listed in [`ComparisonResult::skipped`].
pub fn compare_with_gwas(
    gwas: &Gwas,
    clumping: &Clumping,
    study: &Study,
    split: &Split,
    options: &ComparisonOptions,
    context: &Context<'_>,
) -> Result<ComparisonResult> {
    check_fold_count(split)?;
    let basis = study.build_basis();
    let data = SearchData::new(&clumping.panel, study, split, &basis, context);
    let comparison = ComparisonContext::new(&data, gwas, clumping, options, true)?;
    // Sample overlap is tested before the slow methods run.
    let grid = comparison.build_grid(gwas, clumping)?;
    let (mut sums, overlap) =
        grid.compute_sums_and_test_overlap(gwas, clumping, &data, basis, &options.grid)?;
    let candidates = CandidateSet::new(&comparison, gwas, grid, FitStage::Final)?;
    let scores = candidates.score_base_models()?;
    for (fold, sums) in sums.iter_mut().enumerate() {
        candidates.append_base_model_sums(&scores, fold, sums);
    }

    let select_without = |excluded_fold: usize| {
        let folds = (0..split.fold_count).filter(|&fold| fold != excluded_fold);
        ModelSelection::new(&candidates, &Vec::from_iter(folds.map(|fold| sums[fold].clone())))
    };
    let mut out_of_fold = OutOfFoldScores::new(&candidates);
    for fold in split.get_tested_folds() {
        out_of_fold.add_fold(&candidates, &scores, &select_without(fold), fold)?;
    }
    let result = out_of_fold.finish(&candidates, &select_without(split.fold_count))?;
    Ok(ComparisonResult { overlap: Some(overlap), ..result })
}

fn check_fold_count(split: &Split) -> Result<(), Fault> {
    let problem = "2 folds are too few: one is evaluated, and the others must cross-validate the selection";
    (split.count_partitions() >= 3)
        .ok_or_else(|| Fault::new(problem, "Use `folds=3` or more, or a `test` set"))
}
