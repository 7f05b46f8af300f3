//! Sets of variants, specified by ID or by region.

use bstr::{BString, ByteSlice};
use foldhash::{HashMap, HashSet};

use super::gwas::Gwas;
use super::id_set::IdSet;
use super::reader::{Header, MAX_TITLE_ROWS, Row, TableInput, TableReader};
use crate::base::variant::{Chrom, Variant, parse_position};
use crate::io::lists::is_rsid;
use crate::{Context, Result};

/// The positions from `first` through `last` on a chromosome, which is normalized by [`Chrom::to_sequence`].
#[derive(Clone, Copy, Debug)]
struct Region {
    chrom: Chrom,
    first: u32,
    last: u32,
}

impl Region {
    fn new(chrom: Chrom, first: u32, last: u32) -> Self {
        Self { chrom: chrom.to_sequence(), first, last }
    }

    /// Parses `CHROM:FIRST-LAST`.
    fn parse(text: &[u8]) -> Option<Self> {
        let (chrom, range) = text.split_once_str(":")?;
        let (first, last) = range.split_once_str("-")?;
        Self::from_fields(chrom, first, last)
    }

    /// The positions may have thousands separators.
    fn from_fields(chrom: &[u8], first: &[u8], last: &[u8]) -> Option<Self> {
        let first = parse_position(&first.replace(",", ""))?;
        let last = parse_position(&last.replace(",", ""))?;
        (first <= last).then(|| Self::new(Chrom::parse(chrom), first, last))
    }

    /// Converts a BED interval, which is 0-based and half-open.
    fn to_one_based(self) -> Self {
        Self { first: self.first.saturating_add(1), ..self }
    }
}

/// The union of ID lists, BED intervals and the top variants of GWAS.
#[derive(Clone, Debug, Default)]
pub struct VariantSet {
    pub(crate) ids: IdSet,
    /// The regions of [`Self::read_filter`], before merging.
    listed_regions: Vec<Region>,
    /// The starts of the regions of a file that may be 0-based or 1-based.
    ambiguous_starts: HashSet<(Chrom, u32)>,
    /// The regions of each chromosome, sorted and merged.
    merged_regions: HashMap<Chrom, Vec<Region>>,
}

fn is_interval_header(header: &Header) -> bool {
    header.has_key(1, "start chromstart") && header.has_key(2, "end stop chromend")
}

impl VariantSet {
    /// Adds a table: BED intervals if its second and third columns are numbers, and otherwise a list of IDs.
    pub fn read(&mut self, input: impl Into<TableInput>, context: &Context<'_>) -> Result<()> {
        let mut reader = TableReader::open(input, context.level, is_interval_header)?;
        match read_intervals(&mut reader, |_| true)? {
            Some(intervals) => self.add_regions(intervals.into_iter().map(Region::to_one_based)),
            None => self.ids.read_table(reader)?,
        }
        Ok(())
    }

    /// Reads a table for the options `extract` and `exclude`, where any table with a column of IDs is also an ID list.
    pub(crate) fn read_filter(input: impl Into<TableInput>, context: &Context<'_>) -> Result<Self> {
        let mut reader = TableReader::open(input, context.level, is_interval_header)?;
        let name = reader.path().file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let is_bed = name.split('.').skip(1).any(|part| matches!(part, "bed" | "bed0"));
        let is_range = name.split('.').skip(1).any(|part| matches!(part, "range" | "ranges" | "bed1"));
        let is_declared = is_bed || is_range || reader.header().is_some();
        let is_region = |row: &[BString]| {
            (is_declared && !is_rsid(&row[0]))
                || Region::from_fields(&row[0], &row[1], &row[2])
                    .is_some_and(|region| !region.chrom.is_hashed())
        };
        let mut set = Self::default();
        if let Some(intervals) = read_intervals(&mut reader, is_region)? {
            let is_zero_based = !is_range && (is_bed || intervals.iter().any(|region| region.first == 0));
            let is_one_based =
                is_range || (!is_zero_based && intervals.iter().any(|region| region.first == region.last));
            if !is_zero_based && !is_one_based {
                set.ambiguous_starts = intervals.iter().map(|region| (region.chrom, region.first)).collect();
            }
            let convert = |region: Region| if is_one_based { region } else { region.to_one_based() };
            set.listed_regions = intervals.into_iter().map(convert).collect();
        } else {
            set.ids.read_table(reader)?;
            let region_ids = set.ids.0.extract_if(|id| Region::parse(id).is_some());
            set.listed_regions = region_ids.filter_map(|id| Region::parse(&id)).collect();
        }
        set.add_regions(set.listed_regions.clone());
        Ok(set)
    }

    /// The number of regions that [`Self::read_filter`] read.
    pub(crate) fn region_count(&self) -> usize {
        self.listed_regions.len()
    }

    /// The number of those regions that contain one of `sorted_loci`, whose chromosomes are normalized.
    pub(crate) fn count_matched_regions(&self, sorted_loci: &[(Chrom, u32)]) -> usize {
        let is_matched = |&&Region { chrom, first, last }: &&Region| {
            let index = sorted_loci.partition_point(|&locus| locus < (chrom, first));
            sorted_loci.get(index).is_some_and(|&locus| locus <= (chrom, last))
        };
        self.listed_regions.iter().filter(is_matched).count()
    }

    /// Whether `variant` would be in the set only if the starts of its regions were 1-based.
    pub(crate) fn is_at_ambiguous_start(&self, variant: &Variant<'_>) -> bool {
        self.ambiguous_starts.contains(&(variant.chrom.to_sequence(), variant.pos)) && !self.contains(variant)
    }

    /// Adds the variants of `gwas` whose p-value is below `p_threshold`, by ID and by position.
    pub fn add_associated(&mut self, gwas: &Gwas, p_threshold: f64) {
        let ln_threshold = libm::log(p_threshold);
        let mut regions = Vec::new();
        for row in (0..gwas.rows.len()).filter(|&row| gwas.get_ln_p(row) < ln_threshold) {
            let variant = gwas.rows.variants.get(row);
            self.ids.insert(&variant);
            if gwas.rows.has_position(row) {
                regions.push(Region::new(variant.chrom, variant.pos, variant.pos));
            }
        }
        self.add_regions(regions);
    }

    fn add_regions(&mut self, regions: impl IntoIterator<Item = Region>) {
        for region in regions.into_iter().filter(|region| region.first <= region.last) {
            self.merged_regions.entry(region.chrom).or_default().push(region);
        }
        for regions in self.merged_regions.values_mut() {
            regions.sort_unstable_by_key(|region| region.first);
            regions.dedup_by(|next, previous| {
                let overlaps = next.first <= previous.last;
                if overlaps {
                    previous.last = previous.last.max(next.last);
                }
                overlaps
            });
        }
    }

    /// Whether the set has an ID or the position of `variant`.
    pub fn contains(&self, variant: &Variant<'_>) -> bool {
        let contains_position = |regions: &Vec<Region>| {
            let index = regions.partition_point(|region| region.last < variant.pos);
            regions.get(index).is_some_and(|region| region.first <= variant.pos)
        };
        self.ids.contains(variant)
            || self.merged_regions.get(&variant.chrom.to_sequence()).is_some_and(contains_position)
    }
}

/// Reads rows of chromosome, start and end, as written. Returns `None`, and consumes nothing, unless one of the first
/// rows is an interval that `is_accepted`.
fn read_intervals(
    reader: &mut TableReader,
    is_accepted: impl Fn(&[BString]) -> bool,
) -> Result<Option<Vec<Region>>> {
    let mut titles = reader.preview_rows()?;
    let is_number = |field: &BString| reader.parse_number(&field.replace(",", "")).is_some();
    let is_interval =
        |row: &Vec<BString>| row.len() >= 3 && row[1..3].iter().all(is_number) && is_accepted(row);
    let Some(title_count @ ..=MAX_TITLE_ROWS) = titles.iter().position(is_interval) else { return Ok(None) };
    titles.truncate(title_count);
    // A line with a position is a malformed interval, whereas "Table 2" is a title.
    titles.retain(|row| !row.iter().skip(1).take(2).any(|field| field.len() > 4 && is_number(field)));
    let parse_row = |batch: &mut Vec<Region>, row: &Row<'_>| {
        let is_setting = row.get(0).starts_with(b"track") || row.get(0).starts_with(b"browser");
        if !is_setting && !titles.iter().any(|title| title[..] == *row.fields) {
            let bounds = row.get_position(1)?.zip(row.get_position(2)?).filter(|(start, end)| start <= end);
            let expected = "the end of an interval, at or after its start";
            let (start, end) = bounds.ok_or_else(|| row.invalid_value_fault(2, expected))?;
            batch.push(Region::new(Chrom::parse(row.get(0)), start, end));
        }
        Ok(())
    };
    let mut intervals = Vec::new();
    reader.read_rows(parse_row, |batch, _| {
        intervals.extend(batch);
        Ok(())
    })?;
    Ok(Some(intervals))
}
