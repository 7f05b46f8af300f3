//! Compares scores with the naive oracle, on every SIMD level of this CPU.

use std::path::Path;

use genoscore::genotype::{Cohort, CohortOptions};
use genoscore::sample::Samples;
use genoscore::score::{ScoreOptions, Scoring, score};
use genoscore::table::{Score, Weights};
use genoscore::variant::{EffectAlleleRole, Variant, VariantRows};
use genoscore::{Context, SimdLevel};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use crate::common::*;

/// By `kind`, the weights are equal, span 24 orders of magnitude, are sparse, are near 1e90, or are uniform.
fn draw_weights(kind: usize, variant_count: usize, rng: &mut Random) -> Vec<f64> {
    let draw = |_| match (kind % 5, rng.random_range(-1.0..1.0)) {
        (0, _) => 0.1,
        (1, x) => x * 10f64.powi(rng.random_range(-12..12)),
        (2, x) => x * f64::from(rng.random_bool(0.1)),
        (3, x) => x * 1e90,
        (_, x) => x,
    };
    (0..variant_count).map(draw).collect()
}

/// The effect allele is REF at odd indices, and ALT at even ones.
fn build_weights(variants: &[TestVariant], columns: &[Vec<f64>]) -> Weights {
    let mut rows = VariantRows::default();
    for (index, variant) in variants.iter().enumerate() {
        let alternate = if index % 2 == 0 { &variant.alternate } else { &variant.reference }.as_bytes();
        let row = Variant { id: variant.id.as_bytes(), alternate, counted_allele: 1, ..Variant::default() };
        rows.push(row, EffectAlleleRole::Unknown, index as u32);
    }
    let to_score =
        |(index, weights): (usize, &Vec<f64>)| Score { name: index.to_string(), weights: weights.clone() };
    Weights::from_additive_scores(rows, columns.iter().enumerate().map(to_score).collect())
}

fn run_score(
    path: &Path,
    options: &CohortOptions,
    weights: &Weights,
    context: &Context<'_>,
    thread_count: usize,
) -> Scoring {
    rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap().install(|| {
        let mut cohort = Cohort::open(&[path.to_owned()], options.clone(), context).unwrap();
        let options = ScoreOptions { min_overlap: 0.0, ..ScoreOptions::default() };
        score(&mut cohort, std::slice::from_ref(weights), &options, context).unwrap()
    })
}

fn assert_matches_oracle(scoring: &Scoring, variants: &[TestVariant], columns: &[Vec<f64>]) {
    assert_eq!(scoring.columns.len(), columns.len());
    for (column, weights) in scoring.columns.iter().zip(columns) {
        let terms = weights.iter().enumerate().map(|(index, &weight)| (index, index % 2 == 0, weight));
        let expected = compute_naive_score(variants, terms);
        // The remaining 5% of the error bound is for rounding in the output file.
        assert_close(column.values(), &expected, 0.95e-6 * weights.iter().map(|w| w * w).sum::<f64>().sqrt());
    }
    let scored: Vec<&TestVariant> = (0..variants.len())
        .filter(|&index| columns.iter().any(|weights| weights[index] != 0.0))
        .map(|index| &variants[index])
        .collect();
    let missing = (0..variants[0].calls.len())
        .map(|sample| scored.iter().filter(|variant| variant.calls[sample].is_none()).count() as u32);
    assert_eq!(scoring.samples.missing, missing.collect::<Vec<_>>());
}

fn collect_bits(scoring: &Scoring) -> Vec<u64> {
    scoring.columns.iter().flat_map(|column| column.values().iter().map(|value| value.to_bits())).collect()
}

/// Checks the scores against the oracle, and that they are identical for every level and thread count.
fn check_all_levels(path: &Path, options: &CohortOptions, variants: &[TestVariant], columns: &[Vec<f64>]) {
    let weights = build_weights(variants, columns);
    let reference = run_score(path, options, &weights, &Context::default(), 1);
    assert_matches_oracle(&reference, variants, columns);
    for (level, thread_count) in SimdLevel::detect_all().into_iter().zip([3, 2, 5, 1]) {
        let scoring =
            run_score(path, options, &weights, &Context { level, ..Context::default() }, thread_count);
        assert!(collect_bits(&scoring) == collect_bits(&reference), "{} differs", level.name());
        assert_eq!(scoring.samples.missing, reference.samples.missing, "{}", level.name());
    }
}

fn sample_count_strategy() -> impl Strategy<Value = usize> {
    prop_oneof![50..70usize, 250..262usize, 508..517usize, 50..900usize]
}

proptest! {
    #![proptest_config(create_proptest_config(40))]

    #[test]
    fn score_matches_oracle_for_every_format_and_level(
        seed: u64,
        sample_count in sample_count_strategy(),
        variant_count in prop_oneof![1..40usize, 250..600usize],
        score_count in prop_oneof![1..4usize, 8..36usize],
        missing_rate in prop_oneof![Just(0.0), Just(0.01), Just(0.5), Just(0.99)],
        format in 0..4usize,
    ) {
        let directory = TestDirectory::new();
        let variants = generate_variants(seed, sample_count, variant_count, missing_rate);
        let rng = &mut Random::seed_from_u64(seed);
        let kinds = (seed as usize % 5..).take(score_count);
        let columns: Vec<_> = kinds.map(|kind| draw_weights(kind, variant_count, rng)).collect();
        match format {
            0 => directory.write_bed("cohort", &variants),
            1 => directory.write("cohort", format_vcf(&variants)),
            2 => directory.write("cohort", compress_gzip(format_vcf(&variants).as_bytes())),
            _ => directory.write("cohort", compress_bgzf(format_vcf(&variants).as_bytes())),
        }
        check_all_levels(&directory.path("cohort"), &CohortOptions::default(), &variants, &columns);
    }

    #[test]
    fn score_with_keep_matches_oracle_on_subset(
        seed: u64,
        sample_count in 3000..4000usize,
        fraction in 0.025..1.0f64,
    ) {
        let directory = TestDirectory::new();
        let mut variants = generate_variants(seed, sample_count, 20, 0.05);
        directory.write_bed("cohort", &variants);
        let rng = &mut Random::seed_from_u64(seed);
        let kept = Vec::from_iter((0..sample_count).filter(|_| rng.random_bool(fraction.powi(2).max(0.025))));
        let names = generate_sample_names(sample_count);
        let keep = Samples::from_ids(kept.iter().rev().map(|&index| &names[index]));
        for variant in &mut variants {
            variant.calls = kept.iter().map(|&index| variant.calls[index]).collect();
        }
        let options = CohortOptions { keep: Some(keep), ..CohortOptions::default() };
        check_all_levels(&directory.path("cohort"), &options, &variants, &[draw_weights(4, 20, rng)]);
    }
}

#[test]
fn score_matches_oracle_across_tiles() {
    let directory = TestDirectory::new();
    let variants = generate_variants(1, 17_001, 70, 0.02);
    directory.write_bed("cohort", &variants);
    let rng = &mut Random::seed_from_u64(1);
    let columns: Vec<_> = (0..19).map(|_| draw_weights(4, 70, rng)).collect();
    check_all_levels(&directory.path("cohort"), &CohortOptions::default(), &variants, &columns);
}

/// Rounding to nearest would have the same error at every variant, which would far exceed the error bound.
#[test]
fn score_rounding_is_unbiased_for_equal_weights_in_perfect_ld() {
    const VARIANT_COUNT: usize = 200_000;
    let directory = TestDirectory::new();
    let mut variants = generate_variants(2, 1, VARIANT_COUNT, 0.0);
    for (index, variant) in variants.iter_mut().enumerate() {
        let allele_count = |sample: u8| Some(if index % 2 == 0 { sample % 3 } else { 2 - sample % 3 });
        variant.calls = (0..6).map(allele_count).collect();
    }
    directory.write_bed("cohort", &variants);
    let columns: Vec<_> =
        [0.1, 1.0 / 3.0, 1.000_000_1, -7e-5].map(|weight| vec![weight; VARIANT_COUNT]).into();
    let weights = build_weights(&variants, &columns);
    let scoring = run_score(&directory.path("cohort"), &Default::default(), &weights, &Context::default(), 2);
    assert_matches_oracle(&scoring, &variants, &columns);
}

#[test]
fn score_with_low_memory_uses_several_passes() {
    let directory = TestDirectory::new();
    let variants = generate_variants(3, 300, 700, 0.02);
    directory.write_bed("cohort", &variants);
    directory.write("stream", compress_bgzf(format_vcf(&variants).as_bytes()));
    let rng = &mut Random::seed_from_u64(3);
    let columns: Vec<_> = (0..11).map(|kind| draw_weights(kind, 700, rng)).collect();
    let context = Context { memory: 3 * 512 * 8, ..Context::default() };
    let weights = build_weights(&variants, &columns);
    for name in ["cohort", "stream"] {
        let scoring = run_score(&directory.path(name), &CohortOptions::default(), &weights, &context, 2);
        assert!(scoring.pass_count >= 4);
        assert_matches_oracle(&scoring, &variants, &columns);
    }
}
