//! Joins of samples by ID, and the match counts that sample, variant and frequency lists report.

use genoscore::genotype::{Cohort, CohortOptions};
use genoscore::table::{ColumnValues, Frequencies, TableColumns};
use genoscore::variant::{Chrom, Variant};
use genoscore::{Context, FaultKind};

use crate::common::*;
use crate::writers::read_w_scores;

const SCORE: &str = "score --weights w --out o --geno";

/// Writes `g.bed` and `g.vcf`, whose samples S0, S1 and S2 score 0, 111 and 222.
fn write_cohort() -> TestDirectory {
    let directory = TestDirectory::new();
    let sites =
        ["1 100 rs1 A G", "1 200 rs2 A G", "2 300 rs3 A G"].map(|fields| parse_variant(fields, "012"));
    directory.write_bed("g", &sites);
    directory.write("g.vcf", format_vcf(&sites));
    directory.write("w", "SNP CHR BP A1 A2 BETA\nrs1 1 100 G A 1\nrs2 1 200 G A 10\nrs3 2 300 G A 100\n");
    directory
}

#[test]
fn score_splits_plink_text_files_at_any_whitespace() {
    let directory = write_cohort();
    directory.write("g.bim", "1 rs1\t0\t100\tG\tA\n1\trs2 0 200\tG A\n2\trs3\t0\t300\tG\tA\n");
    for row in ["f ID 0 0 1\t2", "f ID\t0\t0\t1\t2", "f\tID 0 0 1 2", "f ID\t0\t0\t1\t2\t7"] {
        directory.write("g.fam", ["a", "b", "c"].map(|id| row.replace("ID", id) + "\n").concat());
        directory.run(&format!("{SCORE} g --keep g.fam"));
        assert_eq!(directory.read("o.scores.tsv"), "FID\tIID\tw\nf\ta\t0\nf\tb\t111\nf\tc\t222\n", "{row}");
    }
    directory.write("g.fam", ["a 1", "b 2", "c 3"].map(|id| format!("f\t{id}\t0\t0\t1\t2\n")).concat());
    directory.run(&format!("{SCORE} g"));
    assert_eq!(directory.read_text_column("o.scores.tsv", "IID"), ["a 1", "b 2", "c 3"]);
}

#[test]
fn score_joins_a_sample_file_by_id_or_fails() {
    let directory = write_cohort();
    let vcf = directory.read("g.vcf");
    for (ids, list) in [
        ("f_a\tf_b\tg_1_c", "#FID\tIID SEX\ng_1\tc 1\nf\ta 2\nf\tb 1\nh\td 1\n"),
        ("0_a\t0_b\t0_c", "#IID\nc\na\nb\n"),
        ("a_a\tb_b\tc_c", "ID_1 ID_2\n0 0\nb b\nc c\na a\n"),
    ] {
        directory.write("g.vcf", vcf.replace("S0\tS1\tS2", ids));
        directory.write("s.psam", list);
        directory.run(&format!("{SCORE} g.vcf --sample s.psam"));
        assert_eq!(directory.read_text_column("o.scores.tsv", "IID"), ["a", "b", "c"]);
        assert_eq!(read_w_scores(&directory), [0.0, 111.0, 222.0]);
    }
    directory.write("s.psam", "#IID\nx\ny\nz\n");
    directory.assert_fails_with(&format!("{SCORE} g.vcf --sample s.psam"), &["s.psam", "--sample-by-order"]);
    directory.run(&format!("{SCORE} g.vcf --sample s.psam --sample-by-order"));
    assert_eq!(directory.read_text_column("o.scores.tsv", "IID"), ["x", "y", "z"]);
}

#[test]
fn open_takes_sample_ids_from_a_table_in_memory() {
    let directory = write_cohort();
    let columns = [["g", "f", "f"], ["S2", "S0", "S1"]].map(ColumnValues::from_texts).into();
    let table = TableColumns::new("sample", vec!["FID".into(), "IID".into()], columns).unwrap();
    let options = CohortOptions { sample_tables: vec![table.into()], ..CohortOptions::default() };
    let cohort = Cohort::open(&[directory.path("g.vcf")], options, &Context::default()).unwrap();
    assert_eq!(Vec::from_iter(cohort.samples().iter().map(|sample| sample.fid)), [b"f", b"f", b"g"]);
    assert_eq!(cohort.paths().count(), 1);
}

#[test]
fn score_reports_list_matches_and_rejects_another_id_style() {
    let directory = write_cohort();
    for (option, list) in
        [("remove", "S0\nT\n"), ("keep", "S0\nT\n"), ("exclude", "rs1\nrs9\n"), ("extract", "rs1\nrs9\n")]
    {
        directory.write("list", list);
        let messages = directory.run(&format!("{SCORE} g --{option} list"));
        assert!(messages.contains(&format!("--{option} list: 1 of 2 entries")), "{messages}");
    }
    for (option, list, suggested_id) in [
        ("remove", "S0\twithdrawn\n", "'S0'"),
        ("remove", "S0_S0\n", "'S0'"),
        ("keep", "s1\n", "'S1'"),
        ("exclude", "1:100\n", "'rs1'"),
        ("exclude", "1 100\n", "'rs1'"),
        ("extract", "chr2_300_A_G\n", "'rs3'"),
        ("exclude", "rs2:A:G\n", "'rs2'"),
    ] {
        directory.write("list", list);
        directory.assert_fails_with(&format!("{SCORE} g --{option} list"), &["list", suggested_id]);
    }
    for (option, list) in [("remove", "T\n"), ("exclude", "rs9\n")] {
        directory.write("list", list);
        assert!(directory.run(&format!("{SCORE} g --quiet --{option} list")).contains("0 of 1 entries"));
    }
    directory.write("g.vcf", directory.read("g.vcf").replace("\trs", "\tv"));
    directory.assert_fails_with(&format!("{SCORE} g.vcf --exclude list"), &["rsIDs"]);
}

#[test]
fn score_accepts_regions_in_variant_lists() {
    let directory = write_cohort();
    for (name, list, listed_weight) in [
        ("r.bed", "track name=x\nchr1\t100\t200\n", 10.0),
        ("r.range", "1 100 200 locus\n", 11.0),
        ("r.txt", "1 50 150\n2 250 350\n", 101.0),
        ("r.txt", "1 200 200\n", 10.0),
        ("r.txt", "chr1:100-199\nrs3\n", 101.0),
        ("r.txt", "rs2 1 200\n", 10.0),
    ] {
        directory.write(name, list);
        for (option, weight) in [("extract", listed_weight), ("exclude", 111.0 - listed_weight)] {
            directory.run(&format!("{SCORE} g.vcf --{option} {name}"));
            assert_eq!(read_w_scores(&directory), [0.0, weight, 2.0 * weight], "{option} {list}");
        }
    }
    directory.write("r.txt", "1 100 200\n");
    directory.assert_fails_with(&format!("{SCORE} g --exclude r.txt"), &["rs1", ".bed", ".range"]);
}

#[test]
fn find_frequency_matches_by_position_and_alleles() {
    let directory = TestDirectory::new();
    let context = Context::default();
    let read_frequencies = |text: &str| {
        directory.write("f", text);
        Frequencies::read(directory.path("f"), &context).unwrap()
    };
    let chrom = Chrom::from_number(1);
    let variant = Variant { chrom, pos: 5, id: b"", reference: b"A", alternate: b"G", counted_allele: 1 };
    for text in [
        "#CHROM POS ID REF ALT ALT_FREQS\n1 5 rs1 A G 0.25\n1 5 rs2 A T 0.5\n",
        "#CHROM POS REF ALT ALT_FREQS\nchr1 5 G A 0.75\n",
        "#CHROM ID REF ALT ALT_FREQS\n1 chr1:5:A:G A G 0.25\n",
    ] {
        let frequencies = read_frequencies(text);
        assert_eq!(frequencies.find_frequency(&variant), Some(0.25), "{text}");
        assert_eq!(frequencies.find_frequency(&Variant { id: b"other", ..variant }), Some(0.25), "{text}");
        frequencies.report_matches(&context).unwrap();
    }
    let frequencies = read_frequencies("#CHROM ID REF ALT ALT_FREQS\n1 rs1 A G 0.25\n");
    assert_eq!(frequencies.find_frequency(&variant), None);
    assert_eq!(frequencies.report_matches(&context).unwrap_err().kind(), Some(FaultKind::IdMismatch));
}

#[test]
fn score_reports_the_matches_of_a_frequency_file() {
    let directory = write_cohort();
    directory.write("f", "#CHROM ID REF ALT ALT_FREQS\n1 rs1 A G 0.25\n1 rs9 A G 0.25\n");
    assert!(directory.run(&format!("{SCORE} g --read-freq f")).contains("--read-freq f: 1 of 2 entries"));
    directory.write("f", "#CHROM ID REF ALT ALT_FREQS\n1 v1 A G 0.25\n");
    directory.assert_fails_with(&format!("{SCORE} g --read-freq f"), &["--read-freq", "POS"]);
}
