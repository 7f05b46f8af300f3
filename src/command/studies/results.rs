//! The metrics of every run.

use super::Simulation;
use crate::numeric::linalg::compute_mean_and_variance;

/// One metric of one method in one setting, with a value for each run.
#[derive(Clone, Debug)]
pub(super) struct MetricSeries {
    pub study: Simulation,
    pub setting: String,
    pub method: String,
    pub metric: &'static str,
    pub values: Vec<f64>,
}

impl MetricSeries {
    pub fn has_key(&self, study: Simulation, setting: &str, metric: &str) -> bool {
        self.study == study && self.setting == setting && self.metric == metric
    }
}

/// The metrics of the studies, in the order of their first measurement.
#[derive(Clone, Debug, Default)]
pub struct StudyResults(pub(super) Vec<MetricSeries>);

/// The mean of `values` and its standard error. A single value is a theoretical result, and has no standard error.
pub(super) fn compute_mean_and_se(values: &[f64]) -> (f64, Option<f64>) {
    match compute_mean_and_variance(values.iter().copied()) {
        Some((mean, variance)) => (mean, Some((variance / values.len() as f64).sqrt())),
        None => (values[0], None),
    }
}

impl StudyResults {
    /// Adds one run's `metrics`, each a name and a value.
    pub(super) fn add_run(
        &mut self,
        study: Simulation,
        setting: &str,
        method: &str,
        metrics: impl IntoIterator<Item = (&'static str, f64)>,
    ) {
        for (metric, value) in metrics {
            let mut recent = self.0.iter_mut().rev();
            match recent.find(|series| series.has_key(study, setting, metric) && series.method == method) {
                Some(series) => series.values.push(value),
                None => {
                    let [setting, method] = [setting, method].map(str::to_owned);
                    self.0.push(MetricSeries { study, setting, method, metric, values: vec![value] });
                }
            }
        }
    }
}
