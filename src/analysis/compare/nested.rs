//! Compares the methods without an external GWAS.
//!
//! A fold's scores are unbiased only if their GWAS excluded that fold. So the selection for fold f is tuned on
//! each other fold g as scored by a GWAS without f and g, and is applied to a GWAS without f.

use super::candidates::CandidateSet;
use super::cohort_gwas::CohortGwas;
use super::context::ComparisonContext;
use super::methods::FitStage;
use super::out_of_fold::OutOfFoldScores;
use super::selection::ModelSelection;
use super::{ComparisonOptions, ComparisonResult, check_fold_count};
use crate::analysis::clumping::Clumping;
use crate::analysis::grid::{FoldSums, SearchData, Split};
use crate::io::study::Study;
use crate::io::table::Gwas;
use crate::{Context, Error, Fault, Observer, Result};

/// Each fold is standardized separately, which shrinks R² by about the reciprocal of its size.
const MIN_FOLD_SIZE: usize = 10;

/// Compares the methods on the cohort alone, with one GWAS for each set of training folds.
///
/// # Errors
///
/// Fails if `split` has no test set and either 2 folds or a fold of under 10 samples, or if a GWAS cannot be
/// fitted. A method that cannot run is listed in [`ComparisonResult::skipped`].
pub fn compare_without_gwas(
    cohort_gwas: &CohortGwas,
    study: &Study,
    split: &Split,
    options: &ComparisonOptions,
    context: &Context<'_>,
) -> Result<ComparisonResult> {
    check_fold_count(split)?;
    check_fold_sizes(split)?;
    // Every GWAS would repeat the same messages.
    let silent_context = Context { observer: &(), ..context.clone() };
    let data = SearchData::new(&cohort_gwas.panel, study, split, &study.build_basis(), &silent_context);
    // The final GWAS, of all samples outside any test set, runs first because it detects invalid input soonest.
    let (gwas, clumping) = fit_gwas_without(cohort_gwas, &data, &[split.fold_count])?;
    let comparison = ComparisonContext::new(&data, &gwas, &clumping, options, false)?;
    let grid = comparison.build_grid(&gwas, &clumping)?;
    let candidates = CandidateSet::new(&comparison, &gwas, grid, FitStage::Final)?;

    let pair_count: usize = split.get_tested_folds().iter().sum();
    let outer_count = if split.has_test_set { 0 } else { split.fold_count };
    let mut validation = NestedValidation {
        cohort_gwas,
        comparison: &comparison,
        tuning_sums: vec![Vec::new(); split.fold_count + 1],
        out_of_fold: OutOfFoldScores::new(&candidates),
        observer: context.observer,
        completed_count: 1,
        total_count: 1 + pair_count + outer_count,
    };
    for fold in split.get_tested_folds() {
        for earlier_fold in 0..fold {
            validation.run_inner_folds(earlier_fold, fold)?;
        }
    }
    for fold in 0..outer_count {
        validation.run_outer_fold(fold)?;
    }
    validation.finish(&candidates)
}

struct NestedValidation<'a> {
    cohort_gwas: &'a CohortGwas,
    comparison: &'a ComparisonContext<'a>,
    /// For each fold, the sums that tune its selection. The extra last element tunes the final weights.
    tuning_sums: Vec<Vec<FoldSums>>,
    out_of_fold: OutOfFoldScores,
    observer: &'a dyn Observer,
    /// Progress, in candidate sets.
    completed_count: usize,
    total_count: usize,
}

impl<'a> NestedValidation<'a> {
    fn build_candidates(&mut self, excluded_folds: &[usize], stage: FitStage) -> Result<CandidateSet<'a>> {
        self.observer.progress("comparing", self.completed_count as u64, self.total_count as u64);
        self.completed_count += 1;
        let (gwas, clumping) = fit_gwas_without(self.cohort_gwas, self.comparison.data, excluded_folds)?;
        CandidateSet::new(self.comparison, &gwas, self.comparison.build_grid(&gwas, &clumping)?, stage)
    }

    /// Scores two folds by a GWAS without both, so that each tunes the other. If `second` is the test set, it
    /// tunes nothing.
    fn run_inner_folds(&mut self, first: usize, second: usize) -> Result<()> {
        let folds = [first, second];
        let candidates = self.build_candidates(&folds, FitStage::InnerFold)?;
        let scored_folds = if self.comparison.data.split.has_test_set { &folds[..1] } else { &folds };
        let sums = candidates.compute_fold_sums(&candidates.score_base_models()?, scored_folds)?;
        for (sums, tuned_fold) in sums.into_iter().zip([second, first]) {
            self.tuning_sums[tuned_fold].push(sums);
        }
        Ok(())
    }

    /// Scores `fold` by a GWAS without it, for evaluation and to tune the final weights.
    fn run_outer_fold(&mut self, fold: usize) -> Result<()> {
        let candidates = self.build_candidates(&[fold], FitStage::OuterFold)?;
        let scores = candidates.score_base_models()?;
        let selection = ModelSelection::new(&candidates, &self.tuning_sums[fold]);
        self.out_of_fold.add_fold(&candidates, &scores, &selection, fold)?;
        let sums = candidates.compute_fold_sums(&scores, &[fold])?;
        self.tuning_sums[self.comparison.data.split.fold_count].extend(sums);
        Ok(())
    }

    /// Selects among the final `candidates`, and scores any test set with them.
    fn finish(mut self, candidates: &CandidateSet<'_>) -> Result<ComparisonResult> {
        let split = self.comparison.data.split;
        let selection = ModelSelection::new(candidates, &self.tuning_sums[split.fold_count]);
        if split.has_test_set {
            let scores = candidates.score_base_models()?;
            self.out_of_fold.add_fold(candidates, &scores, &selection, split.fold_count)?;
        }
        self.out_of_fold.finish(candidates, &selection)
    }
}

fn fit_gwas_without(
    cohort_gwas: &CohortGwas,
    data: &SearchData<'_>,
    folds: &[usize],
) -> Result<(Gwas, Clumping)> {
    let training = data.study.select_samples(&data.split.find_indices(|fold| !folds.contains(&fold)));
    let mut result = cohort_gwas.fit_and_clump(&training, data.context);
    if let Err(Error::Run(fault)) = &mut result
        && training.sample_count() < data.study.sample_count()
    {
        fault.problem.insert_str(0, "in a GWAS that excludes some folds, ");
    }
    result
}

fn check_fold_sizes(split: &Split) -> Result<(), Fault> {
    let sizes = (0..split.fold_count).map(|fold| split.find_indices(|other| other == fold).len());
    let min_size = sizes.min().unwrap_or(0);
    if min_size < MIN_FOLD_SIZE && !split.has_test_set {
        let problem =
            format!("without `gwas` each fold needs {MIN_FOLD_SIZE} samples, and one has {min_size}");
        return Err(Fault::new(problem, "Decrease `folds`, add samples, or specify `gwas`"));
    }
    Ok(())
}
