//! Fixed-point formatting without trailing zeros: the hot path of writing scores.
//!
//! A value is multiplied by a power of ten and converted to 16 digits. The significant digits are then copied
//! around the decimal point.

use std::ops::Range;

use super::tsv::TsvField;
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::codec::format_integer::{
    DIGIT_COUNT, MAX_MAGNITUDE, format_digits, format_digits_batch,
};

/// The powers of ten that an `f64` represents exactly.
const POWERS_OF_TEN: [f64; 23] = {
    let mut powers = [1.0; 23];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = 10.0 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};
/// The bytes that [`format_decimal`] overwrites. It copies a fixed length, which needs no call to `memcpy`.
const SCRATCH_BYTES: usize = 2 * DIGIT_COUNT + 2;

/// The fewest decimal places with a resolution of at most `resolution`, or `None` if that is more than 22.
pub fn count_decimal_places(resolution: f64) -> Option<usize> {
    POWERS_OF_TEN.iter().position(|scale| scale * resolution >= 1.0)
}

/// A value and the decimal places to which it is rounded. With `None`, it keeps every digit.
pub(super) struct Decimal(pub f64, pub Option<usize>);

impl Decimal {
    /// The number that the written text denotes.
    pub fn round(self) -> f64 {
        let Self(value, Some(decimal_places)) = self else { return self.0 };
        let scale = POWERS_OF_TEN[decimal_places];
        let has_excess_digits = (value * scale).abs() < POWERS_OF_TEN[DIGIT_COUNT];
        if has_excess_digits { (value * scale).round_ties_even() / scale } else { value }
    }
}

impl TsvField for Decimal {
    #[inline]
    fn write(self, output: &mut Vec<u8>) {
        let Self(value, Some(decimal_places)) = self else { return self.0.write(output) };
        let scaled = value * POWERS_OF_TEN[decimal_places];
        if !(scaled.abs() < MAX_MAGNITUDE && decimal_places < DIGIT_COUNT) {
            return self.round().write(output);
        }
        let start = output.len();
        let digits = [format_digits(scaled); 2];
        output.extend_from_slice(&[0; SCRATCH_BYTES]);
        let length = format_decimal(scaled, decimal_places, digits.as_flattened(), &mut output[start..]);
        output.truncate(start + length);
    }
}

/// Writes the sign, the significant digits and the decimal point to `text`, and returns their length.
/// `digits` starts with the digits of `scaled`, and is at least twice as long as those.
#[inline(always)]
fn format_decimal(scaled: f64, decimal_places: usize, digits: &[u8], text: &mut [u8]) -> usize {
    // These three bounds let the compiler omit the range checks below.
    let digits = &digits[..2 * DIGIT_COUNT];
    let text = &mut text[..SCRATCH_BYTES];
    let decimal_places = decimal_places % DIGIT_COUNT;
    let digit_values = u128::from_le_bytes(std::array::from_fn(|index| digits[index]))
        ^ u128::from_le_bytes([b'0'; DIGIT_COUNT]);
    let point_index = DIGIT_COUNT - decimal_places;
    let first_index = (digit_values.trailing_zeros() as usize / 8).min(point_index - 1);
    let fraction_length = decimal_places.saturating_sub(digit_values.leading_zeros() as usize / 8);
    let sign_length = usize::from(scaled < -0.5);
    let integer_length = sign_length + point_index - first_index;
    text[0] = b'-';
    text[sign_length..][..DIGIT_COUNT].copy_from_slice(&digits[first_index..][..DIGIT_COUNT]);
    text[integer_length] = b'.';
    text[integer_length + 1..][..DIGIT_COUNT].copy_from_slice(&digits[point_index..][..DIGIT_COUNT]);
    integer_length + usize::from(fraction_length > 0) + fraction_length
}

/// A float column of a table that is given as a slice.
#[derive(Clone, Copy, Debug)]
pub struct DecimalColumn<'a> {
    /// The column's name.
    pub name: &'a str,
    /// A value for each row.
    pub values: &'a [f64],
    /// The decimal places in TSV files and data frames, at most 22. With `None`, every digit is kept.
    pub decimal_places: Option<usize>,
}

/// A range of rows of some columns, whose digits are computed in one vectorized pass.
pub(super) struct DecimalBlock<'a> {
    level: SimdLevel,
    columns: &'a [DecimalColumn<'a>],
    first_row: usize,
    /// Row-major. NaN in a column that has too many decimal places for the fast path.
    scaled: Vec<f64>,
    digits: Vec<[u8; DIGIT_COUNT]>,
}

impl<'a> DecimalBlock<'a> {
    pub fn new(level: SimdLevel, columns: &'a [DecimalColumn<'a>], row_indices: Range<usize>) -> Self {
        let mut scaled = vec![0.0; row_indices.len() * columns.len()];
        for (column_index, column) in columns.iter().enumerate() {
            let exponent = column.decimal_places.filter(|&exponent| exponent < DIGIT_COUNT);
            let scale = exponent.map_or(f64::NAN, |exponent| POWERS_OF_TEN[exponent]);
            for (row, value) in
                scaled.chunks_exact_mut(columns.len()).zip(&column.values[row_indices.clone()])
            {
                row[column_index] = value * scale;
            }
        }
        let mut digits = vec![[0; DIGIT_COUNT]; scaled.len() + 1];
        format_digits_batch(level, &scaled, &mut digits);
        Self { level, columns, first_row: row_indices.start, scaled, digits }
    }
}

/// The tab-separated fields of one row of a block that has at least one column.
pub(super) struct DecimalRow<'a> {
    pub block: &'a DecimalBlock<'a>,
    pub row_index: usize,
}

impl TsvField for DecimalRow<'_> {
    fn write(self, output: &mut Vec<u8>) {
        let DecimalBlock { level, columns, first_row, scaled, digits } = self.block;
        let offset = (self.row_index - first_row) * columns.len();
        let scaled = &scaled[offset..][..columns.len()];
        let end = level.vectorize(
            #[inline(always)]
            || {
                if !scaled.iter().fold(true, |all, scaled| all & (scaled.abs() < MAX_MAGNITUDE)) {
                    for column in *columns {
                        Decimal(column.values[self.row_index], column.decimal_places).write(output);
                        output.push(b'\t');
                    }
                    return output.len();
                }
                let mut end = output.len();
                output.resize(end + columns.len() * (DIGIT_COUNT + 3) + SCRATCH_BYTES, 0);
                let text = &mut output[..];
                for ((&scaled, column), digits) in
                    scaled.iter().zip(*columns).zip(digits[offset..].windows(2))
                {
                    let decimal_places = column.decimal_places.unwrap_or(0);
                    end += format_decimal(scaled, decimal_places, digits.as_flattened(), &mut text[end..]);
                    text[end] = b'\t';
                    end += 1;
                }
                end
            },
        );
        output.truncate(end - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format_with_std(value: f64, decimal_places: usize) -> String {
        let full = format!("{value:.decimal_places$}");
        let trimmed =
            if decimal_places > 0 { full.trim_end_matches('0').trim_end_matches('.') } else { &full };
        if trimmed == "-0" { "0" } else { trimmed }.to_owned()
    }

    fn format_field(field: impl TsvField) -> String {
        let mut text = Vec::new();
        field.write(&mut text);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn decimal_matches_std_without_trailing_zeros() {
        for step in 0..20_000 {
            let value = f64::from(step).sin() * 10f64.powi(step % 13 - 8);
            let decimal_places = step as usize % 9;
            let actual = format_field(Decimal(value, Some(decimal_places)));
            assert_eq!(actual, format_with_std(value, decimal_places));
        }
    }

    #[test]
    fn decimal_block_matches_std_at_digit_group_boundaries() {
        let boundaries = (0..10_000_000).step_by(9_973).chain([9_999_999]).flat_map(|high| {
            [0.0, 0.5, 1.0, 9_999.0, 1e4, 5e7, 99_999_999.0].map(|low| f64::from(high) * 1e8 + low)
        });
        let integers: Vec<f64> = boundaries.chain([f64::NAN]).collect();
        let small: Vec<f64> = integers.iter().map(|integer| -(integer % 1e9).floor() / 1e5).collect();
        let columns = [(&integers, Some(0)), (&small, Some(5))]
            .map(|(values, decimal_places)| DecimalColumn { name: "", values, decimal_places });
        let last = integers.len() - 1;
        for level in SimdLevel::detect_all() {
            let block = DecimalBlock::new(level, &columns, 1..integers.len());
            for row in 1..last {
                let expected = [format_with_std(integers[row], 0), format_with_std(small[row], 5)];
                assert_eq!(format_field(DecimalRow { block: &block, row_index: row }), expected.join("\t"));
            }
            assert_eq!(format_field(DecimalRow { block: &block, row_index: last }), "NA\tNA");
        }
    }

    #[test]
    fn decimal_preserves_extreme_values() {
        for (value, decimal_places, expected) in [
            (1e20, Some(3), "1e+20"),
            (1.234e-18, Some(20), "1.23e-18"),
            (1e-300, None, "1e-300"),
            (f64::NAN, Some(2), "NA"),
        ] {
            assert_eq!(format_field(Decimal(value, decimal_places)), expected);
        }
    }
}
