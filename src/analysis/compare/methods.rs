//! Fits the methods of [`fit_weights`], each as a fixed list of scores over the same variants.

use rayon::prelude::*;

use super::ComparisonOptions;
use crate::analysis::clumping::Clumping;
use crate::analysis::method::{EbOptions, FitInput, FitOptions, Ldpred, LdpredOptions, Method, fit_weights};
use crate::compute::harmonize::{Match, Outcome, is_strand_ambiguous};
use crate::compute::ld::{LdMatrix, LdOptions};
use crate::io::table::{Gwas, Score};
use crate::{Context, Error, Fault, Result};

/// Without an external GWAS the samplers run for every candidate set. So by default they have fewer chains, and
/// omit the causal fraction that takes as long as all the others together.
const COHORT_GWAS_CHAIN_COUNT: usize = 8;
const SLOWEST_CAUSAL_FRACTION: f64 = 0.3;

/// The use of a candidate set, which sets the effort of the self-tuning methods. Less effort costs only accuracy.
#[derive(Clone, Copy, PartialEq)]
pub enum FitStage {
    /// It supplies the output weights.
    Final,
    /// It scores one fold for evaluation.
    OuterFold,
    /// It is used only to tune other candidate sets.
    InnerFold,
}

pub struct MethodScores {
    /// With one weight per element of [`MethodFitter::matches`]. A score that failed has no weights.
    pub scores: Vec<Score>,
    pub failure: Option<String>,
}

pub struct MethodFitter {
    pub methods: Vec<Method>,
    /// The clumped matches outside Y and MT.
    pub matches: Vec<Match>,
    /// For each GWAS row, its index in `matches`.
    match_indices: Vec<Option<u32>>,
    options: FitOptions,
    ldpred_options: LdpredOptions,
    /// `None` if no method needs LD.
    ld: Option<Result<MatchedLd, Fault>>,
}

struct MatchedLd {
    matrix: LdMatrix,
    /// The LD panel's matches of the rows that the cohort has.
    matches: Vec<Match>,
}

/// Invalid input fails only the method that needs it, while a system error or cancellation stops the run.
fn catch_input_error<T>(result: Result<T>) -> Result<Result<T, Fault>> {
    match result {
        Err(Error::Input { fault, .. } | Error::Run(fault)) => Ok(Err(fault)),
        other => other.map(Ok),
    }
}

impl MethodFitter {
    pub fn new(
        gwas: &Gwas,
        clumping: &Clumping,
        options: &ComparisonOptions,
        has_external_gwas: bool,
        context: &Context<'_>,
    ) -> Result<Self> {
        let is_selected = |method: &Method| options.methods.is_empty() || options.methods.contains(method);
        let methods: Vec<Method> = Method::ALL.into_iter().filter(is_selected).collect();
        let mut matches = clumping.matches.clone();
        matches.retain(|entry| !clumping.panel.variants.get_chrom(entry.variant as usize).is_y_or_mt());
        let mut match_indices = vec![None; gwas.rows.len()];
        for (index, variant_match) in (0..).zip(&matches) {
            match_indices[variant_match.row as usize] = Some(index);
        }
        let mut ld = None;
        if methods.iter().any(|method| method.needs_ld()) {
            ld = Some(catch_input_error(MatchedLd::new(gwas, clumping, &match_indices, options, context))?);
        }
        let mut causal_fractions = options.causal_fractions.clone();
        if causal_fractions.is_empty() && !has_external_gwas {
            causal_fractions
                .extend(Ldpred::CAUSAL_FRACTIONS.iter().filter(|&&p| p != SLOWEST_CAUSAL_FRACTION));
        }
        let fit_options = FitOptions {
            eb: EbOptions { prior: None, seed: options.ldpred.seed },
            causal_fractions,
            solve_infinitesimal: true,
            chain_count: options.chain_count.or((!has_external_gwas).then_some(COHORT_GWAS_CHAIN_COUNT)),
            prevalence: None,
        };
        Ok(Self { methods, matches, match_indices, options: fit_options, ldpred_options: options.ldpred, ld })
    }

    /// Returns one element per method.
    pub fn fit_methods(
        &self,
        gwas: &Gwas,
        stage: FitStage,
        context: &Context<'_>,
    ) -> Result<Vec<MethodScores>> {
        let mut options = self.options.clone();
        match stage {
            FitStage::Final => {}
            FitStage::OuterFold => {
                options.chain_count = Some(options.chain_count.map_or(3, |count| count.min(3)))
            }
            FitStage::InnerFold => {
                options.eb.prior = Some(EbOptions::PUBLISHED_PRIOR);
                options.chain_count = Some(1);
            }
        }
        // An untested variant would count as evidence of no effect.
        let is_tested =
            |row| gwas.get_beta(row) != 0.0 || gwas.get_ln_p(row) != 0.0 || !gwas.get_se(row).is_nan();
        let tested =
            Vec::from_iter(self.matches.iter().copied().filter(|entry| is_tested(entry.row as usize)));
        let ldpred = match &self.ld {
            Some(Ok(ld)) => {
                catch_input_error(Ldpred::new(&ld.matrix, gwas, &ld.matches, self.ldpred_options))?.map(Some)
            }
            Some(Err(fault)) => Err(fault.clone()),
            None => Ok(None),
        };
        let input =
            FitInput { gwas, matches: Some(&tested), ldpred: ldpred.as_ref().ok().and_then(Option::as_ref) };
        let fit_method = |&method: &Method| {
            let result = match &ldpred {
                Err(fault) if method.needs_ld() => Err(fault.clone()),
                _ => catch_input_error(fit_weights(method, input, &options, context))?,
            };
            let mut scores = Vec::new();
            for name in options.list_score_names(method) {
                let weights = result.as_ref().ok().and_then(|fit| {
                    let score = fit.scores.iter().find(|score| score.name == name)?;
                    Some(self.scatter_weights(&fit.rows, &score.weights))
                });
                scores.push(Score { name, weights: weights.unwrap_or_default() });
            }
            Ok(MethodScores { scores, failure: result.err().map(|fault| fault.to_string()) })
        };
        if stage == FitStage::Final {
            self.methods.iter().map(fit_method).collect()
        } else {
            // These stages have too few chains to occupy every core.
            self.methods.par_iter().map(fit_method).collect()
        }
    }

    /// Converts the `weights` of GWAS `rows` to one weight per match.
    fn scatter_weights(&self, rows: &[u32], weights: &[f64]) -> Vec<f64> {
        let mut column = vec![0.0; self.matches.len()];
        for (&row, &weight) in rows.iter().zip(weights) {
            if let Some(index) = self.match_indices[row as usize] {
                column[index as usize] = weight;
            }
        }
        column
    }
}

impl MatchedLd {
    fn new(
        gwas: &Gwas,
        clumping: &Clumping,
        match_indices: &[Option<u32>],
        options: &ComparisonOptions,
        context: &Context<'_>,
    ) -> Result<Self> {
        options.ldpred.check_sample_size(gwas)?;
        let panel = clumping.get_ld_panel();
        // A reference matches A/T and C/G rows as written, which suffices for r² but may give r the wrong sign.
        let has_strand_flips = clumping.reference.is_some() && panel.outcome_counts[Outcome::Flipped] > 0;
        let is_usable = |row: usize| {
            match_indices[row].is_some()
                && !(has_strand_flips && is_strand_ambiguous(&gwas.rows.variants.get(row)))
        };
        let matches = panel.matches.iter().copied().filter(|entry| is_usable(entry.row as usize)).collect();
        let options = LdOptions { window: options.window, window_option: "ldpred_kb" };
        Ok(Self { matrix: LdMatrix::build(panel, options, context)?, matches })
    }
}
