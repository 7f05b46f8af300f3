use rand::RngExt;
use rand::seq::IndexedRandom;

use super::*;
use crate::numeric::kernel::test_data::*;
use crate::numeric::kernel::*;

fn encode_call(allele_count: Option<usize>) -> u8 {
    allele_count.map_or(MISSING, |count| CODE_BY_DOSAGE[count])
}

#[test]
fn row_conversions_match_scalar_loop() {
    for_each_case(|case| {
        let calls = case.draw_calls();
        let expected = case.list_dosages(Genotypes::Calls(&calls));
        let mut row = OwnedRow::default();
        row.copy_from(Genotypes::Calls(&calls));
        row.convert_to_dosages(case.level, case.sample_count, 100);
        assert_eq!(case.list_dosages(row.get()), expected);
        row.pack_if_integer(case.level);
        std::assert_matches!(row.get(), Genotypes::Calls(_));
        assert_eq!(case.list_dosages(row.get()), expected);

        let mut values = case.draw_dosages(128);
        values[case.sample_count - 1] = 127;
        row.copy_from(wrap_dosages(&values, 128));
        row.pack_if_integer(case.level);
        std::assert_matches!(row.get(), Genotypes::Dosages(_));
        let round =
            |dosage: Option<f64>| Some(dosage?.round()).filter(|call| (call - dosage.unwrap()).abs() <= 0.1);
        let expected = Vec::from_iter(case.list_dosages(row.get()).into_iter().map(round));
        row.convert_to_hard_calls(case.level);
        assert_eq!(case.list_dosages(row.get()), expected);
    });
}

#[test]
fn format_digits_matches_standard_formatting() {
    for_each_case(|case| {
        let mut numbers =
            case.draw_values(|rng| rng.random_range(-1.0..1.0) * 10f64.powi(rng.random_range(0..16)));
        numbers.extend([0.0, 0.5, 99_999_999.0, 99_999_999.5, 1e8, format_integer::MAX_MAGNITUDE - 1.0]);
        let mut digits = vec![[0; 16]; numbers.len()];
        format_integer::format_digits_batch(case.level, &numbers, &mut digits);
        for (digits, number) in digits.iter().zip(numbers) {
            assert_eq!(str::from_utf8(digits).unwrap(), format!("{:016.0}", number.abs()));
        }
    });
}

#[test]
fn select_samples_matches_scalar_loop() {
    for_each_case(|case| {
        let length = case.sample_count as u32;
        let calls = case.draw_calls();
        let values = case.draw_dosages(255);
        let ordered = Vec::from_iter((0..length).filter(|_| case.rng.random_bool(0.7)).map(Some));
        let shuffled = case.draw_values(|rng| rng.random_range(0..length + 9).checked_sub(9));
        for sources in [ordered, shuffled, (0..length).map(Some).collect()] {
            let selection = gather::SampleSelection::new(sources.clone(), case.sample_count);
            let output_case = TestCase { sample_count: sources.len(), rng: case.rng.clone(), ..*case };
            for row in [Genotypes::Calls(&calls), wrap_dosages(&values, 255)] {
                let dosages = case.list_dosages(row);
                let mut selected = OwnedRow::default();
                selection.select_samples(case.level, row, &mut selected);
                let expected = Vec::from_iter(sources.iter().map(|&source| dosages[source? as usize]));
                assert_eq!(output_case.list_dosages(selected.get()), expected);
            }
        }
    });
}

#[test]
fn import_converts_numbers_and_rejects_invalid_ones() {
    for_each_case(|case| {
        let mut numbers =
            case.draw_values(|rng| *[0.0, 0.375, 1.0, 2.0, 2.01, f64::NAN].choose(rng).unwrap());
        let mut values = vec![0; numbers.len()];
        assert!(import::convert_dosages(case.level, &numbers, &mut values));
        let expected =
            Vec::from_iter(numbers.iter().map(|number| (!number.is_nan()).then(|| number.min(2.0))));
        assert_eq!(case.list_dosages(wrap_dosages(&values, import::DOSAGE_DENOMINATOR)), expected);
        numbers[case.sample_count - 1] = 2.1;
        assert!(!import::convert_dosages(case.level, &numbers, &mut values));

        let mut samples = [(); 13].map(|()| case.draw_values(|rng| rng.random_range(-1..=2i8)));
        assert!(import::pack_sample_major_calls(case.level, samples.iter().map(Vec::as_slice), &mut values));
        for (variant, word) in values.iter().enumerate() {
            for (sample, numbers) in samples.iter().enumerate() {
                assert_eq!(
                    get_code(&word.to_le_bytes(), sample),
                    encode_call(numbers[variant].try_into().ok())
                );
            }
        }
        samples[12][case.sample_count - 1] = 3;
        assert!(!import::pack_sample_major_calls(case.level, samples.iter().map(Vec::as_slice), &mut values));
    });
}

#[test]
fn parse_dosages_matches_standard_parsing_and_stops_at_other_syntax() {
    const DS: [&str; 8] = ["0", "2", "1.5", "0.123", "1.99999", "0.000001", "2.000000", "."];
    for_each_case(|case| {
        for (field_index, has_gt, format) in [(0, false, "D"), (1, true, "G:D"), (2, true, "G:17:D:x")] {
            let mut fields = case.draw_values(|rng| {
                [["0/0", "0|1", "1/1", "./."].choose(rng), DS.choose(rng)].map(|field| *field.unwrap())
            });
            let valid_count = case.sample_count * 9 / 10;
            fields[valid_count][1] = ["1e-3", "2.1", "0.1234567"][field_index];
            let mut text: String = fields
                .iter()
                .map(|[gt, ds]| format!("\t{format}").replace('G', gt).replace('D', ds))
                .collect();
            let tabs = Vec::from_iter(
                (0..)
                    .zip(text.bytes().chain(*b"\t"))
                    .filter(|(_, byte)| *byte == b'\t')
                    .map(|(offset, _)| offset),
            );
            text += &"\t".repeat(80);
            let mut values = vec![0; case.sample_count];
            let count = parse_dosage::parse_dosages(
                case.level,
                text.as_bytes(),
                &tabs,
                has_gt,
                field_index,
                &mut values,
            );
            assert_eq!(count, valid_count.min(case.sample_count / 8 * 8));
            for (&[gt, ds], &value) in fields.iter().zip(&values[..count]) {
                let from_gt = (has_gt && gt != "./.").then(|| gt.matches('1').count() as f64);
                let expected = ds.parse().ok().or(from_gt);
                assert_eq!(value, expected.map_or(Dosages::MISSING, |dosage| (dosage * 1e9).round() as u32));
            }
        }
    });
}

#[test]
fn pgen_decoders_match_scalar_loop() {
    for_each_case(|case| {
        let input = case.draw_calls();
        let bytes = input.as_flattened();
        let mut calls = case.draw_calls();
        recode::decode_pgen_categories(case.level, bytes, &mut calls);
        let decode = |codes: [u8; 4]| {
            Vec::from_iter(case.list_codes(&input).iter().map(|&code| codes[usize::from(code)]))
        };
        assert_eq!(case.list_codes(&calls), decode([HOM_OTHER, HET, HOM_COUNTED, MISSING]));
        recode::swap_counted_allele(case.level, &mut calls);
        assert_eq!(case.list_codes(&calls), decode([HOM_COUNTED, HET, HOM_OTHER, MISSING]));
        recode::decode_one_bit_calls(case.level, bytes, [HOM_OTHER, HET], &mut calls);
        let get_bit = |sample: usize| usize::from(bytes[sample / 8] >> (sample % 8) & 1);
        let expected = (0..case.sample_count).map(|sample| CODE_BY_DOSAGE[get_bit(sample)]);
        assert_eq!(case.list_codes(&calls), Vec::from_iter(expected));

        let mut flags = vec![0; case.sample_count.div_ceil(8)];
        let mut stored = Vec::new();
        let mut expected = vec![0; case.sample_count];
        for sample in (0..case.sample_count).filter(|&sample| get_bit(sample) == 1) {
            flags[sample / 8] |= 1 << (sample % 8);
            expected[sample] = case.rng.random::<u16>().into();
            stored.extend((expected[sample] as u16).to_le_bytes());
        }
        let mut values = vec![0; case.sample_count];
        assert_eq!(
            recode::overlay_dosages(case.level, &flags, &stored, &mut values),
            expected.iter().copied().max()
        );
        assert_eq!(values, expected);
        if stored.pop().is_some() {
            assert_eq!(recode::overlay_dosages(case.level, &flags, &stored, &mut values), None);
        }
    });
}

#[test]
fn bcf_decoders_match_scalar_loop() {
    const END: u8 = 0x81;
    for_each_case(|case| {
        let mut genotypes =
            case.draw_values(|rng| [rng.random_range(0..8), *[1, 2, 5, 6, END].choose(rng).unwrap()]);
        let mut calls = case.draw_calls();
        let mut decode = |genotypes: &[[u8; 2]]| {
            recode::decode_bcf_calls(case.level, genotypes.as_flattened(), 3, 1, calls.as_flattened_mut())
        };
        genotypes[0][0] += 8;
        assert_eq!(decode(&genotypes), None);
        genotypes[0][0] -= 8;
        assert_eq!(decode(&genotypes), Some(genotypes.iter().any(|genotype| genotype[1] == END)));
        let encode_genotype = |&[first, second]: &[u8; 2]| {
            let alleles = [first, if second == END { first } else { second }].map(|byte| byte >> 1);
            encode_call(
                (!alleles.contains(&0)).then(|| alleles.iter().filter(|&&allele| allele == 2).count()),
            )
        };
        assert_eq!(case.list_codes(&calls), Vec::from_iter(genotypes.iter().map(encode_genotype)));

        let floats = case.draw_values(|rng| rng.random_range(-0.01..2.01f32));
        let bytes = Vec::from_iter(floats.iter().flat_map(|float| float.to_le_bytes()));
        let mut values = vec![0; floats.len()];
        let is_valid = recode::decode_float_dosages(case.level, &bytes, 1000, &mut values);
        let convert = |float: &f32| {
            if (0.0..=2.0).contains(float) {
                (f64::from(*float) * 1e3).round_ties_even() as u32
            } else {
                Dosages::MISSING
            }
        };
        assert_eq!(values, Vec::from_iter(floats.iter().map(convert)));
        assert_eq!(is_valid, !values.contains(&Dosages::MISSING));
    });
}

#[test]
fn decode_bgen_dosages_matches_scalar_loop() {
    for_each_case(|case| {
        for (width, is_phased) in [(1, false), (1, true), (2, false), (2, true)] {
            let one = (1u32 << (8 * width)) - 1;
            let pairs = case.draw_values(|rng| [(); 2].map(|()| rng.random_range(0..=one)));
            let bytes = Vec::from_iter(
                pairs.as_flattened().iter().flat_map(|value| value.to_le_bytes().into_iter().take(width)),
            );
            let flags = case.draw_values(|rng| if rng.random_bool(0.1) { 0x82 } else { 2 });
            let get_dosage = |([a, b], &flag): (&[u32; 2], &u8)| {
                (flag == 2).then_some(if is_phased { a + b } else { 2 * a + b })
            };
            let dosages = pairs.iter().zip(&flags).map(get_dosage);
            let mut values = vec![0; pairs.len()];
            let max = recode::decode_bgen_dosages(case.level, &bytes, &flags, is_phased, &mut values);
            assert_eq!(max, dosages.clone().flatten().max().unwrap_or(0));
            let expected = dosages
                .map(|dosage| dosage.map_or(Dosages::MISSING, |dosage| (2 * one).saturating_sub(dosage)));
            assert_eq!(values, Vec::from_iter(expected));
        }
    });
}

#[test]
fn scans_match_scalar_loop() {
    for_each_case(|case| {
        let text = case.draw_values(|rng| *b"::00\t \",a\xff".choose(rng).unwrap());
        let find = |is_match: fn(&[u8]) -> bool| {
            Vec::from_iter((0..text.len() as u32).filter(|&offset| is_match(&text[offset as usize..])))
        };
        let mut offsets = Vec::new();
        scan::find_zero_fields(case.level, &text, &mut offsets);
        assert_eq!(offsets, find(|text| matches!(text, [b':', b'0'] | [b':', b'0', b':' | b'\t', ..])));
        scan::find_byte(case.level, &text, b':', &mut offsets);
        assert_eq!(offsets, find(|text| text[0] == b':'));
        scan::find_separators(case.level, &text, b',', &mut offsets);
        assert_eq!(offsets, find(|text| b"\t \",".contains(&text[0])));

        let mut genotypes =
            case.draw_values(|rng| *["\t0/0", "\t0|1", "\t1/0", "\t1|1", "\t./."].choose(rng).unwrap());
        let valid_count = case.sample_count * 9 / 10;
        genotypes[valid_count] = ["\t0/2", "\t./1", "\t0:0"][case.sample_count % 3];
        let mut row = vec![0; case.sample_count];
        let count = scan::pack_biallelic_diploid(case.level, genotypes.concat().as_bytes(), &mut row);
        assert_eq!(count, valid_count / 16 * 16);
        for (sample, text) in genotypes[..count].iter().enumerate() {
            assert_eq!(
                get_code(&row, sample),
                encode_call((*text != "\t./.").then(|| text.matches('1').count()))
            );
        }
    });
}
