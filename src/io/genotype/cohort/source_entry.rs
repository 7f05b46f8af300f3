//! One input of a cohort: a genotype file, or genotypes that a caller supplies.

use std::path::Path;
use std::sync::Arc;

use super::options::CohortOptions;
use super::pipe::PipeCopy;
use super::sample_map::SampleMap;
use super::supplied::{CohortInput, Supplied};
use crate::base::sample::Samples;
use crate::io::genotype::format::SampleFileCache;
use crate::io::genotype::source::GenotypeSource;
use crate::io::genotype::{Field, GenotypeFile};
use crate::io::input::FileSnapshot;
use crate::io::table::TableInput;
use crate::{Context, Error, Fault, Result};

pub struct SourceEntry {
    kind: EntryKind,
    snapshots: Vec<FileSnapshot>,
    /// The source, if it was left open after its samples were read.
    pub source: Option<Box<dyn GenotypeSource>>,
    /// `None` if the file has exactly the cohort's samples.
    pub sample_map: Option<Arc<SampleMap>>,
    /// `None` for a pipe that has no copy, and for a supplied stream.
    pub file_bytes: Option<u64>,
}

enum EntryKind {
    File(GenotypeFile, Option<PipeCopy>),
    Supplied(Supplied),
}

impl SourceEntry {
    /// Resolves `inputs` to entries. Consecutive paths are resolved together, so that duplicates are dropped.
    pub fn from_inputs(
        inputs: &[CohortInput],
        options: &CohortOptions,
        context: &Context<'_>,
    ) -> Result<Vec<Self>> {
        let mut entries = Vec::new();
        for inputs in inputs.chunk_by(|a, b| a.as_path().and(b.as_path()).is_some()) {
            if let [CohortInput::Supplied(supplied)] = inputs {
                entries.push(Self::new(EntryKind::Supplied(supplied.clone()), supplied.matrix().map(|_| 0)));
            }
            let paths = Vec::from_iter(inputs.iter().filter_map(CohortInput::as_path).cloned());
            for file in GenotypeFile::locate(&paths, options.prefer_pgen)? {
                entries.push(Self::from_file(file, options.mind.is_some(), context)?);
            }
        }
        Ok(entries)
    }

    fn new(kind: EntryKind, file_bytes: Option<u64>) -> Self {
        Self { kind, snapshots: Vec::new(), source: None, sample_map: None, file_bytes }
    }

    fn from_file(file: GenotypeFile, is_read_twice: bool, context: &Context<'_>) -> Result<Self> {
        let get_size = |path: &Path| Some(path.metadata().ok().filter(|metadata| metadata.is_file())?.len());
        let is_pipe = matches!(file, GenotypeFile::Vcf(_)) && get_size(file.path()).is_none();
        let copy = if is_pipe && is_read_twice { Some(PipeCopy::new(file.path(), context)?) } else { None };
        let file_bytes = get_size(copy.as_ref().map_or(file.path(), |copy| &copy.temp_path));
        let snapshots = file.paths().into_iter().map(|path| FileSnapshot::new(path.into())).collect();
        Ok(Self { snapshots, ..Self::new(EntryKind::File(file, copy), file_bytes) })
    }

    pub fn get_file(&self) -> Option<&GenotypeFile> {
        if let EntryKind::File(file, _) = &self.kind { Some(file) } else { None }
    }

    pub fn get_bgen_sample_file(&self) -> Option<TableInput> {
        let GenotypeFile::Bgen { samples, .. } = self.get_file()? else { return None };
        samples.as_ref().map(TableInput::from)
    }

    /// Checks that the IDs in the genotype file are present and unique.
    pub fn check_embedded_ids(&self, samples: &Samples) -> Result<()> {
        // A .fam or .psam file was checked when it was parsed.
        if self.get_file().and_then(GenotypeFile::get_sample_file).is_some() {
            return Ok(());
        }
        if samples.iter().any(|sample| sample.iid.is_empty()) {
            let fault = Fault::new("the file has no sample IDs", "Pass its .sample file as `sample`");
            return Err(self.attach_path(fault));
        }
        samples.check_unique().map_err(|fault| self.attach_path(fault))
    }

    pub fn check_unchanged(&self) -> Result<()> {
        self.snapshots.iter().try_for_each(FileSnapshot::check_unchanged)
    }

    pub fn attach_path(&self, fault: Fault) -> Error {
        fault.in_file(self.get_file().map_or(Path::new("the supplied genotypes"), GenotypeFile::path))
    }

    pub fn open(
        &self,
        field: Option<Field>,
        cache: &mut SampleFileCache,
        context: &Context<'_>,
    ) -> Result<Box<dyn GenotypeSource>> {
        match &self.kind {
            EntryKind::File(_, Some(copy)) => {
                let file = GenotypeFile::Vcf(copy.temp_path.to_path_buf());
                file.open(field, cache, context).map_err(|error| self.restore_pipe_path(error))
            }
            EntryKind::File(file, None) => file.open(field, cache, context),
            EntryKind::Supplied(supplied) => supplied.open(),
        }
    }

    /// Replaces the path of a pipe's temporary copy in `error` by that of the pipe.
    pub fn restore_pipe_path(&self, mut error: Error) -> Error {
        if let EntryKind::File(_, Some(copy)) = &self.kind
            && let Error::Input { path, .. } = &mut error
            && *path == *copy.temp_path
        {
            path.clone_from(&copy.pipe_path);
        }
        error
    }
}
