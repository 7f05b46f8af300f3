//! Read-only memory mapping of files. All of the crate's unsafe code is here.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;

use crate::{Error, Result};

#[allow(unsafe_code)]
pub(super) fn map_open_file(file: &File) -> std::io::Result<Mmap> {
    // SAFETY: the map is read-only and this process never writes to a mapped file. Other processes
    // must not change an input during a run, as the user documentation states; a run checks that none has.
    unsafe { Mmap::map(file) }
}

pub fn map_file(path: &Path) -> Result<Mmap> {
    map_open_file(&File::open(path).map_err(Error::io("open", path))?).map_err(Error::io("read", path))
}

/// Removes the pages of `range` from this process. A later access reads them from the file again.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(super) fn drop_pages(map: &Mmap, range: std::ops::Range<usize>) {
    if map.get(range.clone()).is_some() {
        // SAFETY: `range` is inside the map, which is a shared, read-only map of a file. A dropped page therefore
        // has the same content when it is loaded again.
        _ = unsafe {
            map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len())
        };
    }
}

/// Removes Rust's handler of SIGBUS, which reading a truncated mapped file raises. A handler that is installed later
/// would call it first, and it restores the default action, which ends the process before the cause is reported.
#[cfg(feature = "cli")]
#[allow(unsafe_code)]
pub fn reset_bus_error_handler() {
    static RESET: std::sync::Once = std::sync::Once::new();
    // SAFETY: the default action is valid for every signal. Rust's handler only reports a stack overflow.
    RESET.call_once(|| _ = unsafe { libc::signal(libc::SIGBUS, libc::SIG_DFL) });
}
