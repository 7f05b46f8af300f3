//! The methods of `genoscore weights` that need no genotypes.

#![cfg(feature = "cli")]

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use crate::common::*;

const SE: f64 = 0.02;
const FREQUENCY: f64 = 0.3;
/// The proportion and the effect variance of each class of z-scores.
const CLASSES: [(f64, f64); 3] = [(0.9, 0.0), (0.09, 4.0), (0.01, 25.0)];

/// Writes the file `gwas`, with one row per element of `z`.
fn write_gwas(directory: &TestDirectory, z: &[f64]) {
    let mut text = "SNP CHR BP A1 A2 FRQ BETA SE\n".to_owned();
    for (row, z) in (1..).zip(z) {
        writeln!(text, "rs{row} 1 {row} A {} {FREQUENCY} {} {SE}", ["G", "T"][row % 2], z * SE).unwrap();
    }
    directory.write("gwas", text);
}

/// Evenly spaced quantiles of each class, so that an estimate has no noise.
fn make_quantiles(count: usize) -> Vec<f64> {
    let class = |(proportion, variance): (f64, f64)| {
        let count = (proportion * count as f64).round();
        let normal = Normal::new(0.0, f64::sqrt(1.0 + variance)).unwrap();
        (0..count as u32).map(move |index| normal.inverse_cdf((f64::from(index) + 0.5) / count))
    };
    CLASSES.into_iter().flat_map(class).collect()
}

/// The sum over the classes of their density at `z`, each times `factor(variance)`.
fn sum_densities(z: f64, factor: impl Fn(f64) -> f64) -> f64 {
    let density = |variance| Normal::new(0.0, f64::sqrt(1.0 + variance)).unwrap().pdf(z);
    CLASSES.iter().map(|&(proportion, variance)| proportion * density(variance) * factor(variance)).sum()
}

fn compute_posterior_mean(z: f64) -> f64 {
    z * sum_densities(z, |variance| variance / (1.0 + variance)) / sum_densities(z, |_| 1.0)
}

/// The local true discovery rate, if all density at z = 0 counts as null.
fn compute_ltdr(z: f64) -> f64 {
    1.0 - sum_densities(0.0, |_| 1.0) * (-z * z / 2.0).exp() / sum_densities(z, |_| 1.0)
}

fn fit_weights(directory: &TestDirectory, options: &str) -> Vec<f64> {
    directory.run(&format!("weights --gwas gwas --out w {options}"));
    directory.read_numeric_column("w.weights.tsv", "effect_weight")
}

/// Compares `weights`, in standard errors, with `expected(z)`.
#[track_caller]
fn assert_weights_match(weights: &[f64], z: &[f64], expected: impl Fn(f64) -> f64, tolerance: f64) {
    let actual: Vec<f64> = weights.iter().map(|weight| weight / SE).collect();
    assert_close(&actual, &Vec::from_iter(z.iter().map(|&z| expected(z))), tolerance);
}

#[test]
fn eb_matches_reference_values_on_effect_scale() {
    let directory = TestDirectory::new();
    let mut z = make_quantiles(10_000);
    // Each probe replaces its nearest neighbor, so the fit is unchanged.
    let probes = [1.0, -2.0, 3.0, -5.0].map(|probe: f64| {
        let row =
            (0..z.len()).min_by(|&a, &b| (z[a] - probe).abs().total_cmp(&(z[b] - probe).abs())).unwrap();
        z[row] = probe;
        row
    });
    write_gwas(&directory, &z);
    let actual = fit_weights(&directory, "--method eb --eb-prior 0.05");
    let factors = probes.map(|row| actual[row] / (z[row] * SE));
    assert_close(&factors, &[0.031100, 0.104922, 0.478385, 0.879803], 1e-4);
    assert_close(&[directory.read_parameter("w", "eb", "null_share")], &[0.935902], 1e-4);
    assert!(directory.read("w.run.json").contains("\"null_share\": 0.935"));
}

#[test]
fn eb_with_bootstrap_recovers_posterior_means() {
    let directory = TestDirectory::new();
    let z = make_quantiles(100_000);
    write_gwas(&directory, &z);
    assert_weights_match(&fit_weights(&directory, "--method eb"), &z, compute_posterior_mean, 0.1);
    assert!(directory.read_parameter("w", "eb", "prior") < 0.02);
}

#[test]
fn ltdr_and_tweedie_match_true_density() {
    let directory = TestDirectory::new();
    let mut z = make_quantiles(200_000);
    z.extend([-39.9, 60.0]);
    write_gwas(&directory, &z);
    let bulk = Vec::from_iter((0..z.len()).filter(|&row| z[row].abs() < 7.0));
    let in_bulk = |values: &[f64]| Vec::from_iter(bulk.iter().map(|&row| values[row]));
    let ltdr = fit_weights(&directory, "--method ltdr");
    let tweedie = fit_weights(&directory, "--method tweedie");
    assert_weights_match(&in_bulk(&ltdr), &in_bulk(&z), |z| z * compute_ltdr(z), 0.03);
    let expected = |z| compute_posterior_mean(z) * compute_ltdr(z);
    assert_weights_match(&in_bulk(&tweedie), &in_bulk(&z), expected, 0.1);
    for weights in [ltdr, tweedie] {
        assert_close(&weights[z.len() - 2..], &[-39.9 * SE, 60.0 * SE], 1e-9);
    }
}

#[test]
fn tweedie_liability_equals_root_of_liability_explained() {
    let directory = TestDirectory::new();
    let mut z = make_quantiles(1000);
    z.push(-50.0);
    write_gwas(&directory, &z);
    let log_odds = fit_weights(&directory, "--method tweedie");
    let liability = fit_weights(&directory, "--method tweedie --prevalence 0.01");

    // A small log risk ratio b moves liability by b K / density(threshold).
    let normal = Normal::standard();
    let slope = (2.0 * FREQUENCY * (1.0 - FREQUENCY)).sqrt() * 0.01 / normal.pdf(normal.inverse_cdf(0.01));
    let expected = Vec::from_iter(log_odds[..1000].iter().map(|weight| weight * slope));
    assert_close(&liability[..1000], &expected, 1e-3);
    // The last row is not shrunk, so its log ratio is -1.
    let proportions = [0.49, 0.42, 0.09];
    let average = |values: [f64; 3]| (0..3).map(|i| proportions[i] * values[i]).sum::<f64>();
    let ratios = [0.0, -1.0, -2.0].map(f64::exp);
    let means = ratios.map(|ratio| normal.inverse_cdf(0.01 * ratio / average(ratios)));
    let variance = average(means.map(|mean| mean * mean)) - average(means).powi(2);
    assert_close(&liability[1000..], &[-(variance / (1.0 + variance)).sqrt()], 1e-7);

    directory.write("gwas", directory.read("gwas").replace("FRQ", "X"));
    let command = "weights --gwas gwas --out w --method tweedie --prevalence 0.01";
    directory.assert_fails_with(command, &["gwas", "--freq-col"]);
}

#[test]
fn shrinkage_improves_accuracy_for_any_thread_count() {
    let directory = TestDirectory::new();
    let mut random = Random::seed_from_u64(3);
    let mut normal = || random.sample::<f64, _>(StandardNormal);
    let means: Vec<f64> = (0..300_000).map(|row| if row % 20 == 0 { 3.0 * normal() } else { 0.0 }).collect();
    write_gwas(&directory, &Vec::from_iter(means.iter().map(|mean| mean + normal())));
    let accuracy = ["unadjusted", "eb", "tweedie", "ltdr"].map(|method| {
        let actual = fit_weights(&directory, &format!("--method {method} --threads 1"));
        assert!(actual == fit_weights(&directory, &format!("--method {method} --threads 3")), "{method}");
        compute_correlation(&actual, &means)
    });
    let is_between = |&other: &f64| accuracy[0] + 0.25 < other && other < accuracy[1];
    assert!(accuracy[2..].iter().all(is_between), "{accuracy:?}");
}

#[test]
fn extreme_z_scores_give_finite_weights() {
    let directory = TestDirectory::new();
    for z in [&[1e-9][..], &[2.0], &[1e-9; 100], &[1e55, -1e30, 0.0], &[45.0, -50.0, 55.0]] {
        write_gwas(&directory, z);
        for method in ["eb", "tweedie", "ltdr", "tweedie --prevalence 0.5"] {
            let actual = fit_weights(&directory, &format!("--method {method}"));
            assert_eq!(actual.len(), z.len());
            let is_valid = actual.iter().zip(z).all(|(weight, z)| weight.is_finite() && weight * z >= 0.0);
            assert!(is_valid, "{method} {z:?} {actual:?}");
        }
    }
}

#[test]
fn score_reads_weights_keyed_by_id_or_position() {
    let directory = TestDirectory::new();
    let variants = generate_variants(1, 60, 3, 0.0);
    directory.write_bed("cohort", &variants);
    let terms = [(0, true, 2f64.ln()), (1, false, 0.5f64.ln()), (2, true, 1.1f64.ln())];
    let expected = compute_naive_score(&variants, terms);
    for gwas in [
        "SNP A1 OR P\nrs0 G 2 1e-600\nrs1 A 0.5 0.01\nrs2 G 1.1 0.5\n",
        "CHR BP A1 A2 OR P\nchr1 100 G A 2 1e-600\nchr1 101 A G 0.5 0.01\nchr2 102 C T 1.1 0.5\n",
    ] {
        directory.write("gwas", gwas);
        fit_weights(&directory, "--method unadjusted");
        directory.run("score --geno cohort --weights w.weights.tsv --out s");
        assert_close(&directory.read_numeric_column("s.scores.tsv", "unadjusted"), &expected, 1e-5);
    }
}

#[test]
fn weights_keeps_only_rows_matching_ld_reference() {
    let directory = TestDirectory::new();
    directory.write_bed("panel", &generate_variants(1, 10, 3, 0.0));
    let rows = "rs0 G A 0.1 0.1\nrs1 A T 0.2 0.1\nrs2 A G -0.3 0.1\nrs3 A G 0.4 0.1\n";
    directory.write("gwas", format!("SNP A1 A2 BETA SE\n{rows}"));
    assert_eq!(fit_weights(&directory, "--method unadjusted"), [0.1, 0.2, -0.3, 0.4]);
    assert_eq!(fit_weights(&directory, "--method unadjusted --ld panel"), [0.1, -0.3]);
    assert_eq!(fit_weights(&directory, "--method unadjusted --ld panel --chr 2"), [-0.3]);
    for options in ["--method eb --chr 2", "--method ldpred-inf"] {
        let arguments = format!("weights --gwas gwas --out w {options}");
        let output = run_command(&mut directory.build_genoscore_command(&arguments));
        assert!(output.status == Some(2) && output.stderr.contains("--ld"), "{}", output.stderr);
    }
}
