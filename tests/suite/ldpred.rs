//! The LDpred2 methods against exact posteriors and simulated truth.

#![cfg(feature = "cli")]

use std::fmt::Write;

use genoscore::SimdLevel;

use crate::common::*;

const WEIGHTS: &str = "weights --gwas gwas --ld panel --out w";

/// A small LD reference, and a GWAS with unequal sample sizes whose odd rows have REF as the effect allele.
struct Fixture {
    directory: TestDirectory,
    standard_deviations: Vec<f64>,
    ld: Vec<Vec<f64>>,
    sample_sizes: Vec<f64>,
    /// The correlation of each ALT allele with the trait.
    marginals: Vec<f64>,
}

/// 1 if the effect allele of the row at `index` is ALT, and -1 if it is REF.
fn get_sign(index: usize) -> f64 {
    [1.0, -1.0][index % 2]
}

fn format_statistics(beta: f64, se: f64, sample_size: f64) -> String {
    format!("{beta} {se} {sample_size}")
}

impl Fixture {
    fn new(z: &[f64]) -> Self {
        let directory = TestDirectory::new();
        let variants = generate_linked_variants(5, 400, z.len(), 0.0);
        directory.write_bed("panel", &variants);
        let values = Vec::from_iter((0..z.len()).map(|i| compute_naive_score(&variants, [(i, true, 1.0)])));
        let correlate = |a: usize, b: usize| {
            let is_linked = variants[a].chrom == variants[b].chrom;
            if is_linked { compute_correlation(&values[a], &values[b]) } else { 0.0 }
        };
        let compute_sd = |values: &Vec<f64>| {
            let mean_square = compute_mean(&Vec::from_iter(values.iter().map(|x| x * x)));
            (mean_square - compute_mean(values).powi(2)).sqrt()
        };
        let sample_sizes = Vec::from_iter((0..z.len()).map(|index| 2000.0 + 500.0 * (index % 3) as f64));
        let fixture = Self {
            directory,
            standard_deviations: values.iter().map(compute_sd).collect(),
            ld: (0..z.len()).map(|a| (0..z.len()).map(|b| correlate(a, b)).collect()).collect(),
            marginals: z.iter().zip(&sample_sizes).map(|(z, n)| z / (n + z * z).sqrt()).collect(),
            sample_sizes,
        };
        fixture.write_gwas("BETA SE N", format_statistics, |_| 1.0);
        fixture
    }

    /// Scales the effect and the standard error of each row to a trait with the SD `get_trait_sd(index)`.
    fn write_gwas(
        &self,
        header: &str,
        format_fields: impl Fn(f64, f64, f64) -> String,
        get_trait_sd: impl Fn(usize) -> f64,
    ) {
        let mut text = format!("SNP A1 A2 {header}\n");
        for (index, (marginal, &n)) in self.marginals.iter().zip(&self.sample_sizes).enumerate() {
            let scale = get_trait_sd(index) / self.standard_deviations[index];
            let beta = get_sign(index) * marginal * scale;
            let se = ((1.0 - marginal * marginal) / n).sqrt() * scale;
            writeln!(text, "rs{index} {} {}", ["G A", "A G"][index % 2], format_fields(beta, se, n)).unwrap();
        }
        self.directory.write("gwas", text);
    }

    /// Reads a `column` of weights as standardized effects of ALT.
    fn read_effects(&self, column: &str) -> Vec<f64> {
        let ids = self.directory.read_text_column("w.weights.tsv", "rsID");
        let indices = ids.iter().map(|id| id[2..].parse::<usize>().unwrap());
        let weights = self.directory.read_numeric_column("w.weights.tsv", column);
        indices.zip(weights).map(|(i, weight)| weight * get_sign(i) * self.standard_deviations[i]).collect()
    }

    /// The posterior mean if exactly the variants `causal` are causal, and the log determinant of the system, by
    /// Gauss-Jordan elimination.
    fn solve_posterior(&self, causal: &[usize], ridge: impl Fn(usize) -> f64) -> (Vec<f64>, f64) {
        let build_row = |&a: &usize| {
            let entries = causal.iter().map(|&b| self.ld[a][b] + if a == b { ridge(a) } else { 0.0 });
            entries.chain([self.marginals[a]]).collect()
        };
        let mut rows: Vec<Vec<f64>> = causal.iter().map(build_row).collect();
        let mut log_determinant = 0.0;
        for k in 0..rows.len() {
            log_determinant += rows[k][k].ln();
            let pivot_row = Vec::from_iter(rows[k].iter().map(|value| value / rows[k][k]));
            for row in &mut rows {
                *row = row.iter().zip(&pivot_row).map(|(value, pivot)| value - row[k] * pivot).collect();
            }
            rows[k] = pivot_row;
        }
        (rows.iter().map(|row| row[causal.len()]).collect(), log_determinant)
    }
}

fn make_sinusoidal_z(count: usize) -> Vec<f64> {
    (0..count).map(|index| 3.0 * (index as f64 / 3.0).sin()).collect()
}

#[test]
fn ldpred_inf_solves_linear_system_over_rows_passing_qc() {
    let fixture = Fixture::new(&make_sinusoidal_z(50));
    fixture.write_gwas("BETA SE N", format_statistics, |index| match index {
        7 => 3.0,
        20 | 21 => 0.7,
        _ => 1.0,
    });
    let messages = fixture.directory.run(&format!("{WEIGHTS} --method ldpred-inf --h2 0.05"));
    assert!(messages.contains("47 kept, 1 sd_too_low, 2 sd_too_high"), "{messages}");
    let passing = Vec::from_iter((0..50).filter(|index| ![7, 20, 21].contains(index)));
    let (expected, _) =
        fixture.solve_posterior(&passing, |index| 47.0 / (0.05 * fixture.sample_sizes[index]));
    assert_close(&fixture.read_effects("effect_weight"), &expected, 1e-5);
}

#[test]
fn sampler_converges_to_exact_posterior_mean() {
    let mut fixture = Fixture::new(&[1.5, 2.5, 3.5, 2.5, 1.0, -3.0, -2.5, -1.0, 0.0, 1.0]);
    for (marginal, n) in fixture.marginals.iter_mut().zip(&fixture.sample_sizes) {
        *marginal *= (n / 2000.0).sqrt();
    }
    fixture.sample_sizes.fill(2000.0);
    fixture.write_gwas("BETA SE N", format_statistics, |_| 1.0);

    const SEED_COUNT: u32 = 40;
    let fractions = [1.0, 0.3, 0.05];
    let mut actual = [[0.0; 10]; 3];
    for seed in 0..SEED_COUNT {
        let options = "--method ldpred --h2 0.005 --causal 1,0.3,0.05";
        fixture.directory.run(&format!("{WEIGHTS} {options} --seed {seed}"));
        for (fraction, actual) in fractions.iter().zip(&mut actual) {
            let effects = fixture.read_effects(&format!("effect_weight_ldpred-{fraction}"));
            for (sum, effect) in actual.iter_mut().zip(effects) {
                *sum += effect / f64::from(SEED_COUNT);
            }
        }
    }
    // The oracle weights every set of causal variants by its marginal likelihood.
    for (fraction, actual) in fractions.into_iter().zip(actual) {
        let ridge = 10.0 * fraction / (0.005 * 2000.0);
        let mut sums = [0.0; 10];
        let mut total = 0.0;
        for set in 0..1 << 10 {
            let causal = Vec::from_iter((0..10).filter(|index| set >> index & 1 == 1));
            let (means, log_determinant) = fixture.solve_posterior(&causal, |_| ridge);
            let fit: f64 = causal.iter().zip(&means).map(|(&i, mean)| fixture.marginals[i] * mean).sum();
            let prior = (fraction * f64::sqrt(ridge)).powi(causal.len() as i32)
                * (1.0 - fraction).powi(10 - causal.len() as i32);
            let weight = prior * (0.5 * (2000.0 * fit - log_determinant)).exp();
            for (&index, mean) in causal.iter().zip(means) {
                sums[index] += weight * mean;
            }
            total += weight;
        }
        assert_close(&actual, &sums.map(|sum| sum / total), 1.5e-3);
    }
}

/// A method's R2 in the simulated cohort `s`.
fn measure_r2(directory: &TestDirectory, method: &str, options: &str) -> f64 {
    directory.run(&format!("weights --gwas s.gwas.tsv --ld s --method {method} {options} --out w"));
    directory.run("score --geno s --weights w.weights.tsv --out o");
    let scores = directory.read_numeric_column("o.scores.tsv", method);
    compute_correlation(&scores, &directory.read_numeric_column("s.pheno.tsv", "Y")).powi(2)
}

#[test]
fn ldpred_auto_recovers_architecture_deterministically() {
    let directory = simulate_cohort("--samples 1500 --variants 3000 --causal 0.03 --gwas-samples 10000");
    let command = "weights --gwas s.gwas.tsv --ld s --kb 300 --chains 5 --method ldpred-auto --out rerun";
    let accuracy = ["unadjusted", "ldpred-inf", "ldpred-auto"]
        .map(|method| measure_r2(&directory, method, "--kb 300 --chains 5"));
    assert!(accuracy[0] + 0.05 < accuracy[1] && accuracy[1] + 0.03 < accuracy[2], "{accuracy:?}");
    // With 90 causal variants the heritability is only roughly 0.4, but it exceeds every R2.
    let [fraction, h2, chain_count] =
        ["causal_share", "h2", "kept_chains"].map(|name| directory.read_parameter("w", "ldpred-auto", name));
    assert!((0.015..0.06).contains(&fraction) && (accuracy[2]..0.6).contains(&h2), "{fraction} {h2}");
    assert_eq!(chain_count, 5.0);

    let outputs = |prefix: &str| {
        ["weights", "parameters"].map(|table| directory.read_bytes(&format!("{prefix}.{table}.tsv")))
    };
    for (threads, level) in (1..).zip(SimdLevel::detect_all()) {
        let mut rerun = directory.build_genoscore_command(&format!("{command} --threads {threads}"));
        run_command(rerun.env(SimdLevel::ENVIRONMENT_VARIABLE, level.name())).assert_success();
        assert!(outputs("rerun") == outputs("w"), "{}", level.name());
    }
    directory.run(&format!("{command} --seed 2"));
    assert!(outputs("rerun") != outputs("w"));
}

#[test]
fn ldpred_weights_are_identical_for_vcf_and_bed() {
    let fixture = Fixture::new(&make_sinusoidal_z(300));
    let vcf = format_vcf(&generate_linked_variants(5, 400, 300, 0.0));
    fixture.directory.write("stream.vcf.gz", compress_bgzf(vcf.as_bytes()));
    fixture.directory.run(&format!("{WEIGHTS} --method ldpred-inf"));
    fixture.directory.run("weights --gwas gwas --ld stream.vcf.gz --method ldpred-inf --out v");
    assert_eq!(fixture.directory.read("v.weights.tsv"), fixture.directory.read("w.weights.tsv"));
}

#[test]
fn ldpred_requires_effective_size_for_binary_trait() {
    let mut fixture = Fixture::new(&make_sinusoidal_z(40));
    fixture.sample_sizes.fill(3000.0);
    let directory = &fixture.directory;
    let command = |options: &str| format!("{WEIGHTS} --method ldpred-inf --h2 0.1 {options}");
    let (effects, _) = fixture.solve_posterior(&Vec::from_iter(0..40), |_| 40.0 / (0.1 * 3000.0));
    let log_odds = Vec::from_iter(effects.iter().map(|effect| 2.0 * effect));
    let assert_log_odds = |options: &str| {
        assert!(directory.run(&command(options)).contains("binary"));
        assert_close(&fixture.read_effects("effect_weight"), &log_odds, 3e-5);
    };

    fixture.write_gwas("OR SE N", |beta, se, _| format!("{} {se} 4000", beta.exp()), |_| 2.0);
    directory.assert_fails_with(&command(""), &["gwas", "binary", "--n-cases"]);
    directory.assert_fails_with(&command("--n 4000"), &["binary", "--n-cases"]);
    let too_large = command("--n-cases 10000 --n-controls 30000");
    directory.assert_fails_with(&too_large, &["0 of 40", "sd_too_low", "effective"]);
    assert_log_odds("--n-cases 1000 --n-controls 3000");
    assert_log_odds("--n-eff 3000");
    fixture.write_gwas("BETA SE N_CASES N_CONTROLS", |beta, se, _| format!("{beta} {se} 1000 3000"), |_| 2.0);
    assert_log_odds("");

    // A linear model of a 0/1 trait has effects on another scale.
    fixture.write_gwas("BETA SE N_CASES N_CONTROLS", |beta, se, _| format!("{beta} {se} 1000 3000"), |_| 0.4);
    directory.assert_fails_with(&command(""), &["--gwas-kind quantitative"]);
    directory.run(&command("--gwas-kind quantitative"));
    fixture.write_gwas("BETA SE", |beta, se, _| format!("{beta} {se}"), |_| 1.0);
    directory.assert_fails_with(&command(""), &["sample size", "--n-col"]);
    directory.assert_fails_with(&command("--gwas-kind binary --n 3000"), &["binary"]);
    assert!(directory.run(&command("--n 3000")).contains("quantitative"));
}

#[test]
fn ldpred_omits_diverged_models() {
    // Neighbors correlate at 0.7, so without the other LD the matrix has eigenvalues near -0.4.
    let z = Vec::from_iter((0..200).map(|index| if index % 40 == 0 { 3.0 } else { 0.3 * get_sign(index) }));
    let directory = Fixture::new(&z).directory;
    let command = |options: &str| format!("{WEIGHTS} --kb 0.001 --method {options}");
    directory.assert_fails_with(&command("ldpred-inf --h2 1 --ld-shrink 1"), &["diverged", "--ld-shrink"]);
    directory.assert_fails_with(&command("ldpred --h2 1 --causal 1 --ld-shrink 1"), &["diverged"]);
    assert!(!directory.list_files().iter().any(|name| name.starts_with("w.")));
    assert!(directory.run(&command("ldpred-inf --h2 1")).contains("diverged"));
    assert!(directory.read_parameter("w", "ldpred-inf", "ld_shrink") < 0.7);

    directory.run(&command("ldpred --h2 0.6 --causal 1,1e-5,1e-6"));
    let flags = ["ldpred-1", "ldpred-0.00001"].map(|model| directory.read_parameter("w", model, "diverged"));
    assert_eq!(flags, [1.0, 0.0]);
    assert!(directory.read("w.weights.tsv").contains("other_allele\teffect_weight_ldpred-0.00001\t"));
}

#[test]
fn ldpred_stays_accurate_when_window_truncates_ld() {
    let directory = simulate_cohort("--samples 1500 --variants 3000 --causal 0.03 --gwas-samples 10000");
    let baseline = measure_r2(&directory, "eb", "");
    for method in ["ldpred-auto", "ldpred-inf"] {
        assert!(measure_r2(&directory, method, "--kb 100 --chains 2") > baseline + 0.04, "{method}");
    }
    assert!(directory.read_parameter("w", "ldpred-inf", "ld_shrink") < 0.9);
}

#[test]
fn ldpred_auto_sign_constraint_does_not_inflate_neighbors() {
    let directory = simulate_cohort("--samples 2000 --variants 8000 --seed 1");
    // The window truncates the LD of a strong locus. bigsnpr has an R2 of 0.300 here.
    assert!(measure_r2(&directory, "ldpred-auto", "--kb 250 --ld-shrink 0.8 --chains 6") > 0.3);
}

#[test]
fn ldpred_auto_excludes_chain_diverging_at_one_locus() {
    let directory = simulate_cohort("--samples 5000 --variants 5000");
    // bigsnpr has an R2 of 0.440 here. With that chain in the mean, ours would be 0.405.
    assert!(measure_r2(&directory, "ldpred-auto", "--kb 250") > 0.435);
    assert_eq!(directory.read_parameter("w", "ldpred-auto", "diverged_chains"), 1.0);
}

#[test]
fn ldpred_rejects_insufficient_memory_or_samples() {
    let directory = Fixture::new(&make_sinusoidal_z(2000)).directory;
    let command = format!("{WEIGHTS} --method ldpred-inf");
    directory.assert_fails_with(&format!("{command} --memory 4M"), &["3000 kb", "--memory", "--kb"]);
    let limits = "--memory 4M --kb 0.05 --threads 2";
    directory.run(&format!("{command} {limits}"));
    let many_chains = format!("{WEIGHTS} --method ldpred-auto {limits} --chains 1000");
    directory.assert_fails_with(&many_chains, &["1000 chains"]);
    directory.write_lines("few", generate_sample_names(20));
    directory.assert_fails_with(&format!("{command} --keep few"), &["20 samples"]);
}
