//! Tests a score's accuracy against the maximum that the GWAS could support.
//!
//! Let `T` be the GWAS's signal, its sum of non-centralities, and `Q` the sum of squared z-scores of a score's
//! variants. The score's R² in independent samples is at most about `T / Q`, even at a heritability of 1. The
//! limit needs no sample size. The GWAS's own samples exceed it, because the noise in `Q` predicts them too.

use super::find_argmax;
use super::index_variant::IndexVariant;
use super::model::{LOW, Model};
use crate::analysis::clumping::Clumping;
use crate::io::table::Gwas;

/// The margin of each estimate, in standard errors.
const TOLERANCE_Z: f64 = 3.0;
/// Genomic control hides signal, and shared confounding adds R², so an excess up to this gives only a warning.
const R2_MARGIN: f64 = 0.05;

/// An observed R² and its theoretical limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AccuracyLimit {
    /// The R² of a score whose weights depend only on the GWAS.
    pub r2: f64,
    /// The lower confidence limit of `r2`.
    pub r2_low: f64,
    /// The highest R² that the GWAS could support for that score.
    pub max_r2: f64,
}

impl AccuracyLimit {
    /// Tests the best and the last cell of a 1D `model`, whose `correlations` are on `sample_count` samples.
    pub(super) fn new(
        signal: f64,
        variants: &[IndexVariant],
        model: &Model,
        correlations: &[f64],
        sample_count: usize,
    ) -> Self {
        let test_cell = |cell: usize| {
            let passing = model.iter_passing(variants, LOW, cell);
            let sum_of_squares: f64 = passing.map(|(variant, factor)| (variant.z * factor).powi(2)).sum();
            let r = if correlations[cell] > 0.0 { correlations[cell].min(1.0 - f64::EPSILON) } else { 0.0 };
            let r_low = libm::tanh(libm::atanh(r) - TOLERANCE_Z / (sample_count as f64 - 3.0).sqrt());
            let max_r2 = ((signal.sqrt() + TOLERANCE_Z).powi(2) / sum_of_squares).min(1.0);
            Self { r2: r * r, r2_low: r_low.max(0.0).powi(2), max_r2 }
        };
        let cells = [find_argmax(correlations.iter().copied()), correlations.len().checked_sub(1)];
        let tests = cells.into_iter().flatten().map(test_cell);
        tests.max_by(|a, b| a.get_excess().total_cmp(&b.get_excess())).unwrap_or_default()
    }

    fn get_excess(&self) -> f64 {
        self.r2_low - self.max_r2
    }

    /// Whether `r2` is significantly above `max_r2`.
    pub fn is_exceeded(&self) -> bool {
        self.get_excess() > 0.0
    }

    pub(super) fn is_clearly_exceeded(&self) -> bool {
        self.get_excess() > R2_MARGIN
    }

    pub(super) fn describe_excess(&self) -> String {
        let Self { r2, max_r2, .. } = self;
        format!("a score reaches an R2 of {r2:.3}, but the GWAS's signal supports at most {max_r2:.3}")
    }
}

/// An upper bound on the GWAS's sum of non-centralities over `independent_count` independent variants.
pub fn bound_signal(
    gwas: &Gwas,
    clumping: &Clumping,
    variants: &[IndexVariant],
    independent_count: f64,
) -> f64 {
    let match_count = clumping.matches.len() as f64;
    let chi_square_sum: f64 = clumping.iter_rows().map(|row| gwas.get_z(row).powi(2)).sum();
    let mean_excess = (chi_square_sum / match_count - 1.0).max(0.0);
    // The mean understates a few large effects that have little LD.
    let significant = variants.iter().take_while(|variant| variant.ln_p < -libm::log(match_count));
    significant.map(|variant| variant.z * variant.z).sum::<f64>()
        + independent_count * mean_excess
        + TOLERANCE_Z * (2.0 * independent_count).sqrt()
}
