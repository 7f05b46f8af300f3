//! Selects and reorders the samples of a row.
//!
//! ```text
//! for each output sample s:  out[s] = row[sources[s]], or missing if s has no source
//! ```
//!
//! If the selection preserves the order and is dense, one PEXT instruction extracts from 32 calls at a time.

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::{Dosages, Genotypes, MISSING, OwnedRow, PackedChunk, get_code};

/// The index in a file of each sample of a cohort.
#[derive(Clone, Debug)]
pub struct SampleSelection {
    sources: Vec<Option<u32>>,
    /// The bits to extract from each word of the file's row, if the selection is dense and ordered.
    masks: Option<Vec<[u64; WORDS_PER_CHUNK]>>,
}

const CALLS_PER_WORD: usize = 32;
const WORDS_PER_CHUNK: usize = 8;

impl SampleSelection {
    /// Creates the selection of `sources` from a file of `file_sample_count` samples.
    pub fn new(sources: Vec<Option<u32>>, file_sample_count: usize) -> Self {
        let word_count = file_sample_count.div_ceil(CALLS_PER_WORD);
        let masks = (is_subsequence(&sources) && sources.len() > word_count).then(|| {
            let mut masks = vec![[0; WORDS_PER_CHUNK]; word_count.div_ceil(WORDS_PER_CHUNK)];
            for &source in sources.iter().flatten() {
                masks.as_flattened_mut()[source as usize / CALLS_PER_WORD] |=
                    3 << (2 * (source as usize % CALLS_PER_WORD));
            }
            masks
        });
        Self { sources, masks }
    }

    /// Whether the file has every selected sample, in the same order.
    pub fn is_subsequence(&self) -> bool {
        is_subsequence(&self.sources)
    }

    /// Replaces `out` with the selected samples of `row`.
    #[inline]
    pub fn select_samples(&self, level: SimdLevel, row: Genotypes<'_>, out: &mut OwnedRow) {
        match row {
            Genotypes::Calls(row) => {
                let prefetched = &row[row.len().min(32)..];
                self.gather_calls(level, row, prefetched, out.reset_to_calls(self.sources.len()));
            }
            Genotypes::Dosages(row) => {
                let out = out.reset_to_dosages(self.sources.len(), row.dosage_denominator);
                for (out, source) in out.iter_mut().zip(&self.sources) {
                    *out = source.map_or(Dosages::MISSING, |source| row.values[source as usize]);
                }
            }
        }
    }

    /// Writes the selected calls of `row` to the start of `out`, and prefetches `next_row`.
    pub fn gather_calls(
        &self,
        level: SimdLevel,
        row: &[PackedChunk],
        next_row: &[PackedChunk],
        out: &mut [PackedChunk],
    ) {
        let out = out.as_flattened_mut();
        #[cfg(target_arch = "x86_64")]
        if let (Some(masks), Some(token)) = (&self.masks, level.simd.as_avx2()) {
            return extract_bits(token, row, next_row, masks, out.as_chunks_mut().0);
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (level, next_row, &self.masks);
        let get_source_code = |source: u32| get_code(row.as_flattened(), source as usize);
        for (byte, sources) in out.iter_mut().zip(self.sources.chunks(4)) {
            let codes = sources.iter().map(|source| source.map_or(MISSING, get_source_code));
            *byte = codes.rev().fold(0, |byte, code| byte << 2 | code);
        }
    }
}

fn is_subsequence(sources: &[Option<u32>]) -> bool {
    sources.iter().all(Option::is_some) && sources.is_sorted_by(|a, b| a < b)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    fn extract_bits(
        token: Avx2,
        row: &[PackedChunk],
        next_row: &[PackedChunk],
        masks: &[[u64; WORDS_PER_CHUNK]],
        out: &mut [[u8; 8]],
    ) {
        let mut pending = 0;
        let mut bit_count = 0;
        for (index, (chunk, masks)) in row.iter().zip(masks).enumerate() {
            crate::numeric::kernel::simd::prefetch(token, next_row.as_ptr(), index);
            for (word, &mask) in chunk.as_chunks().0.iter().zip(masks) {
                let extracted = std::arch::x86_64::_pext_u64(u64::from_le_bytes(*word), mask);
                let word_index = bit_count / 64;
                let bit_offset = bit_count % 64;
                pending |= extracted << bit_offset;
                if let Some(target) = out.get_mut(word_index) {
                    *target = pending.to_le_bytes();
                }
                bit_count += mask.count_ones() as usize;
                let overflow = extracted >> 1 >> (63 - bit_offset);
                pending = std::hint::select_unpredictable(bit_count / 64 > word_index, overflow, pending);
            }
        }
        if let Some(target) = out.get_mut(bit_count / 64) {
            *target = pending.to_le_bytes();
        }
    }
);
