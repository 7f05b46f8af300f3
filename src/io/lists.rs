//! Rules shared by the lists of the options `keep`, `remove`, `extract`, `exclude` and `read_freq`.

use std::path::Path;

use crate::{Context, Fault, FaultKind, Result};

/// Whether `id` starts with `rs`, in either case, and a digit.
pub fn is_rsid(id: &[u8]) -> bool {
    matches!(id, [b'r' | b'R', b's' | b'S', b'0'..=b'9', ..])
}

/// The number of entries of one list that matched.
pub struct ListMatches<'a> {
    pub option: &'static str,
    pub path: &'a Path,
    pub entry_count: usize,
    pub matched_count: usize,
}

impl ListMatches<'_> {
    /// Reports the counts as a note. If no entry matched `target`, the report is a warning, or an error if
    /// `find_mismatch` describes a difference in ID style.
    pub fn report_counts(
        &self,
        target: &str,
        find_mismatch: impl FnOnce() -> Option<String>,
        remedy: &str,
        context: &Context<'_>,
    ) -> Result<()> {
        let Self { option, path, entry_count, matched_count } = *self;
        let message =
            format!("{option} {}: {matched_count} of {entry_count} entries match {target}.", path.display());
        if matched_count > 0 || entry_count == 0 {
            context.observer.note(&message);
        } else if let Some(mismatch) = find_mismatch() {
            let problem = format!("none of the {entry_count} entries of {option} matches, but {mismatch}");
            return Err(Fault::new(problem, remedy).with_kind(FaultKind::IdMismatch).in_file(path));
        } else {
            context.observer.warn(&message);
        }
        Ok(())
    }
}
