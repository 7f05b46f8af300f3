//! The `extract` and `exclude` lists: variant IDs or regions, and how many of them match the cohort.

use std::borrow::Cow;
use std::path::PathBuf;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use crate::base::error::quote_text;
use crate::base::variant::locus_id::LocusId;
use crate::base::variant::{Chrom, Variant, Variants};
use crate::io::lists::{ListMatches, is_rsid};
use crate::io::table::{TableInput, VariantSet};
use crate::{Context, Fault, FaultKind, Result};

/// Returns the name of `variant` in a list: its ID or, without one, `CHROM:POS:REF:ALT`. Further ALT alleles
/// are also separated by colons, since a comma would split the name when the list is read.
#[inline]
pub fn get_list_id<'a>(variant: &Variant<'a>) -> Cow<'a, [u8]> {
    if !variant.id.is_empty() {
        return variant.id.into();
    }
    bstr::join(":", [variant.format_label().as_bytes()].into_iter().chain(variant.iter_alleles())).into()
}

/// The union of files of variant IDs and of regions.
#[derive(Clone, Debug, Default)]
pub struct VariantList(Vec<ListFile>);

#[derive(Clone, Debug)]
struct ListFile {
    path: PathBuf,
    set: VariantSet,
}

impl VariantList {
    /// Adds the IDs and regions of `input`.
    pub fn read(&mut self, input: impl Into<TableInput>, context: &Context<'_>) -> Result<()> {
        let input = input.into();
        let set = VariantSet::read_filter(&input, context)?;
        self.0.push(ListFile { path: input.path().to_owned(), set });
        Ok(())
    }

    /// Whether any file contains the ID or the position of `variant`.
    pub fn contains(&self, variant: &Variant<'_>) -> bool {
        self.0.iter().any(|file| file.set.contains(variant))
    }

    /// Creates a counter for each file. `option` names the list in messages.
    pub(super) fn create_counters(&self, option: &'static str) -> impl Iterator<Item = ListMatchCounter<'_>> {
        self.0.iter().map(move |file| ListMatchCounter {
            option,
            file,
            matched_ids: HashSet::default(),
            matched_loci: Vec::new(),
            alternative_ids: None,
            mismatch: None,
            has_cohort_rsid: false,
        })
    }
}

/// The entries of one file that have matched so far.
pub(super) struct ListMatchCounter<'a> {
    option: &'static str,
    file: &'a ListFile,
    matched_ids: HashSet<&'a [u8]>,
    matched_loci: Vec<(Chrom, u32)>,
    /// Built only if the first blocks match no ID.
    alternative_ids: Option<AlternativeIds<'a>>,
    /// Describes an entry that would match in another ID style.
    mismatch: Option<String>,
    has_cohort_rsid: bool,
}

impl ListMatchCounter<'_> {
    pub fn add_variants(&mut self, variants: &Variants) -> Result<()> {
        let ListFile { set, path } = self.file;
        let par_iter =
            || (0..variants.len()).into_par_iter().with_min_len(1 << 12).map(|index| variants.get(index));
        if set.region_count() > 0 {
            if let Some(variant) = par_iter().find_first(|variant| set.is_at_ambiguous_start(variant)) {
                let locus = format!("{} is at a region's start, {}", variant.format_label(), variant.pos);
                let problem = format!("{locus}, and is inside the region only if positions are 1-based");
                let remedy = "Give the file the suffix .bed if starts are 0-based, or .range if 1-based";
                return Err(Fault::new(problem, remedy).with_kind(FaultKind::AmbiguousInput).in_file(path));
            }
            let inside = par_iter().filter(|variant| set.contains(variant));
            self.matched_loci.par_extend(inside.map(|variant| (variant.chrom.to_sequence(), variant.pos)));
        }
        if set.ids.is_empty() {
            return Ok(());
        }
        let matched = par_iter().fold(Vec::new, |mut ids, variant| {
            let name = get_list_id(&variant);
            ids.extend(Variant { id: &name, ..variant }.iter_ids().filter_map(|id| set.ids.get(id)));
            ids
        });
        self.matched_ids.extend(matched.collect::<Vec<_>>().into_iter().flatten());
        if self.matched_ids.is_empty() && self.mismatch.is_none() {
            let alternatives = &*self.alternative_ids.get_or_insert_with(|| AlternativeIds::new(set));
            self.mismatch = par_iter().find_map_first(|variant| alternatives.describe_match(&variant));
            self.has_cohort_rsid =
                self.has_cohort_rsid || par_iter().any(|variant| variant.iter_ids().any(is_rsid));
        }
        Ok(())
    }

    pub fn report_matches(mut self, context: &Context<'_>) -> Result<()> {
        let ListFile { set, path } = self.file;
        self.matched_loci.par_sort_unstable();
        let matched_count = self.matched_ids.len() + set.count_matched_regions(&self.matched_loci);
        let entry_count = set.ids.len() + set.region_count();
        let find_mismatch = || {
            let is_unmatchable =
                self.alternative_ids.is_some() && !self.has_cohort_rsid && set.ids.iter().any(is_rsid);
            self.mismatch.clone().or(is_unmatchable.then(|| "they are rsIDs and the cohort has none".into()))
        };
        let remedy = "List the cohort's variant IDs, or regions as CHROM:FIRST-LAST or in a .bed file";
        let matches = ListMatches { option: self.option, path, entry_count, matched_count };
        matches.report_counts("the variants that were read", find_mismatch, remedy, context)
    }
}

/// A file's IDs, indexed by the locus that they encode and by their normalized spelling.
struct AlternativeIds<'a> {
    by_locus: HashMap<(Chrom, u32), &'a [u8]>,
    by_spelling: HashMap<Vec<u8>, &'a [u8]>,
    /// Searched for bare positions, since a table of chromosomes and positions is read as separate IDs.
    set: &'a VariantSet,
}

impl<'a> AlternativeIds<'a> {
    fn new(set: &'a VariantSet) -> Self {
        let parse_locus = |id| LocusId::parse_lenient(id).map(|locus| ((locus.chrom, locus.pos), id));
        let by_locus = set.ids.iter().filter_map(parse_locus).collect();
        let by_spelling = set.ids.iter().map(|id| (normalize_id(id), id)).collect();
        Self { by_locus, by_spelling, set }
    }

    fn describe_match(&self, variant: &Variant<'_>) -> Option<String> {
        let by_spelling = || variant.iter_ids().find_map(|id| self.by_spelling.get(&normalize_id(id)));
        let by_locus = self.by_locus.get(&(variant.chrom.to_sequence(), variant.pos));
        let by_position = || self.set.ids.get(variant.pos.to_string().as_bytes());
        let entry = quote_text(by_locus.or_else(by_spelling).copied().or_else(by_position)?);
        Some(format!("{entry} appears to be the cohort's {}", quote_text(&get_list_id(variant))))
    }
}

/// Converts `id` to lowercase, and removes an rsID's suffix, such as `:A:G` or `_A`.
fn normalize_id(id: &[u8]) -> Vec<u8> {
    let end = id.find_byteset(b":_,").filter(|_| is_rsid(id));
    id[..end.unwrap_or(id.len())].to_ascii_lowercase()
}
