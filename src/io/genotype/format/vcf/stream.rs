//! Reads every record of a VCF or BCF in order.

use super::chunk_builder::ChunkBuilder;
use super::header::VcfHeader;
use super::parser::RecordParser;
use super::records::ParsedRecords;
use super::reference_blocks::ReferenceBlocks;
use super::{bcf, text};
use crate::Result;
use crate::io::input::{Input, LengthPrefixedReader, LineReader, MAX_HEADER_BYTES};

pub struct RecordStream {
    reader: Reader,
    /// Set if the file declares LEN. A record then depends on earlier ones, so only decompression is parallel.
    blocks: Option<ReferenceBlocks>,
}

enum Reader {
    Text(LineReader),
    Binary(LengthPrefixedReader),
}

impl RecordStream {
    /// Parses the header, and leaves the stream at the first record.
    pub fn open(mut input: Input) -> Result<(VcfHeader, Self)> {
        let (header, reader) = if input.peek()?.starts_with(b"BCF") {
            let mut records = LengthPrefixedReader::new(input, MAX_HEADER_BYTES);
            let header = VcfHeader::from_binary(&mut records)?;
            records.set_max_record_bytes(header.get_max_record_bytes());
            (header, Reader::Binary(records))
        } else {
            let mut lines = LineReader::new(input, MAX_HEADER_BYTES)?;
            let header = VcfHeader::from_text(&mut lines)?;
            lines.set_max_line_bytes(header.get_max_record_bytes());
            (header, Reader::Text(lines))
        };
        let blocks = header.declares_lengths.then(|| ReferenceBlocks::new(header.samples.len()));
        Ok((header, Self { reader, blocks }))
    }

    /// Returns up to `count` records, within about `max_bytes`, without consuming them.
    pub fn peek_records(&mut self, count: usize, max_bytes: usize) -> Result<Vec<&[u8]>> {
        match &mut self.reader {
            Reader::Text(lines) => lines.peek_within(count, max_bytes),
            Reader::Binary(records) => records.peek_within(count, max_bytes, bcf::get_record_size),
        }
    }

    /// Parses about `byte_count` bytes of content into `records`, and returns whether any remains.
    pub fn read_records(
        &mut self,
        byte_count: usize,
        parser: &RecordParser<'_>,
        records: &mut ParsedRecords,
    ) -> Result<bool> {
        let mut append = |chunk| {
            records.append(chunk);
            Ok(())
        };
        let has_more = match (&mut self.reader, &mut self.blocks) {
            (Reader::Binary(reader), None) => {
                let parse = |chunk: &[&[u8]]| bcf::parse_chunk(chunk, parser, None);
                reader.parse(byte_count, bcf::get_record_size, parse, &mut append)?
            }
            (Reader::Binary(reader), Some(blocks)) => {
                let path = reader.path().to_owned();
                let copy = |chunk: &[&[u8]]| Ok(Vec::from_iter(chunk.iter().map(|record| record.to_vec())));
                reader.parse(byte_count, bcf::get_record_size, copy, |chunk| {
                    append(
                        bcf::parse_chunk(&chunk, parser, Some(blocks))
                            .map_err(|fault| fault.in_file(&path))?,
                    )
                })?
            }
            (Reader::Text(lines), None) => lines.parse(
                byte_count,
                |text| text::parse_chunk(text, parser, None),
                |chunk, _| append(chunk),
            )?,
            (Reader::Text(lines), Some(blocks)) => {
                let path = lines.path().to_owned();
                let copy = |text: &[u8]| Ok(text.to_vec());
                lines.parse(byte_count, copy, |text, first_line| {
                    match text::parse_chunk(&text, parser, Some(blocks)) {
                        Ok(chunk) => append(chunk),
                        Err(error) => Err(error.fault.at_line(&path, first_line + error.line_index as u64)),
                    }
                })?
            }
        };
        if let Reader::Text(lines) = &mut self.reader
            && lines.unterminated_line().is_some_and(|line| !text::is_complete(line, parser.sample_count))
        {
            return Err(lines.truncation_error());
        }
        if !has_more && self.blocks.is_some() {
            append(ChunkBuilder::build(parser, self.blocks.as_mut(), |builder| {
                builder.advance_blocks(None)
            })?)?;
        }
        Ok(has_more)
    }
}
