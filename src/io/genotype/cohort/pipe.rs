//! A temporary copy of a VCF or BCF that comes from a pipe, for a run that must read it twice.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::io::input::{is_compressed, is_stdin};
use crate::{Context, Error, Result};

pub struct PipeCopy {
    pub temp_path: TempPath,
    /// The name of the pipe in messages.
    pub pipe_path: PathBuf,
}

impl PipeCopy {
    /// Drains `pipe` into `context.temp_dir`. Uncompressed content is compressed with zstd.
    pub fn new(pipe: &Path, context: &Context<'_>) -> Result<Self> {
        let (mut source, pipe_path): (Box<dyn Read>, _) = if is_stdin(pipe) {
            (Box::new(io::stdin()), "standard input".into())
        } else {
            (Box::new(File::open(pipe).map_err(Error::io("open", pipe))?), pipe.to_owned())
        };
        let mut magic = Vec::new();
        source.by_ref().take(4).read_to_end(&mut magic).map_err(Error::io("read", pipe))?;
        let to_error = Error::io("copy the pipe to", &context.temp_dir);
        std::fs::create_dir_all(&context.temp_dir).map_err(to_error)?;
        let mut file = NamedTempFile::with_prefix_in(".genoscore-", &context.temp_dir).map_err(to_error)?;
        if is_compressed(&magic) {
            io::copy(&mut magic.chain(source), &mut file).map_err(to_error)?;
        } else {
            zstd::stream::copy_encode(magic.chain(source), &mut file, 1).map_err(to_error)?;
        }
        Ok(Self { temp_path: file.into_temp_path(), pipe_path })
    }
}
