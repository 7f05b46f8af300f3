//! `genoscore simulate`.

mod trait_design;

use clap::Arg;
use serde::Serialize;
use trait_design::{DesignName, TraitArguments};

use crate::analysis::simulate::{
    CausalCandidates, CohortDesign, Experiment, Genome, SampleGroup, SimulatedFormat,
};
use crate::command::arguments::cohort::{CohortArguments, GENOTYPES_GROUP};
use crate::command::run::{Request, RunContext};
use crate::command::usage::UsageError;
use crate::command::values::{Count, Fraction, get_value_name};
use crate::export::output::simulation::{write_cohort, write_experiment};
use crate::io::genotype::Cohort;
use crate::io::writer::Outputs;
use crate::{Context, Result};

/// The default GWAS size with a design. It is smaller than without one, since its genotypes are simulated.
const DESIGN_GWAS_SIZE: usize = 10_000;

#[derive(clap::Args)]
#[command(mut_args(restrict_to_genotype_source), mut_group(GENOTYPES_GROUP, |group| group.required(false)))]
pub struct SimulateRequest {
    /// The number of samples in the cohort
    #[arg(long = "samples", default_value = "1000", value_name = "N")]
    sample_count: Count<1, 20_000_000>,
    /// The number of variants
    #[arg(long, default_value = "10000", value_name = "N")]
    variants: Count<1, 1_000_000_000>,
    /// The number of autosomes over which the variants are distributed
    #[arg(long, default_value = "22", value_name = "N")]
    chromosomes: Count<1, 22>,
    /// The proportion of calls that are missing [default: 0.005]
    #[arg(long, value_name = "FRACTION")]
    missing_rate: Option<Fraction>,
    /// The number of weight columns in PREFIX.weights.tsv
    #[arg(long, default_value = "1", value_name = "N", conflicts_with = "design")]
    scores: Count<1, 65_535>,
    /// The number of GWAS samples, none of which is in the cohort [default: 100000; with --design 10000, or 2000 for song-independent; with --geno none]
    #[arg(long, value_name = "N")]
    gwas_samples: Option<Count<1>>,
    /// The genotype file's format
    #[arg(long, value_enum, default_value_t)]
    format: SimulatedFormat,
    /// The random seed
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    phenotype: TraitArguments,
    #[command(flatten)]
    cohort: CohortArguments,
}

/// Genotypes are either read or simulated. The name `samples` is taken by the number to simulate. These rules are
/// clap's, since only it can tell a default from a specified value, and Python has no `simulate`.
fn restrict_to_genotype_source(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "sample_count" | "variants" | "chromosomes" | "missing_rate" | "scores" | "format" => {
            arg.conflicts_with(GENOTYPES_GROUP)
        }
        "samples" => arg.long("join-samples").requires(GENOTYPES_GROUP),
        _ => arg,
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Policies<'a> {
    Cohort { seed: u64, missing_rate: f64 },
    Design { seed: u64, design: String, phenotype: &'a str },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Counts {
    Cohort { samples: usize, variants: usize, scores: usize },
    Design { samples: usize, gwas_samples: usize, variants: usize, causal: usize, priority: usize },
}

impl Request for SimulateRequest {
    fn validate(&self) -> Result<(), UsageError> {
        self.cohort.validate("geno")
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let has_genotypes = self.cohort.has_genotypes();
        let name = self.phenotype.design.or(has_genotypes.then_some(DesignName::Normal));
        let genotype_option = has_genotypes.then_some("geno").or(self.missing_rate.map(|_| "missing_rate"));
        self.phenotype.check_options(name, genotype_option)?;
        let mut cohort = self.cohort.open_if_specified(run.context)?;
        let mut outputs = run.create_outputs([self.cohort.list_inputs(&cohort)])?;
        let seed = self.seed;
        let Some(name) = name else {
            let design = self.to_cohort_design(0);
            write_cohort(&design, &mut outputs, run.context)?;
            run.record("policies", Policies::Cohort { seed, missing_rate: design.missing_rate });
            let counts = Counts::Cohort {
                samples: design.sample_count,
                variants: design.variant_count,
                scores: design.score_count,
            };
            run.record("counts", counts);
            return Ok(outputs);
        };
        let (genome, experiment) = self.simulate_design(name, cohort.as_mut(), run.context)?;
        run.end_step("simulate");
        write_experiment(&experiment, &genome, &mut outputs, run.context)?;

        let [samples, gwas_samples] =
            [SampleGroup::Cohort, SampleGroup::Gwas].map(|group| experiment.to_study(group).sample_count());
        let variants = genome.scan.panel.variants.len();
        let causal = experiment.effects.len();
        let phenotype = experiment.phenotype_name();
        run.note(format!(
            "{causal} of {variants} variants are causal. The cohort has {samples} samples with {phenotype}, and the \
             GWAS {gwas_samples}."
        ));
        run.record("policies", Policies::Design { seed, design: get_value_name(&name), phenotype });
        let priority = experiment.priority.len();
        run.record("counts", Counts::Design { samples, gwas_samples, variants, causal, priority });
        Ok(outputs)
    }
}

impl SimulateRequest {
    /// The design of the genotypes of the cohort, and of `extra_sample_count` more samples.
    fn to_cohort_design(&self, extra_sample_count: usize) -> CohortDesign {
        let defaults = CohortDesign::new(self.sample_count.0 + extra_sample_count, self.variants.0);
        CohortDesign {
            chromosome_count: self.chromosomes.0 as u8,
            missing_rate: self.missing_rate.map_or(defaults.missing_rate, f64::from),
            score_count: self.scores.0,
            heritability: self.phenotype.heritability.map_or(defaults.heritability, f64::from),
            causal_fraction: self.phenotype.causal.map_or(defaults.causal_fraction, f64::from),
            gwas_sample_count: self.gwas_samples.map_or(defaults.gwas_sample_count, |count| count.0),
            format: self.format,
            seed: self.seed,
            ..defaults
        }
    }

    /// Draws a trait on the genotypes of `cohort`, or on simulated ones.
    fn simulate_design(
        &self,
        name: DesignName,
        cohort: Option<&mut Cohort>,
        context: &Context<'_>,
    ) -> Result<(Genome, Experiment)> {
        let gwas_size = self.gwas_samples.map(|count| count.0);
        if name == DesignName::SongIndependent {
            let design = self.phenotype.to_case_control_design(gwas_size);
            return design.simulate(&self.to_cohort_design(design.gwas_sample_count), context);
        }
        let gwas_size = gwas_size.unwrap_or(if cohort.is_some() { 0 } else { DESIGN_GWAS_SIZE });
        let genome = match cohort {
            Some(cohort) => Genome::read(cohort, context)?,
            None => Genome::simulate(&self.to_cohort_design(gwas_size), context)?,
        };
        let design = self.phenotype.to_trait_design(name);
        let candidates = if name == DesignName::Shi || design.priority.is_some_and(|set| set.favors_ld) {
            CausalCandidates::find_pruned(&genome, self.seed, context)?
        } else {
            CausalCandidates::find_common(&genome, context)?
        };
        context.observer.note(&format!("{} variants may be causal.", candidates.len()));
        let experiment = design.draw_trait(&candidates, gwas_size, self.seed, context)?;
        Ok((genome, experiment))
    }
}
