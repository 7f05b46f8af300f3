//! Partial files: the results of runs on one shard of the variants each, and the checks that they can be
//! merged.
//!
//! A file is a container whose first record is a header. The records of its command follow. All records have
//! types of their own, so that the format changes only with its version.

mod header;
pub(crate) mod records;
mod set;

pub(crate) use header::Header;
pub use header::{MAGIC, PartialKind, VERSION};
pub use set::PartialSet;
