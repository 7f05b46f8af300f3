//! `genoscore reproduce`.

use crate::Result;
use crate::analysis::simulate::Genome;
use crate::command::arguments::cohort::{CohortArguments, GENOTYPES_GROUP};
use crate::command::run::{JsonObject, Request, RunContext};
use crate::command::studies::{ClaimResult, ClaimStatus, ReproduceOptions, Simulation, StudySize, reproduce};
use crate::command::usage::UsageError;
use crate::command::values::{Count, get_value_name};
use crate::io::writer::Outputs;

#[derive(clap::Args)]
#[command(mut_group(GENOTYPES_GROUP, |group| group.required(false)))]
pub struct ReproduceRequest {
    /// The studies to run [default: all]
    #[arg(long, value_enum, num_args = 1.., value_delimiter = ',', value_name = "LIST")]
    study: Vec<Simulation>,
    /// The scale of the simulations
    #[arg(long, value_enum, default_value_t)]
    size: StudySize,
    /// The number of replicates of each setting [default: set by --size]
    #[arg(long, value_name = "N")]
    runs: Option<Count<2, 10_000>>,
    /// The random seed
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    cohort: CohortArguments,
}

#[derive(serde::Serialize)]
struct Policies {
    size: String,
    runs: Option<usize>,
    seed: u64,
}

impl Request for ReproduceRequest {
    fn validate(&self) -> Result<(), UsageError> {
        self.cohort.validate("geno")
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let Self { size, seed, .. } = *self;
        let mut cohort = self.cohort.open_if_specified(run.context)?;
        let mut outputs = run.create_outputs([self.cohort.list_inputs(&cohort)])?;
        let genome = cohort.as_mut().map(|cohort| Genome::read(cohort, run.context)).transpose()?;
        let run_count = self.runs.map(|count| count.0);
        let studies = if self.study.is_empty() { &Simulation::ALL[..] } else { &self.study };
        let results = reproduce(
            studies,
            ReproduceOptions { size, run_count, genome: genome.as_ref(), seed },
            run.context,
        )?;
        run.end_step("simulate");

        let claims = results.test_claims();
        for ClaimResult { study, claim, estimate, se, status, .. } in &claims {
            let se = se.map_or_default(|se| format!(", SE {se:.4}"));
            run.note(format!("{:9}  {}: {claim} ({estimate:+.4}{se}).", status.name(), study.name()));
        }
        run.record("policies", Policies { size: get_value_name(&size), runs: run_count, seed });
        let counts = [ClaimStatus::Holds, ClaimStatus::Fails, ClaimStatus::Undecided]
            .map(|status| (status.name(), claims.iter().filter(|claim| claim.status == status).count()));
        run.record("counts", JsonObject::from_iter(counts));
        results.write(&mut outputs)?;
        Ok(outputs)
    }
}
