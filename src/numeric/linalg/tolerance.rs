//! Collinearity tolerances. A column is collinear with earlier columns if its residual on them, relative to the
//! column itself, is at most the tolerance.
//!
//! Gram-Schmidt has the residual itself, so its tolerances apply to a norm. A Cholesky factor has only a
//! difference of sums of squares, which cancellation leaves with half the digits, so its tolerances apply to a sum
//! of squares and cannot be the squares of the former.

/// Norm of a covariate or a score, after centering. R's `lm` uses the same value.
pub const COVARIATE_NORM: f64 = 1e-7;

/// Norm of one score's residual on another. Score tables store about seven digits, so a rescaled copy of a score
/// has a residual of about 1e-7.
pub const SCORE_PAIR_NORM: f64 = 1e-6;

/// Sum of squares of a genotype or a covariate whose coefficient is reported. The variance inflation factor would
/// be 1e9, and the pivot would keep at most seven of its 16 digits.
pub const PREDICTOR_SQUARES: f64 = 1e-9;

/// Sum of squares of a score or a covariate in one fold. The sums are not centered, so a large mean lowers the
/// ratio of a column that does vary.
pub const FOLD_SQUARES: f64 = 1e-10;

/// Diagonal of a logistic model's information. The columns are orthonormal, so only weights that vanish under
/// separation make a pivot small. The iteration follows them until rounding dominates, then fixes the coefficient.
pub const LOGISTIC_INFORMATION: f64 = 1e-11;

/// Diagonal of the variance model's Hessian. The columns are orthonormal here too, and a singular Hessian rejects
/// the score, so the tolerance is just above rounding error.
pub const VARIANCE_HESSIAN: f64 = 1e-12;
