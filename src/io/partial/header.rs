//! The first record of a partial file, which identifies its run and its shard.

use std::collections::BTreeSet;
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Result;
use crate::base::option_name::format_flags;
use crate::base::variant::Chrom;
use crate::io::container::{ContainerFormat, ContainerReader, ContainerWriter, compute_checksum};
use crate::io::genotype::{Cohort, Shard, ShardSelection};
use crate::io::writer::Outputs;

/// The first bytes of a partial file.
pub const MAGIC: &[u8; 18] = b"genoscore partial\n";
/// The format version that is written. Version 2 adds match counts by chromosome to the files of a grid, and
/// missing calls by weights file to those of scores.
pub const VERSION: u32 = 2;

const FORMAT: ContainerFormat =
    ContainerFormat { suffix: "partial", magic: MAGIC, version: VERSION, producer: "`partial`" };

/// The command that wrote a partial file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum PartialKind {
    /// `genoscore score`.
    Score,
    /// `genoscore grid`.
    Grid,
}

#[derive(PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Header {
    pub(super) kind: PartialKind,
    /// The names and values that all shards of one run have in common. Options are named by their flags.
    pub(super) settings: Vec<(String, String)>,
    /// The size of each genotype file, in bytes.
    pub(super) file_sizes: Vec<u64>,
    /// The codes of the numbered chromosomes in those files, and of those that the shard covers.
    pub(super) cohort_chromosomes: Vec<u8>,
    pub(super) shard_chromosomes: Vec<u8>,
    pub(super) shard_number: u32,
    pub(super) shard_count: u32,
    /// The checksum of the shard's results.
    pub(super) checksum: u32,
}

impl Header {
    /// `settings` names options in backticks, as messages do. `chromosomes` are those of `cohort`.
    pub fn new(
        kind: PartialKind,
        mut settings: Vec<(&str, String)>,
        cohort: &Cohort,
        selection: &ShardSelection,
        chromosomes: &BTreeSet<Chrom>,
        results: &impl BorshSerialize,
    ) -> Self {
        // The checksum is a sum, because files may order their samples differently.
        let samples = cohort.samples();
        let checksum = samples.iter().map(|sample| compute_checksum(sample.iid)).fold(0, u32::wrapping_add);
        settings.push(("samples", format!("{} with checksum {checksum:08x}", samples.len())));
        settings.extend(cohort.list_settings());
        let get_code = |chrom: &Chrom| u8::try_from(chrom.code()).ok();
        let get_size = |path: &Path| path.metadata().map_or(0, |metadata| metadata.len());
        let covered = chromosomes.iter().filter(|&&chrom| selection.covers_chromosome(chrom));
        let (shard_number, shard_count) = selection.shard.get();
        Self {
            kind,
            settings: settings.into_iter().map(|(name, value)| (format_flags(name), value)).collect(),
            file_sizes: cohort.files().map(|file| get_size(file.path())).collect(),
            cohort_chromosomes: chromosomes.iter().filter_map(get_code).collect(),
            shard_chromosomes: covered.filter_map(get_code).collect(),
            shard_number,
            shard_count,
            checksum: compute_checksum(results),
        }
    }

    /// Starts `PREFIX.partial` with this header.
    pub fn create_file(&self, outputs: &Outputs) -> Result<ContainerWriter> {
        let mut writer = FORMAT.create_writer(outputs)?;
        writer.write_record(self)?;
        Ok(writer)
    }

    /// Returns the header of the partial file at `path`, and a reader at the next record.
    pub(super) fn open_file(path: &Path) -> Result<(Self, ContainerReader)> {
        let mut reader = FORMAT.open_reader(path)?;
        let header: Self = reader.read_record()?;
        reader.check_consistency(Shard::new(header.shard_number, header.shard_count).is_some())?;
        Ok((header, reader))
    }
}
