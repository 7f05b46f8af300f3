//! Decoded rows, concatenated as 32-bit words in memory or in a mapped temporary file.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use super::{GenotypeRows, RowBuffer};
use crate::base::parallel::{BufferPool, map_in_order};
use crate::io::input::SpillFile;
use crate::numeric::kernel::{Dosages, Genotypes};
use crate::{Fault, Result};

#[derive(Clone, Copy)]
struct RowEntry {
    variant: u32,
    /// The dosage denominator, or 0 for hard calls.
    denominator: u32,
    chunk: u32,
    /// The row's offset in its chunk, in words.
    start: usize,
}

/// Rows that one thread is writing.
#[derive(Default)]
pub struct RowWriter {
    words: Vec<u32>,
    entries: Vec<RowEntry>,
}

impl RowWriter {
    /// Reserves `byte_count` more bytes for rows.
    pub fn reserve(&mut self, byte_count: usize) {
        self.words.reserve(byte_count / 4);
    }

    /// Appends a zeroed row of calls, and returns it to be filled. `variant` must exceed all earlier ones.
    pub fn push_calls(&mut self, variant: usize, sample_count: usize) -> &mut [u8] {
        bytemuck::cast_slice_mut(self.push_call_rows(variant..variant + 1, sample_count))
    }

    /// As [`Self::push_calls`], for consecutive variants. Their rows are contiguous.
    pub(super) fn push_call_rows(&mut self, variants: Range<usize>, sample_count: usize) -> &mut [u32] {
        let start = self.words.len();
        let word_count = sample_count.div_ceil(16);
        self.reserve(4 * word_count * variants.len());
        for variant in variants {
            let end = self.push_entry(variant, 0) + word_count;
            self.words.resize(end, 0);
        }
        &mut self.words[start..]
    }

    /// Appends `row`. `variant` must exceed all earlier ones.
    pub fn push(&mut self, variant: usize, sample_count: usize, row: Genotypes<'_>) {
        match row {
            Genotypes::Calls(calls) => {
                let bytes = self.push_calls(variant, sample_count);
                bytes.copy_from_slice(&calls.as_flattened()[..bytes.len()]);
            }
            Genotypes::Dosages(row) => {
                self.push_entry(variant, row.dosage_denominator);
                self.words.extend_from_slice(row.values);
            }
        }
    }

    /// Returns the offset of the new row.
    fn push_entry(&mut self, variant: usize, denominator: u32) -> usize {
        let start = self.words.len();
        self.entries.push(RowEntry { variant: variant as u32, denominator, chunk: 0, start });
        start
    }
}

enum RowChunk {
    Owned(Vec<u32>),
    Mapped(Mmap),
}

/// The decoded rows of a subset of a block's variants.
#[derive(Clone, Default)]
pub struct StoredRows {
    sample_count: usize,
    chunks: Vec<Arc<RowChunk>>,
    /// Sorted by variant.
    entries: Vec<RowEntry>,
    byte_count: usize,
    has_dosages: bool,
}

impl StoredRows {
    /// Creates an empty set of rows of `sample_count` samples.
    pub fn new(sample_count: usize) -> Self {
        Self { sample_count, ..Self::default() }
    }

    /// Appends `rows`, adding `first_variant` to their variant indices.
    pub fn append(&mut self, rows: RowWriter, first_variant: usize) {
        if !rows.entries.is_empty() {
            self.add_entries(&rows.entries, first_variant, self.chunks.len(), 0);
            self.byte_count += size_of_val(&rows.words[..]);
            self.chunks.push(Arc::new(RowChunk::Owned(rows.words)));
        }
    }

    fn add_entries(&mut self, entries: &[RowEntry], first_variant: usize, chunk: usize, first_word: usize) {
        self.has_dosages |= entries.iter().any(|entry| entry.denominator > 0);
        self.entries.extend(entries.iter().map(|entry| RowEntry {
            variant: entry.variant + first_variant as u32,
            chunk: chunk as u32,
            start: entry.start + first_word,
            ..*entry
        }));
    }

    /// Removes the rows from `variant` on, and returns them with `variant` subtracted from their indices.
    pub(crate) fn split_off(&mut self, variant: usize) -> Self {
        let first = self.entries.partition_point(|entry| (entry.variant as usize) < variant);
        let mut tail = Self::new(self.sample_count);
        for entry in self.entries.split_off(first) {
            let renumbered = RowEntry { variant: entry.variant - variant as u32, ..entry };
            tail.add_entries(&[renumbered], 0, tail.chunks.len(), 0);
            tail.chunks.push(self.chunks[entry.chunk as usize].clone());
        }
        tail
    }

    pub(crate) fn sample_count(&self) -> usize {
        self.sample_count
    }

    /// The heap size of the rows.
    pub fn byte_count(&self) -> usize {
        self.byte_count
    }

    /// Decodes the rows of `variants` (ascending) from `source`, in parallel.
    pub fn from_rows(source: &dyn GenotypeRows, sample_count: usize, variants: &[u32]) -> Result<Self> {
        let mut rows = Self::new(sample_count);
        decode_in_order(source, sample_count, variants, |writer| {
            rows.append(writer, 0);
            Ok(())
        })?;
        Ok(rows)
    }
}

fn decode_in_order(
    source: &dyn GenotypeRows,
    sample_count: usize,
    variants: &[u32],
    sink: impl FnMut(RowWriter) -> Result<()> + Send,
) -> Result<()> {
    const BYTES_PER_TASK: usize = 1 << 20;
    let row_bytes = source.get_row_bytes(sample_count);
    let buffers = BufferPool::<RowBuffer>::default();
    let decode = |variants: &[u32]| {
        let mut rows = RowWriter::default();
        rows.reserve(variants.len() * row_bytes);
        buffers.with_buffer(|buffer| {
            for &variant in variants {
                rows.push(variant as usize, sample_count, source.read_row(variant as usize, buffer)?);
            }
            Ok(rows)
        })
    };
    map_in_order(variants.chunks(BYTES_PER_TASK.div_ceil(row_bytes)).map(Ok), decode, sink)
}

impl GenotypeRows for StoredRows {
    fn fetch_row(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Genotypes<'_>>> {
        let entry = match self.entries.get(variant) {
            Some(entry) if entry.variant as usize == variant => entry,
            _ => {
                let index = self.entries.binary_search_by_key(&(variant as u32), |entry| entry.variant);
                let problem = || format!("the row of variant {variant} was not requested from its source");
                &self.entries[index.map_err(|_| Fault::new(problem(), "Select it before reading"))?]
            }
        };
        let words: &[u32] = match &*self.chunks[entry.chunk as usize] {
            RowChunk::Owned(words) => words,
            RowChunk::Mapped(map) => bytemuck::cast_slice(map),
        };
        let words = &words[entry.start..];
        if entry.denominator == 0 {
            return Ok(buffer.borrow_calls(bytemuck::cast_slice(words), self.sample_count));
        }
        let values = &words[..self.sample_count];
        Ok(Some(Genotypes::Dosages(Dosages { values, dosage_denominator: entry.denominator })))
    }

    fn is_zero_copy(&self) -> bool {
        true
    }

    fn has_dosages(&self) -> bool {
        self.has_dosages
    }
}

/// Copies rows to a temporary file, for later passes.
pub struct Spool {
    spill: SpillFile,
    word_count: usize,
    sample_count: usize,
    blocks: Vec<StoredRows>,
}

impl Spool {
    /// Creates an empty spool in `directory`.
    pub fn new(directory: &Path, sample_count: usize) -> Result<Self> {
        Ok(Self { spill: SpillFile::new(directory)?, word_count: 0, sample_count, blocks: Vec::new() })
    }

    /// Writes the rows of `variants` (ascending) from `source` as one block.
    pub fn copy_rows(&mut self, source: &dyn GenotypeRows, variants: &[u32]) -> Result<()> {
        let mut block = StoredRows::new(self.sample_count);
        decode_in_order(source, self.sample_count, variants, |rows| {
            block.add_entries(&rows.entries, 0, 0, self.word_count);
            self.word_count += rows.words.len();
            self.spill.write(bytemuck::cast_slice(&rows.words))
        })?;
        self.blocks.push(block);
        Ok(())
    }

    /// Maps the file, and returns the rows of each block that was written.
    pub fn into_blocks(self) -> Result<Vec<Box<dyn GenotypeRows>>> {
        let chunk = Arc::new(RowChunk::Mapped(self.spill.into_map()?));
        let map_block = |block| Box::new(StoredRows { chunks: vec![chunk.clone()], ..block }) as _;
        Ok(self.blocks.into_iter().map(map_block).collect())
    }
}

/// Makes the blocks of one cohort pass cheap to keep. A stream's rows are moved to a [`Spool`]; the blocks of a
/// seekable cohort already point into its files, and are left unchanged.
pub struct StreamSpool<'a> {
    is_stream: bool,
    directory: &'a Path,
    sample_count: usize,
    /// Created for the first block, so that a pass that keeps no block needs no file.
    spool: Option<Spool>,
}

impl<'a> StreamSpool<'a> {
    pub fn new(is_stream: bool, directory: &'a Path, sample_count: usize) -> Self {
        Self { is_stream, directory, sample_count, spool: None }
    }

    /// Writes the rows of `variants` (ascending) to disk, and empties `rows` until [`Self::restore_blocks`].
    pub fn spool_block(&mut self, rows: &mut Box<dyn GenotypeRows>, variants: &[u32]) -> Result<()> {
        if !self.is_stream {
            return Ok(());
        }
        let spool = match &mut self.spool {
            Some(spool) => spool,
            None => self.spool.insert(Spool::new(self.directory, self.sample_count)?),
        };
        spool.copy_rows(&*std::mem::replace(rows, Box::new(StoredRows::default())), variants)
    }

    /// Points `blocks`, in the order in which they were spooled, at their rows in the mapped file.
    pub fn restore_blocks<'b>(
        self,
        blocks: impl IntoIterator<Item = &'b mut Box<dyn GenotypeRows>>,
    ) -> Result<()> {
        let Some(spool) = self.spool else { return Ok(()) };
        for (rows, mapped) in blocks.into_iter().zip(spool.into_blocks()?) {
            *rows = mapped;
        }
        Ok(())
    }
}
