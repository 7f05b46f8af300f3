//! Executes one batch: reads each row, counts it, and passes it to the kernel for its representation.

use std::sync::OnceLock;

use super::CpuBackend;
use super::batch::VariantBatch;
use super::call_sums::{CallScratch, CallSums};
use super::dosage_sums::{DOSAGE_BATCH_ROWS, DosageBatch, DosageRow, DosageScratch, DosageSums};
use super::weight_tables::WeightTables;
use crate::Result;
use crate::base::variant::Ploidy;
use crate::compute::engine::missing::MissingCounts;
use crate::compute::engine::plan::{Effect, Plan};
use crate::io::genotype::{GenotypeRows, RowBuffer};
use crate::numeric::kernel::Genotypes;
use crate::numeric::kernel::count::{MissingCallCounter, RowSummary};

/// One thread's missing calls, and the number of variants that they are from.
#[derive(Default)]
pub struct MissingCounter {
    calls: MissingCallCounter,
    variant_count: u32,
}

impl MissingCounter {
    pub fn finish(self, sample_count: usize) -> MissingCounts {
        let mut by_sample = vec![0; sample_count];
        self.calls.add_to(&mut by_sample);
        MissingCounts { variant_count: self.variant_count, by_sample }
    }
}

/// Memory that a thread reuses between batches.
#[derive(Default)]
pub struct BatchScratch {
    /// For the variants outside Y, and for those on Y.
    pub missing_counters: [MissingCounter; 2],
    buffer: RowBuffer,
    /// For each group of a batch.
    effects: Vec<Vec<Effect>>,
    calls: CallScratch,
    pub dosages: DosageScratch,
}

/// The rows that a set of batches reads.
#[derive(Clone, Copy)]
pub struct RowWindow<'a> {
    pub rows: &'a dyn GenotypeRows,
    /// One for each variant of the block, or none if no variant is in two batches.
    pub summaries: &'a [OnceLock<RowSummary>],
    /// Whether borrowed rows of dosages are deferred, to be summed one tile of samples at a time.
    pub sums_by_tile: bool,
    /// Whether rows of dosages are split into hard calls and residuals.
    pub splits_dosages: bool,
}

impl RowWindow<'_> {
    /// Returns the summary of `variant`, and whether this call computed it, which is true for exactly one batch.
    #[inline]
    fn get_summary(&self, variant: u32, summarize: impl FnOnce() -> RowSummary) -> (RowSummary, bool) {
        let Some(shared) = self.summaries.get(variant as usize) else { return (summarize(), true) };
        let mut is_first = false;
        let summary = *shared.get_or_init(|| {
            is_first = true;
            summarize()
        });
        (summary, is_first)
    }
}

impl CpuBackend {
    /// Adds `batch` to its totals, except for the dosages that `window` defers, which are returned.
    pub(super) fn execute_batch<'a>(
        &self,
        plan: &impl Plan,
        window: RowWindow<'a>,
        batch: &VariantBatch<'a>,
    ) -> Result<Vec<DosageBatch<'a>>> {
        self.scratch.with_buffer(|scratch| {
            let BatchScratch { missing_counters, buffer, effects, calls, dosages } = scratch;
            let missing = &mut missing_counters[usize::from(batch.ploidy == Ploidy::Y)];
            effects.resize_with(effects.len().max(batch.groups.len()), Vec::new);
            let groups = batch.groups.iter().zip(effects);
            let mut weights = Vec::from_iter(
                groups.map(|(totals, effects)| WeightTables::new(plan, batch, totals, effects)),
            );
            let mut call_sums = CallSums::new(self, batch, calls, &mut missing.calls);
            let mut dosage_sums = DosageSums::new(self, batch, dosages);
            let mut deferred_rows = Vec::new();

            for (index, &variant) in batch.variants.iter().enumerate() {
                let is_split =
                    window.splits_dosages && weights.iter().all(|tables| tables.is_additive(index));
                // Returns the summary, and whether this batch must count the row's missing calls.
                let mut prepare_row = |summarize: &dyn Fn() -> RowSummary| -> Result<_> {
                    let (summary, is_first) = window.get_summary(variant, summarize);
                    missing.variant_count += u32::from(is_first);
                    for tables in &mut weights {
                        tables.impute_means(plan, index, &summary)?;
                    }
                    Ok((summary, is_first && summary.missing_count > 0 && self.counts_missing_calls))
                };
                let start = call_sums.carriers.len();
                if let Some(common_code) = window.rows.read_carriers(variant as usize, call_sums.carriers)? {
                    let carriers = &call_sums.carriers[start..];
                    let summarize = || self.counter.count_carriers(common_code, carriers).into();
                    let (_, counts_missing) = prepare_row(&summarize)?;
                    call_sums.push_carriers(index, common_code, start, counts_missing);
                } else {
                    let borrowed = if is_split {
                        window.rows.fetch_split_row(variant as usize, self.level, buffer)?
                    } else {
                        window.rows.fetch_row(variant as usize, buffer)?
                    };
                    let row = borrowed.unwrap_or_else(|| buffer.row.get());
                    let has_residuals = is_split && !buffer.residuals.is_empty();
                    let (summary, counts_missing) = prepare_row(&|| match row {
                        Genotypes::Calls(calls) if has_residuals => {
                            self.counter.summarize_split_row(calls, &buffer.residuals)
                        }
                        _ => self.counter.summarize_row(row),
                    })?;
                    if has_residuals {
                        call_sums.push_residuals(index, &mut buffer.residuals);
                    }
                    if let Genotypes::Dosages(dosages) = row {
                        if counts_missing {
                            call_sums.missing_counter.add_dosages(self.level, dosages.values);
                        }
                        let has_missing = summary.missing_count > 0;
                        if window.sums_by_tile
                            && let Some(Genotypes::Dosages(dosages)) = borrowed
                        {
                            deferred_rows.push(DosageRow { index, dosages, has_missing });
                        } else {
                            dosage_sums.push(index, borrowed, &mut buffer.row, has_missing, &weights);
                        }
                    } else {
                        call_sums.push(index, borrowed, &mut buffer.row, &summary, counts_missing);
                    }
                }
                call_sums.sum_if_full(&weights);
            }
            call_sums.finish(&weights);
            dosage_sums.flush(&weights);
            let mut deferred = Vec::new();
            for (totals, tables) in batch.groups.iter().zip(&weights) {
                let defer_rows = |rows| DosageBatch::new(totals, batch.ploidy_group.subset, rows, tables);
                deferred.extend(deferred_rows.chunks(DOSAGE_BATCH_ROWS).map(defer_rows));
            }
            Ok(deferred)
        })
    }
}
