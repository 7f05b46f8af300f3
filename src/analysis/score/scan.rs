//! Matches a cohort's blocks, and runs the engine's passes over them.

use super::ScoreOptions;
use super::filter_flags::RowFilterFlags;
use super::plan::{MatchedBlock, ScoreList};
use super::uncalled::UncalledRows;
use crate::base::parallel::lock;
use crate::compute::engine::{
    BlockOptions, CpuBackend, Pass, Plan, ScoreBackend, ScoreGroup, count_scores_in_memory, plan_passes,
};
use crate::compute::harmonize::{Match, MatchState, Matcher};
use crate::io::container::compute_checksum;
use crate::io::genotype::{Cohort, GenotypeBlock, StreamSpool, VariantFilter};
use crate::io::input::exceeds_page_cache;
use crate::io::table::Weights;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Context, Result};

pub type Backend<'a> = Box<dyn ScoreBackend<MatchedBlock<'a>>>;

/// The inputs of one run, sharded or not.
pub struct Scorer<'a> {
    pub matcher: Matcher<'a, Weights>,
    pub scores: ScoreList<'a>,
    filter: &'a VariantFilter,
    sample_count: usize,
    scores_per_pass: usize,
    is_stream: bool,
    is_shard: bool,
    context: &'a Context<'a>,
}

impl<'a> Scorer<'a> {
    pub fn new(
        cohort: &Cohort,
        filter: &'a VariantFilter,
        files: &'a [Weights],
        options: &'a ScoreOptions,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let sample_count = cohort.samples().len();
        let counter = GenotypeCounter::new(context.level, sample_count);
        let (matcher, scores) = rayon::join(
            || Matcher::new(files, filter, options.ambiguous, counter),
            || ScoreList::new(files, options, sample_count),
        );
        // Dosages and hard calls have separate totals.
        let memory = context.memory / if cohort.has_dosages() { 2 } else { 1 };
        Ok(Self {
            matcher: matcher?,
            scores,
            filter,
            sample_count,
            scores_per_pass: count_scores_in_memory(sample_count, memory),
            is_stream: !cohort.can_seek(),
            is_shard: filter.shard_selection.is_some(),
            context,
        })
    }

    pub fn list_filter_flags(&self) -> Vec<RowFilterFlags> {
        self.scores.files.iter().map(|file| RowFilterFlags::new(&file.rows, self.filter)).collect()
    }

    /// The uncalled rows that the engine has found since the last call.
    pub fn take_uncalled(&self) -> UncalledRows {
        std::mem::take(&mut lock(&self.scores.uncalled))
    }

    /// Matches every block of `cohort`. A stream is scored as it is read if one pass suffices. Otherwise all
    /// blocks are matched first, so that a score with low coverage is refused before the long step.
    pub fn scan_cohort(&self, cohort: &mut Cohort) -> Result<(Scan<'_>, MatchState)> {
        let scores = self.scores.list_indices();
        let stream_passes = if self.is_stream { self.group_scores(&scores) } else { Vec::new() };
        let create_sink = || {
            // A second read of a stream may match its rows differently.
            self.take_uncalled();
            let scan = Scan {
                scorer: self,
                backend: stream_passes
                    .as_array()
                    .map(|[groups]| self.create_backend(groups.clone(), &scores, 0)),
                blocks: Vec::new(),
                rounding_seed: 0,
                exceeds_page_cache: false,
                haploid_on_x: vec![false; self.sample_count],
            };
            (scan, StreamSpool::new(self.is_stream, &self.context.temp_dir, self.sample_count))
        };
        let ((mut scan, spool), state) = self.matcher.scan_cohort(
            cohort,
            None,
            self.context,
            create_sink,
            |(scan, spool), block, matches| scan.add_block(block, matches, spool),
        )?;
        self.matcher.check_absent_rows(cohort, &state)?;
        spool.restore_blocks(scan.blocks.iter_mut().map(|block| &mut block.rows))?;

        let file_bytes = cohort.get_file_bytes() as f64;
        if exceeds_page_cache(file_bytes) {
            let matched_count: usize = scan.blocks.iter().map(|block| block.list_variants().len()).sum();
            scan.exceeds_page_cache =
                exceeds_page_cache(file_bytes * matched_count as f64 / state.variant_count as f64);
        }
        Ok((scan, state))
    }

    /// The score groups of each pass.
    fn group_scores(&self, scores: &[usize]) -> Vec<Vec<ScoreGroup>> {
        plan_passes(&self.scores.get_signatures(scores), self.scores_per_pass)
    }

    /// The first pass counts the missing calls of `all_scores`.
    pub fn create_backend<P: Plan>(
        &self,
        groups: Vec<ScoreGroup>,
        all_scores: &[usize],
        pass_index: usize,
    ) -> Box<dyn ScoreBackend<P>> {
        Box::new(CpuBackend::new(Pass {
            groups,
            all_scores,
            counts_missing_calls: pass_index == 0,
            sample_count: self.sample_count,
            haploid_x: self.scores.options.haploid_x,
            level: self.context.level,
        }))
    }

    /// Adds the terms of `block` to `backend`, without progress reports.
    pub fn accumulate_block<P: Plan>(
        &self,
        backend: &mut dyn ScoreBackend<P>,
        block: &P,
        rounding_seed: u64,
    ) -> Result<()> {
        let on_progress = &|_| self.context.check_cancelled();
        backend
            .accumulate_block(block, BlockOptions { rounding_seed, exceeds_page_cache: false, on_progress })
    }

    /// Moves out of each file's `matches` those that must wait for the strand decision.
    ///
    /// A shard sums exactly the A/T and C/G rows separately. A stream also defers the other matches of their
    /// variants, so that missing calls are counted once. A seekable cohort is scored after the decision, and
    /// defers nothing.
    fn split_deferred(&self, matches: &mut [Vec<Match>], variant_count: usize) -> Vec<Vec<Match>> {
        let is_pending = |file: usize, row: u32| self.matcher.is_strand_pending(file, row as usize);
        let mut deferred = vec![Vec::new(); matches.len()];
        if self.is_shard {
            for (file, matches) in matches.iter_mut().enumerate() {
                deferred[file]
                    .extend(matches.extract_if(.., |variant_match| is_pending(file, variant_match.row)));
            }
        } else if self.is_stream {
            let mut is_deferred = vec![false; variant_count];
            for (file, matches) in matches.iter().enumerate() {
                for &Match { variant, row, .. } in matches {
                    is_deferred[variant as usize] |= is_pending(file, row);
                }
            }
            for (deferred, matches) in deferred.iter_mut().zip(matches) {
                deferred.extend(
                    matches.extract_if(.., |variant_match| is_deferred[variant_match.variant as usize]),
                );
            }
        }
        deferred
    }
}

/// The result of one read of the cohort.
pub struct Scan<'a> {
    pub scorer: &'a Scorer<'a>,
    /// The totals of a stream that was scored as it was read. `blocks` then has only the deferred matches.
    backend: Option<Backend<'a>>,
    pub blocks: Vec<MatchedBlock<'a>>,
    /// The seed of the last block.
    rounding_seed: u64,
    /// Whether the matched variants' rows exceed the page cache.
    exceeds_page_cache: bool,
    /// Whether each sample has a haploid call on X.
    pub haploid_on_x: Vec<bool>,
}

impl<'a> Scan<'a> {
    fn add_block(
        &mut self,
        block: GenotypeBlock,
        mut matches: Vec<Vec<Match>>,
        spool: &mut StreamSpool<'_>,
    ) -> Result<()> {
        let scorer = self.scorer;
        for &sample in &block.haploid_on_x {
            self.haploid_on_x[sample as usize] = true;
        }
        // Shards need different seeds, or their rounding errors would be correlated.
        let first_rows: Vec<u32> = matches.iter().filter_map(|matches| Some(matches.first()?.row)).collect();
        self.rounding_seed += if scorer.is_shard { compute_checksum(&first_rows).into() } else { 1 };
        let deferred = scorer.split_deferred(&mut matches, block.variants.len());
        let mut block = MatchedBlock::new(&scorer.scores, block, matches, deferred, self.rounding_seed);
        if scorer.is_shard && block.has_deferred() {
            block.active_variants = block.find_variants(&scorer.scores.list_indices());
        }
        if let Some(backend) = &mut self.backend {
            scorer.accumulate_block(&mut **backend, &block, block.rounding_seed)?;
            if !block.has_deferred() {
                return Ok(());
            }
            block.clear_active();
        }
        if scorer.is_stream {
            let variants = block.list_variants();
            spool.spool_block(&mut block.rows, &variants)?;
        }
        self.blocks.push(block);
        Ok(())
    }

    /// Removes the matches of the A/T and C/G rows that `state` has dropped.
    pub fn remove_dropped_matches(&mut self, state: &MatchState) {
        let matcher = &self.scorer.matcher;
        if matcher.has_dropped_rows(state) {
            for block in &mut self.blocks {
                block.retain_matches(|file, variant_match| matcher.is_retained(file, variant_match, state));
            }
        }
    }

    /// Removes all active matches, and returns whether any deferred match remains.
    pub fn retain_deferred(&mut self) -> bool {
        self.blocks.retain(MatchedBlock::has_deferred);
        for block in &mut self.blocks {
            block.clear_active();
        }
        !self.blocks.is_empty()
    }

    /// Plans the passes that compute `scores`. With `includes_deferred`, each pass adds the deferred matches
    /// after all others, as a stream requires.
    pub fn plan_passes<'s>(&'s mut self, scores: &'s [usize], includes_deferred: bool) -> Passes<'s, 'a> {
        let groups = if self.backend.is_some() { vec![Vec::new()] } else { self.scorer.group_scores(scores) };
        Passes { scan: self, scores, includes_deferred, pass_count: groups.len(), groups: groups.into_iter() }
    }
}

/// An iterator that runs one pass per item, and yields its totals.
pub struct Passes<'s, 'a> {
    scan: &'s mut Scan<'a>,
    scores: &'s [usize],
    includes_deferred: bool,
    pub pass_count: usize,
    /// The score groups of each remaining pass.
    groups: std::vec::IntoIter<Vec<ScoreGroup>>,
}

impl<'a> Iterator for Passes<'_, 'a> {
    type Item = Result<Backend<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let pass_index = self.pass_count - self.groups.len();
        self.groups.next().map(|groups| self.run_pass(pass_index, groups))
    }
}

impl<'a> Passes<'_, 'a> {
    fn run_pass(&mut self, pass_index: usize, groups: Vec<ScoreGroup>) -> Result<Backend<'a>> {
        let mut backend = match self.scan.backend.take() {
            Some(backend) => backend,
            None => self.accumulate_active(pass_index, groups)?,
        };
        for block in
            self.scan.blocks.iter_mut().filter(|block| self.includes_deferred && block.has_deferred())
        {
            block.swap_deferred();
            self.scan.scorer.accumulate_block(&mut *backend, block, !block.rounding_seed)?;
            block.swap_deferred();
        }
        Ok(backend)
    }

    fn accumulate_active(&self, pass_index: usize, groups: Vec<ScoreGroup>) -> Result<Backend<'a>> {
        let Scan { scorer, ref blocks, exceeds_page_cache, .. } = *self.scan;
        let matches_per_pass: u64 = blocks.iter().map(MatchedBlock::count_active_matches).sum();
        let total = self.pass_count as u64 * matches_per_pass;
        let mut done = pass_index as u64 * matches_per_pass;
        let mut backend = scorer.create_backend(groups, self.scores, pass_index);
        for block in blocks {
            let match_count = block.count_active_matches();
            let on_progress = &|fraction: f64| {
                scorer.context.report_progress(
                    "scoring",
                    done + (fraction * match_count as f64) as u64,
                    total,
                )
            };
            let options =
                BlockOptions { rounding_seed: block.rounding_seed, exceeds_page_cache, on_progress };
            backend.accumulate_block(block, options)?;
            done += match_count;
        }
        Ok(backend)
    }
}
