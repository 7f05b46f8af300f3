//! Decides whether chromosomes 23 to 26 are PLINK's codes for X, Y, XY and MT, or autosomes of another species.

use crate::io::genotype::GenotypeBlock;
use crate::{Fault, FaultKind};

/// The state of that decision, over all files of a cohort.
#[derive(Clone, Copy, Debug)]
pub struct AutosomeNumbering {
    pub specified_count: Option<u8>,
    /// Whether a header or a block has a chromosome above 26.
    is_non_human: bool,
    /// Whether a block with a chromosome from 23 to 26 was read as human.
    has_assumed_human: bool,
}

impl AutosomeNumbering {
    pub fn new(specified_count: Option<u8>, is_non_human: bool) -> Self {
        Self { specified_count, is_non_human, has_assumed_human: false }
    }

    /// Relabels the variants of `block` that are on autosomes 23 to 26.
    pub fn relabel_block(&mut self, block: &mut GenotypeBlock) -> Result<(), Fault> {
        let variants = &mut block.variants;
        if self.specified_count.is_none() && !self.is_non_human {
            let listed = (0..variants.len()).map(|index| variants.get_chrom(index));
            let mut chromosomes = listed.chain(block.skipped.chromosomes.iter().copied());
            match chromosomes.find(|chrom| chrom.is_non_human()) {
                Some(chrom) if self.has_assumed_human => {
                    let problem = format!(
                        "chromosome {chrom} is not human, but 23 to 26 were already read as X, Y, XY and MT"
                    );
                    let remedy = "Pass `autosome_count` with the species' number of autosomes";
                    return Err(Fault::new(problem, remedy).with_kind(FaultKind::AmbiguousInput));
                }
                Some(_) => self.is_non_human = true,
                None => self.has_assumed_human |= variants.has_ambiguous_numbers(),
            }
        }
        if let Some(autosome_count) = self.specified_count.or(self.is_non_human.then_some(u8::MAX)) {
            variants.relabel_autosomes(autosome_count);
        }
        Ok(())
    }
}
