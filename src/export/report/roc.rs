//! The report of `roc`.

use super::format::{
    describe_truncation, format_count, format_count_of, format_estimate, format_estimate_with_ci,
    format_metric, format_p, format_proportion, format_shortest,
};
use super::page::{Figure, HtmlTable, MAX_ROWS, Page, TableBuilder};
use super::plot::COLORS;
use super::section::accuracy::{NamedCurve, plot_roc_curves};
use super::section::distribution::{CountBar, plot_histogram};
use crate::analysis::forecast::{CodingScheme, Prediction, RiskStudy};
use crate::numeric::stats::RocCurve;

const TITLE: &str = "genoscore roc";
const MAX_VARIANTS: usize = 200;
const HERITABILITY_CAPTION: &str = "h² (Pawitan) is the proportion of the variance of a logistic liability \
    that the variants explain. h² (AUC) is (2 AUC − 1)², as Patron et al. (2019) propose. Neither uses the \
    prevalence, so neither is the heritability of the liability-threshold model.";

/// Builds the report of one study, or an overview of several.
pub fn build_roc_page(predictions: &[Prediction], scheme: CodingScheme) -> Page {
    if let [single] = predictions {
        return build_study_page(TITLE, single, scheme);
    }
    let mut page = build_overview_page(TITLE, predictions, scheme);
    let ranked = rank_predictions(predictions);
    let curves: Vec<_> = ranked.iter().map(|item| name_curve(&item.study.name, item.curve())).collect();
    page.figures.push(plot_curves("Predicted ROC curves", curves, "highest"));
    let truncation = describe_truncation(MAX_ROWS, ranked.len(), "highest");
    page.tables.push(tabulate_studies("Studies", ranked.into_iter().take(MAX_ROWS), &truncation));
    page.tables.push(tabulate_observed(predictions));
    page
}

/// The headline and the AUC histogram of any number of studies.
pub(super) fn build_overview_page(title: &str, predictions: &[Prediction], scheme: CodingScheme) -> Page {
    let ranked = rank_predictions(predictions);
    let Some(best) = ranked.first() else { return Page::new(title, "There is no study.") };
    let aucs: Vec<f64> = ranked.iter().map(|prediction| prediction.curve().auc.value).collect();
    let headline = match aucs.len() {
        1 => format_headline(best),
        count => format!(
            "The median predicted AUC of {} studies is {:.3}, and the highest is {:.3}, for {}.",
            format_count(count),
            aucs[count / 2].midpoint(aucs[(count - 1) / 2]),
            aucs[0],
            format_study_name(&best.study)
        ),
    };
    let mut page = Page::new(title, headline);
    page.notes.push(describe_method(best, scheme));
    page.figures.push(plot_auc_histogram(&aucs));
    page
}

pub(super) fn build_study_page(title: &str, prediction: &Prediction, scheme: CodingScheme) -> Page {
    let mut page = Page::new(title, format_headline(prediction));
    page.notes.push(describe_method(prediction, scheme));
    page.summary = Some(tabulate_studies("Study", [prediction], ""));
    let Prediction { exact, simulation, observed, .. } = prediction;
    let labels: Vec<_> =
        observed.iter().map(|observed| format!("Observed: {}", observed.score_name)).collect();
    let mut curves = vec![name_curve("Exact", exact)];
    curves.extend(simulation.iter().map(|simulation| name_curve("Simulated", &simulation.curve)));
    curves.extend(labels.iter().zip(observed).map(|(label, observed)| name_curve(label, &observed.curve)));
    page.figures.push(plot_curves("ROC curve", curves, "first"));
    page.tables = vec![tabulate_observed(std::slice::from_ref(prediction)), tabulate_variants(prediction)];
    page
}

/// In descending order of AUC.
fn rank_predictions(predictions: &[Prediction]) -> Vec<&Prediction> {
    let mut ranked: Vec<_> = predictions.iter().collect();
    ranked.sort_by(|a, b| b.curve().auc.value.total_cmp(&a.curve().auc.value));
    ranked
}

/// The study's name, with its phenotype unless the name contains it.
fn format_study_name(study: &RiskStudy) -> String {
    let phenotype = study.phenotype.as_ref().filter(|phenotype| !study.name.contains(*phenotype));
    study.name.clone() + &phenotype.map_or_default(|phenotype| format!(" ({phenotype})"))
}

fn format_headline(prediction: &Prediction) -> String {
    let variants = format_count_of(prediction.study.variants.len(), "variant");
    let name = format_study_name(&prediction.study);
    let mut text =
        format!("From {variants}, {name} has an expected AUC of {:.3}", prediction.exact.auc.value);
    if let Some(simulation) = &prediction.simulation {
        text +=
            &format!(", and a simulated population gives {}", format_estimate_with_ci(simulation.curve.auc));
    }
    if let [observed] = &prediction.observed[..] {
        text += &format!("; the observed AUC is {:.3}", observed.curve.auc.value);
        text += &observed.test.p.map_or_default(|p| format!(" (p = {} for the difference)", format_p(p)));
    }
    text + "."
}

fn describe_method(prediction: &Prediction, scheme: CodingScheme) -> String {
    let procedure = if prediction.simulation.is_some() {
        "A regression is fitted on four fifths of a synthetic population and tested on the rest, so its AUC \
         varies with the seed, and is on average slightly below the exact one."
    } else {
        "The curve is computed from the odds ratios and frequencies alone, with no sampling."
    };
    format!(
        "The variants are assumed to be independent, {}, and in Hardy–Weinberg equilibrium. {procedure} Odds \
         ratios from the discovery study overstate the AUC in new samples.",
        scheme.description()
    )
}

fn name_curve<'a>(name: &'a str, curve: &'a RocCurve) -> NamedCurve<'a> {
    NamedCurve { name, auc: curve.auc.value, points: &curve.points }
}

fn plot_curves(title: &str, curves: Vec<NamedCurve<'_>>, criterion: &str) -> Figure {
    let caption =
        format!("The diagonal is chance.{}", describe_truncation(COLORS.len(), curves.len(), criterion));
    Figure::new("roc", title, caption, plot_roc_curves(curves))
}

/// The bins cover all of `aucs`, and at least 0.5 to 0.7.
fn plot_auc_histogram(aucs: &[f64]) -> Figure {
    let bins: Vec<u32> = aucs.iter().map(|auc| ((100.0 * auc + 1e-9) as u32).min(99)).collect();
    let to_bar = |percent: u32| CountBar {
        edges: [percent, percent + 1].map(|edge| f64::from(edge) / 100.0),
        count: bins.iter().filter(|&&bin| bin == percent).count() as f64,
    };
    let percents = bins.iter().copied().fold(50, u32::min)..=bins.iter().copied().fold(69, u32::max);
    let chart = plot_histogram("Predicted AUC", "Studies", &Vec::from_iter(percents.map(to_bar)));
    let caption =
        format!("In bins of 0.01. The mean is {:.3}.", aucs.iter().sum::<f64>() / aucs.len() as f64);
    Figure::new("histogram", "AUC of every study", caption, chart)
}

pub(super) fn tabulate_studies<'a>(
    title: &'static str,
    predictions: impl IntoIterator<Item = &'a Prediction>,
    truncation: &str,
) -> HtmlTable {
    TableBuilder::new(predictions)
        .text("Study", |item| Some(&item.study.name))
        .text("Phenotype", |item| item.study.phenotype.as_ref())
        .count("Variants", |item| Some(item.study.variants.len()))
        .count("Cases", |item| Some(item.study.sizes?.cases))
        .count("Controls", |item| Some(item.study.sizes?.controls))
        .number("AUC", format_proportion, |item| Some(item.curve().auc.value))
        .number("Exact AUC", format_proportion, |item| item.simulation.as_ref().map(|_| item.exact.auc.value))
        .number("Ridge λ", format_shortest, |item| Some(item.simulation.as_ref()?.classifier.ridge?.lambda))
        .number("h² (Pawitan)", format_proportion, |item| Some(item.study.compute_h2_pawitan()))
        .number("h² (AUC)", format_proportion, |item| Some(item.compute_h2_auc()))
        .build(title, format!("{HERITABILITY_CAPTION}{truncation}"))
}

fn tabulate_variants(Prediction { study, simulation, .. }: &Prediction) -> HtmlTable {
    let variants = &study.variants;
    let variances: Vec<f64> = variants.iter().map(|variant| variant.compute_variance()).collect();
    let total = Some(study.compute_variance()).filter(|&total| total > 0.0);
    let mut indices = Vec::from_iter(0..variants.len());
    indices.sort_by(|&a, &b| variances[b].total_cmp(&variances[a]));
    let caption = format!(
        "By their proportion of the additive variance. The weight is the log odds ratio per unit of the \
         coding.{}",
        describe_truncation(MAX_VARIANTS, variants.len(), "largest")
    );
    let format_percentage = |percentage: f64| format!("{percentage:.1}%");
    TableBuilder::new(indices.into_iter().take(MAX_VARIANTS))
        .text("Variant", |index| Some(&variants[index].id))
        .number("Frequency", format_metric, |index| Some(variants[index].frequency))
        .number("Odds ratio", format_metric, |index| Some(variants[index].odds_ratio))
        .text("Coding", |index| Some(variants[index].coding.name()))
        .number("Weight", format_metric, |index| Some(variants[index].compute_weight()))
        .number("Fitted", format_metric, |index| Some(simulation.as_ref()?.classifier.coefficients[index]))
        .number("Proportion of variance", format_percentage, |index| Some(100.0 * variances[index] / total?))
        .build("Variants", caption)
}

fn tabulate_observed(predictions: &[Prediction]) -> HtmlTable {
    let mut pairs = Vec::new();
    for prediction in predictions {
        pairs.extend(prediction.observed.iter().map(|observed| (prediction.curve(), observed)));
    }
    let truncation = describe_truncation(MAX_ROWS, pairs.len(), "first");
    TableBuilder::new(pairs.into_iter().take(MAX_ROWS))
        .text("Score", |(_, observed)| Some(&observed.score_name))
        .count("Cases", |(_, observed)| Some(observed.case_count))
        .count("Controls", |(_, observed)| Some(observed.control_count))
        .number("Predicted AUC", format_metric, |(predicted, _)| Some(predicted.auc.value))
        .number("Observed AUC", format_estimate, |(_, observed)| Some(observed.curve.auc))
        .number("Difference", format_estimate, |(_, observed)| Some(observed.test.difference))
        .number("p", format_p, |(_, observed)| observed.test.p)
        .build(
            "Observed and predicted AUC",
            format!("With 95% intervals, and DeLong's unpaired test.{truncation}"),
        )
}
