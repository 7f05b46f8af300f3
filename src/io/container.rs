//! The framing of stored binary files: a magic number, a little-endian 32-bit version, and one zstd frame
//! with a checksum. The frame contains Borsh records.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};

use crate::io::input::compute_max_content_bytes;
use crate::io::writer::{OutputFile, Outputs};
use crate::{Error, Fault, FaultKind, Result};

/// A zstd block of 2^13 bytes compresses to at least 4, so a written file satisfies
/// [`compute_max_content_bytes`].
const WINDOW_LOG: u32 = 13;
const BUFFER_BYTES: usize = 1 << 17;

/// One type of stored file.
pub struct ContainerFormat {
    /// The file name suffix, which also names the format in messages.
    pub suffix: &'static str,
    pub magic: &'static [u8],
    /// The version that is written. Versions from 1 to this are read.
    pub version: u32,
    /// What writes such files, for messages.
    pub producer: &'static str,
}

impl ContainerFormat {
    /// Starts `PREFIX.suffix`.
    pub fn create_writer(&self, outputs: &Outputs) -> Result<ContainerWriter> {
        let path = outputs.path(self.suffix);
        let mut file = outputs.create(self.suffix)?;
        file.write(&[self.magic, &self.version.to_le_bytes()].concat())?;
        let to_error = Error::io("write", &path);
        let mut encoder = zstd::Encoder::new(file, 1).map_err(to_error)?;
        encoder.include_checksum(true).and(encoder.window_log(WINDOW_LOG)).map_err(to_error)?;
        Ok(ContainerWriter { path: path.clone(), stream: BufWriter::with_capacity(BUFFER_BYTES, encoder) })
    }

    /// Opens `path` at its first record. Fails if its magic number or version is not this format's.
    pub fn open_reader(&self, path: &Path) -> Result<ContainerReader> {
        let Self { suffix, magic, version, producer } = *self;
        let to_error = Error::io("read", path);
        let mut file = File::open(path).map_err(Error::io("open", path))?;
        let mut prefix = Vec::new();
        (&mut file).take(magic.len() as u64 + 4).read_to_end(&mut prefix).map_err(to_error)?;
        let Some(&version_bytes) = prefix.strip_prefix(magic).and_then(<[u8]>::first_chunk) else {
            let problem = format!("the file is not a {suffix} file, or is corrupt");
            return Err(
                Fault::new(problem, format!("Give the .{suffix} files that {producer} writes")).in_file(path)
            );
        };
        let file_version = u32::from_le_bytes(version_bytes);
        if !(1..=version).contains(&file_version) {
            let problem = format!(
                "the file has format version {file_version}, and this genoscore reads 1 to {version}"
            );
            return Err(Fault::new(problem, "Use the release of genoscore that wrote it").in_file(path));
        }
        let max_bytes = compute_max_content_bytes(file.metadata().map_err(to_error)?.len());
        let content = zstd::Decoder::new(file).map_err(to_error)?.take(max_bytes);
        let stream = BufReader::with_capacity(BUFFER_BYTES, content);
        Ok(ContainerReader { suffix, version: file_version, path: path.to_owned(), stream })
    }
}

pub struct ContainerWriter {
    path: PathBuf,
    stream: BufWriter<zstd::Encoder<'static, OutputFile>>,
}

impl ContainerWriter {
    pub fn write_record(&mut self, record: &(impl BorshSerialize + ?Sized)) -> Result<()> {
        record.serialize(&mut self.stream).map_err(Error::io("write", &self.path))
    }

    /// Ends the frame, and adds the file to `outputs`.
    pub fn finish(self, outputs: &mut Outputs) -> Result<()> {
        let encoder = self.stream.into_inner().map_err(io::IntoInnerError::into_error);
        outputs.add(encoder.and_then(zstd::Encoder::finish).map_err(Error::io("write", &self.path))?);
        Ok(())
    }
}

pub struct ContainerReader {
    suffix: &'static str,
    version: u32,
    path: PathBuf,
    stream: BufReader<io::Take<zstd::Decoder<'static, BufReader<File>>>>,
}

impl ContainerReader {
    /// The format version of the file.
    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read_record<T: BorshDeserialize>(&mut self) -> Result<T> {
        T::deserialize_reader(&mut self.stream).map_err(|error| self.convert_io_error(error))
    }

    pub fn is_at_end(&mut self) -> Result<bool> {
        self.stream.fill_buf().map(<[u8]>::is_empty).map_err(|error| self.convert_io_error(error))
    }

    /// Checks that no record remains, which also verifies the checksum.
    pub fn finish(mut self) -> Result<()> {
        let is_at_end = self.is_at_end()?;
        self.check_consistency(is_at_end)
    }

    /// Skips the remaining records, and verifies the checksum.
    pub fn verify_checksum(mut self) -> Result<()> {
        io::copy(&mut self.stream, &mut io::sink()).map(drop).map_err(|error| self.convert_io_error(error))
    }

    /// Reports the file as corrupt unless `is_consistent`.
    pub fn check_consistency(&self, is_consistent: bool) -> Result<()> {
        is_consistent.ok_or_else(|| self.create_corrupt_error())
    }

    pub fn create_corrupt_error(&self) -> Error {
        let problem = format!("the {} file is truncated or corrupt", self.suffix);
        Fault::new(problem, "Repeat the run that wrote it")
            .with_kind(FaultKind::Truncated)
            .in_file(&self.path)
    }

    fn convert_io_error(&self, error: io::Error) -> Error {
        match error.raw_os_error() {
            Some(_) => Error::io("read", &self.path)(error),
            None => self.create_corrupt_error(),
        }
    }
}

/// The CRC-32 of the Borsh encoding of `record`.
pub fn compute_checksum(record: &(impl BorshSerialize + ?Sized)) -> u32 {
    let mut writer = BufWriter::new(flate2::CrcWriter::new(io::sink()));
    _ = record.serialize(&mut writer).and_then(|()| writer.flush());
    writer.get_ref().crc().sum()
}
