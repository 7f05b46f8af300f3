//! The representations of one variant's genotypes.

use super::{CHUNK_BYTES, CODE_BY_DOSAGE, MISSING, PackedChunk, count_chunks, get_code, set_code};

/// One variant's genotypes.
#[derive(Clone, Copy, Debug)]
pub enum Genotypes<'a> {
    /// Hard calls, in 2 bits each.
    Calls(&'a [PackedChunk]),
    /// Fractional allele counts.
    Dosages(Dosages<'a>),
}

/// Each sample's expected count of the counted allele, as a fraction with the file's denominator.
///
/// A haploid sample's dosage is doubled, as its hard call is coded as homozygous.
#[derive(Clone, Copy, Debug)]
pub struct Dosages<'a> {
    /// The numerator for each sample: from 0 to `2 * dosage_denominator`, or [`Self::MISSING`].
    pub values: &'a [u32],
    /// The value of a dosage of 1, from 1 to [`Self::MAX_DENOMINATOR`].
    pub dosage_denominator: u32,
}

impl Dosages<'_> {
    /// The value of a sample with no dosage.
    pub const MISSING: u32 = u32::MAX;
    /// The amount by which a dosage that was printed with few digits may lie outside 0 to 2.
    pub const ROUNDING_TOLERANCE: f64 = 0.02;
    /// The largest `dosage_denominator`.
    pub const MAX_DENOMINATOR: u32 = i32::MAX as u32;
}

/// An entry of a sparse row: a sample whose code is not the row's most common one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Carrier(u32);

impl Carrier {
    /// The number of sample indices that can be represented.
    pub const MAX_SAMPLES: usize = 1 << 30;

    /// Packs the index `sample` with its `code`.
    #[inline]
    pub fn new(sample: u32, code: u8) -> Self {
        Self(sample << 2 | u32::from(code))
    }

    /// The sample's index.
    #[inline]
    pub fn sample(self) -> usize {
        self.0 as usize >> 2
    }

    /// The sample's 2-bit code.
    #[inline]
    pub fn code(self) -> u8 {
        self.0 as u8 & 3
    }
}

/// A reusable buffer for one row of hard calls or dosages.
#[derive(Clone, Debug, Default)]
pub struct OwnedRow {
    pub(super) calls: Vec<PackedChunk>,
    pub(super) dosages: Vec<u32>,
    /// 0 while the row holds hard calls.
    pub(super) dosage_denominator: u32,
}

impl OwnedRow {
    /// Borrows the row.
    #[inline]
    pub fn get(&self) -> Genotypes<'_> {
        match self.dosage_denominator {
            0 => Genotypes::Calls(&self.calls),
            dosage_denominator => Genotypes::Dosages(Dosages { values: &self.dosages, dosage_denominator }),
        }
    }

    /// Resizes the row to `sample_count` hard calls, and returns them for the caller to overwrite.
    pub fn reset_to_calls(&mut self, sample_count: usize) -> &mut [PackedChunk] {
        self.dosage_denominator = 0;
        self.calls.resize(count_chunks(sample_count), [0; CHUNK_BYTES]);
        &mut self.calls
    }

    /// Resizes the row to `sample_count` dosages, and returns them for the caller to overwrite.
    pub fn reset_to_dosages(&mut self, sample_count: usize, dosage_denominator: u32) -> &mut [u32] {
        debug_assert!((1..=Dosages::MAX_DENOMINATOR).contains(&dosage_denominator));
        self.dosage_denominator = dosage_denominator;
        self.dosages.resize(sample_count, 0);
        &mut self.dosages
    }

    /// Whether the genotype of `sample` is missing.
    #[inline]
    pub fn is_missing(&self, sample: usize) -> bool {
        match self.dosage_denominator {
            0 => get_code(self.calls.as_flattened(), sample) == MISSING,
            _ => self.dosages[sample] == Dosages::MISSING,
        }
    }

    /// Sets the genotype of `sample` to an `allele_count` from 0 to 2, or to missing for `None`.
    #[inline]
    pub fn set_allele_count(&mut self, sample: usize, allele_count: Option<u8>) {
        let denominator = self.dosage_denominator;
        if denominator == 0 {
            let code = allele_count.map_or(MISSING, |count| CODE_BY_DOSAGE[usize::from(count)]);
            set_code(self.calls.as_flattened_mut(), sample, code);
        } else {
            self.dosages[sample] =
                allele_count.map_or(Dosages::MISSING, |count| u32::from(count) * denominator);
        }
    }

    /// Replaces the contents with a copy of `row`.
    pub fn copy_from(&mut self, row: Genotypes<'_>) {
        match row {
            Genotypes::Calls(calls) => {
                self.dosage_denominator = 0;
                calls.clone_into(&mut self.calls);
            }
            Genotypes::Dosages(Dosages { values, dosage_denominator }) => {
                self.reset_to_dosages(values.len(), dosage_denominator).copy_from_slice(values);
            }
        }
    }
}
