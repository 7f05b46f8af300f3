//! The unit of work of the CPU back end.

use super::totals::Totals;
use crate::base::variant::Ploidy;
use crate::compute::engine::ploidy::PloidyGroup;

/// The terms of some groups of scores for some variants of one ploidy.
pub struct VariantBatch<'a> {
    /// The groups, which all have these variants. Empty if the variants are only counted.
    pub groups: &'a [&'a Totals],
    /// Ascending indices in the block.
    pub variants: &'a [u32],
    pub ploidy: Ploidy,
    pub ploidy_group: PloidyGroup,
    pub rounding_seed: u64,
}
