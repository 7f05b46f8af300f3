//! Usage errors, the help, and the suggestions for PLINK's flags.

use crate::common::{TestDirectory, run_command, simulate_cohort};

/// Asserts exit status 2, and that the first paragraphs of the message name each of `flags`.
fn assert_usage_error(arguments: &str, flags: &[&str]) {
    let directory = TestDirectory::new();
    let output = run_command(&mut directory.build_genoscore_command(&format!("{arguments} --out o")));
    assert_eq!(output.status, Some(2), "{arguments}: {}", output.stderr);
    let message = output.stderr.split("Usage:").next().unwrap();
    for flag in flags {
        assert!(message.contains(flag), "{arguments}: {message}");
    }
    assert!(directory.list_files().is_empty());
}

#[test]
fn plink_flags_name_the_equivalent_flag() {
    for (arguments, flag) in [
        ("qc --bfile g --geno 0.02", "--max-missing 0.02"),
        ("qc --vcf g.vcf dosage=DS", "--field ds"),
        ("score --pfile g --score w", "score --weights"),
        ("score --geno g --score-col-nums 3", "score --weight-cols"),
        ("clump --clump-r2=0.1", "clump --r2"),
        ("grid --clump-kb 250", "grid --kb"),
        ("qc --clump-p1 0.01", "clump --max-p"),
        ("weights --bfile g", "weights --ld"),
        ("roc --clump g", "roc --studies"),
        ("--vcf g.vcf", "score --geno"),
    ] {
        assert_usage_error(arguments, &[flag]);
    }
}

#[test]
fn geno_accepts_prefix_that_is_a_number() {
    let directory = simulate_cohort("--samples 20 --variants 50");
    for suffix in ["bed", "bim", "fam"] {
        directory.write(&format!("1.{suffix}"), directory.read_bytes(&format!("s.{suffix}")));
    }
    directory.run("qc --geno 1 --out o");
}

#[test]
fn invalid_combinations_name_both_flags() {
    for (arguments, flags) in [
        (
            "qc --geno g --absent-is-unknown --absent-is-reference",
            ["--absent-is-unknown", "--absent-is-reference"],
        ),
        ("score --geno g --weights w --shard 1/2", ["--shard", "--partial"]),
        ("clump --geno g --gwas s --beta-col B --or-col O", ["--beta-col", "--or-col"]),
        ("grid --geno g --gwas s --pleiotropy-p 0.01", ["--pleiotropy-p", "requires --pleiotropy"]),
        ("compare --geno g --n-eff 100", ["--n-eff", "--gwas"]),
        ("weights --gwas s --method ldpred", ["--method ldpred", "--ld"]),
        ("weights --gwas s --method eb --maf 0.1", ["--maf", "--ld"]),
        ("weights --gwas s --method eb --n-cases 9", ["--n-cases", "--n-controls"]),
        ("evaluate --scores s", ["--scores", "--pheno"]),
        ("adjust --scores s --pcs p --extrapolate", ["--extrapolate", "--reference"]),
        ("roc --studies s --cases 9 --controls 9", ["--cases", "--simulate"]),
        ("power --h2 0.5 --log-odds-variance 1", ["--log-odds-variance", "--h2"]),
        ("simulate --keep k", ["--keep", "--geno"]),
    ] {
        assert_usage_error(arguments, &flags);
    }
}

#[test]
fn help_mentions_standard_output_only_where_it_is_accepted() {
    for (command, expected) in
        [("score", true), ("merge", true), ("bench", true), ("qc", false), ("grid", false)]
    {
        let output = TestDirectory::new().build_genoscore_command(&format!("{command} -h")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).contains("or - to print"), expected, "{command}");
    }
}
