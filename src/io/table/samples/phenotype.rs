//! Reads one phenotype from a table, a .fam file or a .psam file.

mod sentinels;

use self::PhenotypeValue::{Label, Missing, Number};
use super::{MISSING_CODE, SampleRows, SampleTable};
use crate::base::error::join_names;
use crate::base::sample::Samples;
use crate::io::table::reader::Row;
use crate::{Context, Fault, FaultKind, Result};

/// The kind of trait that a phenotype measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Trait {
    /// Controls and cases: 0 and 1, or 1 and 2 with 0 as missing
    Binary,
    /// Numbers, used without recoding
    Quantitative,
}

/// A phenotype for each sample of a cohort.
pub(crate) struct PhenotypeColumn {
    pub name: String,
    /// 0 or 1 for a binary trait.
    pub values: Vec<Option<f64>>,
    /// For a binary trait, a description of the codes for controls and cases.
    pub coding: Option<&'static str>,
    /// The number of the cohort's samples that have no row.
    pub absent_count: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum PhenotypeValue {
    #[default]
    Missing,
    Number(f64),
    Label {
        is_case: bool,
    },
}

fn parse_value(row: &Row<'_>, column: usize, missing_codes: &[f64]) -> Result<PhenotypeValue, Fault> {
    /// Pairs of labels for a control and a case.
    const LABELS: [&str; 8] = ["control", "case", "false", "true", "no", "yes", "unaffected", "affected"];
    match row.get_optional_number(Some(column)) {
        Ok(number) => Ok(number.filter(|number| !missing_codes.contains(number)).map_or(Missing, Number)),
        Err(fault) => {
            let is_equal = |label: &&str| row.get(column).eq_ignore_ascii_case(label.as_bytes());
            let remedy = "Write numbers, with 0 and 1 for control and case, and NA for a missing value";
            let index = LABELS.iter().position(is_equal).ok_or_else(|| Fault::new(fault.problem, remedy))?;
            Ok(Label { is_case: index % 2 == 1 })
        }
    }
}

/// The column that `name` specifies, or else the only value column.
fn select_column(table: &SampleTable, name: Option<&String>) -> Result<usize> {
    let columns = match name {
        Some(name) => table.resolve_columns("`pheno_name`", std::slice::from_ref(name))?,
        None => table.value_columns.clone(),
    };

    match columns[..] {
        [column] => Ok(column),
        [] => {
            Err(table.file_error("there is no phenotype column", "Pass `pheno` a table of IID and phenotype"))
        }
        _ => {
            let problem = format!("there are {} phenotypes: {}", columns.len(), table.format_names(&columns));
            Err(table.file_error(problem, "Select one with `pheno_name`"))
        }
    }
}

impl PhenotypeColumn {
    /// Reads the column that `name` specifies, or else the only value column. `kind` is inferred if it is `None`.
    pub fn read(
        table: SampleTable,
        name: Option<&String>,
        kind: Option<Trait>,
        missing_codes: &[f64],
        cohort: &Samples,
        context: &Context<'_>,
    ) -> Result<Self> {
        let column = select_column(&table, name)?;
        let name = table.get_name(column);
        let rows = table.read_columns(&[column], |row, column| parse_value(row, column, missing_codes))?;
        let cohort_rows = rows.find_rows(cohort)?;
        let raw = RawPhenotype { name: &name, kind, rows: &rows, cohort_rows: &cohort_rows };
        if kind != Some(Trait::Quantitative) {
            raw.check_sentinels(missing_codes)?;
        }
        let coding = raw.infer_coding()?;
        let raw_values =
            cohort_rows.iter().map(|row| row.map_or(Missing, |row| rows.columns[0][row as usize]));
        let values: Vec<_> = raw_values.clone().map(|value| coding.decode_value(value)).collect();
        let coded_count = raw_values.filter(|&value| value == Number(MISSING_CODE)).count();
        if coded_count > 0 && values.iter().flatten().any(|&value| value < MISSING_CODE + 1.0) {
            context.observer.note(&format!(
                "{name} is -9 for {coded_count} samples, which counts as missing although other values are as low. \
                 If they are measurements, shift or rescale the phenotype."
            ));
        }
        let absent_count = cohort_rows.iter().filter(|row| row.is_none()).count();
        Ok(Self { name, values, coding: coding.to_description(), absent_count })
    }
}

/// A phenotype column before decoding.
struct RawPhenotype<'a> {
    name: &'a str,
    kind: Option<Trait>,
    rows: &'a SampleRows<PhenotypeValue>,
    /// The row of each sample of the cohort.
    cohort_rows: &'a [Option<u32>],
}

impl RawPhenotype<'_> {
    /// Fails if some of the cohort's values appear to encode a missing phenotype.
    fn check_sentinels(&self, missing_codes: &[f64]) -> Result<()> {
        let Self { name, kind, rows, cohort_rows } = *self;
        let numbers = cohort_rows.iter().flatten().filter_map(|&row| {
            let Number(number) = rows.columns[0][row as usize] else { return None };
            (number != MISSING_CODE).then_some((number, rows.line_numbers[row as usize]))
        });
        let sentinels = sentinels::find_sentinels(numbers.clone().map(|(number, _)| number).collect());
        let codes: Vec<f64> = sentinels.iter().map(|sentinel| sentinel.value).collect();
        let lines = numbers.filter_map(|(number, line)| codes.contains(&number).then_some(line));
        let Some(line) = lines.min() else { return Ok(()) };
        let counts =
            sentinels.iter().map(|sentinel| format!("{} ({} samples)", sentinel.value, sentinel.count));
        let problem = format!("{name} has values that look like missing-value codes: {}", join_names(counts));
        let codes = Vec::from_iter(missing_codes.iter().chain(&codes).map(f64::to_string)).join(",");
        let alternative =
            if kind.is_none() { ", or `trait=quantitative` if they are measurements" } else { "" };
        let remedy = format!("Pass `missing_codes`={codes} to treat them as missing{alternative}");
        Err(Fault::new(problem, remedy).with_kind(FaultKind::AmbiguousInput).at_line(&rows.path, line))
    }

    /// Returns the first line with a 0, a 1, a 2, another number, and a label.
    ///
    /// Codes and labels count in any row, so that a cohort with only 1s is decoded as the entire file would be. Other
    /// numbers count only in the cohort's rows, so that a row of totals does not make a trait quantitative.
    fn find_first_lines(&self) -> [Option<u64>; 5] {
        let mut is_in_cohort = vec![false; self.rows.line_numbers.len()];
        for &row in self.cohort_rows.iter().flatten() {
            is_in_cohort[row as usize] = true;
        }
        let mut first_lines = [None; 5];
        for (row, &value) in self.rows.columns[0].iter().enumerate() {
            let class = match value {
                Number(code @ (0.0 | 1.0 | 2.0)) => code as usize,
                Number(number) if number != MISSING_CODE && is_in_cohort[row] => 3,
                Label { .. } => 4,
                _ => continue,
            };
            first_lines[class].get_or_insert(self.rows.line_numbers[row]);
        }
        first_lines
    }

    fn infer_coding(&self) -> Result<Coding> {
        let Self { name, kind, rows, .. } = *self;
        let fail_at =
            |line, problem: String, remedy| Err(Fault::new(problem, remedy).at_line(&rows.path, line));
        let [zero, one, two, other, label] = self.find_first_lines();
        let has_number = zero.or(one).or(two).or(other).is_some();
        match (label, other, kind) {
            (None, ..) if !has_number => {
                let problem = format!("every value of {name} is missing (empty, NA or -9) for the cohort");
                Err(Fault::new(problem, "Pass `pheno` a table that has the phenotype").in_file(&rows.path))
            }
            (Some(line), ..) if has_number => {
                fail_at(line, format!("{name} is a label here, and a number elsewhere"), "Use one coding")
            }
            (Some(line), _, Some(Trait::Quantitative)) => {
                fail_at(line, format!("{name} is a label, so it is not quantitative"), "Omit `trait`")
            }
            (Some(_), ..) => Ok(Coding::Labels),
            (_, Some(line), Some(Trait::Binary)) => {
                let remedy = "Write controls and cases as 0 and 1, or as 1 and 2, list other codes in \
                    `missing_codes`, or omit `trait`";
                fail_at(line, format!("{name} is not 0, 1 or 2, so it is not binary"), remedy)
            }
            (_, Some(_), _) | (.., Some(Trait::Quantitative)) => Ok(Coding::Quantitative),
            _ if two.is_none() => Ok(Coding::ZeroOne),
            (.., None) if zero.is_some() => {
                let values = if one.is_some() { "0, 1 and 2" } else { "0, 2" };
                let problem = format!("{name} has the values {values}, which have two interpretations");
                let remedy = "Pass `trait=binary` if 0 is missing, 1 a control and 2 a case, or else \
                    `trait=quantitative`";
                Err(Fault::new(problem, remedy).with_kind(FaultKind::AmbiguousInput).in_file(&rows.path))
            }
            _ => Ok(Coding::OneTwo),
        }
    }
}

#[derive(Clone, Copy)]
enum Coding {
    Quantitative,
    ZeroOne,
    OneTwo,
    Labels,
}

impl Coding {
    fn decode_value(self, value: PhenotypeValue) -> Option<f64> {
        match (value, self) {
            (Missing | Number(MISSING_CODE), _) => None,
            (Label { is_case }, _) => Some(is_case.into()),
            (Number(number), Self::OneTwo) => (number != 0.0).then_some(number - 1.0),
            (Number(number), _) => Some(number),
        }
    }

    fn to_description(self) -> Option<&'static str> {
        match self {
            Self::Quantitative => None,
            Self::ZeroOne => Some("0 = control, 1 = case"),
            Self::OneTwo => Some("1 = control, 2 = case"),
            Self::Labels => Some("written as labels"),
        }
    }
}
