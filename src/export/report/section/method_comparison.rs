//! The comparison of several methods on the same held-out samples, which `grid` and `compare` both report.

use super::accuracy::{self, describe_samples, get_r2_name};
use crate::analysis::evaluate::{Evaluation, ScoreEvaluation};
use crate::analysis::grid::{CellThresholds, OverlapTest, SELECTED, compute_clamped_r2};
use crate::base::option_name::format_flags;
use crate::export::report::format::{
    capitalize, describe_truncation, format_count_of, format_estimate, format_metric, format_proportion,
    format_shortest,
};
use crate::export::report::page::{HtmlTable, MAX_ROWS, Page, TableBuilder};
use crate::numeric::stats::Metrics;

/// One method at its tuned setting.
#[derive(Clone, Debug)]
pub struct MethodSummary {
    /// The name of the method's held-out score in the evaluation.
    pub name: String,
    /// The tuned setting, such as `p ≤ 0.01`.
    pub setting: Option<String>,
    pub variant_count: usize,
    /// The held-out R².
    pub r2: f64,
    /// The best R² on the tuning samples.
    pub r2_tuned: Option<f64>,
}

/// Describes the p-value thresholds of a C+T model.
pub fn format_thresholds(thresholds: CellThresholds) -> String {
    let priority = thresholds.high.map_or_default(|p| format!(", priority p ≤ {}", format_shortest(p)));
    format!("p ≤ {}{priority}", format_shortest(thresholds.low))
}

/// Adds the result of the sample-overlap test below the headline.
pub fn add_overlap_result(page: &mut Page, overlap: &OverlapTest) {
    match overlap.describe_warning() {
        Some(warning) => page.warnings.push(format_flags(&warning)),
        None => page.notes.push(format_flags(&overlap.describe_sensitivity())),
    }
}

/// Methods and their held-out scores.
#[derive(Clone, Debug)]
pub struct MethodComparison<'a> {
    pub(in crate::export::report) phenotype: &'a str,
    /// Has each method's score and, if the selection of the method was cross-validated too, [`SELECTED`].
    pub(in crate::export::report) evaluation: &'a Evaluation,
    pub(in crate::export::report) methods: Vec<MethodSummary>,
    pub(in crate::export::report) best_index: usize,
    /// False if the settings were tuned on the evaluation samples.
    pub(in crate::export::report) is_held_out: bool,
}

/// The accuracy of a whole procedure, including its selection of a method.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PrimaryResult<'a> {
    /// The held-out R², which is 0 for a negative correlation.
    pub r2: f64,
    /// The other metrics.
    pub metrics: &'a Metrics,
}

impl<'a> MethodComparison<'a> {
    fn find_score(&self, name: &str) -> Option<&'a ScoreEvaluation> {
        self.evaluation.scores.iter().find(|score| score.name == name)
    }

    /// The result that the headline states.
    pub fn get_primary_result(&self) -> PrimaryResult<'a> {
        if let Some(ScoreEvaluation { metrics, .. }) = self.find_score(SELECTED) {
            return PrimaryResult { r2: compute_clamped_r2(metrics), metrics };
        }
        let best = &self.methods[self.best_index];
        PrimaryResult {
            r2: best.r2,
            metrics: &self.find_score(&best.name).expect("every method is evaluated").metrics,
        }
    }

    /// The headline, a table of the methods, their differences, their ROC curves and the best one's
    /// quantiles.
    pub(in crate::export::report) fn build_page(&self, title: &str) -> Page {
        let mut page = Page::new(title, self.format_headline());
        page.warnings = accuracy::list_reversals(self.evaluation);
        if !self.is_held_out {
            let warning = "Each fold was tuned on its own samples, so every metric here is optimistic.";
            page.warnings.push(warning.to_owned());
        }
        page.notes.push(self.describe_validation());
        let ranked = accuracy::rank_scores(self.evaluation);
        page.summary = Some(self.tabulate_methods(&ranked));
        page.figures = accuracy::plot_comparisons(self.evaluation, &ranked);
        let methods: Vec<_> = ranked.iter().copied().filter(|score| score.name != SELECTED).collect();
        page.figures.extend(accuracy::plot_score_roc(&methods));
        page.tables.push(accuracy::tabulate_differences(self.evaluation, &ranked));
        if let Some(score) = self.find_score(&self.methods[self.best_index].name) {
            page.figures.extend(accuracy::plot_quantiles(score));
            page.tables.push(accuracy::tabulate_tails(score));
        }
        page
    }

    fn format_headline(&self) -> String {
        let best = &self.methods[self.best_index];
        let PrimaryResult { r2, metrics } = self.get_primary_result();
        format!(
            "The best score for {} is {} ({}{}), with {} {} of {}{}.",
            self.phenotype,
            best.name,
            format_count_of(best.variant_count, "variant"),
            best.setting.as_ref().map_or_default(|setting| format!(", {setting}")),
            if self.is_held_out { "a held-out" } else { "an optimistic" },
            get_r2_name(self.evaluation),
            format_metric(r2),
            metrics
                .get_primary_auc()
                .map_or_default(|(name, auc)| format!(" and an {name} of {:.3}", auc.value)),
        )
    }

    fn describe_validation(&self) -> String {
        let mut note = format!("Evaluated on {}", describe_samples(self.get_primary_result().metrics));
        note +=
            if self.is_held_out { ", each of which was excluded from tuning its own score." } else { "." };
        if self.find_score(SELECTED).is_some() {
            note += &format!(
                " The best of several metrics is slightly optimistic, so the metrics above are those of \
                 “{SELECTED}”, whose method was selected in the same way as its setting."
            );
        }
        note
    }

    fn tabulate_methods(&self, ranked: &[&ScoreEvaluation]) -> HtmlTable {
        let find_method =
            |score: &ScoreEvaluation| self.methods.iter().find(|method| method.name == score.name);
        let get_r2 = |score: &ScoreEvaluation| {
            Some(find_method(score).map_or_else(|| compute_clamped_r2(&score.metrics), |method| method.r2))
        };
        let kind = if self.is_held_out { "held-out" } else { "optimistic" };
        let r2_name = capitalize(&format!("{kind} {}", get_r2_name(self.evaluation)));
        let auc_name = accuracy::get_crude_auc_name(self.evaluation.has_covariates);
        let truncation = describe_truncation(MAX_ROWS, ranked.len(), "best");
        let caption = format!(
            "The in-sample R² is that of the best setting on its tuning samples, and is \
             optimistic.{truncation}"
        );
        TableBuilder::new(ranked.iter().copied().take(MAX_ROWS))
            .text("Method", |score| Some(&score.name))
            .text("Setting", |score| find_method(score)?.setting.as_ref())
            .count("Variants", |score| Some(find_method(score)?.variant_count))
            .number(&r2_name, format_proportion, get_r2)
            .number("In sample", format_proportion, |score| find_method(score)?.r2_tuned)
            .number("Incremental AUC", format_proportion, |score| {
                Some(score.metrics.auc_models?.get_increment())
            })
            .number(&capitalize(&format!("{kind} {auc_name} (95% CI)")), format_estimate, |score| {
                score.metrics.auc
            })
            .build("Methods", caption)
    }
}
