//! BGEN 1.1 to 1.3. The file is mapped, and a variant's probabilities are decompressed only when its row is read.
//!
//! The first allele is treated as REF. Rows are matched by their alleles, so it need not be the reference.

#[cfg(feature = "bgi")]
mod bgi;
mod block;
mod file;
mod probabilities;

use std::path::Path;
use std::sync::Arc;

pub use file::has_magic;

use self::block::BlockBuilder;
use self::file::BgenFile;
use self::probabilities::ProbabilityDecoder;
use crate::base::sample::{Sample, Samples};
use crate::io::genotype::source::GenotypeSource;
use crate::io::genotype::{Field, GenotypeBlock, VariantRequest};
use crate::{Context, Fault, Result};

const VARIANTS_PER_BLOCK: usize = 1 << 18;
/// The maximum sample count of a file that has neither sample IDs nor a record to verify it against.
const MAX_UNVERIFIED_SAMPLES: usize = 1 << 22;

pub struct BgenSource {
    file: Arc<BgenFile>,
    samples: Samples,
    /// The index and the file offset of the next record.
    next_record: usize,
    offset: usize,
    is_finished: bool,
    notes: Vec<String>,
}

impl BgenSource {
    pub fn open(path: &Path, field: Option<Field>, context: &Context<'_>) -> Result<Self> {
        let (file, ids) = BgenFile::open(path, field == Some(Field::Gt), context.level)?;
        let offset = file.first_offset;
        // Without IDs, nothing in the header bounds the sample count, so verify it before allocating.
        if ids.is_none() && file.record_count > 0 {
            ProbabilityDecoder::default().read_ploidies(&file, file.parse_record(offset)?.location)?;
        } else if ids.is_none() && file.sample_count > MAX_UNVERIFIED_SAMPLES {
            return Err(file::create_corruption_error(path, "the BGEN header"));
        }
        let samples =
            ids.unwrap_or_else(|| std::iter::repeat_n(Sample::default(), file.sample_count).collect());
        let notes = vec![String::from(if file.reads_hard_calls {
            "Genotypes are the BGEN's dosages, rounded if within 0.1 of an integer and otherwise missing."
        } else {
            "Genotypes are dosages from the BGEN's probabilities."
        })];
        Ok(Self { file: Arc::new(file), samples, next_record: 0, offset, is_finished: false, notes })
    }
}

impl GenotypeSource for BgenSource {
    fn samples(&self) -> &Samples {
        &self.samples
    }

    fn has_dosages(&self) -> bool {
        !self.file.reads_hard_calls
    }

    fn next_block(&mut self, request: VariantRequest<'_>) -> Result<Option<GenotypeBlock>> {
        if self.is_finished {
            return Ok(None);
        }
        let file = &self.file;
        #[cfg(feature = "bgi")]
        if self.next_record == 0
            && let Some(block) = bgi::read_block(file, request, &mut self.notes)?
        {
            self.is_finished = true;
            return Ok(Some(block));
        }

        let mut builder = BlockBuilder::new(file, request);
        let mut last_pos = 0;
        while self.next_record < file.record_count {
            let record = file.parse_record(self.offset)?;
            // Records at one position are candidates for the same weights row, so they share a block.
            if builder.len() >= VARIANTS_PER_BLOCK * if record.pos == last_pos { 2 } else { 1 } {
                break;
            }
            builder.push_record(&record)?;
            self.offset = record.location.get_end();
            self.next_record += 1;
            last_pos = record.pos;
        }
        self.is_finished = self.next_record == file.record_count;
        if self.is_finished && self.offset != file.map.len() {
            let problem =
                format!("the file continues after the {} variants in its header", file.record_count);
            let remedy = "Concatenate BGEN files with cat-bgen, or pass each to `geno`";
            return Err(Fault::new(problem, remedy).in_file(&file.path));
        }
        builder.into_block().map(Some)
    }

    fn list_notes(&self) -> Vec<String> {
        self.notes.clone()
    }
}
