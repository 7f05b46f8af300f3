//! Counts the missing calls at a shard's deferred variants, grouped by the files that use each variant.
//!
//! A merge adds the missing calls at all deferred variants if any file keeps its A/T and C/G rows. It then
//! subtracts each group that no such file uses.

use std::collections::BTreeMap;
use std::ops::Range;

use super::plan::MatchedBlock;
use super::records::DeferredGroup;
use super::scan::Scan;
use crate::Result;
use crate::base::variant::Chrom;
use crate::compute::engine::{Plan, Term};
use crate::io::genotype::GenotypeRows;

/// Bounds the size of a partial file. It covers every subset of 5 files; with more, the largest groups are
/// stored.
const MAX_GROUPS: usize = 32;

/// Some of a block's variants, with no terms, so that the engine only counts their missing calls.
struct VariantSubset<'a> {
    block: &'a MatchedBlock<'a>,
    variants: Vec<u32>,
}

impl Plan for VariantSubset<'_> {
    fn rows(&self) -> &dyn GenotypeRows {
        self.block.rows()
    }

    fn variant_count(&self) -> usize {
        self.block.variant_count()
    }

    fn chromosomes(&self) -> &[(u32, Chrom)] {
        self.block.chromosomes()
    }

    fn find_variants(&self, _scores: &[usize]) -> Vec<u32> {
        self.variants.clone()
    }

    fn for_each_term(&self, _score: usize, _variants: Range<u32>, _visit: impl FnMut(Term)) {}
}

impl Scan<'_> {
    pub fn count_deferred_groups(&self) -> Result<Vec<DeferredGroup>> {
        let mut subsets_by_files = BTreeMap::<_, Vec<_>>::new();
        for block in &self.blocks {
            for (files, variants) in block.group_deferred_variants() {
                subsets_by_files.entry(files).or_default().push(VariantSubset { block, variants });
            }
        }
        let mut subsets_by_files = Vec::from_iter(subsets_by_files);
        subsets_by_files.sort_by_cached_key(|(files, subsets)| {
            let variant_count: usize = subsets.iter().map(|subset| subset.variants.len()).sum();
            (!files.is_empty(), std::cmp::Reverse(variant_count))
        });
        let mut groups = Vec::new();
        for (files, subsets) in subsets_by_files.into_iter().take(MAX_GROUPS) {
            let mut backend = self.scorer.create_backend(Vec::new(), &[0], 0);
            for subset in &subsets {
                self.scorer.accumulate_block(&mut *backend, subset, 0)?;
            }
            groups.push(DeferredGroup { files, missing: backend.take_missing_calls() });
        }
        Ok(groups)
    }
}
