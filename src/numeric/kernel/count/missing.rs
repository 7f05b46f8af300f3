//! Counts each sample's missing calls over many rows.
//!
//! ```text
//! for each row, for each sample s:  counts[s] += call is missing
//! ```
//!
//! A call is missing if its low bit is set and its high bit is clear. These flags are summed in place: first
//! in nibbles, then in bytes, then in 32 bits.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::load_words;
use crate::numeric::kernel::{
    CHUNK_BYTES, CHUNK_SAMPLES, Carrier, Dosages, MISSING, PackedChunk, get_shuffled_index,
};

/// Each sample's number of missing calls in the rows added so far.
#[derive(Clone, Debug, Default)]
pub struct MissingCallCounter {
    /// The 8-bit counts since the last flush. These and `totals` are in shuffled order.
    recent: Vec<[PackedChunk; 4]>,
    totals: Vec<u32>,
    recent_row_count: usize,
    /// The counts from dosages and sparse rows, in sample order.
    unshuffled_totals: Vec<u32>,
}

/// A nibble can count at most 15 rows, and this value divides the engine's batch size.
const ROWS_PER_SWEEP: usize = 8;

impl MissingCallCounter {
    /// Adds `rows`, which must have the same length as all earlier rows.
    pub fn add_rows(&mut self, level: SimdLevel, rows: &[&[PackedChunk]]) {
        for rows in rows.chunks(ROWS_PER_SWEEP) {
            if self.recent_row_count + rows.len() > usize::from(u8::MAX) {
                self.flush_recent();
            }
            self.recent.resize(rows[0].len(), [[0; CHUNK_BYTES]; 4]);
            self.recent_row_count += rows.len();
            dispatch!(level.simd, simd => count_missing_simd(simd, rows, &mut self.recent));
        }
    }

    /// Adds a row of dosages.
    pub fn add_dosages(&mut self, level: SimdLevel, values: &[u32]) {
        self.unshuffled_totals.resize(values.len(), 0);
        dispatch!(level.simd, _simd => for (count, &value) in self.unshuffled_totals.iter_mut().zip(values) {
            *count = count.wrapping_add(u32::from(value == Dosages::MISSING));
        });
    }

    /// Adds a sparse row whose common code is not `MISSING`.
    pub fn add_carriers(&mut self, sample_count: usize, carriers: &[Carrier]) {
        self.unshuffled_totals.resize(sample_count, 0);
        for carrier in carriers {
            self.unshuffled_totals[carrier.sample()] += u32::from(carrier.code() == MISSING);
        }
    }

    fn flush_recent(&mut self) {
        let recent = self.recent.as_flattened_mut().as_flattened_mut();
        self.totals.resize(recent.len(), 0);
        for (total, recent) in self.totals.iter_mut().zip(recent) {
            *total += u32::from(std::mem::take(recent));
        }
        self.recent_row_count = 0;
    }

    /// Adds each sample's missing calls to `counts`.
    pub fn add_to(mut self, counts: &mut [u32]) {
        self.flush_recent();
        let (totals, _) = self.totals.as_chunks::<CHUNK_SAMPLES>();
        for (counts, totals) in counts.chunks_mut(CHUNK_SAMPLES).zip(totals) {
            for (sample, count) in counts.iter_mut().enumerate() {
                *count += totals[get_shuffled_index(sample, 4)];
            }
        }
        for (count, total) in counts.iter_mut().zip(self.unshuffled_totals) {
            *count += total;
        }
    }
}

#[simd]
fn count_missing_simd<S: Simd>(simd: S, rows: &[&[PackedChunk]], counts: &mut [[PackedChunk; 4]]) {
    const NIBBLE_ONES: u64 = 0x1111_1111_1111_1111;
    const LOW_NIBBLES: u64 = 0x0f0f_0f0f_0f0f_0f0f;
    for (chunk, counts) in counts.iter_mut().enumerate() {
        for offset in (0..CHUNK_BYTES).step_by(S::u8s::LEN) {
            let [mut even, mut odd] = [S::u64s::splat(simd, 0); 2];
            for row in rows {
                let calls = load_words(simd, &row[chunk], offset);
                let missing = calls & !(calls >> 1);
                even += missing & NIBBLE_ONES;
                odd += (missing >> 2) & NIBBLE_ONES;
            }
            for (count, nibbles) in counts.iter_mut().zip([even, odd, even >> 4, odd >> 4]) {
                let sum = load_words(simd, count, offset) + (nibbles & LOW_NIBBLES);
                sum.to_bytes().store_slice(&mut count[offset..offset + S::u8s::LEN]);
            }
        }
    }
}
