//! `genoscore adjust`. `GENOSCORE_PYTHON` names the interpreter that has statsmodels.

#![cfg(feature = "cli")]

use genoscore::adjust::{AdjustmentModel, NamedColumns, Population, Variance};
use genoscore::sample::Samples;
use genoscore::{Context, FaultKind};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::common::*;

const ADJUST: &str = "adjust --scores scores --pcs pcs --out o";
const ADJUST_NEW: &str = "adjust --scores new --pcs new-pcs --reference scores --reference-pcs pcs --out o";

/// Writes a row for each of `ids`, which get leading zeros. `format_row` returns the other fields.
fn write_table(
    directory: &TestDirectory,
    name: &str,
    header: &str,
    ids: impl Iterator<Item = usize>,
    format_row: impl Fn(usize) -> String,
) {
    let rows: String = ids.map(|id| format!("{id:05} {}\n", format_row(id))).collect();
    directory.write(name, format!("{header}\n{rows}"));
}

fn read_z_scores(directory: &TestDirectory) -> Vec<f64> {
    directory.read_numeric_column("o.scores.tsv", "S_Z")
}

/// Writes a score whose mean and variance depend on the components. Returns the true Z-scores.
fn write_admixed_cohort(directory: &TestDirectory, sample_count: usize) -> Vec<f64> {
    let rng = &mut Random::seed_from_u64(4);
    let draws = Vec::from_iter((0..sample_count).map(|_| [(); 4].map(|()| rng.sample(StandardNormal))));
    let get_pcs = |i: usize| -> [f64; 3] { [(i % 3) as f64 + 0.2 * draws[i][0], draws[i][1], draws[i][2]] };
    write_table(directory, "scores", "IID S", 0..sample_count, |i| {
        let [pc1, pc2, pc3] = get_pcs(i);
        (40.0 + 3.0 * pc1 - pc2 + (0.4 * pc1 + 0.1 * pc3).exp() * draws[i][3]).to_string()
    });
    let format_pcs = |i| get_pcs(i).map(|pc| (pc / 100.0).to_string()).join(" ");
    write_table(directory, "pcs", "#IID PC1 PC2 PC3", (0..sample_count).rev(), format_pcs);
    draws.iter().map(|draws| draws[3]).collect()
}

#[test]
#[ignore = "needs statsmodels"]
fn adjust_z_scores_and_percentiles_match_statsmodels() {
    let directory = TestDirectory::new();
    write_admixed_cohort(&directory, 2000);
    write_table(&directory, "subset", "IID", (0..2000).step_by(5), |_| String::new());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/oracles/adjust.py");
    for (fitted, reference) in [("scores", ""), ("subset", "--reference subset")] {
        for variance in ["pcs", "constant"] {
            directory.run(&format!("{ADJUST} {reference} --variance {variance}"));
            let mut oracle = directory.build_command(&get_python_path(), "");
            oracle.stdout(std::fs::File::create(directory.path("expected")).unwrap());
            run_command(oracle.args([script, "scores", "pcs", fitted, variance])).assert_success();
            for (column, tolerance) in [("Z", 2e-7), ("PERCENTILE", 1e-4)] {
                let actual = directory.read_numeric_column("o.scores.tsv", &format!("S_{column}"));
                assert_close(&actual, &directory.read_numeric_column("expected", column), tolerance);
            }
        }
    }
}

#[test]
#[ignore = "needs plink2 and plink1.9"]
fn adjust_reads_eigenvectors_of_plink1_and_plink2() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 300 --variants 2000 --out s");
    directory.run("score --geno s --weights s.weights.tsv --out s");
    for plink in ["plink2", "plink1.9"] {
        directory.run_reference_tool(plink, "--bfile s --pca 3 --out p");
        let stderr = directory.run("adjust --scores s.scores.tsv --pcs p.eigenvec --out o");
        assert!(stderr.contains("300 samples") && stderr.contains("PC1, PC2, PC3."), "{stderr}");
    }
}

#[test]
fn adjust_recovers_true_z_scores_for_any_thread_count() {
    let directory = TestDirectory::new();
    let expected = write_admixed_cohort(&directory, 30_000);
    directory.run(&format!("{ADJUST} --threads 1"));
    assert_close(&read_z_scores(&directory), &expected, 0.1);
    let first = directory.read("o.scores.tsv");
    directory.run(&format!("{ADJUST} --threads 4"));
    assert_eq!(first, directory.read("o.scores.tsv"));
}

/// Writes one component that separates two groups, so that each is standardized by its own mean and variance.
fn write_two_groups() -> TestDirectory {
    let directory = TestDirectory::new();
    write_table(&directory, "scores", "IID S", 0..20, |i| [[1, 3], [10, 20]][i / 10][i % 2].to_string());
    write_table(&directory, "pcs", "IID AGE PC1", 0..30, |i| format!("{i} {}", i % 20 / 10));
    directory
}

#[test]
fn adjust_accepts_a_score_table_or_sample_list_as_reference() {
    let directory = write_two_groups();
    directory.run(ADJUST);
    assert_eq!(read_z_scores(&directory), [-1.0, 1.0].repeat(10));
    assert_eq!(directory.read_text_column("o.scores.tsv", "IID")[7], "00007");

    directory.write("new", "IID S\nnew 30\n");
    directory.write("new-pcs", "IID PC1_AVG\nnew 1\n");
    directory.run(ADJUST_NEW);
    assert_eq!(directory.read("o.scores.tsv"), "FID\tIID\tS_Z\tS_PERCENTILE\nnew\tnew\t3\t100\n");
    directory.write("new-pcs", "IID PC1\nnew 100\n");
    directory.assert_fails_with(ADJUST_NEW, &["1 of the 1", "far outside"]);
    directory.write("new-pcs", "IID PC2\nnew 1\n");
    directory.assert_fails_with(ADJUST_NEW, &["PC1", "PC2"]);

    directory.write("new", "IID S\n00025 2\n99 1\n");
    let stderr = directory.run("adjust --scores new --pcs pcs --reference scores --out o");
    assert!(stderr.contains("1 of 2 samples"), "{stderr}");
    assert_eq!(directory.read("o.scores.tsv"), "FID\tIID\tS_Z\tS_PERCENTILE\n00025\t00025\t0\t50\n");

    let command = "adjust --scores all --pcs pcs --reference list --out o";
    directory.write("all", directory.read("scores") + "00025 6\n");
    write_table(&directory, "list", "IID", 0..20, |_| String::new());
    directory.run(command);
    assert_eq!(read_z_scores(&directory)[19..], [1.0, 4.0]);
    directory.write("list", "IID OTHER\nx 1\n");
    directory.assert_fails_with(command, &["column S", "no sample"]);
}

#[test]
fn adjust_writes_na_for_outliers_unless_extrapolating() {
    let directory = write_two_groups();
    directory.write("new", "IID S\nhigh 30\noutlier 28\nlow 2\n");
    directory.write("new-pcs", "IID PC1\nhigh 1\noutlier 2\nlow 0\n");
    let stderr = directory.run(ADJUST_NEW);
    assert!(stderr.contains("--extrapolate") && stderr.contains(": 'outlier'."), "{stderr}");
    assert_eq!(directory.read_text_column("o.scores.tsv", "S_Z"), ["3", "NA", "0"]);
    assert_eq!(directory.read_text_column("o.scores.tsv", "S_PERCENTILE"), ["100", "NA", "50"]);
    // The predicted means at PC1 = 0, 1 and 2 are 2, 15 and 28.
    directory.run(&format!("{ADJUST_NEW} --extrapolate"));
    assert_eq!(read_z_scores(&directory), [3.0, 0.0, 0.0]);
}

#[test]
fn adjust_is_invariant_to_collinear_components_and_scale() {
    let directory = TestDirectory::new();
    for scale in [1e-150, 1.0, 1e150] {
        let format_score = |i: usize| format!("{:e}", scale * [[1.0, 3.0], [10.0, 20.0]][i / 10][i % 2]);
        let format_pcs = |i: usize| format!("7 {:e} {}", (i / 10) as f64 / scale, 3 - i / 10);
        write_table(&directory, "scores", "IID S", 0..20, format_score);
        write_table(&directory, "pcs", "IID PC1 PC2 PC3", 0..20, format_pcs);
        assert!(directory.run(ADJUST).contains(": PC1, PC3."));
        assert_eq!(read_z_scores(&directory), [-1.0, 1.0].repeat(10));
    }
}

#[test]
fn adjust_reports_unfittable_scores_and_writes_the_others() {
    let directory = write_two_groups();
    let format_row = |i: usize| format!("{} 5 {} {}", i % 2, i / 10, i / 10 * i);
    write_table(&directory, "scores", "IID GOOD FLAT ANCESTRY HALF", 0..20, format_row);
    let expected = ["FLAT is constant", "ANCESTRY is a linear", "score HALF", "--variance constant"];
    directory.assert_fails_with(ADJUST, &expected);
    assert!(directory.read("o.scores.tsv").starts_with("FID\tIID\tGOOD_Z\tGOOD_PERCENTILE\n"));
    directory.run(&format!("{ADJUST} --score-cols HALF --variance constant"));
    // The squared residuals sum to 82.5, with 18 degrees of freedom.
    let actual = directory.read_numeric_column("o.scores.tsv", "HALF_Z");
    assert_close(&actual[9..11], &[0.0, -4.5 / (82.5f64 / 18.0).sqrt()], 1e-7);
}

#[test]
fn adjust_rejects_unusable_component_tables() {
    let directory = write_two_groups();
    let assert_rejected = |header, ids, format_row: fn(usize) -> String, expected: &[&str]| {
        write_table(&directory, "pcs", header, ids, format_row);
        directory.assert_fails_with(ADJUST, expected);
    };
    assert_rejected("IID PC1", 0..9, |i| i.to_string(), &["9 samples", "needs 10"]);
    assert_rejected("IID PC1", 0..20, |_| "1".into(), &["component is constant", "20"]);
    assert_rejected("IID PC1", 0..20, |i| u8::from(i == 3).to_string(), &["score S", "--variance constant"]);
    assert_rejected("IID PC1", 0..20, |_| "NA".into(), &["every component", "--pc-cols"]);
    assert_rejected("IID PC1", 0..20, |_| "x".into(), &["pcs, line 2"]);
    assert_rejected("IID PC1", 50..70, |i| i.to_string(), &["no sample", "'00050'"]);
    assert_rejected("IID AGE", 0..20, |i| i.to_string(), &["--pc-cols", "AGE"]);
    assert!(!directory.path("o.scores.tsv").exists());
}

/// Returns 40 samples with the score `S` and `component_count` components.
fn build_population(component_count: usize) -> Population {
    let rng = &mut Random::seed_from_u64(6);
    let [scores, components] =
        [vec!["S".into()], (1..=component_count).map(|i| format!("PC{i}")).collect()].map(|names| {
            NamedColumns { values: names.iter().map(|_| [(); 40].map(|()| rng.random())).collect(), names }
        });
    Population { samples: Samples::from_ids(generate_sample_names(40)), scores, components }
}

#[test]
fn apply_to_the_fitted_samples_reproduces_their_ranks() {
    let population = build_population(2);
    let model = AdjustmentModel::fit(&population, Variance::Pcs).unwrap();
    let mut actual = model.apply(&population, false, &Context::default()).unwrap().scores.remove(0).unwrap();
    actual.percentiles.sort_by(f64::total_cmp);
    assert_eq!(actual.percentiles, Vec::from_iter((0..40).map(|rank| 1.25 + 2.5 * f64::from(rank))));
}

#[test]
fn apply_to_an_invalid_cohort_reports_the_column_or_the_counts() {
    let model = AdjustmentModel::fit(&build_population(2), Variance::Pcs).unwrap();
    let mut cohorts = [3, 2, 2, 2].map(build_population);
    cohorts[1].scores.values = [[f64::NAN; 40]].iter().collect();
    cohorts[2].scores.values = [[0.0; 39]].iter().collect();
    cohorts[3].components.names.pop();
    let expected =
        ["3 principal components", "S is NaN for sample 'S0'", "39 values for 40", "1 names for 2"];
    for (cohort, expected) in cohorts.iter().zip(expected) {
        let error = model.apply(cohort, false, &Context::default()).unwrap_err();
        assert!(
            error.kind() == Some(FaultKind::InvalidInput) && error.to_string().contains(expected),
            "{error}"
        );
    }
}
