//! Seeded synthetic cohorts and traits. A design gives the same files for any thread count.
//!
//! [`stream_cohort`] simulates a cohort of any size, and draws its GWAS from the sampling distribution. An
//! [`Experiment`] is a trait on a [`Genome`], simulated or real, whose GWAS is computed from some of its samples.

mod candidates;
mod case_control;
mod experiment;
mod genetics;
mod genome;
mod genotype_files;
mod phenotype;
mod region;
mod stream;

pub use candidates::CausalCandidates;
pub use case_control::{CaseControlDesign, FrequencyDistribution};
pub use experiment::{Experiment, Phenotypes, SampleGroup};
pub use genome::Genome;
pub use genotype_files::SimulatedFormat;
pub use phenotype::{EffectCalibration, PriorityDesign, TraitDesign};
pub use stream::{SimulatedRegion, stream_cohort};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use self::region::Region;
use crate::Fault;
use crate::base::sample::{Sample, Samples};

/// The parameters of a simulated cohort.
#[derive(Clone, Debug)]
pub struct CohortDesign {
    /// The number of samples.
    pub sample_count: usize,
    /// The number of variants, divided evenly among the chromosomes.
    pub variant_count: usize,
    /// The number of autosomes, from 1 to 22.
    pub chromosome_count: u8,
    /// The fraction of calls that are missing.
    pub missing_rate: f64,
    /// The number of weight columns.
    pub score_count: usize,
    /// The fraction of the trait's variance that is genetic.
    pub heritability: f64,
    /// The fraction of variants that affect the trait.
    pub causal_fraction: f64,
    /// The sample size of the GWAS, which does not overlap the cohort.
    pub gwas_sample_count: usize,
    /// The genotype file's format.
    pub format: SimulatedFormat,
    /// The random seed.
    pub seed: u64,
}

/// An independent stream of random numbers. Each use has its own, so that changing one option does not change
/// the draws of another.
#[derive(Clone, Copy)]
pub(crate) enum RngStream {
    Layout,
    Haplotypes,
    Missing,
    Weights,
    Sexes,
    Effects,
    Environment,
    Pruning,
    Priority,
    Ascertainment,
    Split,
    Frequencies,
    Runs,
}

impl RngStream {
    pub(crate) fn create_rng(self, seed: u64, index: usize) -> Random {
        let base: u64 = Random::seed_from_u64(seed).random();
        Random::seed_from_u64(base ^ ((self as u64) << 56 | index as u64))
    }
}

fn format_sample_id(index: usize) -> String {
    format!("S{}", index + 1)
}

/// A standard normal variate.
fn draw_normal(rng: &mut Random) -> f64 {
    rng.sample(rand_distr::StandardNormal)
}

impl CohortDesign {
    /// A .bed cohort on 22 chromosomes with 0.5% missing calls and one score, and a trait with a heritability
    /// of 0.4 and 1% causal variants.
    pub fn new(sample_count: usize, variant_count: usize) -> Self {
        Self {
            sample_count,
            variant_count,
            chromosome_count: 22,
            missing_rate: 0.005,
            score_count: 1,
            heritability: 0.4,
            causal_fraction: 0.01,
            gwas_sample_count: 100_000,
            format: SimulatedFormat::Bed,
            seed: 1,
        }
    }

    fn create_rng(&self, stream: RngStream, index: usize) -> Random {
        stream.create_rng(self.seed, index)
    }

    /// The samples, whose FID and IID are both `S1`, `S2` and so on.
    pub(crate) fn list_samples(&self) -> Samples {
        let mut samples = Samples::default();
        for id in (0..self.sample_count).map(format_sample_id) {
            samples.push(Sample { fid: id.as_bytes(), iid: id.as_bytes(), ..Sample::default() });
        }
        samples
    }

    fn count_row_bytes(&self) -> usize {
        self.sample_count.div_ceil(4)
    }

    fn validate(&self) -> Result<(), Fault> {
        let Self { sample_count, variant_count, missing_rate, .. } = *self;
        (sample_count > 0 && variant_count > 0 && (0.0..1.0).contains(&missing_rate)).ok_or_else(|| {
            let sizes = format!("{sample_count} samples and {variant_count} variants");
            let problem = format!("the design has no calls: {sizes} with a missing rate of {missing_rate}");
            Fault::new(problem, "Set `samples` and `variants` above 0, and `missing_rate` below 1")
        })
    }

    /// Divides the genome into regions, between which there is no LD.
    fn plan_regions(&self) -> Vec<Region> {
        let mut rng = self.create_rng(RngStream::Layout, 0);
        let mut regions = Vec::new();
        let chromosome_count = self.chromosome_count.clamp(1, 22);
        let get_start =
            |chromosome: u8| usize::from(chromosome) * self.variant_count / usize::from(chromosome_count);
        for chromosome in 1..=chromosome_count {
            let start = get_start(chromosome - 1);
            let end = get_start(chromosome);
            // One variant per 3 kb, or more where the chromosome would exceed 240 Mb.
            let spacing = (240_000_000 / (end - start).max(1)).clamp(1, 3000) as u32;
            let mut first_variant = start;
            while first_variant < end {
                let variant_count = rng.random_range(10..=90).min(end - first_variant);
                let first_pos = 1 + (first_variant - start) as u32 * spacing;
                regions.push(Region { chromosome, first_variant, variant_count, first_pos, spacing });
                first_variant += variant_count;
            }
        }
        regions
    }
}
