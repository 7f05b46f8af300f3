//! Dense linear algebra. Every sum has a fixed order, so results do not depend on the instruction set.

mod basis;
mod cholesky;
mod matrix;
pub(crate) mod tolerance;
mod vector;

pub(crate) use basis::{OrthonormalBasis, SecondPass, orthogonalize_column};
pub(crate) use cholesky::{Cholesky, LowerTriangle};
pub use matrix::DenseMatrix;
pub(crate) use vector::{
    NormalizedVector, add_scaled, combine_columns, compute_mean_and_variance, dot, find_max_magnitude,
    gather_values,
};
