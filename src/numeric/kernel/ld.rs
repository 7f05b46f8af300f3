//! Kernels that compute and apply correlations between variants.

pub mod band;
pub mod correlate;
pub mod gibbs;
pub mod pairs;
pub mod sketch;
#[cfg(test)]
mod tests;
