//! One output while it is being written: a temporary file, content in memory, or both.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::NamedTempFile;

use super::memory::MemoryTable;
use crate::{Error, Result};

/// The name prefix of this process's temporary files. It is random, because the nodes of a cluster share
/// directories and can have equal process IDs.
pub fn get_temporary_prefix() -> &'static str {
    static PREFIX: LazyLock<String> =
        LazyLock::new(|| format!(".genoscore-{:016x}-", RandomState::new().hash_one(0)));
    &PREFIX
}

/// The content of an output that is kept in memory.
#[derive(Debug)]
pub enum OutputContent {
    /// The bytes of any output but a TSV table.
    Bytes(Vec<u8>),
    /// A TSV table, unformatted.
    Table(MemoryTable<'static>),
}

impl OutputContent {
    /// The bytes of the output's file. A table is formatted on each call, on the current thread pool.
    pub fn to_bytes(&self) -> Result<Cow<'_, [u8]>> {
        match self {
            Self::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
            Self::Table(table) => {
                let mut bytes = Vec::new();
                table.write_tsv(|chunk| {
                    bytes.extend_from_slice(chunk);
                    Ok(())
                })?;
                Ok(Cow::Owned(bytes))
            }
        }
    }
}

/// A finished output in memory.
#[derive(Debug)]
#[non_exhaustive]
pub struct RetainedOutput {
    /// The file name after the prefix, such as `scores.tsv`.
    pub suffix: String,
    /// The table or bytes.
    pub content: OutputContent,
}

/// An output that is being written. It has a temporary name until its run is committed.
pub struct OutputFile {
    pub(super) suffix: String,
    pub(super) path: PathBuf,
    /// `None` if the run writes no files.
    pub(super) temporary: Option<NamedTempFile>,
    /// `None` if the run keeps nothing in memory.
    pub(super) retained: Option<OutputContent>,
}

impl OutputFile {
    /// Appends `bytes`, unbuffered.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes).map_err(Error::io("write", &self.path))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if let Some(temporary) = &self.temporary {
            temporary.as_file().write_all(bytes)?;
        }
        if let Some(OutputContent::Bytes(retained)) = &mut self.retained {
            retained.extend_from_slice(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
