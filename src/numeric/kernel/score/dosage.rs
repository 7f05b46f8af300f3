//! Adds rows of dosages to scores.
//!
//! ```text
//! for each term t, for each score k, for each sample s:  sums[k][s] += weights[t][k] x feature t of s
//! ```
//!
//! A term is one [`DosageFeature`] of one row. A block of samples of every term is converted to f64 once, in
//! the L1 cache, and a tile of scores and samples then stays in registers across the terms. A lane is a sample,
//! every multiply-add is fused, and terms are added in order, so the result is the same on every level.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::prefetch;
use crate::numeric::kernel::{Dosages, LANES};

/// The samples in a block.
pub const BLOCK_SAMPLES: usize = 128;

/// A function of a dosage. Any effect that is linear from 0 to 1 and from 1 to 2 is a combination of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DosageFeature {
    /// The value, or 0 if it is missing.
    Value,
    /// The excess of the value over a dosage of 1, or 0.
    AboveOne,
    /// 1 if the value is missing.
    IsMissing,
}

/// A feature of a row, and its weight in each score.
#[derive(Clone, Copy, Debug)]
pub struct DosageTerm<'a> {
    pub row: Dosages<'a>,
    pub feature: DosageFeature,
    /// The weight per unit of the feature, where a dosage of 1 is `dosage_denominator` units.
    pub weights: [f64; LANES],
}

#[inline(always)]
fn get_excess(value: u32, threshold: u32) -> u32 {
    // `Dosages::MISSING + 1` wraps to 0.
    value.wrapping_add(1).max(threshold + 1) - (threshold + 1)
}

/// Writes each score's `sums` for the block that starts at `first_sample`. `scratch` may hold anything.
pub fn accumulate_terms(
    level: SimdLevel,
    terms: &[DosageTerm<'_>],
    first_sample: usize,
    sums: &mut [[f64; BLOCK_SAMPLES]],
    scratch: &mut Vec<[f64; BLOCK_SAMPLES]>,
) {
    debug_assert!(sums.len() <= LANES);
    scratch.resize(terms.len(), [0.0; BLOCK_SAMPLES]);
    dispatch!(level.simd, simd => accumulate_terms_simd(simd, terms, first_sample, sums, scratch));
}

#[simd]
fn accumulate_terms_simd<S: Simd>(
    simd: S,
    terms: &[DosageTerm<'_>],
    first_sample: usize,
    sums: &mut [[f64; BLOCK_SAMPLES]],
    features: &mut [[f64; BLOCK_SAMPLES]],
) {
    for (term, features) in terms.iter().zip(&mut *features) {
        // The hardware prefetcher cannot follow this many rows.
        let values = &term.row.values[first_sample..];
        for line in 0..BLOCK_SAMPLES / LANES {
            prefetch(simd, values.as_ptr().cast(), BLOCK_SAMPLES / LANES + line);
        }
        let threshold = if term.feature == DosageFeature::AboveOne { term.row.dosage_denominator } else { 0 };
        if term.feature == DosageFeature::IsMissing {
            for (out, &value) in features.iter_mut().zip(values) {
                *out = u8::from(value == Dosages::MISSING).into();
            }
        } else {
            for (out, &value) in features.iter_mut().zip(values) {
                *out = get_excess(value, threshold).into();
            }
        }
    }
    let (blocks, remainder) = sums.as_chunks_mut::<4>();
    for (block, sums) in blocks.iter_mut().enumerate() {
        match S::f64s::LEN {
            8 => multiply_block::<S, 4, 4>(simd, terms, features, 4 * block, sums),
            _ => multiply_block::<S, 4, 2>(simd, terms, features, 4 * block, sums),
        }
    }
    for (score, sums) in (4 * blocks.len()..).zip(remainder) {
        multiply_block::<S, 1, 8>(simd, terms, features, score, std::array::from_mut(sums));
    }
}

#[inline(always)]
fn multiply_block<S: Simd, const SCORES: usize, const VECTORS: usize>(
    simd: S,
    terms: &[DosageTerm<'_>],
    features: &[[f64; BLOCK_SAMPLES]],
    first_score: usize,
    sums: &mut [[f64; BLOCK_SAMPLES]; SCORES],
) {
    let width = S::f64s::LEN;
    for start in (0..BLOCK_SAMPLES).step_by(VECTORS * width) {
        let mut accumulators = [[S::f64s::splat(simd, 0.0); VECTORS]; SCORES];
        for (term, features) in terms.iter().zip(features) {
            let features = &features[start..start + VECTORS * width];
            let weights = &term.weights[first_score..first_score + SCORES];
            for (accumulators, &weight) in accumulators.iter_mut().zip(weights) {
                for (vector, sum) in accumulators.iter_mut().enumerate() {
                    let features = S::f64s::from_slice(simd, &features[vector * width..][..width]);
                    *sum = features.mul_add_precise(weight, *sum);
                }
            }
        }
        for (accumulators, sums) in accumulators.iter().zip(&mut *sums) {
            for (vector, sum) in accumulators.iter().enumerate() {
                sum.store_slice(&mut sums[start + vector * width..][..width]);
            }
        }
    }
}

/// Adds `weight x row` to `sums`.
pub fn add_scaled(level: SimdLevel, row: &[f32], weight: f64, sums: &mut [f64]) {
    dispatch!(level.simd, _simd => for (sum, &value) in sums.iter_mut().zip(row) {
        *sum += weight * f64::from(value);
    });
}
