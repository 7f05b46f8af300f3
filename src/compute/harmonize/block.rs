//! Matches one block: finds each variant's candidate rows in parallel, then keeps each row's best candidate.

use std::ops::Range;

use rayon::prelude::*;

use super::allele_codes::has_code_3_or_4;
use super::rank::Candidate;
use super::row_index::get_coordinate_space;
use super::{Ambiguous, Match, MatchState, MatchableTable, Matcher};
use crate::Result;
use crate::base::variant::{Chrom, Variant};
use crate::io::genotype::GenotypeBlock;

const VARIANTS_PER_TASK: usize = 1 << 11;

/// The result of one task.
#[derive(Default)]
struct ChunkCandidates {
    candidates: Vec<Candidate>,
    chromosomes: Vec<Chrom>,
    unusable_count: u64,
    has_code_3_or_4: bool,
}

impl<T: MatchableTable> Matcher<'_, T> {
    /// Returns each table's matches in `block`, in variant order.
    pub(super) fn match_block(
        &self,
        block: &GenotypeBlock,
        state: &mut MatchState,
    ) -> Result<Vec<Vec<Match>>> {
        let variant_count = block.variants.len();
        let starts = (0..variant_count).into_par_iter().step_by(VARIANTS_PER_TASK);
        let chunks: Vec<ChunkCandidates> = starts
            .map(|start| start..variant_count.min(start + VARIANTS_PER_TASK))
            .map(|indices| self.find_candidates(block, indices, !state.is_final))
            .collect::<Result<_>>()?;

        state.variant_count += variant_count as u64 + block.skipped.variant_count;
        state.autosome_count = state.autosome_count.max(block.variants.autosome_count());
        state.chromosomes.extend(&block.skipped.chromosomes);
        if state.example_id.is_none() && variant_count > 0 {
            state.example_id = Some(block.variants.get(0).id.to_vec());
        }
        for chunk in &chunks {
            state.add_chunk(chunk);
        }

        let mut matches = vec![Vec::new(); self.tables.len()];
        if let [table_matches] = &mut matches[..] {
            table_matches.reserve(chunks.iter().map(|chunk| chunk.candidates.len()).sum());
        }
        for candidate in chunks.iter().flat_map(|chunk| &chunk.candidates) {
            let Candidate { variant, global_row, rank, effect_is_counted, .. } = *candidate;
            let row_state = &mut state.rows[global_row as usize];
            if rank == row_state.best_rank && rank.is_match() && !row_state.is_tied {
                row_state.is_used = true;
                let (table, row) = self.row_index.locate_row(global_row);
                matches[table].push(Match { variant, row, effect_is_counted });
            }
        }
        self.remove_duplicates(&mut matches, &block.variants, state);
        Ok(matches)
    }

    fn find_candidates(
        &self,
        block: &GenotypeBlock,
        indices: Range<usize>,
        is_first_pass: bool,
    ) -> Result<ChunkCandidates> {
        let mut chunk = ChunkCandidates::default();
        chunk.candidates.reserve(indices.len());
        let mut result = Ok(());
        let autosome_count = block.variants.autosome_count();
        let rank_needs_genotypes = self.ambiguous == Ambiguous::Freq || self.filter.limits.is_any_set();
        self.row_index.prefetch_buckets(indices.clone().map(|index| block.variants.get(index)));
        for index in indices {
            let variant = block.variants.get(index);
            if chunk.chromosomes.last() != Some(&variant.chrom) {
                chunk.chromosomes.push(variant.chrom);
            }
            if !variant.is_usable() && variant.counted_allele != Variant::FAILED_FILTER {
                chunk.unusable_count += 1;
                continue;
            }
            chunk.has_code_3_or_4 |= has_code_3_or_4(&variant);
            self.build_check.observe_variant(&variant);
            // Variants of other shards are ranked too where possible, since they may outrank this shard's.
            let is_in_shard = self.is_in_shard(&variant);
            if !is_in_shard && rank_needs_genotypes {
                continue;
            }
            self.row_index.for_each_row(&variant, |row| {
                if autosome_count > 0
                    && row.by_position
                    && get_coordinate_space(row.get_chrom(autosome_count))
                        != get_coordinate_space(variant.chrom)
                {
                    return;
                }
                let candidate =
                    self.rank_candidate(&row, &variant, block, index).and_then(|mut candidate| {
                        if is_first_pass && is_in_shard && candidate.rank.is_match() {
                            self.compare_frequencies(&row, &mut candidate, block)?;
                        }
                        Ok(candidate)
                    });
                match candidate {
                    Ok(candidate) => chunk.candidates.push(candidate),
                    Err(error) => result = Err(error),
                }
            });
        }
        result.map(|()| chunk)
    }
}

impl MatchState {
    /// Adds the counts of `chunk` and, unless the ranks are final, updates each row's best rank.
    fn add_chunk(&mut self, chunk: &ChunkCandidates) {
        self.unusable_variant_count += chunk.unusable_count;
        self.has_code_3_or_4 |= chunk.has_code_3_or_4;
        self.chromosomes.extend(&chunk.chromosomes);
        if self.is_final {
            return;
        }
        for candidate in &chunk.candidates {
            let row_state = &mut self.rows[candidate.global_row as usize];
            if candidate.rank <= row_state.best_rank {
                self.needs_second_pass |= row_state.is_used;
                row_state.frequency_check = candidate.frequency_check;
                row_state.is_tied = candidate.rank == row_state.best_rank;
                row_state.best_rank = candidate.rank;
            }
        }
    }
}
