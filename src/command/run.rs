//! Executes a request on its own thread pool, and commits its outputs together with `run.json`.

mod context;
mod manifest;
mod options;
mod record;
mod resources;

use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use context::Destination;
pub use context::RunContext;
pub use options::CommonOptions;
pub use record::{JsonObject, format_json};
use record::{RecordingObserver, ResourceRecord, RunRecord};
use resources::detect_default_memory;
pub use resources::{build_thread_pool, create_temp_directory};
use tempfile::TempDir;

use super::usage::UsageError;
use crate::base::parallel::lock;
use crate::io::writer::{Outputs, RetainedOutput};
use crate::{Context, Error, Observer, Result, SimdLevel};

/// How long a front end waits for a cancelled run. One that is blocked on a pipe cannot observe the cancellation.
pub const CANCELLATION_TIMEOUT: Duration = Duration::from_secs(2);

/// The options of one command.
pub trait Request: Sync {
    /// Checks the combination of options, without reading any input. Call it before [`execute_request`].
    fn validate(&self) -> Result<(), UsageError> {
        Ok(())
    }

    /// Runs the command, and returns its uncommitted outputs.
    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs>;
}

/// A request with the options that all commands share.
#[derive(clap::Args, serde::Deserialize)]
pub struct Invocation<R: clap::Args> {
    #[command(flatten)]
    pub request: R,
    #[command(flatten)]
    pub common: CommonOptions,
}

/// The caller of a request.
pub struct Frontend<'a> {
    /// The command's name.
    pub command: &'a str,
    /// The equivalent command line, for `run.json`.
    pub arguments: Vec<String>,
    pub observer: &'a dyn Observer,
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
    /// Whether to return the outputs in memory. Otherwise, a run without a prefix prints its main output.
    pub retains_outputs: bool,
}

#[derive(Default)]
pub struct RunResult {
    /// The committed files.
    pub files: Vec<PathBuf>,
    /// The file that the front end should copy to standard output.
    pub stdout_path: Option<PathBuf>,
    /// The outputs, if [`Frontend::retains_outputs`] and the run committed them.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub retained: Vec<RetainedOutput>,
    pub failures: Vec<Error>,
    /// Holds the file at `stdout_path` until the result is dropped.
    temp_directory: Option<TempDir>,
}

pub fn execute_request(request: &dyn Request, common: &CommonOptions, frontend: Frontend<'_>) -> RunResult {
    let mut result = RunResult::default();
    let error = execute_into(&mut result, request, common, frontend).err();
    result.failures.extend(error);
    result
}

fn execute_into(
    result: &mut RunResult,
    request: &dyn Request,
    common: &CommonOptions,
    frontend: Frontend<'_>,
) -> Result<()> {
    let start_time = Instant::now();
    let pool = build_thread_pool(common.get_thread_count())?;
    let observer = RecordingObserver { observer: frontend.observer, events: Mutex::default() };
    let context = Context {
        level: SimdLevel::from_environment()?,
        memory: common.memory.map_or_else(detect_default_memory, |size| size.0),
        temp_dir: common.get_temp_directory(),
        observer: &observer,
        is_cancelled: frontend.is_cancelled,
    };
    let destination = match common.get_prefix() {
        Some(prefix) => Destination::Files { prefix, is_retained: frontend.retains_outputs },
        None if frontend.retains_outputs => Destination::Memory,
        None => {
            let directory = result.temp_directory.insert(create_temp_directory(&context.temp_dir)?);
            Destination::Stdout { prefix: directory.path().join("out") }
        }
    };
    let threads = pool.current_num_threads();
    let record = RunRecord {
        version: env!("CARGO_PKG_VERSION"),
        arguments: frontend.arguments,
        resources: ResourceRecord { threads, simd: context.level.name(), memory: context.memory },
        ..RunRecord::default()
    };
    let mut run = RunContext::new(&context, frontend.command, destination, record, start_time);
    let outcome = pool.install(|| {
        let mut outputs = request.run(&mut run)?;
        run.write_record(&mut outputs, std::mem::take(&mut lock(&observer.events)))?;
        context.check_cancelled()?;
        let stdout_path = run.get_stdout_suffix().map(|suffix| outputs.path(suffix));
        let retained = outputs.take_retained();
        result.files = outputs.commit()?;
        result.stdout_path = stdout_path;
        result.retained = retained;
        Ok(())
    });
    result.failures = run.failures;
    outcome
}
