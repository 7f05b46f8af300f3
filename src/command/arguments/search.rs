//! What `grid` and `compare` share: their options, the opening of their inputs and the summary of their accuracy.

use serde::{Deserialize, Serialize};

use super::clumping::{ClumpingArguments, list_reference_inputs};
use super::cohort::CohortArguments;
use super::list_files;
use super::metadata::MetadataArguments;
use super::priority::PriorityArguments;
use super::study::{EvaluationArguments, find_sample_file};
use crate::Result;
use crate::analysis::clumping::ClumpingOptions;
use crate::analysis::grid::{GridOptions, OverlapTest, Split, Thresholds};
use crate::analysis::method::Correction;
use crate::command::run::RunContext;
use crate::command::usage::UsageError;
use crate::io::genotype::Cohort;
use crate::io::study::Study;
use crate::io::table::{TableInput, read_sample_list};
use crate::io::writer::Outputs;
use crate::numeric::stats::Metrics;

#[derive(clap::Args, Deserialize)]
pub struct SearchArguments {
    #[command(flatten)]
    cohort: CohortArguments,
    #[command(flatten)]
    evaluation: EvaluationArguments,
    #[command(flatten)]
    clumping: ClumpingArguments,
    #[command(flatten)]
    priority: PriorityArguments,
    #[command(flatten)]
    pub metadata: MetadataArguments,
    /// p-value thresholds, such as 5e-8,0.01,1, or `fine` for about 10,000 [default: 100, log-spaced]
    #[arg(long, value_name = "LIST", help_heading = "Search")]
    thresholds: Option<Thresholds>,
    /// Corrections for the winner's curse
    #[arg(long, value_enum, num_args = 1.., value_delimiter = ',', default_value = "none,lasso,mle")]
    #[arg(value_name = "LIST", help_heading = "Search")]
    correction: Vec<Correction>,
    /// Evaluate only on the samples in this list, and tune on the others
    #[arg(long, value_name = "FILE", help_heading = "Search")]
    test: Option<TableInput>,
    /// Continue even if the GWAS appears to include the cohort's samples
    #[arg(long, help_heading = "Search")]
    allow_overlap: bool,
}

/// The opened inputs of a search, other than the GWAS.
pub struct SearchSetup {
    pub cohort: Cohort,
    pub reference: Option<Cohort>,
    pub study: Study,
    pub split: Split,
    pub clumping_options: ClumpingOptions,
    pub outputs: Outputs,
}

impl SearchArguments {
    pub fn validate(&self) -> Result<(), UsageError> {
        self.cohort.validate("geno")?;
        self.priority.validate()
    }

    /// Reads the small inputs, so that an error in them is reported before `gwas` is read.
    pub fn open_inputs(&self, gwas: Option<&TableInput>, run: &mut RunContext<'_>) -> Result<SearchSetup> {
        let Self { evaluation, priority, .. } = self;
        let context = run.context;
        let cohort = self.cohort.open(context)?;
        let reference = self.clumping.open_reference(self.cohort.field, context)?;
        let outputs = run.create_outputs([
            self.cohort.list_inputs(&cohort),
            list_reference_inputs(&reference),
            list_files(gwas),
            evaluation.study.list_inputs(),
            priority.list_inputs(),
            list_files(&self.test),
        ])?;

        let study = evaluation.read_study(cohort.samples(), find_sample_file(&cohort), context)?;
        let test = self.test.as_ref().map(|table| read_sample_list(table, context)).transpose()?;
        let split = Split::new(cohort.samples(), &study, evaluation.folds.0, evaluation.seed, test.as_ref())?;
        run.record("policies", evaluation.get_policies(&study));
        let mut clumping_options = self.clumping.to_options();
        priority.read_into(&mut clumping_options, context)?;
        Ok(SearchSetup { cohort, reference, study, split, clumping_options, outputs })
    }

    pub fn to_options(&self) -> GridOptions {
        GridOptions {
            thresholds: self.thresholds.clone().unwrap_or_default(),
            corrections: self.correction.clone(),
            allow_overlap: self.allow_overlap,
            evaluation: self.evaluation.to_options(),
            ..GridOptions::default()
        }
    }
}

pub fn format_accuracy(r2: f64, metrics: &Metrics) -> String {
    let auc = metrics.get_primary_auc().map_or_default(|(name, auc)| format!(", {name} {:.4}", auc.value));
    format!("R2 {r2:.4}{auc}")
}

#[derive(Serialize)]
pub struct AccuracyRecord {
    winner: String,
    r2: f64,
    auc: Option<f64>,
    auc_incremental: Option<f64>,
}

impl AccuracyRecord {
    pub fn new(best_model: String, r2: f64, metrics: &Metrics) -> Self {
        let auc_incremental = metrics.auc_models.map(|auc| auc.get_increment());
        Self { winner: best_model, r2, auc: metrics.auc.map(|auc| auc.value), auc_incremental }
    }
}

#[derive(Serialize)]
pub struct OverlapRecord {
    variants: usize,
    correlation: f64,
    predicted_noise: f64,
    implied_r2: f64,
    z: f64,
    tested: bool,
    r2: f64,
    max_r2: f64,
}

/// Reports the sample overlap test, and returns its record. It should follow the accuracy that it qualifies.
pub fn report_overlap(overlap: &OverlapTest, run: &RunContext<'_>) -> OverlapRecord {
    match overlap.describe_warning() {
        Some(warning) => run.warn(warning),
        None => run.note(overlap.describe_sensitivity()),
    }
    OverlapRecord {
        variants: overlap.variant_count,
        correlation: overlap.correlation,
        predicted_noise: overlap.predicted_noise,
        implied_r2: overlap.implied_r2,
        z: overlap.z,
        tested: overlap.is_tested(),
        r2: overlap.accuracy.r2,
        max_r2: overlap.accuracy.max_r2,
    }
}
