//! Dot products of long f64 columns, one chunk of 256 samples at a time.
//!
//! ```text
//! for each chunk, for each left column i, for each right column j:  sums[i][j] += left[i] . right[j]
//! ```
//!
//! One chunk of every column stays in the L1 cache while many variants use it, and each variant's chunk is decoded
//! there from its packed calls. A sum has eight lanes from the first chunk to the last, for any vector width.
//! Every multiply-add is fused, in software if the CPU has no FMA, so the result is the same on every level.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::sum_lanes;
use crate::numeric::kernel::{CHUNK_SAMPLES, Dosages, Genotypes, LOW_BITS, PackedChunk};

/// One value per sample of a [`PackedChunk`], in sample order, and 0 after the last sample.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct FloatChunk(pub [f64; CHUNK_SAMPLES]);

/// A sum, kept as eight partial sums.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct LaneSums([f64; 8]);

impl LaneSums {
    pub fn sum(&self) -> f64 {
        sum_lanes(self.0)
    }
}

/// A variant as a regression column: its dosages minus a constant, and 0 for a missing call.
#[derive(Clone, Copy, Debug)]
pub struct Predictor<'a> {
    pub genotypes: Genotypes<'a>,
    pub sample_count: usize,
    /// The mean dosage. It is the constant for dosages; for hard calls, the constant is the nearer of 0 and 2.
    pub mean: f64,
}

impl Predictor<'_> {
    /// Writes chunk number `chunk` of the column to `out`.
    #[inline(always)]
    pub(super) fn write_chunk<S: Simd>(&self, simd: S, chunk: usize, out: &mut FloatChunk) {
        let first_sample = chunk * CHUNK_SAMPLES;
        match self.genotypes {
            Genotypes::Calls(calls) => decode_calls(simd, &calls[chunk], self.mean > 1.0, out),
            Genotypes::Dosages(Dosages { values, dosage_denominator }) => {
                let scale = f64::from(dosage_denominator).recip();
                for (out, &value) in out.0.iter_mut().zip(&values[first_sample..]) {
                    *out = if value == Dosages::MISSING { 0.0 } else { f64::from(value) * scale - self.mean };
                }
            }
        }
        if self.sample_count - first_sample < CHUNK_SAMPLES {
            out.0[self.sample_count - first_sample..].fill(0.0);
        }
    }
}

/// Converts the codes to minor allele counts, and those to f64 by inserting them in the mantissa of 2^52.
#[inline(always)]
fn decode_calls<S: Simd>(simd: S, chunk: &PackedChunk, is_counted_major: bool, out: &mut FloatChunk) {
    const OFFSET: f64 = (1u64 << 52) as f64;
    let (sign, swap) = if is_counted_major { (-1.0, 0) } else { (1.0, u64::MAX) };
    let mut counts = [0; 8];
    for (count, word) in counts.iter_mut().zip(chunk.as_chunks().0) {
        let codes = u64::from_le_bytes(*word);
        *count = ((codes ^ swap) & (codes >> 1 ^ swap) & LOW_BITS) << 1 | (!codes & codes >> 1 & LOW_BITS);
    }
    let shifts = S::u64s::from_fn(simd, |lane| 2 * lane as u64);
    for (&count, out) in counts.iter().zip(out.0.as_chunks_mut::<32>().0) {
        let mut counts = S::u64s::splat(simd, count) >> shifts;
        for out in out.chunks_exact_mut(S::f64s::LEN) {
            let offset: S::f64s = ((counts & 3) | OFFSET.to_bits()).bitcast();
            offset.mul_add(sign, -sign * OFFSET).store_slice(out);
            counts >>= 2 * S::f64s::LEN as u32;
        }
    }
}

#[inline(always)]
pub(super) fn load_vector<S: Simd>(simd: S, chunk: &FloatChunk, offset: usize) -> S::f64s {
    S::f64s::from_slice(simd, &chunk.0[offset..offset + S::f64s::LEN])
}

/// A row-major matrix of sums, whose rows are `stride` apart.
pub(super) struct SumMatrix<'a> {
    pub sums: &'a mut [LaneSums],
    pub stride: usize,
}

impl SumMatrix<'_> {
    /// The submatrix that starts at `row` and `column`.
    #[inline(always)]
    pub fn slice_from(&mut self, row: usize, column: usize) -> SumMatrix<'_> {
        SumMatrix { sums: &mut self.sums[row * self.stride + column..], stride: self.stride }
    }

    /// Adds the products of `left` with `column_count` columns, over the first `length` samples.
    #[inline(always)]
    pub fn add_products<'a, S: Simd, const ROWS: usize, const COLUMNS: usize>(
        self,
        simd: S,
        left: [&FloatChunk; ROWS],
        get_column: impl Fn(usize) -> &'a FloatChunk,
        column_count: usize,
        length: usize,
    ) {
        let Self { sums, stride } = self;
        let width = S::f64s::LEN;
        for first_column in (0..column_count).step_by(COLUMNS) {
            // The last tile is padded with its last column.
            let columns: [usize; COLUMNS] = std::array::from_fn(|k| (first_column + k).min(column_count - 1));
            let right = columns.map(&get_column);
            for lane in (0..8).step_by(width) {
                let mut tile = [[S::f64s::splat(simd, 0.0); COLUMNS]; ROWS];
                for (row, tile) in tile.iter_mut().enumerate() {
                    for (sum, column) in tile.iter_mut().zip(columns) {
                        *sum = S::f64s::from_slice(simd, &sums[row * stride + column].0[lane..lane + width]);
                    }
                }
                for step in 0..length.min(CHUNK_SAMPLES).div_ceil(8) {
                    let offset = 8 * (step % (CHUNK_SAMPLES / 8)) + lane % 8 / width * width;
                    for (tile, left) in tile.iter_mut().zip(left) {
                        for (sum, right) in tile.iter_mut().zip(right) {
                            let left = load_vector(simd, left, offset);
                            *sum = left.mul_add_precise(load_vector(simd, right, offset), *sum);
                        }
                    }
                }
                for (row, tile) in tile.iter().enumerate() {
                    for (sum, column) in tile.iter().zip(columns) {
                        sum.store_slice(&mut sums[row * stride + column].0[lane..lane + width]);
                    }
                }
            }
        }
    }

    /// Adds at least the lower triangle of the products of `left` with as many columns of `right`.
    #[inline(always)]
    pub fn add_triangle<S: Simd>(
        mut self,
        simd: S,
        left: &[FloatChunk],
        right: &[FloatChunk],
        length: usize,
    ) {
        let get_column = |index| &right[index];
        let (pairs, last) = left.as_chunks::<2>();
        for (pair, left) in pairs.iter().enumerate() {
            let sums = self.slice_from(2 * pair, 0);
            sums.add_products::<S, 2, 4>(simd, left.each_ref(), get_column, 2 * pair + 2, length);
        }
        if let [last] = last {
            let sums = self.slice_from(left.len() - 1, 0);
            sums.add_products::<S, 1, 6>(simd, [last], get_column, left.len(), length);
        }
    }
}

/// Adds to `sums` the lower triangle of the Gram matrix of `chunks`, over their first `length` samples. The
/// samples from `length` to the next multiple of 8 must be 0.
pub fn add_gram(level: SimdLevel, chunks: &[FloatChunk], length: usize, sums: &mut [LaneSums]) {
    dispatch!(level.simd, simd => add_gram_simd(simd, chunks, length, sums));
}

#[simd]
fn add_gram_simd<S: Simd>(simd: S, chunks: &[FloatChunk], length: usize, sums: &mut [LaneSums]) {
    SumMatrix { sums, stride: chunks.len() }.add_triangle(simd, chunks, chunks, length);
}

/// The variants that [`project_variants`] keeps in cache together.
pub const VARIANTS_PER_BLOCK: usize = 8;

/// Adds each variant's products with `columns`, and then its sum of squares weighted by `weights`, to `sums`,
/// which has one row for each of those and one column per variant. `columns` is ordered by chunk, then by column.
pub fn project_variants(
    level: SimdLevel,
    variants: &[Predictor<'_>],
    columns: &[FloatChunk],
    weights: &[FloatChunk],
    sums: &mut [LaneSums],
) {
    debug_assert!(columns.len().is_multiple_of(weights.len()));
    dispatch!(level.simd, simd => project_variants_simd(simd, variants, columns, weights, sums));
}

#[simd]
fn project_variants_simd<S: Simd>(
    simd: S,
    variants: &[Predictor<'_>],
    columns: &[FloatChunk],
    weights: &[FloatChunk],
    sums: &mut [LaneSums],
) {
    let column_count = columns.len() / weights.len();
    let mut sums = SumMatrix { sums, stride: variants.len() };
    let mut dosages = [FloatChunk::zeroed(); VARIANTS_PER_BLOCK];
    for (chunk, (columns, weights)) in columns.chunks(column_count).zip(weights).enumerate() {
        for (block, variants) in variants.chunks(VARIANTS_PER_BLOCK).enumerate() {
            for (variant, dosages) in variants.iter().zip(&mut dosages) {
                variant.write_chunk(simd, chunk, dosages);
            }
            let mut sums = sums.slice_from(0, block * VARIANTS_PER_BLOCK);
            let right = |index| &dosages[index];
            let (pairs, last) = columns.as_chunks::<2>();
            for (pair, left) in pairs.iter().enumerate() {
                let sums = sums.slice_from(2 * pair, 0);
                sums.add_products::<S, 2, 4>(simd, left.each_ref(), right, variants.len(), CHUNK_SAMPLES);
            }
            if let [last] = last {
                let sums = sums.slice_from(column_count - 1, 0);
                sums.add_products::<S, 1, VARIANTS_PER_BLOCK>(
                    simd,
                    [last],
                    right,
                    variants.len(),
                    CHUNK_SAMPLES,
                );
            }
            let squares = sums.slice_from(column_count, 0);
            add_squares(simd, &dosages, weights, &mut squares.sums[..variants.len()]);
        }
    }
}

#[inline(always)]
fn add_squares<S: Simd>(
    simd: S,
    chunks: &[FloatChunk; VARIANTS_PER_BLOCK],
    weights: &FloatChunk,
    sums: &mut [LaneSums],
) {
    let width = S::f64s::LEN;
    for lane in (0..8).step_by(width) {
        let mut accumulators = [S::f64s::splat(simd, 0.0); VARIANTS_PER_BLOCK];
        for step in 0..CHUNK_SAMPLES / 8 {
            let offset = 8 * step + lane % 8 / width * width;
            for (sum, chunk) in accumulators.iter_mut().zip(chunks) {
                let value = load_vector(simd, chunk, offset);
                *sum = (value * load_vector(simd, weights, offset)).mul_add_precise(value, *sum);
            }
        }
        for (sum, accumulators) in sums.iter_mut().zip(accumulators) {
            let sum = &mut sum.0[lane..lane + width];
            (S::f64s::from_slice(simd, sum) + accumulators).store_slice(sum);
        }
    }
}
