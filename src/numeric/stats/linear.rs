//! Least-squares regression of a phenotype on covariates and a score.

use super::metrics::add_caveat;
use super::{Caveat, Metrics, PValue};
use crate::numeric::linalg::{NormalizedVector, OrthonormalBasis, add_scaled, dot};

/// A smaller unexplained fraction of the phenotype's variance is rounding error.
const MIN_RESIDUAL_FRACTION: f64 = 1e-20;

/// The regression of the phenotype on the covariates alone.
pub struct LinearNullModel {
    pub basis: OrthonormalBasis,
    /// The centered phenotype.
    pub y: NormalizedVector,
    /// The residual of `y.direction` on `basis`.
    pub residual: Vec<f64>,
    r2_null: f64,
}

/// A score with the covariates regressed out.
pub struct ResidualizedScore {
    /// The residual, whose norm is in the score's units.
    pub residual: NormalizedVector,
    /// The standard deviation of the original score.
    pub sd: f64,
    /// The correlation of `residual` with the phenotype.
    pub r: f64,
}

impl LinearNullModel {
    pub fn new(y: &[f64], basis: OrthonormalBasis) -> Result<Self, Caveat> {
        if y.len() < basis.matrix().column_count() + 2 {
            return Err(Caveat::TooFewSamples);
        }
        let y = NormalizedVector::from_deviations(y).ok_or(Caveat::ConstantPhenotype)?;
        let covariates = basis.matrix().iter_columns().skip(1);
        let r2_null = covariates.map(|column| dot(column, &y.direction).powi(2)).sum::<f64>().clamp(0.0, 1.0);
        Ok(Self { residual: basis.compute_residual(&y.direction), basis, y, r2_null })
    }

    /// Returns the residual degrees of freedom, which are at least 2.
    pub fn count_degrees_of_freedom(&self) -> usize {
        self.residual.len() - self.basis.matrix().column_count()
    }

    pub fn residualize_score(&self, score: &[f64]) -> Result<ResidualizedScore, Caveat> {
        self.residualize_centered(NormalizedVector::from_deviations(score))
    }

    fn residualize_centered(&self, score: Option<NormalizedVector>) -> Result<ResidualizedScore, Caveat> {
        let NormalizedVector { direction, norm } = score.ok_or(Caveat::ConstantScore)?;
        let mut residual = self.basis.normalize_residual(direction).ok_or(Caveat::CollinearScore)?;
        residual.norm *= norm;
        let r = dot(&residual.direction, &self.residual).clamp(-1.0, 1.0);
        Ok(ResidualizedScore { sd: norm / (self.residual.len() as f64 - 1.0).sqrt(), residual, r })
    }

    /// Returns the incremental R2, which is 0 if `score` is constant or collinear with the covariates.
    pub fn compute_incremental_r2(&self, score: &[f64]) -> f64 {
        self.residualize_score(score).map_or(0.0, |score| score.r * score.r)
    }

    /// Returns the fraction of variance that is explained by neither the covariates nor `directions`, which are
    /// orthonormal to them and to each other. Returns `None` for a perfect fit.
    pub fn compute_residual_fraction(&self, directions: &[&[f64]]) -> Option<f64> {
        let mut residual = self.residual.clone();
        for direction in directions {
            add_scaled(&mut residual, -dot(direction, &self.residual), direction);
        }
        Some(dot(&residual, &residual)).filter(|&fraction| fraction > MIN_RESIDUAL_FRACTION)
    }

    /// Sets the correlations and the linear R2s of `metrics`. Returns `None` if `score` has no residual.
    pub fn add_r2_metrics(&self, score: &[f64], metrics: &mut Metrics) -> Option<ResidualizedScore> {
        let centered = NormalizedVector::from_deviations(score);
        let r_unadjusted = centered.as_ref().map_or(0.0, |score| dot(&score.direction, &self.y.direction));
        let residualized = self.residualize_centered(centered);
        let r = residualized.as_ref().map_or(0.0, |score| score.r);
        metrics.r = Some(r);
        metrics.r_unadjusted = Some(r_unadjusted.clamp(-1.0, 1.0));
        metrics.r2 = Some(r * r);
        metrics.r2_incremental = metrics.r2;
        metrics.r2_null = Some(self.r2_null);
        metrics.r2_full = Some((self.r2_null + r * r).min(1.0));
        metrics.r2_partial = self.compute_residual_fraction(&[]).map(|fraction| (r * r / fraction).min(1.0));
        if metrics.r2_partial.is_none() {
            metrics.caveats.push(Caveat::PerfectFit);
        }
        residualized.inspect_err(|&caveat| metrics.caveats.push(caveat)).ok()
    }

    /// Sets the slope of `metrics` and its t-test.
    pub fn add_slope_test(&self, score: &ResidualizedScore, metrics: &mut Metrics) {
        let scale = self.y.norm / score.residual.norm;
        metrics.slope = Some(score.r * scale);
        let Some(residual_fraction) = self.compute_residual_fraction(&[&score.residual.direction]) else {
            return add_caveat(&mut metrics.caveats, Caveat::PerfectFit);
        };
        let degrees_of_freedom = (self.count_degrees_of_freedom() - 1) as f64;
        let se = (residual_fraction / degrees_of_freedom).sqrt();
        metrics.slope_se = Some(se * scale);
        metrics.p = Some(PValue::from_t(score.r / se, degrees_of_freedom));
    }
}
