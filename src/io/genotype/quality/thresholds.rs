//! The thresholds on a variant's quality, and the counts of the variants that fail them.

use super::variant_metrics::VariantQuality;
use crate::numeric::stats::PValue;
use crate::{Fault, Observer};

/// A factor on lower thresholds, so that a value that equals its threshold except for rounding passes.
const ROUNDING_TOLERANCE: f64 = 1.0 - 1e-12;
/// With fewer samples, a frequency, a Hardy-Weinberg test or a dosage variance is mostly sampling error.
const MIN_SAMPLE_COUNT: usize = 50;

/// The thresholds that a variant must pass. An undefined metric passes, as in PLINK 2.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct QualityThresholds {
    /// The maximum missing-call rate.
    pub max_missing: Option<f64>,
    /// The minimum p-value of the Hardy-Weinberg test.
    pub hwe: Option<PValue>,
    /// The minimum total frequency of all alleles but the most frequent.
    pub maf: Option<f64>,
    /// The minimum imputation quality.
    pub min_info: Option<f64>,
}

/// One of the [`QualityThresholds`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QualityFilter {
    /// [`QualityThresholds::max_missing`].
    MaxMissing,
    /// [`QualityThresholds::hwe`].
    Hwe,
    /// [`QualityThresholds::maf`].
    Maf,
    /// [`QualityThresholds::min_info`].
    MinInfo,
}

impl QualityFilter {
    /// Every filter, in the order in which PLINK 2 applies them.
    pub const ALL: [Self; 4] = [Self::MaxMissing, Self::Hwe, Self::Maf, Self::MinInfo];

    /// The filter's name in output tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::MaxMissing => "max-missing",
            Self::Hwe => "hwe",
            Self::Maf => "maf",
            Self::MinInfo => "min-info",
        }
    }

    /// The filter's option, as messages name it.
    fn to_option(self) -> String {
        format!("`{}`", self.name().replace('-', "_"))
    }
}

impl QualityThresholds {
    /// Whether any threshold is set.
    pub fn is_any_set(&self) -> bool {
        *self != Self::default()
    }

    /// The threshold of `filter`, if it is set. A p-value is returned as its natural logarithm.
    fn get_threshold(&self, filter: QualityFilter) -> Option<f64> {
        match filter {
            QualityFilter::MaxMissing => self.max_missing,
            QualityFilter::Hwe => self.hwe.map(|p| p.ln),
            QualityFilter::Maf => self.maf,
            QualityFilter::MinInfo => self.min_info,
        }
    }

    /// Each option and its value, which must be equal in all shards of a run.
    pub(crate) fn list_settings(&self) -> [(&'static str, String); 4] {
        fn format_threshold(threshold: Option<impl ToString>) -> String {
            threshold.map_or("none".to_owned(), |threshold| threshold.to_string())
        }
        [
            ("`max_missing`", format_threshold(self.max_missing)),
            ("`hwe`", format_threshold(self.hwe)),
            ("`maf`", format_threshold(self.maf)),
            ("`min_info`", format_threshold(self.min_info)),
        ]
    }

    /// Fails if a threshold depends on an estimate that `sample_count` samples cannot give for `variants`.
    pub(crate) fn check_sample_count(
        &self,
        sample_count: usize,
        variants: &[VariantQuality],
    ) -> Result<(), Fault> {
        let needs_estimate = |filter: &QualityFilter| match filter {
            QualityFilter::MaxMissing => false,
            QualityFilter::Hwe => self.hwe.is_some(),
            QualityFilter::Maf => self.maf.is_some_and(|threshold| threshold > 0.0),
            QualityFilter::MinInfo => {
                self.min_info.is_some_and(|threshold| threshold > 0.0)
                    && variants.iter().any(|variant| !variant.is_info_from_file)
            }
        };
        if sample_count >= MIN_SAMPLE_COUNT {
            return Ok(());
        }
        let Some(filter) = QualityFilter::ALL.into_iter().find(needs_estimate) else { return Ok(()) };
        let name = filter.to_option();
        let cause = if filter == QualityFilter::MinInfo { " where a record has no INFO/R2" } else { "" };
        let problem = format!(
            "{name} is estimated from the samples{cause}, which needs at least {MIN_SAMPLE_COUNT}, and the cohort has {sample_count}"
        );
        let remedy =
            format!("Omit {name}, or run `genoscore qc` on a larger cohort and pass its list to `extract`");
        Err(Fault::new(problem, remedy))
    }

    /// The first filter that `variant` fails.
    pub fn find_failed_threshold(&self, variant: &VariantQuality) -> Option<QualityFilter> {
        QualityFilter::ALL.into_iter().find(|&filter| {
            self.get_threshold(filter).is_some_and(|threshold| match filter {
                QualityFilter::MaxMissing => variant.missing_rate() > threshold,
                QualityFilter::Hwe => variant.hardy_weinberg.is_some_and(|p| p.ln < threshold),
                QualityFilter::Maf => variant.maf < threshold * ROUNDING_TOLERANCE,
                QualityFilter::MinInfo => variant.info < threshold * ROUNDING_TOLERANCE,
            })
        })
    }
}

/// The number of variants tested, and the number that each filter removed.
#[derive(Clone, Debug, PartialEq)]
pub struct FilterCounts {
    thresholds: QualityThresholds,
    /// The number of variants tested.
    pub tested_count: u64,
    removed_counts: [u64; QualityFilter::ALL.len()],
}

impl FilterCounts {
    /// Creates counts of zero.
    pub fn new(thresholds: QualityThresholds) -> Self {
        Self { thresholds, tested_count: 0, removed_counts: [0; _] }
    }

    /// Calls [`QualityThresholds::find_failed_threshold`], and counts `variant`.
    pub fn test_variant(&mut self, variant: &VariantQuality) -> Option<QualityFilter> {
        self.tested_count += 1;
        let filter = self.thresholds.find_failed_threshold(variant)?;
        self.removed_counts[filter as usize] += 1;
        Some(filter)
    }

    /// Each filter that is set, with the number of variants that it removed.
    pub fn iter(&self) -> impl Iterator<Item = (QualityFilter, u64)> {
        let counts = QualityFilter::ALL.into_iter().zip(self.removed_counts);
        counts.filter(|&(filter, _)| self.thresholds.get_threshold(filter).is_some())
    }

    /// The number of variants that failed any filter.
    pub fn count_removed(&self) -> u64 {
        self.removed_counts.iter().sum()
    }

    /// Reports the counts to `observer`, if any threshold is set. `description` names the tested variants.
    pub fn report_counts(&self, description: &str, observer: &dyn Observer) {
        let mut clauses = Vec::new();
        for (filter, count) in self.iter() {
            observer.filtered(filter.name(), count, self.tested_count);
            clauses.push(format!("{count} by {}", filter.to_option()));
        }
        if !clauses.is_empty() {
            let removed = format!("Removed {} of {} {description}", self.count_removed(), self.tested_count);
            observer.note(&format!("{removed}: {}.", clauses.join(", ")));
        }
    }
}
