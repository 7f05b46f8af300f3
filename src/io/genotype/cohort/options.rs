//! The options of [`Cohort::open`](super::Cohort::open).

use std::path::{Path, PathBuf};

use super::sample_lists::SampleListFile;
use crate::base::sample::Samples;
use crate::io::genotype::format::expand_pattern;
use crate::io::genotype::{CallFilter, Field, VariantFilter};
use crate::io::table::TableInput;
use crate::{Fault, Result};

/// Which samples and variants of the files form the cohort.
#[derive(Clone, Debug, Default)]
pub struct CohortOptions {
    /// Keep only these samples.
    pub keep: Option<Samples>,
    /// Exclude these samples.
    pub remove: Option<Samples>,
    /// The files that `keep` and `remove` were read from. The number of matches is reported for each.
    pub sample_lists: Vec<SampleListFile>,
    /// How to join the samples of several files.
    pub join: SampleJoin,
    /// The field to read where a record has it. By default, dosages take precedence over hard calls.
    pub field: Option<Field>,
    /// Files of sample IDs: one for all genotype files, one for each, or a pattern with `#`.
    pub sample_files: Vec<PathBuf>,
    /// More of those, after `sample_files`. They may also be tables in memory.
    pub sample_tables: Vec<TableInput>,
    /// Whether `sample_files` rename the samples in order, ignoring the IDs in the genotype files.
    pub sample_by_order: bool,
    /// The species' number of autosomes. By default, 23 to 26 are autosomes only if a higher number occurs.
    pub autosome_count: Option<u8>,
    /// Whether a prefix of both a .bed and a .pgen file resolves to the .pgen.
    pub prefer_pgen: bool,
    /// The treatment of sites with no ALT allele.
    pub reference: ReferenceOptions,
    /// The records and calls to use.
    pub call_filter: CallFilter,
    /// The variants to use.
    pub filter: VariantFilter,
    /// The maximum missing-call rate of a sample. This takes an extra pass, for which a pipe is copied to disk.
    pub mind: Option<f64>,
}

impl CohortOptions {
    /// Expands the sample files' patterns, and checks that there is at most one file, or one per genotype file.
    pub(super) fn locate_sample_files(&self, genotype_file_count: usize) -> Result<Vec<TableInput>> {
        let mut files = Vec::new();
        for input in self.sample_files.iter().map(TableInput::from).chain(self.sample_tables.clone()) {
            let find_file = |path: &Path| path.exists().then(|| path.into());
            let expanded = input.as_file().map_or_default(|path| expand_pattern(path, find_file));
            files.extend(if expanded.is_empty() { vec![input] } else { expanded });
        }
        let count = files.len();
        if count > 1 && count != genotype_file_count {
            let problem =
                format!("`sample` names {count} files, but there are {genotype_file_count} genotype files");
            return Err(
                Fault::new(problem, "Pass one file for all, or one for each in the same order").into()
            );
        }
        Ok(files)
    }
}

/// The treatment of sites where a cohort has only reference calls, or no record.
#[derive(Clone, Debug, Default)]
pub struct ReferenceOptions {
    /// Every sample is homozygous for the reference allele at a site that no record covers.
    pub absent_is_reference: bool,
    /// Nothing is assumed about such a site, even in a file that appears to list only variant calls.
    pub absent_is_unknown: bool,
    /// The reference genome, which identifies the reference allele of such a site.
    pub fasta: Option<PathBuf>,
}

/// The treatment of genotype files whose samples differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum SampleJoin {
    /// Fail unless every file has the same samples.
    #[default]
    Same,
    /// Use the samples that are in every file.
    Intersect,
    /// Use all samples. A sample has missing calls in a file that does not list it.
    Union,
}
