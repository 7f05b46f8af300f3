//! Simulates a cohort one region at a time, with weights, a trait and a GWAS.

use rand::RngExt;

use super::experiment::Phenotypes;
use super::genetics::{SimulatedEstimate, simulate_genetics};
use super::genotype_files::{EncodedRegion, GenotypeFiles};
use super::region::Region;
use super::{CohortDesign, RngStream, draw_normal};
use crate::base::parallel::map_in_order;
use crate::base::variant::Variants;
use crate::io::writer::Outputs;
use crate::{Context, Result};

/// The 80th percentile of the standard normal distribution, so that a fifth of the samples are cases.
const CASE_THRESHOLD: f64 = 0.841_621_233_572_914;

/// Consecutive variants, with one element per variant in each other field.
#[non_exhaustive]
pub struct SimulatedRegion {
    /// The variants.
    pub variants: Variants,
    /// The population frequency of ALT.
    pub frequencies: Vec<f64>,
    /// Weights that are unrelated to the trait.
    pub weights: Vec<RandomWeights>,
    /// The GWAS results for ALT.
    pub estimates: Vec<SimulatedEstimate>,
}

/// One variant's weight in each score, from a Laplace distribution, for a random effect allele.
pub struct RandomWeights {
    pub effect_is_alternate: bool,
    pub values: Vec<f64>,
}

fn draw_weights(design: &CohortDesign, region: &Region) -> Vec<RandomWeights> {
    let mut rng = design.create_rng(RngStream::Weights, region.first_variant);
    let draw_row = |_| {
        let effect_is_alternate = rng.random();
        let draw_weight = |_| {
            let draw = rng.sample::<f64, _>(rand_distr::Exp1) * if rng.random() { 1.0 } else { -1.0 };
            (draw * 1e6).round() / 1e8
        };
        RandomWeights { effect_is_alternate, values: (0..design.score_count).map(draw_weight).collect() }
    };
    (0..region.variant_count).map(draw_row).collect()
}

/// Writes the genotypes of `design` to `outputs`, and returns the phenotypes. Each region is passed to
/// `format` on any thread, and the results are passed to `sink` in order.
pub fn stream_cohort<T: Send>(
    design: &CohortDesign,
    outputs: &mut Outputs,
    format: impl Fn(&SimulatedRegion) -> T + Sync,
    mut sink: impl FnMut(T) -> Result<()> + Send,
    context: &Context<'_>,
) -> Result<Phenotypes> {
    design.validate()?;
    let mut files = GenotypeFiles::create(design, outputs)?;
    let mut values = vec![0.0; design.sample_count];
    let simulate = |region: Region| {
        let genotypes = region.simulate(design);
        let genetics = simulate_genetics(design, &region, &genotypes);
        let encoded = EncodedRegion::new(design, &genotypes.variants, genotypes.rows)?;
        let formatted = format(&SimulatedRegion {
            variants: genotypes.variants,
            frequencies: genotypes.frequencies,
            weights: draw_weights(design, &region),
            estimates: genetics.estimates,
        });
        Ok((region, encoded, genetics.values, formatted))
    };
    map_in_order(
        design.plan_regions().into_iter().map(Ok),
        simulate,
        |(region, encoded, genetic, formatted)| {
            context.report_progress(
                "simulating",
                region.indices().end as u64,
                design.variant_count as u64,
            )?;
            files.append(&encoded)?;
            for (value, genetic) in values.iter_mut().zip(genetic) {
                *value += genetic;
            }
            sink(formatted)
        },
    )?;
    files.finish(outputs)?;

    // Environmental noise brings the trait's variance to about 1.
    let rng = &mut design.create_rng(RngStream::Environment, 0);
    for value in &mut values {
        *value += (1.0 - design.heritability).sqrt() * draw_normal(rng);
    }
    Ok(Phenotypes { is_case: values.iter().map(|&value| Some(value > CASE_THRESHOLD)).collect(), values })
}
