//! Filters the samples of a cohort's files, and puts them in one order.

use std::ops::Range;
use std::sync::Arc;

use super::options::{CohortOptions, SampleJoin};
use super::sample_map::SampleMap;
use super::source_entry::SourceEntry;
use crate::base::error::quote_text;
use crate::base::sample::Samples;
use crate::{Context, Fault, Result};

/// Consecutive entries with identical samples. Most files repeat the previous list, which is then stored once.
pub struct SampleGroup {
    pub samples: Samples,
    pub entries: Range<usize>,
}

/// Returns the cohort's samples, and sets the sample map of each of `entries`.
pub fn join_groups(
    groups: &[SampleGroup],
    entries: &mut [SourceEntry],
    options: &CohortOptions,
    context: &Context<'_>,
) -> Result<Samples> {
    let lists = Vec::from_iter(groups.iter().map(|group| &group.samples));
    options.sample_lists.iter().try_for_each(|file| file.report_matches(&lists, context))?;
    let mut joined = None;
    for group in groups {
        let result = apply_keep_and_remove(&group.samples, options).and_then(|samples| match joined {
            None => Ok(samples),
            Some(previous) => join_samples(previous, &samples, options.join),
        });
        joined = Some(result.map_err(|fault| entries[group.entries.start].attach_path(fault))?);
    }
    let Some(samples) = joined.filter(|samples| !samples.is_empty()) else {
        let first_id = quote_text(lists.first().map_or(&[][..], |samples| samples.get(0).iid));
        let remedy = "Check that `keep`, `remove` and the genotype files use the same IDs";
        return Err(Fault::new("no samples remain", format!("{remedy}; the first IID is {first_id}")).into());
    };
    for group in groups {
        let file_indices = samples.find_indices_in(&group.samples)?;
        if !file_indices.iter().copied().eq((0..group.samples.len() as u32).map(Some)) {
            let map = Arc::new(SampleMap::new(file_indices, group.samples.len()));
            for entry in &mut entries[group.entries.clone()] {
                entry.sample_map = Some(map.clone());
            }
        }
    }
    if options.reference.absent_is_reference && options.join == SampleJoin::Union && groups.len() > 1 {
        let problem =
            "with `absent_is_reference`, samples absent from a file would get reference calls in it";
        return Err(Fault::new(problem, "Pass `samples=intersect`, or score each file separately").into());
    }
    Ok(samples)
}

fn apply_keep_and_remove(samples: &Samples, options: &CohortOptions) -> Result<Samples, Fault> {
    if samples.is_empty() {
        return Err(Fault::new("the file has no samples", "Provide a file with genotypes"));
    }
    if options.keep.is_none() && options.remove.is_none() {
        return Ok(samples.clone());
    }
    let keep = options.keep.as_ref().map(|list| samples.find_indices_in(list)).transpose()?;
    let remove = options.remove.as_ref().map(|list| samples.find_indices_in(list)).transpose()?;
    let is_kept = |&index: &usize| {
        keep.as_ref().is_none_or(|indices| indices[index].is_some())
            && remove.as_ref().is_none_or(|indices| indices[index].is_none())
    };
    Ok((0..samples.len()).filter(is_kept).map(|index| samples.get(index)).collect())
}

fn join_samples(mut joined: Samples, next: &Samples, mode: SampleJoin) -> Result<Samples, Fault> {
    let indices = joined.find_indices_in(next)?;
    let shared_count = indices.iter().flatten().count();
    match mode {
        SampleJoin::Same if shared_count == joined.len() && shared_count == next.len() => Ok(joined),
        SampleJoin::Same => {
            let counts = format!("{} samples and the preceding files have {}", next.len(), joined.len());
            let problem = format!("the file has {counts}, with {shared_count} in common");
            Err(Fault::new(problem, "Pass `samples=intersect` or `samples=union`"))
        }
        SampleJoin::Intersect => {
            Ok(joined.iter().zip(indices).filter_map(|(sample, index)| index.and(Some(sample))).collect())
        }
        SampleJoin::Union => {
            for (sample, index) in next.iter().zip(next.find_indices_in(&joined)?) {
                if index.is_none() {
                    joined.push(sample);
                }
            }
            Ok(joined)
        }
    }
}
