//! Quality metrics of each variant and sample, from one pass over a cohort. X, Y and MT are treated as in
//! PLINK 2.
//!
//! Every sum is of integers, so no result depends on the threads or the instruction set.

mod calculator;
mod sample_groups;
mod sample_metrics;
mod thresholds;
mod variant_metrics;

pub(crate) use calculator::{QualityCalculator, list_records};
pub use sample_groups::CaseStatus;
pub use sample_metrics::SampleQuality;
pub use thresholds::{FilterCounts, QualityFilter, QualityThresholds};
pub use variant_metrics::{MissingByStatus, VariantQuality};

/// The optional metrics, which take extra time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras<'a> {
    /// Whether to test Hardy-Weinberg proportions.
    pub hardy_weinberg: bool,
    /// Whether to estimate each sample's inbreeding coefficient.
    pub inbreeding: bool,
    /// The cases and controls, to compare their missing-call rates.
    pub status: Option<&'a CaseStatus>,
}
