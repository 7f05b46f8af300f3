//! The header of a VCF or BCF (VCF 4.3, sections 1.4, 1.5 and 6.2).
//!
//! Only the sample line is parsed by noodles, so that an invalid definition that is never used is no error.

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::base::sample::{Sample, Samples};
use crate::base::variant::parse_position;
use crate::io::genotype::StatedGenome;
use crate::io::genotype::format::byte_reader::ByteReader;
use crate::io::input::{LengthPrefixedReader, LineReader, MetaLine};
use crate::{Fault, Result};

/// The size limit of a record grows linearly with the number of samples, up to a maximum.
const BASE_RECORD_BYTES: usize = 1 << 26;
const RECORD_BYTES_PER_SAMPLE: usize = 1 << 18;
const MAX_RECORD_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct VcfHeader {
    pub samples: Samples,
    pub is_binary: bool,
    pub genome: StatedGenome,
    pub declares_dosages: bool,
    /// GP is Phred-scaled, as before VCF 4.3, and is therefore not read.
    pub is_gp_phred: bool,
    /// A record may be a reference block, which covers a range of positions.
    pub is_gvcf: bool,
    /// Each sample may state the length of its own reference block, with the LEN of VCF 4.5.
    pub declares_lengths: bool,
    pub is_from_plink2: bool,
    /// The FILTER, INFO and FORMAT names, which BCF records refer to by index.
    pub keys: Dictionary,
    pub contigs: Dictionary,
}

#[derive(Default)]
pub struct Dictionary {
    names: HashMap<u32, Vec<u8>>,
    indices: HashMap<Vec<u8>, u32>,
    next_index: u32,
}

impl Dictionary {
    /// Names are indexed in order of first appearance, unless a line has an `explicit_index`.
    fn insert(&mut self, name: &[u8], explicit_index: Option<u32>) {
        if !self.indices.contains_key(name) {
            let index = explicit_index.unwrap_or(self.next_index);
            self.next_index = self.next_index.max(index.saturating_add(1));
            self.indices.insert(name.to_vec(), index);
            self.names.insert(index, name.to_vec());
        }
    }

    #[inline]
    pub fn get_name(&self, index: u32) -> Option<&[u8]> {
        self.names.get(&index).map(Vec::as_slice)
    }
}

impl VcfHeader {
    fn new(is_binary: bool) -> Self {
        let mut header = Self { is_binary, ..Self::default() };
        header.keys.insert(b"PASS", None);
        header
    }

    pub fn from_text(lines: &mut LineReader) -> Result<Self> {
        let path = lines.path().to_owned();
        let text = lines.get_buffered_text();
        if !text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).starts_with(b"##fileformat=VCF") {
            let remedy = "Pass a .bed, .pgen, BGEN or BCF file, or a VCF, which starts with ##fileformat=VCF";
            return Err(Fault::new("this is not a genotype file of a known format", remedy).at_line(&path, 1));
        }
        lines.next_header_line()?;
        let mut header = Self::new(false);
        loop {
            let line_number = lines.next_line_number();
            let to_error = |fault: Fault| fault.at_line(&path, line_number);
            match lines.next_header_line()? {
                Some(line) if line.starts_with(b"##") || line.is_empty() => header.parse_meta_line(line),
                line => return header.parse_sample_line(line.unwrap_or_default()).map_err(to_error),
            }
        }
    }

    pub fn from_binary(records: &mut LengthPrefixedReader) -> Result<Self> {
        let path = records.path().to_owned();
        let prefix = records.read_bytes(9)?;
        if prefix[3] != 2 {
            let problem = format!("BCF version {} is not supported, only version 2", prefix[3]);
            return Err(Fault::new(problem, "Convert it with bcftools").in_file(&path));
        }
        let text = records.read_bytes(ByteReader(&prefix[5..]).read_uint(4).unwrap_or(0))?;
        let text = text.split_str("\0").next().unwrap_or_default();
        let mut lines = text.lines().filter(|line| !line.is_empty()).peekable();
        let mut header = Self::new(true);
        while let Some(line) = lines.next_if(|line| line.starts_with(b"##")) {
            header.parse_meta_line(line);
        }
        header.parse_sample_line(lines.next().unwrap_or_default()).map_err(|fault| fault.in_file(&path))
    }

    pub fn get_max_record_bytes(&self) -> usize {
        (BASE_RECORD_BYTES + RECORD_BYTES_PER_SAMPLE * self.samples.len()).min(MAX_RECORD_BYTES)
    }

    fn parse_meta_line(&mut self, text: &[u8]) {
        self.genome.add_header_line(text);
        self.is_gvcf |= text.starts_with(b"##GVCFBlock");
        self.is_from_plink2 |= text.starts_with(b"##source=PLINKv2");
        let Some(line) = MetaLine::parse(text) else { return };
        let Some(id) = line.get("ID") else { return };
        let index = line.get("IDX").and_then(parse_position);
        match line.kind {
            b"contig" => self.contigs.insert(id, index),
            b"FILTER" | b"INFO" | b"FORMAT" => self.keys.insert(id, index),
            _ => {}
        }
        match (line.kind, id) {
            (b"ALT", b"NON_REF" | b"*") | (b"FORMAT" | b"INFO", b"MIN_DP" | b"MinDP") => self.is_gvcf = true,
            (b"FORMAT", b"LEN") => self.declares_lengths = true,
            (b"FORMAT", b"GP") if text.to_ascii_lowercase().contains_str("phred") => self.is_gp_phred = true,
            (b"FORMAT", b"DS" | b"HDS" | b"GP") => self.declares_dosages = true,
            _ => {}
        }
        self.is_gvcf |= self.declares_lengths;
    }

    fn parse_sample_line(mut self, line: &[u8]) -> Result<Self, Fault> {
        let text = format!("##fileformat=VCFv4.3\n{}\n", String::from_utf8_lossy(line).trim_end());
        let parsed: noodles::vcf::Header = text.parse().map_err(|error: noodles::vcf::header::ParseError| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            let remedy = "End the header with #CHROM, the eight other column names and distinct sample names, tab-separated";
            Fault::new(format!("the #CHROM line is missing or invalid ({cause})"), remedy)
        })?;
        let names = parsed.sample_names().iter();
        self.samples = names.map(|name| Sample { iid: name.as_bytes(), ..Sample::default() }).collect();
        Ok(self)
    }
}
