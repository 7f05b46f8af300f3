//! The options that read GWAS summary statistics.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::columns::VariantColumns;
use crate::Result;
use crate::analysis::method::check_effects;
use crate::command::deserialize::deserialize_path;
use crate::command::run::RunContext;
use crate::command::usage::{UsageError, exclude, find_specified};
use crate::command::values::Fraction;
use crate::io::liftover::Chain;
use crate::io::table::{Gwas, GwasOptions, StatisticColumnNames, TableInput};

/// The statistics that a command needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequiredStatistics {
    PValues,
    Effects,
    /// Sample sizes are read if the file has them.
    EffectsAndSizes,
}

#[derive(clap::Args, Deserialize)]
#[group(arg = "gwas")]
#[command(next_help_heading = "Summary statistics")]
pub struct GwasArguments {
    /// GWAS summary statistics
    #[arg(long, value_name = "FILE")]
    pub gwas: TableInput,
    /// The trait to read from a GWAS-VCF that has several
    #[arg(long, value_name = "NAME")]
    gwas_trait: Option<String>,
    /// Lift the GWAS over to the cohort's genome build with this UCSC chain file
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "deserialize_path")]
    chain: Option<PathBuf>,
    /// Exclude the rows with a lower imputation quality
    #[arg(long, value_name = "INFO")]
    gwas_min_info: Option<Fraction>,
    /// Exclude the rows with a lower minor allele frequency
    #[arg(long, value_name = "MAF")]
    gwas_min_maf: Option<Fraction>,
    #[command(flatten)]
    pub columns: VariantColumns,
    /// Effects as regression coefficients or log odds ratios
    #[arg(long, value_name = "COL")]
    beta_col: Option<String>,
    /// Effects as odds or hazard ratios
    #[arg(long, value_name = "COL")]
    or_col: Option<String>,
    /// Standard errors of the coefficients or log ratios
    #[arg(long, value_name = "COL")]
    se_col: Option<String>,
    /// z-scores
    #[arg(long, value_name = "COL")]
    z_col: Option<String>,
    /// p-values
    #[arg(long, value_name = "COL")]
    p_col: Option<String>,
    /// p-values as -log10
    #[arg(long, value_name = "COL")]
    neg_log10_p_col: Option<String>,
    /// Imputation quality
    #[arg(long, value_name = "COL")]
    info_col: Option<String>,
    /// Effect allele frequencies
    #[arg(long, value_name = "COL")]
    freq_col: Option<String>,
    /// Sample sizes
    #[arg(long, value_name = "COL")]
    n_col: Option<String>,
}

#[derive(Serialize)]
struct GwasRecord<'a> {
    columns: &'a str,
    min_info: Option<Fraction>,
    min_maf: Option<Fraction>,
    rows: usize,
    incomplete_rows: u64,
    other_tests: u64,
    filtered_rows: u64,
    chain: Option<String>,
    not_lifted_rows: u64,
    zero_p: u64,
    se_disagreement: f64,
}

impl GwasArguments {
    pub fn validate(&self) -> Result<(), UsageError> {
        exclude!(self: beta_col => or_col)
    }

    /// Returns a specified option that applies to a GWAS but not to a scoring file, if there is one.
    pub fn find_statistic_option(&self) -> Option<&'static str> {
        find_specified!(self: beta_col, or_col, se_col, z_col, p_col, neg_log10_p_col, freq_col, gwas_min_info,
            gwas_min_maf)
    }

    pub fn read(&self, required: RequiredStatistics, run: &mut RunContext<'_>) -> Result<Gwas> {
        let options = GwasOptions {
            variant: self.columns.to_names(),
            statistics: StatisticColumnNames {
                beta: self.beta_col.clone(),
                odds_ratio: self.or_col.clone(),
                se: self.se_col.clone(),
                z: self.z_col.clone(),
                p: self.p_col.clone(),
                neg_log10_p: self.neg_log10_p_col.clone(),
                info: self.info_col.clone(),
                frequency: self.freq_col.clone(),
                sample_size: self.n_col.clone(),
            },
            min_info: self.gwas_min_info.map(f64::from),
            min_maf: self.gwas_min_maf.map(f64::from),
            needs_effects: required != RequiredStatistics::PValues,
            needs_sample_size: required == RequiredStatistics::EffectsAndSizes,
            vcf_trait: self.gwas_trait.clone(),
            chain: self.chain.as_deref().map(Chain::read).transpose()?.map(Arc::new),
        };
        let gwas = Gwas::read_input(&self.gwas, &options, run.context)?;
        if options.needs_effects {
            check_effects(&gwas)?;
        }
        self.report_counts(&gwas, run);
        if options.needs_effects && gwas.discordant_fraction > 0.01 {
            let consequence =
                if gwas.discordant_fraction > 0.5 { ", so z-scores are taken from the p-values" } else { "" };
            let percent = 100.0 * gwas.discordant_fraction;
            run.warn(format!("Beta / SE disagrees with the p-value in {percent:.0}% of rows{consequence}."));
        }
        Ok(gwas)
    }

    fn report_counts(&self, gwas: &Gwas, run: &mut RunContext<'_>) {
        run.note(format!(
            "{}: {} usable rows; {}.",
            self.gwas.path().display(),
            gwas.rows.len(),
            gwas.description
        ));
        let counts = gwas.counts;
        for (count, outcome) in [
            (counts.incomplete, "were skipped for a missing effect or p-value"),
            (counts.non_additive, "were skipped for a TEST other than ADD"),
            (counts.filtered, "were excluded by the INFO or frequency filter"),
            (counts.not_lifted, "were excluded because the chain does not lift them"),
            (counts.zero_p, "have p = 0 and no standard error, and count as p = 5e-324"),
        ] {
            if count > 0 {
                run.note(format!("  {count} rows {outcome}."));
            }
        }
        let record = GwasRecord {
            columns: &gwas.description,
            min_info: self.gwas_min_info,
            min_maf: self.gwas_min_maf,
            rows: gwas.rows.len(),
            incomplete_rows: counts.incomplete,
            other_tests: counts.non_additive,
            filtered_rows: counts.filtered,
            chain: self.chain.as_ref().map(|path| path.display().to_string()),
            not_lifted_rows: counts.not_lifted,
            zero_p: counts.zero_p,
            se_disagreement: gwas.discordant_fraction,
        };
        run.record("gwas", record);
    }
}
