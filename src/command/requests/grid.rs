//! `genoscore grid`.

use crate::analysis::grid::{
    CellThresholds, Grid, GridOptions, SearchInput, Thresholds, Validation, compute_clamped_r2, search,
    write_partial,
};
use crate::command::arguments::clumping::run_clumping;
use crate::command::arguments::gwas::{GwasArguments, RequiredStatistics};
use crate::command::arguments::search::{
    AccuracyRecord, OverlapRecord, SearchArguments, SearchSetup, format_accuracy, report_overlap,
};
use crate::command::arguments::shard::ShardArguments;
use crate::command::run::{Request, RunContext};
use crate::command::usage::UsageError;
use crate::export::output::weights::ScoringMetadata;
use crate::export::output::{self, clumps};
use crate::export::report::{self, MethodComparison, PrimaryResult};
use crate::io::writer::Outputs;
use crate::{Fault, Result};

#[derive(clap::Args, serde::Deserialize)]
pub struct GridRequest {
    #[command(flatten)]
    gwas: GwasArguments,
    #[command(flatten)]
    search: SearchArguments,
    /// The samples on which each fold's threshold is selected
    #[arg(long, value_enum, default_value_t, value_name = "RULE", help_heading = "Search")]
    validation: Validation,
    #[command(flatten)]
    shard: ShardArguments,
}

#[derive(serde::Serialize)]
struct SearchRecord {
    samples: usize,
    thresholds: usize,
    validation: Validation,
    #[serde(flatten)]
    accuracy: AccuracyRecord,
    overlap: OverlapRecord,
}

impl Request for GridRequest {
    fn validate(&self) -> Result<(), UsageError> {
        self.gwas.validate()?;
        self.search.validate()?;
        self.shard.validate()
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let options = GridOptions { validation: self.validation, ..self.search.to_options() };
        if self.shard.get_shard().is_some() {
            run.command = "partial";
            if options.thresholds == Thresholds::fine() {
                let problem = "`thresholds=fine` cannot be used with `partial`";
                return Err(Fault::new(problem, "List the thresholds, or run without shards").into());
            }
        }
        let SearchSetup { mut cohort, mut reference, study, split, clumping_options, mut outputs } =
            self.search.open_inputs(Some(&self.gwas.gwas), run)?;
        let selection = self.shard.get_shard().map(|shard| cohort.select_shard(shard, true));
        let gwas = self.gwas.read(RequiredStatistics::Effects, run)?;
        let clumping = run_clumping(&mut cohort, reference.as_mut(), &gwas, &clumping_options, run)?;
        let input = SearchInput { samples: cohort.samples().clone(), study, split, gwas, clumping, options };
        match &selection {
            Some(selection) => write_partial(&mut outputs, &cohort, selection, &input, &clumping_options)?,
            None => run_search(&input, &self.search.metadata.to_metadata(), &mut outputs, run)?,
        }
        Ok(outputs)
    }
}

/// Searches the thresholds, and reports and writes the result.
pub fn run_search(
    input: &SearchInput,
    metadata: &ScoringMetadata,
    outputs: &mut Outputs,
    run: &mut RunContext<'_>,
) -> Result<()> {
    let SearchInput { samples, study, split, gwas, clumping, options } = input;
    let grid = search(gwas, clumping, study, split, options, run.context)?;
    run.end_step("search");
    let validation = options.validation;
    let record = SearchRecord {
        samples: study.sample_count(),
        thresholds: options.thresholds.values().len(),
        validation,
        accuracy: report_models(&grid, &study.name, validation, run),
        overlap: report_overlap(&grid.overlap, run),
    };
    run.record("search", record);

    report::build_grid_page(study, gwas, clumping, &grid, validation).write(outputs)?;
    run.end_step("report");
    clumps::write_clumps(outputs, gwas, clumping)?;
    clumps::write_qq_points(outputs, gwas, clumping)?;
    output::grid::write_tables(outputs, metadata, samples, gwas, clumping, &grid)
}

fn report_models(
    grid: &Grid,
    phenotype: &str,
    validation: Validation,
    run: &mut RunContext<'_>,
) -> AccuracyRecord {
    if grid.haploid_variant_count > 0 {
        run.note(format!("{} index variants on Y or MT are excluded.", grid.haploid_variant_count));
    }
    let label = if validation == Validation::HeldOut { "held out" } else { "best on each fold (optimistic)" };
    for result in &grid.models {
        let name = result.model.full_name();
        let CellThresholds { low, high } = result.model.get_thresholds(result.cell);
        run.note(format!(
            "{name}: {label} {}; in sample {}; p <= {low:?}{}, {} variants.",
            format_accuracy(result.r2, &result.held_out),
            format_accuracy(compute_clamped_r2(&result.tuned), &result.tuned),
            high.map_or_default(|threshold| format!(" (priority {threshold:?})")),
            result.model.count_variants(result.cell),
        ));
        if let Some(warning) = result.describe_reversal() {
            run.warn(warning);
        }
    }
    run.failures.extend(grid.check_direction().err().map(Into::into));
    let PrimaryResult { r2, metrics } =
        MethodComparison::from_grid(phenotype, grid, validation).get_primary_result();
    let increment = if grid.evaluation.has_covariates { ", over the covariates" } else { "" };
    let choice =
        if grid.evaluation.scores.len() > grid.models.len() { ", with the choice of model" } else { "" };
    let best_model = grid.models[grid.best_index].model.full_name();
    run.note(format!("Best model: {best_model}."));
    run.note(format!("Accuracy, {label}{choice}{increment}: {}.", format_accuracy(r2, metrics)));
    AccuracyRecord::new(best_model, r2, metrics)
}
