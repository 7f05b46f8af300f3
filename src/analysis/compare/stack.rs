//! Stacks candidate scores by a non-negative elastic net (after Breiman 1996, and Privé et al. 2019).
//!
//! With R the correlations between scores and r those with the phenotype, all adjusted for the covariates:
//!
//! ```text
//! minimize  b'Rb / 2 - r'b + lasso x max(r) x sum(b) + ridge x b'b / 2   over b >= 0
//! ```
//!
//! The scores are nearly collinear, so unconstrained coefficients would fit noise with their differences. The
//! objective depends only on the folds' sums of products, so cross-validating the penalty reads no samples.

use rayon::prelude::*;

use crate::analysis::grid::{FoldSums, ResidualProducts, find_argmax};
use crate::numeric::linalg::{DenseMatrix, add_scaled, dot};

/// From nearly the best single score to all scores that improve the fit.
const LASSO_PENALTIES: [f64; 4] = [0.9, 0.6, 0.3, 0.0];
/// From nearly equal coefficients to least squares.
const RIDGE_PENALTIES: [f64; 4] = [1.0, 0.1, 0.01, 0.001];
/// Coordinate descent stops when no coefficient changes by this fraction of max(r).
const TOLERANCE: f64 = 1e-7;
const MAX_SWEEPS: usize = 2000;

pub struct StackingFit {
    /// One per score. The combination predicts in the units of the phenotype.
    pub coefficients: Vec<f64>,
    /// With the phenotype, on all folds.
    pub correlation: f64,
    /// The sum, over the folds, of the correlation in that fold of the fit to the other folds.
    pub cv_score: f64,
}

/// Stacks the scores of the score list `list_index` for which `is_usable` holds. `None` if all are constant.
pub fn fit_stack(folds: &[FoldSums], list_index: usize, is_usable: &[bool]) -> Option<StackingFit> {
    let sum_without = |excluded: &[usize]| {
        Some(FoldSums::sum_without(folds, excluded)?.compute_residual_products(list_index))
    };
    let validate = |fold: usize| {
        let path = sum_without(&[fold]).and_then(|training| fit_penalty_path(&training, is_usable));
        let held_out = folds[fold].compute_residual_products(list_index);
        Vec::from_iter(
            path.iter().flatten().map(|solution| regress_phenotype(&held_out, solution).correlation),
        )
    };
    let mut cv_scores = [0.0; LASSO_PENALTIES.len() * RIDGE_PENALTIES.len()];
    for correlations in (0..folds.len()).into_par_iter().map(validate).collect::<Vec<_>>() {
        add_scaled(&mut cv_scores, 1.0, &correlations);
    }

    let total = sum_without(&[])?;
    let best_index = find_argmax(cv_scores)?;
    let solution = fit_penalty_path(&total, is_usable)?.swap_remove(best_index);
    // The penalty serves only to select the direction, so its shrinkage of the norm is undone.
    let Regression { correlation, slope } = regress_phenotype(&total, &solution);
    let coefficients = solution.iter().map(|value| value * if slope > 0.0 { slope } else { 1.0 }).collect();
    Some(StackingFit { coefficients, correlation, cv_score: cv_scores[best_index] })
}

#[derive(Default)]
struct Regression {
    correlation: f64,
    slope: f64,
}

/// Regresses the phenotype on a combination of scores. Both results are 0 if either is constant.
fn regress_phenotype(sums: &ResidualProducts, coefficients: &[f64]) -> Regression {
    let columns = sums.with_scores.iter_columns().zip(coefficients);
    let sum_of_squares: f64 = columns.map(|(column, value)| value * dot(column, coefficients)).sum();
    let product = dot(&sums.with_phenotype, coefficients);
    let squared_norms = sum_of_squares * sums.total_sum_of_squares;
    if squared_norms > 0.0 {
        Regression { correlation: product / squared_norms.sqrt(), slope: product / sum_of_squares }
    } else {
        Regression::default()
    }
}

/// The coefficients at each pair of penalties. If no score is positively correlated with the phenotype, every
/// solution is the least negative score alone.
fn fit_penalty_path(sums: &ResidualProducts, is_usable: &[bool]) -> Option<Vec<Vec<f64>>> {
    let product = |i: usize, j: usize| sums.with_scores.get_column(i)[j];
    let norm = |i: usize| product(i, i).sqrt();
    let active: Vec<usize> = (0..is_usable.len()).filter(|&i| is_usable[i] && norm(i) > 0.0).collect();
    let correlate = |&i: &usize| Vec::from_iter(active.iter().map(|&j| product(i, j) / norm(i) / norm(j)));
    let correlations: DenseMatrix = active.iter().map(correlate).collect();
    let targets: Vec<f64> = active.iter().map(|&i| sums.with_phenotype[i] / norm(i)).collect();
    let best_index = find_argmax(targets.iter().copied())?;
    let max_target = targets[best_index];

    let mut solutions = Vec::new();
    let mut standardized = vec![0.0; active.len()];
    for lasso in LASSO_PENALTIES {
        let penalized: Vec<f64> = targets.iter().map(|target| target - lasso * max_target).collect();
        for ridge in RIDGE_PENALTIES {
            if max_target > 0.0 {
                run_coordinate_descent(
                    &correlations,
                    &penalized,
                    ridge,
                    TOLERANCE * max_target,
                    &mut standardized,
                );
            } else {
                standardized[best_index] = 1.0;
            }
            let mut solution = vec![0.0; is_usable.len()];
            for (&i, value) in active.iter().zip(&standardized) {
                solution[i] = value / norm(i);
            }
            solutions.push(solution);
        }
    }
    Some(solutions)
}

/// Minimizes the objective, starting from `coefficients`. `targets` are r minus the lasso term.
fn run_coordinate_descent(
    correlations: &DenseMatrix,
    targets: &[f64],
    ridge: f64,
    tolerance: f64,
    coefficients: &mut [f64],
) {
    let columns = || correlations.iter_columns();
    let mut residuals =
        Vec::from_iter(columns().zip(targets).map(|(x, target)| target - dot(x, coefficients)));
    for _ in 0..MAX_SWEEPS {
        let mut max_change: f64 = 0.0;
        for (index, (coefficient, column)) in coefficients.iter_mut().zip(columns()).enumerate() {
            let updated = (residuals[index] + *coefficient).max(0.0) / (1.0 + ridge);
            let change = updated - std::mem::replace(coefficient, updated);
            if change != 0.0 {
                add_scaled(&mut residuals, -change, column);
                max_change = max_change.max(change.abs());
            }
        }
        if max_change < tolerance {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coordinate_descent_matches_nonnegative_closed_form() {
        let correlations = DenseMatrix::from_iter([[1.0, 0.5, 0.9], [0.5, 1.0, 0.6], [0.9, 0.6, 1.0]]);
        let mut coefficients = [0.0, 0.0, 1.0];
        run_coordinate_descent(&correlations, &[0.4, 0.3, 0.3], 0.1, 1e-13, &mut coefficients);
        // The third would be negative. Without it, Cramer's rule on [[1.1, 0.5], [0.5, 1.1]] gives the rest.
        for (actual, expected) in coefficients.into_iter().zip([0.29 / 0.96, 0.13 / 0.96, 0.0]) {
            assert!((actual - expected).abs() < 1e-11, "{coefficients:?}");
        }
    }
}
