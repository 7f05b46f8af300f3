//! A cohort larger than memory, beside reading its file from the disk and doing nothing with it.

use std::fs::File;
use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;

use crate::harness::{Bench, Result};

pub fn run(bench: &Bench) -> Result<()> {
    if !bench.is_requested("disk") {
        return Ok(());
    }
    let variant_count = bench.scale_count(200_000);
    let prefix = bench.simulate_cohort(500_000, variant_count)?;
    let gigabytes = bench.path(&format!("{prefix}.bed")).metadata()?.len() as f64 / 1e9;
    let read = |flags: &str| bench.run("dd", &format!("if={prefix}.bed of=/dev/null {flags}"));
    let evict = || read("iflag=nocache count=0");

    println!(
        "\n| 500000 x {variant_count}, {gigabytes:.0} GB | time | GB/s | proportion | heap |\n|---|--:|--:|--:|--:|"
    );
    let mut fastest = f64::INFINITY;
    for flags in ["bs=4M", "bs=16M iflag=direct"] {
        let seconds = evict().and_then(|_| read(flags))?.min(evict().and_then(|_| read(flags))?);
        fastest = fastest.min(seconds);
        println!("| `dd {flags}` | {seconds:.1} s | {:.2} | | |", gigabytes / seconds);
    }
    let touch = || evict().and_then(|_| touch_pages(&bench.path(&format!("{prefix}.bed"))));
    let seconds = touch()?.min(touch()?);
    fastest = fastest.min(seconds);
    println!("| mapping it, and touching each page | {seconds:.1} s | {:.2} | | |", gigabytes / seconds);
    let weights = format!("--weights {prefix}.weights.tsv --ambiguous keep");
    for (command, options) in [("score", &*weights), ("score", &weights), ("qc", "")] {
        let run =
            evict().and_then(|_| bench.run_sampling_heap(&format!("{command} --geno {prefix} {options}")))?;
        let rate = gigabytes / run.seconds;
        let percent = 100.0 * fastest / run.seconds;
        println!(
            "| `{command}` | {:.1} s | {rate:.2} | {percent:.0}% | {:.0} MB |",
            run.seconds, run.heap_megabytes
        );
    }
    Ok(())
}

/// Reads a byte of each page on all cores, and drops each chunk from the cache after it. That can beat `dd`.
#[allow(unsafe_code)]
fn touch_pages(path: &Path) -> Result<f64> {
    const CHUNK_BYTES: u64 = 1 << 25;
    let file = File::open(path)?;
    let started = Instant::now();
    let size = file.metadata()?.len();
    (0..size.div_ceil(CHUNK_BYTES)).into_par_iter().try_for_each(|chunk_index| -> std::io::Result<()> {
        let start = chunk_index * CHUNK_BYTES;
        let length = CHUNK_BYTES.min(size - chunk_index * CHUNK_BYTES);
        // SAFETY: the file is private to the benchmark, and nothing writes to it.
        let map = unsafe { memmap2::MmapOptions::new().offset(start).len(length as usize).map(&file) }?;
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage)?;
        for &byte in map.iter().step_by(4096) {
            _ = std::hint::black_box(byte);
        }
        drop(map);
        #[cfg(target_os = "linux")]
        rustix::fs::fadvise(&file, start, std::num::NonZero::new(length), rustix::fs::Advice::DontNeed)?;
        Ok(())
    })?;
    Ok(started.elapsed().as_secs_f64())
}
