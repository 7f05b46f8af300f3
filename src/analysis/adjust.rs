//! Z-scores and percentiles that are comparable across ancestries.
//!
//! The mean and the variance of a raw score depend on allele frequencies, and so on the principal components.
//! [`AdjustmentModel::fit`] regresses both on the components of a reference, and [`AdjustmentModel::apply`]
//! standardizes each sample of a cohort by the mean and the variance that its components predict.

mod comparability;
mod population;

pub use comparability::{check_component_scale, check_matched_variants};
pub use population::{NamedColumns, Population};
use rayon::prelude::*;

use crate::base::error::{join_names, quote_text};
use crate::numeric::stats::location_scale::{BasisModel, FitError, LocationScaleModel};
use crate::{Context, Fault, Result};

/// The minimum number of fitted samples per coefficient of the mean.
const MIN_SAMPLES_PER_TERM: usize = 5;

/// The model of a score's variance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Variance {
    /// A standard deviation that depends on the components.
    #[default]
    Pcs,
    /// One standard deviation for all samples.
    Constant,
}

/// The options of [`adjust`].
#[derive(Clone, Copy, Debug, Default)]
pub struct AdjustOptions {
    /// The model of each score's variance.
    pub variance: Variance,
    /// Whether samples far outside the reference get Z-scores too.
    pub extrapolate: bool,
}

/// One score after adjustment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct AdjustedScore {
    /// The score's name.
    pub name: String,
    /// Each sample's distance from its predicted mean, in its predicted standard deviations. It is NaN for an
    /// outlier, unless it was extrapolated.
    pub z: Vec<f64>,
    /// For each sample, the percentage of the fitted samples with a lower Z-score. Ties count half.
    pub percentiles: Vec<f64>,
    /// The fraction of the variance in the fitted samples that the components explain.
    pub r2: f64,
    /// The ratio of the largest to the smallest predicted standard deviation among the fitted samples.
    pub sd_ratio: f64,
}

/// The result of [`adjust`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Adjustment {
    /// Each score in the cohort's order, or the reason that it could not be adjusted.
    pub scores: Vec<Result<AdjustedScore, Fault>>,
    /// The names of the components in the models.
    pub components: Vec<String>,
    /// The indices of the samples whose components are far outside the reference's.
    pub outlier_indices: Vec<usize>,
}

/// Fits an [`AdjustmentModel`] in `reference`, or else in `cohort`, and applies it to `cohort`.
///
/// # Errors
/// As [`AdjustmentModel::fit`] and [`AdjustmentModel::apply`].
pub fn adjust(
    cohort: &Population,
    reference: Option<&Population>,
    options: AdjustOptions,
    context: &Context<'_>,
) -> Result<Adjustment> {
    if let Some(reference) = reference {
        return AdjustmentModel::fit(reference, options.variance)?.apply(
            cohort,
            options.extrapolate,
            context,
        );
    }
    // The fit already has the cohort's Z-scores, and a fitted sample is never an outlier.
    let (model, z_scores) = AdjustmentModel::fit_with_z_scores(cohort, options.variance)?;
    let components = model.report_components(cohort, context);
    let scores =
        z_scores.into_par_iter().enumerate().map(|(index, z)| model.adjust_score(cohort, index, |_| z, &[]));
    Ok(Adjustment { scores: scores.collect(), components, outlier_indices: Vec::new() })
}

/// The fitted model of one score.
#[derive(Clone, Debug, PartialEq)]
struct ScoreModel {
    moments: LocationScaleModel,
    /// The Z-scores of the fitted samples in ascending order, which define the percentiles.
    sorted_z: Vec<f64>,
}

/// The models of a reference's scores. It is plain data, and does not need the reference once it is fitted.
#[derive(Clone, Debug, PartialEq)]
pub struct AdjustmentModel {
    sample_count: usize,
    basis: BasisModel,
    scores: Vec<Result<ScoreModel, FitError>>,
}

impl AdjustmentModel {
    /// Fits each score of `reference` on its components. A score without a model is reported by [`Self::apply`].
    ///
    /// # Errors
    /// If a value is absent or not finite, if every component is constant, or with fewer than five samples per term.
    pub fn fit(reference: &Population, variance: Variance) -> Result<Self> {
        Ok(Self::fit_with_z_scores(reference, variance)?.0)
    }

    /// Also returns each score's Z-scores in `reference`, which are empty if its fit failed.
    fn fit_with_z_scores(reference: &Population, variance: Variance) -> Result<(Self, Vec<Vec<f64>>)> {
        reference.validate_columns("reference")?;
        let sample_count = reference.samples.len();
        let (basis, rows) = BasisModel::fit(&reference.components.values, sample_count);
        let component_count = rows.column_count() - 1;
        let min_count = MIN_SAMPLES_PER_TERM * rows.column_count();
        (sample_count >= min_count).ok_or_else(|| {
            let problem = format!(
                "{sample_count} samples are too few for a model of {component_count} components, which needs \
                 {min_count}"
            );
            Fault::new(problem, "Select fewer with `pc_cols`, or fit in more samples with `reference`")
        })?;
        (component_count > 0).ok_or_else(|| {
            let problem = format!("every component is constant in the {sample_count} fitted samples");
            Fault::new(problem, "Check the table of components")
        })?;
        let fit_score = |score| match LocationScaleModel::fit(score, &rows, variance == Variance::Pcs) {
            Ok((moments, z)) => {
                let mut sorted_z = z.clone();
                sorted_z.sort_unstable_by(f64::total_cmp);
                (Ok(ScoreModel { moments, sorted_z }), z)
            }
            Err(error) => (Err(error), Vec::new()),
        };
        let columns = Vec::from_iter(reference.scores.values.iter_columns());
        let (scores, z_scores) = columns.into_par_iter().map(fit_score).unzip();
        Ok((Self { sample_count, basis, scores }, z_scores))
    }

    /// Adjusts the scores of `cohort`, whose scores and components are those of the reference, in the same order.
    /// Outliers get NaN unless `extrapolate`.
    ///
    /// # Errors
    /// If the numbers of columns differ, if a value is absent or not finite, or if most samples would get NaN.
    pub fn apply(&self, cohort: &Population, extrapolate: bool, context: &Context<'_>) -> Result<Adjustment> {
        cohort.validate_columns("cohort")?;
        self.check_column_counts(cohort)?;
        let components = self.report_components(cohort, context);
        let rows = self.basis.apply(&cohort.components.values);
        let outlier_indices = self.basis.find_outliers(&rows);
        let masked = if extrapolate { &[][..] } else { &outlier_indices };
        (2 * masked.len() <= cohort.samples.len()).ok_or_else(|| {
            let counts = format!("{} of the {} samples", masked.len(), cohort.samples.len());
            let remedy = "Project the cohort and the reference onto the same components in the same way, use a \
                          reference that includes the cohort's ancestries, or set `extrapolate`";
            Fault::new(format!("{counts} have components far outside the reference's"), remedy)
        })?;
        let indices = (0..self.scores.len()).into_par_iter();
        let scores = indices
            .map(|index| {
                let values = cohort.scores.values.get_column(index);
                self.adjust_score(cohort, index, |moments| moments.apply(values, &rows), masked)
            })
            .collect();
        Ok(Adjustment { scores, components, outlier_indices })
    }

    /// Returns the names of the components that the model uses, and notes any others.
    fn report_components(&self, cohort: &Population, context: &Context<'_>) -> Vec<String> {
        let mut components = Vec::new();
        let mut dropped = Vec::new();
        for (name, is_used) in cohort.components.names.iter().zip(self.basis.iter_is_used()) {
            if is_used { &mut components } else { &mut dropped }.push(name.clone());
        }
        if !dropped.is_empty() {
            let reason = "constant or collinear with earlier components";
            context.observer.note(&format!("Dropped as {reason}: {}.", join_names(dropped.into_iter())));
        }
        components
    }

    fn check_column_counts(&self, cohort: &Population) -> Result<(), Fault> {
        let actual = [cohort.scores.names.len(), cohort.components.names.len()];
        let expected = [self.scores.len(), self.basis.iter_is_used().len()];
        (actual == expected).ok_or_else(|| {
            let problem = format!(
                "cohort has {} scores and {} principal components, but reference has {} and {}",
                actual[0], actual[1], expected[0], expected[1]
            );
            Fault::new(problem, "Select the same columns in both")
        })
    }

    /// Adjusts score `index`. `masked` has the ascending indices of the samples that get NaN.
    fn adjust_score(
        &self,
        cohort: &Population,
        index: usize,
        compute_z: impl FnOnce(&LocationScaleModel) -> Vec<f64>,
        masked: &[usize],
    ) -> Result<AdjustedScore, Fault> {
        let name = cohort.scores.names[index].clone();
        let to_fault = |&error| describe_fit_error(error, &name, self.sample_count);
        let ScoreModel { moments, sorted_z } = self.scores[index].as_ref().map_err(to_fault)?;
        let mut z = compute_z(moments);
        for &row in masked {
            z[row] = f64::NAN;
        }
        if let Some(row) = (0..z.len()).find(|i| !z[*i].is_finite() && masked.binary_search(i).is_err()) {
            let iid = quote_text(cohort.samples.get(row).iid);
            let problem = format!("{name} has no finite Z-score for sample {iid}");
            return Err(Fault::new(problem, "Check that sample's score and components, or exclude it"));
        }
        let percentiles = compute_percentiles(&z, sorted_z);
        Ok(AdjustedScore { name, z, percentiles, r2: moments.get_r2(), sd_ratio: moments.sd_ratio })
    }
}

/// Returns the percentile of each of `values` in `sorted`. A merge avoids the cache misses of a search per value.
fn compute_percentiles(values: &[f64], sorted: &[f64]) -> Vec<f64> {
    let mut ascending = Vec::from_iter(values.iter().copied().zip(0..).filter(|(value, _)| !value.is_nan()));
    ascending.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut percentiles = vec![f64::NAN; values.len()];
    let mut below_count = 0;
    let mut at_most_count = 0;
    for (value, index) in ascending {
        below_count += sorted[below_count..].iter().take_while(|&&other| other < value).count();
        at_most_count += sorted[at_most_count..].iter().take_while(|&&other| other <= value).count();
        percentiles[index] = 50.0 * (below_count + at_most_count) as f64 / sorted.len() as f64;
    }
    percentiles
}

fn describe_fit_error(error: FitError, name: &str, sample_count: usize) -> Fault {
    match error {
        FitError::Constant => Fault::new(
            format!("score {name} is constant in the {sample_count} fitted samples"),
            "Check how many of its rows matched, or exclude it with `score_cols`",
        ),
        FitError::Collinear => Fault::new(
            format!("score {name} is a linear function of the components, so it has no residual variance"),
            "Exclude it with `score_cols`",
        ),
        FitError::VanishingVariance => Fault::new(
            format!(
                "the fitted variance of score {name} goes to 0 for some samples, which happens if a component \
                 isolates one sample, or a group with equal scores"
            ),
            "Set `variance=constant`, or select fewer components with `pc_cols`",
        ),
    }
}
