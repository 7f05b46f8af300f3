//! Maps the rows of a file to the cohort's samples, in the cohort's order.

use std::sync::Arc;

use crate::Result;
use crate::base::simd_level::SimdLevel;
use crate::io::genotype::{GenotypeBlock, GenotypeRows, RowBuffer};
use crate::io::input::MappedRange;
use crate::numeric::kernel::codec::gather::SampleSelection;
use crate::numeric::kernel::{Carrier, Genotypes};

pub struct SampleMap {
    selection: SampleSelection,
    /// The index in the cohort of each of the file's samples.
    cohort_indices: Vec<Option<u32>>,
    /// Whether the file has all the cohort's samples, in the cohort's order.
    is_subsequence: bool,
}

/// Inverts a partial mapping to indices below `target_count`.
fn invert_indices(indices: &[Option<u32>], target_count: usize) -> Vec<Option<u32>> {
    let mut inverse = vec![None; target_count];
    for (source, &target) in (0..).zip(indices) {
        if let Some(target) = target {
            inverse[target as usize] = Some(source);
        }
    }
    inverse
}

impl SampleMap {
    /// `file_indices` has the index in the file of each of the cohort's samples.
    pub fn new(file_indices: Vec<Option<u32>>, file_sample_count: usize) -> Self {
        let cohort_indices = invert_indices(&file_indices, file_sample_count);
        let selection = SampleSelection::new(file_indices, file_sample_count);
        Self { is_subsequence: selection.is_subsequence(), selection, cohort_indices }
    }

    /// Returns the map for the samples at the indices `kept`, out of the cohort's `sample_count`.
    pub fn select_samples(&self, kept: &[usize], sample_count: usize) -> Self {
        let file_indices = invert_indices(&self.cohort_indices, sample_count);
        Self::new(kept.iter().map(|&index| file_indices[index]).collect(), self.cohort_indices.len())
    }

    pub fn map_block(self: &Arc<Self>, block: GenotypeBlock, level: SimdLevel) -> GenotypeBlock {
        let haploid_on_x =
            block.haploid_on_x.iter().filter_map(|&sample| self.cohort_indices[sample as usize]).collect();
        let rows = Box::new(SelectedRows { file_rows: block.rows, map: self.clone(), level });
        GenotypeBlock { rows, haploid_on_x, ..block }
    }
}

struct SelectedRows {
    file_rows: Box<dyn GenotypeRows>,
    map: Arc<SampleMap>,
    level: SimdLevel,
}

impl GenotypeRows for SelectedRows {
    fn fetch_row(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Genotypes<'_>>> {
        let row = self.file_rows.fetch_row(variant, buffer)?.unwrap_or_else(|| buffer.row.get());
        self.map.selection.select_samples(self.level, row, &mut buffer.spare_row);
        std::mem::swap(&mut buffer.row, &mut buffer.spare_row);
        Ok(None)
    }

    fn read_carriers(&self, variant: usize, carriers: &mut Vec<Carrier>) -> Result<Option<u8>> {
        if !self.map.is_subsequence {
            return Ok(None);
        }
        let start = carriers.len();
        let common_code = self.file_rows.read_carriers(variant, carriers)?;
        // Compacts the carriers that are in the cohort, without a branch.
        let mut end = start;
        for index in start..carriers.len() {
            let cohort_index = self.map.cohort_indices[carriers[index].sample()];
            carriers[end] = Carrier::new(cohort_index.unwrap_or(0), carriers[index].code());
            end += usize::from(cohort_index.is_some());
        }
        carriers.truncate(end);
        Ok(common_code)
    }

    fn get_mapped_range(&self, first: usize, last: usize) -> Option<MappedRange<'_>> {
        self.file_rows.get_mapped_range(first, last)
    }

    fn has_dosages(&self) -> bool {
        self.file_rows.has_dosages()
    }
}
