//! The header of a .pgen file, which gives each record's type and byte range (section 2.2).

use std::ops::Range;
use std::path::Path;

use memmap2::Mmap;

use crate::io::genotype::format::byte_reader::{ByteReader, get_packed_value};
use crate::io::genotype::format::sample_file::check_sample_count;
use crate::io::input::map_file;
use crate::{Fault, Result};

const FIXED_HEADER_BYTES: usize = 12;
/// The number of records in a block of the header.
const BLOCK_SIZE: usize = 1 << 16;
/// Only one in this many offsets is kept. The others are sums of lengths.
const OFFSET_STRIDE: usize = 16;
/// The bits of a record's type that mark its optional tracks.
pub const MULTIALLELIC: u8 = 0x08;
pub const PHASED: u8 = 0x10;
pub const DOSAGE_BITS: u8 = 0x60;

pub struct RecordIndex {
    pub map: Mmap,
    /// The header, if it is in a separate .pgi file.
    external_header: Option<Mmap>,
    pub record_count: usize,
    pub sample_count: usize,
    pub has_dosages: bool,
    layout: RecordLayout,
}

enum RecordLayout {
    Fixed { kind: u8, start: usize, length: usize },
    Variable(VariableLayout),
}

#[derive(Default)]
struct VariableLayout {
    kind_bits: usize,
    length_bits: usize,
    /// For each block, the offsets in the header of its packed types and of its packed lengths.
    kind_starts: Vec<usize>,
    length_starts: Vec<usize>,
    offsets: Vec<usize>,
    /// The file offset after the last record.
    end: usize,
    has_dosages: bool,
}

impl RecordIndex {
    /// `map` must start with the magic number and a storage mode.
    pub fn new(path: &Path, map: Mmap) -> Result<Self> {
        let fail = |problem: &str, remedy: &str| Fault::new(problem, remedy).in_file(path);
        let corrupt = || fail("the file is truncated or corrupt", "Copy or download it again");
        let mode = map[2];
        let is_external = matches!(mode, 0x20 | 0x21);
        let external_header =
            if is_external { Some(map_file(&path.with_added_extension("pgi"))?) } else { None };
        let header: &[u8] = external_header.as_deref().unwrap_or(&map);
        if is_external && !header.starts_with(&[map[0], map[1], mode + 0x10]) {
            return Err(fail("its .pgen.pgi file is not its index", "Copy the two files together"));
        }
        let mut reader = ByteReader(&header[3..]);
        let record_count = reader.read_uint(4).ok_or_else(corrupt)?;
        let sample_count = reader.read_uint(4).ok_or_else(corrupt)?;
        let format = reader.read_u8().ok_or_else(corrupt)?;
        check_sample_count(sample_count, path)?;

        let (has_dosages, layout) = match mode {
            2..=4 => {
                let kind = [0, 0x40, 0xc0][usize::from(mode - 2)];
                let start = FIXED_HEADER_BYTES + count_flag_bytes(format, record_count);
                let length = sample_count.div_ceil(4) + 2 * sample_count * usize::from(mode - 2);
                (start as u128 + record_count as u128 * length as u128 == map.len() as u128)
                    .ok_or_else(corrupt)?;
                (mode > 2, RecordLayout::Fixed { kind, start, length })
            }
            0x10 | 0x11 | 0x20 | 0x21 if format & 8 == 0 => {
                let layout = VariableLayout::parse(header, record_count, format).ok_or_else(corrupt)?;
                // Only the modes with extensions have a footer.
                if layout.end > map.len() || (layout.end < map.len() && mode & 1 == 0 && record_count > 0) {
                    return Err(corrupt());
                }
                (layout.has_dosages, RecordLayout::Variable(layout))
            }
            _ => {
                let problem =
                    format!("storage mode {mode:#04x}, format {format:#04x} is not in the specification");
                return Err(fail(&problem, "Rewrite the file with `plink2 --make-pgen`"));
            }
        };
        Ok(Self { map, external_header, record_count, sample_count, has_dosages, layout })
    }

    fn get_header(&self) -> &[u8] {
        self.external_header.as_deref().unwrap_or(&self.map)
    }

    /// Returns the type byte of `record`.
    #[inline]
    pub fn get_kind(&self, record: usize) -> u8 {
        match &self.layout {
            RecordLayout::Fixed { kind, .. } => *kind,
            RecordLayout::Variable(layout) => layout.get_kind(self.get_header(), record),
        }
    }

    #[inline]
    pub fn get_byte_range(&self, record: usize) -> Range<usize> {
        match &self.layout {
            RecordLayout::Fixed { start, length, .. } => {
                start + record * length..start + (record + 1) * length
            }
            RecordLayout::Variable(layout) => {
                let get_length = |record| layout.get_length(self.get_header(), record);
                let preceding_bytes: usize = (record - record % OFFSET_STRIDE..record).map(get_length).sum();
                let start = layout.offsets[record / OFFSET_STRIDE] + preceding_bytes;
                start..start + get_length(record)
            }
        }
    }
}

/// Returns the size of the provisional-REF flags, which only some formats store.
fn count_flag_bytes(format: u8, record_count: usize) -> usize {
    if format >> 6 == 3 { record_count.div_ceil(8) } else { 0 }
}

impl VariableLayout {
    fn parse(header: &[u8], record_count: usize, format: u8) -> Option<Self> {
        let kind_bits = if format & 4 == 0 { 4 } else { 8 };
        let length_bytes = usize::from(format & 3) + 1;
        let allele_count_bytes = usize::from(format >> 4 & 3);
        let mut reader = ByteReader(&header[FIXED_HEADER_BYTES..]);
        let mut block_starts = ByteReader(reader.read_bytes(8 * record_count.div_ceil(BLOCK_SIZE))?);
        let mut layout = Self { kind_bits, length_bits: 8 * length_bytes, ..Self::default() };
        for first in (0..record_count).step_by(BLOCK_SIZE) {
            let count = BLOCK_SIZE.min(record_count - first);
            layout.kind_starts.push(header.len() - reader.0.len());
            reader.read_bytes((count * kind_bits).div_ceil(8))?;
            layout.length_starts.push(header.len() - reader.0.len());
            reader
                .read_bytes(count * (length_bytes + allele_count_bytes) + count_flag_bytes(format, count))?;
            layout.end = block_starts.read_uint(8).filter(|&start| first == 0 || start == layout.end)?;
            for record in first..first + count {
                if record.is_multiple_of(OFFSET_STRIDE) {
                    layout.offsets.push(layout.end);
                }
                layout.end = layout.end.checked_add(layout.get_length(header, record))?;
                layout.has_dosages |= layout.get_kind(header, record) & DOSAGE_BITS != 0;
            }
        }
        Some(layout)
    }

    #[inline]
    fn get_kind(&self, header: &[u8], record: usize) -> u8 {
        let kinds = &header[self.kind_starts[record / BLOCK_SIZE]..];
        get_packed_value(kinds, record % BLOCK_SIZE, self.kind_bits) as u8
    }

    #[inline]
    fn get_length(&self, header: &[u8], record: usize) -> usize {
        let lengths = &header[self.length_starts[record / BLOCK_SIZE]..];
        get_packed_value(lengths, record % BLOCK_SIZE, self.length_bits) as usize
    }
}
