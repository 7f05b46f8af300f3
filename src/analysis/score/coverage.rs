//! The matched fraction of a score's rows and weights.

use crate::Fault;
use crate::base::hash::hash_index;
use crate::base::variant::{UnscorableReason, VariantRows};
use crate::compute::harmonize::{ByOutcome, Outcome};
use crate::io::table::Score;

const MAX_LISTED_UNMATCHED: usize = 3;

/// The outcomes of one score's rows. Rows in which the score has a weight of zero are not counted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Coverage {
    /// The score's name.
    pub name: String,
    /// The index of the score's file.
    pub file: usize,
    /// The number of rows with each outcome.
    pub row_counts: ByOutcome<u64>,
    /// The sum of the squared weights of the rows with each outcome.
    pub squared_weights: ByOutcome<f64>,
    /// The index and weight of the unmatched rows with the largest absolute weights, in descending order.
    pub largest_unmatched_weights: Vec<(usize, f64)>,
    /// The wrapping sum of a hash of the index of each scored row. Equal sets of rows have equal digests.
    pub match_digest: u64,
    /// Whether the score is an allele count that was added to the file's scores.
    pub is_allele_count: bool,
    /// The reason that the score has no column, if it has none.
    pub refusal: Option<Fault>,
}

impl Coverage {
    pub(super) fn new(file: usize, score: &Score, rows: &VariantRows, outcomes: &[Outcome]) -> Self {
        let mut coverage = Self { name: score.name.clone(), file, ..Self::default() };
        let is_all_zero = score.weights.iter().all(|&weight| weight == 0.0);
        for (row, (&weight, &outcome)) in score.weights.iter().zip(outcomes).enumerate() {
            let lacks_weight = || rows.get_unscorable_reason(row) == Some(UnscorableReason::NoWeight);
            coverage.row_counts[outcome] += u64::from(weight != 0.0 || is_all_zero || lacks_weight());
            coverage.squared_weights[outcome] += weight * weight;
            let row_hash = u64::from(outcome.is_matched() && weight != 0.0) * hash_index(row as u64);
            coverage.match_digest = coverage.match_digest.wrapping_add(row_hash);
            if outcome.is_unmatched() && weight != 0.0 {
                let largest = &mut coverage.largest_unmatched_weights;
                let index = largest.partition_point(|(_, other)| other.abs() >= weight.abs());
                largest.insert(index, (row, weight));
                largest.truncate(MAX_LISTED_UNMATCHED);
            }
        }
        coverage
    }

    /// The number of rows with `outcome`.
    pub fn count_rows(&self, outcome: Outcome) -> u64 {
        self.row_counts[outcome]
    }

    /// The number of rows that are scored.
    pub fn count_matched_rows(&self) -> u64 {
        self.row_counts[Outcome::Matched] + self.row_counts[Outcome::Flipped]
    }

    /// The number of rows that the user's filters do not exclude.
    pub fn count_eligible_rows(&self) -> u64 {
        self.row_counts.values().iter().sum::<u64>() - self.row_counts[Outcome::Excluded]
    }

    /// The fraction of eligible rows that are scored.
    pub fn compute_overlap(&self) -> f64 {
        self.count_matched_rows() as f64 / self.count_eligible_rows().max(1) as f64
    }

    /// The sum of the scored rows' squared weights.
    pub fn sum_matched_squares(&self) -> f64 {
        self.squared_weights[Outcome::Matched] + self.squared_weights[Outcome::Flipped]
    }

    /// Divides `sum_of_squares` by the sum of the eligible rows' squared weights.
    pub fn compute_weight_fraction(&self, sum_of_squares: f64) -> f64 {
        let eligible = Outcome::ALL.into_iter().filter(|&outcome| outcome != Outcome::Excluded);
        sum_of_squares / eligible.map(|outcome| self.squared_weights[outcome]).sum::<f64>()
    }
}
