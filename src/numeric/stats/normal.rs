//! The tails of the standard normal distribution, as logarithms, so that p = 1e-584 does not underflow.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2};

/// The 97.5th percentile.
pub const Z_95: f64 = 1.959_963_984_540_054;
pub(super) const LN_SQRT_2_PI: f64 = 0.918_938_533_204_672_8;

/// Returns the logarithm of the density at `x`.
pub fn ln_density(x: f64) -> f64 {
    -0.5 * x * x - LN_SQRT_2_PI
}

/// Returns the probability above `x`.
pub fn compute_upper_tail(x: f64) -> f64 {
    0.5 * libm::erfc(x * FRAC_1_SQRT_2)
}

/// Returns the logarithm of the probability above `x`.
pub fn ln_upper_tail(x: f64) -> f64 {
    if x < 30.0 {
        return libm::log(compute_upper_tail(x));
    }
    // The asymptotic series, where `erfc` would soon underflow.
    let u = 1.0 / (x * x);
    ln_density(x) - libm::log(x) + libm::log1p(u * (-1.0 + u * (3.0 + u * (-15.0 + 105.0 * u))))
}

/// Returns the logarithm of the two-sided p-value of `z`.
pub fn z_to_ln_p(z: f64) -> f64 {
    (LN_2 + ln_upper_tail(z.abs())).min(0.0)
}

/// Returns the absolute z-score whose two-sided p-value has the logarithm `ln_p`.
pub fn ln_p_to_z(ln_p: f64) -> f64 {
    if ln_p >= 0.0 {
        return 0.0;
    }
    // The log tail is concave and the start is above the root, so Newton's method converges monotonically.
    let mut z = (-2.0 * ln_p).sqrt();
    for _ in 0..50 {
        let ln_tail = ln_upper_tail(z);
        let step = (ln_tail + LN_2 - ln_p) * libm::exp(ln_tail - ln_density(z));
        z += step;
        if step.abs() < 1e-8 * z.max(1.0) {
            break;
        }
    }
    z.max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ln_p_to_z_of_tiny_p_values_matches_reference_values() {
        let cases = [
            (5.0, -8, 5.45131043785),
            (1.0, -295, 36.7540969819),
            (1.0, -308, 37.55912122),
            (1.0, -584, 51.7790796388),
            (1.0, -5000, 151.708125502),
            (5.0, -1, 0.67448975020),
        ];
        for (mantissa, exponent, z) in cases {
            let ln_p = f64::ln(mantissa) + f64::from(exponent) * std::f64::consts::LN_10;
            assert!((ln_p_to_z(ln_p) - z).abs() < 1e-8, "{exponent}: {}", ln_p_to_z(ln_p));
            assert!((z_to_ln_p(-z) / ln_p - 1.0).abs() < 1e-9);
        }
    }
}
