//! The ROC curve of independent variants, from the distribution of their score in controls and in cases.

use super::lattice::{Distribution, PointMass, convolve_on_lattice, merge_ties};
use super::study::{Coding, RiskVariant};
use crate::numeric::stats::{RocCurve, ScoreLevel};

/// Up to this many variants, every combination of genotypes is enumerated, so the curve has no error.
const MAX_ENUMERATED_VARIANTS: usize = 8;

/// The contribution of one variant to the score.
struct FeatureModel {
    /// The log odds ratio per unit of the feature.
    weight: f64,
    /// For the feature values 0, 1 and 2, the probability in controls and in cases.
    probabilities: [[f64; 2]; 3],
}

impl FeatureModel {
    /// Assumes Hardy-Weinberg equilibrium in both groups.
    fn new(variant: &RiskVariant) -> Self {
        let is_additive = variant.coding == Coding::Additive;
        let allele = if is_additive { variant.get_effect_allele() } else { variant.get_risk_allele() };
        let frequency = allele.frequency;
        let mut probabilities = [[0.0; 2]; 3];
        for (group, odds_ratio) in [1.0, allele.odds_ratio].into_iter().enumerate() {
            let total = 1.0 - frequency + odds_ratio * frequency;
            let q = (1.0 - frequency) / total;
            let p = odds_ratio * frequency / total;
            let features = variant.coding.get_feature_values();
            for (feature, probability) in features.into_iter().zip([q * q, 2.0 * p * q, p * p]) {
                probabilities[usize::from(feature)][group] += probability;
            }
        }
        let [baseline_ratio, carrier_ratio, _] = probabilities.map(|[controls, cases]| cases / controls);
        let weight = libm::log(if is_additive { allele.odds_ratio } else { carrier_ratio / baseline_ratio });
        Self { weight: if weight.is_finite() { weight } else { 0.0 }, probabilities }
    }

    fn to_distribution(&self) -> Distribution {
        let to_mass = |(feature, probabilities)| PointMass { score: self.weight * feature, probabilities };
        merge_ties([0.0, 1.0, 2.0].into_iter().zip(self.probabilities).map(to_mass).collect())
    }
}

impl RiskVariant {
    /// The log odds ratio per unit of the variant's feature.
    pub fn compute_weight(&self) -> f64 {
        FeatureModel::new(self).weight
    }
}

/// The ROC curve of the sum of weight x feature, which is the optimal score of `variants`. The AUC has an
/// error of at most 1e-4.
pub fn compute_exact_curve(variants: &[RiskVariant]) -> RocCurve {
    let mut models: Vec<_> =
        variants.iter().map(FeatureModel::new).filter(|model| model.weight != 0.0).collect();
    // Variants with similar weights can share a lattice.
    models.sort_by(|a, b| a.weight.abs().total_cmp(&b.weight.abs()));
    let terms: Vec<_> = models.iter().map(FeatureModel::to_distribution).collect();
    let sum = if terms.len() <= MAX_ENUMERATED_VARIANTS {
        convolve_exactly(&terms)
    } else {
        convolve_on_lattice(&terms)
    };
    let to_level =
        |&PointMass { score, probabilities: [controls, cases] }| ScoreLevel { score, cases, controls };
    RocCurve::from_levels(sum.iter().rev().map(to_level))
}

fn convolve_exactly(terms: &[Distribution]) -> Distribution {
    let mut sum = vec![PointMass { score: 0.0, probabilities: [1.0; 2] }];
    for term in terms {
        let mut masses = Vec::new();
        for a in term {
            for b in &sum {
                let probabilities = [0, 1].map(|group| a.probabilities[group] * b.probabilities[group]);
                masses.push(PointMass { score: a.score + b.score, probabilities });
            }
        }
        sum = merge_ties(masses);
    }
    sum
}
