//! The reader of delimited text that every kind of table uses.

mod fields;
mod header;
mod header_search;
mod layout;
mod metadata;
mod plink_text;
mod records;
mod row;
mod row_shape;
mod table_input;

pub(crate) use header::Header;
pub(super) use metadata::{SCORE_ID_KEYS, second_score_fault};
pub(crate) use row::Row;
pub(super) use row::is_missing;
pub(super) use row_shape::RowShape;
pub(crate) use table_input::get_file_stem;
pub use table_input::{ColumnValues, TableColumns, TableInput};

use std::borrow::Cow;
use std::path::Path;

use bstr::BString;

use self::fields::{Delimiter, is_blank, unclosed_quote_fault};
use self::layout::{PartialRecord, TableLayout};
use crate::base::parallel::BufferPool;
use crate::base::simd_level::SimdLevel;
use crate::io::input::{LineFault, LineReader};
use crate::{Error, Fault, Result};

const MAX_LINE_BYTES: usize = 1 << 26;
/// The limit on the rows between the leading comments and the header.
pub(super) const MAX_TITLE_ROWS: usize = 20;
const MAX_PREVIEW_ROWS: usize = 1000;
/// The limit on a run of lines that has no quote and is entirely inside a quoted field.
const MAX_QUOTED_BYTES: usize = 1 << 12;
/// The column count of a .fam or .bim file.
const PLINK_COLUMN_COUNT: usize = 6;

pub(crate) struct TableReader {
    lines: LineReader,
    layout: TableLayout,
    partial_record: Option<PartialRecord>,
    /// The comments and title rows above the header or the first row.
    pub preamble: Vec<BString>,
}

impl TableReader {
    /// Opens a table. Its header, if any, is one of the first lines that `is_header` accepts.
    pub fn open(
        input: impl Into<TableInput>,
        level: SimdLevel,
        is_header: impl Fn(&Header) -> bool,
    ) -> Result<Self> {
        Self::open_input(&input.into(), level, &is_header)
    }

    fn open_input(input: &TableInput, level: SimdLevel, is_header: &dyn Fn(&Header) -> bool) -> Result<Self> {
        let mut lines = LineReader::new(input.open()?, MAX_LINE_BYTES)?;
        let mut preamble = Vec::new();
        let layout = header_search::detect_layout(&mut lines, &mut preamble, level, is_header)?;
        let mut reader = Self { lines, layout, partial_record: None, preamble };
        let delimiter = reader.layout.delimiter;
        let has_comma = |line: &&[u8]| line.contains(&b',');
        if delimiter != Delimiter::Comma && reader.lines.peek(MAX_PREVIEW_ROWS)?.iter().any(has_comma) {
            let has_evidence =
                reader.preview_rows()?.iter().flatten().any(|field| row::has_decimal_comma(field));
            reader.layout.has_decimal_comma = has_evidence || delimiter == Delimiter::Semicolon;
        }
        Ok(reader)
    }

    pub fn path(&self) -> &Path {
        self.lines.path()
    }

    pub fn header(&self) -> Option<&Header> {
        self.layout.header.as_ref()
    }

    /// The number of fields in the header, or else in the first row.
    pub fn column_count(&self) -> usize {
        self.layout.column_count
    }

    /// An error with the table's path and no line number.
    pub fn file_error(&self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        Fault::new(problem, remedy).in_file(self.path())
    }

    /// The value of the first metadata line in the preamble whose key is in `keys`.
    pub(super) fn find_metadata(&self, keys: &str) -> Option<String> {
        self.preamble.iter().find_map(|line| metadata::parse_metadata(line, keys))
    }

    /// Fails if no row remains.
    pub fn require_rows(&mut self) -> Result<()> {
        let has_rows = !self.lines.peek(MAX_PREVIEW_ROWS)?.into_iter().all(is_blank);
        has_rows.ok_or_else(|| self.file_error("the file has no rows", "Check that it is complete"))
    }

    /// Accepts rows that have more fields than the header.
    pub fn allow_extra_fields(&mut self) {
        self.layout.has_extra_fields = true;
    }

    /// Rejects a later comment with another score ID, and yields each repeated header as a row without fields.
    pub(super) fn require_single_score(&mut self) {
        self.layout.score_id = Some(self.find_metadata(SCORE_ID_KEYS).unwrap_or_default());
    }

    /// After the last row is read, fails if it has no line ending and `is_complete` rejects its fields.
    pub fn check_last_row(&self, is_complete: impl Fn(&[Cow<'_, [u8]>]) -> bool) -> Result<()> {
        let fields = self.lines.unterminated_line().and_then(|line| self.layout.try_split_line(line));
        fields.is_none_or(|fields| is_complete(&fields)).ok_or_else(|| self.lines.truncation_error())
    }

    /// Returns the first rows that are well formed, without consuming them.
    pub fn preview_rows(&mut self) -> Result<Vec<Vec<BString>>> {
        let row_count = MAX_PREVIEW_ROWS.min(20 + 20_000 / self.column_count().max(1));
        let records = records::group_into_records(&self.lines.peek(row_count)?);
        let rows = records.iter().filter_map(|record| self.layout.try_split_line(&record.text));
        Ok(rows.map(|fields| fields.iter().map(|field| BString::from(&**field)).collect()).collect())
    }

    /// Calls `visit` on each row of [`Self::preview_rows`].
    pub(super) fn visit_preview(&mut self, mut visit: impl FnMut(&Row<'_>)) -> Result<()> {
        for fields in self.preview_rows()? {
            visit(&self.layout.create_row(&Vec::from_iter(fields.iter().map(|field| field.as_slice())), 0));
        }
        Ok(())
    }

    /// Parses a field of [`Self::preview_rows`] with the table's decimal separator.
    pub fn parse_number(&self, field: &[u8]) -> Option<f64> {
        row::parse_number(field, self.layout.has_decimal_comma)
    }

    /// Whether `field` is neither a number nor a missing value.
    pub(super) fn is_text(&self, field: &[u8]) -> bool {
        !is_missing(field) && self.parse_number(field).is_none()
    }

    /// Parses all rows. `parse` adds a row to a batch. `sink` receives the batches in file order, each with the line
    /// number that corresponds to a [`Row::line_index`] of 0.
    pub fn read_rows<T: Default + Send>(
        &mut self,
        parse: impl Fn(&mut T, &Row<'_>) -> Result<(), Fault> + Sync,
        mut sink: impl FnMut(T, u64) -> Result<()> + Send,
    ) -> Result<()> {
        while self.read_next_rows(usize::MAX / 2, &parse, &mut sink)? {}
        Ok(())
    }

    /// As [`Self::read_rows`], for about `byte_count` bytes. Returns whether the table may have more.
    pub fn read_next_rows<T: Default + Send>(
        &mut self,
        byte_count: usize,
        parse: impl Fn(&mut T, &Row<'_>) -> Result<(), Fault> + Sync,
        mut sink: impl FnMut(T, u64) -> Result<()> + Send,
    ) -> Result<bool> {
        let path = self.path().to_owned();
        let offset_pool = BufferPool::default();
        let parse_text = |text: &[u8]| {
            let mut batch = T::default();
            let add_row = |row: &Row<'_>| parse(&mut batch, row);
            let partial_record =
                offset_pool.with_buffer(|offsets| self.layout.for_each_row(text, offsets, add_row))?;
            Ok((batch, partial_record))
        };
        // A worker assumes that its lines do not start inside a quoted field. It returns a copy of any that could,
        // for the rare case that the sink must parse them again.
        let parse_lines = |text: &[u8]| {
            let may_be_quoted = text.len() <= MAX_QUOTED_BYTES || text.contains(&b'"');
            Ok((parse_text(text), may_be_quoted.then(|| text.to_vec())))
        };
        let has_more = self.lines.parse(byte_count, parse_lines, |(mut parsed, text), mut first_line| {
            if let Some(start) = self.partial_record.take() {
                let text = text.ok_or_else(|| unclosed_quote_fault().at_line(&path, start.line))?;
                parsed = parse_text(&[start.text, text].concat());
                first_line = start.line;
            }
            let (batch, tail) = parsed.map_err(|fault: LineFault| fault.into_error(&path, first_line))?;
            self.partial_record = tail.map(|tail| PartialRecord { line: first_line + tail.line, ..tail });
            sink(batch, first_line)
        })?;
        match &self.partial_record {
            Some(start) if !has_more => Err(unclosed_quote_fault().at_line(&path, start.line)),
            _ => Ok(has_more),
        }
    }
}
