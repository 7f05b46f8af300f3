//! The genotype file formats, and the parsing that they share.

mod bed;
mod bgen;
mod byte_reader;
mod locate;
mod pgen;
mod ploidy;
mod sample_file;
mod variant_file;
mod vcf;

use std::fmt::Display;
use std::path::Path;

pub use bed::HEADER as BED_HEADER;
pub use locate::{GenotypeFile, expand_pattern};
pub use sample_file::SampleFileCache;

/// The reason for ignoring an index that does not match its genotype file.
const STALE_INDEX: &str = "is the index of another file";
const STALE_INDEX_REMEDY: &str = "Delete or rebuild the index";

fn describe_unused_index(path: &Path, reason: impl Display) -> String {
    format!("{} {reason}, so it was not used.", path.display())
}
