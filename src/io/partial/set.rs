//! The partial files of one run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::header::{Header, PartialKind};
use crate::base::error::join_names;
use crate::base::variant::Chrom;
use crate::io::container::ContainerReader;
use crate::{Fault, Result};

/// The settings of most of this many files are taken as correct.
const MAX_COMPARED_FILES: usize = 100;

struct ShardFile {
    header: Header,
    path: PathBuf,
}

/// Partial files that are intact, belong to one run, and neither repeat nor skip a numbered shard.
pub struct PartialSet {
    /// In an order that depends on their content only.
    files: Vec<ShardFile>,
}

impl PartialSet {
    /// Reads the header and verifies the checksum of each of `paths`.
    ///
    /// # Errors
    ///
    /// Fails if there is no file, if a file is corrupt, repeated or from another run, or if a numbered shard
    /// is missing.
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let open_file = |path: &PathBuf| {
            let (header, reader) = Header::open_file(path)?;
            // Corruption must not be reported as some other fault.
            reader.verify_checksum()?;
            Ok(ShardFile { header, path: path.clone() })
        };
        // All results are collected, so that the error is that of the first corrupt file.
        let results: Vec<Result<_>> = paths.par_iter().map(open_file).collect();
        let mut files = results.into_iter().collect::<Result<Vec<_>>>()?;
        check_same_run(&files)?;
        files.sort_by(|a, b| a.get_sort_key().cmp(&b.get_sort_key()));
        if let Some([first, second]) = files.array_windows().find(|[a, b]| a.header == b.header) {
            let problem = format!("the shard repeats {}", first.path.display());
            return Err(Fault::new(problem, "Give each shard once").in_file(&second.path));
        }
        check_numbered_shards(&files)?;
        Ok(Self { files })
    }

    /// The command that wrote the files.
    pub fn kind(&self) -> PartialKind {
        self.files[0].header.kind
    }

    /// The names and values of the settings that all shards have in common. Options are named by their flags.
    pub fn settings(&self) -> &[(String, String)] {
        &self.files[0].header.settings
    }

    pub(crate) fn shard_count(&self) -> usize {
        self.files.len()
    }

    pub(crate) fn get_path(&self, shard_index: usize) -> &Path {
        &self.files[shard_index].path
    }

    /// Opens a shard's file at the record after its header.
    pub(crate) fn open_shard(&self, shard_index: usize) -> Result<ContainerReader> {
        Ok(Header::open_file(self.get_path(shard_index))?.1)
    }

    /// The chromosomes that some shard covers.
    pub(crate) fn list_covered_chromosomes(&self) -> BTreeSet<Chrom> {
        let codes = self.files.iter().flat_map(|file| &file.header.shard_chromosomes);
        codes.copied().map(Chrom::from_number).collect()
    }

    /// The chromosomes that the genotype files have, but no shard covers.
    pub(crate) fn list_uncovered_chromosomes(&self) -> BTreeSet<Chrom> {
        let codes = self.files.iter().flat_map(|file| &file.header.cohort_chromosomes);
        &codes.copied().map(Chrom::from_number).collect() - &self.list_covered_chromosomes()
    }

    /// The uncovered autosomes between covered ones or, if most are covered, all uncovered autosomes.
    pub(crate) fn find_autosome_gaps(&self) -> BTreeSet<Chrom> {
        let covered = self.list_covered_chromosomes();
        let numbers =
            Vec::from_iter((1..=22).filter(|&number| covered.contains(&Chrom::from_number(number))));
        let expected = match numbers[..] {
            [first, .., last] if numbers.len() <= 11 => first..=last,
            [_, _, ..] => 1..=22,
            _ => return BTreeSet::new(),
        };
        &expected.map(Chrom::from_number).collect() - &covered
    }

    /// Sums `counts`, which has one value for each shard. Shards of the same genotype files add only their
    /// maximum.
    pub(crate) fn sum_counts(&self, counts: &[u64]) -> u64 {
        let mut max_by_files = BTreeMap::<_, u64>::new();
        for (ShardFile { header, .. }, &count) in self.files.iter().zip(counts) {
            let max_count = max_by_files.entry((&header.file_sizes, &header.cohort_chromosomes)).or_default();
            *max_count = count.max(*max_count);
        }
        max_by_files.into_values().fold(0, u64::saturating_add)
    }

    pub(crate) fn create_missing_shard_fault(chromosomes: &BTreeSet<Chrom>) -> Fault {
        let names = join_names(chromosomes.iter().map(Chrom::to_string));
        let remedy = "Give every shard, or pass `allow_missing_chr` to continue without it";
        Fault::new(format!("the shard of chromosome {names} is missing"), remedy)
    }
}

impl ShardFile {
    fn get_sort_key(&self) -> impl Ord {
        let header = &self.header;
        (
            &header.shard_chromosomes,
            header.shard_number,
            header.shard_count,
            header.checksum,
            &header.file_sizes,
        )
    }
}

/// Fails, naming the file, if any differs from the majority in its command or settings.
fn check_same_run(files: &[ShardFile]) -> Result<()> {
    let compared = &files[..files.len().min(MAX_COMPARED_FILES)];
    let count_compatible = |file: &&ShardFile| {
        compared.iter().filter(|other| describe_difference(&file.header, &other.header).is_none()).count()
    };
    let Some(majority) = compared.iter().rev().max_by_key(count_compatible) else {
        return Err(Fault::new("there is nothing to merge", "Give the partial files").into());
    };
    for file in files {
        if let Some(difference) = describe_difference(&file.header, &majority.header) {
            let other = majority.path.display();
            let problem = format!("the shard is of another run than {other}: they differ in {difference}");
            let remedy = "Make every shard with the same tables, samples and options";
            return Err(Fault::new(problem, remedy).in_file(&file.path));
        }
    }
    Ok(())
}

/// Describes the first setting in which `a` and `b` differ. An unspecified option may have no setting.
fn describe_difference(a: &Header, b: &Header) -> Option<String> {
    if a.kind != b.kind {
        return Some("command".to_owned());
    }
    let index = a.settings.iter().zip(&b.settings).take_while(|(a, b)| a == b).count();
    let unique = a.settings.get(index).filter(|setting| !b.settings.contains(setting));
    let (name, _) = unique.or(b.settings.get(index)).or(a.settings.get(index))?;
    let [value, other_value] = [a, b].map(|header| {
        header.settings.iter().find(|(other, _)| other == name).map_or("none", |(_, value)| value)
    });
    let name = name.strip_prefix("--").map_or(name.clone(), |flag| format!("`{}`", flag.replace('-', "_")));
    Some(format!("{name} ({value} against {other_value})"))
}

/// Fails unless each set of genotype files that is split into N shards has all of them.
fn check_numbered_shards(files: &[ShardFile]) -> Result<()> {
    let mut groups = BTreeMap::<_, (&Path, BTreeSet<u32>)>::new();
    for ShardFile { header, path } in files {
        // A grid's shards are assigned by chromosome, so those of one group cover different chromosomes.
        let covered = (header.kind == PartialKind::Score).then_some(&header.shard_chromosomes);
        let key = (header.shard_count, &header.file_sizes, &header.cohort_chromosomes, covered);
        let (_, numbers) = groups.entry(key).or_insert((path, BTreeSet::new()));
        numbers.insert(header.shard_number);
    }
    for ((count, ..), (path, numbers)) in groups {
        let missing = Vec::from_iter((1..=count).filter(|number| !numbers.contains(number)));
        if !missing.is_empty() {
            let names = join_names(missing.iter().map(|number| format!("{number}/{count}")));
            let problem = format!("shard {names} of these genotypes is missing");
            return Err(Fault::new(problem, "Give every shard, all made with the same N").in_file(path));
        }
    }
    Ok(())
}
