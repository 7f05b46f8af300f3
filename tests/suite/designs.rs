//! Traits from the papers' designs have the stated parameters, on simulated and on supplied genotypes.

use std::collections::HashSet;

use crate::common::*;

/// The true effects, as terms of `compute_naive_score` on the ALT alleles.
fn read_true_effects(
    directory: &TestDirectory,
    prefix: &str,
    variants: &[TestVariant],
) -> Vec<(usize, bool, f64)> {
    let text = directory.read(&format!("{prefix}.weights.tsv"));
    let parse_effect = |line: &str| {
        let cells: Vec<_> = line.split('\t').collect();
        let index = variants.iter().position(|variant| variant.id == cells[0]).unwrap();
        assert_eq!(cells[3], variants[index].alternate);
        (index, true, cells[5].parse().unwrap())
    };
    text.lines().filter(|line| !line.starts_with('#')).skip(1).map(parse_effect).collect()
}

fn compute_variance(values: &[f64]) -> f64 {
    let center = compute_mean(values);
    values.iter().map(|value| (value - center).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

#[test]
fn simulate_shi_design_matches_heritability_pruning_and_enrichment() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 1500 --variants 1500 --chromosomes 2 --format vcf --out g");
    directory.run("simulate --geno g.vcf --design shi --enrichment 4 --out t");
    let variants = read_variants(&directory, "g.vcf");
    let effects = read_true_effects(&directory, "t", &variants);
    let genetic = compute_naive_score(&variants, effects.clone());
    let y = directory.read_numeric_column("t.pheno.tsv", "Y");
    assert_close(&[compute_variance(&genetic)], &[0.5], 1e-4);
    let noise: Vec<f64> = y.iter().zip(&genetic).map(|(y, genetic)| y - genetic).collect();
    assert_close(&[compute_variance(&noise), compute_correlation(&noise, &genetic)], &[0.5, 0.0], 0.07);
    assert_eq!(directory.read_numeric_column("t.pheno.tsv", "CASE").iter().sum::<f64>(), 300.0);

    for pair in effects.windows(2) {
        assert!(compute_naive_r2(&variants[pair[0].0], &variants[pair[1].0]) <= 0.1);
    }
    let list = directory.read("t.priority.txt");
    let priority: HashSet<&str> = list.lines().collect();
    let causal_in_priority =
        effects.iter().filter(|effect| priority.contains(&*variants[effect.0].id)).count();
    assert_close(&[causal_in_priority as f64], &[4.0 * 9940.0 / 53_163.0 * effects.len() as f64], 0.7);
}

#[test]
fn simulate_song_design_follows_logistic_model() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 6000 --variants 200 --format vcf --out g");
    directory.run("simulate --geno g.vcf --design song --causal 0.4 --out t");
    let variants = read_variants(&directory, "g.vcf");
    let log_odds = compute_naive_score(&variants, read_true_effects(&directory, "t", &variants));
    let status = directory.read_numeric_column("t.pheno.tsv", "CASE");
    let center = compute_mean(&log_odds);
    for is_high in [false, true] {
        let half = log_odds.iter().zip(&status).filter(|(odds, _)| (**odds > center) == is_high);
        let (risks, cases): (Vec<f64>, Vec<f64>) =
            half.map(|(odds, case)| (1.0 / (1.0 + (center - odds).exp()), *case)).unzip();
        assert!((compute_mean(&risks) - 0.5).abs() > 0.08);
        assert_close(&[compute_mean(&cases)], &[compute_mean(&risks)], 0.025);
    }
}

#[test]
fn simulate_trait_is_identical_across_formats_and_threads() {
    let directory = TestDirectory::new();
    let design = "--design shi --gwas-samples 601 --prevalence 0.1 --control-ratio 2";
    let simulate = format!("simulate --samples 402 --variants 900 {design}");
    directory.run(&format!("{simulate} --threads 1 --out a"));
    directory.run(&format!("{simulate} --format vcf.gz --threads 3 --out b"));
    directory.run(&format!("simulate --geno a {design} --out c"));
    directory.run(&format!("simulate --geno b.vcf.gz {design} --out d"));
    for suffix in ["pheno.tsv", "gwas.pheno.tsv", "gwas.tsv", "weights.tsv", "priority.txt"] {
        let read_file = |prefix| directory.read(&format!("{prefix}.{suffix}"));
        for prefix in ["b", "c", "d"] {
            assert!(read_file(prefix) == read_file("a"), "{prefix}.{suffix}");
        }
    }
    let status =
        ["a.pheno.tsv", "a.gwas.pheno.tsv"].map(|name| directory.read_text_column(name, "CASE")).concat();
    let count = |expected: &str| status.iter().filter(|status| *status == expected).count();
    assert_eq!([count("1"), count("0"), count("NA")], [100, 200, 703]);

    directory.run("gwas --geno a --pheno a.gwas.pheno.tsv --pheno-name CASE --out again");
    assert!(directory.read("again.gwas.tsv") == directory.read("a.gwas.tsv"));
    directory.run("grid --geno a --gwas a.gwas.tsv --pheno a.pheno.tsv --pheno-name Y --priority a.priority.txt --out grid");
    assert!(directory.read_text_column("grid.summary.tsv", "MODEL").contains(&"2d-lasso".to_owned()));
}

/// The AUC, in a cohort of 3,000, of the true effects and then of the weights of each of `methods`.
fn compute_independent_aucs(options: &str, methods: &[&str]) -> Vec<f64> {
    let directory = TestDirectory::new();
    directory.run(&format!("simulate --design song-independent --samples 3000 {options} --out s"));
    let mut files = "s.weights.tsv".to_owned();
    for method in methods {
        directory.run(&format!("weights --gwas s.gwas.tsv --method {method} --eb-prior 0.05 --out {method}"));
        files += &format!(" {method}.weights.tsv");
    }
    directory.run(&format!("score --geno s --weights {files} --out all"));
    directory.run("evaluate --scores all.scores.tsv --pheno s.pheno.tsv --out all");
    directory.read_numeric_column("all.metrics.tsv", "AUC")
}

/// The true log odds have a variance of 4, so their AUC is Phi(sqrt(2)). The other AUCs are from an
/// independent simulation in Python, which draws z-scores directly.
#[test]
fn simulate_independent_variants_match_reference_aucs() {
    let actual = compute_independent_aucs("", &["eb", "ltdr", "unadjusted"]);
    assert_close(&actual, &[0.921, 0.788, 0.788, 0.724], 0.03);
}

/// A shift of three times the effect variance raises the variance of the cohort's log odds from 1 to 4.
#[test]
fn simulate_effect_shift_writes_cohort_effects() {
    let actual = compute_independent_aucs("--variants 2500 --gwas-samples 100 --effect-shift 3", &[]);
    assert_close(&actual, &[0.921], 0.03);
}

#[test]
fn simulate_cohort_frequencies_are_independent_of_gwas() {
    let directory = TestDirectory::new();
    let correlate_frequencies = |options: &str| {
        directory.run(&format!(
            "simulate --design song-independent --samples 300 --gwas-samples 301 --control-ratio 3 --variants 400 \
             --format vcf {options} --out s"
        ));
        let frequency = |calls: &[Option<u8>]| {
            compute_mean(&Vec::from_iter(calls.iter().map(|call| f64::from(call.unwrap()) / 2.0)))
        };
        let (gwas, cohort): (Vec<f64>, Vec<f64>) = read_variants(&directory, "s.vcf")
            .iter()
            .map(|variant| (frequency(&variant.calls[..301]), frequency(&variant.calls[301..])))
            .unzip();
        // The moments of the uniform distribution from 0.05 to 0.95.
        assert_close(&[compute_mean(&gwas), compute_variance(&gwas)], &[0.5, 0.0675], 0.03);
        compute_correlation(&gwas, &cohort)
    };
    assert!(correlate_frequencies("") > 0.98);
    assert!(correlate_frequencies("--cohort-frequencies beta").abs() < 0.2);
    assert_eq!(directory.read_numeric_column("s.gwas.pheno.tsv", "CASE").iter().sum::<f64>(), 75.0);
}

#[test]
fn simulate_rejects_impossible_designs() {
    let directory = TestDirectory::new();
    for (options, expected) in [
        ("--prevalence 0.1", "--prevalence"),
        ("--design song --heritability 0.3", "--heritability"),
        ("--design shi --variants 500 --gwas-samples 100 --enrichment 9", "enrich"),
        ("--design normal --variants 50 --gwas-samples 100 --mixture 0.5:0.5", "mixture"),
        ("--design song --variants 50 --gwas-samples 100 --prevalence 1e-6", "0 cases"),
        ("--design song-independent --samples 1", "--control-ratio"),
        ("--design shi --variants 1000000000 --memory 100", "--memory"),
    ] {
        directory.assert_fails_with(&format!("simulate {options} --out s"), &[expected]);
    }
    assert_eq!(directory.list_files(), Vec::<String>::new());
}
