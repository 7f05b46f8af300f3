//! Writers of each genotype format, implemented from the specifications, independently of the readers.
//!
//! Each returns the dosages that its file stores, which are the oracle's input.

pub mod bcf;
pub mod bgen;
pub mod pgen;

use std::path::PathBuf;

use genoscore::genotype::{Cohort, CohortOptions, RowBuffer};
use genoscore::kernel::{Dosages, Genotypes, get_code};
use genoscore::{Context, FaultKind};
use rand::{RngExt, SeedableRng};

use crate::common::{
    Random, TestDirectory, TestVariant, compress_bgzf, format_vcf_header, generate_sample_names,
    parse_variant,
};

/// One variant's ALT allele dosage in each sample.
pub type DosageRow = Vec<Option<f64>>;
pub type DosageMatrix = Vec<DosageRow>;

pub fn to_dosage_matrix(sites: &[TestVariant]) -> DosageMatrix {
    sites.iter().map(|site| site.calls.iter().map(|call| call.map(f64::from)).collect()).collect()
}

/// Generates rare and common variants in LD, a kilobase apart. In two thirds of them, `dosage_fraction` of the
/// samples have a dosage that differs from their call.
pub fn generate_cohort(
    seed: u64,
    sample_count: usize,
    variant_count: usize,
    dosage_fraction: f64,
) -> (Vec<TestVariant>, DosageMatrix) {
    let mut random = Random::seed_from_u64(seed);
    let mut sites = Vec::<TestVariant>::new();
    for index in 0..variant_count {
        let frequency = [0.002, 0.02, 0.2, 0.5, 0.995][random.random_range(0..5)];
        let missing_rate =
            [0.0, 0.0, 0.01, 0.3, 0.97][random.random_range(0..if index % 9 == 8 { 5 } else { 3 })];
        let copy_probability = if random.random_bool(0.5) && index > 0 { 0.97 } else { 0.0 };
        let generate_call = |sample: usize| {
            if random.random_bool(copy_probability) {
                return sites[index - 1].calls[sample];
            }
            let is_called = !random.random_bool(missing_rate);
            is_called.then(|| (0..2).map(|_| u8::from(random.random_bool(frequency))).sum())
        };
        let calls = (0..sample_count).map(generate_call).collect();
        let fields = format!("{} {} rs{index} A G", 1 + 2 * index / variant_count, 1000 * (index + 1));
        sites.push(TestVariant { calls, ..parse_variant(&fields, "") });
    }
    let mut matrix = to_dosage_matrix(&sites);
    for (_, row) in matrix.iter_mut().enumerate().filter(|(index, _)| index % 3 > 0) {
        for dosage in row.iter_mut().flatten() {
            let noise = random.random_range(-0.45..0.45) * f64::from(random.random_bool(dosage_fraction));
            *dosage = (*dosage + noise).clamp(0.0, 2.0);
        }
    }
    (sites, matrix)
}

/// Formats the first five columns of a VCF or .pvar row.
fn format_site(site: &TestVariant) -> String {
    format!("{}\t{}\t{}\t{}\t{}", site.chrom, site.pos, site.id, site.reference, site.alternate)
}

/// Encodes a VCF whose FORMAT changes from line to line.
pub fn encode_dosage_vcf(sites: &[TestVariant], matrix: &DosageMatrix) -> (String, DosageMatrix) {
    let mut text = format_vcf_header(&generate_sample_names(matrix[0].len()));
    let mut stored = matrix.clone();
    for (index, (site, row)) in sites.iter().zip(&mut stored).enumerate() {
        let format = ["GT:DS", "GT:DS:GQ", "DS", "GT:GQ:GP:DS", "GT:GP", "GT:HDS", "GT:DS"][index % 7];
        text += &format!("{}\t.\t.\t.\t{format}", format_site(site));
        for (sample, (call, dosage)) in site.calls.iter().zip(row).enumerate() {
            let scale = 10f64.powi([3, 5, 6, 1, 8][if sample % 11 == 0 { 4 } else { index % 4 }]);
            *dosage = dosage.map(|dosage| (dosage * scale).round() / scale);
            let get_excess = |dosage: f64| ((dosage - 1.0).max(0.0) * scale).round() / scale;
            let format_field = |key| match (key, *dosage) {
                ("GT", _) => call.map_or("./.", |count| ["0/0", "1|0", "1/1"][usize::from(count)]).to_owned(),
                ("GQ", _) => (sample % 100).to_string(),
                (_, None) => ".".to_owned(),
                ("DS", Some(dosage)) if sample % 13 == 0 => format!("{dosage:e}"),
                ("DS", Some(dosage)) => dosage.to_string(),
                ("HDS", Some(dosage)) => format!("{},{}", dosage.min(1.0), get_excess(dosage)),
                (_, Some(dosage)) => {
                    let p2 = get_excess(dosage);
                    format!("{:.8},{:.8},{p2}", (1.0 - dosage).max(0.0), dosage - 2.0 * p2)
                }
            };
            // PLINK 2 omits a dosage that equals its call.
            let keys = if index % 7 == 6 && *dosage == call.map(f64::from) { "GT" } else { format };
            text += &format!("\t{}", Vec::from_iter(keys.split(':').map(format_field)).join(":"));
        }
        text.push('\n');
    }
    (text, stored)
}

pub const FORMAT_COUNT: usize = 12;

/// Writes the cohort in encoding `format`, below [`FORMAT_COUNT`]. Returns the file name and its stored dosages.
pub fn write_format(
    directory: &TestDirectory,
    format: usize,
    seed: u64,
    sites: &[TestVariant],
    matrix: &DosageMatrix,
) -> (&'static str, DosageMatrix) {
    let encode_bgen = |bits, is_phased, compression| {
        let options = bgen::BgenOptions { bits, is_phased, compression, has_ids: true };
        ("g.bgen", bgen::encode_file(sites, matrix, options))
    };
    let (name, (bytes, stored)) = match format {
        0 | 1 => {
            let (text, stored) = encode_dosage_vcf(sites, matrix);
            ("g.vcf", (text.into_bytes(), stored))
        }
        2 | 3 => ("g.bcf", bcf::encode_file(sites, matrix)),
        4..=6 => {
            let mode = [0x10, 0x20, 0x03][format - 4];
            return ("g.pgen", pgen::write_fileset(directory, "g", sites, matrix, mode, seed));
        }
        7 => encode_bgen(8, seed.is_multiple_of(2), 1),
        8 => encode_bgen(16, seed.is_multiple_of(2), 2),
        9 => encode_bgen(1 + seed as usize % 32, false, 0),
        10 => encode_bgen(1 + seed as usize % 32, true, 1),
        _ => encode_bgen(bgen::LAYOUT_1, false, (seed % 2) as u32),
    };
    directory.write(name, if matches!(format, 1 | 3) { compress_bgzf(&bytes) } else { bytes });
    (name, stored)
}

/// Reads the label and row of each variant that is not skipped, through the library.
pub fn read_rows(
    path: impl Into<PathBuf>,
    options: CohortOptions,
    context: &Context<'_>,
) -> genoscore::Result<Vec<(String, DosageRow)>> {
    let mut cohort = Cohort::open(&[path.into()], options, context)?;
    let sample_count = cohort.samples().len();
    let mut buffer = RowBuffer::default();
    let mut rows = Vec::new();
    cohort.read_blocks(&|_| true, context, |block| {
        let variants = block.variants.iter().enumerate();
        for (index, variant) in variants.filter(|(_, variant)| variant.counted_allele != u16::MAX) {
            let row = block.rows.read_row(index, &mut buffer)?;
            let dosages = (0..sample_count).map(|sample| get_dosage(row, sample));
            rows.push((variant.format_label(), dosages.collect()));
        }
        Ok(())
    })?;
    Ok(rows)
}

fn get_dosage(row: Genotypes<'_>, sample: usize) -> Option<f64> {
    match row {
        Genotypes::Calls(calls) => {
            [Some(2.0), None, Some(1.0), Some(0.0)][usize::from(get_code(calls.as_flattened(), sample))]
        }
        Genotypes::Dosages(Dosages { values, dosage_denominator }) => (values[sample] != Dosages::MISSING)
            .then(|| f64::from(values[sample]) / f64::from(dosage_denominator)),
    }
}

pub fn read_matrix(path: impl Into<PathBuf>, options: CohortOptions) -> DosageMatrix {
    read_rows(path, options, &Context::default()).unwrap().into_iter().map(|(_, row)| row).collect()
}

pub fn read_default_matrix(path: impl Into<PathBuf>) -> DosageMatrix {
    read_matrix(path, CohortOptions::default())
}

/// Reads the score named `w` from the output prefix `o`.
pub fn read_w_scores(directory: &TestDirectory) -> Vec<f64> {
    directory.read_numeric_column("o.scores.tsv", "w")
}

#[track_caller]
pub fn assert_read_fails_with(path: PathBuf, options: CohortOptions, kind: FaultKind) {
    assert_eq!(read_rows(path, options, &Context::default()).unwrap_err().kind(), Some(kind));
}

#[track_caller]
pub fn assert_same_matrix(actual: &DosageMatrix, expected: &DosageMatrix, tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (variant, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert_eq!(actual.len(), expected.len());
        for (sample, (actual, expected)) in actual.iter().zip(expected).enumerate() {
            let is_equal =
                actual.zip(*expected).map_or(actual == expected, |(a, b)| (a - b).abs() <= tolerance);
            assert!(is_equal, "variant {variant}, sample {sample}: {actual:?} is not {expected:?}");
        }
    }
}

/// The oracle: the sum of `effect(variant, dosage)`, with the variant's mean effect for a missing dosage.
pub fn compute_naive_dosage_score(matrix: &DosageMatrix, effect: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; matrix[0].len()];
    for (variant, row) in matrix.iter().enumerate() {
        let called: Vec<f64> = row.iter().flatten().map(|&dosage| effect(variant, dosage)).collect();
        let mean = called.iter().sum::<f64>() / called.len().max(1) as f64;
        for (sum, dosage) in sums.iter_mut().zip(row) {
            *sum += dosage.map_or(mean, |dosage| effect(variant, dosage));
        }
    }
    sums
}

/// Packs `values` of `bits` bits each, least significant bit first.
pub fn pack_bits(values: impl IntoIterator<Item = u64>, bits: usize) -> Vec<u8> {
    let flags: Vec<u8> =
        values.into_iter().flat_map(|value| (0..bits).map(move |bit| (value >> bit & 1) as u8)).collect();
    flags.chunks(8).map(|flags| flags.iter().rev().fold(0, |byte, flag| byte << 1 | flag)).collect()
}
