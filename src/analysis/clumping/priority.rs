//! Priority sets: their expansion by LD, and the enrichment of their p-values.

use std::f64::consts::LN_10;

use rayon::prelude::*;

use super::{Clumping, ClumpingOptions};
use crate::base::parallel::BufferPool;
use crate::compute::ld::{R2Calculator, R2Method, SortedVariants};
use crate::compute::panel::Panel;
use crate::io::table::{Gwas, VariantSet};
use crate::{Context, Fault, Result};

/// Variants with a higher prior probability of association.
#[derive(Clone, Debug)]
pub struct PrioritySet {
    /// The set's name in the output.
    pub name: String,
    /// The members before expansion by LD.
    pub seeds: VariantSet,
}

/// The clumps that belong to a priority set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PriorityLabels {
    /// The set's name.
    pub name: String,
    /// For each clump, whether its index variant is in the set after expansion by LD.
    pub values: Vec<bool>,
}

impl PrioritySet {
    /// `index_variants` are the clumps' variants in the LD panel.
    pub(super) fn label_clumps(
        &self,
        clumping: &Clumping,
        index_variants: &[u32],
        options: &ClumpingOptions,
        context: &Context<'_>,
    ) -> Result<PriorityLabels> {
        let is_seed =
            |panel: &Panel, variant: u32| self.seeds.contains(&panel.variants.get(variant as usize));
        let panel = clumping.get_ld_panel();
        let seeds = Vec::from_iter((0..panel.variants.len() as u32).filter(|&index| is_seed(panel, index)));
        let ClumpingOptions { priority_r2: r2, priority_kilobases: kilobases, .. } = *options;
        let mut labels = find_tagged_variants(panel, &seeds, index_variants, r2, kilobases, context)?;
        // The cohort and the reference may use different variant IDs.
        for (label, clump) in labels.iter_mut().zip(&clumping.clumps) {
            *label |= is_seed(&clumping.panel, clumping.matches[clump.index].variant);
        }
        if !clumping.panel.is_shard && seeds.is_empty() && !labels.contains(&true) {
            let problem = format!("priority set {} has none of the genotyped variants", self.name);
            return Err(
                Fault::new(problem, "Check that it uses the genotypes' variant IDs or genome build").into()
            );
        }
        Ok(PriorityLabels { name: self.name.clone(), values: labels })
    }
}

/// For each of `candidates`, whether it is one of `seeds`, or has a genotype r² of at least `r2` with a seed less
/// than `kilobases` away. Both lists hold variant indices of `panel`.
pub fn find_tagged_variants(
    panel: &Panel,
    seeds: &[u32],
    candidates: &[u32],
    r2: f64,
    kilobases: f64,
    context: &Context<'_>,
) -> Result<Vec<bool>> {
    let variants = [candidates, seeds].concat();
    let sorted = SortedVariants::new(panel, &variants, kilobases, R2Method::Genotype, context);
    let is_seed = |&index: &usize| sorted.get_input_index(index) >= candidates.len();
    let is_tagged = |index: usize, calculator: &mut R2Calculator| -> Result<bool> {
        let mut seeds: Vec<usize> = sorted.find_window(index).filter(is_seed).collect();
        if seeds.iter().any(|&seed| sorted.get_variant(seed) == sorted.get_variant(index)) {
            return Ok(true);
        }
        // The nearest seed is the most likely to be in LD.
        seeds.sort_by_key(|seed| seed.abs_diff(index));
        calculator.set_anchor(&sorted, index)?;
        for seed in seeds {
            if calculator.compute_r2(&sorted, seed, r2)? >= r2 {
                return Ok(true);
            }
        }
        Ok(false)
    };
    let calculators = BufferPool::default();
    let test = |index| Ok((sorted.get_input_index(index), calculators.with_buffer(|c| is_tagged(index, c))?));
    let indices = (0..variants.len()).into_par_iter().filter(|index| !is_seed(index));
    let mut results = indices.map(test).collect::<Result<Vec<_>>>()?;
    results.sort_unstable();
    Ok(results.into_iter().map(|(_, is_tagged)| is_tagged).collect())
}

/// A point of a QQ plot of the index variants inside or outside a priority set.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct QqPoint<'a> {
    /// The name of the priority set.
    pub set: &'a str,
    /// Whether the point's group is the variants inside the set.
    pub is_priority: bool,
    /// The number of index variants in the group.
    pub variant_count: usize,
    /// The 0-based rank by p-value within the group.
    pub rank: usize,
    /// -log10 p under the null hypothesis.
    pub expected: f64,
    /// -log10 p in the GWAS.
    pub observed: f64,
}

impl Clumping {
    /// Computes the QQ points of each priority set. Ranks are thinned geometrically, which bounds their number.
    pub fn compute_qq_points(&self, gwas: &Gwas) -> Vec<QqPoint<'_>> {
        let mut points = Vec::new();
        for PriorityLabels { name: set, values } in &self.labels {
            for is_priority in [true, false] {
                let group = self.clumps.iter().zip(values).filter(|(_, label)| **label == is_priority);
                let rows = Vec::from_iter(group.map(|(clump, _)| self.matches[clump.index].row as usize));
                let variant_count = rows.len();
                let ranks = std::iter::successors(Some(0), |rank| Some(rank + 1 + rank / 30));
                for rank in ranks.take_while(|&rank| rank < variant_count) {
                    let expected = -libm::log10((rank as f64 + 0.5) / variant_count as f64);
                    let observed = -gwas.get_ln_p(rows[rank]) / LN_10;
                    points.push(QqPoint { set, is_priority, variant_count, rank, expected, observed });
                }
            }
        }
        points
    }
}
