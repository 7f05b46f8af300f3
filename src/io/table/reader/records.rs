//! Joins the lines of a record whose quoted field contains line breaks.

use std::borrow::Cow;

use super::fields::Delimiter;

const MAX_CONTINUATION_LINES: usize = 100;

pub struct Record<'a> {
    /// The lines, with a space for each line break.
    pub text: Cow<'a, [u8]>,
    pub line_count: usize,
}

pub enum JoinResult {
    Closed(Record<'static>),
    /// The quote is still open after the last line.
    Open,
    /// The quote does not start a quoted field.
    StrayQuote,
}

fn has_odd_quotes(text: &[u8]) -> bool {
    memchr::memchr_iter(b'"', text).count() % 2 == 1
}

/// Appends `following` lines to `first` until its open quote is closed.
pub fn join_lines<'a>(
    first: &[u8],
    following: impl Iterator<Item = &'a [u8]>,
    delimiter: Delimiter,
    column_count: usize,
) -> JoinResult {
    // Two stray quotes must not merge the complete rows between them.
    let is_row =
        |line: &[u8]| line.iter().filter(|&&byte| delimiter.is_separator(byte)).count() + 1 >= column_count;
    let mut text = first.to_vec();
    for (index, line) in following.enumerate() {
        if index == MAX_CONTINUATION_LINES || (is_row(first) && is_row(line)) {
            return JoinResult::StrayQuote;
        }
        text.pop_if(|byte| *byte == b'\r');
        text.push(b' ');
        text.extend_from_slice(line);
        if !has_odd_quotes(&text) && delimiter.split_line(&text).is_ok() {
            return JoinResult::Closed(Record { text: text.into(), line_count: index + 2 });
        }
    }
    JoinResult::Open
}

/// Groups the first `lines` of a table, whose delimiter may be unknown.
pub fn group_into_records<'a>(mut lines: &[&'a [u8]]) -> Vec<Record<'a>> {
    let mut records = Vec::with_capacity(lines.len());
    while let Some((&first, following)) = lines.split_first() {
        let mut record = Record { text: first.into(), line_count: 1 };
        let has_open_quote = |delimiter: &Delimiter| delimiter.split_line(first).is_err();
        if has_odd_quotes(first)
            && let Some(delimiter) = Delimiter::list_candidates(first).find(has_open_quote)
            && let JoinResult::Closed(joined) =
                join_lines(first, following.iter().copied(), delimiter, usize::MAX)
        {
            record = joined;
        }
        lines = &lines[record.line_count..];
        records.push(record);
    }
    records
}
