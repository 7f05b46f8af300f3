//! Greedy clumping.
//!
//! ```text
//! for each variant, by ascending p:
//!     if it is unassigned, it is an index variant, and takes each unassigned neighbor with r2 > threshold
//! ```
//!
//! That order has no locality, and reads every row from memory many times. But a variant is known to be an index
//! variant as soon as no neighbor with a smaller p is pending. So threads sweep ranges of the genome by position,
//! resolving such neighbors first, and rows stay in cache. A member goes to the index variant with the smallest p
//! that claims it, so the result is exactly that of the sequential algorithm.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};

use rayon::prelude::*;

use super::ClumpingOptions;
use crate::base::parallel::BufferPool;
use crate::compute::ld::{R2Calculator, SortedVariants};
use crate::compute::panel::Panel;
use crate::{Context, Result};

/// A thread takes adjacent tasks until it must steal, so its rows stay in cache.
const VARIANTS_PER_TASK: usize = 128;
const UNASSIGNED: u32 = u32::MAX;

/// An index variant and its members, as indices into the list that was clumped.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Clump {
    /// The index variant.
    pub index: usize,
    /// The other members, by position.
    pub members: Vec<usize>,
}

/// Clumps `variants` of `panel`, which have the log p-values `ln_p`. Ties keep the order of `variants`.
/// Returns the clumps by ascending p.
pub fn clump_variants(
    panel: &Panel,
    variants: &[u32],
    ln_p: &[f64],
    options: &ClumpingOptions,
    context: &Context<'_>,
) -> Result<Vec<Clump>> {
    let count = variants.len();
    let sorted = SortedVariants::new(panel, variants, options.kilobases, options.r2_method, context);
    // Adding 0 makes -0 and 0 compare equal.
    let mut by_p: Vec<(f64, usize)> = ln_p.iter().map(|ln_p| ln_p + 0.0).zip(0..).collect();
    by_p.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let mut input_ranks = vec![0; count];
    for (rank, &(_, input_index)) in (0..).zip(&by_p) {
        input_ranks[input_index] = rank;
    }
    let sweep = ClumpSweep {
        sorted: &sorted,
        ranks: (0..count).map(|index| input_ranks[sorted.get_input_index(index)]).collect(),
        owner_ranks: (0..count).map(|_| AtomicU32::new(UNASSIGNED)).collect(),
        eligible_count: by_p.partition_point(|&(ln_p, _)| ln_p <= libm::log(options.max_p)) as u32,
        r2_threshold: options.r2,
    };

    let calculators = BufferPool::default();
    let on_progress = context.create_stage_callback("clumping", count);
    (0..count).into_par_iter().step_by(VARIANTS_PER_TASK).with_max_len(1).try_for_each(|start| {
        let end = count.min(start + VARIANTS_PER_TASK);
        calculators
            .with_buffer(|calculator| (start..end).try_for_each(|i| sweep.assign_variant(i, calculator)))?;
        on_progress(end - start)
    })?;

    let mut members_by_rank = vec![None::<Vec<usize>>; count];
    for (index, owner_rank) in sweep.owner_ranks.into_iter().map(AtomicU32::into_inner).enumerate() {
        if owner_rank != UNASSIGNED {
            let members = members_by_rank[owner_rank as usize].get_or_insert_default();
            if owner_rank != sweep.ranks[index] {
                members.push(sorted.get_input_index(index));
            }
        }
    }
    let clumps = by_p.into_iter().zip(members_by_rank);
    Ok(clumps.filter_map(|((_, index), members)| Some(Clump { index, members: members? })).collect())
}

/// The shared state of the sweep. Variants are numbered by their index in `sorted`.
struct ClumpSweep<'a> {
    sorted: &'a SortedVariants<'a>,
    /// Each variant's rank by p-value.
    ranks: Vec<u32>,
    /// The lowest rank among the index variants that have claimed each variant. An index variant stores its own
    /// rank after it has claimed its members.
    owner_ranks: Vec<AtomicU32>,
    /// The number of variants that pass `max_p`.
    eligible_count: u32,
    r2_threshold: f64,
}

impl ClumpSweep<'_> {
    fn is_pending(&self, index: usize) -> bool {
        self.ranks[index] < self.eligible_count && self.owner_ranks[index].load(Acquire) == UNASSIGNED
    }

    /// Resolves `start`, after the pending variants that it depends on. Threads on adjacent ranges may both
    /// process one index variant, which is harmless because claims are idempotent.
    fn assign_variant(&self, start: usize, calculator: &mut R2Calculator) -> Result<()> {
        let Self { sorted, ref ranks, ref owner_ranks, r2_threshold, .. } = *self;
        let mut stack = Vec::from_iter(self.is_pending(start).then_some(start));
        while let Some(&index) = stack.last() {
            let rank = ranks[index];
            let window = sorted.find_window(index);
            let blockers =
                window.clone().filter(|&neighbor| ranks[neighbor] < rank && self.is_pending(neighbor));
            let blocker = blockers.min_by_key(|&neighbor| ranks[neighbor]);
            // This load follows those of the neighbors, so it observes all their claims.
            if !self.is_pending(index) {
                stack.pop();
            } else if let Some(blocker) = blocker {
                stack.push(blocker);
            } else {
                calculator.set_anchor(sorted, index)?;
                for neighbor in window.filter(|&i| ranks[i] > rank && owner_ranks[i].load(Acquire) > rank) {
                    if calculator.compute_r2(sorted, neighbor, r2_threshold)? > r2_threshold {
                        owner_ranks[neighbor].fetch_min(rank, Release);
                    }
                }
                owner_ranks[index].store(rank, Release);
            }
        }
        Ok(())
    }
}
