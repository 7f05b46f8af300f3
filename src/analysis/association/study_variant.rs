//! A variant's genotypes in a study's samples, and their counts by case status.

use super::AssociationFailure;
use crate::SimdLevel;
use crate::io::study::Study;
use crate::numeric::kernel::codec::gather::SampleSelection;
use crate::numeric::kernel::count::extremes::find_class_ranges;
use crate::numeric::kernel::count::{GenotypeCounter, RowSummary};
use crate::numeric::kernel::regression::float_chunk::Predictor;
use crate::numeric::kernel::{Dosages, Genotypes, LOW_BITS, OwnedRow, PackedChunk, count_chunks, set_code};

/// One variant in the study's samples. Its buffers are reused for the next variant.
#[derive(Default)]
pub struct StudyVariant {
    row: OwnedRow,
    sample_count: usize,
    pub summary: RowSummary,
    /// The number of cases that have a call, for a binary trait.
    pub case_count: Option<u32>,
    /// For hard calls: the numbers of controls, then of cases, with 0, 1 and 2 copies.
    pub contingency_table: Option<[[f64; 3]; 2]>,
    /// The minimum and maximum dosage of controls, then of cases. A quantitative trait has only controls.
    dosage_ranges: [[f64; 2]; 2],
    /// Scratch space for the calls of the cases.
    case_calls: Vec<PackedChunk>,
}

impl StudyVariant {
    pub fn as_predictor(&self) -> Predictor<'_> {
        let mean = self.summary.mean_dosage();
        Predictor { genotypes: self.row.get(), sample_count: self.sample_count, mean }
    }

    /// Returns the maximum dosage minus the minimum.
    pub fn compute_dosage_span(&self) -> f64 {
        let [controls, cases] = self.dosage_ranges;
        controls[1].max(cases[1]) - controls[0].min(cases[0])
    }

    /// Returns whether some dosage separates the cases from the controls, so that the odds ratio is infinite.
    pub fn has_separation(&self) -> bool {
        let [controls, cases] = self.dosage_ranges;
        controls[1] <= cases[0] || cases[1] <= controls[0]
    }

    /// Fails if the counts alone show that the variant has no estimate.
    pub fn check_testable(&self) -> Result<(), AssociationFailure> {
        let called_count = self.summary.called_count;
        (called_count >= 3).ok_or(AssociationFailure::TooFewCalls)?;
        (self.compute_dosage_span() > 0.0).ok_or(AssociationFailure::Monomorphic)?;
        let has_both_classes = self.case_count.is_none_or(|count| 0 < count && count < called_count);
        has_both_classes.ok_or(AssociationFailure::SingleClass)
    }

    /// Returns the ascending indices of the samples with a missing call.
    pub fn find_missing_indices(&self) -> Vec<u32> {
        let missing_count = self.summary.missing_count as usize;
        let mut indices = Vec::with_capacity(missing_count);
        match self.row.get() {
            _ if missing_count == 0 => {}
            Genotypes::Dosages(row) => {
                let values = (0..).zip(row.values);
                indices.extend(values.filter_map(|(i, &value)| (value == Dosages::MISSING).then_some(i)));
            }
            Genotypes::Calls(row) => {
                // Two words hold 64 calls of 2 bits, and the code of a missing call is 0b01.
                for (index, words) in (0..).zip(row.as_flattened().as_chunks::<8>().0.as_chunks::<2>().0) {
                    let [low, high] =
                        words.map(u64::from_le_bytes).map(|word| word & !(word >> 1) & LOW_BITS);
                    let mut bits = u128::from(low) | u128::from(high) << 64;
                    while bits != 0 {
                        indices.push(64 * index + bits.trailing_zeros() / 2);
                        bits &= bits - 1;
                    }
                }
                // The padding after the last sample may have that code too.
                indices.truncate(missing_count);
            }
        }
        indices
    }
}

/// Extracts a study's samples from a cohort's genotype rows.
pub struct StudyVariantReader {
    level: SimdLevel,
    sample_count: usize,
    /// `None` if the study has every sample of the cohort.
    selection: Option<SampleSelection>,
    counter: GenotypeCounter,
    /// All bits set for a case and none for a control, in the layout of dosages and in that of calls.
    dosage_case_mask: Vec<u32>,
    call_case_mask: Vec<PackedChunk>,
    case_count: Option<usize>,
}

impl StudyVariantReader {
    pub fn new(study: &Study, cohort_sample_count: usize, level: SimdLevel) -> Self {
        let sample_count = study.sample_count();
        let selection = (sample_count < cohort_sample_count).then(|| {
            SampleSelection::new(
                study.cohort_indices.iter().copied().map(Some).collect(),
                cohort_sample_count,
            )
        });
        let to_mask = |&y: &f64| if study.is_binary() && y > 0.0 { u32::MAX } else { 0 };
        let dosage_case_mask = Vec::from_iter(study.y().iter().map(to_mask));
        let mut call_case_mask = vec![[0; _]; count_chunks(sample_count)];
        for (sample, &mask) in dosage_case_mask.iter().enumerate() {
            set_code(call_case_mask.as_flattened_mut(), sample, mask as u8 & 3);
        }
        let counter = GenotypeCounter::new(level, sample_count);
        let case_count = study.count_cases();
        Self { level, sample_count, selection, counter, dosage_case_mask, call_case_mask, case_count }
    }

    /// Overwrites `variant` with the study's samples of `genotypes`.
    pub fn read(&self, genotypes: Genotypes<'_>, variant: &mut StudyVariant) {
        match &self.selection {
            None => variant.row.copy_from(genotypes),
            Some(selection) => selection.select_samples(self.level, genotypes, &mut variant.row),
        }
        variant.row.pack_if_integer(self.level);
        variant.sample_count = self.sample_count;
        variant.summary = self.counter.summarize_row(variant.row.get());
        let case_count = match variant.row.get() {
            Genotypes::Calls(row) => {
                let cases = self.count_cases(row, &mut variant.case_calls);
                let controls = [0, 1, 2].map(|dosage| variant.summary.by_dosage[dosage] - cases[dosage]);
                variant.contingency_table = Some([controls, cases]);
                variant.dosage_ranges = [controls, cases].map(compute_dosage_range);
                cases.iter().sum::<f64>() as u32
            }
            Genotypes::Dosages(row) => {
                let classes = find_class_ranges(self.level, row, &self.dosage_case_mask);
                variant.contingency_table = None;
                variant.dosage_ranges = classes.ranges;
                classes.case_count
            }
        };
        variant.case_count = self.case_count.and(Some(case_count));
    }

    /// Counts the cases with 0, 1 and 2 copies. `masked` is scratch space.
    fn count_cases(&self, row: &[PackedChunk], masked: &mut Vec<PackedChunk>) -> [f64; 3] {
        let Some(case_count) = self.case_count else { return [0.0; 3] };
        masked.resize(row.len(), [0; _]);
        let bytes = row.as_flattened().iter().zip(self.call_case_mask.as_flattened());
        for (byte, (calls, mask)) in masked.as_flattened_mut().iter_mut().zip(bytes) {
            *byte = calls & mask;
        }
        let mut counts = self.counter.count_calls(masked).by_dosage;
        // The mask gives every control the code of two copies.
        counts[2] -= (self.sample_count - case_count) as u32;
        counts.map(f64::from)
    }
}

/// Returns the minimum and maximum dosage that has a nonzero count, or [inf, -inf] if none has.
fn compute_dosage_range(counts: [f64; 3]) -> [f64; 2] {
    let dosages = (0..3u8).filter(|&dosage| counts[usize::from(dosage)] > 0.0).map(f64::from);
    [dosages.clone().fold(f64::INFINITY, f64::min), dosages.fold(f64::NEG_INFINITY, f64::max)]
}
