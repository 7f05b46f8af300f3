//! Rows of typed values, buffered as TSV text or as columns.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::decimal::{DecimalBlock, DecimalColumn, DecimalRow};
use super::schema::{ColumnType, Schema};
use super::tsv::TsvBuffer;
use crate::Result;
use crate::base::parallel::map_in_order;
use crate::base::simd_level::SimdLevel;
use crate::base::string_table::StringTable;
use crate::numeric::stats::PValue;

/// One cell of a table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// No value, in a column of any type.
    Missing,
    /// A value of a text column.
    Text(&'a [u8]),
    /// A value of an integer column.
    Integer(u64),
    /// A value of a float column. A non-finite value counts as missing.
    Float(f64),
}

/// A type that can be stored in a cell.
pub trait ToValue {
    /// Borrows `self` as a cell.
    fn to_value(&self) -> Value<'_>;
}

macro_rules! impl_to_value {
    ($($($source:ty),+: |$value:ident| $conversion:expr;)+) => {$($(
        impl ToValue for $source {
            #[inline]
            fn to_value(&self) -> Value<'_> {
                let $value = self;
                $conversion
            }
        }
    )+)+};
}

impl_to_value! {
    Value<'_>: |value| *value;
    [u8]: |bytes| Value::Text(bytes);
    str, String: |text| Value::Text(text.as_bytes());
    bool, u8, u32: |integer| Value::Integer(u64::from(*integer));
    u64: |integer| Value::Integer(*integer);
    usize: |integer| Value::Integer(*integer as u64);
    f64: |float| Value::Float(*float);
    // For a column of `FloatFormat::LnP` or `FastLnP`.
    PValue: |p| Value::Float(p.ln);
}

impl<T: ToValue + ?Sized> ToValue for &T {
    #[inline]
    fn to_value(&self) -> Value<'_> {
        T::to_value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    #[inline]
    fn to_value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Missing, T::to_value)
    }
}

/// The values of one column.
#[derive(Clone, Debug)]
pub(crate) enum ColumnValues<'a> {
    Text {
        strings: StringTable,
        is_missing: Vec<bool>,
    },
    Integer(Vec<Option<u64>>),
    /// Unrounded, with NaN for a missing value.
    Float(Cow<'a, [f64]>),
}

impl ColumnValues<'_> {
    /// An empty column for each column of `schema`.
    pub(super) fn from_schema(schema: &Schema) -> Vec<Self> {
        let create_column = |column_type| match column_type {
            ColumnType::Text => Self::Text { strings: StringTable::default(), is_missing: Vec::new() },
            ColumnType::Integer => Self::Integer(Vec::new()),
            ColumnType::Float(_) => Self::Float(Cow::default()),
        };
        schema.columns.iter().map(|column| create_column(column.column_type)).collect()
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Text { strings, .. } => strings.len(),
            Self::Integer(integers) => integers.len(),
            Self::Float(floats) => floats.len(),
        }
    }

    pub fn get(&self, row_index: usize) -> Value<'_> {
        match self {
            Self::Text { is_missing, .. } if is_missing[row_index] => Value::Missing,
            Self::Text { strings, .. } => Value::Text(strings.get(row_index)),
            Self::Integer(integers) => integers[row_index].to_value(),
            Self::Float(floats) => Value::Float(floats[row_index]),
        }
    }

    fn push(&mut self, value: Value<'_>) {
        match (self, value) {
            (Self::Text { strings, is_missing }, _) => {
                strings.push(if let Value::Text(text) = value { text } else { b"" });
                is_missing.push(value == Value::Missing);
            }
            (Self::Integer(integers), Value::Integer(integer)) => integers.push(Some(integer)),
            (Self::Integer(integers), _) => integers.push(None),
            (Self::Float(floats), Value::Float(float)) => floats.to_mut().push(float),
            (Self::Float(floats), _) => floats.to_mut().push(f64::NAN),
        }
    }

    pub(super) fn append(&mut self, other: &ColumnValues<'_>) {
        match (self, other) {
            (Self::Text { strings, is_missing }, ColumnValues::Text { strings: more, is_missing: flags }) => {
                strings.append(more);
                is_missing.extend(flags);
            }
            (Self::Integer(integers), ColumnValues::Integer(more)) => integers.extend(more),
            (Self::Float(floats), ColumnValues::Float(more)) => floats.to_mut().extend_from_slice(more),
            _ => panic!("the rows belong to a table with other column types"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum RowStorage {
    Tsv(TsvBuffer),
    Columns(Vec<ColumnValues<'static>>),
}

/// Consecutive rows of a table, filled cell by cell in the order of its [`Schema`].
#[derive(Clone, Debug)]
pub struct RowBuffer {
    schema: Arc<Schema>,
    /// The column of the next cell.
    column_index: usize,
    pub(super) storage: RowStorage,
}

impl RowBuffer {
    pub(super) fn new(schema: &Arc<Schema>, storage: RowStorage) -> Self {
        Self { schema: schema.clone(), column_index: 0, storage }
    }

    /// Appends a cell to the current row.
    ///
    /// # Panics
    /// If the row is full, or the value is not of the column's declared type.
    #[inline]
    pub fn push(&mut self, value: impl ToValue) -> &mut Self {
        let column = &self.schema.columns[self.column_index];
        match (&mut self.storage, value.to_value(), column.column_type) {
            (RowStorage::Tsv(tsv), Value::Missing, _) => _ = tsv.push(column.missing_text),
            (RowStorage::Tsv(tsv), Value::Text(text), ColumnType::Text) => _ = tsv.push(text),
            (RowStorage::Tsv(tsv), Value::Integer(integer), ColumnType::Integer) => _ = tsv.push(integer),
            (RowStorage::Tsv(tsv), Value::Float(float), ColumnType::Float(format)) => {
                format.write(float, tsv.start_field());
            }
            (RowStorage::Columns(columns), value @ Value::Missing, _)
            | (RowStorage::Columns(columns), value @ Value::Text(_), ColumnType::Text)
            | (RowStorage::Columns(columns), value @ Value::Integer(_), ColumnType::Integer)
            | (RowStorage::Columns(columns), value @ Value::Float(_), ColumnType::Float(_)) => {
                columns[self.column_index].push(value);
            }
            _ => panic!("a value is not of the type of column {}", column.name),
        }
        self.column_index += 1;
        self
    }

    /// Appends a cell for each of `values`.
    #[inline]
    pub fn push_all(&mut self, values: impl IntoIterator<Item: ToValue>) -> &mut Self {
        for value in values {
            self.push(value);
        }
        self
    }

    /// Ends the current row. A row without cells is omitted.
    #[inline]
    pub fn end_row(&mut self) {
        debug_assert!(self.column_index == 0 || self.column_index == self.schema.columns.len());
        self.column_index = 0;
        if let RowStorage::Tsv(tsv) = &mut self.storage {
            tsv.end_row();
        }
    }

    /// Appends the rows at `row_indices`. In TSV storage, `matrix` has the values of the last columns, and
    /// `write_row` pushes the cells before them. In column storage, the last columns are left empty.
    pub(super) fn push_rows(
        &mut self,
        row_indices: Range<usize>,
        write_row: impl Fn(&mut Self, usize),
        matrix: &[DecimalColumn<'_>],
    ) {
        let has_block = !matrix.is_empty() && matches!(self.storage, RowStorage::Tsv(_));
        let block =
            has_block.then(|| DecimalBlock::new(SimdLevel::detect_best(), matrix, row_indices.clone()));
        for row_index in row_indices {
            write_row(self, row_index);
            if let (Some(block), RowStorage::Tsv(tsv)) = (&block, &mut self.storage) {
                tsv.push(DecimalRow { block, row_index });
            }
            self.column_index += matrix.len();
            self.end_row();
        }
    }

    /// The text of a buffer with TSV storage.
    pub(super) fn tsv_bytes(&self) -> &[u8] {
        match &self.storage {
            RowStorage::Tsv(tsv) => tsv.bytes(),
            RowStorage::Columns(_) => &[],
        }
    }

    /// Fills copies of this empty buffer with rows `0..row_count` on all cores, as [`Self::push_rows`] does,
    /// and passes them to `consume` in order.
    pub(super) fn fill_chunks(
        &self,
        row_count: usize,
        write_row: impl Fn(&mut Self, usize) + Sync,
        matrix: &[DecimalColumn<'_>],
        consume: impl FnMut(Self) -> Result<()> + Send,
    ) -> Result<()> {
        const CELLS_PER_CHUNK: usize = 1 << 14;
        // Column storage allocates per column and chunk, so its chunks must not be short in a wide table.
        let min_rows = if matches!(self.storage, RowStorage::Tsv(_)) { 1 } else { 1024 };
        let rows_per_chunk = CELLS_PER_CHUNK / self.schema.columns.len().max(1) + min_rows;
        let fill_chunk = |first_row: usize| {
            let mut chunk = self.clone();
            chunk.push_rows(first_row..row_count.min(first_row + rows_per_chunk), &write_row, matrix);
            Ok(chunk)
        };
        map_in_order((0..row_count).step_by(rows_per_chunk).map(Ok), fill_chunk, consume)
    }
}

/// Formats a whole table as TSV in memory. `push_rows` pushes and ends the rows of one of `items`.
#[cfg(feature = "report")]
pub fn render_tsv<T: Sync>(
    schema: Schema,
    items: &[T],
    push_rows: impl Fn(&mut RowBuffer, &T) + Sync,
) -> Vec<u8> {
    use rayon::prelude::*;

    let header = schema.format_header();
    let empty_buffer = RowBuffer::new(&Arc::new(schema), RowStorage::Tsv(TsvBuffer::default()));
    let mut chunks = vec![empty_buffer; items.len()];
    chunks.par_iter_mut().zip(items).for_each(|(rows, item)| push_rows(rows, item));
    Vec::from_iter([header.bytes()].into_iter().chain(chunks.iter().map(RowBuffer::tsv_bytes))).concat()
}
