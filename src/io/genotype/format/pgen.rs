//! PLINK 2 filesets: records are mapped from the .pgen file, with variants in the .pvar and samples in the .psam.
//!
//! Section numbers refer to the PLINK 2 File Format Specification.

mod difflist;
mod record;
mod record_index;
mod tracks;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memmap2::Mmap;

use self::record::LdBaseCache;
use self::record_index::RecordIndex;
use super::byte_reader::ByteReader;
use super::variant_file::{RowLocation, VariantBlock, VariantFile};
use crate::base::sample::Samples;
use crate::base::simd_level::SimdLevel;
use crate::io::genotype::source::GenotypeSource;
use crate::io::genotype::{Field, GenotypeBlock, GenotypeRows, RowBuffer, VariantRequest};
use crate::io::input::{MappedRange, advise_huge_pages};
use crate::numeric::kernel::count::GenotypeCounter;
use crate::numeric::kernel::{Carrier, Genotypes};
use crate::{Error, Fault, Result};

pub struct PgenFile {
    path: PathBuf,
    index: RecordIndex,
    level: SimdLevel,
    counter: GenotypeCounter,
    reads_dosages: bool,
}

impl PgenFile {
    /// `map` must start with the magic number and a storage mode.
    pub fn new(path: &Path, map: Mmap, field: Option<Field>, level: SimdLevel) -> Result<Self> {
        let index = RecordIndex::new(path, map)?;
        let counter = GenotypeCounter::new(level, index.sample_count);
        let reads_dosages = index.has_dosages && field != Some(Field::Gt);
        Ok(Self { path: path.to_owned(), index, level, counter, reads_dosages })
    }

    /// Checks that the file has the `listed_count` samples of the file `psam`.
    pub fn check_sample_count(&self, psam: &Path, listed_count: usize) -> Result<()> {
        let count = self.index.sample_count;
        let problem = || format!("the file has {count} samples, but {} lists {listed_count}", psam.display());
        (count == listed_count).ok_or_else(|| self.create_error(problem()))
    }

    fn create_error(&self, problem: String) -> Error {
        let remedy = "Check that the .pgen, .pvar and .psam files are complete and belong together";
        Fault::new(problem, remedy).in_file(&self.path)
    }

    #[inline]
    fn get_record(&self, index: usize) -> Record<'_> {
        let reader = ByteReader(&self.index.map[self.index.get_byte_range(index)]);
        Record { file: self, index, kind: self.index.get_kind(index), reader }
    }
}

/// A record, whose tracks are read in order from `reader`.
struct Record<'a> {
    file: &'a PgenFile,
    index: usize,
    /// The record's type byte.
    kind: u8,
    reader: ByteReader<'a>,
}

pub struct PgenSource {
    pub file: Arc<PgenFile>,
    pub samples: Arc<Samples>,
    pub pvar: VariantFile,
}

impl GenotypeSource for PgenSource {
    fn samples(&self) -> &Samples {
        &self.samples
    }

    fn has_dosages(&self) -> bool {
        self.file.reads_dosages
    }

    fn next_block(&mut self, request: VariantRequest<'_>) -> Result<Option<GenotypeBlock>> {
        let block = self.pvar.read_block(Some(request))?;
        let Some(VariantBlock { variants, locations, .. }) = block else { return Ok(None) };
        let count = self.file.index.record_count;
        if self.pvar.record_count > count || (self.pvar.is_finished() && self.pvar.record_count < count) {
            let problem =
                format!("the file has {count} variants, but the .pvar lists {}", self.pvar.count_records()?);
            return Err(self.file.create_error(problem));
        }
        if request.is_dense(&variants) {
            advise_huge_pages(&self.file.index.map);
        }
        Ok(Some(GenotypeBlock::new(variants, PgenRows { file: self.file.clone(), locations })))
    }

    fn list_notes(&self) -> Vec<String> {
        Vec::from_iter(self.has_dosages().then(|| "Genotypes are dosages where the .pgen has them.".into()))
    }
}

struct PgenRows {
    file: Arc<PgenFile>,
    locations: Vec<RowLocation>,
}

impl PgenRows {
    fn decode_calls(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Record<'_>>> {
        let location = self.locations[variant];
        buffer.with_decoder(|cache: &mut LdBaseCache, row| cache.decode_calls(&self.file, location, row))
    }
}

impl GenotypeRows for PgenRows {
    fn fetch_row(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Genotypes<'_>>> {
        if let Some(mut record) = self.decode_calls(variant, buffer)? {
            record.apply_dosages(&mut buffer.row).ok_or_else(|| record.create_error())?;
        }
        Ok(None)
    }

    fn fetch_split_row(
        &self,
        variant: usize,
        _: SimdLevel,
        buffer: &mut RowBuffer,
    ) -> Result<Option<Genotypes<'_>>> {
        buffer.residuals.clear();
        if let Some(mut record) = self.decode_calls(variant, buffer)? {
            record.split_dosages(buffer).ok_or_else(|| record.create_error())?;
        }
        Ok(None)
    }

    fn read_carriers(&self, variant: usize, carriers: &mut Vec<Carrier>) -> Result<Option<u8>> {
        let location = self.locations[variant];
        self.file.get_record(location.record as usize).read_carriers(location, carriers)
    }

    fn get_mapped_range(&self, first: usize, last: usize) -> Option<MappedRange<'_>> {
        let PgenFile { index, path, .. } = &*self.file;
        let get_range = |variant: usize| index.get_byte_range(self.locations[variant].record as usize);
        Some(MappedRange { map: &index.map, path, byte_range: get_range(first).start..get_range(last).end })
    }

    fn stores_dosage_lists(&self) -> bool {
        true
    }

    fn has_dosages(&self) -> bool {
        self.file.reads_dosages
    }
}
