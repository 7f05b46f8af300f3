//! Removes the temporary files of an interrupted run before the signal terminates the process.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

use signal_hook::consts::{SIGBUS, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, exit};

use super::console::Console;
use crate::command::run::CANCELLATION_TIMEOUT;
use crate::io::input::reset_bus_error_handler;
use crate::io::writer::get_temporary_prefix;

static RECEIVED_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Handles signals on a new thread. If that cannot start, signals keep their default action.
pub fn spawn_handler(temp_directories: [PathBuf; 2]) {
    reset_bus_error_handler();
    let handled = [SIGINT, SIGTERM, SIGBUS].into_iter().chain((!is_hangup_ignored()).then_some(SIGHUP));
    _ = std::thread::Builder::new().spawn(move || {
        let Some(signal) = Signals::new(handled).ok().and_then(|mut all| all.forever().next()) else { return };
        // After SIGBUS, the faulting thread retries its read until the process exits.
        if signal == SIGBUS {
            Console::new(true).print_error(
                &"a memory-mapped file was truncated, or could not be read, during the run. Check that nothing is \
                  writing to the genotype files, and run again",
            );
        } else {
            RECEIVED_SIGNAL.store(signal, Relaxed);
            std::thread::sleep(CANCELLATION_TIMEOUT);
        }
        for directory in &temp_directories {
            remove_temporary_files(directory);
        }
        reraise_if_received();
        exit(1);
    });
}

/// Whether SIGHUP is ignored, as under `nohup`. True if the disposition cannot be read.
fn is_hangup_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_none_or(|mask| mask >> (SIGHUP - 1) & 1 == 1)
}

fn remove_temporary_files(directory: &Path) {
    for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(get_temporary_prefix()) {
            _ = std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()));
        }
    }
}

pub fn is_received() -> bool {
    RECEIVED_SIGNAL.load(Relaxed) != 0
}

/// Terminates the process by the received signal, so that a shell or a scheduler sees the cause.
pub fn reraise_if_received() {
    if is_received() {
        _ = emulate_default_handler(RECEIVED_SIGNAL.load(Relaxed));
    }
}
