//! The gradient and the Fisher information of a variant's logistic regression, at one set of coefficients.
//!
//! ```text
//! for each sample with a call:
//!     x = its covariates, followed by the residual of its dosage on them
//!     p = 1 / (1 + exp(-(null log odds + x . coefficients))),  w = p (1 - p)
//!     gradient += (y - p) x,  information += w x x'
//! ```
//!
//! Firth's method adds `h (1/2 - p)` to `y - p` and `h w` to `w`, where `h = w x' information^-1 x`.
//!
//! Columns are stored as [`FloatChunk`]s, and several variants use each chunk while it is in cache. The
//! exponential is a polynomial, so it is vectorized and gives the same result on every level.

use std::f64::consts::{LN_2, LOG2_E};

use bytemuck::Zeroable;
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::float_chunk::{FloatChunk, LaneSums, Predictor, SumMatrix, load_vector};
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::CHUNK_SAMPLES;

/// The independent vectors per iteration, which hide the latency of dependent operations.
const UNROLL: usize = 4;

/// The covariate-only model.
#[derive(Clone, Debug)]
pub struct NullModel {
    /// The covariates, including the intercept, ordered by chunk and then by covariate.
    pub covariates: Vec<FloatChunk>,
    /// The fitted log odds.
    pub log_odds: Vec<FloatChunk>,
    /// 1 for a case and 0 for a control.
    pub y: Vec<FloatChunk>,
}

/// The sums to compute.
#[derive(Clone, Debug, PartialEq)]
pub enum InformationRequest {
    /// The gradient and the variant's row of the information matrix, at a cost linear in the covariates.
    VariantRow,
    /// The gradient and the entire information matrix.
    FullMatrix,
    /// Both with Firth's penalty. Holds the rows of the inverse of the information matrix's Cholesky factor.
    Firth(Vec<Vec<f64>>),
}

/// One variant's input and output in [`accumulate_derivatives`].
pub struct VariantTask<'a> {
    pub variant: Predictor<'a>,
    /// The samples with a missing call, in ascending order.
    pub missing_samples: &'a [u32],
    /// The coefficients of the variant's regression on the covariates.
    pub projection: &'a [f64],
    /// The covariates' coefficients, as differences from the null model, followed by the variant's.
    pub coefficients: &'a [f64],
    pub request: &'a InformationRequest,
    /// Rows of the length of `coefficients`: the gradient, the variant's row of the information matrix, and
    /// then each covariate's row up to the diagonal.
    pub sums: Vec<LaneSums>,
}

/// Adds every sample's contribution to the `sums` of each of `tasks`.
pub fn accumulate_derivatives(level: SimdLevel, null: &NullModel, tasks: &mut [VariantTask<'_>]) {
    debug_assert!(tasks.iter().all(|task| task.missing_samples.is_sorted()));
    dispatch!(level.simd, simd => accumulate_derivatives_simd(simd, null, tasks));
}

#[simd]
fn accumulate_derivatives_simd<S: Simd>(simd: S, null: &NullModel, tasks: &mut [VariantTask<'_>]) {
    let covariate_count = null.covariates.len() / null.y.len();
    let [mut adjusted, mut log_odds, mut probabilities, mut residuals, mut weights, mut weighted_adjusted] =
        [FloatChunk::zeroed(); 6];
    let mut weighted = vec![FloatChunk::zeroed(); covariate_count];
    for (chunk, covariates) in null.covariates.chunks(covariate_count).enumerate() {
        for task in &mut *tasks {
            task.variant.write_chunk(simd, chunk, &mut adjusted);
            compute_log_odds(simd, task, covariates, &null.log_odds[chunk], &mut adjusted, &mut log_odds);
            let y = &null.y[chunk];
            compute_response(simd, &log_odds, y, &mut probabilities, &mut residuals, &mut weights);

            let first_sample = chunk * CHUNK_SAMPLES;
            while let Some((&sample, remaining)) = task.missing_samples.split_first()
                && let offset @ ..CHUNK_SAMPLES = sample as usize - first_sample
            {
                residuals.0[offset] = 0.0;
                weights.0[offset] = 0.0;
                task.missing_samples = remaining;
            }
            for offset in task.variant.sample_count - first_sample..CHUNK_SAMPLES {
                residuals.0[offset] = 0.0;
                weights.0[offset] = 0.0;
            }

            let get_column = |index: usize| covariates.get(index).unwrap_or(&adjusted);
            if let InformationRequest::Firth(inverse) = task.request {
                apply_firth_penalty(simd, inverse, get_column, &probabilities, &mut residuals, &mut weights);
            }
            multiply_elements(&weights, &adjusted, &mut weighted_adjusted);
            let left = [&residuals, &weighted_adjusted];
            let stride = covariate_count + 1;
            let mut sums = SumMatrix { sums: &mut task.sums, stride };
            sums.slice_from(0, 0).add_products::<S, 2, 4>(simd, left, get_column, stride, CHUNK_SAMPLES);
            if !matches!(task.request, InformationRequest::VariantRow) {
                for (covariate, weighted) in covariates.iter().zip(&mut weighted) {
                    multiply_elements(&weights, covariate, weighted);
                }
                sums.slice_from(2, 0).add_triangle(simd, &weighted, covariates, CHUNK_SAMPLES);
            }
        }
    }
}

#[inline(always)]
pub fn multiply_elements(a: &FloatChunk, b: &FloatChunk, out: &mut FloatChunk) {
    for (out, (a, b)) in out.0.iter_mut().zip(a.0.iter().zip(&b.0)) {
        *out = a * b;
    }
}

#[inline(always)]
fn load_vectors<S: Simd>(simd: S, chunk: &FloatChunk, start: usize) -> [S::f64s; UNROLL] {
    let mut vectors = [S::f64s::splat(simd, 0.0); UNROLL];
    for (index, vector) in vectors.iter_mut().enumerate() {
        *vector = load_vector(simd, chunk, start + index * S::f64s::LEN);
    }
    vectors
}

#[inline(always)]
fn store_vector<S: Simd>(vector: S::f64s, chunk: &mut FloatChunk, start: usize, index: usize) {
    vector.store_slice(&mut chunk.0[start + index * S::f64s::LEN..][..S::f64s::LEN]);
}

/// Subtracts the projection on `covariates` from `adjusted`, and writes `log_odds`.
#[inline(always)]
fn compute_log_odds<S: Simd>(
    simd: S,
    task: &VariantTask<'_>,
    covariates: &[FloatChunk],
    null: &FloatChunk,
    adjusted: &mut FloatChunk,
    log_odds: &mut FloatChunk,
) {
    let effect = task.coefficients[covariates.len()];
    for group in 0..CHUNK_SAMPLES / (UNROLL * S::f64s::LEN) {
        let start = group * UNROLL * S::f64s::LEN;
        let mut values = load_vectors(simd, adjusted, start);
        let mut sums = load_vectors(simd, null, start);
        let factors = covariates.iter().zip(task.projection).zip(task.coefficients);
        for ((covariate, &projection), &coefficient) in factors {
            for (index, value) in load_vectors(simd, covariate, start).into_iter().enumerate() {
                values[index] = value.mul_add_precise(-projection, values[index]);
                sums[index] = value.mul_add_precise(coefficient, sums[index]);
            }
        }
        for index in 0..UNROLL {
            store_vector::<S>(values[index], adjusted, start, index);
            store_vector::<S>(values[index].mul_add_precise(effect, sums[index]), log_odds, start, index);
        }
    }
}

/// Returns exp(-|x|) of each of `log_odds`: the odds of the less probable outcome.
#[inline(always)]
fn compute_minor_odds<S: Simd>(simd: S, log_odds: [S::f64s; UNROLL]) -> [S::f64s; UNROLL] {
    // Adding this rounds to an integer, and leaves it in the low bits with the f64 exponent bias added.
    const ROUNDING_BIAS: f64 = (3u64 << 51) as f64 + 1023.0;
    // The Taylor polynomial of degree 10 is accurate to 3e-13 on the reduced range.
    const FACTORIALS: [f64; 10] = [362_880.0, 40_320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    let [mut rounded, mut remainder] = [log_odds; 2];
    for index in 0..UNROLL {
        let magnitude = log_odds[index].abs().min(700.0);
        rounded[index] = magnitude.mul_add_precise(-LOG2_E, ROUNDING_BIAS);
        remainder[index] = (rounded[index] - ROUNDING_BIAS).mul_add_precise(-LN_2, -magnitude);
    }
    let mut series = [S::f64s::splat(simd, 1.0 / 3_628_800.0); UNROLL];
    for factorial in FACTORIALS {
        for index in 0..UNROLL {
            series[index] = series[index].mul_add_precise(remainder[index], 1.0 / factorial);
        }
    }
    for index in 0..UNROLL {
        let power: S::f64s = (rounded[index].bitcast::<S::u64s>() << 52).bitcast();
        series[index] *= power;
    }
    series
}

/// Writes exp(-|x|) of each of `log_odds` to `odds`.
#[inline(always)]
pub fn write_minor_odds<S: Simd>(simd: S, log_odds: &FloatChunk, odds: &mut FloatChunk) {
    for start in (0..CHUNK_SAMPLES).step_by(UNROLL * S::f64s::LEN) {
        for (index, vector) in
            compute_minor_odds(simd, load_vectors(simd, log_odds, start)).into_iter().enumerate()
        {
            store_vector::<S>(vector, odds, start, index);
        }
    }
}

/// Writes p to `probabilities`, y - p to `residuals` and p (1 - p) to `weights`.
#[inline(always)]
fn compute_response<S: Simd>(
    simd: S,
    log_odds: &FloatChunk,
    y: &FloatChunk,
    probabilities: &mut FloatChunk,
    residuals: &mut FloatChunk,
    weights: &mut FloatChunk,
) {
    for group in 0..CHUNK_SAMPLES / (UNROLL * S::f64s::LEN) {
        let start = group * UNROLL * S::f64s::LEN;
        let log_odds = load_vectors(simd, log_odds, start);
        let minor_odds = compute_minor_odds(simd, log_odds);
        for (index, y) in load_vectors(simd, y, start).into_iter().enumerate() {
            let odds = minor_odds[index];
            let major = (odds + 1.0).recip();
            let minor = odds * major;
            let probability = log_odds[index].simd_lt(0.0).select(minor, major);
            store_vector::<S>(probability, probabilities, start, index);
            store_vector::<S>(y - probability, residuals, start, index);
            store_vector::<S>(minor * major, weights, start, index);
        }
    }
}

#[inline(always)]
fn apply_firth_penalty<'a, S: Simd>(
    simd: S,
    inverse: &[Vec<f64>],
    get_column: impl Fn(usize) -> &'a FloatChunk,
    probabilities: &FloatChunk,
    residuals: &mut FloatChunk,
    weights: &mut FloatChunk,
) {
    let zeros = [S::f64s::splat(simd, 0.0); UNROLL];
    for group in 0..CHUNK_SAMPLES / (UNROLL * S::f64s::LEN) {
        let start = group * UNROLL * S::f64s::LEN;
        let mut squares = zeros;
        for row in inverse {
            let mut coordinates = zeros;
            for (column, &factor) in row.iter().enumerate() {
                let values = load_vectors(simd, get_column(column), start);
                for (sum, value) in coordinates.iter_mut().zip(values) {
                    *sum = value.mul_add_precise(factor, *sum);
                }
            }
            for (sum, coordinate) in squares.iter_mut().zip(coordinates) {
                *sum = coordinate.mul_add_precise(coordinate, *sum);
            }
        }
        for (index, squares) in squares.into_iter().enumerate() {
            let offset = start + index * S::f64s::LEN;
            let weight = load_vector(simd, weights, offset);
            let leverage = weight * squares;
            let penalty = leverage * (load_vector(simd, probabilities, offset) - 0.5);
            store_vector::<S>(load_vector(simd, residuals, offset) - penalty, residuals, start, index);
            store_vector::<S>(weight + weight * leverage, weights, start, index);
        }
    }
}
