//! Sums a batch's dosages in f64, sixteen rows at a time, and adds them to the totals.
//!
//! An effect is interpolated linearly between dosages of 0, 1 and 2, so a dominant weight applies to min(d,
//! 1) and a recessive one to max(d - 1, 0), as in PLINK 2.

use super::CpuBackend;
use super::batch::VariantBatch;
use super::queue::RowQueue;
use super::totals::{DOSAGE_TILE_SAMPLES as TILE_SAMPLES, Totals, order_tiles};
use super::weight_tables::WeightTables;
use crate::compute::engine::group::ScoreLane;
use crate::compute::engine::plan::Effect;
use crate::compute::engine::ploidy::SexSubset;
use crate::numeric::kernel::score::dosage::{self, BLOCK_SAMPLES, DosageFeature, DosageTerm};
use crate::numeric::kernel::score::widen::FloatScale;
use crate::numeric::kernel::{Dosages, Genotypes, LANES, OwnedRow};

/// The rows summed between two additions to the totals.
pub const DOSAGE_BATCH_ROWS: usize = 16;

#[derive(Default)]
pub struct DosageScratch {
    buffered_rows: Vec<OwnedRow>,
    pub tile: DosageTileScratch,
}

#[derive(Default)]
pub struct DosageTileScratch {
    features: Vec<[f64; BLOCK_SAMPLES]>,
    sums: Vec<[f64; BLOCK_SAMPLES]>,
}

#[derive(Clone, Copy)]
pub struct DosageRow<'a> {
    /// The variant's index in its batch.
    pub index: usize,
    pub dosages: Dosages<'a>,
    pub has_missing: bool,
}

/// Up to [`DOSAGE_BATCH_ROWS`] rows with their weights, which can be added to any tile of samples.
pub struct DosageBatch<'a> {
    totals: &'a Totals,
    subset: SexSubset,
    /// The features with a nonzero weight.
    terms: Vec<DosageTerm<'a>>,
    /// The conversion of each lane's sums to integers.
    scales: Vec<FloatScale>,
}

impl<'a> DosageBatch<'a> {
    pub fn new(
        totals: &'a Totals,
        subset: SexSubset,
        rows: &[DosageRow<'a>],
        tables: &WeightTables<'_>,
    ) -> Self {
        use DosageFeature::{AboveOne, IsMissing, Value};
        let mut terms = Vec::new();
        let [mut constants, mut bounds] = [[0.0; LANES]; 2];
        for &DosageRow { index, dosages: row, has_missing } in rows {
            let mut weights = [[0.0; LANES]; 3];
            for (lane, &Effect([two, missing, one, zero])) in tables.get_effects(index).iter().enumerate() {
                constants[lane] += zero;
                bounds[lane] += zero.abs().max(one.abs()).max(two.abs());
                weights[0][lane] = (one - zero) / f64::from(row.dosage_denominator);
                weights[1][lane] = ((two - one) - (one - zero)) / f64::from(row.dosage_denominator);
                weights[2][lane] = if has_missing { missing - zero } else { 0.0 };
            }
            for (feature, weights) in [Value, AboveOne, IsMissing].into_iter().zip(weights) {
                if weights != [0.0; LANES] {
                    terms.push(DosageTerm { row, feature, weights });
                }
            }
        }
        let make_scale = |(index, lane): (usize, &ScoreLane)| {
            FloatScale::new(constants[index], bounds[index], lane.unit_exponent)
        };
        let scales = tables.lanes.iter().enumerate().map(make_scale).collect();
        Self { totals, subset, terms, scales }
    }

    pub fn add_to_tile(&self, backend: &CpuBackend, tile: usize, scratch: &mut DosageTileScratch) {
        let block_starts =
            (tile * TILE_SAMPLES..backend.sample_count.min((tile + 1) * TILE_SAMPLES)).step_by(BLOCK_SAMPLES);
        scratch.sums.resize(block_starts.len() * self.scales.len(), [0.0; BLOCK_SAMPLES]);
        for (first_sample, sums) in block_starts.zip(scratch.sums.chunks_mut(self.scales.len())) {
            dosage::accumulate_terms(backend.level, &self.terms, first_sample, sums, &mut scratch.features);
        }
        self.totals.add_floats(self.subset, tile, &self.scales, &scratch.sums);
    }
}

/// Adds a batch's rows to all tiles as they are decoded.
pub struct DosageSums<'a> {
    backend: &'a CpuBackend,
    batch: &'a VariantBatch<'a>,
    rows: RowQueue<'a>,
    has_missing: [bool; DOSAGE_BATCH_ROWS],
    scratch: &'a mut DosageTileScratch,
}

impl<'a> DosageSums<'a> {
    pub fn new(backend: &'a CpuBackend, batch: &'a VariantBatch<'a>, scratch: &'a mut DosageScratch) -> Self {
        let rows = RowQueue::new(&mut scratch.buffered_rows, DOSAGE_BATCH_ROWS);
        Self { backend, batch, rows, has_missing: [false; DOSAGE_BATCH_ROWS], scratch: &mut scratch.tile }
    }

    /// Queues a row of dosages: `borrowed` or, if that is `None`, `decoded`.
    pub fn push(
        &mut self,
        index: usize,
        borrowed: Option<Genotypes<'a>>,
        decoded: &mut OwnedRow,
        has_missing: bool,
        weight_tables: &[WeightTables<'_>],
    ) {
        self.has_missing[self.rows.len()] = has_missing;
        self.rows.push(index, borrowed, decoded);
        if self.rows.len() == DOSAGE_BATCH_ROWS {
            self.flush(weight_tables);
        }
    }

    pub fn flush(&mut self, weight_tables: &[WeightTables<'_>]) {
        if self.rows.len() == 0 {
            return;
        }
        let mut rows = Vec::with_capacity(DOSAGE_BATCH_ROWS);
        for ((index, row), has_missing) in self.rows.iter().zip(self.has_missing) {
            if let Genotypes::Dosages(dosages) = row {
                rows.push(DosageRow { index, dosages, has_missing });
            }
        }
        for tables in weight_tables {
            let dosage_batch = DosageBatch::new(tables.totals, self.batch.ploidy_group.subset, &rows, tables);
            for tile in order_tiles(self.backend.sample_count.div_ceil(TILE_SAMPLES)) {
                dosage_batch.add_to_tile(self.backend, tile, self.scratch);
            }
        }
        self.rows.clear();
    }
}
