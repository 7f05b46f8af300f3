//! `genoscore gwas`.

use std::collections::BTreeMap;

use crate::Result;
use crate::analysis::association::scan;
use crate::command::arguments::cohort::CohortArguments;
use crate::command::arguments::study::{StudyArguments, find_sample_file};
use crate::command::run::{Request, RunContext};
use crate::command::usage::UsageError;
use crate::export::output::association::GwasTable;
use crate::io::study::Study;
use crate::io::writer::Outputs;

/// ln(5e-8), the threshold of genome-wide significance.
const SIGNIFICANT_LN_P: f64 = -16.811_242_831_518_264;

#[derive(clap::Args, serde::Deserialize)]
pub struct GwasRequest {
    #[command(flatten)]
    cohort: CohortArguments,
    #[command(flatten)]
    study: StudyArguments,
}

#[derive(Default, serde::Serialize)]
struct Counts {
    samples: usize,
    cases: Option<usize>,
    variants: usize,
    significant: usize,
    on_y_or_mt: usize,
    notes: BTreeMap<&'static str, usize>,
}

impl Request for GwasRequest {
    fn validate(&self) -> Result<(), UsageError> {
        self.cohort.validate("geno")
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let mut cohort = self.cohort.open(run.context)?;
        let mut outputs = run.create_outputs([self.cohort.list_inputs(&cohort), self.study.list_inputs()])?;
        let study =
            Study::read(cohort.samples(), find_sample_file(&cohort), &self.study.to_files(), run.context)?;
        run.end_step("read");

        let mut table = GwasTable::create(&outputs, study.is_binary())?;
        let mut counts =
            Counts { samples: study.sample_count(), cases: study.count_cases(), ..Counts::default() };
        counts.on_y_or_mt = scan(&mut cohort, &study, run.context, |variants, indices, results| {
            counts.variants += results.len();
            for result in results {
                counts.significant +=
                    usize::from(result.effect.is_ok_and(|effect| effect.p.ln < SIGNIFICANT_LN_P));
                if let Some(note) = result.get_note() {
                    *counts.notes.entry(note).or_default() += 1;
                }
            }
            table.append(variants, indices, results)
        })?;
        table.finish(&mut outputs)?;
        run.end_step("test");

        let model = if study.is_binary() { "Logistic" } else { "Linear" };
        run.note(format!(
            "{model} regression on {} variants: {} have p < 5e-8.",
            counts.variants, counts.significant
        ));
        for (note, count) in &counts.notes {
            run.note(format!("  {count} have the note '{note}'."));
        }
        if counts.on_y_or_mt > 0 {
            run.note(format!("{} variants on Y or MT are excluded.", counts.on_y_or_mt));
        }
        run.record("policies", self.study.get_policies(&study));
        run.record("counts", counts);
        Ok(outputs)
    }
}
