//! The assignment of a study's samples to folds and to a test set.

use crate::analysis::evaluate::{EvaluateOptions, Evaluation, evaluate};
use crate::base::sample::Samples;
use crate::io::study::{Study, assign_folds};
use crate::numeric::linalg::{compute_mean_and_variance, gather_values};
use crate::{Context, Fault, Result};

const MAX_FOLDS: usize = 50;

/// A partition of a study's samples, for tuning and evaluation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Split {
    /// The fold of each sample of the study. A test set has the number `fold_count`.
    pub fold_of: Vec<u8>,
    /// The number of folds, excluding any test set.
    pub fold_count: usize,
    /// Whether a test set is held out, in which case the folds are used only for tuning.
    pub has_test_set: bool,
}

/// Whether the phenotype has several values among the samples at `indices`.
fn has_variation(study: &Study, indices: &[u32]) -> bool {
    let y = study.y();
    indices.iter().any(|&index| y[index as usize] != y[indices[0] as usize])
}

impl Split {
    /// Assigns the samples of `study` that are not in `test` to `fold_count` folds.
    ///
    /// # Errors
    ///
    /// Fails if `fold_count` exceeds 50, or if the test set or a training set is too small or has a constant
    /// phenotype.
    pub fn new(
        cohort: &Samples,
        study: &Study,
        fold_count: usize,
        seed: u64,
        test: Option<&Samples>,
    ) -> Result<Self, Fault> {
        if fold_count > MAX_FOLDS {
            let problem = format!("{fold_count} folds are too many");
            return Err(Fault::new(problem, format!("Use at most {MAX_FOLDS}")));
        }
        let sample_count = study.sample_count();
        let test_indices = test.map(|test| cohort.find_indices_in(test)).transpose()?;
        let is_tested = |&index: &u32| {
            let cohort_index = study.cohort_indices[index as usize] as usize;
            test_indices.as_ref().is_some_and(|indices| indices[cohort_index].is_some())
        };
        let (tested, tuning): (Vec<u32>, Vec<u32>) = (0..sample_count as u32).partition(is_tested);
        let has_test_set = test.is_some();
        if has_test_set
            && !(tested.len() > 2 && has_variation(study, &tested) && has_variation(study, &tuning))
        {
            let problem =
                format!("`test` names {} of the {sample_count} samples with a phenotype", tested.len());
            return Err(Fault::new(
                problem,
                "List a subset such that the phenotype varies inside and outside it",
            ));
        }
        let mut fold_of = vec![fold_count as u8; sample_count];
        let folds = assign_folds(cohort, &study.select_samples(&tuning), fold_count, seed)?;
        for (&index, fold) in tuning.iter().zip(folds) {
            fold_of[index as usize] = fold;
        }
        let split = Self { fold_of, fold_count, has_test_set };
        for fold in split.get_tested_folds() {
            split.check_training_set(study, fold)?;
        }
        Ok(split)
    }

    /// Fails if the samples outside `fold` cannot tune a score.
    fn check_training_set(&self, study: &Study, fold: usize) -> Result<(), Fault> {
        let training = self.find_indices(|other| other != fold);
        let covariate_count = study.covariate_names.len();
        let reason = if training.len() < covariate_count + 3 {
            format!("are too few to tune a score with {covariate_count} covariates")
        } else if !has_variation(study, &training) {
            format!("all have one value of {}, so they cannot tune a score", study.name)
        } else {
            return Ok(());
        };
        let name = if self.has_test_set { "the test set".to_owned() } else { format!("fold {}", fold + 1) };
        let problem = format!("the {} samples outside {name} {reason}", training.len());
        Err(Fault::new(problem, "Add samples, use fewer covariates, or check the phenotype"))
    }

    /// The number of folds, including any test set.
    pub(crate) fn count_partitions(&self) -> usize {
        self.fold_count + usize::from(self.has_test_set)
    }

    /// The folds that are evaluated: the test set, or else all.
    pub(crate) fn get_tested_folds(&self) -> Vec<usize> {
        if self.has_test_set { vec![self.fold_count] } else { (0..self.fold_count).collect() }
    }

    /// The study indices of the samples that are evaluated.
    pub fn find_tested_indices(&self) -> Vec<u32> {
        self.find_indices(|fold| !self.has_test_set || fold == self.fold_count)
    }

    /// The study indices of the samples whose fold satisfies `is_selected`.
    pub(crate) fn find_indices(&self, is_selected: impl Fn(usize) -> bool) -> Vec<u32> {
        (0..self.fold_of.len() as u32).filter(|&i| is_selected(self.fold_of[i as usize].into())).collect()
    }

    /// Evaluates `scores`, which cover the whole study, on the tested samples. The first is the baseline.
    pub(crate) fn evaluate_held_out(
        &self,
        study: &Study,
        scores: &[(String, Vec<f64>)],
        options: &EvaluateOptions,
        context: &Context<'_>,
    ) -> Result<Evaluation> {
        let tested = self.find_tested_indices();
        let scores = Vec::from_iter(scores.iter().map(|(name, x)| (name.clone(), gather_values(x, &tested))));
        let folds = if self.has_test_set { Vec::new() } else { self.fold_of.clone() };
        let options = EvaluateOptions { baseline: Some(scores[0].0.clone()), folds, ..options.clone() };
        evaluate(&study.select_samples(&tested), &scores, &options, context)
    }

    /// Writes the `scores` of `fold` to `pooled`, standardized by the folds that satisfy `is_reference`.
    pub(crate) fn standardize_fold(
        &self,
        scores: &[f64],
        fold: usize,
        is_reference: impl Fn(usize) -> bool,
        pooled: &mut [f64],
    ) {
        let samples = || scores.iter().zip(self.fold_of.iter().map(|&fold| usize::from(fold)));
        let reference = samples().filter(|&(_, fold)| is_reference(fold)).map(|(&score, _)| score);
        let (mean, variance) = compute_mean_and_variance(reference).unwrap_or_default();
        let scale = if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
        for (pooled, (score, sample_fold)) in pooled.iter_mut().zip(samples()) {
            if sample_fold == fold {
                *pooled = (score - mean) * scale;
            }
        }
    }
}
