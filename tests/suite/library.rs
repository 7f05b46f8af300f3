//! Features that only the library has: supplied genotypes and cancellation.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use genoscore::genotype::{Cohort, CohortOptions, Matrix, Order, Supplied};
use genoscore::sample::Samples;
use genoscore::score::{ScoreOptions, score};
use genoscore::table::{WeightColumnNames, Weights};
use genoscore::variant::Variants;
use genoscore::{Context, Error, Result, SimdLevel};

use crate::common::{
    TestDirectory, TestVariant, assert_close, compute_naive_score, generate_sample_names, generate_variants,
};

const SAMPLE_COUNT: usize = 75;

fn build_matrix(test_variants: &[TestVariant], order: Order, context: &Context<'_>) -> Result<Matrix> {
    let mut variants = Variants::default();
    for variant in test_variants {
        variants.push_biallelic(
            &variant.chrom,
            variant.pos,
            &variant.id,
            &variant.reference,
            &variant.alternate,
        );
    }
    let number = |variant: &TestVariant, sample: usize| variant.calls[sample].map_or(-9, i16::from);
    let numbers: Vec<i16> = match order {
        Order::ByVariant => test_variants
            .iter()
            .flat_map(|variant| (0..SAMPLE_COUNT).map(|index| number(variant, index)))
            .collect(),
        Order::BySample => (0..SAMPLE_COUNT)
            .flat_map(|index| test_variants.iter().map(move |variant| number(variant, index)))
            .collect(),
    };
    Matrix::new(variants, &numbers, order, context)
}

fn get_weight(index: usize) -> f64 {
    (index as f64).sin()
}

fn compute_scores(variants: &[TestVariant], genotypes: Supplied, context: &Context<'_>) -> Result<Vec<f64>> {
    let directory = TestDirectory::new();
    let rows = variants
        .iter()
        .enumerate()
        .map(|(index, variant)| format!("{} {} {}\n", variant.id, variant.alternate, get_weight(index)));
    directory.write("w", "SNP A1 W\n".to_owned() + &rows.collect::<String>());
    let weights = Weights::read_all(&[directory.path("w")], &WeightColumnNames::default(), context)?;
    let mut cohort = Cohort::open(&[genotypes], CohortOptions::default(), context)?;
    Ok(score(&mut cohort, &weights, &ScoreOptions::default(), context)?.columns[0].values().to_vec())
}

fn create_samples() -> Samples {
    Samples::from_ids(generate_sample_names(SAMPLE_COUNT))
}

#[test]
fn score_of_supplied_genotypes_equals_naive_loop() {
    let variants = generate_variants(1, SAMPLE_COUNT, 700, 0.1);
    let expected =
        compute_naive_score(&variants, (0..variants.len()).map(|index| (index, true, get_weight(index))));
    for level in SimdLevel::detect_all() {
        let context = Context { level, ..Context::default() };
        for order in [Order::ByVariant, Order::BySample] {
            let blocks: Vec<_> =
                variants.chunks(300).map(|variants| build_matrix(variants, order, &context)).collect();
            let in_memory =
                Supplied::held(create_samples(), build_matrix(&variants, order, &context).unwrap());
            for genotypes in
                [in_memory.clone(), in_memory, Supplied::stream(create_samples(), blocks.into_iter())]
            {
                assert_close(&compute_scores(&variants, genotypes, &context).unwrap(), &expected, 1e-5);
            }
        }
    }
}

#[test]
fn supplied_stream_rejects_second_read_and_wrong_sample_count() {
    let variants = generate_variants(2, SAMPLE_COUNT, 10, 0.0);
    let context = Context::default();
    let stream = |samples| {
        Supplied::stream(samples, std::iter::once(build_matrix(&variants, Order::BySample, &context)))
    };
    let message = |genotypes| compute_scores(&variants, genotypes, &context).unwrap_err().to_string();
    let genotypes = stream(create_samples());
    compute_scores(&variants, genotypes.clone(), &context).unwrap();
    assert!(message(genotypes).contains("cannot be read twice"));
    assert!(message(stream(Samples::from_ids(["a", "b"]))).contains("75 samples, but 2 are named"));
}

#[test]
fn score_cancelled_at_any_poll_returns_cancelled() {
    let variants = generate_variants(3, SAMPLE_COUNT, 2000, 0.1);
    let genotypes = Supplied::held(
        create_samples(),
        build_matrix(&variants, Order::ByVariant, &Context::default()).unwrap(),
    );
    let run = |max_polls: usize| {
        let poll_counter = AtomicUsize::new(0);
        let is_cancelled = || poll_counter.fetch_add(1, Relaxed) >= max_polls;
        let outcome = compute_scores(
            &variants,
            genotypes.clone(),
            &Context { is_cancelled: &is_cancelled, ..Context::default() },
        );
        (outcome, poll_counter.into_inner())
    };
    let (outcome, poll_count) = run(usize::MAX);
    assert!(outcome.is_ok() && poll_count > 8);
    for max_polls in 0..poll_count {
        assert!(matches!(run(max_polls).0, Err(Error::Cancelled)));
    }
}
