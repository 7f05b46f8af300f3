//! The options that every command has.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Deserialize;

use crate::command::deserialize::deserialize_path;
use crate::command::values::{Count, MemorySize};

#[derive(Args, Deserialize)]
#[command(next_help_heading = "Output and resources")]
pub struct CommonOptions {
    /// The prefix of every output path, such as results/run
    #[arg(long, required = true, value_name = "PREFIX")]
    #[serde(deserialize_with = "deserialize_path")]
    out: Option<PathBuf>,
    /// The number of threads [default: the cores available to the process]
    #[arg(long, value_name = "N")]
    threads: Option<Count<1, 65_535>>,
    /// Memory for score totals, LD and decoded variants, such as 500M or 8G; a bare number is MiB [default: half of that available to the process]
    #[arg(long, value_name = "SIZE")]
    pub(super) memory: Option<MemorySize>,
    /// The directory for temporary files [default: the directory of --out]
    #[arg(long, value_name = "DIR")]
    #[serde(deserialize_with = "deserialize_path")]
    tmp: Option<PathBuf>,
    /// Print only warnings and errors
    #[arg(long)]
    pub quiet: bool,
}

impl CommonOptions {
    /// Returns 0 for the default.
    pub fn get_thread_count(&self) -> usize {
        self.threads.map_or(0, |count| count.0)
    }

    /// Returns `None` if the outputs are not kept as files.
    pub fn get_prefix(&self) -> Option<&Path> {
        self.out.as_deref().filter(|prefix| prefix.as_os_str() != "-")
    }

    pub fn get_output_directory(&self) -> PathBuf {
        Path::new(".").join(self.get_prefix().and_then(Path::parent).unwrap_or(Path::new("")))
    }

    pub fn get_temp_directory(&self) -> PathBuf {
        match (&self.tmp, self.get_prefix()) {
            (Some(directory), _) => directory.clone(),
            (None, Some(_)) => self.get_output_directory(),
            (None, None) => std::env::temp_dir(),
        }
    }
}
