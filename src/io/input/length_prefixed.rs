//! Parses length-prefixed records in parallel.
//!
//! A worker inflates one chunk, receives the start of the record that crosses into it from the previous worker, and
//! sends its own partial record to the next. Only that step is serial, so a chunk is parsed while it is in cache.

use std::path::Path;

use crossbeam::channel::{Receiver, Sender, bounded};

use super::{Input, InputChunk, map_read_error};
use crate::base::parallel::{BufferPool, map_in_order};
use crate::{Error, Fault, FaultKind, Result};

const CHUNK_BYTES: usize = 1 << 19;

pub struct LengthPrefixedReader {
    input: Input,
    max_record_bytes: usize,
    /// Content that is read but not yet parsed.
    buffer: Vec<u8>,
    buffer_pool: BufferPool<Vec<u8>>,
}

/// A chunk, and the channels for the partial records at its two ends.
struct LinkedChunk {
    chunk: InputChunk,
    from_previous: Receiver<Vec<u8>>,
    to_next: Sender<Vec<u8>>,
}

fn truncation_error(path: &Path) -> Error {
    let problem = "the file ends inside a record, so it is truncated";
    Fault::new(problem, "Copy or download it again").with_kind(FaultKind::Truncated).in_file(path)
}

fn record_size_error(max_record_bytes: usize, path: &Path) -> Error {
    let problem = format!("a header or record is larger than the limit of {} MiB", max_record_bytes >> 20);
    Fault::new(problem, "Check that the file is not corrupt").in_file(path)
}

impl LengthPrefixedReader {
    pub fn new(input: Input, max_record_bytes: usize) -> Self {
        Self { input, max_record_bytes, buffer: Vec::new(), buffer_pool: BufferPool::default() }
    }

    pub fn path(&self) -> &Path {
        &self.input.path
    }

    pub fn set_max_record_bytes(&mut self, max_record_bytes: usize) {
        self.max_record_bytes = max_record_bytes;
    }

    /// Reads `byte_count` bytes of the header that precedes the records.
    pub fn read_bytes(&mut self, byte_count: usize) -> Result<Vec<u8>> {
        if byte_count > self.max_record_bytes {
            return Err(record_size_error(self.max_record_bytes, self.path()));
        }
        self.fill_buffer(byte_count)?.ok_or_else(|| truncation_error(self.path()))?;
        Ok(self.buffer.drain(..byte_count).collect())
    }

    /// Buffers at least `byte_count` bytes. Returns `false` if the file ends first.
    fn fill_buffer(&mut self, byte_count: usize) -> Result<bool> {
        while self.buffer.len() < byte_count && self.input.append_chunk(CHUNK_BYTES, &mut self.buffer)? {}
        Ok(self.buffer.len() >= byte_count)
    }

    /// Returns up to `record_count` records that start within `max_bytes`, without consuming them.
    pub fn peek_within(
        &mut self,
        record_count: usize,
        max_bytes: usize,
        parse_size: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Vec<&[u8]>> {
        let mut ranges = Vec::new();
        let mut start = 0;
        while ranges.len() < record_count && start < max_bytes {
            let available_bytes = self.buffer.len() - start;
            let record_bytes = parse_size(&self.buffer[start..]).unwrap_or(available_bytes + 1);
            if record_bytes > self.max_record_bytes || !self.fill_buffer(start + record_bytes)? {
                break;
            }
            if record_bytes <= available_bytes {
                ranges.push(start..start + record_bytes);
                start += record_bytes;
            }
        }
        Ok(ranges.into_iter().map(|range| &self.buffer[range]).collect())
    }

    /// Parses about `byte_count` bytes. Returns whether the file may have more.
    ///
    /// `parse_size` returns the size of a record from its first bytes, or `None` if they are too few. `parse` receives
    /// complete records, and `sink` receives its results in file order.
    pub fn parse<T: Send>(
        &mut self,
        byte_count: usize,
        parse_size: impl Fn(&[u8]) -> Option<usize> + Sync,
        parse: impl Fn(&[&[u8]]) -> Result<T, Fault> + Sync,
        sink: impl FnMut(T) -> Result<()> + Send,
    ) -> Result<bool> {
        let path = self.input.path.clone();
        let (first_sender, mut receiver) = bounded(1);
        _ = first_sender.send(Vec::new());
        let max_chunk_count = 1 + byte_count.div_ceil(CHUNK_BYTES);
        let mut chunk_count = 0;
        let chunks = self.input.iter_chunks(std::mem::take(&mut self.buffer), CHUNK_BYTES, &self.buffer_pool);
        let linked_chunks = chunks.take(max_chunk_count).map(|chunk| {
            chunk_count += 1;
            let (to_next, next_receiver) = bounded(1);
            let from_previous = std::mem::replace(&mut receiver, next_receiver);
            Ok(LinkedChunk { chunk: chunk?, from_previous, to_next })
        });

        // A record whose size is not yet known needs at least one more byte.
        let get_size = |bytes: &[u8]| match parse_size(bytes) {
            Some(size) if size > self.max_record_bytes => {
                Err(record_size_error(self.max_record_bytes, &path))
            }
            size => Ok(size.unwrap_or(bytes.len() + 1)),
        };
        let scratch_pool = BufferPool::default();
        let parse_chunk = |LinkedChunk { mut chunk, from_previous, to_next }| {
            let parsed = scratch_pool.with_buffer(|scratch| {
                let content = chunk.decode(scratch).map_err(map_read_error(&path))?;
                // If the previous worker failed, its error is reported and not this one.
                let mut boundary_record = from_previous.recv().map_err(|_| truncation_error(&path))?;
                let mut records = Vec::new();
                _ = to_next.send(split_records(&mut boundary_record, content, get_size, &mut records)?);
                parse(&records).map_err(|fault| fault.in_file(&path))
            });
            self.buffer_pool.put(chunk.bytes);
            parsed
        };
        map_in_order(linked_chunks, parse_chunk, sink)?;
        self.buffer = receiver.recv().unwrap_or_default();
        let has_more = chunk_count == max_chunk_count;
        if has_more || self.buffer.is_empty() { Ok(has_more) } else { Err(truncation_error(&path)) }
    }
}

/// Completes `boundary_record` from the start of `content`, and appends it and the other complete records to
/// `records`. Returns the partial record at the end.
fn split_records<'a>(
    boundary_record: &'a mut Vec<u8>,
    mut content: &'a [u8],
    get_size: impl Fn(&[u8]) -> Result<usize>,
    records: &mut Vec<&'a [u8]>,
) -> Result<Vec<u8>> {
    if !boundary_record.is_empty() {
        while let missing_bytes @ 1.. = get_size(boundary_record)? - boundary_record.len() {
            if content.is_empty() {
                return Ok(std::mem::take(boundary_record));
            }
            let (head, tail) = content.split_at(missing_bytes.min(content.len()));
            boundary_record.extend_from_slice(head);
            content = tail;
        }
        records.push(boundary_record);
    }
    while let Some(record) = content.split_off(..get_size(content)?) {
        records.push(record);
    }
    Ok(content.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn split_records_gives_same_records_for_any_chunk_size() {
        let expected: [&[u8]; 3] = [b"\0\x05abc", b"\0\x02", b"\0\x09defghij"];
        let get_size = |bytes: &[u8]| Ok(bytes.get(1).map_or(bytes.len() + 1, |&size| size.into()));
        for chunk_bytes in 1..=16 {
            let mut actual = Vec::new();
            let mut partial_record = Vec::new();
            for chunk in expected.concat().chunks(chunk_bytes) {
                let mut records = Vec::new();
                let tail = split_records(&mut partial_record, chunk, get_size, &mut records).unwrap();
                actual.extend(records.into_iter().map(<[u8]>::to_vec));
                partial_record = tail;
            }
            assert_eq!(actual, expected, "{chunk_bytes}");
        }
    }
}
