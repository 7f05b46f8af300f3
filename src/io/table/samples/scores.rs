//! Precomputed scores: `scores.tsv`, PLINK's .sscore and .profile, or any similar table.

use super::SampleTable;
use super::id_columns::IdColumns;
use crate::base::sample::Samples;
use crate::io::table::reader::{TableInput, TableReader, is_missing};
use crate::{Context, Fault, Result};

/// Columns that other programs write together with their scores.
const NON_SCORE_KEYS: &str =
    "sex pheno pheno1 phenotype cnt cnt2 allelect nmissallelect denom namedalleledosagesum inregression";

/// Scores by sample.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScoreTable {
    /// The samples that have every score.
    pub samples: Samples,
    /// The name of each score, and its value for each sample.
    pub scores: Vec<(String, Vec<f64>)>,
    /// The number of samples that were excluded for a missing score.
    pub incomplete_count: usize,
}

impl ScoreTable {
    /// Reads the columns `names` or, if that is empty, all columns of scores.
    pub fn read(input: impl Into<TableInput>, names: &[String], context: &Context<'_>) -> Result<Self> {
        let mut table = SampleTable::open(input, "SCORE", None, context)?;
        let mut columns = table.resolve_columns("`score_cols`", names)?;
        if names.is_empty() {
            columns = detect_score_columns(&mut table, context)?;
        }
        if columns.is_empty() {
            let remedy = "Pass a table of IID and numbers, as `genoscore score` writes";
            return Err(table.file_error("there is no column of scores", remedy));
        }
        let names = table.get_names(&columns);
        let rows = table.read_columns(&columns, |row, column| {
            Ok(row.get_optional_number(Some(column))?.unwrap_or(f64::NAN))
        })?;

        let mut scores: Vec<(String, Vec<f64>)> = names.into_iter().zip(rows.columns).collect();
        for (name, _) in scores.extract_if(.., |(_, values)| values.iter().all(|value| value.is_nan())) {
            context.observer.warn(&format!("Skipped the score {name}, which has no values."));
        }
        // Scores are comparable only on the same samples.
        let mut is_complete = vec![!scores.is_empty(); rows.samples.len()];
        for (_, values) in &scores {
            for (flag, value) in is_complete.iter_mut().zip(values) {
                *flag &= !value.is_nan();
            }
        }
        let complete_rows = (0..is_complete.len()).filter(|&row| is_complete[row]);
        let samples: Samples = complete_rows.map(|row| rows.samples.get(row)).collect();
        if samples.is_empty() {
            let remedy = "Select the scores with `score_cols`";
            return Err(Fault::new("no sample has every score", remedy).in_file(&rows.path));
        }
        for (_, values) in &mut scores {
            let mut flags = is_complete.iter();
            values.retain(|_| flags.next() == Some(&true));
        }
        let incomplete_count = rows.samples.len() - samples.len();
        if incomplete_count > 0 {
            context.observer.note(&format!("Excluded {incomplete_count} samples that have a missing score."));
        }
        Ok(Self { samples, scores, incomplete_count })
    }
}

fn detect_score_columns(table: &mut SampleTable, context: &Context<'_>) -> Result<Vec<usize>> {
    let rows = table.reader.preview_rows()?;
    let SampleTable { reader, header, value_columns, .. } = &*table;
    let mut columns = value_columns.clone();
    columns.retain(|&column| !header.has_key(column, NON_SCORE_KEYS));

    // An .sscore also has the cohort's phenotypes, under any names.
    if header.is_comment() || header.has_column("allelect nmissallelect namedalleledosagesum") {
        for (suffix, caveat) in
            [("_SUM", ""), ("_AVG", " They are averages, so slopes are not those of sums.")]
        {
            let has_suffix = |column: &usize| header.get_name(*column).ends_with(suffix);
            if columns.iter().any(has_suffix) {
                context.observer.note(&format!("Scores: the {suffix} columns of a PLINK 2 .sscore.{caveat}"));
                columns.retain(has_suffix);
                return Ok(columns);
            }
        }
    }
    columns.retain(|&column| {
        let mut fields =
            rows.iter().filter_map(|row| row.get(column)).filter(|field| !is_missing(field)).peekable();
        fields.peek().is_none() || fields.any(|field| !reader.is_text(field))
    });
    let mut skipped = value_columns.clone();
    skipped.retain(|column| columns.binary_search(column).is_err());
    if !skipped.is_empty() {
        let names = table.format_names(&skipped);
        context.observer.note(&format!("Not used as scores: {names}. `score_cols` selects other columns."));
    }
    Ok(columns)
}

/// Whether a table has a column with one of the score `names`. Otherwise it is a list of samples.
pub fn has_score_columns(
    input: impl Into<TableInput>,
    names: &[String],
    context: &Context<'_>,
) -> Result<bool> {
    let input = input.into();
    let reader = TableReader::open(&input, context.level, IdColumns::is_header)?;
    if !input.is_rereadable() {
        let problem = "the reference is read twice, which a pipe does not allow";
        return Err(reader.file_error(problem, "Save it to a file"));
    }
    Ok(reader.header().is_some_and(|header| names.iter().any(|name| header.find_by_name(name).is_some())))
}
