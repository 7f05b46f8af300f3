//! The fixed fields of a VCF line (VCF 4.3, section 1.6.1).

use memchr::memchr_iter;

use super::chunk_builder::ChunkBuilder;
use super::parser::RecordParser;
use super::records::RecordChunk;
use super::reference_blocks::ReferenceBlocks;
use super::text_samples::TextFields;
use crate::Fault;
use crate::base::error::quote_text;
use crate::base::variant::{Chrom, Variant, parse_position};
use crate::io::input::{LineFault, for_each_line};

pub fn parse_chunk(
    text: &[u8],
    parser: &RecordParser<'_>,
    blocks: Option<&mut ReferenceBlocks>,
) -> Result<RecordChunk, LineFault> {
    ChunkBuilder::build(parser, blocks, |builder| {
        builder.chunk.rows.reserve(text.len() / if parser.header.declares_dosages { 1 } else { 15 });
        for_each_line(text, |line| parse_record(line, builder))
    })
}

pub fn parse_record(line: &[u8], builder: &mut ChunkBuilder<'_>) -> Result<(), Fault> {
    if line.is_empty() {
        return Ok(());
    }
    let [chrom, pos, id, reference, alternate, _, filter, info, format, text] = split_fields(line)?;
    let chrom = builder.chunk.variants.parse_chrom(chrom);
    let record = Variant { chrom, pos: 0, id, reference, alternate, counted_allele: Variant::SKIPPED };
    if let Some(pos) = parse_position(pos) {
        let tabs = std::mem::take(&mut builder.scratch.tabs).into();
        let has_tabs = false.into();
        let fields = TextFields { parser: builder.parser, filter, info, format, text, tabs, has_tabs };
        let result = builder.push_record(Variant { pos, ..record }, &fields);
        builder.scratch.tabs = fields.tabs.into_inner();
        return result;
    }
    if pos.strip_prefix(b"-").and_then(parse_position).is_none() {
        let problem = format!("{} is not a position", quote_text(pos));
        return Err(Fault::new(problem, "Correct the value or remove the line"));
    }
    builder.chunk.variants.push(record);
    Ok(())
}

/// Whether a last `line` with no line feed is provably complete: it has only GT, for all `sample_count`
/// samples, and ends in a diploid genotype whose allele indices have one digit.
pub fn is_complete(line: &[u8], sample_count: usize) -> bool {
    line.starts_with(b"#")
        || split_fields(line).is_ok_and(|[_, _, _, _, alternate, .., format, text]| {
            format == b"GT"
                && memchr_iter(b',', alternate).count() < 9
                && memchr_iter(b'\t', text).count() == sample_count
                && matches!(text, [.., b'\t', _, b'/' | b'|', _])
        })
}

/// Parses the chromosome and position of the line at the start of `text`.
pub fn parse_locus(text: &[u8]) -> Option<(Chrom, u32)> {
    let mut fields = text.splitn(3, |&byte| byte == b'\t');
    let [chrom, pos, _] = [fields.next()?, fields.next()?, fields.next()?];
    Some((Chrom::parse(chrom), parse_position(pos)?))
}

/// Returns the nine fixed fields, and then the rest of `line` from the tab before the first sample.
fn split_fields(line: &[u8]) -> Result<[&[u8]; 10], Fault> {
    let mut fields = [line; 10];
    let mut tabs = memchr_iter(b'\t', line);
    let mut start = 0;
    for (index, field) in fields[..9].iter_mut().enumerate() {
        let Some(end) = tabs.next() else {
            let problem = format!("the line has {} tab-separated fields and no genotypes", index + 1);
            return Err(Fault::new(problem, "Check that the file is complete and tab-separated"));
        };
        *field = &line[start..end];
        start = end + 1;
    }
    fields[9] = &line[start - 1..];
    Ok(fields)
}
