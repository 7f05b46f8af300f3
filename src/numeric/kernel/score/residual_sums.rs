//! Adds the residuals of dosages to the partial sums of their hard calls.
//!
//! ```text
//! for each sample s, for each score k:  sums[s][k] += round(the sum over rows v of weights[v][k] x residual[v][s])
//! ```
//!
//! A sum is accumulated in f64 by fused multiply-adds in the order of the rows, and is rounded once, so every level
//! and both kernels give the same bits. For one score, each row's entries are scattered into the sums of a chunk.
//! For sixteen, the entries are first listed by sample, so that a sample's sums stay in registers.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*, u64x8};
use fearless_simd_macros::simd;

use super::{by_sample, by_score};
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::prefetch;
use crate::numeric::kernel::{AccumulatorLine, CHUNK_SAMPLES, LANES, ROUNDING_BIAS, Residuals};

/// The maximum rows of one sum.
pub const MAX_ROWS: usize = 256;
/// The samples whose lists are interleaved, which hides the latency of each one's additions.
const INTERLEAVED: usize = 2;

/// One row's weight in each score for a residual of 1, in steps of the partial sums.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct WeightLine(pub [f64; LANES]);

/// The weights of all rows, and the offset in (0, 1) that is added before a sum is rounded down.
pub struct ResidualWeights {
    pub lines: [WeightLine; MAX_ROWS],
    pub dither: f64,
}

/// Returns the entries of `chunk`, and prefetches those that follow: the rows are too many for the hardware.
#[inline(always)]
fn read_chunk<S: Simd>(simd: S, row: &Residuals, chunk: usize) -> (&[u8], &[i32]) {
    let (offsets, values) = row.get_chunk(chunk);
    prefetch(simd, offsets.as_ptr_range().end.cast(), 1);
    prefetch(simd, values.as_ptr_range().end.cast(), 1);
    prefetch(simd, values.as_ptr_range().end.cast(), 2);
    (offsets, values)
}

/// Adds `rows` with the weights of `lane` to `partials`, which has the layout of [`by_sample`].
pub fn add_by_sample(
    level: SimdLevel,
    rows: &[&Residuals],
    weights: &ResidualWeights,
    lane: usize,
    partials: &mut [AccumulatorLine],
) {
    let partials = bytemuck::cast_slice_mut::<_, [u32; CHUNK_SAMPLES]>(partials);
    dispatch!(level.simd, simd => for (chunk, partials) in partials.iter_mut().enumerate() {
        let mut sums = [weights.dither - 0.5; CHUNK_SAMPLES];
        for (row, line) in rows.iter().zip(&weights.lines) {
            let (offsets, values) = read_chunk(simd, row, chunk);
            let weight = line.0[lane];
            for (&offset, &value) in offsets.iter().zip(values) {
                let sum = &mut sums[usize::from(offset)];
                *sum = weight.mul_add(value.into(), *sum);
            }
        }
        for (sample, sum) in sums.into_iter().enumerate() {
            let partial = &mut partials[by_sample::get_sum_index(sample)];
            *partial = partial.wrapping_add((sum + ROUNDING_BIAS).to_bits() as u32);
        }
    });
}

/// The residuals of up to [`MAX_ROWS`] rows in some chunks, listed by sample.
#[derive(Default)]
pub struct SampleResiduals {
    /// For each set of interleaved samples, the length of its longest list. Zeros pad the other lists.
    lengths: Vec<u16>,
    row_indices: Vec<u8>,
    values: Vec<i32>,
}

impl SampleResiduals {
    /// Replaces the content by the `chunks` of `rows`.
    pub fn transpose_rows(&mut self, level: SimdLevel, rows: &[&Residuals], chunks: Range<usize>) {
        debug_assert!(rows.len() <= MAX_ROWS);
        self.lengths.clear();
        self.row_indices.clear();
        self.values.clear();
        dispatch!(level.simd, simd => for chunk in chunks {
            self.append_chunk(simd, rows, chunk);
        });
    }

    /// A counting sort of the entries of `chunk` by sample.
    #[inline(always)]
    fn append_chunk<S: Simd>(&mut self, simd: S, rows: &[&Residuals], chunk: usize) {
        let mut cursors = [0u32; CHUNK_SAMPLES];
        for row in rows {
            for &offset in read_chunk(simd, row, chunk).0 {
                cursors[usize::from(offset)] += 1;
            }
        }
        let mut entry_count = 0;
        for cursors in cursors.as_chunks_mut::<INTERLEAVED>().0 {
            let length = cursors.iter().fold(0, |length, &count| count.max(length));
            self.lengths.push(length as u16);
            *cursors = std::array::from_fn(|sample| entry_count + sample as u32);
            entry_count += length * INTERLEAVED as u32;
        }
        let start = self.values.len();
        self.row_indices.resize(start + entry_count as usize, 0);
        self.values.resize(start + entry_count as usize, 0);
        let sorted_rows = &mut self.row_indices[start..];
        let sorted_values = &mut self.values[start..];
        for (row_index, row) in rows.iter().enumerate() {
            let (offsets, values) = row.get_chunk(chunk);
            for (&offset, &value) in offsets.iter().zip(values) {
                let cursor = &mut cursors[usize::from(offset)];
                let entry = *cursor as usize;
                *cursor += INTERLEAVED as u32;
                sorted_rows[entry] = row_index as u8;
                sorted_values[entry] = value;
            }
        }
    }
}

/// Adds `residuals` to `partials`, which has the layout of [`by_score`] for the same chunks.
pub fn add_by_score(
    level: SimdLevel,
    residuals: &SampleResiduals,
    weights: &ResidualWeights,
    partials: &mut [AccumulatorLine],
) {
    dispatch!(level.simd, simd => add_by_score_simd(simd, residuals, weights, partials));
}

#[simd]
fn add_by_score_simd<S: Simd>(
    simd: S,
    residuals: &SampleResiduals,
    weights: &ResidualWeights,
    partials: &mut [AccumulatorLine],
) {
    let row_indices = residuals.row_indices.as_chunks::<INTERLEAVED>().0;
    let values = residuals.values.as_chunks::<INTERLEAVED>().0;
    let mut start = 0;
    for (first_sample, &length) in (0..).step_by(INTERLEAVED).zip(&residuals.lengths) {
        let range = start..start + usize::from(length);
        start = range.end;
        let mut sums = [[f64x8::splat(simd, weights.dither - 0.5); 2]; INTERLEAVED];
        for (row_indices, values) in row_indices[range.clone()].iter().zip(&values[range]) {
            for ((sums, &row), &value) in sums.iter_mut().zip(row_indices).zip(values) {
                let value = f64x8::splat(simd, value.into());
                for (sum, weights) in sums.iter_mut().zip(weights.lines[usize::from(row)].0.as_chunks().0) {
                    *sum = f64x8::load_array_ref(simd, weights).mul_add_precise(value, *sum);
                }
            }
        }
        for (sample, [low, high]) in (first_sample..).zip(sums) {
            let low: u64x8<S> = (low + ROUNDING_BIAS).bitcast();
            let steps = low.narrow((high + ROUNDING_BIAS).bitcast());
            let partial = &mut partials[by_score::get_sum_index(sample)];
            (by_score::load_line(simd, partial) + steps).store_array(&mut partial.0);
        }
    }
}
