//! A trait on one region's variants: the cohort's genetic values, and a GWAS of independent samples.
//!
//! The GWAS is drawn from its sampling distribution, `z ~ N(sqrt(n) R beta, R)`, without simulating its
//! genotypes. A haplotype's founder is a Markov chain along the region, so R is determined by the founders'
//! alleles and the probability of keeping the same founder over each distance.

use rand::RngExt;

use super::region::{FOUNDER_COUNT, Region, RegionGenotypes, SWITCH_RATE};
use super::{CohortDesign, RngStream, draw_normal};
use crate::numeric::kernel::get_code;
use crate::numeric::linalg::dot;
use crate::numeric::stats::{PValue, normal};

pub struct SimulatedEstimate {
    pub beta: f64,
    pub se: f64,
    pub p: PValue,
}

pub struct RegionGenetics {
    /// The region's contribution to each sample's trait. Empty if it has no causal variant.
    pub values: Vec<f64>,
    pub estimates: Vec<SimulatedEstimate>,
}

/// The standard deviation of a dosage in Hardy-Weinberg equilibrium.
fn compute_dosage_sd(frequency: f64) -> f64 {
    (2.0 * frequency * (1.0 - frequency)).sqrt()
}

/// A vector for each variant. The dot product of two is their correlation if no haplotype switches founder.
fn compute_loadings(genotypes: &RegionGenotypes) -> Vec<[f64; FOUNDER_COUNT]> {
    let compute_loading = |(&carriers, &frequency): (&u32, &f64)| {
        std::array::from_fn(|founder| {
            let scale = (genotypes.founder_frequencies[founder] / (frequency * (1.0 - frequency))).sqrt();
            (f64::from(carriers >> founder & 1) - frequency) * scale
        })
    };
    genotypes.carriers.iter().zip(&genotypes.frequencies).map(compute_loading).collect()
}

pub fn simulate_genetics(
    design: &CohortDesign,
    region: &Region,
    genotypes: &RegionGenotypes,
) -> RegionGenetics {
    let rng = &mut design.create_rng(RngStream::Effects, region.first_variant);
    let effect_sd = (design.heritability / (design.causal_fraction * design.variant_count as f64)).sqrt();
    let draw_effect =
        |variant| rng.random_bool(design.causal_fraction).then(|| (variant, effect_sd * draw_normal(rng)));
    let effects: Vec<(usize, f64)> = (0..region.variant_count).filter_map(draw_effect).collect();

    let mut values = vec![0.0; if effects.is_empty() { 0 } else { design.sample_count }];
    for &(variant, effect) in &effects {
        let row = &genotypes.rows[variant * design.count_row_bytes()..];
        let frequency = genotypes.frequencies[variant];
        let by_code = [2.0, 2.0 * frequency, 1.0, 0.0]
            .map(|dosage| effect * (dosage - 2.0 * frequency) / compute_dosage_sd(frequency));
        for (sample, value) in values.iter_mut().enumerate() {
            *value += by_code[usize::from(get_code(row, sample))];
        }
    }

    let loadings = compute_loadings(genotypes);
    let retention = libm::exp(-SWITCH_RATE);
    let sqrt_n = (design.gwas_sample_count as f64).sqrt();
    let mut noise: [f64; FOUNDER_COUNT] = std::array::from_fn(|_| draw_normal(rng));
    let mut estimates = Vec::new();
    for (index, &frequency) in genotypes.frequencies.iter().enumerate() {
        let get_tagged_effect = |&(causal, effect): &(usize, f64)| {
            let decay = libm::exp(-SWITCH_RATE * index.abs_diff(causal) as f64);
            effect * dot(&loadings[index], &loadings[causal]) * decay
        };
        let z = sqrt_n * effects.iter().map(get_tagged_effect).sum::<f64>() + dot(&loadings[index], &noise);
        for noise in &mut noise {
            *noise = retention * *noise + (1.0 - retention * retention).sqrt() * draw_normal(rng);
        }
        let se = 1.0 / (sqrt_n * compute_dosage_sd(frequency));
        estimates.push(SimulatedEstimate { beta: z * se, se, p: PValue { ln: normal::z_to_ln_p(z) } });
    }
    RegionGenetics { values, estimates }
}
