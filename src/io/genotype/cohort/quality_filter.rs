//! Quality filters: of samples before a cohort is used, and of variants while it is read.

use std::sync::Arc;

use super::Cohort;
use super::read::BlockVisitor;
use super::sample_map::SampleMap;
use super::source_entry::SourceEntry;
use crate::base::context::ProgressCallback;
use crate::base::variant::{Variant, Variants};
use crate::io::genotype::quality::{
    Extras, FilterCounts, QualityCalculator, SampleQuality, VariantQuality, list_records,
};
use crate::io::genotype::{GenotypeBlock, VariantRequest};
use crate::io::input::exceeds_page_cache;
use crate::{Context, Fault, Result};

impl Cohort {
    /// Removes the samples whose missing-call rate exceeds `mind`, and returns their number. `metrics` is the
    /// result of [`qc::scan`](crate::qc::scan) on this cohort.
    pub fn filter_samples_by_missingness(
        &mut self,
        metrics: &[SampleQuality],
        mind: f64,
        context: &Context<'_>,
    ) -> Result<usize> {
        let kept =
            Vec::from_iter((0..metrics.len()).filter(|&index| metrics[index].is_within_mind(Some(mind))));
        let removed_count = metrics.len() - kept.len();
        if kept.is_empty() {
            let min_rate = metrics.iter().map(SampleQuality::missing_rate).fold(1.0, f64::min);
            let problem = format!(
                "`mind={mind}` excludes all {removed_count} samples: the lowest missing-call rate is {min_rate:.4}"
            );
            let remedy = "Increase `mind`, or remove variants with high missingness using `exclude`";
            return Err(Fault::new(problem, remedy).into());
        }
        if removed_count > 0 {
            self.retain_samples(&kept);
        }
        context.observer.filtered("mind", removed_count as u64, metrics.len() as u64);
        context.observer.note(&format!("Removed {removed_count} of {} samples by `mind`.", metrics.len()));
        Ok(removed_count)
    }

    /// Keeps the samples at the indices in `kept`. Entries that shared a sample map share the new one.
    fn retain_samples(&mut self, kept: &[usize]) {
        let sample_count = self.samples.len();
        let create_identity =
            || Arc::new(SampleMap::new((0..sample_count as u32).map(Some).collect(), sample_count));
        let get_address = |entry: &SourceEntry| entry.sample_map.as_ref().map(Arc::as_ptr);
        for entries in self.entries.chunk_by_mut(|a, b| get_address(a) == get_address(b)) {
            let previous = entries[0].sample_map.take().unwrap_or_else(create_identity);
            let map = Arc::new(previous.select_samples(kept, sample_count));
            for entry in entries {
                entry.sample_map = Some(map.clone());
            }
        }
        self.samples = kept.iter().map(|&index| self.samples.get(index)).collect();
    }

    /// Reads the cohort, and marks the selected variants that fail its thresholds. No others are measured.
    pub(super) fn read_filtered(
        &mut self,
        request: VariantRequest<'_>,
        context: &Context<'_>,
        visit: BlockVisitor<'_>,
    ) -> Result<()> {
        let limits = self.filter.limits;
        let file_bytes = self.get_file_bytes() as f64;
        let sample_count = self.samples.len();
        let extras = Extras { hardy_weinberg: limits.hwe.is_some(), ..Extras::default() };
        let mut calculator = QualityCalculator::new(&self.samples, extras, context.level)?;
        let mut counts = FilterCounts::new(limits);
        // A record passes or fails as a unit, so the rows of all its alleles are needed.
        let is_selected = |variant: &Variant<'_>| {
            if !variant.is_multiallelic() {
                return (request.is_selected)(variant);
            }
            let mut alleles = (0..).zip(variant.iter_alleles());
            alleles.any(|(counted_allele, _)| (request.is_selected)(&Variant { counted_allele, ..*variant }))
        };
        let request = VariantRequest { is_selected: &is_selected, ..request };
        self.read_unfiltered(request, context, &mut |mut block| {
            let records = list_records(&block.variants, &is_selected);
            let is_large =
                exceeds_page_cache(file_bytes * records.len() as f64 / block.variants.len() as f64);
            let metrics =
                calculator.compute_metrics(&block, &records, is_large, &|_| context.check_cancelled())?;
            limits.check_sample_count(sample_count, &metrics)?;
            let failed = metrics.into_iter().filter(|variant| counts.test_variant(variant).is_some());
            for index in failed.flat_map(|variant| variant.variant_range) {
                block.variants.mark_failed(index as usize);
            }
            visit(block)
        })?;
        counts.report_counts("variants in use", context.observer);
        Ok(())
    }
}

/// Computes the quality metrics of the variants that the cohort's lists and chromosomes keep, whether or not
/// they pass its thresholds. Calls `visit` with each block's variant metrics, and returns the sample metrics.
///
/// ```
/// # use genoscore::{Context, genotype::Cohort, qc};
/// let context = Context::default();
/// let mut cohort = Cohort::open(&["examples/cohort"], Default::default(), &context)?;
/// let samples = qc::scan(&mut cohort, qc::Extras::default(), &context, |_, _| Ok(()))?;
/// assert_eq!(samples.len(), cohort.samples().len());
/// # Ok::<(), genoscore::Error>(())
/// ```
///
/// # Errors
/// Fails if a record is invalid, no variant is kept, a threshold needs more samples, or `visit` fails.
pub fn scan(
    cohort: &mut Cohort,
    extras: Extras<'_>,
    context: &Context<'_>,
    mut visit: impl FnMut(&Variants, &[VariantQuality]) -> Result<()>,
) -> Result<Vec<SampleQuality>> {
    let mut calculator = QualityCalculator::new(cohort.samples(), extras, context.level)?;
    let filter = cohort.filter();
    let can_seek = cohort.can_seek();
    let sample_count = cohort.samples().len();
    let is_selected = |variant: &Variant<'_>| variant.is_usable() && filter.is_kept(variant);
    let mut measure_block =
        |block: &GenotypeBlock, records: &[_], is_large, on_progress: ProgressCallback<'_>| {
            let metrics = calculator.compute_metrics(block, records, is_large, on_progress)?;
            filter.limits.check_sample_count(sample_count, &metrics)?;
            visit(&block.variants, &metrics)
        };
    let mut pending_blocks = Vec::new();
    let mut record_count = 0;
    let mut variant_count = 0;
    cohort.read_unfiltered(VariantRequest::from_predicate(&is_selected), context, &mut |block| {
        let records = list_records(&block.variants, &is_selected);
        record_count += records.len();
        variant_count += block.variants.len();
        // Mapped files are listed first, so that an invalid one fails early and progress has a total.
        if can_seek {
            pending_blocks.push((block, records));
            return Ok(());
        }
        measure_block(&block, &records, false, &|_| context.check_cancelled())
    })?;
    if record_count == 0 {
        let remedy = "Check `chr`, `extract` and `exclude`";
        return Err(Fault::new("no variants remain after filtering", remedy).into());
    }
    let on_progress = context.create_stage_callback("measuring", record_count);
    let is_large =
        exceeds_page_cache(cohort.get_file_bytes() as f64 * record_count as f64 / variant_count as f64);
    for (block, records) in &pending_blocks {
        measure_block(block, records, is_large, &on_progress)?;
    }
    Ok(calculator.into_sample_metrics())
}
