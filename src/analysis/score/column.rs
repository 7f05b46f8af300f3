//! One score's values: in memory or, when all scores together exceed the memory limit, on disk.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use memmap2::Mmap;

use super::coverage::Coverage;
use crate::Result;
use crate::io::input::SpillFile;

/// One score's value for each sample.
#[derive(Clone, Debug)]
pub struct Column {
    /// The score's index among all input scores.
    pub score: usize,
    /// The score's name.
    pub name: String,
    /// The Euclidean norm of the matched weights. Values are accurate to 1e-6 times this.
    pub norm: f64,
    storage: ColumnStorage,
}

#[derive(Clone, Debug)]
enum ColumnStorage {
    InMemory(Vec<f64>),
    Spilled { map: Arc<Mmap>, byte_range: Range<usize> },
}

impl Column {
    /// Creates a column from values that the caller has computed.
    pub fn new(name: String, norm: f64, values: Vec<f64>) -> Self {
        Self { score: 0, name, norm, storage: ColumnStorage::InMemory(values) }
    }

    pub(super) fn from_coverage(score: usize, coverage: &Coverage, values: Vec<f64>) -> Self {
        Self { score, ..Self::new(coverage.name.clone(), coverage.sum_matched_squares().sqrt(), values) }
    }

    /// Moves the values of `columns`, which have equal lengths, to one temporary file in `directory`.
    pub(super) fn spill_all(columns: &mut [Self], directory: &Path) -> Result<()> {
        let mut file = SpillFile::new(directory)?;
        for column in &*columns {
            file.write(bytemuck::cast_slice(column.values()))?;
        }
        let map = Arc::new(file.into_map()?);
        for (index, column) in columns.iter_mut().enumerate() {
            let byte_count = size_of_val(column.values());
            let byte_range = index * byte_count..(index + 1) * byte_count;
            column.storage = ColumnStorage::Spilled { map: map.clone(), byte_range };
        }
        Ok(())
    }

    /// The values, in the cohort's sample order.
    pub fn values(&self) -> &[f64] {
        match &self.storage {
            ColumnStorage::InMemory(values) => values,
            ColumnStorage::Spilled { map, byte_range } => bytemuck::cast_slice(&map[byte_range.clone()]),
        }
    }
}
