//! Parses the DS field of a VCF line's samples, eight at a time.
//!
//! ```text
//! for each sample:  value = DS if present, otherwise the sum of GT's two alleles, otherwise missing
//! ```
//!
//! A 64-bit lane holds the first eight bytes of a sample's DS. A number such as `0.1234` is truncated at its
//! first non-digit and its decimal point is removed. Three rounds of multiplying adjacent groups by 10, 100
//! and 10,000 then give an integer. Any other syntax stops the kernel, and the caller parses that sample.

use fearless_simd::{dispatch, mask64x8, prelude::*, u8x32, u16x32, u32x16, u64x8};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::Dosages;

/// The value of a dosage of 1, which represents nine decimal places exactly.
pub const DOSAGE_DENOMINATOR: u32 = 1_000_000_000;
const BYTE_ONES: u64 = 0x0101_0101_0101_0101;

/// Fills `values` for a prefix of the samples, and returns its length. The prefix ends at or before the first
/// sample that is not diploid with alleles 0, 1 or missing, or whose field `field_index` is not absent, a
/// dot, or one digit with up to six decimal places.
///
/// `tabs` has the offset in `text` of the tab before each sample, then of the end. If `has_gt`, GT is the
/// first field.
pub fn parse_dosages(
    level: SimdLevel,
    text: &[u8],
    tabs: &[u32],
    has_gt: bool,
    field_index: usize,
    values: &mut [u32],
) -> usize {
    dispatch!(level.simd, simd => parse_dosages_simd(simd, text, tabs, has_gt, field_index, values))
}

#[simd]
fn parse_dosages_simd<S: Simd>(
    simd: S,
    text: &[u8],
    tabs: &[u32],
    has_gt: bool,
    field_index: usize,
    values: &mut [u32],
) -> usize {
    const WINDOW_BYTES: usize = 64;
    let mut parsed_count = 0;
    while let (Some(tabs), Some(out)) =
        (tabs[parsed_count..].first_chunk::<9>(), values[parsed_count..].first_chunk_mut::<8>())
    {
        let [mut gt_words, mut words, mut next_bytes, mut field_lengths] = [[0; 8]; 4];
        for lane in 0..8 {
            let Some(window) = text[tabs[lane] as usize + 1..].first_chunk::<{ WINDOW_BYTES + 9 }>() else {
                return parsed_count;
            };
            let start = match (field_index, has_gt) {
                (0, _) => 0,
                (1, true) => 4,
                _ => match find_field_start(simd, window, field_index) {
                    Some(start) => start,
                    None => return parsed_count,
                },
            };
            let load_word =
                |offset: usize| window[offset..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
            gt_words[lane] = load_word(0);
            words[lane] = load_word(start);
            next_bytes[lane] = window[start + 8].into();
            field_lengths[lane] = u64::from((tabs[lane + 1] - tabs[lane]).saturating_sub(start as u32));
        }
        let [gt_words, words, next_bytes, field_lengths] = [gt_words, words, next_bytes, field_lengths].map(
            #[inline(always)]
            |lanes| u64x8::load_array(simd, lanes),
        );
        let (millionths, mut is_valid) = parse_decimals(simd, words, next_bytes);

        let is_absent = field_lengths.simd_eq(0);
        let starts_with = |lanes: u64x8<S>, mask: u32, text: &[u8; 4]| {
            (lanes & u64::from(mask)).simd_eq(u64::from(u32::from_le_bytes(*text)))
        };
        let is_dot = starts_with(words, 0xffff, b".\t\0\0") | starts_with(words, 0xffff, b".:\0\0");
        let has_no_dosage = is_absent | is_dot;
        is_valid |= has_no_dosage;
        let mut fallback = u64x8::splat(simd, Dosages::MISSING.into());
        if has_gt {
            let gt_is = |mask, text| starts_with(gt_words, mask, text);
            let is_called = gt_is(0xfe_fffe, b"0/0\0") | gt_is(0xfe_fffe, b"0|0\0");
            let is_missing = gt_is(0xff_ffff, b"./.\0") | gt_is(0xff_ffff, b".|.\0");
            let is_terminated =
                gt_is(0xff00_0000, b"\0\0\0:") | (gt_is(0xff00_0000, b"\0\0\0\t") & is_absent);
            let allele_counts = (gt_words & 1) + ((gt_words >> 16) & 1);
            fallback = is_called.select(multiply_low_halves(allele_counts, DOSAGE_DENOMINATOR), fallback);
            is_valid &= (is_called | is_missing) & is_terminated;
        }
        let parsed = multiply_low_halves(millionths, DOSAGE_DENOMINATOR / 1_000_000);
        let dosages = has_no_dosage.select(fallback, parsed);
        out.copy_from_slice(&dosages.narrow(dosages).as_slice()[..8]);
        if !is_valid.all_true() {
            return parsed_count + is_valid.to_bitmask().trailing_ones() as usize;
        }
        parsed_count += 8;
    }
    parsed_count
}

/// The offset that follows colon number `field_index`, counted from 1, in the first 64 bytes of `window`.
#[inline(always)]
fn find_field_start<S: Simd>(simd: S, window: &[u8], field_index: usize) -> Option<usize> {
    let low = u8x32::from_slice(simd, &window[..32]).simd_eq(b':').to_bitmask();
    let high = u8x32::from_slice(simd, &window[32..64]).simd_eq(b':').to_bitmask();
    let colons = (1..field_index).fold(low | high << 32, |bits, _| bits & bits.wrapping_sub(1));
    (colons != 0).then_some(colons.trailing_zeros() as usize + 1)
}

/// Parses the text in each lane of `words`, which `next_bytes` follows. Returns the values in millionths, and
/// the lanes that hold a number from 0 to 2 before a tab or a colon.
#[inline(always)]
fn parse_decimals<S: Simd>(simd: S, words: u64x8<S>, next_bytes: u64x8<S>) -> (u64x8<S>, mask64x8<S>) {
    // The decimal point is replaced by a 0. The top bit of each byte of `non_digits` then flags a non-digit.
    let has_point = (words & 0xff00).simd_eq(u64::from(b'.') << 8);
    let digits = has_point.select(words + 0x0200, words) ^ (BYTE_ONES * 0x30);
    let non_digits = (((digits & (BYTE_ONES * 0x7f)) + BYTE_ONES * 0x76) | digits) & (BYTE_ONES * 0x80);
    let first_non_digit = non_digits & (u64x8::splat(simd, 0) - non_digits);
    let digit_mask = (first_non_digit >> 7) - 1;
    let terminator_mask = (first_non_digit << 1) - (first_non_digit >> 7);
    let ends_with = |terminator: u8| {
        let difference = (words ^ (BYTE_ONES * u64::from(terminator))) & terminator_mask;
        non_digits.simd_eq(0).select(next_bytes ^ u64::from(terminator), difference).simd_eq(0)
    };
    let has_one_integer_digit = has_point.select(digit_mask & 1, digit_mask ^ 0xfe).simd_eq(1);
    let digits = digits & digit_mask;
    let digits: u16x32<S> = ((digits & !0xffff) | ((digits & 0xff) << 8)).bitcast();
    let pairs: u32x16<S> = ((digits & 0xff) * 10 + (digits >> 8)).bitcast();
    let fours: u64x8<S> = ((pairs & 0xffff) * 100 + (pairs >> 16)).bitcast();
    let millionths = multiply_low_halves(fours & 0xffff, 10_000) + (fours >> 32);
    let is_valid =
        (ends_with(b'\t') | ends_with(b':')) & has_one_integer_digit & millionths.simd_le(2_000_000);
    (millionths, is_valid)
}

/// Multiplies in 32 bits, which is faster. The high half of each of `lanes` must be 0.
#[inline(always)]
fn multiply_low_halves<S: Simd>(lanes: u64x8<S>, factor: u32) -> u64x8<S> {
    (lanes.bitcast::<u32x16<S>>() * factor).bitcast()
}
