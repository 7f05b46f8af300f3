//! Counts and sums over a subset of a row's samples, such as the males or the cases.
//!
//! ```text
//! for each sample s in the subset that has a value:  called += 1;  sum += value;  squares += value²
//! ```
//!
//! For hard calls, the subset is a mask with each member's low bit set, and the sums follow from masked
//! popcounts. Dosages are summed as integers, so the result is independent of the order of the lanes.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::GenotypeCounts;
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::load_words;
use crate::numeric::kernel::{CHUNK_BYTES, Dosages, Genotypes, PackedChunk, count_chunks, set_code};

/// The first two moments of the values in a row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    /// The samples with a call or a dosage.
    pub called_count: u32,
    /// The sum of their dosages.
    pub dosage_sum: f64,
    /// The sum of their squared deviations from the mean.
    pub sum_of_squares: f64,
}

impl Moments {
    #[inline]
    fn new(called_count: u32, sum: u64, squares: u128, dosage_denominator: u32) -> Self {
        let scaled_variance = u128::from(called_count) * squares - u128::from(sum).pow(2);
        let denominator = f64::from(dosage_denominator);
        let divisor = f64::from(called_count.max(1)) * denominator * denominator;
        let sum_of_squares = scaled_variance as f64 / divisor;
        Self { called_count, dosage_sum: sum as f64 / denominator, sum_of_squares }
    }
}

impl From<GenotypeCounts> for Moments {
    #[inline]
    fn from(GenotypeCounts { by_dosage: [zero, one, two], .. }: GenotypeCounts) -> Self {
        Self::new(zero + one + two, u64::from(one + 2 * two), u128::from(one) + 4 * u128::from(two), 1)
    }
}

/// A subset of a cohort's samples.
#[derive(Clone, Debug)]
pub struct SampleSubset {
    level: SimdLevel,
    member_count: u32,
    flags: Vec<bool>,
    mask: Vec<PackedChunk>,
}

impl SampleSubset {
    /// Creates the subset of the samples whose entry of `flags` is true.
    pub fn new(level: SimdLevel, flags: impl IntoIterator<Item = bool>) -> Self {
        let flags: Vec<bool> = flags.into_iter().collect();
        let mut mask = vec![[0; CHUNK_BYTES]; count_chunks(flags.len())];
        let mut member_count = 0;
        for (sample, &flag) in flags.iter().enumerate() {
            set_code(mask.as_flattened_mut(), sample, flag.into());
            member_count += u32::from(flag);
        }
        Self { level, member_count, flags, mask }
    }

    pub fn member_count(&self) -> u32 {
        self.member_count
    }

    pub fn contains(&self, sample: usize) -> bool {
        self.flags[sample]
    }

    /// Counts the members' calls.
    pub fn count_calls(&self, row: &[PackedChunk]) -> GenotypeCounts {
        debug_assert_eq!(row.len(), self.mask.len());
        let counts = dispatch!(self.level.simd, simd => count_masked(simd, row, &self.mask));
        GenotypeCounts::from_codes(counts, self.member_count)
    }

    /// Counts the members whose call or dosage is missing.
    pub fn count_missing(&self, row: Genotypes<'_>) -> u32 {
        match row {
            Genotypes::Calls(row) => {
                dispatch!(self.level.simd, simd => count_masked::<_, 1>(simd, row, &self.mask))[0]
            }
            Genotypes::Dosages(row) => dispatch!(self.level.simd, _simd => {
                let values = row.values.iter().zip(&self.flags);
                let is_missing = values.map(|(&value, &flag)| flag & (value == Dosages::MISSING));
                is_missing.fold(0, |count: u32, is_missing| count.wrapping_add(is_missing.into()))
            }),
        }
    }

    /// Computes the moments of the members' calls or dosages.
    pub fn compute_moments(&self, row: Genotypes<'_>) -> Moments {
        let Dosages { values, dosage_denominator } = match row {
            Genotypes::Calls(row) => return self.count_calls(row).into(),
            Genotypes::Dosages(row) => row,
        };
        // A square needs all 64 bits, so its halves are summed separately.
        let [called_count, sum, low, high] = dispatch!(self.level.simd, _simd => {
            let mut sums = [0u64; 4];
            for (&value, &flag) in values.iter().zip(&self.flags) {
                let is_included = flag & (value != Dosages::MISSING);
                let value = u64::from(if is_included { value } else { 0 });
                let square = value.wrapping_mul(value);
                let terms = [is_included.into(), value, square & 0xffff_ffff, square >> 32];
                for (sum, term) in sums.iter_mut().zip(terms) {
                    *sum = sum.wrapping_add(term);
                }
            }
            sums
        });
        Moments::new(called_count as u32, sum, u128::from(low) + (u128::from(high) << 32), dosage_denominator)
    }
}

/// The counts under `mask` of the first `N` of the codes `MISSING`, `HET` and `HOM_OTHER`.
#[simd]
fn count_masked<S: Simd, const N: usize>(simd: S, row: &[PackedChunk], mask: &[PackedChunk]) -> [u32; N] {
    let mut sums = [S::u64s::splat(simd, 0); N];
    for (chunk, mask) in row.iter().zip(mask) {
        for offset in (0..CHUNK_BYTES).step_by(S::u8s::LEN) {
            let calls = load_words(simd, chunk, offset);
            let mask = load_words(simd, mask, offset);
            let low = calls & mask;
            let high = (calls >> 1) & mask;
            for (sum, flags) in sums.iter_mut().zip([low & !high, high & !low, low & high]) {
                *sum += flags.count_ones();
            }
        }
    }
    sums.map(|sum| sum.reduce_sum() as u32)
}
