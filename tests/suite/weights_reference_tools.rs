//! `genoscore weights` against bigsnpr, whose Rscript `GENOSCORE_RSCRIPT` names, and on public data.

#![cfg(feature = "cli")]

use crate::common::*;

/// The Euclidean distance between the vectors, divided by the norm of `expected`.
fn compute_relative_error(actual: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let squared_error: f64 = actual.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (squared_error / expected.iter().map(|value| value * value).sum::<f64>()).sqrt()
}

#[test]
#[ignore = "needs R with bigsnpr"]
fn ldpred_methods_match_bigsnpr() {
    let directory = simulate_cohort(
        "--samples 1000 --variants 3000 --chromosomes 2 --missing-rate 0 --causal 0.03 --gwas-samples 5000",
    );
    let command = "weights --gwas s.gwas.tsv --ld s --kb 300 --chains 8 --out w";
    let fit_method = |method: &str| directory.run(&format!("{command} --method {method}"));
    // bigsnpr has no built-in QC, so it gets only the rows that pass.
    fit_method("ldpred-inf");
    let passing_ids = directory.read_text_column("w.weights.tsv", "rsID");
    let is_passing = |id: &str| id == "SNP" || passing_ids.iter().any(|other| other == id);
    let gwas = directory.read("s.gwas.tsv");
    directory
        .write_lines("checked", gwas.lines().filter(|line| line.split('\t').next().is_some_and(is_passing)));
    directory.write("ldpred.R", include_str!("../oracles/ldpred.R"));
    let rscript = std::env::var("GENOSCORE_RSCRIPT").unwrap_or("Rscript".to_owned());
    directory.run_reference_tool(&rscript, "ldpred.R s checked 300 8 1 bigsnpr inf auto 0.3 0.03");
    directory.run("score --geno s --weights bigsnpr.weights.tsv --out bigsnpr");

    let assert_parameters = |model: &str, names: &[&str], tolerance: f64| {
        for name in names {
            let actual = directory.read_parameter("w", model, name);
            let expected = directory.read_numeric_column("bigsnpr.parameters.tsv", name);
            let error = compute_relative_error(&[actual], &expected);
            assert!(error < tolerance, "{name}: {actual} and {expected:?}");
        }
    };
    let alleles = directory.read_text_column("w.weights.tsv", "effect_allele");
    let expected_alleles = directory.read_text_column("bigsnpr.weights.tsv", "A1");
    let weights = directory.read_numeric_column("w.weights.tsv", "effect_weight");
    let signs = alleles.iter().zip(&expected_alleles).map(|(a, b)| if a == b { 1.0 } else { -1.0 });
    let aligned: Vec<f64> = signs.zip(weights).map(|(sign, weight)| sign * weight).collect();
    let error =
        compute_relative_error(&aligned, &directory.read_numeric_column("bigsnpr.weights.tsv", "ldpred-inf"));
    println!("ldpred-inf: {error} from bigsnpr");
    assert!(error < 1e-3);
    assert_parameters("ldpred-inf", &["ldsc_intercept", "ldsc_h2"], 1e-4);

    // A sampler's scores must be about as close to bigsnpr's as to those from another seed.
    let read_centered = |prefix: &str, name: &str| {
        let scores = directory.read_numeric_column(&format!("{prefix}.scores.tsv"), name);
        let center = compute_mean(&scores);
        Vec::from_iter(scores.iter().map(|score| score - center))
    };
    for (method, name) in [
        ("ldpred --causal 0.3", "ldpred-0.3"),
        ("ldpred --causal 0.03", "ldpred-0.03"),
        ("ldpred-auto", "ldpred-auto"),
    ] {
        let [first, second] = [1, 2].map(|seed| {
            fit_method(&format!("{method} --seed {seed}"));
            directory.run("score --geno s --weights w.weights.tsv --out actual");
            read_centered("actual", name)
        });
        let error = compute_relative_error(&first, &read_centered("bigsnpr", name));
        let noise = compute_relative_error(&first, &second);
        println!("{name}: {error} from bigsnpr, {noise} between seeds");
        assert!(error < 1.3 * noise && noise < 0.15);
    }
    assert_parameters("ldpred-auto", &["causal_share"], 0.1);
    assert_parameters("ldpred-auto", &["h2"], 0.02);
}

#[test]
#[ignore = "needs the public data"]
fn every_method_runs_on_height_gwas() {
    let directory = TestDirectory::new();
    let [gwas, panel] = ["ukb_height_chr22.fastGWA.gz", "1000G_eur_chr22"]
        .map(|name| get_public_data_path(&format!("cohorts/eur_chr22_height/{name}")));
    let compute_scores = |method: &str, name: &str| {
        let ld =
            if method.starts_with("ldpred") { format!("--ld {panel} --chains 2") } else { String::new() };
        directory.run(&format!("weights --gwas {gwas} {ld} --method {method} --out w"));
        directory.run(&format!("score --geno {panel} --weights w.weights.tsv --out s"));
        directory.read_numeric_column("s.scores.tsv", name)
    };
    let unadjusted = compute_scores("unadjusted", "unadjusted");
    for method in ["eb", "tweedie", "ltdr"] {
        assert!(compute_correlation(&compute_scores(method, method), &unadjusted) > 0.9, "{method}");
    }
    let infinitesimal = compute_scores("ldpred-inf", "ldpred-inf");
    assert!(directory.read("w.run.json").contains("\"3 cM\""));
    assert!(compute_correlation(&infinitesimal, &unadjusted) > 0.5);
    assert!(compute_correlation(&compute_scores("ldpred", "ldpred-1"), &infinitesimal) > 0.98);
    assert!(compute_correlation(&compute_scores("ldpred-auto", "ldpred-auto"), &infinitesimal) > 0.95);
    // Chromosome 22 is about 1.3% of the genome, and common variants explain about half of height.
    assert!((0.003..0.012).contains(&directory.read_parameter("w", "ldpred-auto", "h2")));
}
