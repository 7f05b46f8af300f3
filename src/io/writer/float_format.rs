//! The precision of floating-point columns.

use std::io::Write;

use super::decimal::{Decimal, count_decimal_places};
use super::tsv::TsvField;
use crate::numeric::stats::PValue;

/// How a float column is rounded in TSV files and data frames. Parquet keeps every digit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    /// The shortest text that parses to the same `f64`.
    Exact,
    /// Six significant digits, in the notation of `Exact`.
    SixDigits,
    /// Six significant digits, with an exponent only for extreme values. Faster than `SixDigits`.
    FastSixDigits,
    /// This many decimal places without trailing zeros, or `Exact` for `None`.
    DecimalPlaces(Option<usize>),
    /// The shortest text that parses to the same `f32`, or `Exact` outside its normal range.
    SinglePrecision,
    /// The column holds ln p, and shows p to six significant digits.
    LnP,
    /// As `LnP`, but `FastSixDigits` where ln p > -9.
    FastLnP,
}

impl FloatFormat {
    /// The TSV field of `value`.
    pub fn format_value(self, value: f64) -> String {
        let mut text = Vec::new();
        self.write(value, &mut text);
        String::from_utf8_lossy_owned(text)
    }

    #[inline]
    pub(super) fn write(self, value: f64, output: &mut Vec<u8>) {
        match self {
            Self::SixDigits => {
                let start = output.len();
                _ = write!(output, "{value:.5e}");
                let rounded: f64 = fast_float2::parse(&output[start..]).unwrap_or(f64::NAN);
                output.truncate(start);
                rounded.write(output);
            }
            Self::FastSixDigits => to_six_digits(value).write(output),
            Self::DecimalPlaces(decimal_places) => Decimal(value, decimal_places).write(output),
            Self::SinglePrecision if (value as f32).is_normal() => {
                output.extend_from_slice(zmij::Buffer::new().format_finite(value as f32).as_bytes());
            }
            Self::FastLnP if value > -9.0 => to_six_digits(libm::exp(value)).write(output),
            Self::LnP | Self::FastLnP if !value.is_nan() => _ = write!(output, "{}", PValue { ln: value }),
            _ => value.write(output),
        }
    }

    /// The numbers that the TSV fields of `values` denote, with NaN for `NA`.
    #[cfg(any(test, feature = "python"))]
    pub(crate) fn round_values(self, values: &[f64]) -> Vec<f64> {
        let mut digits = Vec::new();
        let round = |&value: &f64| match self {
            _ if !value.is_finite() => f64::NAN,
            Self::Exact => value + 0.0,
            Self::FastSixDigits => to_six_digits(value).round() + 0.0,
            Self::DecimalPlaces(decimal_places) => Decimal(value, decimal_places).round() + 0.0,
            // These formats are defined by their decimal digits, which no arithmetic reproduces exactly.
            Self::SixDigits | Self::SinglePrecision | Self::LnP | Self::FastLnP => {
                digits.clear();
                self.write(value, &mut digits);
                fast_float2::parse(&digits).unwrap_or(f64::NAN)
            }
        };
        values.iter().map(round).collect()
    }
}

#[inline]
fn to_six_digits(value: f64) -> Decimal {
    Decimal(value, count_decimal_places(1e-5 * value.abs()))
}
