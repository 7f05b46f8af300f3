//! A variant's metrics, from the counts and sums of its alleles' rows.

use std::ops::Range;

use super::sample_groups::SampleGroups;
use crate::base::variant::Ploidy;
use crate::numeric::kernel::count::GenotypeCounts;
use crate::numeric::kernel::count::subset::{Moments, SampleSubset};
use crate::numeric::kernel::{Genotypes, PackedChunk};
use crate::numeric::stats::{PValue, exact};

/// The quality metrics of one record. A metric that is undefined is NaN or `None`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct VariantQuality {
    /// The record's indices in its block: one, or one for each allele if it is multiallelic.
    pub variant_range: Range<u32>,
    /// The number of samples that should have a call: the males on Y, and all samples elsewhere.
    pub expected_count: u32,
    /// The number of those with neither a call nor a dosage.
    pub missing_count: u32,
    /// The number of called alleles, summed over samples.
    pub observed_allele_count: u32,
    /// The first ALT allele's frequency.
    pub frequency: f64,
    /// The frequencies of the other ALT alleles.
    pub other_frequencies: Box<[f64]>,
    /// The total frequency of all alleles but the most frequent.
    pub maf: f64,
    /// The numbers of diploid hard calls with 2, 1 and 0 REF alleles. On X only females count.
    pub genotype_counts: Option<[u32; 3]>,
    /// The p-value of the exact Hardy-Weinberg test. For a multiallelic record, the minimum over its alleles.
    pub hardy_weinberg: Option<PValue>,
    /// MaCH's r²: the variance of the dosages over that of genotypes in Hardy-Weinberg proportions.
    pub info: f64,
    /// Whether `info` is instead the file's imputation quality, which is read only if `min_info` is set.
    pub is_info_from_file: bool,
    /// The missing-call rates of cases and of controls.
    pub by_status: Option<MissingByStatus>,
}

/// The differential missingness between cases and controls.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MissingByStatus {
    /// The missing-call rate among cases, and among controls.
    pub missing_rates: [f64; 2],
    /// The p-value of Fisher's exact test.
    pub p: PValue,
}

impl MissingByStatus {
    fn new(row: Genotypes<'_>, cases_and_controls: &[SampleSubset; 2]) -> Self {
        // a of m cases and b of n controls are missing.
        let [a, b] = cases_and_controls.each_ref().map(|subset| subset.count_missing(row));
        let [m, n] = cases_and_controls.each_ref().map(SampleSubset::member_count);
        let missing_rates = [f64::from(a) / f64::from(m), f64::from(b) / f64::from(n)];
        Self { missing_rates, p: exact::test_fisher_exact([a, m - a, b, n - b]) }
    }
}

/// The counts and moments of one allele's row.
#[derive(Clone, Copy)]
pub(super) struct AlleleStats {
    /// The moments over the samples that should have a call. A haploid call has a dosage of 0 or 2.
    moments: Moments,
    chromosome_count: u32,
    /// The number of called chromosomes that have the allele.
    allele_count: f64,
    /// The hard calls by allele count: of the diploid samples, and on X of the males.
    diploid_counts: Option<[u32; 3]>,
    male_counts: Option<[u32; 2]>,
}

impl AlleleStats {
    /// Describes a row in which all samples are diploid.
    pub fn from_diploid(moments: Moments, hard_calls: GenotypeCounts) -> Self {
        Self {
            moments,
            chromosome_count: 2 * moments.called_count,
            allele_count: moments.dosage_sum,
            diploid_counts: Some(hard_calls.by_dosage),
            male_counts: None,
        }
    }

    /// Describes any row. A haploid sample's heterozygous call counts as half an allele.
    pub fn new(
        row: Genotypes<'_>,
        hard_calls: &[PackedChunk],
        ploidy: Ploidy,
        groups: &SampleGroups,
    ) -> Self {
        let moments =
            if ploidy == Ploidy::Y { &groups.on_y } else { &groups.all_samples }.compute_moments(row);
        match ploidy {
            Ploidy::Diploid => Self::from_diploid(moments, groups.all_samples.count_calls(hard_calls)),
            Ploidy::Y | Ploidy::Mitochondrial => Self {
                moments,
                chromosome_count: moments.called_count,
                allele_count: moments.dosage_sum / 2.0,
                diploid_counts: None,
                male_counts: None,
            },
            Ploidy::X => {
                let [males, females] = &groups.on_x;
                let male_moments = males.compute_moments(row);
                let [without, _, with] = males.count_calls(hard_calls).by_dosage;
                Self {
                    moments,
                    chromosome_count: 2 * moments.called_count - male_moments.called_count,
                    allele_count: moments.dosage_sum - male_moments.dosage_sum / 2.0,
                    diploid_counts: Some(females.count_calls(hard_calls).by_dosage),
                    male_counts: Some([without, with]),
                }
            }
        }
    }

    fn frequency(&self) -> f64 {
        self.allele_count / f64::from(self.chromosome_count)
    }

    /// The statistics of the other allele, or of all other alleles together.
    pub fn to_other_allele(self) -> Self {
        let dosage_sum = 2.0 * f64::from(self.moments.called_count) - self.moments.dosage_sum;
        Self {
            moments: Moments { dosage_sum, ..self.moments },
            allele_count: f64::from(self.chromosome_count) - self.allele_count,
            diploid_counts: self.diploid_counts.map(|[none, one, two]| [two, one, none]),
            male_counts: self.male_counts.map(|[without, with]| [with, without]),
            ..self
        }
    }

    fn test_hardy_weinberg(&self) -> Option<PValue> {
        let diploid = self.diploid_counts.filter(|&counts| counts != [0; 3])?;
        Some(self.male_counts.map_or_else(
            || exact::test_hardy_weinberg(diploid),
            |males| exact::test_hardy_weinberg_on_x(diploid, males),
        ))
    }
}

/// The probability that two chromosomes have different alleles.
pub(super) fn compute_heterozygosity(alleles: &[AlleleStats]) -> f64 {
    alleles.iter().map(|allele| allele.frequency() * allele.to_other_allele().frequency()).sum()
}

impl VariantQuality {
    /// `alleles` are REF and each ALT, and `row` is the row of any of them.
    pub(super) fn new(
        variant_range: Range<u32>,
        alleles: &[AlleleStats],
        row: Genotypes<'_>,
        ploidy: Ploidy,
        groups: &SampleGroups,
        tests_hardy_weinberg: bool,
    ) -> Self {
        let first = &alleles[0];
        let is_y = ploidy == Ploidy::Y;
        let expected_count = if is_y { &groups.on_y } else { &groups.all_samples }.member_count();
        let compute_variance = |moments: Moments| moments.sum_of_squares / f64::from(moments.called_count);
        let variance: f64 = alleles.iter().map(|allele| compute_variance(allele.moments)).sum();
        let info = match ploidy {
            Ploidy::Diploid => variance / (2.0 * compute_heterozygosity(alleles)),
            Ploidy::Y => variance / (4.0 * compute_heterozygosity(alleles)),
            Ploidy::X | Ploidy::Mitochondrial => f64::NAN,
        };
        // The two alleles of a biallelic record have the same test.
        let tested = if alleles.len() == 2 { &alleles[..1] } else { alleles };
        let tests =
            tested.iter().filter(|_| tests_hardy_weinberg).filter_map(AlleleStats::test_hardy_weinberg);
        let status_subsets = groups.by_status.as_ref().map(|subsets| &subsets[usize::from(is_y)]);
        Self {
            variant_range,
            expected_count,
            missing_count: expected_count - first.moments.called_count,
            observed_allele_count: first.chromosome_count,
            frequency: alleles[1].frequency(),
            other_frequencies: alleles[2..].iter().map(AlleleStats::frequency).collect(),
            maf: alleles.iter().map(|allele| allele.to_other_allele().frequency()).fold(f64::NAN, f64::min),
            genotype_counts: first.to_other_allele().diploid_counts,
            hardy_weinberg: tests.min_by(|a, b| a.ln.total_cmp(&b.ln)),
            info,
            is_info_from_file: false,
            by_status: status_subsets.map(|subsets| MissingByStatus::new(row, subsets)),
        }
    }

    /// The fraction of calls that are missing.
    pub fn missing_rate(&self) -> f64 {
        f64::from(self.missing_count) / f64::from(self.expected_count)
    }
}
