//! Reads a block's rows in parallel, and computes the variant metrics and the sample totals.

use std::ops::Range;

use rayon::prelude::*;

use super::Extras;
use super::sample_groups::SampleGroups;
use super::sample_metrics::{SampleQuality, SampleTotals};
use super::variant_metrics::{AlleleStats, VariantQuality, compute_heterozygosity};
use crate::Result;
use crate::base::context::ProgressCallback;
use crate::base::parallel::BufferPool;
use crate::base::sample::Samples;
use crate::base::simd_level::SimdLevel;
use crate::base::variant::{Ploidy, Variant, Variants};
use crate::io::genotype::{
    GenotypeBlock, RowBuffer, RowWindows, VariantPredicate, get_streaming_window_bytes,
};
use crate::numeric::kernel::count::GenotypeCounter;
use crate::numeric::kernel::count::sample_counts::SWEEP_ROWS;
use crate::numeric::kernel::{Genotypes, MISSING, OwnedRow, PackedChunk};

const MAX_RECORDS_PER_TASK: usize = 16 * SWEEP_ROWS;

/// The selected records, each as the range of `variants` that lists its alleles.
pub fn list_records(variants: &Variants, is_selected: VariantPredicate<'_>) -> Vec<Range<u32>> {
    let is_continuation = |index: usize| {
        let variant = variants.get(index);
        let previous = || Variant { counted_allele: variant.counted_allele.wrapping_sub(1), ..variant };
        index > 0 && variant.is_multiallelic() && variants.get(index - 1) == previous()
    };
    let get_record = |index: usize| {
        let variant = variants.get(index);
        (variant.is_usable() && !is_continuation(index) && is_selected(&variant)).then(|| {
            let end = (index + 1..variants.len()).find(|&next| !is_continuation(next));
            index as u32..end.unwrap_or(variants.len()) as u32
        })
    };
    (0..variants.len()).into_par_iter().with_min_len(1 << 12).filter_map(get_record).collect()
}

pub struct QualityCalculator {
    level: SimdLevel,
    sample_count: usize,
    counter: GenotypeCounter,
    groups: SampleGroups,
    tests_hardy_weinberg: bool,
    estimates_inbreeding: bool,
    workspaces: BufferPool<Workspace>,
}

#[derive(Default)]
struct Workspace {
    /// For each record of a batch: its row if that is not zero-copy, or else its merged hard calls.
    rows: [OwnedRow; SWEEP_ROWS],
    scratch: RecordScratch,
}

#[derive(Default)]
struct RecordScratch {
    buffer: RowBuffer,
    hard_calls: OwnedRow,
    totals: SampleTotals,
}

fn get_hard_calls(row: &OwnedRow) -> &[PackedChunk] {
    if let Genotypes::Calls(calls) = row.get() { calls } else { &[] }
}

impl QualityCalculator {
    pub fn new(samples: &Samples, extras: Extras<'_>, level: SimdLevel) -> Result<Self> {
        Ok(Self {
            level,
            sample_count: samples.len(),
            counter: GenotypeCounter::new(level, samples.len()),
            groups: SampleGroups::new(samples, extras.status, level)?,
            tests_hardy_weinberg: extras.hardy_weinberg,
            estimates_inbreeding: extras.inbreeding,
            workspaces: BufferPool::default(),
        })
    }

    /// Measures `records`, which come from [`list_records`]. `on_progress` receives the size of each started
    /// task.
    pub fn compute_metrics(
        &mut self,
        block: &GenotypeBlock,
        records: &[Range<u32>],
        exceeds_page_cache: bool,
        on_progress: ProgressCallback<'_>,
    ) -> Result<Vec<VariantQuality>> {
        self.groups.infer_sexes(&block.haploid_on_x);
        let run_task = |records: &[Range<u32>]| {
            on_progress(records.len())?;
            let mut results = Vec::with_capacity(records.len());
            self.workspaces.with_buffer(|workspace| {
                for batch in records.chunks(SWEEP_ROWS) {
                    self.measure_batch(block, batch, workspace, &mut results)?;
                }
                Ok(results)
            })
        };
        // A stream's block of dosages has few rows, which must still be distributed over the threads.
        let task_length = records.len() / (32 * rayon::current_num_threads());
        let task_length = task_length.clamp(1, MAX_RECORDS_PER_TASK).next_multiple_of(SWEEP_ROWS);
        let first_variants: Vec<u32> = records.iter().map(|record| record.start).collect();
        let rows_per_window = if exceeds_page_cache {
            get_streaming_window_bytes().div_ceil(block.rows.get_row_bytes(self.sample_count))
        } else {
            usize::MAX
        };
        let windows = RowWindows::new(&*block.rows, &first_variants, rows_per_window, exceeds_page_cache);
        let mut results = Vec::with_capacity(records.len());
        for (window, records) in records.chunks(rows_per_window).enumerate() {
            // All results are collected, so that the reported error is the first in the file.
            let tasks = records.par_chunks(task_length).with_max_len(1).map(run_task);
            for task_results in windows.process_window(window, || tasks.collect::<Vec<Result<_>>>()) {
                results.extend(task_results?);
            }
        }
        for result in &mut results {
            if let Some(info) = block.variants.get_imputation_quality(result.variant_range.start as usize) {
                // Rounding restores the decimal value, which may equal the threshold.
                result.info = (f64::from(info) * 1e6).round() / 1e6;
                result.is_info_from_file = true;
            }
        }
        Ok(results)
    }

    /// Measures up to [`SWEEP_ROWS`] records. Biallelic diploid hard calls are counted together, in one
    /// sweep.
    fn measure_batch(
        &self,
        block: &GenotypeBlock,
        records: &[Range<u32>],
        Workspace { rows, scratch }: &mut Workspace,
        results: &mut Vec<VariantQuality>,
    ) -> Result<()> {
        let mut other_results = [const { None }; SWEEP_ROWS];
        let mut biallelic_rows = Vec::with_capacity(SWEEP_ROWS);
        let mut other_rows = Vec::new();
        for ((record, owned_row), result) in records.iter().zip(rows).zip(&mut other_results) {
            let variant = block.variants.get(record.start as usize);
            let is_diploid = variant.chrom.ploidy() == Ploidy::Diploid;
            let is_biallelic_diploid = is_diploid && variant.counted_allele == 1 && record.len() == 1;
            let mapped_row = block.rows.fetch_row(record.start as usize, &mut scratch.buffer)?;
            match (mapped_row, scratch.buffer.row.get()) {
                (Some(Genotypes::Calls(calls)), _) if is_biallelic_diploid => biallelic_rows.push(calls),
                (None, Genotypes::Calls(_)) if is_biallelic_diploid => {
                    std::mem::swap(owned_row, &mut scratch.buffer.row);
                    biallelic_rows.push(get_hard_calls(owned_row));
                }
                _ => {
                    *result = Some(self.measure_record(block, record, mapped_row, owned_row, scratch)?);
                    if is_diploid {
                        other_rows.push(get_hard_calls(owned_row));
                    }
                }
            }
        }
        let totals = &mut scratch.totals;
        totals.other_diploid.add_rows(&self.counter, &other_rows);
        let counts = totals.biallelic_diploid.add_rows(&self.counter, &biallelic_rows);
        let mut counted = counts.into_iter().zip(biallelic_rows);
        for (record, result) in records.iter().zip(other_results) {
            if let Some(result) = result {
                results.push(result);
            } else if let Some((counts, calls)) = counted.next() {
                let alternate = AlleleStats::from_diploid(counts.into(), counts);
                let alleles = [alternate.to_other_allele(), alternate];
                if self.estimates_inbreeding {
                    totals.add_expected_heterozygosity(calls, compute_heterozygosity(&alleles));
                }
                let row = Genotypes::Calls(calls);
                results.push(self.compute_quality(record, &alleles, row, Ploidy::Diploid));
            }
        }
        Ok(())
    }

    /// Measures a record of any kind, whose first row is `mapped_row` or else in `buffer`. Leaves in `merged`
    /// a row of hard calls that is heterozygous or missing where any allele's row is.
    fn measure_record<'a>(
        &self,
        block: &'a GenotypeBlock,
        record: &Range<u32>,
        mut mapped_row: Option<Genotypes<'a>>,
        merged: &mut OwnedRow,
        RecordScratch { buffer, hard_calls, totals }: &mut RecordScratch,
    ) -> Result<VariantQuality> {
        let variant = block.variants.get(record.start as usize);
        let ploidy = variant.chrom.ploidy();
        let mut alleles = Vec::with_capacity(record.len() + 1);
        for index in record.clone() {
            if index > record.start {
                mapped_row = block.rows.fetch_row(index as usize, buffer)?;
            }
            let row = mapped_row.unwrap_or_else(|| buffer.row.get());
            hard_calls.copy_from(row);
            hard_calls.convert_to_hard_calls(self.level);
            alleles.push(AlleleStats::new(row, get_hard_calls(hard_calls), ploidy, &self.groups));
            if index == record.start {
                std::mem::swap(merged, hard_calls);
            } else {
                merge_hard_calls(merged.reset_to_calls(self.sample_count), get_hard_calls(hard_calls));
            }
        }
        if let [allele] = alleles[..] {
            alleles.insert(usize::from(variant.counted_allele == 0), allele.to_other_allele());
        }
        let row = mapped_row.unwrap_or_else(|| buffer.row.get());
        totals.add_missing(self.level, row, ploidy == Ploidy::Y);
        if self.estimates_inbreeding && ploidy == Ploidy::Diploid {
            totals.add_expected_heterozygosity(get_hard_calls(merged), compute_heterozygosity(&alleles));
        }
        Ok(self.compute_quality(record, &alleles, row, ploidy))
    }

    fn compute_quality(
        &self,
        record: &Range<u32>,
        alleles: &[AlleleStats],
        row: Genotypes<'_>,
        ploidy: Ploidy,
    ) -> VariantQuality {
        VariantQuality::new(record.clone(), alleles, row, ploidy, &self.groups, self.tests_hardy_weinberg)
    }

    /// Each sample's metrics over all measured records.
    pub fn into_sample_metrics(self) -> Vec<SampleQuality> {
        let totals = self.workspaces.into_values().map(|workspace| workspace.scratch.totals);
        SampleTotals::compute_metrics(totals, self.sample_count, &self.counter, &self.groups.on_y)
    }
}

/// Makes each call of `merged` missing if either row's is, and otherwise heterozygous if either row's is.
fn merge_hard_calls(merged: &mut [PackedChunk], other: &[PackedChunk]) {
    const LOW_BITS: u8 = MISSING * 0b0101_0101;
    for (merged, &other) in merged.as_flattened_mut().iter_mut().zip(other.as_flattened()) {
        let missing = (*merged & !(*merged >> 1) | other & !(other >> 1)) & LOW_BITS;
        let heterozygous = (!*merged & *merged >> 1 | !other & other >> 1) & LOW_BITS;
        *merged = missing | (heterozygous & !missing) << 1;
    }
}
