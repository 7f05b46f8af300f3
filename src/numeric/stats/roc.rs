//! The ROC curve, the area under it (AUC), and the variance of that area (DeLong et al. 1988).

use super::ranking::{ClassCounts, Ranking};
use super::{Estimate, PValue};
use crate::numeric::linalg::compute_mean_and_variance;

/// The maximum number of points of a curve, after its origin.
const MAX_POINT_COUNT: usize = 500;

/// A vertex of the ROC curve.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RocPoint {
    /// The lowest score that is classified as positive. It is `None` at the origin, where no score is.
    pub threshold: Option<f64>,
    /// The fraction of controls that are classified as positive.
    pub false_positive_rate: f64,
    /// The fraction of cases that are classified as positive.
    pub true_positive_rate: f64,
}

/// DeLong's test of the difference between two AUCs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AucTest {
    /// The first AUC minus the second.
    pub difference: Estimate,
    /// The standard error of `difference`, or `None` with a single case or control.
    pub se: Option<f64>,
    /// The two-sided p-value.
    pub p: Option<PValue>,
}

impl AucTest {
    pub(super) fn new(difference: f64, se: Option<f64>) -> Self {
        let p = se.and_then(|se| PValue::from_difference(difference, se));
        Self { difference: Estimate::new(difference, se), se, p }
    }
}

/// One distinct score, with the numbers or the weights of the cases and the controls that have it.
#[derive(Clone, Copy)]
pub struct ScoreLevel {
    pub score: f64,
    pub cases: f64,
    pub controls: f64,
}

/// Returns the curve from (0, 0) to (1, 1), thinned to even steps along its length.
pub fn compute_points(ranking: &Ranking) -> Vec<RocPoint> {
    let levels = ranking.iter_ties().rev().map(|tie| {
        let ClassCounts { cases, controls } = ClassCounts::from_samples(tie);
        ScoreLevel { score: tie[0].score, cases, controls }
    });
    accumulate_points(levels, ClassCounts::from_samples(&ranking.0))
}

/// As [`compute_points`], from `levels` in descending order of score, which sum to `total`.
pub(super) fn accumulate_points(
    levels: impl Iterator<Item = ScoreLevel>,
    total: ClassCounts,
) -> Vec<RocPoint> {
    let mut points = vec![RocPoint { threshold: None, false_positive_rate: 0.0, true_positive_rate: 0.0 }];
    let mut positive = ClassCounts::default();
    for level in levels {
        positive.cases += level.cases;
        positive.controls += level.controls;
        points.push(RocPoint {
            threshold: Some(level.score),
            false_positive_rate: positive.controls / total.controls,
            true_positive_rate: positive.cases / total.cases,
        });
    }
    if points.len() > MAX_POINT_COUNT + 1 {
        let get_step = |point: &mut RocPoint| {
            ((point.false_positive_rate + point.true_positive_rate) / 2.0 * MAX_POINT_COUNT as f64) as usize
        };
        // Rounding can assign a point just before the end to the last step, which belongs to the end.
        let end = points.pop();
        points.dedup_by_key(get_step);
        points.pop_if(|last| get_step(last) == MAX_POINT_COUNT);
        points.extend(end);
    }
    points.shrink_to_fit();
    points
}

/// Returns each sample's placement: the fraction of its case-control pairs that are concordant. A tie counts half.
pub fn compute_placements(ranking: &Ranking) -> Vec<f64> {
    let total = ClassCounts::from_samples(&ranking.0);
    let mut placements = vec![0.0; ranking.0.len()];
    let mut cases_above = total.cases;
    let mut controls_below = 0.0;
    for tie in ranking.iter_ties() {
        let ClassCounts { cases, controls } = ClassCounts::from_samples(tie);
        cases_above -= cases;
        let by_status =
            [(cases_above + cases / 2.0) / total.cases, (controls_below + controls / 2.0) / total.controls];
        for sample in tie {
            placements[sample.index as usize] = by_status[usize::from(sample.y > 0.0)];
        }
        controls_below += controls;
    }
    placements
}

/// Returns the mean of the cases' `placements`, which is the AUC, and its standard error. The AUC is linear in the
/// placements, so their differences give the paired test.
pub fn compute_auc_and_se(placements: &[f64], y: &[f64]) -> (f64, Option<f64>) {
    let mut classes = [Vec::new(), Vec::new()];
    for (&placement, &y) in placements.iter().zip(y) {
        classes[usize::from(y > 0.0)].push(placement);
    }
    let compute_variance =
        |class: &Vec<f64>| Some(compute_mean_and_variance(class.iter().copied())?.1 / class.len() as f64);
    let auc = classes[1].iter().sum::<f64>() / classes[1].len() as f64;
    (auc, classes.iter().map(compute_variance).sum::<Option<f64>>().map(f64::sqrt))
}

/// Returns the AUC with its interval, clamped to 0 to 1.
pub fn estimate_auc(placements: &[f64], y: &[f64]) -> Estimate {
    let (auc, se) = compute_auc_and_se(placements, y);
    Estimate::new(auc, se).map(|auc| auc.clamp(0.0, 1.0))
}

/// Compares two scores of the same samples, given their placements.
pub fn compare_paired(first: &[f64], second: &[f64], y: &[f64]) -> AucTest {
    let differences: Vec<f64> = first.iter().zip(second).map(|(first, second)| first - second).collect();
    let (difference, se) = compute_auc_and_se(&differences, y);
    AucTest::new(difference, se)
}

#[cfg(test)]
mod tests {
    use super::*;

    const Y: [f64; 10] = [1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    const A: [f64; 10] = [0.9, 0.8, 0.6, 0.4, 0.4, 0.7, 0.4, 0.3, 0.2, 0.1];
    const B: [f64; 10] = [0.7, 0.9, 0.3, 0.5, 0.2, 0.6, 0.1, 0.4, 0.3, 0.8];

    #[test]
    fn compare_paired_matches_delong_reference_values() {
        let [a, b] = [A, B].map(|score| compute_placements(&Ranking::new(&score, &Y)));
        for (placements, expected_auc, expected_variance) in [(&a, 0.84, 0.0182), (&b, 0.58, 0.0408)] {
            let (auc, se) = compute_auc_and_se(placements, &Y);
            assert!((auc - expected_auc).abs() < 1e-12);
            assert!((se.unwrap().powi(2) - expected_variance).abs() < 1e-12);
        }
        let test = compare_paired(&a, &b, &Y);
        assert!((test.difference.value / test.se.unwrap() - 1.296762).abs() < 5e-7);
        assert!((test.p.unwrap().value() - 0.194713).abs() < 5e-7);
        assert_eq!(compare_paired(&a, &a, &Y).p.unwrap().value(), 1.0);
    }

    #[test]
    fn estimate_auc_treats_signed_zeros_as_a_tie() {
        let y = [1.0, 0.0];
        assert_eq!(estimate_auc(&compute_placements(&Ranking::new(&[0.0, -0.0], &y)), &y).value, 0.5);
    }

    fn integrate_curve(curve: &[RocPoint]) -> f64 {
        let area = |pair: &[RocPoint]| {
            (pair[1].false_positive_rate - pair[0].false_positive_rate)
                * (pair[1].true_positive_rate + pair[0].true_positive_rate)
        };
        curve.windows(2).map(area).sum::<f64>() / 2.0
    }

    #[test]
    fn compute_points_preserves_the_auc_when_thinned() {
        assert!((integrate_curve(&compute_points(&Ranking::new(&A, &Y))) - 0.84).abs() < 1e-12);

        // Cases are uniform on 0.5 to 1.5 and controls on 0 to 1, for an area of 7/8.
        let y: Vec<f64> = (0..20_000).map(|i| f64::from(i % 2)).collect();
        let score: Vec<f64> = (0..20_000).map(|i| f64::from(i) / 20_000.0 + f64::from(i % 2) / 2.0).collect();
        let thinned = compute_points(&Ranking::new(&score, &y));
        assert!(thinned.len() <= MAX_POINT_COUNT + 1);
        assert!((integrate_curve(&thinned) - 0.875).abs() < 1e-3);
        let last = thinned.last().unwrap();
        assert_eq!((last.false_positive_rate, last.true_positive_rate), (1.0, 1.0));
    }
}
