//! Compares the readers with plink2 and bcftools, on public files of every format and on those tools' exports.

use genoscore::genotype::{CohortOptions, Field};
use genoscore::{Context, Error, FaultKind};
use rand::{RngExt, SeedableRng};

use crate::common::*;
use crate::writers::*;

fn read_public_matrix(name: &str) -> DosageMatrix {
    read_default_matrix(get_public_data_path(name))
}

#[track_caller]
fn run_plink2(directory: &TestDirectory, arguments: &str) {
    directory.run_reference_tool("plink2", arguments);
}

fn read_public_text(name: &str) -> String {
    std::fs::read_to_string(get_public_data_path(name)).unwrap()
}

/// Computes each allele's dosage, scaled to the diploid range, from the GT that bcftools prints.
fn read_calls_with_bcftools(directory: &TestDirectory, path: &str) -> DosageMatrix {
    let output =
        directory.build_command("bcftools", "query -f").args(["%ALT[ %GT]\\n", path]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut matrix = Vec::new();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let alternate_count = line.split(' ').next().unwrap().split(',').count();
        for allele in (usize::from(alternate_count == 1)..=alternate_count).map(|allele| allele.to_string()) {
            let parse_dosage = |call: &str| {
                let alleles = call.split(['/', '|']);
                let count = alleles.clone().filter(|&called| called == allele).count();
                (!call.contains('.')).then(|| 2.0 * count as f64 / alleles.count() as f64)
            };
            matrix.push(line.split(' ').skip(1).map(parse_dosage).collect());
        }
    }
    matrix
}

#[test]
#[ignore = "needs plink2, bcftools and the public data"]
fn read_matches_plink2_on_public_binary_files() {
    let directory = TestDirectory::new();
    for (option, prefix, suffix) in [
        ("--pfile", "pgen/mt_mixed_phase", "pgen"),
        ("--pfile", "pgen/all_ploidy", "pgen"),
        ("--pfile", "cohorts/regenie/example", "pgen"),
        ("--pfile", "cohorts/cineca_chr22/cineca_synthetic_subset", "pgen"),
        ("--bfile", "bed/smallmode0", "bed"),
        ("--bfile", "bed/some_missing", "bed"),
    ] {
        let modifier = if prefix.starts_with("pgen") { "vzs" } else { "" };
        let path = get_public_data_path(&format!("{prefix}.{suffix}"));
        let input = format!("{option} {} {modifier}", path.trim_end_matches(&format!(".{suffix}")));
        directory.run_reference_tool("plink2", &format!("{input} --no-psam-pheno --export vcf --out o"));
        assert_same_matrix(&read_default_matrix(path), &read_calls_with_bcftools(&directory, "o.vcf"), 0.0);
    }
    let bgen = get_public_data_path("cohorts/tiny1000g/phased/tiny1000G.bgen");
    let samples = get_public_data_path("cohorts/tiny1000g/phased/tiny1000G.sample");
    let arguments = format!("--bgen {bgen} ref-first --sample {samples} --export vcf --out o");
    directory.run_reference_tool("plink2", &arguments);
    assert_same_matrix(&read_default_matrix(bgen), &read_calls_with_bcftools(&directory, "o.vcf"), 0.0);
    assert_eq!(read_public_matrix("bed/small.bed").len(), 4);
    let path = get_public_data_path("bed/small_too_short.bed");
    let error = read_rows(path, CohortOptions::default(), &Context::default()).unwrap_err();
    assert!(error.to_string().contains("6 bytes"));
}

#[test]
#[ignore = "needs bcftools and the public data"]
fn read_matches_bcftools_on_public_vcf_and_bcf_files() {
    let directory = TestDirectory::new();
    for name in [
        "vcf/shapeit4/unphased.bcf",
        "cohorts/tiny1000g/tiny1000G.vcf.gz",
        "vcf/spec_passed/passed_ploidy_001.vcf",
    ] {
        let expected = read_calls_with_bcftools(&directory, &get_public_data_path(name));
        assert_same_matrix(&read_public_matrix(name), &expected, 1e-9);
    }
    let small = get_public_data_path("vcf/small.vcf");
    let text = read_public_text("vcf/small.vcf");
    let parse_row =
        |line: &str| line.split('\t').skip(9).map(|field| field.split(':').nth(1)?.parse().ok()).collect();
    let expected: DosageMatrix = text.lines().filter(|line| !line.starts_with('#')).map(parse_row).collect();
    assert_same_matrix(&read_default_matrix(&small), &expected, 1e-12);
    directory.run_reference_tool("bcftools", &format!("view -Ob -o small.bcf {small}"));
    for field in [Field::Ds, Field::Hds, Field::Gp] {
        for path in [directory.path("small.bcf"), small.clone().into()] {
            let options = CohortOptions { field: Some(field), ..CohortOptions::default() };
            assert_same_matrix(&read_matrix(path, options), &expected, 0.0021);
        }
    }
}

#[test]
#[ignore = "needs the public data"]
fn read_accepts_or_rejects_vcf_conformance_cases() {
    let rejected = [
        ("passed_fileformat_header_000", None, "no samples"),
        ("failed_body_no_newline_000", None, "no samples"),
        ("failed_body_pos_000", Some(4), "'.'"),
        ("failed_body_sample_000", Some(4), "sample 1 has '1/C'"),
        ("failed_body_sample_001", Some(4), "sample 1 has '0/3'"),
        ("failed_body_sample_002", Some(4), "sample 1 has '0.000'"),
        ("failed_fileformat_000", Some(1), "##fileformat"),
        ("failed_header_000", Some(2), "#CHROM"),
    ];
    let directories = ["vcf/spec_passed", "vcf/spec_failed"].map(get_public_data_path);
    for entry in directories.into_iter().flat_map(|path| std::fs::read_dir(path).unwrap()) {
        let path = entry.unwrap().path();
        let mut options = CohortOptions::default();
        options.call_filter.keep_filtered = true;
        let case = rejected.iter().find(|(name, ..)| path.file_stem().unwrap() == *name);
        match (read_rows(&path, options, &Context::default()), case) {
            (Ok(rows), None) => assert!(!rows.is_empty(), "{path:?}"),
            (Err(Error::Input { line, fault, .. }), Some(&(_, expected_line, value))) => {
                assert_eq!((line, fault.kind), (expected_line, FaultKind::InvalidInput), "{path:?}");
                assert!(fault.to_string().contains(value), "{path:?}: {fault}");
            }
            (result, _) => panic!("{path:?}: {result:?}"),
        }
    }
}

#[test]
#[ignore = "needs bcftools and the public data"]
fn read_matches_the_text_forms_of_public_bgen_files() {
    let parse_numbers = |line: &str| -> Vec<f64> {
        line.split_whitespace().skip(6).map(|number| number.parse().unwrap()).collect()
    };
    let compute_dosage = |p: &[f64]| (p.iter().sum::<f64>() > 0.0).then(|| p[1] + 2.0 * p[2]);
    let parse_triples = |line: &str| parse_numbers(line).chunks(3).map(compute_dosage).collect();
    let expected: DosageMatrix = read_public_text("bgen/example.gen").lines().map(parse_triples).collect();
    for (name, bits) in [
        ("1bits", 1),
        ("3bits", 3),
        ("8bits", 8),
        ("10bits", 10),
        ("16bits", 16),
        ("16bits.zstd", 16),
        ("23bits", 23),
        ("32bits", 32),
        ("v11", 15),
    ] {
        let sample_files = vec![get_public_data_path("bgen/example.sample").into()];
        let options = CohortOptions { sample_files, ..CohortOptions::default() };
        let actual = read_matrix(get_public_data_path(&format!("bgen/example.{name}.bgen")), options);
        assert_same_matrix(&actual, &expected, 2.0 / (2f64.powi(bits) - 1.0) + 1e-4);
    }
    let parse_pairs =
        |line: &str| parse_numbers(line).chunks(2).map(|pair| Some(pair[0] + pair[1])).collect();
    let expected = read_public_text("bgen/haplotypes.haps").lines().map(parse_pairs).collect();
    assert_same_matrix(&read_public_matrix("bgen/haplotypes.bgen"), &expected, 0.0);
    let complex = read_calls_with_bcftools(&TestDirectory::new(), &get_public_data_path("bgen/complex.vcf"));
    for name in ["complex.bgen", "complex.23bits.bgen", "complex.vcf"] {
        assert_same_matrix(&read_public_matrix(&format!("bgen/{name}")), &complex, 1e-9);
    }
}

#[test]
#[ignore = "needs the public data"]
fn score_agrees_across_formats_of_public_cohorts() {
    let directory = TestDirectory::new();
    let compute_scores = |geno: &str, weights: &str| {
        let inputs = format!("--geno {} --weights {weights}", get_public_data_path(geno));
        directory.run(&format!("score {inputs} --min-overlap 0 --allow-missing-chr --out o"));
        directory.read_numeric_column("o.scores.tsv", &directory.read_text_column("o.match.tsv", "SCORE")[0])
    };
    let with_sample_file =
        format!("w --sample {}", get_public_data_path("cohorts/regenie/example_3chr.sample"));
    for (bed, name, arguments) in [
        ("example", "example.pgen", "w"),
        ("example", "example.bgen", "w"),
        ("example_3chr", "example_3chr_zstd.bgen", &with_sample_file),
    ] {
        let mut weights = "SNP A1 W\n".to_owned();
        for (index, line) in
            read_public_text(&format!("cohorts/regenie/{bed}.bim")).lines().enumerate().step_by(9)
        {
            let fields = Vec::from_iter(line.split('\t'));
            weights += &format!("{} {} {}\n", fields[1], fields[4 + index % 2], index % 7);
        }
        directory.write("w", weights);
        let expected = compute_scores(&format!("cohorts/regenie/{bed}.bed"), "w");
        assert_close(&compute_scores(&format!("cohorts/regenie/{name}"), arguments), &expected, 1e-4);
    }
    // On X, the last sample's calls in these BGEN files differ from the VCF's. plink2 reads them likewise.
    let height = get_public_data_path("scorefiles/PGS001229_hmPOS_GRCh38.txt.gz") + " --chr 1-22";
    let expected = compute_scores("cohorts/tiny1000g/tiny1000G.vcf.gz", &height);
    for name in ["phased", "unphased"] {
        let actual = compute_scores(&format!("cohorts/tiny1000g/{name}/tiny1000G.bgen"), &height);
        assert_close(&actual, &expected, 1e-6);
    }
}

#[test]
#[ignore = "needs plink2"]
fn read_splits_multiallelic_pgen_records_like_vcf() {
    let directory = TestDirectory::new();
    let mut random = Random::seed_from_u64(1);
    let mut text = format_vcf_header(&generate_sample_names(300));
    for (index, alternates) in ["C,G", "C,G,T", "C,G,T,AA,AC,AG"].repeat(2).iter().enumerate() {
        // Rare later alleles are stored as difflists, and common ones as bit arrays.
        let later_rate = if index < 3 { 0.01 } else { 0.5 };
        let mut draw_allele = || {
            let max_allele = if random.random_bool(later_rate) { alternates.split(',').count() } else { 1 };
            random.random_range(0..=max_allele)
        };
        let calls: String = (0..300).map(|_| format!("\t{}/{}", draw_allele(), draw_allele())).collect();
        text += &format!("1\t{}\t.\tA\t{alternates}\t.\t.\t.\tGT{calls}\n", index + 1);
    }
    directory.write("g.vcf", text);
    run_plink2(&directory, "--vcf g.vcf --make-pgen --out g");
    assert_eq!(read_default_matrix(directory.path("g.pgen")), read_default_matrix(directory.path("g.vcf")));
}

/// At 256 samples, the sample indices of a difflist grow to two bytes.
#[test]
#[ignore = "needs plink2"]
fn read_accepts_every_plink2_export() {
    for sample_count in [255, 256, 257, 3000] {
        let directory = TestDirectory::new();
        let (sites, matrix) = generate_cohort(sample_count as u64, sample_count, 90, 0.03);
        let stored = pgen::write_fileset(&directory, "input", &sites, &matrix, 0x03, 1);
        run_plink2(&directory, "--pfile input vzs --export vcf vcf-dosage=DS-force --out input");
        directory.write("input.vcf", directory.read("input.vcf").replace("0/1:1\t", "1|0:1\t"));
        run_plink2(&directory, "--vcf input.vcf dosage=DS --make-pgen --out plink2");
        assert_same_matrix(&read_default_matrix(directory.path("plink2.pgen")), &stored, 0.0);
        for (export, name) in [
            ("bgen-1.1", "bgen"),
            ("bgen-1.2 bits=8", "bgen"),
            ("bgen-1.3", "bgen"),
            ("vcf vcf-dosage=DS", "vcf"),
            ("bcf vcf-dosage=DS", "bcf"),
            ("vcf vcf-dosage=GP", "vcf"),
        ] {
            let order = if name == "bgen" { "ref-first" } else { "" };
            run_plink2(&directory, &format!("--pfile plink2 --export {export} {order} --out o"));
            let tolerance = if export.ends_with('8') { 0.004 } else { 1e-4 };
            assert_same_matrix(
                &read_default_matrix(directory.path(&format!("o.{name}"))),
                &stored,
                tolerance,
            );
        }
    }
}

#[test]
#[ignore = "needs plink2"]
fn sscore_of_dosages_matches_plink2() {
    let directory = TestDirectory::new();
    let (sites, matrix) = generate_cohort(3, 300, 40, 0.3);
    pgen::write_fileset(&directory, "g", &sites, &matrix, 0x03, 1);
    let format_row = |index: usize| format!("rs{index} {} {}\n", ["G", "A"][index % 2], index as f64 - 19.5);
    directory.write("w", "SNP A1 w\n".to_owned() + &String::from_iter((0..40).map(format_row)));
    directory.run("score --pfile g --weights w --format sscore --out actual");
    // plink2 exports this .pgen, but crashes on scoring it.
    run_plink2(&directory, "--pfile g vzs --export vcf vcf-dosage=DS-force --out g");
    run_plink2(&directory, "--vcf g.vcf dosage=DS --score w header-read cols=+scoresums --out expected");
    for column in ["ALLELE_CT", "NAMED_ALLELE_DOSAGE_SUM", "w_AVG", "w_SUM"] {
        let expected = directory.read_numeric_column("expected.sscore", column);
        assert_close(&directory.read_numeric_column("actual.sscore", column), &expected, 1e-3);
    }
}
