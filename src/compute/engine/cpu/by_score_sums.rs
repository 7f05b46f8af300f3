//! Sums a batch's rows for groups of many scores, one tile of samples at a time.
//!
//! The genotype patterns and the lists of residuals by sample depend only on the rows, so all groups share them.

use std::ops::Range;

use rayon::prelude::*;

use super::CpuBackend;
use super::call_rows::CallRows;
use super::totals::{TILE_CHUNKS, order_tiles};
use super::weight_tables::WeightTables;
use crate::compute::engine::ploidy::SexSubset;
use crate::numeric::kernel::score::by_score::{self, CodeLines, LookupTables, VARIANTS_PER_SWEEP};
use crate::numeric::kernel::score::carriers;
use crate::numeric::kernel::score::patterns::{self, PatternSlots, Patterns};
use crate::numeric::kernel::score::residual_sums::{self, SampleResiduals};
use crate::numeric::kernel::{AccumulatorLine, CHUNK_SAMPLES, PackedChunk, count_chunks};

/// Finding the patterns takes longer than they save for one group.
const MIN_GROUPS_FOR_PATTERNS: usize = 2;

/// Memory that a thread reuses between batches.
#[derive(Default)]
pub struct ByScoreSums {
    /// The weights of the dense rows, followed by those of the sparse rows.
    lines: Vec<CodeLines>,
    /// For each sweep.
    patterns: Vec<Patterns>,
    pattern_sums: Vec<Vec<AccumulatorLine>>,
    slots: PatternSlots,
    tables: LookupTables,
    /// For each tile, if several groups share them.
    residuals: Vec<SampleResiduals>,
}

/// Memory for one tile.
#[derive(Default)]
pub struct CallTileScratch {
    /// All zero between tiles.
    partials: Vec<AccumulatorLine>,
    tables: LookupTables,
    residuals: SampleResiduals,
}

fn get_tile_chunks(tile: usize, sample_count: usize) -> Range<usize> {
    tile * TILE_CHUNKS..count_chunks(sample_count).min((tile + 1) * TILE_CHUNKS)
}

impl ByScoreSums {
    /// Finds the patterns of consecutive sweeps of `rows` until one has too many, and returns how many succeeded.
    fn find_patterns(&mut self, backend: &CpuBackend, rows: &[&[PackedChunk]]) -> usize {
        let sweeps = rows.chunks(VARIANTS_PER_SWEEP);
        self.patterns.resize_with(self.patterns.len().max(sweeps.len()), Patterns::default);
        self.pattern_sums.resize_with(self.patterns.len(), Vec::new);
        let chunk_count = count_chunks(backend.sample_count);
        let results = sweeps
            .zip(&mut self.patterns)
            .map(|(rows, patterns)| patterns.find(backend.level, rows, chunk_count, &mut self.slots));
        results.take_while(|&is_found| is_found).count()
    }

    fn build_code_lines(&mut self, rows: &CallRows<'_>, weights: &WeightTables<'_>) {
        self.lines.clear();
        self.lines.resize(rows.dense.len() + rows.sparse.len(), CodeLines::default());
        let indices =
            rows.dense.iter().map(|&(index, _)| index).chain(rows.sparse.iter().map(|row| row.index));
        for (index, lines) in indices.zip(&mut self.lines) {
            for lane in 0..weights.lanes.len() {
                for (line, entry) in lines.iter_mut().zip(weights.build_table(index, lane)) {
                    line.0[lane] = entry;
                }
            }
        }
    }

    /// Adds `rows` to the totals of `subset` in each of `groups`.
    pub fn add_rows(
        &mut self,
        backend: &CpuBackend,
        subset: SexSubset,
        rows: &CallRows<'_>,
        groups: &[&WeightTables<'_>],
    ) {
        if groups.is_empty() || rows.dense.len() + rows.sparse.len() == 0 {
            return;
        }
        let CpuBackend { level, sample_count, .. } = *backend;
        let tile_count = count_chunks(sample_count).div_ceil(TILE_CHUNKS);
        let dense_rows: Vec<_> = rows.dense.iter().map(|&(_, row)| row).collect();
        let sweep_count = if groups.len() >= MIN_GROUPS_FOR_PATTERNS {
            self.find_patterns(backend, &dense_rows)
        } else {
            0
        };
        let direct_rows = dense_rows.len().min(sweep_count * VARIANTS_PER_SWEEP)..dense_rows.len();

        let residuals = rows.list_residuals();
        let shares_residuals = groups.len() > 1 && !residuals.is_empty();
        if shares_residuals {
            self.residuals.resize_with(tile_count, SampleResiduals::default);
            self.residuals.par_iter_mut().enumerate().for_each(|(tile, by_sample)| {
                by_sample.transpose_rows(level, &residuals, get_tile_chunks(tile, sample_count));
            });
        }

        for weights in groups {
            self.build_code_lines(rows, weights);
            let (dense_lines, sparse_lines) = self.lines.split_at(dense_rows.len());
            let mut ranges = weights.scales.map(|scale| scale.range);
            for (row, lines) in rows.sparse.iter().zip(sparse_lines) {
                for (range, entry) in ranges.iter_mut().zip(lines[usize::from(row.common_code)].0) {
                    range.offset = range.offset.wrapping_add(entry);
                }
            }
            let mut sweeps = Vec::with_capacity(sweep_count);
            let tables = self.patterns[..sweep_count].iter().zip(&mut self.pattern_sums);
            for ((patterns, sums), lines) in tables.zip(dense_lines.chunks(VARIANTS_PER_SWEEP)) {
                patterns.compute_sums(level, lines, sums, &mut self.tables);
                sweeps.push((patterns, &sums[..]));
            }
            let residual_weights =
                (!residuals.is_empty()).then(|| weights.build_residual_weights(rows.residuals));

            let sum_tile = |tile: usize, scratch: &mut CallTileScratch| {
                let chunks = get_tile_chunks(tile, sample_count);
                let line_count = chunks.len() * CHUNK_SAMPLES;
                scratch.partials.resize(scratch.partials.len().max(line_count), AccumulatorLine::default());
                let partials = &mut scratch.partials[..line_count];
                patterns::add_pattern_sums(level, &sweeps, chunks.start, partials);
                let direct_lines = &dense_lines[direct_rows.clone()];
                by_score::accumulate_rows(
                    level,
                    &dense_rows[direct_rows.clone()],
                    direct_lines,
                    chunks.start,
                    partials,
                    &mut scratch.tables,
                );
                let first_sample = chunks.start * CHUNK_SAMPLES;
                for (row, lines) in rows.sparse.iter().zip(sparse_lines) {
                    let carriers = &rows.carriers[row.carriers.clone()];
                    carriers::add_by_score(level, carriers, row.common_code, lines, first_sample, partials);
                }
                match &residual_weights {
                    Some(weights) if shares_residuals => {
                        residual_sums::add_by_score(level, &self.residuals[tile], weights, partials)
                    }
                    // One chunk's lists stay in cache between being built and being read.
                    Some(weights) => {
                        for (chunk, partials) in chunks.zip(partials.chunks_mut(CHUNK_SAMPLES)) {
                            scratch.residuals.transpose_rows(level, &residuals, chunk..chunk + 1);
                            residual_sums::add_by_score(level, &scratch.residuals, weights, partials);
                        }
                    }
                    None => {}
                }
                weights.totals.add_partials(subset, tile, 0, &ranges, partials);
            };
            // Idle threads steal tiles of this batch.
            let tiles = Vec::from_iter(order_tiles(tile_count));
            tiles
                .par_iter()
                .for_each(|&tile| backend.call_tile_scratch.with_buffer(|scratch| sum_tile(tile, scratch)));
        }
    }
}
