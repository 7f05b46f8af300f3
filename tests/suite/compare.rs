//! `compare` against the commands that it combines, and tests that no phenotype leaks into its own score.

use genoscore::genotype::{Cohort, CohortOptions};
use genoscore::grid::Split;
use genoscore::study::{Phenotype, Study};
use genoscore::{Context, SimdLevel};
use rand::{RngExt, SeedableRng};

use crate::common::*;
use crate::writers::{generate_cohort, write_format};

const SAMPLE_COUNT: usize = 900;
const SIMULATION: &str =
    "--samples 900 --variants 600 --chromosomes 2 --heritability 0.6 --causal 0.05 --gwas-samples 2000";
const COMPARE: &str = "compare --geno s --bootstrap 100";
const PHENOTYPE: &str = "--pheno s.pheno.tsv --pheno-name Y";
const MODELS: &str = "1d-none 1d-lasso 1d-mle unadjusted eb tweedie ltdr ldpred-inf ldpred ldpred-auto stack";

fn write_column(directory: &TestDirectory, name: &str, values: &[f64]) {
    let rows: String = (1..).zip(values).map(|(number, value)| format!("S{number} {value}\n")).collect();
    directory.write(name, format!("IID {name}\n{rows}"));
}

fn write_sample_list(directory: &TestDirectory, name: &str, indices: &[usize]) {
    directory.write_lines(name, indices.iter().map(|index| format!("S{0} S{0}", index + 1)));
}

/// The sample indices of each default fold. For a quantitative trait they depend only on the IDs.
fn get_folds(directory: &TestDirectory) -> Vec<Vec<usize>> {
    let cohort = Cohort::open(&[directory.path("s")], CohortOptions::default(), &Context::default()).unwrap();
    let y = directory.read_numeric_column("s.pheno.tsv", "Y");
    let study = Study::new("Y", (0..SAMPLE_COUNT as u32).collect(), Phenotype::Quantitative(y));
    let split = Split::new(cohort.samples(), &study, 5, 1, None).unwrap();
    (0..5).map(|fold| (0..SAMPLE_COUNT).filter(|&index| split.fold_of[index] == fold).collect()).collect()
}

fn gather_values(values: &[f64], indices: &[usize]) -> Vec<f64> {
    indices.iter().map(|&index| values[index]).collect()
}

fn standardize(values: &[f64]) -> Vec<f64> {
    let center = compute_mean(values);
    let sum_of_squares: f64 = values.iter().map(|value| (value - center).powi(2)).sum();
    let sd = (sum_of_squares / (values.len() - 1) as f64).sqrt();
    values.iter().map(|value| (value - center) / sd).collect()
}

fn read_metric(directory: &TestDirectory, table: &str, name: &str, column: &str) -> f64 {
    let names =
        directory.read_text_column(table, if table.ends_with("summary.tsv") { "MODEL" } else { "SCORE" });
    directory.read_numeric_column(table, column)[names.iter().position(|other| other == name).unwrap()]
}

#[test]
fn compare_with_gwas_matches_grid_and_best_weights_reproduce_scores() {
    let directory = simulate_cohort(SIMULATION);
    write_column(&directory, "AGE", &Vec::from_iter((0..SAMPLE_COUNT).map(|i| (i * 37 % 50) as f64)));
    directory.write_lines("set", (1..600).step_by(9).map(|number| format!("rs{number}")));
    let shared = "--gwas s.gwas.tsv --pheno s.pheno.tsv --pheno-name CASE --covar AGE --priority set";
    directory.run(&format!("{COMPARE} {shared} --out all"));
    directory.run(&format!("grid --geno s {shared} --out grid"));
    let models = directory.read_text_column("all.summary.tsv", "MODEL");
    assert_eq!(models[6..], Vec::from_iter(MODELS.split(' ').skip(3)));
    for column in ["MODEL", "THRESHOLD", "THRESHOLD_HIGH", "R2", "R2_TUNED", "AUC"] {
        let [all, grid] =
            ["all", "grid"].map(|out| directory.read_text_column(&format!("{out}.summary.tsv"), column));
        assert_eq!(all[..6], grid);
    }

    let [r2, differences, flags] =
        ["R2", "R2_DIFF", "WINNER"].map(|name| directory.read_numeric_column("all.summary.tsv", name));
    let best = flags.iter().position(|&flag| flag == 1.0).unwrap();
    assert!(r2.iter().all(|&other| 0.05 < other && other <= r2[best]), "{r2:?}");
    assert_close(&differences[1..], &Vec::from_iter(r2[1..].iter().map(|value| value - r2[0])), 2e-6);
    let name = &models[best];
    directory.run("score --geno s --weights all.weights.tsv --out rerun");
    let [actual, expected] =
        ["rerun.scores.tsv", "all.scores.tsv"].map(|table| directory.read_numeric_column(table, name));
    assert_close(&actual, &expected, 1e-5);
    assert!(directory.read("all.html").contains(&format!("CASE is {name}")));
}

#[test]
fn compare_without_gwas_scores_each_fold_from_other_folds() {
    let directory = simulate_cohort(SIMULATION);
    directory.run(&format!("simulate {SIMULATION} --format vcf --out v"));
    directory.run(&format!("{COMPARE} {PHENOTYPE} --methods unadjusted --out o"));
    let variants = read_variants(&directory, "v.vcf");
    let y = directory.read_numeric_column("s.pheno.tsv", "Y");
    let held_out = directory.read_numeric_column("o.heldout.tsv", "unadjusted");
    for fold in get_folds(&directory) {
        write_sample_list(&directory, "fold", &fold);
        directory.run(&format!("gwas --geno s {PHENOTYPE} --remove fold --out scan"));
        let betas = directory.read_numeric_column("scan.gwas.tsv", "BETA").into_iter().enumerate();
        let terms = betas.filter(|(_, beta)| !beta.is_nan()).map(|(index, beta)| (index, true, beta));
        let scores = compute_naive_score(&variants, terms);
        assert_close(&gather_values(&held_out, &fold), &standardize(&gather_values(&scores, &fold)), 1e-4);
    }
    let r = read_metric(&directory, "o.summary.tsv", "unadjusted", "R");
    assert_close(&[r], &[compute_correlation(&held_out, &y)], 1e-5);
}

#[test]
fn held_out_scores_are_independent_of_their_fold_phenotypes() {
    let directory = simulate_cohort(SIMULATION);
    let fold = get_folds(&directory).swap_remove(2);
    let mut y = directory.read_numeric_column("s.pheno.tsv", "Y");
    for &index in &fold {
        y[index] = 1.0 - 3.0 * y[index];
    }
    write_column(&directory, "changed", &y);
    for source in ["--gwas s.gwas.tsv", ""] {
        directory.run(&format!("{COMPARE} {source} {PHENOTYPE} --out a"));
        // The reversed fold may fail the run, which still writes its tables.
        let arguments = format!("{COMPARE} {source} --pheno changed --out b");
        run_command(&mut directory.build_genoscore_command(&arguments));
        let names = directory.read_text_column("b.metrics.tsv", "SCORE");
        assert!(names.len() >= 9 && names.ends_with(&["stack".into(), "selected".into()]), "{names:?}");
        for name in &names {
            let [a, b] =
                ["a.heldout.tsv", "b.heldout.tsv"].map(|table| directory.read_numeric_column(table, name));
            assert_close(&gather_values(&a, &fold), &gather_values(&b, &fold), 1e-4);
            assert!(name != "stack" || a != b);
        }
    }
}

#[test]
fn test_set_evaluates_final_weights_without_affecting_them() {
    let directory = simulate_cohort(SIMULATION);
    let tested: Vec<usize> = (0..SAMPLE_COUNT).step_by(4).collect();
    let mut y = directory.read_numeric_column("s.pheno.tsv", "Y");
    write_sample_list(&directory, "test", &tested);
    for &index in &tested {
        y[index] = -y[index];
    }
    write_column(&directory, "changed", &y);
    let mut best_methods = Vec::new();
    for source in
        ["--gwas s.gwas.tsv", "", "--gwas s.gwas.tsv --methods eb,unadjusted", "--methods eb,unadjusted"]
    {
        directory.run(&format!("{COMPARE} {source} {PHENOTYPE} --test test --out a"));
        let reversed = format!("{COMPARE} {source} --pheno changed --test test --out b");
        directory.assert_fails_with(&reversed, &["negatively", "--effect-allele"]);
        assert_eq!(read_metric(&directory, "b.summary.tsv", "stack", "R2"), 0.0);
        let [a, b] = ["a.weights.tsv", "b.weights.tsv"]
            .map(|table| directory.read_numeric_column(table, "effect_weight"));
        assert_close(&a, &b, 1e-6);

        let name =
            directory.read("a.scores.tsv").lines().next().unwrap().rsplit('\t').next().unwrap().to_owned();
        let scores = gather_values(&directory.read_numeric_column("a.scores.tsv", &name), &tested);
        let held_out = directory.read_numeric_column("a.heldout.tsv", "selected");
        assert_close(&standardize(&scores), &standardize(&held_out), 1e-4);
        best_methods.push(name);
    }
    // Otherwise the conversion of a stack to weights was not tested.
    assert!(best_methods.contains(&"stack".to_owned()), "{best_methods:?}");
}

#[test]
fn compare_on_noise_phenotype_has_chance_accuracy() {
    let directory = simulate_cohort(SIMULATION);
    let mut random = Random::seed_from_u64(1);
    let mut selected = Vec::new();
    for (draw, source) in ["", "--gwas s.gwas.tsv", "", ""].into_iter().enumerate() {
        let value = |_| if draw == 2 { f64::from(random.random_bool(0.3)) } else { random.random() };
        write_column(&directory, "noise", &(0..SAMPLE_COUNT).map(value).collect::<Vec<_>>());
        directory.run(&format!("{COMPARE} {source} --pheno noise --out o"));
        // One standard error of r is 0.033. In sample, a GWAS of this noise reaches an r above 0.4.
        let r = directory.read_numeric_column("o.metrics.tsv", "R");
        assert!(r.iter().all(|&r| r < 0.12), "{r:?}");
        selected.extend(r.last());
    }
    assert!(compute_mean(&selected) < 0.04, "{selected:?}");
}

#[test]
fn compare_output_is_identical_across_threads_levels_and_formats() {
    let directory = simulate_cohort(SIMULATION);
    directory.run(&format!("simulate {SIMULATION} --format vcf.gz --out v"));
    let command = "compare --bootstrap 50 --folds 3 --pheno s.pheno.tsv --pheno-name CASE";
    directory.run(&format!("{command} --geno s --threads 1 --out a"));
    let levels = SimdLevel::detect_all();
    let mut other =
        directory.build_genoscore_command(&format!("{command} --geno v.vcf.gz --threads 5 --out b"));
    run_command(other.env(SimdLevel::ENVIRONMENT_VARIABLE, levels[1.min(levels.len() - 1)].name()))
        .assert_success();
    for table in ["summary", "weights", "scores", "heldout", "stack", "comparisons"] {
        let [a, b] = ["a", "b"].map(|prefix| directory.read(&format!("{prefix}.{table}.tsv")));
        assert!(a == b, "{table}");
    }
}

#[test]
fn compare_skips_and_reports_failing_methods() {
    let directory = simulate_cohort(SIMULATION);
    let text = directory.read("s.gwas.tsv");
    let (header, rows) = text.split_once('\n').unwrap();
    let header: Vec<_> = header.split('\t').map(|name| if name == "N" { "UNKNOWN" } else { name }).collect();
    directory.write("without_n", format!("{}\n{rows}", header.join("\t")));
    let messages = directory.run(&format!("{COMPARE} {PHENOTYPE} --gwas without_n --out o"));
    assert!(messages.contains("ldpred-auto") && messages.contains("--n-col"), "{messages}");
    let expected = Vec::from_iter(MODELS.split(' ').filter(|name| !name.starts_with("ldpred")));
    assert_eq!(directory.read_text_column("o.summary.tsv", "MODEL"), expected);
    assert!(directory.read("o.run.json").contains("\"ldpred-inf\": "));
    // Here `--kb` is the clumping window, so the remedy names the other option.
    let messages = directory.run(&format!("{COMPARE} {PHENOTYPE} --gwas s.gwas.tsv --memory 1M --out o"));
    assert!(messages.contains("--ldpred-kb") && !messages.contains("--kb"), "{messages}");
}

#[test]
fn compare_rejects_sample_overlap_and_too_few_folds() {
    let directory = simulate_cohort("--samples 500 --variants 6000");
    directory.run(&format!("gwas --geno s {PHENOTYPE} --out cohort"));
    let command = format!("{COMPARE} {PHENOTYPE} --methods eb --out o");
    let overlapping = format!("{command} --gwas cohort.gwas.tsv");
    directory.assert_fails_with(&overlapping, &["overlap:", "--allow-overlap"]);
    assert!(directory.run(&format!("{overlapping} --allow-overlap")).contains("inflates"));
    directory.assert_fails_with(&format!("{command} --folds 2"), &["--folds 3"]);
    directory.assert_fails_with(&format!("{command} --thresholds 1e-300"), &["1d-none", "--thresholds"]);
}

#[test]
#[ignore = "needs the public data"]
fn every_method_predicts_ldpred_simulation() {
    let directory = TestDirectory::new();
    let data = get_public_data_path("cohorts/ldpred_sim2");
    directory.run(&format!("compare --geno {data}/sim2_0_test --gwas {data}/sim2_0_ss.txt --out o"));
    assert_eq!(directory.read_text_column("o.summary.tsv", "MODEL").join(" "), MODELS);
    // The trait's heritability is 0.1, and its few causal variants suit the sparse models.
    assert!(directory.read_numeric_column("o.summary.tsv", "R2").iter().all(|r2| (0.003..0.13).contains(r2)));
    let r2 = |name| read_metric(&directory, "o.metrics.tsv", name, "R2");
    for name in ["1d-none", "ldpred", "ldpred-auto", "stack", "selected"] {
        assert!(r2(name) > r2("unadjusted").max(r2("ldpred-inf")), "{name}");
    }
}

#[test]
#[ignore = "needs the public data"]
fn compare_handles_stratified_study_with_and_without_gwas() {
    let directory = TestDirectory::new();
    let data = get_public_data_path("cohorts/snpstats_chr10");
    let command =
        format!("compare --geno {data}/for_exercise --covar {data}/for_exercise.pheno --covar-name stratum");
    let separate =
        format!("--keep {data}/derived/target.keep --gwas {data}/derived/base.glm.logistic.hybrid");
    for (source, sample_count) in [("", 1000.0), (separate.as_str(), 400.0)] {
        directory.run(&format!("{command} {source} --ldpred-kb 300 --chains 2 --out o"));
        assert_eq!(read_metric(&directory, "o.metrics.tsv", "selected", "N"), sample_count);
        // The trait has three loci of modest effect, so a higher R2 would indicate stratification or leakage.
        assert!(directory.read_numeric_column("o.summary.tsv", "R2").iter().all(|&r2| r2 < 0.06));
        assert!(read_metric(&directory, "o.summary.tsv", "stack", "N_VARIANTS") > 0.0);
    }
}

#[test]
fn compare_on_dosages_is_independent_of_memory_limit() {
    let directory = TestDirectory::new();
    let (variants, matrix) = generate_cohort(1, 400, 900, 0.5);
    let (name, _) = write_format(&directory, 7, 1, &variants, &matrix);
    let y = |i: usize| matrix[..9].iter().map(|row| row[i].unwrap_or(1.0)).sum::<f64>() + (i as f64).sin();
    let rows: String = (0..400).map(|index| format!("S{index} {}\n", y(index))).collect();
    directory.write("y", format!("IID Y\n{rows}"));
    // The decoded rows take 1.4 MB, and are cached only if that is at most a quarter of the memory.
    let command = format!("compare --geno {name} --pheno y --methods eb --bootstrap 0 --out o");
    let [cached, reread] = ["100M", "4M"].map(|memory| {
        directory.run(&format!("{command} --memory {memory}"));
        directory.read_numeric_column("o.summary.tsv", "R2")
    });
    assert!(cached[0] > 0.1, "{cached:?}");
    assert_close(&cached, &reread, 1e-5);
}
