//! Logistic regression of one model, by Newton's method. The columns should be near orthonormal.

use super::Estimate;
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::regression::likelihood::{Derivatives, LogisticData, compute_derivatives};
use crate::numeric::linalg::{Cholesky, LowerTriangle, OrthonormalBasis, add_scaled, dot, tolerance};

const MAX_ITERATIONS: usize = 200;
/// The fit has converged when a step's predicted decrease in deviance is below this.
const CONVERGENCE_TOLERANCE: f64 = 1e-10;
/// A coefficient is diverging if its step at convergence exceeds this, in log odds per standard deviation.
const DIVERGENT_STEP: f64 = 1e-3;

/// A maximum of the likelihood or, under separation, a point with the limiting likelihood.
#[derive(Clone, Debug)]
pub struct LogisticFit {
    pub coefficients: Vec<f64>,
    pub log_likelihood: f64,
    /// The standard error of the last coefficient, or `None` if it diverges. It is valid if other coefficients
    /// diverge, such as that of a batch without cases.
    pub last_se: Option<f64>,
}

impl LogisticFit {
    /// Returns whether the separation is complete. One misclassified sample would subtract at least ln 2.
    pub fn is_perfect(&self) -> bool {
        self.log_likelihood > -0.5
    }
}

pub fn logit_to_probability(log_odds: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-log_odds))
}

/// Returns the log odds of 1 among the 0/1 values `y`.
pub(super) fn compute_log_odds(y: &[f64]) -> f64 {
    let case_count: f64 = y.iter().sum();
    libm::log(case_count / (y.len() as f64 - case_count))
}

/// Iterates over the step sizes of a backtracking line search: 1, 1/2, 1/4 and so on.
pub(super) fn iter_step_sizes() -> impl Iterator<Item = f64> {
    std::iter::successors(Some(1.0), |size| Some(size / 2.0)).take(60)
}

/// Regresses the 0/1 values `y` on the intercept and the covariates.
pub fn fit_null(y: &[f64], basis: &OrthonormalBasis) -> Option<LogisticFit> {
    let columns = Vec::from_iter(basis.matrix().iter_columns());
    fit_ridge(y, &columns, &[compute_log_odds(y) / columns[0][0]], 0.0)
}

/// Regresses `y` on `columns`, from the coefficients `start` padded with zeros. The log-likelihood is reduced by
/// `penalty` / 2 times each squared coefficient but the first. Returns `None` if the fit does not converge.
pub fn fit_ridge(y: &[f64], columns: &[&[f64]], start: &[f64], penalty: f64) -> Option<LogisticFit> {
    let point = Likelihood { data: LogisticData { y, columns, sample_groups: &[] }, penalty }
        .maximize(start, columns.len())?;
    let pivot = point.factor.get_last_pivot();
    let is_finite = pivot > 0.0 && point.step.last()?.abs() < DIVERGENT_STEP * (y.len() as f64).sqrt();
    let LikelihoodPoint { coefficients, log_likelihood, .. } = point;
    Some(LogisticFit { coefficients, log_likelihood, last_se: is_finite.then(|| 1.0 / pivot) })
}

/// Regresses `y` on `columns` and on an indicator of each of `group_count` disjoint groups, from the coefficients
/// `start`. Samples in no group are the reference.
/// Returns each group's odds ratio, if it is finite and identifiable.
pub fn fit_groups(
    y: &[f64],
    columns: &[&[f64]],
    start: &[f64],
    sample_groups: &[Option<u16>],
    group_count: usize,
) -> Option<Vec<Option<Estimate>>> {
    let term_count = columns.len() + group_count;
    let point = Likelihood { data: LogisticData { y, columns, sample_groups }, penalty: 0.0 }
        .maximize(start, term_count)?;
    let inverse = point.factor.invert_lower();
    let estimate_odds_ratio = |term: usize| {
        let variance: f64 = inverse[term..].iter().map(|row| row[term] * row[term]).sum();
        // A group that is collinear with the terms before it confounds every group among those terms.
        let is_aliased = (term..term_count).any(|i| inverse[i][i] == 0.0 && point.information[i][i] > 1e-6);
        (variance > 0.0 && !is_aliased && point.step[term].abs() < DIVERGENT_STEP)
            .then(|| Estimate::from_log(point.coefficients[term], Some(variance.sqrt())))
    };
    Some((columns.len()..term_count).map(estimate_odds_ratio).collect())
}

/// The penalized log-likelihood as a function of the coefficients: those of `columns`, then those of the groups.
struct Likelihood<'a> {
    data: LogisticData<'a>,
    penalty: f64,
}

/// The log-likelihood and its derivatives at `coefficients`.
struct LikelihoodPoint {
    coefficients: Vec<f64>,
    log_likelihood: f64,
    gradient: Vec<f64>,
    information: LowerTriangle,
    /// The Cholesky factor of `information`.
    factor: Cholesky,
    /// Newton's step.
    step: Vec<f64>,
}

impl Likelihood<'_> {
    /// Returns the last point evaluated, with its final, negligible step added to its coefficients.
    fn maximize(&self, start: &[f64], term_count: usize) -> Option<LikelihoodPoint> {
        let mut coefficients = start.to_vec();
        coefficients.resize(term_count, 0.0);
        let mut point = self.evaluate_point(coefficients);
        for _ in 0..MAX_ITERATIONS {
            if dot(&point.step, &point.gradient) < CONVERGENCE_TOLERANCE {
                add_scaled(&mut point.coefficients, 1.0, &point.step);
                return Some(point);
            }
            let rounding_error = 1e-12 * self.data.y.len() as f64;
            point = iter_step_sizes().find_map(|size| {
                let mut coefficients = point.coefficients.clone();
                add_scaled(&mut coefficients, size, &point.step);
                let next = self.evaluate_point(coefficients);
                (next.log_likelihood >= point.log_likelihood - rounding_error).then_some(next)
            })?;
        }
        None
    }

    fn evaluate_point(&self, coefficients: Vec<f64>) -> LikelihoodPoint {
        let Derivatives { mut log_likelihood, mut gradient, mut information } =
            compute_derivatives(SimdLevel::detect_best(), self.data, &coefficients);
        for (term, coefficient) in coefficients.iter().enumerate().skip(1) {
            log_likelihood -= 0.5 * self.penalty * coefficient * coefficient;
            gradient[term] -= self.penalty * coefficient;
            information[term][term] += self.penalty;
        }
        let factor = Cholesky::new(&information, tolerance::LOGISTIC_INFORMATION);
        let step = factor.solve(&gradient);
        LikelihoodPoint { coefficients, log_likelihood, gradient, information, factor, step }
    }
}
