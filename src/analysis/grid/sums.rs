//! Sums of squares and products over a set of samples, and each cell's correlation from them.
//!
//! A cell's score is U + V, the scores of its two variant groups, so its products follow from theirs. The
//! *columns* are the intercept, the covariates and last the phenotype. Covariates are refitted on each set of
//! samples by a Cholesky factorization.

use std::ops::Range;

use super::model::{HIGH, LOW, Model};
use crate::SimdLevel;
use crate::numeric::kernel::regression::products::add_products;
use crate::numeric::linalg::tolerance::FOLD_SQUARES;
use crate::numeric::linalg::{Cholesky, DenseMatrix, dot, gather_values};

const SAMPLES_PER_CHUNK: usize = 2048;

/// Adds `values` to `totals`, which is first extended with zeros if it is shorter.
pub fn add_elementwise(totals: &mut Vec<f64>, values: &[f64]) {
    totals.resize(totals.len().max(values.len()), 0.0);
    for (total, value) in totals.iter_mut().zip(values) {
        *total += value;
    }
}

/// The sums of a threshold model, or of a *score list*: arbitrary scores, stored as the group [`LOW`].
#[derive(Clone, Debug, Default)]
pub struct ModelSums {
    /// For each group and threshold: the score's product with each column, then with itself.
    pub(super) groups: [Vec<f64>; 2],
    /// The product of each [`HIGH`] score with each [`LOW`] score. In a score list, of each pair of scores.
    pub(super) cross: Vec<f64>,
}

impl ModelSums {
    fn from_low_group(products: Vec<f64>) -> Self {
        Self { groups: [products, Vec::new()], cross: Vec::new() }
    }

    /// The sums of a score list over the samples at `indices`.
    pub fn from_scores(
        scores: &DenseMatrix,
        columns: &DenseMatrix,
        indices: &[u32],
        level: SimdLevel,
    ) -> Self {
        let column_count = columns.column_count();
        let width = column_count + scores.column_count();
        let mut products = vec![0.0; scores.column_count() * width];
        for indices in indices.chunks(SAMPLES_PER_CHUNK) {
            let gather_padded = |column: &[f64]| {
                let mut chunk = gather_values(column, indices);
                chunk.resize(indices.len().next_multiple_of(8), 0.0);
                chunk
            };
            let chunks =
                Vec::from_iter(columns.iter_columns().chain(scores.iter_columns()).map(gather_padded));
            let chunks: Vec<&[f64]> = chunks.iter().map(Vec::as_slice).collect();
            add_products(level, &chunks[column_count..], &chunks, &mut products);
        }
        let mut sums = Self::default();
        for (index, row) in products.chunks(width).enumerate() {
            let (with_columns, with_scores) = row.split_at(column_count);
            sums.groups[LOW].extend(with_columns.iter().chain([&with_scores[index]]));
            sums.cross.extend(with_scores);
        }
        sums
    }

    /// Copies the sums of some `scores` of a score list, without their cross products.
    pub fn select_scores(&self, scores: Range<usize>, column_count: usize) -> Self {
        let width = column_count + 1;
        Self::from_low_group(self.groups[LOW][scores.start * width..scores.end * width].to_vec())
    }

    /// The sums of the 1D model that consists of the cells with two equal thresholds.
    pub(super) fn extract_diagonal(&self, column_count: usize) -> Self {
        let width = column_count + 1;
        let mut combined = self.groups[LOW].clone();
        add_elementwise(&mut combined, &self.groups[HIGH]);
        let diagonal = self.cross.iter().step_by(combined.len() / width + 1);
        for (products, cross) in combined.chunks_mut(width).zip(diagonal) {
            products[column_count] += 2.0 * cross;
        }
        Self::from_low_group(combined)
    }

    /// Appends the sums of the next range of thresholds.
    pub(super) fn append(&mut self, other: Self) {
        for (group, products) in self.groups.iter_mut().zip(other.groups) {
            group.extend(products);
        }
        self.cross.extend(other.cross);
    }
}

/// The sums of a score after regression on the covariates.
struct ResidualScore {
    /// The score's coordinates in the orthonormal basis of the covariates.
    explained: Vec<f64>,
    with_phenotype: f64,
    sum_of_squares: f64,
    /// Before the regression.
    raw_sum_of_squares: f64,
}

/// The regression of the phenotype on the covariates, in one set of samples.
struct NullModel {
    factor: Cholesky,
    /// The phenotype's coordinates in the orthonormal basis of the covariates.
    phenotype: Vec<f64>,
    /// Of the phenotype, about its mean.
    total_sum_of_squares: f64,
}

impl NullModel {
    /// `products` are those of one score with each column, then with itself.
    fn residualize(&self, products: &[f64]) -> ResidualScore {
        let covariate_count = self.phenotype.len();
        let explained = self.factor.solve_lower(products);
        let raw_sum_of_squares = products[covariate_count + 1];
        let with_phenotype = products[covariate_count] - dot(&explained, &self.phenotype);
        let sum_of_squares = raw_sum_of_squares - dot(&explained, &explained);
        ResidualScore { explained, with_phenotype, sum_of_squares, raw_sum_of_squares }
    }

    fn residualize_group(&self, group: &[f64]) -> Vec<ResidualScore> {
        group.chunks(self.phenotype.len() + 2).map(|products| self.residualize(products)).collect()
    }

    /// The correlation of the phenotype with `high + low`, whose raw product is `cross`. NaN if that is constant.
    fn correlate(&self, high: &ResidualScore, low: &ResidualScore, cross: f64) -> f64 {
        let residual_cross = cross - dot(&high.explained, &low.explained);
        let sum_of_squares = high.sum_of_squares + low.sum_of_squares + 2.0 * residual_cross;
        if sum_of_squares > FOLD_SQUARES * (high.raw_sum_of_squares + low.raw_sum_of_squares) {
            (high.with_phenotype + low.with_phenotype) / (sum_of_squares * self.total_sum_of_squares).sqrt()
        } else {
            f64::NAN
        }
    }
}

/// The products of a score list after regression on the covariates. Those of a constant score are 0.
pub struct ResidualProducts {
    pub with_scores: DenseMatrix,
    pub with_phenotype: Vec<f64>,
    /// Of the phenotype, about its mean.
    pub total_sum_of_squares: f64,
}

/// The sums over one or more folds.
#[derive(Clone, Debug)]
pub struct FoldSums {
    column_count: usize,
    /// The products of each pair of columns.
    pub(super) gram: Vec<f64>,
    /// The threshold models, then any score lists.
    pub models: Vec<ModelSums>,
}

impl FoldSums {
    pub(super) fn new(column_count: usize, model_count: usize) -> Self {
        let gram = vec![0.0; column_count * column_count];
        Self { column_count, gram, models: vec![ModelSums::default(); model_count] }
    }

    pub(super) fn add(&mut self, other: &Self) {
        add_elementwise(&mut self.gram, &other.gram);
        for (totals, other) in self.models.iter_mut().zip(&other.models) {
            add_elementwise(&mut totals.groups[LOW], &other.groups[LOW]);
            add_elementwise(&mut totals.groups[HIGH], &other.groups[HIGH]);
            add_elementwise(&mut totals.cross, &other.cross);
        }
    }

    /// The total of `folds` without those at `excluded_folds`, or `None` if none remains.
    pub fn sum_without(folds: &[Self], excluded_folds: &[usize]) -> Option<Self> {
        let mut included = (0..folds.len()).filter(|fold| !excluded_folds.contains(fold));
        let mut total = folds[included.next()?].clone();
        for fold in included {
            total.add(&folds[fold]);
        }
        Some(total)
    }

    fn fit_null_model(&self) -> NullModel {
        let last = self.column_count - 1;
        let gram: Vec<&[f64]> = self.gram.chunks(self.column_count).collect();
        let factor = Cholesky::new(gram[..last].iter().copied(), FOLD_SQUARES);
        let phenotype = factor.solve_lower(gram[last]);
        NullModel { total_sum_of_squares: gram[last][last] - phenotype[0] * phenotype[0], factor, phenotype }
    }

    /// `list_index` must select an element of `models` that came from [`ModelSums::from_scores`].
    pub fn compute_residual_products(&self, list_index: usize) -> ResidualProducts {
        let null = self.fit_null_model();
        let sums = &self.models[list_index];
        let scores = null.residualize_group(&sums.groups[LOW]);
        let varies = |score: &ResidualScore| score.sum_of_squares > FOLD_SQUARES * score.raw_sum_of_squares;
        let compute_column = |(a, crosses): (&ResidualScore, &[f64])| {
            let product = |(b, cross): (&ResidualScore, &f64)| {
                if varies(a) && varies(b) { cross - dot(&a.explained, &b.explained) } else { 0.0 }
            };
            scores.iter().zip(crosses).map(product).collect::<Vec<_>>()
        };
        ResidualProducts {
            with_scores: scores.iter().zip(sums.cross.chunks(scores.len())).map(compute_column).collect(),
            with_phenotype: scores.iter().map(|a| if varies(a) { a.with_phenotype } else { 0.0 }).collect(),
            total_sum_of_squares: null.total_sum_of_squares,
        }
    }

    /// For each model and cell, the correlation of the phenotype with the score's residual on the covariates.
    /// Its square is the incremental R². NaN for a constant score. Entries beyond `models` are score lists.
    pub(super) fn compute_correlations(&self, models: &[Model]) -> Vec<Vec<f64>> {
        let null = self.fit_null_model();
        let zero_score = null.residualize(&vec![0.0; self.column_count + 1]);
        let mut correlations: Vec<Vec<f64>> = Vec::new();
        for (model_index, sums) in self.models.iter().enumerate() {
            let [low, high] = sums.groups.each_ref().map(|group| null.residualize_group(group));
            let Some(model) = models.get(model_index).filter(|model| model.set.is_some()) else {
                correlations.push(low.iter().map(|low| null.correlate(&zero_score, low, 0.0)).collect());
                continue;
            };
            let pairs = high.iter().flat_map(|high| low.iter().map(move |low| (high, low)));
            let mut cells =
                Vec::from_iter(pairs.zip(&sums.cross).map(|((a, b), &ab)| null.correlate(a, b, ab)));
            // With equal thresholds the score is the 1D score, so its correlation is copied to be bit-identical.
            let is_counterpart = |other: &Model| other.set.is_none() && other.correction == model.correction;
            if let Some(index_1d) = models.iter().position(is_counterpart) {
                for (index, threshold) in model.thresholds.values().iter().enumerate() {
                    let cell_1d = models[index_1d].thresholds.values().partition_point(|p| p < threshold);
                    cells[index * (low.len() + 1)] = correlations[index_1d][cell_1d];
                }
            }
            correlations.push(cells);
        }
        correlations
    }
}
