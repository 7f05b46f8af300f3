use rand::RngExt;

use super::sample_counts::{SWEEP_ROWS, SampleCallCounter};
use super::subset::SampleSubset;
use super::*;
use crate::numeric::kernel::test_data::*;
use crate::numeric::kernel::{CODE_BY_DOSAGE, Carrier, HET, HOM_OTHER, MISSING};

fn count_codes(codes: &[u8]) -> GenotypeCounts {
    let count = |code| codes.iter().filter(|&&actual| actual == code).count() as u32;
    GenotypeCounts { by_dosage: CODE_BY_DOSAGE.map(count), missing_count: count(MISSING) }
}

fn sum_squared_deviations(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

#[test]
fn row_counts_and_carriers_match_scalar_loop() {
    for_each_case(|case| {
        let counter = GenotypeCounter::new(case.level, case.sample_count);
        let mut calls = case.draw_calls();
        // Includes words without a carrier.
        calls[0][8..40].fill(u8::MAX);
        let codes = case.list_codes(&calls);
        assert_eq!(counter.count_calls(&calls), count_codes(&codes));
        for common_code in 0..4 {
            let mut carriers = Vec::new();
            counter.find_carriers(&calls, common_code, &mut carriers);
            let expected = (0..).zip(&codes).filter(|(_, code)| **code != common_code);
            assert_eq!(carriers, Vec::from_iter(expected.map(|(sample, &code)| Carrier::new(sample, code))));
            assert_eq!(counter.count_carriers(common_code, &carriers), count_codes(&codes));
        }
    });
}

#[test]
fn row_and_subset_moments_match_scalar_loop() {
    for_each_case(|case| {
        let counter = GenotypeCounter::new(case.level, case.sample_count);
        let flags: Vec<bool> = case.draw_values(|rng| rng.random());
        let subset = SampleSubset::new(case.level, flags.iter().copied());
        let calls = case.draw_calls();
        let values = case.draw_dosages(Dosages::MAX_DENOMINATOR);
        for row in [Genotypes::Calls(&calls), wrap_dosages(&values, Dosages::MAX_DENOMINATOR)] {
            let dosages = case.list_dosages(row);
            let called = Vec::from_iter(dosages.iter().flatten().copied());
            let summary = counter.summarize_row(row);
            assert_eq!(summary.missing_count as usize, dosages.len() - called.len());
            for (dosage, count) in [0.0, 1.0, 2.0].into_iter().zip(summary.by_dosage) {
                assert_close(count, called.iter().map(|value| (1.0 - (value - dosage).abs()).max(0.0)).sum());
            }
            let variance = sum_squared_deviations(&called) / dosages.len() as f64;
            assert_close(counter.compute_variance(row, &summary), variance);

            let members = Vec::from_iter(
                dosages.iter().zip(&flags).filter_map(|(&value, &flag)| value.filter(|_| flag)),
            );
            let moments = subset.compute_moments(row);
            assert_eq!(moments.called_count as usize, members.len());
            assert_eq!(subset.count_missing(row), subset.member_count() - moments.called_count);
            assert_close(moments.dosage_sum, members.iter().sum());
            assert_close(moments.sum_of_squares, sum_squared_deviations(&members));
        }
    });
}

#[test]
fn per_sample_counters_match_scalar_loop_beyond_eight_bits() {
    for_each_case(|case| {
        let counter = GenotypeCounter::new(case.level, case.sample_count);
        let mut rows = case.draw_rows(300);
        for row in &mut rows {
            row[0][0] = HET << 2 | MISSING;
        }
        let codes = Vec::from_iter(rows.iter().map(|row| case.list_codes(row)));
        let mut expected = [MISSING, HET].map(|code| {
            let count = |sample: usize| codes.iter().filter(|codes| codes[sample] == code).count() as u32;
            Vec::from_iter((0..case.sample_count).map(count))
        });

        let mut sample_counter = SampleCallCounter::default();
        for (rows, codes) in borrow_rows(&rows).chunks(SWEEP_ROWS).zip(codes.chunks(SWEEP_ROWS)) {
            let expected = Vec::from_iter(codes.iter().map(|codes| count_codes(codes)));
            assert_eq!(sample_counter.add_rows(&counter, rows)[..rows.len()], expected);
        }
        let mut actual = [(); 2].map(|()| vec![0; case.sample_count]);
        sample_counter.add_to(&counter, actual.each_mut().map(Vec::as_mut_slice));
        assert_eq!(actual, expected);

        let mut missing_counter = MissingCallCounter::default();
        missing_counter.add_rows(case.level, &borrow_rows(&rows[1..]));
        let mut carriers = Vec::new();
        counter.find_carriers(&rows[0], HOM_OTHER, &mut carriers);
        missing_counter.add_carriers(case.sample_count, &carriers);
        let dosages = case.draw_dosages(255);
        missing_counter.add_dosages(case.level, &dosages);
        for (count, value) in expected[0].iter_mut().zip(dosages) {
            *count += u32::from(value == Dosages::MISSING);
        }
        let mut actual = vec![0; case.sample_count];
        missing_counter.add_to(&mut actual);
        assert_eq!(actual, expected[0]);
    });
}

#[test]
fn joint_moments_equal_scalar_loop() {
    for_each_case(|case| {
        let [x, y] = [255, 65_535].map(|denominator| case.draw_dosages(denominator));
        let (called_x, called_y): (Vec<u32>, Vec<u32>) =
            x.iter().zip(&y).filter(|(x, y)| **x.max(y) != Dosages::MISSING).unzip();
        let sum = |[i, j]: [i32; 2]| -> f64 {
            called_x.iter().zip(&called_y).map(|(&x, &y)| f64::from(x).powi(i) * f64::from(y).powi(j)).sum()
        };
        let expected = [[0, 0], [1, 0], [0, 1], [2, 0], [0, 2], [1, 1]].map(sum);
        assert_eq!(moments::compute_joint_moments(case.level, &x, &y), expected);
        assert_eq!(moments::sum_products(case.level, &called_x, &called_y), expected[5]);
    });
}

#[test]
fn find_class_ranges_equals_scalar_loop() {
    for_each_case(|case| {
        let values = case.draw_dosages(1 << 20);
        let masks = case.draw_values(|rng| if rng.random() { u32::MAX } else { 0 });
        let row = Dosages { values: &values, dosage_denominator: 1 << 20 };
        let dosages = case.list_dosages(Genotypes::Dosages(row));
        let actual = extremes::find_class_ranges(case.level, row, &masks);
        for ([min, max], class) in actual.ranges.into_iter().zip([0, u32::MAX]) {
            let members =
                dosages.iter().zip(&masks).filter_map(|(&dosage, &mask)| dosage.filter(|_| mask == class));
            let expected = [f64::min, f64::max].map(|select| members.clone().reduce(select));
            assert_eq!([min, max].map(|value| (min <= max).then_some(value)), expected);
            assert!(class == 0 || actual.case_count as usize == members.count());
        }
    });
}
