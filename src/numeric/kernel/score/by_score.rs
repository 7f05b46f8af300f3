//! Adds variants to sixteen scores at once, with a score in each vector lane.
//!
//! ```text
//! for each variant v, for each sample s, for each score k:  sums[s][k] += tables[v][code of s at v][k]
//! ```
//!
//! The codes of four variants are transposed into one byte per sample. That byte indexes 256 precomputed
//! lines, each the sum of the four variants' entries for all sixteen scores, so one load and one addition
//! compute 64 products. Each sweep over the sums applies eight such tables. Missing calls are rare, so at
//! most 81 lines of a table are hot, and all eight tables stay in the L1 cache.

use fearless_simd::{dispatch, prelude::*, u32x16};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::prefetch;
use crate::numeric::kernel::{AccumulatorLine, CHUNK_BYTES, CHUNK_SAMPLES, PackedChunk, get_shuffled_index};

/// A sweep is load-bound, so one load fetches the index bytes of this many samples.
const SAMPLES_PER_LOAD: usize = 8;
pub(super) const TABLE_COUNT: usize = 8;
const VARIANTS_PER_TABLE: usize = 4;
/// The variants that one pass over the sums adds.
pub const VARIANTS_PER_SWEEP: usize = TABLE_COUNT * VARIANTS_PER_TABLE;
/// Every table has the same hot lines. The padding after each maps them to different cache sets.
const TABLE_STRIDE: usize = 256 + 11;

/// A variant's contribution to sixteen scores for each of the four codes.
pub type CodeLines = [AccumulatorLine; 4];

/// The index of the accumulator line of `sample`.
pub fn get_sum_index(sample: usize) -> usize {
    get_shuffled_index(sample, 4)
}

/// Scratch memory for the tables that [`accumulate_rows`] builds in each sweep.
#[derive(Default)]
pub struct LookupTables(Vec<[AccumulatorLine; TABLE_STRIDE]>);

impl LookupTables {
    /// Builds the tables of the first [`VARIANTS_PER_SWEEP`] of `lines`. Zero weights pad a shorter list.
    pub(super) fn build_tables(
        &mut self,
        level: SimdLevel,
        lines: &[CodeLines],
    ) -> &[[AccumulatorLine; TABLE_STRIDE]; TABLE_COUNT] {
        self.0.resize(TABLE_COUNT, [AccumulatorLine::default(); _]);
        for (table, entries) in self.0.iter_mut().enumerate() {
            let lines =
                std::array::from_fn(|k| lines.get(table * VARIANTS_PER_TABLE + k).unwrap_or(&ZERO_LINES));
            dispatch!(level.simd, simd => build_table(simd, lines, entries));
        }
        &self.0.as_chunks().0[0]
    }
}

/// Adds each of `rows`, weighted by its entry of `lines`, to `sums`, which has 256 lines per chunk from
/// `first_chunk` on.
pub fn accumulate_rows(
    level: SimdLevel,
    rows: &[&[PackedChunk]],
    lines: &[CodeLines],
    first_chunk: usize,
    sums: &mut [AccumulatorLine],
    scratch: &mut LookupTables,
) {
    debug_assert!(rows.len() == lines.len() && sums.len().is_multiple_of(CHUNK_SAMPLES));
    for first in (0..rows.len()).step_by(VARIANTS_PER_SWEEP) {
        let tables = scratch.build_tables(level, &lines[first..]);
        let current = get_sweep_rows(&rows[first..], first_chunk);
        let next = get_sweep_rows(&rows[(first + VARIANTS_PER_SWEEP).min(rows.len() - 1)..], first_chunk);
        dispatch!(level.simd, simd => apply_tables(simd, tables, &current, &next, sums.as_chunks_mut().0));
    }
}

/// Returns the first [`VARIANTS_PER_SWEEP`] of `rows`, from `first_chunk` on. The first row pads a shorter list.
pub(super) fn get_sweep_rows<'a>(rows: &[&'a [PackedChunk]], first_chunk: usize) -> SweepRows<'a> {
    let get_row = |variant: usize| &rows.get(variant).unwrap_or(&rows[0])[first_chunk..];
    std::array::from_fn(|table| std::array::from_fn(|k| get_row(table * VARIANTS_PER_TABLE + k)))
}

pub(super) type SweepRows<'a> = [[&'a [PackedChunk]; VARIANTS_PER_TABLE]; TABLE_COUNT];

static ZERO_LINES: CodeLines = [AccumulatorLine([0; _]); 4];

/// Transposes one chunk of four `rows` into one byte per sample, which holds that sample's four codes.
#[inline(always)]
pub(super) fn transpose_calls<S: Simd>(
    simd: S,
    rows: &[&[PackedChunk]; 4],
    chunk: usize,
    indices: &mut [u8; CHUNK_SAMPLES],
) {
    const PAIRS: u32 = 0x3333_3333;
    const NIBBLES: u32 = 0x0f0f_0f0f;
    let width = S::u8s::LEN;
    for offset in (0..CHUNK_BYTES).step_by(width) {
        let mut calls = [S::u32s::splat(simd, 0); 4];
        for (calls, row) in calls.iter_mut().zip(rows) {
            *calls = S::u8s::from_slice(simd, &row[chunk][offset..offset + width]).bitcast();
        }
        let (even_01, odd_01) = swap_bit_fields::<S>(calls[0], calls[1], 2, PAIRS);
        let (even_23, odd_23) = swap_bit_fields::<S>(calls[2], calls[3], 2, PAIRS);
        let (first, third) = swap_bit_fields::<S>(even_01, even_23, 4, NIBBLES);
        let (second, fourth) = swap_bit_fields::<S>(odd_01, odd_23, 4, NIBBLES);
        for (call, bytes) in [first, second, third, fourth].into_iter().enumerate() {
            let start = call * CHUNK_BYTES + offset;
            bytes.to_bytes().store_slice(&mut indices[start..start + width]);
        }
    }
}

/// Swaps the bit fields of `a` outside `mask` with those of `b` inside it.
#[inline(always)]
fn swap_bit_fields<S: Simd>(a: S::u32s, b: S::u32s, shift: u32, mask: u32) -> (S::u32s, S::u32s) {
    ((a & mask) | ((b << shift) & !mask), ((a >> shift) & mask) | (b & !mask))
}

#[inline(always)]
pub(super) fn load_line<S: Simd>(simd: S, line: &AccumulatorLine) -> u32x16<S> {
    u32x16::load_array_ref(simd, &line.0)
}

#[simd]
fn build_table<S: Simd>(simd: S, variants: [&CodeLines; 4], table: &mut [AccumulatorLine; TABLE_STRIDE]) {
    let (groups, _padding) = table.as_chunks_mut::<4>();
    for (codes, group) in groups[..64].iter_mut().enumerate() {
        let partial_sum = load_line(simd, &variants[1][codes % 4])
            + load_line(simd, &variants[2][codes / 4 % 4])
            + load_line(simd, &variants[3][codes / 16]);
        for (entry, first) in group.iter_mut().zip(variants[0]) {
            (partial_sum + load_line(simd, first)).store_array(&mut entry.0);
        }
    }
}

#[simd]
fn apply_tables<S: Simd>(
    simd: S,
    tables: &[[AccumulatorLine; TABLE_STRIDE]; TABLE_COUNT],
    rows: &SweepRows<'_>,
    next_rows: &SweepRows<'_>,
    sums: &mut [[AccumulatorLine; CHUNK_SAMPLES]],
) {
    const PREFETCH_DISTANCE: usize = 2;
    let chunk_count = sums.len();
    let mut indices = [[0; CHUNK_SAMPLES]; TABLE_COUNT];
    for (chunk, sums) in sums.iter_mut().enumerate() {
        for (rows, indices) in rows.iter().zip(&mut indices) {
            transpose_calls(simd, rows, chunk, indices);
        }
        let target = chunk + PREFETCH_DISTANCE;
        let (prefetch_rows, prefetch_chunk) =
            if target < chunk_count { (rows, target) } else { (next_rows, target - chunk_count) };
        for (group, lines) in sums.as_chunks_mut::<SAMPLES_PER_LOAD>().0.iter_mut().enumerate() {
            if let Some(row) = prefetch_rows.as_flattened().get(group) {
                prefetch(simd, row.as_ptr(), prefetch_chunk);
            }
            let mut accumulators = [u32x16::splat(simd, 0); SAMPLES_PER_LOAD];
            for (sum, line) in accumulators.iter_mut().zip(&*lines) {
                *sum = load_line(simd, line);
            }
            for (table, indices) in tables.iter().zip(&indices) {
                let bytes = u64::from_le_bytes(indices.as_chunks().0[group]);
                for (sample, sum) in accumulators.iter_mut().enumerate() {
                    *sum += load_line(simd, &table[(bytes >> (8 * sample)) as usize & 255]);
                }
            }
            for (sum, line) in accumulators.iter().zip(lines) {
                sum.store_array(&mut line.0);
            }
        }
    }
}

/// The minimum number of scores for which this kernel is faster than [`super::by_sample`].
pub fn get_min_score_count(level: SimdLevel) -> usize {
    match level.name() {
        "avx512" => 8,
        "avx2" => 4,
        "portable" => 2,
        _ => 3,
    }
}
