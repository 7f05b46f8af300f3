//! The report of `grid`: clumping and thresholding (C+T).

use plotters::style::BLACK;
use plotters::style::colors::colormaps::ViridisRGB;

use super::format::{format_count, truncate_name};
use super::page::{Figure, Page};
use super::plot::{Axis, COLORS, Chart, ColorBar, Mark};
use super::section::accuracy::get_r2_name;
use super::section::distribution::plot_against_phenotype;
use super::section::matching::plot_match_outcomes;
use super::section::method_comparison::{
    MethodComparison, MethodSummary, add_overlap_result, format_thresholds,
};
use crate::analysis::clumping::{Clumping, QqPoint};
use crate::analysis::grid::{Grid, ModelResult, Validation, compute_clamped_r2};
use crate::io::study::Study;
use crate::io::table::Gwas;

/// The number of heat map colors between two ticks of its color bar.
const COLORS_PER_TICK: usize = 4;

impl<'a> MethodComparison<'a> {
    /// The models of `grid`, for the phenotype of that name.
    pub fn from_grid(phenotype: &'a str, grid: &'a Grid, validation: Validation) -> Self {
        let methods = grid.models.iter().map(summarize_model).collect();
        let is_held_out = validation == Validation::HeldOut;
        Self { phenotype, evaluation: &grid.evaluation, methods, best_index: grid.best_index, is_held_out }
    }
}

fn summarize_model(result: &ModelResult) -> MethodSummary {
    MethodSummary {
        name: result.model.full_name(),
        setting: Some(format_thresholds(result.model.get_thresholds(result.cell))),
        variant_count: result.model.count_variants(result.cell),
        r2: result.r2,
        r2_tuned: Some(compute_clamped_r2(&result.tuned)),
    }
}

/// Builds the report of a threshold search.
pub fn build_grid_page(
    study: &Study,
    gwas: &Gwas,
    clumping: &Clumping,
    grid: &Grid,
    validation: Validation,
) -> Page {
    let mut page = MethodComparison::from_grid(&study.name, grid, validation).build_page("genoscore grid");
    add_overlap_result(&mut page, &grid.overlap);

    let r2_label = format!("In-sample {}", get_r2_name(&grid.evaluation));
    let mut search_figures = Vec::from_iter(plot_thresholds(grid, &r2_label));
    let best = &grid.models[grid.best_index];
    let with_sets = grid.models.iter().filter(|result| result.model.set.is_some());
    let best_with_set =
        if best.model.set.is_some() { Some(best) } else { with_sets.min_by(|a, b| b.r2.total_cmp(&a.r2)) };
    if let Some(result) = best_with_set
        && let Some(set) = &result.model.set
    {
        search_figures.push(plot_heat_map(result, set, &r2_label));
        search_figures.push(plot_qq(clumping.compute_qq_points(gwas), set));
    }
    let is_comparison = |figure: &&Figure| ["comparison", "difference"].contains(&figure.name);
    let comparison_count = page.figures.iter().take_while(is_comparison).count();
    page.figures.splice(comparison_count..comparison_count, search_figures);

    let name = format!("{}, in sample", best.model.full_name());
    // With a test set, the tuned slope belongs to another cell.
    let slope = best.tuned.slope.filter(|_| best.tuned.sample_count == best.held_out.sample_count);
    page.figures.extend(plot_against_phenotype(&name, &study.select_values(&grid.scores), study, slope));
    page.figures.extend(plot_match_outcomes("the GWAS", &clumping.panel.outcome_counts, None));
    page
}

/// The plotted R² of each cell: 0 for a negative correlation, and for the NaN of a constant score.
fn iter_cell_r2(result: &ModelResult) -> impl Iterator<Item = f64> {
    result.correlations.iter().map(|r| r.max(0.0).powi(2))
}

fn plot_thresholds(grid: &Grid, r2_label: &str) -> Option<Figure> {
    let results: Vec<_> = grid.models.iter().filter(|result| result.model.set.is_none()).collect();
    let x = Axis::log("p-value threshold", results.first()?.model.thresholds.values().iter().copied(), 0.02);
    let padded_r2 = results.iter().copied().flat_map(iter_cell_r2).map(|r2| 1.02 * r2);
    let mut chart = Chart::new(x, Axis::linear(r2_label, padded_r2.chain([0.0])));
    for (result, color) in results.into_iter().zip(COLORS) {
        let points: Vec<_> =
            result.model.thresholds.values().iter().copied().zip(iter_cell_r2(result)).collect();
        let selected = points[result.cell.low_index];
        chart.add_layer(Mark::Line, color, points).add_legend_entry(result.model.name());
        chart.add_layer(Mark::Dots, color, [selected]);
    }
    let caption =
        "A dot marks the selected threshold. R² is measured on all samples, so each peak is optimistic.";
    Some(Figure::new("thresholds", "C+T accuracy by p-value threshold", caption, chart))
}

fn plot_heat_map(result: &ModelResult, set: &str, r2_label: &str) -> Figure {
    let thresholds = result.model.thresholds.values();
    // A cell extends halfway to each neighbor on the log scale, and the outermost by a factor of 1.5.
    let mut edges = vec![thresholds[0] / 1.5];
    edges.extend(thresholds.array_windows().map(|[low, high]| low.sqrt() * high.sqrt()));
    edges.push(thresholds[thresholds.len() - 1] * 1.5);
    let [x, y] = ["other", "priority"]
        .map(|group| Axis::log(format!("p-value threshold of {group} variants"), edges.iter().copied(), 0.0));
    let mut chart = Chart::new_square(x, y);

    let axis = Axis::linear(r2_label, iter_cell_r2(result));
    let color_count = COLORS_PER_TICK * (axis.ticks.len() - 1);
    let get_color = |index| ViridisRGB::get_color(index as f64 / (color_count - 1) as f64);
    let colors: Vec<_> = (0..color_count).map(get_color).collect();
    let get_color_index =
        |r2| ((axis.normalize_value(r2) * color_count as f64) as usize).min(color_count - 1);
    let color_indices: Vec<usize> = iter_cell_r2(result).map(get_color_index).collect();
    // Adjacent cells of one color are merged into one rectangle, which keeps the file small.
    let rows: Vec<&[usize]> = color_indices.chunks(thresholds.len()).collect();
    let mut bottom = 0;
    for equal_rows in rows.chunk_by(PartialEq::eq) {
        let top = bottom + equal_rows.len();
        let mut left = 0;
        for run in equal_rows[0].chunk_by(PartialEq::eq) {
            let corners = [(edges[left], edges[top]), (edges[left + run.len()], edges[bottom])];
            chart.add_layer(Mark::Rectangles, colors[run[0]], corners);
            left += run.len();
        }
        bottom = top;
    }
    chart.add_layer(
        Mark::Rings,
        BLACK,
        [(thresholds[result.cell.low_index], thresholds[result.cell.high_index])],
    );
    chart.color_bar = Some(ColorBar { axis, colors });
    let caption = format!(
        "The priority set is {set}. The ring marks the selected pair. Equal thresholds give ordinary C+T."
    );
    Figure::new("heatmap", format!("Two thresholds: {}", result.model.full_name()), caption, chart)
}

fn plot_qq(mut points: Vec<QqPoint<'_>>, set: &str) -> Figure {
    points.retain(|point| point.set == set);
    let x = Axis::linear("Expected −log₁₀ p", points.iter().map(|point| point.expected).chain([0.0]));
    let y = Axis::linear("Observed −log₁₀ p", points.iter().map(|point| point.observed).chain(x.bounds));
    let mut chart = Chart::new(x, y);
    chart.add_diagonal();
    for (is_priority, color) in [false, true].into_iter().zip(COLORS) {
        let group: Vec<_> = points.iter().filter(|point| point.is_priority == is_priority).collect();
        let name = if is_priority { truncate_name(set, 20) } else { "Other".to_owned() };
        let variant_count = format_count(group.first().map_or(0, |point| point.variant_count));
        chart.add_layer(Mark::SmallDots, color, group.iter().map(|point| (point.expected, point.observed)));
        chart.add_legend_entry(format!("{name} ({variant_count})"));
    }
    let caption = "GWAS p-values of the index variants. An enriched set lies above the other variants. The \
        dashed line is the null.";
    Figure::new("qq", "QQ plot of priority and other variants", caption, chart)
}
