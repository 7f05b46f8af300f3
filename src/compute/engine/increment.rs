//! Terms that are rounded once, and then added to the running sums of many tiles of samples.
//!
//! Nested scores, such as those of increasing p-value thresholds, are a sequence of increments.

use super::scale::{FixedPointScale, MAX_BATCH_VARIANTS, compute_dither};
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::score::widen::add_as_floats;
use crate::numeric::kernel::score::{by_sample, dosage};
use crate::numeric::kernel::{AccumulatorLine, CodeTable, LANES, PackedChunk};

/// The concatenated rows of a tile of samples. Each row is padded to the tile's length.
#[derive(Clone, Copy, Debug)]
pub struct TileRows<'a> {
    /// Hard calls, padded with missing calls.
    pub calls: &'a [PackedChunk],
    /// Centered dosages in the order of [`by_sample::get_sum_index`], with 0 for a missing value.
    pub dosages: &'a [f32],
}

/// A row's index in [`TileRows::calls`] or in [`TileRows::dosages`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TileRow {
    Calls(u32),
    Dosages(u32),
}

/// An additive term, centered so that a missing call contributes 0.
#[derive(Clone, Copy, Debug)]
pub struct IncrementTerm {
    pub row: TileRow,
    /// The weight of the counted allele.
    pub weight: f64,
    /// The mean dosage of the counted allele.
    pub mean: f64,
}

/// A weight, or a table of weights, and the index of its row.
#[derive(Clone, Copy, Debug)]
struct RowWeight<T> {
    row: u32,
    weight: T,
}

/// Up to [`MAX_BATCH_VARIANTS`] terms on hard calls, in one fixed-point scale.
#[derive(Clone, Debug)]
struct CallBatch {
    scale: FixedPointScale,
    terms: Vec<RowWeight<CodeTable>>,
}

impl CallBatch {
    /// Rounds `terms`, which have a weight for each genotype code.
    fn new(terms: &[RowWeight<[f64; 4]>]) -> Self {
        let [mut min_sum, mut max_sum] = [0.0; 2];
        for &RowWeight { weight: [two, _, _, zero], .. } in terms {
            min_sum += zero.min(two);
            max_sum += zero.max(two);
        }
        let scale = FixedPointScale::new(min_sum, max_sum, f64::MIN_EXP);
        let round_term = |&RowWeight { row, weight }: &_| RowWeight {
            row,
            weight: scale.round_to_steps(weight, compute_dither(0, row)),
        };
        Self { scale, terms: terms.iter().map(round_term).collect() }
    }
}

/// A list of [`IncrementTerm`]s, prepared for the kernels.
#[derive(Clone, Debug, Default)]
pub struct Increment {
    batches: Vec<CallBatch>,
    dosages: Vec<RowWeight<f64>>,
}

impl Increment {
    pub fn new(terms: impl IntoIterator<Item = IncrementTerm>) -> Self {
        let mut calls = Vec::new();
        let mut dosages = Vec::new();
        for IncrementTerm { row, weight, mean } in terms {
            match row {
                TileRow::Calls(row) => {
                    let centered = [2.0 - mean, 0.0, 1.0 - mean, -mean];
                    calls.push(RowWeight { row, weight: centered.map(|dosage| dosage * weight) });
                }
                TileRow::Dosages(row) => dosages.push(RowWeight { row, weight }),
            }
        }
        Self { batches: calls.chunks(MAX_BATCH_VARIANTS).map(CallBatch::new).collect(), dosages }
    }

    pub fn is_empty(&self) -> bool {
        self.batches.is_empty() && self.dosages.is_empty()
    }

    fn count_batches(&self) -> usize {
        self.batches.len().max(self.dosages.len().div_ceil(MAX_BATCH_VARIANTS))
    }

    /// Adds the terms to `sums`, which are in the order of [`by_sample::get_sum_index`]. `partials` is
    /// scratch memory that is all zero before and after the call.
    pub fn add_to(
        &self,
        level: SimdLevel,
        rows: TileRows<'_>,
        partials: &mut [AccumulatorLine],
        sums: &mut [f64],
    ) {
        for index in 0..self.count_batches() {
            self.add_batch(index, level, rows, partials, sums);
        }
    }

    /// Adds each of `increments` to the corresponding element of `sums`. If their terms start with the same
    /// rows, each row is loaded into cache once for all of them.
    pub fn add_each(
        increments: &[&Self],
        level: SimdLevel,
        rows: TileRows<'_>,
        partials: &mut [AccumulatorLine],
        sums: &mut [Vec<f64>],
    ) {
        for index in 0..increments.iter().map(|increment| increment.count_batches()).max().unwrap_or(0) {
            for (increment, sums) in increments.iter().zip(&mut *sums) {
                increment.add_batch(index, level, rows, partials, sums);
            }
        }
    }

    fn add_batch(
        &self,
        index: usize,
        level: SimdLevel,
        rows: TileRows<'_>,
        partials: &mut [AccumulatorLine],
        sums: &mut [f64],
    ) {
        for term in self.dosages.chunks(MAX_BATCH_VARIANTS).nth(index).unwrap_or_default() {
            dosage::add_scaled(level, &rows.dosages[term.row as usize * sums.len()..], term.weight, sums);
        }
        let Some(CallBatch { scale, terms }) = self.batches.get(index) else { return };
        let chunk_count = partials.len() / LANES;
        let mut operands = [(&[][..], [0; 4]); by_sample::MAX_VARIANTS];
        for terms in terms.chunks(operands.len()) {
            for (operand, term) in operands.iter_mut().zip(terms) {
                *operand = (&rows.calls[term.row as usize * chunk_count..][..chunk_count], term.weight);
            }
            by_sample::accumulate_rows(level, &operands[..terms.len()], partials);
        }
        add_as_floats(level, scale.range.min, scale.step_size(), partials, sums);
    }
}
