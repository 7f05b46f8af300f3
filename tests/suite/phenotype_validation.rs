//! Missing-value codes, covariate-adjusted metrics, sample overlap, and the references that `adjust` rejects.

#![cfg(feature = "cli")]

use rand::{RngExt, SeedableRng};

use crate::common::*;

const EVALUATE: &str = "evaluate --scores d --score-cols PGS --pheno d --pheno-name Y --out o";

fn write_rows(
    directory: &TestDirectory,
    name: &str,
    columns: &str,
    row_count: usize,
    mut format_row: impl FnMut(usize) -> String,
) {
    let rows: String = (0..row_count).map(|i| format!("S{} {}\n", i + 1, format_row(i))).collect();
    directory.write(name, format!("IID {columns}\n{rows}"));
}

#[test]
fn evaluate_rejects_sentinel_values_unless_listed_as_missing() {
    let directory = TestDirectory::new();
    for (min, level_count, codes) in [
        (0, 2, &["999"][..]),
        (0, 2, &["-3", "-1"]),
        (1, 2, &["-1"]),
        (0, 2, &["9"]),
        (150, 41, &["-999", "9999"]),
        (15, 37, &["99"]),
        (0, 31, &["-3", "-1"]),
    ] {
        write_rows(&directory, "d", "PGS Y", 200, |index| match index {
            ..10 => format!("{index} {}", codes[index % codes.len()]),
            _ => format!("{} {}", index * 7 % 13, min + index % level_count),
        });
        let option = format!("--missing-codes={}", codes.join(","));
        directory.assert_fails_with(EVALUATE, &["line 2", &option]);
        directory.run(&format!("{EVALUATE} {}", option.replace('=', " ")));
        assert_eq!(directory.read_numeric_column("o.metrics.tsv", "N"), [190.0]);
        assert_eq!(directory.read_numeric_column("o.metrics.tsv", "AUC")[0].is_finite(), level_count == 2);
        directory.run(&format!("{EVALUATE} --trait quantitative"));
        assert_eq!(directory.read_numeric_column("o.metrics.tsv", "N"), [200.0]);
    }
}

#[test]
fn qc_and_gwas_accept_missing_codes() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 100 --variants 50 --out s");
    write_rows(&directory, "p", "Y", 100, |i| if i < 4 { "-3".into() } else { (i % 2).to_string() });
    for command in ["qc", "gwas"] {
        let command = format!("{command} --geno s --pheno p --out {command}");
        directory.assert_fails_with(&command, &["-3 (4 samples)"]);
        assert!(directory.run(&format!("{command} --missing-codes -3")).contains("48 cases and 48 controls"));
    }
}

#[test]
fn evaluate_reads_minus_nine_as_a_value_only_within_the_covariate_range() {
    let directory = TestDirectory::new();
    for (min, expected_count) in [(-15, 90.0), (-9, 90.0), (40, 89.0)] {
        write_rows(&directory, "d", "PGS Y AGE", 90, |index| {
            format!("{} {} {}", index % 7, index % 11, if index == 0 { -9 } else { min + index as i32 % 30 })
        });
        directory.run(&format!("{EVALUATE} --covar-name AGE"));
        assert_eq!(directory.read_numeric_column("o.metrics.tsv", "N"), [expected_count]);
    }
}

#[test]
fn evaluate_adjusts_aucs_and_odds_ratios_for_a_confounder() {
    // Score, group, cases and controls. The odds ratio is 2 in each group, and 3.4 if they are pooled.
    let cells = [(0, 0, 40, 400), (1, 0, 20, 100), (0, 1, 60, 100), (1, 1, 120, 100)];
    let mut rows = Vec::new();
    for (score, group, case_count, control_count) in cells {
        rows.extend(vec![format!("{score} 1 {group}"); case_count]);
        rows.extend(vec![format!("{score} 0 {group}"); control_count]);
    }
    let directory = TestDirectory::new();
    write_rows(&directory, "d", "PGS Y G", rows.len(), |index| rows[index].clone());
    assert!(directory.run(&format!("{EVALUATE} --covar-name G")).contains("incremental AUC"));
    assert!(directory.read("o.html").contains("incremental AUC"));

    let compute_auc = |rank: fn(i32, i32) -> i32| {
        let mut concordant_pairs = 0.0;
        for (score, group, case_count, _) in cells {
            for (other_score, other_group, _, control_count) in cells {
                let sign = (rank(score, group) - rank(other_score, other_group)).signum();
                concordant_pairs += (case_count * control_count) as f64 * f64::from(1 + sign) / 2.0;
            }
        }
        concordant_pairs / (240.0 * 700.0)
    };
    let null = compute_auc(|_, group| group);
    let full = compute_auc(|score, group| score + 2 * group);
    for (column, expected) in [("AUC_NULL", null), ("AUC_FULL", full), ("AUC_INCREMENTAL", full - null)] {
        assert_close(&directory.read_numeric_column("o.metrics.tsv", column), &[expected], 1e-5);
    }
    // The model fits every cell exactly, so its information is the sum of the inverses of Woolf's variances.
    let information = 1.0 / (1.0 / 40.0 + 1.0 / 400.0 + 1.0 / 20.0 + 1.0 / 100.0)
        + 1.0 / (1.0 / 60.0 + 1.0 / 100.0 + 1.0 / 120.0 + 1.0 / 100.0_f64);
    for (table, row) in [("o.quantiles.tsv", 1), ("o.tails.tsv", 0)] {
        let actual = ["OR", "OR_HIGH"].map(|column| directory.read_numeric_column(table, column)[row]);
        assert_close(&actual, &[2.0, 2.0 * (1.959964 / information.sqrt()).exp()], 1e-4);
    }

    directory.run("evaluate --scores d --score-cols G --pheno d --pheno-name Y --covar-name G --out o");
    assert_eq!(directory.read_numeric_column("o.metrics.tsv", "AUC_INCREMENTAL"), [0.0]);
    assert_eq!(directory.read_text_column("o.quantiles.tsv", "OR")[1], "NA");
}

/// Simulates genotypes, a phenotype that is pure noise, and its GWAS.
fn write_null_gwas(directory: &TestDirectory, sample_count: usize, variant_count: usize) {
    directory.run(&format!("simulate --samples {sample_count} --variants {variant_count} --out s"));
    let mut rng = Random::seed_from_u64(1);
    write_rows(directory, "p", "Y", sample_count, |_| rng.random::<f64>().to_string());
    directory.run("gwas --geno s --pheno p --out n");
}

#[test]
fn grid_and_compare_test_overlap_for_any_max_p_or_report_it_as_untested() {
    let directory = TestDirectory::new();
    write_null_gwas(&directory, 300, 4000);
    let write_top_rows = |max_p: f64| {
        let gwas = directory.read("n.gwas.tsv");
        // The header gets p = 0.
        let p_values = [0.0].into_iter().chain(directory.read_numeric_column("n.gwas.tsv", "P"));
        let rows = gwas.split_inclusive('\n').zip(p_values).filter(|&(_, p)| p < max_p);
        directory.write("top", rows.map(|(line, _)| line).collect::<String>());
    };
    write_top_rows(0.005);
    for command in ["grid --out g", "compare --methods unadjusted --out c"] {
        let command = format!("{command} --geno s --pheno p --correction none --bootstrap 0");
        let filtered = format!("{command} --gwas n.gwas.tsv --max-p 0.005");
        directory.assert_fails_with(&filtered, &["sample overlap"]);
        assert!(directory.run(&format!("{command} --gwas top --allow-overlap")).contains("Sample overlap"));
    }
    write_top_rows(0.001);
    let console = directory.run("grid --geno s --pheno p --gwas top --out o --quiet");
    for text in [console, directory.read("o.html")] {
        assert!(text.contains("overlap could not be tested"), "{text}");
    }
}

#[test]
fn grid_rejects_accuracy_that_the_gwas_cannot_support() {
    let directory = TestDirectory::new();
    write_null_gwas(&directory, 2000, 20_000);
    directory.write("keep", (1..=100).map(|index| format!("S{index} S{index}\n")).collect::<String>());
    let command = "grid --geno s --keep keep --gwas n.gwas.tsv --pheno p --correction none --out o";
    directory.assert_fails_with(command, &["sample overlap", "supports at most"]);
}

#[test]
fn adjust_rejects_a_reference_with_different_variants_or_scale() {
    let directory = TestDirectory::new();
    let mut rng = Random::seed_from_u64(2);
    for name in ["a.scores.tsv", "b.scores.tsv"] {
        write_rows(&directory, name, "S", 200, |_| rng.random::<f64>().to_string());
    }
    for (name, scale) in [("pcs", 1.0), ("narrow", 0.2), ("wide", 3.0)] {
        write_rows(&directory, name, "PC1 PC2 PC3", 200, |_| {
            [(); 3].map(|()| (scale * (rng.random::<f64>() - 0.5)).to_string()).join(" ")
        });
    }
    let command = "adjust --scores a.scores.tsv --reference b.scores.tsv --reference-pcs pcs --out o";
    for name in ["narrow", "wide"] {
        directory.assert_fails_with(&format!("{command} --pcs {name}"), &["scales", "--extrapolate"]);
    }
    let command = format!("{command} --pcs pcs");
    directory.write("a.match.tsv", "SCORE\tN_MATCHED\tMATCH_DIGEST\nS\t50\t00000000000000aa\n");
    for (table, is_same) in [
        ("SCORE\tN_MATCHED\tMATCH_DIGEST\nS\t50\t00000000000000aa\n", true),
        ("SCORE\tN_MATCHED\tMATCH_DIGEST\nS\t50\t00000000000000ab\n", false),
        ("SCORE\tN_MATCHED\tMATCH_DIGEST\nS\t50\tNA\n", true),
        ("SCORE\tN_MATCHED\nS\t50\n", true),
        ("SCORE\tN_MATCHED\nS\t49\n", false),
    ] {
        directory.write("b.match.tsv", table);
        if is_same {
            directory.run(&command);
        } else {
            directory.assert_fails_with(&command, &["different variants", "--extract"]);
            directory.run(&format!("{command} --allow-different-variants"));
        }
    }
}
