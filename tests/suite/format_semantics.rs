//! The interpretation of each format's fields, ploidies and sample files.

use genoscore::genotype::{CohortOptions, Field};

use crate::common::*;
use crate::writers::*;

/// Writes `g.vcf` from space-separated `lines`: `chrom pos id REF ALT FORMAT`, then the samples' fields.
fn write_vcf(directory: &TestDirectory, definitions: &str, lines: &[&str]) {
    let sample_count = lines[0].split(' ').count() - 6;
    let format_line = |line: &&str| {
        let fields: Vec<&str> = line.split(' ').collect();
        format!("{}\t.\t.\t.\t{}\n", fields[..5].join("\t"), fields[5..].join("\t"))
    };
    let header = format_vcf_header(&generate_sample_names(sample_count))
        .replace("#CHROM", &format!("{definitions}#CHROM"));
    directory.write("g.vcf", header + &lines.iter().map(format_line).collect::<String>());
}

fn create_matrix(rows: &[&[f64]]) -> DosageMatrix {
    rows.iter().map(|row| row.iter().map(|&value| (!value.is_nan()).then_some(value)).collect()).collect()
}

const MISSING: f64 = f64::NAN;

#[test]
fn score_prefers_dosages_and_reports_the_fields() {
    let directory = TestDirectory::new();
    let lines =
        ["1 1 a A G GT:DS:GP 0/1:0.9:0.2,0.8,0 ./.:1.5:0,0.4,0.6 1/1:.:.", "1 2 b A G GT 0/0 0/1 1/1"];
    write_vcf(&directory, "", &lines);
    directory.write("w", "SNP A1 W\na G 1\nb G 10\n");
    for (field, reported, expected) in [
        ("", "DS and GT", [0.9, 11.5, 22.0]),
        ("--field gp", "GP and GT", [0.8, 11.6, 22.0]),
        ("--field gt", "GT", [1.0, 10.0, 22.0]),
    ] {
        let messages =
            directory.run(&format!("score --vcf g.vcf --weights w --missing zero {field} --out o"));
        assert!(messages.contains(&format!("from {reported}.")), "{messages}");
        assert_close(&read_w_scores(&directory), &expected, 1e-6);
    }
}

#[test]
fn read_with_field_gt_rounds_dosages_without_calls() {
    let directory = TestDirectory::new();
    write_vcf(&directory, "", &["1 1 a A G DS 0.1 0.11 0.95 1.5 1.9"]);
    let options = CohortOptions { field: Some(Field::Gt), ..CohortOptions::default() };
    let expected = create_matrix(&[&[0.0, MISSING, 1.0, MISSING, 2.0]]);
    assert_same_matrix(&read_matrix(directory.path("g.vcf"), options.clone()), &expected, 0.0);
    let (sites, dosages) = generate_cohort(1, 90, 20, 0.5);
    pgen::write_fileset(&directory, "g", &sites, &dosages, 0x10, 1);
    assert_same_matrix(&read_matrix(directory.path("g.pgen"), options), &to_dosage_matrix(&sites), 0.0);
}

#[test]
fn read_gives_each_allele_a_dosage_at_any_ploidy() {
    let directory = TestDirectory::new();
    let lines = [
        "1 1 a A G,T GT:DS 0/1:0.8,0.3 2:0.1,0.7 0/0/1:.",
        "1 2 b A G,T GP 0.1,0.2,0,0.3,0.4,0 0.2,0.1,0.7 0,0,0,0,0,0",
        "1 3 c A G GT 0/1/1/1 1 0/0",
        "1 4 d A G DP 1 2 3",
    ];
    write_vcf(&directory, "", &lines);
    let expected = create_matrix(&[
        &[0.9, 0.4, 4.0 / 3.0],
        &[0.8, 0.2, 2.0 / 3.0],
        &[0.3, 1.4, 0.0],
        &[0.7, 0.4, MISSING],
        &[0.6, 0.2, MISSING],
        &[0.7, 1.4, MISSING],
        &[1.5, 2.0, 0.0],
    ]);
    assert_same_matrix(&read_default_matrix(directory.path("g.vcf")), &expected, 1e-9);

    let values = [[1, 2, 0, 3, 4].as_slice(), &[3, 1], &[0; 5]].concat();
    let options = bgen::BgenOptions { bits: 4, ..bgen::DEFAULT };
    let record = bgen::encode_record(&parse_variant("1 2 b A G,T", ""), &[2, 1, 0x82], values, options);
    directory.write("g.bgen", [bgen::encode_header(1, 3, options), record].concat());
    let expected = create_matrix(&[
        &[7.0 / 15.0, 6.0 / 15.0, MISSING],
        &[6.0 / 15.0, 2.0 / 15.0, MISSING],
        &[17.0 / 15.0, 22.0 / 15.0, MISSING],
    ]);
    assert_same_matrix(&read_default_matrix(directory.path("g.bgen")), &expected, 1e-12);
}

#[test]
fn score_rejects_invalid_dosages_and_ignores_phred_scaled_gp() {
    let directory = TestDirectory::new();
    directory.write("w", "SNP A1 W\na G 1\n");
    let command = "score --geno g.vcf --weights w --out o";
    for (line, expected) in [
        ("1 1 a A G GT:DS 0/1:1 0/1:2.5", ["line 3", "sample 2", "'0/1:2.5'", "dosage"]),
        ("1 1 a A G GT:DS 0/1:1 0/1:0.5x", ["line 3", "sample 2", "'0/1:0.5x'", "dosage"]),
        ("1 1 a A G GT:DS 0/1:1 1:1.8", ["line 3", "sample 2", "'1:1.8'", "dosage"]),
        ("1 1 a A G GT:GP 0/1:40,0,99 0/0:0,30,99", ["line 3", "sample 1", "'0/1:40,0,99'", "--field"]),
        ("X 5000000 a A G DS 1 0.5", ["line 3", "sample 1", "'1'", "--field ds"]),
    ] {
        write_vcf(&directory, "", &[line]);
        directory.assert_fails_with(command, &expected);
    }
    let phred = "##FORMAT=<ID=GP,Number=G,Type=Float,Description=\"Phred-scaled posterior probabilities\">\n";
    write_vcf(&directory, phred, &["1 1 a A G GT:GP 0/1:40,0,99 0/0:0,30,99"]);
    directory.run(command);
    assert_eq!(read_w_scores(&directory), [1.0, 0.0]);
}

#[test]
fn score_interpolates_dominant_and_recessive_weights() {
    let directory = TestDirectory::new();
    write_vcf(&directory, "", &["1 1 a A G DS 0.25 1.5 .", "1 2 b A G DS 0.25 1.5 2"]);
    let header = "rsID\teffect_allele\teffect_weight\tis_dominant\tis_recessive\tallelefrequency_effect\n";
    directory.write("w", format!("{header}a\tG\t1\tTrue\tFalse\t0.5\nb\tA\t10\tFalse\tTrue\t0.5\n"));
    directory.run("score --geno g.vcf --weights w --out o");
    assert_close(&read_w_scores(&directory), &[7.75, 1.0, 0.75], 1e-6);
}

/// The samples are a male, a female, and a male with no call on X.
#[test]
fn score_of_males_agrees_across_formats() {
    let directory = TestDirectory::new();
    let sites = [
        parse_variant("X 100000 par A G", "121"),
        parse_variant("X 5000000 x A G", "21."),
        parse_variant("Y 9000000 y A G", "2.0"),
        parse_variant("MT 50 m A G", "220"),
    ];
    let mut named = sites.clone();
    named[0].chrom = "PAR1".into();
    directory.write_bed("plink1", &named);
    pgen::write_fileset(&directory, "plink2", &named, &to_dosage_matrix(&sites), 0x10, 1);
    directory.write("sexes", "#IID\tSEX\nS2\t1\nS1\t2\nS0\t1\n");
    let lines = [
        "X 100000 par A G GT:DS 0/1:1 1/1:2 0/1:1",
        "X 5000000 x A G GT:DS 1:1 0/1:1 .:.",
        "Y 9000000 y A G GT:DS 1:1 .:. 0:0",
        "MT 50 m A G DS 1 1 0",
    ];
    write_vcf(&directory, "", &lines);
    let blocks = [
        (&[2, 2, 2], vec![0, 255, 0, 0, 0, 255]),
        (&[1, 2, 0x81], vec![0, 0, 255, 0]),
        (&[1, 0x80, 1], vec![0, 255]),
        (&[1, 1, 1], vec![0, 0, 255]),
    ];
    let mut bytes = bgen::encode_header(4, 3, bgen::DEFAULT);
    for (site, (ploidies, values)) in sites.iter().zip(blocks) {
        bytes.extend(bgen::encode_record(site, ploidies, values, bgen::DEFAULT));
    }
    directory.write("g.bgen", bytes);
    directory.write("w", "SNP A1 A2 W EAF\npar G A 1 0.5\nx G A 10 0.3\ny G A 100 0.5\nm G A 1000 0.5\n");

    for geno in ["plink1 --sample sexes", "plink2 --sample sexes", "g.vcf", "g.bgen", "g.vcf --sample sexes"]
    {
        for (coding, expected) in [("02", [1121.0, 1012.0, 7.0]), ("01", [1111.0, 1012.0, 4.0])] {
            directory.run(&format!("score --geno {geno} --weights w --haploid-x {coding} --out o"));
            assert_close(&read_w_scores(&directory), &expected, 1e-3);
        }
    }
}

#[test]
fn score_of_diploid_coded_males_requires_their_sex() {
    let directory = TestDirectory::new();
    write_vcf(&directory, "", &["X 5000000 x A G GT 1/1 1/1"]);
    directory.write("w", "SNP A1 W\nx G 1\n");
    directory.write("sexes", "#IID SEX\nS0 M\nS1 F\n");
    let command = "score --geno g.vcf --weights w --haploid-x 01 --out o";
    directory.assert_fails_with(command, &["sex", "--sample"]);
    directory.run(&format!("{command} --sample sexes"));
    assert_eq!(read_w_scores(&directory), [1.0, 2.0]);
}

#[test]
fn score_joins_bgen_files_by_sample_file_ids() {
    let directory = TestDirectory::new();
    for (chrom, calls, ids) in [("1", "012", ["a", "b", "-1"]), ("X", "20", ["b", "a", ""])] {
        let sites = [parse_variant(&format!("{chrom} 1 v{chrom} A G"), calls)];
        let options = bgen::BgenOptions { has_ids: false, ..bgen::DEFAULT };
        let (bytes, _) = bgen::encode_file(&sites, &to_dosage_matrix(&sites), options);
        directory.write(&format!("c{chrom}.bgen"), bytes);
        let rows: String =
            ids.iter().filter(|id| !id.is_empty()).map(|id| format!("F{id} {id} 0 2\n")).collect();
        directory.write(&format!("s{chrom}.sample"), format!("ID_1 ID_2 missing sex\n0 0 0 D\n{rows}"));
    }
    directory.write("w", "SNP A1 W\nv1 G 1\nvX G 10\n");
    let score = |options: &str| format!("score --bgen c#.bgen --weights w --missing zero {options} --out o");
    directory.assert_fails_with(&score(""), &["c1.bgen", "no sample IDs", "--sample"]);
    directory.assert_fails_with(&score("--sample s1.sample"), &["s1.sample", "3 samples", "have 2"]);
    directory.assert_fails_with(&score("--sample s#.sample"), &["cX.bgen", "--samples intersect"]);
    directory.run(&score("--sample s#.sample --samples union"));
    assert_eq!(directory.read("o.scores.tsv"), "FID\tIID\tw\nFa\ta\t0\nFb\tb\t21\nF-1\t-1\t2\n");
    for chrom in ["1", "X"] {
        let get_path = |prefix: &str| directory.path(&format!("{prefix}{chrom}.sample"));
        std::fs::rename(get_path("s"), get_path("c")).unwrap();
    }
    directory.run("score --geno c# --weights w --samples intersect --out o");
    assert_eq!(read_w_scores(&directory), [0.0, 21.0]);
}

#[test]
fn score_rejects_a_sample_file_that_contradicts_embedded_ids() {
    let directory = TestDirectory::new();
    write_vcf(&directory, "", &["1 1 a A G GT 0/0 0/1 1/1"]);
    directory.write("w", "SNP A1 W\na G 1\n");
    directory.write("s", "ID\n0\nS1\nS0\nother\n");
    let command = "score --geno g.vcf --sample s --weights w --out o";
    directory.assert_fails_with(command, &["'S0'", "sample 2", "and 1"]);
    let options = CohortOptions { sample_files: vec![directory.path("s")], ..CohortOptions::default() };
    assert_read_fails_with(directory.path("g.vcf"), options, genoscore::FaultKind::IdMismatch);
}

#[test]
fn score_reads_a_fid_that_resembles_a_header_as_a_sample() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("1 1 a A G", "012")]);
    directory.write("g.fam", "id1 a 0 0 0 -9\nID b 0 0 0 -9\niid c 0 0 0 -9\n");
    directory.write("w", "SNP A1 W\na G 1\n");
    directory.run("score --geno g --weights w --out o");
    assert_eq!(directory.read("o.scores.tsv"), "FID\tIID\tw\nid1\ta\t0\nID\tb\t1\niid\tc\t2\n");
}

#[test]
fn read_transposes_a_sample_major_bed() {
    let directory = TestDirectory::new();
    let (sites, expected) = generate_cohort(2, 301, 53, 0.0);
    directory.write_bed("g", &sites);
    let encode = |call: Option<u8>| call.map_or(1, |dosage| [3, 2, 0][usize::from(dosage)]);
    let rows = (0..301).flat_map(|sample| pack_bits(sites.iter().map(|site| encode(site.calls[sample])), 2));
    directory.write("g.bed", [0x6c, 0x1b, 0].into_iter().chain(rows).collect::<Vec<u8>>());
    assert_same_matrix(&read_default_matrix(directory.path("g")), &expected, 0.0);
}

#[test]
fn score_resolves_an_ambiguous_prefix_by_its_flag() {
    let directory = TestDirectory::new();
    let sites = [parse_variant("1 1 a A G", "01")];
    directory.write_bed("g", &sites);
    pgen::write_fileset(&directory, "g", &sites, &create_matrix(&[&[0.25, 1.0]]), 0x10, 1);
    directory.write("w", "SNP A1 W\na G 1\n");
    for (option, first) in
        [("--bfile g", 0.0), ("--pfile g", 0.25), ("--geno g.pvar.zst g.pgen g.psam", 0.25)]
    {
        directory.run(&format!("score {option} --weights w --out o"));
        assert_eq!(read_w_scores(&directory), [first, 1.0]);
    }
    directory.write("g.psam", "#IID\nS0\n");
    directory.assert_fails_with("score --pfile g --weights w --out o", &["g.pgen", "2 samples", "lists 1"]);
}

#[test]
fn score_and_clump_reject_frequencies_of_the_other_allele() {
    let directory = TestDirectory::new();
    let sites = generate_variants(4, 60, 80, 0.0);
    directory.write_bed("g", &sites);
    let format_table = |alleles: &str| {
        let rows = sites.iter().enumerate().map(|(index, site)| {
            let frequency = site.calls.iter().flatten().map(|&call| f64::from(call)).sum::<f64>() / 120.0;
            format!("{} {alleles} {frequency} {} 0.01\n", site.id, index as f64 / 40.0 - 0.99)
        });
        "SNP A1 A2 EAF BETA P\n".to_owned() + &rows.collect::<String>()
    };
    directory.write("correct", format_table("G A"));
    directory.write("swapped", format_table("A G"));
    directory.run("score --geno g --weights correct --out o");
    directory.assert_fails_with("score --geno g --weights swapped --out o", &["swapped", "--effect-allele"]);
    directory.assert_fails_with("clump --geno g --gwas swapped --out o", &["swapped", "--effect-allele"]);
}

#[test]
fn score_distinguishes_indels_at_one_position_by_ref_and_alt() {
    let directory = TestDirectory::new();
    let lines = ["1 5 . A AA GT 0/1 1/1", "1 5 . AA A GT 0/0 0/1", "1 9 . A G,*,<NON_REF>,C GT 4/4 2/4"];
    write_vcf(&directory, "", &lines);
    directory.write("w", "CHR POS REF ALT W\n1 5 A AA 1\n1 5 AA A 10\n1 9 A C 100\n");
    directory.run("score --geno g.vcf --weights w --out o");
    assert_eq!(read_w_scores(&directory), [201.0, 112.0]);
    directory.write("w", "CHR POS A1 A2 W\n1 5 AA A 1\n1 9 C A 100\n");
    directory.run("score --geno g.vcf --weights w --min-overlap 0.5 --out o");
    assert_eq!(directory.read_text_column("o.unmatched.tsv", "REASON"), ["several_records"]);
}

#[test]
fn read_accepts_bcf_2_1_padding_and_rejects_reserved_types() {
    let directory = TestDirectory::new();
    let sites = [parse_variant("1 1 a A G", "021")];
    let (mut bytes, _) = bcf::encode_file(&sites, &to_dosage_matrix(&sites));
    let calls = bytes.windows(7).position(|field| field == [0x21, 2, 2, 4, 4, 2, 5]).unwrap();
    bytes[4] = 1;
    bytes[calls + 2] = 0x80;
    bytes[calls + 4] = 0x80;
    directory.write("g.bcf", &bytes);
    assert_eq!(read_default_matrix(directory.path("g.bcf")), create_matrix(&[&[0.0, 2.0, 1.0]]));
    bytes[calls] = 0x24;
    directory.write("g.bcf", &bytes);
    directory.write("w", "SNP A1 W\na G 1\n");
    directory.assert_fails_with("score --geno g.bcf --weights w --out o", &["g.bcf", "corrupt"]);
}

/// Scores two samples whose reference blocks cover 20 and 10 bases, at the last base of the shorter and the next.
fn score_blocks_with_lengths(convert: impl Fn(&TestDirectory) -> &'static str) {
    let directory = TestDirectory::new();
    let definitions = "##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">\n\
        ##FORMAT=<ID=LEN,Number=1,Type=Integer,Description=\"\">\n";
    write_vcf(&directory, definitions, &["1 100 . A <*> GT:LEN 0/0:20 0/0:10"]);
    directory.write("w", "CHR POS REF ALT A1 W\n1 109 A G A 1\n1 110 A G A 10\n");
    directory.run(&format!("score --geno {} --weights w --missing zero --out o", convert(&directory)));
    assert_eq!(read_w_scores(&directory), [22.0, 2.0]);
}

#[test]
fn score_uses_per_sample_len_without_end_in_vcf() {
    score_blocks_with_lengths(|_| "g.vcf");
}

#[test]
#[ignore = "needs bcftools"]
fn score_uses_per_sample_len_without_end_in_bcf() {
    score_blocks_with_lengths(|directory| {
        directory.run_reference_tool("bcftools", "view -Ob -o g.bcf g.vcf");
        "g.bcf"
    });
}

#[test]
fn score_accepts_psam_rows_longer_than_the_header() {
    let directory = TestDirectory::new();
    let sites = [parse_variant("1 1 a A G", "02")];
    pgen::write_fileset(&directory, "g", &sites, &to_dosage_matrix(&sites), 0x10, 1);
    directory.write("g.psam", "#FID IID SEX\nf a 1 A G\nf b 2\n");
    directory.write("w", "SNP A1 W\na G 1\n");
    directory.run("score --geno g --weights w --out o");
    assert_eq!(directory.read_text_column("o.scores.tsv", "IID"), ["a", "b"]);
}

#[test]
fn read_accepts_a_leading_skippable_zstd_frame() {
    let directory = TestDirectory::new();
    let sites = [parse_variant("1 1 a A G", "012")];
    let frame = zstd::encode_all(format_vcf(&sites).as_bytes(), 1).unwrap();
    directory.write("g.vcf.zst", [b"\x50\x2a\x4d\x18\x04\0\0\0size", &frame[..]].concat());
    assert_eq!(read_default_matrix(directory.path("g.vcf.zst")), to_dosage_matrix(&sites));
}
