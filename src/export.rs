//! Converts results to tables and reports.

pub mod output;
#[cfg(feature = "report")]
pub mod report;
