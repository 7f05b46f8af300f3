//! Matching and scoring through the command line. The expected sums follow from the inputs' weights and
//! dosages.

use crate::common::*;

const HEADER: &str = "rsID chr_name chr_position effect_allele other_allele effect_weight\n";
const SCORE_COMMAND: &str = "score --weights w.txt --out o --min-overlap 0 --allow-missing-chr";

fn format_weights(rows: &str) -> String {
    format!("{HEADER}{rows}").replace(' ', "\t")
}

/// Parses a comma-separated list of "CHROM POS ID REF ALT CALLS".
fn parse_variants(list: &str) -> Vec<TestVariant> {
    let items = list.split(", ").map(|item| item.rsplit_once(' ').unwrap());
    items.map(|(fields, calls)| parse_variant(fields, calls)).collect()
}

fn read_scores(directory: &TestDirectory) -> Vec<f64> {
    directory.read_numeric_column("o.scores.tsv", "w")
}

/// Scores `sites` as bed and as VCF, and checks the sums and the `reasons` of the unmatched rows.
#[track_caller]
fn assert_scores(sites: &[TestVariant], weights: &str, options: &str, expected: &[f64], reasons: &[&str]) {
    let directory = TestDirectory::new();
    directory.write_bed("g", sites);
    directory.write("v.vcf", format_vcf(sites));
    directory.write("w.txt", weights);
    for geno in ["g", "v.vcf"] {
        directory.run(&format!("{SCORE_COMMAND} --geno {geno} {options}"));
        assert_close(&read_scores(&directory), expected, 1e-6);
        assert_eq!(directory.read_text_column("o.unmatched.tsv", "REASON"), reasons, "{geno}");
    }
}

/// Scores space-separated VCF `records` of three samples.
#[track_caller]
fn assert_vcf_scores(records: &str, weights: &str, options: &str, expected: &[f64]) {
    let directory = TestDirectory::new();
    directory.write("v.vcf", format_vcf_header(&generate_sample_names(3)) + &records.replace(' ', "\t"));
    directory.write("w.txt", format_weights(weights));
    directory.run(&format!("{SCORE_COMMAND} --geno v.vcf {options}"));
    assert_close(&read_scores(&directory), expected, 1e-6);
}

#[test]
fn score_matches_effect_allele_on_either_strand() {
    let sites = parse_variants("1 10 a A G 012, chr1 20 b A G 012, 01 30 c A G 012, 1 40 d A G 012");
    let rows = format_weights(
        "x 1 10 G A 1\nx 1 20 a g 10\nx chr1 30 C T 100\nx 1 40 T C 1000\nx 1 50 A G 5\nx 1 40 A C 7\n",
    );
    assert_scores(&sites, &rows, "", &[2020.0, 1111.0, 202.0], &["not_found", "allele_mismatch"]);
}

#[test]
fn score_does_not_flip_rows_without_other_allele() {
    let sites = parse_variants("1 10 a A G 012, 1 20 b A T 012, 1 30 c A G 012");
    let rows = "SNP A1 BETA\na G 1\nb A 10\nc C 100\n";
    assert_scores(&sites, rows, "", &[20.0, 11.0, 2.0], &["allele_mismatch"]);
}

#[test]
fn score_drops_keeps_or_resolves_ambiguous_rows() {
    let sites = parse_variants("1 10 a A G 0001, 1 20 b A T 0001, 1 30 c C G 0001, 1 40 d C G 0112");
    let rows = "SNP A1 A2 EAF BETA\na G A 0.1 1\nb T A 0.1 10\nc G C 0.9 100\nd G C 0.1 1000\n";
    assert_scores(&sites, rows, "", &[0.0, 0.0, 0.0, 1.0], &["ambiguous"; 3]);
    assert_scores(&sites, rows, "--ambiguous keep", &[0.0, 1000.0, 1000.0, 2111.0], &[]);
    assert_scores(&sites, rows, "--ambiguous freq", &[200.0, 200.0, 200.0, 111.0], &["ambiguous"]);
}

#[test]
fn score_trims_indels_and_drops_tied_matches() {
    let sites = parse_variants("1 10 a CTT CT 012, 1 20 b GGA GGT 012, 1 30 . A AA 012, 1 30 . AA A 210");
    let rows = format_weights(". 1 10 C CT 1\n. 1 22 T A 10\n. 1 30 AA A 100\n");
    assert_scores(&sites, &rows, "--ambiguous keep", &[0.0, 11.0, 22.0], &["several_records"]);
    let rows = "CHROM POS REF ALT A1 BETA\n1 30 A AA AA 1\n1 30 AA A AA 10\n";
    assert_scores(&sites, rows, "", &[0.0, 11.0, 22.0], &[]);
}

#[test]
fn score_matches_every_allele_of_multiallelic_sites() {
    let multiallelic = "1 10 a A G,*,C . . . GT 0/1 3/3 2/3\n";
    assert_vcf_scores(multiallelic, "a 1 10 C A 1\na 1 10 G A 10\n", "", &[10.0, 2.0, 1.0]);
    assert_vcf_scores(multiallelic, "a 1 10 A G 1\n", "", &[1.0, 0.0, 0.0]);
    let split = parse_variants("1 10 a A G 100, 1 10 a A C 021");
    assert_scores(&split, &format_weights("a 1 10 A G 1\na 1 10 C A 10\n"), "", &[1.0, 22.0, 12.0], &[]);
    assert_scores(&split, "SNP A1 BETA\na C 1\na A 10\n", "", &[0.0, 2.0, 1.0], &["several_records"]);
}

#[test]
fn score_distinguishes_autosomes_23_and_25_from_x() {
    let sites =
        parse_variants("23 10 . A G 012, 25 10 . A G 100, 25 20 . A G 111, 29 10 . A G 000, X 10 . A G 220");
    let rows = format_weights(". 23 10 G A 1\n. 25 10 G A 10\n. X 10 G A 100\n. 23 20 G A 1000\n");
    assert_scores(&sites, &rows, "", &[210.0, 201.0, 2.0], &["not_found"]);
    assert_scores(&sites[4..], &rows, "--autosome-count 29", &[200.0, 200.0, 0.0], &["not_found"; 3]);
}

#[test]
fn score_matches_monomorphic_sites() {
    let sites = parse_variants("1 10 a A . 000, 1 20 b C . 000");
    assert_scores(&sites, &format_weights("a 1 10 A G 1\nb 1 20 T C 10\n"), "", &[2.0; 3], &[]);
}

#[test]
fn score_counts_repeated_rows_once_and_drops_conflicting_rows() {
    let sites = parse_variants("1 10 a A G 012, 1 20 b A G 012, 1 30 c A G 012");
    let rows = "SNP A1 BETA\na G 1\na G 1\nb G 10\nb G 20\nc G 100\nc A 1000\n";
    assert_scores(&sites, rows, "", &[2000.0, 1101.0, 202.0], &["duplicate"; 3]);
}

#[test]
fn score_drops_id_present_in_two_genotype_files() {
    let directory = TestDirectory::new();
    let files = [parse_variants("1 10 a A G 012, 1 20 b A G 012"), parse_variants("2 10 a A G 222")];
    for (sites, number) in files.iter().zip(1..) {
        directory.write_bed(&format!("g{number}"), sites);
        directory.write(&format!("v{number}.vcf"), format_vcf(sites));
    }
    directory.write("w.txt", "SNP A1 BETA\na G 1\nb G 10\n");
    for geno in ["g#", "v#.vcf", "g1.bed v2.vcf"] {
        directory.run(&format!("{SCORE_COMMAND} --geno {geno}"));
        assert_eq!(read_scores(&directory), [0.0, 10.0, 20.0]);
        assert_eq!(directory.read_text_column("o.unmatched.tsv", "REASON"), ["several_records"]);
    }
}

#[test]
fn score_uses_harmonized_positions_without_fallback() {
    let sites = parse_variants("1 10 a A G 012, 1 20 b A G 210, 1 30 c A G 111");
    let rows = "chr_name,chr_position,effect_allele,effect_weight,hm_chr,hm_pos,hm_inferOtherAllele\n1,20,C,1,1,10,T\n1,30,G,10,,,\n";
    assert_scores(&sites, rows, "", &[0.0, 1.0, 2.0], &["unscorable"]);
}

#[test]
fn score_applies_catalog_models_and_lists_unscorable_rows() {
    let sites = parse_variants("1 10 a A G 012, 1 20 b A G 012, 1 30 c A G 012");
    let rows = "rsID,effect_allele,effect_weight,is_dominant,is_recessive,is_haplotype\n\
                a,G,1,True,False,\nb,A,10,False,TRUE,\nc,G,100,,,True\n,e4,5,,,\n";
    assert_scores(&sites, rows, "", &[10.0, 1.0, 1.0], &["unscorable"; 2]);
    let rows = "rsID effect_allele dosage_0_weight dosage_1_weight dosage_2_weight\na A 3 -1 0.5\n";
    assert_scores(&sites, rows, "", &[0.5, -1.0, 3.0], &[]);
}

#[test]
fn score_requires_frequency_for_missing_calls_in_small_cohort() {
    let sites = [parse_variant("1 10 a A G", "0.2")];
    assert_scores(&sites, "SNP A1 EAF BETA\na A 0.9 1\n", "", &[2.0, 1.8, 0.0], &[]);
    assert_scores(&sites, "SNP A1 BETA\na A 1\n", "--missing zero", &[2.0, 0.0, 0.0], &[]);
    let directory = TestDirectory::new();
    directory.write_bed("g", &sites);
    directory.write("w.txt", "SNP A1 BETA\na A 1\n");
    directory.assert_fails_with(&format!("{SCORE_COMMAND} --geno g"), &["w.txt, line 2", "--read-freq"]);
    for frequencies in [
        "#CHROM\tID\tREF\tALT\tALT_FREQS\tOBS_CT\n1\ta\tA\tG\t0.25\t100\n",
        "#CHROM\tID\tREF\tALT\tALT_CTS\tOBS_CT\n1\ta\tG\tA\t75\t100\n",
        " CHR SNP A1 A2 MAF NCHROBS\n   1   a  G  A 0.25 100\n",
    ] {
        directory.write("f", frequencies);
        directory.run(&format!("{SCORE_COMMAND} --geno g --read-freq f"));
        assert_eq!(read_scores(&directory), [2.0, 1.5, 0.0]);
        assert_eq!(directory.read_numeric_column("o.samples.tsv", "N_MISSING"), [0.0, 1.0, 0.0]);
    }
}

#[test]
fn score_counts_missing_calls_and_records_policy() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("1 10 a A G", &format!(".{}", "2".repeat(59)))]);
    directory.write("w.txt", format_weights("a 1 10 G A 1\n"));
    for (policy, expected) in [("mean", 2.0), ("zero", 0.0)] {
        directory.run(&format!("{SCORE_COMMAND} --geno g --missing {policy}"));
        assert_eq!(read_scores(&directory)[..2], [expected, 2.0]);
        assert_eq!(directory.read_numeric_column("o.samples.tsv", "N_MISSING")[..2], [1.0, 0.0]);
        assert!(directory.read("o.run.json").contains(&format!("\"missing\": \"{policy}\"")));
    }
}

#[test]
fn score_counts_haploid_calls_equally_in_bed_and_vcf() {
    let records = "X 5 p A G . . . GT 1/1 0/0 0/0\nX 10 x A G . . . GT 1 1/1 0\nY 10 y A G . . . GT 1 . 0\nMT 10 m A G . . . GT 0 1 1\n";
    let rows = "p X 5 G A 1000\nx 23 10 G A 1\ny Y 10 A G 10\nm M 10 G A 100\n";
    let double = [2002.0, 102.0, 110.0];
    let single = [2001.0, 102.0, 110.0];
    assert_vcf_scores(records, rows, "--missing zero", &double);
    assert_vcf_scores(records, rows, "--missing zero --haploid-x 01", &single);

    let directory = TestDirectory::new();
    let sites = parse_variants("25 5 p A G 200, 23 10 x A G 220, 24 10 y A G 2.0, 26 10 m A G 022");
    directory.write_bed("g", &sites);
    directory.write("g.fam", "a a 0 0 1 -9\nb b 0 0 2 -9\nc c 0 0 1 -9\n");
    directory.write("w.txt", format_weights(rows));
    for (option, expected) in [("02", double), ("01", single)] {
        directory.run(&format!("{SCORE_COMMAND} --geno g --missing zero --haploid-x {option}"));
        assert_eq!(read_scores(&directory), expected);
        assert_eq!(directory.read_numeric_column("o.samples.tsv", "N_MISSING"), [0.0; 3]);
    }
}

#[test]
fn score_imputes_male_x_as_haploid_with_haploid_x_01() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("X 10 x A G", "..")]);
    directory.write("w.txt", "SNP A1 EAF BETA\nx G 0.25 1\n");
    let command = format!("{SCORE_COMMAND} --geno g --haploid-x 01");
    directory.assert_fails_with(&command, &["sex"]);
    directory.write("g.fam", "a a 0 0 1 -9\nb b 0 0 2 -9\n");
    directory.run(&command);
    assert_eq!(read_scores(&directory), [0.25, 0.5]);
}

#[test]
fn score_accepts_extra_format_fields_and_half_calls() {
    let records = "1 10 a A G . . . GT:DP 0|1:12 1/1 ./1:3\r\n1 20 b A G . . . GT |0|1 . 1/1";
    assert_vcf_scores(records, "a 1 10 G A 1\nb 1 20 G A 10\n", "--missing zero", &[11.0, 2.0, 20.0]);
}

#[test]
fn score_names_refused_scores_and_writes_the_others() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &parse_variants("1 10 rs1 A G 012, 1 20 rs2 A G 012"));
    directory.write("good.txt", format_weights("rs1 1 10 G A 1\n"));
    directory.write("moved.txt", format_weights("rs1 1 11 G A 1\nrs2 1 21 G A 1\n"));
    directory.write("styled.txt", "SNP A1 BETA\n1:10:A:G G 1\n");
    directory.write(
        "partial.txt",
        format_weights("rs1 1 10 G A 1\nrs1 1 10 A G 2\nrs2 1 20 G A 1\nrs9 7 10 G A 1\n"),
    );
    let expected =
        ["score moved", "different build", "score styled", "ID style", "score partial", "chromosome 7"];
    let command = "score --geno g --weights moved.txt good.txt styled.txt partial.txt --out o";
    directory.assert_fails_with(command, &expected);
    assert_eq!(directory.read("o.scores.tsv"), "FID\tIID\tgood\nS0\tS0\t0\nS1\tS1\t1\nS2\tS2\t2\n");
    assert_eq!(directory.read_text_column("o.match.tsv", "STATUS"), ["refused", "ok", "refused", "refused"]);
    for option in ["--allow-missing-chr", "--chr 1"] {
        directory.run(&format!("score --geno g --weights partial.txt --out o {option}"));
        assert_eq!(directory.read_numeric_column("o.scores.tsv", "partial"), [4.0; 3]);
    }
}

#[test]
fn score_reports_weight_overlap() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &generate_variants(1, 3, 9, 0.0));
    let rows: String = (0..9).map(|index| format!("rs{index} G 1\n")).collect();
    directory.write("w.txt", format!("SNP A1 BETA\napoe G -4\n{rows}"));
    directory.run("score --geno g --weights w.txt --min-overlap 0.3 --out o");
    assert_eq!(directory.read_numeric_column("o.match.tsv", "OVERLAP"), [0.9]);
    assert_eq!(directory.read_numeric_column("o.match.tsv", "WEIGHT_OVERLAP"), [0.36]);
    assert_eq!(directory.read_text_column("o.match.tsv", "HEAVIEST_LOST"), ["apoe=-4.0"]);
    assert_eq!(directory.read_text_column("o.unmatched.tsv", "LINE"), ["2"]);
}

#[test]
fn score_omits_filtered_rows_from_overlap() {
    let directory = TestDirectory::new();
    let sites = generate_variants(2, 60, 10, 0.1);
    directory.write_bed("g", &sites);
    directory.write("v.vcf", format_vcf(&sites));
    let rows: String = (0..12).map(|index| format!("rs{index} G -{index}.5\n")).collect();
    directory.write("w.txt", format!("SNP A1 BETA\n{rows}"));
    directory.write("some", "rs1 rs7\n");
    directory.write("most", (1..12).map(|index| format!("rs{index}\n")).collect::<String>());
    for (option, scored_sites) in
        [("--extract some", vec![1, 7]), ("--exclude most", vec![0]), ("--chr 2", vec![5, 6, 7, 8, 9])]
    {
        for geno in ["g", "v.vcf"] {
            directory.run(&format!("score --geno {geno} --weights w.txt --out o {option}"));
            let terms = scored_sites.iter().map(|&site| (site, true, -0.5 - site as f64));
            assert_close(&read_scores(&directory), &compute_naive_score(&sites, terms), 1e-5);
        }
    }
}

#[test]
fn score_joins_chromosome_files_by_sample_id() {
    let directory = TestDirectory::new();
    directory.write_bed("c1", &[parse_variant("1 10 a A G", "012")]);
    directory.write_bed("c2", &[parse_variant("2 10 b A G", "012")]);
    directory.write("w.txt", "SNP A1 BETA\na G 1\nb G 10\n");
    directory.write("c2.fam", "x S2 0 0 0 -9\nx S0 0 0 0 -9\nx S1 0 0 0 -9\n");
    let command = "score --geno c# --weights w.txt --out o --missing zero";
    directory.run(command);
    assert_eq!(read_scores(&directory), [10.0, 21.0, 2.0]);

    directory.write("c2.fam", "S2 S2 0 0 0 -9\nS0 S0 0 0 0 -9\n007 007 0 0 0 -9\n");
    directory.assert_fails_with(command, &["c2.bed", "2 in common", "--samples intersect"]);
    directory.run(&format!("{command} --samples intersect"));
    assert_eq!(read_scores(&directory), [10.0, 2.0]);
    directory.run(&format!("{command} --samples union"));
    assert_eq!(directory.read_text_column("o.scores.tsv", "IID"), ["S0", "S1", "S2", "007"]);
    assert_eq!(read_scores(&directory), [10.0, 1.0, 2.0, 20.0]);
}

#[test]
fn sample_lists_use_fid_only_for_duplicate_iids() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("1 10 a A G", "012")]);
    directory.write("g.fam", "f1 1 0 0 0 -9\nf2 1 0 0 0 -9\nf3 2 0 0 0 -9 extra\n");
    directory.write("w.txt", "SNP A1 BETA\na G 1\n");
    let command = "score --geno g --weights w.txt --out o";
    for (list, option, expected) in
        [("f2 1\nother 2\n", "keep", vec![1.0, 2.0]), ("#IID\n2\n", "remove", vec![0.0, 1.0])]
    {
        directory.write("list", list);
        directory.run(&format!("{command} --{option} list"));
        assert_eq!(read_scores(&directory), expected);
    }
    directory.write("list", "1\n");
    directory.assert_fails_with(&format!("{command} --keep list"), &["FID"]);
}

#[test]
fn score_on_stdin_equals_score_on_file() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 700 --variants 900 --scores 3 --format vcf.gz --out s");
    directory.run("score --geno s.vcf.gz --weights s.weights.tsv --out file");
    for (options, pass_count) in [("", 1), ("--memory 1KB", 3)] {
        let mut command = directory
            .build_genoscore_command(&format!("score --geno - --weights s.weights.tsv --out pipe {options}"));
        run_command(command.stdin(std::fs::File::open(directory.path("s.vcf.gz")).unwrap())).assert_success();
        assert_eq!(directory.read("pipe.scores.tsv"), directory.read("file.scores.tsv"));
        assert!(directory.read("pipe.run.json").contains(&format!("\"passes\": {pass_count}")));
    }
}

#[test]
fn simd_variable_selects_instruction_set() {
    let directory = TestDirectory::new();
    directory.run("simulate --samples 300 --variants 500 --scores 20 --out s");
    let command = "score --geno s --weights s.weights.tsv --quiet --out";
    assert_eq!(directory.run(&format!("{command} best")), "");
    let run_at_level = |level: &str, options: &str| {
        let mut process = directory.build_genoscore_command(&format!("{command} {options}"));
        run_command(process.env("GENOSCORE_SIMD", level))
    };
    run_at_level("portable", "plain --threads 1").assert_success();
    assert!(directory.read("plain.run.json").contains("\"simd\": \"portable\""));
    assert_eq!(directory.read("plain.scores.tsv"), directory.read("best.scores.tsv"));
    run_at_level("mmx", "o").assert_failure(&["mmx", "portable"]);
}

#[test]
fn sample_lists_do_not_parse_sample_or_title_as_header() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("1 10 a A G", "012")]);
    directory.write("g.fam", "sample id1 0 0 0 -9\nsample id2 0 0 0 -9\nsample 3 0 0 0 -9\n");
    directory.write("w.txt", "SNP A1 BETA\na G 1\n");
    for list in [
        "id1\nid2\n",
        "id1 id1\nid2 id2\n",
        "Sample list\nFID IID\nx id1\nx id2\n",
        "# my sample list\nid1\nid2\n",
        "IID\nid1\nIID\nid2\n",
    ] {
        directory.write("list", list);
        directory.run("score --geno g --weights w.txt --out o --keep list");
        assert_eq!(directory.read_text_column("o.scores.tsv", "IID"), ["id1", "id2"], "{list}");
    }
}

/// The SIMD parser reads 16 biallelic diploid genotypes at a time, and falls back at the first other
/// genotype.
#[test]
fn vcf_parser_accepts_irregular_genotype_in_any_column() {
    const SAMPLE_COUNT: usize = 37;
    let mut text = format_vcf_header(&generate_sample_names(SAMPLE_COUNT));
    let mut weights = "SNP A1 BETA\n".to_owned();
    let mut expected = [0.0; SAMPLE_COUNT];
    for line in 0..2 * SAMPLE_COUNT {
        text += &format!("1\t{}\tv{line}\tA\tG\t.\t.\t.\tGT:DP", line + 1);
        weights += &format!("v{line} G -{line}\n");
        for (sample, sum) in expected.iter_mut().enumerate() {
            let regular = [("0/0", 0), ("1|0", 1), ("1/1", 2), ("./.", 0)][(sample + line) % 4];
            let (call, dosage) =
                if sample == line / 2 { [("0/1:7", 1), ("1", 2)][line % 2] } else { regular };
            text += &format!("\t{call}");
            *sum -= (dosage * line) as f64;
        }
        text.push('\n');
    }
    let directory = TestDirectory::new();
    directory.write("v.vcf", text);
    directory.write("w.txt", weights);
    directory.run(&format!("{SCORE_COMMAND} --geno v.vcf --missing zero"));
    assert_eq!(read_scores(&directory), expected);
}

/// The file is several blocks long, and a pipe cannot be read again to find that two records tie.
#[test]
fn score_detects_tied_records_at_block_boundaries() {
    const POSITION_COUNT: usize = 2500;
    let directory = TestDirectory::new();
    let padding = "x".repeat(100);
    let mut text = format_vcf_header(&generate_sample_names(3));
    let mut weights = "CHR BP A1 BETA\n".to_owned();
    for pos in 1..=POSITION_COUNT {
        for length in 1..=130 {
            text += &format!("1\t{pos}\t.\tA\tA{}\t.\t.\t{padding}\tGT\t0/0\t0/1\t1/1\n", "C".repeat(length));
        }
        weights += &format!("1 {pos} A -1\n1 {pos} AC 2\n");
    }
    directory.write("v.vcf", text);
    directory.write("w.txt", weights);
    let mut command = directory.build_genoscore_command(&format!("{SCORE_COMMAND} --geno -"));
    run_command(command.stdin(std::fs::File::open(directory.path("v.vcf")).unwrap())).assert_success();
    assert_eq!(read_scores(&directory), [0.0, 5000.0, 10_000.0]);
    assert_eq!(directory.read_text_column("o.unmatched.tsv", "REASON"), ["several_records"; POSITION_COUNT]);
}

#[test]
fn score_reports_uncalled_rows_in_every_execution_mode() {
    let directory = TestDirectory::new();
    let mut sites = generate_variants(1, 60, 20, 0.1);
    for index in [0, 1, 2, 17, 18, 19] {
        sites[index].calls.fill(None);
    }
    sites[19].chrom = "Y".into();
    directory.write_bed("g", &sites);
    directory.write("v.vcf", format_vcf(&sites));
    let format_row = |index: usize| {
        format!("rs{index} G {} {}\n", index + 1, u8::from(index.is_multiple_of(2) || index < 3))
    };
    directory.write("w", "SNP A1 U V\n".to_owned() + &(0..20).map(format_row).collect::<String>());
    let expected = compute_naive_score(&sites, (3..17).map(|index| (index, true, index as f64 + 1.0)));
    for shard in 1..=2 {
        directory.run(&format!("score --weights w --geno g --shard {shard}/2 --partial --out p{shard}"));
    }
    let runs = ["g", "v.vcf", "g --memory 1"].map(|geno| format!("score --weights w --geno {geno}"));
    for command in runs.into_iter().chain(["merge p1.partial p2.partial".into()]) {
        directory.assert_fails_with(&format!("{command} --out o"), &["7 of the 11", "score V", "has a call"]);
        assert_eq!(directory.read_text_column("o.match.tsv", "STATUS"), ["ok", "refused"]);
        assert_eq!(directory.read_numeric_column("o.match.tsv", "N_NO_CALLS"), [5.0, 4.0]);
        assert_eq!(directory.read_text_column("o.unmatched.tsv", "ID").join(" "), "rs0 rs1 rs2 rs17 rs18");
        assert!(directory.read("o.scores.tsv").starts_with("FID\tIID\tU\n"));
        assert_close(&directory.read_numeric_column("o.scores.tsv", "U"), &expected, 1e-4);
    }
}
