//! Corrections for the winner's curse: selecting effects by significance biases them upward (Shi et al. 2016).

use crate::numeric::stats::normal::{ln_density, ln_upper_tail};

/// The shrinkage applied to the effect of a selected variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Correction {
    /// No shrinkage
    None,
    /// Soft thresholding at the z-score of the p-value threshold
    Lasso,
    /// The maximum-likelihood estimate, conditional on selection
    Mle,
}

impl Correction {
    /// The correction's identifier in model names.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Lasso => "lasso",
            Self::Mle => "mle",
        }
    }

    /// The multiplier of an effect with z-score `z` that was selected by |z| > `cutoff`.
    pub fn compute_factor(self, z: f64, cutoff: f64) -> f64 {
        let z = z.abs();
        match self {
            Self::None => 1.0,
            _ if z <= cutoff => 0.0,
            Self::Lasso => 1.0 - cutoff / z,
            Self::Mle => solve_conditional_mle(z, cutoff) / z,
        }
    }
}

/// Solves E[X | |X| > c] = z for the mean `m` of X ~ N(m, 1), by Newton's method within a bracket.
///
/// That expectation increases with `m` from 0 and is at least `m`, so the root is in (0, z].
fn solve_conditional_mle(z: f64, c: f64) -> f64 {
    if c == 0.0 || z - c > 9.0 {
        return z;
    }
    let mut bracket = [0.0, z];
    let mut m = z;
    for _ in 0..200 {
        // All terms are divided by the upper-tail probability, which may itself underflow.
        let ln_upper = ln_upper_tail(c - m);
        let selected = 1.0 + libm::exp(ln_upper_tail(c + m) - ln_upper);
        let [upper, lower] = [c - m, c + m].map(|edge| libm::exp(ln_density(edge) - ln_upper) / selected);
        let excess = m + upper - lower - z;
        let slope = 1.0 + (c - m) * upper + (c + m) * lower - (upper - lower).powi(2);
        let newton = m - excess / slope;
        if (newton - m).abs() < 1e-6 {
            return newton;
        }
        bracket[usize::from(excess > 0.0)] = m;
        let [low, high] = bracket;
        m = if low < newton && newton < high { newton } else { 0.5 * (low + high) };
    }
    m
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::stats::normal::ln_p_to_z;

    /// Threshold, z, MLE and lasso, from 40-digit arithmetic.
    const REFERENCE: [(f64, f64, f64, f64); 15] = [
        (5e-8, 5.5, 0.391529, 0.048690),
        (5e-8, 6.0, 4.565674, 0.548690),
        (5e-8, 7.0, 6.832205, 1.548690),
        (5e-8, 40.0, 40.0, 34.548690),
        (1e-3, 3.3, 0.446704, 0.009473),
        (1e-3, 3.5, 0.601774, 0.209473),
        (1e-3, 4.0, 3.027414, 0.709473),
        (1e-3, 5.0, 4.880644, 1.709473),
        (0.05, 2.0, 0.503868, 0.040036),
        (0.05, 2.5, 1.137921, 0.540036),
        (0.05, 3.0, 2.522431, 1.040036),
        (0.05, 5.0, 4.996020, 3.040036),
        (0.5, 0.7, 0.399679, 0.025510),
        (0.5, 1.0, 0.610674, 0.325510),
        (0.5, 2.0, 1.772234, 1.325510),
    ];

    #[test]
    fn compute_factor_matches_reference_values() {
        for (threshold, z, mle, lasso) in REFERENCE {
            let cutoff = ln_p_to_z(threshold.ln());
            assert!((z * Correction::Mle.compute_factor(-z, cutoff) - mle).abs() < 1e-6, "{threshold} {z}");
            assert!(
                (z * Correction::Lasso.compute_factor(z, cutoff) - lasso).abs() < 1e-6,
                "{threshold} {z}"
            );
        }
    }

    #[test]
    fn compute_factor_is_finite_at_extreme_thresholds() {
        let cutoff = ln_p_to_z(1e-300f64.ln());
        let factor = Correction::Mle.compute_factor(cutoff + 0.001, cutoff);
        assert!(factor > 0.0 && factor < 0.01, "{factor}");
        assert_eq!(Correction::Mle.compute_factor(cutoff, cutoff), 0.0);
        assert_eq!(Correction::Mle.compute_factor(0.3, 0.0), 1.0);
    }
}
