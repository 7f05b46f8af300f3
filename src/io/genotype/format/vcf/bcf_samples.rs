//! The FILTER, INFO and sample fields of a BCF record (VCF 4.3, section 6.3.2).

use super::bcf_vectors::{FLOAT, INT8, INT16, TypedVectors, read_integer};
use super::format_fields::{CountedAllele, FieldError, FormatFields, GenotypeCall};
use super::parser::{RecordFields, RecordParser, Scratch};
use crate::Fault;
use crate::io::genotype::Field;
use crate::io::genotype::call_options::IMPUTATION_QUALITY_KEYS;
use crate::io::genotype::format::byte_reader::ByteReader;
use crate::numeric::kernel::codec::recode;
use crate::numeric::kernel::{Dosages, set_code};

/// Every `f32` of at least 1/128 is an exact multiple of the reciprocal.
const DOSAGE_DENOMINATOR: u32 = 1 << 30;

type Allele<'a> = CountedAllele<TypedVectors<'a>>;

pub fn create_record_fault() -> Fault {
    Fault::new("a BCF record is corrupt, or inconsistent with the header", "Copy the file again")
}

/// FILTER, followed by `info_count` INFO fields.
#[derive(Clone, Copy)]
pub struct Annotations<'a> {
    pub reader: ByteReader<'a>,
    pub info_count: usize,
}

pub struct BcfFields<'a> {
    pub parser: &'a RecordParser<'a>,
    pub annotations: Annotations<'a>,
    pub end: Option<u32>,
    /// The `format_count` sample fields.
    pub reader: ByteReader<'a>,
    pub format_count: usize,
}

impl<'a> BcfFields<'a> {
    #[inline]
    fn for_each_field(&self, mut visit: impl FnMut(&[u8], TypedVectors<'a>)) -> Result<(), Fault> {
        let mut reader = self.reader;
        for _ in 0..self.format_count {
            let name =
                read_integer(&mut reader).and_then(|index| self.parser.header.keys.get_name(index as u32));
            let field = name.zip(TypedVectors::read(&mut reader, self.parser.sample_count));
            let (name, vectors) = field.ok_or_else(create_record_fault)?;
            visit(name, vectors);
        }
        Ok(())
    }

    fn find_field(&self, name: &[u8]) -> Result<Option<TypedVectors<'a>>, Fault> {
        let mut field = None;
        self.for_each_field(|field_name, vectors| field = field.or((field_name == name).then_some(vectors)))?;
        Ok(field)
    }

    fn find_info(&self, name: &[u8]) -> Option<TypedVectors<'a>> {
        let Annotations { mut reader, info_count } = self.annotations;
        let _filter = TypedVectors::read(&mut reader, 1)?;
        for _ in 0..info_count {
            let index = read_integer(&mut reader)? as u32;
            let values = TypedVectors::read(&mut reader, 1)?;
            if self.parser.header.keys.get_name(index) == Some(name) {
                return Some(values);
            }
        }
        None
    }
}

impl<'a> RecordFields for BcfFields<'a> {
    type Key = TypedVectors<'a>;

    #[inline]
    fn parse_format(&self) -> Result<FormatFields<TypedVectors<'a>>, Fault> {
        let mut format = FormatFields::EMPTY;
        self.for_each_field(|name, vectors| format.insert(name, vectors))?;
        Ok(format)
    }

    fn get_end(&self) -> Option<u32> {
        self.end
    }

    #[inline]
    fn has_label(&self, predicate: impl Fn(&[u8]) -> bool) -> bool {
        let Some(labels) = TypedVectors::read(&mut { self.annotations.reader }, 1) else { return false };
        // PASS always has index 0.
        let indices = labels.iter_integers(0).flatten().filter(|&index| index != 0);
        indices.filter_map(|index| self.parser.header.keys.get_name(index)).any(predicate)
    }

    fn get_imputation_quality(&self) -> Option<f32> {
        IMPUTATION_QUALITY_KEYS.iter().find_map(|name| {
            let values = self.find_info(name).filter(|values| values.kind == FLOAT)?;
            values.iter_floats(0).filter(|value| !value.is_nan()).reduce(f32::min)
        })
    }

    fn for_each_below(
        &self,
        name: &[u8],
        limit: u32,
        mut visit: impl FnMut(usize, u32),
    ) -> Result<(), Fault> {
        let Some(vectors) = self.find_field(name)? else { return Ok(()) };
        match (vectors.kind, vectors.length, limit) {
            (INT8, 1, 1) => {
                for sample in memchr::memchr_iter(0, vectors.bytes) {
                    visit(sample, 0);
                }
            }
            (INT16, 1, _) => {
                for (sample, &bytes) in vectors.bytes.as_chunks().0.iter().enumerate() {
                    let value = u32::from(u16::from_le_bytes(bytes));
                    // The missing value and the end-of-vector marker have the sign bit set.
                    if value < limit.min(1 << 15) {
                        visit(sample, value);
                    }
                }
            }
            _ => {
                for sample in 0..self.parser.sample_count {
                    if let Some(value) = vectors.get_first(sample).filter(|&value| value < limit) {
                        visit(sample, value);
                    }
                }
            }
        }
        Ok(())
    }

    fn for_each_absent(&self, mut visit: impl FnMut(usize)) -> Result<(), Fault> {
        let Some(gt) = self.find_field(b"GT")? else { return Ok(()) };
        let others = [self.find_field(b"DP")?, self.find_field(b"GQ")?, self.find_field(b"LEN")?];
        for sample in 0..self.parser.sample_count {
            if gt.iter_integers(sample).flatten().all(|value| value >> 1 == 0)
                && others.iter().flatten().all(|vectors| vectors.get_first(sample).is_none())
            {
                visit(sample);
            }
        }
        Ok(())
    }

    fn read_calls(&self, allele: &Allele<'a>, scratch: &mut Scratch) -> Result<bool, Fault> {
        let RecordParser { level, sample_count, .. } = *self.parser;
        let CountedAllele { index, allele_count, key: gt, .. } = *allele;
        let row = scratch.row.reset_to_calls(sample_count).as_flattened_mut();
        if (gt.kind, gt.length) == (INT8, 2)
            && allele_count < 64
            && let Some(has_haploid) =
                recode::decode_bcf_calls(level, gt.bytes, allele_count as u8, index as u8, row)
        {
            if has_haploid {
                let pairs = (0..).zip(gt.bytes.as_chunks().0);
                let haploid = pairs.filter(|(_, pair)| matches!(pair, [2..=0x7f, 0x81]));
                scratch.haploid.extend(haploid.map(|(sample, _)| sample));
            }
            return Ok(true);
        }
        for sample in 0..sample_count {
            let call =
                parse_call(gt, sample, allele).map_err(|error| allele.create_fault(error, sample, "a GT"))?;
            let Some(code) = call.to_code() else { return Ok(false) };
            set_code(row, sample, code);
            scratch.haploid.extend((call.ploidy == 1).then_some(sample as u32));
        }
        Ok(true)
    }

    fn read_dosages(&self, allele: &Allele<'a>, scratch: &mut Scratch) -> Result<(), Fault> {
        let Scratch { numbers, tables, row, haploid, .. } = scratch;
        let CountedAllele { field, key: vectors, gt, allele_count, .. } = *allele;
        let values = row.reset_to_dosages(self.parser.sample_count, DOSAGE_DENOMINATOR);
        let is_all_diploid = || match gt {
            Some(gt) => (gt.kind, gt.length) == (INT8, 2) && memchr::memchr2(0x80, 0x81, gt.bytes).is_none(),
            None => allele.default_ploidy == Some(2),
        };
        if (field, vectors.kind, vectors.length, allele_count) != (Field::Ds, FLOAT, 1, 2)
            || !is_all_diploid()
        {
            values.fill(Dosages::MISSING);
        } else if recode::decode_float_dosages(self.parser.level, vectors.bytes, DOSAGE_DENOMINATOR, values) {
            return Ok(());
        }
        // The general parser handles each sample that the kernel left missing.
        for (sample, value) in values.iter_mut().enumerate().filter(|(_, value)| **value == Dosages::MISSING)
        {
            let mut parse_sample = || {
                let call = gt.map_or(Ok(GenotypeCall::NONE), |gt| parse_call(gt, sample, allele))?;
                vectors.read_numbers(sample, numbers).ok_or(FieldError::Dosage)?;
                allele.compute_dosage(call, numbers, DOSAGE_DENOMINATOR, tables)
            };
            let dosage = parse_sample()
                .map_err(|error| allele.create_fault(error, sample, &format!("{numbers:?}")))?;
            *value = dosage.value;
            haploid.extend(dosage.is_haploid.then_some(sample as u32));
        }
        Ok(())
    }
}

#[inline]
fn parse_call(gt: TypedVectors<'_>, sample: usize, allele: &Allele<'_>) -> Result<GenotypeCall, FieldError> {
    (gt.kind < FLOAT).ok_or(FieldError::Genotype)?;
    // A missing allele is 0. BCF 2.1 pads a lower ploidy with the missing integer.
    allele.count_call(gt.iter_integers(sample).flatten().map(|value| (value as usize >> 1).checked_sub(1)))
}
