//! PLINK 1 filesets: calls are mapped from the .bed file, with variants in the .bim and samples in the .fam.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;

use super::byte_reader::get_packed_value;
use super::variant_file::VariantFile;
use crate::base::sample::Samples;
use crate::io::genotype::source::GenotypeSource;
use crate::io::genotype::{GenotypeBlock, GenotypeRows, RowBuffer, VariantRequest};
use crate::io::input::{MappedRange, advise_huge_pages};
use crate::numeric::kernel::{Genotypes, MISSING};
use crate::{Fault, Result};

pub const MAGIC: [u8; 2] = [0x6c, 0x1b];
pub const SAMPLE_MAJOR: u8 = 0;
pub const VARIANT_MAJOR: u8 = 1;
pub const HEADER: [u8; 3] = [MAGIC[0], MAGIC[1], VARIANT_MAJOR];

/// The number of rows whose padding is checked. Each may cost a disk read.
const PADDING_PROBE_COUNT: usize = 64;

/// The two bits after the last call of each row, which the format sets to zero.
#[derive(PartialEq)]
enum Padding {
    Constant,
    /// Random bits, or too few rows to classify.
    Varying,
    Calls,
}

struct BedFile {
    path: PathBuf,
    map: Mmap,
    sample_count: usize,
    is_sample_major: bool,
}

pub struct BedSource {
    file: Arc<BedFile>,
    samples: Arc<Samples>,
    bim: VariantFile,
}

impl BedSource {
    /// `map` must start with the magic number and one of the two modes.
    pub fn new(path: &Path, map: Mmap, bim: VariantFile, samples: Arc<Samples>) -> Self {
        let is_sample_major = map[MAGIC.len()] == SAMPLE_MAJOR;
        let file = BedFile { path: path.to_owned(), map, sample_count: samples.len(), is_sample_major };
        Self { file: Arc::new(file), samples, bim }
    }

    /// Returns the number of calls in a row of the file, and the suffix of the file that lists them.
    fn get_columns(&self) -> (usize, &'static str) {
        if self.file.is_sample_major { (self.bim.record_count, ".bim") } else { (self.samples.len(), ".fam") }
    }

    /// Returns the file size for the variants read so far.
    fn compute_expected_size(&self) -> u128 {
        let row_count = if self.file.is_sample_major { self.samples.len() } else { self.bim.record_count };
        HEADER.len() as u128 + row_count as u128 * self.get_columns().0.div_ceil(4) as u128
    }

    /// A list that is missing up to three entries can still match the file size. Their calls then fill the padding.
    fn classify_padding(&self) -> Padding {
        let (column_count, _) = self.get_columns();
        let rows = self.file.map[HEADER.len()..].chunks(column_count.div_ceil(4).max(1));
        let mut counts = [0; 4];
        for row in rows.take(PADDING_PROBE_COUNT) {
            counts[get_packed_value(row, column_count, 2) as usize] += 1;
        }
        match counts.iter().filter(|&&count| count > 0).count() {
            0 | 1 => Padding::Constant,
            // A quarter of random codes are `MISSING`. They have this few with a probability of about 1e-4.
            _ if 8 * counts[usize::from(MISSING)] + 32 <= counts.iter().sum() => Padding::Calls,
            _ => Padding::Varying,
        }
    }

    fn check_dimensions(&mut self) -> Result<()> {
        let size = self.file.map.len() as u128;
        let expected_size = self.compute_expected_size();
        if expected_size > size || (self.bim.is_finished() && expected_size < size) {
            let shape = format!("{} samples and {} variants", self.samples.len(), self.bim.count_records()?);
            let problem =
                format!("the file has {size} bytes, but {shape} need {}", self.compute_expected_size());
            let remedy = "Check that the .bed, .bim and .fam files are complete and belong together";
            return Err(Fault::new(problem, remedy).in_file(&self.file.path));
        }
        if self.bim.is_finished() && self.classify_padding() == Padding::Calls {
            let (_, suffix) = self.get_columns();
            let problem = format!(
                "it has calls past the last row of its {suffix} file, so a row was deleted and later rows may be shifted"
            );
            let remedy = "Restore that file, and omit rows with `remove` or `exclude`. If it is complete, \
                          rewrite the fileset with plink2 --make-bed";
            return Err(Fault::new(problem, remedy).in_file(&self.file.path));
        }
        Ok(())
    }
}

impl GenotypeSource for BedSource {
    fn samples(&self) -> &Samples {
        &self.samples
    }

    fn has_dosages(&self) -> bool {
        false
    }

    fn next_block(&mut self, request: VariantRequest<'_>) -> Result<Option<GenotypeBlock>> {
        let first_variant = self.bim.record_count;
        let Some(block) = self.bim.read_block(None)? else { return Ok(None) };
        self.check_dimensions()?;
        if request.is_dense(&block.variants) {
            advise_huge_pages(&self.file.map);
        }
        Ok(Some(GenotypeBlock::new(block.variants, BedRows { file: self.file.clone(), first_variant })))
    }

    fn list_notes(&self) -> Vec<String> {
        let path = self.file.path.display();
        let (_, suffix) = self.get_columns();
        let note =
            format!("{path} has bits set past the last row of its {suffix} file, which may be truncated.");
        if self.classify_padding() == Padding::Varying { vec![note] } else { Vec::new() }
    }
}

struct BedRows {
    file: Arc<BedFile>,
    first_variant: usize,
}

impl BedRows {
    /// Returns the file offset of the row of `variant`, in a variant-major file.
    fn get_offset(&self, variant: usize) -> usize {
        HEADER.len() + (self.first_variant + variant) * self.file.sample_count.div_ceil(4)
    }
}

impl GenotypeRows for BedRows {
    fn fetch_row(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Genotypes<'_>>> {
        let file = &self.file;
        if !file.is_sample_major {
            return Ok(buffer.borrow_calls(&file.map[self.get_offset(variant)..], file.sample_count));
        }
        buffer.with_decoder(|cache: &mut TransposeCache, row| {
            let calls = row.reset_to_calls(file.sample_count).as_flattened_mut();
            cache.gather_calls(file, self.first_variant + variant, calls);
        });
        Ok(None)
    }

    fn get_mapped_range(&self, first: usize, last: usize) -> Option<MappedRange<'_>> {
        let byte_range = self.get_offset(first)..self.get_offset(last + 1);
        self.is_zero_copy().then_some(MappedRange { map: &self.file.map, path: &self.file.path, byte_range })
    }

    fn is_zero_copy(&self) -> bool {
        !self.file.is_sample_major
    }

    fn has_dosages(&self) -> bool {
        false
    }
}

/// One word per sample of a sample-major file, with its calls at one group of 16 variants.
#[derive(Default)]
struct TransposeCache {
    file: Option<Arc<BedFile>>,
    group: usize,
    words: Vec<u32>,
}

impl TransposeCache {
    fn gather_calls(&mut self, file: &Arc<BedFile>, variant: usize, calls: &mut [u8]) {
        let group = variant / 16;
        if self.group != group || !self.file.as_ref().is_some_and(|cached| Arc::ptr_eq(cached, file)) {
            self.file = Some(file.clone());
            self.group = group;
            let body = &file.map[HEADER.len()..];
            let rows = body.chunks(body.len() / file.sample_count.max(1)).take(file.sample_count);
            self.words.clear();
            self.words.extend(rows.map(|row| get_packed_value(row, group, 32)));
            self.words.resize(file.sample_count.next_multiple_of(4), 0);
        }
        let shift = 2 * (variant % 16);
        for (byte, words) in calls.iter_mut().zip(self.words.as_chunks::<4>().0) {
            *byte = words.iter().rev().fold(0, |byte, word| byte << 2 | (word >> shift) as u8 & 3);
        }
    }
}
