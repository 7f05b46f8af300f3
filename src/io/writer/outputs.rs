//! The set of one run's outputs, which is committed as a whole or not at all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::decimal::DecimalColumn;
use super::file::{OutputContent, OutputFile, RetainedOutput, get_temporary_prefix};
use super::rows::RowBuffer;
use super::schema::Schema;
use super::sink::TableSink;
use crate::io::input::FileSnapshot;
use crate::{Error, Fault, FaultKind, Result};

/// The outputs of one run: files named `PREFIX.SUFFIX`, content in memory, or both.
///
/// Files have temporary names until [`Self::commit`], and are removed if the value is dropped before.
///
/// ```
/// use genoscore::output::{FloatFormat, Outputs, Schema};
///
/// let mut outputs = Outputs::in_memory([]);
/// let schema = Schema::default().text("ID").float(FloatFormat::SixDigits, "BETA");
/// outputs.write_rows("effects.tsv", schema, 1, |row, _| _ = row.push("rs1").push(2.0 / 3.0))?;
/// assert_eq!(*outputs.take_retained()[0].content.to_bytes()?, *b"ID\tBETA\nrs1\t0.666667\n");
/// # Ok::<(), genoscore::Error>(())
/// ```
pub struct Outputs {
    /// `None` if no file is written.
    prefix: Option<PathBuf>,
    inputs: Vec<FileSnapshot>,
    is_durable: bool,
    retains_content: bool,
    finished: Vec<OutputFile>,
    stale_paths: Vec<PathBuf>,
    /// If set, the only suffixes under which an existing file may be replaced.
    replaceable_suffixes: Option<Vec<String>>,
}

impl Outputs {
    /// Files under `prefix`, none of which may replace one of `inputs`.
    ///
    /// # Errors
    /// If `prefix` names a directory, or its directory cannot be created or written to.
    pub fn new<'a>(prefix: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        if prefix.file_name().is_none() || prefix.to_string_lossy().ends_with(std::path::is_separator) {
            let remedy = "Add a prefix for the file names, as in results/run";
            return Err(Fault::new("`out` names a directory", remedy).in_file(prefix));
        }
        let directory = get_directory(prefix);
        fs::create_dir_all(directory).map_err(Error::io("create", directory))?;
        let outputs =
            Self { prefix: Some(prefix.to_owned()), retains_content: false, ..Self::in_memory(inputs) };
        outputs.create("run.json")?;
        Ok(outputs)
    }

    /// Outputs that create no file, and are returned by [`Self::take_retained`].
    pub fn in_memory<'a>(inputs: impl IntoIterator<Item = &'a Path>) -> Self {
        let input_paths = inputs.into_iter().filter_map(|input| input.canonicalize().ok());
        Self {
            prefix: None,
            inputs: input_paths.map(FileSnapshot::new).collect(),
            is_durable: true,
            retains_content: true,
            finished: Vec::new(),
            stale_paths: Vec::new(),
            replaceable_suffixes: None,
        }
    }

    /// Also keeps each later output in memory, for [`Self::take_retained`].
    pub fn with_retained_content(self) -> Self {
        Self { retains_content: true, ..self }
    }

    /// Skips `fsync` at commit, for files that this process itself reads and removes.
    pub fn without_sync(self) -> Self {
        Self { is_durable: false, ..self }
    }

    /// The final path of the output `suffix`. It is empty if no file is written.
    pub fn path(&self, suffix: &str) -> PathBuf {
        self.prefix.as_ref().map_or_default(|prefix| prefix.with_added_extension(suffix))
    }

    /// Makes it an error to replace any existing file whose suffix is not one of `suffixes`.
    pub fn protect_existing_files(&mut self, suffixes: Vec<String>) {
        self.replaceable_suffixes = Some(suffixes);
    }

    /// The suffix and temporary path of each finished file.
    pub fn list_written(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.finished.iter().filter_map(|file| Some((&*file.suffix, file.temporary.as_ref()?.path())))
    }

    fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.iter().any(|input| input.path == path))
    }

    /// Fails with [`FaultKind::OutputConflict`] if the output `suffix` would replace an input, a directory or
    /// a protected file.
    pub fn check_replaceable(&self, suffix: &str) -> Result<()> {
        let path = self.path(suffix);
        let replaceable = self.replaceable_suffixes.as_ref();
        let is_protected = replaceable.is_some_and(|suffixes| suffixes.iter().all(|other| other != suffix));
        let fault = if path.is_dir() || self.is_input(&path) {
            Fault::new("this output would replace an input or a directory", "Choose another `out`")
        } else if is_protected && path.symlink_metadata().is_ok() {
            let problem = "the command would replace a file that it did not write";
            Fault::new(problem, "Move the file, or choose another `out`")
        } else {
            return Ok(());
        };
        Err(fault.with_kind(FaultKind::OutputConflict).in_file(&path))
    }

    /// Starts the output `suffix`. Pass it to [`Self::add`] when it is written.
    pub fn create(&self, suffix: &str) -> Result<OutputFile> {
        self.check_replaceable(suffix)?;
        let path = self.path(suffix);
        // `File::create_new` applies the umask, whereas tempfile's default mode is 0600.
        let temporary = self.prefix.as_deref().map(|prefix| {
            let mut builder = tempfile::Builder::new();
            builder.prefix(get_temporary_prefix()).suffix(".tmp");
            builder.make_in(get_directory(prefix), |path| File::create_new(path))
        });
        let temporary = temporary.transpose().map_err(Error::io("write", &path))?;
        let retained = self.retains_content.then(|| OutputContent::Bytes(Vec::new()));
        Ok(OutputFile { suffix: suffix.to_owned(), path, temporary, retained })
    }

    /// Adds a finished output to those that are committed.
    pub fn add(&mut self, file: OutputFile) {
        self.finished.push(file);
    }

    /// Schedules an earlier run's file for removal at commit, unless it is an input.
    pub fn remove(&mut self, suffix: &str) {
        let path = self.path(suffix);
        if self.prefix.is_some() && !self.is_input(&path) && !self.stale_paths.contains(&path) {
            self.stale_paths.push(path);
        }
    }

    /// Writes `content` as the whole output `suffix`.
    pub fn write(&mut self, suffix: &str, content: &[u8]) -> Result<()> {
        let mut file = self.create(suffix)?;
        file.write(content)?;
        self.add(file);
        Ok(())
    }

    /// Starts a table, which is Parquet if `suffix` ends in `.parquet` and TSV otherwise. Pass it to
    /// [`Self::add_table`] when it is written.
    pub fn create_table<'a>(&self, suffix: &str, schema: Schema) -> Result<TableSink<'a>> {
        TableSink::new(self.create(suffix)?, schema)
    }

    /// Finishes a table, and adds it to the outputs that are committed.
    pub fn add_table(&mut self, table: TableSink<'_>) -> Result<()> {
        table.finish().map(|file| self.add(file))
    }

    /// Writes a whole table on all cores. For each index below `row_count`, `write_row` pushes every cell of
    /// the row, or none to omit it.
    pub fn write_rows(
        &mut self,
        suffix: &str,
        schema: Schema,
        row_count: usize,
        write_row: impl Fn(&mut RowBuffer, usize) + Sync,
    ) -> Result<()> {
        self.write_matrix(suffix, schema, row_count, write_row, &[])
    }

    /// Like [`Self::write_rows`], with the columns of `matrix` after those of `schema`. They are formatted
    /// with SIMD, and no row may be omitted.
    pub fn write_matrix(
        &mut self,
        suffix: &str,
        schema: Schema,
        row_count: usize,
        write_row: impl Fn(&mut RowBuffer, usize) + Sync,
        matrix: &[DecimalColumn<'_>],
    ) -> Result<()> {
        let mut table = self.create_table(suffix, schema.with_matrix(matrix))?;
        table.write_rows(row_count, write_row, matrix)?;
        self.add_table(table)
    }

    /// Removes and returns the finished outputs that are kept in memory. Their files remain to be committed.
    pub fn take_retained(&mut self) -> Vec<RetainedOutput> {
        let take_output = |file: &mut OutputFile| {
            Some(RetainedOutput { suffix: file.suffix.clone(), content: file.retained.take()? })
        };
        self.finished.iter_mut().filter_map(take_output).collect()
    }

    /// Syncs every file to disk, then renames each, and then removes the stale files. Returns the final
    /// paths.
    ///
    /// # Errors
    /// If an input has changed since the outputs were created, or a file operation fails.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        self.inputs.iter().try_for_each(FileSnapshot::check_unchanged)?;
        let files: Vec<_> =
            self.finished.into_iter().filter_map(|file| Some((file.temporary?, file.path))).collect();
        if self.is_durable {
            files
                .par_iter()
                .try_for_each(|(file, path)| file.as_file().sync_all().map_err(Error::io("write", path)))?;
        }
        let mut paths = Vec::new();
        for (file, path) in files {
            file.persist(&path).map_err(|failure| Error::io("write", &path)(failure.error))?;
            paths.push(path);
        }
        for path in &self.stale_paths {
            fs::remove_file(path).map_err(Error::io("remove", path))?;
        }
        Ok(paths)
    }
}

fn get_directory(prefix: &Path) -> &Path {
    prefix.parent().filter(|directory| !directory.is_empty()).unwrap_or(Path::new("."))
}
