//! An order-preserving parallel pipeline, and a pool of reusable buffers.

use std::collections::BTreeMap;
use std::mem::DropGuard;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crossbeam::queue::SegQueue;
use crossbeam::utils::CachePadded;

use crate::Result;

/// Locks a mutex. Poison is ignored, because rayon re-raises the panic that caused it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reusable buffers.
pub struct BufferPool<T> {
    shared: SegQueue<T>,
    /// One stack for each thread of the rayon pool.
    local: Vec<CachePadded<Mutex<Vec<T>>>>,
}

impl<T> Default for BufferPool<T> {
    fn default() -> Self {
        let local = (0..rayon::current_num_threads()).map(|_| CachePadded::default()).collect();
        Self { shared: SegQueue::new(), local }
    }
}

impl<T: Default> BufferPool<T> {
    /// Takes a buffer, which any thread may return with [`Self::put`].
    pub fn take(&self) -> T {
        self.shared.pop().unwrap_or_default()
    }

    pub fn put(&self, value: T) {
        self.shared.push(value);
    }

    /// Calls `task` with the buffer that this thread used last, which may still be in its cache.
    pub fn with_buffer<R>(&self, task: impl FnOnce(&mut T) -> R) -> R {
        let stack = &self.local[rayon::current_thread_index().unwrap_or(0) % self.local.len()];
        let last_used = lock(stack).pop();
        let mut value = last_used.unwrap_or_default();
        let result = task(&mut value);
        lock(stack).push(value);
        result
    }

    pub fn into_values(self) -> impl Iterator<Item = T> {
        let local = self.local.into_iter().flat_map(|stack| std::mem::take(&mut *lock(&stack)));
        self.shared.into_iter().chain(local)
    }
}

struct ReorderQueue<T> {
    ready: BTreeMap<usize, Result<T>>,
    next_index: usize,
    in_flight_count: usize,
    outcome: Result<()>,
    is_stopped: bool,
}

/// Applies `work` to `items` on all threads, and passes the results to `sink` in input order.
///
/// At most about two results per thread are buffered. The returned error is the first in input order. `items`,
/// `work` and `sink` must not use rayon: a worker could then steal a job that waits for it, and deadlock.
pub fn map_in_order<I, T: Send>(
    items: impl Iterator<Item = Result<I>> + Send,
    work: impl Fn(I) -> Result<T> + Sync,
    sink: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let thread_count = rayon::current_num_threads();
    let source = Mutex::new(items.fuse().enumerate());
    let sink = Mutex::new(sink);
    let queue = Mutex::new(ReorderQueue {
        ready: BTreeMap::new(),
        next_index: 0,
        in_flight_count: 0,
        outcome: Ok(()),
        is_stopped: false,
    });
    let has_capacity = Condvar::new();
    let is_full = |state: &mut ReorderQueue<T>| !state.is_stopped && state.in_flight_count > 2 * thread_count;

    let worker = || {
        // Wakes the waiting workers when one exits, even by a panic.
        let _stop = DropGuard::new((), |()| {
            lock(&queue).is_stopped = true;
            has_capacity.notify_all();
        });
        loop {
            let mut state =
                has_capacity.wait_while(lock(&queue), is_full).unwrap_or_else(PoisonError::into_inner);
            if state.is_stopped {
                return;
            }
            state.in_flight_count += 1;
            drop(state);

            let Some((index, item)) = lock(&source).next() else { return };
            let result = item.and_then(&work);

            state = lock(&queue);
            state.ready.insert(index, result);
            // `next_index` advances only after `sink` returns, so one worker drains the queue at a time.
            while let (next_index, Ok(())) = (state.next_index, &state.outcome)
                && let Some(result) = state.ready.remove(&next_index)
            {
                drop(state);
                let outcome = result.and_then(&mut *lock(&sink));
                state = lock(&queue);
                state.is_stopped |= outcome.is_err();
                state.outcome = outcome;
                state.next_index += 1;
                state.in_flight_count -= 1;
                has_capacity.notify_all();
            }
        }
    };
    rayon::scope(|scope| {
        for _ in 1..thread_count {
            scope.spawn(|_| worker());
        }
        worker();
    });
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).outcome
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Fault;

    fn run_on_eight_threads<T: Send>(task: impl FnOnce() -> T + Send) -> T {
        rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap().install(task)
    }

    #[test]
    fn map_in_order_preserves_order() {
        let mut actual = Vec::new();
        let sink = |n| {
            actual.push(n);
            Ok(())
        };
        run_on_eight_threads(|| map_in_order((0..5000).map(Ok), |n| Ok(n * 2), sink)).unwrap();
        assert_eq!(actual, (0..5000).map(|n| n * 2).collect::<Vec<_>>());
    }

    #[test]
    fn map_in_order_stops_at_first_error() {
        let work = |n: u64| if n < 100 { Ok(()) } else { Err(Fault::new(n.to_string(), "stop").into()) };
        let error = run_on_eight_threads(|| map_in_order((0..).map(Ok), work, Ok)).unwrap_err();
        assert_eq!(error.to_string(), "100. stop");
    }
}
