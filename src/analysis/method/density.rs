//! A kernel estimate F of the density of z-scores, and the nonparametric shrinkage that it implies.
//!
//! Each z counts as both z and -z, so no result depends on the choice of effect allele. A kernel of bandwidth h
//! adds h² to the noise variance, so with v = 1 + h²:
//!
//! ```text
//! posterior mean = z + v F'(z) / F(z)                               (Tweedie's formula)
//! local true discovery rate = 1 - null fraction x N(z; 0, v) / F(z);   null fraction = F(0) / N(0; 0, v)
//! ```
//!
//! Both increase with |z| in theory. Isotonic regression enforces that, and removes the noise in sparse tails.

use super::compute_median;
use crate::numeric::stats::normal::ln_density;

/// A larger |z| is certainly non-null, and is not shrunk.
const MAX_SHRUNK_Z: f64 = 40.0;
const BINS_PER_BANDWIDTH: f64 = 32.0;
/// In bins: six bandwidths.
const KERNEL_RADIUS: isize = 192;

#[derive(Clone, Copy)]
pub struct Shrinkage {
    /// The posterior mean divided by z.
    pub factor: f64,
    /// The local true discovery rate.
    pub ltdr: f64,
}

pub struct Density {
    pub bandwidth: f64,
    pub null_fraction: f64,
    /// By bin of |z|.
    bins: Vec<Shrinkage>,
}

impl Density {
    pub fn estimate(abs_z: &[f64]) -> Self {
        let bandwidth = select_bandwidth(abs_z);
        let bin_width = bandwidth / BINS_PER_BANDWIDTH;
        let mut counts = vec![0.0; (MAX_SHRUNK_Z / bin_width) as usize];
        for z in abs_z {
            if let Some(count) = counts.get_mut((z / bin_width) as usize) {
                *count += 1.0;
            }
        }

        let scale = 2.0 * abs_z.len() as f64 * bandwidth;
        let get_height = |offset: isize| libm::exp(ln_density(offset as f64 / BINS_PER_BANDWIDTH)) / scale;
        let kernel: Vec<f64> = (-KERNEL_RADIUS..=KERNEL_RADIUS).map(get_height).collect();
        let density_and_slope = |bin: usize| {
            (-KERNEL_RADIUS..).zip(&kernel).fold((0.0, 0.0), |(density, slope), (offset, height)| {
                let source_bin = bin as isize + offset;
                let term = height * counts.get(source_bin.max(-1 - source_bin) as usize).unwrap_or(&0.0);
                (density + term, slope + term * offset as f64 * bin_width / (bandwidth * bandwidth))
            })
        };
        let variance = 1.0 + bandwidth * bandwidth;
        let center = |bin: usize| (bin as f64 + 0.5) * bin_width;
        let null_density = |bin| libm::exp(ln_density(center(bin) / variance.sqrt())) / variance.sqrt();
        let null_fraction = (density_and_slope(0).0 / null_density(0)).min(1.0);

        let occupied: Vec<usize> = (0..counts.len()).filter(|&bin| counts[bin] > 0.0).collect();
        let weights: Vec<f64> = occupied.iter().map(|&bin| counts[bin]).collect();
        let estimate = |&bin: &usize| {
            let (density, slope) = density_and_slope(bin);
            (center(bin) + variance * slope / density, 1.0 - null_fraction * null_density(bin) / density)
        };
        let (means, rates): (Vec<_>, Vec<_>) = occupied.iter().map(estimate).unzip();
        let monotonic = fit_isotonic(&means, &weights).zip(fit_isotonic(&rates, &weights));
        let mut bins = vec![Shrinkage { factor: 0.0, ltdr: 0.0 }; counts.len()];
        for (&bin, (mean, rate)) in occupied.iter().zip(monotonic) {
            bins[bin] = Shrinkage { factor: (mean / center(bin)).clamp(0.0, 1.0), ltdr: rate.max(0.0) };
        }
        Self { bandwidth, null_fraction, bins }
    }

    /// `abs_z` must be one of the values passed to [`Self::estimate`].
    pub fn get_shrinkage(&self, abs_z: f64) -> Shrinkage {
        let bin = (abs_z / (self.bandwidth / BINS_PER_BANDWIDTH)) as usize;
        self.bins.get(bin).copied().unwrap_or(Shrinkage { factor: 1.0, ltdr: 1.0 })
    }
}

/// Silverman's rule, with a standard deviation of at least 1, that of the noise.
fn select_bandwidth(abs_z: &[f64]) -> f64 {
    let count = abs_z.len().max(1) as f64;
    let standard_deviation = (abs_z.iter().map(|z| z * z).sum::<f64>() / count).sqrt();
    let quartile = compute_median(abs_z.to_vec());
    (0.9 * standard_deviation.min(2.0 * quartile / 1.34).max(1.0) * libm::pow(count, -0.2)).min(1.0)
}

/// Weighted isotonic regression, by pooling adjacent violators.
fn fit_isotonic(values: &[f64], weights: &[f64]) -> impl Iterator<Item = f64> {
    // Each pool's weighted sum, weight and length.
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for (value, &weight) in values.iter().zip(weights) {
        let mut pool = (value * weight, weight, 1);
        while let Some(last) = pools.pop_if(|last| last.0 / last.1 > pool.0 / pool.1) {
            pool = (pool.0 + last.0, pool.1 + last.1, pool.2 + last.2);
        }
        pools.push(pool);
    }
    pools.into_iter().flat_map(|(sum, weight, length)| std::iter::repeat_n(sum / weight, length))
}
