//! Difflists: ascending sample indices, optionally with genotypes (section 2.3.1). Each group of 64 stores its
//! first index, and the gaps to the others as varints.

use crate::io::genotype::format::byte_reader::ByteReader;

const GROUP_SIZE: usize = 64;

pub struct Difflist<'a> {
    pub len: usize,
    sample_count: usize,
    id_bytes: usize,
    group_starts: ByteReader<'a>,
    categories: &'a [u8],
}

impl<'a> Difflist<'a> {
    /// Parses everything before the gaps, which [`Self::for_each_sample`] then reads from the same `reader`.
    #[inline]
    pub fn parse(reader: &mut ByteReader<'a>, sample_count: usize, has_genotypes: bool) -> Option<Self> {
        let len = reader.read_varint().filter(|&len| len <= sample_count)?;
        // PLINK 2 uses the width of the sample count, not of the largest index: two bytes for 256 samples.
        let id_bytes = sample_count.max(1).ilog2() as usize / 8 + 1;
        let group_count = len.div_ceil(GROUP_SIZE);
        let group_starts = ByteReader(reader.read_bytes(group_count * id_bytes)?);
        let _group_sizes = reader.read_bytes(group_count.saturating_sub(1))?;
        let categories = reader.read_bytes(if has_genotypes { len.div_ceil(4) } else { 0 })?;
        Some(Self { len, sample_count, id_bytes, group_starts, categories })
    }

    /// Calls `visit` with each sample index, ascending, and its genotype code. Returns `None` if one is invalid.
    #[inline(always)]
    pub fn for_each_sample(
        mut self,
        reader: &mut ByteReader<'a>,
        mut visit: impl FnMut(usize, u8),
    ) -> Option<()> {
        let sample_count = self.sample_count;
        let mut gaps = *reader;
        let mut min_sample = 0;
        for first in (0..self.len).step_by(GROUP_SIZE) {
            let count = GROUP_SIZE.min(self.len - first);
            let stored = self.categories.get(first / 4..).unwrap_or_default();
            let mut codes = match stored.first_chunk() {
                Some(chunk) => u128::from_le_bytes(*chunk),
                None => stored.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
            };
            // Converts all 64 two-bit categories to genotype codes.
            codes = !(codes ^ ((codes >> 1) & (u128::MAX / 3)));
            let mut next_code = || {
                let code = codes as u8 & 3;
                codes >>= 2;
                code
            };
            let mut sample = self.group_starts.read_uint(self.id_bytes)?;
            (min_sample..sample_count).contains(&sample).then_some(())?;
            visit(sample, next_code());

            // In a long list nearly every gap is one byte, so a full group of those is validated at once.
            let is_short = |gaps: &&[u8; GROUP_SIZE - 1]| {
                count == GROUP_SIZE
                    && gaps.iter().fold(0, |bits, &gap| bits | gap | gap.wrapping_sub(1)) < 0x80
                    && sample + usize::from(gaps.iter().map(|&gap| u16::from(gap)).sum::<u16>())
                        < sample_count
            };
            if let Some(short) = gaps.0.first_chunk().filter(is_short) {
                for &gap in short {
                    sample += usize::from(gap);
                    visit(sample, next_code());
                }
                gaps.read_bytes(GROUP_SIZE - 1);
            } else {
                for _ in 1..count {
                    sample += gaps.read_varint().filter(|&gap| gap > 0 && sample + gap < sample_count)?;
                    visit(sample, next_code());
                }
            }
            min_sample = sample + 1;
        }
        *reader = gaps;
        Some(())
    }
}
