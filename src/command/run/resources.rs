//! The threads, memory and temporary directory of a run.

use std::num::NonZero;
use std::path::Path;

use rayon::{ThreadPool, ThreadPoolBuilder};
use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};
use tempfile::TempDir;

use crate::io::writer::get_temporary_prefix;
use crate::{Error, Fault, Result};

const MAX_THREADS: usize = 4096;

/// Returns half of the usable memory, in bytes. A scheduler limits the process's own cgroup, not the root one.
pub fn detect_default_memory() -> u64 {
    let (Ok(mut system), Ok(pid)) = (System::new(), sysinfo::get_current_pid()) else { return u64::MAX };
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
    let cgroups =
        system.process(pid).and_then(Process::cgroup_limits).into_iter().chain(system.cgroup_limits());
    let limits = cgroups.map(|cgroup| cgroup.total_memory).chain([system.total_memory()]);
    limits.filter(|&bytes| bytes > 0).min().map_or(u64::MAX, |bytes| bytes / 2)
}

/// A `thread_count` of 0 means the cores available to the process.
pub fn build_thread_pool(thread_count: usize) -> Result<ThreadPool> {
    let create_error = |problem| Fault::new(problem, "Decrease `threads`").into();
    let count = match thread_count {
        0 => std::thread::available_parallelism().map_or(1, NonZero::get),
        1..=MAX_THREADS => thread_count,
        _ => return Err(create_error(format!("{thread_count} threads exceed the limit of {MAX_THREADS}"))),
    };
    let pool = ThreadPoolBuilder::new().num_threads(count).build();
    pool.map_err(|error| create_error(format!("cannot start {count} threads ({error})")))
}

/// Creates a directory that only the user can read, since it may hold individual-level data.
pub fn create_temp_directory(parent: &Path) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(get_temporary_prefix()).tempdir_in(parent).map_err(Error::io("write to", parent))
}
