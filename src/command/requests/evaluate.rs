//! `genoscore evaluate`.

use serde::Serialize;

use super::MAX_DESCRIBED;
use crate::Result;
use crate::analysis::evaluate::{EvaluateOptions, Evaluation, ScoreComparison, evaluate};
use crate::command::arguments::list_files;
use crate::command::arguments::study::{EvaluationArguments, EvaluationPolicies};
use crate::command::run::{Request, RunContext};
use crate::command::usage::{UsageError, check_required};
use crate::command::values::Count;
use crate::export::{output, report};
use crate::io::study::assign_folds;
use crate::io::table::{ScoreTable, TableInput};
use crate::io::writer::Outputs;
use crate::numeric::stats::{Caveat, Estimate, Metrics};

#[derive(clap::Args, serde::Deserialize)]
pub struct EvaluateRequest {
    /// A table of IID and scores, such as PREFIX.scores.tsv or a PLINK 2 .sscore
    #[arg(long, value_name = "FILE")]
    scores: TableInput,
    /// Score columns, such as PGS000018 or 3-18 [default: every score column]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "COL")]
    score_cols: Vec<String>,
    /// Compare every other score with this one
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// The number of quantiles into which each score is divided
    #[arg(long, default_value = "10", value_name = "N")]
    quantiles: Count<2, 1000>,
    #[command(flatten)]
    evaluation: EvaluationArguments,
}

#[derive(Serialize)]
struct Policies<'a> {
    #[serde(flatten)]
    evaluation: EvaluationPolicies<'a>,
    baseline: Option<&'a str>,
    bootstrap_draws: usize,
    quantiles: usize,
}

#[derive(Serialize)]
struct Counts {
    scores: usize,
    scored_samples: usize,
    samples_lacking_a_score: usize,
    samples: usize,
    cases: Option<usize>,
    controls: Option<usize>,
    wrong_way_scores: usize,
}

impl Request for EvaluateRequest {
    fn validate(&self) -> Result<(), UsageError> {
        check_required(Some("scores"), "pheno", self.evaluation.study.phenotype.pheno.is_some())
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let mut outputs =
            run.create_outputs([list_files([&self.scores]), self.evaluation.study.list_inputs()])?;
        let mut table = ScoreTable::read(&self.scores, &self.score_cols, run.context)?;
        let study = self.evaluation.read_study(&table.samples, None, run.context)?;
        for (_, values) in &mut table.scores {
            *values = study.select_values(values);
        }
        run.end_step("read");

        let mut options = EvaluateOptions {
            baseline: self.baseline.clone(),
            quantiles: self.quantiles.0,
            ..self.evaluation.to_options()
        };
        // Only the K-fold test against the baseline uses the folds, so the other tests run without them.
        if options.baseline.is_some() {
            match assign_folds(&table.samples, &study, self.evaluation.folds.0, options.seed) {
                Ok(folds) => options.folds = folds,
                Err(fault) => run.warn(format!("No K-fold test: {fault}.")),
            }
        }
        let mut result = evaluate(&study, &table.scores, &options, run.context)?;
        if options.folds.is_empty() {
            for comparison in result.scores.iter_mut().flat_map(|score| &mut score.comparison) {
                comparison.caveats.push(Caveat::NoFolds);
            }
        }
        run.end_step("evaluate");
        report_metrics(&result, run);

        let policies = Policies {
            evaluation: self.evaluation.get_policies(&study),
            baseline: result.baseline.as_deref(),
            bootstrap_draws: options.bootstrap_draws,
            quantiles: options.quantiles,
        };
        run.record("policies", policies);
        let counts = Counts {
            scores: table.scores.len(),
            scored_samples: table.samples.len(),
            samples_lacking_a_score: table.incomplete_count,
            samples: study.sample_count(),
            cases: study.count_cases(),
            controls: study.count_cases().map(|cases| study.sample_count() - cases),
            wrong_way_scores: result
                .scores
                .iter()
                .filter(|score| score.metrics.is_negatively_correlated())
                .count(),
        };
        run.record("counts", counts);
        report::build_evaluation_page(&study, &table.scores, &result).write(&mut outputs)?;
        run.end_step("report");
        output::evaluation::write_all(&mut outputs, &result)?;
        Ok(outputs)
    }
}

/// Reports the metrics of the first scores, and warns of every reversed score.
fn report_metrics(evaluation: &Evaluation, run: &RunContext<'_>) {
    let r2_name = if evaluation.has_covariates { "incremental R2" } else { "R2" };
    for score in evaluation.scores.iter().take(MAX_DESCRIBED) {
        run.note(format!("{}: {}.", score.name, format_metrics(&score.metrics, r2_name)));
        for (group, metrics) in score.groups.iter().take(MAX_DESCRIBED) {
            run.note(format!(
                "  {group}, {} samples: {}.",
                metrics.sample_count,
                format_metrics(metrics, r2_name)
            ));
        }
        if let Some((baseline, comparison)) = evaluation.baseline.as_ref().zip(score.comparison.as_ref()) {
            run.note(format!("  Against {baseline}: {}.", format_comparison(comparison)));
        }
    }
    if evaluation.scores.len() > MAX_DESCRIBED {
        run.note(format!("The other {} scores are in metrics.tsv.", evaluation.scores.len() - MAX_DESCRIBED));
    }
    for warning in evaluation.describe_reversals() {
        run.warn(warning);
    }
}

fn format_estimate(name: &str, estimate: Estimate) -> String {
    let interval = estimate.interval.map_or_default(|[low, high]| format!(" ({low:.3} to {high:.3})"));
    format!("{name} {:.3}{interval}", estimate.value)
}

fn format_metrics(metrics: &Metrics, r2_name: &str) -> String {
    let statistics = [
        metrics.r2.zip(metrics.r).map(|(r2, r)| format!("{r2_name} {r2:.4} (r {r:.3})")),
        metrics.liability_r2.map(|r2| format!("liability R2 {r2:.4}")),
        metrics.get_primary_auc().map(|(name, auc)| format_estimate(name, auc)),
        metrics
            .auc_models
            .map(|auc| format!("AUC {:.3} with the score and {:.3} without", auc.full, auc.null)),
        metrics.odds_ratio_per_sd.map(|odds_ratio| format_estimate("OR per SD", odds_ratio)),
        metrics.p.map(|p| format!("p {p:.2}")),
    ];
    join_statistics(statistics, &metrics.caveats)
}

fn format_comparison(comparison: &ScoreComparison) -> String {
    let statistics = [
        comparison.r2_difference.map(|difference| format!("R2 {difference:+.4}")),
        comparison.bootstrap.and_then(|test| test.p).map(|p| format!("bootstrap p {p:.2}")),
        comparison.auc.map(|test| format!("AUC {:+.4}", test.difference.value)),
        comparison.auc.and_then(|test| test.p).map(|p| format!("DeLong p {p:.2}")),
    ];
    join_statistics(statistics, &comparison.caveats)
}

fn join_statistics(statistics: impl IntoIterator<Item = Option<String>>, caveats: &[Caveat]) -> String {
    Vec::from_iter(statistics.into_iter().flatten().chain(caveats.iter().map(Caveat::to_string))).join(", ")
}
