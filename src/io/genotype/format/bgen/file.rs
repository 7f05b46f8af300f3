//! The header of a BGEN file, and the identifying data of its records.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use memmap2::Mmap;

use crate::base::sample::{Sample, Samples};
use crate::base::simd_level::SimdLevel;
use crate::io::genotype::format::byte_reader::ByteReader;
use crate::io::genotype::format::sample_file::check_sample_count;
use crate::io::input::map_file;
use crate::{Error, Fault, Result};

/// Whether `prefix`, the first 20 bytes of a file, ends in the BGEN magic number.
pub fn has_magic(prefix: &[u8]) -> bool {
    prefix.get(16..20) == Some(b"bgen")
}

pub fn create_corruption_error(path: &Path, subject: &str) -> Error {
    Fault::new(format!("{subject} is truncated or corrupt"), "Copy or download the file again").in_file(path)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    None,
    Zlib,
    Zstd,
}

pub struct BgenFile {
    pub path: PathBuf,
    pub map: Mmap,
    /// The file offset of the first record.
    pub first_offset: usize,
    pub record_count: usize,
    pub sample_count: usize,
    pub compression: Compression,
    pub is_layout_1: bool,
    pub reads_hard_calls: bool,
    pub level: SimdLevel,
}

pub struct BgenRecord<'a> {
    pub id: &'a [u8],
    pub chrom: &'a [u8],
    pub pos: u32,
    pub reference: &'a [u8],
    pub alternate: Cow<'a, [u8]>,
    pub location: RowLocation,
}

/// The byte range of a record's probability block, and the allele that a row counts.
#[derive(Clone, Copy)]
pub struct RowLocation {
    pub start: usize,
    length: u32,
    pub counted_allele: u16,
    pub allele_count: u16,
}

impl RowLocation {
    /// Returns the file offset at which the record ends.
    pub fn get_end(self) -> usize {
        self.start + self.length as usize
    }
}

impl BgenFile {
    /// Returns the file, and its samples if it has IDs.
    pub fn open(path: &Path, reads_hard_calls: bool, level: SimdLevel) -> Result<(Self, Option<Samples>)> {
        let map = map_file(path)?;
        let corrupt = || create_corruption_error(path, "the BGEN header");
        let mut reader = ByteReader(&map);
        let mut read_word = || reader.read_uint(4).ok_or_else(corrupt);
        let first_offset = read_word()? + 4;
        let free_bytes = read_word()?.checked_sub(20).ok_or_else(corrupt)?;
        let record_count = read_word()?;
        let sample_count = read_word()?;
        let is_magic_valid = read_word()? == 0 || has_magic(&map);
        (is_magic_valid && first_offset <= map.len()).ok_or_else(corrupt)?;
        let flags = reader.read_bytes(free_bytes).and_then(|_| reader.read_uint(4)).ok_or_else(corrupt)?;
        check_sample_count(sample_count, path)?;
        let compressions = [Compression::None, Compression::Zlib, Compression::Zstd];
        let compression = *compressions.get(flags & 3).ok_or_else(corrupt)?;
        let is_layout_1 = match flags >> 2 & 15 {
            layout @ (1 | 2) => layout == 1,
            layout => {
                let problem =
                    format!("BGEN layout {layout} is not supported, only 1 and 2 (versions 1.1 to 1.3)");
                return Err(Fault::new(problem, "Convert it with qctool").in_file(path));
            }
        };
        let ids =
            if flags >> 31 == 1 { Some(parse_ids(reader, sample_count).ok_or_else(corrupt)?) } else { None };
        let path = path.to_owned();
        let file = Self {
            path,
            map,
            first_offset,
            record_count,
            sample_count,
            compression,
            is_layout_1,
            reads_hard_calls,
            level,
        };
        Ok((file, ids))
    }

    #[inline]
    pub fn parse_record(&self, offset: usize) -> Result<BgenRecord<'_>> {
        let record = self.map.get(offset..).and_then(|bytes| self.parse_fields(ByteReader(bytes)));
        record.ok_or_else(|| create_corruption_error(&self.path, &format!("the variant at byte {offset}")))
    }

    #[inline]
    fn parse_fields<'a>(&self, mut reader: ByteReader<'a>) -> Option<BgenRecord<'a>> {
        if self.is_layout_1 && reader.read_uint(4)? != self.sample_count {
            return None;
        }
        let name = reader.read_length_prefixed(2)?;
        let rsid = reader.read_length_prefixed(2)?;
        let id = if matches!(rsid, b"" | b".") { name } else { rsid };
        let chrom = reader.read_length_prefixed(2)?;
        let pos = reader.read_uint(4)? as u32;
        let allele_count = if self.is_layout_1 { 2 } else { reader.read_uint(2)? as u16 };
        let reference = reader.read_length_prefixed(4)?;
        let alternate =
            reader.read_alternates(allele_count.into(), |reader| reader.read_length_prefixed(4))?;
        let has_fixed_size = self.is_layout_1 && self.compression == Compression::None;
        let length = if has_fixed_size { 6 * self.sample_count } else { reader.read_uint(4)? };
        let start = self.map.len() - reader.0.len();
        reader.read_bytes(length)?;
        let location = RowLocation { start, length: length as u32, counted_allele: 1, allele_count };
        Some(BgenRecord { id, chrom, pos, reference, alternate, location })
    }
}

fn parse_ids(mut reader: ByteReader<'_>, sample_count: usize) -> Option<Samples> {
    let _block_bytes = reader.read_uint(4)?;
    reader.read_uint(4).filter(|&id_count| id_count == sample_count)?;
    let read_sample = |_| Some(Sample { iid: reader.read_length_prefixed(2)?, ..Sample::default() });
    (0..sample_count).map(read_sample).collect()
}
