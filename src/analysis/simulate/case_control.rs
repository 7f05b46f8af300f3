//! Cases and controls with independent variants (Song et al. 2020). Genotypes are drawn conditional on case
//! status, so a rare disease costs no more to simulate than a common one.

use std::ops::Range;

use rand::RngExt;
use rand_distr::Beta;

use super::genome::RegionRows;
use super::region::{Region, write_calls};
use super::{CohortDesign, Experiment, Genome, Phenotypes, Random, RngStream, draw_normal};
use crate::base::variant::Variants;
use crate::{Context, Fault, Result};

/// The distribution of allele frequencies between 0.05 and 0.95.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum FrequencyDistribution {
    /// Uniform.
    #[default]
    Uniform,
    /// Beta(0.8, 0.8), which is denser near both ends.
    Beta,
}

impl FrequencyDistribution {
    fn draw_frequency(self, rng: &mut Random) -> f64 {
        let fraction = match self {
            Self::Uniform => rng.random(),
            Self::Beta => rng.sample(Beta::new(0.8, 0.8).expect("the shapes are positive")),
        };
        0.05 + 0.9 * fraction
    }
}

/// The parameters of a GWAS, and of a cohort of which half are cases. The defaults are those of the paper.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CaseControlDesign {
    /// The sample size of the GWAS.
    pub gwas_sample_count: usize,
    /// The controls per case in the GWAS.
    pub control_ratio: f64,
    /// Each variant's probability of being causal.
    pub causal_fraction: f64,
    /// The variance of a causal variant's log odds ratio per standard deviation of its dosage.
    pub effect_variance: f64,
    /// The fraction of the population that are cases.
    pub prevalence: f64,
    /// The allele frequencies of the GWAS population.
    pub frequencies: FrequencyDistribution,
    /// If set, the cohort's population has independent allele frequencies from this distribution.
    pub cohort_frequencies: Option<FrequencyDistribution>,
    /// The variance of the noise added to each effect in the cohort, as a multiple of `effect_variance`.
    pub effect_shift: f64,
}

impl Default for CaseControlDesign {
    fn default() -> Self {
        Self {
            gwas_sample_count: 2000,
            control_ratio: 1.0,
            causal_fraction: 0.1,
            // The paper's z-scores have means of variance 0.001 N, and a z-score is sqrt(N) / 2 times this effect.
            effect_variance: 0.004,
            prevalence: 0.01,
            frequencies: FrequencyDistribution::Uniform,
            cohort_frequencies: None,
            effect_shift: 0.0,
        }
    }
}

/// A causal variant, with its effect and frequency in the cohort's population.
struct CausalVariant {
    variant: usize,
    effect: f64,
    frequency: f64,
}

impl CaseControlDesign {
    /// Simulates the samples of the GWAS, followed by the cohort's. Only the format, the seed and the sizes
    /// of `design` are used, and its `sample_count` includes both groups.
    pub fn simulate(&self, design: &CohortDesign, context: &Context<'_>) -> Result<(Genome, Experiment)> {
        let gwas_count = self.gwas_sample_count;
        let sample_count = design.sample_count;
        let gwas_case_count = (gwas_count as f64 / (1.0 + self.control_ratio)).round() as usize;
        let gwas_cases = gwas_count.saturating_sub(gwas_case_count)..gwas_count;
        let cohort_cases = gwas_count.midpoint(sample_count)..sample_count;
        let groups = [0..gwas_cases.start, gwas_cases, gwas_count..cohort_cases.start, cohort_cases];
        if groups.iter().any(Range::is_empty) {
            let remedy = "Increase `samples` or `gwas_samples`, or change `control_ratio`";
            return Err(Fault::new("the GWAS and the cohort each need a case and a control", remedy).into());
        }
        let (genome, causal) =
            Genome::from_regions(design, |region| self.simulate_region(design, region, &groups), context)?;
        let matches = &genome.scan.panel.matches;
        let get_status = |sample| Some(groups[1].contains(&sample) || groups[3].contains(&sample));
        let experiment = Experiment {
            effects: causal.iter().map(|causal| matches[causal.variant].with_weight(causal.effect)).collect(),
            frequencies: causal.iter().map(|causal| causal.frequency).collect(),
            priority: Vec::new(),
            phenotypes: Phenotypes {
                values: Vec::new(),
                is_case: (0..sample_count).map(get_status).collect(),
            },
            is_binary: true,
            in_gwas: (0..sample_count).map(|sample| sample < gwas_count).collect(),
        };
        Ok((genome, experiment))
    }

    /// `groups` has the controls and the cases of the GWAS, and then those of the cohort.
    fn simulate_region(
        &self,
        design: &CohortDesign,
        region: &Region,
        groups: &[Range<usize>; 4],
    ) -> RegionRows<CausalVariant> {
        let layout_rng = &mut design.create_rng(RngStream::Layout, 1 + region.first_variant);
        let frequency_rng = &mut design.create_rng(RngStream::Frequencies, 2 * region.first_variant);
        let cohort_rng = &mut design.create_rng(RngStream::Frequencies, 2 * region.first_variant + 1);
        let effect_rng = &mut design.create_rng(RngStream::Effects, region.first_variant);
        let haplotype_rng = &mut design.create_rng(RngStream::Haplotypes, region.first_variant);
        let mut variants = Variants::default();
        let mut rows = vec![0; region.variant_count * design.count_row_bytes()];
        let mut causal = Vec::new();
        for (offset, row) in rows.chunks_mut(design.count_row_bytes()).enumerate() {
            region.add_variant(&mut variants, offset, layout_rng);
            let frequency = self.frequencies.draw_frequency(frequency_rng);
            let cohort_frequency =
                self.cohort_frequencies.map_or(frequency, |cohort| cohort.draw_frequency(cohort_rng));
            let [mut effect, mut cohort_effect] = [0.0; 2];
            if effect_rng.random::<f64>() < self.causal_fraction {
                let sd = (self.effect_variance / (2.0 * frequency * (1.0 - frequency))).sqrt();
                effect = sd * draw_normal(effect_rng);
                cohort_effect = effect + self.effect_shift.sqrt() * (sd * draw_normal(effect_rng));
                let variant = region.first_variant + offset;
                causal.push(CausalVariant { variant, effect: cohort_effect, frequency: cohort_frequency });
            }
            let probabilities = [
                self.solve_frequencies_by_status(frequency, effect),
                self.solve_frequencies_by_status(cohort_frequency, cohort_effect),
            ];
            let mut haplotypes = vec![0; design.sample_count.div_ceil(32)];
            for (group, &probability) in groups.iter().zip(probabilities.as_flattened()) {
                set_random_bits(&mut haplotypes, 2 * group.start..2 * group.end, probability, haplotype_rng);
            }
            write_calls(haplotypes, design.sample_count, row);
        }
        RegionRows { variants, rows, causal }
    }

    /// The frequencies in controls and in cases that have the log odds ratio `effect` and the mean `frequency`.
    fn solve_frequencies_by_status(&self, frequency: f64, effect: f64) -> [f64; 2] {
        if effect == 0.0 {
            return [frequency; 2];
        }
        let odds_ratio = libm::exp(effect.clamp(-30.0, 30.0));
        let get_case_frequency =
            |controls: f64| odds_ratio * controls / (1.0 - controls + odds_ratio * controls);
        let mut low = 0.0;
        let mut high = 1.0;
        for _ in 0..40 {
            let middle = f64::midpoint(low, high);
            let mean = self.prevalence * get_case_frequency(middle) + (1.0 - self.prevalence) * middle;
            if mean > frequency {
                high = middle;
            } else {
                low = middle;
            }
        }
        [low, get_case_frequency(low)]
    }
}

/// Sets each of `bits` in `words` with `probability`, rounded to 16 binary digits.
///
/// OR with a random word moves the probability of all 64 bits halfway to 1, and AND moves it halfway to 0.
fn set_random_bits(words: &mut [u64], bits: Range<usize>, probability: f64, rng: &mut Random) {
    let digits = ((probability * 65_536.0).round() as u64).min(65_535);
    let low_mask = |bit: usize| u64::MAX.unbounded_shr(64 - bit.min(64) as u32);
    for (index, word) in words.iter_mut().enumerate().take(bits.end.div_ceil(64)).skip(bits.start / 64) {
        let drawn = (0..16).fold(0, |drawn: u64, digit| {
            let uniform_bits: u64 = rng.random();
            drawn & uniform_bits | (drawn | uniform_bits) & (digits >> digit & 1).wrapping_neg()
        });
        *word |= drawn & low_mask(bits.end - 64 * index) & !low_mask(bits.start.saturating_sub(64 * index));
    }
}
