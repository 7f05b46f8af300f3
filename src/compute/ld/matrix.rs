//! The signed correlations of a panel's variants within a window.
//!
//! Variants are sorted by position and grouped into blocks of 16. Each block stores a 16 x 16 tile of 16-bit
//! correlations for every block in its window. Rows are read once, a batch of blocks at a time, and are buffered
//! only while they are in the window of a later variant.

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;

use super::window::{Window, get_sort_key};
use crate::base::parallel::BufferPool;
use crate::compute::panel::Panel;
use crate::io::genotype::{GenotypeRows, RowBuffer};
use crate::numeric::kernel::LANES;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::numeric::kernel::ld::band::{BandBlock, CORRELATION_SCALE};
use crate::numeric::kernel::ld::correlate::{self, CenteredLine, STEPS_PER_ALLELE};
use crate::{Context, Fault, Result, SimdLevel};

/// The number of blocks per thread in a batch.
const BLOCKS_PER_THREAD: usize = 8;
/// Covers a variant's entries in the GWAS and the panel, and its state in 30 chains.
const RESERVED_BYTES_PER_VARIANT: usize = 700;
/// With fewer samples, correlations are mostly noise.
const MIN_SAMPLES: usize = 50;

type Tile = [[i16; LANES]; LANES];

/// The options of [`LdMatrix::build`].
#[derive(Clone, Copy, Debug)]
pub struct LdOptions {
    /// `None` means 3 cM if the panel has a genetic map, and otherwise 3,000 kb.
    pub window: Option<Window>,
    /// The identifier of the option that sets `window`, for error messages.
    pub window_option: &'static str,
}

impl Default for LdOptions {
    fn default() -> Self {
        Self { window: None, window_option: "kb" }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct VariantStats {
    /// Of the counted allele's dosage, among the samples with a call.
    pub standard_deviation: f64,
    pub missing_rate: f64,
}

/// A banded matrix of correlations between counted alleles. Missing calls are imputed by the mean.
///
/// It holds no summary statistics, so it serves any GWAS whose rows are matched to the same panel.
pub struct LdMatrix {
    variants: Vec<u32>,
    stats: Vec<VariantStats>,
    blocks: Vec<BandBlock>,
    window: Window,
    sample_count: usize,
    level: SimdLevel,
}

/// A genotype row minus its rounded mean, in fixed point.
#[derive(Default)]
struct CenteredRow {
    lines: Vec<CenteredLine>,
    sum: f64,
    /// The reciprocal of the norm about the exact mean, or 0 for a constant row.
    inverse_norm: f64,
}

impl LdMatrix {
    /// Correlates the variants of `panel` that have a match.
    ///
    /// # Errors
    ///
    /// Fails before reading a row if `panel` has under 50 samples, or the matrix would exceed `context.memory`.
    pub fn build(panel: &Panel, options: LdOptions, context: &Context<'_>) -> Result<Self> {
        let sample_count = panel.sample_count;
        if sample_count < MIN_SAMPLES {
            let problem = format!("the LD reference has only {sample_count} samples");
            return Err(Fault::new(problem, format!("Use at least {MIN_SAMPLES}, preferably 2,000")).into());
        }
        let mut variants = Vec::from_iter(panel.matches.iter().map(|variant_match| variant_match.variant));
        variants.dedup();
        variants.sort_by_key(|&index| get_sort_key(&panel.variants, index));
        let window = options.window.unwrap_or_else(|| Window::default_for(&panel.variants));
        let starts = window.find_starts(&panel.variants, &variants);
        let spans = compute_block_spans(&starts);
        let batch_size = BLOCKS_PER_THREAD * rayon::current_num_threads();
        let required_bytes = estimate_bytes(&spans, batch_size, sample_count);
        if required_bytes > context.memory {
            let [required, allowed] = [required_bytes, context.memory].map(|bytes| bytes.div_ceil(1_000_000));
            let neighbor_count = spans.iter().map(Range::len).sum::<usize>() * LANES / spans.len();
            let problem = format!(
                "LD within {window}, for about {neighbor_count} neighbors of each variant, needs {required} MB \
                 and `memory` allows {allowed} MB"
            );
            let remedy = format!(
                "Increase `memory`, decrease `{}`, or keep fewer variants with `extract`, such as HapMap3's",
                options.window_option
            );
            return Err(Fault::new(problem, remedy).into());
        }
        let blocks = spans.into_par_iter().map(BandBlock::new).collect();
        let stats = Vec::with_capacity(variants.len());
        let mut matrix = Self { variants, stats, blocks, window, sample_count, level: context.level };
        matrix.fill_blocks(panel, &starts, batch_size, context)?;
        Ok(matrix)
    }

    /// `starts` has the matrix index at which each variant's window starts.
    fn fill_blocks(
        &mut self,
        panel: &Panel,
        starts: &[usize],
        batch_size: usize,
        context: &Context<'_>,
    ) -> Result<()> {
        // The rows of consecutive blocks, from the block `first_buffered`.
        let mut buffered = VecDeque::<Vec<CenteredRow>>::new();
        let mut first_buffered = 0;
        let buffers = BufferPool::default();
        let row_pool = BufferPool::default();
        for first in (0..self.blocks.len()).step_by(batch_size) {
            let batch = first..self.blocks.len().min(first + batch_size);
            let first_needed = self.blocks[first].column_blocks.start;
            for row in buffered.drain(..first_needed - first_buffered).flatten() {
                row_pool.put(row);
            }
            first_buffered = first_needed;

            let read_block = |block: usize| {
                let variants = self.variants[block * LANES..].iter().take(LANES);
                buffers.with_buffer(|buffer| {
                    variants.map(|&variant| self.read_row(panel, variant, buffer, row_pool.take())).collect()
                })
            };
            let blocks: Vec<(_, Vec<_>)> =
                batch.clone().into_par_iter().map(read_block).collect::<Result<_>>()?;
            for (rows, stats) in blocks {
                buffered.push_back(rows);
                self.stats.extend(stats);
            }
            let correlate = |block: usize| {
                let span = self.blocks[block].column_blocks.start - first_buffered..=block - first_buffered;
                self.compute_tiles(block, &Vec::from_iter(buffered.range(span).flatten()), starts)
            };
            let tiles: Vec<_> = batch.clone().into_par_iter().with_max_len(1).map(correlate).collect();
            self.store_tiles(batch.clone(), &tiles);
            context.report_progress("correlating", batch.end as u64, self.blocks.len() as u64)?;
        }
        Ok(())
    }

    /// Reads and centers the row of `variant`, reusing the allocation of `row`.
    fn read_row(
        &self,
        panel: &Panel,
        variant: u32,
        buffer: &mut RowBuffer,
        mut row: CenteredRow,
    ) -> Result<(CenteredRow, VariantStats)> {
        let n = self.sample_count;
        let genotypes = panel.read_row(variant as usize, buffer)?;
        let summary = GenotypeCounter::new(self.level, n).summarize_row(genotypes);
        row.lines.resize(correlate::count_lines(n), CenteredLine::default());
        let totals = correlate::center_row(self.level, genotypes, summary.mean_dosage(), n, &mut row.lines);
        let [sum, sum_of_squares] = totals.map(|total| total as f64);
        let norm = (sum_of_squares - sum * sum / n as f64).max(0.0).sqrt();
        let stats = VariantStats {
            standard_deviation: norm / STEPS_PER_ALLELE / f64::from(summary.called_count.max(1)).sqrt(),
            missing_rate: f64::from(summary.missing_count) / n as f64,
        };
        Ok((CenteredRow { sum, inverse_norm: if norm > 0.0 { norm.recip() } else { 0.0 }, ..row }, stats))
    }

    /// The correlations of the variants of `block` with earlier variants, indexed by column and then lane. `rows`
    /// run from the first block of its window to the end of `block`.
    fn compute_tiles(&self, block: usize, rows: &[&CenteredRow], starts: &[usize]) -> Vec<Tile> {
        let first = self.blocks[block].column_blocks.start * LANES;
        let block_offset = block * LANES - first;
        let first_column = starts[block * LANES] - first;
        let lines: Vec<&[CenteredLine]> = rows.iter().map(|row| &*row.lines).collect();
        let products =
            correlate::compute_products(self.level, &lines[block_offset..], &lines[first_column..]);
        let mut tiles = vec![Tile::default(); rows.len().div_ceil(LANES)];
        for (column, products) in (first_column..).zip(products) {
            let entries = &mut tiles.as_flattened_mut()[column];
            let mean = rows[column].sum / self.sample_count as f64;
            let scale = rows[column].inverse_norm * CORRELATION_SCALE;
            for (lane, (row, index)) in rows[block_offset..].iter().zip(block * LANES..).enumerate() {
                if (starts[index]..index).contains(&(first + column)) {
                    let entry = (products[lane] as f64 - row.sum * mean) * row.inverse_norm * scale;
                    entries[lane] = (entry + 0.5f64.copysign(entry)) as i16;
                }
            }
        }
        tiles
    }

    /// Stores the `tiles` of each block of `batch` on both sides of the diagonal.
    fn store_tiles(&mut self, batch: Range<usize>, tiles: &[Vec<Tile>]) {
        let transpose =
            |tile: &Tile| -> Tile { std::array::from_fn(|i| std::array::from_fn(|j| tile[j][i])) };
        let first = self.blocks[batch.start].column_blocks.start;
        self.blocks[first..batch.end].par_iter_mut().zip(first..batch.end).for_each(|(block, index)| {
            for later in batch.start.max(index + 1)..batch.end.min(block.column_blocks.end) {
                let tiles = &tiles[later - batch.start];
                block.set_tile(later, tiles[tiles.len() - 1 - (later - index)]);
            }
            let block_tiles = index.checked_sub(batch.start).and_then(|offset| tiles[offset].split_last());
            let Some((diagonal, earlier_tiles)) = block_tiles else { return };
            for (earlier, tile) in (block.column_blocks.start..).zip(earlier_tiles) {
                block.set_tile(earlier, transpose(tile));
            }
            let mut symmetric = transpose(diagonal);
            for (entry, upper) in symmetric.as_flattened_mut().iter_mut().zip(diagonal.as_flattened()) {
                *entry += upper;
            }
            block.set_tile(index, symmetric);
        });
    }

    /// The panel's variant at each matrix index, in order of position.
    pub fn variants(&self) -> &[u32] {
        &self.variants
    }

    /// The window that was used.
    pub fn window(&self) -> Window {
        self.window
    }

    /// By matrix index.
    pub(crate) fn stats(&self) -> &[VariantStats] {
        &self.stats
    }

    pub(crate) fn blocks(&self) -> &[BandBlock] {
        &self.blocks
    }

    /// The length of the vectors that it multiplies: the variant count, rounded up to whole blocks.
    pub fn padded_len(&self) -> usize {
        self.blocks.len() * LANES
    }

    /// The size of the stored correlations.
    pub fn byte_count(&self) -> u64 {
        self.blocks.iter().map(|block| (block.column_blocks.len() * size_of::<Tile>()) as u64).sum()
    }

    /// The product with `vector`, with each off-diagonal correlation multiplied by `shrink`.
    pub fn multiply(&self, vector: &[f64], shrink: f64) -> Vec<f64> {
        self.multiply_elementwise_power(vector, shrink, 1)
    }

    /// For each variant, the sum over all variants, itself included, of r² times their element of `weights`.
    pub fn compute_ld_scores(&self, weights: &[f64]) -> Vec<f64> {
        self.multiply_elementwise_power(weights, 1.0, 2)
    }

    fn multiply_elementwise_power(&self, vector: &[f64], shrink: f64, power: i32) -> Vec<f64> {
        let vector_blocks = vector.as_chunks::<LANES>().0;
        let multiply = |(block, diagonal): (&BandBlock, &[f64; LANES])| {
            let off_diagonal = block.multiply_vector(self.level, vector_blocks, power);
            std::array::from_fn::<_, LANES, _>(|lane| diagonal[lane] + shrink * off_diagonal[lane])
        };
        self.blocks.par_iter().zip(vector_blocks).map(multiply).collect::<Vec<_>>().into_flattened()
    }
}

/// The range of blocks in each block's window, given the start of each variant's window.
fn compute_block_spans(starts: &[usize]) -> Vec<Range<usize>> {
    let firsts: Vec<usize> = starts.iter().step_by(LANES).map(|start| start / LANES).collect();
    (0..firsts.len()).map(|block| firsts[block]..firsts.partition_point(|&first| first <= block)).collect()
}

/// The memory of the tiles and the buffered rows, plus [`RESERVED_BYTES_PER_VARIANT`].
fn estimate_bytes(spans: &[Range<usize>], batch_size: usize, sample_count: usize) -> u64 {
    let tile_bytes = spans.iter().map(Range::len).sum::<usize>() * size_of::<Tile>();
    let max_lookback = spans.iter().zip(0..).map(|(span, block)| block - span.start).max().unwrap_or(0);
    let row_count = (max_lookback + batch_size).min(spans.len()) * LANES;
    let row_bytes = correlate::count_lines(sample_count) * size_of::<CenteredLine>();
    (tile_bytes + row_count * row_bytes + spans.len() * LANES * RESERVED_BYTES_PER_VARIANT) as u64
}
