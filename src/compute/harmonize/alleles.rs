//! Aligns a row's alleles with a variant's.

use super::orient_frequency;
use crate::base::variant::alleles::{complement_base, is_placeholder, trim_alleles};
use crate::base::variant::{EffectAlleleRole, Variant, VariantRows, is_same_allele};

/// The correspondence between a row's alleles and a variant's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AlleleAlignment {
    pub effect_is_counted: bool,
    /// Whether the row is on the other strand.
    pub is_flipped: bool,
    /// Whether the variant has one allele only, because no sample carries another.
    pub is_single_allele: bool,
}

impl AlleleAlignment {
    /// Selects the strand of an A/T or C/G row on which its effect allele frequency and the cohort's are on
    /// the same side of 0.5. `None` if either is near 0.5.
    pub fn resolve_by_frequency(self, row_frequency: f64, counted_frequency: f64) -> Option<Self> {
        let cohort_frequency = orient_frequency(counted_frequency, self.effect_is_counted);
        let is_flipped = (row_frequency < 0.5) != (cohort_frequency < 0.5);
        let resolved = Self { effect_is_counted: self.effect_is_counted != is_flipped, is_flipped, ..self };
        (is_far_from_half(row_frequency) && is_far_from_half(cohort_frequency)).then_some(resolved)
    }
}

/// Whether `frequency` can distinguish the alleles of an A/T or C/G variant.
pub fn is_far_from_half(frequency: f64) -> bool {
    (frequency - 0.5).abs() > 0.1
}

#[inline]
fn is_reverse_complement(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && a.iter().zip(b.iter().rev()).all(|(&a, &b)| complement_base(a) == Some(b))
}

/// Whether each trimmed allele of `row` is the reverse complement of the other, as A and T are.
#[inline]
pub fn is_strand_ambiguous(row: &Variant<'_>) -> bool {
    let alleles = trim_alleles(0, row.alternate, row.reference);
    is_reverse_complement(alleles.first, alleles.second)
}

/// Calls `visit` with each pair of alleles of `variant` that could be a row's effect allele and other allele,
/// and with whether the first is the counted allele.
#[inline]
pub fn for_each_allele_pair<'a>(variant: &Variant<'a>, mut visit: impl FnMut(&'a [u8], &'a [u8], bool)) {
    let counted_index = usize::from(variant.counted_allele & !Variant::FAILED_QC);
    if !variant.is_multiallelic() {
        visit(variant.alternate, variant.reference, true);
        visit(variant.reference, variant.alternate, false);
    } else if let Some(counted) = variant.iter_alleles().nth(counted_index) {
        for other in variant.iter_alleles().filter(|&other| other != counted) {
            visit(counted, other, true);
        }
    }
}

/// Whether a record of reference calls does not identify which allele of `row` is the reference: it has no
/// REF base, or only the base that both alleles of an indel start with.
#[inline]
pub fn needs_allele_role(row: &Variant<'_>, variant: &Variant<'_>) -> bool {
    let is_indel = !row.reference.is_empty() && row.reference.len() != row.alternate.len();
    let has_unspecified_allele =
        || variant.iter_alleles().skip(1).any(|allele| allele != b"0" && is_placeholder(allele));
    variant.reference.is_empty() || (is_indel && variant.reference.len() == 1 && has_unspecified_allele())
}

/// The best alignment of `row` with `variant`, if there is one. An unflipped alignment is better than a
/// flipped one. `role` is `None` if the reference genome has neither of the row's alleles.
#[inline]
pub fn align_alleles(
    row: &Variant<'_>,
    by_position: bool,
    role: Option<EffectAlleleRole>,
    variant: &Variant<'_>,
) -> Option<AlleleAlignment> {
    if row.alternate == VariantRows::ANY_ALLELE {
        let alignment =
            AlleleAlignment { effect_is_counted: true, is_flipped: false, is_single_allele: false };
        return (variant.counted_allele == 1).then_some(alignment);
    }
    let trimmed_row = trim_alleles(row.pos, row.alternate, row.reference);
    let is_same_position = |a: u32, b: u32| !by_position || a == b;
    let mut best: Option<AlleleAlignment> = None;
    for_each_allele_pair(variant, |effect, other, effect_is_counted| {
        let is_single_allele = is_placeholder(effect) || is_placeholder(other);
        let mut is_flipped = false;
        let is_match = if is_single_allele && needs_allele_role(row, variant) {
            let (reference, alternate) = match role {
                Some(EffectAlleleRole::Reference) => (effect, other),
                Some(EffectAlleleRole::Alternate) => (other, effect),
                Some(EffectAlleleRole::Unknown) | None => return,
            };
            is_same_position(trimmed_row.pos, variant.pos)
                && reference == variant.reference
                && is_placeholder(alternate)
        } else if is_placeholder(effect) {
            is_same_position(row.pos, variant.pos)
                && if row.reference.is_empty() { row.alternate != other } else { row.reference == other }
        } else if row.reference.is_empty() || is_single_allele {
            is_same_position(row.pos, variant.pos) && is_same_allele(row.alternate, effect)
        } else {
            let trimmed = trim_alleles(variant.pos, effect, other);
            is_flipped = !is_same_allele(trimmed_row.first, trimmed.first)
                || !is_same_allele(trimmed_row.second, trimmed.second);
            // An indel's anchor base changes sides on the other strand, so only substitutions flip.
            let is_other_strand = || {
                trimmed.first.len() == trimmed.second.len()
                    && is_reverse_complement(trimmed_row.first, trimmed.first)
                    && is_reverse_complement(trimmed_row.second, trimmed.second)
            };
            is_same_position(trimmed_row.pos, trimmed.pos) && (!is_flipped || is_other_strand())
        };
        if is_match && best.is_none_or(|best| best.is_flipped && !is_flipped) {
            best = Some(AlleleAlignment { effect_is_counted, is_flipped, is_single_allele });
        }
    });
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::variant::Chrom;

    /// Parses "POS REF ALT". A row has its other allele as REF, and its effect allele as ALT.
    fn parse_variant(text: &str) -> Variant<'_> {
        let [pos, reference, alternate] = Vec::from_iter(text.split(' '))[..] else { panic!("{text}") };
        let [reference, alternate] = [reference, alternate].map(str::as_bytes);
        Variant {
            chrom: Chrom::X,
            pos: pos.parse().unwrap(),
            id: b"",
            reference,
            alternate,
            counted_allele: 1,
        }
    }

    /// `effect_is_counted` and `is_flipped` of the alignment by position.
    fn align_texts(row: &str, role: EffectAlleleRole, variant: &str) -> Option<[bool; 2]> {
        let alignment = align_alleles(&parse_variant(row), true, Some(role), &parse_variant(variant))?;
        Some([alignment.effect_is_counted, alignment.is_flipped])
    }

    #[test]
    fn align_alleles_swaps_flips_and_trims() {
        for (row, variant, expected) in [
            ("10 A G", "10 A G", Some([true, false])),
            ("10 G A", "10 A G", Some([false, false])),
            ("10 T C", "10 A G", Some([true, true])),
            ("10 T A", "10 A T", Some([false, false])),
            ("10 A C", "10 A G", None),
            ("12 A T", "10 GGA GGT", Some([true, false])),
            ("10 CT C", "10 CTT CT", Some([true, false])),
            ("10 AG G", "10 CT C", None),
            ("10  C", "10 A G", None),
            ("10 C G", "10 A G,C", Some([true, false])),
            ("10 G C", "10 A G,C", Some([true, true])),
        ] {
            assert_eq!(align_texts(row, EffectAlleleRole::Unknown, variant), expected, "{row}, {variant}");
        }
    }

    #[test]
    fn align_alleles_needs_role_for_indel_at_reference_call() {
        let align_with_role = |role| align_texts("30 TA T", role, "30 T <NON_REF>");
        assert_eq!(align_with_role(EffectAlleleRole::Unknown), None);
        assert_eq!(align_with_role(EffectAlleleRole::Reference), Some([false, false]));
        assert_eq!(align_with_role(EffectAlleleRole::Alternate), Some([true, false]));
    }

    #[test]
    fn resolve_by_frequency_flips_opposite_frequencies_and_rejects_those_near_half() {
        let unflipped =
            AlleleAlignment { effect_is_counted: true, is_flipped: false, is_single_allele: false };
        let flipped = AlleleAlignment { effect_is_counted: false, is_flipped: true, ..unflipped };
        assert_eq!(unflipped.resolve_by_frequency(0.1, 0.2), Some(unflipped));
        assert_eq!(unflipped.resolve_by_frequency(0.9, 0.2), Some(flipped));
        assert_eq!(unflipped.resolve_by_frequency(0.1, 0.45), None);
    }
}
