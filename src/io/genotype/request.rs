//! The variants that a pass over a cohort needs.

use super::call_options::CallOptions;
use crate::Fault;
use crate::base::variant::{Chrom, Variant, Variants};

/// The maximum number of alleles in one record.
pub(super) const MAX_ALLELES: usize = 4096;
/// The maximum total size of a record's ID and alleles, once they are repeated for each allele.
const MAX_EXPANDED_BYTES: usize = 1 << 26;
/// How many bases before a site an index query starts. A record starts early if its alleles share leading bases.
pub const INDEX_MARGIN: u32 = 256;

/// Returns whether a variant's row is needed. A source may skip decoding the others.
pub type VariantPredicate<'a> = &'a (dyn Fn(&Variant<'_>) -> bool + Sync);

/// The locations of the selected variants.
pub trait RequestedSites: Sync {
    /// Their loci, ascending and distinct, with chromosomes as from [`Chrom::to_sequence`].
    fn positions(&self) -> &[(Chrom, u32)];

    /// Whether some variants have an ID but no position.
    fn has_id_only_sites(&self) -> bool;

    /// Whether `id` is that of a variant with no position.
    #[cfg_attr(not(feature = "bgi"), allow(dead_code))]
    fn has_id(&self, id: &[u8]) -> bool;
}

impl dyn RequestedSites + '_ {
    /// Returns the loci on `chrom` from position `first` to `last`, inclusive.
    pub(super) fn find_loci(&self, chrom: Chrom, first: u32, last: u32) -> &[(Chrom, u32)] {
        let loci = self.positions();
        let tail = &loci[loci.partition_point(|&locus| locus < (chrom.to_sequence(), first))..];
        &tail[..tail.partition_point(|&locus| locus <= (chrom.to_sequence(), last))]
    }
}

/// The variants whose rows a source must provide.
#[derive(Clone, Copy)]
pub struct VariantRequest<'a> {
    pub is_selected: VariantPredicate<'a>,
    /// A gVCF reference block yields one variant at each of these sites that it covers.
    pub sites: Option<&'a dyn RequestedSites>,
    /// Whether no variant outside `sites` is selected, so that an index may be used.
    pub is_limited_to_sites: bool,
    pub options: CallOptions,
}

impl<'a> VariantRequest<'a> {
    /// Requests the variants that satisfy `is_selected`, at any position.
    pub fn from_predicate(is_selected: VariantPredicate<'a>) -> Self {
        Self { is_selected, sites: None, is_limited_to_sites: false, options: CallOptions::default() }
    }

    /// Whether read-ahead is worthwhile: over a third of the selected variants have another `LOOKAHEAD` later.
    pub(super) fn is_dense(&self, variants: &Variants) -> bool {
        const PROBE_COUNT: usize = 512;
        const LOOKAHEAD: usize = 64;
        let is_selected = |&index: &usize| (self.is_selected)(&variants.get(index));
        let probes = (0..variants.len().saturating_sub(LOOKAHEAD)).step_by(variants.len() / PROBE_COUNT + 1);
        let (followed, isolated): (Vec<_>, Vec<_>) =
            probes.filter(is_selected).partition(|index| is_selected(&(index + LOOKAHEAD)));
        2 * followed.len() > isolated.len() + 2
    }

    /// Returns `sites` if an index may be used.
    pub(super) fn get_indexable_sites(&self) -> Option<&'a dyn RequestedSites> {
        self.sites.filter(|_| self.is_limited_to_sites)
    }

    /// Appends `record` to `variants` once per selected allele, and each time calls `visit` with `variants`,
    /// the new index and the counted allele. If no allele is selected, `record` is appended once, with no call.
    #[inline]
    pub(super) fn push_alleles(
        &self,
        variants: &mut Variants,
        record: Variant<'_>,
        allele_count: usize,
        mut visit: impl FnMut(&mut Variants, usize, u16) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let fail = |problem: String| Err(Fault::new(problem, "Split or remove the record"));
        if allele_count > MAX_ALLELES {
            return fail(format!("the record has over {MAX_ALLELES} alleles"));
        }
        let record_bytes = record.id.len() + record.reference.len() + record.alternate.len();
        if allele_count > 2 && allele_count * record_bytes > MAX_EXPANDED_BYTES {
            return fail(format!("the record exceeds 64 MiB when repeated for its {allele_count} alleles"));
        }
        let first_index = variants.len();
        let alleles = if allele_count == 2 { 1..2 } else { 0..allele_count as u16 };
        for counted_allele in alleles.clone() {
            let index = variants.len();
            variants.push(Variant { counted_allele, ..record });
            if (self.is_selected)(&variants.get(index)) {
                visit(variants, index, counted_allele)?;
            } else if index > first_index || counted_allele + 1 < alleles.end {
                variants.truncate(index);
            }
        }
        Ok(())
    }
}
