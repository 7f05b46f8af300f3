//! LDpred2-auto: chains that also sample the causal fraction and the heritability (Privé et al. 2020 and 2023).

use super::sampler::{PosteriorMeans, SamplerOptions};
use super::{FitAttempt, Ldpred};
use crate::analysis::method::{Fit, Method, Parameters};
use crate::numeric::linalg::dot;
use crate::{Context, Result};

/// The initial causal fractions of the chains are log-spaced over this range.
const INITIAL_FRACTION_RANGE: [f64; 2] = [1e-4, 0.2];

impl Ldpred<'_> {
    /// Fits `ldpred-auto`: the mean of those of `chain_count` chains that converge.
    ///
    /// # Errors
    ///
    /// Fails if every chain diverges, or the chains exceed `context.memory`.
    pub fn fit_auto(&self, chain_count: usize, context: &Context<'_>) -> Result<Fit> {
        let [low, high] = INITIAL_FRACTION_RANGE;
        let exponent = |index| if chain_count == 1 { 0.5 } else { index as f64 / (chain_count - 1) as f64 };
        let fractions = Vec::from_iter((0..chain_count).map(|i| low * libm::pow(high / low, exponent(i))));
        self.fit_with_fallback(Method::LdpredAuto, 0.95, context, |shrink| {
            let results = self.run_chains(&fractions, SamplerOptions::AUTO, shrink, context)?;
            Ok(self.average_chains(&fractions, &results, shrink))
        })
    }

    fn average_chains(
        &self,
        fractions: &[f64],
        results: &[Option<PosteriorMeans>],
        shrink: f64,
    ) -> FitAttempt {
        // A chain that has not converged fails to reproduce the largest marginal effects.
        let get_range = |means: &Option<_>| self.compute_fitted_range(means.as_ref()?, shrink);
        let ranges: Vec<f64> = results.iter().map(|means| get_range(means).unwrap_or(f64::NAN)).collect();
        let min_range = 0.95 * compute_percentile_95(&ranges);
        let mut converged = Vec::new();
        let mut chains = Vec::new();
        for (index, (means, &range)) in results.iter().map(Option::as_ref).zip(&ranges).enumerate() {
            converged.extend(means.filter(|_| range >= min_range));
            let values = vec![
                ("first_causal_share", fractions[index]),
                ("causal_share", means.map_or(f64::NAN, |means| means.causal_fraction)),
                ("h2", means.map_or(f64::NAN, |means| means.heritability)),
                ("diverged", range.is_nan().into()),
                ("kept", (range >= min_range).into()),
            ];
            chains.push(Parameters { model: format!("chain-{}", index + 1), values });
        }

        let count = converged.len() as f64;
        let mut effects = vec![0.0; self.matrix.padded_len()];
        for means in &converged {
            for (mean, effect) in effects.iter_mut().zip(means.compute_effects()) {
                *mean += effect / count;
            }
        }
        let values = vec![
            ("causal_share", converged.iter().map(|means| means.causal_fraction).sum::<f64>() / count),
            ("h2", converged.iter().map(|means| means.heritability).sum::<f64>() / count),
            ("kept_chains", count),
            ("diverged_chains", ranges.iter().filter(|range| range.is_nan()).count() as f64),
        ];
        let score = self.build_score(Method::LdpredAuto.name(), &effects, shrink).filter(|_| count > 0.0);
        FitAttempt { scores: Vec::from_iter(score), values, chains }
    }

    /// The range of the marginal effects that a chain predicts, or `None` if it has diverged.
    fn compute_fitted_range(&self, means: &PosteriorMeans, shrink: f64) -> Option<f64> {
        let effects = means.compute_effects();
        // The mean of a stationary chain explains no more variance than its draws do.
        let is_stationary = |fitted: &Vec<f64>| dot(&effects, fitted) <= 2.0 * means.heritability;
        let fitted = self.predict_marginals(&effects, shrink).filter(is_stationary)?;
        let values = || self.estimates.iter().map(|estimate| fitted[estimate.matrix_index]);
        Some(values().fold(f64::NEG_INFINITY, f64::max) - values().fold(f64::INFINITY, f64::min))
    }
}

/// Ignores NaN, and interpolates linearly.
fn compute_percentile_95(values: &[f64]) -> f64 {
    let mut sorted: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    sorted.sort_by(f64::total_cmp);
    let rank = 0.95 * (sorted.len() as f64 - 1.0);
    let value = |rank: f64| sorted.get(rank as usize).copied().unwrap_or(f64::NAN);
    value(rank.floor()) + rank.fract() * (value(rank.ceil()) - value(rank.floor()))
}
