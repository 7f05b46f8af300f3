//! Every command on degenerate data gives a correct result or a clear error, and never a NaN.

use std::collections::BTreeMap;

use crate::common::{
    ProcessOutput, Random, TestDirectory, TestVariant, assert_close, compute_naive_score, generate_variants,
    run_command,
};
use crate::writers::{DosageMatrix, to_dosage_matrix, write_format};
use rand::{RngExt, SeedableRng};

const SAMPLE_COUNT: usize = 100;
const VARIANT_COUNT: usize = 40;

const COMMANDS: [(&str, &str); 20] = [
    ("score", "score --geno g --weights weights"),
    ("qc", "qc --geno g --inbreeding --maf 0.01"),
    ("status", "qc --geno g --pheno pheno"),
    ("clump", "clump --geno g --gwas gwas"),
    ("gwas", "gwas --geno g STUDY"),
    ("grid", "grid --geno g --gwas gwas STUDY --bootstrap 20"),
    ("compare", "compare --geno g --gwas gwas STUDY --bootstrap 20 --chains 1 --causal 0.1"),
    ("nested", "compare --geno g STUDY --bootstrap 20 --chains 1 --causal 0.1"),
    ("evaluate", "evaluate --scores scores STUDY --baseline S --bootstrap 20"),
    ("adjust", "adjust --scores scores --pcs pcs"),
    ("roc", "roc --studies weights"),
    ("observed", "roc --studies weights --scores scores --pheno pheno"),
    ("power", "power"),
    ("unadjusted", "weights --gwas gwas --method unadjusted"),
    ("eb", "weights --gwas gwas --method eb"),
    ("ltdr", "weights --gwas gwas --method ltdr"),
    ("tweedie", "weights --gwas gwas --method tweedie --prevalence 0.1"),
    ("inf", "weights --gwas gwas --method ldpred-inf --ld g"),
    ("ldpred", "weights --gwas gwas --method ldpred --ld g --causal 0.1"),
    ("auto", "weights --gwas gwas --method ldpred-auto --ld g --chains 1"),
];
const STUDY_COMMANDS: &str = "gwas grid compare nested evaluate";
const LDPRED_COMMANDS: &str = "inf ldpred auto";
const EFFECT_COMMANDS: &str = "grid compare unadjusted eb ltdr tweedie inf ldpred auto";

/// A small study. Columns are named `FILE.COLUMN`.
struct TestStudy {
    variants: Vec<TestVariant>,
    columns: BTreeMap<String, Vec<f64>>,
    /// The file that lists its first sample twice.
    duplicate_id_file: &'static str,
}

fn generate_noise(seed: u64, count: usize) -> Vec<f64> {
    let mut random = Random::seed_from_u64(seed);
    (0..count).map(|_| random.random::<f64>() - 0.5).collect()
}

impl TestStudy {
    fn new() -> Self {
        let variants = generate_variants(1, SAMPLE_COUNT, VARIANT_COUNT, 0.0);
        let betas: Vec<f64> = generate_noise(2, VARIANT_COUNT).iter().map(|value| 0.6 * value).collect();
        let score = compute_naive_score(
            &variants,
            betas.iter().enumerate().map(|(index, &beta)| (index, true, beta)),
        );
        let add_noise =
            |seed| score.iter().zip(generate_noise(seed, SAMPLE_COUNT)).map(|(a, b)| a + 3.0 * b).collect();
        let frequency =
            |variant: &TestVariant| variant.calls.iter().flatten().sum::<u8>().clamp(1, 199) as f64 / 200.0;
        let frequencies: Vec<f64> = variants.iter().map(frequency).collect();
        let errors: Vec<f64> = frequencies.iter().map(|f| (4000.0 * f * (1.0 - f)).sqrt().recip()).collect();
        let p = |(beta, se): (&f64, &f64)| statrs::function::erf::erfc((beta / se).abs() / 2f64.sqrt());
        let columns = [
            ("pheno.Y", add_noise(3)),
            ("covar.A", generate_noise(4, SAMPLE_COUNT)),
            ("scores.T", add_noise(5)),
            ("scores.S", score.clone()),
            ("pcs.PC1", generate_noise(6, SAMPLE_COUNT)),
            ("weights.effect_weight", betas.clone()),
            ("weights.allelefrequency_effect", frequencies.clone()),
            ("gwas.P", betas.iter().zip(&errors).map(p).collect()),
            ("gwas.BETA", betas),
            ("gwas.SE", errors),
            ("gwas.EAF", frequencies),
            ("gwas.N", vec![2000.0; VARIANT_COUNT]),
        ];
        Self {
            variants,
            columns: columns.map(|(name, values)| (name.to_owned(), values)).into(),
            duplicate_id_file: "",
        }
    }

    /// Changes each value of some columns, by its index.
    fn map_columns(&mut self, names: &str, change: impl Fn(usize, f64) -> f64) -> &mut Self {
        for name in names.split(' ') {
            let values = self.columns.get_mut(name).expect(name);
            for (index, value) in values.iter_mut().enumerate() {
                *value = change(index, *value);
            }
        }
        self
    }

    fn fill_columns(&mut self, names: &str, value: f64) -> &mut Self {
        self.map_columns(names, |_, _| value)
    }

    fn set_first_value(&mut self, names: &str, value: f64) -> &mut Self {
        self.map_columns(names, |index, current| if index == 0 { value } else { current })
    }

    fn scale_columns(&mut self, names: &str, factor: f64) -> &mut Self {
        self.map_columns(names, |_, value| value * factor)
    }

    fn copy_column(&mut self, from: &str, to: &str) -> &mut Self {
        self.columns.insert(to.to_owned(), self.columns[from].clone());
        self
    }

    fn binarize_phenotype(&mut self) -> &mut Self {
        let threshold = crate::common::compute_mean(&self.columns["pheno.Y"]);
        self.map_columns("pheno.Y", |_, y| f64::from(y > threshold))
    }

    fn add_covariates(&mut self, count: u64) -> &mut Self {
        self.columns.extend(
            (0..count).map(|index| (format!("covar.C{index}"), generate_noise(10 + index, SAMPLE_COUNT))),
        );
        self
    }

    /// Sets the first samples' calls at the first variants.
    fn set_calls(&mut self, variant_count: usize, sample_count: usize, call: Option<u8>) -> &mut Self {
        for variant in self.variants[..variant_count].iter_mut() {
            variant.calls[..sample_count].fill(call);
        }
        self
    }

    fn truncate(&mut self, variant_count: usize, sample_count: usize) -> &mut Self {
        self.variants.truncate(variant_count);
        for variant in self.variants.iter_mut() {
            variant.calls.truncate(sample_count);
        }
        self
    }

    fn duplicate_first_id(&mut self, file: &'static str) -> &mut Self {
        self.duplicate_id_file = file;
        self
    }

    fn write(&self) -> TestDirectory {
        let directory = TestDirectory::new();
        directory.write_bed("g", &self.variants);
        if self.duplicate_id_file == "g.fam" {
            directory.write("g.fam", directory.read("g.fam").replacen("S1 S1", "S0 S0", 1));
        }
        for file in ["pheno", "covar", "scores", "pcs", "weights", "gwas"] {
            let columns = self
                .columns
                .iter()
                .filter_map(|(name, values)| Some((name.strip_prefix(file)?.strip_prefix('.')?, values)));
            let (mut text, keys): (String, Vec<String>) = match file {
                "weights" | "gwas" => (
                    "SNP A1 A2".into(),
                    self.variants.iter().map(|variant| format!("{} G A", variant.id)).collect(),
                ),
                _ => {
                    let id = |index| {
                        format!("S{}", if file == self.duplicate_id_file && index == 1 { 0 } else { index })
                    };
                    ("IID".into(), (0..self.variants[0].calls.len()).map(id).collect())
                }
            };
            text.extend(columns.clone().map(|(name, _)| format!(" {name}")));
            for (index, key) in keys.iter().enumerate() {
                text += &format!("\n{key}");
                text.extend(columns.clone().map(|(_, values)| format!(" {:e}", values[index])));
            }
            directory.write(file, text + "\n");
        }
        directory
    }
}

/// Runs one of the commands, whose name is also its prefix. No output may contain a NaN or an infinity.
fn run_named_command(directory: &TestDirectory, name: &str, extra_options: &str) -> ProcessOutput {
    let (_, command) = COMMANDS.iter().find(|(other, _)| *other == name).expect(name);
    let command = command.replace("STUDY", "--pheno pheno --covar covar");
    let output = run_command(
        &mut directory
            .build_genoscore_command(&format!("{command} {extra_options} --threads 1 --out out-{name}")),
    );
    let files = directory.list_files().into_iter().filter(|file| file.starts_with(&format!("out-{name}.")));
    for file in files.filter(|file| !file.ends_with(".partial")) {
        let stderr = if output.status == Some(0) { &output.stderr } else { "" };
        let text = directory.read(&file) + stderr;
        let text = text.replace("ldpred-inf", "").replace("out-inf", "");
        let mut tokens = text.split(|character: char| !character.is_alphanumeric());
        assert!(!tokens.any(|word| ["NaN", "inf"].contains(&word)), "{file}: {text}");
    }
    output
}

enum Expectation {
    /// Exit status 0, with this text on standard error.
    StderrContains(&'static str),
    /// Exit status 0, and the output with this suffix contains this text.
    OutputContains(&'static str, &'static str),
    /// Exit status 1, with this text in the error message.
    FailsWith(&'static str),
}
use Expectation::{FailsWith, OutputContains, StderrContains};
const SUCCEEDS: Expectation = StderrContains("Wrote");

/// A change to the data, and the expected outcome of the named commands.
type Case = (fn(&mut TestStudy) -> &mut TestStudy, &'static [(&'static str, Expectation)]);

fn check_cases(cases: &[Case]) {
    for (index, (change, expected)) in cases.iter().enumerate() {
        let directory = change(&mut TestStudy::new()).write();
        for (names, outcome) in *expected {
            for name in names.split(' ') {
                let ProcessOutput { status, stderr } = run_named_command(&directory, name, "");
                let (expected_status, text, fragment) = match *outcome {
                    StderrContains(fragment) => (0, stderr.clone(), fragment),
                    OutputContains(suffix, fragment) => {
                        (0, directory.read(&format!("out-{name}.{suffix}")), fragment)
                    }
                    FailsWith(fragment) => {
                        (1, stderr.split_once("error: ").unwrap_or_default().1.into(), fragment)
                    }
                };
                let is_met = status == Some(expected_status) && text.contains(fragment);
                assert!(is_met, "case {index}, {name}: status {status:?}, '{fragment}' in {text}\n{stderr}");
            }
        }
    }
}

#[test]
fn commands_handle_degenerate_genotypes() {
    const ALL_MONOMORPHIC: &[(&str, Expectation)] = &[
        ("gwas", StderrContains("40 have the note")),
        ("clump grid compare nested", FailsWith("none of the 40 variants varies")),
        (LDPRED_COMMANDS, FailsWith("0 of 40 rows")),
    ];
    const TOO_FEW_SAMPLES: &[(&str, Expectation)] = &[
        ("score", SUCCEEDS),
        ("qc", FailsWith("at least 50")),
        ("clump", FailsWith("under 3 samples")),
        ("gwas grid compare nested evaluate adjust", FailsWith("samples")),
        (LDPRED_COMMANDS, FailsWith("at least 50")),
    ];
    check_cases(&[
        (|data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, Some(2)), ALL_MONOMORPHIC),
        (
            |data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, Some(2)),
            &[("qc", FailsWith("remove all 40 variants"))],
        ),
        (|data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, Some(1)), &[("qc", SUCCEEDS)]),
        (|data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, Some(1)), ALL_MONOMORPHIC),
        (|data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, None), ALL_MONOMORPHIC),
        (
            |data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, None),
            &[
                ("qc", StderrContains("100.000% of the calls are missing")),
                ("score", FailsWith("no sample has a call")),
            ],
        ),
        (
            |data| data.set_calls(VARIANT_COUNT, 9, None),
            &[("score", StderrContains("9 samples have a missing-call rate above"))],
        ),
        (
            |data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, Some(0)),
            &[("score", OutputContains("scores.tsv", "S99\t0\n"))],
        ),
        (
            |data| data.set_calls(9, SAMPLE_COUNT, Some(0)),
            &[("score qc clump gwas nested inf ldpred auto", SUCCEEDS)],
        ),
        (
            |data| data.set_calls(9, SAMPLE_COUNT, None),
            &[("score qc clump gwas nested inf ldpred auto", SUCCEEDS)],
        ),
        (
            |data| data.set_calls(VARIANT_COUNT, 9, None),
            &[("qc clump gwas grid compare nested inf ldpred auto", SUCCEEDS)],
        ),
        (|data| data.truncate(VARIANT_COUNT, 1), TOO_FEW_SAMPLES),
        (|data| data.truncate(VARIANT_COUNT, 2), TOO_FEW_SAMPLES),
        (
            |data| data.truncate(VARIANT_COUNT, 20),
            &[("nested", FailsWith("each fold needs 10 samples, and one has 4"))],
        ),
        (
            |data| data.truncate(1, SAMPLE_COUNT),
            &[("score qc clump gwas nested roc", SUCCEEDS), (EFFECT_COMMANDS, SUCCEEDS)],
        ),
        (
            |data| data.duplicate_first_id("g.fam"),
            &[("score qc clump gwas grid compare nested inf", FailsWith("'S0'"))],
        ),
    ]);
}

#[test]
fn commands_handle_degenerate_phenotypes_and_covariates() {
    check_cases(&[
        (
            |data| data.fill_columns("pheno.Y", 0.0),
            &[(STUDY_COMMANDS, FailsWith("no cases")), ("observed status", FailsWith("cases"))],
        ),
        (|data| data.fill_columns("pheno.Y", 2.0), &[(STUDY_COMMANDS, FailsWith("no controls"))]),
        (|data| data.fill_columns("pheno.Y", 3.5), &[(STUDY_COMMANDS, FailsWith("Y is constant"))]),
        (
            |data| data.fill_columns("pheno.Y", 0.0).set_first_value("pheno.Y", 1.0),
            &[
                ("gwas status", SUCCEEDS),
                ("grid compare nested", FailsWith("1 cases are too few")),
                ("evaluate observed", OutputContains("comparisons.tsv", "only one case")),
                ("evaluate", OutputContains("comparisons.tsv", "for the folds")),
            ],
        ),
        (
            |data| data.fill_columns("pheno.Y", 3.5).set_first_value("pheno.Y", 7.0),
            &[("gwas evaluate", SUCCEEDS), ("grid compare nested", FailsWith("all have one value of Y"))],
        ),
        (|data| data.set_first_value("pheno.Y", f64::INFINITY), &[(STUDY_COMMANDS, FailsWith("line 2"))]),
        (|data| data.set_first_value("pheno.Y", 1e300), &[(STUDY_COMMANDS, FailsWith("Y is 1.000e300"))]),
        (|data| data.scale_columns("pheno.Y", 1e-200), &[(STUDY_COMMANDS, FailsWith("Rescale"))]),
        (|data| data.duplicate_first_id("pheno"), &[(STUDY_COMMANDS, FailsWith("pheno, line 3"))]),
        (|data| data.duplicate_first_id("covar"), &[(STUDY_COMMANDS, FailsWith("covar, line 3"))]),
        (|data| data.add_covariates(120), &[(STUDY_COMMANDS, FailsWith("use fewer covariates"))]),
        (
            |data| data.add_covariates(85),
            &[("gwas evaluate", SUCCEEDS), ("grid compare nested", FailsWith("80 samples outside"))],
        ),
        (
            |data| data.add_covariates(65),
            &[("grid compare", SUCCEEDS), ("nested", FailsWith("in 60 samples"))],
        ),
        (
            |data| data.copy_column("pheno.Y", "covar.B"),
            &[(STUDY_COMMANDS, FailsWith("determine Y exactly"))],
        ),
        (
            |data| data.copy_column("pheno.Y", "covar.B").binarize_phenotype(),
            &[
                ("gwas nested", FailsWith("predict Y perfectly")),
                ("evaluate grid compare", OutputContains("metrics.tsv", "NA\tthe covariates separate")),
                ("evaluate", OutputContains("comparisons.tsv", "the covariates separate")),
            ],
        ),
        (
            |data| {
                let y = &data.binarize_phenotype().columns["pheno.Y"];
                data.variants[0].calls = y.iter().map(|&y| Some(2 * y as u8)).collect();
                data
            },
            &[
                ("gwas", StderrContains("'firth'")),
                ("grid compare", SUCCEEDS),
                ("nested", StderrContains("incremental AUC 0.3986")),
            ],
        ),
    ]);
}

#[test]
fn commands_handle_degenerate_scores_and_weights() {
    check_cases(&[
        (
            |data| data.binarize_phenotype().fill_columns("scores.T", 1.5),
            &[
                ("evaluate", StderrContains("the score is constant")),
                ("adjust", FailsWith("T is constant")),
                ("observed", OutputContains("comparisons.tsv", "no variance")),
            ],
        ),
        (
            |data| data.copy_column("pheno.Y", "scores.T").binarize_phenotype(),
            &[("evaluate", StderrContains("the score separates"))],
        ),
        (
            |data| data.copy_column("scores.S", "scores.T"),
            &[("evaluate", StderrContains("two scores are collinear"))],
        ),
        (
            |data| data.binarize_phenotype().scale_columns("scores.T", 1e307),
            &[("evaluate", FailsWith("score T")), ("observed", SUCCEEDS)],
        ),
        (
            |data| data.binarize_phenotype().scale_columns("scores.T", 1e-310),
            &[("evaluate", FailsWith("Rescale"))],
        ),
        (|data| data.set_first_value("scores.T", f64::INFINITY), &[("evaluate adjust", FailsWith("line 2"))]),
        (|data| data.duplicate_first_id("scores"), &[("evaluate adjust", FailsWith("scores, line 3"))]),
        (|data| data.duplicate_first_id("pcs"), &[("adjust", FailsWith("pcs, line 3"))]),
        (
            |data| data.fill_columns("weights.effect_weight", 0.0),
            &[("roc", StderrContains("AUC 0.5000; h2 0.0000"))],
        ),
        (|data| data.set_first_value("weights.effect_weight", 1e300), &[("score roc", FailsWith("line 2"))]),
        (|data| data.set_first_value("weights.allelefrequency_effect", 0.0), &[("roc", SUCCEEDS)]),
        (
            |data| data.fill_columns("weights.allelefrequency_effect", 1.0),
            &[("roc", FailsWith("frequency of 0 or 1"))],
        ),
    ]);
}

#[test]
fn commands_handle_degenerate_summary_statistics() {
    const ALL_SUCCEED: &[(&str, Expectation)] = &[("clump", SUCCEEDS), (EFFECT_COMMANDS, SUCCEEDS)];
    check_cases(&[
        (|data| data.fill_columns("gwas.SE", 0.0), ALL_SUCCEED),
        (|data| data.fill_columns("gwas.P", 0.0), ALL_SUCCEED),
        (|data| data.fill_columns("gwas.P", 1.0), ALL_SUCCEED),
        (|data| data.set_first_value("gwas.BETA gwas.EAF", 0.0), ALL_SUCCEED),
        (|data| data.set_first_value("gwas.SE", 0.0).set_first_value("gwas.P", 1.0), ALL_SUCCEED),
        (|data| data.set_first_value("gwas.SE", 1e300), ALL_SUCCEED),
        (|data| data.set_first_value("gwas.SE", 1e-300).set_first_value("gwas.P", 0.0), ALL_SUCCEED),
        (
            |data| data.set_first_value("gwas.SE gwas.P", 0.0),
            &[(EFFECT_COMMANDS, StderrContains("39 usable rows"))],
        ),
        (
            |data| data.set_first_value("gwas.BETA", f64::INFINITY),
            &[(EFFECT_COMMANDS, StderrContains("1 rows were skipped"))],
        ),
        (
            |data| data.fill_columns("gwas.BETA", 0.0),
            &[("clump", SUCCEEDS), (EFFECT_COMMANDS, FailsWith("every effect is 0"))],
        ),
        (
            |data| data.set_first_value("gwas.BETA", 1e300),
            &[("clump", SUCCEEDS), (EFFECT_COMMANDS, FailsWith("gwas, line 2"))],
        ),
        (|data| data.scale_columns("gwas.BETA gwas.SE", 1e-200), &[(EFFECT_COMMANDS, FailsWith("Rescale"))]),
        (|data| data.fill_columns("gwas.EAF", 1.0), &[("tweedie", FailsWith("0 or 1 in 40 rows"))]),
        (
            |data| data.fill_columns("gwas.N", 0.0),
            &[(LDPRED_COMMANDS, FailsWith("sample size")), ("compare", StderrContains("is excluded"))],
        ),
    ]);
}

#[test]
fn metrics_are_invariant_to_units_and_redundant_covariates() {
    let compute_metrics = |data: &TestStudy| {
        let directory = data.write();
        let tables = [
            ("gwas", "gwas", "P"),
            ("grid", "summary", "R"),
            ("compare", "summary", "R"),
            ("nested", "summary", "R"),
            ("evaluate", "metrics", "R"),
            ("adjust", "scores", "S_Z"),
        ];
        let column = |(name, table, column)| {
            run_named_command(&directory, name, "").assert_success();
            let numbers = directory.read_numeric_column(&format!("out-{name}.{table}.tsv"), column);
            numbers.into_iter().map(|number| if number.is_nan() { -9.0 } else { number })
        };
        tables.into_iter().flat_map(column).collect::<Vec<_>>()
    };
    let changes: [fn(&mut TestStudy) -> &mut TestStudy; 4] = [
        |data| {
            data.scale_columns("pheno.Y gwas.BETA gwas.SE scores.S", 1e59)
                .scale_columns("covar.A pcs.PC1", 1e308)
        },
        |data| {
            data.scale_columns("pheno.Y gwas.BETA gwas.SE scores.S", 1e-59)
                .scale_columns("covar.A pcs.PC1", 1e-300)
        },
        |data| data.scale_columns("pheno.Y", 1e59).scale_columns("gwas.BETA gwas.SE scores.S", 1e-59),
        |data| {
            data.copy_column("covar.A", "covar.B")
                .copy_column("covar.A", "covar.C")
                .fill_columns("covar.C", 1.0)
        },
    ];
    let expected = compute_metrics(&TestStudy::new());
    for change in changes.iter() {
        assert_close(&compute_metrics(change(&mut TestStudy::new())), &expected, 1e-4);
    }
}

#[test]
fn monomorphic_and_uncalled_variants_do_not_change_results() {
    let directory =
        TestStudy::new().set_calls(6, SAMPLE_COUNT, Some(2)).set_calls(3, SAMPLE_COUNT, None).write();
    directory.write("dead", "rs0 rs1 rs2 rs3 rs4 rs5\n");
    for name in ["grid", "compare"] {
        let options = "--thresholds 1 --correction none";
        let options = format!("{options} {}", if name == "compare" { "--methods unadjusted" } else { "" });
        let [without, with] = ["--exclude dead", ""].map(|filter| {
            run_named_command(&directory, name, &format!("{options} {filter}")).assert_success();
            directory.read_numeric_column(&format!("out-{name}.summary.tsv"), "R")
        });
        assert_close(&with, &without, 1e-5);
        let frequencies =
            directory.read_text_column(&format!("out-{name}.weights.tsv"), "allelefrequency_effect");
        assert_eq!(frequencies[..6], ["NA", "NA", "NA", "1", "1", "1"]);
        directory.run(&format!("score --geno g --weights out-{name}.weights.tsv --out again"));
        let model = directory.read_text_column("again.match.tsv", "SCORE").swap_remove(0);
        let scores = |prefix: &str| directory.read_numeric_column(&format!("{prefix}.scores.tsv"), &model);
        assert_close(&scores("again"), &scores(&format!("out-{name}")), 1e-5);
    }
}

#[test]
fn degenerate_genotypes_give_same_outcome_in_every_format() {
    let changes: [fn(&mut TestStudy) -> &mut TestStudy; 5] = [
        |data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, Some(1)),
        |data| data.set_calls(VARIANT_COUNT, SAMPLE_COUNT, None),
        |data| data.set_calls(9, SAMPLE_COUNT, Some(2)).set_calls(4, SAMPLE_COUNT, None),
        |data| data.set_calls(9, SAMPLE_COUNT - 1, None),
        |data| data.truncate(VARIANT_COUNT, 1),
    ];
    for (index, change) in changes.iter().enumerate() {
        let mut data = TestStudy::new();
        let directory = change(&mut data).write();
        let names = ["score", "qc", "clump", "gwas", "grid", "inf"];
        let get_outcome = |name| {
            let ProcessOutput { status, stderr } = run_named_command(&directory, name, "");
            (
                status,
                stderr.split_once("error: ").map(|(_, error)| error.rsplit(": ").next().map(String::from)),
            )
        };
        let expected = names.map(get_outcome);
        // Fractional dosages, which keep a constant row constant.
        let to_dosages = |row: Vec<Option<f64>>| {
            row.into_iter().map(|allele_count| Some(0.7 * allele_count? + 0.2)).collect()
        };
        let dosages: DosageMatrix = to_dosage_matrix(&data.variants).into_iter().map(to_dosages).collect();
        for format in [1, 3, 4, 7] {
            let genotypes = || directory.list_files().into_iter().filter(|name| name.starts_with("g."));
            for name in genotypes() {
                std::fs::remove_file(directory.path(&name)).unwrap();
            }
            let (name, _) = write_format(&directory, format, 1, &data.variants, &dosages);
            _ = std::fs::remove_file(directory.path("g"));
            if name != "g.pgen" {
                std::fs::rename(directory.path(name), directory.path("g")).unwrap();
            }
            assert_eq!(names.map(get_outcome), expected, "case {index}, {name}");
        }
    }
}

#[test]
fn merge_accepts_monomorphic_shard_and_rejects_monomorphic_cohort() {
    let merge_shards = |directory: &TestDirectory, name: &str| {
        for shard in 1..=2 {
            run_named_command(directory, name, &format!("--chr {shard} --partial")).assert_success();
            directory.write(
                &format!("{name}{shard}.partial"),
                directory.read_bytes(&format!("out-{name}.partial")),
            );
        }
        run_command(
            &mut directory
                .build_genoscore_command(&format!("merge {name}1.partial {name}2.partial --out merged")),
        )
    };
    let directory = TestStudy::new()
        .set_calls(VARIANT_COUNT / 2, SAMPLE_COUNT, Some(0))
        .set_calls(5, SAMPLE_COUNT, None)
        .write();
    for (name, table, column) in [("score", "scores", "weights"), ("grid", "summary", "R")] {
        merge_shards(&directory, name).assert_success();
        run_named_command(&directory, name, "").assert_success();
        let expected = directory.read_numeric_column(&format!("out-{name}.{table}.tsv"), column);
        assert_close(&directory.read_numeric_column(&format!("merged.{table}.tsv"), column), &expected, 1e-5);
    }
    merge_shards(&TestStudy::new().set_calls(VARIANT_COUNT, SAMPLE_COUNT, Some(0)).write(), "grid")
        .assert_failure(&["varies in the cohort"]);
}

#[test]
fn power_without_signal_gives_chance_auc_and_rejects_empty_design() {
    let directory = TestDirectory::new();
    for options in ["--samples 1", "--case-share 1e-300", "--variants 1 --causal 1 --log-odds-variance 1e-9"]
    {
        run_named_command(&directory, "power", options).assert_success();
        assert_close(&directory.read_numeric_column("out-power.power.tsv", "AUC")[..2], &[0.5; 2], 1e-3);
    }
    for options in ["--samples 0", "--samples inf", "--causal 0", "--case-share 1", "--log-odds-variance 0"] {
        assert_eq!(run_named_command(&TestDirectory::new(), "power", options).status, Some(2), "{options}");
    }
}
