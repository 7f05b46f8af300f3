use bytemuck::{cast_slice, cast_slice_mut};
use rand::RngExt;

use super::dosage::{BLOCK_SAMPLES, DosageFeature, DosageTerm};
use super::widen::{FloatScale, SumRange};
use super::*;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::numeric::kernel::test_data::*;
use crate::numeric::kernel::*;

/// The wrapping sum of the entries of `tables` that `sample` selects in `rows`.
fn sum_entries(rows: &[Vec<PackedChunk>], tables: impl Iterator<Item = CodeTable>, sample: usize) -> u32 {
    let entries =
        rows.iter().zip(tables).map(|(row, table)| table[usize::from(get_code(row.as_flattened(), sample))]);
    entries.fold(0, u32::wrapping_add)
}

#[test]
fn by_sample_matches_scalar_loop_for_dense_and_sparse_rows() {
    for_each_case(|case| {
        for row_count in [1, 7, by_sample::MAX_VARIANTS] {
            let rows = case.draw_rows(row_count);
            let tables: Vec<CodeTable> = rows.iter().map(|_| case.rng.random()).collect();
            let operands = Vec::from_iter(borrow_rows(&rows).into_iter().zip(tables.iter().copied()));
            let mut sums = vec![AccumulatorLine([0; LANES]); rows[0].len() * CHUNK_SAMPLES / LANES];
            let mut carriers = Vec::new();
            GenotypeCounter::new(case.level, case.sample_count).find_carriers(&rows[0], HET, &mut carriers);
            carriers::add_by_sample(&carriers, HET, tables[0], &mut sums);
            by_sample::accumulate_rows(case.level, &operands[1..], &mut sums);
            for sample in 0..case.sample_count {
                let actual: u32 = cast_slice(&sums)[by_sample::get_sum_index(sample)];
                let offset = tables[0][usize::from(HET)];
                assert_eq!(actual.wrapping_add(offset), sum_entries(&rows, tables.iter().copied(), sample));
            }
            sums.fill(AccumulatorLine::default());
            by_sample::accumulate_rows(case.level, &operands, &mut sums);
            for sample in 0..case.sample_count {
                let actual: u32 = cast_slice(&sums)[by_sample::get_sum_index(sample)];
                assert_eq!(actual, sum_entries(&rows, tables.iter().copied(), sample));
            }
        }
    });
}

#[test]
fn by_score_matches_scalar_loop_for_dense_and_sparse_rows() {
    for_each_case(|case| {
        for row_count in [2, 33, 71] {
            let rows = case.draw_rows(row_count);
            let lines =
                Vec::from_iter(rows.iter().map(|_| [(); 4].map(|()| AccumulatorLine(case.rng.random()))));
            let first_chunk = rows[0].len() / 2;
            let first_sample = first_chunk * CHUNK_SAMPLES;
            let mut sums = vec![lines[0][usize::from(HET)]; (rows[0].len() - first_chunk) * CHUNK_SAMPLES];
            let mut carriers = Vec::new();
            GenotypeCounter::new(case.level, case.sample_count).find_carriers(&rows[0], HET, &mut carriers);
            carriers::add_by_score(case.level, &carriers, HET, &lines[0], first_sample, &mut sums);
            let dense = borrow_rows(&rows[1..]);
            let scratch = &mut Default::default();
            by_score::accumulate_rows(case.level, &dense, &lines[1..], first_chunk, &mut sums, scratch);
            for sample in first_sample..case.sample_count {
                let get_tables = |lane| lines.iter().map(move |lines| lines.map(|line| line.0[lane]));
                let expected = std::array::from_fn(|lane| sum_entries(&rows, get_tables(lane), sample));
                assert_eq!(sums[by_score::get_sum_index(sample - first_sample)].0, expected);
            }
        }
    });
}

#[test]
fn accumulate_terms_equals_fused_scalar_loop() {
    for_each_case(|case| {
        let values = case.draw_dosages(1000);
        let row = Dosages { values: &values, dosage_denominator: 1000 };
        let terms = [DosageFeature::Value, DosageFeature::AboveOne, DosageFeature::IsMissing]
            .map(|feature| DosageTerm { row, feature, weights: case.rng.random() });
        for (block, values) in values.chunks(BLOCK_SAMPLES).enumerate() {
            let mut sums = vec![[f64::NAN; BLOCK_SAMPLES]; [7, LANES, 1][block % 3]];
            dosage::accumulate_terms(case.level, &terms, block * BLOCK_SAMPLES, &mut sums, &mut Vec::new());
            for (sample, &value) in values.iter().enumerate() {
                let features = if value == Dosages::MISSING {
                    [0, 0, 1]
                } else {
                    [value, value.saturating_sub(1000), 0]
                };
                for (score, sums) in sums.iter().enumerate() {
                    let add_term =
                        |sum, k: usize| f64::from(features[k]).mul_add(terms[k].weights[score], sum);
                    assert_eq!(sums[sample], (0..3).fold(0.0, add_term));
                }
            }
        }
    });
}

#[test]
fn add_scaled_equals_scalar_loop() {
    for_each_case(|case| {
        let row: Vec<f32> = case.draw_values(|rng| rng.random());
        let mut sums = vec![1.0; row.len()];
        dosage::add_scaled(case.level, &row, 0.3, &mut sums);
        assert_eq!(sums, Vec::from_iter(row.iter().map(|&value| 1.0 + 0.3 * f64::from(value))));
    });
}

#[test]
fn widen_recovers_wrapped_sums_and_zeroes_them() {
    for_each_case(|case| {
        let range = SumRange { min: -5_000_000_000, shift: 3, offset: 77 };
        let sums = case.draw_values(|rng| range.min + i64::from(rng.random::<u32>()));
        let wrap_sums = |offset| {
            let mut partials = vec![AccumulatorLine::default(); sums.len().div_ceil(LANES)];
            for (partial, &sum) in cast_slice_mut::<_, u32>(&mut partials).iter_mut().zip(&sums) {
                *partial = (sum as u32).wrapping_sub(offset);
            }
            partials
        };
        let mut partials = [wrap_sums(range.offset), wrap_sums(0)];
        let mut totals = vec![[1; LANES]; partials[0].len()];
        widen::widen_partials(case.level, &[range; LANES], &mut partials[0], &mut totals);
        let mut floats = vec![1.0; totals.len() * LANES];
        widen::add_as_floats(case.level, range.min, 8.0, &mut partials[1], &mut floats);
        for (index, sum) in sums.iter().enumerate() {
            assert_eq!(totals.as_flattened()[index], 1 + 8 * sum);
            assert_eq!(floats[index], (1 + 8 * sum) as f64);
        }
        assert!(partials.concat().iter().all(|line| line.0 == [0; LANES]));
    });
}

#[test]
fn add_rounded_converts_each_score_to_its_unit() {
    for_each_case(|case| {
        let sums: Vec<[f64; 9]> = (0..4).map(|_| case.rng.random()).collect();
        let mut totals = [[1; 9]; 4];
        let scales = [FloatScale::new(-0.5, 1.0, -20), FloatScale::new(0.0, 1.0, -60)];
        widen::add_rounded(case.level, &scales, &sums, &mut totals);
        for (block, sums) in sums.iter().enumerate() {
            let round = |value: f64, exponent| (value * 2f64.powi(exponent)).round_ties_even() as i64;
            let convert = |sum| if block % 2 == 0 { round(sum - 0.5, 20) } else { round(sum, 49) << 11 };
            assert_eq!(totals[block], sums.map(|sum| 1 + convert(sum)));
        }
    });
}

#[test]
fn pattern_sums_match_scalar_loop_and_rows_without_ld_are_rejected() {
    for_each_case(|case| {
        let chunk_count = count_chunks(case.sample_count);
        let slots = &mut Default::default();
        let mut found = patterns::Patterns::default();
        assert!(!found.find(case.level, &borrow_rows(&case.draw_rows(32)), chunk_count, slots));

        // Every row is one of three, so there are at most 64 patterns.
        let founders = case.draw_rows(3);
        let rows = Vec::from_iter((0..71).map(|_| founders[case.rng.random_range(0..3)].clone()));
        let lines = Vec::from_iter(rows.iter().map(|_| [(); 4].map(|()| AccumulatorLine(case.rng.random()))));
        let mut sweeps = Vec::new();
        for (rows, lines) in borrow_rows(&rows).chunks(32).zip(lines.chunks(32)) {
            let mut found = patterns::Patterns::default();
            assert!(found.find(case.level, rows, chunk_count, slots));
            let mut sums = Vec::new();
            found.compute_sums(case.level, lines, &mut sums, &mut Default::default());
            sweeps.push((found, sums));
        }
        let sweeps = Vec::from_iter(sweeps.iter().map(|(found, sums)| (found, &sums[..])));
        let first_sample = chunk_count / 2 * CHUNK_SAMPLES;
        let mut sums = vec![AccumulatorLine::default(); chunk_count * CHUNK_SAMPLES - first_sample];
        patterns::add_pattern_sums(case.level, &sweeps, chunk_count / 2, &mut sums);
        for sample in first_sample..case.sample_count {
            for (lane, actual) in
                sums[by_score::get_sum_index(sample - first_sample)].0.into_iter().enumerate()
            {
                let tables = lines.iter().map(|lines| lines.map(|line| line.0[lane]));
                assert_eq!(actual, sum_entries(&rows, tables, sample));
            }
        }
    });
}

/// Draws dosages of which about `fraction` are arbitrary, and splits them.
fn draw_split_row(case: &mut TestCase, denominator: u32, fraction: f64) -> (Vec<u32>, OwnedRow, Residuals) {
    let values = case.draw_values(|rng| match rng.random::<f64>() {
        draw if draw < fraction => rng.random_range(0..=2 * denominator),
        draw if draw > 0.95 => Dosages::MISSING,
        _ => denominator * rng.random_range(0..3),
    });
    let mut row = OwnedRow::default();
    let mut residuals = Residuals::default();
    row.copy_from(wrap_dosages(&values, denominator));
    row.split_dosages(case.level, &mut ResidualBuilder::default(), &mut residuals);
    (values, row, residuals)
}

fn get_residual(residuals: &Residuals, sample: usize) -> i32 {
    let (offsets, values) = residuals.get_chunk(sample / CHUNK_SAMPLES);
    offsets.binary_search(&(sample as u8)).map_or(0, |entry| values[entry])
}

#[test]
fn split_dosages_preserves_each_value_and_the_summary() {
    for_each_case(|case| {
        for (denominator, fraction) in
            [(255, 0.2), (1 << 14, 0.05), (Dosages::MAX_DENOMINATOR, 0.3), (1000, 0.94)]
        {
            let (values, row, residuals) = draw_split_row(case, denominator, fraction);
            let fractional_count =
                values.iter().filter(|&&value| value != Dosages::MISSING && value % denominator != 0).count();
            let Genotypes::Calls(calls) = row.get() else {
                assert!(2 * fractional_count > case.sample_count && residuals.is_empty());
                continue;
            };
            assert_eq!(residuals.len(), fractional_count);
            if residuals.is_empty() {
                continue;
            }
            for (sample, call) in case.list_dosages(row.get()).into_iter().enumerate() {
                let residual = get_residual(&residuals, sample);
                assert!(residual.unsigned_abs() <= denominator.div_ceil(2));
                let restore = |call: f64| (call as u32 * denominator).wrapping_add_signed(residual);
                assert_eq!(call.map_or(Dosages::MISSING, restore), values[sample]);
            }
            let counter = GenotypeCounter::new(case.level, case.sample_count);
            let expected = counter.summarize_row(wrap_dosages(&values, denominator));
            assert_eq!(counter.summarize_split_row(calls, &residuals), expected);
        }
    });
}

#[test]
fn residual_sums_match_scalar_loop_in_both_layouts() {
    for_each_case(|case| {
        let mut rows =
            Vec::from_iter((0..residual_sums::MAX_ROWS).map(|_| draw_split_row(case, 1 << 14, 0.2).2));
        rows.retain(|row| !row.is_empty());
        let rows = Vec::from_iter(&rows);
        let draw_line =
            |_| residual_sums::WeightLine([(); LANES].map(|()| case.rng.random_range(-99.0..99.0)));
        let weights = residual_sums::ResidualWeights { lines: std::array::from_fn(draw_line), dither: 0.3 };
        let chunk_count = count_chunks(case.sample_count);
        let mut by_sample_lists = residual_sums::SampleResiduals::default();
        by_sample_lists.transpose_rows(case.level, &rows, 0..chunk_count);
        let mut all_lanes = vec![AccumulatorLine::default(); chunk_count * CHUNK_SAMPLES];
        residual_sums::add_by_score(case.level, &by_sample_lists, &weights, &mut all_lanes);
        for lane in [0, 5, 10, 15] {
            let mut one_lane = vec![AccumulatorLine::default(); all_lanes.len() / LANES];
            residual_sums::add_by_sample(case.level, &rows, &weights, lane, &mut one_lane);
            for sample in 0..case.sample_count {
                let products = rows
                    .iter()
                    .zip(&weights.lines)
                    .map(|(row, line)| line.0[lane] * f64::from(get_residual(row, sample)));
                let expected = (products.sum::<f64>() + weights.dither).floor() as i32 as u32;
                assert_eq!(all_lanes[by_score::get_sum_index(sample)].0[lane], expected);
                assert_eq!(cast_slice::<_, u32>(&one_lane)[by_sample::get_sum_index(sample)], expected);
            }
        }
    });
}
