//! `genoscore reproduce`, at the small size.

use crate::common::*;

/// Reads `column` from the row whose study, setting, method and metric are `key`.
fn read_result(directory: &TestDirectory, key: [&str; 4], column: usize) -> f64 {
    let text = directory.read("a.results.tsv");
    let start = key.join("\t") + "\t";
    let row = text.lines().find(|line| line.starts_with(&start)).unwrap_or_else(|| panic!("no row {key:?}"));
    row.split('\t').nth(column).unwrap().parse().unwrap()
}

const MEAN_COLUMN: usize = 5;
const DIFFERENCE_COLUMN: usize = 8;

#[test]
fn reproduce_tests_every_claim_deterministically() {
    let directory = TestDirectory::new();
    directory.run("reproduce --size small --threads 1 --out a");
    directory.run("reproduce --size small --threads 3 --study shi,song --out b");
    let all_results = directory.read("a.results.tsv");
    assert!(directory.read("b.results.tsv").lines().all(|line| all_results.contains(line)));
    assert_eq!(directory.read_text_column("a.claims.tsv", "VERDICT").len(), 30);
    assert_eq!(directory.read_text_column("b.claims.tsv", "VERDICT").len(), 16);

    let read_mean = |key| read_result(&directory, key, MEAN_COLUMN);
    // From an independent implementation of the theory in Python.
    let theory = |method| read_mean(["shi-theory", "gwas 100000 people", method, "auc"]);
    assert_close(&["1d-none", "1d-lasso", "2d-none-4x"].map(theory), &[0.6102, 0.6206, 0.6181], 1e-4);
    assert_eq!(directory.read_text_column("a.claims.tsv", "VERDICT")[..4], ["holds"; 4]);

    // The 2D grid contains the 1D grid, so its best is never lower.
    let shi = |method, column| read_result(&directory, ["shi", "random 4x", method, "r2_best"], column);
    let difference = shi("2d-none", DIFFERENCE_COLUMN);
    assert!(difference > 0.0);
    assert_close(&[difference], &[shi("2d-none", MEAN_COLUMN) - shi("1d-none", MEAN_COLUMN)], 1e-5);
    let proxy_count = |metric| read_mean(["shi", "high-ld 3x", "design", metric]);
    assert!(proxy_count("partners_inside") > 2.0 * proxy_count("partners_outside"));

    // The Python simulation gives 0.887 at full size. Two runs of 200 samples have a standard error of about 0.03.
    assert_close(&[read_mean(["song-independent", "gwas 8000", "eb", "auc"])], &[0.887], 0.08);
    assert!(read_mean(["patron", "9 variants", "additive", "error_exact"]) < 0.06);
}

#[test]
fn reproduce_accepts_user_genotypes() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 400 --variants 600 --format vcf.gz --out g");
    directory.run("reproduce --size small --geno g.vcf.gz --study shi,song,patron --out a");
    let count = read_result(&directory, ["shi", "unenriched", "design", "pruned_variants"], MEAN_COLUMN);
    assert!((50.0..300.0).contains(&count));
    directory.run("simulate --samples 100 --variants 50 --out few");
    directory.assert_fails_with("reproduce --geno few --out b", &["100 samples", "300", "--geno"]);
}
