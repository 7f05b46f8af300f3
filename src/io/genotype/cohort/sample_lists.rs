//! Reports how many entries of a `keep` or `remove` file match the cohort.

use std::path::PathBuf;

use foldhash::HashMap;

use super::sample_naming::list_joined_ids;
use crate::base::error::quote_text;
use crate::base::sample::Samples;
use crate::io::lists::ListMatches;
use crate::{Context, Result};

/// One file of samples to keep or remove.
#[derive(Clone, Debug)]
pub struct SampleListFile {
    /// The name of the option in messages, in backticks.
    pub option: &'static str,
    /// The path in messages.
    pub path: PathBuf,
    /// The entries of the file.
    pub samples: Samples,
}

impl SampleListFile {
    /// Reports the number of entries in any of `lists`. Fails if none is, but one would be in another ID style.
    pub(super) fn report_matches(&self, lists: &[&Samples], context: &Context<'_>) -> Result<()> {
        let entry_count = self.samples.len();
        let mut is_matched = vec![false; entry_count];
        for samples in lists {
            let indices = self.samples.find_indices_in(samples).map_err(|fault| fault.in_file(&self.path))?;
            for (flag, index) in is_matched.iter_mut().zip(indices) {
                *flag |= index.is_some();
            }
        }
        let matched_count = is_matched.iter().filter(|&&flag| flag).count();
        let matches = ListMatches { option: self.option, path: &self.path, entry_count, matched_count };
        let find_mismatch = || lists.iter().find_map(|samples| self.find_id_style_mismatch(samples));
        let remedy = "Write the cohort's FID and IID, or its IID alone, on each line";
        matches.report_counts("the cohort's samples", find_mismatch, remedy, context)
    }

    /// Describes an entry that names a sample of `cohort` in another ID style or column.
    fn find_id_style_mismatch(&self, cohort: &Samples) -> Option<String> {
        let mut by_spelling = HashMap::default();
        for sample in cohort.iter() {
            by_spelling.extend(list_joined_ids(sample).map(|id| (normalize_id(&id), sample.iid)));
            by_spelling.insert(normalize_id(sample.iid), sample.iid);
        }
        let by_fid: HashMap<_, _> = cohort.iter().map(|sample| (sample.fid, sample.iid)).collect();
        self.samples.iter().find_map(|entry| {
            // A known family with an unknown IID is a relative who was not genotyped.
            let is_relative = by_fid.get(entry.fid).is_some_and(|&iid| iid != entry.fid) || entry.fid == b"0";
            let columns = [entry.iid, if is_relative { &[] } else { entry.fid }];
            let tokens = columns.into_iter().flat_map(|column| column.split(|&byte| byte == b' '));
            let joined = list_joined_ids(entry);
            let mut spellings = columns.into_iter().chain(tokens).chain(joined.iter().map(Vec::as_slice));
            let iid = spellings
                .find_map(|id| by_spelling.get(&normalize_id(id)).filter(|_| !id.is_empty()))
                .or_else(|| by_fid.get(entry.iid).filter(|_| entry.fid.is_empty()))?;
            let text = quote_text([entry.fid, entry.iid].join(&b' ').trim_ascii());
            Some(format!("{text} appears to be the sample with IID {}", quote_text(iid)))
        })
    }
}

/// Removes the differences that spreadsheets introduce: case, leading zeros and a decimal `.0`.
fn normalize_id(id: &[u8]) -> Vec<u8> {
    let id = id.strip_suffix(b".0").unwrap_or(id);
    id[id.iter().take_while(|&&byte| byte == b'0').count()..].to_ascii_lowercase()
}
