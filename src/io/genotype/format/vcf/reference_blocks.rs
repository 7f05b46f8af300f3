//! Reference blocks whose length differs by sample (VCF 4.5, "Representing unspecified alleles and REF-only blocks").
//!
//! A sample's `LEN` covers later positions, and its GT in their records is `.`. A record therefore depends on
//! earlier ones, and such a file is parsed serially.

use super::parser::{RecordFields, RecordParser, Scratch};
use crate::Fault;
use crate::base::variant::alleles::is_placeholder;
use crate::base::variant::{Chrom, Variant};
use crate::io::genotype::RequestedSites;

/// Each sample's latest block.
pub struct ReferenceBlocks {
    /// The locus of the latest record.
    locus: Option<(Chrom, u32)>,
    /// The last position of each block, or 0.
    ends: Vec<u32>,
    /// The ploidy of each block's call, or 0 if it is missing.
    ploidies: Vec<u8>,
    max_end: u32,
}

impl ReferenceBlocks {
    pub fn new(sample_count: usize) -> Self {
        Self { locus: None, ends: vec![0; sample_count], ploidies: vec![0; sample_count], max_end: 0 }
    }

    /// Returns the ploidy of the implied reference call of `sample` at `pos`, or 0 if there is none.
    #[inline]
    pub fn get_ploidy(&self, sample: usize, pos: u32) -> u8 {
        if pos <= self.ends[sample] { self.ploidies[sample] } else { 0 }
    }

    /// Returns the position of `next`, unless it is on another chromosome than the latest record or precedes it.
    fn get_following_pos(&self, next: Option<(Chrom, u32)>) -> Option<u32> {
        let (chrom, pos) = self.locus?;
        let (next_chrom, next_pos) = next?;
        (chrom == next_chrom && pos <= next_pos).then_some(next_pos)
    }

    /// Iterates over the `sites` that any block covers between the latest record and `next`, exclusive.
    pub fn iter_covered_sites(
        &self,
        next: Option<(Chrom, u32)>,
        sites: Option<&dyn RequestedSites>,
    ) -> impl Iterator<Item = Variant<'static>> {
        let last =
            self.max_end.min(self.get_following_pos(next).map_or(u32::MAX, |pos| pos.saturating_sub(1)));
        self.locus.zip(sites).into_iter().flat_map(move |((chrom, pos), sites)| {
            let loci = sites.find_loci(chrom, pos.saturating_add(1), last).iter();
            loci.map(move |&(_, pos)| Variant { chrom, pos, alternate: b"<*>", ..Variant::default() })
        })
    }

    /// Writes the implied calls at `pos` to `scratch`.
    pub fn write_row(&self, pos: u32, scratch: &mut Scratch) {
        scratch.row.reset_to_calls(self.ends.len());
        scratch.haploid.clear();
        for sample in 0..self.ends.len() {
            scratch.row.set_allele_count(sample, None);
            scratch.fill_call(sample, 0, self.get_ploidy(sample, pos));
        }
    }

    /// Makes `next` the latest record. All blocks end if it does not follow the previous one.
    pub fn move_to(&mut self, next: Option<(Chrom, u32)>) {
        if self.get_following_pos(next).is_none() {
            *self = Self::new(self.ends.len());
        }
        self.locus = next;
    }

    /// Stores the blocks that start at `record`. If it failed FILTER, their calls are missing.
    pub fn start_blocks(
        &mut self,
        record: Variant<'_>,
        fields: &impl RecordFields,
        has_failed: bool,
        parser: &RecordParser<'_>,
        scratch: &mut Scratch,
    ) -> Result<(), Fault> {
        if !record.iter_alleles().skip(1).any(is_placeholder) {
            return Ok(());
        }
        // A missing LEN is inferred from END, for the samples that the record calls.
        let default_end = fields.get_end().filter(|_| is_placeholder(record.alternate));
        let mut ends = vec![default_end; self.ends.len()];
        if default_end.is_some() {
            fields.for_each_absent(|sample| ends[sample] = None)?;
        }
        fields.for_each_below(b"LEN", u32::MAX, |sample, length| {
            ends[sample] = record.pos.saturating_add(length).checked_sub(1);
        })?;
        if ends.iter().all(Option::is_none) {
            return Ok(());
        }
        let variant = Variant { counted_allele: 1, ..record };
        let has_calls = !has_failed
            && parser.read_row(variant, record.iter_alleles().count(), fields, scratch)?.is_some();
        for (sample, end) in ends.into_iter().enumerate() {
            let Some(end) = end else { continue };
            let ploidy = if scratch.haploid.binary_search(&(sample as u32)).is_ok() { 1 } else { 2 };
            self.ploidies[sample] = if has_calls && !scratch.row.is_missing(sample) { ploidy } else { 0 };
            self.ends[sample] = end;
            self.max_end = self.max_end.max(end);
        }
        Ok(())
    }
}
