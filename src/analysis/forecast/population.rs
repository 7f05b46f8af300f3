//! A synthetic population with the allele counts of a study (Patron et al. 2019).

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

use super::study::{GroupSizes, RiskStudy, RiskVariant};
use crate::Fault;
use crate::base::error::quote_text;
use crate::numeric::stats::TrainTestSplit;

/// One sample in this many is in the test set.
const TEST_SET_STRIDE: usize = 5;
/// Every inner fold of the cross-validation needs cases and controls.
const MIN_GROUP_SIZE: u32 = 10;
/// The regression needs O(samples x variants) memory and O(samples x variants²) time.
const MAX_VARIANTS: usize = 500;
const MAX_GENOTYPES: u64 = 50_000_000;
const MAX_SAMPLES: u64 = 5_000_000;

/// The allele counts of one variant in one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AlleleCounts {
    /// The count of the risk-increasing allele.
    pub risk: u64,
    /// The count of the other allele.
    pub other: u64,
}

impl AlleleCounts {
    fn from_frequency(sample_count: u32, risk_frequency: f64) -> Self {
        let total = 2 * u64::from(sample_count);
        // The factor keeps 2000 x 0.35 at 700, although its `f64` product is slightly larger.
        let risk = total.min((total as f64 * risk_frequency * (1.0 - 1e-13)).ceil() as u64);
        Self { risk, other: total - risk }
    }
}

impl RiskVariant {
    /// The allele counts in controls and in cases, as Patron et al. define them.
    pub fn compute_allele_counts(&self, sizes: GroupSizes) -> [AlleleCounts; 2] {
        let allele = self.get_risk_allele();
        let controls = AlleleCounts::from_frequency(sizes.controls, allele.frequency);
        let odds = allele.odds_ratio * controls.risk as f64;
        [controls, AlleleCounts::from_frequency(sizes.cases, odds / (controls.other as f64 + odds))]
    }

    /// Shuffles each group's alleles, and returns the feature of each sample.
    fn sample_features(&self, sizes: GroupSizes, seed: u64) -> Vec<u8> {
        let mut random = Random::seed_from_u64(seed);
        let feature_values = self.coding.get_feature_values();
        let mut features = Vec::new();
        for AlleleCounts { risk, other } in self.compute_allele_counts(sizes) {
            let mut alleles = [vec![1u8; risk as usize], vec![0; other as usize]].concat();
            alleles.shuffle(&mut random);
            features.extend(alleles.as_chunks().0.iter().map(|[a, b]| feature_values[usize::from(a + b)]));
        }
        features
    }
}

/// Simulated samples, with the controls first.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Population {
    /// The status of each sample: 0 for a control and 1 for a case.
    pub y: Vec<f64>,
    /// For each variant, the feature of each sample, which is coded from its risk-allele count.
    pub features: Vec<Vec<u8>>,
    /// The indices of the training samples.
    pub train: Vec<u32>,
    /// The indices of the test samples, ascending.
    pub test: Vec<u32>,
}

impl Population {
    /// Returns the group sizes of `study`, or why it cannot be simulated.
    pub(super) fn validate_study(study: &RiskStudy) -> Result<GroupSizes, Fault> {
        let name = quote_text(study.name.as_bytes());
        let sizes = study
            .sizes
            .filter(|sizes| sizes.cases.min(sizes.controls) >= MIN_GROUP_SIZE)
            .ok_or_else(|| {
                let problem = format!(
                    "simulating study {name} needs at least {MIN_GROUP_SIZE} cases and controls each"
                );
                Fault::new(problem, "Give case_size and control_size columns, or `cases` and `controls`")
            })?;
        let sample_count = sizes.sample_count();
        let variant_count = study.variants.len();
        let genotype_count = sample_count * variant_count as u64;
        if variant_count > MAX_VARIANTS || sample_count > MAX_SAMPLES || genotype_count > MAX_GENOTYPES {
            let problem = format!(
                "study {name} has {sample_count} samples and {variant_count} variants, but a simulation \
                 takes at most {MAX_SAMPLES} samples, {MAX_VARIANTS} variants and {MAX_GENOTYPES} genotypes"
            );
            return Err(Fault::new(
                problem,
                "Omit `simulate` for the exact curve, or lower `cases` and `controls`",
            ));
        }
        Ok(sizes)
    }

    /// Simulates `study`. The result depends only on `seed` and on the study's frequencies, odds ratios,
    /// codings and group sizes.
    ///
    /// # Errors
    /// If the study has no group sizes, or is too small or too large to simulate.
    pub fn new(study: &RiskStudy, mut seed: u64) -> Result<Self, Fault> {
        let sizes = Self::validate_study(study)?;
        // Each variant has its own shuffle, because a shared one would put them in LD.
        let mut seeds = Vec::new();
        for variant in &study.variants {
            let variant_bits = variant.frequency.to_bits().rotate_left(32) ^ variant.odds_ratio.to_bits();
            seed = Random::seed_from_u64(seed ^ variant_bits).next_u64();
            seeds.push(seed);
        }
        let variants = study.variants.par_iter().zip(seeds);
        let features = variants.map(|(variant, seed)| variant.sample_features(sizes, seed)).collect();
        let y = [vec![0.0; sizes.controls as usize], vec![1.0; sizes.cases as usize]].concat();
        // The samples are in random order, so every fifth sample is a random fifth.
        let sample_indices = Vec::from_iter(0..y.len() as u32);
        let TrainTestSplit { train, test } = TrainTestSplit::new(&y, &sample_indices, 0, TEST_SET_STRIDE);
        Ok(Self { y, features, train, test })
    }
}
