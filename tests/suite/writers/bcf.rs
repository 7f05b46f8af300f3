//! Uncompressed BCF.

use super::DosageMatrix;
use crate::common::{TestVariant, format_vcf_header, generate_sample_names};

const MISSING_FLOAT: u32 = 0x7f80_0001;

fn encode_string(text: &str) -> Vec<u8> {
    let length =
        if text.len() < 15 { vec![(text.len() as u8) << 4 | 7] } else { vec![0xf7, 0x11, text.len() as u8] };
    [&length, text.as_bytes()].concat()
}

/// Supports chromosomes 1 and 2. A record has DS only if it needs it, and every fifth has 16-bit genotypes.
pub fn encode_file(sites: &[TestVariant], matrix: &DosageMatrix) -> (Vec<u8>, DosageMatrix) {
    let definitions = "##contig=<ID=2,IDX=5>\n##contig=<ID=1,IDX=3>\n##INFO=<ID=DP,Number=1,Type=Integer,Description=\"a, b\">\n\
        ##FORMAT=<ID=DP,Number=1,Type=Integer,Description=\"\">\n##FORMAT=<ID=DS,Number=A,Type=Float,Description=\"\">\n\
        ##FORMAT=<ID=GT,Number=1,Type=String,Description=\"\">\n#CHROM";
    let text =
        format_vcf_header(&generate_sample_names(matrix[0].len())).replace("#CHROM", definitions) + "\0";
    let mut output = [b"BCF\x02\x02", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat();
    for (index, (site, row)) in sites.iter().zip(matrix).enumerate() {
        let width = if index % 5 == 4 { 2 } else { 1 };
        let mut fields = vec![0x11, 3, 0x20 + width];
        for call in &site.calls {
            for allele in call.map_or([0, 0], |count| [[2, 2], [2, 5], [4, 4]][usize::from(count)]) {
                fields.extend(&[allele, 0][..usize::from(width)]);
            }
        }
        fields.extend([0x11, 1, 0x11].into_iter().chain(row.iter().map(|_| 30)));
        let has_dosages = row.iter().flatten().any(|dosage| dosage.fract() != 0.0);
        if has_dosages {
            fields.extend([0x11, 2, 0x15]);
            for dosage in row {
                let stored = dosage.filter(|&dosage| dosage != 1.0);
                fields.extend(stored.map_or(MISSING_FLOAT, |dosage| (dosage as f32).to_bits()).to_le_bytes());
            }
        }
        let counts = row.len() as u32 | (2 + u32::from(has_dosages)) << 24;
        let fixed = [if site.chrom == "1" { 3 } else { 5 }, site.pos - 1, 1, MISSING_FLOAT, 2 << 16, counts];
        let mut shared: Vec<u8> = fixed.into_iter().flat_map(u32::to_le_bytes).collect();
        shared.extend([&*site.id, &site.reference, &site.alternate].map(encode_string).concat());
        shared.push(0);
        output.extend([shared.len() as u32, fields.len() as u32].map(u32::to_le_bytes).concat());
        output.extend([shared, fields].concat());
    }
    let round = |dosage: &Option<f64>| dosage.map(|dosage| f64::from(dosage as f32));
    (output, matrix.iter().map(|row| row.iter().map(round).collect()).collect())
}
