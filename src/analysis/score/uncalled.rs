//! The matched rows whose variant has no call in any sample, and so no mean. They add nothing to a score.

use std::collections::BTreeSet;

use borsh::{BorshDeserialize, BorshSerialize};

use crate::compute::harmonize::Outcome;

/// Pairs of a file index and a row index.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct UncalledRows(BTreeSet<(u32, u32)>);

impl UncalledRows {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add_rows(&mut self, file: usize, rows: impl Iterator<Item = u32>) {
        self.0.extend(rows.map(|row| (file as u32, row)));
    }

    pub fn merge(&mut self, mut other: Self) {
        self.0.append(&mut other.0);
    }

    /// Sets the outcome of each matched, uncalled row of `file` to [`Outcome::NoCalls`].
    pub fn mark_outcomes(&self, file: usize, outcomes: &mut [Outcome]) {
        for &(_, row) in self.0.range((file as u32, 0)..=(file as u32, u32::MAX)) {
            if let Some(outcome) = outcomes.get_mut(row as usize).filter(|outcome| outcome.is_matched()) {
                *outcome = Outcome::NoCalls;
            }
        }
    }
}
