//! The figures and tables of an evaluation.

use crate::analysis::evaluate::{Evaluation, ScoreEvaluation};
use crate::export::report::format::{
    capitalize, describe_truncation, format_count, format_estimate, format_metric, format_p, format_percent,
    truncate_name,
};
use crate::export::report::page::{Figure, HtmlTable, MAX_ROWS, MAX_WARNINGS, TableBuilder};
use crate::export::report::plot::{Axis, COLORS, Chart, Mark, iter_estimate_values};
use crate::numeric::stats::{Estimate, Metrics, RocPoint, TailKind};

const MAX_NAME_LENGTH: usize = 26;

pub fn get_r2_name(evaluation: &Evaluation) -> &'static str {
    if evaluation.has_covariates { "incremental R²" } else { "R²" }
}

/// The name of the AUC of the score alone, which ignores any covariates.
pub fn get_crude_auc_name(has_covariates: bool) -> &'static str {
    if has_covariates { "unadjusted AUC" } else { "AUC" }
}

fn describe_adjustment(score: &ScoreEvaluation) -> &'static str {
    if score.metrics.has_covariates { " Odds ratios are adjusted for the covariates." } else { "" }
}

/// A phrase such as `1,200 samples (400 cases)`.
pub fn describe_samples(metrics: &Metrics) -> String {
    let cases = metrics.case_count.map_or_default(|count| format!(" ({} cases)", format_count(count)));
    format!("{} samples{cases}", format_count(metrics.sample_count))
}

/// The scores in descending order of correlation.
pub fn rank_scores(evaluation: &Evaluation) -> Vec<&ScoreEvaluation> {
    let mut scores: Vec<_> = evaluation.scores.iter().collect();
    scores.sort_by(|a, b| b.metrics.r.unwrap_or(-2.0).total_cmp(&a.metrics.r.unwrap_or(-2.0)));
    scores
}

/// The first warnings about scores that are negatively correlated with the phenotype.
pub fn list_reversals(evaluation: &Evaluation) -> Vec<String> {
    let mut warnings: Vec<_> = evaluation.describe_reversals().collect();
    let truncation = describe_truncation(MAX_WARNINGS, warnings.len(), "first");
    warnings.truncate(MAX_WARNINGS);
    if let Some(last) = warnings.last_mut() {
        *last += &truncation;
    }
    warnings
}

/// A forest plot of those of the first `scores` that have an estimate.
fn plot_forest(
    title: String,
    scores: &[&ScoreEvaluation],
    get_estimate: impl Fn(&ScoreEvaluation) -> Option<Estimate>,
) -> Option<Chart> {
    let mut names = Vec::new();
    let mut estimates = Vec::new();
    for score in scores.iter().take(MAX_ROWS) {
        if let Some(estimate) = get_estimate(score) {
            estimates.push((names.len() as f64, estimate));
            names.push(truncate_name(&score.name, MAX_NAME_LENGTH));
        }
    }
    let values = estimates.iter().flat_map(|&(_, estimate)| iter_estimate_values(estimate));
    let mut chart = Chart::with_named_rows(Axis::linear(title, values.chain([0.0])), names);
    chart.add_vertical_line(0.0);
    chart.add_estimates(&estimates, |row, value| (value, row));
    (!estimates.is_empty()).then_some(chart)
}

/// Plots each score's R², and its difference from that of the baseline.
pub fn plot_comparisons(evaluation: &Evaluation, scores: &[&ScoreEvaluation]) -> Vec<Figure> {
    let r2_name = get_r2_name(evaluation);
    let truncation = describe_truncation(MAX_ROWS, scores.len(), "best");
    let mut figures = Vec::new();
    if scores.len() > 1
        && let Some(chart) =
            plot_forest(capitalize(r2_name), scores, |score| score.metrics.estimate_clamped_r2())
    {
        let caption = format!(
            "With 95% intervals by Fisher's transformation. A negative correlation counts as 0.{truncation}"
        );
        figures.push(Figure::new("comparison", "Accuracy", caption, chart));
    }
    if let Some(baseline) = &evaluation.baseline
        && let Some(chart) = plot_forest(format!("Difference in {r2_name}"), scores, get_r2_difference)
    {
        let caption = format!(
            "With 95% bootstrap intervals, where available. Both scores are evaluated on the same samples, \
             so this paired difference, and not the overlap of their separate intervals, shows whether they \
             differ.{truncation}"
        );
        figures.push(Figure::new("difference", format!("Gain over {baseline}"), caption, chart));
    }
    figures
}

fn get_r2_difference(score: &ScoreEvaluation) -> Option<Estimate> {
    let comparison = score.comparison.as_ref()?;
    Some(Estimate {
        value: comparison.r2_difference?,
        interval: comparison.bootstrap.map(|test| test.interval),
    })
}

pub fn tabulate_differences(evaluation: &Evaluation, scores: &[&ScoreEvaluation]) -> HtmlTable {
    let baseline = evaluation.baseline.as_deref().unwrap_or_default();
    let auc_name = capitalize(get_crude_auc_name(evaluation.has_covariates));
    TableBuilder::new(scores.iter().copied().take(MAX_ROWS).filter(|score| score.comparison.is_some()))
        .text("Score", |score| Some(&score.name))
        .number(&capitalize(get_r2_name(evaluation)), format_estimate, get_r2_difference)
        .number("p (bootstrap)", format_p, |score| score.comparison.as_ref()?.bootstrap?.p)
        .number(&auc_name, format_estimate, |score| Some(score.comparison.as_ref()?.auc?.difference))
        .number("p (DeLong)", format_p, |score| score.comparison.as_ref()?.auc?.p)
        .build(
            "Differences",
            format!("Each score minus {baseline}, with 95% intervals. The p-values are two-sided."),
        )
}

pub struct NamedCurve<'a> {
    pub name: &'a str,
    pub auc: f64,
    pub points: &'a [RocPoint],
}

/// Plots as many of `curves` as there are colors, with the first on top.
pub fn plot_roc_curves<'a>(curves: impl IntoIterator<Item = NamedCurve<'a>>) -> Chart {
    let x = Axis::linear("False positive rate (1 − specificity)", [0.0, 1.0]);
    let y = Axis::linear("True positive rate (sensitivity)", [0.0, 1.0]);
    let mut chart = Chart::new_square(x, y);
    chart.add_diagonal();
    for (NamedCurve { name, auc, points }, color) in curves.into_iter().zip(COLORS) {
        let points = points.iter().map(|point| (point.false_positive_rate, point.true_positive_rate));
        chart.add_layer(Mark::Line, color, points);
        chart.add_legend_entry(format!("{}, AUC {auc:.3}", truncate_name(name, 34)));
    }
    chart.layers[1..].reverse();
    chart
}

pub fn plot_score_roc(scores: &[&ScoreEvaluation]) -> Option<Figure> {
    let chart = plot_roc_curves(scores.iter().filter_map(|score| {
        Some(NamedCurve { name: &score.name, auc: score.metrics.auc?.value, points: &score.roc })
    }));
    let truncation = describe_truncation(COLORS.len(), scores.len(), "best");
    let caption = format!("For the score alone, without covariates. The diagonal is chance.{truncation}");
    (!chart.legend.is_empty()).then(|| Figure::new("roc", "ROC curve", caption, chart))
}

/// Plots the odds ratio, or the mean phenotype, in each quantile of `score`.
pub fn plot_quantiles(score: &ScoreEvaluation) -> Option<Figure> {
    let is_binary = score.metrics.case_count.is_some();
    let mut estimates = Vec::new();
    for quantile in &score.quantiles {
        let stratum = quantile.observed;
        let mean = stratum.mean.map(|mean| Estimate::new(mean, stratum.mean_se));
        let estimate = if is_binary { stratum.odds_ratio } else { mean };
        estimates.extend(estimate.map(|estimate| (quantile.number as f64, estimate)));
    }
    if estimates.len() < 2 {
        return None;
    }
    let x = Axis::ordinal("Quantile of the score", score.quantiles.last()?.number);
    let values = estimates.iter().flat_map(|&(_, estimate)| iter_estimate_values(estimate));
    let y = if is_binary {
        Axis::log("Odds ratio", values, 0.05)
    } else {
        Axis::linear("Mean phenotype", values)
    };
    let mut chart = Chart::new(x, y);
    let mut caption = "With 95% intervals, without covariates.".to_owned();
    if is_binary {
        chart.add_horizontal_line(1.0);
        caption = format!(
            "Relative to the quantile that contains the median, with 95% intervals. A quantile with no cases \
             or no controls is omitted.{}",
            describe_adjustment(score)
        );
    }
    chart.add_estimates(&estimates, |quantile, value| (quantile, value));
    let title = format!("{} by quantile of {}", if is_binary { "Risk" } else { "Phenotype" }, score.name);
    Some(Figure::new("quantiles", title, caption, chart))
}

pub fn tabulate_tails(score: &ScoreEvaluation) -> HtmlTable {
    let tails = score.tails.iter().filter_map(|tail| match tail.kind {
        TailKind::TopPercent(percent) => Some((percent, tail.observed)),
        TailKind::TimesMeanRisk(_) => None,
    });
    let caption = if score.metrics.case_count.is_some() {
        let adjustment = describe_adjustment(score);
        format!(
            "For {}. Each tail is compared with all other samples, with 95% intervals.{adjustment}",
            score.name
        )
    } else {
        format!("For {}, without covariates.", score.name)
    };
    TableBuilder::new(tails)
        .text("Tail", |(percent, _)| Some(format!("Top {percent}%")))
        .count("Samples", |(_, tail)| Some(tail.sample_count))
        .number("Mean phenotype", format_metric, |(_, tail)| tail.mean.filter(|_| tail.case_count.is_none()))
        .number("Proportion of all cases", format_percent, |(_, tail)| tail.fraction_of_cases)
        .number("Odds ratio", format_estimate, |(_, tail)| tail.odds_ratio)
        .number("Risk in the population", format_percent, |(_, tail)| tail.risk)
        .build("Upper tails of the score", caption)
}
