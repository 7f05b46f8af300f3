//! The figure of unmatched rows by reason.

use crate::compute::harmonize::{ByOutcome, Outcome};
use crate::export::report::format::{format_count, format_percent};
use crate::export::report::page::Figure;
use crate::export::report::plot::{Axis, COLORS, Chart, Mark};

const REASONS: [(Outcome, &str); 8] = [
    (Outcome::NotFound, "Not in the cohort"),
    (Outcome::AllelesDiffer, "Allele mismatch"),
    (Outcome::AmbiguousStrand, "A/T or C/G"),
    (Outcome::SeveralRecords, "Several records"),
    (Outcome::Duplicate, "Duplicate"),
    (Outcome::Unscorable, "Unscorable"),
    (Outcome::ReferenceUnknown, "Reference unknown"),
    (Outcome::NoCalls, "No calls"),
];

/// Plots the fraction of rows for each reason and, if given, the fraction of squared weight. Returns `None`
/// if every row matched.
pub fn plot_match_outcomes(
    source_name: &str,
    row_counts: &ByOutcome<u64>,
    weight_fractions: Option<&ByOutcome<f64>>,
) -> Option<Figure> {
    let eligible_count = row_counts.values().iter().sum::<u64>() - row_counts[Outcome::Excluded];
    let unmatched_count: u64 = REASONS.iter().map(|&(outcome, _)| row_counts[outcome]).sum();
    if unmatched_count == 0 {
        return None;
    }
    let to_fraction = |count: u64| count as f64 / eligible_count as f64;
    let mut series = vec![REASONS.map(|(outcome, _)| 100.0 * to_fraction(row_counts[outcome]))];
    series.extend(weight_fractions.map(|fractions| REASONS.map(|(outcome, _)| 100.0 * fractions[outcome])));

    let axis = Axis::linear("Proportion unmatched (%)", series.iter().flatten().copied().chain([0.0]));
    let names = REASONS.map(|(outcome, name)| format!("{name} ({})", format_count(row_counts[outcome])));
    let mut chart = Chart::with_named_rows(axis, names);
    let thickness = 0.7 / series.len() as f64;
    for (index, (percentages, label)) in series.into_iter().zip(["Rows", "Squared weight"]).enumerate() {
        let corners = (0..).zip(percentages).flat_map(|(row, percentage)| {
            let top = f64::from(row) - 0.35 + index as f64 * thickness;
            [(0.0, top), (percentage, top + thickness)]
        });
        chart.add_layer(Mark::Rectangles, COLORS[index], corners).add_legend_entry(label);
    }
    let caption = format!(
        "{} of the {} rows of {source_name} ({}) were not used. Row counts are in parentheses.",
        format_count(unmatched_count),
        format_count(eligible_count),
        format_percent(to_fraction(unmatched_count))
    );
    Some(Figure::new("matching", "Unmatched variants by reason", caption, chart))
}
