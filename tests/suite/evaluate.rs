//! `genoscore evaluate`, end to end.

#![cfg(feature = "cli")]

use std::collections::HashMap;

use genoscore::evaluate::{EvaluateOptions, evaluate};
use genoscore::sample::{Sample, Samples, Sex};
use genoscore::study::{Phenotype, Study, StudyFiles};
use genoscore::{Context, FaultKind};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::common::{Random, TestDirectory, compute_correlation, run_command};

const TABLES: [&str; 6] = ["metrics", "groups", "roc", "quantiles", "tails", "comparisons"];

struct TestSample {
    /// Digits with leading zeros.
    id: String,
    /// A strongly and a weakly predictive score.
    strong: f64,
    weak: f64,
    age: f64,
    site: usize,
    height: f64,
    /// 1 for a case and 0 for a control.
    status: usize,
}

/// A directory with `scores.tsv`, `status.tsv`, `height.tsv` and `covar.tsv`.
struct Fixture {
    directory: TestDirectory,
    samples: Vec<TestSample>,
}

type Row = HashMap<String, String>;

fn format_command(arguments: &str) -> String {
    let scores = if arguments.contains("--scores") { "" } else { "--scores scores.tsv" };
    format!("evaluate --out run {scores} {arguments}")
}

impl Fixture {
    fn new(sample_count: usize) -> Self {
        let mut rng = Random::seed_from_u64(5);
        let simulate_sample = |index: usize| {
            let [genes, error, age, noise] = [(); 4].map(|()| rng.sample::<f64, _>(StandardNormal));
            let liability = 0.6 * genes + 0.5 * age + noise;
            TestSample {
                id: format!("{index:05}"),
                strong: genes + 0.2 * age,
                weak: genes + 2.0 * error,
                age: (55.0 + 8.0 * age).round(),
                site: index % 3,
                height: 170.0 + 6.0 * liability,
                status: usize::from(liability > 0.7),
            }
        };
        let samples = (0..sample_count).map(simulate_sample).collect();
        let fixture = Self { directory: TestDirectory::new(), samples };
        let format_scores = |s: &TestSample| format!("{0}\t{0}\t{1}\t{2}", s.id, s.strong, s.weak);
        fixture.write_table("scores.tsv", "FID\tIID\tstrong\tweak\n", format_scores);
        fixture.write_table("status.tsv", "IID\tstatus\n", |s| format!("{}\t{}", s.id, s.status));
        fixture.write_table("height.tsv", "IID\theight\n", |s| format!("{}\t{}", s.id, s.height));
        fixture.write_table("covar.tsv", "IID\tage\tsite\n", |s| format!("{}\t{}\ts{}", s.id, s.age, s.site));
        fixture
    }

    fn write_table(&self, name: &str, header: &str, format_row: impl Fn(&TestSample) -> String) {
        let rows: String = self.samples.iter().map(|sample| format_row(sample) + "\n").collect();
        self.directory.write(name, format!("{header}{rows}"));
    }

    fn read_output(&self, suffix: &str) -> String {
        self.directory.read(&format!("run.{suffix}"))
    }

    /// Runs `evaluate`, which must succeed, and returns its standard error.
    fn run(&self, arguments: &str) -> String {
        self.directory.run(&format_command(arguments))
    }

    /// Runs `evaluate`, and returns the text of each of `TABLES`.
    fn compute_tables(&self, arguments: &str) -> [String; 6] {
        self.run(arguments);
        TABLES.map(|table| self.read_output(&format!("{table}.tsv")))
    }

    fn assert_fails_with(&self, arguments: &str, fragments: &[&str]) {
        self.directory.assert_fails_with(&format_command(arguments), fragments);
    }

    fn read_rows(&self, table: &str) -> Vec<Row> {
        let text = self.read_output(&format!("{table}.tsv"));
        let mut lines = text.lines().map(|line| line.split('\t').map(String::from).collect::<Vec<_>>());
        let header = lines.next().unwrap();
        lines
            .inspect(|cells| assert_eq!(cells.len(), header.len()))
            .map(|cells| header.iter().cloned().zip(cells).collect())
            .collect()
    }

    fn compute_correlation(&self, x: fn(&TestSample) -> f64, y: fn(&TestSample) -> f64) -> f64 {
        let [x, y] = [x, y].map(|get_value| Vec::from_iter(self.samples.iter().map(get_value)));
        compute_correlation(&x, &y)
    }
}

fn parse_number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} is {}", row[column]))
}

#[track_caller]
fn assert_close(row: &Row, column: &str, expected: f64) {
    let actual = parse_number(row, column);
    assert!((actual - expected).abs() <= 1e-5 * expected.abs(), "{column} is {actual}, not {expected}");
}

#[test]
fn evaluate_r2_and_auc_match_their_definitions() {
    let fixture = Fixture::new(400);
    let stderr = fixture.run("--pheno status.tsv");
    let (cases, controls): (Vec<_>, Vec<_>) = fixture.samples.iter().partition(|sample| sample.status == 1);
    assert!(stderr.contains(&format!("{} cases and {} controls", cases.len(), controls.len())), "{stderr}");
    let concordant = cases.iter().flat_map(|case| controls.iter().filter(|s| case.strong > s.strong));
    let r = fixture.compute_correlation(|s| s.strong, |s| s.status as f64);
    let metrics = &fixture.read_rows("metrics")[0];
    assert_eq!((&*metrics["SCORE"], &*metrics["N"], &*metrics["NOTE"]), ("strong", "400", "NA"));
    assert_close(metrics, "R", r);
    assert_close(metrics, "R2", r * r);
    assert_close(metrics, "AUC", concordant.count() as f64 / (cases.len() * controls.len()) as f64);
    let record: serde_json::Value = serde_json::from_str(&fixture.read_output("run.json")).unwrap();
    assert_eq!(record["counts"]["cases"], cases.len());
    assert_eq!(record["policies"]["trait"], "binary");
}

#[test]
fn evaluate_with_covariates_reports_incremental_and_partial_r2() {
    let fixture = Fixture::new(400);
    fixture.run("--pheno height.tsv --covar covar.tsv --covar-name age");
    let score_y = fixture.compute_correlation(|s| s.strong, |s| s.height);
    let age_y = fixture.compute_correlation(|s| s.age, |s| s.height);
    let score_age = fixture.compute_correlation(|s| s.strong, |s| s.age);
    let incremental = (score_y - age_y * score_age).powi(2) / (1.0 - score_age * score_age);
    let metrics = &fixture.read_rows("metrics")[0];
    assert_close(metrics, "R2", incremental);
    assert_close(metrics, "R2_INCREMENTAL", incremental);
    assert_close(metrics, "R2_NULL", age_y * age_y);
    assert_close(metrics, "R2_FULL", age_y * age_y + incremental);
    assert_close(metrics, "R2_PARTIAL", incremental / (1.0 - age_y * age_y));
    assert_close(metrics, "R_UNADJUSTED", score_y);
    assert_eq!(metrics["AUC"], "NA");
}

#[test]
fn evaluate_reports_a_negatively_correlated_score_without_negating_it() {
    let fixture = Fixture::new(400);
    fixture.write_table("both.tsv", "IID\toriginal\tnegated\n", |s| {
        format!("{}\t{}\t{}", s.id, s.strong, -s.strong)
    });
    let stderr = fixture.run("--scores both.tsv --pheno status.tsv --baseline original");
    assert!(
        stderr.contains("negated is negatively") && !stderr.contains("original is negatively"),
        "{stderr}"
    );
    let rows = fixture.read_rows("metrics");
    assert_close(&rows[1], "R", -parse_number(&rows[0], "R"));
    assert_close(&rows[1], "AUC", 1.0 - parse_number(&rows[0], "AUC"));
    assert_close(&rows[1], "OR_PER_SD", 1.0 / parse_number(&rows[0], "OR_PER_SD"));
    assert_eq!(rows[1]["NOTE"], "the score points the wrong way");
    assert_eq!(fixture.read_rows("comparisons")[0]["NOTE"], "the two scores are collinear");
}

#[test]
fn evaluate_is_independent_of_phenotype_layout_and_coding() {
    let fixture = Fixture::new(120);
    let expected = fixture.compute_tables("--pheno status.tsv");
    type Layout = (&'static str, &'static str, fn(&TestSample) -> String, &'static str);
    let layouts: [Layout; 13] = [
        ("p.txt", "#FID IID status\n", |s| format!("0 {} {}", s.id, s.status + 1), ""),
        ("p.txt", "", |s| format!("fam  {}  {}.0", s.id, s.status), ""),
        ("p.txt", "", |s| format!("{} {}", s.id, s.status), ""),
        ("p.txt", "", |s| format!("{} {} {}", s.id, s.height, s.status), "--pheno-name PHENO2"),
        ("p.txt", "", |s| format!("{0} {0} ID {1}", s.id, s.status), "--pheno-name 4"),
        (
            "p.csv",
            "\u{feff}\"\",\"eid\",\"status\"\r\n",
            |s| format!("\"7\",\"{}\",{}\r", s.id, s.status),
            "",
        ),
        (
            "p.csv",
            "Cohort export\n\nIID;height;status\n",
            |s| format!("{};1,5;{},0", s.id, s.status),
            "--pheno-name Status",
        ),
        ("p.tsv", "status\tIID\n", |s| format!("{}\t{}", ["FALSE", "TRUE"][s.status], s.id), ""),
        ("p.tsv", "IID\tstatus\n", |s| format!("{}\t{}", s.id, ["Control", "Case"][s.status]), ""),
        ("p.tsv", "IID\tstatus\nother\t0\n", |s| format!("{}\t{}", s.id, s.status + 1), "--trait binary"),
        ("p.fam", "", |s| format!("{0} {0} 0 0 1 {1} extra", s.id, s.status + 1), ""),
        ("p.psam", "#IID\tSEX\tPHENO1\n", |s| format!("{}\t2\t{}", s.id, s.status + 1), ""),
        ("p.tsv", "IID\tstatus\n7\t0\n07\t1\nTotal\t41\n", |s| format!("{}\t{}", s.id, s.status), ""),
    ];
    for (name, header, format_row, options) in layouts {
        let rows: Vec<String> = fixture.samples.iter().rev().map(format_row).collect();
        fixture.directory.write(name, format!("{header}{}\n", rows.join("\n")));
        let actual = fixture.compute_tables(&format!("--pheno {name} {options}"));
        assert_eq!(actual, expected, "{header}{}", rows[0]);
    }
}

#[test]
fn evaluate_excludes_samples_with_missing_values() {
    let fixture = Fixture::new(60);
    let get_missing_code =
        |s: &TestSample| ["", "NA", "nan", "-9", "-9.0"].get(s.id.parse::<usize>().unwrap()).copied();
    fixture.write_table("complete.tsv", "IID\theight\n", |s| {
        get_missing_code(s).map_or(format!("{}\t{}", s.id, s.height), |_| String::new())
    });
    let expected = fixture.compute_tables("--pheno complete.tsv --covar covar.tsv");
    assert_eq!(fixture.read_rows("metrics")[0]["N"], "55");
    let format_value =
        |s: &TestSample, value: f64| get_missing_code(s).map_or(value.to_string(), String::from);
    fixture
        .write_table("missing.tsv", "IID\theight\n", |s| format!("{}\t{}", s.id, format_value(s, s.height)));
    assert_eq!(fixture.compute_tables("--pheno missing.tsv --covar covar.tsv"), expected);
    fixture.write_table("missing.tsv", "IID\tage\tsite\n", |s| {
        format!("{}\t{}\ts{}", s.id, format_value(s, s.age), s.site)
    });
    assert_eq!(fixture.compute_tables("--pheno height.tsv --covar missing.tsv"), expected);

    // In a score, -9 is a value.
    fixture.write_table("missing.tsv", "IID\tstrong\tweak\tnone\n", |s| {
        format!("{}\t{}\t{}\tNA", s.id, format_value(s, s.strong), s.weak)
    });
    let stderr = fixture.run("--scores missing.tsv --pheno height.tsv");
    assert!(stderr.contains(" 3 samples") && stderr.contains("score none"), "{stderr}");
    assert_eq!(fixture.read_rows("metrics").iter().map(|row| &*row["N"]).collect::<Vec<_>>(), ["57", "57"]);
}

#[test]
fn evaluate_encodes_categories_and_drops_collinear_covariates() {
    let fixture = Fixture::new(200);
    let expected = fixture.compute_tables("--pheno status.tsv --covar covar.tsv");
    fixture.write_table("wide.tsv", "IID age born one s0 s1 s2\n", |s| {
        let [s0, s1, s2] = [0, 1, 2].map(|site| u8::from(s.site == site));
        format!("{} {} {} 1 {s0} {s1} {s2}", s.id, s.age, 2008.0 - s.age)
    });
    assert!(fixture.run("--pheno status.tsv --covar wide.tsv").contains(": born, one, s2."));
    assert_eq!(fixture.read_output("metrics.tsv"), expected[0]);
    fixture.write_table("all.tsv", "IID status age site\n", |s| {
        format!("{} {} {} {}", s.id, s.status, s.age, s.site)
    });
    for covariates in ["--covar all.tsv", "--covar-name age-site"] {
        let arguments = format!("--pheno all.tsv --pheno-name status {covariates} --categorical site");
        assert_eq!(fixture.compute_tables(&arguments), expected);
    }
}

#[test]
fn evaluate_warns_of_a_category_with_one_sample() {
    let fixture = Fixture::new(50);
    fixture.write_table("c.txt", "IID site\n", |s| {
        format!("{} {}", s.id, if s.id == "00007" { "Leds" } else { "Leeds" })
    });
    assert!(fixture.run("--pheno status.tsv --covar c.txt").contains(": 'Leds'"));
}

#[test]
fn evaluate_group_metrics_match_a_run_on_that_group() {
    let fixture = Fixture::new(300);
    fixture.write_table("p.tsv", "IID status\n", |s| {
        format!("{} {}", s.id, if s.site == 2 { 0 } else { s.status })
    });
    fixture.run("--pheno p.tsv --covar covar.tsv --by site --prevalence 0.1");
    let mut groups = fixture.read_rows("groups");
    assert_eq!(groups.len(), 6);
    assert_eq!([&groups[2]["R2"], &groups[2]["NOTE"]], ["NA", "the phenotype is constant"]);
    assert_eq!(groups[1].remove("GROUP").unwrap(), "s1");
    fixture.write_table("p.tsv", "IID status\n", |s| {
        format!("{} {}", s.id, if s.site == 1 { s.status as i8 } else { -9 })
    });
    fixture.run("--pheno p.tsv --covar covar.tsv --prevalence 0.1");
    assert_eq!(fixture.read_rows("metrics")[0], groups[1]);
}

#[test]
fn evaluate_reads_score_tables_of_other_tools() {
    let fixture = Fixture::new(80);
    let r = fixture.compute_correlation(|s| s.strong, |s| s.height);
    type Layout = (&'static str, fn(&TestSample) -> String, &'static str);
    let layouts: [Layout; 5] = [
        (
            "#FID\tIID\theight\tALLELE_CT\tNAMED_ALLELE_DOSAGE_SUM\tSCORE1_AVG\tSCORE1_SUM\n",
            |s| format!("0\t{}\t{}\t200\t{}\t{}\t{}", s.id, s.height, s.age, s.weak, s.strong),
            "SCORE1_SUM",
        ),
        (
            "#IID\tALLELE_CT\tNAMED_ALLELE_DOSAGE_SUM\tSCORE1_AVG\n",
            |s| format!("{}\t200\t{}\t{}", s.id, s.age, s.strong),
            "SCORE1_AVG",
        ),
        (
            "  FID  IID  PHENO  CNT  CNT2  SCORESUM\n",
            |s| format!("  0  {}  -9  200  {}  {}", s.id, s.age, s.strong),
            "SCORESUM",
        ),
        ("sampleset,IID,0.05\n", |s| format!("mine,{},{}", s.id, s.strong), "0.05"),
        ("", |s| format!("{} {}", s.id, s.strong), "SCORE1"),
    ];
    for (header, format_row, name) in layouts {
        fixture.write_table("other.txt", header, format_row);
        fixture.run("--scores other.txt --pheno height.tsv");
        let rows = fixture.read_rows("metrics");
        assert_eq!((rows.len(), &*rows[0]["SCORE"]), (1, name));
        assert_close(&rows[0], "R", r);
    }
}

#[test]
fn evaluate_detects_the_better_score_for_any_thread_count() {
    let fixture = Fixture::new(3000);
    let arguments = "--pheno status.tsv --covar covar.tsv --by site --baseline weak --prevalence 0.1";
    let expected = fixture.compute_tables(&format!("{arguments} --threads 1"));
    assert_eq!(fixture.compute_tables(&format!("{arguments} --threads 5")), expected);
    let metrics = fixture.read_rows("metrics");
    let comparison = fixture.read_rows("comparisons").remove(0);
    assert_eq!((&*comparison["SCORE"], &*comparison["BASELINE"]), ("strong", "weak"));
    assert_close(&comparison, "R2_DIFF", parse_number(&metrics[0], "R2") - parse_number(&metrics[1], "R2"));
    for column in ["P_BOOTSTRAP", "P_DELONG", "P_SCORE_ADDS", "P_KFOLD_ONE_SIDED"] {
        assert!(parse_number(&comparison, column) < 0.01, "{column}");
    }
    // The weak score is the strong one plus noise.
    assert!(parse_number(&comparison, "P_BASELINE_ADDS") > 0.01);
    fixture.run(&format!("{arguments} --seed 2"));
    assert_ne!(fixture.read_rows("comparisons")[0]["R2_DIFF_SE"], comparison["R2_DIFF_SE"]);
}

#[test]
fn evaluate_writes_p_values_below_the_f64_range() {
    let fixture = Fixture::new(10_000);
    fixture.run("--pheno height.tsv");
    let metrics = &fixture.read_rows("metrics")[0];
    let exponent: f64 = metrics["P"].split_once('e').unwrap().1.parse().unwrap();
    let leading_term = 5000.0 * (1.0 - parse_number(metrics, "R2")).log10();
    assert!(exponent < -330.0 && (exponent - leading_term).abs() < 4.0, "{}", metrics["P"]);
}

#[test]
fn evaluate_replaces_earlier_tables_only_on_success() {
    let fixture = Fixture::new(200);
    let full = fixture.compute_tables("--pheno status.tsv --covar covar.tsv --by site --baseline weak");
    assert!(full.iter().all(|table| table.lines().count() > 1));
    fixture.assert_fails_with("--pheno height.tsv --baseline best", &["no score 'best'", "strong, weak"]);
    assert_eq!(fixture.read_output("metrics.tsv"), full[0]);
    fixture.run("--pheno height.tsv");
    assert_eq!(TABLES.map(|table| fixture.read_rows(table).len()), [2, 0, 0, 20, 8, 0]);
}

#[test]
fn evaluate_rejects_invalid_phenotypes() {
    let fixture = Fixture::new(30);
    let cases: [(&str, &str, &[&str]); 16] = [
        ("IID a b\n00000 1 2\n", "", &["2 phenotypes", "a, b", "--pheno-name"]),
        ("IID a b\n00000 1 2\n", "--pheno-name c", &["'c'", "IID, a, b"]),
        ("IID a a\n00000 1 2\n", "--pheno-name a", &["two columns", " a"]),
        ("IID a\n0 1\n1 0\n", "", &["no sample", "'0', '1'", "'00000'"]),
        ("IID a\n00000 0\n00001 1\n00002 2\n", "", &["0, 1 and 2", "--trait"]),
        ("IID a\n00000 0\n00001 1\n00002 3\n", "--trait binary", &["line 4", "not binary"]),
        ("IID a\n00000 1\n00001 1\nother 2\n", "", &["no cases among the 2"]),
        ("IID a\n00000 5\n00001 5\n", "", &["constant", "5 for all 2"]),
        ("IID a\n00000 -9\n00001 -9\n", "", &[" a ", "missing"]),
        ("IID a\n00000 1\n00001 0\n00000 1\n", "", &["line 4", "'00000'", "line 2"]),
        ("IID a\n00000 1.5\n00001 tall\n", "", &["line 3", "'tall' in a"]),
        ("IID a\n00000 1\n00001 no\n", "", &["line 3", "label"]),
        ("person a\n00000 1\n00001 0\n", "", &["header", "IID"]),
        ("0 00000 1\n0 00001\n", "", &["line 2", "2 fields"]),
        ("IID a\n", "", &["no rows"]),
        ("IID a\n00000 3\n00001 4\n00002 6\n", "--prevalence 0.1", &["quantitative", "--prevalence"]),
    ];
    for (text, options, fragments) in cases {
        fixture.directory.write("p.txt", text);
        fixture.assert_fails_with(&format!("--pheno p.txt {options}"), fragments);
    }
    assert!(!fixture.directory.path("run.metrics.tsv").exists());
    for (arguments, expected) in [("", "--pheno"), ("--pheno status.tsv --prevalence 5", "below 1")] {
        let output = run_command(&mut fixture.directory.build_genoscore_command(&format_command(arguments)));
        assert!(output.status == Some(2) && output.stderr.contains(expected), "{}", output.stderr);
    }
}

#[test]
fn evaluate_rejects_invalid_covariates() {
    let fixture = Fixture::new(300);
    type Case = (fn(&TestSample) -> String, &'static [&'static str]);
    let cases: [Case; 6] = [
        (|s| ["Leeds", "leeds", "Bath"][s.site].into(), &["'Leeds'", "'leeds'"]),
        (|s| if s.site == 0 { "0.25".into() } else { "(0.25)".into() }, &["line 3", "'(0.25)' in x"]),
        (|s| if s.id == "00007" { "sixty".into() } else { s.age.to_string() }, &["line 9", "'sixty' in x"]),
        (|s| format!("tube{}", s.id), &["300 categories", "200"]),
        (|_| "NA".into(), &["lack the covariate x"]),
        (|s| (s.height / 100.0).to_string(), &["determine height"]),
    ];
    for (format_value, fragments) in cases {
        fixture.write_table("c.txt", "IID x\n", |s| format!("{} {}", s.id, format_value(s)));
        fixture.assert_fails_with("--pheno height.tsv --covar c.txt", fragments);
    }
    fixture.assert_fails_with(
        "--pheno height.tsv --covar covar.tsv --by ancestry",
        &["'ancestry'", "age, site"],
    );
}

#[test]
fn study_read_without_a_table_uses_the_fam_phenotype_and_cohort_sex() {
    let directory = TestDirectory::new();
    directory.write("pedigree", "b 2 0 0 1 2\na 2 0 0 2 -9\nb 1 0 0 2 1\na 1 0 0 1 2\n");
    let cohort = [
        (b"a", b"1", Sex::Male),
        (b"a", b"2", Sex::Female),
        (b"b", b"1", Sex::Female),
        (b"b", b"2", Sex::Unknown),
    ];
    let cohort: Samples = cohort.into_iter().map(|(fid, iid, sex)| Sample { fid, iid, sex }).collect();
    let files = StudyFiles { by: Some("sex".into()), ..StudyFiles::default() };
    let study = Study::read(&cohort, Some(&directory.path("pedigree")), &files, &Context::default()).unwrap();
    assert_eq!(study.cohort_indices, [0, 2, 3]);
    assert_eq!(study.phenotype, Phenotype::Binary(vec![1.0, 0.0, 1.0]));
    let groups = study.groups.as_ref().unwrap().list_members().into_iter();
    assert!(
        groups.map(|group| (group.name, group.sample_indices)).eq([("female", vec![1]), ("male", vec![0])])
    );
}

#[test]
fn evaluate_with_an_invalid_score_reports_the_length_or_the_value() {
    let study = Study::new("Y", vec![0, 1, 2], Phenotype::Quantitative(vec![1.0, 2.0, 4.0]));
    for (values, expected) in [(vec![1.0], "1 values for 3"), (vec![1.0, f64::NAN, 2.0], "NaN at index 1")] {
        let result =
            evaluate(&study, &[("S".into(), values)], &EvaluateOptions::default(), &Context::default());
        let error = result.unwrap_err();
        assert!(
            error.kind() == Some(FaultKind::InvalidInput) && error.to_string().contains(expected),
            "{error}"
        );
    }
}
