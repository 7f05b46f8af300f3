//! Adds 32 variants to sixteen scores with one lookup per sample, where LD leaves few distinct patterns.
//!
//! ```text
//! for each distinct pattern p, for each score k:  table[p][k] = the sum over variants v of tables[v][code of p at v][k]
//! for each sample s, for each score k:            sums[s][k] += table[pattern of s][k]
//! ```
//!
//! A pattern is a sample's 32 codes in one word. The patterns are found once for all scores, and their sums are a
//! sweep of [`by_score`]. Integer sums are exact, so the result has the same bits as that kernel's.

use fearless_simd::{dispatch, prelude::*, u32x16};
use fearless_simd_macros::simd;

use super::by_score::{self, CodeLines, LookupTables, TABLE_COUNT, load_line};
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::prefetch;
use crate::numeric::kernel::{AccumulatorLine, CHUNK_SAMPLES, PackedChunk};

const SLOT_COUNT: usize = 1 << 16;
/// Keeps the load of the hash table at a half.
const MAX_PATTERNS: usize = SLOT_COUNT / 2;

/// The distinct genotype patterns of up to [`by_score::VARIANTS_PER_SWEEP`] rows.
#[derive(Default)]
pub struct Patterns {
    keys: Vec<u64>,
    /// Each sample's index in `keys`, in the order of [`by_score::get_sum_index`].
    indices: Vec<[u16; CHUNK_SAMPLES]>,
}

/// Scratch memory for [`Patterns::find`]: an open-addressing table of indices of keys.
#[derive(Default)]
pub struct PatternSlots(Vec<u16>);

impl Patterns {
    /// Finds the patterns of `rows`. Returns `false` as soon as there are too many for this kernel to be faster.
    pub fn find(
        &mut self,
        level: SimdLevel,
        rows: &[&[PackedChunk]],
        chunk_count: usize,
        slots: &mut PatternSlots,
    ) -> bool {
        slots.0.clear();
        slots.0.resize(SLOT_COUNT, 0);
        // Slot value 0 means empty, and it also indexes the key 0, which therefore is never inserted.
        self.keys.clear();
        self.keys.push(0);
        self.indices.resize(chunk_count, [0; _]);
        let Some(slots) = slots.0.first_chunk_mut() else { return false };
        dispatch!(level.simd, simd => find_patterns(simd, &by_score::get_sweep_rows(rows, 0), slots, self))
    }

    /// Replaces `sums` by each pattern's sum of `lines`, which has an entry for each of the rows.
    pub fn compute_sums(
        &self,
        level: SimdLevel,
        lines: &[CodeLines],
        sums: &mut Vec<AccumulatorLine>,
        scratch: &mut LookupTables,
    ) {
        let tables = scratch.build_tables(level, lines);
        sums.resize(sums.len().max(self.keys.len()), AccumulatorLine::default());
        dispatch!(level.simd, simd => for (sum, key) in sums.iter_mut().zip(&self.keys) {
            let mut total = u32x16::splat(simd, 0);
            for (table, byte) in tables.iter().zip(key.to_le_bytes()) {
                total += load_line(simd, &table[usize::from(byte)]);
            }
            total.store_array(&mut sum.0);
        });
    }
}

#[simd]
fn find_patterns<S: Simd>(
    simd: S,
    rows: &by_score::SweepRows<'_>,
    slots: &mut [u16; SLOT_COUNT],
    patterns: &mut Patterns,
) -> bool {
    let Patterns { keys, indices } = patterns;
    let sample_count = indices.len() * CHUNK_SAMPLES;
    let max_count = (MAX_PATTERNS - CHUNK_SAMPLES).min(sample_count / 3);
    let mut bytes = [[0; CHUNK_SAMPLES]; TABLE_COUNT];
    let mut chunk_keys = [0u64; CHUNK_SAMPLES];
    for (chunk, indices) in indices.iter_mut().enumerate() {
        for (rows, bytes) in rows.iter().zip(&mut bytes) {
            by_score::transpose_calls(simd, rows, chunk, bytes);
            for row in rows {
                prefetch(simd, row.as_ptr(), chunk + 2);
            }
        }
        for (sample, key) in chunk_keys.iter_mut().enumerate() {
            *key = u64::from_le_bytes(std::array::from_fn(|table| bytes[table][sample]));
        }
        for (index, &key) in indices.iter_mut().zip(&chunk_keys) {
            let mut slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as u16;
            while keys[usize::from(slots[usize::from(slot)])] != key {
                if slots[usize::from(slot)] == 0 {
                    slots[usize::from(slot)] = keys.len() as u16;
                    keys.push(key);
                    break;
                }
                slot = slot.wrapping_add(1);
            }
            *index = slots[usize::from(slot)];
        }
        // Without LD nearly every sample has a new pattern, which the first 2,048 show.
        if keys.len() > max_count || (chunk == 7 && keys.len() > 7 * CHUNK_SAMPLES) {
            return false;
        }
    }
    true
}

/// Adds to `partials`, which has 256 lines per chunk from `first_chunk` on, the sum of each sample's pattern in
/// each of `sweeps`.
pub fn add_pattern_sums(
    level: SimdLevel,
    sweeps: &[(&Patterns, &[AccumulatorLine])],
    first_chunk: usize,
    partials: &mut [AccumulatorLine],
) {
    dispatch!(level.simd, simd => add_pattern_sums_simd(simd, sweeps, first_chunk, partials.as_chunks_mut().0));
}

#[simd]
fn add_pattern_sums_simd<S: Simd>(
    simd: S,
    sweeps: &[(&Patterns, &[AccumulatorLine])],
    first_chunk: usize,
    partials: &mut [[AccumulatorLine; CHUNK_SAMPLES]],
) {
    // The hot patterns of two sweeps fit in the L2 cache, and those of more do not.
    let (pairs, remainder) = sweeps.as_chunks::<2>();
    for pair in pairs {
        add_sweeps(simd, pair, first_chunk, partials);
    }
    for sweep in remainder {
        add_sweeps(simd, std::array::from_ref(sweep), first_chunk, partials);
    }
}

#[inline(always)]
fn add_sweeps<S: Simd, const N: usize>(
    simd: S,
    sweeps: &[(&Patterns, &[AccumulatorLine]); N],
    first_chunk: usize,
    partials: &mut [[AccumulatorLine; CHUNK_SAMPLES]],
) {
    let sweeps = *sweeps;
    for (chunk, partials) in (first_chunk..).zip(partials) {
        let indices: [&[u16; CHUNK_SAMPLES]; N] =
            std::array::from_fn(|sweep| &sweeps[sweep].0.indices[chunk]);
        for (sample, partial) in partials.iter_mut().enumerate() {
            let mut total = load_line(simd, partial);
            for ((_, sums), indices) in sweeps.iter().zip(indices) {
                total += load_line(simd, &sums[usize::from(indices[sample])]);
            }
            total.store_array(&mut partial.0);
        }
    }
}
