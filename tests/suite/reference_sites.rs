//! Sites where a sequenced cohort has no ALT allele: absent records, and a gVCF's blocks.

use crate::common::*;

/// Before `shift` is added, position 10 is C, 20 is G, 30 is T and followed by A, and all others are A.
fn write_genome(directory: &TestDirectory, shift: usize) {
    let mut bases = ['A'; 60];
    for (pos, base) in [(10, 'c'), (20, 'G'), (30, 'T')] {
        bases[pos + shift - 1] = base;
    }
    let lines: Vec<String> = bases.chunks(15).map(String::from_iter).collect();
    directory.write("g.fa", format!(">chr2 other\nACGT\n>chr1\n{}\n", lines.join("\n")));
}

fn write_vcf(directory: &TestDirectory, lines: &[&str]) {
    let lines: String = lines.iter().map(|line| line.replace(' ', "\t") + "\n").collect();
    directory.write("g.vcf", format_vcf_header(&generate_sample_names(2)) + &lines);
}

#[test]
fn absent_sites_count_as_fasta_allele() {
    let directory = TestDirectory::new();
    write_vcf(&directory, &["1 10 . C T . . . GT 0/1 1/1", "1 20 . G T . . . GT 0/1 0/0"]);
    // The rows are: present; REF at a record with another ALT; and absent, with an effect allele of ALT, REF,
    // REF on the other strand, and REF of an insertion.
    let rows = "1 10 T C 1\n1 20 G A 10\n1 40 G A 100\n1 41 A C 1000\n1 42 T G 10000\n1 30 T TC 100000\n";
    directory.write("w", format!("CHR POS A1 A2 W\n{rows}1 30 T TA 7\n"));
    write_genome(&directory, 0);
    let command = "score --geno g.vcf --weights w --out o";
    directory.assert_fails_with(command, &["--absent-is-reference"]);
    directory
        .assert_fails_with(&format!("{command} --absent-is-reference"), &["reference allele", "--fasta"]);

    let assert_scores = |fasta: &str| {
        let messages = directory.run(&format!("{command} --absent-is-reference --fasta {fasta}"));
        assert!(messages.contains("5 rows"), "{messages}");
        assert_close(&directory.read_numeric_column("o.scores.tsv", "w"), &[222_021.0, 222_022.0], 0.1);
        // The genome has both T and TA there.
        assert_eq!(directory.read_text_column("o.unmatched.tsv", "REASON"), ["reference_unknown"]);
    };
    assert_scores("g.fa");
    directory.write("g.fa.gz", compress_gzip(&directory.read_bytes("g.fa")));
    assert_scores("g.fa.gz");
    directory.write("g.fa.fai", "chr2\t4\t12\t4\t5\nchr1\t60\t23\t15\t16\n");
    assert_scores("g.fa");
}

#[test]
fn absent_sites_use_ref_column_and_skip_missing_chromosomes() {
    let directory = TestDirectory::new();
    write_vcf(&directory, &["1 10 . C T . . . GT 0/1 1/1"]);
    directory.write("w", "CHR POS REF ALT A1 W\n1 10 C T T 1\n1 30 TA T TA 10\n1 40 A G G 100\n");
    let command = "score --geno g.vcf --weights w --absent-is-reference --out o";
    directory.run(command);
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [21.0, 22.0]);
    directory.write("w", directory.read("w") + "2 1 A G A 5\n");
    directory.assert_fails_with(command, &["chromosome 2"]);
}

#[test]
fn absent_is_reference_rejects_build_mismatch() {
    let directory = TestDirectory::new();
    write_vcf(&directory, &["1 10 . C T . . . GT 0/1 1/1"]);
    let command = "score --geno g.vcf --weights w --absent-is-reference --out o";
    let rows: String = (100..300).map(|pos| format!("1 {pos} A G A 1\n")).collect();
    directory.write("w", format!("CHR POS REF ALT A1 W\n{rows}"));
    directory.assert_fails_with(command, &["positions", "--chain"]);

    write_genome(&directory, 1);
    directory.write("w", "CHR POS A1 A2 W\n1 11 T C 1\n");
    directory.assert_fails_with(&format!("{command} --fasta g.fa"), &["g.fa", "different build"]);

    write_genome(&directory, 0);
    let format_row = |pos: usize| format!("1 {pos} {} 1\n", ["A G", "C T"][pos % 2]);
    directory.write("w", "CHR POS A1 A2 W\n".to_owned() + &(31..60).map(format_row).collect::<String>());
    directory.assert_fails_with(&format!("{command} --fasta g.fa"), &["build"]);
}

#[test]
fn score_distinguishes_gvcf_reference_calls_from_missing_calls() {
    let directory = TestDirectory::new();
    write_vcf(
        &directory,
        &[
            "1 1 . A <NON_REF> . . END=19 GT:DP 0/0:30 ./.:0",
            "1 20 . G A,<NON_REF> . . DP=9 GT 0/1 0/0",
            "1 21 . A <*> . . END=29 GT 0/0 0/0",
            "1 30 . T . . . DP=3;END=45 GT 0/0 0/0",
        ],
    );
    write_genome(&directory, 0);
    let rows = "1 10 C T 1\n1 20 A G 10\n1 21 A C 100\n1 25 G A 1000\n1 30 TC T 10000\n1 45 A G 100000\n";
    directory.write("w", format!("CHR POS A1 A2 W\n{rows}1 46 A G 7\n"));
    let command = "score --geno g.vcf --weights w --missing zero --out o";
    directory.assert_fails_with(command, &["--fasta"]);
    directory.run(&format!("{command} --fasta g.fa"));
    assert_close(&directory.read_numeric_column("o.scores.tsv", "w"), &[200_212.0, 200_200.0], 0.1);
    assert_eq!(directory.read_numeric_column("o.samples.tsv", "N_MISSING"), [0.0, 1.0]);
    assert_eq!(directory.read_text_column("o.unmatched.tsv", "POS"), ["46"]);
    directory.run(&format!("{command} --fasta g.fa --absent-is-reference"));
    assert_close(&directory.read_numeric_column("o.scores.tsv", "w"), &[200_226.0, 200_214.0], 0.1);
}

#[test]
fn score_does_not_match_reference_call_as_deletion() {
    let directory = TestDirectory::new();
    write_vcf(&directory, &["1 30 . T . . . . GT 0/0 0/0"]);
    directory.write("w", "CHR POS A1 A2 W\n1 30 T TA 1\n");
    directory.assert_fails_with("score --geno g.vcf --weights w --out o", &["reference allele"]);
    directory.write("w", "CHR POS REF ALT A1 W\n1 30 TA T T 1\n1 30 TA T TA 10\n");
    directory.run("score --geno g.vcf --weights w --out o");
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [20.0, 20.0]);
}

#[test]
fn absent_sites_on_autosomes_23_to_26_are_diploid_and_distinct() {
    let directory = TestDirectory::new();
    write_vcf(
        &directory,
        &["23 10 . C T . . . GT 0/1 1/1", "25 9 . C T . . . GT 0/0 0/0", "26 9 . C T . . . GT 0/0 0/0"],
    );
    directory.write("w", "CHR POS REF ALT A1 W\n23 40 A G A 1\n25 40 A G A 10\n26 40 A G A 100\n");
    directory.run("score --geno g.vcf --weights w --absent-is-reference --autosome-count 29 --out o");
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [222.0; 2]);
}
