//! Rows of one table that match the same variant.

use super::{DuplicateKind, Match, MatchState, MatchableTable, Matcher, RowState};
use crate::base::variant::{VariantRows, Variants};
use crate::io::table::{Gwas, Weights};

/// Each row is compared with at most this many earlier rows of its variant, which bounds the work.
const MAX_COMPARED_ROWS: usize = 64;

impl<T: MatchableTable> Matcher<'_, T> {
    /// Removes repeated and conflicting rows from each table's `matches`, which are sorted by variant.
    pub(super) fn remove_duplicates(
        &self,
        matches: &mut [Vec<Match>],
        variants: &Variants,
        state: &mut MatchState,
    ) {
        for (table, matches) in matches.iter_mut().enumerate() {
            let row_states = &mut state.rows[self.row_index.get_table_range(table)];
            if mark_duplicates(&self.tables[table], matches, variants, row_states) {
                matches.retain(|variant_match| !row_states[variant_match.row as usize].is_duplicate);
            }
        }
    }
}

/// Sets `is_duplicate` in `row_states`, and returns whether `matches` has any duplicate.
fn mark_duplicates(
    table: &impl MatchableTable,
    matches: &[Match],
    variants: &Variants,
    row_states: &mut [RowState],
) -> bool {
    let get_other_allele = |row: u32| table.rows().variants.get(row as usize).reference;
    let mut has_duplicates = false;
    for group in matches.chunk_by(|a, b| a.variant == b.variant).filter(|group| group.len() > 1) {
        // Rows for REF against different ALT alleles share a multiallelic record's REF row, and both apply.
        let is_multiallelic = variants.get(group[0].variant as usize).is_multiallelic();
        for (index, &second) in group.iter().enumerate() {
            for &first in &group[index.saturating_sub(MAX_COMPARED_ROWS)..index] {
                if is_multiallelic && get_other_allele(first.row) != get_other_allele(second.row) {
                    continue;
                }
                let kind = table.classify_duplicate(first, second);
                row_states[first.row as usize].is_duplicate |= kind == DuplicateKind::Conflict;
                row_states[second.row as usize].is_duplicate |= kind != DuplicateKind::Distinct;
                has_duplicates |= kind != DuplicateKind::Distinct;
            }
        }
    }
    has_duplicates
}

impl MatchableTable for Gwas {
    fn rows(&self) -> &VariantRows {
        &self.rows
    }

    fn classify_duplicate(&self, first: Match, second: Match) -> DuplicateKind {
        let [a, b] = [first, second].map(|variant_match| {
            let row = variant_match.row as usize;
            let beta = variant_match.orient_effect(self.get_beta(row));
            (self.get_ln_p(row), (!beta.is_nan()).then_some(beta))
        });
        if a == b { DuplicateKind::Repeat } else { DuplicateKind::Conflict }
    }
}

impl MatchableTable for Weights {
    fn rows(&self) -> &VariantRows {
        &self.rows
    }

    /// Rows with different effect alleles, genetic models or scores are distinct terms.
    fn classify_duplicate(&self, first: Match, second: Match) -> DuplicateKind {
        let [a, b] = [first.row as usize, second.row as usize];
        let is_same_term = first.effect_is_counted == second.effect_is_counted
            && self.get_model(a) == self.get_model(b)
            && self.get_file_scores().iter().any(|score| score.weights[a] != 0.0 && score.weights[b] != 0.0);
        let has_same_values =
            |score| self.get_genotype_values(score, a) == self.get_genotype_values(score, b);
        if !is_same_term {
            DuplicateKind::Distinct
        } else if (0..self.scores.len()).all(has_same_values) {
            DuplicateKind::Repeat
        } else {
            DuplicateKind::Conflict
        }
    }
}
