//! Access to the rows of a block, and their storage. A row holds one variant's genotypes for all samples.

mod matrix;
mod stored;
mod windows;

use std::any::Any;

pub use matrix::{Matrix, Order};
pub use stored::{RowWriter, Spool, StoredRows, StreamSpool};
pub use windows::{RowWindows, get_streaming_window_bytes};

use crate::Result;
use crate::base::simd_level::SimdLevel;
use crate::io::input::MappedRange;
use crate::numeric::kernel::{Carrier, Genotypes, OwnedRow, ResidualBuilder, Residuals, count_chunks};

/// Rows of genotypes, by variant index.
pub trait GenotypeRows: Send + Sync {
    /// Returns the row of `variant` if it can be borrowed. Otherwise decodes it into `buffer.row`.
    fn fetch_row(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Genotypes<'_>>>;

    /// Returns the row of `variant`, borrowed from `self` or from `buffer`.
    fn read_row<'a>(&'a self, variant: usize, buffer: &'a mut RowBuffer) -> Result<Genotypes<'a>> {
        Ok(self.fetch_row(variant, buffer)?.unwrap_or_else(|| buffer.row.get()))
    }

    /// As [`Self::fetch_row`], but a row of dosages that are mostly integers becomes hard calls and
    /// `buffer.residuals`. For any other row, those are empty.
    fn fetch_split_row(
        &self,
        variant: usize,
        level: SimdLevel,
        buffer: &mut RowBuffer,
    ) -> Result<Option<Genotypes<'_>>> {
        let borrowed = self.fetch_row(variant, buffer)?;
        let RowBuffer { row, residuals, residual_builder, .. } = buffer;
        residuals.clear();
        match borrowed {
            Some(Genotypes::Dosages(dosages))
                if row.split_from(level, dosages, residual_builder, residuals) =>
            {
                return Ok(None);
            }
            Some(_) => {}
            None => row.split_dosages(level, residual_builder, residuals),
        }
        Ok(borrowed)
    }

    /// If the row is stored sparsely, appends the samples that differ from its common genotype, ascending,
    /// and returns the code of that genotype.
    fn read_carriers(&self, _variant: usize, _carriers: &mut Vec<Carrier>) -> Result<Option<u8>> {
        Ok(None)
    }

    /// Returns the bytes of the rows from `first` to `last`, inclusive, if they are in one mapped file.
    fn get_mapped_range(&self, _first: usize, _last: usize) -> Option<MappedRange<'_>> {
        None
    }

    /// Whether rows need no decoding, so that reading one repeatedly is cheap.
    fn is_zero_copy(&self) -> bool {
        false
    }

    /// Whether the file lists only the dosages that differ from hard calls, so that splitting a row is cheap.
    fn stores_dosage_lists(&self) -> bool {
        false
    }

    /// Whether any row may contain dosages.
    fn has_dosages(&self) -> bool;

    /// Returns the maximum size of a decoded row.
    fn get_row_bytes(&self, sample_count: usize) -> usize {
        4 * if self.has_dosages() { sample_count } else { sample_count.div_ceil(16) }.max(1)
    }
}

/// One thread's memory for reading rows. Reading in file order with one buffer is fastest.
#[derive(Default)]
pub struct RowBuffer {
    /// The last row that was decoded. A caller may swap it out to keep it.
    pub row: OwnedRow,
    /// The residuals of the last row from [`GenotypeRows::fetch_split_row`], which a caller may swap out too.
    pub residuals: Residuals,
    pub(super) residual_builder: ResidualBuilder,
    pub(super) spare_row: OwnedRow,
    decoder: Option<Box<dyn Any + Send>>,
}

impl RowBuffer {
    /// Calls `task` with a format's decoder state, which persists between rows, and the output row.
    pub(super) fn with_decoder<State: Default + Send + 'static, T>(
        &mut self,
        task: impl FnOnce(&mut State, &mut OwnedRow) -> T,
    ) -> T {
        let previous = self.decoder.take().and_then(|state| state.downcast::<State>().ok());
        let mut state = previous.unwrap_or_default();
        let result = task(&mut state, &mut self.row);
        self.decoder = Some(state);
        result
    }

    /// Borrows the packed calls at the start of `bytes`. If `bytes` ends inside the row's last chunk, copies
    /// them into `self.row` instead, and returns `None`.
    #[inline]
    pub(super) fn borrow_calls<'a>(&mut self, bytes: &'a [u8], sample_count: usize) -> Option<Genotypes<'a>> {
        let chunks = bytes.as_chunks().0.get(..count_chunks(sample_count));
        if chunks.is_none() {
            self.row.reset_to_calls(sample_count).as_flattened_mut()[..bytes.len()].copy_from_slice(bytes);
        }
        chunks.map(Genotypes::Calls)
    }
}
