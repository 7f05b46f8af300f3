//! Splits one line into fields, removing quotes and padding.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::Fault;
use crate::base::formula::strip_apostrophe;

const MAX_FIELDS: usize = 1_000_000;

pub type Fields<'a> = Vec<Cow<'a, [u8]>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Delimiter {
    Tab = b'\t',
    Semicolon = b';',
    Comma = b',',
    /// Any run of spaces and tabs.
    Whitespace = b' ',
}

impl Delimiter {
    /// The delimiters that could split `line`, the most likely first.
    pub fn list_candidates(line: &[u8]) -> impl Iterator<Item = Self> {
        let explicit = [Self::Tab, Self::Semicolon, Self::Comma].into_iter();
        explicit.filter(|&delimiter| line.contains(&(delimiter as u8))).chain([Self::Whitespace])
    }

    /// The delimiter of a table that has no header.
    pub fn from_first_row(line: &[u8]) -> Self {
        let min_count = || Self::Whitespace.count_fields(line).max(2);
        let is_plausible =
            |&delimiter: &Self| delimiter == Self::Tab || delimiter.count_fields(line) >= min_count();
        Self::list_candidates(line).find(is_plausible).unwrap_or(Self::Whitespace)
    }

    pub fn is_separator(self, byte: u8) -> bool {
        byte == self as u8 || (self == Self::Whitespace && byte == b'\t')
    }

    /// The number of fields in `line`, or 0 if it is malformed.
    pub fn count_fields(self, line: &[u8]) -> usize {
        self.split_line(line).map_or(0, |fields| fields.len())
    }

    pub fn split_line(self, mut line: &[u8]) -> Result<Fields<'_>, Fault> {
        let is_padding = |c: char| c == ' ' || c == '\u{a0}' || (c == '\t' && self != Self::Tab);
        let mut fields = Vec::new();
        loop {
            line = line.trim_start_with(is_padding);
            if line.is_empty() && self == Self::Whitespace {
                return Ok(fields);
            }
            if fields.len() == MAX_FIELDS {
                let problem = format!("the line has more fields than the limit of {MAX_FIELDS}");
                return Err(Fault::new(problem, "Check that the file is a table, with a line for each row"));
            }
            let quote_end = if line.starts_with(b"\"") { find_quote_end(line)? } else { 0 };
            let end = (quote_end..line.len()).find(|&index| self.is_separator(line[index]));
            fields.push(match line[..end.unwrap_or(line.len())].trim_end_with(is_padding) {
                [b'"', inner @ .., b'"'] if inner.contains(&b'"') => {
                    strip_apostrophe(inner).replace("\"\"", "\"").into()
                }
                [b'"', inner @ .., b'"'] => strip_apostrophe(inner.trim_with(is_padding)).into(),
                field => strip_apostrophe(field).into(),
            });
            let Some(end) = end else { return Ok(fields) };
            line = &line[end + 1..];
        }
    }
}

/// Returns the offset after the quote that closes `text[0]`. Two adjacent quotes are an escaped quote.
fn find_quote_end(text: &[u8]) -> Result<usize, Fault> {
    let mut index = 1;
    while let Some(offset) = text[index..].find_byte(b'"') {
        index += offset + 1;
        if text.get(index) != Some(&b'"') {
            return Ok(index);
        }
        index += 1;
    }
    Err(unclosed_quote_fault())
}

pub fn unclosed_quote_fault() -> Fault {
    Fault::new("a quote is not closed", "Close it or remove it")
}

/// Whether `line` has only delimiters, quotes and the end-of-file character of DOS.
pub fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| b" \t,;\"\x1a".contains(byte))
}

pub fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") || line.starts_with(b"\"#")
}
