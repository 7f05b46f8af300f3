//! Detects a genome build mismatch: rows whose ID is in the cohort at another position.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use foldhash::HashMap;

use crate::base::variant::key::has_position;
use crate::base::variant::{Chrom, Variant, VariantRows};

const TOTAL_PROBES: usize = 8192;
const MIN_PROBES_PER_TABLE: usize = 32;

struct Probe {
    table: usize,
    chrom: Chrom,
    pos: u32,
}

/// Compares the positions of a subsample of rows with those of the variants that have their IDs.
pub struct BuildCheck<'a> {
    probes_by_id: HashMap<&'a [u8], Vec<Probe>>,
    /// For each table, the number of probes found at another position and at their own.
    counts: Vec<[AtomicU32; 2]>,
}

impl<'a> BuildCheck<'a> {
    pub fn new(tables: &[&'a VariantRows]) -> Self {
        let probe_count = (TOTAL_PROBES / tables.len().max(1)).max(MIN_PROBES_PER_TABLE);
        let mut probes_by_id = HashMap::<_, Vec<_>>::default();
        for (table, rows) in tables.iter().enumerate() {
            for index in (0..rows.len()).step_by(rows.len() / probe_count + 1) {
                let row = rows.variants.get(index);
                if has_position(&row) && !row.id.is_empty() {
                    let probe = Probe { table, chrom: row.chrom.to_sequence(), pos: row.pos };
                    probes_by_id.entry(row.id).or_default().push(probe);
                }
            }
        }
        Self { probes_by_id, counts: tables.iter().map(|_| Default::default()).collect() }
    }

    #[inline]
    pub fn observe_variant(&self, variant: &Variant<'_>) {
        for probe in self.probes_by_id.get(variant.id).into_iter().flatten() {
            let is_same_position = probe.pos == variant.pos;
            // A missing position, or the same one under another chromosome name, is no evidence of a build.
            if variant.pos != 0 && (!is_same_position || probe.chrom == variant.chrom.to_sequence()) {
                self.counts[probe.table][usize::from(is_same_position)].fetch_add(1, Relaxed);
            }
        }
    }

    pub fn get_counts(&self, table: usize) -> [u32; 2] {
        self.counts[table].each_ref().map(|count| count.load(Relaxed))
    }

    pub fn add_counts(&self, table: usize, addends: [u32; 2]) {
        for (count, addend) in self.counts[table].iter().zip(addends) {
            count.fetch_add(addend, Relaxed);
        }
    }

    /// Whether at least `min_probe_count` probes are at another position, and fewer at their own.
    pub fn is_build_mismatch(&self, table: usize, min_probe_count: u32) -> bool {
        let [moved_count, unmoved_count] = self.get_counts(table);
        moved_count > unmoved_count && moved_count >= min_probe_count
    }
}
