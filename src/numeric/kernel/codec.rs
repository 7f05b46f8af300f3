//! Kernels that convert between text, file encodings and rows.

pub(crate) mod convert;
pub(crate) mod format_integer;
pub(crate) mod gather;
pub(crate) mod import;
pub(crate) mod parse_dosage;
pub(crate) mod recode;
pub mod scan;
#[cfg(test)]
mod tests;
