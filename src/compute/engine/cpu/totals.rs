//! A group's 64-bit sums for every sample, shared between threads.

use std::sync::{Mutex, MutexGuard, OnceLock};

use crossbeam::utils::CachePadded;
use rayon::prelude::*;

use crate::base::parallel::lock;
use crate::base::simd_level::SimdLevel;
use crate::compute::engine::backend::ScoreValues;
use crate::compute::engine::group::{ScoreGroup, ScoreLane};
use crate::compute::engine::ploidy::SexSubset;
use crate::numeric::kernel::score::dosage::BLOCK_SAMPLES;
use crate::numeric::kernel::score::widen::{FloatScale, SumRange, add_rounded, widen_partials};
use crate::numeric::kernel::score::{by_sample, by_score};
use crate::numeric::kernel::{AccumulatorLine, CHUNK_SAMPLES, LANES};

/// The chunks that one lock protects. The by-score kernel's partial sums for them also fit in cache.
pub const TILE_CHUNKS: usize = 32;
pub const TILE_SAMPLES: usize = TILE_CHUNKS * CHUNK_SAMPLES;
/// The tile size for dosages, whose partial sums are twice as wide and must fit in cache with the totals.
pub const DOSAGE_TILE_SAMPLES: usize = TILE_SAMPLES / 8;

/// Iterates over all tiles from a start that differs between threads, to reduce lock contention.
pub fn order_tiles(tile_count: usize) -> impl Iterator<Item = usize> {
    let first_tile = rayon::current_thread_index().unwrap_or(0) * tile_count / rayon::current_num_threads();
    (first_tile..tile_count).chain(0..first_tile)
}

/// The kernel that sums a group, which also determines the layout of its totals. Both give the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScoreKernel {
    /// A tile is ordered by score, then by sample.
    BySample,
    /// A tile holds one line of sixteen scores per sample.
    ByScore,
}

type Tile = CachePadded<Mutex<Vec<i64>>>;
/// The tiles of each [`SexSubset`], allocated on first use.
type TilesBySubset = [OnceLock<Vec<Tile>>; 3];

/// The index of a total in its tile: `lane x lane_stride + chunk x chunk_stride + offsets[sample in chunk]`.
struct TileLayout {
    offsets: [usize; CHUNK_SAMPLES],
    lane_stride: usize,
    chunk_stride: usize,
}

impl TileLayout {
    fn new(get_offset: impl Fn(usize) -> usize, lane_stride: usize, chunk_stride: usize) -> Self {
        Self { offsets: std::array::from_fn(get_offset), lane_stride, chunk_stride }
    }

    fn for_calls(kernel: ScoreKernel, sample_count: usize) -> Self {
        match kernel {
            ScoreKernel::BySample => Self::new(
                by_sample::get_sum_index,
                sample_count.next_multiple_of(CHUNK_SAMPLES),
                CHUNK_SAMPLES,
            ),
            ScoreKernel::ByScore => {
                Self::new(|sample| by_score::get_sum_index(sample) * LANES, 1, CHUNK_SAMPLES * LANES)
            }
        }
    }

    /// Ordered by block of samples, then by score.
    fn for_dosages(lane_count: usize) -> Self {
        let get_offset =
            |sample| sample / BLOCK_SAMPLES * lane_count * BLOCK_SAMPLES + sample % BLOCK_SAMPLES;
        Self::new(get_offset, BLOCK_SAMPLES, CHUNK_SAMPLES * lane_count)
    }
}

pub struct Totals {
    pub kernel: ScoreKernel,
    pub lanes: Vec<ScoreLane>,
    sample_count: usize,
    level: SimdLevel,
    call_tiles: TilesBySubset,
    dosage_tiles: TilesBySubset,
}

impl Totals {
    pub fn new(ScoreGroup { lanes }: ScoreGroup, sample_count: usize, level: SimdLevel) -> Self {
        // The by-score kernel has the same cost for any number of scores, and builds 256 lines per table.
        let is_by_score =
            lanes.len() >= by_score::get_min_score_count(level) && sample_count >= CHUNK_SAMPLES;
        let kernel = if is_by_score { ScoreKernel::ByScore } else { ScoreKernel::BySample };
        let [call_tiles, dosage_tiles] = Default::default();
        Self { kernel, lanes, sample_count, level, call_tiles, dosage_tiles }
    }

    pub fn iter_scores(&self) -> impl Iterator<Item = usize> {
        self.lanes.iter().map(|lane| lane.score)
    }

    pub fn has_subset(&self, subset: SexSubset) -> bool {
        [&self.call_tiles, &self.dosage_tiles].iter().any(|tiles| tiles[subset as usize].get().is_some())
    }

    fn lock_tile<'a>(&self, tiles: &'a OnceLock<Vec<Tile>>, tile: usize) -> MutexGuard<'a, Vec<i64>> {
        let tile_count = self.sample_count.div_ceil(DOSAGE_TILE_SAMPLES);
        lock(&tiles.get_or_init(|| (0..tile_count).map(|_| Tile::default()).collect())[tile])
    }

    /// Adds `sums` of dosages, which cover all of `tile`.
    pub fn add_floats(
        &self,
        subset: SexSubset,
        tile: usize,
        scales: &[FloatScale],
        sums: &[[f64; BLOCK_SAMPLES]],
    ) {
        let mut totals = self.lock_tile(&self.dosage_tiles[subset as usize], tile);
        totals.resize(sums.len() * BLOCK_SAMPLES, 0);
        add_rounded(self.level, scales, sums, totals.as_chunks_mut().0);
    }

    /// Adds and zeroes `partials`, which cover all of `tile` for the by-score kernel, and otherwise one `lane`.
    pub fn add_partials(
        &self,
        subset: SexSubset,
        tile: usize,
        lane: usize,
        ranges: &[SumRange; LANES],
        partials: &mut [AccumulatorLine],
    ) {
        let lane_count = if self.kernel == ScoreKernel::BySample { self.lanes.len() } else { 1 };
        let mut totals = self.lock_tile(&self.call_tiles[subset as usize], tile);
        totals.resize(partials.len() * lane_count * LANES, 0);
        widen_partials(self.level, ranges, partials, &mut totals.as_chunks_mut().0[lane * partials.len()..]);
    }

    /// Converts the totals to each score's values, in sample order. If `is_last_use`, the totals are freed.
    pub fn read_columns(&self, is_male: &[bool], is_last_use: bool) -> Vec<ScoreValues> {
        // Zeroed pages are mapped lazily and each tile is freed once read, so the peak memory does not double.
        let allocate_column = |score| ScoreValues { score, values: vec![0.0; self.sample_count] };
        let mut columns: Vec<_> = self.iter_scores().map(allocate_column).collect();
        let mut by_tile: Vec<Vec<&mut [f64]>> = is_male.chunks(TILE_SAMPLES).map(|_| Vec::new()).collect();
        for column in &mut columns {
            for (tile, values) in by_tile.iter_mut().zip(column.values.chunks_mut(TILE_SAMPLES)) {
                tile.push(values);
            }
        }
        let tiles = by_tile.into_par_iter().zip(is_male.par_chunks(TILE_SAMPLES)).enumerate();
        tiles.for_each(|(tile, (columns, is_male))| self.read_tile(tile, is_male, is_last_use, columns));
        columns
    }

    fn read_tile(&self, tile: usize, is_male: &[bool], is_last_use: bool, mut columns: Vec<&mut [f64]>) {
        const SUBTILE_COUNT: usize = TILE_SAMPLES / DOSAGE_TILE_SAMPLES;
        let take_tile = |tiles: &OnceLock<Vec<Tile>>, tile: usize| {
            let Some(tile) = tiles.get().and_then(|tiles| tiles.get(tile)) else { return Vec::new() };
            if is_last_use { std::mem::take(&mut *lock(tile)) } else { lock(tile).clone() }
        };
        let call_layout = TileLayout::for_calls(self.kernel, is_male.len());
        let dosage_layout = TileLayout::for_dosages(self.lanes.len());
        let mut sources = Vec::new();
        for subset in SexSubset::VALUES {
            sources.push((take_tile(&self.call_tiles[subset as usize], tile), subset, &call_layout));
            let subtiles = tile * SUBTILE_COUNT..(tile + 1) * SUBTILE_COUNT;
            let subtiles = subtiles.map(|subtile| take_tile(&self.dosage_tiles[subset as usize], subtile));
            sources.push((Vec::from_iter(subtiles).concat(), subset, &dosage_layout));
        }
        sources.retain(|(totals, ..)| !totals.is_empty());

        let units = Vec::from_iter(self.lanes.iter().map(|lane| libm::ldexp(1.0, lane.unit_exponent)));
        for (chunk, is_male) in is_male.chunks(CHUNK_SAMPLES).enumerate() {
            for (lane, (values, unit)) in columns.iter_mut().zip(&units).enumerate() {
                let mut sums = [0i64; CHUNK_SAMPLES];
                for &(ref totals, subset, layout) in &sources {
                    let totals = &totals[lane * layout.lane_stride + chunk * layout.chunk_stride..];
                    for ((sum, &offset), &is_male) in sums.iter_mut().zip(&layout.offsets).zip(is_male) {
                        if subset.contains(is_male) {
                            *sum = sum.wrapping_add(totals[offset]);
                        }
                    }
                }
                for (value, &sum) in values[chunk * CHUNK_SAMPLES..].iter_mut().zip(&sums) {
                    *value = sum as f64 * unit;
                }
            }
        }
    }
}
