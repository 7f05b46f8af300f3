//! The scales of a binary trait's R2.

use std::f64::consts::{LN_2, TAU};

use super::normal::ln_p_to_z;

/// Returns the absolute value of the standard normal liability above which a fraction `prevalence` lies. Its sign
/// only swaps the cases and the controls.
pub fn compute_liability_threshold(prevalence: f64) -> f64 {
    ln_p_to_z(LN_2 + libm::log(prevalence.min(1.0 - prevalence)))
}

/// Returns Nagelkerke's R2 of a logistic model of `n` samples, of which `case_fraction` are cases.
pub fn compute_nagelkerke_r2(log_likelihood: f64, case_fraction: f64, n: usize) -> f64 {
    let intercept_only =
        n as f64 * [case_fraction, 1.0 - case_fraction].map(|p| p * libm::log(p)).iter().sum::<f64>();
    let cox_snell = |gain: f64| -libm::expm1(-2.0 * gain / n as f64);
    (cox_snell(log_likelihood - intercept_only) / cox_snell(-intercept_only)).clamp(0.0, 1.0)
}

/// Converts the R2 of a linear regression on 0/1 to the liability scale, correcting for a `case_fraction` in the
/// sample that differs from `prevalence` (Lee et al. 2012). Returns `None` if the result is outside 0 to 1.
pub fn compute_liability_r2(linear_r2: f64, prevalence: f64, case_fraction: f64) -> Option<f64> {
    let threshold = compute_liability_threshold(prevalence).copysign(0.5 - prevalence);
    let density = libm::exp(-threshold * threshold / 2.0) / TAU.sqrt();
    let scale = (prevalence * (1.0 - prevalence) / density).powi(2) / (case_fraction * (1.0 - case_fraction));
    let shift = density / prevalence * (case_fraction - prevalence) / (1.0 - prevalence);
    let divisor = 1.0 + scale * shift * (shift - threshold) * linear_r2;
    Some(scale * linear_r2 / divisor).filter(|r2| (0.0..=1.0).contains(r2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compute_liability_r2_matches_reference_values() {
        assert!((compute_liability_r2(0.1, 0.01, 0.5).unwrap() - 0.059558).abs() < 5e-7);
        assert!((compute_liability_r2(0.075, 0.01, 0.5).unwrap() - 0.043802).abs() < 5e-7);
        assert!((compute_liability_r2(1e-9, 0.01, 0.5).unwrap() / 1e-9 - 0.551907).abs() < 5e-7);
    }

    #[test]
    fn compute_liability_r2_is_symmetric_in_cases_and_controls() {
        let [low, high] = [(0.25, 0.4), (0.75, 0.6)].map(|(k, p)| compute_liability_r2(0.1, k, p).unwrap());
        assert!((low - high).abs() < 1e-12);
    }

    #[test]
    fn compute_liability_r2_out_of_range_returns_none() {
        assert_eq!(compute_liability_r2(0.95, 0.01, 0.5), None);
    }

    #[test]
    fn compute_nagelkerke_r2_rescales_cox_snell_to_a_maximum_of_one() {
        let intercept_only = 100.0 * 0.5f64.ln();
        let cox_snell_of_0_075 = intercept_only - 50.0 * 0.925f64.ln();
        assert!((compute_nagelkerke_r2(cox_snell_of_0_075, 0.5, 100) - 0.1).abs() < 1e-12);
        assert_eq!(compute_nagelkerke_r2(0.0, 0.5, 100), 1.0);
    }
}
