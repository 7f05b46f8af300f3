//! Paired tests of scores against a baseline.

use rayon::prelude::*;

use super::{EvaluateOptions, Evaluator};
use crate::io::study::Study;
use crate::numeric::linalg::{
    DenseMatrix, NormalizedVector, SecondPass, gather_values, orthogonalize_column, tolerance,
};
use crate::numeric::stats::bootstrap::Resampler;
use crate::numeric::stats::linear::{LinearNullModel, ResidualizedScore};
use crate::numeric::stats::metrics::add_caveat;
use crate::numeric::stats::{AucTest, BootstrapTest, Caveat, PValue, TTest, roc};
use crate::{Context, Result};

/// A likelihood-ratio test of one additional term.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LikelihoodRatioTest {
    /// Twice the increase in log-likelihood.
    pub chi_squared: f64,
    /// The p-value, with one degree of freedom.
    pub p: PValue,
}

/// The comparison of a score with a baseline. A difference is the score's metric minus the baseline's.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ScoreComparison {
    /// The difference in incremental R2.
    pub r2_difference: Option<f64>,
    /// The bootstrap of `r2_difference`, stratified by case status.
    pub bootstrap: Option<BootstrapTest>,
    /// The difference in AUC, for a binary trait.
    pub auc: Option<AucTest>,
    /// The test of adding the score to the baseline and the covariates.
    pub score_adds: Option<LikelihoodRatioTest>,
    /// The test of adding the baseline to the score and the covariates.
    pub baseline_adds: Option<LikelihoodRatioTest>,
    /// The t-test of the differences in R2 within the folds.
    pub k_fold: Option<TTest>,
    /// The reasons that results are absent.
    pub caveats: Vec<Caveat>,
}

impl ScoreComparison {
    /// Converts `result` to an `Option`, and records its caveat.
    fn record_caveat<T>(&mut self, result: Result<T, Caveat>) -> Option<T> {
        result.inspect_err(|&caveat| add_caveat(&mut self.caveats, caveat)).ok()
    }
}

/// Compares each of `scores[1..]` with the baseline `scores[0]`, in parallel. All scores share the bootstrap draws,
/// so no result depends on the other scores.
pub fn compare_scores(
    evaluator: &Evaluator,
    study: &Study,
    scores: &[&[f64]],
    options: &EvaluateOptions,
    context: &Context<'_>,
) -> Result<Vec<ScoreComparison>> {
    let mut comparisons = match evaluator.validate_scores(scores) {
        Ok(null) => {
            let tests = PairedTests::new(evaluator, null, scores, options, context)?;
            let compare =
                |index| context.check_cancelled().map(|()| tests.compare_score(index, scores[index]));
            (1..scores.len()).into_par_iter().map(compare).collect::<Result<_>>()?
        }
        Err(caveat) => {
            vec![ScoreComparison { caveats: vec![caveat], ..Default::default() }; scores.len() - 1]
        }
    };
    if !options.folds.is_empty() {
        let fold_r2 = compute_fold_r2(study, &options.folds, scores);
        for (index, comparison) in (1..).zip(&mut comparisons) {
            let test = fold_r2.as_ref().ok_or(Caveat::UnusableFold).and_then(|r2| {
                TTest::from_differences(&subtract_baseline(r2, index)).ok_or(Caveat::NoVariance)
            });
            comparison.k_fold = comparison.record_caveat(test);
        }
    }
    Ok(comparisons)
}

/// Returns the incremental R2s, with a row per score and a column per fold, or `None` if a fold has no null model.
fn compute_fold_r2(study: &Study, folds: &[u8], scores: &[&[f64]]) -> Option<DenseMatrix> {
    let mut members = vec![Vec::new(); 256];
    for (sample_index, &fold) in (0u32..).zip(folds) {
        members[usize::from(fold)].push(sample_index);
    }
    members.retain(|indices| !indices.is_empty());
    let compute_r2 = |indices: &Vec<u32>| {
        let fold = study.select_samples(indices);
        let null = LinearNullModel::new(fold.y(), fold.build_basis()).ok()?;
        Some(scores.iter().map(|score| null.compute_incremental_r2(&gather_values(score, indices))).collect())
    };
    members.par_iter().map(compute_r2).collect::<Option<Vec<Vec<f64>>>>().map(DenseMatrix::from_iter)
}

/// Returns row `index` of `r2` minus row 0, which is the baseline's.
fn subtract_baseline(r2: &DenseMatrix, index: usize) -> Vec<f64> {
    r2.iter_columns().map(|column| column[index] - column[0]).collect()
}

/// The intermediate results that all comparisons with one baseline share. The baseline is score 0.
struct PairedTests<'a> {
    evaluator: &'a Evaluator,
    residuals: Vec<Result<ResidualizedScore, Caveat>>,
    /// A row per score and a column per bootstrap draw.
    bootstrap_r2: DenseMatrix,
    baseline_placements: Option<Vec<f64>>,
    baseline_log_likelihood: Result<f64, Caveat>,
}

fn get_direction(score: &Result<ResidualizedScore, Caveat>) -> Option<&[f64]> {
    score.as_ref().ok().map(|score| &score.residual.direction[..])
}

impl<'a> PairedTests<'a> {
    fn new(
        evaluator: &'a Evaluator,
        null: &LinearNullModel,
        scores: &[&[f64]],
        options: &EvaluateOptions,
        context: &Context<'_>,
    ) -> Result<Self> {
        let residuals: Vec<_> = scores.par_iter().map(|score| null.residualize_score(score)).collect();
        let directions: Vec<_> = residuals.iter().map(get_direction).collect();
        let mut bootstrap_r2 = DenseMatrix::default();
        if options.bootstrap_draws > 1 {
            let resampler = Resampler::new(null, &directions, |index| evaluator.is_case(index));
            bootstrap_r2 = resampler.resample_r2(options.bootstrap_draws, options.seed, context)?;
        }
        let (baseline_placements, baseline_log_likelihood) = rayon::join(
            || evaluator.compute_placements(scores[0]),
            || evaluator.compute_log_likelihood(directions[0].as_slice()),
        );
        Ok(Self { evaluator, residuals, bootstrap_r2, baseline_placements, baseline_log_likelihood })
    }

    fn compare_score(&self, index: usize, score: &[f64]) -> ScoreComparison {
        let mut result = ScoreComparison::default();
        let [r2, baseline_r2] = [index, 0].map(|index| {
            let r = self.residuals[index].as_ref().map(|score| score.r).map_err(|&caveat| caveat);
            result.record_caveat(r).map_or(0.0, |r| r * r)
        });
        result.r2_difference = Some(r2 - baseline_r2);
        result.bootstrap = BootstrapTest::new(r2 - baseline_r2, subtract_baseline(&self.bootstrap_r2, index));
        let placements = self.evaluator.compute_placements(score).zip(self.baseline_placements.as_ref());
        result.auc =
            placements.map(|(score, baseline)| roc::compare_paired(&score, baseline, self.evaluator.y()));
        if result.auc.is_some_and(|test| test.se.is_none()) {
            add_caveat(&mut result.caveats, Caveat::SingleCaseOrControl);
        }
        if result.bootstrap.is_some_and(|test| test.p.is_none())
            || result.auc.is_some_and(|test| test.se.is_some() && test.p.is_none())
        {
            add_caveat(&mut result.caveats, Caveat::NoVariance);
        }
        [result.score_adds, result.baseline_adds] =
            self.test_nested_models(index).map(|test| result.record_caveat(test));
        result
    }

    /// Tests the model with both scores against the one without score `index`, then the one without the baseline.
    fn test_nested_models(&self, index: usize) -> [Result<LikelihoodRatioTest, Caveat>; 2] {
        let direction = get_direction(&self.residuals[index]);
        let score_log_likelihood = self.evaluator.compute_log_likelihood(direction.as_slice());
        let joint_log_likelihood = match (get_direction(&self.residuals[0]), direction) {
            (None, _) => score_log_likelihood,
            (_, None) => self.baseline_log_likelihood,
            (Some(baseline), Some(score)) => orthogonalize_score(score, baseline)
                .and_then(|residual| self.evaluator.compute_log_likelihood(&[baseline, &residual])),
        };
        [self.baseline_log_likelihood, score_log_likelihood].map(|reduced| {
            let increase = (joint_log_likelihood? - reduced?).max(0.0);
            Ok(LikelihoodRatioTest { chi_squared: 2.0 * increase, p: PValue::from_likelihood_gain(increase) })
        })
    }
}

/// Returns the normalized residual of `score` on `baseline`. Both are unit vectors.
fn orthogonalize_score(score: &[f64], baseline: &[f64]) -> Result<Vec<f64>, Caveat> {
    let mut residual = score.to_vec();
    orthogonalize_column(&mut residual, std::iter::once(baseline), SecondPass::Always);
    let NormalizedVector { direction, norm } = NormalizedVector::new(residual);
    if norm > tolerance::SCORE_PAIR_NORM { Ok(direction) } else { Err(Caveat::CollinearScores) }
}
