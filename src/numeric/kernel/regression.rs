//! Kernels of per-variant regression, and f64 dot products.

pub mod float_chunk;
pub mod likelihood;
pub mod logistic;
pub mod products;
#[cfg(test)]
mod tests;
