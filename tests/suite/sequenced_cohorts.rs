//! Sequenced cohorts: omitted reference calls, FILTER, depth, reference blocks and the ploidy of dosages.

use genoscore::FaultKind;
use rand::{RngExt, SeedableRng};

use crate::common::*;
use crate::writers::{assert_read_fails_with, read_w_scores};

const DEFINITIONS: &str = "##contig=<ID=1>\n##contig=<ID=2>\n##contig=<ID=X>\n##contig=<ID=Y>\n##contig=<ID=MT>\n\
    ##FILTER=<ID=LowQual,Description=\"\">\n##FILTER=<ID=GENOTYPED,Description=\"\">\n##FILTER=<ID=RefCall,Description=\"\">\n\
    ##INFO=<ID=END,Number=1,Type=Integer,Description=\"\">\n##INFO=<ID=ER2,Number=1,Type=Float,Description=\"\">\n\
    ##INFO=<ID=R2,Number=1,Type=Float,Description=\"\">\n##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">\n\
    ##FORMAT=<ID=DP,Number=1,Type=Integer,Description=\"\">\n##FORMAT=<ID=GQ,Number=1,Type=Integer,Description=\"\">\n";
const LEN: &str = "##FORMAT=<ID=LEN,Number=1,Type=Integer,Description=\"\">\n";
const DS: &str = "##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"\">\n";

fn write_vcf(directory: &TestDirectory, definitions: &str, lines: &[impl AsRef<str>]) {
    let sample_count = lines[0].as_ref().split(' ').count() - 9;
    let header = format_vcf_header(&generate_sample_names(sample_count))
        .replace("#CHROM", &format!("{DEFINITIONS}{definitions}#CHROM"));
    let lines: String = lines.iter().map(|line| line.as_ref().replace(' ', "\t") + "\n").collect();
    directory.write("g.vcf", header + &lines);
}

/// Writes `w` from `rows` of `CHR POS REF ALT A1 W`, separated by semicolons.
fn write_weights(directory: &TestDirectory, rows: &str) {
    directory.write("w", format!("CHR POS REF ALT A1 W\n{}\n", rows.replace("; ", "\n")));
}

/// Scores `file`, which is g.vcf or a conversion of it.
struct ScoreRunner<'a> {
    directory: &'a TestDirectory,
    file: &'a str,
}

impl ScoreRunner<'_> {
    /// Converts g.vcf if needed, and returns the arguments of the run.
    fn build_command(&self, options: &str) -> String {
        let Self { directory, file } = *self;
        match file {
            "g.bcf" => directory.run_reference_tool("bcftools", "view -Ob -o g.bcf g.vcf"),
            "g.pgen" => directory.run_reference_tool("plink2", "--vcf g.vcf dosage=DS --make-pgen --out g"),
            _ => {}
        }
        format!("score --geno {file} --weights w --out o {options}")
    }

    #[track_caller]
    fn assert_scores(&self, options: &str, expected: &[f64]) -> String {
        let messages = self.directory.run(&self.build_command(options));
        assert_close(&read_w_scores(self.directory), expected, 2e-3);
        messages
    }
}

/// Writes a VCF without monomorphic sites, as from `bcftools merge`, and weights on REF. Returns the scores.
fn create_variants_only(directory: &TestDirectory, sample_count: usize, reference_call: &str) -> Vec<f64> {
    let mut random = Random::seed_from_u64(sample_count as u64);
    let mut lines = Vec::new();
    let mut rows = Vec::new();
    let mut expected = vec![0.0; sample_count];
    for pos in 1..=300 {
        let frequency = if pos % 10 == 0 { 0.0 } else { random.random_range(0.1..0.9) };
        let dosages: Vec<usize> =
            (0..sample_count).map(|_| (0..2).filter(|_| random.random_bool(frequency)).count()).collect();
        for (score, dosage) in expected.iter_mut().zip(&dosages) {
            *score += (2 - dosage) as f64;
        }
        rows.push(format!("1 {pos} A G A 1"));
        if dosages.iter().any(|&dosage| dosage > 0) {
            let calls =
                Vec::from_iter(dosages.iter().map(|&dosage| [reference_call, "0/1:9", "1/1:9"][dosage]));
            lines.push(format!("1 {pos} . A G . PASS . GT:DP {}", calls.join(" ")));
        }
    }
    write_vcf(directory, "", &lines);
    write_weights(directory, &rows.join("; "));
    expected
}

fn check_variants_only(file: &str) {
    let directory = TestDirectory::new();
    let scorer = ScoreRunner { directory: &directory, file };
    for (sample_count, reference_call) in [(60, "./.:."), (3, "./."), (1, "0/0:9"), (4, "0/0:9")] {
        let expected = create_variants_only(&directory, sample_count, reference_call);
        directory.assert_fails_with(&scorer.build_command(""), &["only", "--absent-is-reference"]);
        scorer.assert_scores("--absent-is-reference", &expected);
        directory.run(&scorer.build_command("--absent-is-unknown --missing zero --min-overlap 0.5"));
    }
    create_variants_only(&directory, 60, "./.");
    assert_read_fails_with(directory.path("g.vcf"), Default::default(), FaultKind::VariantsOnly);
    // A no-call with a depth, and a half call, come from the sample's own file.
    let lines = ["1 1 . A G,T . . . GT:DP 1/2:9 ./.:. ./.:3 ./1:.", "1 2 . A G . . . GT 0/1 ./. ./. ./."];
    write_vcf(&directory, "", &lines);
    write_weights(&directory, "1 1 A G A 1; 1 2 A G A 10");
    scorer.assert_scores("--absent-is-reference --missing zero", &[10.0, 22.0, 20.0, 20.0]);
    // In a file with reference calls, a missing call stays missing.
    write_vcf(&directory, "", &["1 1 . A G . . . GT 0/1 ./. 0/0", "1 2 . A G . . . GT 0/1 ./. 1/1"]);
    scorer.assert_scores("--absent-is-reference --missing zero", &[11.0, 0.0, 2.0]);
}

fn check_filter(file: &str) {
    let directory = TestDirectory::new();
    let scorer = ScoreRunner { directory: &directory, file };
    let lines = [("LowQual", 1), ("PASS;GENOTYPED", 2), ("RefCall", 3), (".", 4), ("GENOTYPED;LowQual", 5)];
    write_vcf(&directory, DS, &lines.map(|(filter, pos)| format!("1 {pos} . A G . {filter} . GT 0/1 0/0")));
    write_weights(&directory, "1 1 A G A 1; 1 2 A G A 10; 1 3 A G A 100; 1 4 A G A 1000");
    for options in ["", "--absent-is-reference"] {
        let messages = scorer.assert_scores(options, &[1110.0, 2220.0]);
        assert!(messages.contains("Excluded 1 of") && messages.contains("--keep-filtered"), "{messages}");
        assert_eq!(directory.read_text_column("o.unmatched.tsv", "REASON"), ["no_calls"]);
    }
    scorer.assert_scores("--keep-filtered", &[1111.0, 2222.0]);
}

fn check_depth(file: &str) {
    let directory = TestDirectory::new();
    let scorer = ScoreRunner { directory: &directory, file };
    let lines = [
        "1 1 . A G . . . GT:DP:GQ 0/0:0:0 0/0:5:0 0/0:300:50 0/0:.:. 0/0:0",
        "1 2 . A G . . . GT:GQ:DP 0/0:9:10 0/0:20:0 0/0:0:10 0/0 0/0:9:0",
        "1 3 . A <NON_REF> . . END=9 GT:DP 0/0:0 0/0:9 0/0:9 0/0:9 0/0:9",
        "1 10 . A <NON_REF> . LowQual END=19 GT:DP 0/0:9 0/0:9 0/0:9 0/0:9 0/0:9",
    ];
    write_vcf(&directory, "", &lines);
    write_weights(&directory, "1 1 A G A 0.5; 1 2 A G A 5; 1 5 A G A 50; 1 15 A G A 0.25");
    scorer.assert_scores("--missing zero --absent-is-reference", &[10.0, 101.0, 111.0, 111.0, 100.0]);
    scorer.assert_scores("--missing zero --min-dp 0", &[111.0; 5]);
    scorer.assert_scores("--missing zero --min-dp 10", &[10.0, 0.0, 11.0, 11.0, 0.0]);
    scorer.assert_scores("--missing zero --min-gq 9", &[10.0, 100.0, 101.0, 111.0, 100.0]);
    // Imputation gives a dosage where there are no reads.
    write_vcf(&directory, DS, &["1 1 . A G . . . GT:DP:DS 0/1:0:0.8 0/1:3:1"]);
    write_weights(&directory, "1 1 A G G 1");
    scorer.assert_scores("", &[0.8, 1.0]);
}

fn check_implicit_blocks(file: &str) {
    let directory = TestDirectory::new();
    let lines = [
        "1 100 . C <*> . . END=299 GT:LEN 0/0:50 0/0:200 0/0:51 ./.:200",
        "1 150 . A G,<*> . . . GT 1/1 . . .",
        "1 151 . A <*> . . END=160 GT 0/0 . . .",
        "1 170 . A G,<*> . . . GT:LEN 0/1 . 0/0:11 .",
        "2 200 . A G . . . GT 0/1 . . .",
    ];
    write_vcf(&directory, LEN, &lines);
    let rows = [(1, 120), (1, 150), (1, 160), (1, 170), (1, 180), (1, 299), (2, 200)];
    let expected =
        [[2, 2, 2, 0], [0, 2, 2, 0], [2, 2, 0, 0], [1, 2, 2, 0], [0, 2, 2, 0], [0, 2, 0, 0], [1, 0, 0, 0]];
    for ((chrom, pos), dosages) in rows.into_iter().zip(expected) {
        write_weights(&directory, &format!("{chrom} {pos} A G A 1"));
        ScoreRunner { directory: &directory, file }.assert_scores("--missing zero", &dosages.map(f64::from));
    }
}

fn check_imputation_quality(file: &str) {
    let directory = TestDirectory::new();
    let scorer = ScoreRunner { directory: &directory, file };
    let lines = [(1, "ER2=0.1;R2=0.9"), (2, "R2=0.7"), (3, "ER2=0.9;R2=0.69"), (4, ".")];
    write_vcf(&directory, DS, &lines.map(|(pos, info)| format!("1 {pos} . A G . . {info} GT:DS 0/1:1.25")));
    write_weights(&directory, "1 1 A G G 1; 1 2 A G G 10; 1 3 A G G 100");
    scorer.assert_scores("--min-info 0.7", &[13.75]);
    directory.assert_fails_with(&scorer.build_command("--maf 0.01"), &["--maf", "50"]);
    directory.assert_fails_with(&scorer.build_command("--hwe 1e-6"), &["--hwe", "50"]);
    write_weights(&directory, "1 1 A G G 1; 1 4 A G G 10");
    directory.assert_fails_with(&scorer.build_command("--min-info 0.7"), &["--min-info", "INFO/R2"]);
}

#[test]
fn score_rejects_or_fills_variants_only_files() {
    check_variants_only("g.vcf");
}

#[test]
fn score_excludes_records_that_fail_filter() {
    check_filter("g.vcf");
}

#[test]
fn score_treats_calls_below_min_dp_or_min_gq_as_missing() {
    check_depth("g.vcf");
}

#[test]
fn score_infers_reference_calls_from_per_sample_blocks() {
    check_implicit_blocks("g.vcf");
}

#[test]
fn score_with_min_info_requires_r2_in_small_cohorts() {
    check_imputation_quality("g.vcf");
}

#[test]
#[ignore = "needs bcftools and plink2"]
fn score_filters_bcf_and_pgen_like_vcf() {
    check_variants_only("g.bcf");
    check_depth("g.bcf");
    check_implicit_blocks("g.bcf");
    for file in ["g.bcf", "g.pgen"] {
        check_filter(file);
        check_imputation_quality(file);
    }
}

#[test]
fn score_detects_zero_depth_at_every_offset() {
    let directory = TestDirectory::new();
    let calls: Vec<_> = (0..200).map(|sample| format!("0/0:{}", [0, 10, 7, 0, 100][sample % 5])).collect();
    write_vcf(&directory, "", &[format!("1 1 . A G . . . GT:DP {}", calls.join(" "))]);
    write_weights(&directory, "1 1 A G A 1");
    let scorer = ScoreRunner { directory: &directory, file: "g.vcf" };
    scorer.assert_scores("--missing zero", &[0.0, 2.0, 2.0, 0.0, 2.0].repeat(40));
}

#[test]
fn score_treats_the_longer_allele_of_an_absent_deletion_as_reference() {
    let directory = TestDirectory::new();
    directory.write("g.fa", format!(">1\n{}\n", "ACGT".repeat(10)));
    write_vcf(&directory, "", &["1 1 . A G . . . GT 0/1"]);
    directory.write("w", "CHR POS A1 A2 W\n1 1 G A 1\n1 9 AC A 10\n1 13 A ACG 100\n1 17 A AT 1000\n");
    let scorer = ScoreRunner { directory: &directory, file: "g.vcf" };
    scorer.assert_scores("--absent-is-reference --fasta g.fa", &[2021.0]);
}

#[test]
#[ignore = "needs plink2"]
fn score_of_exported_haploid_dosages_matches_the_pgen() {
    let directory = TestDirectory::new();
    let mut random = Random::seed_from_u64(5);
    let mut lines = Vec::new();
    let mut rows = Vec::new();
    for index in 0..12 {
        let chrom = ["X", "Y", "MT"][index / 4];
        let pos = 5_000_000 + index % 4;
        let calls: Vec<_> =
            (0..60).map(|_| format!("./.:{}", f64::from(random.random_range(0..=32)) / 16.0)).collect();
        lines.push(format!("{chrom} {pos} . A G . . . GT:DS {}", calls.join(" ")));
        rows.push(format!("{chrom} {pos} A G G 0.5"));
    }
    write_vcf(&directory, DS, &lines);
    write_weights(&directory, &rows.join("; "));
    let sexes: String = (0..60).map(|index| format!("S{index}\t{}\n", 1 + index % 2)).collect();
    directory.write("s.psam", format!("#IID\tSEX\n{sexes}"));
    directory.run_reference_tool("plink2", "--vcf g.vcf dosage=DS --psam s.psam --make-pgen --out p");
    for field in ["", "--field ds", "--field hds", "--field gp", "--field gt"] {
        directory.run(&format!("score --pfile p --weights w --out p {field}"));
        let expected = directory.read_numeric_column("p.scores.tsv", "w");
        let modes = ["DS", "DS-force", "HDS-force", "GP"];
        for (format, mode) in ["vcf", "bcf"].into_iter().flat_map(|format| modes.map(|mode| (format, mode))) {
            let export = format!("--pfile p --export {format} vcf-dosage={mode} --out e");
            directory.run_reference_tool("plink2", &export);
            let command = format!("score --geno e.{format} --sample s.psam --weights w --out o {field}");
            let run = run_command(&mut directory.build_genoscore_command(&command));
            if (format, mode) == ("bcf", "GP") && run.status != Some(0) {
                run.assert_failure(&["GP", "haploid GT"]);
                continue;
            }
            run.assert_success();
            let actual = read_w_scores(&directory);
            let is_close = actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 5e-3);
            assert!(is_close, "{format} {mode} {field}: {actual:?} is not {expected:?}");
        }
    }
}
