//! The K-fold t-test of Shi et al. 2016.

use std::f64::consts::LN_2;

use super::PValue;
use crate::numeric::linalg::compute_mean_and_variance;

/// A one-sample t-test of whether a mean is 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TTest {
    /// The mean.
    pub mean: f64,
    /// The mean divided by its standard error.
    pub t: f64,
    /// The degrees of freedom.
    pub degrees_of_freedom: usize,
    /// The p-value for the alternative that the mean is above 0.
    pub p_one_sided: PValue,
    /// The p-value for the alternative that the mean is not 0.
    pub p_two_sided: PValue,
}

impl TTest {
    /// Tests the difference in R2 between two scores in each fold. Returns `None` for fewer than two `differences`,
    /// or if they all have the same nonzero value.
    pub(crate) fn from_differences(differences: &[f64]) -> Option<Self> {
        let (mean, variance) = compute_mean_and_variance(differences.iter().copied())?;
        let se = (variance / differences.len() as f64).sqrt();
        let degrees_of_freedom = differences.len() - 1;
        if PValue::from_difference(mean, se).filter(|_| mean.is_finite())? == PValue::ONE {
            let p_one_sided = PValue { ln: -LN_2 };
            return Some(Self { mean, t: 0.0, degrees_of_freedom, p_one_sided, p_two_sided: PValue::ONE });
        }
        let t = mean / se;
        let p_two_sided = PValue::from_t(t, degrees_of_freedom as f64);
        let ln = if t > 0.0 { p_two_sided.ln - LN_2 } else { libm::log1p(-p_two_sided.value() / 2.0) };
        Some(Self { mean, t, degrees_of_freedom, p_one_sided: PValue { ln }, p_two_sided })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_test_of_three_folds_matches_the_closed_form() {
        // With two degrees of freedom, the two-sided p is 1 - |t| / sqrt(2 + t^2). Here t^2 is 12.
        let p = 1.0 - (12.0f64 / 14.0).sqrt();
        let better = TTest::from_differences(&[0.01, 0.02, 0.03]).unwrap();
        assert!((better.t - 12f64.sqrt()).abs() < 1e-12);
        assert!((better.p_two_sided.value() - p).abs() < 1e-12);
        assert!((better.p_one_sided.value() - p / 2.0).abs() < 1e-12);
        let worse = TTest::from_differences(&[-0.01, -0.02, -0.03]).unwrap();
        assert!((worse.p_one_sided.value() - (1.0 - p / 2.0)).abs() < 1e-12);
    }

    #[test]
    fn t_test_of_constant_differences_is_never_significant() {
        assert_eq!(TTest::from_differences(&[0.0; 5]).unwrap().p_two_sided.value(), 1.0);
        assert_eq!(TTest::from_differences(&[0.1; 5]), None);
        assert_eq!(TTest::from_differences(&[0.1]), None);
        assert_eq!(TTest::from_differences(&[0.1, f64::NAN]), None);
    }
}
