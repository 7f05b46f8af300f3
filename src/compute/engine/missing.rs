//! Each sample's missing calls, and the sex that they and haploid calls imply.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::base::sample::{Samples, Sex};

/// Each sample's missing calls in a set of variants.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct MissingCounts {
    pub(super) variant_count: u32,
    pub(super) by_sample: Vec<u32>,
}

/// Missing calls outside Y and on Y. Partial files store the fields of both types in the order of declaration.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct MissingCalls {
    pub(super) off_y: MissingCounts,
    pub(super) on_y: MissingCounts,
}

/// Each sample's missing calls among the scored variants, and the sex used to score it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SampleSummary {
    /// The number of missing calls. Those on Y are counted for males only.
    pub missing: Vec<u32>,
    /// The number of variants at which the sample should have a call.
    pub expected: Vec<u32>,
    /// Whether the sample file says male or, if it gives no sex, there is a haploid call on X or any call on Y.
    pub is_male: Vec<bool>,
}

impl MissingCalls {
    /// The two lists of counts that have one element per sample.
    pub fn get_sample_counts_mut(&mut self) -> [&mut Vec<u32>; 2] {
        [&mut self.off_y.by_sample, &mut self.on_y.by_sample]
    }

    /// Adds the counts of `other`, which are from different variants.
    pub fn add(&mut self, other: &Self) {
        self.off_y.by_sample.resize(other.off_y.by_sample.len(), 0);
        self.on_y.by_sample.resize(other.on_y.by_sample.len(), 0);
        self.combine_counts(other, u32::saturating_add);
    }

    /// Subtracts the counts of `other`, which are from a subset of the variants.
    pub fn subtract(&mut self, other: &Self) {
        self.combine_counts(other, u32::saturating_sub);
    }

    fn combine_counts(&mut self, other: &Self, combine: impl Fn(u32, u32) -> u32) {
        for (counts, other) in [(&mut self.off_y, &other.off_y), (&mut self.on_y, &other.on_y)] {
            counts.variant_count = combine(counts.variant_count, other.variant_count);
            for (count, &other) in counts.by_sample.iter_mut().zip(&other.by_sample) {
                *count = combine(*count, other);
            }
        }
    }

    /// Infers unknown sexes and totals the counts. `haploid_on_x` flags the samples with a haploid call on X.
    pub fn summarize(&self, samples: &Samples, haploid_on_x: &[bool]) -> SampleSummary {
        let Self { off_y, on_y } = self;
        let mut summary = SampleSummary::default();
        for (index, sample) in samples.iter().enumerate() {
            let is_inferred_male = haploid_on_x[index] || on_y.by_sample[index] < on_y.variant_count;
            let is_male = sample.sex == Sex::Male || (sample.sex == Sex::Unknown && is_inferred_male);
            let y_weight = u32::from(is_male);
            let missing = off_y.by_sample[index].saturating_add(y_weight * on_y.by_sample[index]);
            summary.missing.push(missing);
            summary.expected.push(off_y.variant_count.saturating_add(y_weight * on_y.variant_count));
            summary.is_male.push(is_male);
        }
        summary
    }
}
