//! `genoscore adjust`.

use serde::Serialize;

use super::MAX_DESCRIBED;
use crate::analysis::adjust::{
    AdjustOptions, AdjustedScore, Population, Variance, adjust, check_component_scale, check_matched_variants,
};
use crate::base::error::{join_names, quote_text};
use crate::command::arguments::list_files;
use crate::command::run::{JsonObject, Request, RunContext};
use crate::command::usage::{UsageError, require};
use crate::export::output::adjusted;
use crate::io::table::{Components, ScoreTable, TableInput, has_score_columns, read_sample_list};
use crate::io::writer::Outputs;
use crate::{Fault, Result};

#[derive(clap::Args, serde::Deserialize)]
pub struct AdjustRequest {
    /// A table of IID and scores, such as PREFIX.scores.tsv or a PLINK 2 .sscore
    #[arg(long, value_name = "FILE")]
    scores: TableInput,
    /// Score columns, such as PGS000018 or 3-18 [default: every score column]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "COL")]
    score_cols: Vec<String>,
    /// A table of IID and principal components, such as PLINK's .eigenvec
    #[arg(long, value_name = "FILE")]
    pcs: TableInput,
    /// Principal component columns, such as PC1-PC4 [default: every column named PC1, PC2 and so on]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "COL")]
    pc_cols: Vec<String>,
    /// The samples to fit the model in: a table of their scores, or a list of samples in --scores [default: all of --scores]
    #[arg(long, value_name = "FILE")]
    reference: Option<TableInput>,
    /// The principal components of the samples in --reference, on the same axes [default: --pcs]
    #[arg(long, value_name = "FILE")]
    reference_pcs: Option<TableInput>,
    /// The model of the scores' variance
    #[arg(long, value_enum, default_value_t, value_name = "MODEL")]
    variance: Variance,
    /// Compute Z-scores, not NA, for samples far outside the reference, and accept components on another scale
    #[arg(long)]
    extrapolate: bool,
    /// Accept a reference whose match.tsv shows that it was scored on different variants
    #[arg(long)]
    allow_different_variants: bool,
}

#[derive(Serialize)]
struct Policies<'a> {
    fitted_in: &'a str,
    variance: Variance,
    extrapolate: bool,
    components: &'a [String],
}

#[derive(Serialize)]
struct Counts {
    scores: usize,
    refused_scores: usize,
    samples: usize,
    samples_lacking_a_score: usize,
    samples_lacking_a_component: usize,
    fitted_samples: usize,
    outlying_samples: usize,
}

#[derive(Serialize)]
struct FitRecord {
    r2: f64,
    sd_ratio: f64,
}

impl Request for AdjustRequest {
    fn validate(&self) -> Result<(), UsageError> {
        require!(self: reference_pcs, extrapolate, allow_different_variants => reference)
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let Self { variance, extrapolate, .. } = *self;
        let references = list_files(self.reference.iter().chain(&self.reference_pcs));
        let mut outputs = run.create_outputs([list_files([&self.scores, &self.pcs]), references])?;
        let table = ScoreTable::read(&self.scores, &self.score_cols, run.context)?;
        let components = Components::read(&self.pcs, &self.pc_cols, &table.samples, run.context)?;
        let cohort = join_components(&table, &components, "samples", run)?;
        let reference = match &self.reference {
            Some(input) => Some(self.read_reference(input, &cohort, &components, run)?),
            None => None,
        };
        run.end_step("read");

        let result =
            adjust(&cohort, reference.as_ref(), AdjustOptions { variance, extrapolate }, run.context)?;
        run.end_step("adjust");
        let fitted_samples = reference.as_ref().unwrap_or(&cohort).samples.len();
        let fitted_in = if reference.is_some() { "reference" } else { "cohort" };
        run.note(format!(
            "Fitted in the {fitted_in}'s {fitted_samples} samples, on {}.",
            result.components.join(", ")
        ));
        self.warn_of_outliers(&cohort, &result.outlier_indices, run);
        let mut scores = Vec::new();
        for score in result.scores {
            match score {
                Ok(score) => scores.push(score),
                Err(fault) => run.failures.push(fault.in_file(self.scores.path())),
            }
        }
        if let Some(last_failure) = run.failures.pop_if(|_| scores.is_empty()) {
            return Err(last_failure);
        }

        run.record("policies", Policies { fitted_in, variance, extrapolate, components: &result.components });
        let counts = Counts {
            scores: scores.len(),
            refused_scores: run.failures.len(),
            samples: cohort.samples.len(),
            samples_lacking_a_score: table.incomplete_count,
            samples_lacking_a_component: table.samples.len() - cohort.samples.len(),
            fitted_samples,
            outlying_samples: result.outlier_indices.len(),
        };
        run.record("counts", counts);
        self.report_fits(&scores, run);
        adjusted::write_scores(&mut outputs, &cohort.samples, &scores)?;
        Ok(outputs)
    }
}

impl AdjustRequest {
    /// Reads `input` as a list of samples of `cohort`, or as a table of the same scores.
    fn read_reference(
        &self,
        input: &TableInput,
        cohort: &Population,
        components: &Components,
        run: &RunContext<'_>,
    ) -> Result<Population> {
        let path = input.path();
        let names = &cohort.scores.names;
        if self.reference_pcs.is_none() && !has_score_columns(input, names, run.context)? {
            let samples = read_sample_list(input, run.context)?;
            let subset = cohort.filter_samples(&samples).map_err(|fault| fault.in_file(path))?;
            if subset.samples.is_empty() {
                let problem =
                    format!("the reference has no column {}, and lists no sample of `scores`", names[0]);
                return Err(
                    Fault::new(problem, "Use the column names or sample IDs of `scores`").in_file(path)
                );
            }
            run.note(format!(
                "The reference is a list, which names {} of the scored samples.",
                subset.samples.len()
            ));
            return Ok(subset);
        }
        let table = ScoreTable::read(input, names, run.context)?;
        if table.scores.len() != names.len() {
            let problem =
                format!("the reference has values for {} of the {} scores", table.scores.len(), names.len());
            return Err(Fault::new(problem, "Select the scores with `score_cols`").in_file(path));
        }
        if !self.allow_different_variants && !check_matched_variants(&self.scores, input, names, run.context)?
        {
            run.note(
                "`scores` or `reference` has no match.tsv beside it, so their variants were not compared.",
            );
        }
        let Some(pcs) = &self.reference_pcs else {
            return join_components(&table, components, "reference samples", run);
        };
        let reference_components = Components::read(pcs, &self.pc_cols, &table.samples, run.context)?;
        check_same_axes(&reference_components.names, &components.names)
            .map_err(|fault| fault.in_file(pcs.path()))?;
        let reference = join_components(&table, &reference_components, "reference samples", run)?;
        if !self.extrapolate {
            check_component_scale(cohort, &reference).map_err(|fault| fault.in_file(pcs.path()))?;
        }
        Ok(reference)
    }

    fn warn_of_outliers(&self, cohort: &Population, indices: &[usize], run: &RunContext<'_>) {
        if !indices.is_empty() {
            let ids = join_names(indices.iter().map(|&index| quote_text(cohort.samples.get(index).iid)));
            let outcome =
                if self.extrapolate { "extrapolated" } else { "NA, unless `extrapolate` is specified" };
            run.warn(format!(
                "{} samples have components far outside the reference's, so their Z-scores are {outcome}: {ids}.",
                indices.len()
            ));
        }
    }

    fn report_fits(&self, scores: &[AdjustedScore], run: &mut RunContext<'_>) {
        for AdjustedScore { name, r2, sd_ratio, .. } in scores.iter().take(MAX_DESCRIBED) {
            let variation = format!(", and its standard deviation varies {sd_ratio:.2}-fold");
            let variation = if self.variance == Variance::Pcs { &variation } else { "" };
            run.note(format!(
                "{name}: the components explain {:.1}% of its variance{variation}.",
                100.0 * r2
            ));
        }
        let fits =
            scores.iter().map(|score| (&score.name, FitRecord { r2: score.r2, sd_ratio: score.sd_ratio }));
        run.record("fits", JsonObject::from_iter(fits));
    }
}

/// `label` names the samples in the note.
fn join_components(
    table: &ScoreTable,
    components: &Components,
    label: &str,
    run: &RunContext<'_>,
) -> Result<Population> {
    let population = Population::join_tables(table, components)?;
    let excluded_count = table.samples.len() - population.samples.len();
    if excluded_count > 0 {
        run.note(format!(
            "Excluded {excluded_count} of {} {label} that lack a component.",
            table.samples.len()
        ));
    }
    Ok(population)
}

/// Compares the names of components, ignoring case, separators and PLINK 2's suffix `_AVG`.
fn check_same_axes(reference_names: &[String], cohort_names: &[String]) -> Result<(), Fault> {
    let normalize = |name: &String| name.to_uppercase().replace("_AVG", "").replace(['_', '.'], "");
    if reference_names.iter().map(normalize).eq(cohort_names.iter().map(normalize)) {
        return Ok(());
    }
    let problem = format!(
        "its components are {}, and those of `pcs` are {}",
        reference_names.join(", "),
        cohort_names.join(", ")
    );
    Err(Fault::new(problem, "Select the same components with `pc_cols`"))
}
