use rand::RngExt;

use super::float_chunk::{FloatChunk, LaneSums, Predictor};
use super::logistic::{InformationRequest, NullModel, VariantTask};
use super::*;
use crate::numeric::kernel::test_data::*;
use crate::numeric::kernel::{CHUNK_SAMPLES, Genotypes, count_chunks};

fn draw_columns(case: &mut TestCase, column_count: usize) -> Vec<Vec<f64>> {
    (0..column_count).map(|_| case.draw_values(|rng| rng.random_range(-1.0..1.0))).collect()
}

/// `columns`, padded with zeros and ordered by chunk, then by column.
fn interleave_chunks(columns: &[Vec<f64>]) -> Vec<FloatChunk> {
    let copy_chunk =
        |values: &[f64]| FloatChunk(std::array::from_fn(|k| values.get(k).copied().unwrap_or(0.0)));
    let starts = (0..count_chunks(columns[0].len())).map(|chunk| chunk * CHUNK_SAMPLES);
    starts.flat_map(|start| columns.iter().map(move |column| copy_chunk(&column[start..]))).collect()
}

/// The column that `variant` stands for, with `None` for a missing call.
fn list_values(case: &TestCase, variant: Predictor<'_>) -> Vec<Option<f64>> {
    let is_calls = matches!(variant.genotypes, Genotypes::Calls(_));
    let origin = if is_calls { 2.0 * f64::from(variant.mean > 1.0) } else { variant.mean };
    case.list_dosages(variant.genotypes).into_iter().map(|dosage| Some(dosage? - origin)).collect()
}

#[test]
fn products_match_scalar_loop() {
    for_each_case(|case| {
        case.sample_count = case.sample_count.next_multiple_of(8);
        let columns = draw_columns(case, 7);
        let columns = borrow_rows(&columns);
        for left in [&columns[..1], &columns[2..]] {
            let mut sums = vec![1.0; left.len() * 7];
            products::add_products(case.level, left, &columns, &mut sums);
            for (index, sum) in sums.into_iter().enumerate() {
                assert_close(sum, 1.0 + compute_dot_product(left[index / 7], columns[index % 7]));
            }
        }
        let mut actual = vec![f64::NAN; case.sample_count];
        products::subtract_scaled(case.level, columns[0], 0.3, columns[1], &mut actual);
        assert_eq!(actual, Vec::from_iter(columns[0].iter().zip(columns[1]).map(|(a, b)| a - 0.3 * b)));
    });
}

#[test]
fn gram_matrix_and_projections_match_scalar_loop() {
    for_each_case(|case| {
        let sample_count = case.sample_count;
        let columns = draw_columns(case, 7);
        let chunks = interleave_chunks(&columns);
        let mut gram = vec![LaneSums::default(); 7 * 7];
        for (chunk, chunks) in chunks.chunks(7).enumerate() {
            let length = CHUNK_SAMPLES.min(sample_count - chunk * CHUNK_SAMPLES);
            float_chunk::add_gram(case.level, chunks, length, &mut gram);
        }
        for (i, j) in (0..7).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            assert_close(gram[7 * i + j].sum(), compute_dot_product(&columns[i], &columns[j]));
        }

        let weights = draw_columns(case, 1);
        let calls = case.draw_rows(10);
        let dosages = case.draw_dosages(255);
        let rows = calls.iter().map(|calls| Genotypes::Calls(calls)).chain([wrap_dosages(&dosages, 255)]);
        let variants = Vec::from_iter(rows.map(|genotypes| Predictor {
            genotypes,
            sample_count,
            mean: case.rng.random_range(0.0..2.0),
        }));
        let mut sums = vec![LaneSums::default(); 8 * variants.len()];
        float_chunk::project_variants(
            case.level,
            &variants,
            &chunks,
            &interleave_chunks(&weights),
            &mut sums,
        );
        for (index, &variant) in variants.iter().enumerate() {
            let x = Vec::from_iter(list_values(case, variant).into_iter().map(Option::unwrap_or_default));
            let weighted = Vec::from_iter(x.iter().zip(&weights[0]).map(|(x, weight)| x * weight));
            for (row, column) in columns.iter().chain([&weighted]).enumerate() {
                assert_close(sums[row * variants.len() + index].sum(), compute_dot_product(column, &x));
            }
        }
    });
}

#[test]
fn accumulate_derivatives_matches_scalar_loop() {
    for_each_case(|case| {
        let covariates = draw_columns(case, 3);
        let log_odds = [case.draw_values(|rng| rng.random_range(-9.0..9.0))];
        let y = [case.draw_values(|rng| f64::from(rng.random::<bool>()))];
        let calls = case.draw_calls();
        let variant =
            Predictor { genotypes: Genotypes::Calls(&calls), sample_count: case.sample_count, mean: 0.5 };
        let values = list_values(case, variant);
        let missing_samples =
            &Vec::from_iter((0..values.len() as u32).filter(|&sample| values[sample as usize].is_none()));
        let projection = &case.rng.random::<[f64; 3]>();
        let coefficients = &case.rng.random::<[f64; 4]>();
        let inverse = Vec::from_iter((1..=4).map(|length| vec![0.1 * length as f64; length]));
        let null = NullModel {
            covariates: interleave_chunks(&covariates),
            log_odds: interleave_chunks(&log_odds),
            y: interleave_chunks(&y),
        };
        for request in &[
            InformationRequest::VariantRow,
            InformationRequest::FullMatrix,
            InformationRequest::Firth(inverse),
        ] {
            let mut expected = [[0.0; 4]; 5];
            for (sample, value) in values.iter().enumerate() {
                let Some(value) = value else { continue };
                let mut x = Vec::from_iter(covariates.iter().map(|covariate| covariate[sample]));
                x.push(value - compute_dot_product(&x, projection));
                let p = 1.0 / (1.0 + (-log_odds[0][sample] - compute_dot_product(&x, coefficients)).exp());
                let mut h = 0.0;
                if let InformationRequest::Firth(inverse) = request {
                    h = p
                        * (1.0 - p)
                        * inverse.iter().map(|row| compute_dot_product(row, &x).powi(2)).sum::<f64>();
                }
                let w = p * (1.0 - p) * (1.0 + h);
                let factors = [y[0][sample] - p + h * (0.5 - p), w * x[3], w * x[0], w * x[1], w * x[2]];
                for (index, sum) in expected.as_flattened_mut().iter_mut().enumerate() {
                    *sum += factors[index / 4] * x[index % 4];
                }
            }
            let sums = vec![LaneSums::default(); 5 * 4];
            let mut tasks =
                [VariantTask { variant, missing_samples, projection, coefficients, request, sums }];
            logistic::accumulate_derivatives(case.level, &null, &mut tasks);
            let row_count = if *request == InformationRequest::VariantRow { 2 } else { 5 };
            for (row, length) in (0..row_count).zip([4, 4, 1, 2, 3]) {
                for (sum, &expected) in tasks[0].sums[4 * row..].iter().zip(&expected[row][..length]) {
                    assert_close(sum.sum(), expected);
                }
            }
        }
    });
}
