//! Runs chains of the Gibbs sampler in parallel.
//!
//! Each chain has its own random stream, so its result does not depend on the thread count or the other chains.
//! The chains of one thread process each range of the genome in turn, so that its correlations stay in cache.

use rand::SeedableRng;
use rand_distr::{Beta, Distribution};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::sumstats_qc::StandardizedEffect;
use super::{Ldpred, MIN_HERITABILITY};
use crate::numeric::kernel::LANES;
use crate::numeric::kernel::ld::gibbs::{BlockValues, ChainState, SamplerInput, SweepParameters};
use crate::{Context, Fault, Result, SimdLevel};

const MIN_CAUSAL_FRACTION: f64 = 1e-5;
/// The bytes of correlations in one range, which fit the L2 cache.
const RANGE_BYTES: u64 = 1 << 18;

#[derive(Clone, Copy)]
pub struct SamplerOptions {
    burn_in_sweeps: usize,
    recorded_sweeps: usize,
    /// Whether the causal fraction and the heritability are resampled after each sweep. Such a chain can
    /// diverge, so its effects may change sign only by passing through 0.
    updates_hyperparameters: bool,
}

impl SamplerOptions {
    pub const GRID: Self = Self { burn_in_sweeps: 50, recorded_sweeps: 100, updates_hyperparameters: false };
    pub const AUTO: Self = Self { burn_in_sweeps: 500, recorded_sweeps: 200, updates_hyperparameters: true };
}

/// A chain's means over its recorded sweeps.
#[derive(Default)]
pub struct PosteriorMeans {
    pub causal_fraction: f64,
    pub heritability: f64,
    sums: Vec<BlockValues>,
    sweep_count: usize,
}

impl PosteriorMeans {
    /// The standardized effects, by matrix index.
    pub fn compute_effects(&self) -> Vec<f64> {
        self.sums.iter().flat_map(|sums| sums.0).map(|sum| f64::from(sum) / self.sweep_count as f64).collect()
    }
}

struct Chain {
    index: usize,
    state: ChainState,
    causal_fraction: f64,
    heritability: f64,
    sweep: SweepParameters,
    means: PosteriorMeans,
}

impl Ldpred<'_> {
    /// Runs one chain from each of the causal `fractions`. A chain that diverges gives `None`.
    pub(super) fn run_chains(
        &self,
        fractions: &[f64],
        options: SamplerOptions,
        shrink: f64,
        context: &Context<'_>,
    ) -> Result<Vec<Option<PosteriorMeans>>> {
        let chain_bytes = 3 * size_of::<f32>() * self.matrix.padded_len();
        let required_bytes = self.matrix.byte_count() + (chain_bytes * fractions.len()) as u64;
        if required_bytes > context.memory {
            let megabytes = required_bytes.div_ceil(1_000_000);
            let problem = format!("{} chains and the LD matrix need {megabytes} MB", fractions.len());
            return Err(Fault::new(problem, "Increase `memory`, or run fewer chains").into());
        }
        let input = self.build_sampler_input(options, shrink);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.options.seed);
        let thread_count = rayon::current_num_threads();
        let mut groups: Vec<Vec<Chain>> = (0..thread_count).map(|_| Vec::new()).collect();
        for (index, &causal_fraction) in fractions.iter().enumerate() {
            rng.jump();
            let sums = vec![BlockValues::default(); input.band.len()];
            groups[index % thread_count].push(Chain {
                index,
                state: ChainState::new(&input, rng.clone()),
                causal_fraction,
                heritability: self.heritability,
                sweep: SweepParameters::default(),
                means: PosteriorMeans { sums, sweep_count: options.recorded_sweeps, ..Default::default() },
            });
        }

        let sweep_count = options.burn_in_sweeps + options.recorded_sweeps;
        let on_progress = context.create_stage_callback("sampling", sweep_count * fractions.len());
        groups.par_iter_mut().with_max_len(1).try_for_each(|group| -> Result<()> {
            let chain_count = group.len();
            for sweep_index in 0..sweep_count {
                let is_recorded = sweep_index >= options.burn_in_sweeps;
                self.run_sweep(group, &input, is_recorded, context.level);
                group.retain(|chain| !self.has_diverged(chain.state.sum_of_squares));
                for chain in group.iter_mut() {
                    self.finish_sweep(chain, options, is_recorded);
                }
                on_progress(chain_count)?;
            }
            Ok(())
        })?;
        let mut results: Vec<_> = fractions.iter().map(|_| None).collect();
        for chain in groups.into_iter().flatten() {
            results[chain.index] = Some(chain.means);
        }
        Ok(results)
    }

    fn build_sampler_input(&self, options: SamplerOptions, shrink: f64) -> SamplerInput<'_> {
        let build_blocks = |get_value: fn(&StandardizedEffect) -> f64| {
            let vector = self.scatter_estimates(get_value);
            let (blocks, _) = vector.as_chunks::<LANES>();
            blocks.iter().map(|block| BlockValues(block.map(|value| value as f32))).collect()
        };
        let sizes = || self.estimates.iter().map(|estimate| estimate.sample_size);
        SamplerInput {
            band: self.matrix.blocks(),
            marginal_effects: build_blocks(|estimate| estimate.marginal),
            sample_sizes: build_blocks(|estimate| estimate.sample_size),
            sample_size_range: [sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max)],
            ld_shrinkage: shrink,
            keeps_signs: options.updates_hyperparameters,
        }
    }

    /// Resamples every effect of each of `chains` once.
    fn run_sweep(&self, chains: &mut [Chain], input: &SamplerInput<'_>, is_recorded: bool, level: SimdLevel) {
        for chain in chains.iter_mut() {
            let variance = chain.heritability / (self.estimates.len() as f64 * chain.causal_fraction);
            chain.sweep = SweepParameters::new(input, chain.causal_fraction, variance, &mut chain.state.rng);
        }
        let block_count = input.band.len();
        let range_len = (RANGE_BYTES * block_count as u64).div_ceil(self.matrix.byte_count()) as usize;
        for start in (0..block_count).step_by(range_len) {
            let end = block_count.min(start + range_len);
            for chain in chains.iter_mut() {
                let sums = is_recorded.then_some(&mut chain.means.sums[..]);
                chain.state.sample_effects(level, input, &chain.sweep, start..end, sums);
            }
        }
    }

    /// Resamples the hyperparameters of `chain`, and adds them to its means if `is_recorded`.
    fn finish_sweep(&self, chain: &mut Chain, options: SamplerOptions, is_recorded: bool) {
        if options.updates_hyperparameters {
            // Variants in LD are interchangeable, so the mean LD score divides their counts.
            let counts = [chain.state.causal_count, self.estimates.len() - chain.state.causal_count];
            let [causal, null] = counts.map(|count| 1.0 + count as f64 / self.mean_ld_score);
            let drawn = Beta::new(causal, null).map(|beta| beta.sample(&mut chain.state.rng));
            chain.causal_fraction = drawn.unwrap_or(chain.causal_fraction).max(MIN_CAUSAL_FRACTION);
            chain.heritability = chain.state.explained_variance.max(MIN_HERITABILITY);
        }
        if is_recorded {
            chain.means.causal_fraction += chain.causal_fraction / options.recorded_sweeps as f64;
            chain.means.heritability += chain.heritability / options.recorded_sweeps as f64;
        }
    }
}
