//! A window's rows as hard calls and residuals, decoded once for the groups that read them.

use rayon::prelude::*;

use crate::Result;
use crate::base::simd_level::SimdLevel;
use crate::io::genotype::{GenotypeRows, RowBuffer};
use crate::numeric::kernel::{Genotypes, OwnedRow, Residuals};

pub struct SplitRows<'a> {
    source: &'a dyn GenotypeRows,
    variants: &'a [u32],
    rows: Vec<(OwnedRow, Residuals)>,
}

impl<'a> SplitRows<'a> {
    /// Decodes `variants` (ascending) on all threads.
    pub fn new(source: &'a dyn GenotypeRows, variants: &'a [u32], level: SimdLevel) -> Result<Self> {
        let decode_row = |buffer: &mut RowBuffer, &variant: &u32| {
            let borrowed = source.fetch_split_row(variant as usize, level, buffer)?;
            let mut row = (OwnedRow::default(), Residuals::default());
            row.0.copy_from(borrowed.unwrap_or(buffer.row.get()));
            row.1.copy_from(&buffer.residuals);
            Ok(row)
        };
        // All results are collected, so that the error does not depend on the threads.
        let rows: Vec<Result<_>> =
            variants.par_iter().with_min_len(8).map_init(RowBuffer::default, decode_row).collect();
        Ok(Self { source, variants, rows: rows.into_iter().collect::<Result<_>>()? })
    }
}

impl GenotypeRows for SplitRows<'_> {
    fn fetch_row(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Genotypes<'_>>> {
        self.source.fetch_row(variant, buffer)
    }

    fn fetch_split_row(
        &self,
        variant: usize,
        _: SimdLevel,
        buffer: &mut RowBuffer,
    ) -> Result<Option<Genotypes<'_>>> {
        let (row, residuals) = &self.rows[self.variants.partition_point(|&other| (other as usize) < variant)];
        buffer.residuals.copy_from(residuals);
        Ok(Some(row.get()))
    }

    fn has_dosages(&self) -> bool {
        true
    }
}
