//! Pure numerical functions: SIMD kernels, linear algebra and statistics.

pub mod kernel;
pub(crate) mod linalg;
pub mod stats;
