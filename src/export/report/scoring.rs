//! The report of `score`.

use rayon::prelude::*;

use super::format::{describe_truncation, format_count, format_count_of, format_percent};
use super::page::{Figure, HtmlTable, MAX_ROWS, MAX_WARNINGS, Page, TableBuilder};
use super::section::distribution::{DISTRIBUTION_PLOT_NAMES, plot_distribution};
use super::section::matching::plot_match_outcomes;
use crate::analysis::score::{Column, Coverage, Scoring};
use crate::base::option_name::format_flags;
use crate::compute::harmonize::{ByOutcome, Outcome};
use crate::io::table::UnreadableFile;
use crate::numeric::stats::BinnedScore;

/// Builds the report of the computed scores, and of every score's coverage.
pub fn build_scoring_page(scoring: &Scoring, unreadable: &[UnreadableFile]) -> Page {
    let columns = &scoring.columns;
    let mut scores: Vec<&Coverage> = scoring.coverage.iter().collect();
    scores.sort_by(|a, b| a.compute_overlap().total_cmp(&b.compute_overlap()));
    let (refused, computed): (Vec<_>, Vec<_>) = scores.into_iter().partition(|score| score.refusal.is_some());
    let sample_count = columns.first().map_or(0, |column| column.values().len());
    let mut page = Page::new(
        "genoscore score",
        format_headline(&computed, refused.len() + unreadable.len(), sample_count),
    );

    let refusals = refused.iter().filter_map(|score| Some(score.refusal.as_ref()?.to_string()));
    for reason in refusals.chain(unreadable.iter().map(|file| file.error.to_string())).take(MAX_WARNINGS) {
        page.warnings.push(format!("Not scored: {}.", format_flags(&reason)));
    }
    page.summary = Some(tabulate_coverage(&[refused, computed].concat()));

    let plot_column = |(column, name): (&Column, _)| {
        Some(plot_distribution(name, &column.name, &BinnedScore::new(column.values(), &[])?, false))
    };
    page.figures = columns.par_iter().zip(DISTRIBUTION_PLOT_NAMES).filter_map(plot_column).collect();
    if let Some(last) = page.figures.last_mut() {
        last.caption += &describe_truncation(DISTRIBUTION_PLOT_NAMES.len(), columns.len(), "first");
    }
    page.figures.extend(plot_coverage(&scoring.coverage));
    page
}

/// `computed` is in ascending order of overlap.
fn format_headline(computed: &[&Coverage], failed_count: usize, sample_count: usize) -> String {
    let sample_count = format_count(sample_count);
    let failures = match failed_count {
        0 => String::new(),
        count => format!("; {} could not be scored", format_count(count)),
    };
    match computed {
        [] => "No score could be computed.".to_owned(),
        [single] => format!(
            "{} was computed for {sample_count} samples from {} of its {} ({}){failures}.",
            single.name,
            format_count(single.count_matched_rows()),
            format_count_of(single.count_eligible_rows(), "variant"),
            format_percent(single.compute_overlap())
        ),
        [lowest, ..] => format!(
            "{} scores were computed for {sample_count} samples, each from at least {} of its \
             variants{failures}.",
            format_count(computed.len()),
            format_percent(lowest.compute_overlap())
        ),
    }
}

/// The matched fraction of the squared weight. `None` if every weight is 0.
fn get_weight_overlap(score: &Coverage) -> Option<f64> {
    Some(score.compute_weight_fraction(score.sum_matched_squares())).filter(|fraction| fraction.is_finite())
}

fn tabulate_coverage(scores: &[&Coverage]) -> HtmlTable {
    let truncation = describe_truncation(MAX_ROWS, scores.len(), "worst matched");
    TableBuilder::new(scores.iter().copied().take(MAX_ROWS))
        .text("Score", |score| Some(&score.name))
        .count("Rows", |score| Some(score.count_eligible_rows()))
        .count("Matched", |score| Some(score.count_matched_rows()))
        .count("Strand-flipped", |score| Some(score.row_counts[Outcome::Flipped]))
        .number("Proportion of rows", format_percent, |score| Some(score.compute_overlap()))
        .number("Proportion of squared weight", format_percent, get_weight_overlap)
        .text("Status", |score| score.refusal.as_ref().map(|_| "refused"))
        .build("Scores", format!("Rows that a filter excluded are not counted.{truncation}"))
}

fn plot_coverage(scores: &[Coverage]) -> Option<Figure> {
    let row_counts = ByOutcome::from_fn(|outcome| scores.iter().map(|score| score.row_counts[outcome]).sum());
    let weighted: Vec<_> = scores.iter().filter(|score| get_weight_overlap(score).is_some()).collect();
    let weight_fractions = ByOutcome::from_fn(|outcome| {
        let fractions =
            weighted.iter().map(|score| score.compute_weight_fraction(score.squared_weights[outcome]));
        fractions.sum::<f64>() / weighted.len() as f64
    });
    let source_name = if let [single] = scores { &single.name } else { "all the scores" };
    let mut figure = plot_match_outcomes(source_name, &row_counts, Some(&weight_fractions))?;
    if scores.len() > 1 {
        figure.caption += " The proportion of squared weight is the mean over the scores.";
    }
    Some(figure)
}
