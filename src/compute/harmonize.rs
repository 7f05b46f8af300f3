//! Matches the rows of weights files and summary statistics to a cohort's variants.
//!
//! The rows are indexed, and the variants are streamed. Each row keeps the best rank that any variant has
//! given it, and is scored from that variant only, so the result does not depend on file order or block
//! boundaries.

mod absent;
mod allele_codes;
mod allele_swap;
mod alleles;
mod block;
mod build_check;
mod chromosomes;
mod diagnostics;
mod duplicates;
mod genome;
mod outcome;
mod rank;
mod row_index;
mod scan;
mod shard_state;
mod strand;

pub(crate) use alleles::is_strand_ambiguous;
pub(crate) use chromosomes::ChromosomeCounts;
pub use outcome::{ByOutcome, Outcome};
pub(crate) use shard_state::{ShardMatchState, ShardMergeError};
pub(crate) use strand::FrequencyCheck;

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use allele_swap::AlleleSwapCheck;
use build_check::BuildCheck;
use outcome::MatchRank;
use row_index::RowIndex;

use crate::base::variant::{Chrom, EffectAlleleRole, Variant, VariantRows};
use crate::io::genotype::VariantFilter;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Fault, Result};

/// The policy for a row whose alleles are A/T or C/G, and so are the same on both strands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Ambiguous {
    /// Match the row as written if the other rows establish the strand and no frequency contradicts it.
    #[default]
    Auto,
    /// Exclude the row.
    Drop,
    /// Match the row as written.
    Keep,
    /// Choose the strand by allele frequency, and exclude the row if either frequency is 0.4 to 0.6.
    Freq,
}

/// A row and the variant that it is scored from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    /// The variant's index in its block.
    pub variant: u32,
    /// The row's index in its table.
    pub row: u32,
    /// Whether the effect allele is the counted allele. Otherwise it is the other allele of two.
    pub effect_is_counted: bool,
}

/// Converts the frequency of the counted allele to that of the effect allele, or the reverse.
#[inline]
fn orient_frequency(frequency: f64, effect_is_counted: bool) -> f64 {
    if effect_is_counted { frequency } else { 1.0 - frequency }
}

impl Match {
    /// Converts the frequency of the counted allele to that of the effect allele, or the reverse.
    #[inline]
    pub fn orient_frequency(self, frequency: f64) -> f64 {
        orient_frequency(frequency, self.effect_is_counted)
    }

    /// Converts an effect size per counted allele to one per effect allele, or the reverse.
    #[inline]
    pub fn orient_effect(self, effect: f64) -> f64 {
        if self.effect_is_counted { effect } else { -effect }
    }

    /// Pairs the match with a weight per effect allele.
    #[inline]
    pub fn with_weight(self, weight: f64) -> WeightedMatch {
        WeightedMatch { variant_match: self, weight }
    }
}

/// One term of a score.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WeightedMatch {
    /// The variant, the row and the effect allele.
    pub variant_match: Match,
    /// The weight per effect allele.
    pub weight: f64,
}

/// The relation between two rows of one table that match the same variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DuplicateKind {
    /// Both rows apply.
    Distinct,
    /// The second row repeats the first, and is dropped.
    Repeat,
    /// The rows contradict each other, and both are dropped.
    Conflict,
}

/// A table whose rows can be matched to variants.
pub(crate) trait MatchableTable: Sync {
    fn rows(&self) -> &VariantRows;

    /// Compares two rows that match one variant. `first` is the earlier row.
    fn classify_duplicate(&self, first: Match, second: Match) -> DuplicateKind;
}

/// The row index and the matching options, which all threads share.
///
/// A row's index among the rows of all tables is its *global row*.
pub(crate) struct Matcher<'a, T> {
    tables: &'a [T],
    row_index: RowIndex<'a>,
    build_check: BuildCheck<'a>,
    /// One for each table.
    swap_checks: Vec<AlleleSwapCheck>,
    /// Each global row's role according to the reference genome, if one is specified.
    genome_roles: OnceLock<Vec<Option<EffectAlleleRole>>>,
    /// Whether each table codes bases as 1 to 4.
    uses_base_codes: Vec<OnceLock<bool>>,
    /// Whether a match has read a variant's digits as bases.
    has_decoded_variant: AtomicBool,
    filter: &'a VariantFilter,
    ambiguous: Ambiguous,
    counter: GenotypeCounter,
}

#[derive(Clone, Copy, Default)]
struct RowState {
    best_rank: MatchRank,
    /// Whether several variants have `best_rank`.
    is_tied: bool,
    /// Whether a block has returned a match of the row.
    is_used: bool,
    is_duplicate: bool,
    is_scored_in_shard: bool,
    frequency_check: FrequencyCheck,
}

/// The result of matching the blocks read so far.
#[derive(Default)]
pub(crate) struct MatchState {
    /// Indexed by global row.
    rows: Vec<RowState>,
    /// Whether an earlier pass has determined every rank.
    is_final: bool,
    /// Whether a later block has tied or outranked a match that was already returned.
    needs_second_pass: bool,
    /// Whether any variant has the allele 3 or 4.
    has_code_3_or_4: bool,
    /// The first variant's ID, which messages show as an example of the cohort's ID style.
    example_id: Option<Vec<u8>>,
    /// The cohort's number of autosomes, or 0 if it is numbered as human.
    autosome_count: u8,
    pub chromosomes: BTreeSet<Chrom>,
    pub variant_count: u64,
    /// The number of variants with a negative position or two equal alleles.
    pub unusable_variant_count: u64,
}

impl<'a, T: MatchableTable> Matcher<'a, T> {
    /// Indexes the rows of `tables`. `counter` computes the cohort's allele frequencies.
    pub fn new(
        tables: &'a [T],
        filter: &'a VariantFilter,
        ambiguous: Ambiguous,
        counter: GenotypeCounter,
    ) -> Result<Self> {
        let table_rows: Vec<&VariantRows> = tables.iter().map(T::rows).collect();
        let row_count: usize = table_rows.iter().map(|rows| rows.len()).sum();
        if row_count >= u32::MAX as usize {
            let problem = format!("the tables have {row_count} rows, and the limit is {}", u32::MAX - 1);
            return Err(Fault::new(problem, "Use fewer files in one run").into());
        }
        Ok(Self {
            tables,
            build_check: BuildCheck::new(&table_rows),
            swap_checks: table_rows
                .iter()
                .map(|rows| AlleleSwapCheck::new(rows.len(), tables.len()))
                .collect(),
            row_index: RowIndex::new(table_rows),
            genome_roles: OnceLock::new(),
            uses_base_codes: vec![OnceLock::new(); tables.len()],
            has_decoded_variant: AtomicBool::new(false),
            filter,
            ambiguous,
            counter,
        })
    }

    /// Creates a state in which no row is matched.
    pub fn create_state(&self) -> MatchState {
        MatchState { rows: vec![RowState::default(); self.row_index.len()], ..MatchState::default() }
    }

    /// Whether `variant` belongs to this run's shard. An unsharded run has every variant.
    #[inline]
    pub fn is_in_shard(&self, variant: &Variant<'_>) -> bool {
        self.filter.shard_selection.as_ref().is_none_or(|shard| shard.contains(variant.chrom, variant.pos))
    }

    #[inline]
    pub fn get_global_row(&self, table: usize, row: usize) -> usize {
        self.row_index.get_table_range(table).start + row
    }

    /// The outcome of each row of `table`, once every block is matched.
    pub fn compute_outcomes(&self, table: usize, state: &MatchState) -> Vec<Outcome> {
        let rows = self.tables[table].rows();
        let get_outcome = |(row, row_state): (usize, &RowState)| match row_state.best_rank.to_outcome() {
            _ if !rows.is_scorable(row) => Outcome::Unscorable,
            outcome if outcome.is_matched() && row_state.is_tied => Outcome::SeveralRecords,
            _ if row_state.is_duplicate => Outcome::Duplicate,
            outcome => outcome,
        };
        state.rows[self.row_index.get_table_range(table)].iter().enumerate().map(get_outcome).collect()
    }
}
