//! Lifts variants to another genome build through a UCSC chain file.

mod build;
mod read;

pub use build::Build;

use foldhash::HashMap;

use crate::base::variant::alleles::complement_base;
use crate::base::variant::{Chrom, UnscorableReason, Variant, VariantRows};
use crate::{Fault, FaultKind};

/// Storage for the reverse complements of a row's two alleles.
pub(crate) type AlleleBuffers = [[u8; 32]; 2];

/// An alignment of one build to another.
#[derive(Clone, Debug, Default)]
pub struct Chain {
    /// The source build, if the sequence lengths or the file name identify it.
    pub from: Option<Build>,
    /// The target build, likewise.
    pub to: Option<Build>,
    /// The blocks of each source chromosome, sorted by `start`.
    blocks: HashMap<Chrom, Vec<AlignedBlock>>,
    /// The names of the target contigs that are not chromosomes.
    contig_names: HashMap<Chrom, String>,
    /// The chain aligns hg19's chrM. Studies use the later sequence in either build, so MT is not lifted.
    keeps_mitochondrion: bool,
}

/// An ungapped alignment. Coordinates are 0-based and half-open.
#[derive(Clone, Copy, Debug)]
struct AlignedBlock {
    start: u32,
    end: u32,
    /// The maximum `end` of this block and those before it.
    max_end: u32,
    target_chrom: Chrom,
    /// The coordinate of `start` on the forward strand of the target.
    target_start: u32,
    is_reverse: bool,
}

impl Chain {
    /// Whether a file in `declared_build` needs lifting. Fails if that is neither the source nor the target build.
    pub(crate) fn needs_lifting(&self, declared_build: Option<&str>) -> Result<bool, Fault> {
        match (declared_build.and_then(Build::parse), self.from) {
            (Some(build), from) if from != Some(build) && self.to == Some(build) => Ok(false),
            (Some(build), Some(from)) if build != from => {
                let problem = format!("the file declares the build {build}, but the chain lifts from {from}");
                let remedy = format!("Pass a chain from {build} to the cohort's build");
                Err(Fault::new(problem, remedy).with_kind(FaultKind::BuildMismatch))
            }
            _ => Ok(true),
        }
    }

    /// The name of a target contig that is not a chromosome.
    pub(crate) fn get_contig_name(&self, chrom: Chrom) -> Option<&str> {
        if chrom.is_hashed() { self.contig_names.get(&chrom).map(String::as_str) } else { None }
    }

    /// The block that contains `length` bases from `start`, unless another block also contains `start`.
    #[inline]
    fn find_block(&self, chrom: Chrom, start: u32, length: usize) -> Option<&AlignedBlock> {
        let blocks = self.blocks.get(&chrom.to_sequence())?;
        let preceding = blocks[..blocks.partition_point(|block| block.start <= start)].iter().rev();
        let candidates = preceding.take_while(|block| block.max_end > start);
        let mut containing = candidates.filter(|block| block.end > start);
        let block = containing.next()?;
        ((block.end - start) as usize >= length && containing.next().is_none()).then_some(block)
    }

    /// Returns `row` in the target build. A row without a position is unchanged.
    #[inline]
    pub(crate) fn lift_variant<'a>(
        &self,
        row: Variant<'a>,
        [effect_buffer, other_buffer]: &'a mut AlleleBuffers,
    ) -> Result<Variant<'a>, UnscorableReason> {
        let has_position = row.chrom != Chrom::UNKNOWN && row.pos != 0;
        if !has_position || (row.chrom == Chrom::MT && self.keeps_mitochondrion) {
            return Ok(row);
        }
        // Either allele may be REF, so only the length of the shorter one is certain to be on the reference.
        let length = row.alternate.len().min(row.reference.len()).max(1);
        let block = self.find_block(row.chrom, row.pos - 1, length).ok_or(UnscorableReason::NotLifted)?;
        let is_same_chrom = block.target_chrom == row.chrom.to_sequence();
        let chrom = if is_same_chrom { row.chrom } else { block.target_chrom };
        let offset = row.pos - 1 - block.start;
        if !block.is_reverse {
            return Ok(Variant { chrom, pos: block.target_start + offset + 1, ..row });
        }
        let pos = block.target_start - offset - length as u32 + 1;
        if row.alternate == VariantRows::ANY_ALLELE {
            return Ok(Variant { chrom, pos, ..row });
        }
        // An indel would need the anchor base on its other side, which only the genome has.
        if let Some(alternate) = reverse_complement(row.alternate, effect_buffer)
            && let Some(reference) = reverse_complement(row.reference, other_buffer)
            && alternate.len().max(reference.len()) == length
        {
            return Ok(Variant { chrom, pos, alternate, reference, ..row });
        }
        Err(UnscorableReason::ReverseStrand)
    }
}

fn reverse_complement<'a>(allele: &[u8], buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    let buffer = buffer.get_mut(..allele.len())?;
    for (complement, base) in buffer.iter_mut().zip(allele.iter().rev()) {
        *complement = complement_base(base.to_ascii_uppercase())?;
    }
    Some(buffer)
}
