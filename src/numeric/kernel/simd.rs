//! Operations that several kernels share.

use fearless_simd::prelude::*;

use super::PackedChunk;

/// Adding this to a value of magnitude below 2^51 rounds it to an integer, in the low bits of the result.
pub const ROUNDING_BIAS: f64 = 1.5 * (1u64 << 52) as f64;
/// The same for an `f32` of magnitude below 2^22.
pub const ROUNDING_BIAS_F32: f32 = 1.5 * (1 << 23) as f32;

/// Loads one native vector from `chunk`, starting at byte `offset`.
#[inline(always)]
pub fn load_words<S: Simd>(simd: S, chunk: &PackedChunk, offset: usize) -> S::u64s {
    S::u8s::from_slice(simd, &chunk[offset..offset + S::u8s::LEN]).bitcast()
}

/// Sums `lanes` in a fixed order, so that the result is independent of the vector width.
#[inline(always)]
pub fn sum_lanes(lanes: [f64; 8]) -> f64 {
    ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
}

/// Splits `values` into complete arrays, and a copy of the remainder that is filled up with `padding`.
#[inline(always)]
pub fn split_padded<T: Copy, const N: usize>(values: &[T], padding: T) -> (&[[T; N]], [T; N]) {
    let (arrays, remainder) = values.as_chunks();
    let mut last = [padding; N];
    last[..remainder.len()].copy_from_slice(remainder);
    (arrays, last)
}

/// Prefetches the cache line `line_offset` lines after `start`, on x86-64. The address need not be valid.
#[inline(always)]
pub fn prefetch<S: Simd>(simd: S, start: *const PackedChunk, line_offset: usize) {
    let address: *const i8 = start.wrapping_add(line_offset).cast();
    #[cfg(target_arch = "x86_64")]
    if let Some(token) = simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn prefetch_to_l2(_token: Sse2, address: *const i8) {
                _mm_prefetch::<_MM_HINT_T1>(address);
            }
        );
        prefetch_to_l2(token, address);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (simd, address);
}
