//! The input of every back end: each score's terms in a block, and the effects that are their sums.

use std::ops::Range;

use crate::Result;
use crate::base::variant::Chrom;
use crate::io::genotype::GenotypeRows;
use crate::numeric::kernel::count::RowSummary;
use crate::numeric::kernel::{CODE_BY_DOSAGE, MISSING};

/// The value imputed for a missing call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Imputation {
    /// The mean over the samples with a call.
    Mean,
    /// Zero.
    Zero,
    /// The Hardy-Weinberg expectation at this frequency of the counted allele.
    Frequency(f64),
}

/// One variant's contribution to one score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term {
    /// The variant's index in its block.
    pub variant: u32,
    /// The contributions for dosages of 0, 1 and 2 of the effect allele.
    pub values: [f64; 3],
    /// Whether the effect allele is the counted allele. If not, it is the other of two alleles.
    pub effect_is_counted: bool,
    /// The contribution for a missing call.
    pub imputation: Imputation,
}

/// The terms of every score in one block.
pub trait Plan: Sync {
    /// The block's genotypes.
    fn rows(&self) -> &dyn GenotypeRows;

    /// The number of variants in the block.
    fn variant_count(&self) -> usize;

    /// The index of the first variant of each range of one chromosome, with that chromosome.
    fn chromosomes(&self) -> &[(u32, Chrom)];

    /// Calls `visit` with each nonzero term of `score` within `variants`, in variant order.
    fn for_each_term(&self, score: usize, variants: Range<u32>, visit: impl FnMut(Term));

    /// The variants that any of `scores` has a term for, ascending.
    fn find_variants(&self, scores: &[usize]) -> Vec<u32>;

    /// Checks that [`Imputation::Mean`] may be used for a variant of a score that has missing calls, given
    /// the number of samples with a call.
    fn check_mean(&self, _score: usize, _variant: u32, _called_count: u32) -> Result<()> {
        Ok(())
    }
}

/// The indices at which `flags` is true, in ascending order.
pub fn list_flagged_variants(flags: &[bool]) -> Vec<u32> {
    // For a sparse score most chunks are all false, and one comparison skips each.
    const CHUNK_LENGTH: usize = 64;
    let mut variants = Vec::new();
    for (first, flags) in (0..).step_by(CHUNK_LENGTH).zip(flags.chunks(CHUNK_LENGTH)) {
        if flags != [false; CHUNK_LENGTH] {
            variants.extend((first..).zip(flags).filter_map(|(variant, flag)| flag.then_some(variant)));
        }
    }
    variants
}

/// A variant's contribution to a score, by genotype code. The entry for a missing call is NaN until it is imputed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effect(pub [f64; 4]);

impl Effect {
    /// Adds `term`, and returns its values for dosages of 0, 1 and 2 of the counted allele.
    #[inline]
    pub fn add_term(&mut self, term: &Term, is_haploid: bool) -> [f64; 3] {
        let [zero, one, two] = term.values;
        let [zero, one, two] = if is_haploid { [zero, (zero + one) / 2.0, one] } else { [zero, one, two] };
        let values =
            std::hint::select_unpredictable(term.effect_is_counted, [zero, one, two], [two, one, zero]);
        for (code, value) in CODE_BY_DOSAGE.into_iter().zip(values) {
            self.0[usize::from(code)] += value;
        }
        self.0[usize::from(MISSING)] += match term.imputation {
            Imputation::Mean => f64::NAN,
            Imputation::Zero => 0.0,
            Imputation::Frequency(f) => {
                (1.0 - f) * (1.0 - f) * values[0] + 2.0 * f * (1.0 - f) * values[1] + f * f * values[2]
            }
        };
        values
    }

    /// Sets the entry for a missing call to the row's mean, if it is NaN. The mean is 0 if no sample has a call.
    #[inline]
    pub fn impute_mean(
        &mut self,
        plan: &impl Plan,
        score: usize,
        variant: u32,
        summary: &RowSummary,
    ) -> Result<()> {
        if self.0[usize::from(MISSING)].is_nan() {
            if summary.missing_count > 0 {
                plan.check_mean(score, variant, summary.called_count)?;
            }
            let counts = CODE_BY_DOSAGE.into_iter().zip(summary.by_dosage);
            let sum: f64 = counts.map(|(code, count)| self.0[usize::from(code)] * count).sum();
            self.0[usize::from(MISSING)] = sum / f64::from(summary.called_count.max(1));
        }
        Ok(())
    }
}
