//! The options that name a table's variant columns.

use crate::io::table::VariantColumnNames;

#[derive(clap::Args, serde::Deserialize)]
#[command(next_help_heading = "Columns, by name or by number from 1")]
pub struct VariantColumns {
    /// Variant IDs
    #[arg(long, value_name = "COL")]
    id_col: Option<String>,
    /// Chromosomes
    #[arg(long, value_name = "COL")]
    chr_col: Option<String>,
    /// Base-pair positions
    #[arg(long, value_name = "COL")]
    pos_col: Option<String>,
    /// The allele to which each weight or effect refers
    #[arg(long, value_name = "COL")]
    effect_allele: Option<String>,
    /// The other allele
    #[arg(long, value_name = "COL")]
    other_allele: Option<String>,
}

impl VariantColumns {
    pub fn to_names(&self) -> VariantColumnNames {
        VariantColumnNames {
            id: self.id_col.clone(),
            chrom: self.chr_col.clone(),
            pos: self.pos_col.clone(),
            effect_allele: self.effect_allele.clone(),
            other_allele: self.other_allele.clone(),
        }
    }
}
