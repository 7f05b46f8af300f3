//! Temporary files for data that exceeds the memory limit.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::mapped::map_open_file;
use crate::{Error, Result};

/// An anonymous file that is written once and then mapped. The operating system deletes it on any exit.
pub struct SpillFile {
    writer: BufWriter<File>,
    directory: PathBuf,
}

impl SpillFile {
    pub fn new(directory: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(directory).map_err(Error::io("write to", directory))?;
        Ok(Self { writer: BufWriter::new(file), directory: directory.to_owned() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.writer.write_all(bytes).map_err(Error::io("write to", &self.directory))
    }

    pub fn into_map(mut self) -> Result<memmap2::Mmap> {
        let map = self.writer.flush().and_then(|()| map_open_file(self.writer.get_ref()));
        map.map_err(Error::io("write to", &self.directory))
    }
}
