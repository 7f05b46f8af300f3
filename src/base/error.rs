//! Errors that name the file, the line, the cause and the remedy.

use std::io;
use std::path::{Path, PathBuf};

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The reason for which a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused to open, read or write a file.
    #[error("cannot {action} {}: {source}. Check the path, its permissions and the free space", path.display())]
    Io {
        /// The operation that failed, such as `open`, `read` or `write`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// A file's content is invalid.
    #[error("{}{}: {fault}", path.display(), line.map_or_default(|line| format!(", line {line}")))]
    Input {
        /// The file.
        path: PathBuf,
        /// The line number, counted from 1, if the file is text.
        line: Option<u64>,
        /// The problem and its remedy.
        fault: Fault,
    },
    /// Each input is valid, but their combination is not.
    #[error(transparent)]
    Run(#[from] Fault),
    /// [`Context::is_cancelled`](crate::Context::is_cancelled) returned `true`.
    #[error("the run was cancelled")]
    Cancelled,
}

impl Error {
    /// The kind of fault, if the input caused the error.
    pub fn kind(&self) -> Option<FaultKind> {
        match self {
            Self::Input { fault, .. } | Self::Run(fault) => Some(fault.kind),
            _ => None,
        }
    }

    /// Attaches `path` to a fault that has no path yet.
    pub fn in_file(self, path: &Path) -> Self {
        match self {
            Self::Run(fault) => fault.in_file(path),
            other => other,
        }
    }

    /// Returns a function that wraps an I/O error with `action` and `path`.
    pub fn io<'a>(action: &'static str, path: &'a Path) -> impl Fn(io::Error) -> Self + Copy + 'a {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }
}

/// The cause of a [`Fault`], for callers that handle causes differently. The wording of a fault may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// A malformed value, file or option, or any cause that has no kind of its own.
    InvalidInput,
    /// A file ends before its content does.
    Truncated,
    /// The input has several interpretations that give different results.
    AmbiguousInput,
    /// Effects are odds ratios where logarithms are expected, or the reverse, or a mixture.
    EffectScale,
    /// Positions are in different genome builds.
    BuildMismatch,
    /// The effect allele appears to be the other allele.
    SwappedAlleles,
    /// Too few rows, or too little of their weight, match the genotypes.
    LowCoverage,
    /// A chromosome that has weights is absent from the genotypes, or matches nothing.
    MissingChromosome,
    /// Two lists of samples or variants do not agree.
    IdMismatch,
    /// A VCF lists only the genotypes that differ from the reference.
    VariantsOnly,
    /// The GWAS included the cohort's samples.
    SampleOverlap,
    /// The score is negatively correlated with the phenotype.
    ReversedScore,
    /// A requested method did not run.
    MethodFailed,
    /// An output would replace a file that must be kept.
    OutputConflict,
}

/// A problem and its remedy, without a file or line.
///
/// Both texts name an option by its identifier in backticks, such as `` `min_overlap` ``.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}. {remedy}")]
pub struct Fault {
    /// The cause.
    pub kind: FaultKind,
    /// The description of the problem.
    pub problem: String,
    /// The action that resolves it.
    pub remedy: String,
}

impl Fault {
    /// Creates a fault of kind [`FaultKind::InvalidInput`]. Neither text ends in a period.
    #[cold]
    pub fn new(problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { kind: FaultKind::InvalidInput, problem: problem.into(), remedy: remedy.into() }
    }

    /// Sets the cause.
    pub fn with_kind(self, kind: FaultKind) -> Self {
        Self { kind, ..self }
    }

    /// Prefixes the problem with the record's position, for binary files that have no line numbers.
    pub(crate) fn at_locus(self, contig: &[u8], pos: u32) -> Self {
        Self { problem: format!("at {}:{pos}, {}", contig.escape_ascii(), self.problem), ..self }
    }

    /// Attaches the file's path.
    pub fn in_file(self, path: &Path) -> Error {
        Error::Input { path: path.to_owned(), line: None, fault: self }
    }

    /// Attaches the file's path and a line number, counted from 1.
    pub fn at_line(self, path: &Path, line: u64) -> Error {
        Error::Input { path: path.to_owned(), line: Some(line), fault: self }
    }
}

/// Quotes, escapes and truncates text from an input, for use in a message.
pub(crate) fn quote_text(text: &[u8]) -> String {
    const MAX_BYTES: usize = 60;
    let prefix = String::from_utf8_lossy(&text[..text.len().min(MAX_BYTES)]);
    // A backtick would be read as the start of an option's name.
    let escaped = prefix.escape_debug().to_string().replace('`', "\\x60");
    format!("'{escaped}{}'", if text.len() > MAX_BYTES { "..." } else { "" })
}

/// Joins `names` with commas, truncated for use in a message.
pub(crate) fn join_names(names: impl ExactSizeIterator<Item = String>) -> String {
    const MAX_NAMES: usize = 40;
    let ellipsis = if names.len() > MAX_NAMES { ", ..." } else { "" };
    names.take(MAX_NAMES).collect::<Vec<_>>().join(", ") + ellipsis
}
