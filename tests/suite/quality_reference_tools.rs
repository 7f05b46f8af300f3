//! Compares `qc` and the quality filters with plink2 and plink1.9.

#![cfg(feature = "cli")]

use std::collections::HashMap;
use std::fmt::Write;

use rand::{RngExt, SeedableRng};

use crate::common::*;

const SAMPLE_COUNT: usize = 1500;

/// Writes every kind of chromosome, sex and status, with inbreeding and unequal missing rates. PLINK cannot
/// store both dosages and several ALT alleles, so the cohort has one or the other.
fn write_cohort(directory: &TestDirectory, has_dosages: bool) {
    let random = &mut Random::seed_from_u64(5);
    let names = generate_sample_names(SAMPLE_COUNT);
    let mut psam = "#IID\tSEX\tSTATUS\n".to_owned();
    let get_sex = |sample: usize| if sample.is_multiple_of(31) { "NA" } else { ["1", "2"][sample % 2] };
    for (sample, name) in names.iter().enumerate() {
        let status = ["2", "1", "1", "2", "1", "1", "NA"][sample % 7];
        writeln!(psam, "{name}\t{}\t{status}", get_sex(sample)).unwrap();
    }
    let header = "##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"Dosage\">\n#CHROM";
    let mut vcf = format_vcf_header(&names).replace("#CHROM", header);
    for index in 0..400 {
        let chrom = ["1", "1", "2", "2", "X", "X", "Y", "XY", "MT", "MT"][index / 40];
        let is_multiallelic = !has_dosages && index % 5 == 4;
        let is_dosage = has_dosages && index % 3 > 0 && index < 160;
        let alternate = if is_multiallelic { "G,T" } else { "G" };
        let format = if is_dosage { "DS" } else { "GT" };
        write!(vcf, "{chrom}\t{}\tv{index}\tA\t{alternate}\t.\t.\t.\t{format}", 5_000_000 + index).unwrap();
        let frequency = [0.02, 0.1, 0.5, 0.9][random.random_range(0..4)];
        let inbreeding = [0.0, 0.0, 0.08, 0.5][random.random_range(0..4)];
        let missing_rate = random.random_range(0.0..0.05);
        let uncertainty = random.random_range(0.0..0.5);
        for sample in 0..SAMPLE_COUNT {
            let [first, second] = [(); 2].map(|()| {
                u8::from(random.random_bool(frequency))
                    * random.random_range(1..=1 + u8::from(is_multiallelic))
            });
            let is_haploid = matches!((chrom, get_sex(sample)), ("X", "1") | ("Y" | "MT", _));
            let haploid_homozygosity = 1.0 - f64::from(index % 2 == 1) * 0.01;
            let is_same = random.random_bool(if is_haploid { haploid_homozygosity } else { inbreeding });
            let second = if is_same { first } else { second };
            if random.random_bool(missing_rate * [1.0, 1.0, 1.0, 3.0, 1.0, 1.0, 1.0][sample % 7]) {
                vcf += if is_dosage { "\t." } else { "\t./." };
            } else if is_dosage {
                // Multiples of 1/64 are exact in a pgen.
                let shrink = uncertainty * f64::from(random.random_bool(0.6));
                let dosage = f64::from(first + second) * (1.0 - shrink) + 2.0 * frequency * shrink;
                write!(vcf, "\t{}", (dosage * 64.0).round() / 64.0).unwrap();
            } else {
                write!(vcf, "\t{first}/{second}").unwrap();
            }
        }
        vcf.push('\n');
    }
    directory.write("in.vcf", vcf);
    directory.write("in.psam", psam);
    let field = if has_dosages { "dosage=DS" } else { "" };
    directory
        .run_reference_tool("plink2", &format!("--vcf in.vcf {field} --psam in.psam --make-pgen --out g"));
}

/// Reads `column` by the ID in the column `key`. Of several rows with one ID, the minimum value is kept.
fn read_column_by_id(
    directory: &TestDirectory,
    table: &str,
    key: &str,
    column: &str,
) -> HashMap<String, f64> {
    let mut values = HashMap::new();
    let ids = directory.read_text_column(table, key);
    for (id, text) in ids.into_iter().zip(directory.read_text_column(table, column)) {
        for (index, field) in text.split(',').enumerate() {
            let value = values.entry(format!("{id}/{index}")).or_insert(f64::NAN);
            *value = value.min(field.parse().unwrap_or(f64::NAN));
        }
    }
    values
}

#[track_caller]
fn assert_values_agree(
    actual: &HashMap<String, f64>,
    expected: &HashMap<String, f64>,
    tolerance: f64,
    label: &str,
) {
    assert!(expected.len() >= 80, "{label}");
    for (id, expected) in expected {
        let is_close = (actual[id] - expected).abs() <= tolerance * expected.abs() + 1e-300
            || (actual[id].is_nan() && expected.is_nan());
        assert!(is_close, "{label} of {id}: {} is not {expected}", actual[id]);
    }
}

#[test]
#[ignore = "needs plink2"]
fn qc_metrics_match_plink2() {
    for has_dosages in [false, true] {
        let directory = TestDirectory::new();
        write_cohort(&directory, has_dosages);
        let columns =
            "--freq cols=+machr2 --missing vcols=+fmissdosage scols=+nmissdosage --hardy --het cols=+het";
        directory.run_reference_tool("plink2", &format!("--pfile g {columns} --out p"));
        for geno in ["g", "in.vcf --sample in.psam"] {
            directory.run(&format!("qc --geno {geno} --inbreeding --out o"));
            for [key, table, column, plink_table, plink_column] in [
                ["ID", "o.afreq", "ALT_FREQS", "p.afreq", "ALT_FREQS"],
                ["ID", "o.afreq", "OBS_CT", "p.afreq", "OBS_CT"],
                ["ID", "o.variants.tsv", "INFO", "p.afreq", "MACH_R2"],
                ["ID", "o.variants.tsv", "F_MISS", "p.vmiss", "F_MISS_DOSAGE"],
                ["ID", "o.variants.tsv", "HWE_P", "p.hardy", "P"],
                ["ID", "o.variants.tsv", "HWE_P", "p.hardy.x", "P"],
                ["IID", "o.samples.tsv", "N_MISSING", "p.smiss", "MISSING_DOSAGE_CT"],
                ["IID", "o.samples.tsv", "N_VARIANTS", "p.smiss", "OBS_CT"],
                ["IID", "o.samples.tsv", "N_HET", "p.het", "O(HET)"],
                ["IID", "o.samples.tsv", "N_DIPLOID", "p.het", "OBS_CT"],
                ["IID", "o.samples.tsv", "F", "p.het", "F"],
            ] {
                let label = format!("{plink_column} of {plink_table}, from {geno}");
                let actual = read_column_by_id(&directory, table, key, column);
                let expected =
                    read_column_by_id(&directory, plink_table, &key.replace("IID", "#IID"), plink_column);
                assert_values_agree(&actual, &expected, 2e-5, &label);
            }
        }
    }
}

#[test]
#[ignore = "needs plink2"]
fn qc_filters_match_plink2_and_plink2_reads_outputs() {
    for has_dosages in [false, true] {
        let directory = TestDirectory::new();
        write_cohort(&directory, has_dosages);
        directory
            .run("qc --geno g --mind 0.05 --max-missing 0.04 --hwe 1e-4 --maf 0.05 --min-info 0.8 --out o");
        let filters = "--mind 0.05 dosage --geno 0.04 dosage --hwe 1e-4 --maf 0.05 --mach-r2-filter 0.8";
        for options in [filters, "--keep o.keep --extract o.extract"] {
            let arguments = format!("--pfile g {options} --write-snplist --write-samples --out p");
            directory.run_reference_tool("plink2", &arguments);
            assert_eq!(directory.read("p.snplist"), directory.read("o.extract"));
            let read_ids = |table| directory.read_text_column(table, "#IID");
            assert_eq!(read_ids("p.id"), read_ids("o.keep"));
        }
        assert!((20..300).contains(&directory.read("o.extract").lines().count()));
        assert!((1000..1450).contains(&directory.read("o.keep").lines().count()));

        directory.run("qc --geno g --out o");
        directory.write("few", "#IID\nS1\nS2\nS3\n");
        directory.run_reference_tool("plink2", "--pfile g --het --out all");
        directory.run_reference_tool("plink2", "--pfile g --keep few --read-freq o.afreq --het --out few");
        assert!(directory.read("few.log").contains("for 400 variants loaded"));
        let expected = directory.read_numeric_column("all.het", "E(HOM)");
        assert_close(&directory.read_numeric_column("few.het", "E(HOM)"), &expected[1..4], 1e-3);
    }
}

#[test]
#[ignore = "needs plink2 and plink1.9"]
fn qc_differential_missingness_matches_plink1() {
    let directory = TestDirectory::new();
    write_cohort(&directory, true);
    // PLINK 1.9 counts a haploid sample's heterozygous call as missing, so such calls are made missing for
    // both.
    directory.run_reference_tool("plink2", "--pfile g --make-bed --out mixed");
    directory
        .run_reference_tool("plink1.9", "--bfile mixed --allow-no-sex --set-hh-missing --make-bed --out b");
    directory.run_reference_tool("plink1.9", "--bfile b --allow-no-sex --test-missing --out p");
    directory.run("qc --bfile b --out o");
    for (column, plink_column) in
        [("F_MISS_CASES", "F_MISS_A"), ("F_MISS_CONTROLS", "F_MISS_U"), ("MISS_DIFF_P", "P")]
    {
        let actual = read_column_by_id(&directory, "o.variants.tsv", "ID", column);
        let expected = read_column_by_id(&directory, "p.missing", "SNP", plink_column);
        assert_values_agree(&actual, &expected, 6e-4, column);
    }
}
