//! Selects a candidate for each method, and the best method, on one set of folds.

use super::ZERO_WEIGHTS;
use super::candidates::{Candidate, CandidateSet, FittedMethod};
use super::stack::fit_stack;
use crate::analysis::grid::{CrossValidator, FoldSums, ModelCell, find_argmax};

pub struct SelectedCandidate {
    pub candidate: Candidate,
    /// The correlation with the phenotype on the folds that selected it. NaN if its score was constant there.
    pub correlation: f64,
}

/// Both fields are in the order of [`CandidateSet::list_method_names`].
pub struct ModelSelection {
    /// Each method's candidate, or the reason that it has none.
    pub selected: Vec<Result<SelectedCandidate, String>>,
    /// Each method's cross-validation score within the folds.
    cv_scores: Vec<f64>,
}

/// As [`find_argmax`], among the indices that satisfy `is_eligible`.
fn find_best(values: &[f64], is_eligible: impl Fn(usize) -> bool) -> Option<usize> {
    find_argmax((0..values.len()).map(|index| if is_eligible(index) { values[index] } else { f64::NAN }))
}

impl ModelSelection {
    /// Selects among `candidates` by the sums of `folds`, which may come from other candidate sets.
    pub fn new(candidates: &CandidateSet<'_>, folds: &[FoldSums]) -> Self {
        let models = &candidates.grid.models;
        let validator = CrossValidator::new(folds, models);
        let correlations = validator.compute_correlations_without(&[]);
        let mut selected = Vec::new();
        for (model_index, (model, correlations)) in models.iter().zip(&correlations).enumerate() {
            let best = find_best(correlations, |index| model.count_variants(model.get_cell(index)) > 0);
            let choice = best.map(|index| SelectedCandidate {
                candidate: Candidate::Cell(ModelCell { model_index, cell: model.get_cell(index) }),
                correlation: correlations[index],
            });
            selected.push(choice.ok_or_else(|| "no threshold gives a score that varies".to_owned()));
        }
        let is_usable: Vec<bool> = candidates.scales.iter().map(|&scale| scale > 0.0).collect();
        for FittedMethod { base_models, failure } in &candidates.methods {
            let correlations = &correlations[selected.len()];
            let is_usable = &is_usable[base_models.clone()];
            // If every score was constant on these folds, the first usable one is taken untuned.
            let best = find_best(correlations, |index| is_usable[index]);
            let choice =
                best.or(is_usable.iter().position(|&is_usable| is_usable)).map(|index| SelectedCandidate {
                    candidate: Candidate::BaseModel(base_models.start + index),
                    correlation: best.map_or(f64::NAN, |index| correlations[index]),
                });
            selected.push(choice.ok_or_else(|| failure.as_deref().unwrap_or(ZERO_WEIGHTS).to_owned()));
        }
        let stack = fit_stack(folds, selected.len(), &is_usable);
        let mut cv_scores = validator.compute_cv_scores(&[]);
        cv_scores[selected.len()] = stack.as_ref().map_or(f64::NAN, |stack| stack.cv_score);
        let choice = stack.map(|stack| SelectedCandidate {
            candidate: Candidate::Stack(stack.coefficients),
            correlation: stack.correlation,
        });
        selected.push(choice.ok_or_else(|| "no candidate's score varies".to_owned()));
        Self { selected, cv_scores }
    }

    /// The index of the method with the best cross-validation score, among those that satisfy `is_eligible`.
    pub fn find_best_method(&self, is_eligible: impl Fn(usize) -> bool) -> usize {
        find_best(&self.cv_scores, |index| self.selected[index].is_ok() && is_eligible(index)).unwrap_or(0)
    }
}
