//! The metrics of one score, and the reasons that some may be absent.

use std::fmt;

use super::PValue;
use super::normal::Z_95;

/// A value with its 95% confidence interval, if it has one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The point estimate.
    pub value: f64,
    /// The lower and upper confidence limits.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// Returns `value` with the normal interval of the standard error `se`.
    pub(crate) fn new(value: f64, se: Option<f64>) -> Self {
        Self { value, interval: se.map(|se| [value - Z_95 * se, value + Z_95 * se]) }
    }

    /// Returns a ratio from its logarithm `ln`, which has the standard error `se`.
    pub(crate) fn from_log(ln: f64, se: Option<f64>) -> Self {
        Self::new(ln, se).map(libm::exp)
    }

    /// Applies a nondecreasing `function` to the value and its limits.
    pub(crate) fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self { value: function(self.value), interval: self.interval.map(|limits| limits.map(&function)) }
    }
}

/// The reason that a metric is absent or degenerate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caveat {
    /// A value of the score is NaN or infinite.
    NotFinite,
    /// All samples have the same phenotype.
    ConstantPhenotype,
    /// The model has no residual degrees of freedom.
    TooFewSamples,
    /// All samples have the same score.
    ConstantScore,
    /// The score is a linear function of the covariates.
    CollinearScore,
    /// Two scores are linear functions of each other and the covariates.
    CollinearScores,
    /// The residual variance is 0.
    PerfectFit,
    /// The score separates cases from controls, so its coefficient is infinite.
    Separation,
    /// The covariates alone separate every case from every control, so no logistic model can test a score.
    SeparationByCovariates,
    /// A logistic fit did not converge.
    NoConvergence,
    /// An AUC has no variance, since there is a single case or control.
    SingleCaseOrControl,
    /// The liability R2 would be outside 0 to 1.
    LiabilityOutOfRange,
    /// A nonzero difference has a standard error of 0.
    NoVariance,
    /// A fold has no R2, since it is too small or its phenotype is constant.
    UnusableFold,
    /// The samples could not be assigned to folds, so there is no K-fold test.
    NoFolds,
}

impl fmt::Display for Caveat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotFinite => "the score has a value that is not a number",
            Self::ConstantPhenotype => "the phenotype is constant",
            Self::TooFewSamples => "too few samples for the model",
            Self::ConstantScore => "the score is constant",
            Self::CollinearScore => "the score is collinear with the covariates",
            Self::CollinearScores => "the two scores are collinear",
            Self::PerfectFit => "the model fits the phenotype exactly",
            Self::Separation => "the score separates cases from controls",
            Self::SeparationByCovariates => "the covariates separate cases from controls",
            Self::NoConvergence => "the logistic fit did not converge",
            Self::SingleCaseOrControl => "there is only one case or control",
            Self::LiabilityOutOfRange => "the liability R2 is outside 0 to 1 at this prevalence",
            Self::NoVariance => "the difference has no variance",
            Self::UnusableFold => "a fold is too small to have an R2",
            Self::NoFolds => "too few samples, cases or families for the folds",
        })
    }
}

/// The AUCs of the logistic models with and without the score.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AucModels {
    /// The AUC of the covariates.
    pub null: f64,
    /// The AUC of the covariates and the score.
    pub full: f64,
}

impl AucModels {
    /// Returns `full` minus `null`.
    pub fn get_increment(self) -> f64 {
        self.full - self.null
    }
}

/// The predictive accuracy of one score. A metric that applies to the trait is `None` only for a reason in `caveats`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Metrics {
    /// The number of samples.
    pub sample_count: usize,
    /// The number of cases, for a binary trait.
    pub case_count: Option<usize>,
    /// The correlation of the phenotype with the score's residual on the covariates.
    pub r: Option<f64>,
    /// The square of `r`: the R2 without covariates, and the incremental R2 with them.
    pub r2: Option<f64>,
    /// The correlation of the phenotype with the score, ignoring covariates.
    pub r_unadjusted: Option<f64>,
    /// The linear R2 of the covariates and the score.
    pub r2_full: Option<f64>,
    /// The linear R2 of the covariates.
    pub r2_null: Option<f64>,
    /// `r2_full` minus `r2_null`.
    pub r2_incremental: Option<f64>,
    /// `r2_incremental` divided by 1 - `r2_null`.
    pub r2_partial: Option<f64>,
    /// The p-value of the score given the covariates: a t-test, or for a binary trait a likelihood-ratio test.
    pub p: Option<PValue>,
    /// The calibration slope: the linear or logistic coefficient of the unscaled score, given the covariates.
    pub slope: Option<f64>,
    /// The standard error of `slope`.
    pub slope_se: Option<f64>,
    /// The area under the ROC curve of the score alone, with DeLong's interval.
    pub auc: Option<Estimate>,
    /// The AUCs with and without the score, for a binary trait with covariates.
    pub auc_models: Option<AucModels>,
    /// Whether the null model has covariates.
    pub has_covariates: bool,
    /// Nagelkerke's R2 of the covariates and the score.
    pub nagelkerke_full: Option<f64>,
    /// Nagelkerke's R2 of the covariates.
    pub nagelkerke_null: Option<f64>,
    /// `nagelkerke_full` minus `nagelkerke_null`.
    pub nagelkerke_incremental: Option<f64>,
    /// The liability-scale R2 of the full model minus that of the covariates. It requires a prevalence.
    pub liability_r2: Option<f64>,
    /// The odds ratio per standard deviation of the score, with Wald's interval.
    pub odds_ratio_per_sd: Option<Estimate>,
    /// The reasons that metrics are absent.
    pub caveats: Vec<Caveat>,
}

impl Metrics {
    /// Returns the name and the value of the AUC to report first. With covariates it is the increment, which they
    /// do not confound.
    pub fn get_primary_auc(&self) -> Option<(&'static str, Estimate)> {
        if self.has_covariates {
            return Some(("incremental AUC", Estimate::new(self.auc_models?.get_increment(), None)));
        }
        Some(("AUC", self.auc?))
    }

    /// Returns `r` divided by its standard error under no association.
    pub fn get_z(&self) -> f64 {
        self.r.unwrap_or(0.0) * (self.sample_count as f64).sqrt()
    }

    /// Returns whether `r` is negative, with p < 0.05 or a perfect fit.
    pub fn is_negatively_correlated(&self) -> bool {
        let is_exact = self.caveats.contains(&Caveat::PerfectFit);
        self.r.is_some_and(|r| r < 0.0) && self.p.map_or(is_exact, |p| p.value() < 0.05)
    }

    /// Returns the square of `r`, or 0 if `r` is negative, with the interval from Fisher's transformation.
    pub fn estimate_clamped_r2(&self) -> Option<Estimate> {
        let se = (self.sample_count > 3).then(|| 1.0 / (self.sample_count as f64 - 3.0).sqrt());
        let z = libm::atanh(self.r?.clamp(-1.0, 1.0));
        Some(Estimate::new(z, se).map(|z| libm::tanh(z).max(0.0).powi(2)))
    }
}

/// Appends `caveat` unless it is already in `caveats`.
pub(crate) fn add_caveat(caveats: &mut Vec<Caveat>, caveat: Caveat) {
    if !caveats.contains(&caveat) {
        caveats.push(caveat);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn estimate_clamped_r2_matches_the_reference_fisher_interval() {
        // r = 0.5 in 103 samples has the limits 0.3393 and 0.6323.
        let metrics = Metrics { sample_count: 103, r: Some(0.5), ..Metrics::default() };
        let [low, high] = metrics.estimate_clamped_r2().unwrap().interval.unwrap().map(f64::sqrt);
        assert!((low - 0.3393).abs() < 1e-4 && (high - 0.6323).abs() < 1e-4);
    }
}
