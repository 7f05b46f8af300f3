//! `genoscore clump`.

use crate::Result;
use crate::analysis::clumping::ClumpingOptions;
use crate::command::arguments::clumping::{ClumpingArguments, list_reference_inputs, run_clumping};
use crate::command::arguments::cohort::CohortArguments;
use crate::command::arguments::gwas::{GwasArguments, RequiredStatistics};
use crate::command::arguments::list_files;
use crate::command::run::{Request, RunContext};
use crate::command::usage::UsageError;
use crate::export::output::clumps;
use crate::io::writer::Outputs;

#[derive(clap::Args, serde::Deserialize)]
pub struct ClumpRequest {
    #[command(flatten)]
    cohort: CohortArguments,
    #[command(flatten)]
    gwas: GwasArguments,
    #[command(flatten)]
    clumping: ClumpingArguments,
}

impl Request for ClumpRequest {
    fn validate(&self) -> Result<(), UsageError> {
        self.cohort.validate("geno")?;
        self.gwas.validate()
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let mut cohort = self.cohort.open(run.context)?;
        let mut reference = self.clumping.open_reference(self.cohort.field, run.context)?;
        let inputs = [
            self.cohort.list_inputs(&cohort),
            list_reference_inputs(&reference),
            list_files([&self.gwas.gwas]),
        ];
        let mut outputs = run.create_outputs(inputs)?;
        let gwas = self.gwas.read(RequiredStatistics::PValues, run)?;
        let options = ClumpingOptions { allow_cohort_subset: true, ..self.clumping.to_options() };
        let clumping = run_clumping(&mut cohort, reference.as_mut(), &gwas, &options, run)?;
        clumps::write_clumps(&mut outputs, &gwas, &clumping)?;
        Ok(outputs)
    }
}
