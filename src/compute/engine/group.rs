//! Partitions scores into groups that share variants, and groups into passes that fit in memory.

use std::hash::BuildHasher;

use super::scale::compute_unit_exponent;
use crate::numeric::kernel::{CHUNK_SAMPLES, LANES};

const BUCKET_COUNT: usize = 64;
/// A score joins a group if the Jaccard similarity of their variants is at least the inverse of this.
const MIN_OVERLAP_DIVISOR: usize = 3;
/// The number of most recent groups that a score is compared with.
const MAX_CANDIDATE_GROUPS: usize = 32;

/// The summary of a score that pass planning needs before any genotypes are read.
#[derive(Clone, Debug)]
pub struct ScoreSignature {
    /// The MinHash of the variants. The fraction of equal buckets estimates two scores' Jaccard similarity.
    min_hashes: [u64; BUCKET_COUNT],
    term_count: usize,
    /// An upper bound on the magnitude of any sum of the score's terms.
    bound: f64,
}

impl Default for ScoreSignature {
    fn default() -> Self {
        Self { min_hashes: [u64::MAX; BUCKET_COUNT], term_count: 0, bound: 0.0 }
    }
}

impl ScoreSignature {
    /// Adds a term, given the `hash` of its variant and the `max_magnitude` of its values.
    #[inline]
    pub fn add_term(&mut self, hash: u64, max_magnitude: f64) {
        let min_hash = &mut self.min_hashes[hash as usize % BUCKET_COUNT];
        *min_hash = hash.min(*min_hash);
        self.term_count += 1;
        self.bound += max_magnitude;
    }

    /// As [`Self::add_term`], for a `variant` that has the same index in all scores.
    pub fn add_indexed_term(&mut self, variant: u32, max_magnitude: f64) {
        self.add_term(foldhash::quality::FixedState::default().hash_one(variant), max_magnitude);
    }

    fn is_similar_to(&self, other: &Self) -> bool {
        let occupied = self.min_hashes.iter().zip(&other.min_hashes).filter(|(a, b)| **a.min(b) != u64::MAX);
        MIN_OVERLAP_DIVISOR * occupied.clone().filter(|(a, b)| a == b).count() >= occupied.count()
    }
}

/// Up to sixteen scores that are applied together.
#[derive(Clone, Debug)]
pub struct ScoreGroup {
    pub(super) lanes: Vec<ScoreLane>,
}

/// One score of a group.
#[derive(Clone, Copy, Debug)]
pub struct ScoreLane {
    /// The index among all scores.
    pub score: usize,
    /// The score's totals are in units of 2^`unit_exponent`.
    pub unit_exponent: i32,
}

/// The number of scores whose totals fit in `memory` bytes, and at least 1.
pub fn count_scores_in_memory(sample_count: usize, memory: u64) -> usize {
    let bytes_per_score = (size_of::<i64>() * sample_count.next_multiple_of(CHUNK_SAMPLES)) as u64;
    usize::try_from(memory / bytes_per_score).unwrap_or(usize::MAX).max(1)
}

/// Splits `scores`, each an index and a signature, into passes of at most `lanes_per_pass` scores.
pub fn plan_passes(scores: &[(usize, &ScoreSignature)], lanes_per_pass: usize) -> Vec<Vec<ScoreGroup>> {
    let mut largest_first = scores.to_vec();
    largest_first.sort_by_key(|(_, signature)| std::cmp::Reverse(signature.term_count));
    let mut groups: Vec<(ScoreGroup, &ScoreSignature)> = Vec::new();
    for (score, signature) in largest_first {
        let has_free_lane = |group: &ScoreGroup| group.lanes.len() < LANES.min(lanes_per_pass);
        let lane = ScoreLane { score, unit_exponent: compute_unit_exponent(signature.bound) };
        let mut recent = groups.iter_mut().rev().take(MAX_CANDIDATE_GROUPS);
        match recent.find(|(group, largest)| has_free_lane(group) && largest.is_similar_to(signature)) {
            Some((group, _)) => group.lanes.push(lane),
            None => groups.push((ScoreGroup { lanes: vec![lane] }, signature)),
        }
    }

    let mut passes: Vec<Vec<ScoreGroup>> = Vec::new();
    let mut free_lanes = 0;
    for (group, _) in groups {
        match passes.last_mut() {
            Some(pass) if group.lanes.len() <= free_lanes => {
                free_lanes -= group.lanes.len();
                pass.push(group);
            }
            _ => {
                free_lanes = lanes_per_pass - group.lanes.len();
                passes.push(vec![group]);
            }
        }
    }
    passes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_signature(variants: std::ops::Range<u32>) -> ScoreSignature {
        let mut signature = ScoreSignature::default();
        for variant in variants {
            signature.add_indexed_term(variant, 1.0);
        }
        signature
    }

    fn plan_group_sizes(signatures: &[ScoreSignature], memory: u64) -> Vec<Vec<usize>> {
        let scores = Vec::from_iter(signatures.iter().enumerate());
        let passes = plan_passes(&scores, count_scores_in_memory(256, memory));
        passes.iter().map(|pass| pass.iter().map(|group| group.lanes.len()).collect()).collect()
    }

    #[test]
    fn plan_passes_groups_only_overlapping_scores() {
        let mut signatures = vec![build_signature(0..10_000); 20];
        signatures.extend((0..3).map(|k| build_signature(100 * k..100 * k + 100)));
        assert_eq!(plan_group_sizes(&signatures, u64::MAX), [[16, 4, 1, 1, 1]]);
    }

    #[test]
    fn plan_passes_respects_memory_limit() {
        assert_eq!(plan_group_sizes(&vec![build_signature(0..100); 7], 3 * 256 * 8), [[3], [3], [1]]);
    }
}
