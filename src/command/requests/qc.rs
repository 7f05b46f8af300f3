//! `genoscore qc`.

use serde::Serialize;

use crate::analysis::qc::{CaseStatus, QcOptions, assess_cohort};
use crate::command::arguments::cohort::CohortArguments;
use crate::command::arguments::list_files;
use crate::command::arguments::study::{PhenotypeArguments, find_sample_file};
use crate::command::run::{Request, RunContext};
use crate::command::usage::UsageError;
use crate::export::output::qc::{VariantTables, write_samples};
use crate::io::genotype::Cohort;
use crate::io::table::TableInput;
use crate::io::writer::Outputs;
use crate::{Fault, Result};

const PHENO_HELP: &str = "Case status, to test for differential missingness [default: the .fam or .psam, if it has \
                          cases and controls]";

#[derive(clap::Args, serde::Deserialize)]
#[command(mut_arg("pheno", |arg| arg.help(PHENO_HELP)))]
pub struct QcRequest {
    /// Also estimate each sample's inbreeding coefficient F
    #[arg(long)]
    inbreeding: bool,
    #[command(flatten)]
    phenotype: PhenotypeArguments,
    #[command(flatten)]
    cohort: CohortArguments,
}

#[derive(Serialize)]
struct Policies {
    phenotype: Option<String>,
    inbreeding: bool,
}

#[derive(Serialize)]
struct Counts {
    samples: usize,
    variants: u64,
    missing_calls: u64,
    passing_samples: usize,
    passing_variants: u64,
    ambiguous_ids: usize,
    cases: Option<usize>,
    controls: Option<usize>,
}

impl Request for QcRequest {
    fn validate(&self) -> Result<(), UsageError> {
        self.cohort.validate("geno")
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let inbreeding = self.inbreeding;
        let cohort_options = self.cohort.read_options(run.context)?;
        let mind = cohort_options.mind;
        let limits = cohort_options.filter.limits;
        let mut cohort = Cohort::open_unfiltered(&self.cohort.get_sources(), cohort_options, run.context)?;
        let mut outputs =
            run.create_outputs([self.cohort.list_inputs(&cohort), list_files(&self.phenotype.pheno)])?;
        let status = self.read_status(&cohort, run)?;
        run.end_step("read");

        let has_status = status.is_some();
        let options = QcOptions { mind, inbreeding, status };
        let create_tables = || VariantTables::create(&outputs, limits, has_status);
        let result = assess_cohort(&mut cohort, options, run.context, create_tables, VariantTables::append)?;
        run.end_step("measure");
        run.failures.extend(result.check_variants_pass().err().map(Into::into));
        write_samples(&mut outputs, &result.samples, &result.sample_metrics, mind, inbreeding)?;
        let ambiguous_ids = result.variant_sink.finish(&mut outputs)?;
        if ambiguous_ids > 0 {
            run.warn(format!(
                "{ambiguous_ids} variants that pass share their ID with one that fails, so the list for `extract` has \
                 neither. To keep them, pass the filters directly to the next command, or make the IDs unique."
            ));
        }

        let group_sizes = result.status.as_ref().map(CaseStatus::count_groups);
        run.record("policies", Policies { phenotype: result.status.map(|status| status.name), inbreeding });
        let counts = Counts {
            samples: result.samples.len(),
            variants: result.filter_counts.tested_count,
            missing_calls: result.missing_call_count,
            passing_samples: cohort.samples().len(),
            passing_variants: result.filter_counts.tested_count - result.filter_counts.count_removed(),
            ambiguous_ids,
            cases: group_sizes.map(|[cases, _]| cases),
            controls: group_sizes.map(|[_, controls]| controls),
        };
        run.record("counts", counts);
        Ok(outputs)
    }
}

impl QcRequest {
    fn read_status(&self, cohort: &Cohort, run: &RunContext<'_>) -> Result<Option<CaseStatus>> {
        let PhenotypeArguments { pheno, pheno_name, missing_codes } = &self.phenotype;
        let Some(table) = pheno.clone().or_else(|| find_sample_file(cohort).map(TableInput::from)) else {
            return match pheno_name {
                Some(_) => {
                    Err(Fault::new("`pheno_name` has no table to select from", "Specify `pheno`").into())
                }
                None => Ok(None),
            };
        };
        let status = CaseStatus::read(
            table,
            pheno.is_none(),
            pheno_name.as_ref(),
            missing_codes,
            cohort.samples(),
            run.context,
        );
        // A .fam need not have cases and controls.
        if status.is_err() && pheno.is_none() && pheno_name.is_none() {
            return Ok(None);
        }
        let status = status?;
        let [cases, controls] = status.count_groups();
        run.note(format!(
            "Comparing the missing calls of {cases} cases and {controls} controls ({}).",
            status.name
        ));
        Ok(Some(status))
    }
}
