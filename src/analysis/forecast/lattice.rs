//! The distribution of a sum of independent terms, by convolution on lattices.
//!
//! Each value's probability is split between the two adjacent lattice points, so that the mean is preserved.
//! That adds noise to the score. Noise of variance v lowers the AUC by about v D / 2, where D is the density
//! at 0 of a case's score minus a control's. Both are known, so each lattice is as coarse as the tolerance
//! allows.
//!
//! A single lattice for 100,000 variants would have to be very fine, so the terms are summed in a tree with
//! one lattice per node.

use rayon::prelude::*;

use crate::numeric::linalg::add_scaled;

/// The maximum number of terms in a leaf.
const MAX_LEAF_SIZE: usize = 64;
const BRANCHING_FACTOR: usize = 8;
/// The noise variance that a node may add, as a fraction of its variance. The AUC of a smooth score loses at
/// most an eighth of this per level, and there are at most five levels.
const TREE_NOISE_FRACTION: f64 = 8e-5;
/// The same for a tree of one leaf, where a finer lattice is affordable.
const SINGLE_LEAF_NOISE_FRACTION: f64 = 2e-5;
/// The AUC that one node may lose. This limit binds if a few variants dominate, so the score is multimodal.
const MAX_AUC_LOSS: f64 = 1.5e-5;
/// The maximum number of lattice points that one term may span.
const MAX_LATTICE_POINTS: f64 = (1 << 18) as f64;
/// The probability that may be truncated from each tail of a sum.
const TAIL_PROBABILITY: f64 = 1e-11;

/// A score, with its probability in controls and in cases.
#[derive(Clone, Copy, Debug)]
pub struct PointMass {
    pub score: f64,
    pub probabilities: [f64; 2],
}

/// Point masses in ascending order of score.
pub type Distribution = Vec<PointMass>;

/// Sorts `masses`, merges scores that differ only by rounding error, and removes those of probability 0.
pub fn merge_ties(mut masses: Vec<PointMass>) -> Distribution {
    masses.retain(|mass| mass.probabilities != [0.0; 2]);
    masses.sort_by(|a, b| a.score.total_cmp(&b.score));
    masses.dedup_by(|next, previous| {
        let is_tie = next.score - previous.score < 1e-12;
        if is_tie {
            add_scaled(&mut previous.probabilities, 1.0, &next.probabilities);
        }
        is_tie
    });
    masses
}

/// The distribution of the sum of the independent `terms`.
pub fn convolve_on_lattice(terms: &[Distribution]) -> Distribution {
    let is_single_leaf = terms.len() <= MAX_LEAF_SIZE;
    convolve_tree(terms, if is_single_leaf { SINGLE_LEAF_NOISE_FRACTION } else { TREE_NOISE_FRACTION })
}

fn convolve_tree(terms: &[Distribution], noise_fraction: f64) -> Distribution {
    if terms.len() <= MAX_LEAF_SIZE {
        return convolve_node(terms, noise_fraction);
    }
    let child_size = terms.len().div_ceil(BRANCHING_FACTOR).max(MAX_LEAF_SIZE);
    let children = terms.par_chunks(child_size).map(|terms| convolve_tree(terms, noise_fraction));
    convolve_node(&children.collect::<Vec<_>>(), noise_fraction)
}

fn convolve_node(terms: &[Distribution], noise_fraction: f64) -> Distribution {
    let spans = terms.iter().filter_map(|term| Some(term.last()?.score - term.first()?.score));
    let max_span = spans.fold(1e-6, f64::max);
    let min_step = max_span / MAX_LATTICE_POINTS;
    let max_noise = noise_fraction * terms.iter().map(|term| compute_mean_variance(term)).sum::<f64>();
    let mut step = max_span;
    while step > min_step && compute_noise_variance(terms, step) > max_noise {
        step *= 0.8;
    }
    loop {
        let [controls, cases] = [0, 1].map(|group| Lattice::from_sum(terms, group, step));
        let ties =
            controls.iter_points().map(|(index, probability)| probability * cases.get_probability(index));
        let density = ties.sum::<f64>() / step;
        if step <= min_step || compute_noise_variance(terms, step) * density / 2.0 <= MAX_AUC_LOSS {
            let to_mass = |index: i64, probabilities| PointMass { score: index as f64 * step, probabilities };
            let mut masses = Vec::new();
            masses.extend(
                controls.iter_points().map(|(index, probability)| to_mass(index, [probability, 0.0])),
            );
            masses.extend(cases.iter_points().map(|(index, probability)| to_mass(index, [0.0, probability])));
            return merge_ties(masses);
        }
        step = min_step.max(step / 3.0);
    }
}

/// The mean of the variance in controls and the variance in cases.
fn compute_mean_variance(masses: &[PointMass]) -> f64 {
    let [controls, cases] = [0, 1].map(|group| {
        let mean: f64 = masses.iter().map(|mass| mass.probabilities[group] * mass.score).sum();
        masses.iter().map(|mass| mass.probabilities[group] * (mass.score - mean).powi(2)).sum::<f64>()
    });
    controls.midpoint(cases)
}

/// Splits `score / step` into the index of the lattice point below, and the weight of the point above.
fn locate_on_lattice(score: f64, step: f64) -> (i64, f64) {
    let lower_index = (score / step).floor();
    (lower_index as i64, score / step - lower_index)
}

/// The variance that a lattice of `step` adds to the sum, averaged over controls and cases.
fn compute_noise_variance(terms: &[Distribution], step: f64) -> f64 {
    let weighted_noise = |mass: &PointMass| {
        let (_, upper_weight) = locate_on_lattice(mass.score, step);
        (mass.probabilities[0] + mass.probabilities[1]) * upper_weight * (1.0 - upper_weight)
    };
    terms.iter().flatten().map(weighted_noise).sum::<f64>() * step * step / 2.0
}

/// One group's probabilities at consecutive multiples of a step.
struct Lattice {
    first_index: i64,
    probabilities: Vec<f64>,
}

impl Lattice {
    fn from_sum(terms: &[Distribution], group: usize, step: f64) -> Self {
        let zero = Self { first_index: 0, probabilities: vec![1.0] };
        terms.iter().fold(zero, |sum, term| sum.convolve_with(&Self::from_term(term, group, step)))
    }

    fn from_term(term: &[PointMass], group: usize, step: f64) -> Self {
        let mut masses = term.iter().filter(|mass| mass.probabilities[group] > 0.0).peekable();
        let first_index = masses.peek().map_or(0, |mass| locate_on_lattice(mass.score, step).0);
        let mut probabilities = Vec::new();
        for mass in masses {
            let (lower_index, upper_weight) = locate_on_lattice(mass.score, step);
            let offset = (lower_index - first_index) as usize;
            let weights = [1.0 - upper_weight, upper_weight];
            probabilities.resize(offset + 2, 0.0);
            add_scaled(&mut probabilities[offset..], mass.probabilities[group], &weights);
        }
        Self { first_index, probabilities }
    }

    fn iter_points(&self) -> impl Iterator<Item = (i64, f64)> {
        (self.first_index..).zip(self.probabilities.iter().copied())
    }

    fn get_probability(&self, index: i64) -> f64 {
        let offset = usize::try_from(index - self.first_index).ok();
        offset.and_then(|offset| self.probabilities.get(offset)).copied().unwrap_or(0.0)
    }

    /// The distribution of the sum. The time is proportional to the number of nonzero points of `other`.
    fn convolve_with(&self, other: &Self) -> Self {
        let mut probabilities = vec![0.0; self.probabilities.len() + other.probabilities.len()];
        for (offset, &probability) in other.probabilities.iter().enumerate() {
            if probability > 0.0 {
                add_scaled(&mut probabilities[offset..], probability, &self.probabilities);
            }
        }
        probabilities.truncate(probabilities.len() - count_tail_points(probabilities.iter().rev()));
        let trimmed_count = count_tail_points(probabilities.iter());
        probabilities.drain(..trimmed_count);
        Self { first_index: self.first_index + other.first_index + trimmed_count as i64, probabilities }
    }
}

/// The number of leading `probabilities` whose sum is below [`TAIL_PROBABILITY`].
fn count_tail_points<'a>(probabilities: impl Iterator<Item = &'a f64>) -> usize {
    let mut sum = 0.0;
    let is_negligible = |probability: &&f64| {
        sum += **probability;
        sum < TAIL_PROBABILITY
    };
    probabilities.take_while(is_negligible).count()
}
