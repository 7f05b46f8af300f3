//! Clumps against plink1.9 and scores against plink2, on public cohorts.

use crate::common::*;

struct PublicCohort {
    /// The prefix of the genotypes, and any sample filter.
    geno: String,
    gwas: String,
    /// PLINK's options for the ID and p-value columns of `gwas`.
    plink_fields: &'static str,
    phenotype_options: String,
}

fn list_cohorts() -> [PublicCohort; 3] {
    let [snpstats, ldpred, bolt] = ["snpstats_chr10", "ldpred_sim2", "bolt_eur"]
        .map(|name| get_public_data_path(&format!("cohorts/{name}")));
    [
        PublicCohort {
            geno: format!("{snpstats}/for_exercise --keep {snpstats}/derived/target.keep"),
            gwas: format!("{snpstats}/derived/base.glm.logistic.hybrid"),
            plink_fields: "--clump-snp-field ID",
            phenotype_options: format!(
                "--pheno {snpstats}/for_exercise.pheno --pheno-name cc --covar-name stratum"
            ),
        },
        PublicCohort {
            geno: format!("{ldpred}/sim2_0_test"),
            gwas: format!("{ldpred}/sim2_0_ss.txt"),
            plink_fields: "--clump-snp-field SNP_ID --clump-field PVAL",
            phenotype_options: String::new(),
        },
        PublicCohort {
            geno: format!("{bolt}/EUR_subset"),
            gwas: format!("{bolt}/example.stats"),
            plink_fields: "--clump-field P_BOLT_LMM",
            phenotype_options: format!(
                "--pheno {bolt}/EUR_subset.pheno2.covars --pheno-name PHENO --allow-overlap"
            ),
        },
    ]
}

/// Makes every sample a founder, since PLINK computes LD and frequencies from founders. Returns PLINK's input options.
fn write_founder_fam(directory: &TestDirectory, geno: &str) -> String {
    let (prefix, options) = geno.split_once(' ').unwrap_or((geno, ""));
    let fam = std::fs::read_to_string(format!("{prefix}.fam")).unwrap();
    let founder = |line: &str| line.split_whitespace().take(2).collect::<Vec<_>>().join(" ") + " 0 0 0 -9";
    directory.write_lines("founders.fam", fam.lines().map(founder));
    format!("--bed {prefix}.bed --bim {prefix}.bim --fam founders.fam {options}")
}

#[test]
#[ignore = "needs plink1.9 and the public data"]
fn clump_with_haplotype_r2_matches_plink() {
    let directory = TestDirectory::new();
    for PublicCohort { geno, gwas, plink_fields, .. } in list_cohorts() {
        directory.run(&format!(
            "clump --geno {geno} --gwas {gwas} --kb 250 --r2-method haplotype --ambiguous keep --out o"
        ));
        let input = write_founder_fam(&directory, &geno);
        directory.run_reference_tool("plink1.9", &format!("{input} --clump {gwas} {plink_fields} --clump-p1 1 --clump-p2 1 --clump-r2 0.1 --clump-kb 250 --out p"));
        let actual = ["ID", "N_MEMBERS"].map(|name| directory.read_text_column("o.clumps.tsv", name));
        let expected = ["SNP", "TOTAL"].map(|name| directory.read_text_column("p.clumped", name));
        assert!(actual == expected, "{geno}");
    }
}

#[test]
#[ignore = "needs plink2 and the public data"]
fn best_model_scores_match_plink2() {
    let directory = TestDirectory::new();
    for PublicCohort { geno, gwas, phenotype_options, .. } in list_cohorts() {
        directory.run(&format!("grid --geno {geno} --gwas {gwas} {phenotype_options} --out o"));
        directory
            .write_lines("w", directory.read("o.weights.tsv").lines().filter(|line| !line.starts_with('#')));
        let input = write_founder_fam(&directory, &geno);
        directory
            .run_reference_tool("plink2", &format!("{input} --score w 1 4 6 header cols=scoresums --out p"));
        let [models, flags] =
            ["MODEL", "WINNER"].map(|name| directory.read_text_column("o.summary.tsv", name));
        let best_model = &models[flags.iter().position(|flag| flag == "1").unwrap()];
        let expected = directory.read_numeric_column("p.sscore", "SCORE1_SUM");
        let max_magnitude = expected.iter().map(|score| score.abs()).fold(0.0, f64::max);
        assert_close(
            &directory.read_numeric_column("o.scores.tsv", best_model),
            &expected,
            6e-6 * max_magnitude,
        );
    }
}

#[test]
#[ignore = "needs the public data"]
fn grid_detects_overlap_in_bolt_eur() {
    let [_, _, PublicCohort { geno, gwas, phenotype_options, .. }] = list_cohorts();
    let options = phenotype_options.replace("--allow-overlap", "");
    let command = format!("grid --geno {geno} --gwas {gwas} {options} --out o");
    TestDirectory::new().assert_fails_with(&command, &["--allow-overlap"]);
}

/// The two strata differ in their proportion of cases, and no covariate adjusts for that.
#[test]
#[ignore = "needs the public data"]
fn grid_detects_only_true_overlap_in_confounded_cohort() {
    let [PublicCohort { geno, gwas, .. }, ..] = list_cohorts();
    let directory = TestDirectory::new();
    let unfiltered = geno.split(' ').next().unwrap();
    directory
        .assert_fails_with(&format!("grid --geno {unfiltered} --gwas {gwas} --out o"), &["--allow-overlap"]);
    assert!(!directory.run(&format!("grid --geno {geno} --gwas {gwas} --out o")).contains("inflates"));
}
