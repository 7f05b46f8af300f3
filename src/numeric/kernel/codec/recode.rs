//! Decodes the packed genotype encodings of pgen, BGEN and BCF into rows.

use fearless_simd::{dispatch, mask32x16, prelude::*, u8x16, u8x32, u8x64, u16x16, u32x16};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::{ROUNDING_BIAS, split_padded};
use crate::numeric::kernel::{Dosages, LANES, LOW_BITS, PackedChunk};

const LOW_BITS_U8: u8 = LOW_BITS as u8;

/// Decodes pgen's 2-bit `categories`: the count of ALT alleles, or 3 for a missing call.
pub fn decode_pgen_categories(level: SimdLevel, categories: &[u8], calls: &mut [PackedChunk]) {
    dispatch!(level.simd, _simd => for (out, &byte) in calls.as_flattened_mut().iter_mut().zip(categories) {
        *out = !(byte ^ (byte >> 1 & LOW_BITS_U8));
    });
}

/// Decodes one bit per sample, which selects one of the two `codes`.
pub fn decode_one_bit_calls(level: SimdLevel, bits: &[u8], codes: [u8; 2], calls: &mut [PackedChunk]) {
    let base_codes = 0x5555 * u16::from(codes[0]);
    let code_difference = u16::from(codes[0] ^ codes[1]);
    let (words, _) = calls.as_flattened_mut().as_chunks_mut();
    dispatch!(level.simd, _simd => for (out, &byte) in words.iter_mut().zip(bits) {
        let deposited = (u16::from(byte) | u16::from(byte) << 4) & 0x0f0f;
        let deposited = (deposited | deposited << 2) & 0x3333;
        let deposited = (deposited | deposited << 1) & 0x5555;
        *out = (base_codes ^ deposited.wrapping_mul(code_difference)).to_le_bytes();
    });
}

/// Swaps the two homozygous codes in `calls`.
pub fn swap_counted_allele(level: SimdLevel, calls: &mut [PackedChunk]) {
    dispatch!(level.simd, _simd => for byte in calls.as_flattened_mut() {
        *byte = !((*byte >> 1 & LOW_BITS_U8) | (*byte << 1 & !LOW_BITS_U8));
    });
}

/// Sets each of `values` whose bit is set in `flags` to the next 16-bit integer of `stored`. Returns the
/// maximum of those integers, or `None` if `stored` is too short or a flag lies outside `values`.
pub fn overlay_dosages(level: SimdLevel, flags: &[u8], stored: &[u8], values: &mut [u32]) -> Option<u32> {
    dispatch!(level.simd, simd => overlay_dosages_simd(simd, flags, stored.as_chunks().0, values))
}

#[simd]
fn overlay_dosages_simd<S: Simd>(
    simd: S,
    flags: &[u8],
    mut stored: &[[u8; 2]],
    values: &mut [u32],
) -> Option<u32> {
    let mut done_count = 0;
    let mut max_value = 0;
    // Only AVX-512 has an expand instruction.
    if S::u32s::LEN == LANES {
        let zero = u32x16::splat(simd, 0);
        let mut max_lanes = zero;
        for (line, &flags) in values.as_chunks_mut::<LANES>().0.iter_mut().zip(flags.as_chunks().0) {
            let Some(next) = stored.first_chunk::<LANES>() else { break };
            let flags = u16::from_le_bytes(flags);
            let next: u16x16<S> = u8x32::from_slice(simd, next.as_flattened()).bitcast();
            let (low, high) = next.widen();
            let mask = mask32x16::from_bitmask(simd, flags.into());
            let merged = low.combine(high).expand_merge(mask, u32x16::load_array_ref(simd, line));
            max_lanes = max_lanes.max(mask.select(merged, zero));
            merged.store_array(line);
            stored = &stored[flags.count_ones() as usize..];
            done_count += LANES;
        }
        max_value = max_lanes.reduce_max();
    }
    for (values, flags) in values[done_count..].chunks_mut(64).zip(flags[done_count / 8..].chunks(8)) {
        let mut bits = match flags.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => flags.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        };
        for &value in stored.split_off(..bits.count_ones() as usize)? {
            let value = u32::from(u16::from_le_bytes(value));
            *values.get_mut(bits.trailing_zeros() as usize)? = value;
            max_value = max_value.max(value);
            bits &= bits.wrapping_sub(1);
        }
    }
    Some(max_value)
}

/// Packs BCF genotypes of two bytes each into `row`. Returns whether any is haploid, or `None` if a byte is
/// out of range for `allele_count` alleles.
///
/// A byte is `2 * (allele + 1)` plus a phase bit, so 0 and 1 are missing, and 0x81 terminates a haploid
/// genotype. The bit mask of a byte comparison has two bits per sample, as `row` has.
pub fn decode_bcf_calls(
    level: SimdLevel,
    bytes: &[u8],
    allele_count: u8,
    counted_allele: u8,
    row: &mut [u8],
) -> Option<bool> {
    dispatch!(level.simd, simd => decode_bcf_calls_simd(simd, bytes, allele_count, counted_allele, row))
}

#[simd]
fn decode_bcf_calls_simd<S: Simd>(
    simd: S,
    bytes: &[u8],
    allele_count: u8,
    counted_allele: u8,
    row: &mut [u8],
) -> Option<bool> {
    let (blocks, last_block) = split_padded::<_, 64>(bytes, 2);
    let mut last_word = [0; 8];
    let (words, tail) = row.split_at_mut(8 * blocks.len());
    let mut invalid = 0;
    let mut haploid = 0;
    let outputs = words.as_chunks_mut().0.iter_mut().chain([&mut last_word]);
    for (block, out) in blocks.iter().chain([&last_block]).zip(outputs) {
        let bytes = u8x64::load_array_ref(simd, block);
        let is_counted = (bytes | 1).simd_eq(2 * counted_allele + 3).to_bitmask();
        let is_missing = bytes.simd_le(1).to_bitmask();
        let is_out_of_range = bytes.simd_gt(2 * allele_count + 1).to_bitmask();
        let is_end = if is_out_of_range == 0 { 0 } else { bytes.simd_eq(0x81).to_bitmask() & !LOW_BITS };
        let missing = (is_missing | is_missing >> 1) & LOW_BITS;
        let first = is_counted & LOW_BITS;
        let second = (is_counted >> 1 & LOW_BITS) | (first & is_end >> 1);
        let low_bits = !(first | second) & LOW_BITS | missing;
        let high_bits = !(first & second | missing) & LOW_BITS;
        *out = (low_bits | high_bits << 1).to_le_bytes();
        invalid |= is_out_of_range & !is_end;
        haploid |= is_end;
    }
    for (out, byte) in tail.iter_mut().zip(last_word) {
        *out = byte;
    }
    (invalid == 0).then_some(haploid != 0)
}

/// Decodes little-endian f32 dosages. A value outside 0 to 2 becomes missing. Returns whether all were in range.
pub fn decode_float_dosages(level: SimdLevel, bytes: &[u8], denominator: u32, values: &mut [u32]) -> bool {
    dispatch!(level.simd, _simd => {
        let mut all_valid = true;
        for (out, &float) in values.iter_mut().zip(bytes.as_chunks().0) {
            // As an integer, a negative float or a NaN is greater than 2.0.
            let is_valid = u32::from_le_bytes(float) <= 2f32.to_bits();
            let rounded = f64::from(f32::from_le_bytes(float)) * f64::from(denominator) + ROUNDING_BIAS;
            *out = if is_valid { rounded.to_bits() as u32 } else { Dosages::MISSING };
            all_valid &= is_valid;
        }
        all_valid
    })
}

/// Decodes BGEN's `pairs` of 8-bit or 16-bit probabilities for diploid samples and two alleles. Returns the
/// maximum dosage of the first allele, which can exceed 2 in a corrupt file.
///
/// A pair holds the probabilities of a dosage of 2 and of 1 for the first allele or, if `is_phased`, each
/// haplotype's probability of that allele. The top bit of a sample's entry of `flags` marks it as missing.
pub fn decode_bgen_dosages(
    level: SimdLevel,
    pairs: &[u8],
    flags: &[u8],
    is_phased: bool,
    values: &mut [u32],
) -> u32 {
    let shift = u32::from(!is_phased);
    if pairs.len() == 2 * flags.len() {
        dispatch!(level.simd, simd => decode_bgen_dosages_simd::<_, 32>(simd, pairs, flags, shift, values))
    } else {
        debug_assert_eq!(pairs.len(), 4 * flags.len());
        dispatch!(level.simd, simd => decode_bgen_dosages_simd::<_, 64>(simd, pairs, flags, shift, values))
    }
}

#[inline(always)]
fn decode_bgen_dosages_simd<S: Simd, const BYTES: usize>(
    simd: S,
    pairs: &[u8],
    flags: &[u8],
    first_shift: u32,
    values: &mut [u32],
) -> u32 {
    let (pairs, last_pairs) = split_padded::<_, BYTES>(pairs, 0);
    let (flags, last_flags) = split_padded::<_, LANES>(flags, 0);
    let (lines, remainder) = values.as_chunks_mut::<LANES>();
    let mut last_line = [0; LANES];
    let bits = BYTES as u32 / 4;
    let denominator = (1 << bits) - 1;
    let zero = u32x16::splat(simd, 0);
    let mut max_dosage = zero;
    let inputs = pairs.iter().zip(flags).chain([(&last_pairs, &last_flags)]);
    for (line, (pairs, flags)) in lines.iter_mut().chain([&mut last_line]).zip(inputs) {
        let pairs: u32x16<S> = if BYTES == 64 {
            u8x64::from_slice(simd, pairs).bitcast()
        } else {
            let (low, high) = u8x32::from_slice(simd, pairs).bitcast::<u16x16<S>>().widen();
            low.combine(high)
        };
        let is_missing =
            mask32x16::from_bitmask(simd, u8x16::load_array_ref(simd, flags).simd_gt(0x7f).to_bitmask());
        let first_dosage = is_missing.select(zero, ((pairs & denominator) << first_shift) + (pairs >> bits));
        max_dosage = max_dosage.max(first_dosage);
        let second_dosage = u32x16::splat(simd, 2 * denominator) - first_dosage.min(2 * denominator);
        is_missing.select(u32x16::splat(simd, Dosages::MISSING), second_dosage).store_array(line);
    }
    remainder.copy_from_slice(&last_line[..remainder.len()]);
    max_dosage.reduce_max()
}
