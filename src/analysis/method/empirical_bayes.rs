//! EB-PRS (Song et al. 2020): each effect's posterior mean under a prior fitted to all z-scores.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::mixture::{Bin, Mixture, build_histogram};
use super::{Fit, Method, compute_abs_z, shrink_effects};
use crate::io::table::Gwas;

const MAX_PRIOR: f64 = 0.2;
/// The number of priors tried in [0, `MAX_PRIOR`], and again between the neighbors of the best.
const CANDIDATE_COUNT: usize = 21;
/// The bootstrap stops at `TARGET_Z_SCORE_COUNT` z-scores in total, or after `MAX_DRAWS` samples.
const TARGET_Z_SCORE_COUNT: usize = 5_000_000;
const MAX_DRAWS: usize = 5;
/// The resolution of the shrinkage table, at which linear interpolation is exact to single precision.
const STEPS_PER_Z: f64 = 2048.0;
const STEP_COUNT: usize = 1 << 14;

/// The options of [`empirical_bayes`].
#[derive(Clone, Copy, Debug, Default)]
pub struct EbOptions {
    /// The Dirichlet prior, in null pseudo-observations per variant. `None` selects it by a bootstrap.
    pub prior: Option<f64>,
    /// The seed of the bootstrap.
    pub seed: u64,
}

impl EbOptions {
    /// The published prior, which is also that of the fit from which the bootstrap draws.
    pub(crate) const PUBLISHED_PRIOR: f64 = 0.05;
}

/// Computes EB-PRS weights for `rows` of `gwas`, on the scale of its effects.
///
/// ```
/// use genoscore::method::{EbOptions, empirical_bayes};
/// use genoscore::table::{Gwas, GwasOptions};
///
/// let context = genoscore::Context::default();
/// let gwas = Gwas::read("examples/cohort.gwas.tsv".as_ref(), &GwasOptions::default(), &context)?;
/// let fit = empirical_bayes(&gwas, &[0, 1, 2], EbOptions { prior: Some(0.05), seed: 1 });
/// assert_eq!(fit.scores[0].weights.len(), 3);
/// # Ok::<(), genoscore::Error>(())
/// ```
pub fn empirical_bayes(gwas: &Gwas, rows: &[u32], options: EbOptions) -> Fit {
    let abs_z = compute_abs_z(gwas, rows);
    let bins = build_histogram(&abs_z);
    let prior = options.prior.unwrap_or_else(|| select_prior(&bins, rows.len(), options.seed));
    let (mixture, update_count) = Mixture::fit(&bins, prior * rows.len() as f64);
    let posterior = mixture.to_posterior();

    let [_, slab_variances @ ..] = mixture.variances;
    let mut values = vec![("prior", prior)];
    values.extend(["null_share", "share_1", "share_2", "share_3"].into_iter().zip(mixture.proportions));
    values.extend(["variance_1", "variance_2", "variance_3"].into_iter().zip(slab_variances));
    values.push(("log_likelihood", posterior.compute_log_likelihood(&bins)));
    values.push(("updates", update_count as f64));
    let compute_exact = |z: f64| posterior.compute_shrinkage(z * z);
    let table: Vec<f64> = (0..=STEP_COUNT).map(|step| compute_exact(step as f64 / STEPS_PER_Z)).collect();
    let interpolate = |z: f64| {
        let step = (z * STEPS_PER_Z) as u32;
        match table.get(step as usize..step as usize + 2) {
            Some(&[low, high]) => low + (high - low) * (z * STEPS_PER_Z - f64::from(step)),
            _ => compute_exact(z),
        }
    };
    Fit::new(Method::Eb, rows, shrink_effects(gwas, rows, abs_z, interpolate), values)
}

/// Selects the prior that best recovers an initial fit from parametric bootstrap samples of it.
///
/// All priors share the samples, so that sampling noise does not decide. The loss is the squared error of the
/// posterior means, because the proportions and variances of a mixture are poorly identified.
fn select_prior(bins: &[Bin], row_count: usize, seed: u64) -> f64 {
    let fit = |bins: &[Bin], prior: f64| Mixture::fit(bins, prior * row_count as f64).0;
    let initial = fit(bins, EbOptions::PUBLISHED_PRIOR);
    let truth = initial.to_posterior();
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let draw_count = TARGET_Z_SCORE_COUNT.div_ceil(row_count.max(1)).min(MAX_DRAWS);
    let draws: Vec<_> = (0..draw_count).map(|_| initial.draw_histogram(row_count as u64, &mut rng)).collect();
    let compute_loss = |prior: f64, draw: &[Bin]| -> f64 {
        let fitted = fit(draw, prior).to_posterior();
        let error = |z_squared| fitted.compute_shrinkage(z_squared) - truth.compute_shrinkage(z_squared);
        draw.iter().map(|bin| bin.count * bin.mean_square * error(bin.mean_square).powi(2)).sum()
    };
    let find_best_prior = |low: f64, high: f64| {
        let losses = (0..CANDIDATE_COUNT).into_par_iter().map(|index| {
            let prior = low + (high - low) * index as f64 / (CANDIDATE_COUNT - 1) as f64;
            (draws.iter().map(|draw| compute_loss(prior, draw)).sum::<f64>(), prior)
        });
        losses.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).map_or(low, |(_, prior)| prior)
    };
    let coarse_prior = find_best_prior(0.0, MAX_PRIOR);
    let step = MAX_PRIOR / (CANDIDATE_COUNT - 1) as f64;
    find_best_prior((coarse_prior - step).max(0.0), (coarse_prior + step).min(MAX_PRIOR))
}
