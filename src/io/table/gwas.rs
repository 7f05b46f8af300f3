//! GWAS summary statistics.

mod parser;
mod read;
mod sample_size;

pub use sample_size::SampleSize;

use std::path::PathBuf;
use std::sync::Arc;

use super::variants::{RowStatistics, StatisticColumnNames, VariantColumnNames};
use crate::base::variant::VariantRows;
use crate::io::liftover::{Build, Chain};
use crate::numeric::stats::normal::ln_p_to_z;

/// The options of [`Gwas::read`].
#[derive(Clone, Debug, Default)]
pub struct GwasOptions {
    /// The columns of the variant and its alleles.
    pub variant: VariantColumnNames,
    /// The columns of statistics.
    pub statistics: StatisticColumnNames,
    /// Excludes rows with a lower imputation quality.
    pub min_info: Option<f64>,
    /// Excludes rows with a lower minor allele frequency.
    pub min_maf: Option<f64>,
    /// Whether effects and their alleles are required. Clumping needs only p-values.
    pub needs_effects: bool,
    /// Whether to read sample sizes, if the table has them.
    pub needs_sample_size: bool,
    /// The trait to read, if the file is a GWAS-VCF with several.
    pub vcf_trait: Option<String>,
    /// Lifts the positions to another build.
    pub chain: Option<Arc<Chain>>,
}

/// The numbers of rows that [`Gwas::read`] excluded or modified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct GwasCounts {
    /// Excluded for a missing effect or p-value.
    pub incomplete: u64,
    /// Excluded for testing a covariate or a model that is not additive.
    pub non_additive: u64,
    /// Excluded by `min_info` or `min_maf`.
    pub filtered: u64,
    /// Excluded because `chain` does not lift them.
    pub not_lifted: u64,
    /// Included with p = 0 and no statistic to compute a p-value from.
    pub zero_p: u64,
}

/// The result of the association test of one variant.
#[derive(Clone, Copy, Debug)]
pub struct GwasEstimate {
    /// The effect per copy of the effect allele.
    pub beta: f64,
    /// The standard error of `beta`.
    pub se: f64,
    /// The natural logarithm of the p-value.
    pub ln_p: f64,
    /// The number of samples tested.
    pub sample_size: SampleSize,
}

/// The usable rows of a GWAS.
#[derive(Clone, Debug, Default)]
pub struct Gwas {
    /// The path of the table.
    pub path: PathBuf,
    /// The variant of each row.
    pub rows: VariantRows,
    /// The detected format and columns, for a message.
    pub description: String,
    /// The rows that were excluded or modified.
    pub counts: GwasCounts,
    /// The fraction of a subsample of rows whose standard error disagrees with the p-value. Above 0.5, z-scores are
    /// computed from the p-values.
    pub discordant_fraction: f64,
    /// Whether the table shows that the trait is binary, as odds ratios and case counts do.
    pub is_binary: bool,
    /// The trait that the table declares, or else its file name.
    pub trait_name: String,
    /// The build of the positions after any lifting, if it is known.
    pub build: Option<Build>,
    statistics: Vec<RowStatistics>,
    /// Empty without [`GwasOptions::needs_sample_size`].
    sample_sizes: Vec<Option<SampleSize>>,
}

impl Gwas {
    /// A GWAS from one estimate for each of `rows`. Panics if their counts differ.
    pub fn from_estimates(rows: VariantRows, estimates: impl Iterator<Item = GwasEstimate>) -> Self {
        let mut gwas = Self { rows, ..Self::default() };
        for GwasEstimate { beta, se, ln_p, sample_size } in estimates {
            gwas.statistics.push(RowStatistics { beta, se, abs_z: (beta / se).abs(), ln_p });
            gwas.sample_sizes.push(Some(sample_size));
        }
        assert_eq!(gwas.statistics.len(), gwas.rows.len(), "a GWAS needs an estimate for each row");
        gwas
    }

    /// The effect per copy of the effect allele of `row`: a regression coefficient or a log odds ratio.
    pub fn get_beta(&self, row: usize) -> f64 {
        self.statistics[row].beta
    }

    /// The natural logarithm of the p-value of `row`.
    pub fn get_ln_p(&self, row: usize) -> f64 {
        self.statistics[row].ln_p
    }

    /// The z-score of `row`: from its standard error, or else its z column, confidence limits or p-value.
    pub fn get_z(&self, row: usize) -> f64 {
        let RowStatistics { beta, abs_z, ln_p, .. } = self.statistics[row];
        let abs_z =
            if abs_z.is_finite() && self.discordant_fraction <= 0.5 { abs_z } else { ln_p_to_z(ln_p) };
        if beta == 0.0 { 0.0 } else { abs_z.copysign(beta) }
    }

    /// The standard error of `row`: as reported, or else beta divided by [`Self::get_z`]. NaN if it is unknown.
    pub fn get_se(&self, row: usize) -> f64 {
        let RowStatistics { beta, se, .. } = self.statistics[row];
        let se = if se > 0.0 && self.discordant_fraction <= 0.5 { se } else { beta / self.get_z(row) };
        if se.is_finite() { se } else { f64::NAN }
    }

    /// The sample size of `row`, if the table has it and [`GwasOptions::needs_sample_size`] was set.
    pub fn get_sample_size(&self, row: usize) -> Option<SampleSize> {
        self.sample_sizes.get(row).copied().flatten()
    }
}
