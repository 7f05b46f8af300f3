//! Types that every layer uses.

pub(crate) mod context;
pub(crate) mod error;
pub(crate) mod formula;
pub(crate) mod hash;
pub(crate) mod option_name;
pub(crate) mod parallel;
pub mod sample;
pub(crate) mod simd_level;
pub(crate) mod string_table;
pub mod variant;
