//! Methods that compute scoring weights from GWAS summary statistics.
//!
//! [`fit_weights`] runs any [`Method`]. Each weight is per copy of its row's effect allele.

mod density;
mod dispatch;
mod empirical_bayes;
mod ldpred;
mod mixture;
mod tweedie;
mod winners_curse;

pub use dispatch::{FitInput, FitOptions, fit_weights};
pub use empirical_bayes::{EbOptions, empirical_bayes};
pub use ldpred::{Ldpred, LdpredOptions, SumstatsQcStatus};
pub use winners_curse::Correction;

pub use crate::compute::ld::{LdMatrix, LdOptions, Window};
pub use crate::compute::panel::{MatchOptions, Panel};

use rayon::prelude::*;

use crate::io::table::{Gwas, Score};
use crate::numeric::stats::check_magnitude;
use crate::{Fault, Result};

/// |z| is clamped to this: no method distinguishes larger values, and their squares could overflow.
const MAX_Z: f64 = 1e6;

/// A method of computing weights from a GWAS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Method {
    /// The GWAS effects, without shrinkage
    Unadjusted,
    /// EB-PRS: the posterior mean under a fitted spike-and-slab prior
    Eb,
    /// Tweedie's estimate times the local true discovery rate
    Tweedie,
    /// The effect times the local true discovery rate
    Ltdr,
    /// LDpred2-inf: the posterior mean given LD, if every variant is causal
    LdpredInf,
    /// LDpred2-grid: one score for each proportion of causal variants
    Ldpred,
    /// LDpred2-auto: estimates the causal proportion and the heritability from the GWAS
    LdpredAuto,
}

impl Method {
    /// Every method, in the order of output tables.
    pub const ALL: [Self; 7] = {
        use Method::{Eb, Ldpred, LdpredAuto, LdpredInf, Ltdr, Tweedie, Unadjusted};
        [Unadjusted, Eb, Tweedie, Ltdr, LdpredInf, Ldpred, LdpredAuto]
    };

    /// The method's identifier in score names.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unadjusted => "unadjusted",
            Self::Eb => "eb",
            Self::Tweedie => "tweedie",
            Self::Ltdr => "ltdr",
            Self::LdpredInf => "ldpred-inf",
            Self::Ldpred => "ldpred",
            Self::LdpredAuto => "ldpred-auto",
        }
    }

    /// Whether the method needs an LD reference.
    pub fn needs_ld(self) -> bool {
        matches!(self, Self::LdpredInf | Self::Ldpred | Self::LdpredAuto)
    }
}

/// The weights and estimated parameters of one method.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The GWAS rows that have a weight, in input order.
    pub rows: Vec<u32>,
    /// At least one score, each with a finite weight for every element of `rows`.
    pub scores: Vec<Score>,
    /// The parameters of the method, then those of each of its chains.
    pub parameters: Vec<Parameters>,
}

/// The estimated parameters of one model or chain.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameters {
    /// The name of the model or chain.
    pub model: String,
    /// Each parameter's name and value. A value that was not estimated is NaN.
    pub values: Vec<(&'static str, f64)>,
}

impl Fit {
    fn new(method: Method, rows: &[u32], weights: Vec<f64>, values: Vec<(&'static str, f64)>) -> Self {
        let name = method.name().to_owned();
        let parameters = vec![Parameters { model: name.clone(), values }];
        Self { rows: rows.to_vec(), scores: vec![Score { name, weights }], parameters }
    }
}

/// Checks that weights can be computed from the effects of `gwas`.
///
/// # Errors
///
/// [`Error::Input`](crate::Error::Input) if every effect is 0, or their magnitude is out of range.
pub fn check_effects(gwas: &Gwas) -> Result<()> {
    let effects = || (0..gwas.rows.len()).map(|row| gwas.get_beta(row));
    if effects().all(|effect| effect == 0.0) {
        let remedy = "Name the effect column with `beta_col` or `or_col`, and check that it is not rounded";
        return Err(Fault::new("every effect is 0", remedy).in_file(&gwas.path));
    }
    check_magnitude("the effects", effects())
        .map_err(|(row, fault)| fault.at_line(&gwas.path, gwas.rows.lines[row].into()))
}

fn compute_abs_z(gwas: &Gwas, rows: &[u32]) -> Vec<f64> {
    rows.par_iter().map(|&row| gwas.get_z(row as usize).abs().min(MAX_Z)).collect()
}

/// Returns each row's effect times `factor(|z|)`, reusing the allocation of `abs_z`.
fn shrink_effects(
    gwas: &Gwas,
    rows: &[u32],
    mut abs_z: Vec<f64>,
    factor: impl Fn(f64) -> f64 + Sync,
) -> Vec<f64> {
    abs_z.par_iter_mut().zip(rows).for_each(|(z, &row)| *z = gwas.get_beta(row as usize) * factor(*z));
    abs_z
}

/// The upper median, or NaN if `values` is empty.
fn compute_median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    if values.is_empty() { f64::NAN } else { *values.select_nth_unstable_by(middle, f64::total_cmp).1 }
}
