//! The fields of one row, parsed as text, numbers and positions.

use bstr::ByteSlice;

use super::MAX_LINE_BYTES;
use super::header::Header;
use crate::Fault;
use crate::base::error::quote_text;
use crate::base::variant::parse_position;

pub struct Row<'a> {
    pub fields: &'a [&'a [u8]],
    /// The 0-based index of the row's first line in its batch.
    pub line_index: u32,
    pub(super) header: Option<&'a Header>,
    pub(super) has_decimal_comma: bool,
}

/// Whether `field` denotes a missing value.
pub fn is_missing(field: &[u8]) -> bool {
    const TOKENS: [&str; 9] = ["NA", "NaN", "-nan", "#NA", "N/A", "#N/A", "NULL", "None", "NR"];
    let is_token = || TOKENS.iter().any(|token| field.eq_ignore_ascii_case(token.as_bytes()));
    matches!(field, [] | [b'.']) || (matches!(field.len(), 2..=4) && is_token())
}

/// Whether `field` is a number with a comma that cannot be a thousands separator.
pub(super) fn has_decimal_comma(field: &[u8]) -> bool {
    let Some((integer_part, fraction)) = field.split_once_str(",") else { return false };
    (matches!(integer_part, b"0" | b"-0") || fraction.len() != 3) && parse_number(field, true).is_some()
}

/// Parses a finite number.
#[inline]
pub(super) fn parse_number(field: &[u8], has_decimal_comma: bool) -> Option<f64> {
    let parse_fallback = || parse_normalized(field, if has_decimal_comma { b"." } else { b"," });
    fast_float2::parse(field).ok().or_else(parse_fallback).filter(|number: &f64| number.is_finite())
}

/// Parses `field` after replacing each comma by `comma`, and the Unicode minus sign by a hyphen.
fn parse_normalized(mut field: &[u8], comma: &[u8]) -> Option<f64> {
    let mut text = [0; 64];
    let mut length = 0;
    while let [first, tail @ ..] = field {
        let bytes;
        (bytes, field) = match field.strip_prefix("\u{2212}".as_bytes()) {
            Some(tail) => (&b"-"[..], tail),
            None => (if *first == b',' { comma } else { &field[..1] }, tail),
        };
        text.get_mut(length..length + bytes.len())?.copy_from_slice(bytes);
        length += bytes.len();
    }
    fast_float2::parse(&text[..length]).ok()
}

impl<'a> Row<'a> {
    /// A row on the same line with other `fields`, which `header` names.
    #[inline]
    pub fn with_fields<'b>(&self, fields: &'b [&'b [u8]], header: &'b Header) -> Row<'b> {
        Row { fields, line_index: self.line_index, header: Some(header), has_decimal_comma: false }
    }

    /// The field in `column`, which is empty past the end of the row.
    #[inline]
    pub fn get(&self, column: usize) -> &'a [u8] {
        self.fields.get(column).copied().unwrap_or_default()
    }

    /// The field in `column`, which is empty if `column` is `None` or the value is missing.
    #[inline]
    pub fn get_text(&self, column: Option<usize>) -> &'a [u8] {
        column.map(|column| self.get(column)).filter(|field| !is_missing(field)).unwrap_or_default()
    }

    /// Whether `column` exists and its value is not missing.
    #[inline]
    pub fn has_value(&self, column: Option<usize>) -> bool {
        !self.get_text(column).is_empty()
    }

    /// Parses `text`, such as part of a field, with the table's decimal separator.
    #[inline]
    pub fn parse_number(&self, text: &[u8]) -> Option<f64> {
        parse_number(text, self.has_decimal_comma)
    }

    /// The number in `column`, or `None` for any other content.
    #[inline]
    pub fn try_get_number(&self, column: usize) -> Option<f64> {
        self.parse_number(self.get(column))
    }

    /// The number in `column`. Fails if it is missing.
    #[inline]
    pub fn get_number(&self, column: usize) -> Result<f64, Fault> {
        self.try_get_number(column).ok_or_else(|| self.invalid_value_fault(column, "a number"))
    }

    /// The number in `column`, unless `column` is `None` or the value is missing.
    #[inline]
    pub fn get_optional_number(&self, column: Option<usize>) -> Result<Option<f64>, Fault> {
        let Some(column) = column else { return Ok(None) };
        match self.try_get_number(column) {
            None if !is_missing(self.get(column)) => Err(self.invalid_value_fault(column, "a number")),
            number => Ok(number),
        }
    }

    /// As [`Self::get_optional_number`], but an infinity, which a failed fit writes, is also missing.
    #[inline]
    pub fn get_statistic(&self, column: Option<usize>) -> Result<Option<f64>, Fault> {
        self.get_optional_number(column).or_else(|fault| self.get_infinity(column).map(|_| None).ok_or(fault))
    }

    /// As [`Self::get_optional_number`], but accepts an infinity: the logarithm of a value that underflowed.
    #[inline]
    pub fn get_logarithm(&self, column: Option<usize>) -> Result<Option<f64>, Fault> {
        self.get_optional_number(column).or_else(|fault| self.get_infinity(column).map(Some).ok_or(fault))
    }

    fn get_infinity(&self, column: Option<usize>) -> Option<f64> {
        fast_float2::parse(self.get_text(column)).ok().filter(|value: &f64| value.is_infinite())
    }

    /// The allele frequency in `column`, or NaN for any other content.
    #[inline]
    pub fn get_frequency(&self, column: usize) -> f64 {
        // RVTESTS writes all:cases:controls for a binary trait.
        let parse_first_part = || self.parse_number(self.get(column).split_once_str(":")?.0);
        let number = self.try_get_number(column).or_else(parse_first_part);
        number.filter(|frequency| (0.0..=1.0).contains(frequency)).unwrap_or(f64::NAN)
    }

    /// The base-pair position in `column`. `None` if it is missing or negative.
    #[inline]
    pub fn get_position(&self, column: usize) -> Result<Option<u32>, Fault> {
        let field = self.get(column);
        let position = parse_position(field);
        if position.is_some() || is_missing(field) {
            return Ok(position);
        }
        // R writes 1e+05, pandas 100000.0, and a spreadsheet 100,000.
        let has_digit_groups = field.split_str(",").skip(1).all(|group| group.len() == 3);
        match if has_digit_groups { parse_normalized(field, b"") } else { self.parse_number(field) } {
            Some(number) if number < 0.0 => Ok(None),
            Some(number) if number.fract() == 0.0 && number <= f64::from(u32::MAX) => Ok(Some(number as u32)),
            _ => Err(self.invalid_value_fault(column, "a base-pair position")),
        }
    }

    /// Fails if `allele_count` copies of the row exceed the limit on the size of a line.
    pub fn check_split_size(&self, allele_count: usize) -> Result<(), Fault> {
        let count_bytes = || self.fields.iter().map(|field| field.len()).sum::<usize>();
        if allele_count == 1 || allele_count * count_bytes() <= MAX_LINE_BYTES {
            return Ok(());
        }
        let limit = MAX_LINE_BYTES >> 20;
        let problem =
            format!("copies of the row for its {allele_count} alleles exceed the limit of {limit} MiB");
        Err(Fault::new(problem, "Split or remove the row"))
    }

    /// The fault for a field in `column` that is not what `expected` describes.
    #[cold]
    pub fn invalid_value_fault(&self, column: usize, expected: &str) -> Fault {
        let name = self.header.unwrap_or(&Header::default()).get_name(column);
        let problem = match self.get(column) {
            [] => format!("{name} is empty, and should be {expected}"),
            value => format!("{} in {name} is not {expected}", quote_text(value)),
        };
        Fault::new(problem, "Correct the value or remove the row")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn get_position_accepts_integers_in_any_notation() {
        let fields = ["1e+05", "100000.0", "100,000", "\u{2212}1", "NA", "1.5", "5e9"].map(str::as_bytes);
        let row = Row { fields: &fields, line_index: 0, header: None, has_decimal_comma: false };
        let actual: [_; 7] = std::array::from_fn(|column| row.get_position(column).ok());
        let valid = Some(Some(100_000));
        assert_eq!(actual, [valid, valid, valid, Some(None), Some(None), None, None]);
    }
}
