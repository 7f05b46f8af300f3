//! The histogram and the calibration of a score, from narrow bins that need no sort.

use super::Estimate;
use super::logistic::logit_to_probability;
use crate::numeric::linalg::compute_mean_and_variance;

const FINE_BIN_COUNT: usize = 2000;
/// Scores further from the mean than this many standard deviations are counted in the outermost bins.
const MAX_ABS_Z: f64 = 5.0;

/// Sums over the samples in a range of scores.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bin {
    /// The number of samples.
    pub sample_count: f64,
    /// The sum of their phenotypes.
    pub y_sum: f64,
    y_squares: f64,
    score_sum: f64,
}

impl Bin {
    fn merge(self, other: &Self) -> Self {
        Self {
            sample_count: self.sample_count + other.sample_count,
            y_sum: self.y_sum + other.y_sum,
            y_squares: self.y_squares + other.y_squares,
            score_sum: self.score_sum + other.score_sum,
        }
    }

    fn estimate_mean_y(&self) -> Estimate {
        let n = self.sample_count;
        let mean = self.y_sum / n;
        let variance = (self.y_squares / n - mean * mean).max(0.0) / (n - 1.0);
        Estimate::new(mean, (n > 1.0).then(|| variance.sqrt()))
    }
}

/// One bar of a histogram.
pub struct HistogramBar {
    /// The lower and upper bounds of its scores.
    pub edges: [f64; 2],
    /// The sums over its samples.
    pub bin: Bin,
}

/// The mean phenotype of a group of samples with similar scores.
pub struct CalibrationPoint {
    /// The mean that the score predicts.
    pub predicted: f64,
    /// The observed mean.
    pub observed: Estimate,
}

/// A score in bins of equal width.
#[derive(Clone, Debug, PartialEq)]
pub struct BinnedScore {
    /// The mean of the score.
    pub mean: f64,
    /// The standard deviation of the score.
    pub sd: f64,
    range: [f64; 2],
    bins: Vec<Bin>,
}

impl BinnedScore {
    /// Bins `score` with the phenotype `y`, which may be empty. Returns `None` if the score is constant.
    pub fn new(score: &[f64], y: &[f64]) -> Option<Self> {
        let (mean, variance) = compute_mean_and_variance(score.iter().copied())?;
        let sd = Some(variance.sqrt()).filter(|sd| sd.is_normal())?;
        let (min, max) = score.iter().fold((mean, mean), |(min, max), &x| (x.min(min), x.max(max)));
        let range = [min.max(mean - MAX_ABS_Z * sd), max.min(mean + MAX_ABS_Z * sd)];
        let scale = FINE_BIN_COUNT as f64 / (range[1] - range[0]);
        let mut bins = vec![Bin::default(); FINE_BIN_COUNT];
        for (&score, &y) in score.iter().zip(y.iter().chain(std::iter::repeat(&0.0))) {
            let bin = &mut bins[(((score - range[0]) * scale) as usize).min(FINE_BIN_COUNT - 1)];
            *bin = bin.merge(&Bin { sample_count: 1.0, y_sum: y, y_squares: y * y, score_sum: score });
        }
        Some(Self { mean, sd, range, bins })
    }

    /// Returns 20 bars, or 40 for at least 2,000 samples.
    pub fn compute_histogram(&self) -> Vec<HistogramBar> {
        let bar_count = if self.sum_bins().sample_count < 2000.0 { 20 } else { 40 };
        let [min, max] = self.range;
        let build_bar = |(index, bins): (usize, &[Bin])| HistogramBar {
            edges: [index, index + 1].map(|edge| min + (max - min) * edge as f64 / bar_count as f64),
            bin: bins.iter().fold(Bin::default(), Bin::merge),
        };
        self.bins.chunks(FINE_BIN_COUNT / bar_count).enumerate().map(build_bar).collect()
    }

    /// Returns the sums over all samples.
    pub fn sum_bins(&self) -> Bin {
        self.bins.iter().fold(Bin::default(), Bin::merge)
    }

    /// Returns a point for each of up to `group_count` groups of similar size. The prediction is the unscaled score,
    /// as log odds if `is_binary` and otherwise in the trait's units, with the intercept that fits the overall mean.
    pub fn build_calibration(&self, group_count: usize, is_binary: bool) -> Vec<CalibrationPoint> {
        let total = self.sum_bins();
        let bins = self.bins.iter().filter(|bin| bin.sample_count > 0.0);
        let predict_sum = |bin: &Bin, intercept: f64| {
            let predictor = intercept + bin.score_sum / bin.sample_count - self.mean;
            bin.sample_count * if is_binary { logit_to_probability(predictor) } else { predictor }
        };
        let mut intercept = total.y_sum / total.sample_count;
        if is_binary {
            // Bisection for the intercept at which the predicted number of cases is the observed one.
            let mut upper_bound = 20.0 + MAX_ABS_Z * self.sd;
            intercept = -upper_bound;
            for _ in 0..24 {
                let middle = intercept.midpoint(upper_bound);
                if bins.clone().map(|bin| predict_sum(bin, middle)).sum::<f64>() < total.y_sum {
                    intercept = middle;
                } else {
                    upper_bound = middle;
                }
            }
        }

        let mut groups = vec![(0.0, Bin::default()); group_count];
        let mut cumulative_count = 0.0;
        for bin in bins {
            let quantile = (cumulative_count + bin.sample_count / 2.0) / total.sample_count;
            let (predicted_sum, group) = &mut groups[(quantile * group_count as f64) as usize];
            *predicted_sum += predict_sum(bin, intercept);
            *group = group.merge(bin);
            cumulative_count += bin.sample_count;
        }
        let to_point = |(predicted_sum, group): (f64, Bin)| CalibrationPoint {
            predicted: predicted_sum / group.sample_count,
            observed: group.estimate_mean_y(),
        };
        groups.into_iter().filter(|(_, group)| group.sample_count > 0.0).map(to_point).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::stats::normal::Z_95;

    #[test]
    fn build_calibration_of_true_log_odds_ignores_their_offset() {
        // Odds of 1/4 and 3/2, which differ by a factor of 6.
        let cells = [((0.0, 0.0), 400), ((0.0, 1.0), 100), ((6f64.ln(), 0.0), 200), ((6f64.ln(), 1.0), 300)];
        let samples =
            cells.into_iter().flat_map(|((score, y), count)| std::iter::repeat_n((score + 7.0, y), count));
        let (score, y): (Vec<f64>, Vec<f64>) = samples.unzip();
        let binned = BinnedScore::new(&score, &y).unwrap();
        let groups = binned.build_calibration(10, true);
        assert_eq!(groups.len(), 2);
        for (CalibrationPoint { predicted, observed }, risk) in groups.into_iter().zip([0.2, 0.6]) {
            assert!((predicted - risk).abs() < 1e-5 && (observed.value - risk).abs() < 1e-12);
            let half_width = Z_95 * (risk * (1.0 - risk) / 499.0).sqrt();
            assert!((observed.interval.unwrap()[1] - risk - half_width).abs() < 1e-12);
        }
        let [first, last] = [0, 19].map(|index| binned.compute_histogram()[index].bin);
        assert_eq!([first.y_sum, last.y_sum, last.sample_count], [100.0, 300.0, 500.0]);
        assert_eq!(BinnedScore::new(&[1.0; 5], &[]), None);
    }
}
