//! Prefetching and eviction of the pages of mapped files. Advice to the kernel applies only on Linux.

use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;

/// Makes the kernel read uncached parts of `map` megabytes at a time, which saturates a fast disk.
pub fn advise_huge_pages(map: &Mmap) {
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    #[cfg(not(target_os = "linux"))]
    let _ = map;
}

/// Whether `byte_count` bytes exceed the page cache. The limit is the machine's memory, because jobs share the cache.
pub fn exceeds_page_cache(byte_count: f64) -> bool {
    #[cfg(target_os = "linux")]
    let memory_bytes = {
        let system = rustix::system::sysinfo();
        system.totalram as f64 * f64::from(system.mem_unit)
    };
    #[cfg(not(target_os = "linux"))]
    let memory_bytes = f64::INFINITY;
    byte_count > 0.9 * memory_bytes
}

/// A byte range of a mapped file.
pub struct MappedRange<'a> {
    pub map: &'a Mmap,
    pub path: &'a Path,
    pub byte_range: Range<usize>,
}

impl MappedRange<'_> {
    pub fn as_bytes(&self) -> &[u8] {
        self.map.get(self.byte_range.clone()).unwrap_or_default()
    }

    /// Loads the range from disk, until `should_stop` returns `true`.
    pub fn prefetch_pages(&self, should_stop: impl Fn() -> bool) {
        for &byte in self.as_bytes().iter().step_by(1 << 16).take_while(|_| !should_stop()) {
            std::hint::black_box(byte);
        }
    }

    /// Removes the range from this process and from the page cache. It remains readable, from disk.
    pub fn evict_pages(&self) {
        #[cfg(target_os = "linux")]
        if let Some(length) = std::num::NonZero::new(self.as_bytes().len() as u64) {
            use rustix::fs::{Advice, fadvise};
            super::mapped::drop_pages(self.map, self.byte_range.clone());
            if let Ok(file) = std::fs::File::open(self.path) {
                _ = fadvise(file, self.byte_range.start as u64, Some(length), Advice::DontNeed);
            }
        }
    }
}
