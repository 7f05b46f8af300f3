//! Merges the partial files of a run, and checks the coverage of the merged scores.

use std::collections::BTreeSet;

use super::ScoreOptions;
use super::filter_flags::RowFilterFlags;
use super::merged_sums::{DeferredRecords, MergedSums};
use super::records::{FileRecord, ShardRecord, TablesRecord, gather_missing};
use super::refusal::CoverageChecker;
use super::result::Scoring;
use super::uncalled::UncalledRows;
use crate::base::option_name::format_flags;
use crate::base::sample::{Sample, Samples, Sex};
use crate::base::variant::Chrom;
use crate::compute::engine::{MissingCalls, count_scores_in_memory};
use crate::compute::harmonize::{Ambiguous, MatchState, Matcher, Outcome, ShardMergeError};
use crate::io::container::ContainerReader;
use crate::io::genotype::VariantFilter;
use crate::io::partial::PartialSet;
use crate::io::partial::records::find_sample_indices;
use crate::io::table::{UnreadableFile, Weights};
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Context, Error, Fault, Result};

/// If more than this fraction of a file's rows have no position and are not found, a gap among the
/// chromosomes is treated as a missing shard.
const MAX_UNMATCHED_ID_FRACTION: f64 = 0.005;

/// The result of [`merge`].
#[non_exhaustive]
pub struct MergedScoring {
    /// The samples, in the order of the shard with the first chromosome.
    pub samples: Samples,
    /// The rows and weights of the weights files.
    pub files: Vec<Weights>,
    /// The weights files that the shards could not read.
    pub unreadable: Vec<UnreadableFile>,
    /// The scores.
    pub scoring: Scoring,
}

/// Computes from `partials` the result of an unsharded run. `min_overlap` overrides the shards' value.
///
/// # Errors
///
/// Fails if a file is corrupt, if two shards match the same row or have different samples, or if a shard is
/// missing and `allow_missing_chr` was set neither here nor for the shards.
pub fn merge(
    partials: &PartialSet,
    min_overlap: Option<f64>,
    allow_missing_chr: bool,
    context: &Context<'_>,
) -> Result<MergedScoring> {
    let mut reader = partials.open_shard(0)?;
    let tables: TablesRecord = reader.read_record()?;
    let files: Option<Vec<_>> = tables.files.into_iter().map(FileRecord::into_weights).collect();
    let files = files.ok_or_else(|| reader.create_corrupt_error())?;
    let options = ScoreOptions {
        min_overlap: min_overlap.unwrap_or(tables.min_overlap),
        allow_missing_chr: allow_missing_chr || tables.allow_missing_chr,
        ..ScoreOptions::default()
    };

    let filter = VariantFilter::default();
    let mut merger = Merger::new(partials, &files, &filter, context)?;
    for shard_index in 0..partials.shard_count() {
        merger.add_shard(shard_index)?;
        context.report_progress("merging", shard_index as u64 + 1, partials.shard_count() as u64)?;
    }
    merger.check_missing_shards(options.allow_missing_chr)?;
    let scoring = merger.compute_scoring(&options)?;
    let samples = merger.into_samples();
    let unreadable = tables.unreadable.into_iter().map(Into::into).collect();
    Ok(MergedScoring { samples, files, unreadable, scoring })
}

/// The missing calls at a set of variants, and whether any of them is on X and depends on sex.
#[derive(Default)]
struct CallTotals {
    missing: MissingCalls,
    depends_on_sex_on_x: bool,
}

/// The totals of the shards added so far, in the first shard's sample order.
#[derive(Default)]
struct ShardTotals {
    samples: Samples,
    haploid_on_x: Vec<bool>,
    filter_flags: Vec<RowFilterFlags>,
    uncalled: UncalledRows,
    calls: CallTotals,
    /// The totals of the A/T and C/G rows, which count only if those rows are kept.
    deferred_calls: Option<CallTotals>,
    /// The nonempty file lists of the shards' deferred groups.
    group_files: BTreeSet<Vec<u32>>,
    /// One for each shard.
    variant_counts: Vec<u64>,
    unusable_variant_counts: Vec<u64>,
    /// The sums of the first `scores_per_pass` scores.
    sums: MergedSums,
    scores_per_pass: usize,
}

struct Merger<'a> {
    partials: &'a PartialSet,
    files: &'a [Weights],
    score_count: usize,
    /// Whether the shards left the strand of A/T and C/G rows undecided.
    is_strand_deferred: bool,
    matcher: Matcher<'a, Weights>,
    state: MatchState,
    totals: ShardTotals,
    context: &'a Context<'a>,
}

impl<'a> Merger<'a> {
    fn new(
        partials: &'a PartialSet,
        files: &'a [Weights],
        filter: &'a VariantFilter,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let is_strand_deferred = partials.settings().contains(&(format_flags("`ambiguous`"), "auto".into()));
        // Under the other policies, the shards' ranks are final.
        let ambiguous = if is_strand_deferred { Ambiguous::Auto } else { Ambiguous::Keep };
        let matcher = Matcher::new(files, filter, ambiguous, GenotypeCounter::new(context.level, 0))?;
        let score_count = files.iter().map(|file| file.scores.len()).sum();
        let state = matcher.create_state();
        let mut totals = ShardTotals::default();
        totals.filter_flags.resize_with(files.len(), RowFilterFlags::default);
        Ok(Self { partials, files, score_count, is_strand_deferred, matcher, state, totals, context })
    }

    /// Returns a shard's record, and a reader at its first sums.
    fn open_shard(&self, shard_index: usize) -> Result<(ShardRecord, ContainerReader)> {
        let mut reader = self.partials.open_shard(shard_index)?;
        reader.read_record::<TablesRecord>()?;
        Ok((reader.read_record()?, reader))
    }

    fn create_sums(&self, first_score: usize) -> MergedSums {
        let scores = first_score..first_score.saturating_add(self.totals.scores_per_pass);
        MergedSums::new(scores, self.score_count, self.is_strand_deferred)
    }

    fn add_shard(&mut self, shard_index: usize) -> Result<()> {
        let (shard, mut reader) = self.open_shard(shard_index)?;
        match self.matcher.merge_shard_state(&mut self.state, &shard.match_state) {
            Ok(()) => {}
            Err(ShardMergeError::Corrupt) => return Err(reader.create_corrupt_error()),
            Err(ShardMergeError::OverlappingRow { table, row }) => {
                return Err(self.create_overlap_error(shard_index, table, row));
            }
        }
        if shard_index == 0 {
            // A score may have sums for each sex, and again for its A/T and C/G rows.
            let memory = self.context.memory / if self.is_strand_deferred { 4 } else { 2 };
            self.totals.scores_per_pass = count_scores_in_memory(shard.haploid_on_x.len().max(1), memory);
            self.totals.sums = self.create_sums(0);
        }
        let totals = &mut self.totals;
        let sample_indices = totals.add_record(shard, &reader)?;
        if let Some(DeferredRecords { strand, groups }) =
            totals.sums.add_shard(&mut reader, &sample_indices)?
        {
            reader.check_consistency(self.state.add_frequency_checks(&strand.frequency_checks).is_some())?;
            if let Some(missing) = strand.missing {
                let calls = totals.deferred_calls.get_or_insert_default();
                calls.missing.add(&gather_missing(missing, &sample_indices, &reader)?);
                calls.depends_on_sex_on_x |= strand.depends_on_sex_on_x;
                for group in groups {
                    if group.files.is_empty() {
                        calls.missing.subtract(&gather_missing(group.missing, &sample_indices, &reader)?);
                    } else {
                        totals.group_files.insert(group.files);
                    }
                }
            }
        }
        if !reader.is_at_end()? {
            totals.uncalled.merge(reader.read_record()?);
        }
        reader.finish()
    }

    /// Names the shard at `shard_index`, and the earlier shard that has also scored `row` of `file`.
    fn create_overlap_error(&self, shard_index: usize, file: usize, row: usize) -> Error {
        let global_row = self.matcher.get_global_row(file, row);
        let has_row = |&index: &usize| {
            self.open_shard(index).is_ok_and(|(shard, _)| shard.match_state.is_row_scored(global_row))
        };
        let other =
            (0..shard_index).find(has_row).map(|index| self.partials.get_path(index).to_string_lossy());
        let other = other.as_deref().unwrap_or("another shard");
        let label = self.files[file].rows.variants.get(row).format_label();
        let problem = format!("the shard overlaps {other}: both have a variant that matches {label}");
        let remedy =
            "Give each variant to one shard. If two variants have that ID, remove them with `exclude`";
        Fault::new(problem, remedy).in_file(self.partials.get_path(shard_index))
    }

    /// Fails if the shards lack variants that an unsharded run would have scored. With `allow_missing_chr`,
    /// their rows count as excluded instead.
    fn check_missing_shards(&mut self, allow_missing_chr: bool) -> Result<(), Fault> {
        self.state.chromosomes = self.partials.list_covered_chromosomes();
        if allow_missing_chr {
            self.state.exclude_unscored_matches();
            return Ok(());
        }
        let missing = self.find_missing_chromosomes();
        if !missing.is_empty() {
            return Err(PartialSet::create_missing_shard_fault(&missing));
        }
        if self.state.has_unscored_matches() {
            let problem = "a shard is missing: some rows match variants that none of these shards scored";
            return Err(Fault::new(problem, "Give every shard"));
        }
        Ok(())
    }

    /// The chromosomes in no shard, if any row may be on one of them.
    fn find_missing_chromosomes(&self) -> BTreeSet<Chrom> {
        let uncovered = self.partials.list_uncovered_chromosomes();
        let mut has_uncovered_rows = self.state.has_unscored_matches();
        let mut has_unmatched_ids = false;
        for (index, file) in self.files.iter().enumerate() {
            let outcomes = self.matcher.compute_outcomes(index, &self.state);
            let mut id_count = 0_u32;
            for row in (0..outcomes.len()).filter(|&row| outcomes[row] == Outcome::NotFound) {
                let chrom = file.rows.variants.get_chrom(row);
                has_uncovered_rows |= uncovered.contains(&chrom);
                id_count += u32::from(chrom == Chrom::UNKNOWN);
            }
            has_unmatched_ids |= f64::from(id_count) > MAX_UNMATCHED_ID_FRACTION * outcomes.len() as f64;
        }
        if has_uncovered_rows {
            uncovered
        } else if has_unmatched_ids {
            &uncovered | &self.partials.find_autosome_gaps()
        } else {
            BTreeSet::new()
        }
    }

    /// Decides the strands, checks the coverage, and collects the columns.
    fn compute_scoring(&mut self, options: &ScoreOptions) -> Result<Scoring> {
        let keeps_deferred = self.matcher.resolve_strands(&mut self.state);
        if keeps_deferred.contains(&true) {
            self.add_deferred_calls(&keeps_deferred)?;
        }
        let totals = &mut self.totals;
        self.state.variant_count = self.partials.sum_counts(&totals.variant_counts);
        self.state.unusable_variant_count = self.partials.sum_counts(&totals.unusable_variant_counts);
        let mut scoring = Scoring::new(&CoverageChecker {
            files: self.files,
            matcher: &self.matcher,
            state: &self.state,
            filter_flags: std::mem::take(&mut totals.filter_flags),
            uncalled: std::mem::take(&mut totals.uncalled),
            options,
        });
        scoring.samples = totals.calls.missing.summarize(&totals.samples, &totals.haploid_on_x);
        scoring.check_samples(&totals.samples, totals.calls.depends_on_sex_on_x)?;
        scoring.pass_count = self.score_count.div_ceil(totals.scores_per_pass).max(1);

        for first_score in (0..self.score_count).step_by(totals.scores_per_pass) {
            let sums = if first_score == 0 {
                std::mem::take(&mut self.totals.sums)
            } else {
                self.read_sums(first_score)?
            };
            let is_kept = |score: usize| keeps_deferred[scoring.coverage[score].file];
            scoring.add_columns(sums.into_values(&scoring.samples.is_male, is_kept), self.context)?;
        }
        Ok(scoring)
    }

    /// Adds the missing calls at the A/T and C/G rows of the files for which `keeps_deferred` is true.
    fn add_deferred_calls(&mut self, keeps_deferred: &[bool]) -> Result<()> {
        let Some(mut calls) = self.totals.deferred_calls.take() else { return Ok(()) };
        let is_kept = |&file: &u32| keeps_deferred.get(file as usize) == Some(&true);
        let is_dropped = |files: &Vec<u32>| !files.is_empty() && !files.iter().any(is_kept);
        // The groups are read again, since those of all shards may not fit in memory.
        if self.totals.group_files.iter().any(is_dropped) {
            let mut no_sums = self.create_sums(self.score_count);
            for shard_index in 0..self.partials.shard_count() {
                let (indices, mut reader) = self.reopen_shard(shard_index)?;
                let groups =
                    no_sums.add_shard(&mut reader, &indices)?.map_or_default(|records| records.groups);
                for group in groups.into_iter().filter(|group| is_dropped(&group.files)) {
                    calls.missing.subtract(&gather_missing(group.missing, &indices, &reader)?);
                }
            }
        }
        self.totals.calls.missing.add(&calls.missing);
        self.totals.calls.depends_on_sex_on_x |= calls.depends_on_sex_on_x;
        Ok(())
    }

    /// Returns each sample's index in a shard that was already added, and a reader at its first sums.
    fn reopen_shard(&self, shard_index: usize) -> Result<(Vec<u32>, ContainerReader)> {
        self.context.check_cancelled()?;
        let (shard, reader) = self.open_shard(shard_index)?;
        Ok((find_sample_indices(&self.totals.samples, &shard.samples.into(), &reader)?, reader))
    }

    /// Reads every shard again, for the pass that starts at `first_score`.
    fn read_sums(&self, first_score: usize) -> Result<MergedSums> {
        let mut sums = self.create_sums(first_score);
        for shard_index in 0..self.partials.shard_count() {
            let (sample_indices, mut reader) = self.reopen_shard(shard_index)?;
            sums.add_shard(&mut reader, &sample_indices)?;
        }
        Ok(sums)
    }

    fn into_samples(self) -> Samples {
        self.totals.samples
    }
}

impl ShardTotals {
    /// Adds `shard`, which `reader` has read, and returns each sample's index in it.
    fn add_record(&mut self, shard: ShardRecord, reader: &ContainerReader) -> Result<Vec<u32>> {
        let shard_samples = Samples::from(shard.samples);
        if self.samples.is_empty() {
            self.samples = shard_samples.clone();
            self.haploid_on_x = vec![false; shard_samples.len()];
        }
        let indices = find_sample_indices(&self.samples, &shard_samples, reader)?;
        reader.check_consistency(shard.haploid_on_x.len() == indices.len())?;
        reader.check_consistency(shard.filter_flags.len() == self.filter_flags.len())?;

        let samples = self.samples.iter().zip(&indices).map(|(sample, &index)| match sample.sex {
            Sex::Unknown => Sample { sex: shard_samples.get(index as usize).sex, ..sample },
            _ => sample,
        });
        self.samples = samples.collect();
        for (is_haploid, &index) in self.haploid_on_x.iter_mut().zip(&indices) {
            *is_haploid |= shard.haploid_on_x[index as usize];
        }
        for (flags, shard_flags) in self.filter_flags.iter_mut().zip(&shard.filter_flags) {
            flags.merge(shard_flags);
        }
        self.calls.missing.add(&gather_missing(shard.missing, &indices, reader)?);
        self.calls.depends_on_sex_on_x |= shard.depends_on_sex_on_x;
        self.variant_counts.push(shard.match_state.variant_count);
        self.unusable_variant_counts.push(shard.match_state.unusable_variant_count);
        Ok(indices)
    }
}
