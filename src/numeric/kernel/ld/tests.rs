use std::array::from_fn;

use rand::{RngExt, SeedableRng};

use super::band::{BandBlock, CORRELATION_SCALE};
use super::correlate::{CenteredLine, STEPS_PER_ALLELE};
use super::gibbs::{BlockValues, ChainState, SamplerInput, SweepParameters};
use super::pairs::{AnchorRow, MinorAlleleRow};
use super::sketch::Sketch;
use super::*;
use crate::SimdLevel;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::numeric::kernel::test_data::*;
use crate::numeric::kernel::{Dosages, Genotypes, LANES};

#[test]
fn multiply_vector_matches_scalar_loop() {
    for_each_case(|case| {
        let tiles: [[[i16; LANES]; LANES]; 3] = case.rng.random();
        let vector: [[f64; LANES]; 5] = case.rng.random();
        let mut block = BandBlock::new(1..4);
        for (column_block, tile) in (1..).zip(tiles) {
            block.set_tile(column_block, tile);
        }
        for power in [1, 2] {
            for (row, actual) in block.multiply_vector(case.level, &vector, power).into_iter().enumerate() {
                let entries = tiles.iter().flat_map(|tile| tile[row]);
                let entries =
                    Vec::from_iter(entries.map(|entry| (f64::from(entry) / CORRELATION_SCALE).powi(power)));
                assert_close(actual, compute_dot_product(&entries, vector[1..].as_flattened()));
            }
        }
    });
}

#[test]
fn compute_products_equals_scalar_loop() {
    for_each_case(|case| {
        let calls = case.draw_rows(5);
        let values = [(); 2].map(|()| case.draw_dosages(255));
        let rows = calls.iter().map(|calls| Genotypes::Calls(calls));
        let mut lines = Vec::new();
        let mut expected = Vec::new();
        for row in rows.chain(values.iter().map(|values| wrap_dosages(values, 255))) {
            let center = |dosage: Option<f64>| dosage.map_or(0.0, |d| ((d - 0.1) * STEPS_PER_ALLELE).round());
            let steps = Vec::from_iter(case.list_dosages(row).into_iter().map(center));
            let mut out = vec![CenteredLine::default(); correlate::count_lines(case.sample_count)];
            let sums = correlate::center_row(case.level, row, 0.1, case.sample_count, &mut out);
            assert_eq!(sums.map(|sum| sum as f64), [steps.iter().sum(), compute_dot_product(&steps, &steps)]);
            lines.push(out);
            expected.push(steps);
        }
        let products =
            correlate::compute_products(case.level, &borrow_rows(&lines[2..]), &borrow_rows(&lines));
        for (products, right) in products.iter().zip(&expected) {
            for (&product, left) in products.iter().zip(&expected[2..]) {
                assert_eq!(product as f64, compute_dot_product(left, right));
            }
        }
    });
}

#[test]
fn pair_counts_equal_scalar_loop() {
    const UNCALLED: i64 = -1;
    for_each_case(|case| {
        let counter = GenotypeCounter::new(case.level, case.sample_count);
        let mut anchor = AnchorRow::default();
        for _ in 0..8 {
            let calls = [(); 2].map(|()| case.draw_calls());
            let rows = calls.each_ref().map(|calls| MinorAlleleRow::new(calls, counter.count_calls(calls)));
            let [x, y] = calls.each_ref().map(|calls| {
                let dosages = case.list_dosages(Genotypes::Calls(calls));
                let is_minor = dosages.iter().flatten().map(|dosage| dosage - 1.0).sum::<f64>() <= 0.0;
                let orient = |dosage: f64| if is_minor { dosage as i64 } else { 2 - dosage as i64 };
                Vec::from_iter(dosages.iter().map(|dosage| dosage.map_or(UNCALLED, orient)))
            });
            let count = |is_counted: fn(i64, i64) -> bool| {
                x.iter().zip(&y).filter(|(x, y)| is_counted(**x, **y)).count() as u32
            };
            anchor.set_row(&counter, rows[0]);
            assert_eq!(
                anchor.sum_products(&counter, rows[1]),
                x.iter().zip(&y).map(|(x, y)| (x * y).abs()).sum::<i64>()
            );
            let carriers = [|x, y| x > 0 && y > 0, |x, y| x > 0 && y > 0 && x + y > 2, |x, y| x + y == 4];
            assert_eq!(anchor.count_carriers(&counter, rows[1]), carriers.map(count));
            let missing = [
                |x, y| x > 0 && y == UNCALLED,
                |x, y| x == 2 && y == UNCALLED,
                |x, y| x == UNCALLED && y == UNCALLED,
                |x, y| x == UNCALLED && y > 0,
                |x, y| x == UNCALLED && y == 2,
            ];
            assert_eq!(anchor.count_missing(&counter, rows[1]), missing.map(count));
        }
    });
}

#[test]
fn bound_correlation_tightly_contains_exact_value() {
    for (length, amplitude, shared) in
        [(50, 1.0, 0.5), (70_001, 1.0, 0.3), (40_000, 1.0, 1.0), (999, 0.03, 0.7)]
    {
        let rows = [1.7, 2.9].map(|frequency| {
            let get_signal = |i: f64| shared * (i * i).sin() + (1.0 - shared) * (frequency * i * i).cos();
            Vec::from_iter((0..length).map(|i| (2e9 - 1e9 * amplitude * (1.0 + get_signal(i.into()))) as u32))
        });
        let [x, y] = rows.each_ref().map(|row| {
            let mean = row.iter().map(|&value| f64::from(value)).sum::<f64>() / f64::from(length);
            Vec::from_iter(row.iter().map(|&value| f64::from(value) - mean))
        });
        let [xy, xx, yy] = [(&x, &y), (&x, &x), (&y, &y)].map(|(a, b)| compute_dot_product(a, b));
        let expected = xy.abs() / (xx * yy).sqrt();
        for level in SimdLevel::detect_all() {
            let [x, y] = rows.each_ref().map(|values| {
                let mut sketch = Sketch::default();
                sketch.quantize_row(level, Dosages { values, dosage_denominator: 1_000_000_000 });
                sketch
            });
            let [min, max] = x.bound_correlation(level, &y);
            assert!(min < expected && expected < max, "{min} {expected} {max}");
            assert!(max - min < 0.025 / amplitude, "{min} {max}");
        }
    }
}

/// Variants 0 and 1 are in LD, so their exact posterior is a mixture over four causal configurations.
#[test]
fn sample_effects_converges_to_exact_posterior_identically_on_every_level() {
    const N: f64 = 1000.0;
    const VARIANCE: f64 = 0.004;
    const FRACTION: f64 = 0.2;
    const SWEEP_COUNT: usize = 20_000;
    let r = 16_384.0 / CORRELATION_SCALE;
    let marginals: [f64; LANES] = from_fn(|lane| 0.09 - 0.012 * lane as f64);
    let compute_means = |r: f64, [a, b]: [f64; 2]| {
        let d = 1.0 + 1.0 / (N * VARIANCE);
        let determinant = d * d - r * r;
        let means =
            [[0.0; 2], [a / d, 0.0], [0.0, b / d], [d * a - r * b, d * b - r * a].map(|x| x / determinant)];
        let odds = FRACTION / (1.0 - FRACTION) / (N * VARIANCE).sqrt();
        let factors = [1.0, odds / d.sqrt(), odds / d.sqrt(), odds * odds / determinant.sqrt()];
        let weights: [f64; 4] =
            from_fn(|k| factors[k] * (0.5 * N * compute_dot_product(&means[k], &[a, b])).exp());
        [0, 1]
            .map(|j| compute_dot_product(&weights, &means.map(|mean| mean[j])) / weights.iter().sum::<f64>())
    };
    let pairs = marginals.as_chunks().0.iter().enumerate();
    let expected =
        Vec::from_iter(pairs.flat_map(|(k, &pair)| compute_means(if k == 0 { r } else { 0.0 }, pair)));

    let mut band = [BandBlock::new(0..1)];
    band[0].set_tile(0, from_fn(|i| from_fn(|j| if i + j == 1 { 16_384 } else { 0 })));
    let input = SamplerInput {
        band: &band,
        marginal_effects: vec![BlockValues(marginals.map(|effect| effect as f32))],
        sample_sizes: vec![BlockValues([N as f32; LANES])],
        sample_size_range: [N; 2],
        ld_shrinkage: 1.0,
        keeps_signs: false,
    };
    let run_chain = |level| {
        let mut state = ChainState::new(&input, SeedableRng::seed_from_u64(1));
        let mut sums = [BlockValues::default()];
        for _ in 0..SWEEP_COUNT {
            let sweep = SweepParameters::new(&input, FRACTION, VARIANCE, &mut state.rng);
            state.sample_effects(level, &input, &sweep, 0..1, Some(&mut sums));
        }
        sums[0].0
    };
    let sums = Vec::from_iter(SimdLevel::detect_all().into_iter().map(run_chain));
    assert!(sums.iter().all(|actual| *actual == sums[0]));
    for (sum, expected) in sums[0].into_iter().zip(expected) {
        let actual = f64::from(sum) / SWEEP_COUNT as f64;
        assert!((actual - expected).abs() < 1e-3, "{actual} is not {expected}");
    }
}
