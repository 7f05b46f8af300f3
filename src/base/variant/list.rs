//! A list of variants, stored by column.

use std::collections::BTreeMap;
use std::num::NonZeroU8;
use std::ops::Range;

use bstr::ByteSlice;

use super::Variant;
use super::chrom::Chrom;

#[derive(Clone, Copy, Debug)]
struct VariantRecord {
    /// The offset in `text` of the ID, which REF and ALT follow. ALT ends at the next record's `start`.
    start: usize,
    chrom: Chrom,
    pos: u32,
    id_length: u32,
    reference_length: u32,
}

/// A column that most files omit. It is stored up to the last variant with a value; the default means absent.
#[derive(Clone, Debug, Default)]
struct OptionalColumn<T>(Vec<T>);

impl<T: Copy + Default> OptionalColumn<T> {
    fn get(&self, index: usize) -> T {
        self.0.get(index).copied().unwrap_or_default()
    }

    /// Sets the value of `indices`, which must be the last variants of the list.
    fn set_last(&mut self, indices: Range<usize>, value: T) {
        self.0.resize(indices.start, T::default());
        self.0.resize(indices.end, value);
    }

    fn append(&mut self, first_index: usize, other: &Self) {
        if !other.0.is_empty() {
            self.0.resize(first_index, T::default());
            self.0.extend_from_slice(&other.0);
        }
    }
}

/// NaN if absent, which takes half the memory of an `Option`.
#[derive(Clone, Copy, Debug)]
struct ImputationQuality(f32);

impl Default for ImputationQuality {
    fn default() -> Self {
        Self(f32::NAN)
    }
}

/// A list of variants, in a few allocations.
#[derive(Clone, Debug, Default)]
pub struct Variants {
    records: Vec<VariantRecord>,
    counted_alleles: Vec<u16>,
    text: Vec<u8>,
    centimorgans: OptionalColumn<f32>,
    imputation_qualities: OptionalColumn<ImputationQuality>,
    contig_names: BTreeMap<Chrom, Vec<u8>>,
    /// The chromosome's number, where the file gives it as 23 to 26.
    ambiguous_numbers: OptionalColumn<Option<NonZeroU8>>,
    /// The ambiguous number of the chromosome that was parsed last.
    parsed_number: Option<NonZeroU8>,
    autosome_count: u8,
}

impl Variants {
    /// The number of variants.
    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether the list has no variants.
    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    /// The variant at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Variant<'_> {
        let VariantRecord { start, chrom, pos, id_length, reference_length } = self.records[index];
        let end = self.records.get(index + 1).map_or(self.text.len(), |next| next.start);
        let (id, alleles) = self.text[start..end].split_at(id_length as usize);
        let (reference, alternate) = alleles.split_at(reference_length as usize);
        Variant { chrom, pos, id, reference, alternate, counted_allele: self.counted_alleles[index] }
    }

    /// The chromosome of the variant at `index`.
    #[inline]
    pub fn get_chrom(&self, index: usize) -> Chrom {
        self.records[index].chrom
    }

    /// Iterates over the variants in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Variant<'_>> + DoubleEndedIterator {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Appends `variant`. An ID of `.` becomes empty, and lowercase bases become uppercase.
    #[inline]
    pub fn push(&mut self, variant: Variant<'_>) {
        let id = if variant.id == b"." { &[] } else { variant.id };
        if self.parsed_number.is_some() {
            self.ambiguous_numbers.set_last(self.len()..self.len() + 1, self.parsed_number);
        }
        self.records.push(VariantRecord {
            start: self.text.len(),
            chrom: variant.chrom,
            pos: variant.pos,
            id_length: id.len() as u32,
            reference_length: variant.reference.len() as u32,
        });
        self.counted_alleles.push(variant.counted_allele);
        self.text.extend_from_slice(id);
        self.push_allele(variant.reference);
        self.push_allele(variant.alternate);
    }

    /// Appends a variant whose genotypes count `alternate`, its only ALT allele.
    pub fn push_biallelic(&mut self, chrom: &str, pos: u32, id: &str, reference: &str, alternate: &str) {
        let chrom = self.parse_chrom(chrom.as_bytes());
        let [id, reference, alternate] = [id, reference, alternate].map(str::as_bytes);
        self.push(Variant { chrom, pos, id, reference, alternate, counted_allele: 1 });
    }

    /// Only nucleotides are converted to uppercase, because simulated cohorts distinguish `D` from `d`.
    #[inline]
    fn push_allele(&mut self, allele: &[u8]) {
        match *allele {
            [base] if !base.is_ascii_lowercase() => self.text.push(base),
            _ if allele.iter().all(|base| b"ACGTNacgtn,*".contains(base)) => {
                self.text.extend(allele.iter().map(u8::to_ascii_uppercase));
            }
            _ => self.text.extend_from_slice(allele),
        }
    }

    /// Parses a chromosome's `name`, and stores a nonstandard one for [`Self::format_chrom`].
    #[inline]
    pub fn parse_chrom(&mut self, name: &[u8]) -> Chrom {
        let chrom = Chrom::parse(name);
        self.parsed_number = chrom.get_ambiguous_number(name).and_then(NonZeroU8::new);
        if chrom.is_hashed() {
            self.contig_names.entry(chrom).or_insert_with(|| name.to_vec());
        }
        chrom
    }

    /// The name of `chrom` in output files.
    pub fn format_chrom(&self, chrom: Chrom) -> String {
        self.contig_names.get(&chrom).map_or_else(|| chrom.to_string(), |name| name.as_bstr().to_string())
    }

    /// The genetic position of the variant at `index`, or 0 if its file gives none.
    pub fn get_centimorgans(&self, index: usize) -> f64 {
        self.centimorgans.get(index).into()
    }

    /// Sets the genetic position of the last variant.
    pub fn set_last_centimorgans(&mut self, centimorgans: f64) {
        if centimorgans != 0.0 && !self.is_empty() {
            self.centimorgans.set_last(self.len() - 1..self.len(), centimorgans as f32);
        }
    }

    /// The imputation quality that the file gives for the variant at `index`, if it was read.
    pub(crate) fn get_imputation_quality(&self, index: usize) -> Option<f32> {
        Some(self.imputation_qualities.get(index).0).filter(|quality| !quality.is_nan())
    }

    /// Sets the imputation quality of the variants from `first_index` on.
    #[inline]
    pub(crate) fn set_imputation_quality(&mut self, first_index: usize, quality: Option<f32>) {
        if let Some(quality) = quality {
            self.imputation_qualities.set_last(first_index..self.len(), ImputationQuality(quality));
        }
    }

    /// Iterates over the records that failed their file's FILTER.
    pub(crate) fn iter_failed_records(&self) -> impl Iterator<Item = Variant<'_>> {
        let indices = (0..self.len()).filter(|&index| self.counted_alleles[index] == Variant::FAILED_FILTER);
        indices.map(|index| self.get(index))
    }

    /// Marks the variant at `index` as unusable.
    pub(crate) fn mark_skipped(&mut self, index: usize) {
        self.counted_alleles[index] = Variant::SKIPPED;
    }

    /// Marks the variant at `index` as having failed a quality filter.
    pub(crate) fn mark_failed(&mut self, index: usize) {
        self.counted_alleles[index] |= Variant::FAILED_QC;
    }

    pub(crate) fn set_chrom(&mut self, index: usize, chrom: Chrom) {
        self.records[index].chrom = chrom;
    }

    /// Whether the file gives any variant's chromosome as 23, 24, 25 or 26.
    pub(crate) fn has_ambiguous_numbers(&self) -> bool {
        self.ambiguous_numbers.0.iter().any(Option::is_some)
    }

    /// The argument of [`Self::relabel_autosomes`], or 0 if it was not called.
    pub(crate) fn autosome_count(&self) -> u8 {
        self.autosome_count
    }

    /// The chromosome of the variant at `index` in a species with `autosome_count` autosomes.
    pub(crate) fn get_relabeled_chrom(&self, index: usize, autosome_count: u8) -> Chrom {
        let number = self.ambiguous_numbers.get(index).filter(|number| number.get() <= autosome_count);
        number.map_or(self.get_chrom(index), |number| Chrom::from_autosome_number(number.get()))
    }

    /// Treats each ambiguous number up to `autosome_count` as an autosome.
    pub(crate) fn relabel_autosomes(&mut self, autosome_count: u8) {
        self.autosome_count = autosome_count;
        for index in 0..self.ambiguous_numbers.0.len() {
            self.records[index].chrom = self.get_relabeled_chrom(index, autosome_count);
        }
    }

    /// Appends the variants of `other`.
    pub fn append(&mut self, other: &Self) {
        self.ambiguous_numbers.append(self.len(), &other.ambiguous_numbers);
        self.centimorgans.append(self.len(), &other.centimorgans);
        self.imputation_qualities.append(self.len(), &other.imputation_qualities);
        let offset = self.text.len();
        let relocate = |record: &VariantRecord| VariantRecord { start: record.start + offset, ..*record };
        self.records.extend(other.records.iter().map(relocate));
        self.counted_alleles.extend_from_slice(&other.counted_alleles);
        self.text.extend_from_slice(&other.text);
        self.contig_names.extend(other.contig_names.clone());
    }

    /// Appends the variant at `index` of `other`.
    pub fn push_from(&mut self, other: &Self, index: usize) {
        let variant = other.get(index);
        self.parsed_number = other.ambiguous_numbers.get(index);
        self.push(variant);
        self.set_last_centimorgans(other.get_centimorgans(index));
        self.set_imputation_quality(self.len() - 1, other.get_imputation_quality(index));
        if let Some(name) = other.contig_names.get(&variant.chrom) {
            self.contig_names.entry(variant.chrom).or_insert_with(|| name.clone());
        }
    }

    /// A list of the variants at `indices`.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let mut selected = Self::default();
        for index in indices {
            selected.push_from(self, index);
        }
        selected
    }

    /// Keeps the first `length` variants.
    pub fn truncate(&mut self, length: usize) {
        if let Some(first_dropped) = self.records.get(length) {
            self.text.truncate(first_dropped.start);
        }
        self.records.truncate(length);
        self.counted_alleles.truncate(length);
        self.centimorgans.0.truncate(length);
        self.imputation_qualities.0.truncate(length);
        self.ambiguous_numbers.0.truncate(length);
    }
}
