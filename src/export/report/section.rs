//! Figures and tables that several reports share.

pub mod accuracy;
pub mod distribution;
pub mod matching;
pub mod method_comparison;
