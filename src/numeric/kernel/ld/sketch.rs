//! Dosages quantized to one byte each, whose correlation is within a known distance of the exact one.
//!
//! ```text
//! byte[s] = round(127 x dosage of s);   product = sum over samples s of x.byte[s] x y.byte[s]
//! ```
//!
//! A correlation is the cosine of the angle between two centered rows. Quantization rotates a row by at most
//! the arcsine of the errors' norm over the row's norm, so a correlation changes by at most the sum of the
//! two angles. Two bytes share a 16-bit lane, and are split for a pairwise multiply-add.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::ROUNDING_BIAS_F32;
use crate::numeric::kernel::{CHUNK_BYTES, Dosages, PackedChunk};

const STEPS_PER_ALLELE: f64 = 127.0;
/// The samples whose products, or squared errors, sum to less than 2³¹.
const BLOCK_SAMPLES: usize = 1 << 15;

/// A quantized row.
#[derive(Clone, Debug, Default)]
pub struct Sketch {
    bytes: Vec<PackedChunk>,
    sample_count: f64,
    sum: f64,
    /// The Euclidean norm of the centered row.
    norm: f64,
    /// An upper bound on the rotation by quantization, in radians. Infinite if there is no useful bound.
    max_angle: f64,
}

impl Sketch {
    /// Replaces the sketch with that of `row`, which must have no missing value.
    pub fn quantize_row(&mut self, level: SimdLevel, row: Dosages<'_>) {
        self.bytes.resize(row.values.len().div_ceil(CHUNK_BYTES), [0; CHUNK_BYTES]);
        let scale = (256.0 * STEPS_PER_ALLELE / f64::from(row.dosage_denominator)) as f32;
        let mut totals = [0.0; 3];
        let blocks = self.bytes.as_flattened_mut().chunks_mut(BLOCK_SAMPLES);
        for (values, bytes) in row.values.chunks(BLOCK_SAMPLES).zip(blocks) {
            let sums = dispatch!(level.simd, simd => quantize_simd(simd, values, scale, bytes));
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += f64::from(sum);
            }
        }
        let [sum, squares, errors] = totals;
        self.sample_count = row.values.len() as f64;
        self.sum = sum;
        self.norm = (squares - sum * sum / self.sample_count).max(0.0).sqrt();
        // The errors themselves have a resolution of 1/256 of a step.
        let sine = (errors.sqrt() + self.sample_count.sqrt()) / 256.0 / self.norm;
        self.max_angle = if sine < 0.5 { 1.05 * sine } else { f64::INFINITY };
    }

    /// The lower and the upper bound on the absolute value of the rows' exact correlation.
    pub fn bound_correlation(&self, level: SimdLevel, other: &Self) -> [f64; 2] {
        let max_angle = self.max_angle + other.max_angle;
        if max_angle >= 1.0 {
            return [0.0, f64::INFINITY];
        }
        const BLOCK_CHUNKS: usize = BLOCK_SAMPLES / CHUNK_BYTES;
        let blocks = self.bytes.chunks(BLOCK_CHUNKS).zip(other.bytes.chunks(BLOCK_CHUNKS));
        let products: f64 =
            blocks.map(|(x, y)| f64::from(dispatch!(level.simd, simd => dot_bytes(simd, x, y)))).sum();
        let magnitude =
            (products - self.sum * other.sum / self.sample_count).abs() / (self.norm * other.norm);
        [(magnitude - max_angle).max(0.0), magnitude + max_angle]
    }
}

/// Returns the sums of `bytes`, of their squares, and of the squared errors in 1/256 of a step.
#[simd]
fn quantize_simd<S: Simd>(_simd: S, values: &[u32], scale: f32, bytes: &mut [u8]) -> [u32; 3] {
    let [mut sum, mut squares, mut errors] = [0u32; 3];
    for (byte, &value) in bytes.iter_mut().zip(values) {
        let fixed_point =
            (value as f32 * scale + ROUNDING_BIAS_F32).to_bits().wrapping_sub(ROUNDING_BIAS_F32.to_bits());
        let rounded = fixed_point.wrapping_add(128) >> 8;
        let error = fixed_point.wrapping_sub(rounded << 8);
        *byte = rounded as u8;
        sum = sum.wrapping_add(rounded);
        squares = squares.wrapping_add(rounded.wrapping_mul(rounded));
        errors = errors.wrapping_add(error.wrapping_mul(error));
    }
    [sum, squares, errors]
}

#[simd]
fn dot_bytes<S: Simd>(simd: S, x: &[PackedChunk], y: &[PackedChunk]) -> i32 {
    let mut sums = [S::i32s::splat(simd, 0); 2];
    for (x, y) in x.iter().zip(y) {
        for offset in (0..CHUNK_BYTES).step_by(S::u8s::LEN) {
            let x = split_bytes(simd, x, offset);
            let y = split_bytes(simd, y, offset);
            sums[0] += x[0].pairwise_dot_product(y[0]);
            sums[1] += x[1].pairwise_dot_product(y[1]);
        }
    }
    (sums[0] + sums[1]).reduce_sum()
}

#[inline(always)]
fn split_bytes<S: Simd>(simd: S, bytes: &PackedChunk, offset: usize) -> [S::i16s; 2] {
    let pairs: S::u16s = S::u8s::from_slice(simd, &bytes[offset..offset + S::u8s::LEN]).bitcast();
    [(pairs & 0xff).bitcast(), (pairs >> 8).bitcast()]
}
