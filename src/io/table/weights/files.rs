//! Finds weights files in directories and path lists, reads them in parallel, and makes their score names unique.

use std::io::Read;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use rayon::iter::Either;
use rayon::prelude::*;

use super::Weights;
use super::columns::WeightColumnNames;
use crate::io::input::{Input, LineReader};
use crate::io::liftover::Chain;
use crate::io::table::reader::{TableInput, get_file_stem};
use crate::{Context, Error, Fault, Result};

/// The extensions of the files that accompany weights in a download.
const IGNORED_EXTENSIONS: [&str; 11] =
    ["md5", "tbi", "csi", "json", "yaml", "yml", "log", "md", "html", "pdf", "xlsx"];
const MAX_PATH_BYTES: usize = 1 << 12;

/// A weights file that could not be read.
#[derive(Debug)]
#[non_exhaustive]
pub struct UnreadableFile {
    /// The path of the table.
    pub path: PathBuf,
    /// The name that its score would have.
    pub name: String,
    /// The cause.
    pub error: Error,
}

impl Weights {
    /// Replaces each directory by its files, and each path list by its entries.
    pub fn expand_paths(inputs: &[impl Into<TableInput> + Clone]) -> Result<Vec<TableInput>> {
        let mut expanded = Vec::new();
        for input in inputs.iter().cloned().map(Into::<TableInput>::into) {
            match input.as_file() {
                Some(path) if path.is_dir() => {
                    expanded.extend(list_directory(path)?.into_iter().map(TableInput::Path))
                }
                Some(path) if is_path_list(path) => append_path_list(path, &mut expanded)?,
                _ => expanded.push(input),
            }
        }
        Ok(expanded)
    }

    /// As [`Self::read_all`], but lifts the positions through `chain`, and returns the unreadable tables separately.
    pub fn read_each(
        inputs: &[impl Into<TableInput> + Clone],
        names: &WeightColumnNames,
        chain: Option<&Chain>,
        context: &Context<'_>,
    ) -> (Vec<Self>, Vec<UnreadableFile>) {
        let inputs: Vec<TableInput> = inputs.iter().cloned().map(Into::into).collect();
        let (mut files, unreadable): (Vec<_>, _) = inputs.par_iter().partition_map(|input| {
            let path = input.path();
            match Self::read_lifted(input, names, chain, context) {
                Ok(file) => Either::Left(file),
                Err(error) => {
                    Either::Right(UnreadableFile { path: path.into(), name: get_file_stem(path), error })
                }
            }
        });
        deduplicate_names(&mut files);
        (files, unreadable)
    }

    /// Reads files in parallel, detecting the columns that `names` does not specify. All scores get distinct names.
    ///
    /// ```
    /// use genoscore::table::{WeightColumnNames, Weights};
    ///
    /// let paths = ["examples/cohort.weights.tsv".into()];
    /// let files = Weights::read_all(&paths, &WeightColumnNames::default(), &Default::default())?;
    /// assert_eq!(files[0].scores[0].weights.len(), files[0].rows.len());
    /// # Ok::<(), genoscore::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// That of the first file that fails: [`Error::Io`] if it cannot be read, and [`Error::Input`] if it is
    /// malformed or truncated, concatenates several scores, or has an ambiguous effect allele or scale.
    pub fn read_all(
        paths: &[PathBuf],
        names: &WeightColumnNames,
        context: &Context<'_>,
    ) -> Result<Vec<Self>> {
        let (files, unreadable) = Self::read_each(paths, names, None, context);
        unreadable.into_iter().next().map_or(Ok(files), |first| Err(first.error))
    }
}

fn list_directory(directory: &Path) -> Result<Vec<PathBuf>> {
    let map_error = Error::io("read", directory);
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(directory).map_err(map_error)? {
        let path = entry.map_err(map_error)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_ignored =
            name.rsplit_once('.').is_some_and(|(_, suffix)| IGNORED_EXTENSIONS.contains(&suffix));
        if !(is_ignored || name.starts_with('.') || name.starts_with("readme") || path.is_dir()) {
            paths.push(path);
        }
    }
    if paths.is_empty() {
        let remedy = "Specify the directory that contains them directly";
        return Err(Fault::new("the directory has no weights files", remedy).in_file(directory));
    }
    paths.sort();
    Ok(paths)
}

/// The path on a `line` of a path list: relative to the list's directory if it exists there, and otherwise as written.
fn parse_list_entry(list: &Path, line: &[u8]) -> Option<PathBuf> {
    let line = line.trim_start_with(|c| c == '\u{feff}').trim_ascii();
    let path = line.to_path().ok().filter(|_| !matches!(line, [] | [b'#', ..]))?;
    let sibling = list.with_file_name(path);
    Some(if sibling.exists() { sibling } else { path.to_owned() })
}

/// Whether one of the first lines names a file, which no row of a table does. A pipe is not inspected, since that would
/// consume it.
fn is_path_list(path: &Path) -> bool {
    let mut head = Vec::new();
    let mut read_head = || std::fs::File::open(path)?.take(MAX_PATH_BYTES as u64).read_to_end(&mut head);
    path.is_file()
        && read_head().is_ok()
        && head.lines().filter_map(|line| parse_list_entry(path, line)).take(5).any(|entry| entry.is_file())
}

fn append_path_list(list: &Path, inputs: &mut Vec<TableInput>) -> Result<()> {
    let mut lines = LineReader::new(Input::open_text(list)?, MAX_PATH_BYTES)?;
    while let Some(line) = lines.next_line()? {
        inputs.extend(parse_list_entry(list, line).map(TableInput::Path));
    }
    Ok(())
}

/// Prefixes each duplicate name with its file name and, if it is still a duplicate, appends a number.
fn deduplicate_names(files: &mut [Weights]) {
    let mut used_names = HashSet::from_iter(["FID", "IID"].map(String::from));
    let mut name_counts: HashMap<String, usize> = HashMap::default();
    for name in files.iter().flat_map(|file| &file.scores).map(|score| &score.name).chain(&used_names) {
        *name_counts.entry(name.clone()).or_default() += 1;
    }
    for file in files {
        let stem = get_file_stem(&file.path);
        for score in &mut file.scores {
            if name_counts[&score.name] > 1 && score.name != stem {
                score.name = format!("{stem}_{}", score.name);
            }
            let base_name = score.name.clone();
            let mut number = 1;
            while !used_names.insert(score.name.clone()) {
                number += 1;
                score.name = format!("{base_name}_{number}");
            }
        }
    }
}
