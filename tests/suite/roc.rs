//! Tests `roc`, from its input files to its tables.

use crate::common::*;
use rand::{RngExt, SeedableRng};

const HEADER: &str = "phenotype,dataset,accession,control_size,case_size,risk_allele_freq,OR,model\n";
const ROC_COMMAND: &str = "roc --studies s.csv --out o";

/// Formats the rows of one study. Each of `variants` is a frequency and an odds ratio.
fn format_study_rows(dataset: &str, sizes: &str, variants: &[(f64, f64)]) -> String {
    let row = |(index, (f, ratio)): (usize, &(f64, f64))| {
        format!("gout,{dataset},rs{index},{sizes},{f},{ratio},{}\n", ["dominant", "Recessive"][index % 2])
    };
    variants.iter().enumerate().map(row).collect()
}

fn create_study_directory(text: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write("s.csv", format!("{HEADER}{text}"));
    directory
}

fn read_metric(directory: &TestDirectory, column: &str) -> Vec<f64> {
    directory.read_numeric_column("o.metrics.tsv", column)
}

#[test]
fn roc_of_one_variant_matches_closed_form() {
    // Allele counts of 0, 1 and 2 have proportions of 4:8:4 in controls, and 1:6:9 in cases.
    let directory = create_study_directory(&format_study_rows("n/a", "100,100", &[(0.5, 3.0)]));
    assert!(directory.run(ROC_COMMAND).contains("--model file"));
    assert_eq!(directory.read_text_column("o.metrics.tsv", "STUDY"), ["gout"]);
    assert_eq!(directory.read_numeric_column("o.roc.tsv", "FPR"), [0.0, 0.25, 0.75, 1.0]);
    assert_eq!(directory.read_numeric_column("o.roc.tsv", "TPR"), [0.0, 0.5625, 0.9375, 1.0]);
    let variance = 0.5 * 3f64.ln().powi(2);
    let metrics = ["AUC", "H2_AUC", "H2_PAWITAN"].map(|column| read_metric(&directory, column)[0]);
    assert_close(&metrics, &[0.6875, 0.140625, variance / (variance + 3.289868)], 1e-6);
    for (model, auc) in
        [("file", 0.59375), ("dominant", 0.59375), ("recessive", 0.65625), ("odd-recessive", 0.65625)]
    {
        directory.run(&format!("{ROC_COMMAND} --model {model}"));
        assert_close(&read_metric(&directory, "AUC"), &[auc], 1e-6);
    }
}

#[test]
#[ignore = "needs the public data"]
fn roc_of_g_wiz_diabetes_example_matches_reference_values() {
    let directory = TestDirectory::new();
    let file = get_public_data_path("gwiz/t2d_18_variants.csv");
    let models = [
        ("additive", 0.59877),
        ("dominant", 0.58261),
        ("recessive", 0.57526),
        ("file", 0.58278),
        ("odd-dominant", 0.58278),
        ("odd-recessive", 0.57518),
    ];
    for (model, auc) in models {
        directory.run(&format!("roc --studies {file} --model {model} --out o"));
        assert_close(&read_metric(&directory, "AUC"), &[auc], 1.5e-5);
        let actual = ["VARIANCE", "H2_PAWITAN"].map(|name| read_metric(&directory, name)[0]);
        assert_close(&actual, &[0.122419, 0.035876], 1e-6);
    }
    // Independent shuffles give a mean of 0.570 and an SD of 0.015 over 20 seeds; one shared shuffle gives
    // 0.617.
    let simulate = |seed| {
        directory.run(&format!("roc --studies {file} --model file --simulate --seed {seed} --out o"));
        read_metric(&directory, "AUC")[0]
    };
    let aucs: Vec<f64> = (0..20).map(simulate).collect();
    let squares: Vec<f64> = aucs.iter().map(|auc| (auc - compute_mean(&aucs)).powi(2)).collect();
    assert_close(&[compute_mean(&aucs), compute_mean(&squares).sqrt()], &[0.570, 0.015], 0.01);
}

#[test]
fn simulated_allele_counts_match_patron_2019() {
    // The first variant of the paper's example, the same variant by its other allele, and an integral allele
    // count.
    let studies = [
        format_study_rows("a", "2598,2309", &[(0.3, 1.36)]),
        format_study_rows("b", "2598,2309", &[(0.7, 1.0 / 1.36)]),
        format_study_rows("c", "50,50", &[(0.07, 1.0)]),
    ];
    let directory = create_study_directory(&studies.concat());
    directory.run(&format!("{ROC_COMMAND} --simulate"));
    let columns = ["RISK_IN_CONTROLS", "OTHER_IN_CONTROLS", "RISK_IN_CASES", "OTHER_IN_CASES"];
    let counts =
        |row: usize| columns.map(|column| directory.read_numeric_column("o.coefficients.tsv", column)[row]);
    assert_eq!([counts(1), counts(3)], [[1559.0, 3637.0, 1701.0, 2917.0]; 2]);
    assert_eq!(counts(5), [7.0, 93.0, 7.0, 93.0]);
    let allele_count: f64 = directory.read_numeric_column("o.population.tsv", "GENOTYPES").iter().sum();
    assert_eq!(allele_count, 2.0 * (1559.0 + 1701.0) + 14.0);
}

fn compute_pairwise_auc(scores: &[f64], y: &[f64]) -> f64 {
    let get_scores =
        |status: f64| scores.iter().zip(y).filter(move |(_, y)| **y == status).map(|(score, _)| *score);
    let count_concordant = |case: f64| {
        get_scores(0.0)
            .map(|control| if (case - control).abs() < 1e-9 { 0.5 } else { f64::from(case > control) })
            .sum::<f64>()
    };
    get_scores(1.0).map(count_concordant).sum::<f64>()
        / (get_scores(0.0).count() * get_scores(1.0).count()) as f64
}

#[test]
fn simulated_population_has_independent_variants_and_reproduces_auc() {
    let directory = create_study_directory(&format_study_rows("d", "12000,8000", &[(0.3, 1.3); 10]));
    directory.run(&format!("{ROC_COMMAND} --simulate --model dominant"));
    let features: Vec<_> = (0..10)
        .map(|index| directory.read_numeric_column("o.population.tsv", &format!("rs{index}")))
        .collect();
    let y = directory.read_numeric_column("o.population.tsv", "CASE");
    let split = directory.read_text_column("o.population.tsv", "SPLIT");
    for other in &features[1..] {
        assert!(compute_correlation(&features[0][..12_000], &other[..12_000]).abs() < 0.04);
    }
    // One shuffle for all ten variants would give 0.539.
    assert_close(&["AUC", "AUC_EXACT"].map(|name| read_metric(&directory, name)[0]), &[0.635; 2], 0.025);

    let terms = directory.read_numeric_column("o.coefficients.tsv", "COEFFICIENT");
    let log_odds = |sample: usize| {
        terms[0] + (0..10).map(|index| terms[index + 1] * features[index][sample]).sum::<f64>()
    };
    let (test, train): (Vec<usize>, Vec<usize>) = (0..y.len()).partition(|&sample| split[sample] == "test");
    let (scores, status): (Vec<f64>, Vec<f64>) =
        test.iter().map(|&sample| (log_odds(sample), y[sample])).unzip();
    assert_eq!((status.len(), status.iter().sum::<f64>()), (4000, 1600.0));
    assert_close(&read_metric(&directory, "AUC"), &[compute_pairwise_auc(&scores, &status)], 1e-5);
    // At the maximum of the likelihood, no feature is correlated with the training residuals.
    for feature in &features {
        let residual =
            |&sample: &usize| feature[sample] * (y[sample] - 1.0 / (1.0 + (-log_odds(sample)).exp()));
        assert!(train.iter().map(residual).sum::<f64>().abs() < 0.05);
    }
}

#[test]
fn simulation_uses_ridge_for_collinear_but_not_constant_variants() {
    let studies = [
        format_study_rows("wide", "15,15", &[(0.4, 1.5); 40]),
        format_study_rows("fixed", "500,500", &[(0.4, 2.0), (0.0, 2.0)]),
    ];
    let directory = create_study_directory(&studies.concat());
    directory.run(&format!("{ROC_COMMAND} --simulate"));
    assert_eq!(directory.read_text_column("o.metrics.tsv", "METHOD"), ["ridge", "logistic"]);
    assert!(read_metric(&directory, "LAMBDA")[0] > 0.0);
    assert!((0.0..=1.0).contains(&read_metric(&directory, "AUC_CV")[0]));
    directory.run(&format!("{ROC_COMMAND} --simulate --ridge --cases 4000 --controls 4000 --no-population"));
    assert_eq!(directory.read_text_column("o.metrics.tsv", "METHOD"), ["ridge"; 2]);
    assert_close(&read_metric(&directory, "AUC_CV"), &read_metric(&directory, "AUC_EXACT"), 0.025);
    assert_eq!(directory.read("o.population.tsv").lines().count(), 1);
}

#[test]
fn roc_is_independent_of_thread_count_and_other_studies() {
    let variants: Vec<_> =
        (1..=140).map(|index| (f64::from(index) / 150.0, 1.0 + f64::from(index % 17) / 90.0)).collect();
    let study_rows = format_study_rows("independent", "300,200", &variants[..12]);
    let directory = create_study_directory(&(format_study_rows("other", "400,400", &variants) + &study_rows));
    let run = |threads| {
        directory.run(&format!("{ROC_COMMAND} --simulate --threads {threads} --memory {threads}"));
        ["metrics.tsv", "roc.tsv", "population.tsv", "coefficients.tsv", "html"]
            .map(|name| directory.read(&format!("o.{name}")))
    };
    let both = run(1);
    assert!(both == run(9));
    directory.write("s.csv", format!("{HEADER}{study_rows}"));
    assert_eq!(run(2)[0].lines().last(), both[0].lines().last());
}

#[test]
fn roc_compares_observed_scores_by_delong_test() {
    let directory = create_study_directory(&format_study_rows("d", "100,100", &[(0.5, 3.0)]));
    // These scores have an AUC of 0.84 with a variance of 0.0182, against an exact 0.6875.
    let scores = [0.9, 0.8, 0.6, 0.4, 0.4, 0.7, 0.4, 0.3, 0.2, 0.1];
    let table = |name: &str, value: &dyn Fn(usize) -> f64| {
        (0..10).fold(format!("IID\t{name}\n"), |text, index| text + &format!("S{index}\t{}\n", value(index)))
    };
    directory.write("scores", table("d", &|index| scores[index]));
    directory.write("pheno", table("GOUT", &|index| f64::from(index < 5)));
    let compare = format!("{ROC_COMMAND} --scores scores --pheno pheno");
    directory.run(&compare);
    let read_statistic = |column| directory.read_numeric_column("o.comparisons.tsv", column)[0];
    let actual = ["AUC_OBSERVED", "AUC_DIFF", "AUC_DIFF_SE", "P_DELONG"].map(read_statistic);
    assert_close(&actual, &[0.84, 0.1525, 0.134907, 0.258305], 2e-6);

    directory.run(&format!("{compare} --simulate"));
    let simulated_se = (read_metric(&directory, "AUC")[0] - read_metric(&directory, "AUC_LOW")[0]) / 1.959964;
    assert_close(&[read_statistic("AUC_DIFF_SE")], &[(0.0182 + simulated_se * simulated_se).sqrt()], 1e-5);

    let studies =
        [format_study_rows("c", "9,9", &[(0.5, 1.1)]), format_study_rows("d", "9,9", &[(0.5, 3.0)])];
    directory.write("s.csv", HEADER.to_owned() + &studies.concat());
    directory.run(&compare);
    assert_eq!(directory.read_text_column("o.comparisons.tsv", "STUDY"), ["d"]);
    assert_eq!(read_statistic("AUC_PREDICTED"), 0.6875);
    directory.write("scores", table("e", &|index| scores[index]));
    directory.assert_fails_with(&compare, &["'e'", "--score-cols"]);
}

#[test]
fn roc_deduplicates_study_names_and_round_trips_variants() {
    let text = "gout,A,rs1,9,9,0.3,1.2,x\nacne,B,rs1,9,9,0.3,1.5,\ngout,A,rs2,9,9,0.6,0.8,\ngout,B,rs1,9,9,0.1,2,\ngout,A,rs1,9,9,0.3,1.2,\n";
    let directory = create_study_directory(text);
    assert!(directory.run(ROC_COMMAND).contains("1 duplicate"));
    let names = directory.read_text_column("o.metrics.tsv", "STUDY");
    assert_eq!(names, ["A", "B: acne", "B: gout"]);
    assert_eq!(read_metric(&directory, "N_VARIANTS"), [2.0, 1.0, 1.0]);
    directory.run("roc --studies o.variants.tsv --out again");
    assert_eq!(directory.read_text_column("again.metrics.tsv", "STUDY"), names);
    assert_eq!(directory.read_numeric_column("again.metrics.tsv", "AUC"), read_metric(&directory, "AUC"));
}

#[test]
fn roc_rejects_malformed_study_lists_with_line_number() {
    let valid_row = "gout,A,rs1,90,90,0.3,1.2,dominant\n";
    let cases: [(&str, &str, &[&str]); 12] = [
        ("Gout,A,rs2,90,90,0.3,1.2,\n", "", &["line 3", "'Gout'", "'gout'"]),
        (",A,rs2,90,90,0.3,1.2,\n", "", &["line 3", "only some rows"]),
        ("gout,B,rs2,25.000,90,0.3,1.2,\n", "", &["line 3", "control_size", "25.000"]),
        ("gout,A,rs2,90,90,30,1.2,\n", "", &["line 3", "percentage"]),
        ("gout,A,rs2,90,90,0.3,-0.2,\n", "", &["line 3", "odds ratio"]),
        ("gout,A,rs2,90,90,NR,1.2,\n", "", &["line 3", "risk_allele_freq"]),
        ("gout,A,rs2,many,90,0.3,1.2,\n", "", &["line 3", "control_size", "many"]),
        ("gout,A,rs1,90,90,0.4,1.2,\n", "", &["line 3", "'rs1'", "line 2"]),
        ("gout,,rs2,90,90,0.3,1.2,\n", "", &["line 3", "only some rows"]),
        ("gout,A,rs2,90,90,0.3,1.2,other\n", "--model file", &["line 3", "model column"]),
        ("gout,B,rs2,,,0.3,1.2,\n", "--simulate", &["'B'", "--cases"]),
        ("gout,B,rs2,4000000000,90,0.3,1.2,\n", "--simulate", &["'B'", "at most"]),
    ];
    for (row, options, expected) in cases {
        let directory = create_study_directory(&format!("{valid_row}{row}"));
        directory.assert_fails_with(&format!("{ROC_COMMAND} {options}"), expected);
        assert_eq!(directory.list_files(), ["s.csv"]);
    }
    create_study_directory(&format_study_rows("big", "9,9", &vec![(0.3, 1.1); 100_001]))
        .assert_fails_with(ROC_COMMAND, &["line 100002", "more than 100000"]);
    let directory = TestDirectory::new();
    create_study_directory(valid_row)
        .assert_fails_with(&format!("{ROC_COMMAND} --or-col model"), &["for a GWAS"]);
    directory.write("s.csv", "accession,OR\nrs1,1.2\n");
    directory.assert_fails_with(ROC_COMMAND, &["frequency", "risk_allele_freq"]);
}

/// Formats a GWAS with N = 40,000 and a frequency of 0.3. For a balanced case-control study, `se` is 0.0154.
fn format_gwas(rows: &[(&str, u32, u32, f64)], se: f64) -> String {
    rows.iter().fold("SNP CHR BP A1 A2 EAF BETA SE N\n".to_owned(), |text, (id, chrom, pos, beta)| {
        text + &format!("{id} {chrom} {pos} G A 0.3 {beta} {se} 40000\n")
    })
}

#[test]
fn roc_selects_lead_gwas_variant_per_megabase() {
    let directory = TestDirectory::new();
    let rows = [
        ("near", 1, 1_000_001, 0.2),
        ("lead", 1, 2_000_000, -0.3),
        ("far", 1, 3_000_000, 0.1),
        ("elsewhere", 2, 2_000_000, 0.15),
        ("weak", 3, 100, 0.08),
    ];
    directory.write("s.csv", format_gwas(&rows, 0.0154));
    for (options, ids) in [
        ("", &["lead", "far", "elsewhere"][..]),
        ("--kb 1001 --max-p 1e-5", &["lead", "elsewhere", "weak"]),
        ("--assume-independent", &["near", "lead", "far", "elsewhere"]),
    ] {
        directory.run(&format!("{ROC_COMMAND} {options}"));
        assert_eq!(directory.read_text_column("o.variants.tsv", "ID"), ids);
    }
    assert_close(&read_metric(&directory, "VARIANCE"), &[0.42 * (0.04 + 0.09 + 0.01 + 0.0225)], 1e-6);
    directory.assert_fails_with(&format!("{ROC_COMMAND} --max-p 1e-300"), &["1e-300", "--max-p"]);

    directory.write("s.csv", format_gwas(&rows, 0.0077));
    directory.assert_fails_with(ROC_COMMAND, &["log odds", "--assume-log-odds"]);
    directory.run(&format!("{ROC_COMMAND} --assume-log-odds"));
    directory.write("s.csv", "SNP A1 EAF OR P\nrs1 A 0.3 1.2 1e-9\nrs2 A 0.3 1.2 1e-9\n");
    directory.assert_fails_with(ROC_COMMAND, &["no positions", "--ld"]);
    directory.write("s.csv", "SNP A1 OR P\nrs1 A 1.2 1e-9\n");
    directory.assert_fails_with(ROC_COMMAND, &["frequency", "--freq-col"]);
}

#[test]
fn roc_with_ld_reference_keeps_independent_variants_and_drops_tags() {
    let directory = TestDirectory::new();
    let mut random = Random::seed_from_u64(1);
    let mut calls = || (0..3000).map(|_| char::from(b'0' + random.random_range(0..3))).collect::<String>();
    let lead_calls = calls();
    let variants = [("100 lead", &lead_calls), ("200 tag", &lead_calls), ("300 independent", &calls())];
    directory
        .write_bed("panel", &variants.map(|(name, calls)| parse_variant(&format!("1 {name} A G"), calls)));
    let rows = [
        ("lead", 1, 100, 0.3),
        ("tag", 1, 200, 0.29),
        ("independent", 1, 300, 0.2),
        ("untyped", 1, 400, 0.25),
        ("alone", 2, 100, 0.2),
    ];
    directory.write("s.csv", format_gwas(&rows, 0.0154));
    directory.run(&format!("{ROC_COMMAND} --ld panel"));
    assert_eq!(directory.read_text_column("o.variants.tsv", "ID"), ["lead", "independent", "alone"]);
}

#[test]
fn roc_reads_sparse_scoring_file_and_rejects_dense() {
    let directory = TestDirectory::new();
    let write = |variant_count: u32, spacing: u32| {
        let mut text = "#pgs_id=PGS1\nrsID\tchr_name\tchr_position\teffect_allele\teffect_weight\tallelefrequency_effect\n".to_owned();
        for index in 1..=variant_count {
            text += &format!("rs{index}\t1\t{}\tA\t{}\t0.3\n", index * spacing, 1.3f64.ln());
        }
        directory.write("s.csv", text);
    };
    write(10, 2_000_000);
    directory.run(&format!("{ROC_COMMAND} --model dominant"));
    assert_eq!(directory.read_text_column("o.metrics.tsv", "STUDY"), ["PGS1"]);
    assert_close(&read_metric(&directory, "AUC"), &[0.634847], 1e-5);
    write(10, 50_000);
    directory.assert_fails_with(ROC_COMMAND, &["too dense", "9 of its 10"]);
    write(3001, 0);
    directory.assert_fails_with(ROC_COMMAND, &["too dense"]);
    directory.write("s.csv", "rsID effect_allele effect_weight EAF\nrs1 A 0.1 0.3\nrs1 A 0.1 0.3\n");
    directory.assert_fails_with(ROC_COMMAND, &["line 3", "repeats"]);
    directory.write("s.csv", "rsID effect_allele effect_weight\nrs1 A 0.1\n");
    directory.assert_fails_with(ROC_COMMAND, &["frequency"]);
    directory.write(
        "s.csv",
        "rsID effect_allele effect_weight allelefrequency_effect is_dominant\nrs1 A 0.1 0.3 True\n",
    );
    directory.assert_fails_with(ROC_COMMAND, &["line 2", "additive"]);
}
