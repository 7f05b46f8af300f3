//! Splits a BGZF stream into complete blocks, so that noodles can inflate them on any thread.
//!
//! The layout is that of the SAM specification, section 4.1.

use std::io::{self, ErrorKind, Read};

use super::BoxedReader;

pub const HEADER_BYTES: usize = 18;
const TRAILER_BYTES: usize = 8;
const MAX_CONTENT_BYTES: usize = 1 << 16;

/// The size of the block at the start of `bytes`, if its gzip header has the extra field `BC`.
pub fn parse_block_size(bytes: &[u8]) -> Option<usize> {
    match *bytes {
        [0x1f, 0x8b, 8, 4, _, _, _, _, _, _, 6, 0, b'B', b'C', 2, 0, low, high, ..] => {
            Some((usize::from(u16::from_le_bytes([low, high])) + 1).max(HEADER_BYTES + TRAILER_BYTES))
        }
        _ => None,
    }
}

/// Whether `file` ends with the end-of-file marker, an empty block.
pub fn has_end_marker(file: &[u8]) -> bool {
    file.last_chunk::<28>().is_some_and(|last| parse_block_size(last) == Some(last.len()))
}

pub struct BgzfBlockReader {
    reader: BoxedReader,
    /// Only the end-of-file marker distinguishes a complete file from one truncated between two blocks.
    is_last_block_empty: bool,
    unread: io::Cursor<Vec<u8>>,
}

impl BgzfBlockReader {
    pub(super) fn new(reader: BoxedReader) -> Self {
        Self { reader, is_last_block_empty: false, unread: io::Cursor::default() }
    }

    /// Appends to `blocks` until they have `min_bytes` of content or the file ends. Returns the content's size.
    pub fn read_blocks(&mut self, min_bytes: usize, blocks: &mut Vec<u8>) -> io::Result<usize> {
        let corrupt = |reason| io::Error::new(ErrorKind::InvalidData, reason);
        let mut content_bytes = 0;
        while content_bytes < min_bytes && blocks.len() < min_bytes {
            let start = blocks.len();
            if (&mut self.reader).take(HEADER_BYTES as u64).read_to_end(blocks)? == 0 {
                self.is_last_block_empty.ok_or_else(|| corrupt("no BGZF end-of-file marker"))?;
                break;
            }
            let block_size = parse_block_size(&blocks[start..]);
            blocks.resize(start + block_size.ok_or_else(|| corrupt("a BGZF block has no valid header"))?, 0);
            self.reader.read_exact(&mut blocks[start + HEADER_BYTES..]).map_err(|error| {
                match error.kind() {
                    ErrorKind::UnexpectedEof => corrupt("the file ends inside a BGZF block"),
                    _ => error,
                }
            })?;
            let declared_bytes = blocks.last_chunk().map_or(0, |size| u32::from_le_bytes(*size)) as usize;
            if declared_bytes > MAX_CONTENT_BYTES {
                return Err(corrupt("a BGZF block declares more than 64 KiB of content"));
            }
            self.is_last_block_empty = declared_bytes == 0;
            content_bytes += declared_bytes;
        }
        Ok(content_bytes)
    }
}

/// Yields the compressed stream, checked for truncation.
impl Read for BgzfBlockReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            let mut blocks = Vec::new();
            self.read_blocks(MAX_CONTENT_BYTES, &mut blocks)?;
            self.unread = io::Cursor::new(blocks);
        }
        self.unread.read(buffer)
    }
}

/// Inflates complete `blocks` into `content`, and checks their CRCs.
pub fn inflate_blocks(blocks: &[u8], content: &mut [u8]) -> io::Result<()> {
    let mut reader = noodles::bgzf::io::Reader::new(blocks);
    reader.read_exact(content)?;
    // One more read validates trailing blocks that declare no content.
    reader.read(&mut [0]).map(drop)
}
