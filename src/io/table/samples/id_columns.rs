//! Detects the columns of sample IDs, and reads sample lists.

use crate::base::sample::{Sample, Samples, Sex};
use crate::io::table::reader::{Header, Row, TableInput, TableReader};
use crate::{Context, Result};

#[derive(Clone, Copy, Debug)]
pub struct IdColumns {
    pub fid: Option<usize>,
    pub iid: usize,
}

fn find_iid(header: &Header) -> Option<usize> {
    // `ID_2` is the IID only after `ID_1`, because samples are often named id1, id2 and so on.
    let is_sample_file = header.has_key(0, "id1") && header.has_key(1, "id2");
    // A line with a number is a row, unless it starts as the header of a table of numbered fields does.
    let has_number = (0..header.len()).any(|column| header.get_name(column).parse::<f64>().is_ok());
    let is_row = has_number && !header.has_key(0, "id eid sampleid");
    let alias = header.find_column("individualid sampleid sample eid subjectid participantid personid id");
    header.find_column("iid").or(is_sample_file.then_some(1)).or(alias.filter(|_| !is_row))
}

impl IdColumns {
    pub fn is_header(header: &Header) -> bool {
        find_iid(header).is_some()
    }

    /// Without a header, follows PLINK: FID and IID, or only IID in a table of one column.
    pub fn detect(reader: &TableReader) -> Self {
        match reader.header().and_then(|header| Some((header, find_iid(header)?))) {
            Some((header, iid)) => Self { fid: header.find_column("fid id1 familyid"), iid },
            None if reader.column_count() > 1 => Self { fid: Some(0), iid: 1 },
            None => Self { fid: None, iid: 0 },
        }
    }

    /// A row with only one ID has no FID.
    pub fn parse_sample<'a>(&self, row: &Row<'a>) -> Sample<'a> {
        let fid = self.fid.map_or_default(|column| row.get(column));
        match row.get(self.iid) {
            [] => Sample { fid: &[], iid: fid, sex: Sex::Unknown },
            iid => Sample { fid, iid, sex: Sex::Unknown },
        }
    }
}

/// Reads a list of samples: FID and IID, or only IID, with or without a header.
pub fn read_sample_list(input: impl Into<TableInput>, context: &Context<'_>) -> Result<Samples> {
    let mut reader = TableReader::open(input, context.level, IdColumns::is_header)?;
    reader.split_at_whitespace()?;
    let columns = IdColumns::detect(&reader);
    let add_row = |batch: &mut Samples, row: &Row<'_>| {
        batch.push(columns.parse_sample(row));
        Ok(())
    };
    let mut samples = Samples::default();
    reader.read_rows(add_row, |batch, _| {
        samples.append(&batch);
        Ok(())
    })?;
    Ok(samples)
}
