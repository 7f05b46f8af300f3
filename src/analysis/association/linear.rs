//! Linear regression on each variant.

use super::least_squares::{LeastSquares, VariantFit};
use super::{AssociationFailure, EffectEstimate, EffectResult, StudyVariant};
use crate::SimdLevel;
use crate::numeric::stats::{LinearNullModel, PValue};

/// A smaller fraction of the null model's residual sum of squares is rounding error.
const MIN_RESIDUAL_FRACTION: f64 = 1e-9;

pub struct LinearModel {
    least_squares: LeastSquares,
    /// The factor that converts effects on the normalized phenotype to the phenotype's units.
    y_norm: f64,
}

impl LinearModel {
    /// Returns `None` if the covariates fit the phenotype exactly.
    pub fn new(null: &LinearNullModel, level: SimdLevel) -> Option<Self> {
        null.compute_residual_fraction(&[])?;
        let weights = vec![1.0; null.residual.len()];
        let least_squares = LeastSquares::new(null.basis.matrix(), &weights, &null.residual, level);
        Some(Self { least_squares, y_norm: null.y.norm })
    }

    pub fn test_variants(&self, variants: &[&StudyVariant]) -> Vec<EffectResult> {
        let fits = self.least_squares.fit_batch(variants).into_iter().zip(variants);
        fits.map(|(fit, variant)| self.estimate_effect(&fit?, variant.summary.called_count)).collect()
    }

    fn estimate_effect(&self, fit: &VariantFit, sample_count: u32) -> EffectResult {
        if fit.residual_squares <= MIN_RESIDUAL_FRACTION * self.least_squares.get_total_squares() {
            return Err(AssociationFailure::PerfectFit);
        }
        // A covariate that is constant among the samples with a call does not count toward the rank.
        let degrees_of_freedom = f64::from(sample_count) - fit.factor.compute_rank() as f64 - 1.0;
        let se = (fit.residual_squares / degrees_of_freedom / fit.variant_squares).sqrt();
        let p = PValue::from_t(fit.beta / se, degrees_of_freedom);
        Ok(EffectEstimate { beta: fit.beta * self.y_norm, se: se * self.y_norm, p, is_firth: false })
    }
}
