//! Detects a table that is truncated inside its last row.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::TableReader;
use crate::Result;

/// The properties that the first rows of a table share, and that a complete last row therefore has.
pub struct RowShape {
    min_field_count: usize,
    /// The length of the last field after its decimal point, if that is constant.
    fraction_length: Option<usize>,
}

fn count_filled_fields(fields: &[Cow<'_, [u8]>]) -> usize {
    fields.iter().rposition(|field| !field.is_empty()).map_or(0, |index| index + 1)
}

fn get_fraction_length(fields: &[Cow<'_, [u8]>]) -> Option<usize> {
    let field = fields.last().filter(|field| fast_float2::parse::<f64, _>(field).is_ok())?;
    Some(field.split_once_str(".").map_or(0, |(_, fraction)| fraction.len()))
}

impl RowShape {
    pub fn from_first_rows(reader: &mut TableReader) -> Result<Self> {
        const MAX_SAMPLED_ROWS: usize = 50;
        let column_count = reader.column_count();
        let mut lines = reader.lines.peek(MAX_SAMPLED_ROWS.min(2 + 2000 / column_count.max(1)))?;
        // The last line may be the truncated one.
        lines.pop();
        let rows: Vec<_> = lines.iter().filter_map(|line| reader.layout.try_split_line(line)).collect();
        let first_length = rows.first().and_then(|row| get_fraction_length(row));
        let is_constant = rows.len() >= 20 && rows.iter().all(|row| get_fraction_length(row) == first_length);
        let min_field_count = rows.iter().map(|row| count_filled_fields(row)).fold(column_count, usize::min);
        Ok(Self { min_field_count, fraction_length: first_length.filter(|_| is_constant) })
    }

    pub fn is_complete(&self, fields: &[Cow<'_, [u8]>]) -> bool {
        count_filled_fields(fields) >= self.min_field_count
            && get_fraction_length(fields).is_none_or(|length| Some(length) >= self.fraction_length)
    }
}
