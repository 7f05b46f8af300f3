//! Decompresses a record's probability block, and converts it to dosages of one allele.

use super::file::{BgenFile, Compression, RowLocation, create_corruption_error};
use crate::base::simd_level::SimdLevel;
use crate::io::genotype::format::byte_reader::{ByteReader, get_packed_value};
use crate::io::genotype::format::ploidy::{AlleleCountTables, count_genotypes};
use crate::numeric::kernel::codec::recode;
use crate::numeric::kernel::{Dosages, OwnedRow};
use crate::{Error, Result};

const MAX_DECOMPRESSED_BYTES: usize = 1 << 30;
/// The maximum compression ratios of the two formats.
const MAX_ZLIB_RATIO: usize = 1032;
const MAX_ZSTD_RATIO: usize = 1 << 15;
const MISSING_BIT: u8 = 0x80;
const PLOIDY_BITS: u8 = 0x3f;

/// One thread's decoding state.
#[derive(Default)]
pub struct ProbabilityDecoder {
    decompressor: Decompressor,
    tables: AlleleCountTables,
}

impl ProbabilityDecoder {
    /// Returns each sample's ploidy byte, after checking the block's sample count. Layout 1 stores none.
    pub fn read_ploidies<'a>(&'a mut self, file: &'a BgenFile, location: RowLocation) -> Result<&'a [u8]> {
        let corrupt = || create_block_error(file, location);
        let bytes = self.decompressor.read_block(file, location).ok_or_else(corrupt)?;
        if file.is_layout_1 {
            return Ok(&[]);
        }
        Ok(ProbabilityBlock::parse(bytes, file.sample_count, location).ok_or_else(corrupt)?.ploidies)
    }

    pub fn find_haploid_samples(&mut self, file: &BgenFile, location: RowLocation) -> Result<Vec<u32>> {
        let ploidies = (0..).zip(self.read_ploidies(file, location)?);
        Ok(ploidies.filter_map(|(sample, flags)| (flags & PLOIDY_BITS == 1).then_some(sample)).collect())
    }

    pub fn decode_row(&mut self, file: &BgenFile, location: RowLocation, row: &mut OwnedRow) -> Result<()> {
        let corrupt = || create_block_error(file, location);
        let bytes = self.decompressor.read_block(file, location).ok_or_else(corrupt)?;
        if file.is_layout_1 {
            decode_layout_1(file.level, bytes, row.reset_to_dosages(file.sample_count, 1 << 15));
            return Ok(());
        }
        let block = ProbabilityBlock::parse(bytes, file.sample_count, location).ok_or_else(corrupt)?;
        let non_diploid_bits = file.level.vectorize(
            #[inline(always)]
            || block.ploidies.iter().fold(0, |bits, flags| bits | flags ^ 2),
        );
        match (location.allele_count, non_diploid_bits & PLOIDY_BITS, block.bits) {
            (2, 0, 8 | 16) => block.decode_biallelic_diploid(file.level, row).ok_or_else(corrupt),
            _ => block.decode_general(location, &mut self.tables, row).ok_or_else(corrupt),
        }
    }
}

fn create_block_error(file: &BgenFile, location: RowLocation) -> Error {
    create_corruption_error(&file.path, &format!("the probability block at byte {}", location.start))
}

#[derive(Default)]
struct Decompressor {
    buffer: Vec<u8>,
    zlib: libdeflater::Decompressor,
    zstd: zstd::bulk::Decompressor<'static>,
}

impl Decompressor {
    /// Returns `None` if the block is corrupt. Its stated size is bounded before any allocation.
    fn read_block<'a>(&'a mut self, file: &'a BgenFile, location: RowLocation) -> Option<&'a [u8]> {
        let mut input = ByteReader(&file.map[location.start..location.get_end()]);
        let max_ratio = match file.compression {
            Compression::None => return Some(input.0),
            Compression::Zlib => MAX_ZLIB_RATIO,
            Compression::Zstd => MAX_ZSTD_RATIO,
        };
        let size = if file.is_layout_1 { 6 * file.sample_count } else { input.read_uint(4)? };
        let max_sample_bytes = 1 + 4 * usize::from(location.allele_count).pow(2).max(256);
        let max_size = MAX_DECOMPRESSED_BYTES.min(10 + file.sample_count * max_sample_bytes);
        (size <= max_size.min(input.0.len() * max_ratio)).then_some(())?;
        self.buffer.resize(self.buffer.len().max(size), 0);
        let output = &mut self.buffer[..size];
        let output_size = match file.compression {
            Compression::Zstd => self.zstd.decompress_to_buffer(input.0, output).ok()?,
            _ => self.zlib.zlib_decompress(input.0, output).ok()?,
        };
        (output_size == size).then_some(output)
    }
}

/// Layout 1 stores three 16-bit probabilities per sample, all of which are 0 for a missing sample.
fn decode_layout_1(level: SimdLevel, block: &[u8], values: &mut [u32]) {
    let triples = block.as_chunks::<2>().0.as_chunks::<3>().0;
    level.vectorize(
        #[inline(always)]
        || {
            for (dosage, triple) in values.iter_mut().zip(triples) {
                let [p0, p1, p2] = triple.map(|value| u32::from(u16::from_le_bytes(value)));
                *dosage = if p0 | p1 | p2 == 0 { Dosages::MISSING } else { (p1 + 2 * p2).min(1 << 16) };
            }
        },
    );
}

/// A decompressed block of layout 2.
struct ProbabilityBlock<'a> {
    /// One byte per sample: [`PLOIDY_BITS`] and [`MISSING_BIT`].
    ploidies: &'a [u8],
    is_phased: bool,
    /// The width of each of the packed `values`.
    bits: usize,
    values: &'a [u8],
}

impl<'a> ProbabilityBlock<'a> {
    fn parse(bytes: &'a [u8], sample_count: usize, location: RowLocation) -> Option<Self> {
        let mut reader = ByteReader(bytes);
        reader.read_uint(4).filter(|&count| count == sample_count)?;
        reader.read_uint(2).filter(|&count| count == usize::from(location.allele_count))?;
        let _ploidy_range = reader.read_bytes(2)?;
        let ploidies = reader.read_bytes(sample_count)?;
        let is_phased = reader.read_u8().filter(|&flag| flag < 2)? == 1;
        let bits = reader.read_uint(1).filter(|bits| (1..=32).contains(bits))?;
        Some(Self { ploidies, is_phased, bits, values: reader.0 })
    }

    /// The fast path, for 8 or 16 bits.
    fn decode_biallelic_diploid(&self, level: SimdLevel, row: &mut OwnedRow) -> Option<()> {
        let denominator = (1 << self.bits) - 1;
        let pairs = self.values.get(..self.ploidies.len() * self.bits / 4)?;
        let dosages = row.reset_to_dosages(self.ploidies.len(), denominator);
        let max_dosage = recode::decode_bgen_dosages(level, pairs, self.ploidies, self.is_phased, dosages);
        // If a writer rounds each probability separately, their sum may exceed 1 by one unit.
        (max_dosage <= 2 * denominator + 2).then_some(())
    }

    /// Handles any ploidy, allele count and width. A sample has one distribution over its genotypes or, if
    /// phased, one per haplotype. The last probability of each is implied, since they sum to 1.
    fn decode_general(
        &self,
        location: RowLocation,
        tables: &mut AlleleCountTables,
        row: &mut OwnedRow,
    ) -> Option<()> {
        let allele_count = usize::from(location.allele_count);
        let max_probability = (1u64 << self.bits) - 1;
        let is_exact = self.bits < 32 && self.ploidies.iter().all(|flags| flags & PLOIDY_BITS <= 2);
        let denominator = if is_exact { max_probability as u32 } else { 1 << 30 };
        let value_count = 8 * self.values.len() / self.bits;
        let values_by_ploidy: [usize; 64] = std::array::from_fn(|ploidy| match ploidy {
            _ if self.is_phased => ploidy * (allele_count - 1),
            3.. if is_exact => 0,
            _ => count_genotypes(allele_count, ploidy) - 1,
        });
        let dosages = row.reset_to_dosages(self.ploidies.len(), denominator);
        let mut index = 0usize;
        for (dosage, &flags) in dosages.iter_mut().zip(self.ploidies) {
            let ploidy = usize::from(flags & PLOIDY_BITS);
            let end = index.checked_add(values_by_ploidy[ploidy]).filter(|&end| end <= value_count)?;
            *dosage = Dosages::MISSING;
            if flags & MISSING_BIT == 0 && ploidy > 0 {
                let (distribution_count, table_ploidy) =
                    if self.is_phased { (ploidy, 1) } else { (1, ploidy) };
                let table = tables.get(allele_count, location.counted_allele.into(), table_ploidy);
                let (&last_count, stored_counts) = table.split_last()?;
                let mut sum = 0;
                for _ in 0..distribution_count {
                    let mut total = 0;
                    for &count in stored_counts {
                        let probability = u64::from(get_packed_value(self.values, index, self.bits));
                        sum += probability * u64::from(count);
                        total += probability;
                        index += 1;
                    }
                    (total <= max_probability + stored_counts.len() as u64).then_some(())?;
                    sum += max_probability.saturating_sub(total) * u64::from(last_count);
                }
                // Every ploidy is scaled to the diploid range.
                let scaled = if is_exact {
                    sum << (2 - ploidy)
                } else {
                    let diploid_dosage = 2.0 * sum as f64 / (max_probability * ploidy as u64) as f64;
                    (diploid_dosage * f64::from(denominator)).round() as u64
                };
                *dosage = scaled.min(2 * u64::from(denominator)) as u32;
            }
            index = end;
        }
        Some(())
    }
}
