//! One Gibbs sweep over effects with a point-normal prior (Vilhjálmsson et al. 2015).
//!
//! ```text
//! for each variant j, with sample size n and residual r = marginal[j] - sum over k != j of R[j][k] x effect[k]:
//!     inflation = 1 + n x variance;  mean = r x (1 - 1 / inflation)
//!     odds = causal_fraction / (1 - causal_fraction) x exp(n x r x mean / 2) / sqrt(inflation)
//!     effect[j] = if uniform() < odds / (1 + odds) { normal(mean, variance / inflation) } else { 0 }
//! ```
//!
//! Residuals are updated incrementally, so a row of R is read only when its effect changes. Most effects are 0 and
//! remain 0, which is decided for a block of sixteen variants at once, without an exponential: the uniform variate
//! is a hash of the variant's index, its bit pattern is a lower bound on its logarithm, and a linear function of n
//! x r² is an upper bound on the log odds. The few variants that pass this filter are sampled exactly, in order.
//!
//! All arithmetic is unfused f32, so the result is the same on every level.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{dispatch, f32x16, i32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use rand::RngExt;
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::band::{BandBlock, CORRELATION_SCALE, widen_entries};
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::LANES;
use crate::numeric::kernel::simd::ROUNDING_BIAS_F32;

/// One value per variant of a block.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct BlockValues(pub [f32; LANES]);

/// The data that all chains share.
pub struct SamplerInput<'a> {
    /// The LD matrix.
    pub band: &'a [BandBlock],
    /// The standardized marginal effects from the GWAS.
    pub marginal_effects: Vec<BlockValues>,
    /// The GWAS sample sizes. A variant with a sample size of 0 never has an effect.
    pub sample_sizes: Vec<BlockValues>,
    /// The minimum and the maximum of the nonzero sample sizes.
    pub sample_size_range: [f64; 2],
    /// The factor applied to the correlations.
    pub ld_shrinkage: f64,
    /// Whether an effect must pass through 0 to change its sign.
    pub keeps_signs: bool,
}

/// The state of one Markov chain.
pub struct ChainState {
    effects: Vec<BlockValues>,
    residuals: Vec<BlockValues>,
    pub rng: Xoshiro256PlusPlus,
    /// The number of nonzero effects.
    pub causal_count: usize,
    /// The sum of the squared effects.
    pub sum_of_squares: f64,
    /// The phenotypic variance that the effects explain.
    pub explained_variance: f64,
}

struct Posterior {
    /// The probability that the effect is nonzero. The other fields are conditional on that.
    probability: f32,
    mean: f32,
    variance: f32,
}

/// The prior of one sweep, and the hash keys of its uniform variates.
#[derive(Clone, Copy, Debug, Default)]
pub struct SweepParameters {
    odds_against: f32,
    variance: f32,
    /// `intercept + slope x n x r²` is an upper bound on every variant's base-2 log odds.
    intercept: f32,
    slope: f32,
    keys: [u32; 2],
}

impl SweepParameters {
    /// Under the prior, an effect is nonzero with probability `causal_fraction`, and then has `variance`.
    pub fn new(
        input: &SamplerInput<'_>,
        causal_fraction: f64,
        variance: f64,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Self {
        const ROUNDING_MARGIN: f64 = 0.01;
        let [min_inflation, max_inflation] = input.sample_size_range.map(|n| 1.0 + n * variance);
        let max_odds = causal_fraction / (1.0 - causal_fraction) / min_inflation.sqrt();
        Self {
            odds_against: ((1.0 - causal_fraction) / causal_fraction) as f32,
            variance: variance as f32,
            intercept: (libm::log2(max_odds) + ROUNDING_MARGIN) as f32,
            slope: (0.5 * std::f64::consts::LOG2_E * (1.0 - 1.0 / max_inflation)) as f32,
            keys: rng.random(),
        }
    }

    #[inline(always)]
    fn compute_posterior(&self, n: f32, residual: f32) -> Posterior {
        let inflation = 1.0 + n * self.variance;
        let variance = self.variance / inflation;
        let mean = n * variance * residual;
        let odds_against =
            self.odds_against * inflation.sqrt() * compute_negative_exp(0.5 * n * residual * mean);
        Posterior { probability: 1.0 / (1.0 + odds_against), mean, variance }
    }

    /// A uniform variate in (0, 1] for each variant of a block.
    #[inline(always)]
    fn generate_uniforms<S: Simd>(&self, simd: S, block_index: usize) -> f32x16<S> {
        let first_counter = ((block_index * LANES) as u32).wrapping_add(self.keys[0]);
        let mut bits = u32x16::from_fn(simd, |lane| lane as u32) + first_counter;
        bits = (bits ^ (bits >> 16)) * 0x7feb_352d;
        bits = (bits ^ (bits >> 15) ^ self.keys[1]) * 0x846c_a68b;
        let integers: i32x16<S> = (bits >> 1).bitcast();
        (integers.to_float::<f32x16<S>>() + 0.5) * (1.0 / (1u32 << 31) as f32)
    }
}

/// Approximates `exp(-min(x, 60))` with a relative error below 1e-5.
#[inline(always)]
fn compute_negative_exp(x: f32) -> f32 {
    let x = if x < 60.0 { x } else { 60.0 };
    let biased_exponent = x * std::f32::consts::LOG2_E + ROUNDING_BIAS_F32;
    let r = (biased_exponent - ROUNDING_BIAS_F32) * std::f32::consts::LN_2 - x;
    let series = 1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    f32::from_bits(series.to_bits().wrapping_sub(biased_exponent.to_bits() << 23))
}

impl ChainState {
    /// Creates a chain in which every effect is 0.
    pub fn new(input: &SamplerInput<'_>, rng: Xoshiro256PlusPlus) -> Self {
        let effects = vec![BlockValues::default(); input.band.len()];
        let residuals = input.marginal_effects.clone();
        Self { effects, residuals, rng, causal_count: 0, sum_of_squares: 0.0, explained_variance: 0.0 }
    }

    /// Resamples the effects of `blocks`, and adds each posterior mean, which varies less than a draw, to `sums`.
    ///
    /// The mean is computed at the time of the draw. After the sweep, an effect that `keeps_signs` reset to 0
    /// would be attributed to every variant in LD with it.
    pub fn sample_effects(
        &mut self,
        level: SimdLevel,
        input: &SamplerInput<'_>,
        sweep: &SweepParameters,
        blocks: Range<usize>,
        sums: Option<&mut [BlockValues]>,
    ) {
        dispatch!(level.simd, simd => sample_effects_simd(simd, self, input, sweep, blocks, sums));
    }

    /// Returns whether `keeps_signs` reset the effect to 0.
    #[inline(always)]
    fn draw_effect<S: Simd>(
        &mut self,
        simd: S,
        input: &SamplerInput<'_>,
        sweep: &SweepParameters,
        block_index: usize,
        lane: usize,
        uniform: f32,
    ) -> bool {
        let sample_size = input.sample_sizes[block_index].0[lane];
        let residual = self.residuals[block_index].0[lane];
        let old = self.effects[block_index].0[lane];
        let mut new = 0.0;
        let Posterior { probability, mean, variance } = sweep.compute_posterior(sample_size, residual);
        if uniform <= probability && sample_size > 0.0 {
            new = mean + variance.sqrt() * self.rng.sample::<f32, _>(StandardNormal);
        }
        let is_sign_flip = input.keeps_signs && new * old < 0.0;
        if is_sign_flip {
            new = 0.0;
        }
        if new == old {
            return false;
        }
        self.effects[block_index].0[lane] = new;
        let block = &input.band[block_index];
        let step = (new - old) * (input.ld_shrinkage / CORRELATION_SCALE) as f32;
        let residuals = &mut self.residuals[block.column_blocks.clone()];
        for (residuals, entries) in residuals.iter_mut().zip(block.get_row(lane)) {
            let change = widen_entries(simd, entries).to_float::<f32x16<S>>() * step;
            (f32x16::load_array_ref(simd, &residuals.0) - change).store_array(&mut residuals.0);
        }

        self.causal_count = self.causal_count + usize::from(new != 0.0) - usize::from(old != 0.0);
        let ld_contribution = f64::from(input.marginal_effects[block_index].0[lane] - residual);
        let old = f64::from(old);
        let new = f64::from(new);
        self.sum_of_squares += new * new - old * old;
        self.explained_variance += (new - old) * (2.0 * ld_contribution + new + old);
        is_sign_flip
    }
}

#[simd]
fn sample_effects_simd<S: Simd>(
    simd: S,
    state: &mut ChainState,
    input: &SamplerInput<'_>,
    sweep: &SweepParameters,
    blocks: Range<usize>,
    mut sums: Option<&mut [BlockValues]>,
) {
    let lanes = u32x16::from_fn(simd, |lane| lane as u32);
    for block_index in blocks {
        let uniforms = sweep.generate_uniforms(simd, block_index);
        let bits: i32x16<S> = uniforms.bitcast();
        let thresholds = bits.to_float::<f32x16<S>>() * (1.0 / (1 << 23) as f32) - (127.0 + sweep.intercept);
        let slopes = f32x16::load_array_ref(simd, &input.sample_sizes[block_index].0) * sweep.slope;
        let is_causal = f32x16::load_array_ref(simd, &state.effects[block_index].0).simd_ne(0.0);
        let mut remaining_lanes = u64::MAX;
        let mut residuals = f32x16::load_array_ref(simd, &state.residuals[block_index].0);
        let mut draw_residuals = residuals;
        loop {
            let may_be_drawn = (slopes * residuals * residuals).simd_gt(thresholds);
            let candidates = (may_be_drawn | is_causal).to_bitmask() & remaining_lanes;
            if candidates == 0 {
                break;
            }
            let lane = candidates.trailing_zeros() as usize % LANES;
            if state.draw_effect(simd, input, sweep, block_index, lane, uniforms.as_array()[lane]) {
                draw_residuals = lanes.simd_eq(lane as u32).select(f32x16::splat(simd, 0.0), draw_residuals);
            }
            residuals = f32x16::load_array_ref(simd, &state.residuals[block_index].0);
            draw_residuals = lanes.simd_gt(lane as u32).select(residuals, draw_residuals);
            remaining_lanes = u64::MAX << (lane + 1);
        }
        if let Some(sums) = &mut sums {
            let sample_sizes = input.sample_sizes[block_index].0;
            let mut totals = sums[block_index].0;
            for lane in 0..LANES {
                let posterior = sweep.compute_posterior(sample_sizes[lane], draw_residuals.as_array()[lane]);
                totals[lane] += posterior.probability * posterior.mean;
            }
            sums[block_index].0 = totals;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compute_negative_exp_matches_exp() {
        for x in (0..6000).map(|step| step as f32 / 100.0) {
            assert!((f64::from(compute_negative_exp(x)) * f64::from(x).exp() - 1.0).abs() < 1e-5, "{x}");
        }
    }
}
