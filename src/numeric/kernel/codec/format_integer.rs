//! Formats integers in decimal, with one number per vector lane.
//!
//! ```text
//! for each number n:  digits = the sixteen decimal digits of round(|n|), in ASCII with leading zeros
//! ```
//!
//! The number is split into groups of eight digits, then four, two and one. Each split is one multiplication
//! for all groups in a word, with no branch and no table.

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::ROUNDING_BIAS;

/// The digits written per number.
pub const DIGIT_COUNT: usize = 16;
/// The exclusive upper bound on a number's magnitude.
pub const MAX_MAGNITUDE: f64 = 1e15;

/// The digits of `round(|number|)`. They are unspecified for a magnitude of [`MAX_MAGNITUDE`] or more.
#[inline(always)]
pub fn format_digits(number: f64) -> [u8; DIGIT_COUNT] {
    let integer = number.abs() + ROUNDING_BIAS - ROUNDING_BIAS;
    let high = (integer - 49_999_999.5) * 1e-8 + ROUNDING_BIAS;
    let low = integer - (high - ROUNDING_BIAS) * 1e8 + ROUNDING_BIAS;
    bytemuck::cast([format_eight_digits(high.to_bits() as u32), format_eight_digits(low.to_bits() as u32)])
}

/// Applies [`format_digits`] to each of `numbers`.
pub fn format_digits_batch(level: SimdLevel, numbers: &[f64], digits: &mut [[u8; DIGIT_COUNT]]) {
    fearless_simd::dispatch!(level.simd, _simd => for (digits, &number) in digits.iter_mut().zip(numbers) {
        *digits = format_digits(number);
    });
}

#[inline(always)]
fn format_eight_digits(number: u32) -> u64 {
    let high = (u64::from(number) * 109_951_163) >> 40;
    let fours = high | u64::from(number).wrapping_sub(10_000 * high) << 32;
    let high = fours.wrapping_mul(10_486) >> 20 & 0x7f_0000_007f;
    let twos = high | fours.wrapping_sub(100 * high) << 16;
    let high = twos.wrapping_mul(103) >> 10 & 0x000f_000f_000f_000f;
    (high | twos.wrapping_sub(10 * high) << 8 | u64::from_le_bytes([b'0'; 8])).to_le()
}
