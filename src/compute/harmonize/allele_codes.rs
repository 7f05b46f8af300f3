//! Alleles written as codes: 1 to 4 for A, C, G and T, and I and D for an indel's longer and shorter allele.

use std::sync::atomic::Ordering::Relaxed;

use super::alleles::{AlleleAlignment, align_alleles};
use super::row_index::IndexedRow;
use super::{MatchState, MatchableTable, Matcher};
use crate::base::variant::{Variant, VariantRows};
use crate::{Fault, FaultKind};

#[inline]
fn decode_base(allele: &[u8]) -> Option<&'static [u8]> {
    match allele {
        [digit @ b'1'..=b'4'] => Some([b"A", b"C", b"G", b"T"][usize::from(digit - b'1')]),
        _ => None,
    }
}

#[inline]
pub(super) fn has_base_code(variant: &Variant<'_>) -> bool {
    decode_base(variant.alternate).is_some() || decode_base(variant.reference).is_some()
}

/// 1 and 2 alone may be PLINK's minor and major allele, so only a 3 or 4 shows that digits are bases.
#[inline]
pub(super) fn has_code_3_or_4(variant: &Variant<'_>) -> bool {
    matches!(variant.alternate, b"3" | b"4") || matches!(variant.reference, b"3" | b"4")
}

fn decode_bases(variant: Variant<'_>) -> Variant<'_> {
    let [reference, alternate] =
        [variant.reference, variant.alternate].map(|allele| decode_base(allele).unwrap_or(allele));
    Variant { reference, alternate, ..variant }
}

fn uses_base_codes(rows: &VariantRows) -> bool {
    let is_base_or_other_digit = |allele: &[u8]| matches!(allele, [b'A' | b'C' | b'G' | b'T' | b'5'..=b'9']);
    rows.variants.iter().any(|row| has_code_3_or_4(&row))
        && !rows.variants.iter().any(|row| is_base_or_other_digit(row.alternate))
}

/// Whether ALT is the longer allele, if the alleles are I and D. R is the allele opposite to the other code.
fn parse_indel_codes(variant: &Variant<'_>) -> Option<bool> {
    let get_code = |allele: &[u8]| match allele {
        [] => Some(b'R'),
        [code] => Some(code.to_ascii_uppercase()),
        _ => None,
    };
    match (get_code(variant.alternate)?, get_code(variant.reference)?) {
        (b'I', b'D' | b'R') | (b'R', b'D') => Some(true),
        (b'D', b'I' | b'R') | (b'R', b'I') => Some(false),
        _ => None,
    }
}

/// Whether ALT is the longer allele, if the alleles are two sequences of different lengths.
fn compare_allele_lengths(variant: &Variant<'_>) -> Option<bool> {
    let get_length = |allele: &[u8]| match allele {
        [] => None,
        b"-" => Some(0),
        _ => allele.iter().all(|base| b"ACGTN".contains(base)).then_some(allele.len()),
    };
    let alternate = get_length(variant.alternate)?;
    let reference = get_length(variant.reference)?;
    (alternate != reference).then_some(alternate > reference)
}

/// Aligns the codes I and D with a biallelic indel, in either direction. A match of sequences outranks the
/// result.
fn align_indel_codes(row: &Variant<'_>, variant: &Variant<'_>) -> Option<AlleleAlignment> {
    let row_code = parse_indel_codes(row);
    let variant_code = parse_indel_codes(variant);
    if row_code.is_none() && variant_code.is_none() {
        return None;
    }
    let effect_is_longer = row_code.or_else(|| compare_allele_lengths(row))?;
    let counted_is_longer = variant_code.or_else(|| compare_allele_lengths(variant))?;
    let effect_is_counted = effect_is_longer == counted_is_longer;
    Some(AlleleAlignment { effect_is_counted, is_flipped: false, is_single_allele: true })
}

impl<T: MatchableTable> Matcher<'_, T> {
    /// Replaces the digits of `row` by bases, if `table` codes bases as 1 to 4.
    #[inline]
    pub(super) fn decode_row<'r>(&self, table: usize, row: Variant<'r>) -> Variant<'r> {
        let is_coded = has_base_code(&row)
            && *self.uses_base_codes[table].get_or_init(|| uses_base_codes(self.tables[table].rows()));
        if is_coded { decode_bases(row) } else { row }
    }

    /// The best alignment of `row` with `variant`: of the alleles as written, or else of decoded alleles.
    #[inline]
    pub(super) fn align_row(&self, row: &IndexedRow<'_>, variant: &Variant<'_>) -> Option<AlleleAlignment> {
        align_alleles(&row.variant, row.by_position, self.get_allele_role(row), variant)
            .or_else(|| self.align_codes(row, variant))
    }

    fn align_codes(&self, row: &IndexedRow<'_>, variant: &Variant<'_>) -> Option<AlleleAlignment> {
        if !has_base_code(&row.variant) && !has_base_code(variant) {
            return align_indel_codes(&row.variant, variant);
        }
        let decoded_row = self.decode_row(row.table, row.variant);
        let role = self.get_allele_role(row);
        let alignment = align_alleles(&decoded_row, row.by_position, role, &decode_bases(*variant))?;
        if !has_base_code(&row.variant) {
            self.has_decoded_variant.store(true, Relaxed);
        }
        Some(alignment)
    }

    /// Fails if the cohort's digits were read as bases although all of them are 1 or 2.
    pub(super) fn check_cohort_codes(&self, state: &MatchState) -> Result<(), Fault> {
        if state.has_code_3_or_4 || !self.has_decoded_variant.load(Relaxed) {
            return Ok(());
        }
        let problem = "the cohort's alleles are the numbers 1 and 2, which do not identify bases";
        let remedy = "Restore the bases, for example with plink2 --update-alleles";
        Err(Fault::new(problem, remedy).with_kind(FaultKind::AmbiguousInput))
    }
}
