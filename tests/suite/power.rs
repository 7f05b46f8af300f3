//! Tests the expected accuracy of `power` against reference values and simulations.

use crate::common::*;
use genoscore::forecast::power::{Architecture, ExpectedAccuracy, MixtureComponent, ScoreDesign};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// Evaluates the architecture of Figure 1 of Shi et al. (2016) at N = 10,000, with thresholds of 0.01 and
/// 0.1.
fn evaluate_figure_1(is_lasso: bool, enrichment: Option<f64>) -> ExpectedAccuracy {
    let mixture = vec![
        MixtureComponent { variant_fraction: 0.1, variance_fraction: 0.2 },
        MixtureComponent { variant_fraction: 0.9, variance_fraction: 0.8 },
    ];
    let architecture = Architecture {
        variant_count: 53_163,
        causal_count: 5000,
        variance: 0.5,
        mixture,
        case_fraction: None,
        prevalence: None,
        priority_count: 5000,
    };
    architecture.evaluate_thresholds(10_000, ScoreDesign { is_lasso, enrichment }, 0.01, 0.1)
}

#[test]
fn evaluate_thresholds_matches_reference_values() {
    let uncorrected = evaluate_figure_1(false, None);
    let lasso = evaluate_figure_1(true, None);
    let actual =
        [uncorrected.r, uncorrected.slope, lasso.r, lasso.slope, evaluate_figure_1(false, Some(3.0)).r];
    assert_close(&actual, &[0.207506, 0.238394, 0.219207, 1.262555, 0.233069], 1e-6);
}

#[test]
fn power_matches_reference_table() {
    // From an independent implementation, with a row per sample size. The designs are 1D, its lasso, and 2D
    // at enrichments of 2, 3 and 4. R is that of 1D, and only 2D has a priority threshold.
    let expected_r = [0.1499, 0.2154, 0.3958, 0.5265, 0.6144];
    let expected_aucs = [
        [0.5422, 0.5445, 0.5422, 0.5434, 0.5510],
        [0.5605, 0.5701, 0.5625, 0.5676, 0.5748],
        [0.6102, 0.6206, 0.6113, 0.6140, 0.6181],
        [0.6452, 0.6513, 0.6457, 0.6470, 0.6490],
        [0.6680, 0.6704, 0.6682, 0.6688, 0.6697],
    ];
    let thresholds = [
        [1.0, 0.45, 1.0, 0.019, 0.0021],
        [0.06, 0.11, 0.036, 0.014, 0.0051],
        [0.0099, 0.07, 0.0083, 0.0065, 0.005],
        [0.0078, 0.08, 0.0067, 0.0056, 0.0045],
        [0.0065, 0.093, 0.0056, 0.0048, 0.004],
    ];
    let priority_thresholds =
        [[1.0; 3], [0.4, 1.0, 1.0], [0.037, 0.087, 0.18], [0.024, 0.05, 0.093], [0.018, 0.035, 0.06]];
    let directory = TestDirectory::new();
    directory.run("power --samples 4e5,20000,40000,100000,200000 --enrichment 2,3,4 --out o");
    let [r, auc, low, high] = ["R", "AUC", "THRESHOLD", "THRESHOLD_HIGH"]
        .map(|name| directory.read_numeric_column("o.power.tsv", name));
    let models = directory.read_text_column("o.power.tsv", "MODEL");
    assert_eq!(models[..4], ["1d-none", "1d-lasso", "2d-none", "2d-lasso"]);
    for size_index in 0..5 {
        let rows = [0, 1, 2, 4, 6].map(|design| 8 * size_index + design);
        assert_close(&[r[rows[0]]], &[expected_r[size_index]], 5e-5);
        assert_close(&rows.map(|row| auc[row]), &expected_aucs[size_index], 5.1e-5);
        assert_close(&rows.map(|row| low[row].ln()), &thresholds[size_index].map(f64::ln), 0.045);
        let actual = [2, 3, 4].map(|index| high[rows[index]].ln());
        assert_close(&actual, &priority_thresholds[size_index].map(f64::ln), 0.045);
    }
}

/// Draws effects and estimates. Returns the score's covariance with the trait, its variance and its variant
/// count.
fn simulate_score_moments(random: &mut Random, lasso: bool, cutoffs: [f64; 2]) -> [f64; 3] {
    // At 3-fold enrichment, 1,411 of the 5,000 priority variants are causal.
    let mut sums = [0.0; 3];
    for (variant_count, causal_count, cutoff) in [(48_163, 3589, cutoffs[0]), (5000, 1411, cutoffs[1])] {
        for variant in 0..variant_count {
            let causal_variance = if variant % 10 == 0 { 2e-4 } else { 0.4 / 4500.0 };
            let variance: f64 = if variant < causal_count { causal_variance } else { 0.0 };
            let effect = variance.sqrt() * random.sample::<f64, _>(StandardNormal);
            let z = 100.0 * effect + random.sample::<f64, _>(StandardNormal);
            if z.abs() > cutoff {
                let weight = (z - if lasso { cutoff.copysign(z) } else { 0.0 }) / 100.0;
                sums = [sums[0] + weight * effect, sums[1] + weight * weight, sums[2] + 1.0];
            }
        }
    }
    sums
}

#[test]
fn evaluate_thresholds_matches_simulated_estimates() {
    let mut random = Random::seed_from_u64(1);
    for (lasso, enrichment) in [(false, None), (true, None), (false, Some(3.0)), (true, Some(3.0))] {
        let cutoffs = [2.575829, if enrichment.is_some() { 1.644854 } else { 2.575829 }];
        let draws: Vec<_> = (0..40).map(|_| simulate_score_moments(&mut random, lasso, cutoffs)).collect();
        let average =
            |statistic: fn(&[f64; 3]) -> f64| compute_mean(&draws.iter().map(statistic).collect::<Vec<_>>());
        let theory = evaluate_figure_1(lasso, enrichment);
        assert_close(&[average(|sums| sums[0] / sums[1].sqrt())], &[theory.r], 0.006);
        assert_close(&[average(|sums| sums[0] / sums[1]) / theory.slope], &[1.0], 0.03);
        assert_close(&[average(|sums| sums[2]) / theory.variant_count], &[1.0], 0.03);
    }
}

/// The simulation uses no normal approximation: it draws genotypes, and counts concordant case-control pairs.
#[test]
fn power_auc_matches_simulated_case_control_study() {
    let directory = TestDirectory::new();
    directory.run("power --samples 3000 --case-share 0.25 --variants 400 --causal 100 --mixture 1:1 --log-odds-variance 0.6 --out o");
    let [threshold, expected] =
        ["THRESHOLD", "AUC"].map(|name| directory.read_numeric_column("o.power.tsv", name)[0]);
    let mut random = Random::seed_from_u64(2);
    let mut simulate_auc = |_| {
        let mut scores = [vec![0.0; 500], vec![0.0; 500]];
        for variant in 0..400 {
            let f: f64 = random.random_range(0.1..0.9);
            let effect = if variant < 100 {
                random.sample::<f64, _>(StandardNormal) * (0.006 / (2.0 * f * (1.0 - f))).sqrt()
            } else {
                0.0
            };
            let frequencies = [f, f * effect.exp() / (1.0 - f + f * effect.exp())];
            let mut draw_allele_count = |alleles: u64, group: usize| {
                random.sample(rand_distr::Binomial::new(alleles, frequencies[group]).unwrap()) as f64
            };
            let a = draw_allele_count(4500, 0);
            let b = draw_allele_count(1500, 1);
            let estimate = (b / (1500.0 - b) / (a / (4500.0 - a))).ln();
            let se = [a, 4500.0 - a, b, 1500.0 - b].iter().map(|count| 1.0 / count).sum::<f64>().sqrt();
            if libm::erfc((estimate / se).abs() / 2f64.sqrt()) < threshold {
                for (group, scores) in scores.iter_mut().enumerate() {
                    for score in scores {
                        *score += estimate * draw_allele_count(2, group);
                    }
                }
            }
        }
        let count_concordant = |case| scores[0].iter().filter(|&control| control < case).count() as f64;
        scores[1].iter().map(count_concordant).sum::<f64>() / 250_000.0
    };
    assert_close(&[compute_mean(&(0..60).map(&mut simulate_auc).collect::<Vec<_>>())], &[expected], 0.01);
}

#[test]
fn power_with_infinite_sample_size_reaches_heritability() {
    let directory = TestDirectory::new();
    directory.run("power --samples 1e12 --trait quantitative --h2 0.3 --out o");
    assert_close(&directory.read_numeric_column("o.power.tsv", "R2"), &[0.3; 2], 1e-5);
    // At a prevalence of 1%, the mean liability of cases is 2.665214, so a unit of liability is 2.665214 /
    // 0.99 log odds.
    directory.run("power --samples 1e12 --h2 0.1 --prevalence 0.01 --out o");
    let expected = 0.1f64.sqrt() * 2.665214 / 0.99;
    assert_close(&directory.read_numeric_column("o.power.tsv", "R"), &[expected; 2], 1e-5);
}

#[test]
fn power_auc_with_prevalence_matches_simulated_liabilities() {
    let directory = TestDirectory::new();
    let mut random = Random::seed_from_u64(3);
    for (h2, prevalence, threshold) in [(0.8f64, 0.3, 0.524401), (0.5, 0.01, 2.326348), (0.2, 0.9, -1.281552)]
    {
        directory.run(&format!("power --samples 1e12 --h2 {h2} --prevalence {prevalence} --out o"));
        let mut normal = |variance: f64| variance.sqrt() * random.sample::<f64, _>(StandardNormal);
        let mut groups = [Vec::new(), Vec::new()];
        for _ in 0..400_000 {
            let genetic = normal(h2);
            groups[usize::from(genetic + normal(1.0 - h2) > threshold)].push(genetic);
        }
        groups[0].sort_by(f64::total_cmp);
        let below =
            |case: &f64| groups[0].partition_point(|control| control < case) as f64 / groups[0].len() as f64;
        let expected = compute_mean(&groups[1].iter().map(below).collect::<Vec<_>>());
        assert_close(&directory.read_numeric_column("o.power.tsv", "AUC")[..1], &[expected], 0.006);
    }
}

#[test]
fn power_rejects_impossible_architectures() {
    let directory = TestDirectory::new();
    for (options, expected) in [
        ("--variants 100", "5000 of 100"),
        ("--enrichment 11", "from 0.000 to 10.633"),
        ("--enrichment 2 --priority-variants 53163", "--priority-variants"),
        ("--mixture 0.5:0.5", "--mixture"),
        ("--h2 0.3", "--prevalence"),
        ("--trait quantitative --case-share 0.1", "no cases"),
        ("--enrichment 1,2,3,4,5,6", "at most"),
    ] {
        directory.assert_fails_with(&format!("power {options} --out o"), &[expected]);
    }
    assert_eq!(directory.list_files(), [""; 0]);
}
