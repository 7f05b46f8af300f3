//! `gwas` beside `plink2 --glm`, the time of `compare`, and its `stack` beside the best single method.

use std::collections::BTreeMap;
use std::fmt::Write;

use rand::{RngExt, SeedableRng};

use crate::harness::{Bench, Result};

const GENOSCORE: &str = env!("CARGO_BIN_EXE_genoscore");
/// Samples, variants, and missing-call rate. PLINK is much faster on variants that have none.
const COHORTS: [(usize, usize, f64); 3] =
    [(100_000, 5000, 0.005), (100_000, 5000, 0.0), (3000, 100_000, 0.005)];

pub fn run(bench: &Bench) -> Result<()> {
    time_scans(bench)?;
    time_comparisons(bench)?;
    evaluate_stacking(bench)
}

fn time_scans(bench: &Bench) -> Result<()> {
    for (sample_count, variant_count, missing_rate) in COHORTS {
        let variant_count = bench.scale_count(variant_count);
        let name = format!("gwas {sample_count} x {variant_count}, {}% missing", 100.0 * missing_rate);
        if !bench.is_selected(&name) {
            continue;
        }
        let design =
            format!("--samples {sample_count} --variants {variant_count} --missing-rate {missing_rate}");
        bench.run(GENOSCORE, &format!("simulate {design} --out scanned"))?;
        write_covariates(bench)?;
        println!("\n| {name} | genoscore | plink2 | ratio | heap |\n|---|--:|--:|--:|--:|");
        for (model, phenotype, suffix) in [("linear", "Y", "linear"), ("logistic", "CASE", "logistic.hybrid")]
        {
            for (covariates, covar) in [("no", ""), ("10", "--covar scanned.covariates")] {
                let common_options =
                    format!("--bfile scanned --pheno scanned.pheno.tsv --pheno-name {phenotype} {covar}");
                let measurement = bench.measure_genoscore(&format!("gwas {common_options}"))?;
                let glm = format!(
                    "{common_options} --1 --glm allow-no-covars hide-covar omit-ref cols=+beta --out peer"
                );
                // With more threads than cores, PLINK computes on all of them while one reads.
                let threads = [bench.core_count, bench.core_count + 1];
                let peer = bench.measure_min_time(
                    "plink2",
                    threads.map(|threads| format!("{glm} --threads {threads}")),
                )?;
                check_agreement(bench, &format!("peer.{phenotype}.glm.{suffix}"))?;
                println!(
                    "| {model}, {covariates} covariates | {:.2} s | {peer:.2} s | {:.1}x | {:.0} MB |",
                    measurement.seconds,
                    peer / measurement.seconds,
                    measurement.heap_megabytes
                );
            }
        }
    }
    Ok(())
}

/// Writes ten covariates, of which the first is correlated with the trait.
fn write_covariates(bench: &Bench) -> Result<()> {
    let mut random = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let mut text = (0..10).fold("FID\tIID".to_owned(), |header, column| format!("{header}\tC{column}"));
    for row in &bench.read_rows("scanned.pheno.tsv")?[1..] {
        write!(
            text,
            "\n{}\t{}\t{:.5}",
            row[0],
            row[1],
            0.1 * row[2].parse::<f64>()? + random.random::<f64>()
        )?;
        for _ in 1..10 {
            write!(text, "\t{:.5}", random.random::<f64>())?;
        }
    }
    Ok(std::fs::write(bench.path("scanned.covariates"), text + "\n")?)
}

/// Both tables end in beta, its error, their ratio, p and a note.
fn check_agreement(bench: &Bench, peer: &str) -> Result<()> {
    for (row_fields, peer) in
        bench.read_rows("genoscore.gwas.tsv")?.iter().zip(&bench.read_rows(peer)?).skip(1)
    {
        let statistic = |row: &[String]| row[row.len() - 3].parse::<f64>();
        if peer[peer.len() - 1] == "." {
            let actual = statistic(row_fields)?;
            let expected = statistic(peer)?;
            if (actual - expected).abs() > 0.01 * expected.abs().max(1.0) {
                return Err(
                    format!("at {}, genoscore has {actual} and plink2 {expected}", row_fields[2]).into()
                );
            }
        }
    }
    Ok(())
}

fn time_comparisons(bench: &Bench) -> Result<()> {
    for (sample_count, variant_count) in [(3000, 20_000), (20_000, 100_000)] {
        let name = format!("compare {sample_count} x {}", bench.scale_count(variant_count));
        if !bench.is_selected(&name) {
            continue;
        }
        let prefix = bench.simulate_cohort(sample_count, bench.scale_count(variant_count))?;
        println!("\n| {name} | genoscore | heap |\n|---|--:|--:|");
        let command = format!("compare --geno {prefix} --pheno {prefix}.pheno.tsv");
        let gwas = format!("--gwas {prefix}.gwas.tsv");
        for (row, gwas) in [("with `--gwas`", gwas.as_str()), ("without", "")] {
            let measurement = bench.measure_genoscore(&format!("{command} --pheno-name CASE {gwas}"))?;
            println!("| {row} | {:.2} s | {:.0} MB |", measurement.seconds, measurement.heap_megabytes);
        }
    }
    Ok(())
}

/// Each replicate is tuned on some samples and measured on 10,000 others. The stack is compared with the single
/// method that turns out best on those, which no user could have known.
fn evaluate_stacking(bench: &Bench) -> Result<()> {
    const SEED_COUNT: usize = 10;
    const TEST_SAMPLE_COUNT: usize = 10_000;
    if !bench.is_selected("stack") {
        return Ok(());
    }
    bench.remove_outputs()?;
    println!(
        "\n| GWAS | Tuned on | Causal | `1d-none` | Best single | Most often | `stack` | Difference (SE) | Wins |"
    );
    println!("|---|--:|--:|--:|--:|---|--:|--:|--:|");
    for (source, gwas, tuning_count) in [
        ("10,000 others", "--gwas stacked.gwas.tsv", 2000),
        ("10,000 others", "--gwas stacked.gwas.tsv", 300),
        ("in the folds", "", 4000),
    ] {
        let test_ids: String = (tuning_count + 1..=tuning_count + TEST_SAMPLE_COUNT)
            .map(|index| format!("S{index} S{index}\n"))
            .collect();
        std::fs::write(bench.path("stacked.test"), test_ids)?;
        for causal in [0.001, 0.01, 0.1, 1.0] {
            let mut r2s = Vec::new();
            let mut best_method_counts = BTreeMap::<String, usize>::new();
            for seed in 1..=SEED_COUNT {
                let design = format!(
                    "--samples {} --variants 5000 --gwas-samples 10000",
                    tuning_count + TEST_SAMPLE_COUNT
                );
                bench.run(
                    GENOSCORE,
                    &format!("simulate {design} --causal {causal} --seed {seed} --out stacked"),
                )?;
                let study = "--geno stacked --pheno stacked.pheno.tsv --pheno-name Y --test stacked.test";
                bench.run(GENOSCORE, &format!("compare {study} {gwas} --bootstrap 0 --out genoscore"))?;
                let rows = bench.read_rows("genoscore.summary.tsv")?;
                let methods = rows[1..].iter().map(|row| Ok((&row[0], row[4].parse::<f64>()?)));
                let methods = methods.collect::<Result<Vec<_>>>()?;
                let (stack, singles) = methods.split_last().ok_or("no method ran")?;
                let best = singles.iter().max_by(|a, b| a.1.total_cmp(&b.1)).ok_or("no single method ran")?;
                *best_method_counts.entry(best.0.clone()).or_default() += 1;
                r2s.push([singles[0].1, best.1, stack.1, stack.1 - best.1]);
            }
            let mean = |column: usize| r2s.iter().map(|row| row[column]).sum::<f64>() / SEED_COUNT as f64;
            let squares: f64 = r2s.iter().map(|row| (row[3] - mean(3)).powi(2)).sum();
            println!(
                "| {source} | {tuning_count} | {}% | {:.3} | {:.3} | `{}` | {:.3} | {:+.4} ({:.4}) | {} of {SEED_COUNT} |",
                100.0 * causal,
                mean(0),
                mean(1),
                best_method_counts.iter().max_by_key(|(_, count)| **count).map_or("", |(name, _)| name),
                mean(2),
                mean(3),
                (squares / (SEED_COUNT * (SEED_COUNT - 1)) as f64).sqrt(),
                r2s.iter().filter(|row| row[3] > 0.0).count(),
            );
        }
    }
    Ok(())
}
