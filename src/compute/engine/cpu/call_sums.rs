//! Queues a batch's hard calls as dense or sparse rows, with any residuals, and passes them to each group's kernel.

use super::CpuBackend;
use super::batch::VariantBatch;
use super::by_sample_sums::BySampleSums;
use super::by_score_sums::ByScoreSums;
use super::call_rows::{CallRows, SparseRow};
use super::queue::RowQueue;
use super::totals::ScoreKernel;
use super::weight_tables::WeightTables;
use crate::numeric::kernel::count::{MissingCallCounter, RowSummary};
use crate::numeric::kernel::score::by_sample;
use crate::numeric::kernel::{Carrier, Genotypes, HOM_COUNTED, HOM_OTHER, OwnedRow, PackedChunk, Residuals};

#[derive(Default)]
pub struct CallScratch {
    buffered_rows: Vec<OwnedRow>,
    carriers: Vec<Carrier>,
    residuals: Vec<Residuals>,
    by_sample: BySampleSums,
    by_score: ByScoreSums,
}

pub struct CallSums<'a> {
    backend: &'a CpuBackend,
    batch: &'a VariantBatch<'a>,
    /// Whether the batch has at most one group, of few scores, so that rows are summed as they arrive.
    is_streaming: bool,
    pub missing_counter: &'a mut MissingCallCounter,
    dense_rows: RowQueue<'a>,
    /// The indices in `dense_rows` of the rows whose missing calls are not yet counted.
    uncounted_rows: Vec<usize>,
    sparse_rows: Vec<SparseRow>,
    pub carriers: &'a mut Vec<Carrier>,
    /// A row with at most this many carriers is summed as a sparse row.
    max_carriers: f64,
    /// The index in the batch of each of the first `residuals`.
    residual_indices: Vec<usize>,
    residuals: &'a mut Vec<Residuals>,
    by_sample: &'a mut BySampleSums,
    by_score: &'a mut ByScoreSums,
}

fn as_calls(row: Genotypes<'_>) -> &[PackedChunk] {
    if let Genotypes::Calls(calls) = row { calls } else { &[] }
}

impl<'a> CallSums<'a> {
    pub fn new(
        backend: &'a CpuBackend,
        batch: &'a VariantBatch<'a>,
        scratch: &'a mut CallScratch,
        missing_counter: &'a mut MissingCallCounter,
    ) -> Self {
        // One carrier takes as long as `samples_per_carrier` samples take in the dense kernel.
        let (is_streaming, samples_per_carrier) = match batch.groups {
            [] => (true, 1024),
            [group] if group.kernel == ScoreKernel::BySample => (true, 1024 / group.lanes.len().clamp(1, 4)),
            _ => (false, 48),
        };
        let capacity = if is_streaming { by_sample::MAX_VARIANTS } else { batch.variants.len() };
        scratch.carriers.clear();
        Self {
            backend,
            batch,
            is_streaming,
            missing_counter,
            dense_rows: RowQueue::new(&mut scratch.buffered_rows, capacity),
            uncounted_rows: Vec::with_capacity(by_sample::MAX_VARIANTS),
            sparse_rows: Vec::new(),
            carriers: &mut scratch.carriers,
            max_carriers: (backend.sample_count / samples_per_carrier) as f64,
            residual_indices: Vec::new(),
            residuals: &mut scratch.residuals,
            by_sample: &mut scratch.by_sample,
            by_score: &mut scratch.by_score,
        }
    }

    /// Queues a row of hard calls: `borrowed` or, if that is `None`, `decoded`.
    #[inline]
    pub fn push(
        &mut self,
        index: usize,
        borrowed: Option<Genotypes<'a>>,
        decoded: &mut OwnedRow,
        summary: &RowSummary,
        counts_missing: bool,
    ) {
        let [hom_other, _, hom_counted] = summary.by_dosage;
        let carrier_count = self.backend.sample_count as f64 - hom_other.max(hom_counted);
        if carrier_count <= self.max_carriers {
            let common_code = if hom_other >= hom_counted { HOM_OTHER } else { HOM_COUNTED };
            let start = self.carriers.len();
            if carrier_count > 0.0 {
                let calls = as_calls(borrowed.unwrap_or(decoded.get()));
                self.backend.counter.find_carriers(calls, common_code, self.carriers);
            }
            return self.push_carriers(index, common_code, start, counts_missing);
        }
        if counts_missing {
            self.uncounted_rows.push(self.dense_rows.len());
        }
        self.dense_rows.push(index, borrowed, decoded);
        if self.uncounted_rows.len() == by_sample::MAX_VARIANTS {
            self.count_missing_calls();
        }
    }

    /// Queues `self.carriers[start..]` as a sparse row.
    pub fn push_carriers(&mut self, index: usize, common_code: u8, start: usize, counts_missing: bool) {
        if counts_missing {
            self.missing_counter.add_carriers(self.backend.sample_count, &self.carriers[start..]);
        }
        self.sparse_rows.push(SparseRow { index, common_code, carriers: start..self.carriers.len() });
    }

    /// Swaps in the `residuals` of a row whose hard calls are queued too.
    pub fn push_residuals(&mut self, index: usize, residuals: &mut Residuals) {
        let slot = self.residual_indices.len();
        self.residuals.resize_with(self.residuals.len().max(slot + 1), Residuals::default);
        std::mem::swap(&mut self.residuals[slot], residuals);
        self.residual_indices.push(index);
    }

    fn count_missing_calls(&mut self) {
        let mut rows = [&[][..]; by_sample::MAX_VARIANTS];
        for (row, &index) in rows.iter_mut().zip(&self.uncounted_rows) {
            *row = as_calls(self.dense_rows.get(index).1);
        }
        self.missing_counter.add_rows(self.backend.level, &rows[..self.uncounted_rows.len()]);
        self.uncounted_rows.clear();
    }

    /// Runs the by-sample kernel as soon as it has enough rows, while they are still in cache from being counted.
    #[inline]
    pub fn sum_if_full(&mut self, weights: &[WeightTables<'_>]) {
        if self.is_streaming && self.dense_rows.len().max(self.sparse_rows.len()) == by_sample::MAX_VARIANTS {
            self.count_missing_calls();
            let mut dense = [(0, &[][..]); by_sample::MAX_VARIANTS];
            for (entry, (index, row)) in dense.iter_mut().zip(self.dense_rows.iter()) {
                *entry = (index, as_calls(row));
            }
            let dense = &dense[..self.dense_rows.len()];
            let rows = CallRows { dense, sparse: &self.sparse_rows, carriers: self.carriers, residuals: &[] };
            for tables in weights {
                self.by_sample.add_rows(self.backend, &rows, tables);
            }
            self.dense_rows.clear();
            self.sparse_rows.clear();
            self.carriers.clear();
        }
    }

    /// Sums the queued rows, and adds all partial sums to the totals of each group.
    pub fn finish(mut self, weights: &[WeightTables<'_>]) {
        self.count_missing_calls();
        let subset = self.batch.ploidy_group.subset;
        let rows = CallRows {
            dense: &Vec::from_iter(self.dense_rows.iter().map(|(index, row)| (index, as_calls(row)))),
            sparse: &self.sparse_rows,
            carriers: self.carriers,
            residuals: &Vec::from_iter(self.residual_indices.iter().copied().zip(&*self.residuals)),
        };
        let (by_score, by_sample): (Vec<_>, Vec<_>) =
            weights.iter().partition(|tables| tables.totals.kernel == ScoreKernel::ByScore);
        self.by_score.add_rows(self.backend, subset, &rows, &by_score);
        for tables in by_sample {
            self.by_sample.add_rows(self.backend, &rows, tables);
            self.by_sample.flush(self.backend, subset, tables);
        }
    }
}
