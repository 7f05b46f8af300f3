//! The per-sample scores of the selected cells, and the held-out scores pooled from them.

use super::model::{Model, ModelCell};
use super::select::GridSelection;
use super::split::Split;
use super::threshold_grid::ThresholdGrid;
use super::tiles::SearchData;
use super::{SELECTED, Validation};
use crate::Result;

pub struct SelectedScores {
    /// Sorted and distinct, since folds often select the same cell.
    cells: Vec<ModelCell>,
    cohort_scores: Vec<Vec<f64>>,
    study_scores: Vec<Vec<f64>>,
}

impl SelectedScores {
    pub fn new(selection: &GridSelection, grid: &ThresholdGrid, data: &SearchData<'_>) -> Result<Self> {
        let mut cells = Vec::new();
        for selected in &selection.models {
            cells.extend([selected.in_sample, selected.outside_test_set].iter().chain(&selected.by_fold));
        }
        cells.sort_unstable();
        cells.dedup();
        let weights: Vec<_> = cells.iter().map(|&cell| grid.compute_weights(cell)).collect();
        let cohort_scores = data.panel.compute_scores(&weights, data.context)?;
        let study_scores = cohort_scores.iter().map(|scores| data.study.select_values(scores)).collect();
        Ok(Self { cells, cohort_scores, study_scores })
    }

    fn find_index(&self, cell: ModelCell) -> usize {
        self.cells.partition_point(|&other| other < cell)
    }

    /// The scores of the study's samples.
    pub fn get(&self, cell: ModelCell) -> &[f64] {
        &self.study_scores[self.find_index(cell)]
    }

    pub fn into_cohort_scores(mut self, cell: ModelCell) -> Vec<f64> {
        self.cohort_scores.swap_remove(self.find_index(cell))
    }

    /// Each model's name and standardized held-out scores; then, with several models, those of [`SELECTED`].
    pub fn pool_held_out(
        &self,
        selection: &GridSelection,
        models: &[Model],
        split: &Split,
        validation: Validation,
    ) -> Vec<(String, Vec<f64>)> {
        let pool_folds = |cells: &[ModelCell]| {
            let mut pooled = vec![0.0; split.fold_of.len()];
            for (fold, &cell) in split.get_tested_folds().into_iter().zip(cells) {
                split.standardize_fold(self.get(cell), fold, |other| other != fold, &mut pooled);
            }
            pooled
        };
        let mut scores = Vec::new();
        for cells in &selection.models {
            scores.push((models[cells.in_sample.model_index].full_name(), pool_folds(&cells.by_fold)));
        }
        if scores.len() > 1 && validation == Validation::HeldOut {
            let best_models = selection.model_by_fold.iter().enumerate();
            let cells =
                Vec::from_iter(best_models.map(|(index, &model)| selection.models[model].by_fold[index]));
            scores.push((SELECTED.to_owned(), pool_folds(&cells)));
        }
        scores
    }
}
