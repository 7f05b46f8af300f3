//! Coverage checks, the strand decision, allele codes and position-style IDs.

use genoscore::genotype::{Cohort, CohortOptions};
use genoscore::score::{ScoreOptions, score};
use genoscore::table::{WeightColumnNames, Weights};
use genoscore::{Context, FaultKind};

use crate::common::*;

const SAMPLE_COUNT: usize = 60;

/// Sites on chromosomes 1 and 2 with an ALT frequency near 0.2. Every fifth is A/T, and the others A/G.
fn create_sites(site_count: usize) -> Vec<TestVariant> {
    let create_site = |index: usize| {
        let alternate = if index.is_multiple_of(5) { "T" } else { "G" };
        let chrom = 1 + 2 * index / site_count;
        let calls = (0..SAMPLE_COUNT).map(|sample| match (sample * (2 * index + 1) + index) % 61 {
            0 => '.',
            1..=3 => '2',
            4..=21 => '1',
            _ => '0',
        });
        let mut calls: Vec<char> = calls.collect();
        calls[..8].copy_from_slice(&['0'; 8]);
        let fields = format!("{chrom} {} rs{index} A {alternate}", 50_000 * (index + 1));
        parse_variant(&fields, &String::from_iter(calls))
    };
    (0..site_count).map(create_site).collect()
}

fn get_weight(index: usize) -> f64 {
    1.0 + index as f64 / 128.0
}

/// A table with ALT as the effect allele. Rows that satisfy `is_flipped` are on the other strand.
fn format_table(sites: &[TestVariant], is_flipped: impl Fn(usize) -> bool) -> String {
    let format_row = |(index, site): (usize, &TestVariant)| {
        let alleles = match (&*site.alternate, is_flipped(index)) {
            ("T", false) => "T A",
            ("T", true) => "A T",
            (_, false) => "G A",
            (_, true) => "C T",
        };
        format!("{} {} {} {alleles} 0.2 {} 0.01\n", site.id, site.chrom, site.pos, get_weight(index))
    };
    "SNP CHR BP A1 A2 EAF BETA P\n".to_owned() + &sites.iter().enumerate().map(format_row).collect::<String>()
}

/// Negates the weights of a table from [`format_table`], which would otherwise be refused as odds ratios.
fn negate_weights(table: &str) -> String {
    table.replace(" 0.2 ", " 0.2 -")
}

/// Checks that bed, VCF, a pipe and shards of both formats all score exactly the rows that satisfy
/// `is_scored`.
#[track_caller]
fn assert_scored_rows(sites: &[TestVariant], table: &str, is_scored: impl Fn(usize) -> bool) {
    let directory = TestDirectory::new();
    directory.write_bed("g", sites);
    directory.write("g.vcf", format_vcf(sites));
    directory.write("w.txt", table);
    let terms =
        (0..sites.len()).filter(|&index| is_scored(index)).map(|index| (index, true, get_weight(index)));
    let expected = compute_naive_score(sites, terms);
    let mut match_tables = Vec::new();
    let mut check_outputs = || {
        let table = directory.read("o.scores.tsv");
        let name = table.lines().next().unwrap().split('\t').nth(2).unwrap();
        assert_close(&directory.read_numeric_column("o.scores.tsv", name), &expected, 1e-4);
        match_tables
            .push(["match", "unmatched", "samples"].map(|name| directory.read(&format!("o.{name}.tsv"))));
    };
    let command = "score --weights w.txt --weight-cols BETA";
    for geno in ["g.bed", "g.vcf"] {
        directory.run(&format!("{command} --geno {geno} --out o"));
        check_outputs();
        for shard in 1..=3 {
            directory.run(&format!("{command} --geno {geno} --partial --shard {shard}/3 --out p{shard}"));
        }
        directory.run("merge p1.partial p2.partial p3.partial --out o");
        check_outputs();
    }
    let input = std::fs::File::open(directory.path("g.vcf")).unwrap();
    run_command(directory.build_genoscore_command(&format!("{command} --geno - --out o")).stdin(input))
        .assert_success();
    check_outputs();
    for tables in &match_tables {
        assert_eq!(tables, &match_tables[0]);
    }
}

#[test]
fn score_keeps_ambiguous_rows_when_strand_is_established() {
    // No shard has enough rows to establish the strand by itself.
    let sites = create_sites(15);
    assert_scored_rows(&sites, &format_table(&sites, |_| false), |_| true);
}

#[test]
fn score_drops_ambiguous_rows_when_strand_is_not_established() {
    let is_unambiguous = |index: usize| !index.is_multiple_of(5);
    let sites = create_sites(10);
    assert_scored_rows(&sites, &format_table(&sites, |_| false), is_unambiguous);
    let sites = create_sites(50);
    assert_scored_rows(&sites, &format_table(&sites, |index| index == 7), is_unambiguous);
    assert_scored_rows(&sites, &format_table(&sites, |index| index.is_multiple_of(10)), is_unambiguous);
}

#[test]
fn score_drops_only_the_row_with_a_contradicted_frequency() {
    let sites = create_sites(200);
    assert_scored_rows(&sites, &format_table(&sites, |index| index == 15), |index| index != 15);
}

#[test]
fn merge_counts_each_variant_once_when_files_differ_in_strand_decision() {
    let directory = TestDirectory::new();
    let sites = create_sites(120);
    directory.write_bed("g", &sites);
    directory.write("g.vcf", format_vcf(&sites));
    // `kept` and `dropped` have A/T rows in common and of their own. `single` has no other allele, so it uses
    // A/T variants of both without a strand decision.
    let write_table = |name: &str, table: String| directory.write(name, negate_weights(&table));
    write_table("kept", format_table(&sites[..80], |_| false));
    write_table("dropped", format_table(&sites[40..], |index| index == 7));
    write_table("single", "SNP A1 BETA\nrs0 T 1\nrs50 T 2\nrs100 T 3\n".to_owned());
    for options in ["--geno g --weights kept dropped", "--geno g.vcf --weights kept dropped single"] {
        directory.run(&format!("score {options} --out unsharded"));
        for shard in 1..=2 {
            directory.run(&format!("score {options} --partial --shard {shard}/2 --out p{shard}"));
        }
        directory.run("merge p1.partial p2.partial --out o");
        assert_eq!(directory.read_numeric_column("o.match.tsv", "N_AMBIGUOUS")[..2], [0.0, 16.0]);
        for name in ["kept", "dropped"] {
            let read_scores = |table| directory.read_numeric_column(table, name);
            assert_close(&read_scores("o.scores.tsv"), &read_scores("unsharded.scores.tsv"), 1e-4);
        }
        for name in ["match", "unmatched", "samples"] {
            let read_table = |prefix: &str| directory.read(&format!("{prefix}.{name}.tsv"));
            assert_eq!(read_table("o"), read_table("unsharded"), "{options}");
        }
    }
}

#[test]
fn clump_decides_strand_by_chromosome() {
    let directory = TestDirectory::new();
    let sites = create_sites(100);
    directory.write_bed("g", &sites);
    directory.write("gwas", format_table(&sites, |index| index >= 50 && index.is_multiple_of(5)));
    directory.run("clump --geno g --gwas gwas --r2 1 --out o");
    let expected = (0..100usize).filter(|index| *index < 50 || !index.is_multiple_of(5));
    let expected = Vec::from_iter(expected.map(|index| format!("rs{index}")));
    assert_eq!(directory.read_text_column("o.clumps.tsv", "ID"), expected);
}

#[test]
fn score_rejects_low_weight_overlap_and_writes_match_table() {
    let directory = TestDirectory::new();
    let sites = create_sites(20);
    directory.write_bed("g", &sites);
    let rows: String = sites.iter().map(|site| format!("{} {} 1\n", site.id, site.alternate)).collect();
    directory.write("w.txt", format!("SNP A1 BETA\n{rows}rs999 G 6\n"));
    let command = "score --geno g --weights w.txt --out o";
    // 20 / (20 + 36)
    directory.assert_fails_with(command, &["35.7%", "rs999", "--min-overlap 0.35"]);
    assert_eq!(directory.read_text_column("o.match.tsv", "STATUS"), ["refused"]);
    assert!(directory.read("o.run.json").contains("refused_scores"));
    directory.assert_fails_with(&format!("{command} --min-overlap 0.4"), &["35.7%", "40.0%"]);
    directory.run(&format!("{command} --min-overlap 0.35"));
    directory.write("w.txt", format!("SNP A1 BETA\n{rows}rs999 G 4\n"));
    directory.run(command);
}

#[test]
fn score_rejects_unmatched_chromosome() {
    let directory = TestDirectory::new();
    let mut sites = create_sites(300);
    for site in &mut sites[260..] {
        site.chrom = "3".into();
    }
    directory.write("w.txt", format_table(&sites, |_| false));
    // The last row matches, as a few do by chance in another build.
    for site in &mut sites[260..299] {
        site.pos += 7;
    }
    directory.write_bed("g", &sites);
    let command = "score --geno g --weights w.txt --weight-cols BETA --out o";
    directory.assert_fails_with(command, &["chromosome 3,", "few or none", "--allow-missing-chr"]);
    directory.run(&format!("{command} --allow-missing-chr"));
    directory.run(&format!("{command} --chr 1-2"));
}

#[test]
fn gwas_commands_reject_missing_chromosomes() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 200 --variants 440 --format vcf --out s");
    let mut lines: Vec<String> = directory.read("s.vcf").lines().map(|line| format!("{line}\n")).collect();
    lines.retain(|line| !line.starts_with("22\t"));
    directory.write("subset.vcf", lines.concat());
    let study = "--pheno s.pheno.tsv --pheno-name Y";
    for (command, has_chr_filter) in [
        (format!("grid --geno subset.vcf {study}"), true),
        (format!("grid --geno s.vcf --ld subset.vcf {study}"), true),
        ("weights --ld subset.vcf --method ldpred-inf".to_owned(), false),
    ] {
        let command = format!("{command} --gwas s.gwas.tsv --out o");
        directory.assert_fails_with(&command, &["chromosome 22,", "--allow-missing-chr"]);
        directory.run(&format!("{command} --allow-missing-chr"));
        if has_chr_filter {
            directory.run(&format!("{command} --chr 1-21"));
        }
    }
    let command = format!("compare --geno subset.vcf {study} --gwas s.gwas.tsv --out c");
    directory.assert_fails_with(&command, &["chromosome 22,"]);
    directory.run("clump --geno subset.vcf --gwas s.gwas.tsv --out k");
}

/// Scores two sites, at which three samples have the ALT dosages 0, 1, 2 and 1, 1, 0.
fn score_two_sites(fields: [&str; 2], rows: &str) -> Result<Vec<f64>, String> {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant(fields[0], "012"), parse_variant(fields[1], "110")]);
    directory.write("w.txt", format!("SNP A1 A2 effect_weight\n{rows}"));
    let result =
        run_command(&mut directory.build_genoscore_command("score --geno g --weights w.txt --out o"));
    if result.status == Some(0) {
        Ok(directory.read_numeric_column("o.scores.tsv", "w"))
    } else {
        Err(result.stderr)
    }
}

#[test]
fn score_matches_allele_codes_and_position_ids() {
    for (fields, rows) in [
        (["1 10 a A G", "1 20 b C T"], "a 3 1 1\nb 4 2 10\n"),
        (["1 10 a 1 3", "1 20 b 2 4"], "a G A 1\nb T C 10\n"),
        (["1 10 a 1 2", "1 20 b 1 2"], "a 2 1 1\nb 2 1 10\n"),
        (["1 10 a A AT", "1 20 b CTG C"], "a I D 1\nb d i 10\n"),
        (["1 10 a A AT", "1 20 b CTG C"], "a I R 1\nb D R 10\n"),
        (["1 10 a D I", "1 20 b I D"], "a AT A 1\nb C CTG 10\n"),
        (["1 10 chr1:10:A:G A G", "1 20 1_20_T_C C T"], "1:10:A:G G A 1\nchr1:20:C:T T C 10\n"),
        (["1 10 1:10 A G", "1 20 chr1:20:C:T C T"], "chr1:10:A:G G A 1\n1:20 T C 10\n"),
    ] {
        assert_eq!(score_two_sites(fields, rows), Ok(vec![10.0, 11.0, 2.0]), "{rows}");
    }
}

#[test]
fn score_rejects_codes_that_identify_no_allele() {
    for (fields, rows, expected) in [
        (["1 10 a A C", "1 20 b A C"], "a 2 1 1\nb 2 1 10\n", "numbers"),
        (["1 10 a 1 2", "1 20 b 1 2"], "a C A 1\nb C A 10\n", "numbers"),
        (["1 10 a A G", "1 20 b C T"], "a I D 1\nb D I 10\n", "other alleles"),
        (["1 10 1:10:A:AT A AT", "1 20 b C T"], "chr1:10:AT:A A AT 1\n", "IDs"),
    ] {
        let message = score_two_sites(fields, rows).unwrap_err();
        assert!(message.contains(expected), "{message}");
    }
}

/// Scores `table` through the library, and returns the kind of its refusal.
fn get_refusal_kind(sites: &[TestVariant], table: &str) -> Option<FaultKind> {
    let directory = TestDirectory::new();
    directory.write_bed("g", sites);
    directory.write("w", table);
    let context = Context::default();
    let mut cohort = Cohort::open(&[directory.path("g")], CohortOptions::default(), &context).unwrap();
    let files = Weights::read_all(&[directory.path("w")], &WeightColumnNames::default(), &context).unwrap();
    let mut scoring = score(&mut cohort, &files, &ScoreOptions::default(), &context).unwrap();
    scoring.coverage.remove(0).refusal.map(|fault| fault.kind)
}

#[test]
fn score_refusal_has_the_kind_of_its_cause() {
    let mut sites = create_sites(100);
    let table = negate_weights(&format_table(&sites, |_| false));
    assert_eq!(get_refusal_kind(&sites, &table), None);
    assert_eq!(get_refusal_kind(&sites[..50], &table), Some(FaultKind::MissingChromosome));
    assert_eq!(get_refusal_kind(&sites, &table.replace(" 0.2 ", " 0.8 ")), Some(FaultKind::SwappedAlleles));
    for site in &mut sites {
        site.pos += 1000;
    }
    assert_eq!(get_refusal_kind(&sites, &table), Some(FaultKind::BuildMismatch));
    // Without common IDs, there is no evidence of another build.
    for site in &mut sites {
        site.id.push('x');
    }
    assert_eq!(get_refusal_kind(&sites, &table), Some(FaultKind::LowCoverage));
}

#[test]
fn match_digest_identifies_scored_rows() {
    let directory = TestDirectory::new();
    let sites = create_sites(40);
    directory.write("w.txt", format_table(&sites, |_| false));
    let compute_digest = |sites: &[TestVariant]| {
        directory.write_bed("g", sites);
        directory.run("score --geno g --weights w.txt --weight-cols BETA --out o");
        directory.read_text_column("o.match.tsv", "MATCH_DIGEST").remove(0)
    };
    let digest = compute_digest(&sites[1..]);
    assert!(digest.len() == 16 && u64::from_str_radix(&digest, 16).is_ok());
    assert_eq!(digest, compute_digest(&Vec::from_iter(sites[1..].iter().rev().cloned())));
    assert_ne!(digest, compute_digest(&sites[..39]));
}
