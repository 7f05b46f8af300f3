//! Messages and progress on standard error: a bar on a terminal, and otherwise a periodic log line.

use std::fmt::Display;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::base::option_name::format_flags;
use crate::base::parallel::lock;
use crate::{Error, Observer, Result};

const LOG_INTERVAL: Duration = Duration::from_secs(30);

pub struct Console {
    is_quiet: bool,
    is_terminal: bool,
    stage: Mutex<Option<Stage>>,
}

struct Stage {
    name: &'static str,
    /// Hidden without a terminal, but it still estimates the remaining time.
    bar: ProgressBar,
    last_log_time: Instant,
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// Ignores write errors, since a closed standard error must not fail a run.
fn print_line(message: &str) {
    _ = writeln!(io::stderr(), "{}", format_flags(message));
}

impl Console {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, is_terminal: io::stderr().is_terminal(), stage: Mutex::new(None) }
    }

    /// Clears the progress bar first.
    fn print_message(&self, message: &str) {
        lock(&self.stage).take();
        print_line(message);
    }

    pub fn print_error(&self, error: &dyn Display) {
        self.print_message(&format!("error: {error}."));
    }

    fn start_stage(&self, name: &'static str, total: u64) -> Stage {
        let template = match total {
            0 => "{msg} {spinner} {bytes} in {elapsed}",
            _ => "{msg} {wide_bar} {percent}%, {eta} left",
        };
        let bar = if self.is_terminal { ProgressBar::new(total) } else { ProgressBar::hidden() };
        bar.set_length(total);
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        Stage { name, bar: bar.with_message(name), last_log_time: Instant::now() }
    }
}

impl Observer for Console {
    fn warn(&self, message: &str) {
        self.print_message(&format!("Warning: {message}"));
    }

    fn note(&self, message: &str) {
        if !self.is_quiet {
            self.print_message(message);
        }
    }

    fn progress(&self, name: &'static str, done: u64, total: u64) {
        // A worker thread skips its update if another holds the lock.
        let (false, Ok(mut stage)) = (self.is_quiet, self.stage.try_lock()) else { return };
        stage.take_if(|stage| stage.name != name);
        let stage = stage.get_or_insert_with(|| self.start_stage(name, total));
        stage.bar.set_position(done);
        if !self.is_terminal && stage.last_log_time.elapsed() > LOG_INTERVAL {
            stage.last_log_time = Instant::now();
            print_line(&match (100 * done).checked_div(total) {
                Some(percent) => format!("{name}: {percent}%, about {} left", HumanDuration(stage.bar.eta())),
                None => format!("{name}: {} MB so far", done / 1_000_000),
            });
        }
    }
}

/// Copies `source` to standard output. A broken pipe, as from `head`, is not an error.
pub fn copy_to_stdout(source: io::Result<impl Read>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match source.and_then(|mut source| io::copy(&mut source, &mut stdout)).and_then(|_| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io("write to", "standard output".as_ref())(error))
        }
        _ => Ok(()),
    }
}
