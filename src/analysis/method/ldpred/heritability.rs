//! LD score regression (Bulik-Sullivan et al. 2015).
//!
//! ```text
//! E[z²] = intercept + heritability x sample size x LD score / variant count
//! ```

use super::sumstats_qc::StandardizedEffect;
use crate::analysis::method::MAX_Z;

/// Larger statistics would bias the intercept, so they are used only for the slope.
const MAX_INTERCEPT_CHI_SQUARE: f64 = 30.0;

struct RegressionPoint {
    x: f64,
    chi_square: f64,
    ld_score: f64,
}

pub struct RegressionLine {
    pub intercept: f64,
    /// The heritability.
    pub slope: f64,
}

/// Fixes the intercept at 1 if the estimates are out of range, as when LD scores vary too little to identify it.
pub fn regress_ld_scores(estimates: &[StandardizedEffect], ld_scores: &[f64]) -> RegressionLine {
    let to_point = |(estimate, &ld_score): (&StandardizedEffect, &f64)| RegressionPoint {
        x: estimate.sample_size * ld_score / estimates.len() as f64,
        chi_square: estimate.z.abs().min(MAX_Z).powi(2),
        ld_score,
    };
    let points: Vec<RegressionPoint> = estimates.iter().zip(ld_scores).map(to_point).collect();
    let inliers = points.iter().filter(|point| point.chi_square < MAX_INTERCEPT_CHI_SQUARE);
    let line = fit_weighted_line(points.iter(), Some(fit_weighted_line(inliers, None).intercept));
    let is_valid = line.intercept > 0.0 && line.slope > 0.0 && line.slope <= 1.0;
    if is_valid { line } else { fit_weighted_line(points.iter(), Some(1.0)) }
}

/// Iteratively reweighted least squares. The variance of a statistic is proportional to its squared mean, and
/// LD repeats each variant's signal about as often as its LD score.
fn fit_weighted_line<'a>(
    points: impl Iterator<Item = &'a RegressionPoint> + Clone,
    fixed_intercept: Option<f64>,
) -> RegressionLine {
    let mut line = RegressionLine { intercept: 1.0, slope: 0.0 };
    for _ in 0..100 {
        let [mut total, mut x, mut y, mut xx, mut xy] = [0.0; 5];
        for point in points.clone() {
            let weight = 1.0 / ((line.intercept + line.slope * point.x).max(0.1).powi(2) * point.ld_score);
            total += weight;
            x += weight * point.x;
            y += weight * point.chi_square;
            xx += weight * point.x * point.x;
            xy += weight * point.x * point.chi_square;
        }
        let previous_slope = line.slope;
        line.intercept = fixed_intercept.unwrap_or((xx * y - x * xy) / (total * xx - x * x));
        line.slope = (xy - line.intercept * x) / xx;
        if !line.slope.is_finite() || (line.slope - previous_slope).abs() <= 1e-7 * line.slope.abs() {
            break;
        }
    }
    line
}
