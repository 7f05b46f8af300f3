//! The interface between the planning of a pass and the processor that executes it.

use super::group::ScoreGroup;
use super::missing::MissingCalls;
use super::plan::Plan;
use super::ploidy::{HaploidX, SexSubset};
use crate::Result;
use crate::base::simd_level::SimdLevel;

/// One pass over the genotypes.
#[derive(Clone, Debug)]
pub struct Pass<'a> {
    /// The scores whose totals the pass computes.
    pub groups: Vec<ScoreGroup>,
    /// The indices of the scores of all passes.
    pub all_scores: &'a [usize],
    /// Whether the pass counts each sample's missing calls, over the variants of `all_scores`.
    pub counts_missing_calls: bool,
    /// The number of samples in a row.
    pub sample_count: usize,
    /// The dosage coding of haploid calls on X.
    pub haploid_x: HaploidX,
    /// The instruction set of the host's kernels.
    pub level: SimdLevel,
}

/// The parameters of [`ScoreBackend::accumulate_block`].
#[derive(Clone, Copy)]
pub struct BlockOptions<'a> {
    /// Seeds stochastic rounding. It must be unique per block within a pass.
    pub rounding_seed: u64,
    /// Whether the rows of the pass are larger than the page cache.
    pub exceeds_page_cache: bool,
    /// Receives the fraction of the block that has been started. An error from it aborts the call.
    pub on_progress: &'a (dyn Fn(f64) -> Result<()> + Sync),
}

/// The result of one score.
pub struct ScoreValues {
    /// The score's index among all scores.
    pub score: usize,
    /// Its value for each sample.
    pub values: Vec<f64>,
}

/// The totals of one [`Pass`], which start at zero.
pub trait ScoreBackend<P: Plan>: Send {
    /// Adds the terms of `plan` to the totals. The work may still be running on return.
    fn accumulate_block(&mut self, plan: &P, options: BlockOptions<'_>) -> Result<()>;

    /// The missing calls counted since the last call.
    fn take_missing_calls(&mut self) -> MissingCalls;

    /// Whether any variant was summed for `subset`.
    fn has_totals(&self, subset: SexSubset) -> bool;

    /// Converts the totals to scores, in the order of the groups. If `is_last_use`, they may be freed meanwhile.
    fn read_totals(&mut self, is_male: &[bool], is_last_use: bool) -> Result<Vec<ScoreValues>>;
}
