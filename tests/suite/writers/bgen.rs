//! BGEN files of both layouts.

use std::io::Write;

use super::{DosageMatrix, pack_bits};
use crate::common::{TestVariant, generate_sample_names};

/// The value of `BgenOptions::bits` that selects layout 1.
pub const LAYOUT_1: usize = 0;

#[derive(Clone, Copy)]
pub struct BgenOptions {
    pub bits: usize,
    pub is_phased: bool,
    /// 0 for none, 1 for zlib, or 2 for zstd.
    pub compression: u32,
    pub has_ids: bool,
}

pub const DEFAULT: BgenOptions = BgenOptions { bits: 8, is_phased: false, compression: 1, has_ids: true };

fn prefix_length(bytes: &[u8], length_bytes: usize) -> Vec<u8> {
    [&bytes.len().to_le_bytes()[..length_bytes], bytes].concat()
}

pub fn encode_header(variant_count: usize, sample_count: usize, options: BgenOptions) -> Vec<u8> {
    let encode_words = |words: &[usize]| pack_bits(words.iter().map(|&word| word as u64), 32);
    let mut ids = Vec::new();
    if options.has_ids {
        let names = generate_sample_names(sample_count);
        let names = Vec::from_iter(names.iter().flat_map(|name| prefix_length(name.as_bytes(), 2)));
        ids = [encode_words(&[names.len() + 8, sample_count]), names].concat();
    }
    let layout = if options.bits == LAYOUT_1 { 1 } else { 2 };
    let flags = options.compression as usize | layout << 2 | usize::from(options.has_ids) << 31;
    let counts = encode_words(&[20 + ids.len(), 20, variant_count, sample_count]);
    [counts, b"bgen".to_vec(), encode_words(&[flags]), ids].concat()
}

/// An element of `ploidies` has bit 0x80 set for a missing sample.
pub fn encode_record(site: &TestVariant, ploidies: &[u8], values: Vec<u64>, options: BgenOptions) -> Vec<u8> {
    let alleles: Vec<&str> = [&*site.reference].into_iter().chain(site.alternate.split(',')).collect();
    let count = (ploidies.len() as u32).to_le_bytes();
    let allele_count = (alleles.len() as u16).to_le_bytes();
    let is_layout_1 = options.bits == LAYOUT_1;
    let mut output = if is_layout_1 { count.to_vec() } else { Vec::new() };
    output.extend(["name", &site.id, &site.chrom].map(|text| prefix_length(text.as_bytes(), 2)).concat());
    output.extend(site.pos.to_le_bytes());
    output.extend(allele_count.into_iter().filter(|_| !is_layout_1));
    output.extend(alleles.iter().flat_map(|allele| prefix_length(allele.as_bytes(), 4)));

    let range = [Iterator::min, Iterator::max]
        .map(|select| select(ploidies.iter().map(|ploidy| ploidy & 63)).unwrap());
    let encoding = [options.is_phased.into(), options.bits as u8];
    let start = [&count[..], &allele_count, &range, ploidies, &encoding].concat();
    let block =
        if is_layout_1 { pack_bits(values, 16) } else { [start, pack_bits(values, options.bits)].concat() };
    let size = if is_layout_1 { Vec::new() } else { (block.len() as u32).to_le_bytes().to_vec() };
    output.extend(match options.compression {
        0 if is_layout_1 => block,
        0 => prefix_length(&block, 4),
        1 => {
            let mut encoder = flate2::write::ZlibEncoder::new(size, flate2::Compression::fast());
            encoder.write_all(&block).unwrap();
            prefix_length(&encoder.finish().unwrap(), 4)
        }
        _ => prefix_length(&[size, zstd::encode_all(&block[..], 1).unwrap()].concat(), 4),
    });
    output
}

/// Returns each site's record, and the stored dosages.
pub fn encode_records(
    sites: &[TestVariant],
    matrix: &DosageMatrix,
    options: BgenOptions,
) -> (Vec<Vec<u8>>, DosageMatrix) {
    let unit = if options.bits == LAYOUT_1 { 32768 } else { (1u64 << options.bits) - 1 };
    let list_probabilities = |dosage: &Option<u64>| {
        let split = |x: u64| [unit.saturating_sub(x), unit - unit.abs_diff(x), x.saturating_sub(unit)];
        let [p0, p1, p2] = dosage.map_or([0; 3], split);
        match options.bits {
            LAYOUT_1 => vec![p0, p1, p2],
            _ if options.is_phased => vec![p0, p0 + p1],
            _ => vec![p0, p1],
        }
    };
    let encode = |(site, row): (&TestVariant, &Vec<Option<f64>>)| {
        let scaled =
            Vec::from_iter(row.iter().map(|dosage| dosage.map(|x| (x * unit as f64).round() as u64)));
        let ploidies: Vec<u8> = row.iter().map(|dosage| if dosage.is_some() { 2 } else { 0x82 }).collect();
        let stored: Vec<_> = scaled.iter().map(|dosage| dosage.map(|x| x as f64 / unit as f64)).collect();
        let values = scaled.iter().flat_map(list_probabilities).collect();
        (encode_record(site, &ploidies, values, options), stored)
    };
    sites.iter().zip(matrix).map(encode).unzip()
}

pub fn encode_file(
    sites: &[TestVariant],
    matrix: &DosageMatrix,
    options: BgenOptions,
) -> (Vec<u8>, DosageMatrix) {
    let (records, stored) = encode_records(sites, matrix, options);
    ([encode_header(sites.len(), matrix[0].len(), options), records.concat()].concat(), stored)
}
