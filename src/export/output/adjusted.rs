//! The table of ancestry-adjusted scores.

use super::columns::create_sample_schema;
use crate::Result;
use crate::analysis::adjust::AdjustedScore;
use crate::base::sample::Samples;
use crate::io::writer::FloatFormat::{DecimalPlaces, FastSixDigits};
use crate::io::writer::{ColumnType, Outputs};

/// Writes `scores.tsv`, with a Z-score and a percentile for each score.
pub fn write_scores(outputs: &mut Outputs, samples: &Samples, scores: &[AdjustedScore]) -> Result<()> {
    let mut schema = create_sample_schema();
    for AdjustedScore { name, .. } in scores {
        schema = schema.columns(ColumnType::Float(DecimalPlaces(Some(7))), [format!("{name}_Z")]);
        schema = schema.columns(ColumnType::Float(FastSixDigits), [format!("{name}_PERCENTILE")]);
    }
    outputs.write_rows("scores.tsv", schema, samples.len(), |row, index| {
        row.push_sample(samples.get(index));
        for score in scores {
            row.push(score.z[index]).push(score.percentiles[index]);
        }
    })
}
