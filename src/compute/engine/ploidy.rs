//! The samples that each chromosome's variants are summed for, and their ploidy.

use crate::base::variant::{Chrom, Ploidy};

/// The dosage coding of haploid (male) calls on X.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum HaploidX {
    /// 0 or 2, as in PLINK 2.
    #[default]
    #[cfg_attr(feature = "cli", value(name = "02"))]
    Double,
    /// 0 or 1.
    #[cfg_attr(feature = "cli", value(name = "01"))]
    Single,
}

/// The samples that a set of totals applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SexSubset {
    All,
    Males,
    NonMales,
}

impl SexSubset {
    /// Every subset, in the order of the discriminants.
    pub const VALUES: [Self; 3] = [Self::All, Self::Males, Self::NonMales];

    #[inline]
    pub fn contains(self, is_male: bool) -> bool {
        self == Self::All || is_male == (self == Self::Males)
    }
}

/// Samples with one ploidy. Totals cover all samples, and those outside `subset` are discarded at the end,
/// because a sample's sex may be inferred only after a stream has been read.
#[derive(Clone, Copy, Debug)]
pub struct PloidyGroup {
    pub subset: SexSubset,
    /// Whether a homozygous call has a dosage of 1.
    pub is_haploid: bool,
}

impl PloidyGroup {
    /// The groups that a variant with `ploidy` is summed for.
    pub fn list_for(ploidy: Ploidy) -> &'static [Self] {
        const MALES: PloidyGroup = PloidyGroup { subset: SexSubset::Males, is_haploid: true };
        match ploidy {
            Ploidy::Diploid => &[Self { subset: SexSubset::All, is_haploid: false }],
            Ploidy::X => &[MALES, Self { subset: SexSubset::NonMales, is_haploid: false }],
            Ploidy::Y => &[MALES],
            Ploidy::Mitochondrial => &[Self { subset: SexSubset::All, is_haploid: true }],
        }
    }
}

/// The first variant of each range of one ploidy in a block.
pub struct PloidyRanges(Vec<(u32, Ploidy)>);

impl PloidyRanges {
    /// `chromosomes` has the first variant of each range of one chromosome.
    pub fn new(chromosomes: &[(u32, Chrom)], haploid_x: HaploidX) -> Self {
        let get_ploidy = |chrom: Chrom| match chrom.ploidy() {
            Ploidy::X if haploid_x == HaploidX::Double => Ploidy::Diploid,
            ploidy => ploidy,
        };
        let mut starts = Vec::from_iter(chromosomes.iter().map(|&(first, chrom)| (first, get_ploidy(chrom))));
        starts.dedup_by_key(|(_, ploidy)| *ploidy);
        Self(starts)
    }

    /// Splits ascending `variants` at each change of ploidy. No slice is empty.
    pub(super) fn split_variants<'a>(
        &self,
        mut variants: &'a [u32],
    ) -> impl Iterator<Item = (Ploidy, &'a [u32])> {
        std::iter::from_fn(move || {
            let first = *variants.first()?;
            let next_index = self.0.partition_point(|&(start, _)| start <= first);
            let end = self.0.get(next_index).map_or(u32::MAX, |&(start, _)| start);
            let range = variants.split_off(..variants.partition_point(|&variant| variant < end))?;
            Some((self.0[next_index - 1].1, range))
        })
    }
}
