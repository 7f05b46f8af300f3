//! Parses the lines of a text file in parallel.
//!
//! The file is split into chunks at arbitrary bytes. A worker decodes a chunk and parses its complete lines while they
//! are in cache. The line that crosses a chunk boundary is joined and parsed serially.

use std::path::Path;

use memchr::{memchr, memchr_iter, memrchr};

use super::{ByteCounter, Input, InputChunk, inflation_limit_fault, map_read_error};
use crate::base::parallel::{BufferPool, map_in_order};
use crate::{Error, Fault, FaultKind, Result};

const MIN_CHUNK_BYTES: usize = 1 << 19;
const MAX_CHUNK_BYTES: usize = 1 << 26;
/// Keeps the boundary lines, which are parsed serially, a small fraction of all lines.
const LINES_PER_CHUNK: usize = 12;
/// The limit on the bytes before the first row or record of a file.
pub const MAX_HEADER_BYTES: usize = 1 << 28;

/// A fault in a run of consecutive lines.
pub struct LineFault {
    /// The 0-based index of the line in the run.
    pub line_index: usize,
    pub fault: Fault,
}

impl LineFault {
    /// Attaches the path and the line number. `first_line` is the number of the first line of the run.
    pub fn into_error(self, path: &Path, first_line: u64) -> Error {
        self.fault.at_line(path, first_line + self.line_index as u64)
    }
}

/// Calls `parse` on each line of `text`, without its line ending.
pub fn for_each_line(
    text: &[u8],
    mut parse: impl FnMut(&[u8]) -> Result<(), Fault>,
) -> Result<(), LineFault> {
    let mut start = 0;
    for (line_index, end) in memchr_iter(b'\n', text).enumerate() {
        parse(strip_carriage_return(&text[start..end])).map_err(|fault| LineFault { line_index, fault })?;
        start = end + 1;
    }
    Ok(())
}

#[inline]
pub fn strip_carriage_return(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// Reads the first lines of an input one at a time, and parses the remainder in parallel.
pub struct LineReader {
    input: Input,
    max_line_bytes: usize,
    /// `buffer[start..]` is read but not yet parsed.
    buffer: Vec<u8>,
    start: usize,
    next_line_number: u64,
    header_bytes: usize,
    chunk_bytes: usize,
    /// Some spreadsheets end lines with only a carriage return.
    has_bare_carriage_returns: bool,
    unterminated_line: Option<Vec<u8>>,
    buffer_pool: BufferPool<Vec<u8>>,
}

/// A chunk whose complete lines are parsed.
struct ParsedChunk<T> {
    /// The text through the first line feed, or the entire chunk if it has none.
    head: Vec<u8>,
    body: Result<T, LineFault>,
    body_line_count: u64,
    /// The text after the last line feed.
    tail: Vec<u8>,
}

impl<T> ParsedChunk<T> {
    fn new(text: &[u8], parse: impl Fn(&[u8]) -> Result<T, LineFault>) -> Self {
        let (head, remainder) = text.split_at(memchr(b'\n', text).map_or(text.len(), |end| end + 1));
        let (body, tail) = remainder.split_at(memrchr(b'\n', remainder).map_or(0, |end| end + 1));
        let body_line_count = memchr_iter(b'\n', body).count() as u64;
        Self { head: head.to_vec(), body: parse(body), body_line_count, tail: tail.to_vec() }
    }
}

impl LineReader {
    pub fn new(mut input: Input, max_line_bytes: usize) -> Result<Self> {
        // The first chunk is short if the input was peeked.
        let mut buffer = Vec::new();
        while buffer.len() < MIN_CHUNK_BYTES && input.append_chunk(MIN_CHUNK_BYTES, &mut buffer)? {}
        let has_bare_carriage_returns = !buffer.contains(&b'\n') && buffer.contains(&b'\r');
        if has_bare_carriage_returns {
            replace_carriage_returns(&mut buffer);
        }
        Ok(Self {
            input,
            max_line_bytes,
            buffer,
            start: 0,
            next_line_number: 1,
            header_bytes: 0,
            chunk_bytes: MIN_CHUNK_BYTES,
            has_bare_carriage_returns,
            unterminated_line: None,
            buffer_pool: BufferPool::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.input.path
    }

    pub fn set_max_line_bytes(&mut self, max_line_bytes: usize) {
        self.max_line_bytes = max_line_bytes;
    }

    /// Returns the unparsed text in the buffer, which may be less than one line.
    pub fn get_buffered_text(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// The 1-based number of the next line.
    pub fn next_line_number(&self) -> u64 {
        self.next_line_number
    }

    /// The last line of the file, once it has been read, if it has no line feed.
    pub fn unterminated_line(&self) -> Option<&[u8]> {
        self.unterminated_line.as_deref()
    }

    /// The error for an incomplete [`Self::unterminated_line`].
    pub fn truncation_error(&self) -> Error {
        let problem = "the last line has no line ending, so the file appears truncated";
        let fault = Fault::new(problem, "Copy the file again or, if it is complete, end it with a line feed");
        fault.with_kind(FaultKind::Truncated).at_line(self.path(), self.next_line_number - 1)
    }

    /// Appends a chunk, or a missing final line feed, to the buffer. Returns `false` at the end of the file.
    fn fill_buffer(&mut self) -> Result<bool> {
        let chunk_start = self.buffer.len();
        if self.input.append_chunk(self.chunk_bytes, &mut self.buffer)? {
            if self.has_bare_carriage_returns {
                replace_carriage_returns(&mut self.buffer[chunk_start..]);
            }
            return Ok(true);
        }
        let last_line = &self.buffer[memrchr(b'\n', &self.buffer).map_or(0, |end| end + 1)..];
        if last_line.is_empty() {
            return Ok(false);
        }
        self.unterminated_line = Some(last_line.to_vec());
        self.buffer.push(b'\n');
        Ok(true)
    }

    /// Returns the buffer offset of the first line feed after `line_start`.
    fn find_line_end(&mut self, line_start: usize, line_number: u64) -> Result<Option<usize>> {
        let mut search_start = line_start;
        loop {
            if let Some(offset) = memchr(b'\n', &self.buffer[search_start..]) {
                return Ok(Some(search_start + offset));
            }
            search_start = self.buffer.len();
            if search_start - line_start > self.max_line_bytes {
                return Err(line_length_fault(self.max_line_bytes).at_line(self.path(), line_number));
            }
            if !self.fill_buffer()? {
                return Ok(None);
            }
        }
    }

    /// Returns up to `line_count` lines, or fewer if they are long, without consuming them.
    pub fn peek(&mut self, line_count: usize) -> Result<Vec<&[u8]>> {
        self.peek_within(line_count, MIN_CHUNK_BYTES)
    }

    /// As [`Self::peek`], but every line after the first two starts within `max_bytes`.
    pub fn peek_within(&mut self, line_count: usize, max_bytes: usize) -> Result<Vec<&[u8]>> {
        let mut ranges = Vec::new();
        let mut line_start = self.start;
        while ranges.len() < line_count
            && (ranges.len() < 2 || line_start - self.start < max_bytes)
            && let Some(end) = self.find_line_end(line_start, self.next_line_number + ranges.len() as u64)?
        {
            ranges.push(line_start..end);
            line_start = end + 1;
        }
        Ok(ranges.into_iter().map(|range| strip_carriage_return(&self.buffer[range])).collect())
    }

    pub fn next_line(&mut self) -> Result<Option<&[u8]>> {
        if self.start > MIN_CHUNK_BYTES {
            self.buffer.drain(..std::mem::take(&mut self.start));
        }
        let Some(end) = self.find_line_end(self.start, self.next_line_number)? else { return Ok(None) };
        let start = std::mem::replace(&mut self.start, end + 1);
        self.next_line_number += 1;
        check_line_count(self.next_line_number, &self.input.bytes_read, self.path())?;
        Ok(Some(strip_carriage_return(&self.buffer[start..end])))
    }

    /// As [`Self::next_line`], for lines that the caller may store. They count toward [`MAX_HEADER_BYTES`].
    pub fn next_header_line(&mut self) -> Result<Option<&[u8]>> {
        self.header_bytes += self.peek(1)?.first().map_or(0, |line| line.len());
        if self.header_bytes > MAX_HEADER_BYTES {
            let problem = format!("the header is larger than the limit of {} MiB", MAX_HEADER_BYTES >> 20);
            let fault = Fault::new(problem, "Remove its comments");
            return Err(fault.at_line(self.path(), self.next_line_number));
        }
        self.next_line()
    }

    /// Parses about `byte_count` bytes. Returns whether the file may have more.
    ///
    /// `parse` receives runs of complete lines, each with its line feed. `sink` receives its results in file order,
    /// with the number of the first line of the run. The runs depend only on the file, not on the thread count.
    pub fn parse<T: Send>(
        &mut self,
        byte_count: usize,
        parse: impl Fn(&[u8]) -> Result<T, LineFault> + Sync,
        mut sink: impl FnMut(T, u64) -> Result<()> + Send,
    ) -> Result<bool> {
        let line_bytes = self.peek(1)?.first().map_or(0, |line| line.len());
        self.chunk_bytes = (line_bytes * LINES_PER_CHUNK).clamp(MIN_CHUNK_BYTES, MAX_CHUNK_BYTES);
        let max_chunk_count = 1 + byte_count.div_ceil(self.chunk_bytes);
        let path = self.input.path.clone();
        let bytes_read = self.input.bytes_read();
        let buffered = self.buffer.split_off(std::mem::take(&mut self.start));
        let chunks = self.input.iter_chunks(buffered, self.chunk_bytes, &self.buffer_pool);

        let scratch_pool = BufferPool::default();
        let parse_chunk = |mut chunk: InputChunk| {
            let parsed = scratch_pool.with_buffer(|scratch| {
                let text = chunk.decode(scratch).map_err(map_read_error(&path))?;
                if self.has_bare_carriage_returns {
                    replace_carriage_returns(text);
                }
                Ok(ParsedChunk::new(text, &parse))
            });
            self.buffer_pool.put(chunk.bytes);
            parsed
        };
        let mut emit_result = |result: Result<T, LineFault>, first_line| {
            sink(result.map_err(|fault| fault.into_error(&path, first_line))?, first_line)
        };
        let mut chunk_count = 0;
        let mut boundary_line = Vec::new();
        map_in_order(chunks.take(max_chunk_count), parse_chunk, |parsed| {
            chunk_count += 1;
            boundary_line.extend_from_slice(&parsed.head);
            if boundary_line.len() > self.max_line_bytes {
                return Err(line_length_fault(self.max_line_bytes).at_line(&path, self.next_line_number));
            }
            if boundary_line.ends_with(b"\n") {
                emit_result(parse(&boundary_line), self.next_line_number)?;
                emit_result(parsed.body, self.next_line_number + 1)?;
                self.next_line_number += 1 + parsed.body_line_count;
                boundary_line.clone_from(&parsed.tail);
            }
            check_line_count(self.next_line_number, &bytes_read, &path)
        })?;
        self.buffer = boundary_line;
        Ok(chunk_count == max_chunk_count || !self.buffer.is_empty())
    }
}

/// Rejects a decompression bomb: distinct lines cannot compress to this many per byte.
fn check_line_count(line_count: u64, bytes_read: &ByteCounter, path: &Path) -> Result<()> {
    const MAX_LINES_PER_BYTE: u64 = 16;
    let max_line_count = (1 << 21) + MAX_LINES_PER_BYTE * bytes_read.get();
    (line_count <= max_line_count)
        .ok_or_else(|| inflation_limit_fault(MAX_LINES_PER_BYTE, "lines").in_file(path))
}

fn replace_carriage_returns(text: &mut [u8]) {
    for byte in text.iter_mut().filter(|byte| **byte == b'\r') {
        *byte = b'\n';
    }
}

fn line_length_fault(max_line_bytes: usize) -> Fault {
    let problem = format!("the line is longer than the limit of {} MiB", max_line_bytes >> 20);
    Fault::new(problem, "Check that this is a text file")
}
