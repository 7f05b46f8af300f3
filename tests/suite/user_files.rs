//! Existing files, exit statuses, warnings, and the limits of options.

use crate::common::*;

const SCORE: &str = "score --geno s --weights s.weights.tsv";
const STUDY: &str = "--geno s --gwas s.gwas.tsv --pheno s.pheno.tsv --pheno-name Y --bootstrap 0";
const SIZE: &str = "--samples 200 --variants 300 --chromosomes 1";

#[test]
fn simulate_replaces_only_its_unchanged_outputs() {
    let directory = simulate_cohort(SIZE);
    directory.run("simulate --samples 100 --variants 50 --out s");
    for name in ["s.bed", "t.fam"] {
        directory.write(name, "the user's");
        directory.assert_fails_with(
            &format!("simulate --samples 100 --variants 50 --out {}", &name[..1]),
            &[name, "--out"],
        );
        assert_eq!(directory.read(name), "the user's");
    }
}

#[test]
fn rerun_removes_only_its_stale_outputs() {
    let directory = simulate_cohort(SIZE);
    directory.run(&format!("{SCORE} --report --format parquet --out o"));
    directory.run("clump --geno s --gwas s.gwas.tsv --out o");
    directory.write("o.notes.txt", "the user's");
    assert!(directory.path("o.html").exists());
    directory.run(&format!("{SCORE} --out o"));
    let names = Vec::from_iter(directory.list_files().into_iter().filter(|name| name.starts_with("o.")));
    let expected =
        ["clumps.tsv", "match.tsv", "notes.txt", "run.json", "samples.tsv", "scores.tsv", "unmatched.tsv"];
    assert_eq!(names, expected.map(|suffix| format!("o.{suffix}")));
}

#[test]
fn commands_keep_table_of_another_kind() {
    let directory = simulate_cohort(SIZE);
    for (first, second, prefix) in [("qc --geno s", SCORE, "a"), (SCORE, "qc --geno s", "b")] {
        directory.run(&format!("{first} --out {prefix}"));
        let names = directory.list_files();
        let table = directory.read(&format!("{prefix}.samples.tsv"));
        directory.assert_fails_with(&format!("{second} --out {prefix}"), &["samples.tsv", "another kind"]);
        assert_eq!(
            (directory.list_files(), directory.read(&format!("{prefix}.samples.tsv"))),
            (names, table)
        );
    }
}

#[test]
fn formulas_are_escaped_in_tables_and_read_back_unchanged() {
    let directory = TestDirectory::new();
    let names = ["=1+1", "'=2", "@x", "-5", "plain"].map(String::from);
    directory
        .write("g.vcf", format_vcf_header(&names) + "1\t1\ta\tA\tG\t.\t.\t.\tGT\t0/1\t1/1\t0/0\t0/1\t0/0\n");
    directory.write("w", "SNP A1 +score other\na G 1 2\n");
    directory.run("score --geno g.vcf --weights w --out o");
    assert_eq!(directory.read_text_column("o.scores.tsv", "IID"), ["'=1+1", "''=2", "'@x", "-5", "plain"]);
    directory.run("score --geno g.vcf --weights w --keep o.scores.tsv --out again");
    assert_eq!(directory.read_numeric_column("again.scores.tsv", "'+score"), [1.0, 2.0, 0.0, 1.0, 0.0]);
}

#[test]
fn quiet_prints_warnings_and_no_notes() {
    let directory = simulate_cohort(SIZE);
    let command = "weights --gwas s.gwas.tsv --method unadjusted --quiet --out o";
    assert_eq!(directory.run(command), "");
    let messages = directory.run(&format!("{command} --h2 0.5"));
    assert!(
        messages.starts_with("Warning: --h2 has no effect") && messages.lines().count() == 1,
        "{messages}"
    );
    assert!(directory.read("o.run.json").contains("--h2 has no effect"));
}

#[test]
fn compare_fails_if_requested_method_cannot_run() {
    let directory = simulate_cohort(SIZE);
    let columns =
        ["SNP", "A1", "A2", "BETA", "SE", "P"].map(|name| directory.read_text_column("s.gwas.tsv", name));
    let rows = (0..300).map(|row| columns.each_ref().map(|column| &*column[row]).join(" ") + "\n");
    directory.write("s.gwas.tsv", "SNP A1 A2 BETA SE P\n".to_owned() + &rows.collect::<String>());
    let command = format!("compare {STUDY} --thresholds 0.01,1 --methods eb,ldpred-inf --out o");
    directory.assert_fails_with(&command, &["ldpred-inf is excluded", "--methods"]);
    assert!(directory.read_text_column("o.metrics.tsv", "SCORE").contains(&"eb".to_owned()));
}

#[test]
fn merge_under_memory_limit_uses_several_passes() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 40000 --variants 44 --scores 40 --out s");
    for shard in 1..=2 {
        directory.run(&format!("{SCORE} --partial --shard {shard}/2 --out p{shard}"));
    }
    directory.run("merge p1.partial p2.partial --out large");
    directory.run("merge p1.partial p2.partial --memory 4M --out small");
    assert!(directory.read("large.run.json").contains("\"passes\": 1\n"));
    assert!(!directory.read("small.run.json").contains("\"passes\": 1\n"));
    assert!(directory.read_bytes("small.scores.tsv") == directory.read_bytes("large.scores.tsv"));
}

#[test]
fn variants_at_position_zero_are_not_clumped() {
    let directory = TestDirectory::new();
    let mut variants = generate_linked_variants(1, 100, 10, 0.0);
    let rows: String = (0..10).map(|index| format!("rs{index} G A 0.1 0.001\n")).collect();
    directory.write("gwas", format!("SNP A1 A2 BETA P\n{rows}"));
    for variant in variants[..2].iter_mut() {
        variant.pos = 0;
    }
    directory.write_bed("g", &variants);
    assert!(directory.run("clump --geno g --gwas gwas --out o").contains("8 variants form"));
    for variant in variants.iter_mut() {
        variant.pos = 0;
    }
    directory.write_bed("g", &variants);
    directory.assert_fails_with("clump --geno g --gwas gwas --out o", &["position 0"]);
}

#[test]
fn liftover_keeps_alternate_contig_name() {
    let directory = TestDirectory::new();
    directory.write("gwas", "SNP CHR BP A1 A2 BETA P\na 1 10 G A 0.1 0.01\nb 1 200 G A 0.1 0.01\n");
    let chains = "chain 1 chr1 1000 + 0 100 chr1_alt 500 + 5 105 1\n100\n\nchain 1 chr1 1000 + 100 900 chr1 1000 + 100 900 2\n800\n\n";
    directory.write("c.chain", chains);
    directory.run("weights --method unadjusted --gwas gwas --chain c.chain --out o");
    assert_eq!(directory.read_text_column("o.weights.tsv", "chr_name"), ["chr1_alt", "1"]);
}

#[test]
fn thread_count_over_limit_is_rejected() {
    simulate_cohort(SIZE).assert_fails_with(&format!("{SCORE} --threads 60000 --out o"), &["limit of 4096"]);
}

#[test]
#[ignore = "needs pgscatalog.core in the Python of GENOSCORE_PYTHON"]
fn pgscatalog_core_reads_written_weights() {
    let directory = simulate_cohort(SIZE);
    let python = get_python_path();
    let script = "from pgscatalog.core import ScoringFile\nfile = ScoringFile('o.weights.tsv')\nheader = file.header\n\
        open('read', 'w').write(f'{header.pgs_id} {header.trait_reported} {header.genome_build} {len(list(file.variants))}')";
    directory.write("read.py", script);
    let named = "--pgs-id mine --trait-name height --build hg38";
    for (command, expected) in [
        ("weights --gwas s.gwas.tsv --method eb".to_owned(), "eb"),
        (format!("weights --gwas s.gwas.tsv --method eb {named}"), "mine height GRCh38"),
        (format!("grid {STUDY} {named}"), "mine height GRCh38"),
    ] {
        directory.run(&format!("{command} --out o"));
        directory.run_reference_tool(&python, "read.py");
        let actual = directory.read("read");
        let row_count = directory.read_text_column("o.weights.tsv", "rsID").len();
        assert!(actual.starts_with(expected) && actual.ends_with(&format!(" {row_count}")), "{actual}");
    }
}
