//! Times whole genoscore processes beside their peers, checks that the answers agree, and prints the
//! tables of docs/performance.md.
//!
//! `cargo bench --bench peers -- [--scale FRACTION] [FILTER...]` runs the workloads whose names contain a FILTER,
//! with FRACTION of the variants.

mod association;
mod clumping;
mod commands;
mod disk;
mod forecasting;
mod formats;
mod harness;
mod quality;
mod scoring;
mod shapes;
mod weighting;

use harness::Bench;

fn main() -> harness::Result<()> {
    let bench = Bench::from_arguments()?;
    forecasting::run(&bench)?;
    association::run(&bench)?;
    scoring::run(&bench)?;
    shapes::run(&bench)?;
    commands::run(&bench)?;
    disk::run(&bench)?;
    quality::run(&bench)?;
    weighting::run(&bench)?;
    clumping::run(&bench)
}
