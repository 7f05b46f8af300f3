//! The user's selection of variants.

use super::chrom_set::ChromSet;
use super::quality::QualityThresholds;
use super::shard::ShardSelection;
use super::variant_list::{VariantList, get_list_id};
use crate::base::variant::{Variant, Variants};

/// Selects variants by chromosome, ID, region and quality.
#[derive(Clone, Debug, Default)]
pub struct VariantFilter {
    /// Keep only these chromosomes.
    pub chromosomes: Option<ChromSet>,
    /// Keep only these IDs and regions.
    pub extract: Option<VariantList>,
    /// Exclude these IDs and regions.
    pub exclude: Option<VariantList>,
    /// The kept variants that a partial run processes. Set by [`Cohort::select_shard`](super::Cohort::select_shard).
    pub shard_selection: Option<ShardSelection>,
    /// Quality thresholds. A variant that fails them is excluded only after the cohort has read and marked it.
    pub limits: QualityThresholds,
}

impl VariantFilter {
    /// Whether `variant` passes every filter except `shard_selection`.
    #[inline]
    pub fn is_kept(&self, variant: &Variant<'_>) -> bool {
        let is_listed = |ids: &VariantList| ids.contains(&Variant { id: &get_list_id(variant), ..*variant });
        (variant.counted_allele & Variant::FAILED_QC == 0 || variant.counted_allele == Variant::SKIPPED)
            && self.chromosomes.as_ref().is_none_or(|set| set.contains(variant.chrom))
            && self.extract.as_ref().is_none_or(is_listed)
            && !self.exclude.as_ref().is_some_and(is_listed)
    }

    /// Applies `limits` to `variants`, at which every sample is homozygous for the reference allele.
    pub(crate) fn filter_monomorphic(&self, variants: &mut Variants) {
        if self.limits.maf.is_some_and(|min_maf| min_maf > 0.0) {
            for index in 0..variants.len() {
                variants.mark_failed(index);
            }
        }
    }
}
