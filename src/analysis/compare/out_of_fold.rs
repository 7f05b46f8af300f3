//! Pools each method's held-out scores over the folds, evaluates them, and selects the best method.

use rayon::prelude::*;

use super::candidates::{Candidate, CandidateSet};
use super::selection::ModelSelection;
use super::{ComparisonResult, MethodResult, SkippedMethod, ZERO_WEIGHTS};
use crate::analysis::grid::{SELECTED, SearchData, compute_clamped_r2, find_argmax};
use crate::numeric::linalg::{DenseMatrix, combine_columns};
use crate::{Fault, Result};

pub struct OutOfFoldScores {
    /// Each method's standardized scores over the study, or the reason that some fold has none.
    by_method: Vec<Result<Vec<f64>, String>>,
    /// In each fold, the scores of the method that was best on the other folds.
    selected: Vec<f64>,
}

impl OutOfFoldScores {
    pub fn new(candidates: &CandidateSet<'_>) -> Self {
        let zeros = vec![0.0; candidates.comparison.data.study.sample_count()];
        Self { by_method: vec![Ok(zeros.clone()); candidates.list_method_names().len()], selected: zeros }
    }

    /// Scores `fold` by a `selection` that was made without it. `base_scores` are those of `candidates`.
    pub fn add_fold(
        &mut self,
        candidates: &CandidateSet<'_>,
        base_scores: &DenseMatrix,
        selection: &ModelSelection,
        fold: usize,
    ) -> Result<()> {
        let SearchData { panel, study, split, context, .. } = candidates.comparison.data;
        let chosen = selection.selected.iter().flatten().map(|selected| &selected.candidate);
        let cells = chosen.filter(|candidate| matches!(candidate, Candidate::Cell(_)));
        let weights: Vec<_> = cells.map(|cell| candidates.compute_weights(cell)).collect();
        let mut cell_scores = panel.compute_scores(&weights, context)?.into_iter();

        // A cohort's GWAS inflates the variance of scores in its training folds, so those cannot set the scale.
        let is_reference = |other| (other != fold) == candidates.comparison.has_external_gwas;
        let best_index = selection.find_best_method(|_| true);
        for (index, (selected, pooled)) in selection.selected.iter().zip(&mut self.by_method).enumerate() {
            let scores = match selected.as_ref().map(|selected| &selected.candidate) {
                Ok(Candidate::Cell(_)) => {
                    study.select_values(&cell_scores.next().expect("each cell was scored"))
                }
                Ok(&Candidate::BaseModel(base_index)) => base_scores.get_column(base_index).to_vec(),
                Ok(Candidate::Stack(coefficients)) => {
                    combine_columns(base_scores.iter_columns(), coefficients, study.sample_count())
                }
                Err(reason) => {
                    *pooled = Err(format!("in fold {}, {reason}", fold + 1));
                    continue;
                }
            };
            if let Ok(pooled) = pooled {
                split.standardize_fold(&scores, fold, is_reference, pooled);
            }
            if index == best_index {
                split.standardize_fold(&scores, fold, is_reference, &mut self.selected);
            }
        }
        Ok(())
    }

    /// `selection` must have been made on all samples outside any test set.
    pub fn finish(
        self,
        candidates: &CandidateSet<'_>,
        selection: &ModelSelection,
    ) -> Result<ComparisonResult> {
        let comparison = candidates.comparison;
        let SearchData { panel, study, split, context, .. } = comparison.data;
        let count_variants = |index: usize| {
            selection.selected[index]
                .as_ref()
                .map_or(0, |best| candidates.compute_weights(&best.candidate).len())
        };
        let variant_counts: Vec<usize> =
            (0..self.by_method.len()).into_par_iter().map(count_variants).collect();
        // The index and the candidate of each method that has a result.
        let mut succeeded = Vec::new();
        let mut held_out = Vec::new();
        let mut skipped = Vec::new();
        for (index, (name, pooled)) in
            candidates.list_method_names().into_iter().zip(self.by_method).enumerate()
        {
            let reason = match (&selection.selected[index], pooled) {
                (Err(reason), _) => reason.clone(),
                (_, Err(reason)) => reason,
                _ if variant_counts[index] == 0 => ZERO_WEIGHTS.to_owned(),
                (Ok(selected), Ok(scores)) => {
                    succeeded.push((index, selected));
                    held_out.push((name, scores));
                    continue;
                }
            };
            if index == 0 {
                let problem = format!("the baseline {name} failed: {reason}");
                return Err(Fault::new(problem, "Use larger `thresholds`").into());
            }
            skipped.push(SkippedMethod { name, reason });
        }
        held_out.push((SELECTED.to_owned(), self.selected));
        let evaluation =
            split.evaluate_held_out(study, &held_out, &comparison.grid_options.evaluation, context)?;

        let mut methods = Vec::new();
        for (&(index, selected), score) in succeeded.iter().zip(&evaluation.scores) {
            methods.push(MethodResult {
                name: score.name.clone(),
                setting: candidates.describe_setting(&selected.candidate),
                variant_count: variant_counts[index],
                r2: compute_clamped_r2(&score.metrics),
                r2_tuned: Some(selected.correlation).filter(|r| !r.is_nan()).map(|r| r.max(0.0).powi(2)),
            });
        }
        // A test set must not influence the choice of method either.
        let best_index = if split.has_test_set {
            let find_position = |index: usize| succeeded.iter().position(|&(other, _)| other == index);
            find_position(selection.find_best_method(|index| find_position(index).is_some())).unwrap_or(0)
        } else {
            find_argmax(methods.iter().map(|method| method.r2)).unwrap_or(0)
        };
        let weights = candidates.compute_weights(&succeeded[best_index].1.candidate);
        Ok(ComparisonResult {
            scores: panel.compute_scores(std::slice::from_ref(&weights), context)?.swap_remove(0),
            frequencies: weights
                .iter()
                .map(|term| comparison.get_effect_frequency(term.variant_match))
                .collect(),
            methods,
            skipped,
            best_index,
            weights,
            held_out,
            evaluation,
            overlap: None,
        })
    }
}
