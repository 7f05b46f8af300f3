//! Random access to the genotypes of a cohort's variants that match a GWAS.

mod load;
mod scores;
mod validate;

use std::collections::BTreeSet;

use crate::base::variant::{Chrom, Variants};
use crate::compute::harmonize::{Ambiguous, ByOutcome, ChromosomeCounts, Match};
use crate::io::genotype::{GenotypeRows, RowBuffer, StoredRows};
use crate::numeric::kernel::Genotypes;
use crate::{Context, Result};

/// The options for matching a GWAS to a cohort.
#[derive(Clone, Copy, Debug)]
pub struct MatchOptions {
    /// The policy for A/T and C/G rows.
    pub ambiguous: Ambiguous,
    /// The minimum fraction of the GWAS's rows, or of the cohort's variants if they are fewer, that both must
    /// have.
    pub min_overlap: f64,
    /// Whether to continue if the genotypes lack, or match nothing on, a chromosome that the GWAS has.
    pub allow_missing_chr: bool,
}

impl Default for MatchOptions {
    fn default() -> Self {
        Self { ambiguous: Ambiguous::default(), min_overlap: 0.1, allow_missing_chr: false }
    }
}

/// Variants and their genotypes. The rows of a mapped file are not copied, and those of a stream are spooled.
#[derive(Default)]
pub struct Panel {
    /// The variants, in file order.
    pub variants: Variants,
    /// The number of samples.
    pub sample_count: usize,
    /// The GWAS's matched rows, with indices into `variants`, in variant order.
    pub matches: Vec<Match>,
    /// The number of the GWAS's rows with each outcome.
    pub outcome_counts: ByOutcome<u64>,
    /// The outcomes on each chromosome of the rows that pass the cohort's filter.
    pub(crate) chromosome_counts: ChromosomeCounts,
    /// The cohort's chromosomes.
    pub chromosomes: BTreeSet<Chrom>,
    /// The number of variants in the cohort, matched or not.
    pub cohort_variant_count: u64,
    /// Whether the panel is one shard of the cohort, whose overlap with the GWAS is not checked.
    pub is_shard: bool,
    /// One for each of `variants`.
    locations: Vec<RowLocation>,
    blocks: Vec<Box<dyn GenotypeRows>>,
}

#[derive(Clone, Copy)]
struct RowLocation {
    block: u32,
    /// The variant's index in that block.
    index: u32,
}

impl Panel {
    /// Creates a panel with no matches from `variants`, which each have a row in `rows`.
    pub(crate) fn from_rows(variants: Variants, sample_count: usize, rows: StoredRows) -> Self {
        let locations = (0..variants.len() as u32).map(|index| RowLocation { block: 0, index }).collect();
        Self { variants, sample_count, locations, blocks: vec![Box::new(rows)], ..Self::default() }
    }

    /// Creates a panel with no variants, to which [`Self::push`] adds those of `blocks`.
    pub(crate) fn new(sample_count: usize, blocks: Vec<Box<dyn GenotypeRows>>) -> Self {
        Self { sample_count, blocks, ..Self::default() }
    }

    /// Appends the variant at `index` of `variants`, which are those of `block`.
    pub(crate) fn push(&mut self, variants: &Variants, block: usize, index: usize) {
        self.variants.push_from(variants, index);
        self.locations.push(RowLocation { block: block as u32, index: index as u32 });
    }

    /// Decodes all rows into memory, if they need decoding and fit in 4 GiB and a quarter of
    /// `context.memory`.
    pub(crate) fn into_decoded(mut self, context: &Context<'_>) -> Result<Self> {
        const BYTES_PER_BLOCK: usize = 1 << 26;
        let variant_count = self.locations.len() as u32;
        let row_bytes = self.get_row_bytes(self.sample_count);
        let max_bytes = (context.memory / 4).min(1 << 32);
        if self.is_zero_copy() || u64::from(variant_count) * row_bytes as u64 > max_bytes {
            return Ok(self);
        }
        let block_length = BYTES_PER_BLOCK.div_ceil(row_bytes);
        let mut blocks = Vec::<Box<dyn GenotypeRows>>::new();
        for variants in Vec::from_iter(0..variant_count).chunks(block_length) {
            context.report_progress("decoding", variants[0].into(), variant_count.into())?;
            blocks.push(Box::new(StoredRows::from_rows(&self, self.sample_count, variants)?));
        }
        self.blocks = blocks;
        for (index, location) in (0..).zip(&mut self.locations) {
            *location = RowLocation { block: index / block_length as u32, index };
        }
        Ok(self)
    }
}

impl GenotypeRows for Panel {
    fn fetch_row(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Genotypes<'_>>> {
        let RowLocation { block, index } = self.locations[variant];
        self.blocks[block as usize].fetch_row(index as usize, buffer)
    }

    fn has_dosages(&self) -> bool {
        self.blocks.iter().any(|rows| rows.has_dosages())
    }

    fn is_zero_copy(&self) -> bool {
        self.blocks.iter().all(|rows| rows.is_zero_copy())
    }
}
