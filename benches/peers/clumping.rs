//! `clump` and `grid` beside `plink1.9 --clump`.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};

use crate::harness::{Bench, Result};

/// Samples, variants, and whether the targets apply.
const COHORTS: [(usize, usize, bool); 2] = [(100_000, 100_000, true), (12_345, 300_000, false)];

pub fn run(bench: &Bench) -> Result<()> {
    for (sample_count, variant_count, has_targets) in COHORTS {
        let variant_count = bench.scale_count(variant_count);
        if !bench.is_selected(&format!("clump grid {sample_count} x {variant_count}")) {
            continue;
        }
        let prefix = bench.simulate_cohort(sample_count, variant_count)?;
        write_covariates_and_set(bench, &prefix)?;
        let clump = format!(
            "--bfile {prefix} --clump {prefix}.gwas.tsv --clump-p1 1 --clump-p2 1 --clump-r2 0.1 --clump-kb 250 --out peer"
        );
        let peer_seconds = bench.measure_min_time("plink1.9", vec![clump; 2])?;

        println!(
            "\n| {sample_count} x {variant_count}; plink1.9 clumps in {peer_seconds:.2} s | genoscore | ratio | target | heap |\n|---|--:|--:|--:|--:|"
        );
        let six_models = "grid --pheno-name CASE --covar covariates --priority set";
        for (name, command, target) in [
            ("`clump --r2-method haplotype`", "clump --r2-method haplotype", "-"),
            ("`clump`", "clump", "12x"),
            (
                "`grid --thresholds fine --correction none`",
                "grid --pheno-name Y --thresholds fine --correction none",
                "6.5x",
            ),
            ("`grid`, six models, binary trait, 10 covariates", six_models, "twice the row above"),
        ] {
            let pheno = if command.starts_with("grid") {
                format!("--pheno {prefix}.pheno.tsv")
            } else {
                String::new()
            };
            let measurement = bench.measure_genoscore(&format!(
                "{command} {pheno} --geno {prefix} --gwas {prefix}.gwas.tsv --kb 250"
            ))?;
            if command.ends_with("haplotype") {
                check_agreement(bench)?;
            }
            let seconds = measurement.seconds;
            let target = if has_targets { target } else { "-" };
            println!(
                "| {name} | {seconds:.2} s | {:.1}x | {target} | {:.0} MB |",
                peer_seconds / seconds,
                measurement.heap_megabytes
            );
        }
    }
    Ok(())
}

/// Writes ten random covariates, and every twentieth variant as a priority set.
fn write_covariates_and_set(bench: &Bench, prefix: &str) -> Result<()> {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let mut text = (0..10).fold("IID".to_owned(), |header, column| format!("{header}\tC{column}"));
    for sample in bench.read_rows(&format!("{prefix}.fam"))? {
        write!(text, "\n{}", sample[1])?;
        for _ in 0..10 {
            write!(text, "\t{:.5}", random.random::<f64>())?;
        }
    }
    std::fs::write(bench.path("covariates"), text + "\n")?;
    let set: String = bench
        .read_rows(&format!("{prefix}.bim"))?
        .iter()
        .step_by(20)
        .map(|row| format!("{}\n", row[1]))
        .collect();
    Ok(std::fs::write(bench.path("set"), set)?)
}

/// PLINK reads every p-value below about 1e-308 as 0, so it may pick another index in those clumps.
fn check_agreement(bench: &Bench) -> Result<()> {
    let indices = |name| -> Result<std::collections::HashSet<String>> {
        Ok(bench.read_rows(name)?.into_iter().skip(1).filter_map(|row| row.into_iter().nth(2)).collect())
    };
    let actual = indices("genoscore.clumps.tsv")?;
    let expected = indices("peer.clumped")?;
    let underflows = bench
        .read_rows("genoscore.clumps.tsv")?
        .iter()
        .filter(|row| row[3].parse().is_ok_and(|p: f64| p < 1e-300))
        .count();
    match actual.symmetric_difference(&expected).count() {
        mismatch_count if mismatch_count <= 6 * underflows => Ok(()),
        mismatch_count => {
            Err(format!("genoscore and plink1.9 differ in {mismatch_count} index variants").into())
        }
    }
}
