//! Weights files in the layouts and encodings that users provide.

use crate::common::*;

const TSV: &str = "SNP\tA1\tA2\tBETA\na\tG\tA\t0.5\nb\tC\tT\t-1.25\n";
const EXPECTED: [f64; 3] = [-2.5, -0.75, 1.0];

fn create_cohort() -> TestDirectory {
    let directory = TestDirectory::new();
    let variants = [parse_variant("1 100000 a A G", "012"), parse_variant("1 200000 b T C", "210")];
    directory.write_bed("g", &variants);
    directory
}

#[track_caller]
fn assert_scores(content: impl AsRef<[u8]>, options: &str) {
    let directory = create_cohort();
    directory.write("w.txt", &content);
    directory.run(&format!("score --geno g --weights w.txt --out o {options}"));
    assert_close(&directory.read_numeric_column("o.scores.tsv", "w"), &EXPECTED, 1e-6);
}

#[test]
fn score_accepts_delimiters_quotes_and_line_endings() {
    for delimiter in [",", ";", " ", "   ", ", ", " \t"] {
        assert_scores(TSV.replace('\t', delimiter), "");
    }
    for line_ending in ["\r\n", "\r", "\n\n", "\t\t\n", " \n"] {
        assert_scores(TSV.replace('\n', line_ending), "");
    }
    assert_scores(TSV.trim_end(), "");
    assert_scores(
        "\"SNP\",\"A1\",\"note\",\"BETA\"\n\"a\",\"G\",\"x, \"\"y\"\"\",0.5\n\"b\",\"C\",,\"-1.25\"\n",
        "",
    );
    assert_scores(TSV.replace('\t', ";").replace('.', ","), "");
}

#[test]
fn score_accepts_line_breaks_in_quoted_fields() {
    let wrapped =
        "SNP,\"effect\nallele\",note,BETA\na,G,\"one\n\ntwo, \"\"three\"\"\",0.5\nb,C,\"\n\",-1.25\n";
    assert_scores(wrapped, "");
    assert_scores(wrapped.replace('\n', "\r\n"), "");

    // The file is long enough that chunk boundaries fall inside quoted fields.
    let directory = create_cohort();
    let rows = (0..60_000).map(|row| format!("\"x\n\ny{}\nz\",rs{row},G,1\n", "y".repeat(row % 37)));
    directory.write("w.txt", format!("note,SNP,A1,BETA\n{},a,G,1\n", rows.collect::<String>()));
    directory.run("score --geno g --weights w.txt --out o --min-overlap 0");
    let lines: Vec<f64> = (0..60_000).map(|row| f64::from(2 + 4 * row)).collect();
    assert_eq!(directory.read_numeric_column("o.unmatched.tsv", "LINE"), lines);
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [0.0, 1.0, 2.0]);
}

#[test]
fn score_rejects_unclosed_quote() {
    let directory = create_cohort();
    for rows in ["a,G,1,\"x\nb,C,1,y\"\n", "a,G,1,\"x\n", "a,\"G,1,\nb,C,1,\n"] {
        directory.write("w.txt", format!("SNP,A1,BETA,note\n{rows}"));
        directory.assert_fails_with("score --geno g --weights w.txt --out o", &["line 2", "quote"]);
    }
}

#[test]
fn score_accepts_encodings_and_compression() {
    assert_scores(format!("\u{feff}{TSV}"), "");
    let utf16: Vec<u8> = format!("\u{feff}{TSV}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_scores(utf16, "");
    assert_scores([b"# Andr\xe9\n", TSV.as_bytes()].concat(), "");
    assert_scores(compress_gzip(TSV.as_bytes()), "");
    let (head, tail) = TSV.as_bytes().split_at(20);
    assert_scores([head, tail].map(compress_bgzf).concat(), "");
    assert_scores(zstd::encode_all(TSV.as_bytes(), 1).unwrap(), "");
}

#[test]
fn score_skips_titles_comments_and_repeated_headers() {
    assert_scores(format!("Table S3. Weights\n\n{TSV}"), "");
    assert_scores(format!("## made in 2020\n#{}# the end\n", TSV.to_lowercase()), "");
    assert_scores(TSV.replace("\nb", "\nSNP\tA1\tA2\tBETA\nb"), "");
}

#[test]
fn score_finds_columns_by_convention_name_or_number() {
    assert_scores(
        "CHR BP CM A1 A2 FRQ INFO N BETA SE P\n1 1e+05 0.1 G A 0.2 1 9 0.5 0.1 0.3\n1 200000.0 0.2 C T 0.2 1 9 -1.25 0.1 0.3\n",
        "",
    );
    assert_scores(format!("SNP A1 OR\na G {}\nb C {}\n", 0.5f64.exp(), (-1.25f64).exp()), "");
    assert_scores("a G 0.5\nb C -1.25\n", "--id-col 1 --effect-allele 2 --weight-cols 3");
    assert_scores("key base x y\na G 9 0.5\nb C 9 -1.25\n", "--id-col 1 --effect-allele 2 --weight-cols 4");
    assert_scores(
        "sid nt1 nt2 raw fit\na A G 9 0.5\nb T C 9 -1.25\n",
        "--effect-allele nt2 --weight-cols fit",
    );
}

#[test]
fn score_rejects_malformed_weights_files() {
    let directory = create_cohort();
    let ratios = (0..20).fold("SNP A1 BETA\n".to_owned(), |text, index| {
        text + &format!("rs{index} G {}\n", 0.91 + 0.01 * f64::from(index))
    });
    for (content, expected) in [
        ("sid nt1 nt2 beta\na A G 0.5\n", &["--effect-allele", "nt1, nt2"][..]),
        ("a G 0.5\nb C -1.25\n", &["No header", "--id-col"]),
        (&ratios, &["odds ratios"]),
        ("SNP A1 OR\na G -0.5\n", &["line 2", "'-0.5' in OR"]),
        ("SNP,A1,BETA\na,G,0,5\n", &["line 2", "4 fields"]),
        ("SNP A1 S0 S1\na G 1 oops\nb C 2 3\n", &["line 2", "'oops' in S1"]),
        ("SNP A1 BETA\n", &["no rows"]),
    ] {
        directory.write("w.txt", content);
        directory.assert_fails_with("score --geno g --weights w.txt --out o", expected);
    }
}

#[test]
fn score_names_come_from_column_catalog_id_or_file() {
    let directory = create_cohort();
    directory.write("one.txt", "SNP A1 gene S0 S1\na G abc 1 2\n");
    directory.write("two.tsv.gz", compress_gzip(b"SNP A1 S1 S2\na A 1 2\n"));
    directory.write("three.txt", "#pgs_id=PGS1\nrsID\teffect_allele\teffect_weight\tOR\na\tG\t3\t20\n");
    directory.write("four.txt.gz", compress_gzip(b"SNP A1 S0\na G 4\n"));
    directory.run("score --geno g --weights one.txt two.tsv.gz three.txt four.txt.gz --out o");
    let expected =
        "FID IID S0 one_S1 two_S1 S2 PGS1 four\nS0 S0 0 0 2 4 0 0\nS1 S1 1 2 1 2 3 4\nS2 S2 2 4 0 0 6 8\n";
    assert_eq!(directory.read("o.scores.tsv"), expected.replace(' ', "\t"));
}

#[test]
fn score_matches_positions_with_any_chromosome_spelling() {
    let directory = TestDirectory::new();
    let variants =
        ["1 10 chr1:10:A:G A G", "chrX 10 . A G", "chrM 10 . A G"].map(|fields| parse_variant(fields, "002"));
    directory.write("g.vcf", format_vcf(&variants));
    directory.write("w.txt", "SNP CHR BP A1 A2 W\n1:10:A:G 01 10 G A 1\nx 23 10 G A 10\nm MT 10 G A 100\n");
    directory.run("score --geno g.vcf --weights w.txt --out o");
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [0.0, 0.0, 122.0]);
}

#[test]
fn scores_per_chromosome_sum_to_total() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &generate_variants(5, 60, 30, 0.1));
    let rows: String = (0..30).map(|index| format!("rs{index} G -0.{index}7\n")).collect();
    directory.write("w.txt", format!("SNP A1 W\n{rows}"));
    let [total, first, second] = ["", "--chr 1", "--chr 2"].map(|option| {
        directory.run(&format!("score --geno g --weights w.txt --out o {option}"));
        directory.read_numeric_column("o.scores.tsv", "w")
    });
    assert_close(&first.iter().zip(second).map(|(a, b)| a + b).collect::<Vec<_>>(), &total, 1e-5);
}

#[test]
fn score_and_evaluate_treat_numeric_ids_as_text() {
    let directory = TestDirectory::new();
    let ids: Vec<String> = (0..40).map(|index| format!("{}{}", "0".repeat(index % 2), index / 2)).collect();
    directory.write_bed("g", &[parse_variant("1 10 a A G", &"0121".repeat(10))]);
    directory.write("g.fam", ids.iter().map(|id| format!("{id} {id} 0 0 0 -9\n")).collect::<String>());
    directory.write("w.txt", "SNP A1 W\na G 1\n");
    directory.run("score --geno g --weights w.txt --out o");
    assert_eq!(directory.read_text_column("o.scores.tsv", "IID"), ids);

    let rows =
        (0..40).rev().map(|index| format!("{} {}.0\n", ids[index], u8::from(index % 4 == 2 || index < 2)));
    directory.write("p", format!("IID status\n999 1.0\n{}", rows.collect::<String>()));
    let messages = directory.run("evaluate --scores o.scores.tsv --pheno p --out e");
    assert!(messages.contains("12 cases") && messages.contains("28 controls"), "{messages}");
    // Ten cases outrank all 28 controls; one ties with the 9 lowest; one outranks those and ties with 19.
    let auc = directory.read_numeric_column("e.metrics.tsv", "AUC");
    assert_close(&auc, &[(280.0 + 4.5 + 18.5) / 336.0], 1e-5);
}
