//! The single entry point that runs any method.

use rayon::prelude::*;

use super::empirical_bayes::{EbOptions, empirical_bayes};
use super::ldpred::{Ldpred, SumstatsQcStatus};
use super::tweedie::{fit_ltdr, fit_tweedie, fit_tweedie_liability};
use super::{Fit, Method};
use crate::compute::harmonize::Match;
use crate::io::table::Gwas;
use crate::{Context, Fault, Result};

/// The data of [`fit_weights`]. One input serves any number of methods.
#[derive(Clone, Copy)]
pub struct FitInput<'a> {
    /// The summary statistics.
    pub gwas: &'a Gwas,
    /// Restricts the methods that need no LD to the rows of these matches. `None` selects every row.
    pub matches: Option<&'a [Match]>,
    /// `gwas` after QC against an LD reference. Required if [`Method::needs_ld`].
    pub ldpred: Option<&'a Ldpred<'a>>,
}

/// The options of [`fit_weights`]. A method ignores those of the other methods.
#[derive(Clone, Debug, Default)]
pub struct FitOptions {
    /// For [`Method::Eb`].
    pub eb: EbOptions,
    /// For [`Method::Tweedie`]: selects the liability-scale form, for a disease with this prevalence.
    pub prevalence: Option<f64>,
    /// For [`Method::Ldpred`]: the causal fractions, in (0, 1]. Empty means [`Ldpred::CAUSAL_FRACTIONS`].
    pub causal_fractions: Vec<f64>,
    /// For [`Method::Ldpred`]: use the exact solver at a causal fraction of 1, where the sampler is slowest.
    pub solve_infinitesimal: bool,
    /// For [`Method::LdpredAuto`]. `None` means [`Ldpred::DEFAULT_CHAIN_COUNT`].
    pub chain_count: Option<usize>,
}

impl FitOptions {
    /// The distinct causal fractions, in descending order.
    fn list_causal_fractions(&self) -> Vec<f64> {
        let mut fractions = self.causal_fractions.clone();
        if fractions.is_empty() {
            fractions.extend(Ldpred::CAUSAL_FRACTIONS);
        }
        fractions.sort_by(|a, b| b.total_cmp(a));
        fractions.dedup();
        fractions
    }

    /// The names of the scores that `method` returns if none diverges.
    pub(crate) fn list_score_names(&self, method: Method) -> Vec<String> {
        match method {
            Method::Ldpred => {
                self.list_causal_fractions().into_iter().map(Ldpred::format_score_name).collect()
            }
            _ => vec![method.name().to_owned()],
        }
    }
}

/// Computes the weights of `method`. The LDpred2 methods omit the rows that failed QC.
///
/// ```
/// use genoscore::method::{FitInput, FitOptions, Method, fit_weights};
/// use genoscore::table::{Gwas, GwasOptions};
///
/// let context = genoscore::Context::default();
/// let gwas = Gwas::read("examples/cohort.gwas.tsv".as_ref(), &GwasOptions::default(), &context)?;
/// let input = FitInput { gwas: &gwas, matches: None, ldpred: None };
/// let fit = fit_weights(Method::Tweedie, input, &FitOptions::default(), &context)?;
/// assert_eq!(fit.scores[0].weights.len(), fit.rows.len());
/// # Ok::<(), genoscore::Error>(())
/// ```
///
/// # Errors
///
/// Fails if there are no rows, if an LDpred2 method has no `input.ldpred`, diverges or exceeds
/// `context.memory`, or if `options.prevalence` is set and most rows have no allele frequency.
pub fn fit_weights(
    method: Method,
    input: FitInput<'_>,
    options: &FitOptions,
    context: &Context<'_>,
) -> Result<Fit> {
    let gwas = input.gwas;
    let get_ldpred = || {
        let problem = || format!("{} needs an LD reference", method.name());
        input.ldpred.ok_or_else(|| Fault::new(problem(), "Specify one with `ld`"))
    };
    let list_rows = || -> Result<Vec<u32>, Fault> {
        match input.matches {
            None => Ok((0..gwas.rows.len() as u32).collect()),
            Some([]) => Err(Fault::new("no variant has an effect estimate", "Check the genotypes")),
            Some(matches) => Ok(matches.iter().map(|variant_match| variant_match.row).collect()),
        }
    };
    let chain_count = options.chain_count.unwrap_or(Ldpred::DEFAULT_CHAIN_COUNT);
    let mut fit = match (method, options.prevalence) {
        (Method::Unadjusted, _) => fit_unadjusted(gwas, &list_rows()?),
        (Method::Eb, _) => empirical_bayes(gwas, &list_rows()?, options.eb),
        (Method::Tweedie, None) => fit_tweedie(gwas, &list_rows()?),
        (Method::Tweedie, Some(prevalence)) => fit_tweedie_liability(gwas, &list_rows()?, prevalence)?,
        (Method::Ltdr, _) => fit_ltdr(gwas, &list_rows()?),
        (Method::LdpredInf, _) => get_ldpred()?.fit_infinitesimal(context)?,
        (Method::Ldpred, _) => fit_ldpred_grid(get_ldpred()?, options, context)?,
        (Method::LdpredAuto, _) => get_ldpred()?.fit_auto(chain_count, context)?,
    };
    if method.needs_ld() {
        let statuses = &get_ldpred()?.qc_statuses;
        retain_passing(&mut fit.rows, statuses);
        for score in &mut fit.scores {
            retain_passing(&mut score.weights, statuses);
        }
    }
    Ok(fit)
}

fn retain_passing<T>(values: &mut Vec<T>, statuses: &[SumstatsQcStatus]) {
    let mut statuses = statuses.iter();
    values.retain(|_| statuses.next() == Some(&SumstatsQcStatus::Kept));
}

fn fit_unadjusted(gwas: &Gwas, rows: &[u32]) -> Fit {
    let weights = rows.par_iter().map(|&row| gwas.get_beta(row as usize)).collect();
    Fit::new(Method::Unadjusted, rows, weights, Vec::new())
}

fn fit_ldpred_grid(ldpred: &Ldpred<'_>, options: &FitOptions, context: &Context<'_>) -> Result<Fit> {
    let fractions = options.list_causal_fractions();
    if !options.solve_infinitesimal || fractions[0] < 1.0 {
        return ldpred.fit_grid(&fractions, context);
    }
    let solve = || -> Result<Fit> {
        let mut fit = ldpred.fit_infinitesimal(context)?;
        fit.scores[0].name = Ldpred::format_score_name(1.0);
        Ok(fit)
    };
    if fractions.len() == 1 {
        return solve();
    }
    let mut fit = ldpred.fit_grid(&fractions[1..], context)?;
    match solve() {
        Ok(solved) => fit.scores.extend(solved.scores),
        // A diverged model is omitted, like a diverged chain.
        Err(error) if error.kind().is_some() => {}
        Err(error) => return Err(error),
    }
    Ok(fit)
}
