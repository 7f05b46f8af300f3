//! A table as typed columns in memory.

use std::borrow::Cow;
use std::sync::Arc;

use super::decimal::DecimalColumn;
use super::float_format::FloatFormat;
use super::rows::{ColumnValues, RowBuffer, RowStorage};
use super::schema::{ColumnSchema, ColumnType, Schema};
use super::tsv::TsvBuffer;
use crate::Result;

/// A table as typed columns. Floats are unrounded, so its TSV text is exactly that of a TSV sink.
#[derive(Debug)]
pub struct MemoryTable<'a> {
    pub(crate) schema: Arc<Schema>,
    pub(crate) columns: Vec<ColumnValues<'a>>,
}

impl MemoryTable<'_> {
    pub(super) fn into_owned(self) -> MemoryTable<'static> {
        let into_owned = |column| match column {
            ColumnValues::Text { strings, is_missing } => ColumnValues::Text { strings, is_missing },
            ColumnValues::Integer(integers) => ColumnValues::Integer(integers),
            ColumnValues::Float(floats) => ColumnValues::Float(Cow::Owned(floats.into_owned())),
        };
        MemoryTable { schema: self.schema, columns: self.columns.into_iter().map(into_owned).collect() }
    }

    /// Formats the table as TSV on all cores, and passes consecutive chunks of the text to `write`.
    pub(super) fn write_tsv(&self, mut write: impl FnMut(&[u8]) -> Result<()> + Send) -> Result<()> {
        write(self.schema.format_header().bytes())?;
        let columns = self.schema.columns.iter().zip(&self.columns);
        let mut matrix: Vec<_> =
            columns.rev().map_while(|(column, values)| to_decimal(column, values)).collect();
        matrix.reverse();
        let leading_columns = &self.columns[..self.columns.len() - matrix.len()];
        let write_row = |row: &mut RowBuffer, row_index| {
            row.push_all(leading_columns.iter().map(|column| column.get(row_index)));
        };
        let row_count = self.columns.first().map_or(0, ColumnValues::len);
        let buffer = RowBuffer::new(&self.schema, RowStorage::Tsv(TsvBuffer::default()));
        buffer.fill_chunks(row_count, write_row, &matrix, |chunk| write(chunk.tsv_bytes()))
    }
}

fn to_decimal<'a>(column: &'a ColumnSchema, values: &'a ColumnValues<'_>) -> Option<DecimalColumn<'a>> {
    match (column.column_type, values) {
        (ColumnType::Float(FloatFormat::DecimalPlaces(decimal_places)), ColumnValues::Float(values)) => {
            Some(DecimalColumn { name: &column.name, values, decimal_places })
        }
        _ => None,
    }
}
