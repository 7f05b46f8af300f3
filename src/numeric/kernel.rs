//! Pure functions on rows of genotypes, each written once and compiled for every SIMD level.
//!
//! A row holds one variant's hard calls in the 2-bit codes of a PLINK .bed file, four per byte, with the first
//! sample in the low bits. Rows are slices of [`PackedChunk`], and the bits after the last sample are
//! unspecified. A row of [`Dosages`] has 32 bits per sample. Every kernel returns the same bits on every level.

pub mod codec;
pub mod count;
pub(crate) mod ld;
pub(crate) mod regression;
mod residuals;
mod row;
pub mod score;
mod simd;
#[cfg(test)]
mod test_data;

pub use residuals::{ResidualBuilder, Residuals};
pub use row::{Carrier, Dosages, Genotypes, OwnedRow};
pub(crate) use simd::ROUNDING_BIAS;

/// The bytes in a [`PackedChunk`].
pub const CHUNK_BYTES: usize = 64;
/// The samples in a [`PackedChunk`].
pub const CHUNK_SAMPLES: usize = 4 * CHUNK_BYTES;
/// The calls of 256 samples, in one cache line.
pub type PackedChunk = [u8; CHUNK_BYTES];

/// The code of a call that is homozygous for the counted allele.
pub const HOM_COUNTED: u8 = 0b00;
/// The code of a missing call.
pub const MISSING: u8 = 0b01;
/// The code of a heterozygous call.
pub const HET: u8 = 0b10;
/// The code of a call without the counted allele.
pub const HOM_OTHER: u8 = 0b11;
/// The codes for dosages of 0, 1 and 2.
pub const CODE_BY_DOSAGE: [u8; 3] = [HOM_OTHER, HET, HOM_COUNTED];

/// The low bit of each call in a word.
pub(crate) const LOW_BITS: u64 = 0x5555_5555_5555_5555;

/// A variant's contribution to one score for each of the four codes, in wrapping fixed point.
pub type CodeTable = [u32; 4];

/// The values in an [`AccumulatorLine`].
pub const LANES: usize = 16;

/// Sixteen partial sums in one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct AccumulatorLine(pub [u32; LANES]);

/// The number of chunks that hold `sample_count` calls.
pub fn count_chunks(sample_count: usize) -> usize {
    sample_count.div_ceil(CHUNK_SAMPLES)
}

/// The code of `sample` in the packed `row`.
#[inline]
pub fn get_code(row: &[u8], sample: usize) -> u8 {
    row[sample / 4] >> (2 * (sample % 4)) & 3
}

/// Sets the code of `sample` in the packed `row`.
#[inline]
pub fn set_code(row: &mut [u8], sample: usize, code: u8) {
    let shift = 2 * (sample % 4);
    row[sample / 4] = row[sample / 4] & !(3 << shift) | code << shift;
}

/// The output index of `sample` in a kernel that splits each chunk into words of `calls_per_word` calls, and
/// processes the first call of every word, then the second, and so on.
#[inline]
fn get_shuffled_index(sample: usize, calls_per_word: usize) -> usize {
    let offset = sample % CHUNK_SAMPLES;
    sample - offset + offset % calls_per_word * (CHUNK_SAMPLES / calls_per_word) + offset / calls_per_word
}
