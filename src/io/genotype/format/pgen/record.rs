//! Decodes a record's main track of hard calls (section 2.3.2), and applies its other tracks.

use std::sync::Arc;

use super::difflist::Difflist;
use super::record_index::{DOSAGE_BITS, MULTIALLELIC, PHASED};
use super::{PgenFile, Record};
use crate::io::genotype::format::variant_file::RowLocation;
use crate::numeric::kernel::codec::recode;
use crate::numeric::kernel::{
    CHUNK_BYTES, Carrier, HET, HOM_COUNTED, HOM_OTHER, MISSING, OwnedRow, PackedChunk, set_code,
};
use crate::{Error, Fault, Result};

/// The genotype code of each of the format's four categories.
const CODE_OF_CATEGORY: [u8; 4] = [HOM_OTHER, HET, HOM_COUNTED, MISSING];
/// With more than one carrier per this many samples, a dense row is summed faster than a list.
const SAMPLES_PER_CARRIER: usize = 32;

/// Whether a record is stored as differences from the last record that is not.
fn is_ld_compressed(kind: u8) -> bool {
    matches!(kind & 7, 2 | 3)
}

/// Returns the code of the samples that a sparse record's difflist omits.
fn get_common_code(kind: u8) -> Option<u8> {
    match kind & 7 {
        4 => Some(HOM_OTHER),
        6 => Some(HOM_COUNTED),
        7 => Some(MISSING),
        _ => None,
    }
}

/// The calls of the most recent base record of LD compression.
#[derive(Default)]
pub struct LdBaseCache {
    /// `None` while `calls` is invalid.
    file: Option<Arc<PgenFile>>,
    index: usize,
    calls: Vec<PackedChunk>,
}

impl LdBaseCache {
    /// Decodes a record's hard calls into `row`. If it has dosages too, returns the record, positioned at them.
    pub fn decode_calls<'a>(
        &mut self,
        file: &'a Arc<PgenFile>,
        location: RowLocation,
        row: &mut OwnedRow,
    ) -> Result<Option<Record<'a>>> {
        let mut record = file.get_record(location.record as usize);
        let is_base = |&index: &usize| !is_ld_compressed(file.index.get_kind(index));
        let calls = row.reset_to_calls(file.index.sample_count);
        if is_ld_compressed(record.kind) {
            let index = (0..record.index).rfind(is_base).ok_or_else(|| record.create_error())?;
            if self.index != index || !self.file.as_ref().is_some_and(|cached| Arc::ptr_eq(cached, file)) {
                let mut base = file.get_record(index);
                self.file = None;
                self.calls.resize(calls.len(), [0; CHUNK_BYTES]);
                base.decode_main_track(&mut self.calls).ok_or_else(|| base.create_error())?;
                self.file = Some(file.clone());
                self.index = index;
            }
            calls.copy_from_slice(&self.calls);
        }
        record.decode_main_track(calls).ok_or_else(|| record.create_error())?;
        let next = record.index + 1;
        if !is_ld_compressed(record.kind) && next < file.index.record_count && !is_base(&next) {
            (*calls).clone_into(&mut self.calls);
            self.file = Some(file.clone());
            self.index = record.index;
        }

        let result = if location.allele_count > 2 && record.has_dosages() {
            let problem = format!("variant {next} has multiallelic dosages, which pgen does not define");
            return Err(Fault::new(problem, "Pass `field=gt`, or omit it with `exclude`").in_file(&file.path));
        } else if location.allele_count > 2 {
            record.recode_for_allele(location, calls)
        } else if record.kind & MULTIALLELIC != 0 {
            None
        } else if record.has_dosages() {
            record.skip_phases(calls)
        } else {
            (record.kind & (PHASED | DOSAGE_BITS) != 0 || record.reader.0.is_empty()).then_some(())
        };
        result.ok_or_else(|| record.create_error())?;
        Ok(record.has_dosages().then_some(record))
    }
}

impl Record<'_> {
    #[cold]
    pub fn create_error(&self) -> Error {
        self.file.create_error(format!("the record of variant {} is corrupt", self.index + 1))
    }

    fn has_dosages(&self) -> bool {
        self.file.reads_dosages && self.kind & DOSAGE_BITS != 0
    }

    pub fn read_carriers(mut self, location: RowLocation, carriers: &mut Vec<Carrier>) -> Result<Option<u8>> {
        let is_biallelic = location.allele_count == 2 && self.kind & MULTIALLELIC == 0;
        let common_code = get_common_code(self.kind).filter(|&code| code != MISSING);
        if common_code.is_none() || self.has_dosages() || !is_biallelic {
            return Ok(None);
        }
        let sample_count = self.file.index.sample_count;
        let list =
            Difflist::parse(&mut self.reader, sample_count, true).ok_or_else(|| self.create_error())?;
        if list.len > sample_count / SAMPLES_PER_CARRIER {
            return Ok(None);
        }
        carriers.reserve(list.len);
        let push_carrier = |sample, code| carriers.push(Carrier::new(sample as u32, code));
        list.for_each_sample(&mut self.reader, push_carrier).ok_or_else(|| self.create_error())?;
        Ok(common_code)
    }

    /// For an LD-compressed record, `calls` must contain its base.
    fn decode_main_track(&mut self, calls: &mut [PackedChunk]) -> Option<()> {
        let Self { file, kind, ref mut reader, .. } = *self;
        let sample_count = file.index.sample_count;
        let level = file.level;
        match kind & 7 {
            0 => {
                recode::decode_pgen_categories(level, reader.read_bytes(sample_count.div_ceil(4))?, calls);
                return Some(());
            }
            1 => {
                let pair = usize::from(reader.read_u8()?);
                let codes =
                    [*CODE_OF_CATEGORY.get(pair >> 2)?, *CODE_OF_CATEGORY.get((pair >> 2) + (pair & 3))?];
                recode::decode_one_bit_calls(
                    level,
                    reader.read_bytes(sample_count.div_ceil(8))?,
                    codes,
                    calls,
                );
            }
            2 | 3 => {}
            _ => calls.as_flattened_mut().fill(get_common_code(kind)? * 0b0101_0101),
        }
        let row = calls.as_flattened_mut();
        let list = Difflist::parse(reader, sample_count, true)?;
        level.vectorize(
            #[inline(always)]
            || {
                list.for_each_sample(
                    reader,
                    #[inline(always)]
                    |sample, code| set_code(row, sample, code),
                )
            },
        )?;
        if kind & 7 == 3 {
            recode::swap_counted_allele(level, calls);
        }
        Some(())
    }
}
