//! The report of `evaluate`.

use super::format::{
    capitalize, describe_truncation, format_count, format_estimate, format_estimate_with_ci, format_metric,
    format_p, format_proportion,
};
use super::page::{MAX_ROWS, Page, TableBuilder};
use super::section::accuracy::{self, describe_samples, get_r2_name};
use super::section::distribution::plot_against_phenotype;
use crate::analysis::evaluate::{Evaluation, ScoreEvaluation};
use crate::base::error::join_names;
use crate::io::study::Study;
use crate::numeric::stats::Metrics;

const TITLE: &str = "genoscore evaluate";

/// Builds the report of `evaluation`, which is that of `scores` on `study`.
pub fn build_evaluation_page(study: &Study, scores: &[(String, Vec<f64>)], evaluation: &Evaluation) -> Page {
    let ranked = accuracy::rank_scores(evaluation);
    let Some(&best) = ranked.first() else { return Page::new(TITLE, "There is no score.") };
    let r2_name = get_r2_name(evaluation);
    let mut page = Page::new(TITLE, format_headline(&study.name, best, ranked.len(), r2_name));
    page.warnings = accuracy::list_reversals(evaluation);
    page.notes.push(describe_validity(study, ranked.len()));

    page.figures = accuracy::plot_comparisons(evaluation, &ranked);
    page.figures.extend(accuracy::plot_score_roc(&ranked));
    page.figures.extend(accuracy::plot_quantiles(best));
    if let Some((name, values)) = scores.iter().find(|(name, _)| *name == best.name) {
        page.figures.extend(plot_against_phenotype(name, values, study, best.metrics.slope));
    }

    let intervals = if study.is_binary() { " Intervals are 95%." } else { "" };
    let legend = format!("The slope is the unscaled score's coefficient, and p tests it.{intervals}");
    let caption = legend.clone() + &describe_truncation(MAX_ROWS, ranked.len(), "best");
    let rows = ranked.iter().map(|score| (&score.name, &score.metrics));
    page.summary = Some(tabulate_metrics("Score", rows, r2_name).build("Scores", caption));
    page.tables.push(accuracy::tabulate_differences(evaluation, &ranked));
    let truncation = describe_truncation(MAX_ROWS, best.groups.len(), "first");
    let groups =
        tabulate_metrics("Group", best.groups.iter().map(|(name, metrics)| (name, metrics)), r2_name);
    page.tables.push(groups.build("Groups", format!("For {}. {legend}{truncation}", best.name)));
    page.tables.push(accuracy::tabulate_tails(best));
    page
}

fn format_headline(phenotype: &str, best: &ScoreEvaluation, score_count: usize, r2_name: &str) -> String {
    let metrics = &best.metrics;
    let samples = describe_samples(metrics);
    let mut name = best.name.clone();
    if score_count > 1 {
        name += &format!(", the best of {} scores,", format_count(score_count));
    }
    let Some((r, r2)) = metrics.r.zip(metrics.r2) else {
        let caveats = format_caveats(metrics).unwrap_or_default();
        return format!("{name} cannot be evaluated against {phenotype}: {caveats}.");
    };
    if r <= 0.0 {
        return format!(
            "{name} is not positively correlated with {phenotype}: r is {} in {samples}.",
            format_metric(r)
        );
    }
    let r2 = metrics.estimate_clamped_r2().map_or_else(|| format_metric(r2), format_estimate_with_ci);
    let auc = metrics.get_primary_auc();
    let auc = auc.map_or_default(|(name, auc)| format!("an {name} of {} and ", format_estimate_with_ci(auc)));
    format!("{name} has {auc}an {r2_name} of {r2} for {phenotype}, in {samples}.")
}

fn describe_validity(study: &Study, score_count: usize) -> String {
    let mut note = if study.covariate_names.is_empty() {
        "There are no covariates.".to_owned()
    } else {
        format!("R² is the gain over the covariates: {}.", join_names(study.covariate_names.iter().cloned()))
    };
    note += " The metrics generalize to new samples only if these samples were not used to build the scores.";
    if score_count > 1 {
        note += " The best of several metrics is slightly optimistic.";
    }
    note
}

fn format_caveats(metrics: &Metrics) -> Option<String> {
    let caveats: Vec<_> = metrics.caveats.iter().map(ToString::to_string).collect();
    (!caveats.is_empty()).then(|| caveats.join("; "))
}

type NamedMetrics<'a> = (&'a String, &'a Metrics);

fn tabulate_metrics<'a>(
    name_column: &str,
    rows: impl Iterator<Item = NamedMetrics<'a>>,
    r2_name: &str,
) -> TableBuilder<NamedMetrics<'a>> {
    let rows: Vec<_> = rows.take(MAX_ROWS).collect();
    let auc_name = accuracy::get_crude_auc_name(rows.iter().any(|(_, metrics)| metrics.has_covariates));
    TableBuilder::new(rows)
        .text(name_column, |(name, _)| Some(name))
        .count("Samples", |(_, metrics)| Some(metrics.sample_count))
        .number("r", format_proportion, |(_, metrics)| metrics.r)
        .number(&capitalize(r2_name), format_proportion, |(_, metrics)| metrics.r2)
        .number("Liability R²", format_proportion, |(_, metrics)| metrics.liability_r2)
        .number("Incremental AUC", format_proportion, |(_, metrics)| {
            Some(metrics.auc_models?.get_increment())
        })
        .number(&capitalize(auc_name), format_estimate, |(_, metrics)| metrics.auc)
        .number("Odds ratio per SD", format_estimate, |(_, metrics)| metrics.odds_ratio_per_sd)
        .number("Slope", format_metric, |(_, metrics)| metrics.slope)
        .number("p", format_p, |(_, metrics)| metrics.p)
        .text("Note", |(_, metrics)| format_caveats(metrics))
}
