//! The sparse differences between a row's dosages and its hard calls.
//!
//! ```text
//! for each listed sample s:  call[s] = the integer nearest to dosage[s];  residual[s] = dosage[s] - call[s]
//! ```
//!
//! Most imputed dosages are integers, and are not listed. The list is ordered by sample and indexed by chunk, so
//! an entry is one byte for the sample's offset in its chunk, and a residual in units of 1 / denominator.

use super::row::Dosages;
use super::{CHUNK_SAMPLES, HET, HOM_COUNTED, HOM_OTHER, PackedChunk, count_chunks};
use crate::base::simd_level::SimdLevel;

/// One bit for each sample of a chunk.
type ChunkFlags = [u8; CHUNK_SAMPLES / 8];

/// For each byte, the indices of its set bits, one in each byte of a word.
static BIT_INDICES: [u64; 256] = {
    let mut table = [0; 256];
    let mut byte = 1usize;
    while byte < 256 {
        table[byte] = table[byte & (byte - 1)] << 8 | byte.trailing_zeros() as u64;
        byte += 1;
    }
    table
};

/// The residuals of one row.
#[derive(Clone, Debug, Default)]
pub struct Residuals {
    /// The index of each chunk's first entry, and then the number of entries. Empty for a row of hard calls.
    chunk_starts: Vec<u32>,
    /// This and `values` may be longer than the list.
    offsets: Vec<u8>,
    values: Vec<i32>,
    denominator: u32,
    /// The sum of all residuals, and of those of dosages above 1.
    pub(super) sums: [i64; 2],
}

impl Residuals {
    /// The number of entries.
    pub fn len(&self) -> usize {
        self.chunk_starts.last().map_or(0, |&end| end as usize)
    }

    /// Whether the row is hard calls alone.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Removes all entries.
    pub fn clear(&mut self) {
        self.chunk_starts.clear();
    }

    /// Copies the entries of `other`, reusing this list's memory.
    pub fn copy_from(&mut self, other: &Self) {
        self.chunk_starts.clone_from(&other.chunk_starts);
        other.offsets[..other.len()].clone_into(&mut self.offsets);
        other.values[..other.len()].clone_into(&mut self.values);
        self.denominator = other.denominator;
        self.sums = other.sums;
    }

    /// The residual that equals a dosage of 1.
    pub fn denominator(&self) -> u32 {
        self.denominator
    }

    /// The offsets and the residuals of the listed samples of `chunk`.
    #[inline(always)]
    pub fn get_chunk(&self, chunk: usize) -> (&[u8], &[i32]) {
        let range = self.chunk_starts[chunk] as usize..self.chunk_starts[chunk + 1] as usize;
        (&self.offsets[range.clone()], &self.values[range])
    }
}

/// Collects the samples that have a residual, and then builds their [`Residuals`].
#[derive(Default)]
pub struct ResidualBuilder {
    flags: Vec<ChunkFlags>,
    /// For each entry, its hard call's code with [`Self::LISTED`].
    codes: Vec<u8>,
}

impl ResidualBuilder {
    const LISTED: u8 = 0b1100;

    /// Whether a row with `entry_count` residuals is summed faster as those than as dosages.
    pub fn is_sparse(entry_count: usize, sample_count: usize) -> bool {
        entry_count <= sample_count / 2
    }

    /// Returns a cleared bit for each of `sample_count` samples. The caller sets those of the samples to list.
    pub fn reset_flags(&mut self, sample_count: usize) -> &mut [u8] {
        self.flags.clear();
        self.flags.resize(count_chunks(sample_count), [0; _]);
        self.flags.as_flattened_mut()
    }

    /// The number of flagged samples.
    pub fn count_flags(&self, level: SimdLevel) -> usize {
        let words = self.flags.as_flattened().as_chunks().0;
        level.vectorize(
            #[inline(always)]
            || words.iter().map(|&word| u64::from_le_bytes(word).count_ones() as usize).sum(),
        )
    }

    /// Builds `residuals` from `stored`, the 16-bit dosages of the flagged samples, and overwrites their `calls`.
    /// Returns the largest dosage.
    pub fn build_from_list(
        &mut self,
        level: SimdLevel,
        stored: &[[u8; 2]],
        denominator: u32,
        calls: &mut [PackedChunk],
        residuals: &mut Residuals,
    ) -> u32 {
        level.vectorize(
            #[inline(always)]
            || {
                self.list_samples(stored.len(), residuals);
                let mut max_value = 0;
                for (value, &dosage) in residuals.values.iter_mut().zip(stored) {
                    *value = u16::from_le_bytes(dosage).into();
                    max_value = max_value.max(*value);
                }
                self.round_dosages(denominator, calls, residuals);
                max_value as u32
            },
        )
    }

    /// As [`Self::build_from_list`], from the `dosages` of all samples, of which `entry_count` are flagged.
    pub(super) fn build_from_row(
        &mut self,
        level: SimdLevel,
        dosages: Dosages<'_>,
        entry_count: usize,
        calls: &mut [PackedChunk],
        residuals: &mut Residuals,
    ) {
        level.vectorize(
            #[inline(always)]
            || {
                self.list_samples(entry_count, residuals);
                let Residuals { chunk_starts, offsets, values, .. } = residuals;
                for (&[start, end], dosages) in
                    chunk_starts.array_windows().zip(dosages.values.chunks(CHUNK_SAMPLES))
                {
                    let range = start as usize..end as usize;
                    for (value, &offset) in values[range.clone()].iter_mut().zip(&offsets[range]) {
                        *value = dosages[usize::from(offset)] as i32;
                    }
                }
                self.round_dosages(dosages.dosage_denominator, calls, residuals);
            },
        );
    }

    /// Fills the offsets of `residuals` from the flags, without a branch on their bits.
    #[inline(always)]
    fn list_samples(&self, entry_count: usize, residuals: &mut Residuals) {
        const MAX_WRITTEN_BYTES: usize = CHUNK_SAMPLES + 8;
        let Residuals { chunk_starts, offsets, values, .. } = residuals;
        offsets.resize(offsets.len().max(entry_count + MAX_WRITTEN_BYTES), 0);
        values.resize(values.len().max(entry_count), 0);
        chunk_starts.clear();
        chunk_starts.push(0);
        let mut start = 0;
        for flags in &self.flags {
            let offsets = &mut offsets[start..][..MAX_WRITTEN_BYTES];
            let mut length = 0;
            // Most chunks of a rare variant are empty.
            let flags = if *flags == [0; _] { &[][..] } else { flags };
            for (index, &byte) in (0..).zip(flags) {
                let word = BIT_INDICES[usize::from(byte)] + index * 0x0808_0808_0808_0808;
                offsets[length % CHUNK_SAMPLES..][..8].copy_from_slice(&word.to_le_bytes());
                length += byte.count_ones() as usize;
            }
            start += length;
            chunk_starts.push(start as u32);
        }
        debug_assert_eq!(start, entry_count);
    }

    /// Replaces each dosage in the values of `residuals` by its residual, and stores its hard call in `calls`.
    #[inline(always)]
    fn round_dosages(&mut self, denominator: u32, calls: &mut [PackedChunk], residuals: &mut Residuals) {
        let entry_count = residuals.len();
        self.codes.resize(self.codes.len().max(entry_count), 0);
        residuals.denominator = denominator;
        residuals.sums = subtract_calls(&mut residuals.values[..entry_count], &mut self.codes, denominator);
        // The codes are scattered to bytes and then packed. Setting bits in place would serialize the stores.
        for (&[start, end], calls) in residuals.chunk_starts.array_windows().zip(calls) {
            let range = start as usize..end as usize;
            if range.is_empty() {
                continue;
            }
            let mut codes = [0; CHUNK_SAMPLES];
            for (&offset, &code) in residuals.offsets[range.clone()].iter().zip(&self.codes[range]) {
                codes[usize::from(offset)] = code;
            }
            for (byte, &codes) in calls.iter_mut().zip(codes.as_chunks().0) {
                let pack = |bytes: u32| ((bytes & 0x0303_0303).wrapping_mul(0x0104_1040) >> 24) as u8;
                let codes = u32::from_le_bytes(codes);
                *byte = *byte & !pack(codes >> 2) | pack(codes);
            }
        }
    }
}

/// Subtracts the nearest integer from each dosage in `values`, stores its code, and returns [`Residuals::sums`].
#[inline(always)]
fn subtract_calls(values: &mut [i32], codes: &mut [u8], denominator: u32) -> [i64; 2] {
    let half = denominator / 2;
    let mut sum = 0;
    let mut upper_sum = 0;
    for (value, code) in values.iter_mut().zip(codes) {
        // Masks, because the compiler does not vectorize the equivalent branches.
        let dosage = *value as u32;
        let has_one = u32::from(dosage > half).wrapping_neg();
        let has_two = u32::from(dosage > denominator + half).wrapping_neg();
        *value = dosage.wrapping_sub(has_one & denominator).wrapping_sub(has_two & denominator) as i32;
        let flips = has_one & u32::from(HOM_OTHER ^ HET) ^ has_two & u32::from(HET ^ HOM_COUNTED);
        *code = (ResidualBuilder::LISTED | HOM_OTHER) ^ flips as u8;
        sum += i64::from(*value);
        upper_sum += i64::from(*value & -i32::from(dosage > denominator));
    }
    [sum, upper_sum]
}
