//! Presents a GWAS-VCF as a table, with a row for each ALT allele and a column for each FORMAT field.

use bstr::{BString, ByteSlice};

use crate::base::error::join_names;
use crate::base::variant::{Chrom, parse_position};
use crate::io::input::MetaLine;
use crate::io::liftover::Build;
use crate::io::table::reader::{Header, Row, TableReader};
use crate::{Fault, Result};

const SITE_COLUMNS: [&str; 5] = ["CHROM", "POS", "ID", "REF", "ALT"];
const FORMAT_KEYS: [&str; 9] = ["ES", "SE", "LP", "EZ", "AF", "SI", "SS", "NC", "NE"];
/// A GWAS-VCF has at least one of these FORMAT fields.
const RESULT_KEYS: [&str; 3] = ["ES", "EZ", "LP"];
const ID: usize = 2;
const ALT: usize = 4;
const INFO: usize = 7;
const FORMAT: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct CaseControlCounts {
    pub cases: f64,
    pub controls: f64,
}

impl CaseControlCounts {
    /// `None` unless both counts are positive.
    pub fn new(cases: Option<f64>, controls: Option<f64>) -> Option<Self> {
        let is_positive = |count: &f64| *count > 0.0;
        Some(Self { cases: cases.filter(is_positive)?, controls: controls.filter(is_positive)? })
    }
}

pub struct GwasVcf {
    pub header: Header,
    pub trait_name: String,
    /// The counts that the header declares for the trait.
    pub case_control_counts: Option<CaseControlCounts>,
    pub sample_count: Option<f64>,
    pub is_binary: bool,
    pub build: Option<Build>,
    /// The trait's column in the file.
    column: usize,
}

fn iter_meta_lines<'a>(preamble: &'a [BString], kind: &'a str) -> impl Iterator<Item = MetaLine<'a>> {
    preamble.iter().filter_map(|line| MetaLine::parse(line)).filter(move |line| line.has_kind(kind))
}

/// Identifies the build by the length of a contig, or else by its `assembly` attribute.
fn find_build(preamble: &[BString]) -> Option<Build> {
    let from_length = |line: MetaLine<'_>| {
        Build::from_chrom_length(Chrom::parse(line.get("ID")?), parse_position(line.get("length")?)?)
    };
    let from_name =
        |line: MetaLine<'_>| Build::parse(&line.get("ID").and(line.get("assembly"))?.to_str_lossy());
    let iter_contigs = || iter_meta_lines(preamble, "contig");
    iter_contigs().find_map(from_length).or_else(|| iter_contigs().find_map(from_name))
}

impl GwasVcf {
    /// `None` if the table is not a VCF. `name`, the value of `option`, selects a trait.
    pub fn detect_vcf(reader: &mut TableReader, option: &str, name: Option<&String>) -> Result<Option<Self>> {
        let is_vcf = |header: &&Header| header.has_key(ALT, "alt") && header.has_key(FORMAT, "format");
        let Some(header) = reader.header().filter(is_vcf).cloned() else { return Ok(None) };
        let rows = reader.preview_rows()?;
        let is_present = |key: &str| {
            let mut formats = rows.iter().filter_map(|row| row.get(FORMAT));
            formats.any(|format| format.split_str(":").any(|other| other == key.as_bytes()))
        };
        let traits = FORMAT + 1..header.len();
        if traits.is_empty() || !RESULT_KEYS.into_iter().any(is_present) {
            let remedy = "Pass a GWAS-VCF here, and genotypes to `geno`";
            return Err(reader.file_error("this VCF has no ES, EZ or LP field", remedy));
        }
        let column = match name {
            Some(name) => header.find_by_name(name).filter(|column| traits.contains(column)),
            None => (traits.len() == 1).then_some(traits.start),
        };
        let column = column.ok_or_else(|| {
            let problem =
                name.map_or("the VCF has several traits".into(), |name| format!("no trait is '{name}'"));
            let names = join_names(traits.map(|column| header.get_name(column)));
            reader.file_error(problem, format!("Select one with {option}. The traits are: {names}"))
        })?;
        // An absent result gets no column name, so that it is derived from the others.
        let names =
            FORMAT_KEYS.map(|key| if RESULT_KEYS.contains(&key) && !is_present(key) { "" } else { key });
        let table_header = Header::new(&[&SITE_COLUMNS[..], &names].concat());
        Ok(Some(Self::new(table_header, header.get_name(column), column, &reader.preamble)))
    }

    fn new(header: Header, trait_name: String, column: usize, preamble: &[BString]) -> Self {
        let get_attribute = |key: &str| {
            let lines = iter_meta_lines(preamble, "trait").chain(iter_meta_lines(preamble, "SAMPLE"));
            lines.filter(|line| line.get("ID") == Some(trait_name.as_bytes())).find_map(|line| line.get(key))
        };
        let parse_count =
            |key| fast_float2::parse(get_attribute(key)?).ok().filter(|count: &f64| count.is_normal());
        let cases = parse_count("TotalCases");
        // Version 1.0 counts the samples of a continuous trait as controls.
        let summed_count = parse_count("TotalControls").map(|controls| controls + cases.unwrap_or(0.0));
        let sample_count = parse_count("TotalSamples").or(summed_count);
        let controls = sample_count.zip(cases).map(|(total, cases)| total - cases);
        let case_control_counts = CaseControlCounts::new(cases, controls);
        let has_value = |key, expected: &[u8]| {
            get_attribute(key).is_some_and(|value| value.eq_ignore_ascii_case(expected))
        };
        let is_binary = case_control_counts.is_some()
            || has_value("StudyType", b"CaseControl")
            || has_value("Type", b"binary");
        let build = find_build(preamble);
        Self { header, trait_name, case_control_counts, sample_count, is_binary, build, column }
    }

    /// Calls `visit` with a row for each ALT allele of `record`.
    pub fn for_each_row(
        &self,
        record: &Row<'_>,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        // From ALT on, each field is a comma-separated list with one value per allele.
        let mut lists: [&[u8]; SITE_COLUMNS.len() + FORMAT_KEYS.len()] =
            std::array::from_fn(|column| if column <= ALT { record.get(column) } else { &[] });
        if lists[ID] == b"." {
            let mut entries = record.get(INFO).split(|&byte| byte == b';');
            lists[ID] = entries.find_map(|entry| entry.strip_prefix(b"RSID=")).unwrap_or(b".");
        }
        let split_field = |column| record.get(column).split(|&byte| byte == b':');
        for (key, value) in split_field(FORMAT).zip(split_field(self.column)) {
            // NS is bcftools' name for the sample size.
            let key = if key == b"NS" { b"SS" } else { key };
            if key == b"ID" && lists[ID] == b"." {
                lists[ID] = value;
            } else if let Some(index) = FORMAT_KEYS.iter().position(|other| other.as_bytes() == key) {
                lists[SITE_COLUMNS.len() + index] = value;
            }
        }
        let allele_count = 1 + lists[ALT].iter().filter(|&&byte| byte == b',').count();
        if allele_count == 1 {
            return visit(&record.with_fields(&lists, &self.header));
        }
        record.check_split_size(allele_count)?;
        let has_id_per_allele = lists[ID].split_str(",").count() == allele_count;
        for allele_index in 0..allele_count {
            let mut fields = lists;
            for column in (ALT..lists.len()).chain(has_id_per_allele.then_some(ID)) {
                fields[column] =
                    lists[column].split(|&byte| byte == b',').nth(allele_index).unwrap_or_default();
            }
            visit(&record.with_fields(&fields, &self.header))?;
        }
        Ok(())
    }
}
