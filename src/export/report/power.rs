//! The report of `power`.

use plotters::style::{BLACK, RGBColor};

use super::format::{format_count, format_metric, format_shortest, format_significant};
use super::page::{Figure, HtmlTable, Page, TableBuilder};
use super::plot::{Axis, COLORS, Chart, Mark, Point};
use crate::analysis::forecast::power::{
    Architecture, ExpectedAccuracy, ScoreDesign, compute_log_odds_variance,
};

const TITLE: &str = "genoscore power";
const SAMPLE_SIZE_LABEL: &str = "GWAS sample size";

/// The AUC of a binary trait, or the R² of a quantitative trait.
fn get_metric(expected: &ExpectedAccuracy) -> f64 {
    expected.auc.unwrap_or(expected.r * expected.r)
}

fn iter_thresholds(expected: &ExpectedAccuracy) -> impl Iterator<Item = f64> {
    expected.threshold_high.into_iter().chain([expected.threshold])
}

fn format_design(design: ScoreDesign) -> String {
    design.name() + &design.enrichment.map_or_default(|fold| format!(", {}-fold", format_shortest(fold)))
}

/// Builds the report of `forecasts`, which are in ascending order of sample size and then by design.
pub fn build_power_page(architecture: &Architecture, forecasts: &[ExpectedAccuracy]) -> Page {
    let by_size: Vec<_> = forecasts.chunk_by(|a, b| a.sample_count == b.sample_count).collect();
    let Some(first_size) = by_size.first() else { return Page::new(TITLE, "There is no GWAS.") };
    let max_r = architecture.variance.sqrt();
    let max_auc = architecture.compute_auc(max_r);
    let report = PowerReport {
        designs: first_size.iter().map(|expected| expected.design).collect(),
        forecasts,
        by_size,
        is_binary: max_auc.is_some(),
        upper_bound: max_auc.unwrap_or(max_r * max_r),
    };
    let mut page = Page::new(TITLE, report.format_headline());
    let assumptions = "Each score is at its optimal thresholds, which in practice must be tuned on other \
        samples. Variants are assumed independent, and the target population is that of the GWAS (Shi et al. \
        2016).";
    let has_priority_set = report.designs.iter().any(|design| design.enrichment.is_some());
    page.notes = vec![describe_architecture(architecture, has_priority_set), assumptions.to_owned()];
    page.figures = vec![report.plot_accuracy(), report.plot_thresholds()];
    page.tables.push(report.tabulate_accuracy());
    page
}

struct PowerReport<'a> {
    forecasts: &'a [ExpectedAccuracy],
    /// For each sample size, a forecast for each of `designs`.
    by_size: Vec<&'a [ExpectedAccuracy]>,
    /// In pairs: without the lasso, and with it.
    designs: Vec<ScoreDesign>,
    is_binary: bool,
    /// The metric if every effect were known.
    upper_bound: f64,
}

impl PowerReport<'_> {
    fn get_metric_title(&self) -> &'static str {
        if self.is_binary { "Expected AUC" } else { "Expected R²" }
    }

    fn format_headline(&self) -> String {
        let describe_best = |forecasts: &[ExpectedAccuracy]| {
            forecasts.iter().min_by(|a, b| b.r.total_cmp(&a.r)).map_or_default(|best| {
                let metric = format_metric(get_metric(best));
                format!("{metric} with a GWAS of {} samples", format_count(best.sample_count))
            })
        };
        let trend = match self.by_size[..] {
            [first, .., last] => format!("rises from {} to {}", describe_best(first), describe_best(last)),
            _ => format!("is {}", describe_best(self.forecasts)),
        };
        let name = if self.is_binary { "AUC" } else { "R²" };
        let upper_bound = format_metric(self.upper_bound);
        format!(
            "The best score's expected {name} {trend}; with every effect known it would be {upper_bound}."
        )
    }

    fn create_chart(&self, y: Axis) -> Chart {
        let sizes = self.forecasts.iter().map(|expected| expected.sample_count as f64);
        Chart::new(Axis::log(SAMPLE_SIZE_LABEL, sizes, 0.03), y)
    }

    fn iter_forecasts(&self, design: ScoreDesign) -> impl Iterator<Item = &ExpectedAccuracy> {
        self.forecasts.iter().filter(move |expected| expected.design == design)
    }

    /// Draws `get_value` of one design against the sample size.
    fn add_series(
        &self,
        chart: &mut Chart,
        design: ScoreDesign,
        color: RGBColor,
        label: String,
        get_value: fn(&ExpectedAccuracy) -> f64,
    ) {
        let to_point = |expected: &ExpectedAccuracy| (expected.sample_count as f64, get_value(expected));
        let points: Vec<Point> = self.iter_forecasts(design).map(to_point).collect();
        let mark = if design.is_lasso { Mark::Line } else { Mark::Dashed };
        chart.add_layer(mark, color, points.clone()).add_legend_entry(label);
        chart.add_layer(Mark::SmallDots, color, points);
    }

    fn plot_accuracy(&self) -> Figure {
        let chance_level = if self.is_binary { 0.5 } else { 0.0 };
        let mut chart =
            self.create_chart(Axis::linear(self.get_metric_title(), [chance_level, self.upper_bound]));
        chart.add_horizontal_line(self.upper_bound);
        for (index, &design) in self.designs.iter().enumerate() {
            self.add_series(&mut chart, design, get_pair_color(index), format_design(design), get_metric);
        }
        let caption = "The gray line is the upper bound, with every effect known.";
        Figure::new("power", "Accuracy by GWAS sample size", caption, chart)
    }

    /// Shows the first pair of designs, which has one threshold, and the pair of the last enrichment.
    fn plot_thresholds(&self) -> Figure {
        let is_shown = |&(index, _): &(usize, ScoreDesign)| index < 2 || index + 2 >= self.designs.len();
        let shown = || self.designs.iter().copied().enumerate().filter(is_shown);
        let thresholds =
            shown().flat_map(|(_, design)| self.iter_forecasts(design)).flat_map(iter_thresholds);
        let mut chart =
            self.create_chart(Axis::log("Optimal p-value threshold", thresholds.chain([1.0]), 0.04));
        for (index, design) in shown() {
            let label = design.name() + design.enrichment.map_or("", |_| ": other");
            self.add_series(&mut chart, design, get_pair_color(index), label, |expected| expected.threshold);
            if design.enrichment.is_some() {
                let get_threshold = |expected: &ExpectedAccuracy| expected.threshold_high.unwrap_or(f64::NAN);
                self.add_series(&mut chart, design, BLACK, design.name() + ": priority", get_threshold);
            }
        }
        let mut caption = "Accuracy can have two local maxima, so the optimal threshold may jump.".to_owned();
        if let Some(enrichment) = self.designs.last().and_then(|design| design.enrichment) {
            caption += &format!(" The priority set is enriched {}-fold.", format_shortest(enrichment));
        }
        Figure::new("thresholds", "Optimal thresholds", caption, chart)
    }

    fn tabulate_accuracy(&self) -> HtmlTable {
        let format_cell = |expected: &ExpectedAccuracy| {
            let format_threshold = |p| if p == 1.0 { format_shortest(p) } else { format_significant(p, 2) };
            let thresholds: Vec<_> = iter_thresholds(expected).map(format_threshold).collect();
            format!("{} ({})", format_metric(get_metric(expected)), thresholds.join(", "))
        };
        let mut table =
            TableBuilder::new(&self.by_size).count(SAMPLE_SIZE_LABEL, |row| Some(row[0].sample_count));
        for (index, &design) in self.designs.iter().enumerate() {
            table = table.number(&format_design(design), format_cell, |row| row.get(index));
        }
        let caption = "Each cell has the expected metric and, in parentheses, the optimal p-value threshold: \
            in 2D, that of the priority set and then that of the other variants.";
        table.build(self.get_metric_title(), caption)
    }
}

fn get_pair_color(design_index: usize) -> RGBColor {
    COLORS[design_index / 2 % COLORS.len()]
}

fn describe_architecture(architecture: &Architecture, has_priority_set: bool) -> String {
    let Architecture { variant_count, causal_count, variance, case_fraction, prevalence, .. } = *architecture;
    let percent = |fraction: f64| format!("{}%", format_shortest(100.0 * fraction));
    let [variant_count, causal_count] = [variant_count, causal_count].map(format_count);
    let mut text = format!("Of {variant_count} independent variants, {causal_count} are causal, and ");
    text += &match (case_fraction, prevalence) {
        (None, _) => format!("explain {} of a quantitative trait's variance", percent(variance)),
        (_, None) => format!("give a binary trait's log odds a variance of {}", format_shortest(variance)),
        (_, Some(prevalence)) => {
            let h2 = percent(variance / compute_log_odds_variance(1.0, prevalence));
            format!("explain {h2} of the liability to a disease with a prevalence of {}", percent(prevalence))
        }
    };
    text += &case_fraction
        .map_or_default(|fraction| format!("; {} of the GWAS samples are cases", percent(fraction)));
    let components = Vec::from_iter(architecture.mixture.iter().map(|component| {
        format!(
            "{} of them explain {}",
            percent(component.variant_fraction),
            percent(component.variance_fraction)
        )
    }));
    text += &match components.len() {
        1 => ". Their effects are normal.".to_owned(),
        _ => format!(
            ". Their effects are a mixture of normals: {} of that variance.",
            components.join(", and ")
        ),
    };
    if has_priority_set {
        text += &format!(" The priority set has {} variants.", format_count(architecture.priority_count));
    }
    text
}
