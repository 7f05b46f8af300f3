//! Reads files and pipes in chunks, with transparent gzip, BGZF and zstd decompression.

pub mod bgzf;
pub mod fasta;
mod file_snapshot;
mod length_prefixed;
mod lines;
mod mapped;
mod meta_line;
mod page_cache;
mod spill_file;

pub use file_snapshot::FileSnapshot;
pub use length_prefixed::LengthPrefixedReader;
pub use lines::{LineFault, LineReader, MAX_HEADER_BYTES, for_each_line, strip_carriage_return};
pub use mapped::map_file;
#[cfg(feature = "cli")]
pub use mapped::reset_bus_error_handler;
pub use meta_line::MetaLine;
pub use page_cache::{MappedRange, advise_huge_pages, exceeds_page_cache};
pub use spill_file::SpillFile;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::base::parallel::BufferPool;
use crate::{Error, Fault, FaultKind, Result};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];
/// The limit on the compression ratio of content that is loaded into memory. gzip cannot reach it.
const MAX_COMPRESSION_RATIO: u64 = 1 << 11;

type BoxedReader = Box<dyn Read + Send>;
/// Appends the text of one chunk to a buffer.
type ChunkWriter = Box<dyn Fn(&mut Vec<u8>) + Send>;
/// Returns the writer of the next chunk, for a chunk size in bytes.
type ChunkGenerator = Box<dyn FnMut(usize) -> Option<ChunkWriter> + Send>;

/// A file, a pipe or generated text, read sequentially.
pub struct Input {
    path: PathBuf,
    source: Source,
    bytes_read: ByteCounter,
    peeked_chunk: Option<InputChunk>,
}

enum Source {
    /// Yields the content itself.
    Decompressed(BoxedReader),
    /// Yields compressed blocks, which worker threads inflate.
    Bgzf(bgzf::BgzfBlockReader),
    /// Yields writers, which worker threads run.
    Generated(ChunkGenerator),
}

impl Input {
    /// Opens `path`, or standard input for `-`. The magic number selects the decompressor, not the extension.
    pub fn open(path: &Path) -> Result<Self> {
        if is_stdin(path) {
            return Self::from_reader(Path::new("standard input"), Box::new(io::stdin()));
        }
        Self::from_reader(path, Box::new(File::open(path).map_err(Error::io("open", path))?))
    }

    /// As [`Self::open`], but strips a byte order mark and transcodes UTF-16 to UTF-8.
    pub fn open_text(path: &Path) -> Result<Self> {
        let input = Self::open(path)?;
        let path = input.path.clone();
        let bytes_read = input.bytes_read();
        let mut builder = encoding_rs_io::DecodeReaderBytesBuilder::new();
        let decoder = builder.utf8_passthru(true).strip_bom(true).build(input.into_reader());
        Ok(Self { path, source: Source::Decompressed(Box::new(decoder)), bytes_read, peeked_chunk: None })
    }

    /// Text that `next_chunk(byte_count)` generates on demand. `path` is its name in messages.
    pub fn from_generator(path: &Path, next_chunk: ChunkGenerator) -> Self {
        let source = Source::Generated(next_chunk);
        Self { path: path.to_owned(), source, bytes_read: ByteCounter::default(), peeked_chunk: None }
    }

    fn from_reader(path: &Path, reader: BoxedReader) -> Result<Self> {
        let map_error = map_read_error(path);
        let bytes_read = ByteCounter::default();
        let mut reader = CountingReader { reader, bytes_read: bytes_read.clone() };
        let mut head = Vec::new();
        (&mut reader).take(bgzf::HEADER_BYTES as u64).read_to_end(&mut head).map_err(&map_error)?;
        if is_truncated_in_magic(path, &head) {
            return Err(map_error(io::ErrorKind::UnexpectedEof.into()));
        }
        let reader = BufReader::with_capacity(1 << 16, Cursor::new(head.clone()).chain(reader));
        let source = if bgzf::parse_block_size(&head).is_some() {
            Source::Bgzf(bgzf::BgzfBlockReader::new(Box::new(reader)))
        } else if head.starts_with(GZIP_MAGIC) {
            Source::Decompressed(Box::new(flate2::bufread::MultiGzDecoder::new(reader)))
        } else if is_zstd(&head) {
            Source::Decompressed(Box::new(zstd::Decoder::with_buffer(reader).map_err(map_error)?))
        } else {
            Source::Decompressed(Box::new(reader))
        };
        Ok(Self { path: path.to_owned(), source, bytes_read, peeked_chunk: None })
    }

    /// Decompresses a newly opened file on one thread, for a caller that loads the content into memory.
    fn into_reader(self) -> LimitedReader {
        let reader = match self.source {
            Source::Decompressed(reader) => reader,
            Source::Bgzf(blocks) => Box::new(noodles::bgzf::io::Reader::new(blocks)),
            Source::Generated(_) => unreachable!("`open` never returns generated text"),
        };
        LimitedReader { reader, content_bytes: 0, bytes_read: self.bytes_read }
    }

    pub fn bytes_read(&self) -> ByteCounter {
        self.bytes_read.clone()
    }

    /// Returns the start of the content without consuming it.
    pub fn peek(&mut self) -> Result<&[u8]> {
        let mut bytes = Vec::new();
        if !self.append_chunk(1 << 16, &mut bytes)? {
            return Ok(&[]);
        }
        Ok(&self.peeked_chunk.insert(InputChunk { bytes, encoding: Encoding::Identity }).bytes)
    }

    /// Appends about `byte_count` bytes of content to `content`. Returns `false` at the end of the input.
    fn append_chunk(&mut self, byte_count: usize, content: &mut Vec<u8>) -> Result<bool> {
        let Some(mut chunk) = self.read_chunk(byte_count, Vec::new())? else { return Ok(false) };
        content.extend_from_slice(chunk.decode(&mut Vec::new()).map_err(map_read_error(&self.path))?);
        Ok(true)
    }

    /// Yields `buffered` as a chunk, and then the remaining chunks, in buffers from `pool`.
    fn iter_chunks(
        &mut self,
        buffered: Vec<u8>,
        chunk_bytes: usize,
        pool: &BufferPool<Vec<u8>>,
    ) -> impl Iterator<Item = Result<InputChunk>> {
        let remaining = std::iter::from_fn(move || self.read_chunk(chunk_bytes, pool.take()).transpose());
        std::iter::once(Ok(InputChunk { bytes: buffered, encoding: Encoding::Identity })).chain(remaining)
    }

    /// Reads a chunk with about `byte_count` bytes of content, reusing the allocation of `bytes`.
    fn read_chunk(&mut self, byte_count: usize, mut bytes: Vec<u8>) -> Result<Option<InputChunk>> {
        if self.peeked_chunk.is_some() {
            return Ok(self.peeked_chunk.take());
        }
        bytes.clear();
        let encoding = match &mut self.source {
            Source::Decompressed(reader) => {
                bytes.reserve(byte_count);
                reader.take(byte_count as u64).read_to_end(&mut bytes).map(|_| Encoding::Identity)
            }
            Source::Bgzf(reader) => reader.read_blocks(byte_count, &mut bytes).map(Encoding::Bgzf),
            Source::Generated(next_chunk) => {
                self.bytes_read.add(byte_count);
                let encoding = next_chunk(byte_count).map(Encoding::Generated);
                return Ok(encoding.map(|encoding| InputChunk { bytes, encoding }));
            }
        };
        let encoding = encoding.map_err(map_read_error(&self.path))?;
        Ok((!bytes.is_empty()).then_some(InputChunk { bytes, encoding }))
    }
}

/// A byte range of an input, which may start and end inside a line or a record.
struct InputChunk {
    bytes: Vec<u8>,
    encoding: Encoding,
}

/// How [`InputChunk::bytes`] relates to the content.
enum Encoding {
    Identity,
    /// BGZF blocks that inflate to this many bytes.
    Bgzf(usize),
    /// Empty until this writer has run.
    Generated(ChunkWriter),
}

impl InputChunk {
    /// Returns the content, which may be in `scratch`. It must be called only once for a chunk.
    fn decode<'a>(&'a mut self, scratch: &'a mut Vec<u8>) -> io::Result<&'a mut [u8]> {
        match &self.encoding {
            Encoding::Identity => {}
            Encoding::Generated(write_text) => write_text(&mut self.bytes),
            &Encoding::Bgzf(byte_count) => {
                scratch.resize(byte_count.max(scratch.len()), 0);
                bgzf::inflate_blocks(&self.bytes, &mut scratch[..byte_count])?;
                return Ok(&mut scratch[..byte_count]);
            }
        }
        Ok(&mut self.bytes)
    }
}

/// The number of bytes read from a file, before decompression. Clones share the count.
#[derive(Clone, Default)]
pub struct ByteCounter(Arc<AtomicU64>);

impl ByteCounter {
    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    fn add(&self, byte_count: usize) {
        self.0.fetch_add(byte_count as u64, Ordering::Relaxed);
    }
}

struct CountingReader {
    reader: BoxedReader,
    bytes_read: ByteCounter,
}

impl Read for CountingReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect(|&byte_count| self.bytes_read.add(byte_count))
    }
}

/// The limit on the content of a file of `file_bytes` bytes that is loaded into memory. 64 MiB is always allowed.
pub fn compute_max_content_bytes(file_bytes: u64) -> u64 {
    MAX_COMPRESSION_RATIO.saturating_mul(file_bytes).saturating_add(1 << 26)
}

/// Fails once the content exceeds [`compute_max_content_bytes`].
struct LimitedReader {
    reader: BoxedReader,
    content_bytes: u64,
    bytes_read: ByteCounter,
}

impl Read for LimitedReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.reader.read(buffer)?;
        self.content_bytes += byte_count as u64;
        if self.content_bytes > compute_max_content_bytes(self.bytes_read.get()) {
            return Err(io::Error::other(inflation_limit_fault(MAX_COMPRESSION_RATIO, "bytes")));
        }
        Ok(byte_count)
    }
}

/// Whether `path` denotes standard input.
pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Also accepts a skippable frame, which the output of pzstd starts with.
fn is_zstd(head: &[u8]) -> bool {
    head.starts_with(ZSTD_MAGIC) || matches!(head, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

/// Whether a file that starts with `head`, of at least four bytes, is compressed.
pub fn is_compressed(head: &[u8]) -> bool {
    head.starts_with(GZIP_MAGIC) || is_zstd(head)
}

/// Whether a compressed file ends inside its magic number, and so would be parsed as a very short text.
fn is_truncated_in_magic(path: &Path, head: &[u8]) -> bool {
    match head {
        [] => has_compressed_extension(path),
        _ => GZIP_MAGIC.starts_with(head) || ZSTD_MAGIC.starts_with(head),
    }
}

pub fn has_compressed_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| matches!(extension.to_str(), Some("gz" | "bgz" | "zst")))
}

fn inflation_limit_fault(limit: u64, unit: &str) -> Fault {
    let problem = format!("the content exceeds the limit of {limit} {unit} per compressed byte");
    Fault::new(problem, "Check that it is the right file and, if so, decompress it first")
}

/// Converts an error of the operating system, or one that wraps a [`Fault`]. Any other is passed to `describe`.
fn convert_read_error(error: io::Error, path: &Path, describe: impl FnOnce(io::Error) -> Fault) -> Error {
    if error.raw_os_error().is_some() {
        return Error::io("read", path)(error);
    }
    let fault = error.get_ref().and_then(|source| source.downcast_ref::<Fault>()).cloned();
    fault.unwrap_or_else(|| describe(error)).in_file(path)
}

/// Attaches `path` to a read error. An error of a decompressor is reported as a corrupt file.
pub fn map_read_error(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    let describe = |error: io::Error| {
        // zstd reports this cause only in its message.
        if error.to_string().contains("too much memory") {
            let remedy = "Decompress the file with `zstd -d --long=31`";
            return Fault::new("the zstd window is larger than the limit of 128 MiB", remedy);
        }
        let problem = format!("the compressed data is truncated or corrupt ({error})");
        Fault::new(problem, "Copy or download the file again").with_kind(FaultKind::Truncated)
    };
    move |error| convert_read_error(error, path, describe)
}
