//! The tables of a comparison of methods.

use super::columns::create_sample_schema;
use super::evaluation;
use super::weights::{MatchedWeights, ScoringMetadata};
use crate::Result;
use crate::analysis::compare::{ComparisonResult, StackTerm, TunedSetting};
use crate::analysis::grid::Split;
use crate::base::sample::Samples;
use crate::base::variant::Variants;
use crate::io::study::Study;
use crate::io::table::Gwas;
use crate::io::writer::FloatFormat::{Exact, LnP, SixDigits};
use crate::io::writer::{ColumnType, Outputs, Schema};

/// Writes `summary.tsv`, `stack.tsv`, `weights.tsv`, `scores.tsv`, and the evaluation of the held-out scores.
pub fn write_tables(
    outputs: &mut Outputs,
    metadata: &ScoringMetadata,
    samples: &Samples,
    gwas: &Gwas,
    variants: &Variants,
    comparison: &ComparisonResult,
) -> Result<()> {
    write_summary(outputs, comparison)?;
    let coefficients = comparison.get_stack_coefficients();
    let schema = Schema::default().text("CANDIDATE").float(Exact, "FACTOR");
    outputs.write_rows("stack.tsv", schema, coefficients.len(), |row, index| {
        let StackTerm { name, coefficient } = &coefficients[index];
        row.push(name).push(coefficient);
    })?;
    let ComparisonResult { weights, frequencies, .. } = comparison;
    let name = &comparison.methods[comparison.best_index].name;
    let model = MatchedWeights { name, gwas, variants, weights, frequencies };
    model.write_weights(outputs, metadata)?;
    model.write_scores(outputs, samples, &comparison.scores)?;
    evaluation::write_all(outputs, &comparison.evaluation)
}

/// Writes `heldout.tsv`: each method's held-out score for the samples on which it was evaluated.
pub fn write_held_out(
    outputs: &mut Outputs,
    samples: &Samples,
    study: &Study,
    split: &Split,
    comparison: &ComparisonResult,
) -> Result<()> {
    let names = comparison.held_out.iter().map(|(name, _)| name);
    let schema = create_sample_schema().columns(ColumnType::Float(SixDigits), names);
    let tested_indices = split.find_tested_indices();
    outputs.write_rows("heldout.tsv", schema, tested_indices.len(), |row, row_index| {
        let study_index = tested_indices[row_index] as usize;
        row.push_sample(samples.get(study.cohort_indices[study_index] as usize));
        row.push_all(comparison.held_out.iter().map(|(_, scores)| scores[study_index]));
    })
}

fn write_summary(outputs: &mut Outputs, comparison: &ComparisonResult) -> Result<()> {
    let schema = Schema::default().text("MODEL").float(Exact, "THRESHOLD THRESHOLD_HIGH");
    let schema = schema.integer("N_VARIANTS").float(SixDigits, "R2 R2_TUNED R2_LOW R2_HIGH R");
    let schema = schema.float(SixDigits, "AUC AUC_LOW AUC_HIGH R2_DIFF R2_DIFF_LOW R2_DIFF_HIGH");
    let schema = schema.float(LnP, "P_BOOTSTRAP").integer("N").text("SETTING").integer("WINNER");
    outputs.write_rows("summary.tsv", schema, comparison.methods.len(), |row, index| {
        let method = &comparison.methods[index];
        let metrics = &comparison.evaluation.scores[index].metrics;
        let (thresholds, score_name) = match &method.setting {
            TunedSetting::Thresholds(thresholds) => ([Some(thresholds.low), thresholds.high], None),
            TunedSetting::Score(name) => ([None; 2], Some(name)),
            TunedSetting::Fixed | TunedSetting::Stack(_) => ([None; 2], None),
        };
        row.push(&method.name).push_all(thresholds).push(method.variant_count);
        row.push(method.r2).push(method.r2_tuned);
        row.push_interval(metrics.estimate_clamped_r2().and_then(|r2| r2.interval));
        row.push(metrics.r).push_estimate(metrics.auc);

        let gain = comparison.get_baseline_comparison(index);
        let bootstrap = gain.and_then(|gain| gain.bootstrap);
        row.push(gain.and_then(|gain| gain.r2_difference)).push_interval(bootstrap.map(|test| test.interval));
        row.push(bootstrap.and_then(|test| test.p));
        row.push(metrics.sample_count).push(score_name).push(index == comparison.best_index);
    })
}
