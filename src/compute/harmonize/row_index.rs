//! Finds the rows that have a variant's position or ID.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::alleles::for_each_allele_pair;
use crate::base::variant::alleles::trim_alleles;
use crate::base::variant::key::{get_trimmed_position, has_position, hash_id, hash_position, hash_row_key};
use crate::base::variant::locus_id::is_same_id;
use crate::base::variant::{Chrom, Variant, VariantRows};
use crate::io::genotype::RequestedSites;

const ROWS_PER_TASK: usize = 1 << 12;
const NO_BUCKET: u32 = u32::MAX;

/// One row of one table.
pub struct IndexedRow<'a> {
    pub global_row: u32,
    /// The table's index.
    pub table: usize,
    /// The table's rows, and this row's index among them.
    pub rows: &'a VariantRows,
    pub index: usize,
    pub variant: Variant<'a>,
    /// Whether the row is matched by position. Otherwise it is matched by ID.
    pub by_position: bool,
}

impl IndexedRow<'_> {
    #[inline]
    pub fn is_scorable(&self) -> bool {
        self.rows.is_scorable(self.index)
    }

    /// The row's chromosome in a cohort whose numbers 23 to `autosome_count` are autosomes.
    pub fn get_chrom(&self, autosome_count: u8) -> Chrom {
        self.rows.variants.get_relabeled_chrom(self.index, autosome_count)
    }
}

/// The sequence that positions on `chrom` refer to. The index hashes autosomes 23 to 26 as X, Y, X and MT,
/// since tables are read before the species is known, but each has coordinates of its own.
pub fn get_coordinate_space(chrom: Chrom) -> Chrom {
    if chrom.is_extra_autosome() { chrom } else { chrom.to_sequence() }
}

#[derive(Clone, Copy, Default)]
struct ChainLink {
    /// The next global row of the bucket plus 1, or 0 at the end of the chain.
    next: u32,
    /// The upper 32 bits of the hash. The lower bits select the bucket.
    hash_tag: u32,
}

/// A chained hash table over the scorable rows of all tables. Each chain is in row order.
#[derive(Default)]
pub struct RowIndex<'a> {
    tables: Vec<&'a VariantRows>,
    /// Each table's first global row, followed by the row count.
    table_starts: Vec<u32>,
    /// Each bucket's first global row plus 1, or 0 if it is empty.
    bucket_heads: Vec<u32>,
    /// Indexed by global row.
    links: Vec<ChainLink>,
    has_position_rows: bool,
    has_id_rows: bool,
    positions: OnceLock<Vec<(Chrom, u32)>>,
}

impl<'a> RowIndex<'a> {
    pub fn new(tables: Vec<&'a VariantRows>) -> Self {
        let mut table_starts = vec![0];
        let mut row_count = 0;
        for rows in &tables {
            row_count += rows.len();
            table_starts.push(row_count as u32);
        }
        let bucket_heads = vec![0; (row_count + row_count / 2 + 1).next_power_of_two().min(1 << 31)];
        let mut index = Self { tables, table_starts, bucket_heads, ..Self::default() };

        let mut links = vec![ChainLink::default(); row_count];
        let chunks = links.par_chunks_mut(ROWS_PER_TASK).enumerate();
        [index.has_position_rows, index.has_id_rows] = chunks
            .map(|(chunk_index, links)| index.hash_rows((chunk_index * ROWS_PER_TASK) as u32, links))
            .reduce(|| [false; 2], |a, b| [a[0] | b[0], a[1] | b[1]]);
        // One thread links the chains: its cache misses overlap, which those of atomic swaps do not.
        for (global_row, link) in links.iter_mut().enumerate().rev() {
            if let Some(head) = index.bucket_heads.get_mut(link.next as usize) {
                link.next = std::mem::replace(head, global_row as u32 + 1);
            }
        }
        Self { links, ..index }
    }

    /// Hashes the rows from `first_row` into `links`, with the bucket in place of `next`. Returns whether any
    /// of them is matched by position, and whether any is matched by ID.
    fn hash_rows(&self, first_row: u32, links: &mut [ChainLink]) -> [bool; 2] {
        let mut has_position_rows = false;
        let mut has_id_rows = false;
        for (global_row, link) in (first_row..).zip(links) {
            let row = self.get(global_row);
            let hash = hash_row_key(&row.variant);
            link.next = if row.is_scorable() { self.get_bucket(hash) as u32 } else { NO_BUCKET };
            link.hash_tag = (hash >> 32) as u32;
            has_position_rows |= row.by_position;
            has_id_rows |= row.is_scorable() && !row.by_position;
        }
        [has_position_rows, has_id_rows]
    }

    pub fn len(&self) -> usize {
        self.links.len()
    }

    pub fn table_count(&self) -> usize {
        self.tables.len()
    }

    #[inline]
    pub fn get(&self, global_row: u32) -> IndexedRow<'a> {
        let (table, index) = self.locate_row(global_row);
        let rows = self.tables[table];
        let variant = rows.variants.get(index as usize);
        let by_position = has_position(&variant);
        IndexedRow { global_row, table, rows, index: index as usize, variant, by_position }
    }

    /// Every row, scorable or not, in order.
    pub fn iter(&self) -> impl Iterator<Item = IndexedRow<'a>> {
        (0..self.len() as u32).map(|global_row| self.get(global_row))
    }

    /// The global rows of `table`.
    #[inline]
    pub fn get_table_range(&self, table: usize) -> Range<usize> {
        self.table_starts[table] as usize..self.table_starts[table + 1] as usize
    }

    /// The table of `global_row`, and the row's index in that table.
    #[inline]
    pub fn locate_row(&self, global_row: u32) -> (usize, u32) {
        let table = self.table_starts[1..self.tables.len()].partition_point(|&start| start <= global_row);
        (table, global_row - self.table_starts[table])
    }

    #[inline]
    fn get_bucket(&self, hash: u64) -> usize {
        hash as usize & (self.bucket_heads.len() - 1)
    }

    /// Loads the buckets of `variants` with independent reads, so that the later lookups hit the cache.
    #[inline]
    pub fn prefetch_buckets<'v>(&self, variants: impl Iterator<Item = Variant<'v>>) {
        let hash_key = |Variant { chrom, pos, id, .. }| {
            if self.has_position_rows { hash_position(chrom, pos) } else { hash_id(id) }
        };
        let buckets: Vec<usize> = variants.map(|variant| self.get_bucket(hash_key(variant))).collect();
        let heads: Vec<u32> = buckets.into_iter().map(|bucket| self.bucket_heads[bucket]).collect();
        let get_next =
            |next: u32| self.links.get(next.saturating_sub(1) as usize).map_or(0, |link| link.next);
        std::hint::black_box(heads.into_iter().map(get_next).map(get_next).max());
    }

    #[inline]
    fn for_each_in_bucket(&self, hash: u64, mut visit: impl FnMut(IndexedRow<'a>)) {
        let mut next = self.bucket_heads[self.get_bucket(hash)];
        while let Some(global_row) = next.checked_sub(1) {
            let link = self.links[global_row as usize];
            if link.hash_tag == (hash >> 32) as u32 {
                visit(self.get(global_row));
            }
            next = link.next;
        }
    }

    /// Calls `visit` with each row that has one of the IDs of `variant`, or its position before or after
    /// trimming.
    #[inline]
    pub fn for_each_row(&self, variant: &Variant<'_>, mut visit: impl FnMut(IndexedRow<'a>)) {
        if self.has_id_rows {
            for (id_index, id) in variant.iter_ids().enumerate() {
                self.for_each_in_bucket(hash_id(id), |row| {
                    let is_row_id = |id| is_same_id(row.variant.id, id);
                    // Several of a variant's IDs may be spellings of one ID.
                    let is_visited = || id_index > 0 && variant.iter_ids().take(id_index).any(is_row_id);
                    if !row.by_position && is_row_id(id) && !is_visited() {
                        visit(row);
                    }
                });
            }
        }
        if self.has_position_rows {
            let mut trimmed_positions = Vec::new();
            for_each_allele_pair(variant, |effect, other, _| {
                let pos = trim_alleles(variant.pos, effect, other).pos;
                if pos != variant.pos && !trimmed_positions.contains(&pos) {
                    trimmed_positions.push(pos);
                }
            });
            for pos in std::iter::once(variant.pos).chain(trimmed_positions) {
                self.for_each_in_bucket(hash_position(variant.chrom, pos), |row| {
                    let is_same_chrom = row.variant.chrom.to_sequence() == variant.chrom.to_sequence();
                    if row.by_position && is_same_chrom && get_trimmed_position(&row.variant) == pos {
                        visit(row);
                    }
                });
            }
        }
    }
}

impl RequestedSites for RowIndex<'_> {
    /// The list is built without rayon, since a parser's worker thread may be the first caller.
    fn positions(&self) -> &[(Chrom, u32)] {
        self.positions.get_or_init(|| {
            let rows = self.iter().filter(|row| row.by_position && row.is_scorable()).map(|row| row.variant);
            let mut positions =
                Vec::from_iter(rows.map(|row| (row.chrom.to_sequence(), get_trimmed_position(&row))));
            positions.sort();
            positions.dedup();
            positions
        })
    }

    fn has_id_only_sites(&self) -> bool {
        self.has_id_rows
    }

    fn has_id(&self, id: &[u8]) -> bool {
        let mut has_id = false;
        self.for_each_in_bucket(hash_id(id), |row| {
            has_id |= !row.by_position && is_same_id(row.variant.id, id)
        });
        has_id
    }
}
