//! The sample fields of a VCF line. Biallelic diploid GT and DS go to branch-free kernels, and the rest to
//! scalar loops.

use std::cell::{Cell, Ref, RefCell};

use bstr::ByteSlice;

use super::format_fields::{CountedAllele, FieldError, FormatFields, GenotypeCall};
use super::parser::{RecordFields, RecordParser, Scratch};
use crate::Fault;
use crate::base::error::quote_text;
use crate::base::variant::parse_position;
use crate::io::genotype::Field;
use crate::io::genotype::call_options::{has_label, parse_imputation_quality};
use crate::numeric::kernel::CODE_BY_DOSAGE;
use crate::numeric::kernel::codec::parse_dosage::{DOSAGE_DENOMINATOR, parse_dosages};
use crate::numeric::kernel::codec::scan;

pub struct TextFields<'a> {
    pub parser: &'a RecordParser<'a>,
    pub filter: &'a [u8],
    pub info: &'a [u8],
    pub format: &'a [u8],
    /// The fields of all samples, each preceded by a tab.
    pub text: &'a [u8],
    /// The result of the last [`Self::find_tabs`], and whether that covers all samples.
    pub tabs: RefCell<Vec<u32>>,
    pub has_tabs: Cell<bool>,
}

impl TextFields<'_> {
    /// Returns the offset of each tab in `text`, which starts at sample `first`, and then its length.
    fn find_tabs(&self, text: &[u8], first: usize) -> Result<Ref<'_, Vec<u32>>, Fault> {
        if !self.has_tabs.replace(first == 0) || first > 0 {
            let mut tabs = self.tabs.borrow_mut();
            scan::find_byte(self.parser.level, text, b'\t', &mut tabs);
            let count = first + tabs.len();
            let expected = self.parser.sample_count;
            if count != expected {
                let problem =
                    format!("the line has {count} genotypes, but the header names {expected} samples");
                return Err(Fault::new(problem, "Check that the file is complete"));
            }
            tabs.push(text.len() as u32);
        }
        Ok(self.tabs.borrow())
    }

    #[inline]
    fn get_sample_text(&self, tabs: &[u32], sample: usize) -> &[u8] {
        &self.text[tabs[sample] as usize + 1..tabs[sample + 1] as usize]
    }
}

impl RecordFields for TextFields<'_> {
    /// The field's index in FORMAT.
    type Key = usize;

    #[inline]
    fn parse_format(&self) -> Result<FormatFields<usize>, Fault> {
        let mut format = FormatFields::EMPTY;
        for (index, name) in self.format.split(|&byte| byte == b':').enumerate() {
            format.insert(name, index);
        }
        Ok(format)
    }

    fn get_end(&self) -> Option<u32> {
        self.info.split_str(";").find_map(|entry| parse_position(entry.strip_prefix(b"END=")?))
    }

    #[inline]
    fn has_label(&self, predicate: impl Fn(&[u8]) -> bool) -> bool {
        has_label(self.filter, predicate)
    }

    fn get_imputation_quality(&self) -> Option<f32> {
        parse_imputation_quality(self.info)
    }

    fn for_each_below(
        &self,
        name: &[u8],
        limit: u32,
        mut visit: impl FnMut(usize, u32),
    ) -> Result<(), Fault> {
        let key = self.format.split(|&byte| byte == b':').position(|field_name| field_name == name);
        let Some(key) = key else { return Ok(()) };
        let mut check_sample = |sample: usize, tabs: &[u32]| {
            let text = get_subfield(self.get_sample_text(tabs, sample), key);
            // Some variant callers write GQ with decimals.
            let value =
                parse_position(text).or_else(|| Some(fast_float2::parse::<f32, _>(text).ok()? as u32));
            if let Some(value) = value.filter(|&value| value < limit) {
                visit(sample, value);
            }
        };
        if limit > 1 || key == 0 {
            let tabs = self.find_tabs(self.text, 0)?;
            for sample in 0..self.parser.sample_count {
                check_sample(sample, &tabs);
            }
            return Ok(());
        }
        // Only a sample with a field of 0 can be below 1, and such samples are rare.
        let mut zeros = Vec::new();
        scan::find_zero_fields(self.parser.level, self.text, &mut zeros);
        for zero in zeros {
            let tabs = self.find_tabs(self.text, 0)?;
            check_sample(tabs.partition_point(|&tab| tab < zero) - 1, &tabs);
        }
        Ok(())
    }

    fn for_each_absent(&self, mut visit: impl FnMut(usize)) -> Result<(), Fault> {
        let tabs = self.find_tabs(self.text, 0)?;
        let is_punctuation = |byte: &u8| matches!(byte, b'.' | b'/' | b'|' | b':' | b',');
        for sample in 0..self.parser.sample_count {
            if self.get_sample_text(&tabs, sample).iter().all(is_punctuation) {
                visit(sample);
            }
        }
        Ok(())
    }

    fn read_calls(&self, allele: &CountedAllele<usize>, scratch: &mut Scratch) -> Result<bool, Fault> {
        if allele.key > 0 {
            return Ok(false);
        }
        let RecordParser { level, sample_count, .. } = *self.parser;
        let row = scratch.row.reset_to_calls(sample_count).as_flattened_mut();
        let mut first = 0;
        if allele.allele_count == 2 {
            let prefix = &self.text[..self.text.len().min(4 * sample_count)];
            first = scan::pack_biallelic_diploid(level, prefix, row);
            // The last genotype packed may be a prefix of a longer one.
            if first > 0 && self.text.get(4 * first).is_some_and(|&next| next != b'\t') {
                first -= 4;
            }
        }
        let tail = &self.text[4 * first..];
        let tabs = self.find_tabs(tail, first)?;
        let mut byte = 0;
        for (sample, &tab) in (first..sample_count).zip(tabs.iter()) {
            let text = &tail[tab as usize + 1..];
            let code = if let Some(code) = parse_diploid_code(text, allele) {
                code
            } else {
                let genotype = get_subfield(text, 0);
                let to_fault = |error| allele.create_fault(error, sample, &quote_text(genotype));
                let call = parse_call(genotype, allele).map_err(to_fault)?;
                scratch.haploid.extend((call.ploidy == 1).then_some(sample as u32));
                let Some(code) = call.to_code() else { return Ok(false) };
                code
            };
            // The byte is built in a register, since reading it back would stall on the previous store.
            byte = byte >> 2 | code << 6;
            row[sample / 4] = byte >> (2 * (3 - sample % 4));
        }
        Ok(true)
    }

    fn read_dosages(&self, allele: &CountedAllele<usize>, scratch: &mut Scratch) -> Result<(), Fault> {
        let Scratch { numbers, tables, row, haploid, .. } = scratch;
        let CountedAllele { field, key, gt, .. } = *allele;
        let RecordParser { level, sample_count, .. } = *self.parser;
        let tabs = self.find_tabs(self.text, 0)?;
        let tabs = tabs.as_slice();
        let values = row.reset_to_dosages(sample_count, DOSAGE_DENOMINATOR);
        let may_be_diploid = gt.map_or(allele.default_ploidy == Some(2), |gt| gt == 0);
        let uses_kernel = field == Field::Ds && allele.allele_count == 2 && may_be_diploid;
        let mut sample = 0;
        while sample < sample_count {
            // The kernel stops at the first sample that needs the general parser.
            if uses_kernel {
                sample += parse_dosages(
                    level,
                    self.text,
                    &tabs[sample..],
                    gt.is_some(),
                    key,
                    &mut values[sample..],
                );
            }
            let Some(value) = values.get_mut(sample) else { break };
            let text = self.get_sample_text(tabs, sample);
            let mut parse_sample = || {
                let call =
                    gt.map_or(Ok(GenotypeCall::NONE), |gt| parse_call(get_subfield(text, gt), allele))?;
                parse_numbers(if field == Field::Gt { b"" } else { get_subfield(text, key) }, numbers)?;
                allele.compute_dosage(call, numbers, DOSAGE_DENOMINATOR, tables)
            };
            let dosage =
                parse_sample().map_err(|error| allele.create_fault(error, sample, &quote_text(text)))?;
            *value = dosage.value;
            haploid.extend(dosage.is_haploid.then_some(sample as u32));
            sample += 1;
        }
        Ok(())
    }
}

/// Returns the code of the genotype at the start of `text`, if it is diploid with one-digit alleles.
#[inline]
fn parse_diploid_code(text: &[u8], allele: &CountedAllele<usize>) -> Option<u8> {
    let [first, b'/' | b'|', second, b':' | b'\t', ..] = *text else { return None };
    let [first, second] = [first, second].map(|digit| usize::from(digit.wrapping_sub(b'0')));
    let dosage = usize::from(first == allele.index) + usize::from(second == allele.index);
    (first.max(second) < allele.allele_count.min(10)).then_some(CODE_BY_DOSAGE[dosage])
}

/// Returns field `index` of the first sample in `text`. Trailing fields may be omitted, and are then missing.
#[inline]
fn get_subfield(text: &[u8], index: usize) -> &[u8] {
    text.split(|byte| matches!(byte, b':' | b'\t')).nth(index).unwrap_or(b".")
}

/// VCF 4.4 allows a phasing indicator before the first allele.
fn parse_call(genotype: &[u8], allele: &CountedAllele<usize>) -> Result<GenotypeCall, FieldError> {
    let is_separator = |byte: &u8| matches!(byte, b'/' | b'|');
    let genotype = if genotype.first().is_some_and(is_separator) { &genotype[1..] } else { genotype };
    let parse_index = |text: &[u8]| parse_position(text).map_or(usize::MAX, |index| index as usize);
    allele.count_call(genotype.split(is_separator).map(|text| (text != b".").then(|| parse_index(text))))
}

/// Parses comma-separated numbers, with NaN for a missing one. Trailing dots only pad a haploid sample's values.
#[inline]
fn parse_numbers(mut text: &[u8], numbers: &mut Vec<f64>) -> Result<(), FieldError> {
    numbers.clear();
    while let Some(prefix) = text.strip_suffix(b",.") {
        text = prefix;
    }
    for token in text.split(|&byte| byte == b',') {
        let number = if matches!(token, b"" | b".") { Ok(f64::NAN) } else { fast_float2::parse(token) };
        numbers.push(number.map_err(|_| FieldError::Dosage)?);
    }
    Ok(())
}
