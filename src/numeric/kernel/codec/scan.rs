//! Scans text one vector at a time, for separators and for biallelic diploid VCF genotypes.

use fearless_simd::{dispatch, prelude::*, u8x64};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::split_padded;

/// Replaces `offsets` with those of each `delimiter`, double quote, space and control character in `text`.
///
/// Each 64 bytes become a bit mask, whose set bits are extracted without a branch per byte.
pub fn find_separators(level: SimdLevel, text: &[u8], delimiter: u8, offsets: &mut Vec<u32>) {
    dispatch!(level.simd, simd => find_offsets(simd, text, offsets, #[inline(always)] |bytes| {
        (bytes.simd_le(b' ') | bytes.simd_eq(b'"') | bytes.simd_eq(delimiter)).to_bitmask()
    }));
}

/// Replaces `offsets` with those of each occurrence of the ASCII `byte` in `text`.
pub fn find_byte(level: SimdLevel, text: &[u8], byte: u8, offsets: &mut Vec<u32>) {
    debug_assert!(byte.is_ascii());
    dispatch!(level.simd, simd => find_offsets(simd, text, offsets, #[inline(always)] |bytes| {
        bytes.simd_eq(byte).to_bitmask()
    }));
}

/// Appends to `offsets` those of each `:0` in `text` that precedes a colon, a tab or the end.
///
/// The text is loaded at offsets 0, 1 and 2, and the three comparisons are combined into one bit mask.
pub fn find_zero_fields(level: SimdLevel, text: &[u8], offsets: &mut Vec<u32>) {
    dispatch!(level.simd, simd => find_zero_fields_simd(simd, text, offsets));
}

#[simd]
fn find_zero_fields_simd<S: Simd>(simd: S, text: &[u8], offsets: &mut Vec<u32>) {
    let mut padded = [b'\t'; 66];
    for start in (0..text.len()).step_by(64) {
        let window = text[start..].first_chunk().unwrap_or_else(|| {
            padded.fill(b'\t');
            padded[..text.len() - start].copy_from_slice(&text[start..]);
            &padded
        });
        let first = u8x64::from_slice(simd, &window[..64]);
        let second = u8x64::from_slice(simd, &window[1..65]);
        let third = u8x64::from_slice(simd, &window[2..]);
        let is_end = third.simd_eq(b':') | third.simd_eq(b'\t');
        let mut bits = (first.simd_eq(b':') & second.simd_eq(b'0') & is_end).to_bitmask();
        while bits != 0 {
            offsets.push(start as u32 + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
}

#[inline(always)]
fn find_offsets<S: Simd>(
    simd: S,
    text: &[u8],
    offsets: &mut Vec<u32>,
    match_bytes: impl Fn(u8x64<S>) -> u64,
) {
    offsets.clear();
    let (blocks, last) = split_padded::<_, 64>(text, u8::MAX);
    for (index, block) in blocks.iter().chain([&last]).enumerate() {
        let mut bits = match_bytes(u8x64::load_array_ref(simd, block));
        let length = offsets.len() + bits.count_ones() as usize;
        while bits != 0 {
            let mut batch = [0; 8];
            for offset in &mut batch {
                *offset = 64 * index as u32 + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
            offsets.extend_from_slice(&batch);
        }
        offsets.truncate(length);
    }
}

/// Packs the leading genotypes of `text` into `row` while they have the form `\t0/1`: a tab, then two alleles
/// that are each 0 or 1, or both `.`, around `/` or `|`. Returns the number packed, a multiple of 16.
///
/// Each genotype is one 32-bit lane, and an allele is the low bit of its character. A call's low bit means
/// "neither allele is 1" and its high bit "not both are 1". They are stored in the two halves of the lane, so
/// that the bit mask of a 16-bit comparison is the packed row.
pub fn pack_biallelic_diploid(level: SimdLevel, text: &[u8], row: &mut [u8]) -> usize {
    let (blocks, _) = text.as_chunks();
    dispatch!(level.simd, simd => pack_biallelic_diploid_simd(simd, blocks, row.as_chunks_mut().0))
}

#[simd]
fn pack_biallelic_diploid_simd<S: Simd>(simd: S, blocks: &[[u8; 64]], row: &mut [[u8; 4]]) -> usize {
    const PUNCTUATION: u32 = 0x00ff_00ff;
    const ALLELE_BITS: u32 = 0x0100_0100;
    let to_lane = u32::from_le_bytes;
    let mut packed_count = 0;
    for (block, out) in blocks.iter().zip(row) {
        let mut bits = 0;
        for offset in (0..64).step_by(S::u8s::LEN) {
            let text: S::u32s = S::u8s::from_slice(simd, &block[offset..offset + S::u8s::LEN]).bitcast();
            let punctuation = text & PUNCTUATION;
            let has_separators =
                punctuation.simd_eq(to_lane(*b"\t\0/\0")) | punctuation.simd_eq(to_lane(*b"\t\0|\0"));
            let is_called = (text & !(PUNCTUATION | ALLELE_BITS)).simd_eq(to_lane(*b"\x000\x000"));
            let is_missing = (text & !PUNCTUATION).simd_eq(to_lane(*b"\0.\0."));
            if !(has_separators & (is_called | is_missing)).all_true() {
                return packed_count;
            }
            let low_clear = (text | (text >> 16)) & 0x0100;
            let both = text & (text << 16) & 0x0100_0000;
            let high_clear = is_missing.select(S::u32s::splat(simd, 0x0100_0000), both);
            let halves: S::u16s = (low_clear | high_clear).bitcast();
            bits |= halves.simd_eq(0).to_bitmask() << (offset / 2);
        }
        *out = (bits as u32).to_le_bytes();
        packed_count += 16;
    }
    packed_count
}
