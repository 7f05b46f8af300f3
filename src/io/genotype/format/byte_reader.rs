//! Reads little-endian fields from the front of a slice. Each read returns `None` past the end.

use std::borrow::Cow;

#[derive(Clone, Copy)]
pub struct ByteReader<'a>(pub &'a [u8]);

impl<'a> ByteReader<'a> {
    #[inline]
    pub fn read_bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    #[inline]
    pub fn read_u8(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    /// Reads an unsigned integer of `byte_count` bytes, at most 8.
    #[inline]
    pub fn read_uint(&mut self, byte_count: usize) -> Option<usize> {
        Some(self.read_bytes(byte_count)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    /// Reads a length of `length_bytes` bytes, and then that many bytes.
    #[inline]
    pub fn read_length_prefixed(&mut self, length_bytes: usize) -> Option<&'a [u8]> {
        let length = self.read_uint(length_bytes)?;
        self.read_bytes(length)
    }

    /// Reads the ALT alleles of a record with `allele_count` alleles, in VCF notation: comma-separated, or `.`.
    #[inline]
    pub fn read_alternates(
        &mut self,
        allele_count: usize,
        read_allele: impl Fn(&mut Self) -> Option<&'a [u8]>,
    ) -> Option<Cow<'a, [u8]>> {
        let first: &[u8] = if allele_count.checked_sub(1)? == 0 { b"." } else { read_allele(self)? };
        let mut alternates = Cow::Borrowed(first);
        for _ in 2..allele_count {
            alternates.to_mut().push(b',');
            alternates.to_mut().extend_from_slice(read_allele(self)?);
        }
        Some(alternates)
    }

    /// Reads a base-128 varint of up to 35 bits.
    #[inline]
    pub fn read_varint(&mut self) -> Option<usize> {
        let mut value = 0;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.read_u8()?;
            value |= usize::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }
}

/// Returns element `index` of a packed array whose elements have `bits` bits, at most 32. Bits past the end are 0.
#[inline]
pub fn get_packed_value(bytes: &[u8], index: usize, bits: usize) -> u32 {
    let tail = bytes.get(index * bits / 8..).unwrap_or_default();
    let word = match tail.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => ByteReader(tail).read_uint(tail.len()).unwrap_or(0) as u64,
    };
    (word >> (index * bits % 8) & ((1 << bits) - 1)) as u32
}
