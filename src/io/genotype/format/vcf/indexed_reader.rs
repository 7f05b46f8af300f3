//! Reads only the records near the requested sites, through a .tbi or .csi index.
//!
//! An index resolves 16 kilobases at best, which may be thousands of records. So from the offset that it gives,
//! the file's BGZF blocks are bisected by the position of the first record in each.

use std::io::{self, BufRead, Cursor, Read};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use noodles::bgzf::VirtualPosition;

use super::chunk_builder::ChunkBuilder;
use super::header::VcfHeader;
use super::index_file::{ContigIndex, IndexFile};
use super::parser::RecordParser;
use super::records::ParsedRecords;
use super::{bcf, text};
use crate::base::parallel::map_in_order;
use crate::base::variant::Chrom;
use crate::io::genotype::format::{STALE_INDEX, STALE_INDEX_REMEDY, describe_unused_index};
use crate::io::genotype::source::SkippedVariants;
use crate::io::genotype::{INDEX_MARGIN, RequestedSites};
use crate::io::input::{bgzf, map_file, map_read_error};
use crate::{Fault, Result};

/// Sites closer than this many bases share a region, up to `MAX_REGION_SITES` of them.
const MAX_SITE_GAP: u32 = 2 * INDEX_MARGIN;
const MAX_REGION_SITES: usize = 64;
const MIN_REGIONS_PER_READ: usize = 16;
/// The approximate number of BGZF blocks that reading a region decompresses.
const BLOCKS_PER_REGION: u64 = 3;

type BgzfReader<'a> = noodles::bgzf::io::Reader<Cursor<&'a [u8]>>;

/// The positions from `first` to `last` on `chrom`, and the part of the file that has their records.
struct QueryRegion {
    chrom: Chrom,
    first: u32,
    last: u32,
    /// No record before this offset overlaps the region.
    start: VirtualPosition,
    /// The file offset at which bisection ends.
    end_offset: usize,
}

pub struct IndexedReader {
    path: PathBuf,
    map: Mmap,
    regions: Vec<QueryRegion>,
    next_region: usize,
    /// The records that no region so far has returned.
    pub skipped: SkippedVariants,
}

impl IndexedReader {
    /// Returns `None` if there is no index or a scan is faster. An unusable index also adds the reason to `notes`.
    pub fn open(
        path: &Path,
        header: &VcfHeader,
        sites: &dyn RequestedSites,
        notes: &mut Vec<String>,
    ) -> Option<Self> {
        let index_paths = ["tbi", "csi"].map(|suffix| path.with_added_extension(suffix));
        let index_path = index_paths.iter().find(|path| path.is_file())?;
        let map = map_file(path).ok().filter(|map| bgzf::parse_block_size(map).is_some())?;
        let skipped = SkippedVariants::default();
        let mut reader = Self { path: path.to_owned(), map, regions: Vec::new(), next_region: 0, skipped };
        let index = IndexFile::read(index_path).map_err(|error| format!("cannot be read ({error})"));
        if let Err(reason) =
            index.and_then(|index| reader.plan_regions(&index, header, sites).ok_or(STALE_INDEX.into()))
        {
            notes.push(describe_unused_index(index_path, reason));
            return None;
        }
        let content_bytes = reader.skipped.variant_count.saturating_mul(50 + 2 * header.samples.len() as u64);
        let block_count = content_bytes.max(2 * reader.map.len() as u64) >> 16;
        (reader.regions.len() as u64 * BLOCKS_PER_REGION <= block_count).then_some(reader)
    }

    /// Returns `None` if `index` has an unknown contig, or its last record is not at the end of the file.
    fn plan_regions(
        &mut self,
        index: &IndexFile,
        header: &VcfHeader,
        sites: &dyn RequestedSites,
    ) -> Option<()> {
        for contig in &index.contigs {
            let name = contig.name.as_deref().filter(|_| !header.is_binary);
            let chrom = Chrom::parse(name.or(header.contigs.get_name(contig.id))?);
            self.skipped.chromosomes.push(chrom);
            self.skipped.variant_count = self.skipped.variant_count.saturating_add(contig.record_count);
            self.add_regions(index, contig, chrom, sites.find_loci(chrom, 0, u32::MAX));
        }
        self.regions.sort_by_key(|region| region.start);
        let end = index.contigs.iter().map(|contig| contig.end).max()?;
        let mut tail = Vec::new();
        self.open_reader_at(end).ok()?.take(2).read_to_end(&mut tail).ok()?;
        (tail.is_empty() && end > VirtualPosition::default() && bgzf::has_end_marker(&self.map)).then_some(())
    }

    /// Covers `loci`, which are on `contig`, with disjoint regions.
    fn add_regions(&mut self, index: &IndexFile, contig: &ContigIndex, chrom: Chrom, loci: &[(Chrom, u32)]) {
        let mut start = contig.start;
        let mut min_pos = 0;
        let clusters = loci.chunk_by(|(_, a), (_, b)| b - a < MAX_SITE_GAP);
        for group in clusters.flat_map(|cluster| cluster.chunks(MAX_REGION_SITES)) {
            let [(_, first_site), (_, last)] = [group[0], group[group.len() - 1]];
            let first = first_site.saturating_sub(INDEX_MARGIN).max(min_pos);
            min_pos = last.saturating_add(1);
            start = start.max(index.get_min_offset(contig, first_site as usize).unwrap_or_default());
            let later_positions = (index.min_shift..32).map(|bits| first as usize + (1 << bits));
            let mut later_offsets = later_positions.filter_map(|pos| index.get_min_offset(contig, pos));
            let end = later_offsets.find(|&offset| offset > start).unwrap_or(contig.end);
            self.regions.push(QueryRegion {
                chrom,
                first,
                last,
                start,
                end_offset: end.compressed() as usize,
            });
        }
    }

    fn open_reader_at(&self, start: VirtualPosition) -> io::Result<BgzfReader<'_>> {
        let tail = self.map.get(start.compressed() as usize..).ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut reader = BgzfReader::new(Cursor::new(tail));
        let skipped_bytes = usize::from(start.uncompressed());
        (reader.fill_buf()?.len() >= skipped_bytes).ok_or(io::ErrorKind::UnexpectedEof)?;
        reader.consume(skipped_bytes);
        Ok(reader)
    }

    /// Returns the file offset of the next region.
    pub fn get_offset(&self) -> u64 {
        self.regions.get(self.next_region).map_or(self.map.len() as u64, |region| region.start.compressed())
    }

    /// Parses regions with up to about `byte_count` bytes of rows into `records`. Returns whether any remains.
    pub fn read_records(
        &mut self,
        byte_count: usize,
        parser: &RecordParser<'_>,
        records: &mut ParsedRecords,
    ) -> Result<bool> {
        // Block boundaries affect the rounding of scores, so they must not depend on the thread count.
        let region_count = (byte_count / (16 * parser.sample_count.max(1))).max(MIN_REGIONS_PER_READ);
        let end = self.regions.len().min(self.next_region + region_count);
        let initial_count = records.variants.len();
        let parse = |region| ChunkBuilder::build(parser, None, |builder| self.read_region(region, builder));
        map_in_order(self.regions[self.next_region..end].iter().map(Ok), parse, |chunk| {
            records.append(chunk);
            Ok(())
        })?;
        let read_count = (records.variants.len() - initial_count) as u64;
        self.skipped.variant_count = self.skipped.variant_count.saturating_sub(read_count);
        self.next_region = end;
        Ok(end < self.regions.len())
    }

    fn read_region(&self, region: &QueryRegion, builder: &mut ChunkBuilder<'_>) -> Result<()> {
        let header = builder.parser.header;
        let to_error = map_read_error(&self.path);
        let is_past = |(chrom, pos)| chrom != region.chrom || pos > region.last;
        // A gVCF reference block may start anywhere before the sites that it covers.
        let bisected = if header.is_gvcf { None } else { self.bisect_blocks(region, header) };
        let mut reader = bisected.map_or_else(|| self.open_reader_at(region.start), Ok).map_err(&to_error)?;
        let mut record = Vec::new();
        builder.positions = region.first..=region.last;
        loop {
            // If the position of the record after the region is in this block, its end is not decompressed.
            let buffered = reader.fill_buf().map_err(&to_error)?;
            if buffered.is_empty() || parse_locus(header, buffered).is_some_and(is_past) {
                return Ok(());
            }
            read_record(header, &mut reader, &mut record).map_err(&to_error)?;
            let result = match parse_locus(header, &record) {
                None => Err(Fault::new("its index does not point at a record", STALE_INDEX_REMEDY)),
                Some(locus) if is_past(locus) => return Ok(()),
                Some(_) if header.is_binary => bcf::parse_record(&record, builder),
                Some((chrom, pos)) => text::parse_record(record.trim_ascii_end(), builder).map_err(|fault| {
                    fault.at_locus(builder.chunk.variants.format_chrom(chrom).as_bytes(), pos)
                }),
            };
            result.map_err(|fault| fault.in_file(&self.path))?;
        }
    }

    /// Returns a reader at a record that is after `region.start` but before position `region.first`.
    fn bisect_blocks(&self, region: &QueryRegion, header: &VcfHeader) -> Option<BgzfReader<'_>> {
        let get_next = |&offset: &usize| Some(offset + bgzf::parse_block_size(self.map.get(offset..)?)?);
        let offsets = std::iter::successors(Some(region.start.compressed() as usize), get_next).skip(1);
        let blocks: Vec<usize> = offsets.take_while(|&offset| offset <= region.end_offset).collect();
        let is_before = |(chrom, pos)| chrom == region.chrom && pos < region.first;
        let mut candidates = 0..blocks.len();
        let mut best = None;
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end - 1);
            let mut reader = self.open_reader_at(VirtualPosition::new(blocks[middle] as u64, 0)?).ok()?;
            if seek_first_locus(header, &mut reader).is_some_and(is_before) {
                candidates.start = middle + 1;
                best = Some(reader);
            } else {
                candidates.end = middle;
            }
        }
        best
    }
}

fn parse_locus(header: &VcfHeader, bytes: &[u8]) -> Option<(Chrom, u32)> {
    if header.is_binary { bcf::parse_locus(header, bytes) } else { text::parse_locus(bytes) }
}

/// Advances `reader` to the first record whose locus is within the BGZF block where it starts.
fn seek_first_locus(header: &VcfHeader, reader: &mut impl BufRead) -> Option<(Chrom, u32)> {
    loop {
        let block = reader.fill_buf().ok().filter(|block| !block.is_empty())?;
        let find_line_start = || memchr::memchr(b'\n', block).map(|end| end + 1);
        let start = if header.is_binary { bcf::find_record_start(header, block) } else { find_line_start() };
        let locus = start.and_then(|start| parse_locus(header, &block[start..]));
        let is_block_end = start == Some(block.len());
        let skipped_bytes = start.unwrap_or(block.len()).max(usize::from(locus.is_none()));
        reader.consume(skipped_bytes);
        if is_block_end {
            return parse_locus(header, reader.fill_buf().ok()?);
        } else if locus.is_some() {
            return locus;
        }
    }
}

fn read_record(header: &VcfHeader, reader: &mut impl BufRead, record: &mut Vec<u8>) -> io::Result<()> {
    record.clear();
    let mut reader = reader.take(header.get_max_record_bytes() as u64);
    let is_complete = if header.is_binary {
        (&mut reader).take(8).read_to_end(record)?;
        let size = bcf::get_record_size(record).unwrap_or(8);
        reader.take(size as u64 - 8).read_to_end(record)?;
        record.len() == size
    } else {
        reader.read_until(b'\n', record)?;
        record.ends_with(b"\n")
    };
    is_complete.ok_or(io::ErrorKind::UnexpectedEof.into())
}
