//! The variants that are eligible to be causal.

use rand::RngExt;
use rayon::prelude::*;

use super::{Genome, RngStream};
use crate::analysis::clumping::{Clump, ClumpingOptions, clump_variants};
use crate::io::genotype::{GenotypeRows, RowBuffer};
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Context, Fault, Result};

/// A standardized effect on a rarer variant would make its few carriers outliers.
const MIN_FREQUENCY: f64 = 0.01;

#[derive(Clone, Copy, Debug)]
pub(super) struct CausalCandidate {
    pub variant: u32,
    pub frequency: f64,
    /// The standard deviation of the dosage, with missing calls imputed as the mean.
    pub sd: f64,
    /// The variants in strong LD with it, which a priority set would also include. 0 before pruning.
    pub proxy_count: usize,
}

/// A genome's common variants, in its order. They can be reused for any number of traits.
pub struct CausalCandidates<'a> {
    pub(super) genome: &'a Genome,
    pub(super) list: Vec<CausalCandidate>,
}

impl<'a> CausalCandidates<'a> {
    /// Finds the polymorphic variants with a minor allele frequency of at least 1%.
    pub fn find_common(genome: &'a Genome, context: &Context<'_>) -> Result<Self> {
        let panel = &genome.scan.panel;
        let counter = GenotypeCounter::new(context.level, panel.sample_count);
        let measure_variant = |buffer: &mut RowBuffer, variant: u32| {
            let row = panel.read_row(variant as usize, buffer)?;
            let summary = counter.summarize_row(row);
            let sd = counter.compute_variance(row, &summary).sqrt();
            Ok(CausalCandidate { variant, frequency: summary.allele_frequency(), sd, proxy_count: 0 })
        };
        let results =
            (0..panel.variants.len() as u32).into_par_iter().map_init(RowBuffer::default, measure_variant);
        let mut list = results.collect::<Vec<Result<_>>>().into_iter().collect::<Result<Vec<_>>>()?;
        list.retain(|&CausalCandidate { frequency, sd, .. }| {
            frequency.min(1.0 - frequency) >= MIN_FREQUENCY && sd > 1e-3
        });
        if list.is_empty() {
            let problem = "no variant is polymorphic with a minor allele frequency of at least 1%";
            return Err(Fault::new(problem, "Use more samples or variants").into());
        }
        Ok(Self { genome, list })
    }

    /// Finds a random subset of the common variants in which no two within 500 kb have r² > 0.1 (Shi et al. 2016).
    pub fn find_pruned(genome: &'a Genome, seed: u64, context: &Context<'_>) -> Result<Self> {
        let list = Self::find_common(genome, context)?.list;
        let options = ClumpingOptions::default();
        let variants: Vec<u32> = list.iter().map(|candidate| candidate.variant).collect();
        let mut rng = RngStream::Pruning.create_rng(seed, 0);
        let mut ln_p_values: Vec<f64> = list.iter().map(|_| -rng.random::<f64>()).collect();
        let pruned = clump_variants(&genome.scan.panel, &variants, &ln_p_values, &options, context)?;

        // With the smallest p-value, each retained variant is an index variant again, and its clump holds its
        // proxies.
        const INDEX_LN_P: f64 = -2.0;
        for clump in pruned {
            ln_p_values[clump.index] = INDEX_LN_P;
        }
        let options =
            ClumpingOptions { r2: options.priority_r2, max_p: libm::exp(INDEX_LN_P + 0.5), ..options };
        let clumps = clump_variants(&genome.scan.panel, &variants, &ln_p_values, &options, context)?;
        let to_candidate =
            |clump: &Clump| CausalCandidate { proxy_count: clump.members.len(), ..list[clump.index] };
        Ok(Self { genome, list: clumps.iter().map(to_candidate).collect() })
    }

    /// The number of candidates, which is at least 1.
    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    /// The mean proxy count of the candidates in the ascending list `variants`, and that of the other candidates.
    pub(crate) fn compute_mean_proxy_counts(&self, variants: &[u32]) -> [f64; 2] {
        let is_listed = |candidate: &CausalCandidate| variants.binary_search(&candidate.variant).is_ok();
        [true, false].map(|expected| {
            let group = self.list.iter().filter(|candidate| is_listed(candidate) == expected);
            group.clone().map(|candidate| candidate.proxy_count as f64).sum::<f64>() / group.count() as f64
        })
    }
}
