//! The mean and the variance of a score as functions of covariates, fitted in some rows and applied to any.
//!
//! The mean is linear, by least squares. The logarithm of the variance is linear too, by a gamma regression of the
//! squared residuals, so that no fitted variance is negative. A model stores the operations of its fit in their
//! order, so that applying it to a fitted row reproduces that row's Z-score to the last bit, and ties stay ties.

use super::logistic::iter_step_sizes;
use crate::numeric::linalg::{
    Cholesky, DenseMatrix, NormalizedVector, SecondPass, add_scaled, dot, find_max_magnitude,
    orthogonalize_column, tolerance,
};

/// A fitted variance below this fraction of the mean one has collapsed onto a few rows.
const MIN_RELATIVE_VARIANCE: f64 = 1e-8;
const MAX_ITERATIONS: usize = 100;

/// The reason that a column has no model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FitError {
    Constant,
    /// The column is a linear function of the covariates.
    Collinear,
    /// The likelihood is unbounded as the variance of some rows goes to 0.
    VanishingVariance,
}

/// The map from a column to its residual on a basis, normalized over the fitted rows.
#[derive(Clone, Debug, PartialEq)]
struct Residualizer {
    /// Values are first divided by 2 to this power, which is exact, so that no difference or norm overflows.
    exponent: i32,
    origin: f64,
    norm: f64,
    /// The projections of both passes of Gram-Schmidt.
    projections: Vec<f64>,
    /// The fraction of the column's variance that is left in the residual.
    residual_fraction: f64,
}

impl Residualizer {
    /// Returns the map and its result for `column`.
    fn fit(column: &[f64], basis: &DenseMatrix) -> Result<(Self, Vec<f64>), FitError> {
        let exponent = libm::ilogb(find_max_magnitude(column));
        let scaled = Vec::from_iter(column.iter().map(|&value| libm::scalbn(value, -exponent)));
        let norm = NormalizedVector::from_deviations(&scaled).ok_or(FitError::Constant)?.norm;
        let origin = scaled[0];
        let mut residual = Vec::from_iter(scaled.into_iter().map(|value| (value - origin) / norm));
        let projections = orthogonalize_column(&mut residual, basis.iter_columns(), SecondPass::Always);
        let residual_fraction = dot(&residual, &residual);
        (residual_fraction.sqrt() > tolerance::COVARIATE_NORM).ok_or(FitError::Collinear)?;
        let map = Self { exponent, origin, norm, projections, residual_fraction };
        let residual = map.normalize_residual(residual);
        Ok((map, residual))
    }

    fn apply(&self, column: &[f64], basis: &DenseMatrix) -> Vec<f64> {
        let center = |&value| (libm::scalbn(value, -self.exponent) - self.origin) / self.norm;
        let mut residual = Vec::from_iter(column.iter().map(center));
        for (projection, direction) in self.projections.iter().zip(basis.iter_columns().cycle()) {
            add_scaled(&mut residual, -projection, direction);
        }
        self.normalize_residual(residual)
    }

    fn normalize_residual(&self, residual: Vec<f64>) -> Vec<f64> {
        residual.into_iter().map(|value| value / self.residual_fraction.sqrt()).collect()
    }
}

/// The map from covariates to a basis of them and the intercept, which is orthonormal over the fitted rows.
#[derive(Clone, Debug, PartialEq)]
pub struct BasisModel {
    intercept: f64,
    /// `None` for a covariate that is constant or collinear in the fitted rows.
    covariates: Vec<Option<Residualizer>>,
    /// The leverage of a row twice as far from the center as any fitted row, or 1, which no fitted row can exceed.
    max_leverage: f64,
}

impl BasisModel {
    /// Returns the model and the basis of the `row_count` fitted rows.
    pub fn fit(covariates: &DenseMatrix, row_count: usize) -> (Self, DenseMatrix) {
        let intercept = (row_count as f64).sqrt().recip();
        let mut basis = DenseMatrix::from_iter([vec![intercept; row_count]]);
        let add_covariate = |column| {
            let (map, residual) = Residualizer::fit(column, &basis).ok()?;
            basis.push_column(&residual);
            Some(map)
        };
        let covariates = covariates.iter_columns().map(add_covariate).collect();
        let max_leverage = (4.0 * iter_leverages(&basis).fold(0.0, f64::max)).min(1.0);
        (Self { intercept, covariates, max_leverage }, basis)
    }

    /// Returns the basis at the rows of `covariates`.
    pub fn apply(&self, covariates: &DenseMatrix) -> DenseMatrix {
        let mut basis = DenseMatrix::from_iter([vec![self.intercept; covariates.row_count()]]);
        for (map, column) in self.covariates.iter().zip(covariates.iter_columns()) {
            if let Some(map) = map {
                basis.push_column(&map.apply(column, &basis));
            }
        }
        basis
    }

    /// Iterates over whether each covariate is in the basis.
    pub fn iter_is_used(&self) -> impl ExactSizeIterator<Item = bool> {
        self.covariates.iter().map(Option::is_some)
    }

    /// Returns the indices of the rows of `basis` that are far outside the fitted rows.
    pub fn find_outliers(&self, basis: &DenseMatrix) -> Vec<usize> {
        let is_outlier = iter_leverages(basis).map(|value| value > self.max_leverage || value.is_nan());
        is_outlier.zip(0..).filter_map(|(is_outlier, row)| is_outlier.then_some(row)).collect()
    }
}

fn iter_leverages(basis: &DenseMatrix) -> impl Iterator<Item = f64> {
    (0..basis.row_count()).map(|row| basis.iter_columns().map(|column| column[row] * column[row]).sum())
}

/// The map from a score to Z-scores, given the rows of a [`BasisModel`]'s basis.
#[derive(Clone, Debug, PartialEq)]
pub struct LocationScaleModel {
    mean: Residualizer,
    /// The factor that gives the normalized residual a variance of 1.
    scale: f64,
    /// A column per Newton step; their sum is the coefficients of ln(variance). It is empty for a constant variance.
    variance_steps: DenseMatrix,
    /// The ratio of the largest to the smallest standard deviation among the fitted rows.
    pub sd_ratio: f64,
}

impl LocationScaleModel {
    /// Returns the model and the Z-scores of the fitted rows. The variance is constant unless `models_variance`.
    pub fn fit(
        score: &[f64],
        basis: &DenseMatrix,
        models_variance: bool,
    ) -> Result<(Self, Vec<f64>), FitError> {
        let (mean, residual) = Residualizer::fit(score, basis)?;
        let degrees_of_freedom = score.len() - if models_variance { 0 } else { basis.column_count() };
        let scale = (degrees_of_freedom as f64).sqrt();
        let mut model = Self { mean, scale, variance_steps: DenseMatrix::default(), sd_ratio: 1.0 };
        let mut ln_variances = vec![0.0; score.len()];
        if models_variance {
            let squares = Vec::from_iter(residual.iter().map(|value| (value * scale) * (value * scale)));
            ln_variances = model.fit_variance(&squares, basis).ok_or(FitError::VanishingVariance)?;
            let min = ln_variances.iter().copied().fold(f64::NAN, f64::min);
            let max = ln_variances.iter().copied().fold(f64::NAN, f64::max);
            if min < libm::log(MIN_RELATIVE_VARIANCE) {
                return Err(FitError::VanishingVariance);
            }
            model.sd_ratio = libm::exp((max - min) / 2.0);
        }
        let z = model.standardize_residual(residual, &ln_variances);
        Ok((model, z))
    }

    /// Returns the Z-scores of `score`.
    pub fn apply(&self, score: &[f64], basis: &DenseMatrix) -> Vec<f64> {
        let steps = self.variance_steps.iter_columns();
        let ln_variances = steps.fold(vec![0.0; score.len()], |sums, step| add_step(sums, step, basis));
        self.standardize_residual(self.mean.apply(score, basis), &ln_variances)
    }

    /// Returns the fraction of the fitted rows' variance that the mean explains.
    pub fn get_r2(&self) -> f64 {
        (1.0 - self.mean.residual_fraction).max(0.0)
    }

    fn standardize_residual(&self, residual: Vec<f64>, ln_variances: &[f64]) -> Vec<f64> {
        residual.into_iter().zip(ln_variances).map(|(x, ln)| x * self.scale * libm::exp(-ln / 2.0)).collect()
    }

    /// Minimizes the convex sum of ln v + square / v by Newton's method, from v = 1, which is the mean of `squares`.
    /// Records the steps, and returns ln v for each row.
    fn fit_variance(&mut self, squares: &[f64], basis: &DenseMatrix) -> Option<Vec<f64>> {
        let mut point = VariancePoint::new(squares, vec![0.0; squares.len()]);
        for _ in 0..MAX_ITERATIONS {
            let excess = Vec::from_iter(point.ratios.iter().map(|ratio| ratio - 1.0));
            let gradient = Vec::from_iter(basis.iter_columns().map(|column| dot(column, &excess)));
            let hessian = basis.iter_columns().enumerate().map(|(index, column)| {
                let weighted = Vec::from_iter(column.iter().zip(&point.ratios).map(|(x, ratio)| x * ratio));
                Vec::from_iter(basis.iter_columns().take(index + 1).map(|other| dot(other, &weighted)))
            });
            let factor = Cholesky::new(hessian, tolerance::VARIANCE_HESSIAN);
            let full_step = factor.has_full_rank().then(|| factor.solve(&gradient))?;
            // The next decrease would be below the loss's rounding error, and a full step squares the error.
            if dot(&gradient, &full_step) < 1e-11 * squares.len() as f64 {
                self.variance_steps.push_column(&full_step);
                return Some(add_step(point.ln_variances, &full_step, basis));
            }
            let (step, next) = iter_step_sizes().find_map(|size| {
                let step = Vec::from_iter(full_step.iter().map(|value| size * value));
                let next = VariancePoint::new(squares, add_step(point.ln_variances.clone(), &step, basis));
                (next.loss < point.loss).then_some((step, next))
            })?;
            self.variance_steps.push_column(&step);
            point = next;
        }
        None
    }
}

fn add_step(mut ln_variances: Vec<f64>, step: &[f64], basis: &DenseMatrix) -> Vec<f64> {
    for (&coefficient, column) in step.iter().zip(basis.iter_columns()) {
        add_scaled(&mut ln_variances, coefficient, column);
    }
    ln_variances
}

/// The loss of the variance model at `ln_variances`.
struct VariancePoint {
    ln_variances: Vec<f64>,
    /// Each squared residual divided by its variance.
    ratios: Vec<f64>,
    loss: f64,
}

impl VariancePoint {
    fn new(squares: &[f64], ln_variances: Vec<f64>) -> Self {
        let ratios = Vec::from_iter(squares.iter().zip(&ln_variances).map(|(x, ln)| x * libm::exp(-ln)));
        let loss = ratios.iter().zip(&ln_variances).map(|(ratio, ln)| ratio + ln).sum();
        Self { ln_variances, ratios, loss }
    }
}
