//! Logistic regression on each variant, with Firth's penalty if the likelihood has no maximum.

use super::least_squares::{LeastSquares, VariantFit, interleave_columns};
use super::newton::{Derivatives, NewtonSolver, bound_predictor};
use super::{AssociationFailure, EffectResult, StudyVariant};
use crate::SimdLevel;
use crate::numeric::kernel::regression::float_chunk::LaneSums;
use crate::numeric::kernel::regression::logistic::{
    InformationRequest, NullModel, VariantTask, accumulate_derivatives,
};
use crate::numeric::linalg::{
    DenseMatrix, OrthonormalBasis, add_scaled, combine_columns, dot, find_max_magnitude,
};
use crate::numeric::stats::logistic::{fit_null, logit_to_probability};

/// If the null model's weights p(1 - p) sum to less than this, the covariates separate cases from controls.
const MIN_TOTAL_WEIGHT: f64 = 1e-4;

pub struct LogisticModel {
    level: SimdLevel,
    null: NullModel,
    first_step: LeastSquares,
    /// The largest absolute value of the intercept and of each covariate.
    max_magnitudes: Vec<f64>,
    total_weight: f64,
}

/// A variant whose solver has not finished.
struct PendingFit<'a> {
    /// The variant's index in its batch.
    index: usize,
    variant: &'a StudyVariant,
    missing_indices: Vec<u32>,
    /// The coefficients of the variant's regression on the covariates.
    projection: Vec<f64>,
    solver: NewtonSolver,
}

impl LogisticModel {
    /// Returns `None` if the covariates separate cases from controls.
    pub fn new(y: &[f64], basis: &OrthonormalBasis, level: SimdLevel) -> Option<Self> {
        let covariates = basis.matrix();
        let log_odds = combine_columns(covariates.iter_columns(), &fit_null(y, basis)?.coefficients, y.len());
        let risks = log_odds.iter().map(|&x| [logit_to_probability(x), logit_to_probability(-x)]);
        let (weights, residuals): (Vec<f64>, Vec<f64>) =
            risks.zip(y).map(|([p, q], y)| (p * q, y - p)).unzip();
        let [log_odds, y] =
            [&log_odds, y].map(|column| interleave_columns(&DenseMatrix::from_iter([column])));
        let model = Self {
            level,
            null: NullModel { covariates: interleave_columns(covariates), log_odds, y },
            first_step: LeastSquares::new(covariates, &weights, &residuals, level),
            max_magnitudes: covariates.iter_columns().map(find_max_magnitude).collect(),
            total_weight: weights.iter().sum(),
        };
        (model.total_weight > MIN_TOTAL_WEIGHT).then_some(model)
    }

    pub fn test_variants(&self, variants: &[&StudyVariant]) -> Vec<EffectResult> {
        let mut effects = vec![Err(AssociationFailure::NoConvergence); variants.len()];
        let mut indices = Vec::new();
        for (index, variant) in variants.iter().enumerate() {
            match variant.contingency_table {
                Some(table) if self.max_magnitudes.len() == 1 => {
                    effects[index] = self.test_table(variant, table)
                }
                _ => indices.push(index),
            }
        }
        if indices.is_empty() {
            return effects;
        }
        let fits = self.first_step.fit_batch(&Vec::from_iter(indices.iter().map(|&index| variants[index])));
        let mut pending = Vec::new();
        for (index, fit) in indices.into_iter().zip(fits) {
            match fit {
                Ok(fit) => pending.push(self.start_fit(index, variants[index], fit)),
                Err(failure) => effects[index] = Err(failure),
            }
        }
        loop {
            for fit in &pending {
                if let Some(outcome) = fit.solver.outcome {
                    effects[fit.index] = outcome;
                }
            }
            pending.retain(|fit| fit.solver.outcome.is_none());
            if pending.is_empty() {
                return effects;
            }
            self.advance_fits(&mut pending);
        }
    }

    /// Takes the first Newton step. `fit` holds the derivatives at the null model, so they cost no further pass.
    fn start_fit<'a>(&self, index: usize, variant: &'a StudyVariant, mut fit: VariantFit) -> PendingFit<'a> {
        let last = self.max_magnitudes.len();
        let projection = fit.factor.solve(&fit.products);
        let max_residual = variant.compute_dosage_span() + bound_predictor(&projection, &self.max_magnitudes);
        let max_magnitudes = [&self.max_magnitudes[..], &[max_residual]].concat();
        let mut solver = NewtonSolver::new(max_magnitudes, self.total_weight, variant.has_separation());
        let mut gradient = fit.gram.swap_remove(last);
        gradient[last] = fit.beta * fit.variant_squares;
        let variant_row = std::iter::repeat_n(0.0, last).chain([fit.variant_squares]).collect();
        solver.update_estimate(Derivatives { gradient, variant_row, covariate_block: Some(fit.gram) });
        PendingFit { index, variant, missing_indices: fit.missing_indices, projection, solver }
    }

    /// Advances every solver, with one shared pass over the samples.
    fn advance_fits(&self, pending: &mut [PendingFit<'_>]) {
        let term_count = self.max_magnitudes.len() + 1;
        // The rows of a task's sums are the gradient, the variant's row of the information, and the covariates'.
        let mut tasks = Vec::from_iter(pending.iter().map(|fit| {
            let row_count = if fit.solver.needs_covariate_block() { term_count + 1 } else { 2 };
            VariantTask {
                variant: fit.variant.as_predictor(),
                missing_samples: &fit.missing_indices,
                projection: &fit.projection,
                coefficients: &fit.solver.coefficients,
                request: &fit.solver.request,
                sums: vec![LaneSums::default(); row_count * term_count],
            }
        }));
        accumulate_derivatives(self.level, &self.null, &mut tasks);
        let task_sums = Vec::from_iter(tasks.into_iter().map(|task| task.sums));
        for (PendingFit { solver, .. }, sums) in pending.iter_mut().zip(task_sums) {
            let sum_row =
                |row: usize, length| sums[row * term_count..][..length].iter().map(LaneSums::sum).collect();
            let sum_block = || (1..term_count).map(|length| sum_row(length + 1, length)).collect();
            solver.update_estimate(Derivatives {
                gradient: sum_row(0, term_count),
                variant_row: sum_row(1, term_count),
                covariate_block: solver.needs_covariate_block().then(sum_block),
            });
        }
    }

    /// Fits a variant from its contingency table. Without covariates, each sum has one term per genotype.
    fn test_table(&self, variant: &StudyVariant, [controls, cases]: [[f64; 3]; 2]) -> EffectResult {
        let max_magnitudes = vec![1.0, variant.compute_dosage_span()];
        let mut solver = NewtonSolver::new(max_magnitudes, self.total_weight, variant.has_separation());
        loop {
            let mut gradient = vec![0.0; 2];
            let mut variant_row = vec![0.0; 2];
            let mut total_weight = 0.0;
            for dosage in 0..3 {
                let terms = [1.0, dosage as f64 - variant.summary.mean_dosage()];
                let sample_count = controls[dosage] + cases[dosage];
                let risk =
                    logit_to_probability(self.null.log_odds[0].0[0] + dot(&terms, &solver.coefficients));
                let mut residual = cases[dosage] - sample_count * risk;
                let mut weight = sample_count * risk * (1.0 - risk);
                if let InformationRequest::Firth(inverse) = &solver.request {
                    // The leverage of one sample is its weight times this.
                    let squares: f64 = inverse.iter().map(|row| dot(row, &terms[..row.len()]).powi(2)).sum();
                    residual += weight * squares * (0.5 - risk);
                    weight *= 1.0 + risk * (1.0 - risk) * squares;
                }
                add_scaled(&mut gradient, residual, &terms);
                add_scaled(&mut variant_row, weight * terms[1], &terms);
                total_weight += weight;
            }
            let covariate_block = Some(vec![vec![total_weight]]);
            solver.update_estimate(Derivatives { gradient, variant_row, covariate_block });
            if let Some(outcome) = solver.outcome {
                return outcome;
            }
        }
    }
}
