//! Each sample's metrics, and one thread's totals for them.

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::count::sample_counts::SampleCallCounter;
use crate::numeric::kernel::count::subset::SampleSubset;
use crate::numeric::kernel::count::{GenotypeCounter, MissingCallCounter};
use crate::numeric::kernel::{Genotypes, LOW_BITS, PackedChunk};

/// Expected heterozygosity is summed in fixed point, with 32 fractional bits.
const FIXED_POINT_SCALE: f64 = (1u64 << 32) as f64;

/// The quality metrics of one sample.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SampleQuality {
    /// The number of variants at which the sample should have a call. Those on Y count for males only.
    pub expected: u32,
    /// The number of those at which it has neither a call nor a dosage.
    pub missing: u32,
    /// The number of its hard calls off X, Y and MT.
    pub diploid: u32,
    /// The number of those that are heterozygous.
    pub heterozygous: u32,
    /// The expectation of `heterozygous` under Hardy-Weinberg proportions. 0 unless inbreeding is estimated.
    pub expected_heterozygous: f64,
}

impl SampleQuality {
    /// The fraction of calls that are missing.
    pub fn missing_rate(&self) -> f64 {
        f64::from(self.missing) / f64::from(self.expected)
    }

    /// Whether the missing-call rate does not exceed `mind`.
    pub fn is_within_mind(&self, mind: Option<f64>) -> bool {
        !mind.is_some_and(|max_rate| self.missing_rate() > max_rate)
    }

    /// The fraction of diploid hard calls that are heterozygous.
    pub fn heterozygous_rate(&self) -> f64 {
        f64::from(self.heterozygous) / f64::from(self.diploid)
    }

    /// The method-of-moments estimate of the inbreeding coefficient F.
    pub fn inbreeding_coefficient(&self) -> f64 {
        1.0 - f64::from(self.heterozygous) / self.expected_heterozygous
    }
}

#[derive(Default)]
pub(super) struct SampleTotals {
    /// The biallelic diploid hard calls, which give both missingness and heterozygosity.
    pub biallelic_diploid: SampleCallCounter,
    /// The hard calls of the other diploid records, for heterozygosity alone.
    pub other_diploid: SampleCallCounter,
    /// The missing calls and the number of the rows that are not in `biallelic_diploid`: off Y, and on Y.
    other_missing: [MissingCallCounter; 2],
    other_row_counts: [u32; 2],
    /// The expected heterozygosity, summed over all rows and over those in which each sample has no hard
    /// call.
    expected_sum: u64,
    uncalled_sums: Vec<u64>,
}

impl SampleTotals {
    pub fn add_missing(&mut self, level: SimdLevel, row: Genotypes<'_>, is_y: bool) {
        let missing = &mut self.other_missing[usize::from(is_y)];
        self.other_row_counts[usize::from(is_y)] += 1;
        match row {
            Genotypes::Calls(calls) => missing.add_rows(level, &[calls]),
            Genotypes::Dosages(dosages) => missing.add_dosages(level, dosages.values),
        }
    }

    pub fn add_expected_heterozygosity(&mut self, hard_calls: &[PackedChunk], heterozygosity: f64) {
        let fixed_point = (heterozygosity * FIXED_POINT_SCALE).round() as u64;
        self.expected_sum += fixed_point;
        let words = hard_calls.as_flattened().as_chunks().0;
        self.uncalled_sums.resize(32 * words.len(), 0);
        for (&word, sums) in words.iter().zip(self.uncalled_sums.as_chunks_mut::<32>().0) {
            let calls = u64::from_le_bytes(word);
            let mut missing = calls & !(calls >> 1) & LOW_BITS;
            while missing != 0 {
                sums[missing.trailing_zeros() as usize / 2] += fixed_point;
                missing &= missing - 1;
            }
        }
    }

    /// Adds the totals of all threads. Variants on Y count for the samples of `on_y` only.
    pub fn compute_metrics(
        thread_totals: impl Iterator<Item = Self>,
        sample_count: usize,
        counter: &GenotypeCounter,
        on_y: &SampleSubset,
    ) -> Vec<SampleQuality> {
        let create_counts = |()| vec![0; sample_count];
        let [mut biallelic_missing, mut other_uncalled, mut heterozygous] = [(); 3].map(create_counts);
        let [mut missing_off_y, mut missing_on_y] = [(); 2].map(create_counts);
        let mut expected_sums = vec![0; sample_count];
        let mut diploid_count = 0;
        let mut count_off_y = 0;
        let mut count_on_y = 0;
        for totals in thread_totals {
            diploid_count += totals.biallelic_diploid.row_count() + totals.other_diploid.row_count();
            count_off_y += totals.biallelic_diploid.row_count() + totals.other_row_counts[0];
            count_on_y += totals.other_row_counts[1];
            totals.biallelic_diploid.add_to(counter, [&mut biallelic_missing, &mut heterozygous]);
            totals.other_diploid.add_to(counter, [&mut other_uncalled, &mut heterozygous]);
            let [counter_off_y, counter_on_y] = totals.other_missing;
            counter_off_y.add_to(&mut missing_off_y);
            counter_on_y.add_to(&mut missing_on_y);
            for (sum, uncalled_sum) in expected_sums.iter_mut().zip(&totals.uncalled_sums) {
                *sum += totals.expected_sum - uncalled_sum;
            }
        }
        let compute_quality = |sample: usize| {
            let has_y = u32::from(on_y.contains(sample));
            SampleQuality {
                expected: count_off_y + has_y * count_on_y,
                missing: biallelic_missing[sample] + missing_off_y[sample] + has_y * missing_on_y[sample],
                diploid: diploid_count - biallelic_missing[sample] - other_uncalled[sample],
                heterozygous: heterozygous[sample],
                expected_heterozygous: expected_sums[sample] as f64 / FIXED_POINT_SCALE,
            }
        };
        (0..sample_count).map(compute_quality).collect()
    }
}
