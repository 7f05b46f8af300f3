//! `weights`: `ldpred-auto` beside bigsnpr, and `eb` beside the reading of its file.
//!
//! `GENOSCORE_RSCRIPT` names the Rscript of an R that has bigsnpr.

use crate::harness::{Bench, Result};

const KILOBASES: u32 = 250;
const CHAINS: u32 = 30;

pub fn run(bench: &Bench) -> Result<()> {
    if bench.is_selected("weights eb") {
        time_empirical_bayes(bench)?;
    }
    if bench.is_selected("weights ldpred-auto") {
        time_ldpred_auto(bench)?;
    }
    Ok(())
}

fn time_empirical_bayes(bench: &Bench) -> Result<()> {
    let variant_count = bench.scale_count(10_000_000);
    let prefix = bench.simulate_cohort(8, variant_count)?;
    println!(
        "\n| {variant_count} rows | whole run | of which reading | ratio | target | heap |\n|---|--:|--:|--:|--:|--:|"
    );
    for (method, target) in [("eb", "2x"), ("tweedie", "-")] {
        let measurement =
            bench.measure_genoscore(&format!("weights --method {method} --gwas {prefix}.gwas.tsv"))?;
        // Both times are the last run's.
        let record: serde_json::Value =
            serde_json::from_slice(&std::fs::read(bench.path("genoscore.run.json"))?)?;
        let seconds = |step: &str| record["seconds"][step].as_f64().ok_or("run.json lacks a time");
        let total = seconds("total")?;
        let read = seconds("read")?;
        println!(
            "| `{method}` | {total:.2} s | {read:.2} s | {:.2}x | {target} | {:.0} MB |",
            total / read,
            measurement.heap_megabytes
        );
    }
    Ok(())
}

fn time_ldpred_auto(bench: &Bench) -> Result<()> {
    let sample_count = 5000;
    let variant_count = bench.scale_count(100_000);
    let prefix = bench.simulate_cohort(sample_count, variant_count)?;
    let measurement = bench.measure_genoscore(&format!(
        "weights --method ldpred-auto --gwas {prefix}.gwas.tsv --ld {prefix} --kb {KILOBASES} --chains {CHAINS}"
    ))?;
    std::fs::write(bench.path("ldpred.R"), include_str!("../../tests/oracles/ldpred.R"))?;
    let peer_seconds = bench.run(
        &std::env::var("GENOSCORE_RSCRIPT").unwrap_or("Rscript".to_owned()),
        &format!("ldpred.R {prefix} {prefix}.gwas.tsv {KILOBASES} {CHAINS} {} peer auto", bench.core_count),
    )?;

    let r2_value = measure_r2(bench, &prefix, "genoscore")?;
    let peer_r2 = measure_r2(bench, &prefix, "peer")?;
    println!(
        "\n| {sample_count} x {variant_count}, {KILOBASES} kb, {CHAINS} chains | time | R2 | ratio | target | heap |\n|---|--:|--:|--:|--:|--:|"
    );
    println!("| bigsnpr | {peer_seconds:.1} s | {peer_r2:.4} | | | |");
    println!(
        "| `ldpred-auto` | {:.2} s | {r2_value:.4} | {:.1}x | 10x | {:.0} MB |",
        measurement.seconds,
        peer_seconds / measurement.seconds,
        measurement.heap_megabytes
    );
    if r2_value < peer_r2 - 0.005 { Err("genoscore is less accurate than bigsnpr".into()) } else { Ok(()) }
}

/// Returns the R2 of the weights file with the prefix `weights`.
fn measure_r2(bench: &Bench, cohort: &str, weights: &str) -> Result<f64> {
    let genoscore =
        |arguments: String| bench.run(env!("CARGO_BIN_EXE_genoscore"), &format!("{arguments} --out check"));
    genoscore(format!("score --geno {cohort} --weights {weights}.weights.tsv"))?;
    genoscore(format!("evaluate --scores check.scores.tsv --pheno {cohort}.pheno.tsv --pheno-name Y"))?;
    let rows = bench.read_rows("check.metrics.tsv")?;
    let column = rows[0].iter().position(|name| name == "R2").ok_or("metrics.tsv has no R2")?;
    Ok(rows[1][column].parse()?)
}
