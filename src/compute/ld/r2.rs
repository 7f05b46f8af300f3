//! r² from joint genotype counts, over the samples that have both calls.
//!
//! x and y are the minor-allele counts of two variants, and the *product sum* is the sum of x y over samples.

use crate::numeric::kernel::ld::pairs::{
    CARRIER_PLANE as CARRIER, HOMOZYGOUS_PLANE as HOMOZYGOUS, MISSING_PLANE as MISSING,
};

/// The estimator of r².
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum R2Method {
    /// The squared correlation of allele counts
    #[default]
    Genotype,
    /// From maximum-likelihood haplotype frequencies, as in PLINK 1.9
    Haplotype,
}

/// The sum and the sum of squares of the allele counts.
fn compute_allele_sums(carrier_count: u32, homozygote_count: u32) -> [f64; 2] {
    let [carriers, homozygotes] = [carrier_count, homozygote_count].map(f64::from);
    [carriers + homozygotes, carriers + 3.0 * homozygotes]
}

/// Converts the kernel's joint counts of carriers to the product sum.
pub fn compute_product_sum(carriers: [u32; 3]) -> f64 {
    let [both_carriers, either_homozygous, both_homozygous] = carriers.map(f64::from);
    both_carriers + either_homozygous + 2.0 * both_homozygous
}

/// Returns 0 if either variant is constant.
pub fn compute_r2(covariance: f64, variance_product: f64) -> f64 {
    if variance_product > 0.0 { covariance * covariance / variance_product } else { 0.0 }
}

/// Bounds from the marginal counts of a pair, valid for any overlap of one's missing calls with the other's calls.
pub struct R2Bounds {
    /// Genotype r² is below the threshold if the product sum is strictly between these.
    limits: [f64; 2],
    max_product_sum: f64,
    /// The maximum by which the *filled* product sum, where a missing call counts as 1, exceeds the exact one.
    missing_slack: f64,
    /// The product sum under independence.
    expected_product_sum: f64,
}

impl R2Bounds {
    /// Whether the exact `product_sum` implies an r² below the threshold.
    pub fn is_below(&self, product_sum: f64) -> bool {
        self.limits[0] < product_sum && product_sum < self.limits[1]
    }

    /// As [`Self::is_below`], for a filled product sum.
    pub fn is_filled_sum_below(&self, filled_sum: f64) -> bool {
        self.is_below(filled_sum) && self.is_below((filled_sum - self.missing_slack).max(0.0))
    }

    /// Whether a filled product sum would exclude independent variants, and so is worth computing.
    pub fn is_filled_sum_informative(&self) -> bool {
        self.is_filled_sum_below(self.expected_product_sum)
    }

    /// Whether the allele frequencies differ too much for r² to reach the threshold.
    pub fn is_always_below(&self) -> bool {
        self.is_below(0.0) && self.is_below(self.max_product_sum)
    }
}

/// The marginal counts of two variants, by bit plane.
#[derive(Clone, Copy)]
pub struct PairCounts {
    pub sample_count: u32,
    pub x: [u32; 3],
    pub y: [u32; 3],
}

impl PairCounts {
    #[inline]
    pub fn compute_bounds(&self, r2_threshold: f64) -> R2Bounds {
        let Self { sample_count, x, y } = *self;
        let max_called = f64::from(sample_count - x[MISSING].max(y[MISSING]));
        let min_called = f64::from(sample_count) - f64::from(x[MISSING]) - f64::from(y[MISSING]);
        let inverse_min_called = min_called.max(0.0).recip();
        // The maximum and minimum sum, and the minimum variance, after removing `removed_count` samples.
        let bound_moments = |counts: [u32; 3], removed_count: u32| {
            let remaining = counts.map(|count| count.saturating_sub(removed_count));
            let [high, _] = compute_allele_sums(counts[CARRIER], counts[HOMOZYGOUS]);
            let [low, low_squares] = compute_allele_sums(remaining[CARRIER], remaining[HOMOZYGOUS]);
            [high, low, (low_squares - high * high * inverse_min_called).max(0.0)]
        };
        let [x_high, x_low, x_variance] = bound_moments(x, y[MISSING]);
        let [y_high, y_low, y_variance] = bound_moments(y, x[MISSING]);
        let covariance = (r2_threshold * x_variance * y_variance).sqrt() * (1.0 - 1e-9);
        let expected_product_sum = x_high * y_high * inverse_min_called;
        let both_carriers = x[CARRIER].min(y[CARRIER]);
        let either_homozygous = both_carriers.min(x[HOMOZYGOUS].max(y[HOMOZYGOUS]));
        let both_homozygous = x[HOMOZYGOUS].min(y[HOMOZYGOUS]);
        R2Bounds {
            limits: [expected_product_sum - covariance, x_low * y_low / max_called + covariance],
            max_product_sum: compute_product_sum([both_carriers, either_homozygous, both_homozygous]),
            missing_slack: (x_high - x_low) + (y_high - y_low) + f64::from(x[MISSING].min(y[MISSING])),
            expected_product_sum,
        }
    }

    /// `[n, sx, sxx, sy, syy]` over the samples with both calls. `missing` is the kernel's count of the rest.
    fn compute_moments(&self, missing: [u32; 5]) -> [f64; 5] {
        let Self { sample_count, x, y } = *self;
        let [x_carriers, x_homozygotes, both_missing, y_carriers, y_homozygotes] = missing;
        let [sx, sxx] = compute_allele_sums(x[CARRIER] - x_carriers, x[HOMOZYGOUS] - x_homozygotes);
        let [sy, syy] = compute_allele_sums(y[CARRIER] - y_carriers, y[HOMOZYGOUS] - y_homozygotes);
        [f64::from(sample_count + both_missing - x[MISSING] - y[MISSING]), sx, sxx, sy, syy]
    }

    pub fn compute_genotype_r2(&self, product_sum: f64, missing: [u32; 5]) -> f64 {
        let [n, sx, sxx, sy, syy] = self.compute_moments(missing);
        compute_r2(n * product_sum - sx * sy, (n * sxx - sx * sx) * (n * syy - sy * sy))
    }

    pub fn compute_haplotype_r2(&self, carriers: [u32; 3], missing: [u32; 5]) -> f64 {
        let [n, sx, _, sy, _] = self.compute_moments(missing);
        let total = 2.0 * n;
        let unphased = f64::from(carriers[0] - carriers[1]);
        // The haplotypes of known phase, by their minor alleles.
        let both = (compute_product_sum(carriers) - unphased) / 2.0;
        let [only_x, only_y] = [sx, sy].map(|sum| sum - both - unphased);
        let neither = total - both - only_x - only_y - 2.0 * unphased;
        let both = both + estimate_cis_count([both, neither, only_x, only_y], unphased);
        compute_r2(total * both - sx * sy, sx * (total - sx) * sy * (total - sy))
    }
}

/// The maximum-likelihood number `k` of the `h` double heterozygotes whose minor alleles are in cis (Hill 1974).
/// `a` and `b` count the cis haplotypes of known phase, and `c` and `d` the trans haplotypes.
///
/// The stationary points of the likelihood are the roots of a cubic. Of three roots, the outer two are maxima.
fn estimate_cis_count([a, b, c, d]: [f64; 4], h: f64) -> f64 {
    if h == 0.0 {
        return 0.0;
    }
    let cubic = |k: f64| k * (c + h - k) * (d + h - k) - (h - k) * (a + k) * (b + k);
    let ln_likelihood = |k: f64| {
        let [fa, fb, fc, fd] = [a + k, b + k, c + h - k, d + h - k];
        let term = |count: f64, frequency: f64| if count > 0.0 { count * libm::log(frequency) } else { 0.0 };
        term(a, fa) + term(b, fb) + term(c, fc) + term(d, fd) + term(h, fa * fb + fc * fd)
    };
    // The cubic is 2k^3 + quadratic k^2 + linear k - h a b.
    let quadratic = a + b - c - d - 3.0 * h;
    let linear = (c + h) * (d + h) + a * b - h * (a + b);
    let offset = (quadratic * quadratic - 6.0 * linear).max(0.0).sqrt();
    let extrema = [-offset, offset].map(|offset| ((offset - quadratic) / 6.0).clamp(0.0, h));
    // The curvature has one sign between an endpoint and the nearest extremum, so Newton's method cannot overshoot.
    let find_root = |mut k: f64, extremum: f64| {
        for _ in 0..50 {
            let slope = (6.0 * k + 2.0 * quadratic) * k + linear;
            let next = (k - cubic(k) / slope).max(k.min(extremum)).min(k.max(extremum));
            if (next - std::mem::replace(&mut k, next)).abs() <= 1e-13 * h {
                break;
            }
        }
        k
    };
    let lower = find_root(0.0, extrema[0]);
    let upper = find_root(h, extrema[1]);
    let has_lower_root = cubic(extrema[0]) >= 0.0;
    let is_upper_better = || cubic(extrema[1]) <= 0.0 && ln_likelihood(upper) > ln_likelihood(lower);
    if !has_lower_root || is_upper_better() { upper } else { lower }
}
