//! The `genoscore` command.

/// Faults in huge pages, where the system allocator spends much of a short run in small ones.
#[cfg(not(feature = "python"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    genoscore::cli::main(std::env::args_os().collect()).into()
}
