//! Covariates and groups: numeric or categorical columns.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};

use self::CovariateValue::{Missing, Number, Text};
use super::{MISSING_CODE, SampleRows, SampleTable};
use crate::base::error::quote_text;
use crate::base::sample::Samples;
use crate::{Fault, Result};

const MAX_LEVELS: usize = 200;

/// One column, with a value for each sample of a cohort.
pub(crate) struct Covariate {
    pub name: String,
    /// Numbers or, for a categorical column, indices into `levels`.
    pub values: Vec<Option<f64>>,
    /// The sorted category names of a categorical column.
    pub levels: Option<Vec<String>>,
}

#[derive(Default)]
enum CovariateValue {
    #[default]
    Missing,
    Number(f64),
    Text(Box<[u8]>),
}

impl CovariateValue {
    fn as_number(&self) -> Option<f64> {
        if let Number(number) = *self { Some(number) } else { None }
    }

    fn to_label(&self) -> Option<BString> {
        match self {
            Missing => None,
            Number(number) => Some(number.to_string().into()),
            Text(text) => Some(text.as_bstr().into()),
        }
    }
}

impl Covariate {
    /// Reads `columns`. Those in `categorical` are categorical even if their values are numbers.
    pub fn read_all(
        table: SampleTable,
        columns: &[usize],
        categorical: &[usize],
        cohort: &Samples,
    ) -> Result<Vec<Self>> {
        let names = table.get_names(columns);
        let mut rows = table.read_columns(columns, |row, column| {
            Ok(match (row.get_optional_number(Some(column)), categorical.contains(&column)) {
                (Ok(None), _) | (Ok(Some(MISSING_CODE)), true) => Missing,
                (Ok(Some(number)), false) => Number(number),
                _ => Text(row.get(column).into()),
            })
        })?;
        let cohort_rows = rows.find_rows(cohort)?;
        let mut covariates = Vec::new();
        for (name, mut column) in names.into_iter().zip(std::mem::take(&mut rows.columns)) {
            resolve_missing_code(&mut column);
            let values = cohort_rows.iter().map(|row| row.map_or(&Missing, |row| &column[row as usize]));
            covariates.push(if is_categorical(&name, &column, &rows)? {
                let labels: Vec<_> = values.map(CovariateValue::to_label).collect();
                Self::from_labels(name, &labels).map_err(|fault| fault.in_file(&rows.path))?
            } else {
                Self { name, values: values.map(CovariateValue::as_number).collect(), levels: None }
            });
        }
        Ok(covariates)
    }

    fn from_labels(name: String, labels: &[Option<BString>]) -> Result<Self, Fault> {
        // `extend` inserts one at a time, whereas `collect` would first sort a copy of all labels.
        let mut distinct = BTreeSet::new();
        distinct.extend(labels.iter().flatten());
        let levels: Vec<&BString> = distinct.into_iter().collect();
        check_levels(&name, &levels)?;
        let find_index = |label: &Option<BString>| Some(levels.binary_search(&label.as_ref()?).ok()? as f64);
        let values = labels.iter().map(find_index).collect();
        Ok(Self { name, values, levels: Some(levels.iter().map(ToString::to_string).collect()) })
    }
}

/// Whether `column` has text. With a fraction or at least as many numbers, the text is a typo, and an error.
fn is_categorical(name: &str, column: &[CovariateValue], rows: &SampleRows<CovariateValue>) -> Result<bool> {
    let is_text = |value: &CovariateValue| matches!(value, Text(_));
    let Some(first_row) = column.iter().position(is_text) else { return Ok(false) };
    let mut numbers = column.iter().filter_map(CovariateValue::as_number);
    let number_count = numbers.clone().count();
    let text_count = column.iter().filter(|value| is_text(value)).count();
    if number_count < text_count && numbers.all(|number| number.fract() == 0.0) {
        return Ok(true);
    }
    let text = quote_text(&column[first_row].to_label().unwrap_or_default());
    let problem = format!("{text} in {name} is not a number, as {number_count} other values are");
    let remedy = format!(
        "Correct it, or write NA if it is missing. If the values are categories, pass `categorical={name}`"
    );
    Err(Fault::new(problem, remedy).at_line(&rows.path, rows.line_numbers[first_row]))
}

/// Makes -9 missing, unless it is within 1 of the range of the other numbers, as it is for a centered age.
fn resolve_missing_code(column: &mut [CovariateValue]) {
    let others = column.iter().filter_map(CovariateValue::as_number).filter(|&number| number != MISSING_CODE);
    let is_in_range = others.clone().any(|number| number <= MISSING_CODE + 1.0)
        && others.clone().any(|number| number >= MISSING_CODE - 1.0);
    for value in column {
        if !is_in_range && matches!(value, Number(MISSING_CODE)) {
            *value = Missing;
        }
    }
}

/// Fails if there are too many `levels`, or two differ only in case or a final period, which suggests a typo.
fn check_levels(name: &str, levels: &[&BString]) -> Result<(), Fault> {
    if levels.len() > MAX_LEVELS {
        let count = levels.len();
        let example = quote_text(levels[0]);
        return Err(Fault::new(
            format!("{name} has {count} categories, such as {example}, and the limit is {MAX_LEVELS}"),
            "Merge the rare categories, write the values as numbers, or omit the column",
        ));
    }
    let mut by_key = BTreeMap::new();
    for level in levels {
        if let Some(other) = by_key.insert(level.trim_end_with(|c| c == '.').to_ascii_lowercase(), level) {
            return Err(Fault::new(
                format!("{name} has both {} and {}", quote_text(other), quote_text(level)),
                "Use one spelling if they are one category, and otherwise more distinct names",
            ));
        }
    }
    Ok(())
}
