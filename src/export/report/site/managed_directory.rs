//! A user's directory in which only files that genoscore wrote are ever replaced or removed.
//!
//! A manifest lists each such file with its length and checksum. A file that has been modified since no
//! longer matches its entry, and is treated as the user's.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::TempDir;

use crate::base::parallel::lock;
use crate::{Error, Fault, FaultKind, Result};

const MANIFEST_NAME: &str = ".genoscore-site";
const MANIFEST_HEADER: &str = "# The files that genoscore wrote here, and may replace.\n";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ManifestEntry {
    name: String,
    /// The length and CRC-32 of the content.
    fingerprint: String,
}

impl ManifestEntry {
    fn new(name: &str, content: &[u8]) -> Self {
        let mut checksum = flate2::Crc::new();
        checksum.update(content);
        Self { name: name.to_owned(), fingerprint: format!("{}:{:08x}", content.len(), checksum.sum()) }
    }

    /// Ignores a name that could refer to a file outside the directory.
    fn parse(line: &str) -> Option<Self> {
        let (name, fingerprint) = line.split_once('\t')?;
        let is_safe = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte));
        is_safe.then(|| Self { name: name.to_owned(), fingerprint: fingerprint.to_owned() })
    }
}

pub struct ManagedDirectory {
    path: PathBuf,
    previous_entries: BTreeSet<ManifestEntry>,
    staging_directory: TempDir,
    staged_entries: Mutex<BTreeSet<ManifestEntry>>,
}

fn build_conflict_error(path: &Path) -> Error {
    let problem =
        "the site would replace this file, which genoscore did not write or which has been modified";
    let fault = Fault::new(problem, "Move the file, or choose another directory for `site`");
    fault.with_kind(FaultKind::OutputConflict).in_file(path)
}

fn read_manifest(path: &Path) -> Result<BTreeSet<ManifestEntry>> {
    let text = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeSet::new()),
        Ok(metadata) if metadata.is_file() => fs::read_to_string(path).map_err(Error::io("read", path))?,
        _ => return Err(build_conflict_error(path)),
    };
    let entries = text.strip_prefix(MANIFEST_HEADER).ok_or_else(|| build_conflict_error(path))?;
    Ok(entries.lines().filter_map(ManifestEntry::parse).collect())
}

impl ManagedDirectory {
    pub fn open(path: &Path) -> Result<Self> {
        fs::create_dir_all(path).map_err(Error::io("create", path))?;
        Ok(Self {
            path: path.to_owned(),
            previous_entries: read_manifest(&path.join(MANIFEST_NAME))?,
            staging_directory: TempDir::with_prefix_in(".genoscore-", path)
                .map_err(Error::io("write", path))?,
            staged_entries: Mutex::default(),
        })
    }

    /// Whether `name` is a regular file that matches an entry of the manifest.
    fn is_managed(&self, name: &str) -> bool {
        let path = self.path.join(name);
        let first_possible = ManifestEntry { name: name.to_owned(), fingerprint: String::new() };
        self.previous_entries.range(first_possible..).next().is_some_and(|entry| entry.name == name)
            && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
            && fs::read(path)
                .is_ok_and(|content| self.previous_entries.contains(&ManifestEntry::new(name, &content)))
    }

    /// Fails if `name` exists and is not a managed file.
    pub fn check_replaceable(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        let is_absent = path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        (is_absent || self.is_managed(name)).ok_or_else(|| build_conflict_error(&path))
    }

    /// Writes a file to the staging directory.
    pub fn stage_file(&self, name: &str, content: &[u8]) -> Result<()> {
        let staged_path = self.staging_directory.path().join(name);
        fs::write(staged_path, content).map_err(Error::io("write", &self.path.join(name)))?;
        lock(&self.staged_entries).insert(ManifestEntry::new(name, content));
        Ok(())
    }

    /// Publishes the staged files and removes the other managed files. If a name conflicts, nothing is
    /// changed.
    pub fn commit(self) -> Result<PathBuf> {
        let staged = std::mem::take(&mut *lock(&self.staged_entries));
        let names: BTreeSet<&String> = staged.iter().map(|entry| &entry.name).collect();
        names.iter().try_for_each(|name| self.check_replaceable(name))?;
        // If the process is killed after this, the manifest covers both the old and the new files.
        self.write_manifest(self.previous_entries.union(&staged))?;
        names.iter().try_for_each(|name| self.publish_file(name))?;
        for ManifestEntry { name, .. } in &self.previous_entries {
            if !names.contains(name) && self.is_managed(name) {
                let path = self.path.join(name);
                fs::remove_file(&path).map_err(Error::io("remove", &path))?;
            }
        }
        self.write_manifest(staged.iter())?;
        Ok(self.path)
    }

    fn publish_file(&self, name: &str) -> Result<()> {
        let path = self.path.join(name);
        fs::rename(self.staging_directory.path().join(name), &path).map_err(Error::io("write", &path))
    }

    fn write_manifest<'a>(&self, entries: impl Iterator<Item = &'a ManifestEntry>) -> Result<()> {
        let mut text = MANIFEST_HEADER.to_owned();
        text.extend(entries.map(|entry| format!("{}\t{}\n", entry.name, entry.fingerprint)));
        let staged_path = self.staging_directory.path().join(MANIFEST_NAME);
        fs::write(staged_path, text).map_err(Error::io("write", &self.path))?;
        self.publish_file(MANIFEST_NAME)
    }
}
