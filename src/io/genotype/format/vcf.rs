//! VCF and BCF, from a file or a pipe. Records are parsed directly into packed rows, in parallel.

mod bcf;
mod bcf_samples;
mod bcf_vectors;
mod chunk_builder;
mod format_fields;
mod header;
mod index_file;
mod indexed_reader;
mod parser;
mod records;
mod reference_blocks;
mod stream;
mod text;
mod text_samples;
mod variants_only;

use std::path::{Path, PathBuf};

use self::format_fields::FieldSet;
use self::header::VcfHeader;
use self::indexed_reader::IndexedReader;
use self::parser::RecordParser;
use self::records::ParsedRecords;
use self::stream::RecordStream;
use self::variants_only::LeadingCallCounts;
use crate::Result;
use crate::base::sample::Samples;
use crate::base::simd_level::SimdLevel;
use crate::io::genotype::source::GenotypeSource;
use crate::io::genotype::{Field, GenotypeBlock, StatedGenome, VariantRequest};
use crate::io::input::{ByteCounter, Input};

/// A step is the content parsed between checks of a block's size. It grows by this much per 1,000 samples.
const STEP_BYTES: usize = 1 << 23;
const MAX_STEP_BYTES: usize = 1 << 28;
/// A block ends when it reaches any of these limits.
const MAX_BLOCK_ROW_BYTES: usize = 1 << 24;
const MAX_BLOCK_VARIANTS: usize = 1 << 18;
const MAX_BLOCK_STEPS: usize = 8;

pub struct VcfSource {
    path: PathBuf,
    header: VcfHeader,
    stream: RecordStream,
    bytes_read: ByteCounter,
    level: SimdLevel,
    field: Option<Field>,
    state: ReadState,
}

#[derive(Default)]
struct ReadState {
    /// Replaces the stream if an index is faster.
    indexed_reader: Option<IndexedReader>,
    /// The records of the last position read, which start the next block. `None` before the first block.
    pending_records: Option<ParsedRecords>,
    is_finished: bool,
    fields: FieldSet,
    rejected_call_count: u64,
    call_counts: LeadingCallCounts,
    notes: Vec<String>,
}

impl VcfSource {
    pub fn open(path: &Path, field: Option<Field>, level: SimdLevel) -> Result<Self> {
        let input = Input::open(path)?;
        let bytes_read = input.bytes_read();
        let (header, stream) = RecordStream::open(input)?;
        let state = ReadState::default();
        Ok(Self { path: path.to_owned(), header, stream, bytes_read, level, field, state })
    }

    /// Before the first block, checks for omitted reference calls and opens the index.
    fn start_reading(&mut self, request: VariantRequest<'_>) -> Result<ParsedRecords> {
        let Self { path, header, state, .. } = self;
        if !request.options.absent_is_unknown {
            state.call_counts = LeadingCallCounts::from_stream(&mut self.stream, header, self.level)?;
            if !request.options.absent_is_reference {
                state.call_counts.check_not_merged().map_err(|fault| fault.in_file(path))?;
            }
        }
        // An index cannot find an ID, or the earlier record that has each sample's LEN.
        if let Some(sites) = request.get_indexable_sites()
            && !(sites.has_id_only_sites() || header.declares_lengths)
        {
            state.indexed_reader = IndexedReader::open(path, header, sites, &mut state.notes);
        }
        Ok(ParsedRecords::new(header.samples.len()))
    }
}

impl GenotypeSource for VcfSource {
    fn samples(&self) -> &Samples {
        &self.header.samples
    }

    fn can_seek(&self) -> bool {
        false
    }

    fn has_dosages(&self) -> bool {
        self.header.declares_dosages && self.field != Some(Field::Gt)
    }

    fn next_block(&mut self, request: VariantRequest<'_>) -> Result<Option<GenotypeBlock>> {
        if self.state.is_finished {
            return Ok(None);
        }
        let mut records =
            self.state.pending_records.take().map_or_else(|| self.start_reading(request), Ok)?;
        // A row of dosages is half as large as its text, and a row of calls a sixteenth.
        let step_bytes =
            STEP_BYTES * (4 + self.samples().len() / 1000) / if self.has_dosages() { 4 } else { 1 };
        let step_bytes = step_bytes.min(MAX_STEP_BYTES);
        let state = &mut self.state;
        let mut parser = RecordParser::new(&self.header, self.field, request, self.level);
        parser.fills_absent =
            request.options.absent_is_reference && state.call_counts.omits_reference_calls();
        for _ in 0..MAX_BLOCK_STEPS {
            state.is_finished = !match &mut state.indexed_reader {
                Some(reader) => reader.read_records(step_bytes, &parser, &mut records)?,
                None => self.stream.read_records(step_bytes, &parser, &mut records)?,
            };
            if state.is_finished
                || records.rows.byte_count() >= MAX_BLOCK_ROW_BYTES
                || records.variants.len() >= MAX_BLOCK_VARIANTS
            {
                break;
            }
        }
        state.fields.insert_all(records.fields);
        state.rejected_call_count += records.rejected_call_count;
        if !state.is_finished {
            state.pending_records = Some(records.split_off_last_position());
        }
        let finished_reader = state.indexed_reader.as_ref().filter(|_| state.is_finished);
        let skipped = finished_reader.map_or_default(|reader| reader.skipped.clone());
        Ok(Some(GenotypeBlock { skipped, ..records.into_block() }))
    }

    fn get_stated_genome(&self) -> StatedGenome {
        self.header.genome
    }

    fn bytes_read(&self) -> u64 {
        self.state.indexed_reader.as_ref().map_or(self.bytes_read.get(), IndexedReader::get_offset)
    }

    fn list_notes(&self) -> Vec<String> {
        let mut notes = self.state.notes.clone();
        notes.extend(self.state.fields.format_names().map(|names| format!("Genotypes are from {names}.")));
        if let count @ 1.. = self.state.rejected_call_count {
            let path = self.path.display();
            notes.push(format!("{count} calls in {path} count as missing, for DP=0, `min_dp` or `min_gq`."));
        }
        notes
    }

    fn is_variants_only(&self) -> bool {
        self.state.call_counts.is_variants_only()
    }
}
