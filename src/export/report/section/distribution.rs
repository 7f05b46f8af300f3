//! The figures of a score's binned values: its distribution and its calibration.

use crate::export::report::format::format_metric;
use crate::export::report::page::Figure;
use crate::export::report::plot::{Axis, COLORS, Chart, Mark, iter_estimate_values};
use crate::io::study::Study;
use crate::numeric::stats::{Bin, BinnedScore, HistogramBar};

/// The plot names for the distributions of a report's first scores.
pub const DISTRIBUTION_PLOT_NAMES: [&str; 3] = ["distribution", "distribution2", "distribution3"];

pub struct CountBar {
    pub edges: [f64; 2],
    pub count: f64,
}

pub fn plot_histogram(x_title: &str, y_title: &str, bars: &[CountBar]) -> Chart {
    let x = Axis::linear(x_title, bars.iter().flat_map(|bar| bar.edges));
    let mut y = Axis::linear(y_title, bars.iter().map(|bar| bar.count).chain([0.0]));
    y.ticks.retain(|tick| (tick.value - tick.value.round()).abs() < 1e-9);
    let get_corners =
        |&CountBar { edges: [left, right], count }| [(left, count), (right - (right - left) / 10.0, 0.0)];
    let mut chart = Chart::new(x, y);
    chart.add_layer(
        Mark::Rectangles,
        COLORS[0],
        bars.iter().filter(|bar| bar.count > 0.0).flat_map(get_corners),
    );
    chart
}

/// The outlines of the histograms of controls and of cases.
fn plot_histograms_by_status(binned: &BinnedScore) -> Chart {
    let bars = binned.compute_histogram();
    let total = binned.sum_bins();
    let get_percentages = |bin: &Bin| {
        let controls = 100.0 * (bin.sample_count - bin.y_sum) / (total.sample_count - total.y_sum);
        [controls, 100.0 * bin.y_sum / total.y_sum]
    };
    let heights = bars.iter().flat_map(|bar| get_percentages(&bar.bin)).chain([0.0]);
    let edges: Vec<f64> = bars.iter().flat_map(|bar| bar.edges).collect();
    let x = Axis::linear("Score", edges.iter().copied());
    let mut chart = Chart::new(x, Axis::linear("Proportion of the group (%)", heights));
    for (group, label) in ["Controls", "Cases"].into_iter().enumerate() {
        let mut outline = vec![(edges[0], 0.0)];
        for HistogramBar { edges, bin } in &bars {
            outline.extend(edges.map(|edge| (edge, get_percentages(bin)[group])));
        }
        outline.push((edges[edges.len() - 1], 0.0));
        chart.add_layer(Mark::Line, COLORS[group], outline).add_legend_entry(label);
    }
    chart
}

pub fn plot_distribution(
    name: &'static str,
    score_name: &str,
    binned: &BinnedScore,
    is_binary: bool,
) -> Figure {
    let chart = if is_binary {
        plot_histograms_by_status(binned)
    } else {
        let to_bar = |HistogramBar { edges, bin }| CountBar { edges, count: bin.sample_count };
        plot_histogram(
            "Score",
            "Samples",
            &Vec::from_iter(binned.compute_histogram().into_iter().map(to_bar)),
        )
    };
    let [mean, sd] = [binned.mean, binned.sd].map(format_metric);
    let caption = format!(
        "Mean {mean}, standard deviation {sd}. Samples beyond five standard deviations are in the outermost \
         bins."
    );
    Figure::new(name, format!("Distribution of {score_name}"), caption, chart)
}

fn plot_calibration(score_name: &str, binned: &BinnedScore, is_binary: bool, slope: Option<f64>) -> Figure {
    let deciles = binned.build_calibration(10, is_binary);
    let deciles: Vec<_> = deciles.iter().map(|point| (point.predicted, point.observed)).collect();
    let values =
        deciles.iter().flat_map(|&(predicted, observed)| iter_estimate_values(observed).chain([predicted]));
    let values: Vec<f64> =
        values.map(|value| if is_binary { value.clamp(0.0, 1.0) } else { value }).collect();
    let quantity = if is_binary { "proportion of cases" } else { "mean" };
    let [x, y] = ["Predicted", "Observed"]
        .map(|kind| Axis::linear(format!("{kind} {quantity}"), values.iter().copied()));
    let mut chart = Chart::new_square(x, y);
    chart.add_diagonal();
    chart.add_estimates(&deciles, |predicted, observed| (predicted, observed));
    let unit = if is_binary { "as log odds" } else { "in the trait's units" };
    let mut caption = format!(
        "Deciles of the score, with 95% intervals. The unscaled score is read {unit}, with an intercept \
         fitted to these samples and no covariates."
    );
    if let Some(slope) = slope.map(format_metric) {
        caption += &format!(
            " The calibration slope, adjusted for any covariates, is {slope}: 1 is calibrated, and less is \
             overfitted."
        );
    }
    Figure::new("calibration", format!("Calibration of {score_name}"), caption, chart)
}

/// Plots the calibration and the distribution of `values`, which has a score for each sample of `study`.
pub fn plot_against_phenotype(
    score_name: &str,
    values: &[f64],
    study: &Study,
    slope: Option<f64>,
) -> Vec<Figure> {
    let Some(binned) = BinnedScore::new(values, study.y()) else { return Vec::new() };
    vec![
        plot_calibration(score_name, &binned, study.is_binary(), slope),
        plot_distribution(DISTRIBUTION_PLOT_NAMES[0], score_name, &binned, study.is_binary()),
    ]
}
