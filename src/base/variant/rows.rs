//! The variants that a table's rows identify.

use super::key::{has_position, hash_row_key};
use super::{Variant, Variants};

/// Whether a row's effect allele is REF or ALT.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectAlleleRole {
    /// The table has no REF and ALT columns.
    Unknown,
    /// The effect allele is REF.
    Reference,
    /// The effect allele is ALT.
    Alternate,
}

impl EffectAlleleRole {
    #[inline]
    pub(crate) fn from_is_reference(is_reference: bool) -> Self {
        if is_reference { Self::Reference } else { Self::Alternate }
    }
}

/// The reason that a row cannot be scored in any cohort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnscorableReason {
    /// The row is flagged as a haplotype.
    Haplotype,
    /// The row is flagged as a diplotype.
    Diplotype,
    /// The row is flagged as an interaction.
    Interaction,
    /// The row is flagged as both dominant and recessive.
    DominantAndRecessive,
    /// The row has neither a position nor an ID.
    NoPositionOrId,
    /// The row has no effect allele.
    NoAllele,
    /// The row's two alleles are equal.
    SameAlleles,
    /// The row has no weight.
    NoWeight,
    /// The chain maps the row to no position, or to several.
    NotLifted,
    /// The chain maps the row to the reverse strand, and it is an indel or its alleles are not bases.
    ReverseStrand,
}

impl UnscorableReason {
    /// Every reason. Partial files store indices in this list.
    pub(crate) const ALL: [Self; 10] = [
        Self::Haplotype,
        Self::Diplotype,
        Self::Interaction,
        Self::DominantAndRecessive,
        Self::NoPositionOrId,
        Self::NoAllele,
        Self::SameAlleles,
        Self::NoWeight,
        Self::NotLifted,
        Self::ReverseStrand,
    ];

    /// The reason's name in output tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Haplotype => "haplotype",
            Self::Diplotype => "diplotype",
            Self::Interaction => "interaction",
            Self::DominantAndRecessive => "dominant_and_recessive",
            Self::NoPositionOrId => "no_position_or_id",
            Self::NoAllele => "no_effect_allele",
            Self::SameAlleles => "equal_alleles",
            Self::NoWeight => "no_weight",
            Self::NotLifted => "not_lifted",
            Self::ReverseStrand => "not_lifted_reverse_strand",
        }
    }
}

/// The rows of a weights file or of summary statistics, without their weights or statistics.
#[derive(Clone, Debug, Default)]
pub struct VariantRows {
    /// For each row, the effect allele as ALT and the other allele, if given, as REF. Position 0 means none.
    pub variants: Variants,
    /// Each row's line number in its file.
    pub lines: Vec<u32>,
    /// Each row's effect allele frequency, or NaN. Empty if the table has none.
    pub frequencies: Vec<f64>,
    roles: Vec<EffectAlleleRole>,
    unscorable_reasons: Vec<Option<UnscorableReason>>,
}

impl VariantRows {
    /// The effect allele of a row that matches a variant with any alleles.
    pub const ANY_ALLELE: &[u8] = b"\0";

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Appends a row.
    #[inline]
    pub fn push(&mut self, variant: Variant<'_>, role: EffectAlleleRole, line: u32) {
        self.unscorable_reasons.push(if !has_position(&variant) && variant.id.is_empty() {
            Some(UnscorableReason::NoPositionOrId)
        } else if variant.alternate.is_empty() {
            Some(UnscorableReason::NoAllele)
        } else {
            (!variant.is_usable()).then_some(UnscorableReason::SameAlleles)
        });
        self.variants.push(variant);
        self.roles.push(role);
        self.lines.push(line);
    }

    pub(crate) fn mark_last_unscorable(&mut self, reason: UnscorableReason) {
        if let Some(last) = self.unscorable_reasons.last_mut() {
            *last = Some(reason);
        }
    }

    /// Undoes [`Self::push`].
    pub(crate) fn pop(&mut self) {
        self.lines.pop();
        self.roles.pop();
        self.unscorable_reasons.pop();
        self.variants.truncate(self.lines.len());
    }

    /// Appends `other`, whose line numbers are relative to `first_line`.
    pub(crate) fn append(&mut self, other: &Self, first_line: u64) {
        self.variants.append(&other.variants);
        self.lines.extend(other.lines.iter().map(|line| line.wrapping_add(first_line as u32)));
        self.frequencies.extend_from_slice(&other.frequencies);
        self.roles.extend_from_slice(&other.roles);
        self.unscorable_reasons.extend_from_slice(&other.unscorable_reasons);
    }

    /// A row's effect allele frequency, if the table gives it.
    #[inline]
    pub fn get_frequency(&self, row: usize) -> Option<f64> {
        self.frequencies.get(row).copied().filter(|frequency| !frequency.is_nan())
    }

    /// Whether a row is matched by position. Otherwise it is matched by ID.
    pub fn has_position(&self, row: usize) -> bool {
        has_position(&self.variants.get(row))
    }

    /// A hash of the position or ID that a row is matched by.
    pub fn hash_key(&self, row: usize) -> u64 {
        hash_row_key(&self.variants.get(row))
    }

    #[inline]
    pub(crate) fn get_role(&self, row: usize) -> EffectAlleleRole {
        self.roles[row]
    }

    /// The reason that a row cannot be scored in any cohort, if there is one.
    #[inline]
    pub fn get_unscorable_reason(&self, row: usize) -> Option<UnscorableReason> {
        self.unscorable_reasons[row]
    }

    /// The most specific label for an unmatched row, if the row itself shows a cause.
    ///
    /// A named allele, such as an HLA type, does not make a row unscorable, because a cohort may use the same
    /// name.
    pub fn describe_unmatched(&self, row: usize) -> Option<&'static str> {
        use UnscorableReason::{Diplotype, Haplotype, Interaction};
        let has_prefix = |allele: &[u8], gene: &[u8]| {
            allele.get(..gene.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(gene))
        };
        match (self.unscorable_reasons[row], self.variants.get(row).alternate) {
            (Some(flag @ (Haplotype | Diplotype | Interaction)), _) => Some(flag.name()),
            (_, allele) if has_prefix(allele, b"HLA") => Some("hla_allele"),
            (_, allele) if has_prefix(allele, b"APOE") => Some("apoe_allele"),
            (_, [b'e' | b'E', b'1'..=b'4', ..] | [0xce, 0xb5, b'1'..=b'4', ..]) => Some("apoe_allele"),
            (_, allele) if allele.windows(2).any(|pair| matches!(pair, [b'*', b'0'..=b'9'])) => {
                Some("star_allele")
            }
            (reason, _) => reason.map(UnscorableReason::name),
        }
    }

    /// Whether a row identifies one variant and one of its alleles.
    #[inline]
    pub(crate) fn is_scorable(&self, row: usize) -> bool {
        self.unscorable_reasons[row].is_none()
    }
}
