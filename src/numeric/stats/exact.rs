//! Exact tests on counts: Hardy-Weinberg equilibrium, and Fisher's test of a 2 x 2 table.
//!
//! A p-value is the total probability of the outcomes that are no more probable than the observed one. The
//! distributions are unimodal, with a simple ratio between adjacent outcomes, so few terms are needed. Near the
//! mode, the more probable outcomes are summed and subtracted from 1. Otherwise bisection finds the start of each
//! tail, which is summed relative to its first term until the terms are negligible, so that no p-value underflows.

use std::f64::consts::LN_2;

use super::PValue;
use super::normal::LN_SQRT_2_PI;

/// An outcome is near the mode if their log-probabilities differ by less than this.
const NEAR_MODE_LN_RATIO: f64 = 2.0;
/// A smaller p-value would lose digits in the subtraction from 1.
const MIN_COMPLEMENT: f64 = 0.02;
/// The sum of a tail stops at this fraction of its first term.
const MIN_RELATIVE_TERM: f64 = 1e-11;

fn ln_factorial(n: u64) -> f64 {
    let x = n as f64;
    if n < 32 {
        return libm::lgamma(x + 1.0);
    }
    // Stirling's series.
    let inverse = x.recip();
    let square = inverse * inverse;
    let correction = inverse * (1.0 / 12.0 - square * (1.0 / 360.0 - square / 1260.0));
    (x + 0.5) * libm::log(x) - x + LN_SQRT_2_PI + correction
}

/// Bounds the rounding error between the log-probabilities of equally probable outcomes, for a total count `n`.
fn compute_tie_tolerance(n: u64) -> f64 {
    1e-11 + 2e-14 * n as f64
}

/// Returns ln(e^a + e^b).
fn ln_add_exp(a: f64, b: f64) -> f64 {
    let min = a.min(b);
    let max = a.max(b);
    if min == f64::NEG_INFINITY { max } else { max + libm::log1p(libm::exp(min - max)) }
}

/// A unimodal distribution on the outcomes from 0 to `get_max_outcome()`.
trait UnimodalDistribution {
    fn get_max_outcome(&self) -> u64;

    /// Returns an outcome at or next to the mode.
    fn estimate_mode(&self) -> u64;

    /// Returns the log-probability of outcome `k`.
    fn ln_mass(&self, k: u64) -> f64;

    /// Returns P(`k` + 1) / P(`k`) as a numerator and a denominator.
    fn compute_mass_ratio(&self, k: f64) -> [f64; 2];

    /// Sums P(k) / P(`start`) over the outcomes above `start` if `UP`, or else below, while it exceeds `min_term`.
    #[inline]
    fn sum_tail<const UP: bool>(&self, start: u64, min_term: f64) -> f64 {
        let mut k = start as f64;
        let mut term = 1.0;
        let mut sum = 0.0;
        // The ratio is 0 at either end of the support, which stops the loop.
        loop {
            let [numerator, denominator] = self.compute_mass_ratio(if UP { k } else { k - 1.0 });
            term *= if UP { numerator / denominator } else { denominator / numerator };
            if term <= min_term {
                return sum;
            }
            sum += term;
            k += if UP { 1.0 } else { -1.0 };
        }
    }

    fn find_mode(&self) -> u64 {
        let is_increasing = |k: u64| {
            let [numerator, denominator] = self.compute_mass_ratio(k as f64);
            numerator > denominator
        };
        let mut k = self.estimate_mode().min(self.get_max_outcome());
        while is_increasing(k) {
            k += 1;
        }
        while k > 0 && !is_increasing(k - 1) {
            k -= 1;
        }
        k
    }

    /// As [`Self::ln_mass_up_to`], for the outcomes above `mode` if `UP`, or else below.
    fn ln_tail_mass<const UP: bool>(&self, mode: u64, limit: f64) -> f64 {
        let mut inside = mode;
        let mut start = if UP { self.get_max_outcome() } else { 0 };
        let mut ln_start = self.ln_mass(start);
        if ln_start > limit {
            return f64::NEG_INFINITY;
        }
        while inside.abs_diff(start) > 1 {
            let middle = inside.midpoint(start);
            let ln_middle = self.ln_mass(middle);
            if ln_middle <= limit {
                start = middle;
                ln_start = ln_middle;
            } else {
                inside = middle;
            }
        }
        ln_start + libm::log1p(self.sum_tail::<UP>(start, MIN_RELATIVE_TERM))
    }

    /// Returns the logarithm of the total probability of the outcomes whose log-probability is at most `limit`.
    fn ln_mass_up_to(&self, limit: f64) -> f64 {
        let mode = self.find_mode();
        let ln_mode = self.ln_mass(mode);
        if ln_mode <= limit {
            return 0.0;
        }
        if ln_mode - limit < NEAR_MODE_LN_RATIO {
            let min_term = libm::exp(limit - ln_mode);
            let sum = 1.0 + self.sum_tail::<true>(mode, min_term) + self.sum_tail::<false>(mode, min_term);
            let complement = 1.0 - libm::exp(ln_mode) * sum;
            if complement > MIN_COMPLEMENT {
                return libm::log(complement);
            }
        }
        ln_add_exp(self.ln_tail_mass::<true>(mode, limit), self.ln_tail_mass::<false>(mode, limit))
    }
}

/// Diploid genotypes given their allele counts. An outcome is the number of minor-allele homozygotes.
struct HardyWeinberg {
    sample_count: u64,
    minor_count: u64,
    ln_scale: f64,
}

impl HardyWeinberg {
    /// For `n` samples with `allele_count` copies of either allele.
    fn new(n: u64, allele_count: u64) -> Self {
        let minor_count = allele_count.min(2 * n - allele_count);
        let ln_numerator = ln_factorial(n) + ln_factorial(minor_count) + ln_factorial(2 * n - minor_count);
        Self { sample_count: n, minor_count, ln_scale: ln_numerator - ln_factorial(2 * n) }
    }
}

impl UnimodalDistribution for HardyWeinberg {
    fn get_max_outcome(&self) -> u64 {
        self.minor_count / 2
    }

    fn estimate_mode(&self) -> u64 {
        self.minor_count * self.minor_count / (4 * self.sample_count).max(1)
    }

    fn ln_mass(&self, k: u64) -> f64 {
        let het_count = self.minor_count - 2 * k;
        let major_hom_count = self.sample_count - k - het_count;
        let ln_denominator = ln_factorial(k) + ln_factorial(het_count) + ln_factorial(major_hom_count);
        self.ln_scale - ln_denominator + het_count as f64 * LN_2
    }

    #[inline]
    fn compute_mass_ratio(&self, k: f64) -> [f64; 2] {
        let het_count = self.minor_count as f64 - 2.0 * k;
        let major_hom_count = (self.sample_count - self.minor_count) as f64 + k;
        [het_count * (het_count - 1.0), 4.0 * (k + 1.0) * (major_hom_count + 1.0)]
    }
}

/// The 2 x 2 tables with fixed margins. An outcome is the excess of the first cell over its minimum.
struct Hypergeometric {
    /// The table at outcome 0, in row-major order.
    first_table: [u64; 4],
    /// The outcome of the table that set the margins.
    observed: u64,
    ln_scale: f64,
}

impl Hypergeometric {
    fn from_table([a, b, c, d]: [u64; 4]) -> Self {
        let ln_margins: f64 = [a + b, c + d, a + c, b + d].into_iter().map(ln_factorial).sum();
        let ln_scale = ln_margins - ln_factorial(a + b + c + d);
        let k = a.min(d);
        Self { first_table: [a - k, b + k, c + k, d - k], observed: k, ln_scale }
    }

    fn get_table(&self, k: u64) -> [u64; 4] {
        let [a, b, c, d] = self.first_table;
        [a + k, b - k, c - k, d + k]
    }
}

impl UnimodalDistribution for Hypergeometric {
    fn get_max_outcome(&self) -> u64 {
        self.first_table[1].min(self.first_table[2])
    }

    fn estimate_mode(&self) -> u64 {
        let [a, b, c, d] = self.first_table;
        b * c / (a + b + c + d).max(1)
    }

    fn ln_mass(&self, k: u64) -> f64 {
        self.ln_scale - self.get_table(k).into_iter().map(ln_factorial).sum::<f64>()
    }

    #[inline]
    fn compute_mass_ratio(&self, k: f64) -> [f64; 2] {
        let [a, b, c, d] = self.first_table.map(|cell| cell as f64);
        [(b - k) * (c - k), (a + k + 1.0) * (d + k + 1.0)]
    }
}

/// Runs Fisher's two-sided test on a 2 x 2 `table` in row-major order.
pub fn test_fisher_exact(table: [u32; 4]) -> PValue {
    let table = table.map(u64::from);
    let distribution = Hypergeometric::from_table(table);
    let limit = distribution.ln_mass(distribution.observed) + compute_tie_tolerance(table.iter().sum());
    PValue { ln: distribution.ln_mass_up_to(limit).min(0.0) }
}

/// Runs the two-sided Hardy-Weinberg test on the numbers of samples with 0, 1 and 2 copies of an allele.
pub fn test_hardy_weinberg(genotype_counts: [u32; 3]) -> PValue {
    let [hom_ref, het, hom_alt] = genotype_counts.map(u64::from);
    let sample_count = hom_ref + het + hom_alt;
    let distribution = HardyWeinberg::new(sample_count, het + 2 * hom_alt);
    let limit = distribution.ln_mass(hom_ref.min(hom_alt)) + compute_tie_tolerance(2 * sample_count);
    PValue { ln: distribution.ln_mass_up_to(limit).min(0.0) }
}

/// Runs Graffelman and Weir's test for X, which also tests whether the sexes have the same allele frequency.
/// `females` counts the samples with 0, 1 and 2 copies of an allele, and `males` those with 0 and 1.
pub fn test_hardy_weinberg_on_x(females: [u32; 3], males: [u32; 2]) -> PValue {
    let [hom_ref, het, hom_alt] = females.map(u64::from);
    let [male_ref, male_alt] = males.map(u64::from);
    let female_count = hom_ref + het + hom_alt;
    let female_alt = het + 2 * hom_alt;
    // An outcome is a split of the alleles between the sexes, and then the females' genotypes given that split.
    let splits = Hypergeometric::from_table([female_alt, 2 * female_count - female_alt, male_alt, male_ref]);
    let get_genotypes = |split| HardyWeinberg::new(female_count, splits.get_table(split)[0]);
    let ln_genotypes = get_genotypes(splits.observed).ln_mass(hom_ref.min(hom_alt));
    let tie_tolerance = 2.0 * compute_tie_tolerance(2 * female_count + male_alt + male_ref);
    let limit = splits.ln_mass(splits.observed) + ln_genotypes + tie_tolerance;

    // A split at or below the limit contributes all of its probability. Each other split contributes a part.
    let compute_part = |split| {
        let ln = splits.ln_mass(split);
        (ln > limit).then(|| libm::exp(ln + get_genotypes(split).ln_mass_up_to(limit - ln) - limit))
    };
    let mode = splits.find_mode();
    let lower_parts = (0..mode).rev().map_while(compute_part);
    let upper_parts = (mode..=splits.get_max_outcome()).map_while(compute_part);
    let ln_parts = limit + libm::log(lower_parts.chain(upper_parts).sum());
    PValue { ln: ln_add_exp(splits.ln_mass_up_to(limit), ln_parts).min(0.0) }
}
