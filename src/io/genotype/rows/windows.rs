//! Processes a block's rows one window at a time. If the cohort exceeds the page cache, the next window is
//! prefetched while one is in use and each is evicted afterwards, so the disk stays busy and pages are reused.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::GenotypeRows;

/// Returns the size of a window that is evicted after use. With larger windows, a hypervisor reclaims the
/// freed memory before it is reused, which costs more than the disk reads.
pub fn get_streaming_window_bytes() -> usize {
    rayon::current_num_threads().saturating_mul(1 << 26).min(1 << 30)
}

pub struct RowWindows<'a> {
    rows: &'a dyn GenotypeRows,
    /// Each window's variant indices, ascending.
    pub variants: Vec<&'a [u32]>,
    exceeds_page_cache: bool,
}

impl<'a> RowWindows<'a> {
    /// Splits `variants` into windows of `size` variants.
    pub fn new(
        rows: &'a dyn GenotypeRows,
        variants: &'a [u32],
        size: usize,
        exceeds_page_cache: bool,
    ) -> Self {
        Self { rows, variants: variants.chunks(size.max(1)).collect(), exceeds_page_cache }
    }

    /// Runs `task`, which must be the last reader of the window with index `window`.
    pub fn process_window<T>(&self, window: usize, task: impl FnOnce() -> T) -> T {
        if !self.exceeds_page_cache {
            return task();
        }
        let get_bounds = |variants: &[u32]| (variants[0] as usize, variants[variants.len() - 1] as usize);
        let next = self.variants.get(window + 1).and_then(|variants| {
            let (first, last) = get_bounds(variants);
            self.rows.get_mapped_range(first, last).filter(|_| last - first < 2 * variants.len())
        });
        let is_done = AtomicBool::new(false);
        let result = std::thread::scope(|scope| {
            // Prefetching only blocks on the disk, so it runs outside the pool. A failed spawn is harmless.
            if let Some(next) = &next {
                let prefetch = || next.prefetch_pages(|| is_done.load(Relaxed));
                _ = std::thread::Builder::new().spawn_scoped(scope, prefetch);
            }
            let result = task();
            is_done.store(true, Relaxed);
            result
        });
        let (first, last) = get_bounds(self.variants[window]);
        if let Some(range) = self.rows.get_mapped_range(first, last) {
            range.evict_pages();
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Context;
    use crate::io::genotype::{Cohort, CohortOptions, GenotypeBlock};

    #[test]
    fn process_window_preserves_rows_after_eviction() {
        let context = Context::default();
        let file = std::fs::read("examples/cohort.bed").unwrap();
        let mut cohort = Cohort::open(&["examples/cohort.bed"], CohortOptions::default(), &context).unwrap();
        let row_bytes = cohort.samples().len().div_ceil(4);
        let mut actual = Vec::new();
        let visit = |GenotypeBlock { variants, rows, .. }| {
            let variants = Vec::from_iter(0..variants.len() as u32);
            let windows = RowWindows::new(&*rows, &variants, 100, true);
            for (window, expected) in file[3..].chunks(100 * row_bytes).enumerate() {
                let first = 100 * window;
                let range = rows.get_mapped_range(first, first + windows.variants[window].len() - 1).unwrap();
                assert_eq!(windows.process_window(window, || range.as_bytes().to_vec()), expected);
                actual.extend_from_slice(range.as_bytes());
            }
            Ok(())
        };
        cohort.read_blocks(&|_| true, &context, visit).unwrap();
        assert_eq!(actual, file[3..]);
    }
}
