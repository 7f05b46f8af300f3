//! The match state of one shard, in the form that partial files store, and its merging.

use borsh::{BorshDeserialize, BorshSerialize};

use super::outcome::MatchRank;
use super::{MatchState, MatchableTable, Matcher, RowState};

/// A row is stored as one byte: its rank in the lower 5 bits, and these flags.
const TIED: u8 = 1 << 5;
const DUPLICATE: u8 = 1 << 6;
const SCORED_IN_SHARD: u8 = 1 << 7;

#[derive(BorshSerialize, BorshDeserialize)]
pub struct ShardMatchState {
    /// Indexed by global row.
    rows: Vec<u8>,
    tables: Vec<TableEvidence>,
    example_id: Option<Vec<u8>>,
    pub variant_count: u64,
    pub unusable_variant_count: u64,
}

/// The sums of one table's build check and allele swap check.
#[derive(BorshSerialize, BorshDeserialize)]
struct TableEvidence {
    build_counts: [u32; 2],
    swap_sums: [i64; 4],
}

/// The reason that a shard cannot be merged with the earlier shards.
pub enum ShardMergeError {
    Corrupt,
    /// This shard and an earlier one both match the row.
    OverlappingRow {
        table: usize,
        row: usize,
    },
}

impl ShardMatchState {
    pub fn is_row_scored(&self, global_row: usize) -> bool {
        self.rows.get(global_row).is_some_and(|&byte| byte & SCORED_IN_SHARD != 0)
    }

    pub fn count_scored_rows(&self) -> usize {
        self.rows.iter().filter(|&&byte| byte & SCORED_IN_SHARD != 0).count()
    }
}

impl RowState {
    fn to_byte(self) -> u8 {
        self.best_rank.to_stored()
            + u8::from(self.is_tied) * TIED
            + u8::from(self.is_duplicate) * DUPLICATE
            + u8::from(self.is_scored_in_shard) * SCORED_IN_SHARD
    }

    fn from_byte(byte: u8) -> Option<Self> {
        Some(Self {
            best_rank: MatchRank::from_stored(byte % TIED)?,
            is_tied: byte & TIED != 0,
            is_duplicate: byte & DUPLICATE != 0,
            is_scored_in_shard: byte & SCORED_IN_SHARD != 0,
            ..Self::default()
        })
    }

    /// Whether `other` invalidates a term that this shard has scored, which cannot be removed from its sums.
    fn is_invalidated_by(self, other: Self) -> bool {
        let is_outranked =
            other.best_rank < self.best_rank || (other.best_rank == self.best_rank && other.is_tied);
        self.is_scored_in_shard && (other.is_scored_in_shard || is_outranked)
    }

    fn is_unscored_match(&self) -> bool {
        self.best_rank.is_match() && !self.is_tied && !self.is_duplicate && !self.is_scored_in_shard
    }
}

impl<T: MatchableTable> Matcher<'_, T> {
    pub fn export_shard_state(&self, state: &MatchState) -> ShardMatchState {
        let get_evidence = |table| TableEvidence {
            build_counts: self.build_check.get_counts(table),
            swap_sums: self.swap_checks[table].get_sums(),
        };
        ShardMatchState {
            rows: state.rows.iter().map(|row| row.to_byte()).collect(),
            tables: (0..self.tables.len()).map(get_evidence).collect(),
            example_id: state.example_id.clone(),
            variant_count: state.variant_count,
            unusable_variant_count: state.unusable_variant_count,
        }
    }

    /// Merges `shard` into `state`. A row keeps its best rank, as it does from block to block.
    pub fn merge_shard_state(
        &self,
        state: &mut MatchState,
        shard: &ShardMatchState,
    ) -> Result<(), ShardMergeError> {
        if shard.rows.len() != state.rows.len() || shard.tables.len() != self.tables.len() {
            return Err(ShardMergeError::Corrupt);
        }
        for ((merged, &byte), global_row) in state.rows.iter_mut().zip(&shard.rows).zip(0..) {
            let added = RowState::from_byte(byte).ok_or(ShardMergeError::Corrupt)?;
            if added.is_invalidated_by(*merged) || merged.is_invalidated_by(added) {
                let (table, row) = self.row_index.locate_row(global_row);
                return Err(ShardMergeError::OverlappingRow { table, row: row as usize });
            }
            if added.best_rank <= merged.best_rank {
                merged.is_tied = added.is_tied || (merged.is_tied && added.best_rank == merged.best_rank);
                merged.best_rank = added.best_rank;
            }
            merged.is_duplicate |= added.is_duplicate;
            merged.is_scored_in_shard |= added.is_scored_in_shard;
        }
        for (table, evidence) in shard.tables.iter().enumerate() {
            self.build_check.add_counts(table, evidence.build_counts);
            self.swap_checks[table].add_sums(evidence.swap_sums);
        }
        if state.example_id.is_none() {
            state.example_id.clone_from(&shard.example_id);
        }
        Ok(())
    }
}

impl MatchState {
    /// Whether any row matches a variant that no shard has scored.
    pub fn has_unscored_matches(&self) -> bool {
        self.rows.iter().any(RowState::is_unscored_match)
    }

    /// Marks the rows of [`Self::has_unscored_matches`] as excluded.
    pub fn exclude_unscored_matches(&mut self) {
        for row in self.rows.iter_mut().filter(|row| row.is_unscored_match()) {
            row.best_rank = MatchRank::EXCLUDED;
        }
    }
}
