//! `gwas` against `plink2 --glm`.

use crate::common::{TestDirectory, get_public_data_path, run_command};

/// Runs both programs with `arguments`, and returns the number of compared variants that have Firth's estimate.
///
/// PLINK fits a linear model in double precision, so all six digits must agree, up to rounding. It fits a logistic
/// model in single precision and stops early, which leaves three or four digits.
fn compare_with_plink2(directory: &TestDirectory, arguments: &str, plink_flags: &str, suffix: &str) -> usize {
    let glm = "--glm allow-no-covars hide-covar omit-ref cols=+beta";
    directory.run(&format!("gwas {arguments} --out actual"));
    directory.run_reference_tool("plink2", &format!("{arguments} {plink_flags} {glm} --out expected"));
    let plink_table = format!("expected.{suffix}");
    let read_actual = |column| directory.read_text_column("actual.gwas.tsv", column);
    let read_expected = |column| directory.read_text_column(&plink_table, column);
    assert_eq!(read_actual("A1"), read_expected("A1"));
    assert_eq!(read_actual("N"), read_expected("OBS_CT"));

    let is_linear = suffix.ends_with("linear");
    let notes = read_actual("NOTE");
    let codes = read_expected("ERRCODE");
    let converged: Vec<usize> = (0..codes.len()).filter(|&i| codes[i] == ".").collect();
    assert!(converged.len() > codes.len() * 9 / 10);
    assert!(codes.iter().zip(&notes).all(|(code, note)| !code.starts_with("CONST") || note == "monomorphic"));
    let standard_errors = directory.read_numeric_column(&plink_table, "SE");
    for column in ["BETA", "SE", "P"] {
        let tables =
            ["actual.gwas.tsv", &plink_table].map(|name| directory.read_numeric_column(name, column));
        for &i in &converged {
            let [actual, expected] = [tables[0][i], tables[1][i]];
            let tolerance = match column {
                _ if is_linear => 1.1e-5 * expected.abs(),
                "P" => 1e-2 * expected * (-expected.ln()).max(1.0),
                _ => 3e-3 * standard_errors[i],
            };
            assert!((actual - expected).abs() <= tolerance, "{column} {i}: {actual}, not {expected}");
        }
    }
    if !is_linear {
        let is_firth = read_expected("FIRTH?");
        assert!(converged.iter().all(|&i| (is_firth[i] == "Y") == (notes[i] == "firth")));
    }
    converged.iter().filter(|&&i| notes[i] == "firth").count()
}

#[test]
#[ignore = "needs plink2"]
fn gwas_with_missing_calls_matches_plink2() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 700 --variants 3000 --missing-rate 0.03 --out c");
    let y = directory.read_numeric_column("c.pheno.tsv", "Y");
    let mut covariates = "FID IID AGE SITE\n".to_owned();
    for i in (0..y.len()).filter(|i| i % 30 != 0) {
        let age = y[i] + (i * 37 % 11) as f64;
        covariates += &format!("S{0} S{0} {age} {1}\n", i + 1, ["north", "south", "west"][i % 3]);
    }
    directory.write("covariates", covariates);
    for covar in ["", "--covar covariates"] {
        let [linear, logistic] =
            ["Y", "CASE"].map(|name| format!("--bfile c --pheno c.pheno.tsv {covar} --pheno-name {name}"));
        compare_with_plink2(&directory, &linear, "", "Y.glm.linear");
        assert!(compare_with_plink2(&directory, &logistic, "--1", "CASE.glm.logistic.hybrid") > 0);
    }
}

#[test]
#[ignore = "needs plink2 and the public data"]
fn gwas_of_a_stratified_case_control_study_matches_plink2() {
    let prefix = get_public_data_path("cohorts/snpstats_chr10/for_exercise.bed").replace(".bed", "");
    let arguments = format!("--bfile {prefix} --covar {prefix}.pheno --covar-name stratum");
    assert!(compare_with_plink2(&TestDirectory::new(), &arguments, "", "PHENO1.glm.logistic.hybrid") > 0);
}

#[test]
#[ignore = "needs plink2"]
fn gwas_of_dosages_matches_plink2_and_compare_accepts_them() {
    let directory = TestDirectory::new();
    for (kind, suffix) in [("scalar-pheno", "PHENO1.glm.linear"), ("", "PHENO1.glm.logistic.hybrid")] {
        let simulate = format!("--dummy 600 300 0.02 dosage-freq=0.5 {kind} --seed 1 --out d");
        directory.run_reference_tool("plink2", &simulate);
        compare_with_plink2(&directory, "--pfile d", "", suffix);
        // The phenotype is noise, so a method may have no weights, which fails the run after its tables are written.
        let compare = "compare --pfile d --folds 3 --methods eb,ldpred-inf --out all";
        let run = run_command(&mut directory.build_genoscore_command(compare));
        assert!(run.status == Some(0) || run.stderr.contains("weights are 0"), "{}", run.stderr);
        let r2 = directory.read_numeric_column("all.summary.tsv", "R2");
        assert!(r2.len() >= 5 && r2.iter().all(|&r2| r2 < 0.025), "{r2:?}");
    }
}
