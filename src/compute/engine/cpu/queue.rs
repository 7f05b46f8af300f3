//! A queue of rows for a kernel.

use crate::numeric::kernel::{Genotypes, OwnedRow};

/// Rows, each with its variant's index in the batch.
pub struct RowQueue<'a> {
    /// A row that is not borrowed is in `buffered_rows`, at the same index.
    entries: Vec<(usize, Option<Genotypes<'a>>)>,
    buffered_rows: &'a mut Vec<OwnedRow>,
}

impl<'a> RowQueue<'a> {
    pub fn new(buffered_rows: &'a mut Vec<OwnedRow>, capacity: usize) -> Self {
        buffered_rows.resize_with(buffered_rows.len().max(capacity), OwnedRow::default);
        Self { entries: Vec::with_capacity(capacity), buffered_rows }
    }

    /// Appends the row `borrowed` or, if that is `None`, swaps in the row `decoded`.
    #[inline]
    pub fn push(&mut self, batch_index: usize, borrowed: Option<Genotypes<'a>>, decoded: &mut OwnedRow) {
        if borrowed.is_none() {
            std::mem::swap(&mut self.buffered_rows[self.entries.len()], decoded);
        }
        self.entries.push((batch_index, borrowed));
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> (usize, Genotypes<'_>) {
        let (batch_index, borrowed) = self.entries[index];
        (batch_index, borrowed.unwrap_or_else(|| self.buffered_rows[index].get()))
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Genotypes<'_>)> {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }
}
