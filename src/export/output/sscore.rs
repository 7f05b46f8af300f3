//! Scores in the `.sscore` format of PLINK 2.

use super::columns::PlinkIdColumns;
use super::scores::RELATIVE_RESOLUTION;
use crate::Result;
use crate::analysis::score::{Column, Scoring};
use crate::base::sample::Samples;
use crate::io::table::{AlleleCountKind, Weights};
use crate::io::writer::FloatFormat::DecimalPlaces;
use crate::io::writer::{ColumnType, DecimalColumn, Outputs, RowBuffer, count_decimal_places};

/// Adds the allele-count scores that [`write_sscore`] needs. As in PLINK 2, the counts have columns only if
/// there is a single file.
pub fn add_allele_count_scores(files: &mut [Weights]) {
    let all = [AlleleCountKind::Denominator, AlleleCountKind::Alleles, AlleleCountKind::NamedAlleles];
    let kinds = if files.len() == 1 { &all[..] } else { &all[..1] };
    for file in files {
        file.add_allele_counts(kinds);
    }
}

/// For each file, the computed columns of [`add_allele_count_scores`], with the denominator first.
pub struct AlleleCountColumns(Vec<Vec<Column>>);

impl AlleleCountColumns {
    /// Removes the allele counts from `scoring`, which then has only the scores that `files` define.
    pub fn extract_from(scoring: &mut Scoring, files: &[Weights]) -> Self {
        let mut columns = vec![Vec::new(); files.len()];
        let coverage = &scoring.coverage;
        for column in scoring.columns.extract_if(.., |column| coverage[column.score].is_allele_count) {
            columns[coverage[column.score].file].push(column);
        }
        scoring.coverage.retain(|coverage| !coverage.is_allele_count);
        let accepted = scoring.coverage.iter().enumerate().filter(|(_, coverage)| coverage.refusal.is_none());
        for (column, (score_index, _)) in scoring.columns.iter_mut().zip(accepted) {
            column.score = score_index;
        }
        Self(columns)
    }
}

/// Writes `sscore`. Each score is averaged over the alleles of its own file.
pub fn write_sscore(
    outputs: &mut Outputs,
    samples: &Samples,
    scoring: &Scoring,
    allele_counts: &AlleleCountColumns,
) -> Result<()> {
    let id_columns = PlinkIdColumns::new(samples);
    let mut schema = id_columns.create_schema();
    let counts = if let [single] = &allele_counts.0[..] { single.get(1..).unwrap_or_default() } else { &[] };
    if !counts.is_empty() {
        schema = schema.float(DecimalPlaces(Some(0)), "ALLELE_CT");
        schema = schema.float(DecimalPlaces(Some(3)), "NAMED_ALLELE_DOSAGE_SUM");
    }
    let sum_names: Vec<_> = scoring.columns.iter().map(|column| format!("{}_SUM", column.name)).collect();
    let mut sums = Vec::new();
    let mut denominators = Vec::new();
    for (column, name) in scoring.columns.iter().zip(&sum_names) {
        let denominator = &allele_counts.0[scoring.coverage[column.score].file][0];
        let resolution = RELATIVE_RESOLUTION * column.norm;
        // The denominator's norm is twice the square root of its row count, and a row has at most two
        // alleles.
        let format = DecimalPlaces(count_decimal_places(2.0 * resolution / denominator.norm.powi(2)));
        schema = schema
            .columns(ColumnType::Float(format), [format!("{}_AVG", column.name)])
            .with_missing_text("nan");
        sums.push(DecimalColumn {
            name,
            values: column.values(),
            decimal_places: count_decimal_places(resolution),
        });
        denominators.push(denominator.values());
    }
    let push_row = |row: &mut RowBuffer, index: usize| {
        id_columns.push(row, samples.get(index));
        row.push_all(counts.iter().map(|column| column.values()[index]));
        for (sum, denominator) in sums.iter().zip(&denominators) {
            let allele_count = denominator[index].round();
            row.push((allele_count != 0.0).then(|| sum.values[index] / allele_count));
        }
    };
    outputs.write_matrix("sscore", schema, samples.len(), push_row, &sums)
}
