//! The CPU back end.
//!
//! Scores that share most of their variants form a group. A task is a batch of up to 256 variants, for one group or
//! for several that have exactly the same variants.

mod batch;
mod by_sample_sums;
mod by_score_sums;
mod call_rows;
mod call_sums;
mod dosage_sums;
mod execute;
mod queue;
mod schedule;
mod split_rows;
mod totals;
mod weight_tables;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use self::batch::VariantBatch;
use self::dosage_sums::DosageBatch;
use self::execute::{BatchScratch, MissingCounter, RowWindow};
use self::schedule::{Schedule, should_split_dosages};
use self::split_rows::SplitRows;
use self::totals::{DOSAGE_TILE_SAMPLES, Totals};
use super::backend::{BlockOptions, Pass, ScoreBackend, ScoreValues};
use super::missing::MissingCalls;
use super::plan::{Plan, list_flagged_variants};
use super::ploidy::{HaploidX, PloidyGroup, PloidyRanges, SexSubset};
use crate::Result;
use crate::base::parallel::BufferPool;
use crate::base::simd_level::SimdLevel;
use crate::io::genotype::{GenotypeRows, RowWindows, StoredRows};
use crate::numeric::kernel::count::GenotypeCounter;

/// A [`ScoreBackend`] that runs on the current rayon pool.
pub struct CpuBackend {
    level: SimdLevel,
    sample_count: usize,
    counter: GenotypeCounter,
    haploid_x: HaploidX,
    groups: Vec<Totals>,
    /// The scores of all passes. A choice that affects rounding must not depend on the split into passes.
    run_score_count: usize,
    counts_missing_calls: bool,
    /// Scores of other passes, at whose variants this pass only counts missing calls.
    missingness_scores: Vec<usize>,
    scratch: BufferPool<BatchScratch>,
    call_tile_scratch: BufferPool<by_score_sums::CallTileScratch>,
}

impl CpuBackend {
    /// Creates the back end of `pass`, with all totals zero.
    pub fn new(pass: Pass<'_>) -> Self {
        let Pass { groups, all_scores, counts_missing_calls, sample_count, haploid_x, level } = pass;
        let groups: Vec<_> =
            groups.into_iter().map(|group| Totals::new(group, sample_count, level)).collect();
        let in_pass: foldhash::HashSet<usize> = groups.iter().flat_map(Totals::iter_scores).collect();
        let other_scores = all_scores.iter().copied().filter(|score| !in_pass.contains(score));
        Self {
            level,
            sample_count,
            counter: GenotypeCounter::new(level, sample_count),
            haploid_x,
            groups,
            run_score_count: all_scores.len(),
            counts_missing_calls,
            missingness_scores: if counts_missing_calls { other_scores.collect() } else { Vec::new() },
            scratch: BufferPool::default(),
            call_tile_scratch: BufferPool::default(),
        }
    }

    /// Splits the variants of each of `sets` into batches of at most `max_length`. No batch spans a change of ploidy
    /// or one of the ascending `boundaries`.
    fn plan_batches<'a>(
        &'a self,
        plan: &impl Plan,
        sets: &'a [GroupSet<'a>],
        boundaries: &[u32],
        max_length: usize,
        rounding_seed: u64,
    ) -> Vec<VariantBatch<'a>> {
        let ploidy_ranges = PloidyRanges::new(plan.chromosomes(), self.haploid_x);
        let mut batches = Vec::new();
        for GroupSet { groups, variants } in sets {
            for (ploidy, mut remaining) in ploidy_ranges.split_variants(variants) {
                while let Some(&first) = remaining.first() {
                    let end = boundaries.get(boundaries.partition_point(|&start| start <= first));
                    let length = remaining.partition_point(|variant| end.is_none_or(|end| variant < end));
                    let variants;
                    (variants, remaining) = remaining.split_at(length.min(max_length));
                    for &ploidy_group in PloidyGroup::list_for(ploidy) {
                        batches.push(VariantBatch { groups, variants, ploidy, ploidy_group, rounding_seed });
                    }
                }
            }
        }
        batches
    }

    /// Counts the rows of `variants` on all threads. A window that is summed by tile has too few batches for that.
    fn summarize_rows(&self, plan: &impl Plan, window: RowWindow<'_>, variants: &[u32]) -> Result<()> {
        const ROWS_PER_TASK: usize = 4;
        let ploidy_ranges = PloidyRanges::new(plan.chromosomes(), self.haploid_x);
        for (ploidy, variants) in ploidy_ranges.split_variants(variants) {
            let ploidy_group = PloidyGroup::list_for(ploidy)[0];
            variants.par_chunks(ROWS_PER_TASK).try_for_each(|variants| {
                let batch = VariantBatch { groups: &[], variants, ploidy, ploidy_group, rounding_seed: 0 };
                self.execute_batch(plan, window, &batch).map(drop)
            })?;
        }
        Ok(())
    }

    /// Executes `batches` in parallel, and returns the first error in their order.
    fn execute_batches<'a>(
        &self,
        plan: &impl Plan,
        window: RowWindow<'a>,
        batches: &[VariantBatch<'a>],
        on_batch_start: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<()> {
        let mut deferred: Vec<Vec<DosageBatch<'_>>> = batches.iter().map(|_| Vec::new()).collect();
        let tasks = batches.par_iter().zip(&mut deferred).with_max_len(1);
        let first_error = tasks.find_map_first(|(batch, deferred)| {
            let result = on_batch_start().and_then(|()| self.execute_batch(plan, window, batch));
            result.map(|dosage_batches| *deferred = dosage_batches).err()
        });
        if first_error.is_none() && window.sums_by_tile {
            self.add_dosage_batches(&Vec::from_iter(deferred.into_iter().flatten()));
        }
        first_error.map_or(Ok(()), Err)
    }

    /// Each task adds several of `batches` to one tile, so adjacent tasks read the same tile of the rows.
    fn add_dosage_batches(&self, batches: &[DosageBatch<'_>]) {
        const BATCHES_PER_TASK: usize = 16;
        let tiles = 0..self.sample_count.div_ceil(DOSAGE_TILE_SAMPLES);
        tiles.into_par_iter().with_max_len(1).for_each(|tile| {
            batches.par_chunks(BATCHES_PER_TASK).for_each(|batches| {
                self.scratch.with_buffer(|scratch| {
                    for batch in batches {
                        batch.add_to_tile(self, tile, &mut scratch.dosages.tile);
                    }
                });
            });
        });
    }

    /// Each group with its variants, followed by no group with those of `missingness_scores`.
    fn list_groups(&self, plan: &impl Plan) -> Vec<GroupSet<'_>> {
        let sets = self.groups.par_iter().map(|totals| GroupSet {
            groups: vec![totals],
            variants: plan.find_variants(&Vec::from_iter(totals.iter_scores())),
        });
        let mut sets: Vec<_> = sets.collect();
        sets.push(GroupSet { groups: Vec::new(), variants: plan.find_variants(&self.missingness_scores) });
        sets
    }
}

/// Groups whose rows are read together.
struct GroupSet<'a> {
    groups: Vec<&'a Totals>,
    variants: Vec<u32>,
}

/// Merges adjacent `sets` that have the same variants, as the groups of one wide table do.
fn merge_equal_sets(sets: &mut Vec<GroupSet<'_>>) {
    sets.dedup_by(|later, earlier| {
        let is_equal = later.variants == earlier.variants;
        if is_equal {
            earlier.groups.append(&mut later.groups);
        }
        is_equal
    });
}

/// The ascending union of the variants of `sets`, which are below `variant_count`.
fn merge_variants(sets: &[GroupSet<'_>], variant_count: usize) -> Vec<u32> {
    let mut is_used = vec![false; variant_count];
    for &variant in sets.iter().flat_map(|set| &set.variants) {
        is_used[variant as usize] = true;
    }
    list_flagged_variants(&is_used)
}

impl<P: Plan> ScoreBackend<P> for CpuBackend {
    fn accumulate_block(&mut self, plan: &P, options: BlockOptions<'_>) -> Result<()> {
        let BlockOptions { rounding_seed, exceeds_page_cache, on_progress } = options;
        let mut sets = self.list_groups(plan);
        let used_variants = merge_variants(&sets, plan.variant_count());
        let rows = plan.rows();
        let splits_dosages = should_split_dosages(self, rows, &used_variants);
        // Dense dosages are faster if they are decoded for a window, and then summed by tile.
        if splits_dosages || !rows.has_dosages() {
            merge_equal_sets(&mut sets);
        }
        let read_count = sets.iter().map(|set| set.variants.len()).sum();
        let schedule = Schedule::new(
            rows,
            self.sample_count,
            used_variants.len(),
            read_count,
            splits_dosages,
            exceeds_page_cache,
        );
        let windows = RowWindows::new(rows, &used_variants, schedule.window_length, exceeds_page_cache);
        let window_starts: Vec<u32> = windows.variants.iter().map(|window| window[0]).collect();

        let boundaries = if schedule.splits_batches_at_windows() { &window_starts[..] } else { &[] };
        let mut batches = self.plan_batches(plan, &sets, boundaries, schedule.batch_length, rounding_seed);
        let find_window =
            |batch: &VariantBatch<'_>| window_starts.partition_point(|&start| start <= batch.variants[0]) - 1;
        batches.sort_by_key(find_window);
        let shares_summaries = schedule.sums_by_tile
            || batches.iter().map(|batch| batch.variants.len()).sum::<usize>() > used_variants.len();
        let summaries = vec![OnceLock::new(); if shares_summaries { plan.variant_count() } else { 0 }];
        let started_count = AtomicU64::new(0);
        let on_batch_start =
            || on_progress((started_count.fetch_add(1, Relaxed) + 1) as f64 / batches.len() as f64);
        for batches in batches.chunk_by(|a, b| find_window(a) == find_window(b)) {
            let window_index = find_window(&batches[0]);
            let variants = windows.variants[window_index];
            windows.process_window(window_index, || {
                let rows: &dyn GenotypeRows = match (schedule.decodes_once, splits_dosages) {
                    (false, _) => rows,
                    (true, false) => &StoredRows::from_rows(rows, self.sample_count, variants)?,
                    (true, true) => &SplitRows::new(rows, variants, self.level)?,
                };
                let window = RowWindow {
                    rows,
                    summaries: &summaries,
                    sums_by_tile: schedule.sums_by_tile,
                    splits_dosages,
                };
                if schedule.sums_by_tile {
                    self.summarize_rows(plan, window, variants)?;
                }
                self.execute_batches(plan, window, batches, &on_batch_start)
            })?;
        }
        Ok(())
    }

    fn take_missing_calls(&mut self) -> MissingCalls {
        let scratches = std::mem::take(&mut self.scratch).into_values();
        let counters = Vec::from_iter(scratches.map(|scratch| scratch.missing_counters));
        let collect_counts = |counters: [MissingCounter; 2]| {
            let [off_y, on_y] = counters.map(|counter| counter.finish(self.sample_count));
            MissingCalls { off_y, on_y }
        };
        let total = counters.into_par_iter().map(collect_counts).reduce_with(|mut total, other| {
            total.add(&other);
            total
        });
        total.unwrap_or_else(|| collect_counts(Default::default()))
    }

    fn has_totals(&self, subset: SexSubset) -> bool {
        self.groups.iter().any(|totals| totals.has_subset(subset))
    }

    fn read_totals(&mut self, is_male: &[bool], is_last_use: bool) -> Result<Vec<ScoreValues>> {
        Ok(self.groups.par_iter().flat_map_iter(|totals| totals.read_columns(is_male, is_last_use)).collect())
    }
}
