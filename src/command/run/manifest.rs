//! Which command wrote each file under a prefix, and which files a run may therefore replace or remove.
//!
//! The section `outputs` of `run.json` lists the files, and each run carries over those that are unchanged.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::io::writer::Outputs;
use crate::{Fault, FaultKind, Result};

/// Outputs that are inputs of later runs, and that no rerun removes.
const NEVER_STALE: [&str; 6] = ["bed", "bim", "fam", "vcf", "vcf.gz", "partial"];

/// A table whose suffix another command uses for a table with different columns.
struct TableKind {
    suffix: &'static str,
    /// The suffix of a column name. A table is of the first kind whose marker is in its header.
    marker: &'static str,
    commands: &'static [&'static str],
}

const EVALUATIONS: &[&str] = &["evaluate", "grid", "compare", "demo"];
const TABLE_KINDS: [TableKind; 14] = [
    TableKind { suffix: "comparisons.tsv", marker: "STUDY", commands: &["roc"] },
    TableKind { suffix: "comparisons.tsv", marker: "SCORE", commands: EVALUATIONS },
    TableKind { suffix: "samples.tsv", marker: "F_MISS", commands: &["qc"] },
    TableKind { suffix: "samples.tsv", marker: "N_MISSING", commands: &["score"] },
    TableKind { suffix: "variants.tsv", marker: "HWE_P", commands: &["qc"] },
    TableKind { suffix: "variants.tsv", marker: "STUDY", commands: &["roc"] },
    TableKind { suffix: "summary.tsv", marker: "R2_DIFF", commands: &["compare", "demo"] },
    TableKind { suffix: "summary.tsv", marker: "R2_TUNED", commands: &["grid"] },
    TableKind { suffix: "metrics.tsv", marker: "STUDY", commands: &["roc"] },
    TableKind { suffix: "metrics.tsv", marker: "SCORE", commands: EVALUATIONS },
    TableKind { suffix: "roc.tsv", marker: "STUDY", commands: &["roc"] },
    TableKind { suffix: "roc.tsv", marker: "SCORE", commands: EVALUATIONS },
    TableKind { suffix: "scores.tsv", marker: "_PERCENTILE", commands: &["adjust"] },
    TableKind { suffix: "scores.tsv", marker: "IID", commands: &["score", "grid", "compare", "demo"] },
];

/// Returns the main outputs of `command` that are not in [`TABLE_KINDS`].
fn get_other_suffixes(command: &str) -> &'static [&'static str] {
    match command {
        "score" => &["match.tsv", "unmatched.tsv"],
        "qc" => &["afreq", "extract"],
        "gwas" => &["gwas.tsv"],
        "clump" => &["clumps.tsv"],
        "grid" => &["clumps.tsv", "grid.tsv", "weights.tsv"],
        "compare" | "demo" | "weights" => &["weights.tsv"],
        "simulate" => &["weights.tsv", "pheno.tsv"],
        _ => &[],
    }
}

/// Fails if a main output of `command` would replace an input, a protected file, or a table of another kind.
pub fn check_conflicts(outputs: &Outputs, command: &str) -> Result<()> {
    for suffix in get_other_suffixes(command) {
        outputs.check_replaceable(suffix)?;
    }
    for TableKind { suffix, .. } in TABLE_KINDS.iter().filter(|kind| kind.commands.contains(&command)) {
        outputs.check_replaceable(suffix)?;
        let path = outputs.path(suffix);
        let header = read_first_line(&path).unwrap_or_default();
        let has_marker =
            |kind: &&TableKind| header.trim_end().split('\t').any(|name| name.ends_with(kind.marker));
        let existing = TABLE_KINDS.iter().filter(|kind| kind.suffix == *suffix).find(has_marker);
        if let Some(existing) = existing.filter(|kind| !kind.commands.contains(&command)) {
            let problem = format!(
                "`genoscore {command}` would replace this table of `genoscore {}` by one of another kind",
                existing.commands[0]
            );
            let fault = Fault::new(problem, "Choose another `out`, or remove the file");
            return Err(fault.with_kind(FaultKind::OutputConflict).in_file(&path));
        }
    }
    Ok(())
}

fn open_regular_file(path: &Path) -> Option<impl BufRead + use<>> {
    const MAX_BYTES: u64 = 1 << 28;
    path.is_file().then(|| std::fs::File::open(path).ok())?.map(|file| BufReader::new(file.take(MAX_BYTES)))
}

fn read_first_line(path: &Path) -> Option<String> {
    open_regular_file(path)?.lines().next()?.ok()
}

#[derive(Serialize)]
struct FileRecord<'a> {
    command: &'a str,
    bytes: u64,
    modified: String,
}

fn describe_file(command: &str, path: &Path) -> Option<Value> {
    let metadata = path.symlink_metadata().ok()?;
    let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    let modified = format!("{}.{:09}", modified.as_secs(), modified.subsec_nanos());
    serde_json::to_value(FileRecord { command, bytes: metadata.len(), modified }).ok()
}

/// The files under a prefix that earlier runs wrote and that have not changed since, by suffix.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    #[serde(rename = "outputs")]
    files: Map<String, Value>,
    #[serde(rename = "command")]
    last_command: Option<String>,
}

impl Manifest {
    /// Reads the existing `run.json`. A missing or invalid one lists no files.
    pub fn read(outputs: &Outputs) -> Self {
        let reader = open_regular_file(&outputs.path("run.json"));
        let mut manifest: Self =
            reader.and_then(|reader| serde_json::from_reader(reader).ok()).unwrap_or_default();
        manifest.files.retain(|suffix, entry| {
            let command = entry["command"].as_str().unwrap_or_default();
            !suffix.contains(std::path::is_separator)
                && describe_file(command, &outputs.path(suffix)).as_ref() == Some(entry)
        });
        manifest
    }

    /// Returns the suffixes of the files that `command` wrote.
    fn list_suffixes(&self, command: &str) -> Vec<String> {
        let files = self.files.iter().filter(|(_, entry)| entry["command"] == command);
        files.map(|(suffix, _)| suffix.clone()).collect()
    }

    /// Also lists `run.json` if any command wrote it or, with `needs_own_record`, only if `command` did.
    pub fn list_replaceable(&self, command: &str, needs_own_record: bool) -> Vec<String> {
        let owns_record = self.last_command.as_ref().is_some_and(|last| !needs_own_record || last == command);
        self.list_suffixes(command).into_iter().chain(owns_record.then(|| "run.json".to_owned())).collect()
    }

    /// Returns the new section. `removes_stale` removes the earlier files of `command` that it did not rewrite.
    pub fn update(mut self, outputs: &mut Outputs, command: &str, removes_stale: bool) -> Map<String, Value> {
        let written: Map<_, _> = (outputs.list_written())
            .filter_map(|(suffix, temporary_path)| {
                Some((suffix.to_owned(), describe_file(command, temporary_path)?))
            })
            .collect();
        for suffix in self.list_suffixes(command) {
            if removes_stale && !written.contains_key(&suffix) && !NEVER_STALE.contains(&&*suffix) {
                outputs.remove(&suffix);
                self.files.remove(&suffix);
            }
        }
        self.files.extend(written);
        self.files
    }
}
