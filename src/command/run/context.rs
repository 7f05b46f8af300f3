//! The state of a running command.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Serialize;

use super::manifest::{Manifest, check_conflicts};
use super::record::{EventRecord, InputRecord, RunRecord, format_json};
use crate::base::option_name::format_flags;
use crate::io::writer::Outputs;
use crate::{Context, Error, Fault, Result};

/// Where the outputs go.
pub enum Destination<'a> {
    Files {
        prefix: &'a Path,
        is_retained: bool,
    },
    Memory,
    /// Temporary files, one of which the front end prints.
    Stdout {
        prefix: PathBuf,
    },
}

pub struct RunContext<'a> {
    pub context: &'a Context<'a>,
    /// The command that owns the outputs. `merge` takes that of its shards. A shard is `partial`, so that it
    /// neither conflicts with its command's tables nor makes them stale.
    pub command: &'a str,
    /// The suffix of the output to print if there is no prefix. Without one, the command requires a prefix.
    pub stdout_suffix: Option<&'static str>,
    /// Errors that fail the run, although its other results are still written.
    pub failures: Vec<Error>,
    destination: Destination<'a>,
    /// Whether the command's earlier outputs are kept, because this run failed to replace them.
    keeps_stale_outputs: bool,
    record: RunRecord,
    start_time: Instant,
    step_start_time: Instant,
}

impl<'a> RunContext<'a> {
    pub(super) fn new(
        context: &'a Context<'a>,
        command: &'a str,
        destination: Destination<'a>,
        record: RunRecord,
        start_time: Instant,
    ) -> Self {
        Self {
            context,
            command,
            stdout_suffix: None,
            failures: Vec::new(),
            destination,
            keeps_stale_outputs: false,
            record,
            start_time,
            step_start_time: start_time,
        }
    }

    pub fn note(&self, message: impl AsRef<str>) {
        self.context.observer.note(message.as_ref());
    }

    pub fn warn(&self, message: impl AsRef<str>) {
        self.context.observer.warn(message.as_ref());
    }

    /// Adds a section to `run.json`.
    pub fn record(&mut self, key: &str, section: impl Serialize) {
        self.record.sections.insert(key, section);
    }

    /// Records the time since the previous step ended.
    pub fn end_step(&mut self, name: &str) {
        let start_time = std::mem::replace(&mut self.step_start_time, Instant::now());
        self.record.seconds.insert(name, start_time.elapsed().as_micros() as f64 / 1e6);
    }

    /// Starts the outputs, and records the input files, which no output may replace.
    pub fn create_outputs<const N: usize>(&mut self, inputs: [Vec<&Path>; N]) -> Result<Outputs> {
        let inputs = inputs.concat();
        self.record("inputs", Vec::from_iter(inputs.iter().copied().map(InputRecord::new)));
        let mut outputs = match &self.destination {
            Destination::Memory => return Ok(Outputs::in_memory(inputs)),
            Destination::Stdout { .. } if self.stdout_suffix.is_none() => {
                let problem = "this command writes several files, so it cannot print to standard output";
                return Err(Fault::new(problem, "Set `out` to a path prefix").into());
            }
            Destination::Stdout { prefix } => return Ok(Outputs::new(prefix, inputs)?.without_sync()),
            Destination::Files { prefix, is_retained: true } => {
                Outputs::new(prefix, inputs)?.with_retained_content()
            }
            Destination::Files { prefix, .. } => Outputs::new(prefix, inputs)?,
        };
        // These commands write files with the suffixes of a user's own data, and the demo has a default prefix.
        if matches!(self.command, "simulate" | "demo") {
            let suffixes = Manifest::read(&outputs).list_replaceable(self.command, self.command == "demo");
            outputs.protect_existing_files(suffixes);
            outputs.check_replaceable("run.json")?;
        }
        check_conflicts(&outputs, self.command)?;
        Ok(outputs)
    }

    /// For a failed run that writes its diagnostics, but not its main output, `main_suffix`.
    pub fn keep_stale_outputs(&mut self, outputs: &Outputs, main_suffix: &str) {
        self.keeps_stale_outputs = true;
        self.stdout_suffix = None;
        let path = outputs.path(main_suffix);
        if self.has_prefix() && path.exists() {
            self.warn(format!("{} is from an earlier run.", path.display()));
        }
    }

    fn has_prefix(&self) -> bool {
        !matches!(self.destination, Destination::Memory)
    }

    pub(super) fn get_stdout_suffix(&self) -> Option<&'static str> {
        self.stdout_suffix.filter(|_| matches!(self.destination, Destination::Stdout { .. }))
    }

    /// Completes the record, and writes it as `run.json`.
    pub(super) fn write_record(&mut self, outputs: &mut Outputs, events: EventRecord) -> Result<()> {
        self.end_step("write");
        self.step_start_time = self.start_time;
        self.end_step("total");
        self.record.events = events;
        self.record.errors = self.failures.iter().map(|error| format_flags(&error.to_string())).collect();
        self.record.command = self.command.to_owned();
        if self.has_prefix() {
            self.record.outputs =
                Manifest::read(outputs).update(outputs, self.command, !self.keeps_stale_outputs);
        }
        outputs.write("run.json", format_json(&self.record).as_bytes())
    }
}
