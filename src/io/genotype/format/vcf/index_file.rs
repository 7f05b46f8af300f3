//! The parts of a .tbi or .csi file that seeking needs (the tabix and CSIv1 specifications).
//!
//! The noodles readers are not used: they allocate for as many bins as a file declares, and keep every chunk.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;
use noodles::bgzf::{VirtualPosition, io::Reader};
use noodles::core::Position;
use noodles::csi::binning_index::index::reference_sequence::Index as Offsets;
use noodles::csi::binning_index::index::reference_sequence::index::{BinnedIndex, LinearIndex};

use crate::io::genotype::format::byte_reader::ByteReader;

const MAX_DECOMPRESSED_BYTES: u64 = 1 << 27;
const CHUNK_BYTES: usize = 16;
/// The size of the fields of a tabix header that precede its names.
const COLUMNS_BYTES: usize = 24;

pub struct IndexFile {
    /// The base-2 logarithm of the width of the smallest bins.
    pub min_shift: u8,
    depth: u8,
    /// The contigs that have records.
    pub contigs: Vec<ContigIndex>,
}

pub struct ContigIndex {
    pub id: u32,
    /// `None` in the index of a BCF.
    pub name: Option<Vec<u8>>,
    pub start: VirtualPosition,
    pub end: VirtualPosition,
    pub record_count: u64,
    offsets: Box<dyn Offsets>,
}

fn read_offset(reader: &mut ByteReader<'_>) -> Option<VirtualPosition> {
    Some((reader.read_uint(8)? as u64).into())
}

fn read_names<'a>(reader: &mut ByteReader<'a>) -> Option<&'a [u8]> {
    reader.read_bytes(COLUMNS_BYTES).and_then(|_| reader.read_length_prefixed(4))
}

impl IndexFile {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut content = Vec::new();
        Reader::new(File::open(path)?).take(MAX_DECOMPRESSED_BYTES).read_to_end(&mut content)?;
        let problem = "it is truncated, corrupt, too large or without record counts";
        Self::parse(ByteReader(&content)).ok_or_else(|| io::Error::other(problem))
    }

    fn parse(mut reader: ByteReader<'_>) -> Option<Self> {
        let is_csi =
            reader.read_bytes(4).filter(|&magic| magic == b"CSI\x01" || magic == b"TBI\x01")?[0] == b'C';
        let min_shift = if is_csi { reader.read_uint(4).filter(|&shift| shift < 32)? as u8 } else { 14 };
        let depth = if is_csi { reader.read_uint(4).filter(|&depth| depth < 10)? as u8 } else { 5 };
        let csi_names =
            if is_csi { read_names(&mut ByteReader(reader.read_length_prefixed(4)?)) } else { None };
        let contig_count = reader.read_uint(4)? as u32;
        let names = if is_csi { csi_names } else { Some(read_names(&mut reader)?) };
        let mut names = names.into_iter().flat_map(|names| names.split_str("\0"));
        // The pseudo-bin after the last real one summarizes the contig.
        let summary_bin = (8 << (3 * depth)) / 7 + 1;
        let mut contigs = Vec::new();
        for id in 0..contig_count {
            let name = names.next().map(Vec::from);
            let mut binned = BinnedIndex::default();
            let mut summary = ByteReader(&[]);
            let mut has_records = false;
            for _ in 0..reader.read_uint(4)? {
                let bin = reader.read_uint(4)?;
                let min_offset = if is_csi { Some(read_offset(&mut reader)?) } else { None };
                let chunks = reader.read_uint(4).and_then(|count| reader.read_bytes(count * CHUNK_BYTES))?;
                if bin == summary_bin {
                    summary = ByteReader(chunks);
                } else {
                    has_records = true;
                    binned.extend(min_offset.map(|offset| (bin, offset)));
                }
            }
            let offsets: Box<dyn Offsets> = if is_csi {
                Box::new(binned)
            } else {
                let windows = (0..reader.read_uint(4)?).map(|_| read_offset(&mut reader));
                Box::new(windows.collect::<Option<LinearIndex>>()?)
            };
            if has_records {
                let start = read_offset(&mut summary)?;
                let end = read_offset(&mut summary)?;
                let record_count = summary.read_uint(8)? as u64;
                contigs.push(ContigIndex { id, name, start, end, record_count, offsets });
            }
        }
        Some(Self { min_shift, depth, contigs })
    }

    /// Returns an offset before which no record overlaps `pos`, or `None` if `pos` is beyond the last bin.
    pub fn get_min_offset(&self, contig: &ContigIndex, pos: usize) -> Option<VirtualPosition> {
        let pos = Position::new(pos.max(1)).filter(|_| pos < 1 << (self.min_shift + 3 * self.depth))?;
        Some(contig.offsets.min_offset(self.min_shift, self.depth, pos))
    }
}
