//! The log-likelihood of one logistic model, with its gradient and information, at one set of coefficients.
//!
//! ```text
//! for each sample:  p = 1 / (1 + exp(-(x . coefficients + the coefficient of its group)))
//!                   log-likelihood += y ln p + (1 - y) ln (1 - p),  gradient += (y - p) x,  information += p (1 - p) x x'
//! ```
//!
//! The columns are copied to [`FloatChunk`]s, 256 samples at a time. A group's indicator is not stored as a column,
//! because each sample is in at most one group.

use bytemuck::Zeroable;
use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::float_chunk::{FloatChunk, LaneSums, SumMatrix};
use super::logistic::{multiply_elements, write_minor_odds};
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::CHUNK_SAMPLES;
use crate::numeric::kernel::simd::sum_lanes;

/// The data of a model, whose terms are `columns` and then the groups.
#[derive(Clone, Copy)]
pub struct LogisticData<'a> {
    /// 1 for a case and 0 for a control.
    pub y: &'a [f64],
    pub columns: &'a [&'a [f64]],
    /// The group of each sample. It is empty if there are no groups.
    pub sample_groups: &'a [Option<u16>],
}

pub struct Derivatives {
    pub log_likelihood: f64,
    pub gradient: Vec<f64>,
    /// The rows of the lower triangle.
    pub information: Vec<Vec<f64>>,
}

pub fn compute_derivatives(level: SimdLevel, data: LogisticData<'_>, coefficients: &[f64]) -> Derivatives {
    dispatch!(level.simd, simd => compute_derivatives_simd(simd, data, coefficients))
}

#[simd]
fn compute_derivatives_simd<S: Simd>(simd: S, data: LogisticData<'_>, coefficients: &[f64]) -> Derivatives {
    let column_count = data.columns.len();
    let mut log_likelihood = 0.0;
    let mut gradient = vec![0.0; coefficients.len()];
    let mut information = Vec::from_iter((1..=coefficients.len()).map(|length| vec![0.0; length]));
    // The gradient's row, then a row for each column.
    let mut lane_sums = vec![LaneSums::default(); (column_count + 1) * column_count];
    let mut columns = vec![FloatChunk::zeroed(); column_count];
    let mut weighted = columns.clone();
    let [mut log_odds, mut odds, mut residuals, mut weights] = [FloatChunk::zeroed(); 4];
    let mut members = Vec::with_capacity(CHUNK_SAMPLES);
    for (start, y) in (0..).step_by(CHUNK_SAMPLES).zip(data.y.chunks(CHUNK_SAMPLES)) {
        let range = start..start + y.len();
        log_odds.0.fill(0.0);
        for ((chunk, column), coefficient) in columns.iter_mut().zip(data.columns).zip(coefficients) {
            for ((copy, sum), &value) in chunk.0.iter_mut().zip(&mut log_odds.0).zip(&column[range.clone()]) {
                *copy = value;
                *sum += coefficient * value;
            }
        }
        let groups = data.sample_groups.get(range).unwrap_or_default().iter().enumerate();
        members.clear();
        members
            .extend(groups.filter_map(|(sample, &group)| Some((sample, column_count + usize::from(group?)))));
        for &(sample, term) in &members {
            log_odds.0[sample] += coefficients[term];
        }
        write_minor_odds(simd, &log_odds, &mut odds);
        log_likelihood += evaluate_chunk(y, &mut log_odds, &mut odds, &mut residuals, &mut weights);

        for (column, weighted) in columns.iter().zip(&mut weighted) {
            multiply_elements(&weights, column, weighted);
        }
        let mut sums = SumMatrix { sums: &mut lane_sums, stride: column_count };
        sums.slice_from(0, 0).add_products::<S, 1, 6>(
            simd,
            [&residuals],
            |index| &columns[index],
            column_count,
            CHUNK_SAMPLES,
        );
        sums.slice_from(1, 0).add_triangle(simd, &weighted, &columns, CHUNK_SAMPLES);
        for &(sample, term) in &members {
            gradient[term] += residuals.0[sample];
            let row = &mut information[term];
            row[term] += weights.0[sample];
            for (sum, weighted) in row.iter_mut().zip(&weighted) {
                *sum += weighted.0[sample];
            }
        }
    }
    let rows = std::iter::once(&mut gradient).chain(&mut information);
    for (row, lane_sums) in rows.zip(lane_sums.chunks(column_count)) {
        for (sum, lanes) in row.iter_mut().zip(lane_sums) {
            *sum = lanes.sum();
        }
    }
    Derivatives { log_likelihood, gradient, information }
}

/// Writes each sample's residual y - p and weight p (1 - p), which are zero after the last sample, and returns the
/// log-likelihood. It overwrites `log_odds` and their minor `odds`.
#[inline(always)]
fn evaluate_chunk(
    y: &[f64],
    log_odds: &mut FloatChunk,
    odds: &mut FloatChunk,
    residuals: &mut FloatChunk,
    weights: &mut FloatChunk,
) -> f64 {
    for (sample, &y) in y.iter().enumerate().take(CHUNK_SAMPLES) {
        let sign = 2.0 * y - 1.0;
        let margin = sign * log_odds.0[sample];
        let minor_odds = odds.0[sample];
        let max_probability = 1.0 / (1.0 + minor_odds);
        residuals.0[sample] = sign * max_probability * if margin < 0.0 { 1.0 } else { minor_odds };
        weights.0[sample] = minor_odds * max_probability * max_probability;
        log_odds.0[sample] = if margin < 0.0 { margin } else { 0.0 };
    }
    for chunk in [&mut *log_odds, &mut *odds, residuals, weights] {
        chunk.0[y.len()..].fill(0.0);
    }
    // The factors are between 1 and 2, so one logarithm serves the chunk.
    let mut products = [1.0; 8];
    let mut margin_sums = [0.0; 8];
    for (margins, odds) in log_odds.0.as_chunks::<8>().0.iter().zip(odds.0.as_chunks::<8>().0) {
        for lane in 0..8 {
            products[lane] *= 1.0 + odds[lane];
            margin_sums[lane] += margins[lane];
        }
    }
    sum_lanes(margin_sums) - libm::log(products.iter().product())
}
