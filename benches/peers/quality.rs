//! `qc` beside `plink2 --freq --missing --hardy`.

use crate::harness::{Bench, Result};

const COHORTS: [(usize, usize); 2] = [(100_000, 100_000), (500_000, 10_000)];
/// The table and column of genoscore, then those of PLINK.
const COMPARED: [[&str; 4]; 5] = [
    ["afreq", "ALT_FREQS", "afreq", "ALT_FREQS"],
    ["variants.tsv", "N_MISSING", "vmiss", "MISSING_CT"],
    ["variants.tsv", "N_HET", "hardy", "HET_A1_CT"],
    ["variants.tsv", "HWE_P", "hardy", "P"],
    ["samples.tsv", "N_MISSING", "smiss", "MISSING_CT"],
];

pub fn run(bench: &Bench) -> Result<()> {
    let mut header = Some("\n| quality control | genoscore | plink2 | ratio | heap |\n|---|--:|--:|--:|--:|");
    for (sample_count, variant_count) in COHORTS {
        let variant_count = bench.scale_count(variant_count);
        let name = format!("qc {sample_count} x {variant_count}");
        if !bench.is_selected(&name) {
            continue;
        }
        let cohort = bench.simulate_cohort(sample_count, variant_count)?;
        let measurement = bench.measure_genoscore(&format!("qc --bfile {cohort}"))?;
        // With more threads than cores, PLINK computes on all of them while one reads.
        let threads = [bench.core_count, bench.core_count + 1].repeat(2).into_iter();
        let reports = format!("--bfile {cohort} --freq --missing --hardy --out peer");
        let peer_seconds = bench
            .measure_min_time("plink2", threads.map(|threads| format!("{reports} --threads {threads}")))?;
        for names in COMPARED {
            check_agreement(bench, names)?;
        }
        header.take().inspect(|header| println!("{header}"));
        let ratio = peer_seconds / measurement.seconds;
        let heap = measurement.heap_megabytes;
        println!(
            "| {name} | {:.2} s | {peer_seconds:.2} s | {ratio:.1}x | {heap:.0} MB |",
            measurement.seconds
        );
    }
    Ok(())
}

fn read_column(bench: &Bench, table: &str, name: &str) -> Result<Vec<f64>> {
    let rows = bench.read_rows(table)?;
    let index =
        rows[0].iter().position(|column_name| column_name == name).ok_or(format!("{table} has no {name}"))?;
    rows[1..].iter().map(|row| Ok(row[index].parse()?)).collect()
}

/// PLINK prints six digits.
fn check_agreement(bench: &Bench, [table, name, peer_table, peer_name]: [&str; 4]) -> Result<()> {
    let actual = read_column(bench, &format!("genoscore.{table}"), name)?;
    let expected = read_column(bench, &format!("peer.{peer_table}"), peer_name)?;
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() <= 2e-5 * b.abs() + 1e-300;
    match actual.iter().zip(&expected).position(|pair| !agree(pair)) {
        None if actual.len() == expected.len() => Ok(()),
        row => Err(format!("{name} of {table} differs from PLINK's, at row {row:?}").into()),
    }
}
