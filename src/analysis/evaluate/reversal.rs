//! Detects a reversed score: one that is negatively correlated with the phenotype, usually because the effect
//! allele or the phenotype's coding is swapped. R2 is the same for a score and its negative.

use crate::numeric::stats::Metrics;
use crate::{Fault, FaultKind};

/// A correlation's z-score below the negative of this gives a warning.
const WARNING_Z: f64 = 3.0;
/// A correlation's sign is established beyond this z-score. By chance, z < -3.5 occurs once in 4,000 tests.
const FAILURE_Z: f64 = 3.5;

/// Returns a warning if the score `name` is negatively correlated with the phenotype in `metrics`, or if
/// `candidate_z` is below -3. That is the z-score of a candidate that was not selected, if the score was tuned.
pub(crate) fn describe_reversal(name: &str, metrics: &Metrics, candidate_z: Option<f64>) -> Option<String> {
    let evidence = if metrics.is_negatively_correlated() {
        format!("r = {:.3}", metrics.r?)
    } else {
        format!("z = {:.1} before tuning", candidate_z.filter(|&z| z < -WARNING_Z)?)
    };
    Some(format!(
        "{name} is negatively correlated with the phenotype ({evidence}), which R2 does not show. Check the \
         effect allele of its weights, and the coding of the phenotype."
    ))
}

/// Fails if some candidate is clearly reversed, and the selected score `name` is not clearly predictive. The best of
/// many reversed candidates is the one nearest to z = 0, so `selected_z` alone cannot show a reversal.
pub(crate) fn check_direction(name: &str, selected_z: f64, min_candidate_z: f64) -> Result<(), Fault> {
    let min_z = min_candidate_z.min(selected_z);
    if min_z < -FAILURE_Z && selected_z < FAILURE_Z {
        let problem = format!("{name} is negatively correlated with the phenotype (z = {min_z:.1})");
        let remedy =
            "Name the GWAS's effect allele with `effect_allele`, or check the coding of the phenotype";
        return Err(Fault::new(problem, remedy).with_kind(FaultKind::ReversedScore));
    }
    Ok(())
}
