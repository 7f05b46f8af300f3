//! Tests whether the GWAS included the cohort's samples.
//!
//! A correlation between the z-scores of the cohort and of the GWAS is no evidence: true effects cause one, even
//! among the weakest variants of a polygenic trait. But each z-score of an independent cohort has noise of
//! variance 1, which no other study can predict. So after regression on the GWAS's z-scores, the residual variance
//! is at least 1, for any architecture, GWAS size or scaling. If the cohort is a fraction `s` of the GWAS, the
//! residual variance is `1 - s`.
//!
//! The noise variance, and its uncertainty under the cohort's LD and structure, are estimated on decoy phenotypes:
//! the real residuals with random signs.
//!
//! Confounding in the cohort can mask that deficit, so there is a second test, for cohorts with fewer samples than
//! variants. It requires that the null variants together explain more than the phenotype's variance, which true
//! effects cannot, and that they correlate with the GWAS more strongly than its genomic inflation allows.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::accuracy_limit::AccuracyLimit;
use super::index_variant::IndexVariant;
use super::tiles::SampleTile;
use crate::analysis::clumping::{Clump, Clumping, ClumpingOptions, clump_variants};
use crate::compute::engine::{Increment, IncrementTerm};
use crate::io::genotype::{GenotypeRows, RowBuffer};
use crate::io::table::Gwas;
use crate::numeric::kernel::regression::products::add_products;
use crate::numeric::linalg::{DenseMatrix, OrthonormalBasis};
use crate::numeric::stats::normal::ln_p_to_z;
use crate::{Context, Fault, FaultKind, Result};

const DECOY_COUNT: usize = 7;
/// The real phenotype and the decoys.
const PHENOTYPE_COUNT: usize = 1 + DECOY_COUNT;
/// Only variants with a larger p-value count as null.
const MIN_NULL_P: f64 = 1e-3;
/// The z-scores of rarer variants are far from normal.
const MIN_MINOR_ALLELE_COUNT: f64 = 20.0;
/// Above both of these counts, as few as half of the variants are tested, to save time.
const SUBSAMPLING_GENOTYPES: usize = 1 << 30;
const SUBSAMPLING_VARIANTS: usize = 8192;
/// 1, plus a margin for the LD that remains after clumping.
const MAX_IMPLIED_R2: f64 = 1.5;
/// A larger z stops the run. R² is then often inflated several-fold, and at most about 1 run in 1,000 reaches
/// it by chance.
const SIGNIFICANT_Z: f64 = 3.0;
/// With fewer null variants, even a cohort that is half of the GWAS would pass.
const MIN_TESTED_VARIANTS: usize = 81;
/// Of the variants that `max_p` leaves unclumped, at most this many are clumped for the test.
const MAX_REMAINDER: usize = 100_000;
const VARIANTS_PER_BATCH: usize = 4;

/// The evidence that a GWAS included the cohort's samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct OverlapTest {
    /// The number of null index variants tested.
    pub variant_count: usize,
    /// The correlation of the cohort's z-scores with the GWAS's, at those variants.
    pub correlation: f64,
    /// The fraction of the cohort's noise variance that the GWAS predicts.
    pub predicted_noise: f64,
    /// The R² that the correlation implies for those variants, if they are independent.
    pub implied_r2: f64,
    /// The test statistic, in standard deviations.
    pub z: f64,
    /// The observed accuracy, and the maximum that the GWAS could support.
    pub accuracy: AccuracyLimit,
}

impl OverlapTest {
    /// Whether the evidence stops a run.
    pub fn is_significant(&self) -> bool {
        self.z > SIGNIFICANT_Z || self.accuracy.is_clearly_exceeded()
    }

    /// Whether there were enough null variants for the test to have power.
    pub fn is_tested(&self) -> bool {
        self.variant_count >= MIN_TESTED_VARIANTS
    }

    /// Describes the overlap that a negative result does not exclude.
    pub fn describe_sensitivity(&self) -> String {
        let count = self.variant_count;
        let percentage = (450.0 / (count as f64).sqrt()).ceil();
        format!(
            "No sample overlap with the GWAS was detected at {count} null variants. A cohort that is under \
             {percentage:.0}% of the GWAS could pass the test, and would inflate R2."
        )
    }

    /// A warning, if there is evidence of overlap or the test had no power.
    pub fn describe_warning(&self) -> Option<String> {
        let evidence = if self.z > SIGNIFICANT_Z {
            format!("z = {:.1}", self.z)
        } else if self.accuracy.is_exceeded() {
            self.accuracy.describe_excess()
        } else if self.is_tested() {
            return None;
        } else {
            return Some(format!(
                "Sample overlap could not be tested: only {} independent common variants with p > {MIN_NULL_P} \
                 are available. R2 is valid only if the GWAS excluded these samples.",
                self.variant_count
            ));
        };
        Some(format!(
            "Sample overlap: the GWAS seems to include some of these samples ({evidence}), which inflates every R2."
        ))
    }

    pub(super) fn to_fault(self) -> Fault {
        let Self { variant_count, correlation, z, accuracy, .. } = self;
        let fault = if z > SIGNIFICANT_Z {
            let problem = format!(
                "sample overlap: the GWAS included these samples. At {variant_count} null variants, their z-scores \
                 correlate with its z-scores (r = {correlation:.2}) more than true effects allow (z = {z:.1}), so \
                 every R2 would be inflated"
            );
            Fault::new(problem, "Use a GWAS without this cohort, or pass `allow_overlap`")
        } else {
            let excess = accuracy.describe_excess();
            Fault::new(
                format!("sample overlap: {excess}, so the GWAS seems to include these samples"),
                "Use a GWAS without this cohort. If it is independent, and genomic control deflated its \
                 statistics, pass `allow_overlap`",
            )
        };
        fault.with_kind(FaultKind::SampleOverlap)
    }
}

/// The genomic inflation factor: the median chi-square before clumping, divided by its null expectation.
pub fn compute_genomic_inflation(gwas: &Gwas, clumping: &Clumping) -> f64 {
    let mut ln_p: Vec<f64> = clumping.iter_rows().map(|row| gwas.get_ln_p(row)).collect();
    let middle = ln_p.len() / 2;
    (ln_p_to_z(*ln_p.select_nth_unstable_by(middle, f64::total_cmp).1) / ln_p_to_z(libm::log(0.5))).powi(2)
}

/// The matches that are in no clump because of `max_p`. They supply the test's null variants.
pub struct Remainder {
    /// The index variants of a subsample of them. Empty if their genotypes are unavailable.
    pub clumps: Vec<Clump>,
    /// An upper estimate of the number of independent variants among them.
    pub independent_count: usize,
}

pub fn clump_remainder(gwas: &Gwas, clumping: &Clumping, context: &Context<'_>) -> Result<Remainder> {
    let Clumping { panel, matches, clumps, .. } = clumping;
    let count = matches.len().saturating_sub(clumps.iter().map(|clump| 1 + clump.members.len()).sum());
    let unavailable = Remainder { clumps: Vec::new(), independent_count: count };
    if count == 0 {
        return Ok(unavailable);
    }
    let mut is_clumped = vec![false; matches.len()];
    for &index in clumps.iter().flat_map(|clump| clump.members.iter().chain([&clump.index])) {
        is_clumped[index] = true;
    }
    let stride = count.div_ceil(MAX_REMAINDER);
    let indices = Vec::from_iter((0..matches.len()).filter(|&index| !is_clumped[index]).step_by(stride));
    // After a merge only index variants have genotypes, and fetching any other fails.
    if panel.fetch_row(matches[indices[0]].variant as usize, &mut RowBuffer::default()).is_err() {
        return Ok(unavailable);
    }
    let variant_of_row = clumping.map_rows_to_ld_variants(gwas);
    let rows = || indices.iter().map(|&index| matches[index].row as usize);
    let variants: Vec<u32> = rows().filter_map(|row| variant_of_row[row]).collect();
    let ln_p: Vec<f64> = rows().map(|row| gwas.get_ln_p(row)).collect();
    let clumps =
        clump_variants(clumping.get_ld_panel(), &variants, &ln_p, &ClumpingOptions::default(), context)?;
    let remainder = clumps.iter().map(|clump| Clump { index: indices[clump.index], members: Vec::new() });
    Ok(Remainder { clumps: remainder.collect(), independent_count: clumps.len() * stride })
}

pub struct OverlapTester {
    /// Each computes the standardized dosages of one tested variant.
    variants: Vec<Increment>,
    /// The GWAS z-score of each of `variants`, for the counted allele.
    z_scores: Vec<f64>,
    /// The phenotype's residual and then the decoys, orthonormal to each other and to the covariates.
    phenotypes: DenseMatrix,
    /// The fraction of the variance of a typical GWAS z-score that is not noise.
    signal_fraction: f64,
}

impl OverlapTester {
    /// `basis` spans the covariates, and `seed` seeds the decoys of the phenotype `y`.
    pub fn new(
        variants: &[IndexVariant],
        inflation: f64,
        y: &[f64],
        mut basis: OrthonormalBasis,
        seed: u64,
    ) -> Self {
        let covariate_count = basis.matrix().column_count();
        let residual = basis.compute_residual(y);
        if basis.push(y) {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
            for _ in 0..DECOY_COUNT {
                basis.push(&Vec::from_iter(residual.iter().map(|&x| if rng.random() { x } else { -x })));
            }
        }
        let phenotypes: DenseMatrix = basis.matrix().iter_columns().skip(covariate_count).collect();

        let is_usable = |variant: &&IndexVariant| {
            phenotypes.column_count() == PHENOTYPE_COUNT
                && variant.ln_p > libm::log(MIN_NULL_P)
                && variant.variance * y.len() as f64 >= MIN_MINOR_ALLELE_COUNT
        };
        let usable: Vec<_> = variants.iter().filter(is_usable).collect();
        let max_count = (SUBSAMPLING_GENOTYPES / y.len()).max(SUBSAMPLING_VARIANTS).max(usable.len() / 2);
        let count = usable.len().min(max_count);
        let tested = || (0..count).map(|index| usable[index * usable.len() / count]);
        let standardize = |&IndexVariant { row, mean, variance, .. }| {
            Increment::new([IncrementTerm { row, weight: variance.sqrt().recip(), mean }])
        };
        Self {
            variants: tested().map(standardize).collect(),
            z_scores: tested().map(|variant| variant.variant_match.orient_effect(variant.z)).collect(),
            phenotypes,
            signal_fraction: 1.0 - inflation.max(1.0).recip(),
        }
    }

    /// The product of each variant with each phenotype over `tile`, variant-major.
    pub fn compute_associations(&self, tile: &SampleTile<'_>) -> Vec<f64> {
        let phenotypes = tile.arrange_columns(&self.phenotypes);
        let phenotypes: Vec<&[f64]> = phenotypes.chunks(tile.padded_len()).collect();
        let mut products = vec![0.0; self.variants.len() * PHENOTYPE_COUNT];
        let mut partials = tile.create_partials();
        let mut buffers = vec![vec![0.0; tile.padded_len()]; VARIANTS_PER_BATCH];
        let batches = products.chunks_mut(VARIANTS_PER_BATCH * PHENOTYPE_COUNT);
        for (variants, products) in self.variants.chunks(VARIANTS_PER_BATCH).zip(batches) {
            for (variant, dosages) in variants.iter().zip(&mut buffers) {
                dosages.fill(0.0);
                variant.add_to(tile.level, tile.rows, &mut partials, dosages);
            }
            let dosages: Vec<&[f64]> = buffers[..variants.len()].iter().map(Vec::as_slice).collect();
            add_products(tile.level, &dosages, &phenotypes, products);
        }
        products
    }

    /// Computes the test from `associations` summed over all tiles.
    pub fn compute_statistics(&self, associations: &[f64]) -> OverlapTest {
        let (rows, _) = associations.as_chunks::<PHENOTYPE_COUNT>();
        let count = rows.len() as f64;
        let product = |a: usize, b: usize| rows.iter().map(|row| row[a] * row[b]).sum::<f64>();
        let cohort_squares = product(0, 0);
        let gwas_product: f64 = rows.iter().zip(&self.z_scores).map(|(row, z)| row[0] * z).sum();
        let gwas_squares: f64 = self.z_scores.iter().map(|z| z * z).sum();
        let noise = (1..=DECOY_COUNT).map(|decoy| product(decoy, decoy)).sum::<f64>() / DECOY_COUNT as f64;
        let untested = OverlapTest { variant_count: rows.len(), ..OverlapTest::default() };
        if gwas_squares * noise * cohort_squares <= 0.0 {
            return untested;
        }

        let explained = gwas_product * gwas_product / gwas_squares;
        let correlation = gwas_product / (gwas_squares * cohort_squares).sqrt();
        // The residual can also fall below the noise by chance, so the deficit is capped at what the GWAS explains.
        let deficit = (noise - (cohort_squares - explained)).min(explained);
        let predicted_noise = deficit.clamp(0.0, noise * (1.0 - 1e-9)) / noise;
        // The products of different decoys estimate the effective number of independent variants.
        let pairs = || (1..=DECOY_COUNT).flat_map(|a| (1..a).map(move |b| (a, b)));
        let cross_squares: f64 = pairs().map(|(a, b)| (product(a, b) / noise).powi(2)).sum();
        let effective_count = (cross_squares / pairs().count() as f64).recip().min(count);
        let degrees_of_freedom = effective_count * DECOY_COUNT as f64 / PHENOTYPE_COUNT as f64;
        // The signed root of a chi-square's deviance.
        let mut z = (degrees_of_freedom * (-predicted_noise - libm::log1p(-predicted_noise))).max(0.0).sqrt();

        let implied_r2 = explained / noise * count / self.phenotypes.row_count() as f64;
        if implied_r2 > MAX_IMPLIED_R2 {
            z = z.max((correlation.abs() - self.signal_fraction.sqrt()) * count.sqrt());
        }
        OverlapTest { correlation, predicted_noise, implied_r2, z, ..untested }
    }
}
