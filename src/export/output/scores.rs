//! The tables of scoring.

use std::iter::repeat_n;

use super::columns::create_sample_schema;
use crate::Result;
use crate::analysis::score::{Column, Coverage, Scoring};
use crate::base::option_name::format_flags;
use crate::base::sample::Samples;
use crate::base::variant::{Chrom, UnscorableReason};
use crate::compute::harmonize::Outcome;
use crate::io::table::{UnreadableFile, Weights};
use crate::io::writer::FloatFormat::{Exact, SixDigits};
use crate::io::writer::{ColumnType, DecimalColumn, Outputs, RowBuffer, Schema, Value, count_decimal_places};

/// The resolution of a written score, as a fraction of the Euclidean norm of its weights. Rounding thus adds
/// at most a twentieth of the accuracy bound of 1e-6.
pub(super) const RELATIVE_RESOLUTION: f64 = 1e-7;

/// Writes `scores.tsv`.
pub fn write_scores(outputs: &mut Outputs, samples: &Samples, columns: &[Column]) -> Result<()> {
    write_score_matrix(outputs, "scores.tsv", samples, columns)
}

/// Writes `scores.parquet`, with the columns of `scores.tsv` unrounded.
#[cfg(feature = "parquet")]
pub fn write_parquet(outputs: &mut Outputs, samples: &Samples, columns: &[Column]) -> Result<()> {
    write_score_matrix(outputs, "scores.parquet", samples, columns)
}

fn write_score_matrix(
    outputs: &mut Outputs,
    suffix: &str,
    samples: &Samples,
    columns: &[Column],
) -> Result<()> {
    let mut matrix = Vec::new();
    for column in columns {
        let decimal_places = count_decimal_places(RELATIVE_RESOLUTION * column.norm);
        matrix.push(DecimalColumn { name: &column.name, values: column.values(), decimal_places });
    }
    let push_ids = |row: &mut RowBuffer, index| _ = row.push_sample(samples.get(index));
    outputs.write_matrix(suffix, create_sample_schema(), samples.len(), push_ids, &matrix)
}

/// Writes `match.tsv` and `unmatched.tsv`.
pub fn write_matching(
    outputs: &mut Outputs,
    files: &[Weights],
    unreadable: &[UnreadableFile],
    scoring: &Scoring,
) -> Result<()> {
    write_match_summary(outputs, files, unreadable, &scoring.coverage)?;
    write_unmatched(outputs, files, &scoring.outcomes)
}

/// Writes `match.tsv`, `unmatched.tsv` and `samples.tsv`.
pub fn write_diagnostics(
    outputs: &mut Outputs,
    samples: &Samples,
    files: &[Weights],
    unreadable: &[UnreadableFile],
    scoring: &Scoring,
) -> Result<()> {
    write_matching(outputs, files, unreadable, scoring)?;
    let schema = create_sample_schema().integer("N_VARIANTS N_MISSING");
    let counts = &scoring.samples;
    outputs.write_rows("samples.tsv", schema, samples.len(), |row, index| {
        row.push_sample(samples.get(index)).push(counts.expected[index]).push(counts.missing[index]);
    })
}

fn write_match_summary(
    outputs: &mut Outputs,
    files: &[Weights],
    unreadable: &[UnreadableFile],
    coverages: &[Coverage],
) -> Result<()> {
    let count_names = Outcome::ALL[1..].iter().map(|outcome| format!("N_{}", outcome.name().to_uppercase()));
    let schema = Schema::default().text("SCORE STATUS").integer("N_ROWS N_MATCHED");
    let schema = schema.float(SixDigits, "OVERLAP WEIGHT_OVERLAP").columns(ColumnType::Integer, count_names);
    let schema = schema.text("HEAVIEST_LOST FILE MESSAGE MATCH_DIGEST");
    // From N_ROWS to HEAVIEST_LOST.
    let coverage_column_count = schema.columns.len() - 5;
    outputs.write_rows("match.tsv", schema, coverages.len() + unreadable.len(), |row, index| {
        if let Some(coverage) = coverages.get(index) {
            return push_coverage(row, &files[coverage.file], coverage);
        }
        let UnreadableFile { path, name, error } = &unreadable[index - coverages.len()];
        row.push(name).push("unreadable").push_all(repeat_n(Value::Missing, coverage_column_count));
        row.push(path.as_os_str().as_encoded_bytes())
            .push(format_flags(&error.to_string()))
            .push(Value::Missing);
    })
}

fn push_coverage(row: &mut RowBuffer, file: &Weights, coverage: &Coverage) {
    let refusal = coverage.refusal.as_ref().map(|fault| format_flags(&fault.to_string()));
    row.push(&coverage.name).push(if refusal.is_some() { "refused" } else { "ok" });
    row.push(coverage.row_counts.values().iter().sum::<u64>()).push(coverage.count_matched_rows());
    row.push(coverage.compute_overlap())
        .push(coverage.compute_weight_fraction(coverage.sum_matched_squares()));
    row.push_all(&coverage.row_counts.values()[1..]).push(format_largest_unmatched_weights(file, coverage));
    row.push(file.path.as_os_str().as_encoded_bytes()).push(refusal.as_ref().unwrap_or(&file.description));
    row.push(format!("{:016x}", coverage.match_digest));
}

/// The unmatched rows of a score with the largest absolute weights, as `rs1=0.5,line7=-0.2`.
pub fn format_largest_unmatched_weights(file: &Weights, coverage: &Coverage) -> Option<String> {
    let rows = &file.rows;
    let mut entries = Vec::new();
    for &(row_index, weight) in &coverage.largest_unmatched_weights {
        let variant = rows.variants.get(row_index);
        let has_label = !variant.id.is_empty() || rows.has_position(row_index);
        let label = if has_label { variant.format_label() } else { format!("line{}", rows.lines[row_index]) };
        entries.push(format!("{label}={weight:?}"));
    }
    (!entries.is_empty()).then(|| entries.join(","))
}

fn write_unmatched(outputs: &mut Outputs, files: &[Weights], outcomes: &[Vec<Outcome>]) -> Result<()> {
    let mut unmatched = Vec::new();
    for (file_index, outcomes) in (0u32..).zip(outcomes) {
        for (row_index, outcome) in (0u32..).zip(outcomes) {
            if !outcome.is_matched() && *outcome != Outcome::Excluded {
                unmatched.push([file_index, row_index]);
            }
        }
    }
    let schema = Schema::default().text("FILE").integer("LINE").text("ID CHROM").integer("POS");
    let schema = schema.text("EFFECT_ALLELE OTHER_ALLELE").float(Exact, "WEIGHT").text("REASON DETAIL");
    outputs.write_rows("unmatched.tsv", schema, unmatched.len(), |row, index| {
        let [file_index, row_index] = unmatched[index].map(|index| index as usize);
        push_unmatched_row(row, &files[file_index], row_index, outcomes[file_index][row_index]);
    })
}

fn push_unmatched_row(row: &mut RowBuffer, file: &Weights, row_index: usize, outcome: Outcome) {
    let rows = &file.rows;
    let variant = rows.variants.get(row_index);
    let [id, effect_allele, other_allele] =
        [variant.id, variant.alternate, variant.reference].map(|text| (!text.is_empty()).then_some(text));
    let chrom = (variant.chrom != Chrom::UNKNOWN).then(|| rows.variants.format_chrom(variant.chrom));
    let weights = file.get_file_scores().iter().map(|score| score.weights[row_index]);
    let has_weight = rows.get_unscorable_reason(row_index) != Some(UnscorableReason::NoWeight);
    row.push(file.path.as_os_str().as_encoded_bytes()).push(rows.lines[row_index]).push(id).push(chrom);
    row.push((variant.pos != 0).then_some(variant.pos)).push(effect_allele).push(other_allele);
    row.push(weights.max_by(|a, b| a.abs().total_cmp(&b.abs())).filter(|_| has_weight));
    row.push(outcome.name()).push(rows.describe_unmatched(row_index));
}
