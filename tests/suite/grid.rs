//! The threshold search against scores computed one cell at a time.

use genoscore::SimdLevel;
use rand::{RngExt, SeedableRng};

use crate::common::*;

const GRID: &str = "grid --geno g --gwas s.gwas.tsv --pheno s.pheno.tsv --bootstrap 50 --out o";
/// Each p-value threshold and its z-score.
const CUTOFFS: [(f64, f64); 4] =
    [(5e-8, 5.45131043785), (1e-3, 3.29052673149), (0.05, 1.95996398454), (1.0, 0.0)];
const THRESHOLDS: &str = "--thresholds 5e-8,1e-3,0.05,1";

struct Fixture {
    directory: TestDirectory,
    variants: Vec<TestVariant>,
    y: Vec<f64>,
    /// The beta, standard error and p-value of each variant.
    gwas: Vec<[f64; 3]>,
}

/// Simulates the cohort `s`, and copies it to `g` with REF and ALT swapped at every third variant.
fn simulate_fixture(sample_count: usize, variant_count: usize, options: &str) -> Fixture {
    let size = format!("--samples {sample_count} --variants {variant_count} --chromosomes 2");
    let directory = simulate_cohort(&format!("{size} --missing-rate 0.02 --format vcf {options}"));
    let variants = read_variants(&directory, "s.vcf");
    let mut swapped = variants.clone();
    for variant in swapped.iter_mut().step_by(3) {
        std::mem::swap(&mut variant.reference, &mut variant.alternate);
        for count in variant.calls.iter_mut().flatten() {
            *count = 2 - *count;
        }
    }
    directory.write_bed("g", &swapped);
    directory.write_lines("g.fam", (1..=sample_count).map(|number| format!("S{number} S{number} 0 0 0 -9")));
    let [beta, se, p] = ["BETA", "SE", "P"].map(|name| directory.read_numeric_column("s.gwas.tsv", name));
    let gwas = (0..variant_count).map(|index| [beta[index], se[index], p[index]]).collect();
    Fixture { y: directory.read_numeric_column("s.pheno.tsv", "Y"), directory, variants, gwas }
}

/// Maximizes the likelihood given selection by ternary search, independently of the library's Newton iteration.
fn solve_mle_by_search(z: f64, cutoff: f64) -> f64 {
    let upper_tail = |x: f64| libm::erfc(x / 2f64.sqrt());
    let likelihood = |m: f64| -(z - m).powi(2) / 2.0 - (upper_tail(cutoff - m) + upper_tail(cutoff + m)).ln();
    let [mut low, mut high] = [0.0, z];
    for _ in 0..80 {
        let left = (2.0 * low + high) / 3.0;
        let right = (low + 2.0 * high) / 3.0;
        if likelihood(left) < likelihood(right) { low = left } else { high = right }
    }
    low
}

impl Fixture {
    fn read_index_variants(&self) -> Vec<usize> {
        let ids = self.directory.read_text_column("o.clumps.tsv", "ID");
        ids.iter().map(|id| id[2..].parse::<usize>().unwrap() - 1).collect()
    }

    /// The terms of those `variants` that pass, each at its own threshold.
    fn list_terms(
        &self,
        variants: impl Iterator<Item = (usize, f64)>,
        model: &str,
    ) -> Vec<(usize, bool, f64)> {
        let compute_term = |(variant, threshold): (usize, f64)| {
            let [beta, se, p] = self.gwas[variant];
            let cutoff = CUTOFFS.iter().find(|(value, _)| *value == threshold).unwrap().1;
            let z = (beta / se).abs();
            let shrunk = match &model[3..] {
                "none" => z,
                _ if z <= cutoff => 0.0,
                "lasso" => z - cutoff,
                _ => solve_mle_by_search(z, cutoff),
            };
            (p <= threshold).then_some((variant, true, beta * shrunk / z))
        };
        variants.filter_map(compute_term).collect()
    }

    /// The score of the last run's index variants under a 1D `model`.
    fn compute_score(&self, threshold: f64, model: &str) -> Vec<f64> {
        let variants = self.read_index_variants().into_iter().map(|variant| (variant, threshold));
        compute_naive_score(&self.variants, self.list_terms(variants, model))
    }

    /// The correlation of `score` with the phenotype, in the samples that satisfy `is_selected`.
    fn correlate(&self, score: &[f64], is_selected: impl Fn(usize) -> bool + Copy) -> f64 {
        compute_correlation(&filter_values(score, is_selected), &filter_values(&self.y, is_selected))
    }

    fn write_column(&self, file: &str, name: &str, values: impl Iterator<Item = f64>) {
        let rows = values.zip(1..).map(|(value, number)| format!("S{number} {value}\n"));
        self.directory.write(file, format!("IID {name}\n{}", rows.collect::<String>()));
    }

    /// Replaces the GWAS by one with the columns `header`, which `format_fields` fills for each variant index.
    fn write_gwas(&self, header: &str, format_fields: impl Fn(usize) -> String) {
        let rows = self.variants.iter().enumerate().map(|(index, variant)| {
            format!("{} {} {}\n", variant.id, variant.alternate, format_fields(index))
        });
        self.directory.write("s.gwas.tsv", format!("SNP A1 {header}\n{}", rows.collect::<String>()));
    }
}

fn filter_values(values: &[f64], is_selected: impl Fn(usize) -> bool) -> Vec<f64> {
    (0..values.len()).filter(|&index| is_selected(index)).map(|index| values[index]).collect()
}

fn read_summary(directory: &TestDirectory, column: &str) -> Vec<f64> {
    directory.read_numeric_column("o.summary.tsv", column)
}

#[test]
fn grid_cells_match_naive_scores_in_all_six_models() {
    let fixture = simulate_fixture(1100, 1200, "--causal 0.05 --gwas-samples 5000");
    let Fixture { directory, variants, y, .. } = &fixture;
    let mut random = Random::seed_from_u64(1);
    directory.write_lines("set", (1..1200).step_by(17).map(|number| format!("rs{number}")));
    let full_score =
        compute_naive_score(variants, fixture.list_terms((0..1200).map(|i| (i, 1.0)), "1d-none"));
    let covariate = y.iter().zip(full_score).map(|(y, score)| y + 0.2 * score + 4.0 * random.random::<f64>());
    let covariate: Vec<f64> = covariate.collect();
    fixture.write_column("covar", "age", covariate.iter().copied());

    for covariates in ["", "--covar covar"] {
        directory.run(&format!("{GRID} --pheno-name Y {THRESHOLDS} --priority set {covariates}"));
        let indices = fixture.read_index_variants();
        let flags = directory.read_numeric_column("o.clumps.tsv", "IN_set");
        let models = directory.read_text_column("o.grid.tsv", "MODEL");
        let [low, high, count, r, r2] = ["THRESHOLD", "THRESHOLD_HIGH", "N_VARIANTS", "R", "R2"]
            .map(|name| directory.read_numeric_column("o.grid.tsv", name));
        assert_eq!(models.len(), 3 * 4 + 3 * 16);
        for (row, model) in models.iter().enumerate() {
            let threshold = |&flag| if model.starts_with('2') && flag == 1.0 { high[row] } else { low[row] };
            let terms = fixture.list_terms(indices.iter().copied().zip(flags.iter().map(threshold)), model);
            assert_eq!(count[row], terms.len() as f64);
            let score = compute_naive_score(variants, terms);
            let mut expected = compute_correlation(&score, y);
            if !covariates.is_empty() {
                let shared = compute_correlation(&score, &covariate);
                expected -= shared * compute_correlation(&covariate, y);
                expected /= (1.0 - shared * shared).sqrt();
            }
            assert_close(&[r[row], r2[row]], &[expected, expected * expected], 2e-6);
            if low[row] == high[row] {
                let row_1d = (0..12).find(|&i| models[i][3..] == model[3..] && low[i] == low[row]).unwrap();
                assert_eq!((r[row], count[row]), (r[row_1d], count[row_1d]));
            }
        }
        let names = directory.read_text_column("o.summary.tsv", "MODEL");
        assert_eq!(names, ["1d-none", "1d-lasso", "1d-mle", "2d-none", "2d-lasso", "2d-mle"]);
    }
}

#[test]
fn best_model_weights_reproduce_its_scores() {
    let Fixture { directory, y, .. } = simulate_fixture(700, 900, "--gwas-samples 3000");
    directory.write_lines("keep", (1..700).step_by(2).map(|number| format!("S{number}")));
    let kept_y = filter_values(&y, |index| index % 2 == 0);
    for (options, filter, y) in [
        ("--pheno-name CASE --correction mle", "", directory.read_numeric_column("s.pheno.tsv", "CASE")),
        ("--pheno-name Y --thresholds fine --correction lasso", "--keep keep", kept_y),
    ] {
        directory.run(&format!("{GRID} {options} {filter}"));
        directory.run(&format!("score --geno s.vcf --weights o.weights.tsv --out rerun {filter}"));
        let model = &directory.read_text_column("o.summary.tsv", "MODEL")[0];
        let scores = directory.read_numeric_column("o.scores.tsv", model);
        assert_close(&directory.read_numeric_column("rerun.scores.tsv", model), &scores, 1e-6);
        assert_close(
            &read_summary(&directory, "R2_TUNED"),
            &[compute_correlation(&scores, &y).powi(2)],
            2e-6,
        );
    }
}

#[test]
fn grid_excludes_test_set_from_threshold_selection() {
    let fixture = simulate_fixture(900, 900, "--causal 0.05 --gwas-samples 2000");
    let directory = &fixture.directory;
    directory.write_lines("test", (1..=300).map(|number| format!("S{number}")));
    directory.run(&format!("{GRID} --pheno-name Y {THRESHOLDS} --test test"));
    let [thresholds, r2] = ["THRESHOLD", "R2"].map(|name| read_summary(directory, name));
    for (row, model) in directory.read_text_column("o.summary.tsv", "MODEL").iter().enumerate() {
        let training_r = |p: f64| fixture.correlate(&fixture.compute_score(p, model), |index| index >= 300);
        let (best, _) =
            CUTOFFS.into_iter().max_by(|a, b| training_r(a.0).total_cmp(&training_r(b.0))).unwrap();
        let test_r = fixture.correlate(&fixture.compute_score(best, model), |index| index < 300);
        assert_close(&[thresholds[row], r2[row]], &[best, test_r.powi(2)], 2e-6);
    }
}

/// With three families and three folds, each family is a fold.
#[test]
fn held_out_r2_pools_scores_tuned_and_standardized_on_other_folds() {
    let fixture = simulate_fixture(240, 900, "--causal 0.1 --gwas-samples 1500 --seed 5");
    let directory = &fixture.directory;
    directory.write_lines("g.fam", (0..240).map(|index| format!("F{} S{} 0 0 0 -9", index % 3, index + 1)));
    let command = format!("{GRID} --pheno-name Y {THRESHOLDS} --correction none --folds 3");
    directory.run(&command);
    let scores = CUTOFFS.map(|(threshold, _)| fixture.compute_score(threshold, "1d-none"));
    let mut pooled = vec![0.0; 240];
    let mut best_on_fold = Vec::new();
    for fold in 0..3 {
        let is_training = |index: usize| index % 3 != fold;
        let training_r = |score: &[f64]| fixture.correlate(score, is_training);
        let selected = scores.iter().max_by(|a, b| training_r(a).total_cmp(&training_r(b))).unwrap();
        let training = filter_values(selected, is_training);
        let mean = compute_mean(&training);
        let sd = compute_mean(&Vec::from_iter(training.iter().map(|score| (score - mean).powi(2)))).sqrt();
        for index in (fold..240).step_by(3) {
            pooled[index] = (selected[index] - mean) / sd;
        }
        let correlations = scores.iter().map(|score| fixture.correlate(score, |index| index % 3 == fold));
        best_on_fold.push(correlations.fold(0.0, f64::max).powi(2));
    }
    assert_close(&read_summary(directory, "R2"), &[compute_correlation(&pooled, &fixture.y).powi(2)], 2e-6);
    assert!(directory.run(&format!("{command} --validation best-on-fold")).contains("optimistic"));
    assert_close(&read_summary(directory, "R2"), &[compute_mean(&best_on_fold)], 2e-6);
}

#[test]
fn grid_on_noise_phenotype_has_chance_accuracy() {
    const SAMPLE_COUNT: usize = 500;
    // A weak GWAS makes the cells differ most, which maximizes overfitting.
    let fixture = simulate_fixture(SAMPLE_COUNT, 3000, "--gwas-samples 100");
    let directory = &fixture.directory;
    let mut random = Random::seed_from_u64(2);
    directory.write_lines("set", (1..3000).step_by(9).map(|number| format!("rs{number}")));
    let [mut held_out, mut auc, mut tuned] = std::array::repeat(Vec::new());
    for _ in 0..24 {
        fixture.write_column("noise", "Y", (0..SAMPLE_COUNT).map(|_| f64::from(random.random_bool(0.4))));
        directory.run("grid --geno g --gwas s.gwas.tsv --pheno noise --priority set --correction none,lasso --bootstrap 0 --out o");
        assert_eq!(directory.read_text_column("o.metrics.tsv", "SCORE")[4], "selected");
        held_out.push(directory.read_numeric_column("o.metrics.tsv", "R")[4] * (SAMPLE_COUNT as f64).sqrt());
        auc.push(directory.read_numeric_column("o.metrics.tsv", "AUC")[4]);
        tuned.push((read_summary(directory, "R2_TUNED")[2] * SAMPLE_COUNT as f64).sqrt());
    }
    // In units of a correlation's standard error, the mean of 24 has an error of about 0.2.
    assert!(compute_mean(&held_out).abs() < 0.6, "{held_out:?}");
    assert!((compute_mean(&auc) - 0.5).abs() < 0.016, "{auc:?}");
    assert!(compute_mean(&tuned) > compute_mean(&held_out) + 0.4, "{tuned:?} {held_out:?}");
}

#[test]
fn grid_rejects_gwas_of_same_samples() {
    let fixture = simulate_fixture(600, 4000, "--causal 1");
    let command = format!("{GRID} --pheno-name Y");
    for overlap_count in [600, 400] {
        fixture.write_gwas("BETA SE", |variant| {
            let dosages = compute_naive_score(&fixture.variants, [(variant, true, 1.0)]);
            let r = fixture.correlate(&dosages, |index| index < overlap_count);
            format!("{} 1", r * (overlap_count as f64).sqrt())
        });
        fixture.directory.assert_fails_with(&command, &["overlap:", "--allow-overlap"]);
    }
    assert!(!fixture.directory.path("o.summary.tsv").exists());
    fixture.directory.run(&format!("{command} --allow-overlap"));
}

#[test]
fn grid_rejects_moderate_overlap_that_inflates_r2() {
    let directory = simulate_cohort("--samples 5000 --variants 6000 --heritability 0.1 --causal 0.01");
    directory.write_lines("target", (1..=700).map(|number| format!("S{number} S{number}")));
    let study = "--geno s --pheno s.pheno.tsv --pheno-name Y";
    let grid = format!("grid {study} --keep target --gwas g.gwas.tsv --correction none --out o");
    directory.run(&format!("gwas {study} --remove target --out g"));
    directory.run(&grid);
    let unbiased_r2 = read_summary(&directory, "R2")[0];
    directory.run(&format!("gwas {study} --out g"));
    directory.assert_fails_with(&grid, &["--allow-overlap", "(z = 4."]);
    assert!(directory.run(&format!("{grid} --allow-overlap")).contains("inflates"));
    assert!(read_summary(&directory, "R2")[0] > 3.0 * unbiased_r2);
}

#[test]
fn grid_accepts_independent_gwas_of_any_size_and_polygenicity() {
    let designs = [
        "--samples 300 --causal 1 --heritability 0.9 --gwas-samples 1000000",
        "--samples 100 --causal 1 --heritability 1 --gwas-samples 20000",
        "--samples 200 --causal 0.2 --heritability 1 --gwas-samples 4000",
        "--samples 6000 --causal 1 --heritability 0.95 --gwas-samples 6000",
        "--samples 6000 --causal 1 --heritability 0.8 --gwas-samples 50000",
        "--samples 3000 --causal 0.001 --heritability 0.5 --gwas-samples 500",
        "--samples 3000 --causal 0 --heritability 0 --gwas-samples 3000",
    ];
    let command = "grid --geno s --gwas s.gwas.tsv --pheno s.pheno.tsv --correction none --out o";
    for (seed, design) in designs.into_iter().enumerate() {
        let directory = simulate_cohort(&format!("{design} --variants 12000 --seed {seed}"));
        for name in ["Y", "CASE"] {
            let messages = directory.run(&format!("{command} --pheno-name {name}"));
            assert!(!messages.contains("inflates"), "{messages}");
        }
    }
}

#[test]
fn priority_sets_expand_by_ld_with_seeds_absent_from_gwas() {
    let fixture = simulate_fixture(400, 1000, "");
    let Fixture { directory, variants, .. } = &fixture;
    let gwas = directory.read("s.gwas.tsv");
    let lines = gwas.lines().enumerate().filter(|(index, _)| index % 10 != 1);
    directory.write_lines("s.gwas.tsv", lines.map(|(_, line)| line));
    directory.write_lines("ids.txt", variants.iter().step_by(10).map(|variant| &variant.id));
    let [a, b, c, d] = [20, 60, 30, 40].map(|index| variants[index].pos);
    directory.write("genes.bed", format!("track name=genes\nchr1\t{a}\t{b}\tA\nchr1\t{c}\t{d}\tB\n"));
    let format_row = |i: usize| format!("{} {}\n", variants[i].id, [0.0001, 0.005, 0.5][(i % 13).min(2)]);
    directory.write("other", format!("SNP P\n{}", (0..1000).map(format_row).collect::<String>()));
    let sets = "--priority genes.bed both=ids.txt,genes.bed --pleiotropy other --pleiotropy-p 0.001,0.01";
    directory.run(&format!("{GRID} --pheno-name Y {THRESHOLDS} --correction none {sets}"));

    let is_tagged_by = |index: usize, seed: usize| {
        let [a, b] = [&variants[index], &variants[seed]];
        let is_in_window = a.chrom == b.chrom && a.pos.abs_diff(b.pos) < 1_000_000;
        seed == index || (is_in_window && compute_naive_r2(b, a) >= 0.8)
    };
    let sets: [(&str, &dyn Fn(usize) -> bool); 4] = [
        ("genes", &|index| (21..=60).contains(&index)),
        ("both", &|index| (21..=60).contains(&index) || index % 10 == 0),
        ("PT-0.001", &|index| index % 13 == 0),
        ("PT-0.01", &|index| index % 13 < 2),
    ];
    let qq_sets = directory.read_text_column("o.qq.tsv", "SET");
    let qq_counts = directory.read_numeric_column("o.qq.tsv", "N_VARIANTS");
    for (name, is_seed) in sets {
        let get_flag = |index| f64::from((0..1000).any(|seed| is_seed(seed) && is_tagged_by(index, seed)));
        let expected: Vec<f64> = fixture.read_index_variants().into_iter().map(get_flag).collect();
        assert_eq!(directory.read_numeric_column("o.clumps.tsv", &format!("IN_{name}")), expected, "{name}");
        let first_row = qq_sets.iter().position(|set| set == name).unwrap();
        assert_eq!(qq_counts[first_row], expected.iter().sum::<f64>());
    }
    let names = directory.read_text_column("o.summary.tsv", "SET");
    assert_eq!(names, ["NA", "genes", "both", "PT-0.001", "PT-0.01"]);
}

#[test]
fn grid_accepts_every_effect_and_standard_error_format() {
    const Z_95: f64 = 1.959964;
    let fixture = simulate_fixture(300, 500, "--gwas-samples 2000");
    let directory = &fixture.directory;
    let command = format!("{GRID} --pheno-name Y {THRESHOLDS} --correction lasso");
    directory.run(&command);
    let expected = directory.read_numeric_column("o.grid.tsv", "R");
    let assert_same_grid = |header: &str, options: &str, format_fields: fn([f64; 3]) -> String| {
        fixture.write_gwas(header, |index| format_fields(fixture.gwas[index]));
        directory.run(&format!("{command} {options}"));
        assert_close(&directory.read_numeric_column("o.grid.tsv", "R"), &expected, 1e-5);
    };
    assert_same_grid("OR SE P", "", |[b, se, p]| format!("{} {se} {p}", b.exp()));
    assert_same_grid("BETA Z", "", |[b, se, _]| format!("{b} {}", b / se));
    assert_same_grid("OR L95 U95 P", "", |[b, se, p]| {
        format!("{} {} {} {p}", b.exp(), (b - Z_95 * se).exp(), (b + Z_95 * se).exp())
    });
    assert_same_grid("BETA L95 U95", "", |[b, se, _]| format!("{b} {} {}", b - Z_95 * se, b + Z_95 * se));
    assert_same_grid("size chance", "--beta-col size --p-col 4", |[b, _, p]| format!("{b} {p}"));
    assert_same_grid("BETA SE P", "", |[b, se, p]| format!("{b} {} {p}", 10.0 * se));
}

#[test]
fn grid_rejects_reversed_gwas_without_flipping_it() {
    let directory = simulate_fixture(800, 600, "").directory;
    let command = format!("{GRID} --pheno-name Y --effect-allele A2");
    directory.assert_fails_with(&command, &["negatively", "--effect-allele"]);
    assert_eq!(read_summary(&directory, "R2"), [0.0; 3]);
}

#[test]
fn grid_output_is_identical_across_levels_and_threads() {
    let directory = simulate_cohort("--samples 21000 --variants 500");
    directory.write("set", "rs1 rs40 rs90 rs200 rs333");
    let inputs = "--geno s --gwas s.gwas.tsv --pheno s.pheno.tsv --pheno-name CASE --priority set";
    let mut expected = None;
    for (level, threads) in SimdLevel::detect_all().into_iter().zip([1, 3, 2, 4]) {
        let arguments = format!("grid {inputs} {THRESHOLDS} --bootstrap 20 --threads {threads} --out o");
        let mut command = directory.build_genoscore_command(&arguments);
        run_command(command.env(SimdLevel::ENVIRONMENT_VARIABLE, level.name())).assert_success();
        let outputs = ["grid", "summary", "weights", "scores", "comparisons"]
            .map(|name| directory.read(&format!("o.{name}.tsv")));
        assert!(*expected.get_or_insert_with(|| outputs.clone()) == outputs, "{}", level.name());
    }
}

#[test]
fn mle_on_fine_grid_matches_default_grid() {
    let directory = simulate_cohort("--samples 100 --variants 2500");
    let inputs = "--geno s --gwas s.gwas.tsv --pheno s.pheno.tsv --pheno-name Y";
    let [fine, default] = ["--thresholds fine", ""].map(|thresholds| {
        directory.run(&format!("grid {inputs} --r2 1 --correction mle --out o {thresholds}"));
        let [p, r] = ["THRESHOLD", "R"].map(|name| directory.read_numeric_column("o.grid.tsv", name));
        filter_values(&r, |index| [5e-8, 0.05, 0.3, 0.5, 1.0].contains(&p[index]))
    });
    assert_close(&fine, &default, 2e-6);
}

#[test]
fn grid_reports_invalid_inputs_before_reading_genotypes() {
    let directory = simulate_fixture(100, 200, "").directory;
    let command = format!("{GRID} --pheno-name Y");
    directory.write("set", "nothing");
    directory.assert_fails_with(&format!("{command} --priority set"), &["priority set set"]);
    directory.assert_fails_with(
        &format!("{command} --thresholds 1e-300 --exclude s.gwas.tsv"),
        &["--extract", "--exclude"],
    );
    directory.write("g.bed", &directory.read_bytes("g.bed")[..100]);
    directory.assert_fails_with(&format!("{GRID} --pheno-name height"), &["height", "CASE"]);
    directory.assert_fails_with(GRID, &["--pheno-name"]);
    directory.assert_fails_with(&format!("{command} --test set"), &["--test names 0"]);
    directory.write("s.pheno.tsv", "IID Y\nother 1\n");
    directory.assert_fails_with(GRID, &["s.pheno.tsv"]);
}

#[test]
fn merged_grid_rejects_present_chromosome_without_matches() {
    let Fixture { directory, mut variants, .. } = simulate_fixture(200, 400, "");
    for variant in variants.iter_mut().filter(|variant| variant.chrom == "2") {
        variant.id.insert(0, 'x');
        variant.pos += 100_000_000;
    }
    let fam = directory.read("g.fam");
    directory.write_bed("g", &variants);
    directory.write("g.fam", fam);
    let command = "grid --geno g --gwas s.gwas.tsv --pheno s.pheno.tsv --pheno-name Y --bootstrap 0";
    let expected = ["s.gwas.tsv", "chromosome 2", "--allow-missing-chr"];
    directory.assert_fails_with(&format!("{command} --out single"), &expected);
    directory.run(&format!("{command} --allow-missing-chr --out single"));
    for selections in [["--shard 1/2", "--shard 2/2"], ["--chr 1", "--chr 2"]] {
        for (name, selection) in ["a", "b"].into_iter().zip(selections) {
            directory.run(&format!("{command} --partial {selection} --out {name}"));
        }
        directory.assert_fails_with("merge a.partial b.partial --out merged", &expected);
        directory.run("merge a.partial b.partial --allow-missing-chr --out merged");
        assert_eq!(directory.read("merged.summary.tsv"), directory.read("single.summary.tsv"));
    }
}
