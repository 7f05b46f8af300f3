//! Counts each row's genotypes and each sample's missing and heterozygous calls in one pass.
//!
//! ```text
//! for each row r, for each sample s:  counts[r][call] += 1;  missing[s] += call is missing;  het[s] += call is het
//! ```
//!
//! Swapping bits between a pair of chunks gives one full plane of low bits and one of high bits, and from
//! those a plane of flags for each code. A row's counts are the popcounts of these planes.
//!
//! The samples' counts are bit-sliced: plane k holds bit k of the counts of a pair's 512 samples. Sixteen
//! rows are added through a tree of full adders, with one adder per row. Eight planes stay in cache, and are
//! flushed to the wider totals before they can overflow.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::{GenotypeCounter, GenotypeCounts};
use crate::numeric::kernel::simd::{load_words, prefetch};
use crate::numeric::kernel::{CHUNK_BYTES, CHUNK_SAMPLES, LOW_BITS, PackedChunk, count_chunks};

/// The rows in one sweep. A sweep of fewer rows takes the same time.
pub const SWEEP_ROWS: usize = 16;
const RECENT_PLANES: usize = 8;
const WORDS_PER_CHUNK: usize = CHUNK_BYTES / 8;
/// The chunks between a load and the prefetch in the same row.
const PREFETCH_DISTANCE: usize = 8;

type ChunkPair = [PackedChunk; 2];
/// One bit of a chunk pair's counts of missing calls, and of heterozygous calls.
type BitPlane = [[u64; WORDS_PER_CHUNK]; 2];

/// Each sample's numbers of missing and heterozygous calls in the rows added so far.
#[derive(Clone, Debug, Default)]
pub struct SampleCallCounter {
    recent: Vec<[BitPlane; RECENT_PLANES]>,
    recent_row_count: usize,
    /// Indexed by bit, then by chunk pair.
    totals: Vec<Vec<BitPlane>>,
    row_count: u32,
    /// Pads a sweep of fewer rows. Its code, `HOM_COUNTED`, is not counted.
    padding_row: Vec<ChunkPair>,
}

impl SampleCallCounter {
    /// Adds up to [`SWEEP_ROWS`] `rows` of the length that `counter` has, and returns their counts.
    pub fn add_rows(
        &mut self,
        counter: &GenotypeCounter,
        rows: &[&[PackedChunk]],
    ) -> [GenotypeCounts; SWEEP_ROWS] {
        debug_assert!(rows.len() <= SWEEP_ROWS);
        if rows.is_empty() || counter.sample_count == 0 {
            return Default::default();
        }
        let last_chunk = count_chunks(counter.sample_count as usize) - 1;
        if (self.recent_row_count + rows.len()) >> RECENT_PLANES != 0 {
            self.flush_recent(counter);
        }
        self.recent_row_count += rows.len();
        self.row_count += rows.len() as u32;
        let body_length = last_chunk / 2;
        self.recent.resize(body_length + 1, Default::default());
        self.padding_row.resize(body_length, [[0; CHUNK_BYTES]; 2]);

        // The last pair is copied, to clear the bits after the last sample.
        let mut tails = [[[0; CHUNK_BYTES]; 2]; SWEEP_ROWS];
        for (tail, row) in tails.iter_mut().zip(rows) {
            tail[0] = row[2 * body_length];
            tail[last_chunk % 2] =
                std::array::from_fn(|byte| row[last_chunk][byte] & counter.last_chunk_mask[byte]);
        }
        let padding = &self.padding_row[..];
        let body = std::array::from_fn(|index| rows.get(index).map_or(padding, |row| row.as_chunks().0));
        let tails = tails.each_ref().map(std::slice::from_ref);
        let (body_planes, tail_planes) = self.recent.split_at_mut(body_length);
        let segments = [(body, body_planes), (tails, tail_planes)];
        let counts = dispatch!(counter.level.simd, simd => count_calls_simd(simd, segments));
        counts.map(|counts| GenotypeCounts::from_codes(counts, counter.sample_count))
    }

    /// The number of rows added.
    pub fn row_count(&self) -> u32 {
        self.row_count
    }

    fn flush_recent(&mut self, counter: &GenotypeCounter) {
        let plane_count = self.row_count.bit_width() as usize;
        self.totals.resize_with(plane_count, || vec![BitPlane::default(); self.recent.len()]);
        dispatch!(counter.level.simd, _simd => for (pair, recent) in self.recent.iter_mut().enumerate() {
            let mut carries = [0; 2 * WORDS_PER_CHUNK];
            for (bit, totals) in self.totals.iter_mut().enumerate() {
                let addend = recent.get_mut(bit).map(std::mem::take).unwrap_or_default();
                let words = totals[pair].as_flattened_mut().iter_mut().zip(addend.as_flattened());
                for ((total, &addend), carry) in words.zip(&mut carries) {
                    *carry = full_add(total, addend, *carry);
                }
            }
        });
        self.recent_row_count = 0;
    }

    /// Adds each sample's missing calls to `counts[0]`, and its heterozygous calls to `counts[1]`.
    pub fn add_to(mut self, counter: &GenotypeCounter, counts: [&mut [u32]; 2]) {
        self.flush_recent(counter);
        for (kind, counts) in counts.into_iter().enumerate() {
            for (bit, totals) in self.totals.iter().enumerate() {
                let chunks = counts.chunks_mut(CHUNK_SAMPLES).enumerate();
                dispatch!(counter.level.simd, _simd => for (chunk, counts) in chunks {
                    let words: &[u32] = bytemuck::cast_slice(&totals[chunk / 2][kind]);
                    for (counts, word) in counts.chunks_mut(16).zip(words) {
                        let word = word >> (chunk % 2);
                        for (index, count) in (0..).zip(counts) {
                            *count += (word >> (2 * index) & 1) << bit;
                        }
                    }
                });
            }
        }
    }
}

/// Adds the planes `a` and `b` to `sum`, and returns the carry.
#[inline(always)]
fn full_add<T>(sum: &mut T, a: T, b: T) -> T
where
    T: Copy + std::ops::BitXor<Output = T> + std::ops::BitAnd<Output = T> + std::ops::BitOr<Output = T>,
{
    let half_sum = a ^ b;
    let carry = (a & b) | (half_sum & *sum);
    *sum = *sum ^ half_sum;
    carry
}

#[inline(always)]
fn full_add_pair<S: Simd>(sums: &mut [S::u64s; 2], a: [S::u64s; 2], b: [S::u64s; 2]) -> [S::u64s; 2] {
    [full_add(&mut sums[0], a[0], b[0]), full_add(&mut sums[1], a[1], b[1])]
}

/// A range of chunk pairs of each row, and the counts of their samples.
type SweepSegment<'a> = ([&'a [ChunkPair]; SWEEP_ROWS], &'a mut [[BitPlane; RECENT_PLANES]]);

/// Returns each row's counts of `MISSING`, `HET` and `HOM_OTHER`.
#[simd]
fn count_calls_simd<S: Simd>(simd: S, segments: [SweepSegment<'_>; 2]) -> [[u32; 3]; SWEEP_ROWS] {
    let mut sums = [[S::u64s::splat(simd, 0); 3]; SWEEP_ROWS];
    for (rows, recent) in segments {
        for (pair, planes) in recent.iter_mut().enumerate() {
            for word in (0..WORDS_PER_CHUNK).step_by(S::u64s::LEN) {
                let lanes = word..word + S::u64s::LEN;
                let mut accumulators = [[S::u64s::splat(simd, 0); 2]; RECENT_PLANES];
                for (accumulators, plane) in accumulators.iter_mut().zip(&*planes) {
                    *accumulators = [0, 1].map(
                        #[inline(always)]
                        |kind| S::u64s::from_slice(simd, &plane[kind][lanes.clone()]),
                    );
                }
                let [ones, twos, fours, eights, higher @ ..] = &mut accumulators;
                let mut add_1_row = force_inline(
                    #[inline(always)]
                    |row| {
                        let [first, second] = &rows[row][pair];
                        if word == 0 {
                            prefetch(simd, first, PREFETCH_DISTANCE);
                            prefetch(simd, second, PREFETCH_DISTANCE);
                        }
                        let first = load_words(simd, first, 8 * word);
                        let second = load_words(simd, second, 8 * word);
                        let swapped = ((first >> 1) ^ second) & LOW_BITS;
                        let low = first ^ (swapped << 1);
                        let high = second ^ swapped;
                        let both = low & high;
                        sums[row][0] += (low ^ both).count_ones();
                        sums[row][1] += (high ^ both).count_ones();
                        sums[row][2] += both.count_ones();
                        [low ^ both, high ^ both]
                    },
                );
                let mut add_2_rows = force_inline(
                    #[inline(always)]
                    |row| full_add_pair::<S>(ones, add_1_row(row), add_1_row(row + 1)),
                );
                let mut add_4_rows = force_inline(
                    #[inline(always)]
                    |row| full_add_pair::<S>(twos, add_2_rows(row), add_2_rows(row + 2)),
                );
                let mut add_8_rows = force_inline(
                    #[inline(always)]
                    |row| full_add_pair::<S>(fours, add_4_rows(row), add_4_rows(row + 4)),
                );
                let mut carry = full_add_pair::<S>(eights, add_8_rows(0), add_8_rows(8));
                for plane in higher {
                    carry = full_add_pair::<S>(plane, carry, [S::u64s::splat(simd, 0); 2]);
                }
                for (accumulators, plane) in accumulators.iter().zip(&mut *planes) {
                    accumulators[0].store_slice(&mut plane[0][lanes.clone()]);
                    accumulators[1].store_slice(&mut plane[1][lanes.clone()]);
                }
            }
        }
    }
    let mut counts = [[0; 3]; SWEEP_ROWS];
    for (count, sum) in counts.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
        *count = sum.reduce_sum() as u32;
    }
    counts
}

/// The identity. A closure can have `#[inline(always)]` only as a function argument.
#[inline(always)]
fn force_inline<T, F: FnMut(usize) -> T>(closure: F) -> F {
    closure
}
