//! Newton's method for one variant's logistic coefficients. The solver requests derivatives and the caller supplies
//! them, so that many solvers can share a pass over the samples.
//!
//! The variant's term is its residual on the covariates, so the covariates' block of the information has little
//! effect on its standard error. That block is the only part whose cost is quadratic. It is reused from the null
//! model while a bound on its effect allows, which in a large study is nearly always.

use super::{AssociationFailure, EffectEstimate, EffectResult};
use crate::numeric::kernel::regression::logistic::InformationRequest;
use crate::numeric::linalg::{Cholesky, LowerTriangle, add_scaled, dot, tolerance};
use crate::numeric::stats::PValue;

/// The solver has converged when a step would change the log odds by less than this.
const CONVERGENCE_TOLERANCE: f64 = 1e-6;
/// The maximum relative error in the variance, by a loose bound, from reusing the covariates' block.
const MAX_VARIANCE_ERROR: f64 = 1e-5;
/// The maximum change in log odds before the covariates' block is recomputed regardless.
const MAX_DRIFT: f64 = 1.0;
/// The maximum change in any sample's log odds in one step. Longer steps can cycle.
const MAX_STEP_LENGTH: f64 = 4.0;
/// After this many steps, the likelihood is assumed to have no maximum.
const MAX_STEP_COUNT: usize = 40;
/// Firth's likelihood always has a maximum, so it gets more steps before the variant fails.
const MAX_FIRTH_STEP_COUNT: usize = 400;

/// The gradient, and the requested rows of the information up to the diagonal.
pub struct Derivatives {
    pub gradient: Vec<f64>,
    pub variant_row: Vec<f64>,
    pub covariate_block: Option<LowerTriangle>,
}

pub struct NewtonSolver {
    /// The covariates' coefficients as changes from the null model, then the variant's.
    pub coefficients: Vec<f64>,
    pub request: InformationRequest,
    pub outcome: Option<EffectResult>,
    /// A bound on the absolute value of each term.
    max_magnitudes: Vec<f64>,
    /// The sum of the null model's weights.
    total_weight: f64,
    is_firth: bool,
    se: f64,
    covariate_block: LowerTriangle,
    /// A bound on the change in log odds since `covariate_block` was computed.
    drift: f64,
    step_count: usize,
    max_step_length: f64,
    last_step: Vec<f64>,
}

/// Bounds the absolute value of a linear predictor whose terms are bounded by `max_magnitudes`.
pub fn bound_predictor(coefficients: &[f64], max_magnitudes: &[f64]) -> f64 {
    coefficients.iter().zip(max_magnitudes).map(|(coefficient, max)| coefficient.abs() * max).sum()
}

impl NewtonSolver {
    /// Starts from the null model.
    pub fn new(max_magnitudes: Vec<f64>, total_weight: f64, is_firth: bool) -> Self {
        Self {
            coefficients: vec![0.0; max_magnitudes.len()],
            request: InformationRequest::FullMatrix,
            outcome: None,
            last_step: vec![0.0; max_magnitudes.len()],
            max_magnitudes,
            total_weight,
            is_firth,
            se: f64::NAN,
            covariate_block: Vec::new(),
            drift: 0.0,
            step_count: 0,
            max_step_length: MAX_STEP_LENGTH,
        }
    }

    pub fn needs_covariate_block(&self) -> bool {
        self.request != InformationRequest::VariantRow
    }

    /// Takes the derivatives for `request` at `coefficients`, and sets either `outcome` or the next request.
    pub fn update_estimate(&mut self, Derivatives { gradient, variant_row, covariate_block }: Derivatives) {
        if let Some(block) = covariate_block {
            self.covariate_block = block;
            self.drift = 0.0;
        }
        let rows = self.covariate_block.iter().chain([&variant_row]);
        let factor = Cholesky::new(rows, tolerance::PREDICTOR_SQUARES);
        let pivot = factor.get_last_pivot();
        if pivot <= 0.0 || self.step_count > if self.is_firth { MAX_FIRTH_STEP_COUNT } else { MAX_STEP_COUNT }
        {
            return self.handle_nonconvergence();
        }
        // Firth's weights only determine the step. The standard error is from the unpenalized information.
        if !matches!(self.request, InformationRequest::Firth(_)) {
            self.se = pivot.recip();
        }
        if self.is_firth && self.request == InformationRequest::FullMatrix {
            self.request = InformationRequest::Firth(factor.invert_lower());
            return;
        }

        let last = self.covariate_block.len();
        let step = factor.solve(&gradient);
        // No weight has changed by more than a factor of exp(drift).
        let inflation = variant_row[last] / (pivot * pivot) - 1.0;
        let can_reuse_block = |drift: f64| drift < MAX_DRIFT && inflation * 2.0 * drift < MAX_VARIANCE_ERROR;
        let rms_change = (dot(&step, &gradient) / self.total_weight).abs().sqrt();
        let change = rms_change + step[last].abs() * self.max_magnitudes[last] / 4.0;
        if change < CONVERGENCE_TOLERANCE && can_reuse_block(self.drift) {
            let beta = self.coefficients[last] + step[last];
            let p = PValue::from_z(beta / self.se);
            self.outcome = Some(Ok(EffectEstimate { beta, se: self.se, p, is_firth: self.is_firth }));
            return;
        }
        self.apply_step(step, &gradient);
        self.request = if !self.is_firth && can_reuse_block(self.drift) {
            InformationRequest::VariantRow
        } else {
            InformationRequest::FullMatrix
        };
    }

    /// Takes `step`, damped to `max_step_length`, which is halved if the last step overshot.
    fn apply_step(&mut self, step: Vec<f64>, gradient: &[f64]) {
        let length = bound_predictor(&step, &self.max_magnitudes);
        if length > self.max_step_length / 2.0 && dot(&self.last_step, gradient) < 0.0 {
            self.max_step_length /= 2.0;
        }
        let damping = (self.max_step_length / length).min(1.0);
        add_scaled(&mut self.coefficients, damping, &step);
        self.drift += damping * length;
        self.step_count += 1;
        self.last_step = step;
    }

    /// Restarts with Firth's penalty, or fails if it is already in use.
    fn handle_nonconvergence(&mut self) {
        if self.is_firth {
            self.outcome = Some(Err(AssociationFailure::NoConvergence));
        } else {
            *self = Self::new(std::mem::take(&mut self.max_magnitudes), self.total_weight, true);
        }
    }
}
