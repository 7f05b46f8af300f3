#![doc = include_str!("../docs/rust.md")]
#![warn(clippy::print_stdout, clippy::print_stderr)]
// Some internal items serve only the commands.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// The layers. Each imports only the layers before it: see docs/architecture.md.
mod base;

mod numeric;

mod io;

mod compute;

mod analysis;

mod export;

#[cfg(feature = "cli")]
mod command;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "python")]
mod python;

pub use analysis::{association, clumping, evaluate, forecast, grid, method, qc, score};
pub use base::context::{Context, Observer};
pub use base::error::{Error, Fault, FaultKind, Result};
pub use base::simd_level::SimdLevel;
pub use base::{sample, variant};
pub use export::output;
#[cfg(feature = "report")]
pub use export::report;
pub use io::{genotype, study, table};
// Internal, for the tests, the benchmarks and the fuzz targets.
#[doc(hidden)]
pub use {
    analysis::{adjust, compare, simulate},
    io::{liftover, partial},
    numeric::{kernel, stats},
};
