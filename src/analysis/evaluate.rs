//! Evaluates scores in a study: each alone, within groups, and against a baseline.

mod compare;
mod evaluator;
mod reversal;

pub use compare::{LikelihoodRatioTest, ScoreComparison};
pub(crate) use evaluator::Evaluator;
use rayon::prelude::*;
pub(crate) use reversal::{check_direction, describe_reversal};

use crate::base::error::join_names;
use crate::io::study::{GroupMembers, Groups, Study};
use crate::numeric::linalg::gather_values;
use crate::numeric::stats::check_magnitude;
pub use crate::numeric::stats::{
    AucModels, AucTest, BootstrapTest, Caveat, Estimate, Metrics, PValue, Quantile, RocPoint, Stratum, TTest,
    Tail, TailKind, TailModel,
};
use crate::{Context, Fault, Result};

/// The options of [`evaluate`].
#[derive(Clone, Debug)]
pub struct EvaluateOptions {
    /// The fraction of the population that are cases, for the liability R2 and absolute risks.
    pub prevalence: Option<f64>,
    /// The name of the score with which all others are compared. `None` skips the comparisons.
    pub baseline: Option<String>,
    /// The fold of each of the study's samples. If empty, the K-fold test is skipped.
    pub folds: Vec<u8>,
    /// The number of bootstrap draws. Fewer than two skip the bootstrap.
    pub bootstrap_draws: usize,
    /// The seed of the bootstrap.
    pub seed: u64,
    /// The number of quantiles of each score.
    pub quantiles: usize,
}

impl EvaluateOptions {
    /// Returns options with no baseline or folds, and the default number of quantiles.
    pub fn new(prevalence: Option<f64>, bootstrap_draws: u32, seed: u64) -> Self {
        Self { prevalence, bootstrap_draws: bootstrap_draws as usize, seed, ..Self::default() }
    }
}

impl Default for EvaluateOptions {
    fn default() -> Self {
        let folds = Vec::new();
        Self { prevalence: None, baseline: None, folds, bootstrap_draws: 1000, seed: 1, quantiles: 10 }
    }
}

/// The result of [`evaluate`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// Whether the R2s are increments over covariates.
    pub has_covariates: bool,
    /// The name of the score with which the others were compared.
    pub baseline: Option<String>,
    /// The results for each score, in input order.
    pub scores: Vec<ScoreEvaluation>,
}

impl Evaluation {
    /// Returns a warning for each score that is negatively correlated with the phenotype.
    pub fn describe_reversals(&self) -> impl Iterator<Item = String> {
        self.scores.iter().filter_map(|score| describe_reversal(&score.name, &score.metrics, None))
    }
}

/// The results for one score.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ScoreEvaluation {
    /// The score's name.
    pub name: String,
    /// The metrics in the whole study.
    pub metrics: Metrics,
    /// The name of each group and the metrics within it, with the covariates refitted.
    pub groups: Vec<(String, Metrics)>,
    /// The ROC curve, for a binary trait.
    pub roc: Vec<RocPoint>,
    /// The phenotype by quantile, from the lowest scores to the highest.
    pub quantiles: Vec<Quantile>,
    /// The phenotype among the highest scores.
    pub tails: Vec<Tail>,
    /// The comparison with the baseline, if there is one and this is another score.
    pub comparison: Option<ScoreComparison>,
}

/// Evaluates `scores`. Each is a name and a value for each sample of `study`.
///
/// ```
/// use genoscore::evaluate::{EvaluateOptions, evaluate};
/// use genoscore::study::{Phenotype, Study};
///
/// let study = Study::new("CASE", vec![0, 1, 2, 3], Phenotype::Binary(vec![0.0, 1.0, 0.0, 1.0]));
/// let scores = [("PGS".to_owned(), vec![0.1, 0.2, 0.3, 0.4])];
/// let evaluation = evaluate(&study, &scores, &EvaluateOptions::default(), &Default::default())?;
/// assert_eq!(evaluation.scores[0].metrics.auc.unwrap().value, 0.75);
/// # Ok::<(), genoscore::Error>(())
/// ```
///
/// # Errors
/// If a score or `options.folds` has the wrong length, a value is not finite or out of range, `options.baseline`
/// names no score, `options.prevalence` is invalid for the trait, or the run is cancelled. A metric that cannot be
/// computed is not an error: it is `None`, with a [`Caveat`].
pub fn evaluate(
    study: &Study,
    scores: &[(String, Vec<f64>)],
    options: &EvaluateOptions,
    context: &Context<'_>,
) -> Result<Evaluation> {
    validate_inputs(study, scores, options)?;
    let baseline = options.baseline.as_ref().map(|name| find_baseline(scores, name)).transpose()?;
    let evaluator = Evaluator::new(study, options.prevalence);
    let on_progress = context.create_stage_callback("evaluating", scores.len());
    let evaluate_score = |(name, values): &(String, Vec<f64>)| {
        on_progress(1).map(|()| evaluator.evaluate_score(name, values, options.quantiles))
    };
    let mut results: Vec<_> = scores.par_iter().map(evaluate_score).collect::<Result<_>>()?;
    let mut columns = Vec::from_iter(scores.iter().map(|(_, values)| &values[..]));

    let evaluate_group = |GroupMembers { name, sample_indices }: GroupMembers<'_>| {
        let evaluator = Evaluator::new(&study.select_samples(&sample_indices), options.prevalence);
        let compute_metrics = |values: &&[f64]| {
            context.check_cancelled()?;
            Ok((name.to_owned(), evaluator.compute_metrics(&gather_values(values, &sample_indices))))
        };
        columns.par_iter().map(compute_metrics).collect()
    };
    let groups = study.groups.as_ref().map_or_default(Groups::list_members);
    for group in groups.into_par_iter().map(evaluate_group).collect::<Result<Vec<Vec<_>>>>()? {
        for (result, metrics) in results.iter_mut().zip(group) {
            result.groups.push(metrics);
        }
    }

    if let Some(baseline) = baseline.filter(|_| scores.len() > 1) {
        columns[..=baseline].rotate_right(1);
        let comparisons = compare::compare_scores(&evaluator, study, &columns, options, context)?;
        for (index, comparison) in (0..scores.len()).filter(|&index| index != baseline).zip(comparisons) {
            results[index].comparison = Some(comparison);
        }
    }
    let baseline = baseline.map(|index| scores[index].0.clone());
    Ok(Evaluation { has_covariates: study.covariates.column_count() > 0, baseline, scores: results })
}

fn validate_inputs(
    study: &Study,
    scores: &[(String, Vec<f64>)],
    options: &EvaluateOptions,
) -> Result<(), Fault> {
    let sample_count = study.sample_count();
    for (name, values) in scores {
        let remedy = "Specify a finite value for each of the study's samples";
        if values.len() != sample_count {
            let problem = format!("the score {name} has {} values for {sample_count} samples", values.len());
            return Err(Fault::new(problem, remedy));
        }
        if let Some(index) = values.iter().position(|value| !value.is_finite()) {
            return Err(Fault::new(
                format!("the score {name} is {} at index {index}", values[index]),
                remedy,
            ));
        }
        check_magnitude(&format!("the score {name}"), values.iter().copied()).map_err(|(_, fault)| fault)?;
    }
    if ![0, sample_count].contains(&options.folds.len()) {
        let problem = format!("{} of the {sample_count} samples have a fold", options.folds.len());
        return Err(Fault::new(problem, "Specify a fold for every sample or for none"));
    }
    study.check_prevalence(options.prevalence)
}

/// Returns the index of the score called `baseline`, or else of that name with one of PLINK 2's suffixes.
fn find_baseline(scores: &[(String, Vec<f64>)], baseline: &str) -> Result<usize, Fault> {
    let find_with_suffix =
        |suffix| scores.iter().position(|(name, _)| name.strip_suffix(suffix) == Some(baseline));
    ["", "_SUM", "_AVG"].into_iter().find_map(find_with_suffix).ok_or_else(|| {
        let remedy = format!("The scores are: {}", join_names(scores.iter().map(|(name, _)| name.clone())));
        Fault::new(format!("there is no score '{baseline}' for `baseline`"), remedy)
    })
}
