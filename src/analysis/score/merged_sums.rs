//! Adds the shards' sums, for as many consecutive scores as fit in memory.

use std::ops::Range;

use super::records::{DeferredGroup, ScoreSums, StrandRecord};
use crate::Result;
use crate::compute::engine::ScoreValues;
use crate::io::container::ContainerReader;

/// The records that precede and follow a shard's sums of A/T and C/G rows.
pub struct DeferredRecords {
    pub strand: StrandRecord,
    pub groups: Vec<DeferredGroup>,
}

#[derive(Default)]
pub struct MergedSums {
    /// The number of scores in each shard.
    score_count: usize,
    first_score: usize,
    sums: Vec<ScoreSums>,
    /// The sums of the A/T and C/G rows, if the shards left their strand undecided.
    deferred_sums: Option<Vec<ScoreSums>>,
}

impl MergedSums {
    /// Creates sums of zero for those of `scores` that are below `score_count`.
    pub fn new(scores: Range<usize>, score_count: usize, is_strand_deferred: bool) -> Self {
        let sums = vec![ScoreSums::default(); scores.end.min(score_count) - scores.start];
        let deferred_sums = is_strand_deferred.then(|| sums.clone());
        Self { score_count, first_score: scores.start, sums, deferred_sums }
    }

    /// Reads all of a shard's sums, and adds those in the range. `sample_indices` are the samples' indices in
    /// the shard.
    pub fn add_shard(
        &mut self,
        reader: &mut ContainerReader,
        sample_indices: &[u32],
    ) -> Result<Option<DeferredRecords>> {
        self.read_sums(reader, sample_indices, false)?;
        if self.deferred_sums.is_none() {
            return Ok(None);
        }
        let strand: StrandRecord = reader.read_record()?;
        let mut groups = Vec::new();
        if strand.missing.is_some() {
            self.read_sums(reader, sample_indices, true)?;
            if reader.version() >= 2 {
                groups = reader.read_record()?;
            }
        }
        Ok(Some(DeferredRecords { strand, groups }))
    }

    fn read_sums(
        &mut self,
        reader: &mut ContainerReader,
        sample_indices: &[u32],
        is_deferred: bool,
    ) -> Result<()> {
        let totals = self.deferred_sums.as_mut().filter(|_| is_deferred).unwrap_or(&mut self.sums);
        let mut is_read = vec![false; self.score_count];
        for _ in 0..self.score_count {
            let addend: ScoreSums = reader.read_record()?;
            let score = addend.score as usize;
            let has_all_samples = |values: &Vec<f64>| values.len() == sample_indices.len();
            let is_complete =
                has_all_samples(&addend.values) && addend.male_values.iter().all(has_all_samples);
            reader.check_consistency(is_complete && is_read.get(score) == Some(&false))?;
            is_read[score] = true;
            if let Some(sums) = totals.get_mut(score.wrapping_sub(self.first_score)) {
                sums.add(&addend, sample_indices);
            }
        }
        Ok(())
    }

    /// Each score's values. The A/T and C/G rows are added to the scores that satisfy `keeps_deferred`.
    pub fn into_values(self, is_male: &[bool], keeps_deferred: impl Fn(usize) -> bool) -> Vec<ScoreValues> {
        let identity = Vec::from_iter(0..is_male.len() as u32);
        let mut deferred_sums = self.deferred_sums.into_iter().flatten();
        let mut columns = Vec::new();
        for (score, mut sums) in (self.first_score..).zip(self.sums) {
            if let Some(deferred) = deferred_sums.next()
                && !deferred.values.is_empty()
                && keeps_deferred(score)
            {
                sums.add(&deferred, &identity);
            }
            for (sample, male_value) in sums.male_values.into_iter().flatten().enumerate() {
                if is_male[sample] {
                    sums.values[sample] = male_value;
                }
            }
            columns.push(ScoreValues { score, values: sums.values });
        }
        columns
    }
}

impl ScoreSums {
    /// `sample_indices` are the samples' indices in `addend`.
    fn add(&mut self, addend: &Self, sample_indices: &[u32]) {
        let add_values = |sums: &mut [f64], values: &[f64]| {
            for (sum, &index) in sums.iter_mut().zip(sample_indices) {
                *sum += values[index as usize];
            }
        };
        self.values.resize(sample_indices.len(), 0.0);
        if addend.male_values.is_some() || self.male_values.is_some() {
            let male_sums = self.male_values.get_or_insert_with(|| self.values.clone());
            add_values(male_sums, addend.male_values.as_ref().unwrap_or(&addend.values));
        }
        add_values(&mut self.values, &addend.values);
    }
}
