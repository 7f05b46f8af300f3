//! The output tables of the studies.

use super::claims::ClaimResult;
use super::results::{MetricSeries, StudyResults, compute_mean_and_se};
use crate::Result;
use crate::io::writer::FloatFormat::{Exact, SixDigits};
use crate::io::writer::{Outputs, Schema};

impl StudyResults {
    /// Writes `results.tsv` and `claims.tsv`.
    pub fn write(&self, outputs: &mut Outputs) -> Result<()> {
        let schema = Schema::default().text("STUDY SETTING METHOD MEASURE").integer("RUNS");
        let schema = schema.float(SixDigits, "MEAN SE").text("BASELINE");
        let schema = schema.float(SixDigits, "DIFFERENCE DIFFERENCE_SE");
        outputs.write_rows("results.tsv", schema, self.0.len(), |row, index| {
            let MetricSeries { study, setting, method, metric, values } = &self.0[index];
            let (mean, se) = compute_mean_and_se(values);
            row.push_all([study.name(), setting, method, metric]).push(values.len()).push(mean).push(se);
            // Methods share each run's data, so their paired difference is much more precise than either mean.
            let baseline = self.0[..index].iter().find(|other| other.has_key(*study, setting, metric));
            let difference = baseline.map(|baseline| {
                compute_mean_and_se(&Vec::from_iter(values.iter().zip(&baseline.values).map(|(a, b)| a - b)))
            });
            let (mean, se) = difference.unzip();
            row.push(baseline.map(|baseline| &baseline.method)).push(mean).push(se);
        })?;

        let claims = self.test_claims();
        let schema = Schema::default().text("STUDY CLAIM").float(SixDigits, "ESTIMATE SE");
        let schema = schema.float(Exact, "ABOVE BELOW").text("VERDICT");
        outputs.write_rows("claims.tsv", schema, claims.len(), |row, index| {
            let ClaimResult { study, claim, estimate, se, bounds, status } = claims[index];
            row.push(study.name()).push(claim).push(estimate).push(se).push_all(bounds).push(status.name());
        })
    }
}
