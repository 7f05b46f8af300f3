//! LDpred2-grid: one model per causal fraction, to be selected on independent samples.

use super::sampler::SamplerOptions;
use super::{FitAttempt, Ldpred};
use crate::analysis::method::{Fit, Method, Parameters};
use crate::{Context, Result};

impl Ldpred<'_> {
    pub(crate) fn format_score_name(causal_fraction: f64) -> String {
        format!("{}-{causal_fraction}", Method::Ldpred.name())
    }

    /// Fits `ldpred`: a score for each of the causal `fractions`, in (0, 1], whose chain does not diverge.
    ///
    /// # Errors
    ///
    /// Fails if every chain diverges, or the chains exceed `context.memory`.
    pub fn fit_grid(&self, fractions: &[f64], context: &Context<'_>) -> Result<Fit> {
        self.fit_with_fallback(Method::Ldpred, 1.0, context, |shrink| {
            let results = self.run_chains(fractions, SamplerOptions::GRID, shrink, context)?;
            let mut scores = Vec::new();
            let mut chains = Vec::new();
            for (&fraction, means) in fractions.iter().zip(results) {
                let model = Self::format_score_name(fraction);
                let score =
                    means.and_then(|means| self.build_score(&model, &means.compute_effects(), shrink));
                let values = vec![("causal_share", fraction), ("diverged", score.is_none().into())];
                chains.push(Parameters { model, values });
                scores.extend(score);
            }
            let diverged_count = fractions.len() - scores.len();
            let values = vec![("h2", self.heritability), ("diverged_models", diverged_count as f64)];
            Ok(FitAttempt { scores, values, chains })
        })
    }
}
