//! Detects an input that changes during a run, since results could then mix its old and new content.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::{Fault, Result};

pub struct FileSnapshot {
    pub path: PathBuf,
    state: Option<(u64, SystemTime)>,
}

/// Returns a regular file's size and modification time. A pipe has neither.
fn read_state(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl FileSnapshot {
    pub fn new(path: PathBuf) -> Self {
        Self { state: read_state(&path), path }
    }

    /// Fails if the file has changed. A deleted file passes, since its open handles and mappings stay valid.
    pub fn check_unchanged(&self) -> Result<()> {
        let is_unchanged = read_state(&self.path).is_none_or(|current| Some(current) == self.state);
        let remedy = "Run again when no process is writing to it";
        is_unchanged.ok_or_else(|| Fault::new("the file changed during the run", remedy).in_file(&self.path))
    }
}
