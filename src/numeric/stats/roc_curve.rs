//! An empirical or theoretical ROC curve with its area, and the test of two independent curves.

use super::ranking::{ClassCounts, Ranking};
use super::{AucTest, Estimate, RocPoint, ScoreLevel, roc};

/// A ROC curve and the area under it.
#[derive(Clone, Debug, PartialEq)]
pub struct RocCurve {
    /// The vertices from (0, 0) to (1, 1), thinned.
    pub points: Vec<RocPoint>,
    /// The area, with DeLong's interval if the curve is empirical.
    pub auc: Estimate,
    /// The area's standard error: 0 for a theoretical curve, and `None` with a single case or control.
    se: Option<f64>,
}

impl RocCurve {
    /// Returns the empirical curve of `score`. The 0/1 values `y` must include both classes.
    pub(crate) fn from_samples(score: &[f64], y: &[f64]) -> Self {
        let ranking = Ranking::new(score, y);
        let placements = roc::compute_placements(&ranking);
        let (_, se) = roc::compute_auc_and_se(&placements, y);
        Self { points: roc::compute_points(&ranking), auc: roc::estimate_auc(&placements, y), se }
    }

    /// Returns the theoretical curve of `levels`, which are in descending order of score.
    pub(crate) fn from_levels(levels: impl Iterator<Item = ScoreLevel> + Clone) -> Self {
        let mut total = ClassCounts::default();
        let mut concordant_pairs = 0.0;
        for level in levels.clone() {
            concordant_pairs += level.controls * (total.cases + level.cases / 2.0);
            total.cases += level.cases;
            total.controls += level.controls;
        }
        let auc = Estimate::new((concordant_pairs / (total.cases * total.controls)).min(1.0), None);
        Self { points: roc::accumulate_points(levels, total), auc, se: Some(0.0) }
    }

    /// Runs DeLong's unpaired test of this area minus that of `other`.
    pub(crate) fn compare_unpaired(&self, other: &Self) -> AucTest {
        let se = self.se.zip(other.se).map(|(a, b)| (a * a + b * b).sqrt());
        AucTest::new(self.auc.value - other.auc.value, se)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compare_unpaired_adds_the_variances() {
        let y = [1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        let a = RocCurve::from_samples(&[0.9, 0.8, 0.6, 0.4, 0.4, 0.7, 0.4, 0.3, 0.2, 0.1], &y);
        let b = RocCurve::from_samples(&[0.7, 0.9, 0.3, 0.5, 0.2, 0.6, 0.1, 0.4, 0.3, 0.8], &y);
        let test = a.compare_unpaired(&b);
        assert!((test.difference.value - 0.26).abs() < 1e-12);
        assert!((test.se.unwrap().powi(2) - (0.0182 + 0.0408)).abs() < 1e-12);

        let to_level = |[score, cases, controls]: [f64; 3]| ScoreLevel { score, cases, controls };
        let theoretical = RocCurve::from_levels([[1.0, 0.6, 0.2], [0.0, 0.4, 0.8]].into_iter().map(to_level));
        assert!((theoretical.auc.value - 0.7).abs() < 1e-12);
        assert!((a.compare_unpaired(&theoretical).se.unwrap().powi(2) - 0.0182).abs() < 1e-12);
    }
}
