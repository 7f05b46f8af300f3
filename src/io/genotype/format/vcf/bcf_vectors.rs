//! BCF's typed values (VCF 4.3, section 6.3.3).

use crate::io::genotype::format::byte_reader::ByteReader;

pub const INT8: u8 = 1;
pub const INT16: u8 = 2;
const INT32: u8 = 3;
pub const FLOAT: u8 = 5;
pub const CHARACTER: u8 = 7;
const END_OF_FLOATS: u32 = 0x7f80_0002;

/// Vectors of one type and length: one per sample, or a single one.
#[derive(Clone, Copy)]
pub struct TypedVectors<'a> {
    pub kind: u8,
    /// The size of a value in bytes.
    width: usize,
    pub length: usize,
    pub bytes: &'a [u8],
}

impl<'a> TypedVectors<'a> {
    /// Reads a type descriptor and `count` vectors.
    #[inline]
    pub fn read(reader: &mut ByteReader<'a>, count: usize) -> Option<Self> {
        let descriptor = reader.read_u8()?;
        let kind = descriptor & 15;
        let width = match kind {
            0 | INT8 | INT16 => kind.into(),
            INT32 | FLOAT => 4,
            CHARACTER => 1,
            _ => return None,
        };
        let length = if descriptor >> 4 == 15 { read_integer(reader)? } else { usize::from(descriptor >> 4) };
        Some(Self { kind, width, length, bytes: reader.read_bytes((width * length).checked_mul(count)?)? })
    }

    #[inline]
    fn iter_bits(self, sample: usize) -> impl Iterator<Item = u32> {
        let values = self.bytes[sample * self.length * self.width..].chunks_exact(self.width.max(1));
        values.take(self.length).map(|value| ByteReader(value).read_uint(value.len()).unwrap_or(0) as u32)
    }

    /// A missing value and the end-of-vector marker are both NaN.
    #[inline]
    pub fn iter_floats(self, sample: usize) -> impl Iterator<Item = f32> {
        self.iter_bits(sample).map(f32::from_bits)
    }

    /// The minimum signed integer of a width means missing, and the next one ends a short vector.
    #[inline]
    pub fn iter_integers(self, sample: usize) -> impl Iterator<Item = Option<u32>> {
        let missing = 1 << (8 * self.width.max(1) - 1);
        let values = self.iter_bits(sample).take_while(move |&value| value != missing + 1);
        values.map(move |value| (value != missing).then_some(value))
    }

    /// Returns the first value of `sample`, rounded down, unless it is missing.
    #[inline]
    pub fn get_first(self, sample: usize) -> Option<u32> {
        match self.kind {
            FLOAT => Some(self.iter_floats(sample).next().filter(|value| !value.is_nan())? as u32),
            CHARACTER => None,
            _ => self.iter_integers(sample).next()?,
        }
    }

    /// Sets `numbers` to the values of `sample`, with NaN for a missing one. Trailing NaNs are dropped.
    #[inline]
    pub fn read_numbers(self, sample: usize, numbers: &mut Vec<f64>) -> Option<()> {
        numbers.clear();
        match self.kind {
            FLOAT => {
                let floats = self.iter_floats(sample).take_while(|value| value.to_bits() != END_OF_FLOATS);
                numbers.extend(floats.map(f64::from));
            }
            CHARACTER => return None,
            _ => numbers.extend(self.iter_integers(sample).map(|value| value.map_or(f64::NAN, f64::from))),
        }
        while numbers.pop_if(|number| number.is_nan()).is_some() {}
        Some(())
    }
}

#[inline]
pub fn read_integer(reader: &mut ByteReader<'_>) -> Option<usize> {
    let descriptor = reader.read_u8().filter(|descriptor| (0x11..=0x13).contains(descriptor))?;
    reader.read_uint(1 << (descriptor - 0x11))
}

#[inline]
pub fn read_string<'a>(reader: &mut ByteReader<'a>) -> Option<&'a [u8]> {
    let text = TypedVectors::read(reader, 1).filter(|text| text.kind == CHARACTER || text.length == 0)?;
    text.bytes.split(|&byte| byte == 0).next()
}
