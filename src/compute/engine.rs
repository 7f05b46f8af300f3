//! Applies any number of scores to blocks of genotypes.
//!
//! [`plan_passes`] splits the scores into passes that fit in memory, and a [`ScoreBackend`] executes each.
//! Every back end adds integers to 64-bit totals, so the order of its tasks cannot change the result.

mod backend;
mod cpu;
mod group;
mod increment;
mod missing;
mod plan;
mod ploidy;
mod scale;

pub use backend::{BlockOptions, Pass, ScoreBackend, ScoreValues};
pub use cpu::CpuBackend;
pub use group::{ScoreGroup, ScoreSignature, count_scores_in_memory, plan_passes};
pub(crate) use increment::{Increment, IncrementTerm, TileRow, TileRows};
pub use missing::{MissingCalls, SampleSummary};
pub use plan::{Imputation, Plan, Term, list_flagged_variants};
pub use ploidy::HaploidX;
pub(crate) use ploidy::SexSubset;
