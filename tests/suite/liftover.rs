//! Weights and summary statistics lifted through a chain file.

use crate::common::*;

/// On chromosome 1, the 1-based positions 101-150 map to 1001-1050, and 161-200 to 1056-1095. 301-400 map to
/// 700-601 of chromosome 2, on the reverse strand. 501-510 have two targets.
const CHAIN: &str = "#a comment\n\
    chain 9.5 chr1 9000 + 100 200 chr1 9000 + 1000 1095 1\n50\t10\t5\n40\n\n\
    chain 9 chr1 9000 + 300 400 chr2 1000 - 300 400\n100\n\n\
    chain 9 chr1 9000 + 500 510 chr1 9000 + 2000 2010 3\n4 0 0\n6\n\n\
    chain 9 chr1 9000 + 500 510 chr1 9000 + 3000 3010 4\n10\n";

fn create_cohort() -> TestDirectory {
    let directory = TestDirectory::new();
    let forward = ["1 1001 a A G", "1 1050 b AT A", "1 1056 c C T", "1 1095 d C A", "1 2005 e A G"];
    let reverse = ["2 601 f T C", "2 650 g TG CC", "2 690 h A T", "2 700 i C T"];
    let variants = forward.iter().chain(&reverse).map(|fields| parse_variant(fields, "012"));
    directory.write_bed("g", &Vec::from_iter(variants));
    directory.write("c.chain", CHAIN);
    directory
}

#[test]
fn score_lifts_rows_on_either_strand() {
    let directory = create_cohort();
    directory.write("c.gz", compress_gzip(CHAIN.replace('\n', "\r\n").as_bytes()));
    let forward = ["1 101 G A", "1 150 A AT", "chr1 161 T C", "1 200 A C"];
    let rows = forward.iter().chain(&["1 400 g a", "1 350 GG CA", "1 311 A T", "1 301 A ."]);
    let weights: String = rows.zip(0..).map(|(row, bit)| format!("{row} {}\n", 1 << bit)).collect();
    directory.write("w", format!("CHR POS A1 A2 W\n{weights}"));
    let messages = directory.run("score --geno g --weights w --chain c.gz --ambiguous keep --out o");
    assert!(messages.contains("lifted to"));
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [0.0, 255.0, 510.0]);
    assert_eq!(directory.read_numeric_column("o.match.tsv", "N_FLIPPED"), [0.0]);
}

#[test]
fn score_reports_unlifted_rows_as_unmatched() {
    let directory = create_cohort();
    let unlifted =
        ["1 100 G A", "1 151 G A", "1 160 G A", "1 150 GG AA", "1 505 G A", "3 1001 G A", "1 320 AT A"];
    let rows: String = unlifted.iter().map(|row| format!(". {row} 1\n")).collect();
    directory.write("w", format!("SNP CHR POS A1 A2 W\n{rows}c NA NA T C 5\n"));
    let score = "score --geno g --weights w --chain c.chain --out o";
    directory.assert_fails_with(score, &["6 not_lifted", "chain"]);
    directory.run(&format!("{score} --min-overlap 0"));
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [0.0, 5.0, 10.0]);
    let expected = [&["not_lifted"; 6][..], &["not_lifted_reverse_strand"]].concat();
    assert_eq!(directory.read_text_column("o.unmatched.tsv", "DETAIL"), expected);
    assert_eq!(directory.read_numeric_column("o.unmatched.tsv", "POS")[..2], [100.0, 151.0]);
}

#[test]
fn score_lifts_according_to_declared_build() {
    let directory = create_cohort();
    directory.write("by_length", "chain 9 chr1 249250621 + 100 150 chr1 248956422 + 1000 1050 1\n50\n");
    directory.write("hg19ToHg38.over.chain", CHAIN);
    let header = "chr_name chr_position effect_allele effect_weight";
    directory.write("old", format!("#genome_build=hg19\n{header}\n1 101 G 1\n"));
    let harmonized = format!("#HmPOS_build=GRCh38\n{header} hm_chr hm_pos\n1 7 G 1 1 1001\n");
    directory.write("new", format!("#genome_build=hg19\n{harmonized}"));
    directory.write("older", format!("# Original Genome Build = NCBI36\n{header}\n1 101 G 1\n"));
    for chain in ["by_length", "hg19ToHg38.over.chain"] {
        let score = format!("score --geno g --weights old new older --chain {chain} --out o");
        directory.assert_fails_with(&score, &["older", "NCBI36", "GRCh37"]);
        assert_eq!(directory.read_text_column("o.match.tsv", "STATUS"), ["ok", "ok", "unreadable"]);
        assert_eq!(directory.read_numeric_column("o.scores.tsv", "old"), [0.0, 1.0, 2.0]);
        assert_eq!(directory.read_numeric_column("o.scores.tsv", "new"), [0.0, 1.0, 2.0]);
    }
}

#[test]
fn score_keeps_mt_positions_with_hg19_chain() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("MT 750 m A G", "002")]);
    directory.write("c", "chain 9 chrM 16571 + 2 16571 chrM 16569 + 0 16569 1\n16569\n");
    directory.write("w", "CHR POS A1 W\nMT 750 G 1\n");
    directory.run("score --geno g --weights w --chain c --out o");
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [0.0, 0.0, 1.0]);
}

#[test]
fn clump_lifts_gwas() {
    let directory = create_cohort();
    directory.write("gwas", "CHR POS P\n1 101 0.01\n1 155 1e-9\n1 301 0.02\n");
    let messages = directory.run("clump --geno g --gwas gwas --chain c.chain --out o");
    assert!(messages.lines().any(|line| line.contains("1 rows") && line.contains("chain")), "{messages}");
    assert_eq!(directory.read_text_column("o.clumps.tsv", "ID"), ["a", "i"]);
}

#[test]
fn score_reports_line_of_corrupt_chain() {
    let directory = create_cohort();
    directory.write("w", "CHR POS A1 W\n1 101 G 1\n");
    for (chain, expected) in [
        (CHAIN.replace("\n40\n", "\n41\n"), ["line 4", "past"]),
        (CHAIN.replace("\n40\n", "\n39\n"), ["line 4", "before"]),
        (CHAIN.replace("\n40\n", "\n"), ["line 5", "last block"]),
        (CHAIN.replace("\n10\n", "\n"), ["corrupt", "last block"]),
        ("chr1 100 200\n".to_owned(), ["line 1", "'chr1 100 200'"]),
    ] {
        directory.write("corrupt", chain);
        directory.assert_fails_with("score --geno g --weights w --chain corrupt --out o", &expected);
    }
}
