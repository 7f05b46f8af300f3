//! The tracks after a record's hard calls: further ALT alleles, phase and dosages (sections 2.3.3 to 2.3.5).

use super::Record;
use super::difflist::Difflist;
use super::record_index::{DOSAGE_BITS, MULTIALLELIC, PHASED};
use crate::io::genotype::RowBuffer;
use crate::io::genotype::format::byte_reader::get_packed_value;
use crate::io::genotype::format::variant_file::RowLocation;
use crate::numeric::kernel::codec::recode;
use crate::numeric::kernel::{
    CODE_BY_DOSAGE, Dosages, HET, HOM_COUNTED, HOM_OTHER, OwnedRow, PackedChunk, ResidualBuilder, set_code,
};

const DOSAGE_DENOMINATOR: u32 = 1 << 14;

/// Returns the number of bits that distinguish `value_count` values: 0, or a power of two.
fn get_value_width(value_count: u32) -> usize {
    if value_count < 2 { 0 } else { (value_count - 1).bit_width().next_power_of_two() as usize }
}

impl Record<'_> {
    /// Recodes `calls`, which count any ALT allele, to count only `location.counted_allele`. The track has
    /// patches for the samples with an ALT allele other than the first.
    pub fn recode_for_allele(&mut self, location: RowLocation, calls: &mut [PackedChunk]) -> Option<()> {
        let counted = u32::from(location.counted_allele);
        let alternate_count = u32::from(location.allele_count) - 1;
        if counted == 0 {
            recode::swap_counted_allele(self.file.level, calls);
            return Some(());
        }
        let mut carriers = Vec::new();
        self.file.counter.find_carriers(calls, HOM_OTHER, &mut carriers);
        let iter_samples = |code| {
            carriers.iter().filter(move |carrier| carrier.code() == code).map(|carrier| carrier.sample())
        };
        let row = calls.as_flattened_mut();
        if counted > 1 {
            for sample in iter_samples(HET).chain(iter_samples(HOM_COUNTED)) {
                set_code(row, sample, HOM_OTHER);
            }
        }
        if self.kind & MULTIALLELIC == 0 {
            return Some(());
        }
        let formats = self.reader.read_u8()?;

        let patched = self.read_patched_samples(formats & 15, iter_samples(HET).collect())?;
        let bits = get_value_width(alternate_count - 1);
        let values = self.reader.read_bytes((patched.len() * bits).div_ceil(8))?;
        for (index, sample) in patched.into_iter().enumerate() {
            let allele = 2 + get_packed_value(values, index, bits);
            set_code(row, sample, CODE_BY_DOSAGE[usize::from(allele == counted)]);
        }

        let patched = self.read_patched_samples(formats >> 4, iter_samples(HOM_COUNTED).collect())?;
        let bits = get_value_width(alternate_count);
        let bits_per_sample = if alternate_count == 2 { 1 } else { 2 * bits };
        let values = self.reader.read_bytes((patched.len() * bits_per_sample).div_ceil(8))?;
        for (index, sample) in patched.into_iter().enumerate() {
            let alleles = match alternate_count {
                2 => [1 + get_packed_value(values, index, 1), 2],
                _ => [2 * index, 2 * index + 1].map(|index| 1 + get_packed_value(values, index, bits)),
            };
            set_code(
                row,
                sample,
                CODE_BY_DOSAGE[alleles.iter().filter(|&&allele| allele == counted).count()],
            );
        }
        Some(())
    }

    /// Returns the samples of `category` that have a patch.
    fn read_patched_samples(&mut self, format: u8, category: Vec<usize>) -> Option<Vec<usize>> {
        match format {
            0 => {
                let flags = self.reader.read_bytes(category.len().div_ceil(8))?;
                let patched = (0..category.len()).filter(|&index| get_packed_value(flags, index, 1) == 1);
                Some(patched.map(|index| category[index]).collect())
            }
            1 => self.read_sample_list(),
            15 => Some(Vec::new()),
            _ => None,
        }
    }

    fn read_sample_list(&mut self) -> Option<Vec<usize>> {
        let list = Difflist::parse(&mut self.reader, self.file.index.sample_count, false)?;
        let mut samples = Vec::new();
        list.for_each_sample(&mut self.reader, |sample, _| samples.push(sample)).map(|()| samples)
    }

    /// Skips the phase track, whose size depends on the heterozygous `calls`.
    pub fn skip_phases(&mut self, calls: &[PackedChunk]) -> Option<()> {
        if self.kind & PHASED != 0 {
            let heterozygous_count = self.file.counter.count_calls(calls).by_dosage[1] as usize;
            let flags = self.reader.read_bytes(heterozygous_count / 8 + 1)?;
            if flags[0] & 1 == 1 {
                let phased_count = flags.iter().map(|byte| byte.count_ones() as usize).sum::<usize>() - 1;
                self.reader.read_bytes(phased_count.div_ceil(8))?;
            }
        }
        Some(())
    }

    /// Converts the stored dosages to residuals of the calls in `buffer.row`, without expanding a sparse list.
    pub fn split_dosages(&mut self, buffer: &mut RowBuffer) -> Option<()> {
        let RowBuffer { row, residuals, residual_builder: builder, .. } = buffer;
        let level = self.file.level;
        let sample_count = self.file.index.sample_count;
        let track_start = self.reader;
        let flags = builder.reset_flags(sample_count);
        let is_list = self.kind & DOSAGE_BITS != 0x40;
        if self.kind & DOSAGE_BITS == 0x20 {
            let list = Difflist::parse(&mut self.reader, sample_count, false)?;
            list.for_each_sample(&mut self.reader, |sample, _| flags[sample / 8] |= 1 << (sample % 8))?;
        } else if is_list {
            let stored_flags = self.reader.read_bytes(sample_count.div_ceil(8))?;
            flags[..stored_flags.len()].copy_from_slice(stored_flags);
            // No bit after the last sample may be set.
            (flags.get(sample_count / 8).is_none_or(|last| last >> (sample_count % 8) == 0)).then_some(())?;
        }
        let entry_count = builder.count_flags(level);
        if !is_list || !ResidualBuilder::is_sparse(entry_count, sample_count) {
            self.reader = track_start;
            self.apply_dosages(row)?;
            if !is_list {
                row.split_dosages(level, builder, residuals);
            }
            return Some(());
        }
        let stored = self.reader.read_bytes(2 * entry_count)?.as_chunks().0;
        let calls = row.reset_to_calls(sample_count);
        let max_value = builder.build_from_list(level, stored, DOSAGE_DENOMINATOR, calls, residuals);
        (max_value <= 2 * DOSAGE_DENOMINATOR).then_some(())
    }

    /// Overwrites the calls in `row` with the stored dosages, which are sparse, dense, or selected by a bit array.
    pub fn apply_dosages(&mut self, row: &mut OwnedRow) -> Option<()> {
        let file = self.file;
        let sample_count = file.index.sample_count;
        let mut max_value = 0;
        match self.kind & DOSAGE_BITS {
            0x20 => {
                let samples = self.read_sample_list()?;
                let stored = self.reader.read_bytes(2 * samples.len())?.as_chunks().0;
                let dosages = row.convert_to_dosages(file.level, sample_count, DOSAGE_DENOMINATOR);
                for (sample, &value) in samples.into_iter().zip(stored) {
                    dosages[sample] = u16::from_le_bytes(value).into();
                    max_value = max_value.max(dosages[sample]);
                }
            }
            0x40 => {
                let stored = self.reader.read_bytes(2 * sample_count)?.as_chunks().0;
                file.level.vectorize(
                    #[inline(always)]
                    || {
                        let dosages = row.reset_to_dosages(sample_count, DOSAGE_DENOMINATOR);
                        for (dosage, &value) in dosages.iter_mut().zip(stored) {
                            let value = u16::from_le_bytes(value);
                            *dosage = if value == u16::MAX { Dosages::MISSING } else { value.into() };
                            max_value = max_value.max(if value == u16::MAX { 0 } else { value.into() });
                        }
                    },
                );
            }
            _ => {
                let flags = self.reader.read_bytes(sample_count.div_ceil(8))?;
                let dosages = row.convert_to_dosages(file.level, sample_count, DOSAGE_DENOMINATOR);
                max_value = recode::overlay_dosages(file.level, flags, self.reader.0, dosages)?;
            }
        }
        row.pack_if_integer(file.level);
        (max_value <= 2 * DOSAGE_DENOMINATOR).then_some(())
    }
}
