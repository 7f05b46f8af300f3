//! Finds the chromosomes on which a table has rows and the genotypes match none.

use std::collections::BTreeSet;

use borsh::{BorshDeserialize, BorshSerialize};

use super::outcome::Outcome;
use crate::base::variant::Chrom;
use crate::{Fault, FaultKind};

/// With this many matches expected, none occurs by chance with probability e^-10.
const MIN_EXPECTED_MATCHES: f64 = 10.0;
/// An autosome in another build still matches a few rows by chance: at most this fraction of the expected
/// count.
const MAX_CHANCE_FRACTION: f64 = 0.05;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
struct RowCounts {
    matched: u64,
    not_found: u64,
    mismatched: u64,
}

/// The outcomes of a table's rows on each autosome and X, by chromosome number.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct ChromosomeCounts([RowCounts; 24]);

impl FromIterator<(Chrom, Outcome)> for ChromosomeCounts {
    fn from_iter<I: IntoIterator<Item = (Chrom, Outcome)>>(rows: I) -> Self {
        let mut all_counts = Self::default();
        for (chrom, outcome) in rows.into_iter().filter(|&(chrom, _)| chrom != Chrom::UNKNOWN) {
            let Some(counts) = all_counts.0.get_mut(chrom.code() as usize) else { continue };
            match outcome {
                Outcome::Matched | Outcome::Flipped => counts.matched += 1,
                Outcome::NotFound => counts.not_found += 1,
                Outcome::AllelesDiffer | Outcome::NoCalls => counts.mismatched += 1,
                _ => {}
            }
        }
        all_counts
    }
}

impl ChromosomeCounts {
    /// Keeps for each chromosome the counts of the shard that matches most of its rows.
    pub fn merge(&mut self, other: &Self) {
        for (counts, &other) in self.0.iter_mut().zip(&other.0) {
            *counts = other.max(*counts);
        }
    }

    /// Fails if `genotypes`, which has the chromosomes `present`, lacks an autosome that has rows, or matches
    /// almost none of a chromosome's many rows. The message starts with `subject`, such as "score x has
    /// weights".
    pub fn check_missing_chromosomes(
        &self,
        present: &BTreeSet<Chrom>,
        subject: &str,
        genotypes: &str,
    ) -> Result<(), Fault> {
        let count_rows =
            |counts: &RowCounts| counts.matched as f64 + counts.not_found as f64 + counts.mismatched as f64;
        let matched_count: f64 = self.0.iter().map(|counts| counts.matched as f64).sum();
        let match_rate = matched_count / self.0.iter().map(count_rows).sum::<f64>();
        let mut absent = Vec::new();
        let mut unmatched = Vec::new();
        for (chrom, counts) in (0..).map(Chrom::from_number).zip(&self.0) {
            let expected_count = match_rate * count_rows(counts);
            let chance_count = if chrom.is_autosome() { MAX_CHANCE_FRACTION * expected_count } else { 0.0 };
            if !present.contains(&chrom) {
                if chrom.is_autosome() && counts.not_found > 0 {
                    absent.push(chrom.to_string());
                }
            } else if expected_count >= MIN_EXPECTED_MATCHES && counts.matched as f64 <= chance_count {
                unmatched.push(chrom.to_string());
            }
        }
        let (problem, remedy) = if !absent.is_empty() {
            (format!("{}, which {genotypes} lacks", absent.join(", ")), "Add the missing files")
        } else if !unmatched.is_empty() {
            let problem = format!("{}, where {genotypes} matches few or none of them", unmatched.join(", "));
            (problem, "Check that those genotypes are complete and in the build of the others")
        } else {
            return Ok(());
        };
        let problem = format!("{subject} on chromosome {problem}");
        let remedy = format!("{remedy}, or pass `chr` or `allow_missing_chr` to continue without them");
        Err(Fault::new(problem, remedy).with_kind(FaultKind::MissingChromosome))
    }
}
