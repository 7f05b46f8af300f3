//! Logistic regression of case status on many features, with a ridge penalty if they are collinear.

use rayon::prelude::*;

use super::{RocCurve, logistic};
use crate::numeric::linalg::{Cholesky, NormalizedVector, add_scaled, dot, gather_values, tolerance};

/// Penalties per sample on standardized features, as glmnet scales them. Each fit starts from the previous one.
const LAMBDAS: [f64; 6] = [1.0, 0.3, 0.1, 0.03, 0.01, 0.001];
const OUTER_FOLD_COUNT: usize = 3;
const INNER_FOLD_COUNT: usize = 2;

/// Log odds as a linear function of features.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Classifier {
    /// The log odds where every feature is 0.
    pub intercept: f64,
    /// The log odds ratio per unit of each feature, or 0 if the feature is constant.
    pub coefficients: Vec<f64>,
    /// The penalty, if one was applied.
    pub ridge: Option<RidgePenalty>,
}

/// A penalty selected by nested cross-validation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RidgePenalty {
    /// The most frequent selection of the outer folds, or their median if they all differ.
    pub lambda: f64,
    /// The mean AUC of the outer folds, each at the penalty that it selected.
    pub auc: f64,
}

impl Classifier {
    /// Fits the samples at `rows`, which include at least eight cases and eight controls, each class in random
    /// order. Returns `None` if the penalized fit does not converge either.
    pub(crate) fn fit_logistic(
        features: &[Vec<u8>],
        y: &[f64],
        rows: &[u32],
        always_ridge: bool,
    ) -> Option<Self> {
        let design = FeatureDesign::new(features, y, rows);
        if !always_ridge
            && !design.is_collinear()
            && let Some(mut unpenalized) = design.fit_penalty_path(&[0.0])
        {
            return unpenalized.pop();
        }
        let ridge = tune_penalty(features, y, rows)?;
        Some(Self { ridge: Some(ridge), ..design.fit_penalty_path(&[ridge.lambda])?.pop()? })
    }

    /// Returns the ROC curve of the log odds in the samples at `rows`.
    pub(crate) fn compute_roc_curve(&self, features: &[Vec<u8>], y: &[f64], rows: &[u32]) -> RocCurve {
        let mut log_odds = vec![self.intercept; rows.len()];
        for (feature, &coefficient) in features.iter().zip(&self.coefficients) {
            add_scaled(&mut log_odds, coefficient, &gather_feature(feature, rows));
        }
        RocCurve::from_samples(&log_odds, &gather_values(y, rows))
    }
}

fn gather_feature(feature: &[u8], rows: &[u32]) -> Vec<f64> {
    rows.iter().map(|&row| feature[row as usize].into()).collect()
}

/// The indices of the training samples and of the test samples.
pub(crate) struct TrainTestSplit {
    pub train: Vec<u32>,
    pub test: Vec<u32>,
}

impl TrainTestSplit {
    /// Assigns the cases among `rows`, and the controls, to `fold_count` folds in turn, and holds out `fold`.
    pub fn new(y: &[f64], rows: &[u32], fold: usize, fold_count: usize) -> Self {
        let mut class_counts = [0; 2];
        let (train, test) = rows.iter().partition(|&&row| {
            let count = &mut class_counts[usize::from(y[row as usize] > 0.0)];
            *count += 1;
            (*count - 1) % fold_count != fold
        });
        Self { train, test }
    }
}

fn tune_penalty(features: &[Vec<u8>], y: &[f64], rows: &[u32]) -> Option<RidgePenalty> {
    let compute_aucs = |split: &TrainTestSplit, lambdas: &[f64]| -> Option<Vec<f64>> {
        let fits = FeatureDesign::new(features, y, &split.train).fit_penalty_path(lambdas)?;
        Some(fits.iter().map(|fit| fit.compute_roc_curve(features, y, &split.test).auc.value).collect())
    };
    let run_outer_fold = |fold| {
        let outer = TrainTestSplit::new(y, rows, fold, OUTER_FOLD_COUNT);
        let inner_aucs: Vec<_> = (0..INNER_FOLD_COUNT)
            .into_par_iter()
            .map(|fold| compute_aucs(&TrainTestSplit::new(y, &outer.train, fold, INNER_FOLD_COUNT), &LAMBDAS))
            .collect::<Option<_>>()?;
        let sum_aucs = |index: usize| inner_aucs.iter().map(|aucs| aucs[index]).sum::<f64>();
        let lambda = LAMBDAS[(0..LAMBDAS.len()).min_by(|&a, &b| sum_aucs(b).total_cmp(&sum_aucs(a)))?];
        Some(RidgePenalty { lambda, auc: compute_aucs(&outer, &[lambda])?[0] })
    };
    let mut folds: Vec<_> =
        (0..OUTER_FOLD_COUNT).into_par_iter().map(run_outer_fold).collect::<Option<_>>()?;
    let auc = folds.iter().map(|fold| fold.auc).sum::<f64>() / OUTER_FOLD_COUNT as f64;
    // Of three selections, any that is made twice is the median.
    folds.sort_by(|a, b| a.lambda.total_cmp(&b.lambda));
    Some(RidgePenalty { lambda: folds[OUTER_FOLD_COUNT / 2].lambda, auc })
}

/// A feature that varies in the training samples.
struct CenteredFeature {
    index: usize,
    mean: f64,
    deviations: NormalizedVector,
}

/// The training samples' phenotype and features.
struct FeatureDesign {
    y: Vec<f64>,
    columns: Vec<CenteredFeature>,
    /// The number of features, including constant ones.
    feature_count: usize,
}

impl FeatureDesign {
    fn new(features: &[Vec<u8>], y: &[f64], rows: &[u32]) -> Self {
        let center_feature = |(index, feature): (usize, &Vec<u8>)| {
            let values = gather_feature(feature, rows);
            let mean = values.iter().sum::<f64>() / rows.len() as f64;
            Some(CenteredFeature { index, mean, deviations: NormalizedVector::from_deviations(&values)? })
        };
        let columns = features.par_iter().enumerate().filter_map(center_feature).collect();
        Self { y: gather_values(y, rows), columns, feature_count: features.len() }
    }

    fn get_directions(&self) -> Vec<&[f64]> {
        self.columns.iter().map(|column| &column.deviations.direction[..]).collect()
    }

    fn is_collinear(&self) -> bool {
        let columns = self.get_directions();
        let compute_row = |i: usize| Vec::from_iter(columns[..=i].iter().map(|other| dot(columns[i], other)));
        let gram: Vec<_> = (0..columns.len()).into_par_iter().map(compute_row).collect();
        !Cholesky::new(gram, tolerance::PREDICTOR_SQUARES).has_full_rank()
    }

    /// Returns a fit for each of `lambdas`. On unit vectors, glmnet's lambda is the penalty itself.
    fn fit_penalty_path(&self, lambdas: &[f64]) -> Option<Vec<Classifier>> {
        let ones = vec![1.0; self.y.len()];
        let columns = [vec![&ones[..]], self.get_directions()].concat();
        let mut solution = vec![logistic::compute_log_odds(&self.y)];
        let mut fits = Vec::new();
        for &lambda in lambdas {
            solution = logistic::fit_ridge(&self.y, &columns, &solution, lambda)?.coefficients;
            let mut intercept = solution[0];
            let mut coefficients = vec![0.0; self.feature_count];
            for (feature, coefficient) in self.columns.iter().zip(&solution[1..]) {
                coefficients[feature.index] = coefficient / feature.deviations.norm;
                intercept -= feature.mean * coefficient / feature.deviations.norm;
            }
            fits.push(Classifier { intercept, coefficients, ridge: None });
        }
        Some(fits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns a 0/1 feature with an odds ratio of 6, the case status, and all row indices.
    fn build_two_by_two_table() -> (Vec<u8>, Vec<f64>, Vec<u32>) {
        let cells = [((1, 1.0), 300), ((1, 0.0), 200), ((0, 1.0), 100), ((0, 0.0), 400)];
        let (feature, y) =
            cells.into_iter().flat_map(|(cell, count)| std::iter::repeat_n(cell, count)).unzip();
        (feature, y, (0..1000).collect())
    }

    #[test]
    fn fit_without_penalty_returns_the_odds_ratio_and_ignores_a_constant() {
        let (feature, y, rows) = build_two_by_two_table();
        let fit = Classifier::fit_logistic(&[vec![1; 1000], feature], &y, &rows, false).unwrap();
        assert_eq!((fit.ridge, fit.coefficients[0]), (None, 0.0));
        assert!((fit.coefficients[1] - 6f64.ln()).abs() < 1e-9);
        assert!((fit.intercept - 0.25f64.ln()).abs() < 1e-9);
    }

    #[test]
    fn fit_with_duplicate_features_splits_the_effect_at_the_penalized_maximum() {
        let (feature, y, rows) = build_two_by_two_table();
        let fit = Classifier::fit_logistic(&[feature.clone(), feature], &y, &rows, false).unwrap();
        let ridge = fit.ridge.unwrap();
        let coefficient = fit.coefficients[0];
        assert!((coefficient - fit.coefficients[1]).abs() < 1e-9);
        assert!((ridge.auc - 17.0 / 24.0).abs() < 0.01);
        // The residuals sum to 0, and their mean product with a feature is lambda x variance x coefficient.
        let residual = |cases: f64, log_odds: f64| cases - 500.0 / (1.0 + (-log_odds).exp());
        let exposed = residual(300.0, fit.intercept + 2.0 * coefficient);
        assert!((exposed + residual(100.0, fit.intercept)).abs() < 1e-6);
        assert!((exposed / 1000.0 - ridge.lambda * 0.25 * coefficient).abs() < 1e-9);
    }
}
