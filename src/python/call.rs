//! Runs a request on other threads, while the calling thread forwards its events and checks for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crossbeam::channel::{RecvTimeoutError, bounded};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::de::DeserializeOwned;

use super::errors::{create_exception, format_keywords};
use super::keywords::KeywordConverter;
use super::results::Results;
use crate::Observer;
use crate::base::parallel::lock;
use crate::command::deserialize::OptionMap;
use crate::command::run::{CANCELLATION_TIMEOUT, Frontend, Invocation, Request, execute_request};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

enum Message {
    Note(String),
    Warning(String),
}

/// Holds a run's events until the calling thread forwards them, since only that thread calls into Python.
#[derive(Default)]
struct EventBuffer {
    messages: Mutex<Vec<Message>>,
    /// The arguments of the latest [`Observer::progress`].
    progress: Mutex<Option<(&'static str, u64, u64)>>,
}

impl Observer for EventBuffer {
    fn note(&self, message: &str) {
        lock(&self.messages).push(Message::Note(format_keywords(message)));
    }

    fn warn(&self, message: &str) {
        lock(&self.messages).push(Message::Warning(format_keywords(message)));
    }

    fn progress(&self, stage: &'static str, done: u64, total: u64) {
        *lock(&self.progress) = Some((stage, done, total));
    }
}

impl EventBuffer {
    /// Passes notes to `logging`, warnings to `warnings` and progress to `on_progress`, which may be `None`.
    /// Appends all messages to `notes`.
    fn forward_events(&self, on_progress: &Bound<'_, PyAny>, notes: &mut Vec<String>) -> PyResult<()> {
        let py = on_progress.py();
        let messages = std::mem::take(&mut *lock(&self.messages));
        for message in messages {
            match message {
                Message::Note(text) => {
                    py.import("logging")?
                        .call_method1("getLogger", ("genoscore",))?
                        .call_method1("info", (&text,))?;
                    notes.push(text);
                }
                Message::Warning(text) => {
                    py.import("warnings")?.call_method1("warn", (&text,))?;
                    notes.push(format!("Warning: {text}"));
                }
            }
        }
        let progress = lock(&self.progress).take().filter(|_| !on_progress.is_none());
        progress.map_or(Ok(()), |arguments| on_progress.call1(arguments).map(drop))
    }
}

pub fn call_command<R>(command: &'static str, keywords: &Bound<'_, PyDict>) -> PyResult<Results>
where
    R: Request + clap::Args + DeserializeOwned + Send + 'static,
{
    let py = keywords.py();
    let on_progress = keywords.call_method1("pop", ("progress", py.None()))?;
    let mut options = OptionMap::new::<Invocation<R>>();
    let arguments = KeywordConverter::new(keywords).convert_into(&mut options, command)?;
    let Invocation::<R> { request, common } = options.deserialize()?;
    request.validate()?;

    let thread_count = common.get_thread_count();
    let events = Arc::new(EventBuffer::default());
    let observer = events.clone();
    let task = move |is_cancelled: &(dyn Fn() -> bool + Sync)| {
        let frontend =
            Frontend { command, arguments, observer: &*observer, is_cancelled, retains_outputs: true };
        execute_request(&request, &common, frontend)
    };
    let mut notes = Vec::new();
    let result = run_interruptibly(py, task, || events.forward_events(&on_progress, &mut notes))?;
    match (!result.retained.is_empty()).then(|| Results::new(result.retained, notes, thread_count)) {
        Some(results) if result.failures.is_empty() => Ok(results),
        results => Err(create_exception(py, &result.failures, results)?),
    }
}

/// Waits for `task` without the GIL, and calls `poll` every [`POLL_INTERVAL`] and at the end. An exception from
/// `poll` or from a signal handler cancels the task.
fn run_interruptibly<T: Send + 'static>(
    py: Python<'_>,
    task: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> T + Send + 'static,
    mut poll: impl FnMut() -> PyResult<()>,
) -> PyResult<T> {
    let (sender, receiver) = bounded(1);
    let is_cancelled = Arc::new(AtomicBool::new(false));
    let flag = is_cancelled.clone();
    std::thread::Builder::new().spawn(move || _ = sender.send(task(&|| flag.load(Relaxed))))?;
    loop {
        let outcome = py.detach(|| receiver.recv_timeout(POLL_INTERVAL));
        if let Err(error) = py.check_signals().and_then(|()| poll()) {
            is_cancelled.store(true, Relaxed);
            _ = py.detach(|| receiver.recv_timeout(CANCELLATION_TIMEOUT));
            return Err(error);
        }
        match outcome {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Err(PyRuntimeError::new_err("genoscore panicked")),
        }
    }
}
