//! The analyses. Each takes opened inputs and returns values.

pub mod adjust;
pub mod association;
pub mod clumping;
pub mod compare;
pub mod evaluate;
pub mod forecast;
pub mod grid;
pub mod method;
pub mod qc;
pub mod score;
pub mod simulate;
