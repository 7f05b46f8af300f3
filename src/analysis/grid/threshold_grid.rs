//! Every cell of every model, for one clumped GWAS.

use super::GridOptions;
use super::accuracy_limit::{AccuracyLimit, bound_signal};
use super::index_variant::{IndexVariant, read_index_variants};
use super::model::{HIGH, LOW, Model, ModelCell};
use super::overlap::{OverlapTest, OverlapTester, clump_remainder, compute_genomic_inflation};
use super::scan::scan_genotypes;
use super::sums::{FoldSums, add_elementwise};
use super::tiles::{SearchData, TileReader};
use crate::analysis::clumping::Clumping;
use crate::compute::harmonize::WeightedMatch;
use crate::io::table::Gwas;
use crate::numeric::linalg::OrthonormalBasis;
use crate::{Context, Fault, Result};

pub struct ThresholdGrid {
    /// By ascending p.
    pub(super) variants: Vec<IndexVariant>,
    pub models: Vec<Model>,
}

impl ThresholdGrid {
    pub fn new(
        gwas: &Gwas,
        clumping: &Clumping,
        options: &GridOptions,
        context: &Context<'_>,
    ) -> Result<Self> {
        let variants = read_index_variants(gwas, clumping, &clumping.clumps, context)?;
        if variants.iter().all(|variant| variant.variance == 0.0) {
            let count = variants.len();
            let problem = format!("none of the {count} index variants outside Y and MT varies in the cohort");
            return Err(Fault::new(problem, "Check `max_p`, and the genotypes with `genoscore qc`").into());
        }
        Ok(Self { models: Model::build_all(&variants, clumping, options), variants })
    }

    /// The variants of a cell in the cohort's order, each with its correction factor.
    fn list_variants(&self, ModelCell { model_index, cell }: ModelCell) -> Vec<(&IndexVariant, f64)> {
        let iter_group = |group, index| self.models[model_index].iter_passing(&self.variants, group, index);
        let mut variants =
            Vec::from_iter(iter_group(LOW, cell.low_index).chain(iter_group(HIGH, cell.high_index)));
        variants.sort_by_key(|(variant, _)| variant.variant_match.variant);
        variants
    }

    /// The weights of `cell`, in the cohort's order.
    pub fn compute_weights(&self, cell: ModelCell) -> Vec<WeightedMatch> {
        let variants = self.list_variants(cell).into_iter();
        variants.map(|(variant, factor)| variant.variant_match.with_weight(variant.beta * factor)).collect()
    }

    /// The effect-allele frequency of each element of [`Self::compute_weights`].
    pub(super) fn list_frequencies(&self, cell: ModelCell) -> Vec<f64> {
        self.list_variants(cell).iter().map(|(variant, _)| variant.effect_frequency).collect()
    }

    /// The sums of `folds`, which the GWAS is known to exclude. Those of the other folds are empty.
    pub fn compute_sums(&self, data: &SearchData<'_>, folds: &[usize]) -> Result<Vec<FoldSums>> {
        let tiles = TileReader::new(data, &self.variants, folds)?;
        Ok(scan_genotypes(&self.variants, &self.models, &tiles, None)?.sums)
    }

    /// The sums of every fold, and the test of sample overlap. Fails if that is significant, unless
    /// `options.allow_overlap`. `basis` spans the covariates.
    pub fn compute_sums_and_test_overlap(
        &self,
        gwas: &Gwas,
        clumping: &Clumping,
        data: &SearchData<'_>,
        basis: OrthonormalBasis,
        options: &GridOptions,
    ) -> Result<(Vec<FoldSums>, OverlapTest)> {
        let Self { variants, models } = self;
        let folds: Vec<usize> = (0..data.split.count_partitions()).collect();
        let remainder = clump_remainder(gwas, clumping, data.context)?;
        let inflation = compute_genomic_inflation(gwas, clumping);
        let y = data.study.y();
        let seed = options.evaluation.seed;
        let (sums, mut overlap) = if remainder.clumps.is_empty() {
            // The test has the same variants as the models, so it shares their pass.
            let tester = OverlapTester::new(variants, inflation, y, basis, seed);
            let tiles = TileReader::new(data, variants, &folds)?;
            let result = scan_genotypes(variants, models, &tiles, Some(&tester))?;
            (result.sums, tester.compute_statistics(&result.associations))
        } else {
            let clumps = [&clumping.clumps[..], &remainder.clumps].concat();
            let tested = read_index_variants(gwas, clumping, &clumps, data.context)?;
            let tester = OverlapTester::new(&tested, inflation, y, basis, seed);
            let mut associations = Vec::new();
            TileReader::new(data, &tested, &folds)?.for_each_tile(
                |tile| tester.compute_associations(tile),
                |_, products| add_elementwise(&mut associations, &products),
            )?;
            (self.compute_sums(data, &folds)?, tester.compute_statistics(&associations))
        };
        if let Some((total, model)) = FoldSums::sum_without(&sums, &[]).zip(models.first()) {
            let independent_count = variants.len() + remainder.independent_count;
            let signal = bound_signal(gwas, clumping, variants, independent_count as f64);
            let correlations = &total.compute_correlations(models)[0];
            overlap.accuracy = AccuracyLimit::new(signal, variants, model, correlations, y.len());
        }
        if overlap.is_significant() && !options.allow_overlap {
            return Err(overlap.to_fault().in_file(&gwas.path));
        }
        Ok((sums, overlap))
    }
}
