//! p-values as logarithms: in a biobank, that of a predictive score underflows an `f64`.

use std::f64::consts::LN_10;
use std::fmt;

use statrs::function::beta::{checked_beta_reg, ln_beta};

use super::normal::z_to_ln_p;

/// A smaller tail probability is computed from its asymptotic series.
const MIN_DIRECT_P: f64 = 1e-280;

/// A p-value. It is displayed with six significant digits by default, however small it is.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct PValue {
    /// The natural logarithm.
    pub ln: f64,
}

/// Sums the first nine terms of 1 + ratio(0) + ratio(0) ratio(1) + ...
fn sum_series(ratio: impl Fn(f64) -> f64) -> f64 {
    (0..8).rev().fold(1.0, |sum, k| 1.0 + ratio(f64::from(k)) * sum)
}

impl PValue {
    pub(super) const ONE: Self = Self { ln: 0.0 };

    /// Returns the value, which underflows to 0 below about 1e-323.
    pub fn value(self) -> f64 {
        libm::exp(self.ln)
    }

    /// Returns the two-sided p-value of a standard normal statistic.
    pub(crate) fn from_z(z: f64) -> Self {
        Self { ln: z_to_ln_p(z) }
    }

    /// Returns the p-value of a likelihood-ratio test of one term that increases the log-likelihood by `gain`.
    pub(crate) fn from_likelihood_gain(gain: f64) -> Self {
        Self::from_z((2.0 * gain.max(0.0)).sqrt())
    }

    /// Returns the two-sided p-value of Student's t.
    pub(crate) fn from_t(t: f64, degrees_of_freedom: f64) -> Self {
        let half_degrees = degrees_of_freedom / 2.0;
        let odds = t * t / degrees_of_freedom;
        let direct = checked_beta_reg(half_degrees, 0.5, 1.0 / (1.0 + odds)).unwrap_or(1.0);
        if direct > MIN_DIRECT_P && odds < 1e6 {
            return Self { ln: libm::log(direct) };
        }
        let correction = sum_series(|k| -(k + 0.5) / ((half_degrees + 1.0 + k) * odds));
        let ln_powers = -(half_degrees - 0.5) * libm::log1p(odds) - 0.5 * libm::log(odds);
        Self { ln: ln_powers + libm::log(correction / half_degrees) - ln_beta(half_degrees, 0.5) }
    }

    /// Returns the two-sided p-value of `difference` / `se`. If `se` is 0, returns `None` unless `difference` is too.
    pub(super) fn from_difference(difference: f64, se: f64) -> Option<Self> {
        const ZERO_TOLERANCE: f64 = 1e-13;
        if se > ZERO_TOLERANCE {
            Some(Self::from_z(difference / se))
        } else {
            (difference.abs() <= ZERO_TOLERANCE).then_some(Self::ONE)
        }
    }
}

impl fmt::Display for PValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = libm::exp10(formatter.precision().unwrap_or(6) as f64 - 1.0);
        let mut exponent = (self.ln / LN_10).floor();
        let mut digits = (libm::exp(self.ln - exponent * LN_10) * scale).round();
        if digits >= 10.0 * scale {
            digits = scale;
            exponent += 1.0;
        }
        if exponent >= -4.0 {
            write!(formatter, "{}", digits / (scale * libm::exp10(-exponent)))
        } else {
            write!(formatter, "{}e{exponent}", digits / scale)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_z_keeps_six_digits_below_the_f64_range() {
        let cases = [(0.0, "1"), (1.959963985, "0.05"), (5.45131043785, "5e-8"), (-51.7790796388, "1e-584")];
        for (z, expected) in cases {
            assert_eq!(PValue::from_z(z).to_string(), expected);
        }
    }

    #[test]
    fn from_t_matches_arbitrary_precision_values() {
        // The density, integrated by mpmath to 30 digits.
        let cases = [
            (2.5, 4.0, -2.706553150),
            (1.7, 500000.0, -2.417641939),
            (1.8, 500000.0, -2.633018231),
            (30.0, 100000.0, -451.610687957),
            (40.0, 100000.0, -797.574818461),
            (120.0, 100000.0, -6731.490737460),
            (50000.0, 3.0, -31.668464235),
        ];
        for (t, degrees, expected) in cases {
            let actual = PValue::from_t(t, degrees).ln;
            assert!((actual - expected).abs() < 1e-7, "t {t}, {degrees} degrees: {actual}");
        }
    }
}
