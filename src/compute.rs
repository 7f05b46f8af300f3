//! Operations on matched genotypes that several analyses share.

pub mod engine;
pub mod harmonize;
pub mod ld;
pub mod panel;
