//! Looks up bases in a reference genome.

use std::io::{self, BufReader};
use std::path::Path;

use noodles::core::{Position, Region};
use noodles::fasta;

use super::{Input, convert_read_error};
use crate::base::variant::Chrom;
use crate::{Fault, Result};

/// Ranges that start in one window of this many bases are read by one query.
const WINDOW_BASES: u32 = 1 << 14;

/// `length` bases from the 1-based position `pos`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BaseRange {
    pub chrom: Chrom,
    pub pos: u32,
    pub length: u32,
}

/// Calls `visit` with the item and the bases, in either case, of each range that starts inside the genome.
///
/// With a .fai index only those bases are read, and otherwise the entire file.
pub fn for_each_base_range<T>(
    path: &Path,
    mut ranges: Vec<(BaseRange, T)>,
    mut visit: impl FnMut(&T, &[u8]),
) -> Result<()> {
    ranges.sort_by_key(|(range, _)| *range);
    let select_contig = |name: &[u8]| {
        let chrom = Chrom::parse(name);
        let tail = &ranges[ranges.partition_point(|(range, _)| range.chrom < chrom)..];
        &tail[..tail.partition_point(|(range, _)| range.chrom == chrom)]
    };
    let mut visit_ranges = |ranges: &[(BaseRange, T)], first_pos: u32, bases: &[u8]| {
        for (range, item) in ranges {
            let start = range.pos.checked_sub(first_pos);
            if let Some(tail @ [_, ..]) = start.and_then(|start| bases.get(start as usize..)) {
                visit(item, &tail[..tail.len().min(range.length as usize)]);
            }
        }
    };
    let describe = |error| {
        let problem = format!("the FASTA file or its index is truncated or malformed ({error})");
        Fault::new(problem, "Check the path")
    };
    let map_error = |error| convert_read_error(error, path, describe);

    if !path.with_added_extension("fai").is_file() {
        for record in fasta::io::Reader::new(BufReader::new(Input::open(path)?.into_reader())).records() {
            let record = record.map_err(map_error)?;
            visit_ranges(select_contig(record.name()), 1, record.sequence().as_ref());
        }
        return Ok(());
    }
    let builder = fasta::io::indexed_reader::Builder::default();
    let mut reader = builder.build_from_path(path).map_err(map_error)?;
    for contig in reader.index().as_ref().to_vec() {
        let contig_ranges = select_contig(contig.name());
        for window in contig_ranges.chunk_by(|(a, _), (b, _)| a.pos / WINDOW_BASES == b.pos / WINDOW_BASES) {
            let first_pos = window[0].0.pos.max(1);
            let ends = window.iter().map(|(range, _)| u64::from(range.pos) + u64::from(range.length));
            if let Some(start) = Position::new(first_pos as usize)
                && let Some(end) = Position::new(ends.max().unwrap_or(0).min(contig.length()) as usize)
                && start <= end
            {
                let record = reader.query(&Region::new(contig.name(), start..=end)).map_err(map_error)?;
                if record.sequence().len() <= end.get() - start.get() {
                    return Err(map_error(io::ErrorKind::UnexpectedEof.into()));
                }
                visit_ranges(window, first_pos, record.sequence().as_ref());
            }
        }
    }
    Ok(())
}
