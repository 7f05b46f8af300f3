//! LDpred2 (Privé et al. 2020, after Vilhjálmsson et al. 2015): posterior mean effects given LD.
//!
//! An effect b with standard error s from n samples is divided by sqrt(n s² + b²), which gives the variant's
//! correlation with the trait. The models are solved on that standardized scale, and the results scaled back.

mod auto;
mod grid;
mod heritability;
mod infinitesimal;
mod sampler;
mod sumstats_qc;

pub use sumstats_qc::SumstatsQcStatus;

use sumstats_qc::{StandardizedEffect, SumstatsQc};

use super::{Fit, Method, Parameters};
use crate::base::error::join_names;
use crate::compute::harmonize::Match;
use crate::compute::ld::LdMatrix;
use crate::io::table::{Gwas, SampleSize, Score, Trait};
use crate::numeric::linalg::dot;
use crate::{Context, Fault, Result};

const MIN_HERITABILITY: f64 = 1e-3;
/// The variance that a posterior mean b explains, b'Rb, is at least about b'b. Below this fraction of b'b, the
/// effects are large and cancel each other, and fit only the errors in the LD matrix R.
const MIN_EXPLAINED_FRACTION: f64 = 0.5;
/// Tried in turn after divergence. Each improves the conditioning of the LD matrix, at some cost in accuracy.
const FALLBACK_SHRINKS: [f64; 5] = [0.8, 0.6, 0.4, 0.2, 0.1];

/// The options of [`Ldpred`].
#[derive(Clone, Copy, Debug, Default)]
pub struct LdpredOptions {
    /// Overrides the sample size of every GWAS row.
    pub sample_size: Option<SampleSize>,
    /// The kind of trait. By default it is binary if the GWAS indicates so, or `sample_size` is effective.
    pub kind: Option<Trait>,
    /// Overrides the estimate of LD score regression.
    pub heritability: Option<f64>,
    /// The multiplier of off-diagonal correlations. By default each model has its own, and lowers it on divergence.
    pub shrink: Option<f64>,
    /// The seed of the samplers.
    pub seed: u64,
}

/// A GWAS after QC against an LD reference: the input of the three LDpred2 models.
pub struct Ldpred<'a> {
    /// The QC result of each match. A row that is not [`SumstatsQcStatus::Kept`] gets weight 0.
    pub qc_statuses: Vec<SumstatsQcStatus>,
    /// Whether the trait is treated as binary.
    pub is_binary: bool,
    /// As specified, or from LD score regression. For a binary trait, on the observed scale of a balanced study.
    pub heritability: f64,
    matrix: &'a LdMatrix,
    options: LdpredOptions,
    /// The GWAS row of each match.
    rows: Vec<u32>,
    /// The rows that passed QC, in the order of the matches.
    estimates: Vec<StandardizedEffect>,
    mean_ld_score: f64,
    marginal_sum_of_squares: f64,
    /// The statistics of the QC and of LD score regression.
    diagnostics: Vec<(&'static str, f64)>,
}

/// A model's result at one value of `shrink`.
struct FitAttempt {
    /// The scores that did not diverge.
    scores: Vec<Score>,
    values: Vec<(&'static str, f64)>,
    chains: Vec<Parameters>,
}

impl<'a> Ldpred<'a> {
    /// The fractions of causal variants that Song et al. (2020) try.
    pub const CAUSAL_FRACTIONS: [f64; 11] = [1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5];
    /// The default number of chains of LDpred2-auto.
    pub const DEFAULT_CHAIN_COUNT: usize = 30;

    /// Runs QC and LD score regression. `matches` map rows of `gwas` to variants of the panel of `matrix`.
    ///
    /// ```
    /// use genoscore::genotype::{Cohort, CohortOptions};
    /// use genoscore::method::{LdMatrix, LdOptions, Ldpred, LdpredOptions, MatchOptions, Panel};
    /// use genoscore::table::{Gwas, GwasOptions};
    ///
    /// let context = genoscore::Context::default();
    /// let mut reference = Cohort::open(&["examples/cohort"], CohortOptions::default(), &context)?;
    /// let options = GwasOptions { needs_sample_size: true, ..GwasOptions::default() };
    /// let gwas = Gwas::read("examples/cohort.gwas.tsv".as_ref(), &options, &context)?;
    /// let panel = Panel::load(&mut reference, &gwas, None, MatchOptions::default(), &context)?;
    /// let matrix = LdMatrix::build(&panel, LdOptions::default(), &context)?;
    /// let ldpred = Ldpred::new(&matrix, &gwas, &panel.matches, LdpredOptions::default())?;
    /// assert_eq!(ldpred.fit_infinitesimal(&context)?.rows.len(), panel.matches.len());
    /// # Ok::<(), genoscore::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Input`](crate::Error::Input) if `gwas` has no sample size, or if most common variants fail QC.
    pub fn new(matrix: &'a LdMatrix, gwas: &Gwas, matches: &[Match], options: LdpredOptions) -> Result<Self> {
        let is_binary = options.check_sample_size(gwas)?;
        let SumstatsQc { statuses, estimates, trait_sd } =
            SumstatsQc::run(matrix, gwas, matches, &options, is_binary)?;
        let ld_scores = matrix.compute_ld_scores(&scatter_estimates(matrix, &estimates, |_| 1.0));
        let ld_scores: Vec<f64> = estimates.iter().map(|estimate| ld_scores[estimate.matrix_index]).collect();
        let regression = heritability::regress_ld_scores(&estimates, &ld_scores);
        let count = estimates.len() as f64;
        let mean_ld_score = ld_scores.iter().sum::<f64>() / count;
        Ok(Self {
            diagnostics: vec![
                ("variants", count),
                ("mean_sample_size", estimates.iter().map(|row| row.sample_size).sum::<f64>() / count),
                ("trait_sd", if is_binary { f64::NAN } else { trait_sd }),
                ("mean_ld_score", mean_ld_score),
                ("ldsc_intercept", regression.intercept),
                ("ldsc_h2", regression.slope),
            ],
            heritability: options.heritability.unwrap_or(regression.slope.max(MIN_HERITABILITY)),
            marginal_sum_of_squares: estimates.iter().map(|estimate| estimate.marginal.powi(2)).sum(),
            qc_statuses: statuses,
            rows: matches.iter().map(|variant_match| variant_match.row).collect(),
            is_binary,
            matrix,
            options,
            estimates,
            mean_ld_score,
        })
    }

    fn scatter_estimates(&self, get_value: impl Fn(&StandardizedEffect) -> f64) -> Vec<f64> {
        scatter_estimates(self.matrix, &self.estimates, get_value)
    }

    /// Whether standardized effects with this `sum_of_squares` are implausibly large, or NaN.
    fn has_diverged(&self, sum_of_squares: f64) -> bool {
        // With few variants, a valid draw can exceed a small sum by chance.
        sum_of_squares.is_nan() || sum_of_squares > 2.0 * self.marginal_sum_of_squares.max(0.05)
    }

    /// The marginal effects implied by the joint `effects`, or `None` if those have diverged.
    fn predict_marginals(&self, effects: &[f64], shrink: f64) -> Option<Vec<f64>> {
        let sum_of_squares = dot(effects, effects);
        let fitted = self.matrix.multiply(effects, shrink);
        let explains_enough = dot(effects, &fitted) >= MIN_EXPLAINED_FRACTION * sum_of_squares;
        (explains_enough && !self.has_diverged(sum_of_squares)).then_some(fitted)
    }

    /// Converts standardized `effects`, by matrix index, to weights. `None` if they have diverged.
    fn build_score(&self, name: &str, effects: &[f64], shrink: f64) -> Option<Score> {
        self.predict_marginals(effects, shrink)?;
        let mut weights = vec![0.0; self.rows.len()];
        for estimate in &self.estimates {
            weights[estimate.match_index] = effects[estimate.matrix_index] * estimate.scale;
        }
        Some(Score { name: name.to_owned(), weights })
    }

    /// Calls `attempt` with `default_shrink` and then each of [`FALLBACK_SHRINKS`], until it returns a score.
    /// A specified `options.shrink` has no fallback.
    fn fit_with_fallback(
        &self,
        method: Method,
        default_shrink: f64,
        context: &Context<'_>,
        attempt: impl Fn(f64) -> Result<FitAttempt>,
    ) -> Result<Fit> {
        let name = method.name();
        let mut shrink = self.options.shrink.unwrap_or(default_shrink);
        let mut fallbacks = FALLBACK_SHRINKS.into_iter().filter(|_| self.options.shrink.is_none());
        let mut result = attempt(shrink)?;
        while result.scores.is_empty() {
            shrink = fallbacks.next().ok_or_else(|| {
                Fault::new(
                    format!("{name} diverged: LD in the reference differs too much from LD in the GWAS"),
                    "Use a larger LD reference of the same ancestry, a wider window, or a lower `ld_shrink`",
                )
            })?;
            context.observer.warn(&format!(
                "{name} diverged, so correlations are now multiplied by {shrink}. \
                 A larger LD reference or a wider window would be more accurate."
            ));
            result = attempt(shrink)?;
        }
        let diverged = result.chains.iter().filter(|chain| chain.values.contains(&("diverged", 1.0)));
        let diverged: Vec<String> = diverged.map(|chain| chain.model.clone()).collect();
        if !diverged.is_empty() {
            let names = join_names(diverged.into_iter());
            context.observer.warn(&format!("{name}: {names} diverged, and gave no weights."));
        }
        let values = [&self.diagnostics[..], &[("ld_shrink", shrink)], &result.values].concat();
        let parameters = [vec![Parameters { model: name.to_owned(), values }], result.chains].concat();
        Ok(Fit { rows: self.rows.clone(), scores: result.scores, parameters })
    }
}

/// A vector with `get_value(estimate)` at each estimate's matrix index, and 0 elsewhere.
fn scatter_estimates(
    matrix: &LdMatrix,
    estimates: &[StandardizedEffect],
    get_value: impl Fn(&StandardizedEffect) -> f64,
) -> Vec<f64> {
    let mut vector = vec![0.0; matrix.padded_len()];
    for estimate in estimates {
        vector[estimate.matrix_index] = get_value(estimate);
    }
    vector
}
