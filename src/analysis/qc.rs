//! Quality control: metrics of each variant and sample.

pub use crate::io::genotype::cohort::quality_filter::scan;
pub use crate::io::genotype::quality::{
    CaseStatus, Extras, FilterCounts, MissingByStatus, QualityFilter, QualityThresholds, SampleQuality,
    VariantQuality,
};

use crate::base::sample::Samples;
use crate::base::variant::{Chrom, Variants};
use crate::io::genotype::Cohort;
use crate::{Context, Fault, Result};

/// The options of [`assess_cohort`]. The variant thresholds are those of the cohort.
#[derive(Clone, Debug, Default)]
pub struct QcOptions {
    /// The maximum missing-call rate of a sample.
    pub mind: Option<f64>,
    /// Whether to estimate each sample's inbreeding coefficient.
    pub inbreeding: bool,
    /// The cases and controls, to compare their missing-call rates.
    pub status: Option<CaseStatus>,
}

/// The result of [`assess_cohort`].
#[non_exhaustive]
pub struct QcResult<Sink> {
    /// All samples, including those that fail `mind`.
    pub samples: Samples,
    /// The metrics of each of `samples`.
    pub sample_metrics: Vec<SampleQuality>,
    /// The sum of their missing calls.
    pub missing_call_count: u64,
    /// The case status of the samples that pass `mind`.
    pub status: Option<CaseStatus>,
    /// The number of variants tested, and the number that fail each threshold.
    pub filter_counts: FilterCounts,
    /// The sink of the last pass, which has the variant metrics of the samples that pass `mind`.
    pub variant_sink: Sink,
    /// The number of variants on X or Y that have no call in a sample of known sex.
    unknown_sex_variant_count: u64,
}

impl<Sink> QcResult<Sink> {
    /// Fails if no variant passes the thresholds. The metrics are valid in either case.
    pub fn check_variants_pass(&self) -> Result<(), Fault> {
        let tested_count = self.filter_counts.tested_count;
        if self.filter_counts.count_removed() < tested_count {
            return Ok(());
        }
        let problem = format!("the filters remove all {tested_count} variants");
        Err(Fault::new(problem, "Relax the thresholds: variants.tsv has each variant's metrics"))
    }

    /// Runs one pass, which replaces the variant counts, and returns the metrics of the cohort's samples.
    fn scan_variants(
        &mut self,
        cohort: &mut Cohort,
        inbreeding: bool,
        context: &Context<'_>,
        append_block: &mut impl FnMut(&mut Sink, &Variants, &[VariantQuality]) -> Result<()>,
    ) -> Result<Vec<SampleQuality>> {
        self.filter_counts = FilterCounts::new(cohort.filter().limits);
        self.unknown_sex_variant_count = 0;
        let extras = Extras { hardy_weinberg: true, inbreeding, status: self.status.as_ref() };
        scan(cohort, extras, context, |variants, metrics| {
            for variant in metrics {
                self.filter_counts.test_variant(variant);
                let is_on_x = variants.get_chrom(variant.variant_range.start as usize) == Chrom::X;
                let is_undefined =
                    variant.expected_count == 0 || (is_on_x && variant.hardy_weinberg.is_none());
                self.unknown_sex_variant_count += u64::from(is_undefined);
            }
            append_block(&mut self.variant_sink, variants, metrics)
        })
    }
}

/// Measures all samples, removes from `cohort` those that fail `options.mind`, and measures and tests the
/// variants on the remaining samples. `cohort` must come from [`Cohort::open_unfiltered`].
///
/// Each pass calls `create_sink` once, and `append_block` with the variant metrics of each block. There is a
/// second pass only if a sample was removed.
///
/// # Errors
///
/// Fails if the cohort cannot be read, no variant is selected, every sample fails `mind`, or a callback
/// fails.
pub fn assess_cohort<Sink>(
    cohort: &mut Cohort,
    options: QcOptions,
    context: &Context<'_>,
    mut create_sink: impl FnMut() -> Result<Sink>,
    mut append_block: impl FnMut(&mut Sink, &Variants, &[VariantQuality]) -> Result<()>,
) -> Result<QcResult<Sink>> {
    let mut result = QcResult {
        samples: cohort.samples().clone(),
        sample_metrics: Vec::new(),
        missing_call_count: 0,
        status: options.status,
        filter_counts: FilterCounts::new(cohort.filter().limits),
        variant_sink: create_sink()?,
        unknown_sex_variant_count: 0,
    };
    result.sample_metrics = result.scan_variants(cohort, options.inbreeding, context, &mut append_block)?;
    result.missing_call_count = result.sample_metrics.iter().map(|sample| u64::from(sample.missing)).sum();
    let call_count: u64 = result.sample_metrics.iter().map(|sample| u64::from(sample.expected)).sum();
    context.observer.note(&format!(
        "Cohort: {} samples, {} variants; {:.3}% of the calls are missing.",
        result.samples.len(),
        result.filter_counts.tested_count,
        100.0 * result.missing_call_count as f64 / call_count.max(1) as f64,
    ));

    if let Some(mind) = options.mind
        && cohort.filter_samples_by_missingness(&result.sample_metrics, mind, context)? > 0
    {
        if let Some(status) = &mut result.status {
            let mut passes = result.sample_metrics.iter().map(|sample| sample.is_within_mind(Some(mind)));
            status.is_case.retain(|_| passes.next() == Some(true));
        }
        result.variant_sink = create_sink()?;
        result.scan_variants(cohort, false, context, &mut append_block)?;
    }

    result.filter_counts.report_counts("variants", context.observer);
    if result.unknown_sex_variant_count > 0 && !cohort.samples().has_known_sex() {
        context.observer.warn(&format!(
            "No sample has a known sex, so {} variants on X or Y have undefined metrics. Give the sexes with `sample`.",
            result.unknown_sex_variant_count
        ));
    }
    Ok(result)
}
