//! Variants sorted by position, with cached access to their rows.

use std::ops::Range;
use std::sync::OnceLock;

use super::r2::R2Method;
use super::window::get_sort_key;
use crate::base::variant::Chrom;
use crate::compute::panel::Panel;
use crate::io::genotype::{GenotypeRows, RowBuffer};
use crate::numeric::kernel::count::moments::compute_joint_moments;
use crate::numeric::kernel::count::{GenotypeCounter, GenotypeCounts};
use crate::numeric::kernel::ld::pairs::MinorAlleleRow;
use crate::numeric::kernel::{Dosages, Genotypes, OwnedRow};
use crate::{Context, Result, SimdLevel};

/// A row and its marginal statistics.
#[derive(Clone, Copy)]
pub enum CountedRow<'a> {
    Calls(MinorAlleleRow<'a>),
    /// With the count, sum and sum of squares of the non-missing values.
    Dosages(Dosages<'a>, [f64; 3]),
}

/// One thread's direct-mapped cache of decoded rows.
#[derive(Default)]
pub struct RowCache {
    buffer: RowBuffer,
    /// Each row is tagged with its sorted index.
    slots: Vec<(usize, OwnedRow)>,
}

/// A list of a panel's variants, sorted by position. Every `index` parameter refers to that order.
pub struct SortedVariants<'a> {
    panel: &'a Panel,
    pub(super) level: SimdLevel,
    pub(super) sample_count: usize,
    pub(super) counter: GenotypeCounter,
    pub(super) method: R2Method,
    /// Each variant's sort key, and its index in `variants`.
    entries: Vec<((Chrom, u32), u32)>,
    variants: &'a [u32],
    /// Between neighbors, in base pairs.
    max_distance: u32,
    counts: Vec<OnceLock<GenotypeCounts>>,
    moments: Vec<OnceLock<[f64; 3]>>,
    /// The capacity of a [`RowCache`]: a power of two.
    pub(super) cache_slot_count: usize,
}

impl<'a> SortedVariants<'a> {
    /// Two variants are neighbors if they are less than `kilobases` apart.
    pub fn new(
        panel: &'a Panel,
        variants: &'a [u32],
        kilobases: f64,
        method: R2Method,
        context: &Context<'_>,
    ) -> Self {
        let keys = variants.iter().map(|&variant| get_sort_key(&panel.variants, variant));
        let mut entries: Vec<_> = keys.zip(0..).collect();
        entries.sort();
        let mut sorted = Self {
            panel,
            level: context.level,
            sample_count: panel.sample_count,
            counter: GenotypeCounter::new(context.level, panel.sample_count),
            method,
            counts: vec![OnceLock::new(); entries.len()],
            moments: vec![OnceLock::new(); if panel.has_dosages() { entries.len() } else { 0 }],
            entries,
            variants,
            max_distance: ((kilobases * 1000.0).round() as u32).saturating_sub(1),
            cache_slot_count: 1,
        };
        if !panel.is_zero_copy() || panel.has_dosages() {
            let window_lens = (0..variants.len()).step_by(16).map(|index| sorted.find_window(index).len());
            // Two windows, since clumping follows neighbors beyond the window in which it starts.
            let useful_count = (2 * window_lens.max().unwrap_or(1)).next_power_of_two();
            // The sketch of each row adds a quarter of its size.
            let thread_bytes = context.memory / rayon::current_num_threads() as u64 / 5 * 4;
            let max_count = thread_bytes / panel.get_row_bytes(panel.sample_count) as u64;
            sorted.cache_slot_count = (useful_count as u64).min(1 << max_count.max(1).ilog2()) as usize;
        }
        sorted
    }

    /// The index in the list passed to [`Self::new`].
    pub fn get_input_index(&self, index: usize) -> usize {
        self.entries[index].1 as usize
    }

    /// The variant index in the panel.
    pub fn get_variant(&self, index: usize) -> usize {
        self.variants[self.get_input_index(index)] as usize
    }

    /// The range that holds `index` and its neighbors.
    pub fn find_window(&self, index: usize) -> Range<usize> {
        let ((chrom, pos), _) = self.entries[index];
        let first = (chrom, pos.saturating_sub(self.max_distance));
        let last = (chrom, pos.saturating_add(self.max_distance));
        self.entries.partition_point(|&(key, _)| key < first)
            ..self.entries.partition_point(|&(key, _)| key <= last)
    }

    /// Reads a row. [`R2Method::Haplotype`] needs hard calls, so for it dosages are rounded.
    #[inline]
    pub(super) fn read_row<'r>(&'r self, index: usize, cache: &'r mut RowCache) -> Result<CountedRow<'r>> {
        if cache.slots.is_empty() {
            cache.slots.resize(self.cache_slot_count, (usize::MAX, OwnedRow::default()));
        }
        let (cached_index, cached_row) = &mut cache.slots[index & (self.cache_slot_count - 1)];
        let mut borrowed_row = None;
        if *cached_index != index {
            let needs_calls = self.method == R2Method::Haplotype;
            match self.panel.fetch_row(self.get_variant(index), &mut cache.buffer)? {
                None => std::mem::swap(cached_row, &mut cache.buffer.row),
                Some(row @ Genotypes::Dosages(_)) if needs_calls => cached_row.copy_from(row),
                row => borrowed_row = row,
            }
            if borrowed_row.is_none() {
                *cached_index = index;
                if needs_calls {
                    cached_row.convert_to_hard_calls(self.level);
                }
            }
        }
        Ok(match borrowed_row.unwrap_or_else(|| cached_row.get()) {
            Genotypes::Calls(row) => {
                let counts = self.counts[index].get_or_init(|| self.counter.count_calls(row));
                CountedRow::Calls(MinorAlleleRow::new(row, *counts))
            }
            Genotypes::Dosages(row) => {
                let moments = self.moments[index].get_or_init(|| {
                    let [n, sx, _, sxx, ..] = compute_joint_moments(self.level, row.values, row.values);
                    [n, sx, sxx]
                });
                CountedRow::Dosages(row, *moments)
            }
        })
    }
}
