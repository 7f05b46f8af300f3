//! Allele counts are summed as scores, so that ploidy and dosages affect both in the same way.

use crate::compute::engine::{Imputation, Term};
use crate::io::table::AlleleCountKind;

/// The terms that a row adds to a count of `kind`. `term` is the row's term with a weight of 1.
#[inline]
pub fn create_terms(
    kind: AlleleCountKind,
    term: Term,
    is_first_of_variant: bool,
) -> impl Iterator<Item = Term> {
    let is_imputed = kind == AlleleCountKind::Denominator && term.imputation != Imputation::Zero;
    let imputation = if is_imputed { Imputation::Frequency(0.5) } else { Imputation::Zero };
    // The dosages of the effect allele and of the other allele sum to a call's ploidy.
    let term_count =
        if kind == AlleleCountKind::NamedAlleles { 1 } else { 2 * usize::from(is_first_of_variant) };
    let alleles = [term.effect_is_counted, !term.effect_is_counted].into_iter().take(term_count);
    alleles.map(move |effect_is_counted| Term { effect_is_counted, imputation, ..term })
}
