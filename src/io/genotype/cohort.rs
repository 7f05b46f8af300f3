//! The genotype files of one study, read as one.

mod autosomes;
mod join;
mod open;
mod options;
mod pipe;
pub(crate) mod quality_filter;
mod read;
mod sample_lists;
mod sample_map;
mod sample_naming;
mod source_entry;
mod supplied;

use std::path::Path;
use std::sync::Arc;

pub use options::{CohortOptions, ReferenceOptions, SampleJoin};
pub use sample_lists::SampleListFile;
pub use supplied::{CohortInput, Supplied};

use self::autosomes::AutosomeNumbering;
use self::source_entry::SourceEntry;
use super::format::SampleFileCache;
use super::{
    CallFilter, Field, GenotypeBlock, GenotypeFile, Shard, ShardSelection, StatedGenome, VariantFilter,
    VariantPredicate, VariantRequest,
};
use crate::base::sample::Samples;
use crate::io::table::TableInput;
use crate::{Context, Result};

/// The genotypes of one list of samples, in one or more files.
pub struct Cohort {
    entries: Vec<SourceEntry>,
    samples: Samples,
    filter: Arc<VariantFilter>,
    field: Option<Field>,
    call_filter: CallFilter,
    reference: ReferenceOptions,
    sample_files: Vec<TableInput>,
    sample_file_cache: SampleFileCache,
    can_seek: bool,
    has_dosages: bool,
    is_variants_only: bool,
    genome: StatedGenome,
    numbering: AutosomeNumbering,
    /// Whether a pass has reported the matches of `filter.extract` and `filter.exclude`.
    has_reported_lists: bool,
    /// Each note is reported once, however many files and passes produce it.
    reported_notes: Vec<String>,
}

impl Cohort {
    /// The samples, in the order of every row.
    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    /// The user's selection of variants. Blocks also list the excluded variants, so that they can be reported.
    pub fn filter(&self) -> Arc<VariantFilter> {
        self.filter.clone()
    }

    /// Restricts this run to `shard`. The filter's chromosomes move into the returned selection, so that other
    /// chromosomes count as belonging to other runs, not as excluded.
    pub fn select_shard(&mut self, shard: Shard, by_chromosome: bool) -> ShardSelection {
        let filter = Arc::make_mut(&mut self.filter);
        let selection = ShardSelection { chromosomes: filter.chromosomes.take(), shard, by_chromosome };
        filter.shard_selection.insert(selection).clone()
    }

    /// Lists the name and value of each option that affects the content of a row.
    pub(crate) fn list_settings(&self) -> Vec<(&'static str, String)> {
        let field = self.field.map_or("none".to_owned(), |field| format!("{field:?}").to_lowercase());
        let absent = self.reference.absent_is_reference.to_string();
        let mut settings = vec![("`field`", field), ("`absent_is_reference`", absent)];
        settings.extend(self.filter.limits.list_settings());
        settings.extend(self.call_filter.list_settings());
        settings.extend(self.numbering.specified_count.map(|count| ("`autosome_count`", count.to_string())));
        settings
    }

    /// The genotype files, in input order.
    pub fn files(&self) -> impl Iterator<Item = &GenotypeFile> {
        self.entries.iter().filter_map(SourceEntry::get_file)
    }

    /// The path of every file that is read, including sample files and the reference genome.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let sample_files = self.sample_files.iter().filter_map(TableInput::as_file);
        self.files().flat_map(GenotypeFile::paths).chain(sample_files).chain(self.reference.fasta.as_deref())
    }

    /// The treatment of sites with no ALT allele.
    pub fn reference(&self) -> &ReferenceOptions {
        &self.reference
    }

    /// Whether a file that has been read omits the sites where none of its few samples has an ALT allele.
    pub(crate) fn is_variants_only(&self) -> bool {
        self.is_variants_only
    }

    /// Returns the reference genome of the first file that declares a build.
    pub(crate) fn get_stated_genome(&self) -> StatedGenome {
        self.genome
    }

    /// Whether any row may contain dosages.
    pub fn has_dosages(&self) -> bool {
        self.has_dosages
    }

    /// Whether the blocks of all inputs point into their storage, and so are cheap to keep.
    pub fn can_seek(&self) -> bool {
        self.can_seek
    }

    /// Returns the total size of the genotype files, excluding pipes.
    pub(crate) fn get_file_bytes(&self) -> u64 {
        self.entries.iter().filter_map(|entry| entry.file_bytes).sum()
    }

    /// Whether the cohort can be read more than once: false if an input is a pipe or a supplied stream.
    pub fn can_reread(&self) -> bool {
        self.entries.iter().all(|entry| entry.file_bytes.is_some())
    }

    /// Checks that no genotype file has changed since it was opened.
    ///
    /// # Errors
    /// Returns [`Error::Input`](crate::Error::Input) for the first file whose size or modification time differs.
    pub fn check_unchanged(&self) -> Result<()> {
        self.entries.iter().try_for_each(SourceEntry::check_unchanged)
    }

    /// Calls `visit` with every block of every file, in order.
    #[doc(hidden)]
    pub fn read_blocks(
        &mut self,
        is_selected: VariantPredicate<'_>,
        context: &Context<'_>,
        visit: impl FnMut(GenotypeBlock) -> Result<()>,
    ) -> Result<()> {
        self.read_requested(VariantRequest::from_predicate(is_selected), context, visit)
    }

    /// As [`Self::read_blocks`], for a caller that knows the positions of its variants.
    pub(crate) fn read_requested(
        &mut self,
        request: VariantRequest<'_>,
        context: &Context<'_>,
        mut visit: impl FnMut(GenotypeBlock) -> Result<()>,
    ) -> Result<()> {
        if self.filter.limits.is_any_set() {
            return self.read_filtered(request, context, &mut visit);
        }
        self.read_unfiltered(request, context, &mut visit)
    }
}
