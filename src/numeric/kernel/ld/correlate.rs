//! Exact dot products of centered rows: up to sixteen rows with any number of others.
//!
//! ```text
//! for each left row i, for each right row j:  sums[j][i] = sum over samples s of left[i][s] x right[j][s]
//! ```
//!
//! A row is expanded once to 16 bits per sample, in steps of 1/510 of an allele, with missing calls imputed as
//! the mean. Hard calls, dosages and missing calls therefore share one loop of pairwise multiply-adds. A tile
//! of sums stays in registers for as many samples as fit in 32 bits. Integer sums are the same on every level.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::codec::convert;
use crate::numeric::kernel::simd::ROUNDING_BIAS_F32;
use crate::numeric::kernel::{Dosages, Genotypes, LANES, count_chunks};

/// The steps in a dosage of 1. Hard calls and 8-bit BGEN dosages are integer multiples of a step.
pub const STEPS_PER_ALLELE: f64 = 510.0;
const LINE_SAMPLES: usize = 32;
/// The lines whose products, of at most 1020² per sample, sum to less than 2³¹.
const BLOCK_LINES: usize = 64;
const BLOCK_SAMPLES: usize = BLOCK_LINES * LINE_SAMPLES;

/// Thirty-two samples of a centered row.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CenteredLine([i16; LINE_SAMPLES]);

/// The number of lines that hold `sample_count` samples.
pub fn count_lines(sample_count: usize) -> usize {
    sample_count.div_ceil(LINE_SAMPLES)
}

/// Writes `row` minus the step nearest to `mean` to `out`, and returns the sum and the sum of squares of `out`.
pub fn center_row(
    level: SimdLevel,
    row: Genotypes<'_>,
    mean: f64,
    sample_count: usize,
    out: &mut [CenteredLine],
) -> [i64; 2] {
    let center = (mean * STEPS_PER_ALLELE).round() as i32;
    let mut unpacked = [0; BLOCK_SAMPLES];
    let (out, padding) = bytemuck::cast_slice_mut::<_, i16>(out).split_at_mut(sample_count);
    padding.fill(0);
    let mut totals = [0; 2];
    for (first_sample, out) in (0..).step_by(BLOCK_SAMPLES).zip(out.chunks_mut(BLOCK_SAMPLES)) {
        let (values, denominator) = match row {
            Genotypes::Dosages(row) => (&row.values[first_sample..], row.dosage_denominator),
            Genotypes::Calls(calls) => {
                convert::unpack_calls(level, &calls[count_chunks(first_sample)..], 1, &mut unpacked);
                (&unpacked[..], 1)
            }
        };
        let scale = (STEPS_PER_ALLELE / f64::from(denominator)) as f32;
        let [sum, squares] = dispatch!(level.simd, simd => center_row_simd(simd, values, scale, center, out));
        totals = [totals[0] + i64::from(sum), totals[1] + i64::from(squares)];
    }
    totals
}

#[simd]
fn center_row_simd<S: Simd>(_simd: S, values: &[u32], scale: f32, center: i32, out: &mut [i16]) -> [i32; 2] {
    let origin = ROUNDING_BIAS_F32.to_bits() as i32 + center;
    for (out, &value) in out.iter_mut().zip(values) {
        let steps = ((value as f32 * scale + ROUNDING_BIAS_F32).to_bits() as i32).wrapping_sub(origin);
        *out = if value == Dosages::MISSING { 0 } else { steps as i16 };
    }
    let [mut sum, mut squares] = [0i32; 2];
    for &value in &*out {
        sum = sum.wrapping_add(value.into());
        squares = squares.wrapping_add(i32::from(value) * i32::from(value));
    }
    [sum, squares]
}

/// For each row of `right`, its dot products with the rows of `left`, of which there are at most sixteen.
pub fn compute_products(
    level: SimdLevel,
    left: &[&[CenteredLine]],
    right: &[&[CenteredLine]],
) -> Vec<[i64; LANES]> {
    debug_assert!(left.len() <= LANES);
    let mut sums = vec![[0; LANES]; right.len()];
    dispatch!(level.simd, simd => compute_products_simd(simd, left, right, &mut sums));
    sums
}

#[simd]
fn compute_products_simd<S: Simd>(
    simd: S,
    left: &[&[CenteredLine]],
    right: &[&[CenteredLine]],
    sums: &mut [[i64; LANES]],
) {
    // Only AVX-512 has enough registers for sixteen accumulators.
    match S::i16s::LEN {
        LINE_SAMPLES => add_tiles::<S, 4, 4>(simd, left, right, sums),
        _ => add_tiles::<S, 2, 4>(simd, left, right, sums),
    }
}

#[inline(always)]
fn add_tiles<S: Simd, const LEFT: usize, const RIGHT: usize>(
    simd: S,
    left: &[&[CenteredLine]],
    right: &[&[CenteredLine]],
    sums: &mut [[i64; LANES]],
) {
    let length = left.first().map_or(0, |row| row.len());
    let width = S::i16s::LEN;
    for start in (0..length).step_by(BLOCK_LINES) {
        let step_count = BLOCK_LINES.min(length - start);
        for (rights, sums) in right.chunks(RIGHT).zip(sums.chunks_mut(RIGHT)) {
            let b = slice_rows::<_, RIGHT>(rights, start, step_count);
            for (first_left, lefts) in (0..).step_by(LEFT).zip(left.chunks(LEFT)) {
                let a = slice_rows::<_, LEFT>(lefts, start, step_count);
                let mut tile = [[S::i32s::splat(simd, 0); LEFT]; RIGHT];
                for step in 0..step_count {
                    for offset in (0..LINE_SAMPLES).step_by(width) {
                        for (row, b) in tile.iter_mut().zip(b) {
                            let b = S::i16s::from_slice(simd, &b[step].0[offset..offset + width]);
                            for (sum, a) in row.iter_mut().zip(a) {
                                let a = S::i16s::from_slice(simd, &a[step].0[offset..offset + width]);
                                *sum += a.pairwise_dot_product(b);
                            }
                        }
                    }
                }
                let mut totals = [[0; LEFT]; RIGHT];
                for (totals, row) in totals.iter_mut().zip(tile) {
                    for (total, sum) in totals.iter_mut().zip(row) {
                        *total = sum.reduce_sum();
                    }
                }
                for (sums, totals) in sums.iter_mut().zip(totals) {
                    for (sum, total) in sums[first_left..].iter_mut().zip(totals) {
                        *sum += i64::from(total);
                    }
                }
            }
        }
    }
}

/// `length` lines of each of `rows` from `start`. Fewer than `N` rows are padded with the first.
#[inline(always)]
fn slice_rows<'a, T, const N: usize>(rows: &[&'a [T]], start: usize, length: usize) -> [&'a [T]; N] {
    let mut slices = [&[][..]; N];
    for (index, slice) in slices.iter_mut().enumerate() {
        *slice = &rows.get(index).unwrap_or(&rows[0])[start..][..length];
    }
    slices
}
