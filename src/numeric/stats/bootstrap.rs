//! The paired bootstrap of differences in R2.
//!
//! A draw is a count per sample, and an R2 needs only sums weighted by those counts. The covariates are regressed
//! out once, not in each draw: to first order, the incremental R2 does not depend on their coefficients.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::{LinearNullModel, PValue};
use crate::numeric::kernel::regression::products::add_products;
use crate::numeric::linalg::{DenseMatrix, compute_mean_and_variance, gather_values};
use crate::{Context, Result, SimdLevel};

/// The number of draws that share one pass over the columns.
const BATCH_DRAWS: usize = 32;
const BLOCK_SAMPLES: usize = 512;

/// The bootstrap uncertainty of a difference in R2.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BootstrapTest {
    /// The standard deviation of the draws.
    pub se: f64,
    /// The 2.5th and 97.5th percentiles of the draws.
    pub interval: [f64; 2],
    /// The two-sided p-value of the difference divided by `se`.
    pub p: Option<PValue>,
}

impl BootstrapTest {
    /// Tests the observed `difference`. Returns `None` for fewer than two `draws`.
    pub(crate) fn new(difference: f64, mut draws: Vec<f64>) -> Option<Self> {
        let se = compute_mean_and_variance(draws.iter().copied())?.1.sqrt();
        draws.sort_by(f64::total_cmp);
        let interval = [0.025, 0.975].map(|fraction| {
            let rank = fraction * (draws.len() - 1) as f64;
            let below = draws[rank as usize];
            below + rank.fract() * (draws[rank.ceil() as usize] - below)
        });
        Some(Self { se, interval, p: PValue::from_difference(difference, se) })
    }
}

/// Draws samples within two strata. Its columns are reordered so that the cases come first.
pub(crate) struct Resampler {
    case_count: usize,
    y: Vec<f64>,
    y_residual: Vec<f64>,
    scores: DenseMatrix,
}

impl Resampler {
    /// Each of `scores` is a normalized residual on the covariates, or `None` if the score is collinear with them.
    /// `is_case` gives the stratum of a sample index.
    pub fn new(null: &LinearNullModel, scores: &[Option<&[f64]>], is_case: impl Fn(usize) -> bool) -> Self {
        let samples = 0..null.residual.len() as u32;
        let (cases, controls): (Vec<_>, Vec<_>) = samples.partition(|&index| is_case(index as usize));
        let order = [&cases[..], &controls].concat();
        let reorder = |column: &[f64]| gather_values(column, &order);
        let zeros = vec![0.0; order.len()];
        Self {
            case_count: cases.len(),
            y: reorder(&null.y.direction),
            y_residual: reorder(&null.residual),
            scores: scores.iter().map(|score| reorder(score.unwrap_or(&zeros))).collect(),
        }
    }

    /// Returns the R2s: a row per score and a column per draw. A draw depends only on `seed` and its index.
    pub fn resample_r2(&self, draw_count: usize, seed: u64, context: &Context<'_>) -> Result<DenseMatrix> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let seeds: Vec<u64> = (0..draw_count).map(|_| rng.next_u64()).collect();
        let on_progress = context.create_stage_callback("resampling", draw_count);
        let run_batch = |seeds: &[u64]| {
            on_progress(seeds.len())?;
            let draws = Vec::from_iter(seeds.iter().map(|&seed| self.draw_counts(seed)));
            Ok(self.compute_batch_r2(context.level, &draws))
        };
        let batches: Vec<_> = seeds.par_chunks(BATCH_DRAWS).map(run_batch).collect::<Result<_>>()?;
        Ok(batches.iter().flat_map(DenseMatrix::iter_columns).collect())
    }

    /// Returns how often each sample is drawn. The probability of a count above 255 is below 1e-500.
    fn draw_counts(&self, seed: u64) -> Vec<u8> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut counts = vec![0u8; self.y.len()];
        let (cases, controls) = counts.split_at_mut(self.case_count);
        for stratum in [cases, controls] {
            for _ in 0..stratum.len() {
                let index = (u128::from(rng.next_u64()) * stratum.len() as u128) >> 64;
                stratum[index as usize] = stratum[index as usize].wrapping_add(1);
            }
        }
        counts
    }

    fn compute_batch_r2(&self, level: SimdLevel, draws: &[Vec<u8>]) -> DenseMatrix {
        let sample_count = self.y.len();
        // Three terms per column. For the phenotype: y, y^2 and its residual. For a score: x, x^2 and x * residual.
        let mut terms = vec![[[0.0; BLOCK_SAMPLES]; 3]; 1 + self.scores.column_count()];
        let mut weights = vec![[0.0; BLOCK_SAMPLES]; draws.len()];
        let mut sums = vec![[0.0; 3]; draws.len() * terms.len()];
        for start in (0..sample_count).step_by(BLOCK_SAMPLES) {
            let end = sample_count.min(start + BLOCK_SAMPLES);
            for (weights, counts) in weights.iter_mut().zip(draws) {
                for (weight, &count) in weights.iter_mut().zip(&counts[start..end]) {
                    *weight = count.into();
                }
                weights[end - start..].fill(0.0);
            }
            let columns = std::iter::once(&self.y[..]).chain(self.scores.iter_columns());
            let residuals = &self.y_residual[start..end];
            for (index, (column, [values, squares, products])) in columns.zip(&mut terms).enumerate() {
                for (offset, (&value, &residual)) in column[start..end].iter().zip(residuals).enumerate() {
                    values[offset] = value;
                    squares[offset] = value * value;
                    products[offset] = if index == 0 { residual } else { value * residual };
                }
            }
            let [left, right] = [&weights, terms.as_flattened()]
                .map(|blocks| Vec::from_iter(blocks.iter().map(|block| &block[..])));
            add_products(level, &left, &right, sums.as_flattened_mut());
        }
        let compute_draw_r2 = |sums: &[[f64; 3]]| {
            Vec::from_iter(sums[1..].iter().map(|&score| compute_r2(sums[0], score, sample_count as f64)))
        };
        sums.chunks(terms.len()).map(compute_draw_r2).collect()
    }
}

/// Returns the incremental R2 of one draw of `n` samples, from the weighted sums of the phenotype's and a score's terms.
fn compute_r2([y, y_squares, y_residual]: [f64; 3], [x, x_squares, products]: [f64; 3], n: f64) -> f64 {
    // The columns are unit vectors, so a smaller centered sum of squares means that all drawn values are equal.
    const MIN_VARIATION: f64 = 1e-12;
    let y_variation = y_squares - y * y / n;
    let x_variation = x_squares - x * x / n;
    if y_variation.min(x_variation) < MIN_VARIATION {
        return 0.0;
    }
    (products - x * y_residual / n).powi(2) / (x_variation * y_variation)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::linalg::OrthonormalBasis;

    #[test]
    fn draw_counts_keeps_stratum_sizes_and_r2_matches_the_repeated_samples() {
        let y: Vec<f64> = (0..1300).map(|i| f64::from(i < 300)).collect();
        let score: Vec<f64> = (0..1300).map(|i| f64::from(i * 37 % 101) + 20.0 * y[i as usize]).collect();
        let basis = OrthonormalBasis::from_covariates(&DenseMatrix::default(), 1300);
        let null = LinearNullModel::new(&y, basis.clone()).unwrap();
        let residual = null.residualize_score(&score).unwrap().residual;
        let resampler = Resampler::new(&null, &[Some(&residual.direction), None], |i| y[i] > 0.0);
        let counts = resampler.draw_counts(7);
        let [y, score] = [y, score].map(|column| -> Vec<f64> {
            column.iter().zip(&counts).flat_map(|(&x, &count)| std::iter::repeat_n(x, count.into())).collect()
        });
        assert_eq!((y.len(), y.iter().sum::<f64>()), (1300, 300.0));
        let actual = resampler.compute_batch_r2(SimdLevel::detect_best(), &[counts]);
        let expected = LinearNullModel::new(&y, basis).unwrap().compute_incremental_r2(&score);
        assert!((actual.get_column(0)[0] - expected).abs() < 1e-12);
        assert_eq!(actual.get_column(0)[1], 0.0);
    }
}
