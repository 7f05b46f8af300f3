//! `genoscore demo`.

use std::path::Path;

use super::compare::CompareRequest;
use crate::analysis::simulate::{CausalCandidates, CohortDesign, Genome, TraitDesign};
use crate::command::deserialize::{OptionMap, OptionValue};
use crate::command::run::{Request, RunContext, create_temp_directory};
use crate::export::output::simulation::write_experiment;
use crate::io::writer::Outputs;
use crate::{Context, Result};

const COHORT_SIZE: usize = 4000;
const GWAS_SIZE: usize = 4000;
const VARIANT_COUNT: usize = 8000;

#[derive(clap::Args)]
pub struct DemoRequest {
    /// The random seed of the simulation and the folds
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
}

impl Request for DemoRequest {
    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        // Detects an output conflict before the simulation.
        run.create_outputs([])?;
        let directory = create_temp_directory(&run.context.temp_dir)?;
        let prefix = directory.path().join("simulated");
        let causal_count = simulate_study(&prefix, self.seed, run.context)?;
        run.note(format!(
            "Simulated a disease with {causal_count} causal variants among {VARIANT_COUNT}, a GWAS of {GWAS_SIZE} \
             samples, and a cohort of {COHORT_SIZE} others."
        ));
        run.end_step("simulate");

        let outputs = build_compare_request(&prefix, self.seed).run(run)?;
        run.note(format!("The report is {}. Open it in a browser.", outputs.path("html").display()));
        Ok(outputs)
    }
}

/// Writes the design of Shi et al. (2016) with a binary trait, and returns its number of causal variants.
fn simulate_study(prefix: &Path, seed: u64, context: &Context<'_>) -> Result<usize> {
    let design = CohortDesign { seed, ..CohortDesign::new(COHORT_SIZE + GWAS_SIZE, VARIANT_COUNT) };
    let genome = Genome::simulate(&design, context)?;
    let candidates = CausalCandidates::find_pruned(&genome, seed, context)?;
    let disease = TraitDesign { prevalence: 0.3, is_binary: true, ..TraitDesign::shi() };
    let experiment = disease.draw_trait(&candidates, GWAS_SIZE, seed, context)?;
    let mut outputs = Outputs::new(prefix, [])?.without_sync();
    write_experiment(&experiment, &genome, &mut outputs, context)?;
    outputs.commit()?;
    Ok(experiment.effects.len())
}

/// Every option other than the inputs and the seed keeps its default.
fn build_compare_request(prefix: &Path, seed: u64) -> CompareRequest {
    let mut options = OptionMap::new::<CompareRequest>();
    let mut set_option = |name, text| options.insert(name, vec![OptionValue::Text(text)]);
    set_option("pheno_name", "CASE".into());
    set_option("seed", seed.to_string().into());
    for (name, suffix) in
        [("geno", "bed"), ("gwas", "gwas.tsv"), ("pheno", "pheno.tsv"), ("priority", "priority.txt")]
    {
        set_option(name, prefix.with_added_extension(suffix).into());
    }
    options.deserialize().expect("the options are valid")
}
