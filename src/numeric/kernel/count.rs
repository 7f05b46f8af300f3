//! Counts and sums of genotypes, by variant and by sample.
//!
//! To count a row's codes, it is split into the planes of the low and the high bit of each call. The
//! popcounts of the two planes and of their AND determine all four counts.

mod carriers;
pub(crate) mod extremes;
mod missing;
pub(crate) mod moments;
pub(crate) mod sample_counts;
pub(crate) mod subset;
#[cfg(test)]
mod tests;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
pub use missing::MissingCallCounter;

use super::simd::{load_words, prefetch};
use super::{CHUNK_BYTES, CHUNK_SAMPLES, Dosages, Genotypes, LOW_BITS, PackedChunk, Residuals, count_chunks};
use crate::base::simd_level::SimdLevel;

/// The number of samples with each genotype.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct GenotypeCounts {
    /// The samples with a dosage of 0, 1 and 2.
    pub by_dosage: [u32; 3],
    /// The samples with a missing call.
    pub missing_count: u32,
}

impl GenotypeCounts {
    /// Takes the counts of the codes 1 to 3. The rest of `sample_count` have code 0.
    #[inline]
    fn from_codes([missing_count, het, hom_other]: [u32; 3], sample_count: u32) -> Self {
        Self { by_dosage: [hom_other, het, sample_count - missing_count - het - hom_other], missing_count }
    }
}

/// [`GenotypeCounts`] for a row of hard calls or dosages.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RowSummary {
    /// The samples with a dosage of 0, 1 and 2. A fractional dosage is split between the two nearest integers.
    pub by_dosage: [f64; 3],
    /// The samples with a call or a dosage.
    pub called_count: u32,
    /// The samples with neither.
    pub missing_count: u32,
}

impl From<GenotypeCounts> for RowSummary {
    #[inline]
    fn from(GenotypeCounts { by_dosage, missing_count }: GenotypeCounts) -> Self {
        Self { by_dosage: by_dosage.map(f64::from), called_count: by_dosage.iter().sum(), missing_count }
    }
}

impl RowSummary {
    /// The counted allele's frequency. NaN if no sample has a call.
    pub fn allele_frequency(&self) -> f64 {
        (self.by_dosage[1] / 2.0 + self.by_dosage[2]) / f64::from(self.called_count)
    }

    /// The mean dosage, or 0 if no sample has a call.
    pub fn mean_dosage(&self) -> f64 {
        if self.called_count > 0 { 2.0 * self.allele_frequency() } else { 0.0 }
    }
}

/// Counts the genotypes of rows of one length.
#[derive(Clone, Debug)]
pub struct GenotypeCounter {
    pub(super) level: SimdLevel,
    pub(super) sample_count: u32,
    /// The bits of the last chunk that belong to samples.
    pub(super) last_chunk_mask: PackedChunk,
}

impl GenotypeCounter {
    /// Creates a counter for rows of `sample_count` samples.
    pub fn new(level: SimdLevel, sample_count: usize) -> Self {
        let bit_count = 2 * (sample_count - count_chunks(sample_count).saturating_sub(1) * CHUNK_SAMPLES);
        let last_chunk_mask =
            std::array::from_fn(|byte| ((1u16 << bit_count.saturating_sub(8 * byte).min(8)) - 1) as u8);
        Self { level, sample_count: sample_count as u32, last_chunk_mask }
    }

    /// Counts a `row` of hard calls or dosages.
    #[inline]
    pub fn summarize_row(&self, row: Genotypes<'_>) -> RowSummary {
        match row {
            Genotypes::Calls(calls) => self.count_calls(calls).into(),
            Genotypes::Dosages(dosages) => {
                self.summarize_sums(moments::sum_dosages(self.level, dosages), dosages.dosage_denominator)
            }
        }
    }

    /// Counts the dosages that `calls` and `residuals` represent.
    pub fn summarize_split_row(&self, calls: &[PackedChunk], residuals: &Residuals) -> RowSummary {
        let GenotypeCounts { by_dosage: [_, one, two], missing_count } = self.count_calls(calls);
        let denominator = residuals.denominator();
        let add_residuals =
            |count: u32, sum| (u64::from(count) * u64::from(denominator)).wrapping_add_signed(sum);
        let sum = add_residuals(one + 2 * two, residuals.sums[0]);
        self.summarize_sums([sum, add_residuals(two, residuals.sums[1]), missing_count.into()], denominator)
    }

    /// Takes the results of [`moments::sum_dosages`].
    fn summarize_sums(&self, [sum, excess, missing_count]: [u64; 3], denominator: u32) -> RowSummary {
        let missing_count = missing_count as u32;
        let [one, two] = [sum - 2 * excess, excess].map(|sum| sum as f64 / f64::from(denominator));
        let called_count = self.sample_count - missing_count;
        RowSummary { by_dosage: [f64::from(called_count) - one - two, one, two], called_count, missing_count }
    }

    /// The population variance of the dosages of `row`, with missing calls imputed as the mean.
    pub fn compute_variance(&self, row: Genotypes<'_>, summary: &RowSummary) -> f64 {
        let squares = match row {
            Genotypes::Calls(_) => {
                let mean = summary.mean_dosage();
                let counts = (0..).zip(summary.by_dosage);
                counts.map(|(dosage, count)| count * (f64::from(dosage) - mean).powi(2)).sum()
            }
            Genotypes::Dosages(Dosages { values, dosage_denominator }) => {
                let [count, sum, _, squares, ..] = moments::compute_joint_moments(self.level, values, values);
                let scaled_variance = moments::compute_scaled_variance(count, sum, squares);
                scaled_variance / count.max(1.0) / f64::from(dosage_denominator).powi(2)
            }
        };
        squares / f64::from(self.sample_count)
    }

    /// Counts a `row` of hard calls.
    pub fn count_calls(&self, row: &[PackedChunk]) -> GenotypeCounts {
        debug_assert_eq!(row.len(), count_chunks(self.sample_count as usize));
        let [low, high, both] =
            dispatch!(self.level.simd, simd => count_planes(simd, row, &self.last_chunk_mask));
        GenotypeCounts::from_codes([low - both, high - both, both], self.sample_count)
    }
}

#[simd]
fn count_planes<S: Simd>(simd: S, row: &[PackedChunk], last_chunk_mask: &PackedChunk) -> [u32; 3] {
    let Some((last, body)) = row.split_last() else { return [0; 3] };
    let last = std::array::from_fn(|byte| last[byte] & last_chunk_mask[byte]);
    let [mut low, mut high, mut both] = [S::u64s::splat(simd, 0); 3];
    for chunks in [body, &[last]] {
        for chunk in chunks {
            // This is the first access to a mapped row, and the next row usually follows it in memory.
            prefetch(simd, chunk, 64);
            for offset in (0..CHUNK_BYTES).step_by(S::u8s::LEN) {
                let calls = load_words(simd, chunk, offset);
                let low_bits = calls & LOW_BITS;
                let high_bits = (calls >> 1) & LOW_BITS;
                low += low_bits.count_ones();
                high += high_bits.count_ones();
                both += (low_bits & high_bits).count_ones();
            }
        }
    }
    [low.reduce_sum() as u32, high.reduce_sum() as u32, both.reduce_sum() as u32]
}
