//! Linkage disequilibrium: pairwise r² within a window, and banded correlation matrices.

mod matrix;
mod r2;
mod r2_calculator;
mod sorted_variants;
mod window;

pub use matrix::{LdMatrix, LdOptions};
pub use r2::R2Method;
pub(crate) use r2_calculator::R2Calculator;
pub(crate) use sorted_variants::SortedVariants;
pub use window::Window;
