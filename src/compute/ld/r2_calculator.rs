//! Computes r² between one variant, the anchor, and its neighbors.

use super::r2::{PairCounts, R2Method, compute_product_sum, compute_r2};
use super::sorted_variants::{CountedRow, RowCache, SortedVariants};
use crate::Result;
use crate::numeric::kernel::Dosages;
use crate::numeric::kernel::codec::convert;
use crate::numeric::kernel::count::moments::{compute_joint_moments, compute_scaled_variance, sum_products};
use crate::numeric::kernel::ld::pairs::{AnchorRow, MISSING_PLANE, MinorAlleleRow};
use crate::numeric::kernel::ld::sketch::Sketch;

/// With fewer samples, the exact popcount is faster than the bounds that might avoid it.
const MIN_SAMPLES_FOR_BOUNDS: u32 = 8192;

/// One thread's buffers for computing r².
#[derive(Default)]
pub struct R2Calculator {
    anchor: AnchorRow,
    is_anchor_hard_calls: bool,
    /// The anchor as dosages. Hard calls are converted when first compared with dosages.
    anchor_values: Vec<u32>,
    /// The count, sum and sum of squares of `anchor_values`, or `None` before the conversion.
    anchor_moments: Option<[f64; 3]>,
    anchor_sketch: Sketch,
    unpacked: Vec<u32>,
    cache: RowCache,
    /// A direct-mapped cache. Each sketch is tagged with its sorted index.
    sketches: Vec<(usize, Sketch)>,
}

impl R2Calculator {
    pub fn set_anchor(&mut self, sorted: &SortedVariants<'_>, index: usize) -> Result<()> {
        let row = sorted.read_row(index, &mut self.cache)?;
        self.is_anchor_hard_calls = matches!(row, CountedRow::Calls(_));
        self.anchor_moments = None;
        match row {
            CountedRow::Calls(row) => self.anchor.set_row(&sorted.counter, row),
            CountedRow::Dosages(row, moments) => {
                row.values.clone_into(&mut self.anchor_values);
                self.anchor_sketch.quantize_row(sorted.level, row);
                self.anchor_moments = Some(moments);
            }
        }
        Ok(())
    }

    /// The r² of the variant at `index` with the anchor. If a bound decides the comparison with `threshold`, the
    /// result is any value on the same side of `threshold`.
    pub fn compute_r2(&mut self, sorted: &SortedVariants<'_>, index: usize, threshold: f64) -> Result<f64> {
        let row = sorted.read_row(index, &mut self.cache)?;
        if let CountedRow::Calls(row) = row
            && self.is_anchor_hard_calls
        {
            return Ok(compute_hard_call_r2(sorted, &self.anchor, row, threshold));
        }
        let level = sorted.level;
        let [n, sx, sxx] = *self.anchor_moments.get_or_insert_with(|| {
            let anchor = CountedRow::Calls(self.anchor.as_row());
            self.anchor_sketch.quantize_row(level, to_dosages(sorted, anchor, &mut self.anchor_values));
            compute_moments(sorted, anchor)
        });
        let is_complete = n == sorted.sample_count as f64
            && match row {
                CountedRow::Calls(row) => row.plane_counts[MISSING_PLANE] == 0,
                CountedRow::Dosages(_, [count, ..]) => count == n,
            };
        if is_complete {
            self.sketches.resize(sorted.cache_slot_count, (usize::MAX, Sketch::default()));
            let (cached_index, sketch) = &mut self.sketches[index & (sorted.cache_slot_count - 1)];
            if std::mem::replace(cached_index, index) != index {
                sketch.quantize_row(level, to_dosages(sorted, row, &mut self.unpacked));
            }
            match self.anchor_sketch.bound_correlation(level, sketch).map(|r| r * r) {
                [lower, _] if lower > threshold => return Ok(lower),
                [_, upper] if upper < threshold => return Ok(upper),
                _ => {}
            }
        }
        let y = to_dosages(sorted, row, &mut self.unpacked).values;
        let [n, sx, sy, sxx, syy, sxy] = if is_complete {
            let [_, sy, syy] = compute_moments(sorted, row);
            [n, sx, sy, sxx, syy, sum_products(level, &self.anchor_values, y)]
        } else {
            compute_joint_moments(level, &self.anchor_values, y)
        };
        let variance_product = compute_scaled_variance(n, sx, sxx) * compute_scaled_variance(n, sy, syy);
        Ok(compute_r2(n * sxy - sx * sy, variance_product))
    }
}

/// Hard calls are unpacked into `values`.
fn to_dosages<'a>(sorted: &SortedVariants<'_>, row: CountedRow<'a>, values: &'a mut Vec<u32>) -> Dosages<'a> {
    match row {
        CountedRow::Dosages(row, _) => row,
        CountedRow::Calls(row) => {
            values.resize(sorted.sample_count, 0);
            convert::unpack_calls(sorted.level, row.calls, 1, values);
            Dosages { values, dosage_denominator: 1 }
        }
    }
}

/// The count, sum and sum of squares of the non-missing values of `row`.
fn compute_moments(sorted: &SortedVariants<'_>, row: CountedRow<'_>) -> [f64; 3] {
    match row {
        CountedRow::Dosages(_, moments) => moments,
        CountedRow::Calls(row) => {
            let [n0, n1, n2] = sorted.counter.count_calls(row.calls).by_dosage.map(f64::from);
            [n0 + n1 + n2, n1 + 2.0 * n2, n1 + 4.0 * n2]
        }
    }
}

/// Tries the cheapest tests first, and returns 0 as soon as one proves that r² is below `threshold`.
#[inline]
fn compute_hard_call_r2(
    sorted: &SortedVariants<'_>,
    anchor: &AnchorRow,
    row: MinorAlleleRow<'_>,
    threshold: f64,
) -> f64 {
    let counter = &sorted.counter;
    let pair =
        PairCounts { sample_count: sorted.sample_count as u32, x: anchor.plane_counts, y: row.plane_counts };
    let is_complete = pair.x[MISSING_PLANE] == 0 && pair.y[MISSING_PLANE] == 0;
    let count_missing = || if is_complete { [0; 5] } else { anchor.count_missing(counter, row) };
    if sorted.method == R2Method::Haplotype {
        return pair.compute_haplotype_r2(anchor.count_carriers(counter, row), count_missing());
    }
    let sum_filled_products = || anchor.sum_products(counter, row) as f64;
    if is_complete && pair.sample_count < MIN_SAMPLES_FOR_BOUNDS {
        return pair.compute_genotype_r2(sum_filled_products(), [0; 5]);
    }
    let bounds = pair.compute_bounds(threshold);
    if bounds.is_always_below() {
        return 0.0;
    }
    if is_complete {
        return pair.compute_genotype_r2(sum_filled_products(), [0; 5]);
    }
    if bounds.is_filled_sum_informative() && bounds.is_filled_sum_below(sum_filled_products()) {
        return 0.0;
    }
    let product_sum = compute_product_sum(anchor.count_carriers(counter, row));
    if bounds.is_below(product_sum) { 0.0 } else { pair.compute_genotype_r2(product_sum, count_missing()) }
}
