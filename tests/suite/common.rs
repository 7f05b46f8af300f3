//! Small in-memory cohorts, the naive scorer that is the oracle, and functions that run the command.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rand::{RngExt, SeedableRng};
pub use rand_xoshiro::Xoshiro256PlusPlus as Random;

#[derive(Clone, Debug)]
pub struct TestVariant {
    pub chrom: String,
    pub pos: u32,
    pub id: String,
    pub reference: String,
    pub alternate: String,
    /// Each sample's ALT allele count.
    pub calls: Vec<Option<u8>>,
}

/// Parses `"chrom pos id REF ALT"`, and one character of `calls` for each sample: 0, 1, 2 or `.`.
pub fn parse_variant(fields: &str, calls: &str) -> TestVariant {
    let values: Vec<&str> = fields.split(' ').collect();
    let calls = calls.chars().map(|call| call.to_digit(10).map(|allele_count| allele_count as u8)).collect();
    TestVariant {
        chrom: values[0].into(),
        pos: values[1].parse().unwrap(),
        id: values[2].into(),
        reference: values[3].into(),
        alternate: values[4].into(),
        calls,
    }
}

pub fn generate_variants(
    seed: u64,
    sample_count: usize,
    variant_count: usize,
    missing_rate: f64,
) -> Vec<TestVariant> {
    let mut random = Random::seed_from_u64(seed);
    let make = |index: usize| {
        let frequency: f64 = random.random();
        let mut call = |_| {
            (!random.random_bool(missing_rate))
                .then(|| (0..2).map(|_| u8::from(random.random_bool(frequency))).sum())
        };
        let fields = format!("{} {} rs{index} A G", 1 + 2 * index / variant_count, 100 + index);
        TestVariant { calls: (0..sample_count).map(&mut call).collect(), ..parse_variant(&fields, "") }
    };
    (0..variant_count).map(make).collect()
}

/// Generates common variants in which 70% of the samples repeat their call of the previous variant.
pub fn generate_linked_variants(
    seed: u64,
    sample_count: usize,
    variant_count: usize,
    missing_rate: f64,
) -> Vec<TestVariant> {
    let mut variants = generate_variants(seed, sample_count, variant_count, missing_rate);
    let mut random = Random::seed_from_u64(!seed);
    let mut last = vec![0; sample_count];
    for (index, variant) in variants.iter_mut().enumerate() {
        for (call, last) in variant.calls.iter_mut().zip(&mut last) {
            if index == 0 || random.random_bool(0.3) {
                *last = (0..2).map(|_| u8::from(random.random_bool(0.4))).sum();
            }
            *call = call.map(|_| *last);
        }
    }
    variants
}

/// The oracle: weight times allele count in f64, with a missing call as the mean. A term is the variant index, whether
/// the effect allele is ALT, and weight.
pub fn compute_naive_score(
    variants: &[TestVariant],
    terms: impl IntoIterator<Item = (usize, bool, f64)>,
) -> Vec<f64> {
    let mut sums = vec![0.0; variants[0].calls.len()];
    for (variant, effect_is_alt, weight) in terms {
        let dosage =
            |allele_count: u8| f64::from(if effect_is_alt { allele_count } else { 2 - allele_count });
        let called: Vec<f64> = variants[variant].calls.iter().flatten().copied().map(dosage).collect();
        let mean = called.iter().sum::<f64>() / called.len().max(1) as f64;
        for (sum, call) in sums.iter_mut().zip(&variants[variant].calls) {
            *sum += weight * call.map_or(mean, dosage);
        }
    }
    sums
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(
            (actual - expected).abs() <= tolerance,
            "at {index}: {actual} is not within {tolerance} of {expected}"
        );
    }
}

pub fn generate_sample_names(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("S{index}")).collect()
}

pub fn format_vcf_header(names: &[String]) -> String {
    format!(
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t{}\n",
        names.join("\t")
    )
}

pub fn format_vcf(variants: &[TestVariant]) -> String {
    let mut text = format_vcf_header(&generate_sample_names(variants[0].calls.len()));
    for variant in variants {
        write!(
            text,
            "{}\t{}\t{}\t{}\t{}\t.\t.\t.\tGT",
            variant.chrom, variant.pos, variant.id, variant.reference, variant.alternate
        )
        .unwrap();
        for (sample, call) in variant.calls.iter().enumerate() {
            text += call.map_or("\t./.", |allele_count| {
                ["\t0/0", ["\t0/1", "\t1|0"][sample % 2], "\t1|1"][usize::from(allele_count)]
            });
        }
        text.push('\n');
    }
    text
}

pub fn compress_gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn compress_bgzf(bytes: &[u8]) -> Vec<u8> {
    let mut writer = noodles::bgzf::io::Writer::new(Vec::new());
    writer.write_all(bytes).unwrap();
    writer.finish().unwrap()
}

/// Returns the path of a file under `GENOSCORE_TEST_DATA`.
pub fn get_public_data_path(name: &str) -> String {
    let directory =
        std::env::var("GENOSCORE_TEST_DATA").expect("GENOSCORE_TEST_DATA names the public data's directory");
    Path::new(&directory).canonicalize().unwrap().join(name).to_str().unwrap().to_owned()
}

/// Simulates a cohort with the prefix `s` in a new directory.
pub fn simulate_cohort(options: &str) -> TestDirectory {
    let directory = TestDirectory::new();
    directory.run(&format!("simulate {options} --out s"));
    directory
}

/// Returns the Python interpreter that has the reference packages.
pub fn get_python_path() -> String {
    std::env::var("GENOSCORE_PYTHON").expect("GENOSCORE_PYTHON names a Python interpreter")
}

/// A temporary directory in which commands run.
pub struct TestDirectory(tempfile::TempDir);

pub struct ProcessOutput {
    pub status: Option<i32>,
    pub stderr: String,
}

impl TestDirectory {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Writes each of `lines` with a line feed.
    pub fn write_lines(&self, name: &str, lines: impl IntoIterator<Item = impl std::fmt::Display>) {
        self.write(name, lines.into_iter().map(|line| format!("{line}\n")).collect::<String>());
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8(self.read_bytes(name)).unwrap()
    }

    pub fn list_files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn write_bed(&self, prefix: &str, variants: &[TestVariant]) {
        let mut bed = vec![0x6c, 0x1b, 1];
        let mut bim = String::new();
        for variant in variants {
            let code =
                |call: &Option<u8>| call.map_or(1, |allele_count| [3, 2, 0][usize::from(allele_count)]);
            bed.extend(
                variant
                    .calls
                    .chunks(4)
                    .map(|calls| calls.iter().rev().fold(0, |byte, call| byte << 2 | code(call))),
            );
            writeln!(
                bim,
                "{}\t{}\t0\t{}\t{}\t{}",
                variant.chrom, variant.id, variant.pos, variant.alternate, variant.reference
            )
            .unwrap();
        }
        self.write(&format!("{prefix}.bed"), bed);
        self.write(&format!("{prefix}.bim"), bim);
        let fam: String = generate_sample_names(variants[0].calls.len())
            .iter()
            .map(|id| format!("{id} {id} 0 0 0 -9\n"))
            .collect();
        self.write(&format!("{prefix}.fam"), fam);
    }

    /// Builds a command that runs in this directory. Arguments are split at spaces.
    pub fn build_command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn build_genoscore_command(&self, arguments: &str) -> Command {
        self.build_command(env!("CARGO_BIN_EXE_genoscore"), arguments)
    }

    /// Runs genoscore, which must succeed, and returns its messages.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> String {
        run_command(&mut self.build_genoscore_command(arguments)).assert_success()
    }

    /// Runs another program, which must succeed.
    #[track_caller]
    pub fn run_reference_tool(&self, program: &str, arguments: &str) {
        run_command(&mut self.build_command(program, arguments)).assert_success();
    }

    /// Runs genoscore, which must exit with status 1 and have all of `fragments` in its error message.
    #[track_caller]
    pub fn assert_fails_with(&self, arguments: &str, fragments: &[&str]) {
        run_command(&mut self.build_genoscore_command(arguments)).assert_failure(fragments);
    }

    /// Reads a column of a table that is delimited by tabs or, if it has none, by spaces.
    #[track_caller]
    pub fn read_text_column(&self, name: &str, column: &str) -> Vec<String> {
        let text = self.read(name);
        let split = |line: &str| -> Vec<String> {
            if line.contains('\t') {
                line.split('\t').map(Into::into).collect()
            } else {
                line.split_whitespace().map(Into::into).collect()
            }
        };
        let mut rows = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(split)
            .skip_while(|row| row[0].contains('='));
        let header = rows.next().unwrap();
        let index = header
            .iter()
            .position(|name| name == column)
            .unwrap_or_else(|| panic!("no {column} in {header:?}"));
        rows.map(|row| row[index].clone()).collect()
    }

    #[track_caller]
    pub fn read_numeric_column(&self, name: &str, column: &str) -> Vec<f64> {
        self.read_text_column(name, column).iter().map(|text| text.parse().unwrap_or(f64::NAN)).collect()
    }

    /// Reads a fitted parameter from `PREFIX.parameters.tsv`.
    #[track_caller]
    pub fn read_parameter(&self, prefix: &str, model: &str, name: &str) -> f64 {
        let text = self.read(&format!("{prefix}.parameters.tsv"));
        let start = format!("{model}\t{name}\t");
        text.lines().find_map(|line| line.strip_prefix(&start)).expect(&start).parse().unwrap_or(f64::NAN)
    }
}

pub fn run_command(command: &mut Command) -> ProcessOutput {
    let output = command.output().unwrap();
    ProcessOutput {
        status: output.status.code(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

impl ProcessOutput {
    #[track_caller]
    pub fn assert_success(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stderr
    }

    #[track_caller]
    pub fn assert_failure(self, fragments: &[&str]) {
        assert_eq!(self.status, Some(1), "{}", self.stderr);
        let error = &self.stderr[self.stderr.find("error: ").expect("an error message")..];
        for fragment in fragments.iter() {
            assert!(error.contains(fragment), "no '{fragment}' in: {error}");
        }
    }
}

/// Reads the variants of a VCF that `simulate` wrote.
pub fn read_variants(directory: &TestDirectory, name: &str) -> Vec<TestVariant> {
    let parse = |line: &str| {
        let fields: Vec<&str> = line.split('\t').collect();
        let calls = fields[9..].iter().map(|call| (*call != "./.").then(|| call.matches('1').count() as u8));
        TestVariant { calls: calls.collect(), ..parse_variant(&fields[..5].join(" "), "") }
    };
    directory.read(name).lines().filter(|line| !line.starts_with('#')).map(parse).collect()
}

pub fn compute_mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Pearson's correlation, or 0 if either is constant.
pub fn compute_correlation(a: &[f64], b: &[f64]) -> f64 {
    let products = |a: &[f64], b: &[f64]| {
        let mean_a = compute_mean(a);
        let mean_b = compute_mean(b);
        a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f64>()
    };
    let variance_product = products(a, a) * products(b, b);
    if variance_product > 1e-18 { products(a, b) / variance_product.sqrt() } else { 0.0 }
}

/// The squared correlation of allele counts, over the samples that have both calls.
pub fn compute_naive_r2(a: &TestVariant, b: &TestVariant) -> f64 {
    let both = a.calls.iter().zip(&b.calls).filter_map(|(a, b)| Some((f64::from((*a)?), f64::from((*b)?))));
    let (a, b): (Vec<f64>, Vec<f64>) = both.unzip();
    compute_correlation(&a, &b).powi(2)
}

/// Generates the same cases on every run, and shrinks a failure.
pub fn create_proptest_config(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 256,
        ..Default::default()
    }
}
