//! A banded matrix of correlations, and its product with a vector.
//!
//! ```text
//! for each row i:  out[i] = sum over columns j of matrix[i][j] x vector[j]
//! ```
//!
//! Variants form blocks of sixteen. The rows of a [`BandBlock`] all span the same complete blocks of columns,
//! so a product has no remainder loop. An entry has 16 bits. Both triangles are stored, because the sampler
//! reads one variant's entire row at once. The diagonal is stored as 0.

use std::ops::Range;

use fearless_simd::{dispatch, f32x16, f64x8, i16x16, i32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::LANES;
use crate::numeric::kernel::simd::sum_lanes;

/// The entry that represents a correlation of 1.
pub const CORRELATION_SCALE: f64 = i16::MAX as f64;

/// The rows of sixteen variants.
#[derive(Clone, Debug)]
pub struct BandBlock {
    /// The blocks of columns that the rows span.
    pub column_blocks: Range<usize>,
    entries: Vec<[i16; LANES]>,
}

impl BandBlock {
    /// Creates rows of zeros.
    pub fn new(column_blocks: Range<usize>) -> Self {
        Self { entries: vec![[0; LANES]; LANES * column_blocks.len()], column_blocks }
    }

    /// The row of variant `lane` of the block.
    #[inline(always)]
    pub fn get_row(&self, lane: usize) -> &[[i16; LANES]] {
        &self.entries[lane * self.column_blocks.len()..][..self.column_blocks.len()]
    }

    /// Sets all sixteen rows' entries in `column_block`.
    pub fn set_tile(&mut self, column_block: usize, tile: [[i16; LANES]; LANES]) {
        let entries = self.entries[column_block - self.column_blocks.start..].iter_mut();
        for (target, entries) in entries.step_by(self.column_blocks.len()).zip(tile) {
            *target = entries;
        }
    }

    /// Each row's product with `vector`, after the correlations are raised to `power`, which is 1 or 2.
    pub fn multiply_vector(&self, level: SimdLevel, vector: &[[f64; LANES]], power: i32) -> [f64; LANES] {
        debug_assert!(matches!(power, 1 | 2));
        let vector = &vector[self.column_blocks.clone()];
        let sums = dispatch!(level.simd, simd => multiply_simd(simd, self, vector, power));
        sums.map(|sum| sum / CORRELATION_SCALE.powi(power))
    }
}

#[inline(always)]
pub(super) fn widen_entries<S: Simd>(simd: S, entries: &[i16; LANES]) -> i32x16<S> {
    let (low, high) = i16x16::load_array_ref(simd, entries).widen();
    low.combine(high)
}

#[simd]
fn multiply_simd<S: Simd>(simd: S, block: &BandBlock, vector: &[[f64; LANES]], power: i32) -> [f64; LANES] {
    let mut out = [0.0; LANES];
    for (lane, out) in out.iter_mut().enumerate() {
        let mut sums = [f64x8::splat(simd, 0.0); 2];
        for (entries, values) in block.get_row(lane).iter().zip(vector) {
            let (low, high) = widen_entries(simd, entries).to_float::<f32x16<S>>().widen();
            for ((sum, entries), values) in sums.iter_mut().zip([low, high]).zip(values.as_chunks().0) {
                let entries = if power == 2 { entries * entries } else { entries };
                *sum += entries * f64x8::load_array_ref(simd, values);
            }
        }
        *out = sum_lanes((sums[0] + sums[1]).to_array());
    }
    out
}
