//! The options that give a GWAS's sample size and trait type.

use crate::analysis::method::LdpredOptions;
use crate::command::usage::{UsageError, check_required, exclude, find_specified, require};
use crate::command::values::SampleCount;
use crate::io::table::{SampleSize, Trait};

#[derive(clap::Args, serde::Deserialize)]
#[command(next_help_heading = "GWAS sample size, for LDpred2")]
pub struct GwasSizeArguments {
    /// The sample size of a quantitative trait [default: from the file]
    #[arg(long)]
    n: Option<SampleCount>,
    /// The number of cases of a binary trait
    #[arg(long, value_name = "N")]
    n_cases: Option<SampleCount>,
    /// The number of controls of a binary trait
    #[arg(long, value_name = "N")]
    n_controls: Option<SampleCount>,
    /// The effective sample size of a binary trait, 4 / (1 / cases + 1 / controls), summed over the cohorts of a meta-analysis
    #[arg(long, value_name = "N")]
    n_eff: Option<SampleCount>,
    /// The GWAS's trait type: binary if its effects are log odds ratios, otherwise quantitative [default: binary with odds ratios, case counts or --n-eff]
    #[arg(long, value_enum, hide_possible_values = true, value_name = "KIND")]
    gwas_kind: Option<Trait>,
}

impl GwasSizeArguments {
    pub fn validate(&self, has_gwas: bool) -> Result<(), UsageError> {
        check_required(find_specified!(self: n, n_cases, n_controls, n_eff, gwas_kind), "gwas", has_gwas)?;
        exclude!(self: n_eff, n_cases => n)?;
        exclude!(self: n_eff => n_cases)?;
        require!(self: n_cases => n_controls)?;
        require!(self: n_controls => n_cases)
    }

    pub fn to_options(&self, seed: u64) -> LdpredOptions {
        let sample_size = match self.n_cases.zip(self.n_controls) {
            Some((cases, controls)) => Some(SampleSize::from_case_control_counts(cases.0, controls.0)),
            None => self.n_eff.map(|n| SampleSize::Effective(n.0)).or(self.n.map(|n| SampleSize::Total(n.0))),
        };
        LdpredOptions { sample_size, kind: self.gwas_kind, seed, ..LdpredOptions::default() }
    }
}
