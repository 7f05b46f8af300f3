//! PLINK's text files, which may mix spaces and tabs.

use super::fields::Delimiter;
use super::header::Header;
use super::{PLINK_COLUMN_COUNT, TableReader};
use crate::Result;

impl TableReader {
    /// Splits at any whitespace, unless tabs alone give complete rows: IDs in such a file may contain spaces.
    pub fn split_at_whitespace(&mut self) -> Result<()> {
        let is_tab_delimited = self.layout.delimiter == Delimiter::Tab;
        let Some(&line) = self.lines.peek(1)?.first().filter(|_| is_tab_delimited) else { return Ok(()) };
        let Ok(tab_fields) = Delimiter::Tab.split_line(line) else { return Ok(()) };
        let field_count = Delimiter::Whitespace.count_fields(line.trim_ascii_end());
        match &self.layout.header {
            // An IID of 0 is the parent column, shifted by a space between FID and IID.
            None if field_count >= PLINK_COLUMN_COUNT - 1
                && (tab_fields.len() < PLINK_COLUMN_COUNT || tab_fields[1].as_ref() == b"0")
                && field_count > tab_fields.len() => {}
            Some(header)
                if header.is_comment()
                    && field_count > header.len()
                    && let Some(Ok(names)) =
                        self.preamble.last().map(|line| Delimiter::Whitespace.split_line(line))
                    && names.len() == field_count =>
            {
                self.layout.header = Some(Header::new(&names));
            }
            _ => return Ok(()),
        }
        self.layout.delimiter = Delimiter::Whitespace;
        self.layout.column_count = field_count;
        Ok(())
    }

    /// As [`Self::check_last_row`]. A row needs a value in every column, or without a header in the first six.
    pub fn check_last_row_is_full(&self) -> Result<()> {
        let max_count = if self.header().is_some() { usize::MAX } else { PLINK_COLUMN_COUNT };
        let last_column = self.column_count().clamp(1, max_count) - 1;
        self.check_last_row(|fields| fields.get(last_column).is_some_and(|field| !field.is_empty()))
    }
}
