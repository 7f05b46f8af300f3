//! The resources, observer and cancellation of a run.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::base::simd_level::SimdLevel;
use crate::{Error, Result};

/// Receives the messages and progress of a run. The library itself never prints.
pub trait Observer: Sync {
    /// Reports a fact that the user should see, such as the column taken as the effect allele.
    fn note(&self, _message: &str) {}

    /// Reports a reason to doubt a result, or unused input. The default calls [`Self::note`].
    fn warn(&self, message: &str) {
        self.note(message);
    }

    /// Reports that `done` of `total` units of `stage` are complete. `total` is 0 if it is unknown.
    fn progress(&self, _stage: &'static str, _done: u64, _total: u64) {}

    /// Reports that the quality filter with the option name `filter` removed `removed` of `tested` samples or variants.
    fn filtered(&self, _filter: &'static str, _removed: u64, _tested: u64) {}
}

/// An observer that ignores everything.
impl Observer for () {}

/// The resources of a run. Threads come from the current rayon pool, so call from [`rayon::ThreadPool::install`]
/// to use your own.
#[derive(Clone)]
pub struct Context<'a> {
    /// The instruction set of the kernels.
    pub level: SimdLevel,
    /// The memory limit in bytes. Work that exceeds it is split into passes, or refused.
    pub memory: u64,
    /// The directory for spooled genotypes and spilled scores.
    pub temp_dir: PathBuf,
    /// The receiver of messages and progress.
    pub observer: &'a dyn Observer,
    /// Polled many times a second, from any thread. Once it returns `true`, the run ends with [`Error::Cancelled`].
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self {
            level: SimdLevel::detect_best(),
            memory: u64::MAX,
            temp_dir: std::env::temp_dir(),
            observer: &(),
            is_cancelled: &|| false,
        }
    }
}

/// Is called with the number of units of work just started, and fails if the run is cancelled.
pub(crate) type ProgressCallback<'a> = &'a (dyn Fn(usize) -> Result<()> + Sync);

impl Context<'_> {
    /// Fails if the run is cancelled.
    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if (self.is_cancelled)() { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Reports progress to the observer, and fails if the run is cancelled.
    pub(crate) fn report_progress(&self, stage: &'static str, done: u64, total: u64) -> Result<()> {
        self.observer.progress(stage, done, total);
        self.check_cancelled()
    }

    /// Returns a [`ProgressCallback`] that accumulates the units of stage `name` from all threads.
    pub(crate) fn create_stage_callback(
        &self,
        name: &'static str,
        total: usize,
    ) -> impl Fn(usize) -> Result<()> + Sync {
        let done = AtomicUsize::new(0);
        move |count| self.report_progress(name, (done.fetch_add(count, Relaxed) + count) as u64, total as u64)
    }
}
