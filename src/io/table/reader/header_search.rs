//! Finds the header and the delimiter in the first lines of a table.

use bstr::BString;

use super::MAX_TITLE_ROWS;
use super::fields::{Delimiter, is_blank, is_comment};
use super::header::Header;
use super::layout::TableLayout;
use super::records::group_into_records;
use crate::base::simd_level::SimdLevel;
use crate::io::input::LineReader;
use crate::{Fault, Result};

/// Consumes the lines before the first row, and appends the comments and title rows among them to `preamble`.
pub fn detect_layout(
    lines: &mut LineReader,
    preamble: &mut Vec<BString>,
    level: SimdLevel,
    is_header: &dyn Fn(&Header) -> bool,
) -> Result<TableLayout> {
    while lines.peek(1)?.first().is_some_and(|line| is_comment(line) || is_blank(line)) {
        preamble.extend(lines.next_header_line()?.filter(|line| !is_blank(line)).map(BString::from));
    }
    let records = group_into_records(&lines.peek(MAX_TITLE_ROWS)?);
    let rows: Vec<&[u8]> = records.iter().map(|record| &*record.text).collect();
    let first_row = rows.first().copied().unwrap_or_default();
    if first_row.contains(&0) {
        let remedy = "Save it as text, with tabs or commas between the columns";
        return Err(Fault::new("this is not a text table", remedy).in_file(lines.path()));
    }

    let parse_header = |line: &[u8]| {
        Delimiter::list_candidates(line).find_map(|delimiter| {
            let header = Header::new(&delimiter.split_line(line).ok()?);
            let is_accepted = !line.starts_with(b"##") && is_header(&header);
            is_accepted.then(|| TableLayout::new(level, delimiter, header.len(), Some(header)))
        })
    };
    // A title may also contain a column name, but its field count differs from that of the next row.
    let matches_next_row = |layout: &TableLayout, following: &[&[u8]]| {
        following.iter().find(|row| !is_blank(row)).is_some_and(|row| {
            parse_header(row).is_none() && layout.delimiter.count_fields(row) == layout.column_count
        })
    };
    // Only the last comment may be the header, as `#CHROM` is.
    let comment_layout = preamble.last().and_then(|line| {
        parse_header(line).filter(|layout| !line.starts_with(b"# ") || matches_next_row(layout, &rows))
    });
    let mut candidates = rows.iter().enumerate().filter_map(|(index, row)| Some((index, parse_header(row)?)));
    let confirmed = candidates.clone().find(|(index, layout)| {
        matches_next_row(layout, &rows[index + 1..]) && !rows[..*index].contains(&rows[*index])
    });
    match (confirmed.or_else(|| candidates.next()), comment_layout) {
        (Some((index @ 0, layout)), _) | (Some((index, layout)), None) => {
            preamble.extend(rows[..index].iter().map(|&row| BString::from(row)));
            let line_count: usize = records[..=index].iter().map(|record| record.line_count).sum();
            for _ in 0..line_count {
                lines.next_line()?;
            }
            Ok(layout)
        }
        (_, Some(layout)) => Ok(layout),
        (None, None) => {
            let delimiter = Delimiter::from_first_row(first_row);
            Ok(TableLayout::new(level, delimiter, delimiter.count_fields(first_row), None))
        }
    }
}
