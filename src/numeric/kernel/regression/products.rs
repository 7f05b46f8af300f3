//! Dot products of f64 vectors, many at a time.
//!
//! ```text
//! for each left vector i, for each right vector j:  sums[i][j] += left[i] . right[j]
//! ```
//!
//! A tile of products stays in registers across a block of samples that stays in cache. Every level uses
//! eight lanes, unfused operations and the same order of additions, so the result is the same on all.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::sum_lanes;

const BLOCK_SAMPLES: usize = 512;

/// Adds each dot product to `sums`, which has one row per vector of `left`. All vectors must have the same
/// length, a multiple of 8.
pub fn add_products(level: SimdLevel, left: &[&[f64]], right: &[&[f64]], sums: &mut [f64]) {
    debug_assert!(left.iter().all(|vector| vector.len() == left[0].len() && vector.len().is_multiple_of(8)));
    dispatch!(level.simd, simd => add_products_simd(simd, left, right, sums));
}

#[simd]
fn add_products_simd<S: Simd>(simd: S, left: &[&[f64]], right: &[&[f64]], sums: &mut [f64]) {
    match (left.len(), S::f64s::LEN) {
        (1, _) => add_tiles::<S, 1, 3>(simd, left, right, sums),
        (_, 8) => add_tiles::<S, 4, 4>(simd, left, right, sums),
        _ => add_tiles::<S, 2, 2>(simd, left, right, sums),
    }
}

#[inline(always)]
fn add_tiles<S: Simd, const ROWS: usize, const COLUMNS: usize>(
    simd: S,
    left: &[&[f64]],
    right: &[&[f64]],
    sums: &mut [f64],
) {
    let length = left.first().map_or(0, |vector| vector.len());
    for start in (0..length).step_by(BLOCK_SAMPLES) {
        let step_count = BLOCK_SAMPLES.min(length - start) / 8;
        for (first_row, lefts) in (0..).step_by(ROWS).zip(left.chunks(ROWS)) {
            let a = slice_vectors::<ROWS>(lefts, start, step_count);
            for (first_column, rights) in (0..).step_by(COLUMNS).zip(right.chunks(COLUMNS)) {
                let b = slice_vectors::<COLUMNS>(rights, start, step_count);
                let mut tile = [[f64x8::splat(simd, 0.0); COLUMNS]; ROWS];
                for step in 0..step_count {
                    for (row, a) in tile.iter_mut().zip(a) {
                        for (sum, b) in row.iter_mut().zip(b) {
                            *sum +=
                                f64x8::load_array_ref(simd, &a[step]) * f64x8::load_array_ref(simd, &b[step]);
                        }
                    }
                }
                let totals = tile.map(
                    #[inline(always)]
                    |row| {
                        row.map(
                            #[inline(always)]
                            |sum| sum_lanes(sum.to_array()),
                        )
                    },
                );
                for (row, totals) in totals.iter().enumerate().take(lefts.len()) {
                    let sums = &mut sums[(first_row + row) * right.len() + first_column..][..rights.len()];
                    for (sum, total) in sums.iter_mut().zip(totals) {
                        *sum += total;
                    }
                }
            }
        }
    }
}

/// `length` groups of 8 values of each of `vectors` from `start`. Fewer than `N` are padded with the first.
#[inline(always)]
fn slice_vectors<'a, const N: usize>(
    vectors: &[&'a [f64]],
    start: usize,
    length: usize,
) -> [&'a [[f64; 8]]; N] {
    let mut slices = [&[][..]; N];
    for (index, slice) in slices.iter_mut().enumerate() {
        *slice = &vectors.get(index).unwrap_or(&vectors[0])[start..].as_chunks().0[..length];
    }
    slices
}

/// Writes `a - factor x b` to `out`.
pub fn subtract_scaled(level: SimdLevel, a: &[f64], factor: f64, b: &[f64], out: &mut [f64]) {
    dispatch!(level.simd, _simd => for (out, (a, b)) in out.iter_mut().zip(a.iter().zip(b)) {
        *out = a - factor * b;
    });
}
