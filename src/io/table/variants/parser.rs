//! Parses the variant of a row, and lifts it if there is a chain.

use super::VariantTable;
use super::columns::VariantColumns;
use super::presets::Quirk;
use crate::base::variant::{Chrom, EffectAlleleRole, UnscorableReason, Variant, VariantRows, parse_position};
use crate::io::liftover::{AlleleBuffers, Chain};
use crate::io::table::reader::Row;
use crate::{Fault, Result};

pub(in crate::io::table) struct VariantParser<'a> {
    pub columns: VariantColumns,
    /// The build of the positions after any lifting, if it is known.
    pub build: Option<String>,
    /// The suffix of a description that reports any lifting.
    pub liftover_note: String,
    chain: Option<&'a Chain>,
    quirk: Quirk,
}

impl<'a> VariantParser<'a> {
    pub fn new(table: &VariantTable, columns: VariantColumns, chain: Option<&'a Chain>) -> Result<Self> {
        let pos_column = columns.chrom.and(columns.pos);
        let mut build = pos_column.and_then(|column| table.find_build(column));
        let mut chain = chain.filter(|_| pos_column.is_some());
        let mut liftover_note = String::new();
        if let Some(specified) = chain {
            let target = specified.to.map(|build| build.to_string());
            let name = target.as_deref().unwrap_or("the chain's build");
            if specified
                .needs_lifting(build.as_deref())
                .map_err(|fault| fault.in_file(table.reader.path()))?
            {
                liftover_note = format!(", lifted to {name}");
                build = target;
            } else {
                liftover_note = format!(", not lifted because it is in {name} already");
                chain = None;
            }
        }
        Ok(Self { columns, build, liftover_note, chain, quirk: table.preset.quirk })
    }

    /// Appends the variant of `row` to `rows`. With an unscorable `reason`, an invalid position is not an error.
    #[inline]
    pub fn parse_row(
        &self,
        row: &Row<'_>,
        rows: &mut VariantRows,
        mut reason: Option<UnscorableReason>,
    ) -> Result<(), Fault> {
        let columns = &self.columns;
        let mut variant =
            Variant { id: row.get_text(columns.harmonized_id), counted_allele: 1, ..Variant::default() };
        if variant.id.is_empty() {
            variant.id = row.get_text(columns.id);
        }
        let mut role = self.parse_alleles(row, &mut variant);
        let chrom_name;
        if columns.pos.is_some() && columns.chrom == columns.pos {
            let mut parts = row.get_text(columns.pos).split(|byte| b":_".contains(byte));
            let [name, pos, reference, alternate] = std::array::from_fn(|_| parts.next().unwrap_or_default());
            chrom_name = name;
            variant.pos = parse_position(pos).unwrap_or(0);
            if self.quirk == Quirk::VariantInId && columns.effect == columns.pos {
                variant = Variant { reference, alternate, ..variant };
                role = EffectAlleleRole::Alternate;
            }
        } else {
            chrom_name = columns.chrom.map_or_default(|column| row.get(column));
            match columns.pos.map_or(Ok(None), |column| row.get_position(column)) {
                Err(fault) if reason.is_none() => return Err(fault),
                pos => variant.pos = pos.unwrap_or(None).unwrap_or(0),
            }
        }
        variant.chrom = match chrom_name {
            b"" => Chrom::UNKNOWN,
            b"25" if self.quirk == Quirk::MitochondrionIs25 => Chrom::MT,
            name => rows.variants.parse_chrom(name),
        };
        let mut buffers;
        if let Some(chain) = self.chain {
            buffers = AlleleBuffers::default();
            match chain.lift_variant(variant, &mut buffers) {
                Ok(lifted) => variant = lifted,
                Err(failure) => reason = reason.or(Some(failure)),
            }
            if let Some(name) = chain.get_contig_name(variant.chrom) {
                rows.variants.parse_chrom(name.as_bytes());
            }
        }
        rows.push(variant, role, row.line_index);
        if let Some(reason) = reason {
            rows.mark_last_unscorable(reason);
        }
        Ok(())
    }

    /// Sets `variant.alternate` to the effect allele, and `variant.reference` to the other allele if it is unique.
    #[inline]
    fn parse_alleles<'b>(&self, row: &Row<'b>, variant: &mut Variant<'b>) -> EffectAlleleRole {
        let columns = &self.columns;
        let effect =
            if columns.effect.is_some() { row.get_text(columns.effect) } else { VariantRows::ANY_ALLELE };
        let mut other = row.get_text(columns.other);
        if other.is_empty() {
            other = row.get_text(columns.inferred_other);
        }
        let mut role = EffectAlleleRole::Unknown;
        if let Some((reference, alternate)) = columns.reference.zip(columns.alternate) {
            let is_reference = effect.eq_ignore_ascii_case(row.get(reference));
            role = EffectAlleleRole::from_is_reference(is_reference);
            if other.is_empty() {
                other = row.get(if is_reference { alternate } else { reference });
            }
        }
        let is_list = other.len() > 2 && other.iter().any(|byte| b"/,".contains(byte));
        variant.alternate = effect;
        variant.reference = if is_list { &[] } else { other };
        role
    }
}
