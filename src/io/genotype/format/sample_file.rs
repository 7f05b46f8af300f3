//! Files that list a genotype file's samples in its order: .fam, .psam and Oxford .sample.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use crate::base::sample::{Sample, Samples, Sex};
use crate::io::table::{Header, Row, TableInput, TableReader};
use crate::numeric::kernel::Carrier;
use crate::{Context, Error, Fault, Result};

/// Far above any real cohort, but low enough that a corrupt sample count cannot exhaust memory.
const MAX_SAMPLES: usize = 1 << 26;
const _: () = assert!(MAX_SAMPLES < Carrier::MAX_SAMPLES);

/// Reads sample files. Each chromosome usually has a copy of the same file, which is parsed only once.
#[derive(Default)]
pub struct SampleFileCache {
    /// The suffix and content of the last regular file. `content` is `None` after any other input.
    suffix: Option<OsString>,
    content: Option<Vec<u8>>,
    samples: Arc<Samples>,
}

impl SampleFileCache {
    pub fn read(&mut self, input: &TableInput, context: &Context<'_>) -> Result<Arc<Samples>> {
        let file = input.as_file().filter(|path| path.is_file());
        let content = file.map(|path| std::fs::read(path).map_err(Error::io("open", path))).transpose()?;
        let suffix = input.path().extension().map(OsString::from);
        if content.is_none() || content != self.content || suffix != self.suffix {
            *self = Self { suffix, content, samples: Arc::new(read_samples(input, context)?) };
        }
        Ok(self.samples.clone())
    }
}

fn read_samples(input: &TableInput, context: &Context<'_>) -> Result<Samples> {
    let path = input.path();
    // In a .fam file, `id1` is a family ID, not a column name.
    let is_fam = path.extension().is_some_and(|suffix| suffix == "fam");
    let is_oxford = |header: &Header| !is_fam && header.has_key(0, "id id1") && !header.has_key(1, "id id1");
    let is_header = |header: &Header| {
        (header.has_key(0, "fid") && header.has_key(1, "iid"))
            || (header.has_key(0, "iid") && (header.is_comment() || !is_fam))
            || is_oxford(header)
    };
    let mut table = TableReader::open(input, context.level, is_header)?;
    table.split_at_whitespace()?;
    // Skipping a sample as a comment would shift the genotypes of all later samples.
    if table.header().is_none() && !table.preamble.is_empty() {
        let remedy = "Remove it if it is a comment, or else rename the sample";
        return Err(Fault::new("the line starts with #", remedy).at_line(path, 1));
    }
    let (iid, sex) = match table.header() {
        Some(header) => (usize::from(header.has_key(1, "iid id2")), header.find_column("sex gender")),
        None => (usize::from(table.column_count() > 1), Some(4)),
    };
    let has_types = table.header().is_some_and(is_oxford);
    if table.header().is_some_and(Header::is_comment) {
        table.allow_extra_fields();
    }

    let mut samples = Samples::default();
    let parse = |batch: &mut Samples, row: &Row<'_>| {
        if row.get(iid).is_empty() {
            return Err(Fault::new("the row has no IID", "Use the same columns in every row"));
        }
        let fid = if iid == 1 { row.get(0) } else { b"" };
        batch.push(Sample { fid, iid: row.get(iid), sex: Sex::parse(row.get_text(sex)) });
        Ok(())
    };
    table.read_rows(parse, |batch, _| {
        samples.append(&batch);
        Ok(())
    })?;
    table.check_last_row_is_full()?;
    // An Oxford file's second line gives each column's type, which for an ID is 0.
    if has_types && samples.iter().next().is_some_and(|first| first.iid == b"0") {
        samples = samples.iter().skip(1).collect();
    }
    check_sample_count(samples.len(), path)?;
    samples.check_unique().map_err(|fault| fault.in_file(path))?;
    Ok(samples)
}

pub fn check_sample_count(sample_count: usize, path: &Path) -> Result<()> {
    let problem = || format!("the file declares {sample_count} samples, but the limit is {MAX_SAMPLES}");
    (sample_count <= MAX_SAMPLES)
        .ok_or_else(|| Fault::new(problem(), "Check that it is not corrupt").in_file(path))
}
