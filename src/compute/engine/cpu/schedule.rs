//! Divides a block into windows of rows, and windows into batches.

use super::CpuBackend;
use super::dosage_sums::DOSAGE_BATCH_ROWS;
use super::totals::DOSAGE_TILE_SAMPLES;
use crate::compute::engine::scale::MAX_BATCH_VARIANTS;
use crate::io::genotype::{GenotypeRows, RowBuffer, get_streaming_window_bytes};
use crate::numeric::kernel::Genotypes;
use crate::numeric::kernel::score::by_score::VARIANTS_PER_SWEEP;

/// The genotype bytes that all groups process before any continues, so that they are read from disk once.
const WINDOW_BYTES: usize = 1 << 30;
/// The range of that size if rows are decoded once for several groups. The rows should stay in cache, but a
/// window needs enough batches for all threads.
const MIN_DECODED_WINDOW_BYTES: usize = 1 << 24;
const MAX_DECODED_WINDOW_BYTES: usize = 1 << 27;
const BATCHES_PER_DECODED_WINDOW: usize = 16;
/// The target minimum of batches in a window of dosages, few of whose rows fit in memory.
const MIN_DOSAGE_BATCHES: usize = 64;
/// With fewer samples, a group's totals stay in cache from one batch of dosages to the next.
const MIN_SAMPLES_TO_SUM_BY_TILE: usize = 8 * DOSAGE_TILE_SAMPLES;

/// The maximum genotypes in a batch of split dosages, whose residuals one thread holds.
const MAX_SPLIT_BATCH_GENOTYPES: usize = 1 << 25;
/// The target minimum of batches in a block of split dosages.
const MIN_SPLIT_BATCHES: usize = 16;

/// The fraction of fractional dosages up to which splitting them is faster for `score_count` scores.
///
/// The limits are measured crossovers. Residuals pay most for many scores, and least if they must first be found in
/// a row of all dosages.
fn get_max_residual_fraction(score_count: usize, is_list: bool) -> Option<f64> {
    match (is_list, score_count) {
        (true, 1) => Some(0.5),
        (true, _) => Some((score_count + 8) as f64 / 64.0),
        (false, 8..) => Some(score_count as f64 / 64.0),
        (false, _) => None,
    }
}

/// Returns whether to split dosages into hard calls and residuals, judging by a subsample of `variants`.
pub fn should_split_dosages(backend: &CpuBackend, rows: &dyn GenotypeRows, variants: &[u32]) -> bool {
    const MAX_PROBE_ROWS: usize = 8;
    let max_fraction = get_max_residual_fraction(backend.run_score_count, rows.stores_dosage_lists());
    let Some(max_fraction) = max_fraction.filter(|_| rows.has_dosages()) else { return false };
    let probed = variants.iter().step_by(variants.len().div_ceil(MAX_PROBE_ROWS).max(DOSAGE_BATCH_ROWS));
    let genotype_count = probed.len() * backend.sample_count;
    let mut buffer = RowBuffer::default();
    let mut residual_count = 0;
    for &variant in probed {
        // A row that fails to decode is reported by the batch that reads it.
        let Ok(row) = rows.fetch_split_row(variant as usize, backend.level, &mut buffer) else { continue };
        residual_count += match row.unwrap_or(buffer.row.get()) {
            Genotypes::Calls(_) => buffer.residuals.len(),
            Genotypes::Dosages(_) => backend.sample_count,
        };
    }
    residual_count as f64 <= max_fraction.min(0.5) * genotype_count as f64
}

/// Batches determine the rounding, so their boundaries must not depend on the number of threads.
pub struct Schedule {
    /// Whether a window's rows are decoded once for all groups.
    pub decodes_once: bool,
    /// Whether a task is a tile of samples and all the dosages of a window. Otherwise every thread would
    /// stream all totals through memory for each batch.
    pub sums_by_tile: bool,
    /// The variants in a window.
    pub window_length: usize,
    /// The maximum variants in a batch.
    pub batch_length: usize,
}

impl Schedule {
    /// For groups that read `variant_count` distinct rows a total of `read_count` times.
    pub fn new(
        rows: &dyn GenotypeRows,
        sample_count: usize,
        variant_count: usize,
        read_count: usize,
        splits_dosages: bool,
        exceeds_page_cache: bool,
    ) -> Self {
        let decodes_once = (splits_dosages || !rows.is_zero_copy()) && 2 * read_count > 3 * variant_count;
        let has_dense_dosages = rows.has_dosages() && !splits_dosages;
        let sums_by_tile = has_dense_dosages
            && (decodes_once || rows.is_zero_copy())
            && sample_count >= MIN_SAMPLES_TO_SUM_BY_TILE;
        // A split row takes a byte per sample if 15% of its dosages are not integers.
        let row_bytes = if splits_dosages { sample_count.max(1) } else { rows.get_row_bytes(sample_count) };
        let min_batch_length = if has_dense_dosages { DOSAGE_BATCH_ROWS } else { MAX_BATCH_VARIANTS };
        let mut schedule =
            Self { decodes_once, sums_by_tile, window_length: 0, batch_length: MAX_BATCH_VARIANTS };
        let window_bytes = if schedule.splits_batches_at_windows() {
            (BATCHES_PER_DECODED_WINDOW * min_batch_length * row_bytes)
                .clamp(MIN_DECODED_WINDOW_BYTES, MAX_DECODED_WINDOW_BYTES)
        } else {
            WINDOW_BYTES
        };
        schedule.window_length = (window_bytes / row_bytes).max(DOSAGE_BATCH_ROWS);
        if splits_dosages {
            let length = (variant_count / MIN_SPLIT_BATCHES).min(MAX_SPLIT_BATCH_GENOTYPES / row_bytes);
            schedule.batch_length = (length + 1).next_multiple_of(VARIANTS_PER_SWEEP).min(MAX_BATCH_VARIANTS);
        } else if !sums_by_tile {
            let even_length = variant_count.min(schedule.window_length) / MIN_DOSAGE_BATCHES + 1;
            schedule.batch_length = even_length.next_multiple_of(min_batch_length).min(MAX_BATCH_VARIANTS);
        }
        if exceeds_page_cache && !schedule.splits_batches_at_windows() {
            schedule.window_length = get_streaming_window_bytes() / row_bytes;
        }
        schedule
    }

    pub fn splits_batches_at_windows(&self) -> bool {
        self.decodes_once || self.sums_by_tile
    }
}
