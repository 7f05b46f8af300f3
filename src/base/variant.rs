//! Variants, as a genotype file or the rows of a weights file list them.

pub(crate) mod alleles;
mod chrom;
pub(crate) mod key;
mod list;
pub(crate) mod locus_id;
pub(crate) mod rows;

pub use chrom::Chrom;
pub(crate) use chrom::{Ploidy, parse_position};
pub use list::Variants;
pub use rows::{EffectAlleleRole, UnscorableReason, VariantRows};

/// One variant, borrowed from a [`Variants`] list or from a line of text.
///
/// In a genotype file, each variant has one row of calls, which counts one allele. A record with
/// several ALT alleles appears once for each allele that is selected, REF included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Variant<'a> {
    /// The chromosome.
    pub chrom: Chrom,
    /// The base-pair position in the file.
    pub pos: u32,
    /// The ID. Empty if there is none.
    pub id: &'a [u8],
    /// REF, or A2 of a .bim file. In a row of weights, the other allele, which may be empty.
    pub reference: &'a [u8],
    /// The ALT alleles joined by commas, or A1 of a .bim file. In a row of weights, the effect allele.
    pub alternate: &'a [u8],
    /// The allele that the calls count: 0 for REF, 1 for the first ALT, and so on.
    pub counted_allele: u16,
}

impl<'a> Variant<'a> {
    /// The `counted_allele` of a variant that its file marks as unusable.
    pub const SKIPPED: u16 = u16::MAX;
    /// The bit of `counted_allele` that marks a variant which failed a quality filter.
    pub(crate) const FAILED_QC: u16 = 1 << 15;
    /// The `counted_allele` of a record that failed its file's FILTER. Such a record has no calls.
    pub(crate) const FAILED_FILTER: u16 = Self::FAILED_QC | 1 << 14;

    /// False for a variant with a negative position or two equal alleles, and for a record that failed FILTER.
    #[inline]
    pub fn is_usable(&self) -> bool {
        !matches!(self.counted_allele, Self::SKIPPED | Self::FAILED_FILTER)
            && !is_same_allele(self.reference, self.alternate)
    }

    /// Iterates over REF, then each ALT allele.
    pub fn iter_alleles(&self) -> impl Iterator<Item = &'a [u8]> + Clone + use<'a> {
        std::iter::once(self.reference).chain(self.alternate.split(|&byte| byte == b','))
    }

    /// Whether there are several ALT alleles.
    pub fn is_multiallelic(&self) -> bool {
        self.alternate.len() > 2 && self.alternate.contains(&b',')
    }

    /// Iterates over the complete ID and, if it is a semicolon-separated list, each of its elements.
    pub fn iter_ids(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let id = self.id;
        let parts = id.contains(&b';').then(|| id.split(|&byte| byte == b';'));
        std::iter::once(id).chain(parts.into_iter().flatten()).filter(|id| !id.is_empty())
    }

    /// The ID, or `chrom:pos` if the ID is empty, for messages.
    pub fn format_label(&self) -> String {
        if self.id.is_empty() {
            format!("{}:{}", self.chrom, self.pos)
        } else {
            String::from_utf8_lossy(self.id).into_owned()
        }
    }
}

/// Compares two alleles. Single bases, the common case, need no call to `memcmp`.
#[inline]
pub(crate) fn is_same_allele(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([a], [b]) => a == b,
        _ => a == b,
    }
}
