//! The declared columns of an output table.

use super::decimal::DecimalColumn;
use super::float_format::FloatFormat;
use super::tsv::TsvBuffer;

/// The type of a column's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    /// Byte strings.
    Text,
    /// Unsigned integers.
    Integer,
    /// Floating-point numbers, with their precision.
    Float(FloatFormat),
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnSchema {
    pub name: String,
    pub column_type: ColumnType,
    /// The TSV field of a missing value.
    pub missing_text: &'static str,
}

/// The names and types of a table's columns, in order.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub(crate) columns: Vec<ColumnSchema>,
    /// Lines above the TSV header.
    pub(crate) preamble: TsvBuffer,
}

impl Schema {
    /// Adds a column of `column_type` for each of `names`, which may contain any character.
    pub fn columns(mut self, column_type: ColumnType, names: impl IntoIterator<Item: Into<String>>) -> Self {
        for name in names {
            self.columns.push(ColumnSchema { name: name.into(), column_type, missing_text: "NA" });
        }
        self
    }

    /// Adds a text column for each whitespace-separated name.
    pub fn text(self, names: &str) -> Self {
        self.columns(ColumnType::Text, names.split_whitespace())
    }

    /// Adds an integer column for each whitespace-separated name.
    pub fn integer(self, names: &str) -> Self {
        self.columns(ColumnType::Integer, names.split_whitespace())
    }

    /// Adds a float column for each whitespace-separated name.
    pub fn float(self, format: FloatFormat, names: &str) -> Self {
        self.columns(ColumnType::Float(format), names.split_whitespace())
    }

    /// Adds a float column of [`FloatFormat::DecimalPlaces`] for each of `matrix`.
    pub(super) fn with_matrix(self, matrix: &[DecimalColumn<'_>]) -> Self {
        matrix.iter().fold(self, |schema, column| {
            schema
                .columns(ColumnType::Float(FloatFormat::DecimalPlaces(column.decimal_places)), [column.name])
        })
    }

    /// Makes the last column write [`Value::Missing`](super::Value::Missing) as `text`, instead of `NA`.
    pub(crate) fn with_missing_text(mut self, text: &'static str) -> Self {
        if let Some(column) = self.columns.last_mut() {
            column.missing_text = text;
        }
        self
    }

    /// The preamble and the header line.
    pub(crate) fn format_header(&self) -> TsvBuffer {
        let mut header = self.preamble.clone();
        for column in &self.columns {
            header.push(&*column.name);
        }
        header.end_row();
        header
    }
}
