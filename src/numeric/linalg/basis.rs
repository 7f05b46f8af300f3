//! Gram-Schmidt orthogonalization, and an orthonormal basis of the intercept and the covariates.

use super::matrix::DenseMatrix;
use super::tolerance;
use super::vector::{NormalizedVector, add_scaled, dot};

/// When [`orthogonalize_column`] repeats its projections. Cancellation in the first pass loses orthogonality, and
/// a second pass restores it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SecondPass {
    Never,
    /// If the first pass leaves a unit vector with less than half of its sum of squares.
    AfterCancellation,
    Always,
}

/// Replaces `column` by its residual on the orthonormal columns `basis`, by modified Gram-Schmidt. Returns the
/// projections in the order subtracted: one per basis column and pass.
pub fn orthogonalize_column<'a>(
    column: &mut [f64],
    basis: impl Iterator<Item = &'a [f64]> + Clone,
    second_pass: SecondPass,
) -> Vec<f64> {
    let mut projections = Vec::new();
    let mut subtract_projections = |column: &mut [f64]| {
        for direction in basis.clone() {
            let projection = dot(direction, column);
            add_scaled(column, -projection, direction);
            projections.push(projection);
        }
    };
    subtract_projections(column);
    if second_pass == SecondPass::Always
        || (second_pass == SecondPass::AfterCancellation && dot(column, column) < 0.5)
    {
        subtract_projections(column);
    }
    projections
}

/// Orthonormal columns that span the intercept and some covariates. The first column is constant.
#[derive(Clone, Debug)]
pub struct OrthonormalBasis {
    matrix: DenseMatrix,
}

impl OrthonormalBasis {
    /// Orthonormalizes the intercept and `covariates`, of `row_count` rows. Collinear columns are skipped.
    pub fn from_covariates(covariates: &DenseMatrix, row_count: usize) -> Self {
        let intercept = vec![1.0 / (row_count as f64).sqrt(); row_count];
        let mut basis = Self { matrix: DenseMatrix::from_iter([intercept]) };
        basis.matrix.reserve_columns(covariates.column_count());
        for column in covariates.iter_columns() {
            basis.push(column);
        }
        basis
    }

    /// Extends the basis by `column`, unless it is constant or collinear. Returns whether it was added.
    pub fn push(&mut self, column: &[f64]) -> bool {
        let centered = NormalizedVector::from_deviations(column);
        let Some(residual) = centered.and_then(|centered| self.normalize_residual(centered.direction)) else {
            return false;
        };
        self.matrix.push_column(&residual.direction);
        true
    }

    pub fn matrix(&self) -> &DenseMatrix {
        &self.matrix
    }

    /// Returns the residual of `values` after least-squares regression on the basis.
    pub fn compute_residual(&self, values: &[f64]) -> Vec<f64> {
        let mut residual = values.to_vec();
        orthogonalize_column(&mut residual, self.matrix.iter_columns(), SecondPass::Never);
        residual
    }

    /// Returns the residual of the unit vector `direction`, or `None` if it is collinear with the basis.
    pub fn normalize_residual(&self, mut direction: Vec<f64>) -> Option<NormalizedVector> {
        orthogonalize_column(&mut direction, self.matrix.iter_columns(), SecondPass::AfterCancellation);
        Some(NormalizedVector::new(direction)).filter(|residual| residual.norm > tolerance::COVARIATE_NORM)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_covariates_skips_collinear_and_constant_columns() {
        let year = [1950.0, 1961.0, 1947.0, 1955.0, 1970.0];
        let covariates = [year, [0.1; 5], year.map(|year| 2008.5 - year), year.map(|year| year * year)];
        let basis = OrthonormalBasis::from_covariates(&DenseMatrix::from_iter(covariates), 5).matrix;
        assert_eq!(basis.column_count(), 3);
        for (i, left) in basis.iter_columns().enumerate() {
            for (j, right) in basis.iter_columns().enumerate() {
                assert!((dot(left, right) - f64::from(i == j)).abs() < 1e-14);
            }
        }
    }

    #[test]
    fn compute_residual_matches_least_squares_at_any_scale() {
        for scale in [1e-200, 1.0, 1e200] {
            let basis = OrthonormalBasis::from_covariates(&DenseMatrix::from_iter([[-scale, 0.0, scale]]), 3);
            for (actual, expected) in basis.compute_residual(&[1.0, 5.0, 3.0]).iter().zip([-1.0, 2.0, -1.0]) {
                assert!((actual - expected).abs() < 1e-14);
            }
        }
    }
}
