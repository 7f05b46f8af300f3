//! Converts dense rows to sparse ones, and counts sparse rows.
//!
//! ```text
//! for each sample s:  if code of s != common code { carriers.push(s, code of s) }
//! ```
//!
//! A vector comparison skips the 64-bit words in which all 32 calls have the common code.

use fearless_simd::{dispatch, prelude::*, u8x64, u64x8};
use fearless_simd_macros::simd;

use super::{GenotypeCounter, GenotypeCounts};
use crate::numeric::kernel::{CHUNK_SAMPLES, CODE_BY_DOSAGE, Carrier, LOW_BITS, MISSING, PackedChunk};

impl GenotypeCounter {
    /// Counts a row in which every sample outside `carriers` has `common_code`.
    pub fn count_carriers(&self, common_code: u8, carriers: &[Carrier]) -> GenotypeCounts {
        let common_count = self.sample_count - carriers.len() as u32;
        let count_listed = |code: u8| carriers.iter().filter(|carrier| carrier.code() == code).count() as u32;
        let count_code = |code: u8| count_listed(code) + u32::from(code == common_code) * common_count;
        GenotypeCounts { by_dosage: CODE_BY_DOSAGE.map(count_code), missing_count: count_code(MISSING) }
    }

    /// Appends to `carriers` the samples of `row` whose code is not `common_code`, in ascending order.
    pub fn find_carriers(&self, row: &[PackedChunk], common_code: u8, carriers: &mut Vec<Carrier>) {
        let Some((last, body)) = row.split_last() else { return };
        // The padding is unspecified, and in a small cohort it is most of the row.
        let padding = LOW_BITS as u8 * common_code;
        let mask = &self.last_chunk_mask;
        let last = [std::array::from_fn(|byte| last[byte] & mask[byte] | padding & !mask[byte])];
        for (first, chunks) in [(0, body), (body.len(), &last)] {
            dispatch!(self.level.simd, simd => find_carriers_simd(simd, first, chunks, common_code, carriers));
        }
    }
}

#[simd]
fn find_carriers_simd<S: Simd>(
    simd: S,
    first_chunk: usize,
    row: &[PackedChunk],
    common_code: u8,
    carriers: &mut Vec<Carrier>,
) {
    let common_word = LOW_BITS * u64::from(common_code);
    // One mask covers the words of eight chunks, so the exit of the loop over it is mispredicted less often.
    for (group, chunks) in row.chunks(8).enumerate() {
        let mut word_mask = 0;
        for (index, chunk) in chunks.iter().enumerate() {
            let words: u64x8<S> = u8x64::load_array_ref(simd, chunk).bitcast();
            word_mask |= (!words.simd_eq(common_word)).to_bitmask() << (8 * index);
        }
        let words = chunks.as_flattened().as_chunks::<8>().0;
        while word_mask != 0 {
            let index = word_mask.trailing_zeros() as usize;
            word_mask &= word_mask - 1;
            let word = u64::from_le_bytes(words[index]);
            let mut carrier_bits = ((word ^ common_word) | (word ^ common_word) >> 1) & LOW_BITS;
            while carrier_bits != 0 {
                let bit = carrier_bits.trailing_zeros();
                carrier_bits &= carrier_bits - 1;
                let sample = ((first_chunk + 8 * group) * CHUNK_SAMPLES + 32 * index) as u32 + bit / 2;
                carriers.push(Carrier::new(sample, (word >> bit) as u8 & 3));
            }
        }
    }
}
