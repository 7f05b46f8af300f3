//! Splits the text of a table into rows and fields.

use super::fields::{Delimiter, Fields, is_blank, is_comment, unclosed_quote_fault};
use super::header::Header;
use super::metadata::check_score_id;
use super::records::{JoinResult, join_lines};
use super::row::Row;
use crate::Fault;
use crate::base::formula::strip_apostrophe;
use crate::base::simd_level::SimdLevel;
use crate::io::input::{LineFault, strip_carriage_return};
use crate::numeric::kernel::codec::scan;

pub struct TableLayout {
    level: SimdLevel,
    pub header: Option<Header>,
    pub delimiter: Delimiter,
    /// The number of fields in the header, or else in the first row.
    pub column_count: usize,
    pub has_decimal_comma: bool,
    /// Whether a row may have more fields than the header.
    pub has_extra_fields: bool,
    /// For a weights file, its `pgs_id` or an empty string. See `TableReader::require_single_score`.
    pub score_id: Option<String>,
}

/// The last lines of a text, in which a quote is still open.
pub struct PartialRecord {
    pub text: Vec<u8>,
    pub line: u64,
}

/// Removes the quotes that enclose entire fields. Returns whether those were all `quote_count` quotes.
fn strip_quotes(fields: &mut [&[u8]], mut quote_count: usize) -> bool {
    for field in fields {
        if let [b'"', inner @ .., b'"'] = field {
            *field = inner.trim_ascii();
            quote_count -= 2;
        }
    }
    quote_count == 0
}

impl TableLayout {
    pub fn new(level: SimdLevel, delimiter: Delimiter, column_count: usize, header: Option<Header>) -> Self {
        Self {
            level,
            header,
            delimiter,
            column_count,
            has_decimal_comma: false,
            has_extra_fields: false,
            score_id: None,
        }
    }

    #[inline]
    pub fn create_row<'a>(&'a self, fields: &'a [&'a [u8]], line_index: u32) -> Row<'a> {
        Row { fields, line_index, header: self.header.as_ref(), has_decimal_comma: self.has_decimal_comma }
    }

    /// Calls `parse` on each row of `text`, whose lines all end in a line feed. `offsets` is scratch space.
    ///
    /// A SIMD scan finds the offsets of delimiters, quotes and whitespace. A simple line, with the expected field count
    /// and no padding or embedded quote, is split at those. Any other line goes to [`Self::visit_record`].
    pub fn for_each_row(
        &self,
        text: &[u8],
        offsets: &mut Vec<u32>,
        mut parse: impl FnMut(&Row<'_>) -> Result<(), Fault>,
    ) -> Result<Option<PartialRecord>, LineFault> {
        let delimiter = self.delimiter as u8;
        let is_whitespace = self.delimiter == Delimiter::Whitespace;
        scan::find_separators(self.level, text, delimiter, offsets);
        let mut visit = |fields: &[&[u8]], line_index| {
            // Concatenated files repeat their header.
            let is_header = self.header.as_ref().is_some_and(|header| header.is_repeated_by(fields));
            if is_header && self.score_id.is_none() {
                return Ok(());
            }
            parse(&self.create_row(if is_header { &[] } else { fields }, line_index))
        };
        let has_apostrophes = memchr::memchr(b'\'', text).is_some();
        let mut fields = Vec::with_capacity(self.column_count);
        let mut line_index = 0;
        let mut line_start = 0;
        let mut field_start = 0;
        let mut quote_count = 0;
        let mut is_simple = true;
        let mut separators = offsets.iter().map(|&offset| (offset as usize, text[offset as usize]));
        while let Some((offset, byte)) = separators.next() {
            if byte == delimiter || (is_whitespace && byte == b'\t') {
                if (!is_whitespace || offset > field_start) && fields.len() <= self.column_count {
                    fields.push(&text[field_start..offset]);
                }
                field_start = offset + 1;
            } else if byte == b'\n' {
                let last_field = strip_carriage_return(&text[field_start..offset]);
                if !is_whitespace || !last_field.is_empty() {
                    fields.push(last_field);
                }
                is_simple &= fields.len() == self.column_count
                    && (quote_count == 0 || strip_quotes(&mut fields, quote_count));
                if has_apostrophes {
                    for field in &mut fields {
                        *field = strip_apostrophe(field);
                    }
                }
                let locate = |fault| LineFault { line_index: line_index as usize, fault };
                let mut line_end = offset;
                if is_simple && fields.iter().any(|field| !field.is_empty()) {
                    visit(&fields, line_index).map_err(locate)?;
                } else {
                    let visit_fields = |fields: &[&[u8]]| visit(fields, line_index);
                    let result =
                        self.visit_record(&text[line_start..offset], &text[offset + 1..], visit_fields);
                    let Some(line_count) = result.map_err(locate)? else {
                        return Ok(Some(PartialRecord {
                            text: text[line_start..].to_vec(),
                            line: line_index.into(),
                        }));
                    };
                    for (end, _) in
                        separators.by_ref().filter(|&(_, byte)| byte == b'\n').take(line_count - 1)
                    {
                        line_end = end;
                        line_index += 1;
                    }
                }
                fields.clear();
                line_index += 1;
                line_start = line_end + 1;
                field_start = line_start;
                quote_count = 0;
                is_simple = true;
            } else if byte == b'"' {
                quote_count += 1;
            } else {
                let is_inner_space = byte == b' '
                    && offset > field_start
                    && text[offset + 1] > b' '
                    && text[offset + 1] != delimiter;
                is_simple &= is_inner_space || (byte == b'\r' && text[offset + 1] == b'\n');
            }
        }
        Ok(None)
    }

    /// Visits the record that starts with `line` and may continue in `following`. Returns its line count, or `None` if
    /// a quote is still open at the end of `following`.
    #[cold]
    fn visit_record(
        &self,
        line: &[u8],
        following: &[u8],
        mut visit: impl FnMut(&[&[u8]]) -> Result<(), Fault>,
    ) -> Result<Option<usize>, Fault> {
        if let Some(expected) = self.score_id.as_ref().filter(|_| is_comment(line)) {
            check_score_id(line, expected)?;
        }
        let record;
        let (fields, line_count) = match self.split_line(line) {
            Err(fault) if fault == unclosed_quote_fault() => {
                let lines =
                    following.split_inclusive(|&byte| byte == b'\n').map(|line| &line[..line.len() - 1]);
                record = match join_lines(line, lines, self.delimiter, self.column_count) {
                    JoinResult::Closed(record) => record,
                    JoinResult::Open => return Ok(None),
                    JoinResult::StrayQuote => return Err(fault),
                };
                (self.split_line(&record.text)?, record.line_count)
            }
            fields => (fields?, 1),
        };
        if let Some(fields) = fields {
            visit(&Vec::from_iter(fields.iter().map(|field| &**field)))?;
        }
        Ok(Some(line_count))
    }

    /// As [`Self::split_line`], but also `None` for a malformed line.
    pub fn try_split_line<'a>(&self, line: &'a [u8]) -> Option<Fields<'a>> {
        self.split_line(line).ok().flatten()
    }

    /// Splits any line. Returns `None` for a blank line or a comment.
    fn split_line<'a>(&self, line: &'a [u8]) -> Result<Option<Fields<'a>>, Fault> {
        let line = strip_carriage_return(line);
        if is_blank(line) {
            return Ok(None);
        }
        let column_count = self.column_count;
        let split_exactly =
            |delimiter: Delimiter| delimiter.split_line(line).ok().filter(|row| row.len() == column_count);
        if is_comment(line) {
            return Ok(split_exactly(self.delimiter));
        }
        let mut fields = self.delimiter.split_line(line)?;
        if fields.len() != column_count && matches!(self.delimiter, Delimiter::Tab | Delimiter::Whitespace) {
            fields =
                [Delimiter::Whitespace, Delimiter::Tab].into_iter().find_map(split_exactly).unwrap_or(fields);
        }
        while fields.len() > column_count && fields.pop_if(|field| field.is_empty()).is_some() {}
        // Editors trim trailing empty fields. With whitespace as the delimiter, any field could be the absent one.
        let is_short = fields.len() < column_count && self.delimiter == Delimiter::Whitespace;
        let is_long = fields.len() > column_count && !self.has_extra_fields;
        if self.header.is_some() && (is_short || is_long) {
            return Err(Fault::new(
                format!("the row has {} fields, but the header has {column_count}", fields.len()),
                "Write one field for each column in every row, and quote text that contains the delimiter",
            ));
        }
        Ok(Some(fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn for_each_row_removes_quotes_and_padding_and_counts_lines() {
        let text = b"a,b c\r\n\"a\", b c \n\n# note\n\"a\",\"b\nc\"\n\"a\",\"b c\"\n\"open\n";
        let layout = TableLayout::new(crate::Context::default().level, Delimiter::Comma, 2, None);
        let mut line_indices = Vec::new();
        let result = layout.for_each_row(text, &mut Vec::new(), |row| {
            assert_eq!(row.fields, [&b"a"[..], b"b c"]);
            line_indices.push(row.line_index);
            Ok(())
        });
        assert_eq!(line_indices, [0, 1, 4, 6]);
        assert_eq!(result.ok().flatten().map(|record| record.line), Some(7));
    }
}
