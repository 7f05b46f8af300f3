//! The source of a table: a file, or named columns in memory.
//!
//! Columns reach the reader as tab-separated rows, which its workers format one chunk at a time. They therefore
//! get the column detection and the row checks of a file, and the entire text is never in memory.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::string_table::StringTable;
use crate::io::input::{Input, has_compressed_extension};
use crate::io::writer::TsvField;
use crate::{Fault, Result};

/// A table to read. Any path converts into one.
#[derive(Clone, Debug, PartialEq)]
pub enum TableInput {
    /// A file, compressed or not, or `-` for standard input.
    Path(PathBuf),
    /// Columns in memory. A clone shares them.
    Columns(Arc<TableColumns>),
}

impl<P: AsRef<Path>> From<P> for TableInput {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

impl From<&Self> for TableInput {
    fn from(input: &Self) -> Self {
        input.clone()
    }
}

impl From<TableColumns> for TableInput {
    fn from(columns: TableColumns) -> Self {
        Self::Columns(Arc::new(columns))
    }
}

impl TableInput {
    /// The path in messages and results: the file's, or `NAME.tsv` for columns.
    pub fn path(&self) -> &Path {
        match self {
            Self::Path(path) => path,
            Self::Columns(columns) => &columns.path,
        }
    }

    /// The path, unless the table is in memory.
    pub fn as_file(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    /// Whether the table can be read more than once, which a pipe cannot.
    pub fn is_rereadable(&self) -> bool {
        self.as_file().is_none_or(Path::is_file)
    }

    /// Opens the table as UTF-8 text.
    pub(super) fn open(&self) -> Result<Input> {
        /// A low estimate of the text of one value, which sets the rows per chunk.
        const FIELD_BYTES: usize = 8;
        let table = match self {
            Self::Path(path) => return Input::open_text(path),
            Self::Columns(table) => Arc::clone(table),
        };
        let mut next_row = 0;
        let next_chunk = move |byte_count: usize| {
            let chunk_rows = byte_count.div_ceil(FIELD_BYTES * table.columns.len().max(1));
            let rows = next_row..table.row_count().min(next_row + chunk_rows);
            // An empty table has one chunk, for its header.
            let has_chunk = next_row == 0 || !rows.is_empty();
            next_row += chunk_rows;
            let table = Arc::clone(&table);
            has_chunk.then(|| Box::new(move |text: &mut Vec<u8>| table.write_rows(rows.clone(), text)) as _)
        };
        Ok(Input::from_generator(self.path(), Box::new(next_chunk)))
    }
}

/// The file name of `path`, without its last extension and any extension of compression.
pub fn get_file_stem(path: &Path) -> String {
    let name = if has_compressed_extension(path) { path.with_extension("") } else { path.to_owned() };
    name.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Named columns of equal length.
///
/// ```
/// use genoscore::Context;
/// use genoscore::table::{ColumnValues, TableColumns, WeightColumnNames, Weights};
///
/// let header = ["SNP", "A1", "BETA"].map(String::from).to_vec();
/// let (ids, alleles) = (ColumnValues::from_texts(["rs1", "rs2"]), ColumnValues::from_texts(["G", "T"]));
/// let columns = TableColumns::new("height", header, vec![ids, alleles, ColumnValues::Floats(vec![0.5, -0.2])])?;
/// let weights = Weights::read(columns, &WeightColumnNames::default(), &Context::default())?;
/// assert_eq!(weights.scores[0].name, "height");
/// # Ok::<(), genoscore::Error>(())
/// ```
#[derive(Debug, PartialEq)]
pub struct TableColumns {
    path: PathBuf,
    header: Vec<String>,
    columns: Vec<ColumnValues>,
}

impl TableColumns {
    /// `header` has a name for each of `columns`, or is empty, as for a list of IDs. Messages call the table
    /// `NAME.tsv`, and count the header as line 1.
    ///
    /// # Errors
    ///
    /// If the columns differ in length, or `header` has another number of names.
    pub fn new(name: &str, header: Vec<String>, columns: Vec<ColumnValues>) -> Result<Self> {
        let table = Self { path: format!("{name}.tsv").into(), header, columns };
        let name_count = table.header.len();
        let column_count = table.columns.len();
        let problem = match table.columns.iter().find(|column| column.len() != table.row_count()) {
            Some(other) => format!("the columns differ in length: {} and {}", table.row_count(), other.len()),
            None if name_count == 0 || name_count == column_count => return Ok(table),
            None => format!("the header has {name_count} names for {column_count} columns"),
        };
        Err(Fault::new(problem, "Give each column one name, and one value for each row").in_file(&table.path))
    }

    fn row_count(&self) -> usize {
        self.columns.first().map_or(0, ColumnValues::len)
    }

    /// Appends `rows` to `text`, with the header before row 0.
    fn write_rows(&self, rows: Range<usize>, text: &mut Vec<u8>) {
        let get_terminator = |index: usize| if index + 1 < self.columns.len() { b'\t' } else { b'\n' };
        if rows.start == 0 {
            for (index, name) in self.header.iter().enumerate() {
                TsvField::write(name.as_bytes(), text);
                text.push(get_terminator(index));
            }
        }
        for row in rows {
            for (index, column) in self.columns.iter().enumerate() {
                column.write_field(row, text);
                text.push(get_terminator(index));
            }
        }
    }
}

/// The values of one column in memory.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ColumnValues {
    /// NaN is a missing value.
    Floats(Vec<f64>),
    /// Integers, with no missing values.
    Integers(Vec<i64>),
    /// An empty string is a missing value. See [`Self::from_texts`].
    Texts(StringTable),
}

impl ColumnValues {
    /// A column of strings.
    pub fn from_texts(values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut texts = StringTable::default();
        for value in values {
            texts.push(value.as_ref());
        }
        Self::Texts(texts)
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Texts(texts) => texts.len(),
        }
    }

    fn write_field(&self, row: usize, text: &mut Vec<u8>) {
        match self {
            // The readers reject `inf`, whereas `NA` would be accepted as a missing value.
            Self::Floats(values) if values[row].is_infinite() => text.extend(values[row].to_string().bytes()),
            Self::Floats(values) => TsvField::write(values[row], text),
            Self::Integers(values) => TsvField::write(values[row], text),
            Self::Texts(texts) => TsvField::write(texts.get(row), text),
        }
    }
}
