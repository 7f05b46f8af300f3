//! Selects cells and models by cross-validation on the sums of the folds.

use rayon::prelude::*;

use super::model::{Model, ModelCell};
use super::split::Split;
use super::sums::FoldSums;
use super::{Validation, find_argmax};

/// Correlations with the phenotype, by model and cell.
type Correlations = Vec<Vec<f64>>;

/// The index of each model's best cell, or `None` if all its scores are constant.
fn find_best_cells(correlations: &Correlations) -> Vec<Option<usize>> {
    correlations.iter().map(|cells| find_argmax(cells.iter().copied())).collect()
}

/// Computes every cell's correlation on any set of folds.
pub struct CrossValidator<'a> {
    sums: &'a [FoldSums],
    models: &'a [Model],
    /// Within each fold.
    fold_correlations: Vec<Correlations>,
}

impl<'a> CrossValidator<'a> {
    /// Entries of `sums` beyond `models` are score lists, in which each score counts as a cell.
    pub fn new(sums: &'a [FoldSums], models: &'a [Model]) -> Self {
        let fold_correlations = sums.par_iter().map(|sums| sums.compute_correlations(models)).collect();
        Self { sums, models, fold_correlations }
    }

    pub fn compute_correlations_without(&self, excluded_folds: &[usize]) -> Correlations {
        match FoldSums::sum_without(self.sums, excluded_folds) {
            Some(total) => total.compute_correlations(self.models),
            None => vec![Vec::new(); self.fold_correlations[0].len()],
        }
    }

    fn find_best_cells_without(&self, excluded_folds: &[usize]) -> Vec<Option<usize>> {
        find_best_cells(&self.compute_correlations_without(excluded_folds))
    }

    /// Returns 0 if there is no `cell`, or its score is constant in `fold`.
    fn get_fold_correlation(&self, fold: usize, model: usize, cell: Option<usize>) -> f64 {
        cell.map(|cell| self.fold_correlations[fold][model][cell]).filter(|r| !r.is_nan()).unwrap_or(0.0)
    }

    /// Each model's cross-validation score without `excluded_folds`: the sum, over the remaining folds, of the
    /// correlation in that fold of the cell that is best on the others.
    pub fn compute_cv_scores(&self, excluded_folds: &[usize]) -> Vec<f64> {
        let mut cv_scores = vec![0.0; self.fold_correlations[0].len()];
        for fold in (0..self.sums.len()).filter(|fold| !excluded_folds.contains(fold)) {
            let cells = self.find_best_cells_without(&[excluded_folds, &[fold]].concat());
            for (model, cell) in cells.into_iter().enumerate() {
                cv_scores[model] += self.get_fold_correlation(fold, model, cell);
            }
        }
        cv_scores
    }
}

/// The cells selected for one model.
pub struct SelectedCells {
    /// Each cell's correlation on all samples.
    pub correlations: Vec<f64>,
    /// The best on all samples.
    pub in_sample: ModelCell,
    /// The best on all samples outside any test set.
    pub outside_test_set: ModelCell,
    /// The cell that scores each tested fold.
    pub by_fold: Vec<ModelCell>,
    /// The mean R² of `by_fold`, each within its fold.
    pub mean_fold_r2: f64,
}

pub struct GridSelection {
    /// One for each model that has a non-constant score.
    pub models: Vec<SelectedCells>,
    /// For each tested fold, the index in `models` with the best cross-validation score on the other folds.
    pub model_by_fold: Vec<usize>,
}

impl GridSelection {
    pub fn new(sums: &[FoldSums], models: &[Model], split: &Split, validation: Validation) -> Self {
        let validator = CrossValidator::new(sums, models);
        let folds = split.get_tested_folds();
        let select_for_fold = |&fold: &usize| match validation {
            Validation::HeldOut => validator.find_best_cells_without(&[fold]),
            Validation::BestOnFold => find_best_cells(&validator.fold_correlations[fold]),
        };
        let fold_cells: Vec<Vec<Option<usize>>> = folds.par_iter().map(select_for_fold).collect();
        let final_cells = validator.find_best_cells_without(&[split.fold_count]);
        let select_cells = |(model_index, correlations): (usize, Vec<f64>)| {
            let get_cell = |index| ModelCell { model_index, cell: models[model_index].get_cell(index) };
            let cells = || fold_cells.iter().map(|cells| cells[model_index]);
            let get_r = |(&fold, cell)| validator.get_fold_correlation(fold, model_index, cell);
            let r2_sum: f64 = folds.iter().zip(cells()).map(get_r).map(|r| r.max(0.0).powi(2)).sum();
            Some(SelectedCells {
                in_sample: get_cell(find_argmax(correlations.iter().copied())?),
                outside_test_set: get_cell(final_cells[model_index]?),
                by_fold: cells().map(|index| get_cell(index.unwrap_or(0))).collect(),
                mean_fold_r2: r2_sum / folds.len() as f64,
                correlations,
            })
        };
        let correlations = validator.compute_correlations_without(&[]);
        let models: Vec<_> = correlations.into_iter().enumerate().filter_map(select_cells).collect();

        let select_model = |&fold: &usize| {
            if models.len() < 2 {
                return 0;
            }
            let cv_scores = validator.compute_cv_scores(&[fold]);
            find_argmax(models.iter().map(|cells| cv_scores[cells.in_sample.model_index])).unwrap_or(0)
        };
        Self { model_by_fold: folds.par_iter().map(select_model).collect(), models }
    }
}
