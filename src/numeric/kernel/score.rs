//! Kernels that add weighted genotypes to scores.

pub mod by_sample;
pub mod by_score;
pub(crate) mod carriers;
pub(crate) mod dosage;
pub(crate) mod patterns;
pub(crate) mod residual_sums;
#[cfg(test)]
mod tests;
pub(crate) mod widen;
