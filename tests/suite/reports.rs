//! Tests the files of the reports and of the static site.

use std::collections::BTreeMap;
use std::path::Path;

use crate::common::*;

const SITE_COMMAND: &str = "roc --studies s.csv --site site --out o";

fn write_studies(directory: &TestDirectory, names: &[&str]) {
    let rows: String = names.iter().map(|name| format!("{name},@rs1,20,20,0.3,1.5\n")).collect();
    directory.write("s.csv", format!("dataset,accession,control_size,case_size,risk_allele_freq,OR\n{rows}"));
}

fn read_site_files(directory: &TestDirectory) -> BTreeMap<String, Vec<u8>> {
    let paths = std::fs::read_dir(directory.path("site")).unwrap().map(|entry| entry.unwrap().path());
    let get_name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
    paths.map(|path| (get_name(&path), std::fs::read(&path).unwrap_or_default())).collect()
}

#[test]
fn site_escapes_study_names_in_paths_and_cells() {
    let directory = TestDirectory::new();
    let long_name = "é/".repeat(400) + &"a".repeat(400);
    write_studies(&directory, &["../x", "=1+1", "<b>X</b>", "..", &long_name]);
    directory.run(&format!("{SITE_COMMAND} --simulate"));
    let files = read_site_files(&directory);
    let pages: Vec<_> = files.keys().filter_map(|name| name.strip_suffix(".html")).collect();
    let truncated = format!("study-5-{}", "a".repeat(52));
    assert_eq!(pages, ["index", "study-1-x", "study-2-1-1", "study-3-b-x-b", "study-4", &truncated]);
    for name in directory.list_files() {
        assert!(name.starts_with("o.") || name == "s.csv" || name == "site", "{name}");
    }
    for (name, content) in &files {
        let content = String::from_utf8_lossy(content);
        let has_formula = content.split(['\t', '\n']).any(|cell| cell.starts_with(['=', '@']));
        assert!(if name.ends_with(".tsv") { !has_formula } else { !content.contains("<b>") }, "{name}");
    }
    assert_eq!(directory.read_text_column("site/all-studies.metrics.tsv", "STUDY")[1], "'=1+1");
    assert_eq!(directory.read_text_column("o.metrics.tsv", "STUDY")[1], "'=1+1");
    let genotypes = directory.read_numeric_column("site/study-1-x.population.tsv", "'@rs1");
    assert_eq!(genotypes[..20].iter().sum::<f64>(), 12.0);
}

#[test]
fn site_replaces_and_removes_only_managed_files() {
    let directory = TestDirectory::new();
    std::fs::create_dir(directory.path("site")).unwrap();
    directory.write("site/study-9-notes.html", "user content");
    write_studies(&directory, &["a", "b", "c"]);
    directory.run(SITE_COMMAND);
    directory.write("site/study-3-c.html", "edited");
    write_studies(&directory, &["a"]);
    directory.run(SITE_COMMAND);
    let before = read_site_files(&directory);
    let others: Vec<_> =
        before.keys().filter(|name| name.starts_with("study-") && !name.starts_with("study-1")).collect();
    assert_eq!(others, ["study-3-c.html", "study-9-notes.html"]);

    // A conflicting file name fails the run before any file changes.
    let metrics = directory.read("o.metrics.tsv");
    write_studies(&directory, &["a", "b", "c"]);
    directory.assert_fails_with(SITE_COMMAND, &["study-3-c.html", "--site"]);
    assert!(read_site_files(&directory) == before && directory.read("o.metrics.tsv") == metrics);
    directory
        .assert_fails_with("roc --studies s.csv --site site --out site/index", &["site/index.html", "--out"]);
    directory.write("site/index.html", "user page");
    directory.assert_fails_with(SITE_COMMAND, &["index.html"]);
    assert_eq!(directory.read("site/index.html"), "user page");
}

#[cfg(unix)]
#[test]
fn site_does_not_follow_symlinks_or_manifest_paths_outside_directory() {
    let directory = TestDirectory::new();
    write_studies(&directory, &["a"]);
    directory.run(SITE_COMMAND);
    // The copy outside the site has the length and checksum that the manifest lists.
    directory.write("outside", directory.read_bytes("site/study-1-a.html"));
    let manifest = directory.read("site/.genoscore-site");
    let line = manifest.lines().find(|line| line.starts_with("study-1-a.html")).unwrap();
    let outside_line = line.replace("study-1-a.html", "../outside");
    directory.write("site/.genoscore-site", format!("{manifest}{outside_line}\n"));
    directory.run(SITE_COMMAND);
    assert!(directory.path("outside").exists());
    std::fs::remove_file(directory.path("site/study-1-a.html")).unwrap();
    std::os::unix::fs::symlink("../outside", directory.path("site/study-1-a.html")).unwrap();
    directory.assert_fails_with(SITE_COMMAND, &["study-1-a.html"]);
    directory.write("site/.genoscore-site", "user content");
    directory.assert_fails_with(SITE_COMMAND, &[".genoscore-site"]);
}

/// Evaluates scores that are `scale` x (phenotype + noise), and returns the report.
fn run_evaluate(
    directory: &TestDirectory,
    sample_count: usize,
    score_count: usize,
    scale: f64,
    options: &str,
) -> String {
    let mut table = (0..score_count).fold("IID".to_owned(), |text, index| format!("{text}\tS{index}"));
    let mut pheno = "IID\tY".to_owned();
    for sample in 0..sample_count {
        let y = f64::from(sample % 3 == 0);
        table += &(0..score_count).fold(format!("\nP{sample}"), |text, index| {
            format!("{text}\t{:e}", scale * (y + 2.0 * ((sample * (index + 1)) as f64).sin()))
        });
        pheno += &format!("\nP{sample}\t{y}");
    }
    directory.write("scores", table + "\n");
    directory.write("pheno", pheno + "\n");
    directory.run(&format!("evaluate --scores scores --pheno pheno --out o {options}"));
    directory.read("o.html")
}

#[test]
fn report_size_is_independent_of_sample_and_score_counts() {
    let directory = TestDirectory::new();
    let size =
        |sample_count, score_count| run_evaluate(&directory, sample_count, score_count, 1.0, "").len() as f64;
    assert!(size(100_000, 1) < 1.05 * size(3000, 1));
    assert!(size(600, 300) < 1.05 * size(600, 30));
}

#[test]
fn report_of_degenerate_scores_renders_and_removes_stale_plots() {
    let directory = TestDirectory::new();
    for (sample_count, scale) in [(4, 1.0), (50, 1e-59), (50, 1e59), (50, -1e-9), (50, 0.0)] {
        for options in ["--baseline S1", "--trait quantitative --quantiles 1000"] {
            let html = run_evaluate(&directory, sample_count, 2, scale, options);
            assert!(html.contains("<h1>S") && !html.contains("NaN"), "{sample_count}, {scale}, {options}");
            let plot_count = directory.list_files().iter().filter(|name| name.ends_with(".svg")).count();
            assert_eq!(html.matches("<svg").count(), plot_count);
        }
    }
    directory.write("o.qq.svg", "<svg>A plot of the user's own</svg>");
    run_evaluate(&directory, 50, 1, 1.0, "");
    assert!(directory.path("o.qq.svg").exists());
}

#[test]
fn grid_report_warns_of_sample_overlap() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 600 --variants 4000 --causal 1 --out s");
    let cohort_options = "--geno s --pheno s.pheno.tsv --pheno-name Y";
    directory.run(&format!("gwas {cohort_options} --out own"));
    for (gwas, has_overlap) in [("s.gwas.tsv", false), ("own.gwas.tsv", true)] {
        directory.run(&format!("grid {cohort_options} --gwas {gwas} --allow-overlap --bootstrap 0 --out o"));
        let html = directory.read("o.html");
        let is_overlap_warning =
            |line: &str| line.starts_with("<p class=\"warning\">") && line.contains("Sample overlap:");
        assert_eq!(html.lines().any(is_overlap_warning), has_overlap);
    }
}
