//! Adds partial sums to 64-bit totals.
//!
//! ```text
//! total += (min + (partial + offset - min) mod 2^32) << shift;  partial = 0
//! ```
//!
//! A 32-bit partial sum wraps. The true sum is known to lie in `min..min + 2^32`, which determines it.

use fearless_simd::{dispatch, i64x8, prelude::*, u32x16, u64x8};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::{AccumulatorLine, LANES, ROUNDING_BIAS};

/// The mapping from one lane's wrapped partial sums to its totals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SumRange {
    /// A lower bound of the true partial sums.
    pub min: i64,
    /// The base-2 logarithm of the partial sums' unit, relative to the totals' unit.
    pub shift: u32,
    /// A constant to add to every partial sum.
    pub offset: u32,
}

/// Adds each line of `partials` to the same line of `totals`, and zeroes it.
pub fn widen_partials(
    level: SimdLevel,
    ranges: &[SumRange; LANES],
    partials: &mut [AccumulatorLine],
    totals: &mut [[i64; LANES]],
) {
    debug_assert!(partials.len() <= totals.len());
    dispatch!(level.simd, simd => widen_partials_simd(simd, ranges, partials, totals));
}

#[simd]
fn widen_partials_simd<S: Simd>(
    simd: S,
    ranges: &[SumRange; LANES],
    partials: &mut [AccumulatorLine],
    totals: &mut [[i64; LANES]],
) {
    let wrapped_mins =
        u32x16::from_fn(simd, |lane| (ranges[lane].min as u32).wrapping_sub(ranges[lane].offset));
    let shifts = [0, 8].map(|first| u64x8::from_fn(simd, |lane| ranges[first + lane].shift.into()));
    let mins = [0, 8].map(|first| u64x8::from_fn(simd, |lane| ranges[first + lane].min as u64));
    for (partial, totals) in partials.iter_mut().zip(totals) {
        let (low, high) = (u32x16::load_array(simd, std::mem::take(partial).0) - wrapped_mins).widen();
        let halves = [low, high].into_iter().zip(totals.as_chunks_mut::<8>().0);
        for (half, (above_min, totals)) in halves.enumerate() {
            let exact: i64x8<S> = ((above_min + mins[half]) << shifts[half]).bitcast();
            (i64x8::load_array_ref(simd, totals) + exact).store_array(totals);
        }
    }
}

/// Adds one score's `partials`, which are in units of `step` and at least `min`, to `totals`, and zeroes them.
pub fn add_as_floats(
    level: SimdLevel,
    min: i64,
    step: f64,
    partials: &mut [AccumulatorLine],
    totals: &mut [f64],
) {
    // Relative to the midpoint of its range a sum fits in an `i32`, which every level can convert.
    let midpoint = min + (1 << 31);
    let partials: &mut [u32] = bytemuck::cast_slice_mut(partials);
    dispatch!(level.simd, _simd => for (partial, total) in partials.iter_mut().zip(totals) {
        let centered = std::mem::take(partial).wrapping_sub(midpoint as u32) as i32;
        *total += (f64::from(centered) + midpoint as f64) * step;
    });
}

/// The conversion of one score's f64 sums to integers in the unit of its totals.
#[derive(Clone, Copy, Debug)]
pub struct FloatScale {
    constant: f64,
    steps_per_unit: f64,
    shift: u32,
}

impl FloatScale {
    /// For sums whose magnitude, after adding `constant`, is at most `bound`. The unit is 2^`unit_exponent`.
    pub fn new(constant: f64, bound: f64, unit_exponent: i32) -> Self {
        let shift = if bound > 0.0 { (libm::frexp(bound).1 - 50 - unit_exponent).max(0) } else { 0 };
        Self { constant, steps_per_unit: libm::ldexp(1.0, -(unit_exponent + shift)), shift: shift as u32 }
    }
}

/// Rounds `sums` and adds them to `totals`. Consecutive blocks of `sums` cycle through the scores of `scales`.
pub fn add_rounded<const N: usize>(
    level: SimdLevel,
    scales: &[FloatScale],
    sums: &[[f64; N]],
    totals: &mut [[i64; N]],
) {
    debug_assert!(sums.len() == totals.len() && sums.len().is_multiple_of(scales.len()));
    let scales = scales.iter().cycle();
    dispatch!(level.simd, _simd => for ((sums, totals), scale) in sums.iter().zip(totals).zip(scales) {
        for (sum, total) in sums.iter().zip(totals) {
            let rounded = (sum + scale.constant) * scale.steps_per_unit + ROUNDING_BIAS;
            let steps = rounded.to_bits().wrapping_sub(ROUNDING_BIAS.to_bits());
            *total = total.wrapping_add((steps << scale.shift) as i64);
        }
    });
}
