//! Reports: one self-contained HTML file, and its plots as SVG files.
//!
//! `plot` draws charts, `page` renders HTML, and `section` has the figures and tables that several reports
//! share. The other modules each build the [`Page`] of one command. Plots show summaries and never single
//! samples, so a report's size is independent of the cohort's.

mod compare;
mod evaluation;
mod format;
mod grid;
mod page;
mod plot;
mod power;
mod roc;
mod scoring;
mod section;
mod site;

pub use compare::build_compare_page;
pub use evaluation::build_evaluation_page;
pub use grid::build_grid_page;
pub use page::Page;
pub use power::build_power_page;
pub use roc::build_roc_page;
pub use scoring::build_scoring_page;
pub use section::method_comparison::{MethodComparison, PrimaryResult};
pub use site::Site;
