//! The statistics of the index variants, in the GWAS and in the cohort.

use rayon::prelude::*;

use crate::analysis::clumping::{Clump, Clumping};
use crate::compute::engine::TileRow;
use crate::compute::harmonize::Match;
use crate::io::genotype::{GenotypeRows, RowBuffer};
use crate::io::table::Gwas;
use crate::numeric::kernel::Genotypes;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Context, Result};

#[derive(Clone, Copy, Debug)]
pub struct IndexVariant {
    pub variant_match: Match,
    pub clump_index: usize,
    /// The variant's row in every sample tile.
    pub row: TileRow,
    pub ln_p: f64,
    /// The effect and the z-score are those of the effect allele.
    pub beta: f64,
    pub z: f64,
    /// The mean and the variance of the counted allele's dosage, with missing calls imputed by the mean.
    pub mean: f64,
    pub variance: f64,
    /// The effect allele's frequency in the cohort. NaN if every call is missing.
    pub effect_frequency: f64,
}

/// Reads the index variants of `clumps`, in the same order, except those on Y and MT.
pub fn read_index_variants(
    gwas: &Gwas,
    clumping: &Clumping,
    clumps: &[Clump],
    context: &Context<'_>,
) -> Result<Vec<IndexVariant>> {
    let panel = &clumping.panel;
    let counter = GenotypeCounter::new(context.level, panel.sample_count);
    let matches = clumps.par_iter().map(|clump| clumping.matches[clump.index]).enumerate();
    let matches = matches.filter(|(_, entry)| !panel.variants.get_chrom(entry.variant as usize).is_y_or_mt());
    let read_variant = |buffer: &mut RowBuffer, (clump_index, variant_match): (usize, Match)| {
        let genotypes = panel.read_row(variant_match.variant as usize, buffer)?;
        let summary = counter.summarize_row(genotypes);
        let gwas_row = variant_match.row as usize;
        Ok(IndexVariant {
            variant_match,
            clump_index,
            row: match genotypes {
                Genotypes::Calls(_) => TileRow::Calls(0),
                Genotypes::Dosages(_) => TileRow::Dosages(0),
            },
            ln_p: gwas.get_ln_p(gwas_row),
            beta: gwas.get_beta(gwas_row),
            z: gwas.get_z(gwas_row),
            mean: summary.mean_dosage(),
            variance: counter.compute_variance(genotypes, &summary),
            effect_frequency: 0.5 + variant_match.orient_effect(summary.allele_frequency() - 0.5),
        })
    };
    let mut variants: Vec<_> = matches.map_init(RowBuffer::default, read_variant).collect::<Result<_>>()?;
    let mut call_row_count = 0;
    let mut dosage_row_count = 0;
    for variant in &mut variants {
        let (row, count) = match &mut variant.row {
            TileRow::Calls(row) => (row, &mut call_row_count),
            TileRow::Dosages(row) => (row, &mut dosage_row_count),
        };
        *row = std::mem::replace(count, *count + 1);
    }
    Ok(variants)
}
