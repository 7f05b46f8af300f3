//! The tables of clumping.

use crate::Result;
use crate::analysis::clumping::Clumping;
use crate::io::table::Gwas;
use crate::io::writer::FloatFormat::{LnP, SixDigits};
use crate::io::writer::{ColumnType, Outputs, Schema};

/// Writes `clumps.tsv`, with a membership column for each priority set.
pub fn write_clumps(outputs: &mut Outputs, gwas: &Gwas, clumping: &Clumping) -> Result<()> {
    let schema = Schema::default().text("CHROM").integer("POS").text("ID").float(LnP, "P");
    let set_names = clumping.labels.iter().map(|set| format!("IN_{}", set.name));
    let schema = schema.integer("N_MEMBERS").text("MEMBERS").columns(ColumnType::Integer, set_names);
    let variants = &clumping.panel.variants;
    let get_variant = |match_index: usize| variants.get(clumping.matches[match_index].variant as usize);
    outputs.write_rows("clumps.tsv", schema, clumping.clumps.len(), |row, clump_index| {
        let clump = &clumping.clumps[clump_index];
        let variant = get_variant(clump.index);
        let members: Vec<_> =
            clump.members.iter().map(|&member| get_variant(member).format_label()).collect();
        row.push(variants.format_chrom(variant.chrom)).push(variant.pos).push(variant.format_label());
        row.push(gwas.get_ln_p(clumping.matches[clump.index].row as usize)).push(members.len());
        row.push(if members.is_empty() { ".".to_owned() } else { members.join(",") });
        row.push_all(clumping.labels.iter().map(|set| set.values[clump_index]));
    })
}

/// Writes `qq.tsv`: expected and observed -log10 p of the index variants inside and outside each priority
/// set.
pub fn write_qq_points(outputs: &mut Outputs, gwas: &Gwas, clumping: &Clumping) -> Result<()> {
    let points = clumping.compute_qq_points(gwas);
    let schema = Schema::default().text("SET GROUP").integer("N_VARIANTS RANK");
    outputs.write_rows("qq.tsv", schema.float(SixDigits, "EXPECTED OBSERVED"), points.len(), |row, index| {
        let point = &points[index];
        row.push(point.set).push(if point.is_priority { "priority" } else { "other" });
        row.push(point.variant_count).push(point.rank + 1).push(point.expected).push(point.observed);
    })
}
