//! `genoscore evaluate` against statsmodels and scipy. `GENOSCORE_PYTHON` names the interpreter.

#![cfg(feature = "cli")]

use genoscore::sample::Samples;
use genoscore::study::{Phenotype, Study, assign_folds};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::common::{Random, TestDirectory, get_python_path, run_command};

const SAMPLE_COUNT: u32 = 3000;
const PREVALENCE: &str = "0.04";

/// Returns one table with every column, for both programs. The baseline has ties, and `age` is a confounder.
fn simulate_table(is_binary: bool) -> String {
    let mut rng = Random::seed_from_u64(11);
    let mut values = Vec::new();
    let mut rows = Vec::new();
    for index in 0..SAMPLE_COUNT {
        let [genes, noise, age, old, new] = [(); 5].map(|()| rng.sample::<f64, _>(StandardNormal));
        let site = rng.random_range(0..4);
        let liability = 0.6 * genes + 0.4 * age + 0.15 * f64::from(site) + noise;
        let y = if is_binary { f64::from(liability > 0.9) } else { 170.0 + 6.0 * liability };
        let old = (2.0 * (genes + 1.6 * old)).round();
        let new = 40.0 + 0.01 * (genes + 0.3 * age + 0.7 * new);
        let group = ["north", "south"][index as usize % 2];
        rows.push(format!("p{index}\t{y}\t{old}\t{new}\t{}\tsite{site}\t{group}", 55.0 + 8.0 * age));
        values.push(y);
    }
    let samples = Samples::from_ids((0..SAMPLE_COUNT).map(|index| format!("p{index}")));
    let study = Study::new("trait", (0..SAMPLE_COUNT).collect(), Phenotype::new(values, is_binary));
    let folds = assign_folds(&samples, &study, 5, 1).unwrap();
    let rows: String = rows.iter().zip(folds).map(|(row, fold)| format!("{row}\t{fold}\n")).collect();
    format!("IID\ttrait\told\tnew\tage\tsite\tgroup\tfold\n{rows}")
}

fn assert_matches_statsmodels(is_binary: bool, covariates: &[&str], min_value_count: usize) {
    let directory = TestDirectory::new();
    directory.write("all.tsv", simulate_table(is_binary));
    let mut command = "evaluate --scores all.tsv --score-cols old,new --pheno all.tsv --pheno-name trait \
                       --by group --baseline old --bootstrap 4000 --out run"
        .to_owned();
    command.extend(covariates.iter().map(|name| format!(" --covar-name {name}")));
    if is_binary {
        command += &format!(" --prevalence {PREVALENCE}");
    }
    directory.run(&command);

    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles/evaluate.py");
    let formula = [&["1"], covariates].concat().join(" + ");
    let mut oracle = directory.build_command(&get_python_path(), "");
    oracle.stdout(std::fs::File::create(directory.path("expected")).unwrap());
    run_command(oracle.args([script, "all.tsv", "trait", &formula, PREVALENCE])).assert_success();

    let oracle_output = directory.read("expected");
    let mut mismatches = Vec::new();
    for line in oracle_output.lines() {
        let [table, key, column, expected, tolerance] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let name = format!("run.{table}.tsv");
        let prefix = key.replace(' ', "\t") + "\t";
        let row = directory.read(&name).lines().skip(1).position(|row| row.starts_with(&prefix)).expect(line);
        let actual = directory.read_numeric_column(&name, column)[row];
        let [expected, tolerance] = [expected, tolerance].map(|number| number.parse::<f64>().unwrap());
        // Where a null model's R2 is 0, statsmodels returns rounding error.
        let is_close = (actual - expected).abs() <= tolerance * expected.abs()
            || (actual == 0.0 && expected.abs() < 1e-12 && column.ends_with("NULL"));
        if !is_close {
            mismatches.push(format!("{table} {key} {column}: {actual}, not {expected}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(oracle_output.lines().count() >= min_value_count);
}

#[test]
#[ignore = "needs statsmodels"]
fn evaluate_binary_trait_matches_statsmodels() {
    assert_matches_statsmodels(true, &[], 280);
}

#[test]
#[ignore = "needs statsmodels"]
fn evaluate_binary_trait_with_covariates_matches_statsmodels() {
    assert_matches_statsmodels(true, &["age", "site"], 280);
}

#[test]
#[ignore = "needs statsmodels"]
fn evaluate_quantitative_trait_matches_statsmodels() {
    assert_matches_statsmodels(false, &[], 130);
}

#[test]
#[ignore = "needs statsmodels"]
fn evaluate_quantitative_trait_with_covariates_matches_statsmodels() {
    assert_matches_statsmodels(false, &["age", "site"], 130);
}
