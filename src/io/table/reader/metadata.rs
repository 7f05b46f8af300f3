//! Metadata in comment lines, such as `#pgs_id=PGS000001` or `# Trait: height`.

use bstr::ByteSlice;

use super::header::Header;
use crate::base::error::quote_text;
use crate::{Fault, FaultKind};

/// The metadata keys that identify a score.
pub const SCORE_ID_KEYS: &str = "pgsid omicspredid";

/// Returns the value in `line`, if its key is one of `keys`.
pub fn parse_metadata(line: &[u8], keys: &str) -> Option<String> {
    let (key, value) = line.split_at(line.find_byteset(b"=:\t")?);
    let value = value[1..].to_str_lossy();
    let value = value.trim_matches(|c: char| c.is_whitespace() || ",;\"".contains(c));
    (Header::new(&[key]).has_key(0, keys) && !value.is_empty()).then(|| value.to_owned())
}

/// Fails if `comment` declares a score ID other than `expected`.
pub fn check_score_id(comment: &[u8], expected: &str) -> Result<(), Fault> {
    match parse_metadata(comment, SCORE_ID_KEYS) {
        Some(id) if id != expected => {
            Err(second_score_fault(&format!("{} starts here", quote_text(id.as_bytes()))))
        }
        _ => Ok(()),
    }
}

pub fn second_score_fault(evidence: &str) -> Fault {
    let problem = format!("the file concatenates several scores: {evidence}");
    let remedy = "Write each score to a separate file, and pass them all to `weights`";
    Fault::new(problem, remedy).with_kind(FaultKind::AmbiguousInput)
}
