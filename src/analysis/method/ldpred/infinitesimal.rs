//! LDpred2-inf: every variant is causal, so the posterior mean solves a linear system in the LD matrix R.
//!
//! ```text
//! (R + diag(variant count / (heritability x sample size))) x effects = marginal effects
//! ```

use super::{FitAttempt, Ldpred};
use crate::analysis::method::{Fit, Method};
use crate::numeric::linalg::{add_scaled, dot};
use crate::{Context, Result};

const MAX_ITERATIONS: u64 = 2000;
/// The relative residual at which the solver stops. The stored correlations are less precise.
const TOLERANCE: f64 = 1e-7;

impl Ldpred<'_> {
    /// Fits `ldpred-inf`.
    ///
    /// # Errors
    ///
    /// Fails if the solver diverges at every value of [`shrink`](super::LdpredOptions::shrink) that is tried.
    pub fn fit_infinitesimal(&self, context: &Context<'_>) -> Result<Fit> {
        self.fit_with_fallback(Method::LdpredInf, 1.0, context, |shrink| {
            let effects = self.solve_infinitesimal(shrink, context)?;
            let score =
                effects.and_then(|effects| self.build_score(Method::LdpredInf.name(), &effects, shrink));
            let values = vec![("h2", self.heritability)];
            Ok(FitAttempt { scores: Vec::from_iter(score), values, chains: Vec::new() })
        })
    }

    /// Conjugate gradients with a Jacobi preconditioner. Truncating LD to a window can make the system
    /// indefinite; there is then no posterior, and the result is `None`.
    fn solve_infinitesimal(&self, shrink: f64, context: &Context<'_>) -> Result<Option<Vec<f64>>> {
        let get_ridge = |sample_size: f64| self.estimates.len() as f64 / (self.heritability * sample_size);
        let ridge = self.scatter_estimates(|estimate| get_ridge(estimate.sample_size));
        // This is 0 at excluded variants, so their effects stay 0.
        let preconditioner = self.scatter_estimates(|estimate| 1.0 / (1.0 + get_ridge(estimate.sample_size)));
        let precondition = |x: &[f64]| Vec::from_iter(x.iter().zip(&preconditioner).map(|(a, b)| a * b));

        let mut residual = self.scatter_estimates(|estimate| estimate.marginal);
        let mut effects = vec![0.0; residual.len()];
        let mut direction = precondition(&residual);
        let mut error = dot(&residual, &direction);
        let target_error = TOLERANCE * TOLERANCE * error;
        for iteration in 0..MAX_ITERATIONS {
            if error <= target_error {
                return Ok(Some(effects));
            }
            let mut product = self.matrix.multiply(&direction, shrink);
            for (product, (ridge, component)) in product.iter_mut().zip(ridge.iter().zip(&direction)) {
                *product += ridge * component;
            }
            let step_size = error / dot(&direction, &product);
            if step_size.is_nan() || step_size <= 0.0 {
                break;
            }
            add_scaled(&mut effects, step_size, &direction);
            add_scaled(&mut residual, -step_size, &product);
            let mut next_direction = precondition(&residual);
            let previous_error = std::mem::replace(&mut error, dot(&residual, &next_direction));
            add_scaled(&mut next_direction, error / previous_error, &direction);
            direction = next_direction;
            context.report_progress("solving", iteration, iteration.max(100))?;
        }
        Ok(None)
    }
}
