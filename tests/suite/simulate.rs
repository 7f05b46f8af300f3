//! Simulated cohorts are reproducible, are the same in every format, and have LD that decays with distance.

use crate::common::*;

#[test]
fn simulate_output_depends_only_on_seed() {
    let directory = TestDirectory::new();
    for options in
        ["--out a --threads 1", "--out b --threads 3", "--out c --seed 2", "--out v --format vcf.gz"]
    {
        directory.run(&format!("simulate --samples 203 --variants 800 {options}"));
    }
    assert_eq!(directory.read_bytes("a.bed"), directory.read_bytes("b.bed"));
    assert_ne!(directory.read_bytes("a.bed"), directory.read_bytes("c.bed"));
    directory.run("score --geno a --weights a.weights.tsv --out bed");
    directory.run("score --geno v.vcf.gz --weights v.weights.tsv --out vcf");
    assert_eq!(directory.read("bed.scores.tsv"), directory.read("vcf.scores.tsv"));
    let missing_rate =
        directory.read_numeric_column("bed.samples.tsv", "N_MISSING").iter().sum::<f64>() / (203.0 * 800.0);
    assert!((0.004..0.006).contains(&missing_rate), "{missing_rate}");
}

#[test]
fn simulate_matches_frequencies_and_ld_decays() {
    let directory = TestDirectory::new();
    directory
        .run("simulate --samples 1000 --variants 1500 --chromosomes 1 --missing-rate 0 --format vcf --out s");
    let parse_dosages =
        |line: &str| line.split('\t').skip(9).map(|call| call.matches('1').count() as f64).collect();
    let rows: Vec<Vec<f64>> =
        directory.read("s.vcf").lines().filter(|line| !line.starts_with('#')).map(parse_dosages).collect();
    let to_minor = |frequency: f64| frequency.min(1.0 - frequency);
    let observed: Vec<f64> = rows.iter().map(|row| to_minor(compute_mean(row) / 2.0)).collect();
    let frequencies = directory.read_numeric_column("s.weights.tsv", "allelefrequency_effect");
    let expected: Vec<f64> = frequencies.into_iter().map(to_minor).collect();
    assert_close(&observed, &expected, 0.05);
    assert!(observed.iter().filter(|&&f| f < 0.1).count() > observed.iter().filter(|&&f| f > 0.4).count());

    let r2 = |(a, b): (&Vec<f64>, &Vec<f64>)| compute_correlation(a, b).powi(2);
    let [near, middle, far] =
        [1, 40, 200].map(|lag| compute_mean(&rows.iter().zip(&rows[lag..]).map(r2).collect::<Vec<_>>()));
    assert!(near > 0.1 && middle < near / 2.0 && far < 0.003, "{near} {middle} {far}");
}

#[test]
fn simulate_gwas_matches_cohort_associations() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 4000 --variants 600 --causal 0.05 --gwas-samples 100000000 --missing-rate 0 --format vcf --out s");
    let y = directory.read_numeric_column("s.pheno.tsv", "Y");
    let [beta, se] = ["BETA", "SE"].map(|column| directory.read_numeric_column("s.gwas.tsv", column));
    let expected: Vec<f64> = beta.iter().zip(se).map(|(beta, se)| beta / se / 1e4).collect();
    let sd =
        compute_mean(&y.iter().map(|value| (value - compute_mean(&y)).powi(2)).collect::<Vec<_>>()).sqrt();
    let compute_effect =
        |variant| sd * compute_correlation(&compute_naive_score(&[variant], [(0, true, 1.0)]), &y);
    // Each standardized effect has a standard error of 1 / sqrt(4000), or 0.016.
    let actual: Vec<f64> = read_variants(&directory, "s.vcf").into_iter().map(compute_effect).collect();
    assert_close(&actual, &expected, 0.07);
    assert!(expected.iter().any(|effect| effect.abs() > 0.15));
}

#[test]
fn readme_commands_succeed() {
    let directory = TestDirectory::new();
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/");
    let commands: Vec<_> = include_str!("../../README.md")
        .lines()
        .filter_map(|line| line.strip_prefix("cargo run --release -- "))
        .collect();
    // The demo has tests of its own.
    assert_eq!(commands.len(), 2);
    assert_eq!(commands[0], "demo");
    for command in &commands[1..] {
        let arguments = command.split(' ').map(|argument| argument.replace("examples/", examples));
        run_command(directory.build_genoscore_command("").args(arguments)).assert_success();
        assert_eq!(directory.read_text_column("example.scores.tsv", "IID").len(), 400);
    }
}
