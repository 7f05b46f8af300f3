//! Weights from the local true discovery rate: Mak et al. (2016) and So and Sham (2017), as Song et al.
//! (2020) describe them.

use rayon::prelude::*;

use super::density::{Density, Shrinkage};
use super::{Fit, Method, compute_abs_z, shrink_effects};
use crate::io::table::Gwas;
use crate::numeric::stats::normal::ln_p_to_z;
use crate::{Fault, Result};

/// Each effect times its local true discovery rate.
pub fn fit_ltdr(gwas: &Gwas, rows: &[u32]) -> Fit {
    fit_shrunk(Method::Ltdr, gwas, rows, |shrinkage| shrinkage.ltdr)
}

/// Tweedie's estimate of each effect, times its local true discovery rate.
pub fn fit_tweedie(gwas: &Gwas, rows: &[u32]) -> Fit {
    fit_shrunk(Method::Tweedie, gwas, rows, |shrinkage| shrinkage.factor * shrinkage.ltdr)
}

fn fit_shrunk(method: Method, gwas: &Gwas, rows: &[u32], factor: impl Fn(Shrinkage) -> f64 + Sync) -> Fit {
    let abs_z = compute_abs_z(gwas, rows);
    let density = Density::estimate(&abs_z);
    let weights = shrink_effects(gwas, rows, abs_z, |z| factor(density.get_shrinkage(z)));
    Fit::new(method, rows, weights, list_parameters(&density))
}

fn list_parameters(density: &Density) -> Vec<(&'static str, f64)> {
    vec![("null_share", density.null_fraction), ("bandwidth", density.bandwidth)]
}

/// As [`fit_tweedie`], with each estimate replaced by the signed root of the liability variance that it
/// explains. Effects must be log odds ratios. A row without an allele frequency gets weight 0.
pub fn fit_tweedie_liability(gwas: &Gwas, rows: &[u32], prevalence: f64) -> Result<Fit> {
    let get_frequency = |row: u32| gwas.rows.get_frequency(row as usize).filter(|&f| 0.0 < f && f < 1.0);
    let missing_count = rows.iter().filter(|&&row| get_frequency(row).is_none()).count();
    if 2 * missing_count > rows.len() {
        let problem = format!(
            "the liability form needs the effect-allele frequency, which is missing, 0 or 1 in {missing_count} rows"
        );
        let remedy = "Name its column with `freq_col`, or omit `prevalence`";
        return Err(Fault::new(problem, remedy).in_file(&gwas.path));
    }
    let abs_z = compute_abs_z(gwas, rows);
    let density = Density::estimate(&abs_z);
    let compute_weight = |(z, &row): (f64, &u32)| {
        let Shrinkage { factor, ltdr } = density.get_shrinkage(z);
        let effect = factor * gwas.get_beta(row as usize);
        let Some(frequency) = get_frequency(row).filter(|_| ltdr * effect != 0.0) else { return 0.0 };
        ltdr * compute_liability_explained(effect, frequency, prevalence).sqrt().copysign(effect)
    };
    let weights = abs_z.into_par_iter().zip(rows).map(compute_weight).collect();
    let mut values = list_parameters(&density);
    values.extend([("prevalence", prevalence), ("rows_without_frequency", missing_count as f64)]);
    Ok(Fit::new(Method::Tweedie, rows, weights, values))
}

/// The fraction of liability variance between genotypes, whose mean liabilities are the normal quantiles of
/// their risks.
fn compute_liability_explained(log_ratio: f64, frequency: f64, prevalence: f64) -> f64 {
    let proportions = [(1.0 - frequency).powi(2), 2.0 * frequency * (1.0 - frequency), frequency.powi(2)];
    let mean = |values: [f64; 3]| values.iter().zip(proportions).map(|(x, weight)| x * weight).sum::<f64>();
    let ratio = libm::exp(log_ratio.clamp(-100.0, 100.0));
    let relative_risks = [1.0, ratio, ratio * ratio];
    let liabilities = relative_risks.map(|relative_risk| {
        let risk = (prevalence * relative_risk / mean(relative_risks)).min(1.0 - 1e-9);
        ln_p_to_z(libm::log(2.0 * risk.min(1.0 - risk))).copysign(risk - 0.5)
    });
    let variance = mean(liabilities.map(|liability| (liability - mean(liabilities)).powi(2)));
    variance / (1.0 + variance)
}
