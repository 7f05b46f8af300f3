//! The contribution of each variant of a batch to each score of a group.

use super::batch::VariantBatch;
use super::totals::Totals;
use crate::Result;
use crate::compute::engine::group::ScoreLane;
use crate::compute::engine::plan::{Effect, Plan};
use crate::compute::engine::scale::{FixedPointScale, compute_dither};
use crate::numeric::kernel::count::RowSummary;
use crate::numeric::kernel::score::residual_sums::{ResidualWeights, WeightLine};
use crate::numeric::kernel::{CodeTable, LANES, Residuals};

/// In every method, `index` is a variant's index in the batch.
pub struct WeightTables<'a> {
    /// Ordered by variant, then by lane.
    effects: &'a mut [Effect],
    variants: &'a [u32],
    pub totals: &'a Totals,
    pub lanes: &'a [ScoreLane],
    pub scales: [FixedPointScale; LANES],
    rounding_seed: u64,
}

impl<'a> WeightTables<'a> {
    /// Collects the terms of `batch` for the group `totals` in `effects`, and chooses each lane's scale.
    pub fn new(
        plan: &impl Plan,
        batch: &VariantBatch<'a>,
        totals: &'a Totals,
        effects: &'a mut Vec<Effect>,
    ) -> Self {
        let VariantBatch { variants, ploidy_group, rounding_seed, .. } = *batch;
        let lanes = &totals.lanes[..];
        effects.clear();
        effects.resize(variants.len() * lanes.len(), Effect::default());
        let variant_range = variants[0]..variants[variants.len() - 1] + 1;
        let mut scales = [FixedPointScale::default(); LANES];
        for (lane, &ScoreLane { score, unit_exponent }) in lanes.iter().enumerate() {
            let mut index = 0;
            let [mut min_sum, mut max_sum] = [0.0; 2];
            plan.for_each_term(score, variant_range.clone(), |term| {
                while variants[index] < term.variant {
                    index += 1;
                }
                let values = effects[index * lanes.len() + lane].add_term(&term, ploidy_group.is_haploid);
                // An imputed value is zero or a mean of `values`, so it is within these bounds.
                min_sum += values.iter().fold(0.0, |min, &value| if value < min { value } else { min });
                max_sum += values.iter().fold(0.0, |max, &value| if value > max { value } else { max });
            });
            scales[lane] = FixedPointScale::new(min_sum, max_sum, unit_exponent);
        }
        Self { effects, variants, totals, lanes, scales, rounding_seed }
    }

    /// Imputes the variant's missing calls from `summary`, in the lanes that use the mean.
    #[inline]
    pub fn impute_means(&mut self, plan: &impl Plan, index: usize, summary: &RowSummary) -> Result<()> {
        for (effect, lane) in self.effects[index * self.lanes.len()..].iter_mut().zip(self.lanes) {
            effect.impute_mean(plan, lane.score, self.variants[index], summary)?;
        }
        Ok(())
    }

    /// The variant's effect in each lane.
    pub fn get_effects(&self, index: usize) -> &[Effect] {
        &self.effects[index * self.lanes.len()..][..self.lanes.len()]
    }

    /// Whether the variant's effect is linear in the dosage in every lane, as a residual's weight requires.
    pub fn is_additive(&self, index: usize) -> bool {
        self.get_effects(index).iter().all(|&Effect([two, _, one, zero])| two - one == one - zero)
    }

    /// The weights of the residuals `rows`, each of which comes with its variant's index.
    pub fn build_residual_weights(&self, rows: &[(usize, &Residuals)]) -> Box<ResidualWeights> {
        // No variant has this index, so the dither is independent of all variants' dithers.
        let dither = compute_dither(self.rounding_seed, self.variants[0] | 1 << 31);
        let mut weights = Box::new(ResidualWeights { lines: [WeightLine::default(); _], dither });
        for (line, &(index, residuals)) in weights.lines.iter_mut().zip(rows) {
            let lanes = self.get_effects(index).iter().zip(&self.scales);
            for (weight, (&Effect([_, _, one, zero]), scale)) in line.0.iter_mut().zip(lanes) {
                *weight = (one - zero) / scale.step_size() / f64::from(residuals.denominator());
            }
        }
        weights
    }

    /// The variant's effect in `lane`, in fixed point.
    #[inline]
    pub fn build_table(&self, index: usize, lane: usize) -> CodeTable {
        let dither = compute_dither(self.rounding_seed, self.variants[index]);
        self.scales[lane].round_to_steps(self.effects[index * self.lanes.len() + lane].0, dither)
    }
}
