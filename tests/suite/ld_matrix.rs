//! The banded LD matrix against naive loops.

use std::fmt::Write;

use genoscore::genotype::{Cohort, CohortOptions};
use genoscore::method::{LdMatrix, LdOptions, MatchOptions, Panel, Window};
use genoscore::table::{Gwas, GwasOptions};
use genoscore::{Context, SimdLevel};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::common::*;

fn load_panel(directory: &TestDirectory, genotypes: &str, variants: &[TestVariant]) -> Panel {
    let context = Context::default();
    let rows: String = variants.iter().map(|variant| format!("{} 0.5\n", variant.id)).collect();
    directory.write("gwas", format!("SNP P\n{rows}"));
    let gwas = Gwas::read(&directory.path("gwas"), &GwasOptions::default(), &context).unwrap();
    let mut cohort = Cohort::open(&[directory.path(genotypes)], CohortOptions::default(), &context).unwrap();
    Panel::load(&mut cohort, &gwas, None, MatchOptions::default(), &context).unwrap()
}

/// Extracts every entry, indexed by the panel's variants, by multiplying with unit vectors.
fn to_dense(matrix: &LdMatrix) -> Vec<Vec<f64>> {
    let variant_count = matrix.variants().len();
    let mut entries = vec![vec![0.0; variant_count]; variant_count];
    for (matrix_index, &variant) in matrix.variants().iter().enumerate() {
        let mut unit = vec![0.0; matrix.padded_len()];
        unit[matrix_index] = 1.0;
        for (&other, entry) in matrix.variants().iter().zip(matrix.multiply(&unit, 1.0)) {
            entries[variant as usize][other as usize] = entry;
        }
    }
    entries
}

/// Checks, at every SIMD level, that the matrix has the correlations of `values` where `is_in_window`, and else 0.
#[track_caller]
fn assert_matrix_matches(
    panel: &Panel,
    window: Window,
    values: &[Vec<f64>],
    is_in_window: impl Fn(usize, usize) -> bool,
    tolerance: f64,
) {
    let options = LdOptions { window: Some(window), ..LdOptions::default() };
    let build = |level| LdMatrix::build(panel, options, &Context { level, ..Context::default() }).unwrap();
    let matrix = build(SimdLevel::detect_best());
    let actual = to_dense(&matrix);
    for (a, row) in actual.iter().enumerate() {
        let correlate =
            |b| if is_in_window(a, b) { compute_correlation(&values[a], &values[b]) } else { 0.0 };
        let expected = Vec::from_iter((0..values.len()).map(|b| if a == b { 1.0 } else { correlate(b) }));
        assert_close(row, &expected, tolerance);
    }
    let sum_squares = |&variant: &u32| actual[variant as usize].iter().map(|r| r * r).sum::<f64>();
    let ld_scores = matrix.compute_ld_scores(&vec![1.0; matrix.padded_len()]);
    assert_close(
        &ld_scores[..values.len()],
        &Vec::from_iter(matrix.variants().iter().map(sum_squares)),
        1e-9,
    );
    assert!(SimdLevel::detect_all().into_iter().all(|level| to_dense(&build(level)) == actual));
}

fn impute_means(variants: &[TestVariant]) -> Vec<Vec<f64>> {
    (0..variants.len()).map(|variant| compute_naive_score(variants, [(variant, true, 1.0)])).collect()
}

#[test]
fn ld_matrix_matches_naive_correlations_for_unsorted_calls() {
    for (sample_count, variant_count, missing_rate) in
        [(50, 1, 0.0), (257, 700, 0.0), (4500, 67, 0.0), (300, 90, 0.1)]
    {
        let directory = TestDirectory::new();
        let mut variants = generate_linked_variants(2, sample_count, variant_count, missing_rate);
        variants[variant_count / 2].calls.fill(Some(2));
        variants.shuffle(&mut Random::seed_from_u64(1));
        directory.write_bed("panel", &variants);
        let is_in_window = |a: usize, b: usize| {
            variants[a].chrom == variants[b].chrom && variants[a].pos.abs_diff(variants[b].pos) <= 21
        };
        // A missing call is imputed to within one quantization step of the mean.
        let tolerance = if missing_rate > 0.0 { 5e-4 } else { 2e-5 };
        let panel = load_panel(&directory, "panel", &variants);
        let values = impute_means(&variants);
        assert_matrix_matches(&panel, Window::Kilobases(0.021), &values, is_in_window, tolerance);
    }
}

#[test]
fn ld_matrix_does_not_overflow_on_maximal_products() {
    let directory = TestDirectory::new();
    let mut variants = generate_variants(1, 60_000, 4, 0.0);
    for variant in &mut variants {
        variant.calls = (0..60_000).map(|sample| Some(if sample < 2048 { 2 } else { 0 })).collect();
    }
    directory.write_bed("panel", &variants);
    let panel = load_panel(&directory, "panel", &variants);
    let values = impute_means(&variants);
    assert_matrix_matches(&panel, Window::Kilobases(1.0), &values, |a, b| a / 2 == b / 2, 2e-5);
}

#[test]
fn ld_matrix_matches_naive_correlations_for_dosages() {
    let directory = TestDirectory::new();
    let variants = generate_linked_variants(3, 2100, 40, 0.0);
    let mut random = Random::seed_from_u64(1);
    let mut text = format_vcf_header(&generate_sample_names(2100));
    let mut values = impute_means(&variants);
    for (index, (variant, values)) in variants.iter().zip(&mut values).enumerate() {
        // Every third row keeps integer values, so hard calls are also correlated with dosages.
        for value in values.iter_mut().filter(|_| index % 3 > 0) {
            *value = (800.0 * *value + f64::from(random.random_range(0..=400))) / 1000.0;
        }
        write!(text, "{}\t{}\t{}\tA\tG\t.\t.\t.\tDS", variant.chrom, variant.pos, variant.id).unwrap();
        text.extend(values.iter().map(|value| format!("\t{value}")).chain(["\n".to_owned()]));
    }
    directory.write("panel.vcf", text);
    let is_in_window = |a: usize, b: usize| variants[a].chrom == variants[b].chrom;
    let panel = load_panel(&directory, "panel.vcf", &variants);
    assert_matrix_matches(&panel, Window::Kilobases(1.0), &values, is_in_window, 2e-4);
}

#[test]
fn default_window_infers_map_unit_and_ignores_invalid_map() {
    let directory = TestDirectory::new();
    let mut variants = generate_linked_variants(4, 100, 60, 0.0);
    for (variant, step) in variants.iter_mut().zip(1..) {
        variant.pos = 400_000 * step;
    }
    // A step is 0.7 cM. Only the first chromosome has a map, and 3,000 kb are seven steps.
    for (per_step, window, max_steps) in [
        (0.7, Window::Centimorgans(3.0), 4),
        (0.007, Window::Centimorgans(3.0), 4),
        (0.0, Window::Kilobases(3000.0), 7),
        (400_000.0, Window::Kilobases(3000.0), 7),
    ] {
        directory.write_bed("panel", &variants);
        let line = |(variant, step): (&TestVariant, u32)| {
            let map = if variant.chrom == "1" { per_step * f64::from(step) } else { 0.0 };
            format!("{} {} {map} {} G A", variant.chrom, variant.id, variant.pos)
        };
        directory.write_lines("panel.bim", variants.iter().zip(1..).map(line));
        let panel = load_panel(&directory, "panel", &variants);
        let matrix = LdMatrix::build(&panel, LdOptions::default(), &Context::default()).unwrap();
        assert_eq!(matrix.window(), window);
        let is_in_window =
            |a: usize, b: usize| a / 30 == b / 30 && a.abs_diff(b) <= if a < 30 { max_steps } else { 7 };
        assert_matrix_matches(&panel, window, &impute_means(&variants), is_in_window, 2e-5);
    }
}
