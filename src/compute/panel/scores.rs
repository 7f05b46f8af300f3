//! Applies weights to a panel.

use std::ops::Range;

use super::Panel;
use crate::base::variant::Chrom;
use crate::compute::engine::{
    BlockOptions, CpuBackend, HaploidX, Imputation, Pass, Plan, ScoreBackend, ScoreSignature, ScoreValues,
    Term, list_flagged_variants, plan_passes,
};
use crate::compute::harmonize::{Match, WeightedMatch};
use crate::io::genotype::GenotypeRows;
use crate::{Context, Result};

impl Panel {
    /// Computes each sample's value of each of `scores`, whose terms are in variant order. Every variant
    /// counts as diploid, and a missing call as the mean.
    pub fn compute_scores(
        &self,
        scores: &[Vec<WeightedMatch>],
        context: &Context<'_>,
    ) -> Result<Vec<Vec<f64>>> {
        let mut signatures = vec![ScoreSignature::default(); scores.len()];
        for (signature, terms) in signatures.iter_mut().zip(scores) {
            for term in terms {
                signature.add_indexed_term(term.variant_match.variant, 2.0 * term.weight.abs());
            }
        }
        let on_progress = &|_| context.check_cancelled();
        let options = BlockOptions { rounding_seed: 1, exceeds_page_cache: false, on_progress };
        let mut columns = vec![Vec::new(); scores.len()];
        for groups in plan_passes(&Vec::from_iter(signatures.iter().enumerate()), usize::MAX) {
            let backend: &mut dyn ScoreBackend<PanelPlan<'_>> = &mut CpuBackend::new(Pass {
                groups,
                all_scores: &Vec::from_iter(0..scores.len()),
                counts_missing_calls: false,
                sample_count: self.sample_count,
                haploid_x: HaploidX::Double,
                level: context.level,
            });
            backend.accumulate_block(&PanelPlan { panel: self, scores }, options)?;
            for ScoreValues { score, values } in backend.read_totals(&vec![false; self.sample_count], true)? {
                columns[score] = values;
            }
        }
        Ok(columns)
    }
}

struct PanelPlan<'a> {
    panel: &'a Panel,
    scores: &'a [Vec<WeightedMatch>],
}

impl Plan for PanelPlan<'_> {
    fn rows(&self) -> &dyn GenotypeRows {
        self.panel
    }

    fn variant_count(&self) -> usize {
        self.panel.variants.len()
    }

    fn chromosomes(&self) -> &[(u32, Chrom)] {
        &[(0, Chrom::UNKNOWN)]
    }

    fn find_variants(&self, scores: &[usize]) -> Vec<u32> {
        let mut is_used = vec![false; self.variant_count()];
        for term in scores.iter().flat_map(|&score| &self.scores[score]) {
            is_used[term.variant_match.variant as usize] = true;
        }
        list_flagged_variants(&is_used)
    }

    fn for_each_term(&self, score: usize, variants: Range<u32>, mut visit: impl FnMut(Term)) {
        let terms = &self.scores[score];
        let first = terms.partition_point(|term| term.variant_match.variant < variants.start);
        for term in terms[first..].iter().take_while(|term| term.variant_match.variant < variants.end) {
            let Match { variant, effect_is_counted, .. } = term.variant_match;
            let values = [0.0, term.weight, 2.0 * term.weight];
            visit(Term { variant, values, effect_is_counted, imputation: Imputation::Mean });
        }
    }
}
