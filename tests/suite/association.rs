//! `gwas` against reference regressions written as plain loops.

use genoscore::association::{Association, AssociationTester, EffectEstimate};
use genoscore::genotype::{RowWriter, StoredRows};
use genoscore::kernel::{Dosages, Genotypes};
use genoscore::study::{DenseMatrix, Phenotype, Study};
use genoscore::table::{Gwas, GwasOptions, SampleSize};
use genoscore::{Context, SimdLevel};
use rand::{RngExt, SeedableRng};

use crate::common::*;

/// The dosage of each sample, or `None` for a missing call.
type DosageRow = Vec<Option<f64>>;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Inverts X'WX by Gauss-Jordan elimination. `x` has a row per sample.
fn invert_information(x: &[Vec<f64>], weights: &[f64]) -> Vec<Vec<f64>> {
    let k = x[0].len();
    let mut rows = vec![vec![0.0; 2 * k]; k];
    for (i, row) in rows.iter_mut().enumerate() {
        for j in 0..k {
            row[j] = x.iter().zip(weights).map(|(x, weight)| weight * x[i] * x[j]).sum();
        }
        row[k + i] = 1.0;
    }
    for i in 0..k {
        let pivot: Vec<f64> = rows[i].iter().map(|value| value / rows[i][i]).collect();
        for row in &mut rows {
            *row = row.iter().zip(&pivot).map(|(value, pivot)| value - row[i] * pivot).collect();
        }
        rows[i] = pivot;
    }
    rows.iter().map(|row| row[k..].to_vec()).collect()
}

/// Returns beta and its standard error by Fisher scoring, over the samples with a call.
fn fit_reference_model(study: &Study, dosages: &DosageRow, is_firth: bool) -> [f64; 2] {
    let is_binary = study.is_binary();
    let get_row = |i: usize| {
        let mut x = vec![dosages[study.cohort_indices[i] as usize]?, 1.0];
        x.extend(study.covariates.iter_columns().map(|column| column[i]));
        Some((x, study.y()[i]))
    };
    let (x, y): (Vec<_>, Vec<_>) = (0..study.sample_count()).filter_map(get_row).unzip();
    let mut beta = vec![0.0; x[0].len()];
    for _ in 0..2000 {
        let invert_link = |eta: f64| if is_binary { 1.0 / (1.0 + (-eta).exp()) } else { eta };
        let fitted = Vec::from_iter(x.iter().map(|x| invert_link(dot(x, &beta))));
        let weights = Vec::from_iter(fitted.iter().map(|p| if is_binary { p * (1.0 - p) } else { 1.0 }));
        let inverse = invert_information(&x, &weights);
        let solve = |vector: &[f64]| Vec::from_iter(inverse.iter().map(|row| dot(row, vector)));
        let residuals = Vec::from_iter((0..y.len()).map(|i| {
            let leverage = if is_firth { weights[i] * dot(&x[i], &solve(&x[i])) } else { 0.0 };
            y[i] - fitted[i] + leverage * (0.5 - fitted[i])
        }));
        let gradient = (0..beta.len()).map(|j| x.iter().zip(&residuals).map(|(x, error)| x[j] * error).sum());
        let step = solve(&Vec::from_iter(gradient));
        let max_step = step.iter().fold(0.0, |max, step| step.abs().max(max));
        if max_step < 1e-10 {
            let mean_square = dot(&residuals, &residuals) / (y.len() - beta.len()) as f64;
            return [beta[0], (inverse[0][0] * if is_binary { 1.0 } else { mean_square }).sqrt()];
        }
        let damping = if is_firth { 0.5 / max_step.max(1.0) } else { 1.0 };
        beta = beta.iter().zip(step).map(|(beta, step)| beta + damping * step).collect();
    }
    panic!("the reference model did not converge");
}

/// Rows of integers are stored as hard calls, so `rows` can exercise both representations.
fn test_at_level(study: &Study, rows: &[DosageRow], level: SimdLevel) -> Vec<Association> {
    let sample_count = rows[0].len();
    let dosage_denominator = 1 << 14;
    let mut writer = RowWriter::default();
    for (index, row) in rows.iter().enumerate() {
        let encode = |dosage: f64| (dosage * f64::from(dosage_denominator)) as u32;
        let values = &Vec::from_iter(row.iter().map(|dosage| dosage.map_or(Dosages::MISSING, encode)));
        writer.push(index, sample_count, Genotypes::Dosages(Dosages { values, dosage_denominator }));
    }
    let mut stored = StoredRows::new(sample_count);
    stored.append(writer, 0);
    let tester = AssociationTester::new(study, sample_count, &Context { level, ..Context::default() });
    tester.unwrap().test_variants(&stored, &Vec::from_iter(0..rows.len() as u32), &|_| Ok(())).unwrap()
}

fn test_variants(study: &Study, rows: &[DosageRow]) -> Vec<Association> {
    test_at_level(study, rows, SimdLevel::detect_best())
}

fn build_study(y: Vec<f64>, is_binary: bool, covariates: &[Vec<f64>]) -> Study {
    let study = Study::new("Y", (0..y.len() as u32).collect(), Phenotype::new(y, is_binary));
    Study { covariates: DenseMatrix::from_iter(covariates), ..study }
}

/// Simulates common, rare and nearly fixed variants, as calls and as dosages. The first is causal and confounded.
fn simulate_study(sample_count: usize, covariate_count: usize, is_binary: bool) -> (Study, Vec<DosageRow>) {
    let mut rng = Random::seed_from_u64((sample_count + covariate_count) as u64);
    let mut draw_dosage = |variant: usize| {
        let frequency = [0.4, 0.9, 0.05, 0.004, 0.997][variant % 5];
        let call: f64 = (0..2).map(|_| f64::from(rng.random_bool(frequency))).sum();
        let dosage = (call * 48.0 + f64::from(rng.random_range(0..32u8))) / 64.0;
        let is_missing = rng.random_bool([0.0, 0.02, 0.3][variant % 3]);
        (!is_missing).then_some(if variant % 4 == 3 { dosage } else { call })
    };
    let rows: Vec<DosageRow> = (0..21).map(|i| (0..sample_count).map(|_| draw_dosage(i)).collect()).collect();
    let causal: Vec<f64> = rows[0].iter().flatten().copied().collect();
    let draw_covariate = |_| causal.iter().map(|dosage| 50.0 + 0.2 * dosage + rng.random::<f64>()).collect();
    let covariates: Vec<Vec<f64>> = (0..covariate_count).map(draw_covariate).collect();
    let draw_phenotype = |i: usize| {
        let y = 0.4 * causal[i] + covariates.first().map_or(0.5, |x| x[i] - 50.0) + 3.0 * rng.random::<f64>();
        if is_binary { f64::from(y > 3.0) } else { 170.0 + y }
    };
    let study = build_study((0..sample_count).map(draw_phenotype).collect(), is_binary, &covariates);
    let selected = (0..sample_count as u32).filter(|i| sample_count.is_multiple_of(256) || i % 7 != 2);
    (study.select_samples(&Vec::from_iter(selected)), rows)
}

#[track_caller]
fn assert_effect(actual: EffectEstimate, [beta, se]: [f64; 2], tolerance: f64) {
    assert_close(&[actual.beta / se, actual.se / se], &[beta / se, 1.0], tolerance);
}

#[test]
fn test_variants_matches_reference_fits_and_is_identical_at_every_simd_level() {
    let mut firth_count = 0;
    for (sample_count, covariate_count) in [(301, 0), (512, 1), (700, 2), (1030, 7), (9000, 3)] {
        for (is_binary, tolerance) in [(false, 1e-8), (true, 2e-6)] {
            let (study, rows) = simulate_study(sample_count, covariate_count, is_binary);
            let results = test_variants(&study, &rows);
            for level in SimdLevel::detect_all().into_iter().skip(1).filter(|_| sample_count < 2000) {
                assert_eq!(test_at_level(&study, &rows, level), results, "{}", level.name());
            }
            assert_eq!(test_variants(&study, &rows[5..7]), results[5..7]);
            for (result, row) in results.iter().zip(&rows) {
                let called = Vec::from_iter(study.cohort_indices.iter().filter_map(|&i| row[i as usize]));
                assert_eq!(result.sample_count as usize, called.len());
                assert_close(&[result.frequency], &[compute_mean(&called) / 2.0], 1e-12);
                assert_eq!(result.effect.is_err(), called.iter().all(|dosage| *dosage == called[0]));
                if let Ok(effect) = result.effect {
                    assert_effect(effect, fit_reference_model(&study, row, effect.is_firth), tolerance);
                    firth_count += usize::from(effect.is_firth);
                }
            }
        }
    }
    assert!(firth_count > 5, "{firth_count}");
}

fn parse_dosages(digits: &str) -> DosageRow {
    digits.chars().map(|digit| digit.to_digit(10).map(f64::from)).collect()
}

fn parse_digits(digits: &str) -> Vec<f64> {
    parse_dosages(digits).into_iter().flatten().collect()
}

#[test]
fn test_variants_with_a_separated_table_adds_a_half_to_each_cell() {
    let study = build_study(parse_digits("111110000000"), true, &[]);
    let effect = test_variants(&study, &[parse_dosages("111000000000")])[0].effect.unwrap();
    assert!(effect.is_firth);
    assert_close(&[effect.beta], &[(3.5 * 7.5 / (0.5 * 2.5f64)).ln()], 1e-7);
}

#[test]
fn test_variants_with_joint_separation_falls_back_to_firth() {
    // A sample is a case if its dosage and its covariate sum to more than 2.
    let rows = [parse_dosages("012012012012012012")];
    let study = build_study(parse_digits("000001011000001011"), true, &[parse_digits("000111222000111222")]);
    let effect = test_variants(&study, &rows)[0].effect.unwrap();
    assert!(effect.is_firth);
    assert_effect(effect, fit_reference_model(&study, &rows[0], true), 1e-5);
}

#[test]
fn test_variants_ignores_a_batch_without_cases_or_calls() {
    for is_binary in [false, true] {
        let (mut study, mut rows) = simulate_study(512, 2, is_binary);
        let reduced_study = study.select_samples(&Vec::from_iter(40..512));
        study.push_covariate("batch", &Vec::from_iter((0..512).map(|i| f64::from(i < 40))));
        if let Phenotype::Binary(y) = &mut study.phenotype {
            y[..40].fill(0.0);
        } else {
            for row in &mut rows {
                row[..40].fill(None);
            }
        }
        for (result, row) in test_variants(&study, &rows[..3]).iter().zip(&rows) {
            assert_effect(result.effect.unwrap(), fit_reference_model(&reduced_study, row, false), 2e-6);
        }
    }
}

#[test]
fn test_variants_reports_why_a_variant_is_untestable() {
    let get_notes = |y: &str, is_binary, rows: &[&str]| {
        let study = build_study(parse_digits(y), is_binary, &[parse_digits("0101010101")]);
        let results = test_variants(&study, &Vec::from_iter(rows.iter().map(|row| parse_dosages(row))));
        Vec::from_iter(results.iter().map(|result| result.get_note().unwrap()))
    };
    let rows = ["..........", "012.......", "1111.11111", "2020202020"];
    let expected = ["too_few_calls", "too_few_calls", "monomorphic", "collinear"];
    assert_eq!(get_notes("3141592653", false, &rows), expected);
    assert_eq!(get_notes("1001101100", true, &rows), expected);
    assert_eq!(get_notes("1001101100", true, &["0..12.10.."]), ["one_class"]);
    assert_eq!(get_notes("0123450145", false, &["0011220022"]), ["perfect_fit"]);
}

fn write_phenotypes(directory: &TestDirectory, variants: &[TestVariant]) {
    let mut rng = Random::seed_from_u64(5);
    let mut text = "IID Y CASE AGE COPY\n".to_owned();
    for (sample, call) in variants[0].calls.iter().enumerate().filter(|(sample, _)| sample % 50 != 3) {
        let y = f64::from(call.unwrap_or(1)) + 0.3 * rng.random::<f64>();
        let case = u8::from(y + 4.0 * rng.random::<f64>() > 3.5);
        text += &format!("S{sample} {y} {case} {} {case}\n", rng.random_range(40..70));
    }
    directory.write("pheno", text);
}

#[test]
fn gwas_output_is_independent_of_format_and_threads_and_parses_as_a_gwas() {
    let directory = TestDirectory::new();
    let mut variants = generate_variants(3, 1500, 100, 0.02);
    variants.push(parse_variant("2 900 fixed A C", &"0".repeat(1500)));
    variants.push(parse_variant("MT 900 haploid A C", &"02".repeat(750)));
    directory.write_bed("c", &variants);
    directory.write("c.vcf", format_vcf(&variants));
    write_phenotypes(&directory, &variants);
    for name in ["Y", "CASE"] {
        let command = format!("gwas --pheno pheno --pheno-name {name} --covar-name AGE");
        let stderr = directory.run(&format!("{command} --geno c --threads 1 --out bed"));
        assert!(stderr.contains("1 variants on Y or MT") && stderr.contains("'monomorphic'"), "{stderr}");
        directory.run(&format!("{command} --geno c.vcf --threads 3 --out vcf"));
        assert_eq!(directory.read("bed.gwas.tsv"), directory.read("vcf.gwas.tsv"));
        assert_eq!(directory.read_text_column("bed.gwas.tsv", "BETA")[100], "NA");

        let options = GwasOptions { needs_effects: true, needs_sample_size: true, ..GwasOptions::default() };
        let gwas = Gwas::read(&directory.path("bed.gwas.tsv"), &options, &Context::default()).unwrap();
        let read_first = |column| directory.read_numeric_column("bed.gwas.tsv", column)[0];
        assert_eq!((gwas.rows.variants.get(0).alternate, gwas.is_binary), (&b"G"[..], name == "CASE"));
        assert_eq!((gwas.get_beta(0), gwas.get_se(0)), (read_first("BETA"), read_first("SE")));
        assert_eq!(gwas.rows.get_frequency(0), Some(read_first("A1_FREQ")));
        let sample_size = match name {
            "Y" => SampleSize::Total(read_first("N")),
            _ => SampleSize::Effective(4.0 / (1.0 / read_first("N_CASES") + 1.0 / read_first("N_CONTROLS"))),
        };
        assert_eq!(gwas.get_sample_size(0), Some(sample_size));
        if name == "Y" {
            // For large t, ln p is -df/2 ln(1 + t^2/df), minus a constant below 5.
            let df = read_first("N") - 3.0;
            let leading = -df / 2.0 * (read_first("T_STAT").powi(2) / df).ln_1p();
            assert!(leading < -1000.0 && (leading - 5.0..leading).contains(&gwas.get_ln_p(0)), "{leading}");
        }
    }
}

#[test]
fn gwas_rejects_a_study_with_nothing_to_test() {
    let directory = TestDirectory::new();
    let variants = generate_variants(3, 200, 4, 0.0);
    directory.write_bed("c", &variants);
    write_phenotypes(&directory, &variants);
    let command = "gwas --geno c --pheno pheno --pheno-name CASE --out o";
    directory.assert_fails_with(&format!("{command} --covar-name COPY"), &["CASE", "exactly"]);
    directory.assert_fails_with(&format!("{command} --chr 9"), &["no variants"]);
    assert!(directory.list_files().iter().all(|name| !name.starts_with("o.")));
}
