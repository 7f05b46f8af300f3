//! Detects from allele frequencies that a table's effect allele and other allele are swapped.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use crate::{Fault, FaultKind};

/// Frequencies are summed as integer multiples of this, so that the sums do not depend on thread order.
const FREQUENCY_UNIT: f64 = 1.0 / 1024.0;
const TOTAL_PROBES: usize = 8192;
const MIN_PROBES_PER_TABLE: usize = 48;
const MAX_PROBES_PER_TABLE: usize = 200;

/// Correlates x, a row's effect allele frequency minus 0.5, with y, the cohort's, over a subsample of one
/// table.
pub struct AlleleSwapCheck {
    stride: usize,
    /// The sums of xy, x², y² and (xy)².
    sums: [AtomicI64; 4],
}

impl AlleleSwapCheck {
    pub fn new(row_count: usize, table_count: usize) -> Self {
        let probe_count = (TOTAL_PROBES / table_count).clamp(MIN_PROBES_PER_TABLE, MAX_PROBES_PER_TABLE);
        Self { stride: row_count / probe_count + 1, sums: Default::default() }
    }

    #[inline]
    pub fn is_probe(&self, row: usize) -> bool {
        row.is_multiple_of(self.stride)
    }

    pub fn observe_frequencies(&self, row_frequency: f64, cohort_frequency: f64) {
        let [x, y] = [row_frequency, cohort_frequency].map(|p| ((p - 0.5) / FREQUENCY_UNIT) as i64);
        self.add_sums([x * y, x * x, y * y, (x * y).pow(2)]);
    }

    pub fn add_sums(&self, terms: [i64; 4]) {
        for (sum, term) in self.sums.iter().zip(terms) {
            sum.fetch_add(term, Relaxed);
        }
    }

    pub fn get_sums(&self) -> [i64; 4] {
        self.sums.each_ref().map(|sum| sum.load(Relaxed))
    }

    /// Fails if the correlation is below -0.5 and the sum of xy is below -3 standard errors. Ancestry shifts
    /// frequencies, but does not make most rare alleles common.
    pub fn check_correlation(&self) -> Result<(), Fault> {
        let [sum_xy, sum_xx, sum_yy, sum_xxyy] = self.get_sums().map(|sum| sum as f64);
        let correlation = sum_xy / (sum_xx * sum_yy).sqrt();
        if correlation < -0.5 && sum_xy < -3.0 * sum_xxyy.sqrt() {
            let problem = format!(
                "the effect allele frequencies are those of the other allele in the cohort (r = {correlation:.2}), so the alleles look swapped"
            );
            let remedy = "Name the right column with `effect_allele` or, if the frequencies are the other allele's, rename their column";
            return Err(Fault::new(problem, remedy).with_kind(FaultKind::SwappedAlleles));
        }
        Ok(())
    }
}
