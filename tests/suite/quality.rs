//! Compares the metrics of `qc` with naive loops, and the quality filters with the lists that `qc` writes.

#![cfg(feature = "cli")]

use std::io::Write;
use std::process::Stdio;

use genoscore::SimdLevel;

use crate::common::*;
use crate::writers::*;

const OUTPUT_SUFFIXES: [&str; 5] = ["variants.tsv", "samples.tsv", "afreq", "extract", "keep"];

#[track_caller]
fn assert_column(directory: &TestDirectory, table: &str, column: &str, expected: impl Iterator<Item = f64>) {
    let actual = directory.read_numeric_column(table, column);
    let expected = Vec::from_iter(expected);
    assert_eq!(actual.len(), expected.len());
    for (row, (actual, expected)) in actual.into_iter().zip(expected).enumerate() {
        let is_close = (actual - expected).abs() <= 1e-5 * expected.abs() + 1e-7
            || (actual.is_nan() && !expected.is_finite());
        assert!(is_close, "{column}, row {row}: {actual} is not {expected}");
    }
}

fn to_hard_call(dosage: &Option<f64>) -> Option<f64> {
    dosage.filter(|dosage| (dosage - dosage.round()).abs() <= 0.1 + 1e-12).map(f64::round)
}

fn count_matching<T>(items: impl IntoIterator<Item = T>, predicate: impl Fn(&T) -> bool) -> f64 {
    items.into_iter().filter(predicate).count() as f64
}

/// Compares the outputs under the prefix `o` with naive loops over diploid dosages.
fn assert_matches_naive_metrics(directory: &TestDirectory, matrix: &DosageMatrix, compares_hard_calls: bool) {
    type Row = [Option<f64>];
    let assert_variants = |table: &str, column: &str, compute_value: &dyn Fn(&Row) -> f64| {
        assert_column(directory, table, column, matrix.iter().map(|row| compute_value(row)));
    };
    let assert_samples = |column: &str, compute_value: &dyn Fn(usize) -> f64| {
        assert_column(directory, "o.samples.tsv", column, (0..matrix[0].len()).map(compute_value));
    };
    let list_called = |row: &Row| Vec::from_iter(row.iter().flatten().copied());
    let get_frequency = |row: &Row| compute_mean(&list_called(row)) / 2.0;
    let get_heterozygosity = |row: &Row| 2.0 * get_frequency(row) * (1.0 - get_frequency(row));
    let get_variance = |row: &Row| {
        let mean = 2.0 * get_frequency(row);
        compute_mean(&Vec::from_iter(list_called(row).iter().map(|x| (x - mean).powi(2))))
    };
    let table = "o.variants.tsv";
    assert_variants("o.afreq", "ALT_FREQS", &get_frequency);
    assert_variants("o.afreq", "OBS_CT", &|row| 2.0 * list_called(row).len() as f64);
    assert_variants(table, "MAF", &|row| 0.5 - (get_frequency(row) - 0.5).abs());
    assert_variants(table, "F_MISS", &|row| count_matching(row, |x| x.is_none()) / row.len() as f64);
    assert_variants(table, "INFO", &|row| get_variance(row) / get_heterozygosity(row));
    assert_samples("N_MISSING", &|sample| count_matching(matrix, |row| row[sample].is_none()));
    if compares_hard_calls {
        for (column, dosage) in [("N_HOM_REF", 0.0), ("N_HET", 1.0), ("N_HOM_ALT", 2.0)] {
            assert_variants(table, column, &|row| count_matching(row, |x| to_hard_call(x) == Some(dosage)));
        }
        let expected = Vec::from_iter(matrix.iter().map(|row| get_heterozygosity(row)));
        let has_call = |row: usize, sample: usize| to_hard_call(&matrix[row][sample]).is_some();
        let iter_called = |sample| (0..matrix.len()).filter(move |&row| has_call(row, sample));
        let count_hets =
            |sample: usize| count_matching(matrix, |row| to_hard_call(&row[sample]) == Some(1.0));
        let sum_expected = |sample| iter_called(sample).map(|row| expected[row]).sum::<f64>();
        assert_samples("HET", &|sample| count_hets(sample) / iter_called(sample).count() as f64);
        assert_samples("F", &|sample| 1.0 - count_hets(sample) / sum_expected(sample));
    }
}

#[track_caller]
fn assert_scores(directory: &TestDirectory, prefix: &str, expected: &[f64]) {
    assert_close(&directory.read_numeric_column(&format!("{prefix}.scores.tsv"), "w"), expected, 1e-4);
}

fn read_outputs(directory: &TestDirectory, prefix: &str) -> [String; 5] {
    OUTPUT_SUFFIXES.map(|suffix| directory.read(&format!("{prefix}.{suffix}")))
}

#[test]
fn qc_hard_calls_match_naive_metrics_at_every_simd_level() {
    for (sample_count, variant_count) in
        [(1, 40), (255, 17), (256, 33), (257, 700), (512, 16), (769, 300), (1600, 1100)]
    {
        let directory = TestDirectory::new();
        let sites = generate_variants(sample_count as u64, sample_count, variant_count, 0.1);
        directory.write_bed("g", &sites);
        directory.run("qc --geno g --inbreeding --threads 1 --out o");
        assert_matches_naive_metrics(&directory, &to_dosage_matrix(&sites), true);
        for level in SimdLevel::detect_all() {
            let mut command =
                directory.build_genoscore_command("qc --geno g --inbreeding --threads 3 --out other");
            run_command(command.env(SimdLevel::ENVIRONMENT_VARIABLE, level.name())).assert_success();
            assert!(read_outputs(&directory, "o") == read_outputs(&directory, "other"), "{}", level.name());
        }
    }
}

#[test]
fn qc_sample_counts_do_not_overflow() {
    let directory = TestDirectory::new();
    let sites = vec![parse_variant("1 1 . A G", "1.021."); 70_000];
    directory.write_bed("g", &sites);
    directory.run("qc --geno g --threads 1 --out o");
    assert_eq!(directory.read_numeric_column("o.samples.tsv", "N_HET"), [7e4, 0.0, 0.0, 0.0, 7e4, 0.0]);
    assert_eq!(directory.read_numeric_column("o.samples.tsv", "N_MISSING"), [0.0, 7e4, 0.0, 0.0, 0.0, 7e4]);
}

#[test]
fn qc_dosages_match_naive_metrics_in_every_format() {
    for format in 0..FORMAT_COUNT {
        let directory = TestDirectory::new();
        let (sites, matrix) = generate_cohort(format as u64, 300, 60, 0.3);
        let (name, stored) = write_format(&directory, format, 6, &sites, &matrix);
        directory
            .write("ids", String::from_iter((0..300).map(|index| format!("S{index} S{index} 0 0 0 -9\n"))));
        let qc = format!("qc --geno {name} --sample ids --inbreeding");
        directory.run(&format!("{qc} --out o"));
        // BCF's rounding to f32 can move a dosage across the hard-call threshold of 0.1.
        assert_matches_naive_metrics(&directory, &stored, !name.ends_with("bcf"));
        let mut command = directory.build_genoscore_command(&format!("{qc} --threads 5 --out other"));
        run_command(command.env(SimdLevel::ENVIRONMENT_VARIABLE, "portable")).assert_success();
        assert!(read_outputs(&directory, "o") == read_outputs(&directory, "other"), "{name}");
    }
}

fn write_vcf(directory: &TestDirectory, sample_count: usize, lines: &[&str]) {
    let lines: String = lines.iter().map(|line| line.replace(' ', "\t") + "\n").collect();
    directory.write("g.vcf", format_vcf_header(&generate_sample_names(sample_count)) + &lines);
}

/// The expected values are those that PLINK 2 printed for these genotypes.
#[test]
fn qc_sex_chromosomes_and_multiallelic_records_match_plink() {
    let directory = TestDirectory::new();
    let calls = "A G . . . GT 0/0 0/1 1/1 ./. 0/1 1/1 0/0 0/1 ./.";
    let lines = [
        "1 4 several A G,T . . . GT 0/0 0/1 1/2 2/2 0/2 ./. 0/0 0/1 1/1",
        "X 5000001 x A G . . . GT 0/0 1/1 1/1 1/1 0/1 0/1 0/0 1/1 0/0",
        &format!("Y 1 y {calls}"),
        &format!("MT 1 mt {calls}"),
    ];
    write_vcf(&directory, 9, &lines);
    let sexes = (0..).zip("111122200".chars()).map(|(index, sex)| format!("S{index} {sex}\n"));
    directory.write("g.psam", "#IID SEX\n".to_owned() + &sexes.collect::<String>());
    directory.run("qc --geno g.vcf --sample g.psam --out o");
    assert_eq!(directory.read_text_column("o.afreq", "ALT_FREQS"), ["0.3125,0.25", "0.5", "0.5", "0.5"]);
    assert_eq!(directory.read_text_column("o.afreq", "OBS_CT"), ["16", "14", "3", "7"]);
    assert_eq!(directory.read_text_column("o.variants.tsv", "F_MISS"), ["0.111111", "0", "0.25", "0.222222"]);
    assert_eq!(directory.read_text_column("o.variants.tsv", "HWE_P"), ["0.384615", "0.714286", "NA", "NA"]);
    assert_eq!(directory.read_text_column("o.variants.tsv", "INFO"), ["1.22892", "NA", "0.666667", "NA"]);
    assert_eq!(directory.read_text_column("o.samples.tsv", "N_VARIANTS").concat(), "444433333");
    assert_eq!(directory.read_text_column("o.samples.tsv", "N_MISSING").concat(), "000201001");
    assert_eq!(directory.read_text_column("o.samples.tsv", "N_HET").concat(), "011010010");

    assert!(directory.run("qc --geno g.vcf --out o").contains("2 variants on X or Y"));
    write_vcf(&directory, 7, &["X 5000001 x A G . . . GT 0 1 1 1 0/1 0/1 0/0"]);
    directory.run("qc --geno g.vcf --out o");
    assert_eq!(directory.read_text_column("o.afreq", "OBS_CT"), ["10"]);
    assert_eq!(directory.read_text_column("o.variants.tsv", "HWE_P"), ["0.714286"]);
}

#[test]
fn qc_compares_missingness_of_cases_and_controls() {
    let directory = TestDirectory::new();
    directory
        .write_bed("g", &[parse_variant("1 1 a A G", "...01.12."), parse_variant("1 2 b A G", "012012012")]);
    let status = ["2", "2", "2", "2", "1", "1", "1", "1", "-9"];
    let fam = (0..).zip(status).map(|(index, status)| format!("S{index} S{index} 0 0 0 {status}\n"));
    directory.run("qc --geno g --out o");
    assert!(!directory.read("o.variants.tsv").contains("MISS_DIFF_P"));
    directory.assert_fails_with("qc --geno g --pheno g.fam --out o", &["g.fam"]);
    directory.write("g.fam", fam.collect::<String>());
    directory.run("qc --geno g --out o");
    assert_eq!(directory.read_numeric_column("o.variants.tsv", "F_MISS_CASES"), [0.75, 0.0]);
    assert_eq!(directory.read_numeric_column("o.variants.tsv", "F_MISS_CONTROLS"), [0.25, 0.0]);
    // Fisher's exact test of the table (3, 1; 1, 3) gives 34/70.
    assert_eq!(directory.read_text_column("o.variants.tsv", "MISS_DIFF_P"), ["0.485714", "1"]);
    directory.run("qc --geno g --mind 0.2 --out o");
    assert_eq!(directory.read_numeric_column("o.variants.tsv", "F_MISS_CASES"), [0.0, 0.0]);
}

const FILTERS: &str = "--mind 0.12 --max-missing 0.1 --hwe 0.05 --maf 0.03 --min-info 0.9";

/// A cohort in which each filter removes something, with weights, a GWAS and a phenotype.
fn create_low_quality_cohort(directory: &TestDirectory) -> (Vec<TestVariant>, DosageMatrix) {
    let (mut sites, mut matrix) = generate_cohort(3, 200, 150, 0.4);
    for (site, row) in sites.iter_mut().zip(&mut matrix).step_by(4) {
        for sample in (0..200).step_by(8) {
            site.calls[sample] = None;
            row[sample] = None;
        }
    }
    let mut weights = "SNP A1 A2 W\n".to_owned();
    let mut gwas = "SNP A1 A2 BETA P\n".to_owned();
    for (index, TestVariant { id, .. }) in sites.iter().enumerate() {
        weights += &format!("{id} G A {}\n", index % 7 + 1);
        gwas += &format!("{id} G A 0.{} 0.00{}\n", index % 9 + 1, index + 1);
    }
    directory.write("w", weights);
    directory.write("gwas", gwas);
    let phenotypes = (0..200).map(|index| format!("S{index} {}\n", index * 37 % 101));
    directory.write("pheno", "IID Y\n".to_owned() + &phenotypes.collect::<String>());
    (sites, matrix)
}

#[test]
fn quality_filters_equal_qc_lists_in_every_command() {
    let directory = TestDirectory::new();
    let (sites, matrix) = create_low_quality_cohort(&directory);
    directory.write_bed("b", &sites);
    let names = [0, 4, 7].map(|format| write_format(&directory, format, 2, &sites, &matrix).0);
    for name in names.into_iter().chain(["b"]) {
        directory.run(&format!("qc --geno {name} {FILTERS} --out q"));
        let filter_column = directory.read_text_column("q.variants.tsv", "FILTER");
        let commands = [
            ("score --weights w", &["scores.tsv", "match.tsv", "samples.tsv"][..]),
            ("clump --gwas gwas", &["clumps.tsv"]),
            ("gwas --pheno pheno", &["gwas.tsv"]),
            ("grid --gwas gwas --pheno pheno --bootstrap 0", &["grid.tsv", "scores.tsv"]),
        ];
        for (command, tables) in commands {
            let stderr = directory.run(&format!("{command} --geno {name} {FILTERS} --out direct"));
            directory.run(&format!("{command} --geno {name} --keep q.keep --extract q.extract --out listed"));
            for table in tables {
                let read_table = |prefix: &str| directory.read(&format!("{prefix}.{table}"));
                assert_eq!(read_table("direct"), read_table("listed"), "{name}");
            }
            let record: serde_json::Value = serde_json::from_str(&directory.read("direct.run.json")).unwrap();
            assert_eq!(record["filters"]["mind"]["removed"], 201 - directory.read("q.keep").lines().count());
            for filter in ["max-missing", "hwe", "maf", "min-info"] {
                let removed_count = filter_column.iter().filter(|value| *value == filter).count();
                let clause = format!("{removed_count} by --{filter}");
                assert!(removed_count > 0 && stderr.contains(&clause), "{name} {filter}: {stderr}");
                assert_eq!(record["filters"][filter.replace('-', "_")]["removed"], removed_count);
            }
            assert!(!directory.read("listed.run.json").contains("\"filters\""));
        }
    }
}

#[test]
fn qc_measures_variants_on_samples_that_pass_mind() {
    let directory = TestDirectory::new();
    let (sites, _) = create_low_quality_cohort(&directory);
    directory.write_bed("g", &sites);
    directory.write("some", (20..200).rev().map(|index| format!("S{index}\n")).collect::<String>());
    directory.run("qc --geno g --keep some --mind 0.12 --out o");
    let matrix = to_dosage_matrix(&sites);
    let passing_samples: Vec<usize> =
        (20..200).filter(|&index| count_matching(&matrix, |row| row[index].is_none()) <= 18.0).collect();
    assert!(passing_samples.len() < 170 && directory.read_text_column("o.samples.tsv", "IID").len() == 180);
    let expected = Vec::from_iter(passing_samples.iter().map(|index| format!("S{index}")));
    assert_eq!(directory.read_text_column("o.keep", "IID"), expected);
    let missing = matrix.iter().map(|row| count_matching(&passing_samples, |&&index| row[index].is_none()));
    assert_column(&directory, "o.variants.tsv", "N_MISSING", missing);
    directory.assert_fails_with("qc --geno g --mind 0 --out o", &["--mind", "200 samples"]);
    let command = "score --geno g --weights w --maf 0.5 --hwe 1 --max-missing 0 --out s";
    directory.assert_fails_with(command, &["filter on quality"]);
}

#[test]
fn merge_of_filtered_shards_equals_unsharded_run() {
    let directory = TestDirectory::new();
    let (sites, _) = create_low_quality_cohort(&directory);
    directory.write_bed("g", &sites);
    let score = format!("score --geno g --weights w {FILTERS}");
    directory.run(&format!("{score} --out unsharded"));
    for shard in 1..=2 {
        directory.run(&format!("{score} --shard {shard}/2 --partial --out p{shard}"));
    }
    directory.run("merge p1.partial p2.partial --out merged");
    assert_scores(&directory, "merged", &directory.read_numeric_column("unsharded.scores.tsv", "w"));
    assert_eq!(directory.read("merged.match.tsv"), directory.read("unsharded.match.tsv"));
    directory.run(&format!("{} --shard 2/2 --partial --out p2", score.replace("0.03", "0.04")));
    directory.assert_fails_with("merge p1.partial p2.partial --out merged", &["--maf"]);
}

/// Runs `arguments` with the file `name` written to a pipe on standard input.
fn run_with_stdin(directory: &TestDirectory, arguments: &str, name: &str) -> ProcessOutput {
    let mut command = directory.build_genoscore_command(arguments);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&directory.read_bytes(name)).unwrap();
    let output = child.wait_with_output().unwrap();
    ProcessOutput { status: output.status.code(), stderr: String::from_utf8_lossy_owned(output.stderr) }
}

#[test]
fn quality_filters_on_stdin_equal_those_on_file() {
    let directory = TestDirectory::new();
    let (sites, matrix) = create_low_quality_cohort(&directory);
    for format in 0..4 {
        let name = write_format(&directory, format, 2, &sites, &matrix).0;
        for filters in [FILTERS, "--maf 0.03"] {
            directory.run(&format!("qc --geno {name} {filters} --out o"));
            run_with_stdin(&directory, &format!("qc --geno - {filters} --out p"), name).assert_success();
            assert!(read_outputs(&directory, "o") == read_outputs(&directory, "p"));
            let score = format!("score --weights w {filters}");
            directory.run(&format!("{score} --geno {name} --out so"));
            run_with_stdin(&directory, &format!("{score} --geno - --out sp"), name).assert_success();
            assert_eq!(directory.read("so.scores.tsv"), directory.read("sp.scores.tsv"));
        }
    }
    write_vcf(&directory, 2, &["1 1 a A G . . . GT 0/1 0/7"]);
    run_with_stdin(&directory, "qc --geno - --mind 0.1 --out p", "g.vcf")
        .assert_failure(&["standard input, line 3"]);
    assert!(!directory.list_files().iter().any(|name| name.starts_with('.')));
}

#[test]
fn qc_filters_entire_records_and_lists_variants_without_ids() {
    let directory = TestDirectory::new();
    let lines = [
        "1 10 . A G,C . . . GT 0/1 1/1 0/0 0/2",
        "1 20 . CAT CT,C . . . GT 0/0 0/0 0/1 0/0",
        "1 30 . A G . . . GT 0/1 0/1 0/0 0/0",
        "1 40 twice A G . . . GT 0/0 0/0 0/0 0/1",
        "1 40 twice A C . . . GT 1/1 0/0 0/0 0/1",
        "1 60 old A G . . . GT 1/1 0/0 0/0 0/1",
        "1 70 new;old A G . . . GT 0/0 0/0 0/0 0/1",
    ];
    // The four samples are repeated, since --maf needs 50.
    let lines = lines.map(|line| line.to_owned() + &line[line.len() - 16..].repeat(12));
    write_vcf(&directory, 52, &lines.each_ref().map(String::as_str));
    assert!(directory.run("qc --geno g.vcf --maf 0.25 --out q").contains("2 variants that pass"));
    assert_eq!(directory.read("q.extract"), "1:10:A:G:C\n1:30:A:G\n");
    directory.write("w", "CHR POS A1 A2 W\n1 10 C A 1\n1 20 CT CAT 10\n1 30 G A 100\n");
    for filter in ["--maf 0.25", "--extract q.extract"] {
        directory.run(&format!("score --geno g.vcf --weights w {filter} --min-overlap 1 --out o"));
        assert_scores(&directory, "o", &[100.0, 100.0, 0.0, 1.0].repeat(13));
    }

    directory.write("w", "CHR POS REF ALT A1 W\n1 30 A G G 100\n1 50 A G A 1\n");
    for (filter, absent) in [("--max-missing 0", 2.0), ("--maf 0.01", 0.0)] {
        directory.run(&format!("score --geno g.vcf --weights w --absent-is-reference {filter} --out o"));
        assert_scores(&directory, "o", &[100.0 + absent, 100.0 + absent, absent, absent].repeat(13));
    }
}

#[test]
fn qc_frequencies_impute_subset_like_full_cohort() {
    let directory = TestDirectory::new();
    let (sites, _) = create_low_quality_cohort(&directory);
    directory.write_bed("g", &sites);
    directory.write("few", "S0\nS1\nS2\n");
    directory.run("qc --geno g --out q");
    directory.run("score --geno g --weights w --keep few --read-freq q.afreq --out o");
    let expected =
        compute_naive_score(&sites, (0..sites.len()).map(|index| (index, true, (index % 7 + 1) as f64)));
    assert_scores(&directory, "o", &expected[..3]);
}

#[test]
fn qc_accepts_hwe_threshold_below_f64_range() {
    let directory = TestDirectory::new();
    let no_heterozygotes = parse_variant("1 1 a A G", &"02".repeat(1000));
    directory.write_bed("g", &[no_heterozygotes, parse_variant("1 2 b A G", &"0211".repeat(500))]);
    for (threshold, passing) in [("1e-500", "b\n"), ("1e-700", "a\nb\n"), ("0", "a\nb\n")] {
        directory.run(&format!("qc --geno g --hwe {threshold} --out o"));
        assert_eq!(directory.read("o.extract"), passing);
    }
    for invalid_option in ["--hwe 2", "--hwe x", "--maf 0.6", "--mind 5"] {
        let mut command = directory.build_genoscore_command(&format!("qc --geno g {invalid_option} --out o"));
        assert_eq!(run_command(&mut command).status, Some(2));
    }
}
