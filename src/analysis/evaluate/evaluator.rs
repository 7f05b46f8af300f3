//! Computes the metrics of any number of scores in one study, whose null models are fitted once.

use rayon::prelude::*;

use super::ScoreEvaluation;
use crate::io::study::{Phenotype, Study};
use crate::numeric::linalg::combine_columns;
use crate::numeric::stats::linear::{LinearNullModel, ResidualizedScore};
use crate::numeric::stats::logistic::{self, LogisticFit};
use crate::numeric::stats::ranking::Ranking;
use crate::numeric::stats::strata::Strata;
use crate::numeric::stats::{
    AucModels, Caveat, Estimate, Metrics, PValue, Quantile, Tail, compute_liability_r2,
    compute_nagelkerke_r2, roc,
};

/// A study's phenotype and null models. Its methods panic unless a score has one value per sample.
pub struct Evaluator {
    phenotype: Phenotype,
    /// The number of cases, for a binary trait.
    case_count: Option<usize>,
    prevalence: Option<f64>,
    linear_null: Result<LinearNullModel, Caveat>,
    /// The logistic regression on the covariates alone.
    logistic_null: Option<LogisticFit>,
    /// The AUC of `logistic_null`, if there are covariates.
    null_auc: Option<f64>,
}

impl Evaluator {
    /// Fits the null models. `prevalence` is that of a binary trait in the population.
    pub fn new(study: &Study, prevalence: Option<f64>) -> Self {
        let linear_null = LinearNullModel::new(study.y(), study.build_basis());
        let logistic_null = match (&study.phenotype, &linear_null) {
            (Phenotype::Binary(y), Ok(null)) => logistic::fit_null(y, &null.basis),
            _ => None,
        };
        let mut evaluator = Self {
            phenotype: study.phenotype.clone(),
            case_count: study.count_cases(),
            prevalence: prevalence.filter(|&prevalence| 0.0 < prevalence && prevalence < 1.0),
            linear_null,
            logistic_null,
            null_auc: None,
        };
        if let Some(null) = &evaluator.logistic_null
            && evaluator.has_covariates()
        {
            evaluator.null_auc = Some(evaluator.compute_model_auc(null, &[]));
        }
        evaluator
    }

    pub(super) fn y(&self) -> &[f64] {
        self.phenotype.values()
    }

    pub(super) fn is_case(&self, sample_index: usize) -> bool {
        matches!(&self.phenotype, Phenotype::Binary(y) if y[sample_index] > 0.0)
    }

    /// Returns the orthonormalized intercept and covariates, followed by `directions`.
    fn get_columns<'a>(&'a self, directions: &[&'a [f64]]) -> Vec<&'a [f64]> {
        let null_columns = self.linear_null.iter().flat_map(|null| null.basis.matrix().iter_columns());
        null_columns.chain(directions.iter().copied()).collect()
    }

    fn has_covariates(&self) -> bool {
        self.get_columns(&[]).len() > 1
    }

    /// Returns the linear null model, or the reason that `scores` have no metrics.
    pub(super) fn validate_scores(&self, scores: &[&[f64]]) -> Result<&LinearNullModel, Caveat> {
        for score in scores {
            assert_eq!(score.len(), self.y().len(), "a score must have one value per sample");
            score.iter().all(|value| value.is_finite()).ok_or(Caveat::NotFinite)?;
        }
        self.linear_null.as_ref().map_err(|&caveat| caveat)
    }

    /// Computes the metrics of `score`.
    pub fn compute_metrics(&self, score: &[f64]) -> Metrics {
        self.compute_metrics_and_ranking(score, false).0
    }

    /// Computes the metrics of `score`, its ROC curve, its tails and `quantile_count` quantiles.
    pub(super) fn evaluate_score(&self, name: &str, score: &[f64], quantile_count: usize) -> ScoreEvaluation {
        let (metrics, ranking) = self.compute_metrics_and_ranking(score, true);
        let mut result = ScoreEvaluation { name: name.to_owned(), metrics, ..ScoreEvaluation::default() };
        let Some(ranking) = ranking else { return result };
        let strata = Strata::new(&ranking, self.case_count.is_some(), self.prevalence);
        result.quantiles = strata.compute_quantiles(quantile_count);
        result.tails = strata.compute_tails(result.metrics.slope);
        if self.case_count.is_some() {
            result.roc = roc::compute_points(&ranking);
            if self.has_covariates() {
                rayon::join(
                    || self.adjust_quantiles(score, &mut result.quantiles),
                    || result.tails.par_iter_mut().for_each(|tail| self.adjust_tail(score, tail)),
                );
            }
        }
        result
    }

    /// Also returns the ranking of a valid score, if the trait is binary or `needs_ranking`.
    fn compute_metrics_and_ranking(&self, score: &[f64], needs_ranking: bool) -> (Metrics, Option<Ranking>) {
        let y = self.y();
        let mut metrics = Metrics {
            sample_count: y.len(),
            case_count: self.case_count,
            has_covariates: self.has_covariates(),
            ..Metrics::default()
        };
        let null = match self.validate_scores(&[score]) {
            Ok(null) => null,
            Err(caveat) => return (Metrics { caveats: vec![caveat], ..metrics }, None),
        };
        let residual = null.add_r2_metrics(score, &mut metrics);
        let Some(case_count) = self.case_count else {
            if let Some(residual) = &residual {
                null.add_slope_test(residual, &mut metrics);
            }
            return (metrics, needs_ranking.then(|| Ranking::new(score, y)));
        };

        let ranking = Ranking::new(score, y);
        let auc = metrics.auc.insert(roc::estimate_auc(&roc::compute_placements(&ranking), y));
        if auc.interval.is_none() {
            metrics.caveats.push(Caveat::SingleCaseOrControl);
        }
        let case_fraction = case_count as f64 / y.len() as f64;
        if let Some(prevalence) = self.prevalence {
            let to_liability = |r2: Option<f64>| compute_liability_r2(r2?, prevalence, case_fraction);
            match (to_liability(metrics.r2_full), to_liability(metrics.r2_null)) {
                (Some(full), Some(null)) => metrics.liability_r2 = Some(full - null),
                _ => metrics.caveats.push(Caveat::LiabilityOutOfRange),
            }
        }
        if let Err(caveat) = self.add_logistic_metrics(residual.as_ref(), case_fraction, &mut metrics) {
            metrics.caveats.push(caveat);
        }
        (metrics, Some(ranking))
    }

    /// Sets the metrics that come from logistic regression. `score` is `None` if it has no residual.
    fn add_logistic_metrics(
        &self,
        score: Option<&ResidualizedScore>,
        case_fraction: f64,
        metrics: &mut Metrics,
    ) -> Result<(), Caveat> {
        let compute_r2 =
            |fit: &LogisticFit| compute_nagelkerke_r2(fit.log_likelihood, case_fraction, self.y().len());
        let null = self.fit_logistic(&[])?;
        let null_r2 = if self.has_covariates() { compute_r2(&null) } else { 0.0 };
        metrics.nagelkerke_null = Some(null_r2);
        let Some(ResidualizedScore { residual, sd, .. }) = score else {
            metrics.nagelkerke_full = Some(null_r2);
            metrics.nagelkerke_incremental = Some(0.0);
            metrics.auc_models = self.null_auc.map(|null| AucModels { null, full: null });
            return Ok(());
        };
        let directions = [&residual.direction[..]];
        let full = self.fit_logistic(&directions)?;
        let full_r2 = compute_r2(&full).max(null_r2);
        metrics.nagelkerke_full = Some(full_r2);
        metrics.nagelkerke_incremental = Some(full_r2 - null_r2);
        metrics.auc_models =
            self.null_auc.map(|null| AucModels { null, full: self.compute_model_auc(&full, &directions) });
        metrics.p = Some(PValue::from_likelihood_gain(full.log_likelihood - null.log_likelihood));
        let (coefficient, se) = full.coefficients.last().zip(full.last_se).ok_or(Caveat::Separation)?;
        let [slope, slope_se] = [*coefficient, se].map(|value| value / residual.norm);
        metrics.slope = Some(slope);
        metrics.slope_se = Some(slope_se);
        metrics.odds_ratio_per_sd = Some(Estimate::from_log(slope * sd, Some(slope_se * sd)));
        Ok(())
    }

    /// Fits the covariates and `directions`, which are orthonormal to them and to each other.
    fn fit_logistic(&self, directions: &[&[f64]]) -> Result<LogisticFit, Caveat> {
        let null = self.logistic_null.as_ref().ok_or(Caveat::NoConvergence)?;
        if null.is_perfect() {
            return Err(Caveat::SeparationByCovariates);
        }
        if directions.is_empty() {
            return Ok(null.clone());
        }
        let columns = self.get_columns(directions);
        logistic::fit_ridge(self.y(), &columns, &null.coefficients, 0.0).ok_or(Caveat::NoConvergence)
    }

    /// Returns the log-likelihood of the covariates and the orthonormal `directions`, up to a constant.
    pub(super) fn compute_log_likelihood(&self, directions: &[&[f64]]) -> Result<f64, Caveat> {
        let null = self.validate_scores(&[])?;
        (null.count_degrees_of_freedom() > directions.len()).ok_or(Caveat::TooFewSamples)?;
        match &self.phenotype {
            Phenotype::Binary(_) => Ok(self.fit_logistic(directions)?.log_likelihood),
            Phenotype::Quantitative(y) => {
                let residual_fraction =
                    null.compute_residual_fraction(directions).ok_or(Caveat::PerfectFit)?;
                Ok(-0.5 * y.len() as f64 * libm::log(residual_fraction))
            }
        }
    }

    /// Returns the placements of `score` for DeLong's test, if the trait is binary.
    pub(super) fn compute_placements(&self, score: &[f64]) -> Option<Vec<f64>> {
        self.case_count.map(|_| roc::compute_placements(&Ranking::new(score, self.y())))
    }

    /// Returns the AUC of the linear predictor of `fit`, whose terms are the covariates and `directions`.
    fn compute_model_auc(&self, fit: &LogisticFit, directions: &[&[f64]]) -> f64 {
        let log_odds = combine_columns(self.get_columns(directions), &fit.coefficients, self.y().len());
        roc::compute_auc_and_se(&roc::compute_placements(&Ranking::new(&log_odds, self.y())), self.y()).0
    }

    fn adjust_quantiles(&self, score: &[f64], quantiles: &mut [Quantile]) {
        // Only the reference quantile has an odds ratio without an interval.
        let (ranges, odds_ratios): (Vec<_>, Vec<_>) = quantiles
            .iter_mut()
            .map(|quantile| (quantile.range, &mut quantile.observed.odds_ratio))
            .filter(|(_, odds_ratio)| odds_ratio.is_none_or(|ratio| ratio.interval.is_some()))
            .unzip();
        self.adjust_odds_ratios(score, odds_ratios, |value| {
            let index = ranges.partition_point(|&[_, max]| max < value);
            (ranges.get(index)?[0] <= value).then_some(index)
        });
    }

    fn adjust_tail(&self, score: &[f64], Tail { cutoff, observed, .. }: &mut Tail) {
        self.adjust_odds_ratios(score, vec![&mut observed.odds_ratio], |value| {
            (value >= *cutoff).then_some(0)
        });
    }

    /// Replaces the crude `odds_ratios` of disjoint strata with those of one model that includes the covariates.
    /// `find_stratum` maps a score to an index in `odds_ratios`, or to `None` for the reference.
    fn adjust_odds_ratios(
        &self,
        score: &[f64],
        odds_ratios: Vec<&mut Option<Estimate>>,
        find_stratum: impl Fn(f64) -> Option<usize>,
    ) {
        if odds_ratios.iter().all(|odds_ratio| odds_ratio.is_none()) {
            return;
        }
        let strata = Vec::from_iter(score.iter().map(|&value| u16::try_from(find_stratum(value)?).ok()));
        let adjusted =
            self.fit_logistic(&[]).ok().and_then(|LogisticFit { coefficients: mut start, .. }| {
                // Starting from the crude ratios, with the mean log odds unchanged, saves two Newton steps.
                let columns = self.get_columns(&[]);
                let crude = Vec::from_iter(
                    odds_ratios.iter().map(|ratio| ratio.map_or(0.0, |ratio| libm::log(ratio.value))),
                );
                let shift: f64 = strata.iter().flatten().map(|&stratum| crude[usize::from(stratum)]).sum();
                start[0] -= shift / score.len() as f64 / columns[0][0];
                start.extend(crude);
                logistic::fit_groups(self.y(), &columns, &start, &strata, odds_ratios.len())
            });
        for (index, odds_ratio) in odds_ratios.into_iter().enumerate() {
            *odds_ratio = odds_ratio.and(adjusted.as_ref().and_then(|adjusted| adjusted[index]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_evaluator(y: &[f64], is_binary: bool, covariates: &[&[f64]]) -> Evaluator {
        let study = Study::new("Y", (0..y.len() as u32).collect(), Phenotype::new(y.to_vec(), is_binary));
        Evaluator::new(&Study { covariates: covariates.iter().collect(), ..study }, None)
    }

    /// Returns `y` and a 0/1 score, from the numbers of exposed cases and controls, then of unexposed ones.
    fn build_two_by_two_table(counts: [usize; 4]) -> (Vec<f64>, Vec<f64>) {
        let cells = [(1.0, 1.0), (0.0, 1.0), (1.0, 0.0), (0.0, 0.0)];
        cells.into_iter().zip(counts).flat_map(|(cell, count)| std::iter::repeat_n(cell, count)).unzip()
    }

    #[test]
    fn compute_metrics_of_a_two_by_two_table_returns_the_odds_ratio_and_woolf_se() {
        let (y, score) = build_two_by_two_table([300, 200, 100, 400]);
        let metrics = build_evaluator(&y, true, &[]).compute_metrics(&score);
        let se = (1.0 / 300.0 + 1.0 / 200.0 + 1.0 / 100.0 + 1.0 / 400.0f64).sqrt();
        assert!((metrics.slope.unwrap() - 6f64.ln()).abs() < 1e-9);
        assert!((metrics.slope_se.unwrap() - se).abs() < 1e-6);
        assert!((metrics.r2.unwrap() - 1.0 / 6.0).abs() < 1e-12);
        assert!(metrics.caveats.is_empty());
    }

    #[test]
    fn compute_metrics_with_a_batch_without_cases_returns_a_finite_odds_ratio() {
        let (mut y, mut score) = build_two_by_two_table([300, 200, 100, 400]);
        y.extend([0.0; 50]);
        score.extend((0..50).map(|i| f64::from(i % 2)));
        let batch: Vec<f64> = (0..1050).map(|i| f64::from(i >= 1000)).collect();
        let metrics = build_evaluator(&y, true, &[&batch]).compute_metrics(&score);
        assert!((metrics.slope.unwrap() - 6f64.ln()).abs() < 1e-8);
        assert!(metrics.caveats.is_empty());
    }

    #[test]
    fn compute_metrics_under_separation_returns_the_limiting_r2_and_no_odds_ratio() {
        let y: Vec<f64> = (0..2000).map(|i| f64::from(i >= 1500)).collect();
        let score: Vec<f64> = (0..2000).map(f64::from).collect();
        let complete = build_evaluator(&y, true, &[]).compute_metrics(&score);
        assert_eq!(complete.caveats, [Caveat::Separation]);
        assert_eq!((complete.auc.unwrap().value, complete.odds_ratio_per_sd), (1.0, None));
        assert!((complete.nagelkerke_full.unwrap() - 1.0).abs() < 1e-9);

        for counts in [[30, 0, 100, 400], [1, 0, 5000, 50_000], [300, 200, 0, 400]] {
            let (y, score) = build_two_by_two_table(counts);
            let partial = build_evaluator(&y, true, &[]).compute_metrics(&score);
            assert_eq!((partial.caveats, partial.slope), (vec![Caveat::Separation], None));
        }
    }

    #[test]
    fn compute_metrics_of_a_constant_or_collinear_score_returns_zero_r2() {
        let age = [50.0, 61.0, 47.0, 55.0, 70.0, 44.0];
        let mut evaluator = build_evaluator(&[0.0, 1.0, 1.0, 0.0, 1.0, 0.0], true, &[&age]);
        evaluator.prevalence = Some(0.1);
        let constant = evaluator.compute_metrics(&[0.1; 6]);
        assert_eq!((constant.r2, constant.auc.unwrap().value, constant.p), (Some(0.0), 0.5, None));
        assert_eq!(constant.caveats, [Caveat::ConstantScore]);
        let collinear = evaluator.compute_metrics(&age.iter().map(|age| 3.0 - 0.7 * age).collect::<Vec<_>>());
        assert_eq!((collinear.r2, collinear.liability_r2), (Some(0.0), Some(0.0)));
        assert_eq!(collinear.caveats, [Caveat::CollinearScore]);
    }

    #[test]
    fn evaluate_score_of_degenerate_input_returns_a_caveat() {
        let caveats = |y: &[f64], score: &[f64]| {
            build_evaluator(y, false, &[]).evaluate_score("S", score, 10).metrics.caveats
        };
        assert_eq!(caveats(&[], &[]), [Caveat::TooFewSamples]);
        assert_eq!(caveats(&[1.0, 2.0], &[1.0, 3.0]), [Caveat::TooFewSamples]);
        assert_eq!(caveats(&[1.0; 3], &[1.0, 2.0, 4.0]), [Caveat::ConstantPhenotype]);
        assert_eq!(caveats(&[1.0, 2.0, 3.0], &[1.0, f64::NAN, 4.0]), [Caveat::NotFinite]);
        assert_eq!(caveats(&[1.0, 2.0, 4.0], &[2.0, 4.0, 8.0]), [Caveat::PerfectFit]);
    }
}
