//! The framing and site fields of a BCF record (VCF 4.3, section 6.3.1).

use std::borrow::Cow;

use super::bcf_samples::{Annotations, BcfFields, create_record_fault};
use super::bcf_vectors::read_string;
use super::chunk_builder::ChunkBuilder;
use super::header::VcfHeader;
use super::parser::RecordParser;
use super::records::RecordChunk;
use super::reference_blocks::ReferenceBlocks;
use crate::Fault;
use crate::base::variant::{Chrom, Variant};
use crate::io::genotype::format::byte_reader::ByteReader;

/// The offset in a record of its 3-byte sample count.
const SAMPLE_COUNT_OFFSET: usize = 28;

/// Returns the size of the record at the start of `bytes`, if its two lengths are there.
pub fn get_record_size(bytes: &[u8]) -> Option<usize> {
    let mut reader = ByteReader(bytes);
    Some(8 + reader.read_uint(4)? + reader.read_uint(4)?)
}

/// Parses the chromosome and position of the record at the start of `bytes`.
pub fn parse_locus(header: &VcfHeader, bytes: &[u8]) -> Option<(Chrom, u32)> {
    let mut reader = ByteReader(bytes.get(8..)?);
    let chrom = Chrom::parse(header.contigs.get_name(reader.read_uint(4)? as u32)?);
    Some((chrom, (reader.read_uint(4)? as u32).wrapping_add(1)))
}

/// Returns the offset of the first record that starts in `bytes`.
///
/// Records have no marker, so one is recognized by its sample count, its contig, and an ID and alleles that
/// are strings and fit its stated length.
pub fn find_record_start(header: &VcfHeader, bytes: &[u8]) -> Option<usize> {
    let count = (header.samples.len() as u32).to_le_bytes();
    let mut candidates = memchr::memmem::find_iter(bytes.get(SAMPLE_COUNT_OFFSET..)?, &count[..3]);
    candidates.find(|&start| SiteFields::read(header, &mut ByteReader(&bytes[start..])).is_some())
}

/// The fields of a record that precede its samples.
struct SiteFields<'a> {
    contig: &'a [u8],
    /// 1-based, or `None` if that is negative.
    pos: Option<u32>,
    /// The length of REF, unless INFO has an END.
    span: u32,
    id: &'a [u8],
    reference: &'a [u8],
    alternate: Cow<'a, [u8]>,
    annotations: Annotations<'a>,
    format_count: usize,
}

impl<'a> SiteFields<'a> {
    /// Leaves `record` at the sample fields.
    #[inline]
    fn read(header: &'a VcfHeader, record: &mut ByteReader<'a>) -> Option<Self> {
        let site_bytes = record.read_uint(4)?;
        let _sample_bytes = record.read_uint(4)?;
        let mut reader = ByteReader(record.read_bytes(site_bytes)?);
        let contig = header.contigs.get_name(reader.read_uint(4)? as u32)?;
        let pos = 1u32.checked_add_signed(reader.read_uint(4)? as i32);
        let span = reader.read_uint(4)? as u32;
        let _quality = reader.read_bytes(4)?;
        let info_count = reader.read_uint(2)?;
        let allele_count = reader.read_uint(2)?;
        reader.read_uint(3).filter(|&sample_count| sample_count == header.samples.len())?;
        let format_count = reader.read_uint(1)?;
        let id = read_string(&mut reader)?;
        let reference = read_string(&mut reader).filter(|allele| !allele.is_empty())?;
        let alternate = reader.read_alternates(allele_count, read_string)?;
        let annotations = Annotations { reader, info_count };
        Some(Self { contig, pos, span, id, reference, alternate, annotations, format_count })
    }
}

pub fn parse_chunk(
    records: &[impl AsRef<[u8]>],
    parser: &RecordParser<'_>,
    blocks: Option<&mut ReferenceBlocks>,
) -> Result<RecordChunk, Fault> {
    let byte_count: usize = records.iter().map(|record| record.as_ref().len()).sum();
    ChunkBuilder::build(parser, blocks, |builder| {
        builder.chunk.rows.reserve(byte_count / if parser.header.declares_dosages { 1 } else { 7 });
        records.iter().try_for_each(|record| parse_record(record.as_ref(), builder))
    })
}

pub fn parse_record(record: &[u8], builder: &mut ChunkBuilder<'_>) -> Result<(), Fault> {
    let parser = builder.parser;
    let mut reader = ByteReader(record);
    let site = SiteFields::read(parser.header, &mut reader).ok_or_else(create_record_fault)?;
    let SiteFields { contig, span, id, reference, ref alternate, annotations, format_count, .. } = site;
    let chrom = builder.chunk.variants.parse_chrom(contig);
    let variant = Variant { chrom, pos: 0, id, reference, alternate, counted_allele: Variant::SKIPPED };
    let Some(pos) = site.pos else {
        builder.chunk.variants.push(variant);
        return Ok(());
    };
    let end = (span as usize > reference.len()).then(|| pos.saturating_add(span - 1));
    let fields = BcfFields { parser, annotations, end, reader, format_count };
    builder.push_record(Variant { pos, ..variant }, &fields).map_err(|fault| fault.at_locus(contig, pos))
}
