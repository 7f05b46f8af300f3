//! Allele frequencies: PLINK 2's .afreq and .acount, and PLINK 1's .frq.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bstr::ByteSlice;
use foldhash::HashMap;

use super::reader::{Header, Row, TableInput, TableReader};
use crate::base::variant::locus_id::LocusId;
use crate::base::variant::{Chrom, Variant};
use crate::io::lists::{ListMatches, is_rsid};
use crate::{Context, Fault, Result};

/// Frequencies by variant and pair of alleles.
#[derive(Clone, Debug, Default)]
pub struct Frequencies {
    path: PathBuf,
    /// Each allele has an entry under the ID of its row, and one under its position.
    entries: HashMap<Vec<u8>, FrequencyEntry>,
    has_positions: bool,
    has_rsids: bool,
    lookups: Arc<LookupLog>,
}

#[derive(Clone, Copy, Debug)]
struct FrequencyEntry {
    frequency: f64,
    row_index: u32,
}

/// A record of the calls of [`Frequencies::find_frequency`].
#[derive(Debug, Default)]
struct LookupLog {
    is_row_matched: Vec<AtomicBool>,
    has_rsid: AtomicBool,
    has_other_id: AtomicBool,
}

#[derive(Default)]
struct FrequencyBatch {
    entries: Vec<(Vec<u8>, FrequencyEntry)>,
    row_count: u32,
    has_positions: bool,
    has_rsids: bool,
}

/// Loads before it stores, so that threads do not contend for a flag that is already set.
fn set_flag(flag: &AtomicBool) {
    if !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}

/// The key of `allele` by ID or, if that is empty, by position. The records of a split variant may share an ID, so the
/// key includes the `other` allele.
fn build_key(variant: &Variant<'_>, allele: &[u8], other: &[u8]) -> Vec<u8> {
    let format_locus = || format!("\t{}:{}", variant.chrom.to_sequence().code(), variant.pos).into_bytes();
    let name = if variant.id.is_empty() { format_locus() } else { variant.id.to_vec() };
    [&name[..], allele, other].join(&b'\t')
}

struct FrequencyColumns {
    id: Option<usize>,
    chrom: Option<usize>,
    pos: Option<usize>,
    reference: usize,
    alternate: usize,
    values: usize,
    /// The number of observed alleles, if the values are counts.
    total: Option<usize>,
}

impl FrequencyColumns {
    fn detect(header: &Header) -> Option<Self> {
        let (values, total) = match header.find_column("altfreqs alt1freq maf") {
            Some(values) => (values, None),
            None => (header.find_column("altcts alt1ct")?, Some(header.find_column("obsct")?)),
        };
        let [id, chrom, pos] = ["id snp", "chrom chr", "pos bp"].map(|keys| header.find_column(keys));
        let reference = header.find_column("ref a2")?;
        let alternate = header.find_column("alt alt1 a1")?;
        id.or(chrom.and(pos)).map(|_| Self { id, chrom, pos, reference, alternate, values, total })
    }

    /// Parses the ID and the position, which is taken from the ID if it has no columns.
    fn parse_variant<'a>(&self, row: &Row<'a>) -> Result<Variant<'a>, Fault> {
        let mut variant = Variant { id: row.get_text(self.id), ..Variant::default() };
        if let Some((chrom, pos)) = self.chrom.zip(self.pos) {
            variant.chrom = Chrom::parse(row.get(chrom));
            variant.pos = row.get_position(pos)?.unwrap_or(0);
        } else if let Some(locus) = LocusId::parse_lenient(variant.id)
            && !locus.chrom.is_hashed()
        {
            variant.chrom = locus.chrom;
            variant.pos = locus.pos;
        }
        Ok(variant)
    }

    fn parse_row(&self, batch: &mut FrequencyBatch, row: &Row<'_>) -> Result<(), Fault> {
        let variant = self.parse_variant(row)?;
        let row_index = batch.row_count;
        batch.row_count += 1;
        batch.has_positions |= variant.pos != 0;
        batch.has_rsids |= is_rsid(variant.id);
        let total = row.get_optional_number(self.total)?.unwrap_or(1.0);
        if !row.has_value(Some(self.values)) || total == 0.0 {
            return Ok(());
        }
        let mut add_allele = |allele: &[u8], other: &[u8], frequency: f64| {
            let entry = FrequencyEntry { frequency, row_index };
            if !variant.id.is_empty() {
                batch.entries.push((build_key(&variant, allele, other), entry));
            }
            if variant.pos != 0 {
                batch.entries.push((build_key(&Variant { id: &[], ..variant }, allele, other), entry));
            }
        };
        let reference = row.get(self.reference);
        let alternates = row.get(self.alternate);
        let values: Vec<f64> = if alternates.contains(&b',') {
            let fields = row.get(self.values).split_str(",");
            fields.map(|value| fast_float2::parse(value).unwrap_or(f64::NAN)).collect()
        } else {
            vec![row.get_number(self.values)?]
        };
        row.check_split_size(values.len())?;
        let mut reference_frequency = 1.0;
        for (allele, value) in alternates.split_str(",").zip(values) {
            let frequency = value / total;
            if !(0.0..=1.0).contains(&frequency) {
                return Err(row.invalid_value_fault(self.values, "a frequency from 0 to 1"));
            }
            reference_frequency -= frequency;
            add_allele(allele, reference, frequency);
        }
        add_allele(reference, alternates, reference_frequency.max(0.0));
        Ok(())
    }
}

impl Frequencies {
    /// Reads a table of frequencies or of allele counts.
    pub fn read(input: impl Into<TableInput>, context: &Context<'_>) -> Result<Self> {
        let input = input.into();
        let is_header = |header: &Header| FrequencyColumns::detect(header).is_some();
        let mut reader = TableReader::open(&input, context.level, is_header)?;
        let Some(columns) = reader.header().and_then(FrequencyColumns::detect) else {
            let remedy = "Pass a .afreq, .acount or .frq file, as `plink2 --freq` writes";
            return Err(reader.file_error("no header with ID, REF, ALT and ALT_FREQS was found", remedy));
        };
        reader.require_rows()?;
        let mut frequencies = Self { path: input.path().to_owned(), ..Self::default() };
        let mut row_count = 0;
        let append = |batch: FrequencyBatch, _| {
            let shift =
                |entry: FrequencyEntry| FrequencyEntry { row_index: row_count + entry.row_index, ..entry };
            frequencies.entries.extend(batch.entries.into_iter().map(|(key, entry)| (key, shift(entry))));
            frequencies.has_positions |= batch.has_positions;
            frequencies.has_rsids |= batch.has_rsids;
            row_count += batch.row_count;
            Ok(())
        };
        reader.read_rows(|batch, row| columns.parse_row(batch, row), append)?;
        let is_row_matched = (0..row_count).map(|_| AtomicBool::new(false)).collect();
        frequencies.lookups = Arc::new(LookupLog { is_row_matched, ..LookupLog::default() });
        Ok(frequencies)
    }

    /// The frequency of the counted allele of `variant`, found by ID or else by position.
    pub fn find_frequency(&self, variant: &Variant<'_>) -> Option<f64> {
        let counted = variant.iter_alleles().nth(variant.counted_allele.into())?;
        let other = if variant.counted_allele == 0 { variant.alternate } else { variant.reference };
        set_flag(if is_rsid(variant.id) { &self.lookups.has_rsid } else { &self.lookups.has_other_id });
        let find_entry = |id| self.entries.get(&build_key(&Variant { id, ..*variant }, counted, other));
        let entry = find_entry(variant.id).or_else(|| find_entry(&[]))?;
        set_flag(&self.lookups.is_row_matched[entry.row_index as usize]);
        Some(entry.frequency)
    }

    /// Reports how many rows [`Self::find_frequency`] matched. Fails if none did because the ID styles differ.
    pub fn report_matches(&self, context: &Context<'_>) -> Result<()> {
        let LookupLog { is_row_matched, has_rsid, has_other_id } = &*self.lookups;
        let has_rsid = has_rsid.load(Relaxed);
        let has_lookups = has_rsid || has_other_id.load(Relaxed);
        let is_other_style = !self.has_positions && has_lookups && has_rsid != self.has_rsids;
        let mismatch = "the file has no positions, and IDs of another style than the cohort's";
        let entry_count = is_row_matched.len();
        let matched_count = is_row_matched.iter().filter(|flag| flag.load(Relaxed)).count();
        let matches = ListMatches { option: "`read_freq`", path: &self.path, entry_count, matched_count };
        let remedy = "Pass a file with a POS column, as `plink2 --freq cols=+pos` writes";
        let find_mismatch = || is_other_style.then(|| mismatch.into());
        matches.report_counts("the scored variants", find_mismatch, remedy, context)
    }
}
