//! Sums a batch's rows for a group of few scores, one score at a time.

use super::CpuBackend;
use super::call_rows::{CallRows, SparseRow};
use super::totals::TILE_CHUNKS;
use super::weight_tables::WeightTables;
use crate::compute::engine::ploidy::SexSubset;
use crate::numeric::kernel::score::widen::SumRange;
use crate::numeric::kernel::score::{by_sample, carriers, residual_sums};
use crate::numeric::kernel::{AccumulatorLine, CHUNK_SAMPLES, LANES, count_chunks};

/// The 32-bit partial sums of one group.
#[derive(Default)]
pub struct BySampleSums {
    /// Ordered by lane. All zero between batches.
    partials: Vec<AccumulatorLine>,
    /// The sum of the sparse rows' entries for their common codes, in each lane.
    offsets: [u32; LANES],
    has_rows: bool,
}

impl BySampleSums {
    fn split_lanes(
        partials: &mut Vec<AccumulatorLine>,
        sample_count: usize,
        lane_count: usize,
    ) -> impl Iterator<Item = (usize, &mut [AccumulatorLine])> {
        let lines_per_lane = count_chunks(sample_count) * CHUNK_SAMPLES / LANES;
        partials.resize(partials.len().max(lane_count * lines_per_lane), AccumulatorLine::default());
        partials.chunks_mut(lines_per_lane).take(lane_count).enumerate()
    }

    pub fn add_rows(&mut self, backend: &CpuBackend, rows: &CallRows<'_>, weights: &WeightTables<'_>) {
        if rows.dense.len() + rows.sparse.len() + rows.residuals.len() == 0 {
            return;
        }
        self.has_rows = true;
        let residuals = rows.list_residuals();
        let residual_weights =
            (!residuals.is_empty()).then(|| weights.build_residual_weights(rows.residuals));
        for (lane, partials) in
            Self::split_lanes(&mut self.partials, backend.sample_count, weights.lanes.len())
        {
            for dense_rows in rows.dense.chunks(by_sample::MAX_VARIANTS) {
                let mut operands = [(&[][..], [0; 4]); by_sample::MAX_VARIANTS];
                let mut operand_count = 0;
                for &(index, row) in dense_rows {
                    operands[operand_count] = (row, weights.build_table(index, lane));
                    operand_count += usize::from(operands[operand_count].1 != [0; 4]);
                }
                if operand_count > 0 {
                    by_sample::accumulate_rows(backend.level, &operands[..operand_count], partials);
                }
            }
            for &SparseRow { index, common_code, ref carriers } in rows.sparse {
                let table = weights.build_table(index, lane);
                self.offsets[lane] = self.offsets[lane].wrapping_add(table[usize::from(common_code)]);
                carriers::add_by_sample(&rows.carriers[carriers.clone()], common_code, table, partials);
            }
            if let Some(residual_weights) = &residual_weights {
                residual_sums::add_by_sample(backend.level, &residuals, residual_weights, lane, partials);
            }
        }
    }

    /// Moves the partial sums to the totals of `subset`.
    pub fn flush(&mut self, backend: &CpuBackend, subset: SexSubset, weights: &WeightTables<'_>) {
        let lane_count = if std::mem::take(&mut self.has_rows) { weights.lanes.len() } else { 0 };
        let offsets = std::mem::take(&mut self.offsets);
        for (lane, partials) in Self::split_lanes(&mut self.partials, backend.sample_count, lane_count) {
            let ranges = [SumRange { offset: offsets[lane], ..weights.scales[lane].range }; LANES];
            for (tile, partials) in partials.chunks_mut(TILE_CHUNKS * CHUNK_SAMPLES / LANES).enumerate() {
                weights.totals.add_partials(subset, tile, lane, &ranges, partials);
            }
        }
    }
}
