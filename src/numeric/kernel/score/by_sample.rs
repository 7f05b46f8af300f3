//! Adds variants to one score, with a sample in each vector lane.
//!
//! ```text
//! for each variant v, for each sample s:  sums[s] += tables[v][code of s at v]
//! ```
//!
//! A variant's table fits in a register, so the lookup is a permute indexed by the packed row: each 32-bit
//! lane holds 16 calls, and a right shift by 2 selects the next. If a permute can select from 16 entries, the
//! codes of two variants are merged into nibbles that index the table of their sums. The sums stay in
//! registers across all variants, and are stored in the order of [`get_sum_index`].

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::{
    AccumulatorLine, CHUNK_BYTES, CodeTable, LANES, PackedChunk, get_shuffled_index,
};

/// The maximum variants per [`accumulate_rows`]. More rows would exceed the CPU's prefetch streams.
pub const MAX_VARIANTS: usize = 16;

const CALLS_PER_LANE: usize = 16;

/// The index of the sum of `sample` among the values of the accumulator lines.
pub fn get_sum_index(sample: usize) -> usize {
    get_shuffled_index(sample, CALLS_PER_LANE)
}

/// Adds up to [`MAX_VARIANTS`] rows, each with its table, to `sums`, which has 16 lines per chunk.
pub fn accumulate_rows(
    level: SimdLevel,
    variants: &[(&[PackedChunk], CodeTable)],
    sums: &mut [AccumulatorLine],
) {
    assert!(variants.len() <= MAX_VARIANTS);
    debug_assert!(sums.len().is_multiple_of(CALLS_PER_LANE));
    dispatch!(level.simd, simd => accumulate_rows_simd(simd, variants, sums.as_chunks_mut().0));
}

/// The operands of one lookup. Levels with fewer than 16 lanes use only the first of `rows`.
#[derive(Clone, Copy)]
struct Lookup<'a, S: Simd> {
    rows: [&'a [PackedChunk]; 2],
    table: S::u32s,
}

#[simd]
fn accumulate_rows_simd<S: Simd>(
    simd: S,
    variants: &[(&[PackedChunk], CodeTable)],
    sums: &mut [[AccumulatorLine; CALLS_PER_LANE]],
) {
    let width = S::u32s::LEN;
    let is_paired = width == LANES;
    let zero = S::u32s::splat(simd, 0);
    let mut lookups = [Lookup::<S> { rows: [&[]; 2], table: zero }; MAX_VARIANTS];
    let groups = variants.chunks(if is_paired { 2 } else { 1 });
    let lookups = &mut lookups[..groups.len()];
    for (lookup, group) in lookups.iter_mut().zip(groups) {
        let first = group[0];
        let second = group.get(1).copied().unwrap_or((first.0, [0; 4]));
        let entries: [u32; LANES] =
            std::array::from_fn(|code| first.1[code % 4].wrapping_add(second.1[code / 4]));
        *lookup = Lookup { rows: [first.0, second.0], table: S::u32s::from_slice(simd, &entries[..width]) };
    }

    // Eight accumulators leave registers free on every level.
    const ACCUMULATOR_COUNT: usize = 8;
    for (chunk, sums) in sums.iter_mut().enumerate() {
        for offset in (0..CHUNK_BYTES).step_by(4 * width) {
            let lanes = offset / 4..offset / 4 + width;
            for (half, lines) in sums.as_chunks_mut::<ACCUMULATOR_COUNT>().0.iter_mut().enumerate() {
                let mut vectors = [zero; ACCUMULATOR_COUNT];
                for (sum, line) in vectors.iter_mut().zip(&*lines) {
                    *sum = S::u32s::from_slice(simd, &line.0[lanes.clone()]);
                }
                for lookup in &*lookups {
                    let shift = (2 * ACCUMULATOR_COUNT * half) as u32;
                    let first = load_calls(simd, &lookup.rows[0][chunk], offset) >> shift;
                    let (even, odd) = if is_paired {
                        const EVEN: u32 = 0x3333_3333;
                        let second = load_calls(simd, &lookup.rows[1][chunk], offset) >> shift;
                        ((first & EVEN) | ((second << 2) & !EVEN), ((first >> 2) & EVEN) | (second & !EVEN))
                    } else {
                        (first, first >> 2)
                    };
                    for nibble in 0..ACCUMULATOR_COUNT / 2 {
                        vectors[2 * nibble] += look_up_codes(simd, lookup.table, even >> (4 * nibble as u32));
                        vectors[2 * nibble + 1] +=
                            look_up_codes(simd, lookup.table, odd >> (4 * nibble as u32));
                    }
                }
                for (sum, line) in vectors.iter().zip(lines) {
                    sum.store_slice(&mut line.0[lanes.clone()]);
                }
            }
        }
    }
}

#[inline(always)]
fn load_calls<S: Simd>(simd: S, chunk: &PackedChunk, offset: usize) -> S::u32s {
    S::u8s::from_slice(simd, &chunk[offset..offset + S::u8s::LEN]).bitcast()
}

/// Indexes `table` by the low 4 bits of each lane of `codes` with 16 lanes, and otherwise by the low 2 bits.
#[inline(always)]
fn look_up_codes<S: Simd>(simd: S, table: S::u32s, codes: S::u32s) -> S::u32s {
    #[cfg(target_arch = "x86_64")]
    match simd.level() {
        fearless_simd::Level::Avx512(token) => {
            return S::u32s::from_slice(simd, &x86::permute_16(token, table.as_slice(), codes.as_slice()));
        }
        fearless_simd::Level::Avx2(token) => {
            return S::u32s::from_slice(simd, &x86::permute_4(token, table.as_slice(), codes.as_slice()));
        }
        _ => {}
    }
    if simd.level().is_fallback() {
        return S::u32s::from_fn(simd, |lane| table[(codes[lane] & 3) as usize]);
    }
    let byte_indices = (codes & 3) * 0x0404_0404 + 0x0302_0100;
    table.swizzle_dyn_within_blocks(byte_indices.to_bytes())
}

/// `fearless_simd` has no permute of 32-bit lanes by a vector of indices.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{
        _mm256_castps_si256, _mm256_castsi256_ps, _mm256_permutevar_ps, _mm512_permutexvar_epi32,
    };

    use fearless_simd::{kernel, prelude::*, u32x8, u32x16};

    kernel!(
        #[inline(always)]
        pub fn permute_16(token: Avx512, table: &[u32], codes: &[u32]) -> [u32; 16] {
            let table = u32x16::from_slice(token, table);
            let codes = u32x16::from_slice(token, codes);
            u32x16::simd_from(token, _mm512_permutexvar_epi32(codes.into(), table.into())).into()
        }
    );

    kernel!(
        #[inline(always)]
        pub fn permute_4(token: Avx2, table: &[u32], codes: &[u32]) -> [u32; 8] {
            let table = u32x8::from_slice(token, table);
            let codes = u32x8::from_slice(token, codes);
            let permuted = _mm256_permutevar_ps(_mm256_castsi256_ps(table.into()), codes.into());
            u32x8::simd_from(token, _mm256_castps_si256(permuted)).into()
        }
    );
}
