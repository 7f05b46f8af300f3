//! The interface that every genotype format implements.

use super::request::VariantRequest;
use super::rows::GenotypeRows;
use super::stated_genome::StatedGenome;
use crate::Result;
use crate::base::sample::Samples;
use crate::base::variant::{Chrom, Variants};

/// A genotype file that is read once, in order.
pub trait GenotypeSource: Send {
    /// The samples, in the order of every row. Their IDs are empty if the file has none.
    fn samples(&self) -> &Samples;

    /// Whether blocks point into the file, and so are cheap to keep. Otherwise they own their rows.
    fn can_seek(&self) -> bool {
        true
    }

    /// Whether any row may contain dosages.
    fn has_dosages(&self) -> bool;

    /// Returns the next block, or `None` at the end. `request` must be the same in every call.
    fn next_block(&mut self, request: VariantRequest<'_>) -> Result<Option<GenotypeBlock>>;

    /// Returns the reference genome that the header declares.
    fn get_stated_genome(&self) -> StatedGenome {
        StatedGenome::default()
    }

    /// The number of file bytes consumed so far, for a source that cannot seek.
    fn bytes_read(&self) -> u64 {
        0
    }

    /// Returns notes for the user on how the file was interpreted. Valid after the last block.
    fn list_notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether a file of few samples omits the sites where none has an ALT allele. Valid after the last block.
    fn is_variants_only(&self) -> bool {
        false
    }
}

/// Consecutive variants and their genotypes.
pub struct GenotypeBlock {
    /// Every variant, selected or not, except those skipped through an index.
    pub variants: Variants,
    /// The rows of at least the selected variants, by their index in `variants`.
    pub rows: Box<dyn GenotypeRows>,
    /// The indices of the samples that had a haploid call on X, if the format records ploidy.
    pub haploid_on_x: Vec<u32>,
    /// The variants that were skipped through an index, and so are in no block.
    pub skipped: SkippedVariants,
}

impl GenotypeBlock {
    /// Creates a block with no haploid samples and no skipped variants.
    pub fn new(variants: Variants, rows: impl GenotypeRows + 'static) -> Self {
        Self { variants, rows: Box::new(rows), haploid_on_x: Vec::new(), skipped: SkippedVariants::default() }
    }

    /// Sets `haploid_on_x` from one flag per sample.
    pub(super) fn with_haploid_flags(self, flags: Vec<bool>) -> Self {
        let haploid_on_x = (0..).zip(flags).filter_map(|(sample, flag)| flag.then_some(sample)).collect();
        Self { haploid_on_x, ..self }
    }
}

/// An index's summary of the variants that were not read.
#[derive(Clone, Debug, Default)]
pub struct SkippedVariants {
    /// The number of records skipped.
    pub variant_count: u64,
    /// All chromosomes of the file.
    pub chromosomes: Vec<Chrom>,
}
