//! PLINK 2 filesets, with each record in a randomly chosen encoding.

use rand::{RngExt, SeedableRng};

use super::{DosageMatrix, format_site, pack_bits};
use crate::common::{Random, TestDirectory, TestVariant, generate_sample_names};

fn write_varint(mut value: usize, output: &mut Vec<u8>) {
    while value >= 0x80 {
        output.push(value as u8 | 0x80);
        value >>= 7;
    }
    output.push(value as u8);
}

fn write_difflist(listed: &[usize], categories: Option<&[u8]>, sample_count: usize, output: &mut Vec<u8>) {
    write_varint(listed.len(), output);
    let id_bytes = [0x100, 0x1_0000, 0x100_0000].iter().position(|&limit| sample_count < limit).unwrap() + 1;
    let mut groups = Vec::new();
    for group in listed.chunks(64) {
        output.extend(&group[0].to_le_bytes()[..id_bytes]);
        let mut gaps = Vec::new();
        for [previous, sample] in group.array_windows() {
            write_varint(sample - previous, &mut gaps);
        }
        groups.push(gaps);
    }
    output.extend(groups.iter().rev().skip(1).rev().map(|gaps| (gaps.len() - 63) as u8));
    if let Some(categories) = categories {
        output.extend(pack_bits(listed.iter().map(|&sample| categories[sample].into()), 2));
    }
    output.extend(groups.concat());
}

fn write_main_track(kind: u8, categories: &[u8], base: &[u8], output: &mut Vec<u8>) {
    let sample_count = categories.len();
    let inverted: Vec<u8> = categories.iter().map(|&category| [2, 1, 0, 3][usize::from(category)]).collect();
    let stored = if kind == 3 { &inverted } else { categories };
    let predicted: Vec<u8> = match kind {
        0 => return output.extend(pack_bits(categories.iter().map(|&category| category.into()), 2)),
        1 => {
            let (byte, low, high) = [(1, 0, 1), (2, 0, 2), (3, 0, 3), (5, 1, 2), (6, 1, 3), (9, 2, 3)]
                [(sample_count + usize::from(categories[0])) % 6];
            output.push(byte);
            output.extend(pack_bits(categories.iter().map(|&category| (category == high).into()), 1));
            categories.iter().map(|&category| if category == high { high } else { low }).collect()
        }
        2 | 3 => base.to_vec(),
        _ => vec![kind - 4; sample_count],
    };
    let listed: Vec<usize> =
        (0..sample_count).filter(|&sample| stored[sample] != predicted[sample]).collect();
    write_difflist(&listed, Some(stored), sample_count, output);
}

/// `mode` is 0x10, 0x20 (header in a .pgi file) or 0x03 (fixed-length records). Returns the stored dosages.
pub fn write_fileset(
    directory: &TestDirectory,
    prefix: &str,
    sites: &[TestVariant],
    matrix: &DosageMatrix,
    mode: u8,
    seed: u64,
) -> DosageMatrix {
    let mut random = Random::seed_from_u64(seed);
    let sample_count = matrix[0].len();
    let mut kinds = Vec::new();
    let mut records = Vec::new();
    let mut base = Vec::new();
    let mut stored = Vec::new();
    for (index, (site, row)) in sites.iter().zip(matrix).enumerate() {
        let categories: Vec<u8> = site.calls.iter().map(|call| call.unwrap_or(3)).collect();
        let scale = |dosage: &Option<f64>| dosage.map_or(u16::MAX, |x| (x * 16384.0).round() as u16);
        let values: Vec<u16> = row.iter().map(scale).collect();
        let has_dosage = |&i: &usize| row[i].is_some() && values[i] != u16::from(categories[i]) << 14;
        let dosage_samples: Vec<usize> = (0..sample_count).filter(has_dosage).collect();
        let mut kind =
            [0, 1, 4, 4, 6, 7, 2, 2, 3][random.random_range(0..if index % 65536 == 0 { 6 } else { 9 })];
        kind |= if dosage_samples.is_empty() { 0 } else { [0x20, 0x40, 0x60][random.random_range(0..3)] };
        kind |= if categories.contains(&1) && random.random() { 0x10 } else { 0 };
        let kind = if mode == 3 { 0x40 } else { kind };
        let mut record = Vec::new();

        write_main_track(kind & 7, &categories, &base, &mut record);
        if !matches!(kind & 7, 2 | 3) {
            base.clone_from(&categories);
        }
        if kind & 0x10 != 0 {
            let is_explicit = random.random_bool(0.5);
            let heterozygous = categories.iter().filter(|&&category| category == 1);
            let flags: Vec<u64> = heterozygous.map(|_| random.random_range(0..2)).collect();
            record.extend(pack_bits([is_explicit.into()].into_iter().chain(flags.clone()), 1));
            record.extend(pack_bits(flags.into_iter().filter(|&flag| is_explicit && flag == 1), 1));
        }
        match kind & 0x60 {
            0x20 => write_difflist(&dosage_samples, None, sample_count, &mut record),
            0x60 => record.extend(pack_bits((0..sample_count).map(|i| has_dosage(&i).into()), 1)),
            _ => {}
        }
        let listed = if kind & 0x60 == 0x40 { (0..sample_count).collect() } else { dosage_samples };
        record.extend(listed.into_iter().flat_map(|sample| values[sample].to_le_bytes()));
        let unscale = |&value: &u16| (value != u16::MAX).then(|| f64::from(value) / 16384.0);
        stored.push(values.iter().map(unscale).collect());
        kinds.push(kind);
        records.push(record);
    }

    let mut header = vec![0x6c, 0x1b, if mode == 0x20 { 0x30 } else { mode }];
    header.extend([sites.len(), sample_count].into_iter().flat_map(|count| (count as u32).to_le_bytes()));
    header.push(if mode == 3 { 0x40 } else { 0x46 });
    if mode != 3 {
        let mut offset =
            if mode == 0x20 { 3 } else { 12 + 8 * sites.len().div_ceil(65536) + 4 * sites.len() };
        for block in records.chunks(65536) {
            header.extend((offset as u64).to_le_bytes());
            offset += block.iter().map(Vec::len).sum::<usize>();
        }
        for (kinds, records) in kinds.chunks(65536).zip(records.chunks(65536)) {
            header.extend(kinds);
            header.extend(pack_bits(records.iter().map(|record| record.len() as u64), 24));
        }
    }
    if mode == 0x20 {
        directory.write(&format!("{prefix}.pgen.pgi"), header);
        header = vec![0x6c, 0x1b, 0x20];
    }
    directory.write(&format!("{prefix}.pgen"), [header, records.concat()].concat());
    let rows: String = sites.iter().map(|site| format_site(site) + "\n").collect();
    let pvar = format!("##source=test\n#CHROM\tPOS\tID\tREF\tALT\n{rows}");
    directory.write(&format!("{prefix}.pvar.zst"), zstd::encode_all(pvar.as_bytes(), 1).unwrap());
    let ids = generate_sample_names(sample_count).join("\n");
    directory.write(&format!("{prefix}.psam"), format!("#IID\n{ids}\n"));
    stored
}
