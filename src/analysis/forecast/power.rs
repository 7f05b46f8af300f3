//! The expected accuracy of a thresholded score of independent variants (Shi et al. 2016, after Chatterjee
//! et al. 2013).
//!
//! Variants are standardized, and a GWAS estimates each effect with variance 1/N. Effects are a mixture of
//! normals, so the score's variance and its covariance with the trait are sums of truncated normal moments.

use std::f64::consts::SQRT_2;
use std::ops::Add;

use rayon::prelude::*;

use crate::Fault;
use crate::analysis::method::Correction;
use crate::numeric::stats::normal::{compute_upper_tail, ln_density, ln_p_to_z};
use crate::numeric::stats::{RocCurve, ScoreLevel, compute_liability_threshold};

/// Cutoffs of |z| are searched from 0 to 8 in steps of 0.01.
const CUTOFF_COUNT: usize = 801;

/// One normal component of the causal effects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MixtureComponent {
    /// The component's fraction of the causal variants.
    pub variant_fraction: f64,
    /// The component's fraction of the explained variance.
    pub variance_fraction: f64,
}

/// The genetic architecture of a trait.
#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    /// The number of independent variants.
    pub variant_count: u64,
    /// The number of those that have an effect.
    pub causal_count: u64,
    /// The explained fraction of a quantitative trait's variance, or a binary trait's variance of log odds.
    pub variance: f64,
    /// The distribution of the causal effects.
    pub mixture: Vec<MixtureComponent>,
    /// The fraction of cases in the GWAS. `None` for a quantitative trait.
    pub case_fraction: Option<f64>,
    /// The prevalence of a binary trait under the liability-threshold model.
    pub prevalence: Option<f64>,
    /// The number of variants in the priority set.
    pub priority_count: u64,
}

/// A method of building a score from a GWAS.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ScoreDesign {
    /// Whether each estimate is soft-thresholded by the cutoff.
    pub is_lasso: bool,
    /// For two thresholds, the causal fraction in the priority set divided by the overall causal fraction.
    pub enrichment: Option<f64>,
}

impl ScoreDesign {
    /// The name in tables, such as `1d-none` or `2d-lasso`.
    pub fn name(self) -> String {
        let correction = if self.is_lasso { Correction::Lasso } else { Correction::None };
        format!("{}d-{}", 1 + usize::from(self.enrichment.is_some()), correction.name())
    }
}

/// The expected accuracy of one design at one GWAS sample size.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ExpectedAccuracy {
    /// The sample size of the GWAS.
    pub sample_count: u64,
    /// How the score is built.
    pub design: ScoreDesign,
    /// The p-value threshold.
    pub threshold: f64,
    /// The p-value threshold of the priority set, in a design with two thresholds.
    pub threshold_high: Option<f64>,
    /// The expected number of selected variants.
    pub variant_count: f64,
    /// The correlation with a quantitative trait, or the log odds ratio per standard deviation of the score.
    pub r: f64,
    /// The AUC, for a binary trait.
    pub auc: Option<f64>,
    /// The calibration slope.
    pub slope: f64,
}

/// Sums over the variants that pass a cutoff.
#[derive(Clone, Copy)]
struct ScoreMoments {
    covariance: f64,
    variance: f64,
    variant_count: f64,
}

impl Add for ScoreMoments {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            covariance: self.covariance + other.covariance,
            variance: self.variance + other.variance,
            variant_count: self.variant_count + other.variant_count,
        }
    }
}

impl ScoreMoments {
    fn compute_r2(self) -> f64 {
        if self.variance > 0.0 { self.covariance * self.covariance / self.variance } else { 0.0 }
    }
}

/// The variance of log odds that corresponds to a liability-scale heritability, if each effect is small.
pub fn compute_log_odds_variance(liability_h2: f64, prevalence: f64) -> f64 {
    let density = libm::exp(ln_density(compute_liability_threshold(prevalence)));
    liability_h2 * (density / (prevalence * (1.0 - prevalence))).powi(2)
}

/// The AUC of a normal score that explains `r2` of the liability, integrated in steps of 0.005 SD.
fn compute_liability_auc(r2: f64, prevalence: f64) -> f64 {
    let threshold = compute_liability_threshold(prevalence);
    let to_level = |step: i32| {
        let score = f64::from(step) / 200.0;
        let density = libm::exp(ln_density(score));
        let distance = (threshold - r2.sqrt() * score) / (1.0 - r2).max(f64::EPSILON).sqrt();
        let [cases, controls] = [distance, -distance].map(|z| density * compute_upper_tail(z));
        ScoreLevel { score, cases, controls }
    };
    RocCurve::from_levels((-1600..=1600 + (200.0 * threshold) as i32).rev().map(to_level)).auc.value
}

fn get_cutoff(index: usize) -> f64 {
    index as f64 / 100.0
}

impl Architecture {
    /// The accuracy at the optimal thresholds, for each of `sample_counts` and each design: with and without
    /// the lasso, first with one threshold and then with two for each of `enrichments`.
    ///
    /// # Errors
    /// If the counts or the mixture are inconsistent, or an enrichment is impossible.
    pub fn forecast_accuracy(
        &self,
        sample_counts: &[u64],
        enrichments: &[f64],
    ) -> Result<Vec<ExpectedAccuracy>, Fault> {
        self.validate(enrichments)?;
        let mut scenarios = Vec::new();
        for &sample_count in sample_counts {
            for enrichment in [None].into_iter().chain(enrichments.iter().copied().map(Some)) {
                for is_lasso in [false, true] {
                    let design = ScoreDesign { is_lasso, enrichment };
                    scenarios.push(Scenario { architecture: self, sample_count, design });
                }
            }
        }
        Ok(scenarios.par_iter().map(Scenario::optimize_cutoffs).collect())
    }

    /// The accuracy at fixed p-value thresholds. `threshold_high` applies only if `design` has an enrichment.
    pub fn evaluate_thresholds(
        &self,
        sample_count: u64,
        design: ScoreDesign,
        threshold: f64,
        threshold_high: f64,
    ) -> ExpectedAccuracy {
        let cutoffs = [threshold, threshold_high].map(|p| ln_p_to_z(libm::log(p)));
        Scenario { architecture: self, sample_count, design }.evaluate_cutoffs(cutoffs)
    }

    /// The AUC of a score with accuracy `r`, as in [`ExpectedAccuracy::r`]. `None` for a quantitative trait.
    pub fn compute_auc(&self, r: f64) -> Option<f64> {
        self.case_fraction?;
        Some(match self.prevalence {
            Some(prevalence) => {
                compute_liability_auc(r * r / compute_log_odds_variance(1.0, prevalence), prevalence)
            }
            None => compute_upper_tail(-r / SQRT_2),
        })
    }

    pub(crate) fn validate(&self, enrichments: &[f64]) -> Result<(), Fault> {
        let Self { variant_count, causal_count, priority_count, .. } = *self;
        if !(1..=variant_count).contains(&causal_count) {
            let problem = format!("{causal_count} of {variant_count} variants cannot be causal");
            return Err(Fault::new(problem, "Set `causal` to a value from 1 to `variants`"));
        }
        let sums_to_one = |get_fraction: fn(&MixtureComponent) -> f64| {
            let fractions = || self.mixture.iter().map(get_fraction);
            fractions().all(|fraction| fraction > 0.0) && (fractions().sum::<f64>() - 1.0).abs() < 1e-6
        };
        if !sums_to_one(|component| component.variant_fraction)
            || !sums_to_one(|component| component.variance_fraction)
        {
            let problem = "the mixture's proportions of variants, and of variance, must each sum to 1";
            return Err(Fault::new(problem, "Give proportions above 0, as in `mixture=0.1:0.2,0.9:0.8`"));
        }
        if !enrichments.is_empty() && !(1..variant_count).contains(&priority_count) {
            let problem = format!("a priority set cannot have {priority_count} of {variant_count} variants");
            return Err(Fault::new(problem, "Set `priority_variants` above 0 and below `variants`"));
        }
        let [total, causal, priority] =
            [variant_count, causal_count, priority_count].map(|count| count as f64);
        let min_enrichment = (causal + priority - total).max(0.0) * total / (causal * priority);
        let max_enrichment = total / causal.max(priority);
        for enrichment in enrichments {
            if !(min_enrichment..=max_enrichment).contains(enrichment) {
                let problem = format!(
                    "{priority} of {total} variants, {causal} of them causal, cannot be enriched \
                     {enrichment}-fold"
                );
                let remedy =
                    format!("Set `enrichment` to a value from {min_enrichment:.3} to {max_enrichment:.3}");
                return Err(Fault::new(problem, remedy));
            }
        }
        Ok(())
    }
}

/// One design at one GWAS sample size.
struct Scenario<'a> {
    architecture: &'a Architecture,
    sample_count: u64,
    design: ScoreDesign,
}

impl Scenario<'_> {
    /// The moments of `count` variants whose true effects are normal with `effect_variance`.
    fn compute_class_moments(&self, count: f64, effect_variance: f64, cutoff: f64) -> ScoreMoments {
        let status_variance =
            self.architecture.case_fraction.map_or(1.0, |fraction| fraction * (1.0 - fraction));
        let n = self.sample_count as f64 * status_variance;
        let estimate_variance = effect_variance + 1.0 / n;
        let t = cutoff / (n * estimate_variance).sqrt();
        let tail = 2.0 * compute_upper_tail(t);
        let boundary = 2.0 * t * libm::exp(ln_density(t));
        let [covariance_factor, variance_factor] =
            if self.design.is_lasso { [tail, (1.0 + t * t) * tail - boundary] } else { [tail + boundary; 2] };
        ScoreMoments {
            covariance: count * effect_variance * covariance_factor,
            variance: count * estimate_variance * variance_factor,
            variant_count: count * tail,
        }
    }

    /// The moments of the variants inside the priority set, or of those outside it.
    fn compute_moments(&self, is_priority: bool, cutoff: f64) -> ScoreMoments {
        let Architecture { variant_count, causal_count, priority_count, variance, .. } = *self.architecture;
        let [total, causal] = [variant_count as f64, causal_count as f64];
        let mut group_size = self.design.enrichment.map_or(0.0, |_| priority_count as f64);
        let mut group_causal = self.design.enrichment.unwrap_or(0.0) * causal * group_size / total;
        if !is_priority {
            group_size = total - group_size;
            group_causal = causal - group_causal;
        }
        let mut moments = self.compute_class_moments(group_size - group_causal, 0.0, cutoff);
        for &MixtureComponent { variant_fraction, variance_fraction } in &self.architecture.mixture {
            let effect_variance = variance * variance_fraction / (causal * variant_fraction);
            moments = moments
                + self.compute_class_moments(group_causal * variant_fraction, effect_variance, cutoff);
        }
        moments
    }

    /// `cutoffs` has the |z| cutoff outside the priority set, and then inside it.
    fn evaluate_cutoffs(&self, cutoffs: [f64; 2]) -> ExpectedAccuracy {
        let moments = self.compute_moments(false, cutoffs[0]) + self.compute_moments(true, cutoffs[1]);
        let [threshold, threshold_high] = cutoffs.map(|cutoff| 2.0 * compute_upper_tail(cutoff));
        let r = moments.compute_r2().sqrt();
        ExpectedAccuracy {
            sample_count: self.sample_count,
            design: self.design,
            threshold,
            threshold_high: self.design.enrichment.map(|_| threshold_high),
            variant_count: moments.variant_count,
            r,
            auc: self.architecture.compute_auc(r),
            slope: moments.covariance / moments.variance,
        }
    }

    /// Searches every pair of cutoffs, because accuracy can have two local maxima.
    fn optimize_cutoffs(&self) -> ExpectedAccuracy {
        let others: Vec<_> =
            (0..CUTOFF_COUNT).map(|index| self.compute_moments(false, get_cutoff(index))).collect();
        let mut best_r2 = 0.0;
        let mut best_indices = [0; 2];
        for priority_index in 0..if self.design.enrichment.is_some() { CUTOFF_COUNT } else { 1 } {
            let priority = self.compute_moments(true, get_cutoff(priority_index));
            for (other_index, &other) in others.iter().enumerate() {
                let r2 = (priority + other).compute_r2();
                if r2 > best_r2 {
                    best_r2 = r2;
                    best_indices = [other_index, priority_index];
                }
            }
        }
        self.evaluate_cutoffs(best_indices.map(get_cutoff))
    }
}
