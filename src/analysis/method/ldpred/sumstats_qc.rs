//! QC of summary statistics against the LD reference (Privé et al. 2022).
//!
//! A standard error and a sample size imply the genotype's standard deviation. A large difference from that in
//! the reference indicates a wrong sample size, poor imputation or another variant, and LD would propagate it.

use SumstatsQcStatus::{Incomplete, Kept, NoLd, Rare, SdTooHigh, SdTooLow};

use super::LdpredOptions;
use crate::analysis::method::compute_median;
use crate::compute::harmonize::Match;
use crate::compute::ld::LdMatrix;
use crate::io::table::{Gwas, SampleSize, Trait};
use crate::{Fault, Result};

/// The QC result of one GWAS row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SumstatsQcStatus {
    /// The row passed.
    Kept,
    /// The variant is nearly monomorphic in the reference or in the GWAS.
    Rare,
    /// The row has no standard error or no sample size.
    Incomplete,
    /// The variant is not in the LD matrix, belongs to an earlier row, or has a missing rate above 0.5.
    NoLd,
    /// The implied standard deviation is under half of that in the reference.
    SdTooLow,
    /// The implied standard deviation exceeds that in the reference by more than 0.1.
    SdTooHigh,
}

impl SumstatsQcStatus {
    /// Every status.
    pub const ALL: [Self; 6] = [Kept, Rare, Incomplete, NoLd, SdTooLow, SdTooHigh];

    /// The status's identifier in reports.
    pub fn name(self) -> &'static str {
        match self {
            Kept => "kept",
            Rare => "rare",
            Incomplete => "no_se_or_n",
            NoLd => "no_ld",
            SdTooLow => "sd_too_low",
            SdTooHigh => "sd_too_high",
        }
    }

    /// The number of occurrences of this status in `statuses`.
    pub fn count_in(self, statuses: &[Self]) -> usize {
        statuses.iter().filter(|&&status| status == self).count()
    }
}

/// A GWAS row on the standardized scale.
pub struct StandardizedEffect {
    pub match_index: usize,
    pub matrix_index: usize,
    /// The correlation of the counted allele with the trait.
    pub marginal: f64,
    pub z: f64,
    pub sample_size: f64,
    /// Converts a standardized effect of the counted allele to a weight of the effect allele.
    pub scale: f64,
}

impl LdpredOptions {
    /// Returns whether the trait is binary.
    ///
    /// # Errors
    ///
    /// [`Error::Input`](crate::Error::Input) if no row has a sample size: an effective one, for a binary trait.
    pub fn check_sample_size(&self, gwas: &Gwas) -> Result<bool> {
        let has_effective_size = matches!(self.sample_size, Some(SampleSize::Effective(_)));
        let is_binary = self.kind.map_or(gwas.is_binary || has_effective_size, |kind| kind == Trait::Binary);
        let has_size =
            |is_binary| (0..gwas.rows.len()).any(|row| self.get_sample_size(gwas, row, is_binary).is_some());
        if has_size(is_binary) {
            return Ok(is_binary);
        }
        let counts = "`n_cases` and `n_controls`, or `n_eff`";
        let mut remedy = format!("Specify {counts}");
        let problem = if !is_binary {
            remedy = format!("Name it with `n_col`, or specify `n`. For a binary trait, specify {counts}");
            "no column holds the sample size"
        } else if has_size(false) {
            "the trait is binary, and a total sample size overstates the power of a case-control study"
        } else {
            "no column holds the effective sample size"
        };
        Err(Fault::new(problem, remedy).in_file(&gwas.path))
    }

    fn get_sample_size(&self, gwas: &Gwas, row: usize, is_binary: bool) -> Option<f64> {
        match self.sample_size.or(gwas.get_sample_size(row))? {
            SampleSize::Total(_) if is_binary => None,
            SampleSize::Total(n) | SampleSize::Effective(n) => (1.0..1e12).contains(&n).then_some(n),
        }
    }
}

pub struct SumstatsQc {
    /// One per match.
    pub statuses: Vec<SumstatsQcStatus>,
    /// The rows that passed.
    pub estimates: Vec<StandardizedEffect>,
    pub trait_sd: f64,
}

impl SumstatsQc {
    /// Fails if fewer than half of the rows that are not [`Rare`] pass.
    pub fn run(
        matrix: &LdMatrix,
        gwas: &Gwas,
        matches: &[Match],
        options: &LdpredOptions,
        is_binary: bool,
    ) -> Result<Self> {
        // The matrix index of each panel variant, until a row takes it.
        let mut free_indices = vec![None; matrix.variants().iter().max().map_or(0, |&max| max as usize + 1)];
        for (matrix_index, &variant) in matrix.variants().iter().enumerate() {
            free_indices[variant as usize] = Some(matrix_index);
        }
        let stats = matrix.stats();
        let mut standardize = |match_index: usize, variant_match: Match| {
            let row = variant_match.row as usize;
            let matrix_index = free_indices.get_mut(variant_match.variant as usize).and_then(Option::take);
            let matrix_index = matrix_index.filter(|&index| stats[index].missing_rate <= 0.5).ok_or(NoLd)?;
            if stats[matrix_index].standard_deviation < 0.05 {
                return Err(Rare);
            }
            let beta = gwas.get_beta(row);
            let se = gwas.get_se(row);
            let sample_size = options.get_sample_size(gwas, row, is_binary).ok_or(Incomplete)?;
            let scale = variant_match.orient_effect((sample_size * se * se + beta * beta).sqrt());
            scale.is_normal().ok_or(Incomplete)?;
            let marginal = beta / scale;
            Ok(StandardizedEffect { match_index, matrix_index, marginal, z: beta / se, sample_size, scale })
        };
        let mut statuses = vec![Kept; matches.len()];
        let mut estimates = Vec::new();
        for (match_index, &variant_match) in matches.iter().enumerate() {
            match standardize(match_index, variant_match) {
                Ok(estimate) => estimates.push(estimate),
                Err(status) => statuses[match_index] = status,
            }
        }

        let get_reference_sd = |row: &StandardizedEffect| stats[row.matrix_index].standard_deviation;
        let implied_trait_sds = estimates.iter().map(|row| row.scale.abs() * get_reference_sd(row));
        // Log odds ratios of a balanced study behave like effects on a trait with a standard deviation of 2.
        let trait_sd = if is_binary { 2.0 } else { compute_median(implied_trait_sds.collect()) };
        estimates.retain(|estimate| {
            let status = match trait_sd / estimate.scale.abs() {
                implied_sd if implied_sd < 0.5 * get_reference_sd(estimate) => SdTooLow,
                implied_sd if implied_sd > get_reference_sd(estimate) + 0.1 => SdTooHigh,
                ..0.1 => Rare,
                _ => Kept,
            };
            statuses[estimate.match_index] = status;
            status == Kept
        });
        // Rare variants are no evidence of a mismatch, and are the majority in an imputed GWAS.
        if estimates.is_empty() || 2 * estimates.len() < matches.len() - Rare.count_in(&statuses) {
            return Err(describe_qc_failure(&statuses, is_binary).in_file(&gwas.path));
        }
        Ok(Self { statuses, estimates, trait_sd })
    }
}

fn describe_qc_failure(statuses: &[SumstatsQcStatus], is_binary: bool) -> Fault {
    let [(_, kept_count), failures @ ..] =
        SumstatsQcStatus::ALL.map(|status| (status, status.count_in(statuses)));
    let failures = failures.into_iter().filter(|&(_, count)| count > 0);
    let counts = Vec::from_iter(failures.clone().map(|(status, count)| format!("{count} {}", status.name())));
    let row_count = statuses.len();
    let problem = format!(
        "only {kept_count} of {row_count} rows pass QC against the LD reference ({})",
        counts.join(", ")
    );
    let remedy = match failures.max_by_key(|&(status, count)| (status != Rare, count)) {
        Some((Incomplete, _)) => "Check the columns of standard errors and sample sizes",
        Some((SdTooLow | SdTooHigh, _)) if is_binary => {
            "Check the effective sample size. If the effects are from a linear model and not log odds ratios, add `gwas_kind=quantitative`"
        }
        Some((SdTooLow | SdTooHigh, _)) => {
            "Check the sample sizes, that effects are per allele, and that the reference has the GWAS's ancestry"
        }
        _ => "Use an LD reference in which these variants are called and polymorphic",
    };
    Fault::new(problem, remedy)
}
