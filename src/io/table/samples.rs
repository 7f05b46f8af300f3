//! Tables with one row per sample, in PLINK 2's layouts: phenotypes, covariates, scores and principal components.

mod components;
mod covariates;
mod id_columns;
mod phenotype;
mod scores;

pub use components::Components;
pub(crate) use covariates::Covariate;
pub use id_columns::read_sample_list;
pub(crate) use phenotype::PhenotypeColumn;
pub use phenotype::Trait;
pub use scores::ScoreTable;
pub(crate) use scores::has_score_columns;

use std::path::{Path, PathBuf};

use bstr::BString;
use foldhash::{HashMap, HashSet};

use self::id_columns::IdColumns;
use super::reader::{Header, Row, TableInput, TableReader};
use crate::base::error::{join_names, quote_text};
use crate::base::sample::Samples;
use crate::{Context, Error, Fault, FaultKind, Result};

/// PLINK's code for a missing phenotype or covariate.
const MISSING_CODE: f64 = -9.0;

/// An open table whose ID columns are detected.
pub(crate) struct SampleTable {
    reader: TableReader,
    /// Empty if the table has no header.
    header: Header,
    id_columns: IdColumns,
    /// The columns that are not IDs or parents.
    pub value_columns: Vec<usize>,
    /// Without a header, a value column is named by this and a number, as in PLINK 2.
    name_prefix: &'static str,
}

/// The selected columns of a table, in memory.
struct SampleRows<T> {
    path: PathBuf,
    samples: Samples,
    line_numbers: Vec<u64>,
    columns: Vec<Vec<T>>,
}

/// The rows that one thread parses.
#[derive(Default)]
struct SampleBatch<T> {
    samples: Samples,
    line_indices: Vec<u32>,
    /// Row-major.
    values: Vec<T>,
}

fn has_pedigree_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("fam") || extension.eq_ignore_ascii_case("psam")
}

impl SampleTable {
    /// Opens a table. Without a header, the IDs in `cohort` determine whether the first column is an FID.
    pub fn open(
        input: impl Into<TableInput>,
        name_prefix: &'static str,
        cohort: Option<&Samples>,
        context: &Context<'_>,
    ) -> Result<Self> {
        let mut reader = TableReader::open(input, context.level, IdColumns::is_header)?;
        if has_pedigree_extension(reader.path()) {
            reader.split_at_whitespace()?;
        }
        reader.require_rows()?;
        let mut id_columns = IdColumns::detect(&reader);
        let mut value_columns = Vec::from_iter(0..reader.column_count());
        if let Some(header) = reader.header() {
            // An unnamed column has the row numbers of R or pandas, or is empty.
            let is_label =
                |column| header.get_key(column).is_empty() || header.has_key(column, "sid pat mat unnamed0");
            value_columns.retain(|&column| !is_label(column));
        } else {
            let rows = reader.preview_rows()?;
            check_no_header(&reader, &rows)?;
            if reader.column_count() == 2 || cohort.is_some_and(|cohort| starts_with_iid(&rows, cohort)) {
                id_columns = IdColumns { fid: None, iid: 0 };
            }
        }
        value_columns.retain(|&column| column != id_columns.iid && Some(column) != id_columns.fid);
        let header = reader.header().cloned().unwrap_or_default();
        Ok(Self { reader, header, id_columns, value_columns, name_prefix })
    }

    /// An error with the table's path and no line number.
    pub fn file_error(&self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        self.reader.file_error(problem, remedy)
    }

    /// Whether the extension is .fam or .psam.
    pub fn is_pedigree(&self) -> bool {
        has_pedigree_extension(self.reader.path())
    }

    /// Treats the table as a .fam or .psam file, whose parents and sex are not phenotypes.
    pub fn skip_pedigree(&mut self) {
        if self.reader.header().is_some() {
            self.value_columns.retain(|&column| !self.header.has_key(column, "sex"));
        } else {
            self.id_columns = IdColumns::detect(&self.reader);
            self.value_columns = (5..self.reader.column_count().min(6)).collect();
        }
    }

    pub fn get_name(&self, column: usize) -> String {
        if self.reader.header().is_none()
            && let Some(index) = self.value_columns.iter().position(|&other| other == column)
        {
            return format!("{}{}", self.name_prefix, index + 1);
        }
        self.header.get_name(column)
    }

    fn get_names(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.get_name(column)).collect()
    }

    /// Lists the names of `columns` for a message.
    pub fn format_names(&self, columns: &[usize]) -> String {
        join_names(self.get_names(columns).into_iter())
    }

    /// The distinct columns that the `values` of `option` specify by name, number or range.
    pub fn resolve_columns(&self, option: &str, values: &[String]) -> Result<Vec<usize>> {
        let names = self.get_names(&self.value_columns);
        let mut columns = Vec::new();
        for value in values {
            let exact = names.iter().position(|name| name == value);
            let find_ignoring_case = || names.iter().position(|name| name.eq_ignore_ascii_case(value));
            let resolved = match exact.or_else(find_ignoring_case) {
                Some(index) => Ok(vec![self.value_columns[index]]),
                None => self.header.resolve_range(option, value, self.reader.column_count()),
            };
            for column in resolved.map_err(|fault| fault.in_file(self.reader.path()))? {
                if column == self.id_columns.iid {
                    let problem = format!("'{value}' for {option} includes the sample IDs");
                    let remedy = format!("The other columns are: {}", self.format_names(&self.value_columns));
                    return Err(self.file_error(problem, remedy));
                }
                if !columns.contains(&column) {
                    columns.push(column);
                }
            }
        }
        Ok(columns)
    }

    /// Reads the IDs and `columns`. Fails on a duplicate ID or column name.
    fn read_columns<T: Default + Send>(
        mut self,
        columns: &[usize],
        parse: impl Fn(&Row<'_>, usize) -> Result<T, Fault> + Sync,
    ) -> Result<SampleRows<T>> {
        self.check_unique_names(columns)?;
        let column_count = self.reader.column_count();
        let has_header = self.reader.header().is_some();
        let parse_row = |batch: &mut SampleBatch<T>, row: &Row<'_>| {
            if !has_header && row.fields.len() != column_count {
                return Err(Fault::new(
                    format!("the row has {} fields, but the first row has {column_count}", row.fields.len()),
                    "Write one field for each column in every row, with NA for a missing value",
                ));
            }
            let sample = self.id_columns.parse_sample(row);
            if sample.iid.is_empty() {
                return Err(Fault::new("the row has no sample ID", "Add the ID or remove the row"));
            }
            batch.samples.push(sample);
            batch.line_indices.push(row.line_index);
            for &column in columns {
                batch.values.push(parse(row, column)?);
            }
            Ok(())
        };
        let mut rows = SampleRows {
            path: self.reader.path().to_owned(),
            samples: Samples::default(),
            line_numbers: Vec::new(),
            columns: columns.iter().map(|_| Vec::new()).collect(),
        };
        self.reader.read_rows(parse_row, |SampleBatch { samples, line_indices, values }, first_line| {
            rows.samples.append(&samples);
            rows.line_numbers.extend(line_indices.into_iter().map(|index| first_line + u64::from(index)));
            for (column, value) in (0..columns.len()).cycle().zip(values) {
                rows.columns[column].push(value);
            }
            Ok(())
        })?;
        rows.check_unique_ids()?;
        Ok(rows)
    }

    fn check_unique_names(&self, columns: &[usize]) -> Result<()> {
        let mut counts: HashMap<String, usize> = HashMap::default();
        for name in self.get_names(&self.value_columns) {
            *counts.entry(name).or_default() += 1;
        }
        match self.get_names(columns).iter().find(|&name| counts.get(name) > Some(&1)) {
            Some(name) => Err(self.file_error(format!("two columns are named {name}"), "Rename one")),
            None => Ok(()),
        }
    }
}

/// Fails if the first row is only text and the second has a number: the first is then a header without an ID column.
fn check_no_header(reader: &TableReader, rows: &[Vec<BString>]) -> Result<()> {
    let id_count = reader.column_count().min(3).saturating_sub(1);
    if let [first, second, ..] = rows
        && first.iter().all(|field| reader.is_text(field))
        && second.iter().skip(id_count).any(|field| reader.parse_number(field).is_some())
    {
        let text = quote_text(&bstr::join(" ", first));
        let problem = format!("the first row, {text}, looks like a header, but none of its names is IID");
        return Err(reader.file_error(problem, "Name the column of sample IDs IID"));
    }
    Ok(())
}

/// Whether the first column has more of the IIDs of `cohort` than the second.
fn starts_with_iid(rows: &[Vec<BString>], cohort: &Samples) -> bool {
    let count_cohort_ids = |column: usize| {
        let mut ids: HashSet<&[u8]> = rows.iter().filter_map(|row| Some(&row.get(column)?[..])).collect();
        cohort.iter().filter(|sample| ids.remove(sample.iid)).count()
    };
    count_cohort_ids(0) > count_cohort_ids(1)
}

impl<T> SampleRows<T> {
    fn check_unique_ids(&self) -> Result<()> {
        let Some((first, index)) = self.samples.find_duplicate_id() else { return Ok(()) };
        let iid = quote_text(self.samples.get(index).iid);
        let problem = format!("sample {iid} is listed twice, first on line {}", self.line_numbers[first]);
        Err(Fault::new(problem, "Keep one row for each sample").at_line(&self.path, self.line_numbers[index]))
    }

    /// The row of each sample of `cohort`. Fails if no sample has one.
    fn find_rows(&self, cohort: &Samples) -> Result<Vec<Option<u32>>> {
        let rows = cohort.find_indices_in(&self.samples).map_err(|fault| fault.in_file(&self.path))?;
        if rows.iter().any(Option::is_some) {
            return Ok(rows);
        }
        let [table_ids, cohort_ids] = [&self.samples, cohort]
            .map(|samples| join_names(samples.iter().take(3).map(|sample| quote_text(sample.iid))));
        let problem = format!(
            "no sample is shared with the cohort: the IIDs here begin {table_ids}, and the cohort's {cohort_ids}"
        );
        let remedy = "Use the same IDs in both; they are compared as text, so 007 is not 7";
        Err(Fault::new(problem, remedy).with_kind(FaultKind::IdMismatch).in_file(&self.path))
    }
}
