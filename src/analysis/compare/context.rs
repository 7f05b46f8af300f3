//! The state that all candidate sets of a comparison share.

use rayon::prelude::*;

use super::ComparisonOptions;
use super::methods::MethodFitter;
use crate::Result;
use crate::analysis::clumping::Clumping;
use crate::analysis::grid::{GridOptions, SearchData, ThresholdGrid};
use crate::analysis::method::Correction;
use crate::compute::harmonize::{Match, WeightedMatch};
use crate::io::genotype::{GenotypeRows, RowBuffer};
use crate::io::table::Gwas;
use crate::numeric::kernel::count::GenotypeCounter;

pub struct ComparisonContext<'a> {
    pub data: &'a SearchData<'a>,
    pub grid_options: GridOptions,
    pub fitter: MethodFitter,
    pub has_external_gwas: bool,
    /// The counted allele's frequency, for each variant of the panel.
    frequencies: Vec<f64>,
    /// The variance of its dosage.
    variances: Vec<f64>,
}

impl<'a> ComparisonContext<'a> {
    /// `gwas` and `clumping` may be those of any candidate set, since only their variants are used.
    pub fn new(
        data: &'a SearchData<'a>,
        gwas: &Gwas,
        clumping: &Clumping,
        options: &ComparisonOptions,
        has_external_gwas: bool,
    ) -> Result<Self> {
        let mut grid_options = options.grid.clone();
        grid_options.corrections.push(Correction::None);
        let counter = GenotypeCounter::new(data.context.level, data.panel.sample_count);
        let compute_moments = |buffer: &mut RowBuffer, variant| {
            let genotypes = data.panel.read_row(variant, buffer)?;
            let summary = counter.summarize_row(genotypes);
            Ok((summary.allele_frequency(), counter.compute_variance(genotypes, &summary)))
        };
        let variants = (0..data.panel.variants.len()).into_par_iter();
        let (frequencies, variances) =
            variants.map_init(RowBuffer::default, compute_moments).collect::<Result<_>>()?;
        let fitter = MethodFitter::new(gwas, clumping, options, has_external_gwas, data.context)?;
        Ok(Self { data, grid_options, fitter, has_external_gwas, frequencies, variances })
    }

    pub fn build_grid(&self, gwas: &Gwas, clumping: &Clumping) -> Result<ThresholdGrid> {
        ThresholdGrid::new(gwas, clumping, &self.grid_options, self.data.context)
    }

    /// The standard deviation that a score would have without LD. The observed one is not comparable between
    /// candidate sets, because it is inflated in the samples of each set's GWAS.
    pub fn compute_scale(&self, weights: &[WeightedMatch]) -> f64 {
        let get_variance = |&WeightedMatch { variant_match, weight }: &WeightedMatch| {
            weight * weight * self.variances[variant_match.variant as usize]
        };
        weights.iter().map(get_variance).sum::<f64>().sqrt()
    }

    pub fn get_effect_frequency(&self, variant_match: Match) -> f64 {
        variant_match.orient_frequency(self.frequencies[variant_match.variant as usize])
    }
}
