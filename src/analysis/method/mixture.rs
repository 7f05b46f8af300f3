//! A spike-and-slab Gaussian mixture for the means of z-scores, fitted by EM (Song et al. 2020).
//!
//! ```text
//! z | mu ~ N(mu, 1);  mu ~ proportion[0] x (spike at 0) + sum over k of proportion[k] x N(0, variance[k])
//! ```
//!
//! EM runs on a histogram of |z|, so the cost of an update is independent of the number of variants.

use rand::Rng;
use rand_distr::{Binomial, Distribution};
use rayon::prelude::*;

use super::MAX_Z;
use crate::numeric::stats::normal::{compute_upper_tail, ln_density};

/// The spike and three Gaussians.
const COMPONENT_COUNT: usize = 4;
const MAX_UPDATES: usize = 1000;
/// EM stops when the relative change of every group of parameters is below this.
const TOLERANCE: f64 = 1e-3;

/// One value per component, the spike first.
type Components = [f64; COMPONENT_COUNT];

/// A histogram bin of |z|.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bin {
    pub count: f64,
    /// The mean of z².
    pub mean_square: f64,
}

/// Divides each doubling of 1 + |z| into 2^n bins, so that the leading bits of that float are its bin index.
#[derive(Clone, Copy)]
struct Binning(u32);

impl Binning {
    const DATA: Self = Self(8);
    /// The bootstrap fits hundreds of models, and its sampling noise far exceeds this rounding.
    const BOOTSTRAP: Self = Self(4);

    fn find_bin(self, abs_z: f64) -> usize {
        (((1.0 + abs_z).to_bits() - 1f64.to_bits()) >> (52 - self.0)) as usize
    }

    fn get_lower_edge(self, bin: usize) -> f64 {
        f64::from_bits(1f64.to_bits() + ((bin as u64) << (52 - self.0))) - 1.0
    }

    fn len(self) -> usize {
        self.find_bin(MAX_Z) + 1
    }
}

/// Returns the non-empty bins of `abs_z`.
pub fn build_histogram(abs_z: &[f64]) -> Vec<Bin> {
    // Each bin's count and sum of squares.
    let mut totals = vec![[0.0; 2]; Binning::DATA.len()];
    let accumulate = |chunk: &[f64]| {
        let mut sums = vec![[0.0; 2]; Binning::DATA.len()];
        for &z in chunk {
            let [count, sum_of_squares] = &mut sums[Binning::DATA.find_bin(z)];
            *count += 1.0;
            *sum_of_squares += z * z;
        }
        sums
    };
    for sums in abs_z.par_chunks(1 << 18).map(accumulate).collect::<Vec<_>>() {
        for (total, sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
            *total += sum;
        }
    }
    let occupied = totals.into_iter().filter(|&[count, _]| count > 0.0);
    occupied.map(|[count, sum_of_squares]| Bin { count, mean_square: sum_of_squares / count }).collect()
}

#[derive(Clone, Copy, Debug)]
pub struct Mixture {
    pub proportions: Components,
    /// The spike's is 0.
    pub variances: Components,
}

/// A mixture in which the weighted log density of component k is `intercepts[k] - slopes[k] * z²`.
pub struct Posterior {
    intercepts: Components,
    slopes: Components,
}

impl Posterior {
    /// Each component's posterior probability, and a function that computes the mixture's log density.
    #[inline]
    fn compute_responsibilities(&self, z_squared: f64) -> (Components, impl Fn() -> f64) {
        let logs: Components = std::array::from_fn(|k| self.intercepts[k] - self.slopes[k] * z_squared);
        let max_log = logs.into_iter().fold(f64::NEG_INFINITY, f64::max);
        let densities = logs.map(|log| libm::exp(log - max_log));
        let total: f64 = densities.iter().sum();
        let inverse_total = total.recip();
        (densities.map(|density| density * inverse_total), move || max_log + libm::log(total))
    }

    /// The posterior mean of mu, divided by z.
    #[inline]
    pub fn compute_shrinkage(&self, z_squared: f64) -> f64 {
        let (responsibilities, _) = self.compute_responsibilities(z_squared);
        responsibilities.iter().zip(self.slopes).map(|(p, slope)| p * (1.0 - 2.0 * slope)).sum()
    }

    pub fn compute_log_likelihood(&self, bins: &[Bin]) -> f64 {
        bins.iter().map(|bin| bin.count * self.compute_responsibilities(bin.mean_square).1()).sum()
    }
}

/// The integrals of the density, and of z² times the density, over |z| above a bound.
#[derive(Default)]
struct TailMoments {
    mass: f64,
    second_moment: f64,
}

impl Mixture {
    const INITIAL: Self =
        Self { proportions: [0.95, 0.05 / 3.0, 0.05 / 3.0, 0.05 / 3.0], variances: [0.0, 0.5, 2.0, 8.0] };

    /// Returns the fit under a Dirichlet prior of `prior_null_count` null pseudo-observations, and the number of
    /// EM updates. Every update keeps the variances in ascending order.
    pub fn fit(bins: &[Bin], prior_null_count: f64) -> (Self, usize) {
        let mut mixture = Self::INITIAL;
        for update_count in 1..=MAX_UPDATES {
            let next = mixture.run_em_step(bins, prior_null_count);
            if mixture.has_converged(&next) {
                return (mixture, update_count);
            }
            mixture = next;
        }
        (mixture, MAX_UPDATES)
    }

    pub fn to_posterior(self) -> Posterior {
        let Self { proportions, variances } = self;
        let intercept = |k: usize| libm::log(proportions[k] / (1.0 + variances[k]).sqrt()) + ln_density(0.0);
        let slopes = variances.map(|variance| 0.5 / (1.0 + variance));
        Posterior { intercepts: std::array::from_fn(intercept), slopes }
    }

    fn run_em_step(&self, bins: &[Bin], prior_null_count: f64) -> Self {
        let posterior = self.to_posterior();
        let mut counts = Components::default();
        let mut squares = Components::default();
        for bin in bins {
            let (responsibilities, _) = posterior.compute_responsibilities(bin.mean_square);
            for (k, probability) in responsibilities.into_iter().enumerate() {
                counts[k] += bin.count * probability;
                squares[k] += bin.count * probability * bin.mean_square;
            }
        }
        // `max` also replaces the NaN of an empty component by 0.
        let variance = |k: usize| if k == 0 { 0.0 } else { (squares[k] / counts[k] - 1.0).max(0.0) };
        let variances = std::array::from_fn(variance);
        counts[0] += prior_null_count;
        let total: f64 = counts.iter().sum();
        Self { proportions: counts.map(|count| count / total), variances }
    }

    fn has_converged(&self, next: &Self) -> bool {
        let Self { proportions, variances } = self;
        let slab = || 1..COMPONENT_COUNT;
        let proportion_change: f64 = slab().map(|k| (next.proportions[k] - proportions[k]).powi(2)).sum();
        let proportion_norm: f64 = slab().map(|k| proportions[k].powi(2)).sum();
        let nonzero = slab().filter(|&k| variances[k] > 0.0);
        let variance_change: f64 = nonzero.map(|k| (next.variances[k] / variances[k] - 1.0).abs()).sum();
        (next.proportions[0] - proportions[0]).abs() <= TOLERANCE * proportions[0]
            && proportion_change.sqrt() <= TOLERANCE * proportion_norm.sqrt()
            && variance_change < TOLERANCE
    }

    fn compute_tail_moments(&self, min_abs_z: f64) -> TailMoments {
        let mut tail = TailMoments::default();
        for (proportion, variance) in self.proportions.iter().zip(self.variances) {
            let t = min_abs_z / (1.0 + variance).sqrt();
            let mass = 2.0 * compute_upper_tail(t);
            tail.mass += proportion * mass;
            tail.second_moment +=
                proportion * ((1.0 + variance) * (mass + 2.0 * t * libm::exp(ln_density(t))));
        }
        tail
    }

    /// Draws a histogram of `remaining_count` z-scores, with one conditional binomial draw per bin.
    pub fn draw_histogram(&self, mut remaining_count: u64, rng: &mut impl Rng) -> Vec<Bin> {
        let mut bins = Vec::new();
        let mut tail = self.compute_tail_moments(0.0);
        for bin in 1..=Binning::BOOTSTRAP.len() {
            let next_tail = self.compute_tail_moments(Binning::BOOTSTRAP.get_lower_edge(bin));
            let mass = tail.mass - next_tail.mass;
            let count = Binomial::new(remaining_count, mass / tail.mass).map_or(0, |draw| draw.sample(rng));
            if count > 0 {
                let mean_square = (tail.second_moment - next_tail.second_moment) / mass;
                bins.push(Bin { count: count as f64, mean_square });
            }
            remaining_count -= count;
            tail = next_tail;
        }
        bins
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::numeric::stats::normal::ln_p_to_z;

    const EXAMPLE: Mixture =
        Mixture { proportions: [0.9, 0.06, 0.03, 0.01], variances: [0.0, 1.0, 4.0, 25.0] };

    /// Bins evenly spaced quantiles of three components.
    fn bin_quantiles() -> Vec<Bin> {
        let mut abs_z = Vec::new();
        for (count, variance) in [(9000, 1.0), (900, 5.0), (100, 26.0)] {
            for index in 0..count {
                let probability = (f64::from(index) + 0.5) / f64::from(count);
                abs_z.push(f64::sqrt(variance) * ln_p_to_z((2.0 * probability.min(1.0 - probability)).ln()));
            }
        }
        build_histogram(&abs_z)
    }

    #[track_caller]
    fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
        let is_close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance);
        assert!(is_close, "{actual:?} is not {expected:?}");
    }

    // The expected values are from an independent implementation in Python, which does not bin.
    #[test]
    fn compute_shrinkage_matches_reference_values() {
        let posterior = EXAMPLE.to_posterior();
        let actual = [0.0, 1.0, 3.0, 5.0, 40.0, MAX_Z].map(|z| posterior.compute_shrinkage(z * z));
        assert_close(&actual, &[0.035323, 0.047358, 0.379422, 0.870287, 0.961538, 25.0 / 26.0], 1e-6);
    }

    #[test]
    fn run_em_step_matches_reference_values() {
        let bins = bin_quantiles();
        let next = Mixture::INITIAL.run_em_step(&bins, 500.0);
        assert_close(&next.proportions, &[0.939935, 0.016117, 0.018178, 0.025770], 1e-6);
        assert_close(&next.variances, &[0.0, 0.808801, 3.464145, 16.242385], 1e-4);
        assert_close(&[next.to_posterior().compute_log_likelihood(&bins)], &[-15858.6868], 0.01);
    }

    #[test]
    fn fit_converges_to_reference_values() {
        let bins = bin_quantiles();
        for (prior_null_count, expected_updates, null_proportion, log_likelihood, shrinkage) in [
            (500.0, 233, 0.935902, -15836.8632, [0.031100, 0.104922, 0.478385, 0.879803]),
            (0.0, 198, 0.898866, -15829.3060, [0.053689, 0.155791, 0.522883, 0.843731]),
        ] {
            let (mixture, update_count) = Mixture::fit(&bins, prior_null_count);
            let posterior = mixture.to_posterior();
            assert_eq!(update_count, expected_updates);
            assert_close(&mixture.proportions, &[null_proportion], 1e-5);
            assert_close(&[posterior.compute_log_likelihood(&bins)], &[log_likelihood], 0.01);
            assert_close(&[1.0, 2.0, 3.0, 5.0].map(|z| posterior.compute_shrinkage(z * z)), &shrinkage, 1e-5);
        }
    }

    #[test]
    fn draw_histogram_preserves_count_and_variance() {
        let bins = EXAMPLE.draw_histogram(100_000_000, &mut Xoshiro256PlusPlus::seed_from_u64(1));
        assert_eq!(bins.iter().map(|bin| bin.count).sum::<f64>(), 1e8);
        let variance = bins.iter().map(|bin| bin.count * bin.mean_square).sum::<f64>() / 1e8;
        assert_close(&[variance], &[1.0 + 0.06 + 0.03 * 4.0 + 0.01 * 25.0], 2e-3);
    }
}
