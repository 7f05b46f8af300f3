//! Opens a cohort's inputs, and joins their samples.

use std::sync::Arc;

use super::Cohort;
use super::autosomes::AutosomeNumbering;
use super::join::{SampleGroup, join_groups};
use super::options::CohortOptions;
use super::quality_filter::scan;
use super::sample_naming::name_samples;
use super::source_entry::SourceEntry;
use super::supplied::CohortInput;
use crate::io::genotype::format::SampleFileCache;
use crate::io::genotype::quality::Extras;
use crate::{Context, Result};

impl Cohort {
    /// Opens genotype files, or a caller's [own genotypes](super::Supplied).
    ///
    /// ```
    /// # use genoscore::genotype::{Cohort, CohortOptions};
    /// let cohort = Cohort::open(&["examples/cohort"], CohortOptions::default(), &Default::default())?;
    /// assert!(!cohort.samples().is_empty());
    /// # Ok::<(), genoscore::Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails if a file is missing or has an invalid header or sample list, if the files' samples cannot be
    /// joined under `options.join`, or if no sample remains. Invalid records fail only when they are read.
    pub fn open(
        inputs: &[impl Into<CohortInput> + Clone],
        options: CohortOptions,
        context: &Context<'_>,
    ) -> Result<Self> {
        let mind = options.mind;
        let mut cohort = Self::open_unfiltered(inputs, options, context)?;
        if let Some(mind) = mind {
            let metrics = scan(&mut cohort, Extras::default(), context, |_, _| Ok(()))?;
            cohort.filter_samples_by_missingness(&metrics, mind, context)?;
        }
        Ok(cohort)
    }

    /// As [`Self::open`], but the caller applies `options.mind`, with [`Self::filter_samples_by_missingness`].
    pub fn open_unfiltered(
        inputs: &[impl Into<CohortInput> + Clone],
        options: CohortOptions,
        context: &Context<'_>,
    ) -> Result<Self> {
        Self::from_inputs(&Vec::from_iter(inputs.iter().cloned().map(Into::into)), options, context)
    }

    fn from_inputs(inputs: &[CohortInput], options: CohortOptions, context: &Context<'_>) -> Result<Self> {
        let mut entries = SourceEntry::from_inputs(inputs, &options, context)?;
        let sample_files = options.locate_sample_files(entries.len())?;
        let mut cache = SampleFileCache::default();
        let mut groups: Vec<SampleGroup> = Vec::new();
        let mut genomes = Vec::new();
        let mut can_seek = true;
        let mut has_dosages = false;
        for (index, entry) in entries.iter_mut().enumerate() {
            context.check_cancelled()?;
            let source = entry.open(options.field, &mut cache, context)?;
            can_seek &= source.can_seek();
            has_dosages |= source.has_dosages();
            genomes.push(source.get_stated_genome());
            let sample_file = sample_files.get(index).or(sample_files.first()).cloned();
            let renamed = match sample_file.or(entry.get_bgen_sample_file()) {
                Some(input) => {
                    let listed = cache.read(&input, context)?;
                    let named = name_samples(source.samples(), &listed, options.sample_by_order, context);
                    Some(named.map_err(|fault| fault.in_file(input.path()))?)
                }
                None => entry.check_embedded_ids(source.samples()).map(|()| None)?,
            };
            match groups.last_mut() {
                Some(group) if group.samples == *renamed.as_ref().unwrap_or(source.samples()) => {
                    group.entries.end += 1;
                }
                _ => {
                    let samples = renamed.unwrap_or_else(|| source.samples().clone());
                    groups.push(SampleGroup { samples, entries: index..index + 1 });
                }
            }
            // Thousands of files cannot all stay open, but a pipe cannot be opened twice.
            entry.source = (index == 0 || entry.file_bytes.is_none()).then_some(source);
        }
        let is_non_human = genomes.iter().any(|genome| genome.is_non_human);
        Ok(Self {
            samples: join_groups(&groups, &mut entries, &options, context)?,
            entries,
            filter: Arc::new(options.filter),
            field: options.field,
            call_filter: options.call_filter,
            reference: options.reference,
            sample_files,
            sample_file_cache: cache,
            can_seek,
            has_dosages,
            is_variants_only: false,
            genome: genomes.into_iter().find(|genome| genome.get_build().is_some()).unwrap_or_default(),
            numbering: AutosomeNumbering::new(options.autosome_count, is_non_human),
            has_reported_lists: false,
            reported_notes: Vec::new(),
        })
    }
}
