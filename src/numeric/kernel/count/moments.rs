//! Sums of the values of one row of dosages, and of the products of two, in units of their denominators.
//!
//! A lane is a sample. Floating-point sums use eight lanes on every level, so their order is fixed.

use fearless_simd::{dispatch, f64x8, prelude::*, u32x8};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::Dosages;
use crate::numeric::kernel::simd::{split_padded, sum_lanes};

/// The sum of the values, the sum of their excess over a dosage of 1, and the number of missing values.
pub(super) fn sum_dosages(level: SimdLevel, row: Dosages<'_>) -> [u64; 3] {
    dispatch!(level.simd, simd => sum_dosages_simd(simd, row))
}

/// The 16-bit halves of a value are summed separately in 32 bits, which doubles the lanes per vector.
#[simd]
fn sum_dosages_simd<S: Simd>(simd: S, row: Dosages<'_>) -> [u64; 3] {
    let (lines, last) = split_padded::<_, 8>(row.values, 0);
    let one = u32x8::splat(simd, 1);
    let threshold = u32x8::splat(simd, row.dosage_denominator + 1);
    let mut totals = [0; 3];
    for lines in lines.chunks(1 << 15).chain([std::slice::from_ref(&last)]) {
        let mut sums = [u32x8::splat(simd, 0); 5];
        for line in lines {
            // A missing value wraps to 0.
            let shifted = u32x8::load_array_ref(simd, line) + one;
            let values = shifted.max(one) - one;
            let excess = shifted.max(threshold) - threshold;
            sums[0] += values & 0xffff;
            sums[1] += values >> 16;
            sums[2] += excess & 0xffff;
            sums[3] += excess >> 16;
            sums[4] += one - shifted.min(one);
        }
        let sums = sums.map(|sum| sum.as_slice().iter().copied().map(u64::from).sum::<u64>());
        totals[0] += sums[0] + (sums[1] << 16);
        totals[1] += sums[2] + (sums[3] << 16);
        totals[2] += sums[4];
    }
    totals
}

/// The sums of 1, x, y, x², y² and xy over the samples for which neither `x` nor `y` is missing.
pub fn compute_joint_moments(level: SimdLevel, x: &[u32], y: &[u32]) -> [f64; 6] {
    dispatch!(level.simd, simd => sum_pairs::<_, 6, 1>(simd, x, y, #[inline(always)] |x, y| {
        let has_both = x != Dosages::MISSING && y != Dosages::MISSING;
        let [one, x, y] = [1, x, y].map(|value| f64::from(if has_both { value } else { 0 }));
        [one, x, y, x * x, y * y, x * y]
    }))
}

/// The dot product of `x` and `y`, which must have no missing values.
pub fn sum_products(level: SimdLevel, x: &[u32], y: &[u32]) -> f64 {
    dispatch!(level.simd, simd => sum_pairs::<_, 1, 4>(simd, x, y, #[inline(always)] |x, y| {
        [f64::from(x) * f64::from(y)]
    }))[0]
}

/// Sums each of the `N` results of `compute_terms` in `8 x VECTORS` accumulators, for any vector width.
#[inline(always)]
fn sum_pairs<S: Simd, const N: usize, const VECTORS: usize>(
    simd: S,
    x: &[u32],
    y: &[u32],
    compute_terms: impl Fn(u32, u32) -> [f64; N],
) -> [f64; N] {
    debug_assert_eq!(x.len(), y.len());
    let mut accumulators = [[f64x8::splat(simd, 0.0); N]; VECTORS];
    let xs = x.as_chunks::<8>().0.as_chunks::<VECTORS>().0;
    let ys = y.as_chunks::<8>().0.as_chunks::<VECTORS>().0;
    for (xs, ys) in xs.iter().zip(ys) {
        for ((accumulators, x), y) in accumulators.iter_mut().zip(xs).zip(ys) {
            let mut lanes = [[0.0; 8]; N];
            for lane in 0..8 {
                for (lanes, term) in lanes.iter_mut().zip(compute_terms(x[lane], y[lane])) {
                    lanes[lane] = term;
                }
            }
            for (sum, lanes) in accumulators.iter_mut().zip(lanes) {
                *sum += f64x8::load_array(simd, lanes);
            }
        }
    }
    let mut sums = [0.0; N];
    for accumulators in accumulators {
        for (sum, vector) in sums.iter_mut().zip(accumulators) {
            *sum += sum_lanes(vector.to_array());
        }
    }
    for (&x, &y) in x.iter().zip(y).skip(8 * VECTORS * xs.len()) {
        for (sum, term) in sums.iter_mut().zip(compute_terms(x, y)) {
            *sum += term;
        }
    }
    sums
}

/// `count x squares - sum²`, or 0 if that is within rounding error of 0, as it is for equal values.
pub fn compute_scaled_variance(count: f64, sum: f64, squares: f64) -> f64 {
    let scaled_variance = count * squares - sum * sum;
    if scaled_variance > 1e-11 * sum * sum { scaled_variance } else { 0.0 }
}
