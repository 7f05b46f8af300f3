//! The phenotype by quantile of the score, and in the score's upper tail.

use super::Estimate;
use super::normal::compute_upper_tail;
use super::ranking::{ClassCounts, RankedSample, Ranking};
use crate::numeric::linalg::compute_mean_and_variance;

const TOP_PERCENTS: [u8; 4] = [20, 10, 5, 1];
const RISK_MULTIPLES: [u8; 4] = [2, 3, 4, 5];

/// The samples in a range of scores. Only the odds ratio is adjusted for covariates. An empty range has no mean.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stratum {
    /// The number of samples.
    pub sample_count: usize,
    /// The mean phenotype, which for a binary trait is the fraction of the samples that are cases.
    pub mean: Option<f64>,
    /// The standard error of `mean`.
    pub mean_se: Option<f64>,
    /// The number of cases.
    pub case_count: Option<usize>,
    /// The fraction of all cases that are in the range.
    pub fraction_of_cases: Option<f64>,
    /// The fraction of all controls that are in the range.
    pub fraction_of_controls: Option<f64>,
    /// The absolute risk in a population with the specified prevalence.
    pub risk: Option<f64>,
    /// The odds ratio against the reference samples, or `None` if it is 0, infinite or not identifiable.
    pub odds_ratio: Option<Estimate>,
}

/// One quantile of a score. Tied scores are in the same quantile, so some numbers may be absent.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantile {
    /// The number of the quantile, from 1 for the lowest scores.
    pub number: usize,
    /// The lowest and the highest score.
    pub range: [f64; 2],
    /// The summary of its samples. The reference is the quantile that contains the median.
    pub observed: Stratum,
}

/// The rule that sets a tail's cutoff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TailKind {
    /// This percentage of the samples, and any that tie with the lowest of them.
    TopPercent(u8),
    /// The score at which the modeled risk is this multiple of the mean risk.
    TimesMeanRisk(u8),
}

/// The samples at or above a cutoff.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tail {
    /// The rule that set `cutoff`.
    pub kind: TailKind,
    /// The lower bound of the scores in the tail.
    pub cutoff: f64,
    /// The summary of its samples. The reference is all other samples.
    pub observed: Stratum,
    /// The modeled tail, for a binary trait and a positive slope.
    pub model: Option<TailModel>,
}

/// The tail expected for a rare disease whose risk is log-normal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TailModel {
    /// The risk at the cutoff divided by the mean risk.
    pub relative_risk: f64,
    /// The fraction of the population in the tail.
    pub fraction_of_population: f64,
    /// The fraction of cases in the tail.
    pub fraction_of_cases: f64,
}

/// A normal score in a population, to which the logarithm of the risk is proportional.
#[derive(Clone, Copy)]
struct LogNormalRisk {
    score_mean: f64,
    score_sd: f64,
    /// The standard deviation of the logarithm of the risk.
    sigma: f64,
}

impl LogNormalRisk {
    /// Returns the score at which the risk is `multiple` times the mean risk.
    fn find_cutoff(self, multiple: u8) -> f64 {
        self.score_mean + self.score_sd * (libm::log(multiple.into()) / self.sigma + self.sigma / 2.0)
    }

    fn predict_tail(self, cutoff: f64) -> TailModel {
        let z = (cutoff - self.score_mean) / self.score_sd;
        TailModel {
            relative_risk: libm::exp(self.sigma * (z - self.sigma / 2.0)),
            fraction_of_population: compute_upper_tail(z),
            fraction_of_cases: compute_upper_tail(z - self.sigma),
        }
    }
}

/// Summarizes ranges of one ranking.
pub struct Strata<'a> {
    ranking: &'a Ranking,
    /// The counts over all samples, for a binary trait.
    total: Option<ClassCounts>,
    prevalence: Option<f64>,
}

impl<'a> Strata<'a> {
    pub fn new(ranking: &'a Ranking, is_binary: bool, prevalence: Option<f64>) -> Self {
        Self { ranking, total: is_binary.then(|| ClassCounts::from_samples(&ranking.0)), prevalence }
    }

    fn summarize_stratum(&self, samples: &[RankedSample], reference: &[RankedSample]) -> Stratum {
        let n = samples.len() as f64;
        let y = samples.iter().map(|sample| sample.y);
        let mut stratum = Stratum {
            sample_count: samples.len(),
            mean: (n > 0.0).then(|| y.clone().sum::<f64>() / n),
            mean_se: compute_mean_and_variance(y).map(|(_, variance)| (variance / n).sqrt()),
            ..Stratum::default()
        };
        let Some(total) = self.total else { return stratum };
        let ClassCounts { cases, controls } = ClassCounts::from_samples(samples);
        let case_fraction = cases / total.cases;
        let control_fraction = controls / total.controls;
        stratum.case_count = Some(cases as usize);
        stratum.fraction_of_cases = Some(case_fraction);
        stratum.fraction_of_controls = Some(control_fraction);
        stratum.risk = self.prevalence.filter(|_| n > 0.0).map(|prevalence| {
            prevalence * case_fraction / (prevalence * case_fraction + (1.0 - prevalence) * control_fraction)
        });

        let other = ClassCounts::from_samples(reference);
        let cells = [cases, controls, other.cases, other.controls];
        if !cells.contains(&0.0) {
            // Woolf's standard error. The reference itself has no interval.
            let se = cells.iter().map(|count| 1.0 / count).sum::<f64>().sqrt();
            let ln = libm::log(cases * other.controls / (controls * other.cases));
            stratum.odds_ratio =
                Some(Estimate::from_log(ln, (!std::ptr::eq(samples, reference)).then_some(se)));
        }
        stratum
    }

    pub fn compute_quantiles(&self, quantile_count: usize) -> Vec<Quantile> {
        let samples = &self.ranking.0;
        let mut quantiles: Vec<(usize, &[RankedSample])> = Vec::new();
        let mut reference = &samples[..0];
        let mut end = 0;
        for tie in self.ranking.iter_ties().filter(|_| quantile_count > 0) {
            // A run of tied scores is assigned to the quantile of its midpoint.
            let position = (2 * end + tie.len()) as u128 * quantile_count as u128;
            let number = (position / (2 * samples.len()) as u128) as usize + 1;
            let previous = quantiles.pop_if(|(last, _)| *last == number);
            let start = end - previous.map_or(0, |(_, members)| members.len());
            end += tie.len();
            quantiles.push((number, &samples[start..end]));
            if start <= (samples.len() - 1) / 2 {
                reference = &samples[start..end];
            }
        }
        let summarize_quantile = |(number, members): (usize, &[RankedSample])| Quantile {
            number,
            range: [members[0].score, members[members.len() - 1].score],
            observed: self.summarize_stratum(members, reference),
        };
        quantiles.into_iter().map(summarize_quantile).collect()
    }

    /// Returns the tails by percentage, then by risk. `slope` is the log odds ratio per unit of the score.
    pub fn compute_tails(&self, slope: Option<f64>) -> Vec<Tail> {
        let samples = &self.ranking.0;
        // The controls represent the population.
        let controls = samples.iter().filter(|sample| sample.y == 0.0).map(|sample| sample.score);
        let risk = self.total.and(slope).and_then(|slope| {
            let (score_mean, variance) = compute_mean_and_variance(controls)?;
            let sigma = slope * variance.sqrt();
            (sigma > 0.0).then_some(LogNormalRisk { score_mean, score_sd: variance.sqrt(), sigma })
        });
        let summarize_tail = |kind, cutoff: f64| {
            let (below, above) = samples.split_at(samples.partition_point(|sample| sample.score < cutoff));
            let model = risk.map(|risk| risk.predict_tail(cutoff));
            Tail { kind, cutoff, observed: self.summarize_stratum(above, below), model }
        };
        let by_percent = TOP_PERCENTS.into_iter().filter_map(|percent| {
            let first = samples.get(samples.len() - samples.len() * usize::from(percent) / 100)?;
            Some(summarize_tail(TailKind::TopPercent(percent), first.score))
        });
        let by_risk = RISK_MULTIPLES.into_iter().filter_map(|multiple| {
            Some(summarize_tail(TailKind::TimesMeanRisk(multiple), risk?.find_cutoff(multiple)))
        });
        by_percent.chain(by_risk).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn predict_tail_matches_reference_values() {
        for (multiple, population, cases) in [(2, 0.050889, 0.127917), (3, 0.007198, 0.025754)] {
            let risk = LogNormalRisk { score_mean: 3.0, score_sd: 2.0, sigma: 0.5 };
            let model = risk.predict_tail(risk.find_cutoff(multiple));
            assert!((model.relative_risk - f64::from(multiple)).abs() < 1e-12);
            assert!((model.fraction_of_population - population).abs() < 5e-7);
            assert!((model.fraction_of_cases - cases).abs() < 5e-7);
        }
    }

    #[test]
    fn compute_quantiles_assigns_tied_scores_to_one_quantile() {
        let score = [1.0, 2.0, 2.0, 2.0, 2.0, 2.0, 3.0, 4.0];
        let ranking = Ranking::new(&score, &[0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0]);
        let quantiles = Strata::new(&ranking, true, Some(0.1)).compute_quantiles(4);
        let sizes: Vec<_> =
            quantiles.iter().map(|quantile| (quantile.number, quantile.observed.sample_count)).collect();
        assert_eq!(sizes, [(1, 1), (2, 5), (4, 2)]);
        assert_eq!(quantiles[0].observed.odds_ratio, None);
        assert_eq!(quantiles[1].observed.odds_ratio, Some(Estimate { value: 1.0, interval: None }));
        assert!((quantiles[2].observed.odds_ratio.unwrap().value - 4.0).abs() < 1e-12);
        // Half of the cases and a sixth of the controls: 0.05 / (0.05 + 0.15).
        assert!((quantiles[2].observed.risk.unwrap() - 0.25).abs() < 1e-12);
    }
}
