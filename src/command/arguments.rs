//! Groups of options that several requests share, each with the step that reads or applies it.

pub mod clumping;
pub mod cohort;
pub mod columns;
pub mod gwas;
pub mod gwas_size;
pub mod metadata;
pub mod priority;
pub mod search;
pub mod shard;
pub mod study;

use std::path::Path;

use crate::io::table::TableInput;

/// Returns the paths of those `tables` that are files.
pub fn list_files<'a>(tables: impl IntoIterator<Item = &'a TableInput>) -> Vec<&'a Path> {
    tables.into_iter().filter_map(TableInput::as_file).collect()
}
