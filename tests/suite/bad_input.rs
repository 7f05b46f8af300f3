//! Invalid input gives exit status 1 and one message, and leaves earlier outputs unchanged.

use crate::common::*;

const SCORE: &str = "score --weights s.weights.tsv --out o --geno";
const SIZE: &str = "--samples 400 --variants 900";

#[test]
fn score_rejects_wrong_bed_length_and_keeps_earlier_outputs() {
    let directory = simulate_cohort(&format!("{SIZE} --format bed"));
    directory.run(&format!("{SCORE} s"));
    let names = directory.list_files();
    let scores = directory.read("o.scores.tsv");
    let bed = directory.read_bytes("s.bed");
    for length in [0, 2, 3, bed.len() - 100, bed.len() - 1, bed.len() + 1] {
        directory.write("s.bed", bed.iter().copied().chain([0]).take(length).collect::<Vec<_>>());
        directory.assert_fails_with(
            &format!("{SCORE} s"),
            &["s.bed", if length < 3 { "not a PLINK" } else { "900 variants need 90003" }],
        );
    }
    assert_eq!((directory.list_files(), directory.read("o.scores.tsv")), (names, scores));
}

#[test]
fn score_rejects_truncated_or_corrupt_bgzf() {
    let directory = simulate_cohort(&format!("{SIZE} --format vcf.gz"));
    let original = directory.read_bytes("s.vcf.gz");
    let next_block = |&offset: &usize| {
        Some(
            offset
                + 1
                + usize::from(u16::from_le_bytes([*original.get(offset + 16)?, original[offset + 17]])),
        )
    };
    let boundaries: Vec<usize> = std::iter::successors(Some(0), next_block)
        .skip(1)
        .filter(|&offset| offset < original.len())
        .collect();
    assert!(boundaries.len() > 20);
    for length in boundaries.iter().rev().step_by(5).flat_map(|&offset| [offset, offset + 7, offset - 9]) {
        directory.write("short.vcf.gz", &original[..length]);
        directory.assert_fails_with(&format!("{SCORE} short.vcf.gz"), &["short.vcf.gz", "truncated or"]);
    }
    let mut corrupt = original.clone();
    corrupt[boundaries[15] - 6] ^= 1;
    directory.write("short.vcf.gz", corrupt);
    directory.assert_fails_with(&format!("{SCORE} short.vcf.gz"), &["truncated or"]);
    assert!(!directory.list_files().iter().any(|name| name.starts_with("o.") || name.starts_with('.')));
}

#[test]
fn score_rejects_truncated_gzip_and_uncompressed_files() {
    let directory = simulate_cohort(&format!("{SIZE} --format vcf"));
    let text = directory.read_bytes("s.vcf");
    let zipped = compress_gzip(&text);
    for truncated in [
        &zipped[..zipped.len() - 3],
        &zipped[..zipped.len() / 2],
        &text[..text.len() - 3],
        &text[..text.len() - 5],
    ] {
        directory.write("short", truncated);
        directory.assert_fails_with(&format!("{SCORE} short"), &["short"]);
    }
    let weights = compress_bgzf(&directory.read_bytes("s.weights.tsv"));
    directory.write("s.weights.tsv", &weights[..weights.len() - 28]);
    directory.assert_fails_with(&format!("{SCORE} s.vcf"), &["s.weights.tsv", "end-of-file marker"]);
}

#[test]
fn score_reports_line_of_invalid_vcf_record() {
    let directory = simulate_cohort(&format!("{SIZE} --format vcf"));
    let text = directory.read("s.vcf");
    for (from, to, cause) in [
        ("\t0/0", "\t0/2", "'0/2'"),
        ("\t0/0", "\t0/A", "'0/A'"),
        ("\t0/0", "", "399 genotypes"),
        ("\trs", "x\trs", "not a position"),
    ] {
        let mut lines: Vec<String> = text.lines().map(Into::into).collect();
        lines[799] = lines[799].replacen(from, to, 1);
        directory.write("bad.vcf.gz", compress_bgzf((lines.join("\n") + "\n").as_bytes()));
        directory.assert_fails_with(&format!("{SCORE} bad.vcf.gz"), &["bad.vcf.gz, line 800", cause]);
    }
}

#[test]
fn score_reports_line_of_non_numeric_weight() {
    let directory = simulate_cohort(&format!("{SIZE} --format bed"));
    for value in ["abc", "NA", "inf", "1e999", "1e200"] {
        let row = |line| format!("rs{line} A {}\n", if line == 70_000 { value } else { "-0.125" });
        directory.write("w.txt", "SNP A1 BETA\n".to_owned() + &(2..90_000).map(row).collect::<String>());
        directory.assert_fails_with("score --geno s --weights w.txt --out o", &["w.txt, line 70000", value]);
    }
}

#[test]
fn score_without_matches_writes_only_diagnostics() {
    let directory = simulate_cohort(&format!("{SIZE} --format bed"));
    directory.write("w.txt", "SNP A1 BETA\nnowhere A 1\n");
    let names = directory.list_files();
    directory.assert_fails_with(
        "score --geno s --weights w.txt --out o --min-overlap 0",
        &["w.txt", "none of the 1 rows"],
    );
    let written = Vec::from_iter(directory.list_files().into_iter().filter(|name| !names.contains(name)));
    assert_eq!(written, ["o.match.tsv", "o.run.json", "o.unmatched.tsv"]);
}

#[test]
fn score_rejects_missing_files_duplicate_samples_and_invalid_options() {
    let directory = simulate_cohort(&format!("{SIZE} --format bed"));
    directory.assert_fails_with(&format!("{SCORE} nowhere"), &["nowhere", "no genotype file"]);
    directory.assert_fails_with(&format!("{SCORE} s.weights.tsv"), &["not a genotype file"]);
    directory.assert_fails_with(&format!("{SCORE} s --keep s.bim"), &["no samples remain"]);
    assert_eq!(
        run_command(&mut directory.build_genoscore_command(&format!("{SCORE} s --min-overlap 75"))).status,
        Some(2)
    );
    directory.write("s.fam", directory.read("s.fam").replace("S7\tS7", "S3\tS3"));
    directory.assert_fails_with(&format!("{SCORE} s"), &["s.fam", "samples 3 and 7"]);
}

#[test]
fn score_rejects_output_that_would_replace_input() {
    let directory = simulate_cohort(&format!("{SIZE} --format bed"));
    let weights = directory.read("s.weights.tsv");
    directory.write("o.match.tsv", &weights);
    directory.assert_fails_with("score --geno s --weights o.match.tsv --out o", &["would replace an input"]);
    assert_eq!(directory.read("o.match.tsv"), weights);
    assert!(!directory.path("o.scores.tsv").exists());
}

#[cfg(unix)]
#[test]
fn failed_write_leaves_no_file() {
    let directory = TestDirectory::new();
    let mut command = directory.build_command("sh", "-c");
    command
        .arg("trap '' XFSZ; ulimit -f 16; exec \"$0\" simulate --format vcf.gz --out s")
        .arg(env!("CARGO_BIN_EXE_genoscore"));
    run_command(&mut command).assert_failure(&["cannot write"]);
    assert_eq!(directory.list_files(), [""; 0]);
}
