//! The .bgi index of bgenix: an SQLite table of each variant's position, ID and file offset.

use std::path::Path;
use std::sync::Arc;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, OptionalExtension, Row};

use super::block::BlockBuilder;
use super::file::BgenFile;
use crate::base::variant::{Chrom, Variant};
use crate::io::genotype::format::{STALE_INDEX, STALE_INDEX_REMEDY, describe_unused_index};
use crate::io::genotype::source::SkippedVariants;
use crate::io::genotype::{GenotypeBlock, INDEX_MARGIN, RequestedSites, VariantRequest};
use crate::{Fault, Result};

/// A lookup costs about as much as scanning this many records.
const RECORDS_PER_LOOKUP: usize = 8;

/// Why an index cannot be used. The text follows the index's path.
#[derive(Debug, thiserror::Error)]
enum UnusableIndex {
    #[error("cannot be read ({0})")]
    Sqlite(#[from] rusqlite::Error),
    #[error("{0}")]
    Invalid(&'static str),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct IndexEntry {
    offset: usize,
    pos: u32,
}

struct IndexHits {
    /// The records that may be selected, in file order.
    entries: Vec<IndexEntry>,
    chromosomes: Vec<Chrom>,
}

/// Reads the requested records through the index, as one block. Returns `None` if there is no index or a scan
/// is faster. An unusable index also adds the reason to `notes`.
pub fn read_block(
    file: &Arc<BgenFile>,
    request: VariantRequest<'_>,
    notes: &mut Vec<String>,
) -> Result<Option<GenotypeBlock>> {
    let path = file.path.with_added_extension("bgi");
    let sites = request.get_indexable_sites().filter(|sites| sites.positions().len() <= file.record_count);
    let Some(sites) = sites.filter(|_| path.is_file()) else { return Ok(None) };
    let hits =
        query_index(&path, file, sites).map_err(|error| notes.push(describe_unused_index(&path, error)));
    let Ok(Some(IndexHits { entries, chromosomes })) = hits else { return Ok(None) };

    let mut builder = BlockBuilder::new(file, request);
    for entry in &entries {
        let record = file.parse_record(entry.offset).ok().filter(|record| record.pos == entry.pos);
        if record.is_none_or(|record| builder.push_record(&record).is_err()) {
            return Err(Fault::new("its .bgi index is stale", STALE_INDEX_REMEDY).in_file(&file.path));
        }
    }
    let variant_count = file.record_count.saturating_sub(entries.len()) as u64;
    let skipped = SkippedVariants { variant_count, chromosomes };
    Ok(Some(GenotypeBlock { skipped, ..builder.into_block()? }))
}

fn query_index(
    path: &Path,
    file: &BgenFile,
    sites: &dyn RequestedSites,
) -> Result<Option<IndexHits>, UnusableIndex> {
    let mut connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // A recursive view could make a query run forever.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
    // Without a transaction, every query would lock the file again.
    let index = connection.transaction()?;
    // SQLite reads the missing end of a truncated page as zeros.
    let page_size: u32 = index.pragma_query_value(None, "page_size", |row| row.get(0))?;
    let is_complete = path.metadata().is_ok_and(|metadata| metadata.len().is_multiple_of(page_size.into()));
    is_complete.ok_or(UnusableIndex::Invalid("is truncated"))?;
    is_index_of(&index, &file.map)?.ok_or(UnusableIndex::Invalid(STALE_INDEX))?;

    let names = list_chromosome_names(&index)?;
    let chromosomes = Vec::from_iter(names.iter().map(|name| Chrom::parse(name.as_bytes())));
    let lookup_count: usize =
        chromosomes.iter().map(|&chrom| sites.find_loci(chrom, 0, u32::MAX).len()).sum();
    if lookup_count * RECORDS_PER_LOOKUP > file.record_count {
        return Ok(None);
    }
    Ok(Some(IndexHits { entries: find_entries(&index, &names, sites)?, chromosomes }))
}

fn is_index_of(index: &Connection, content: &[u8]) -> rusqlite::Result<bool> {
    let has_size = |row: &Row<'_>| Ok(row.get::<_, i64>(0)? == content.len() as i64);
    // The oldest indexes have no metadata, but their last record ends where the file does.
    if !index.table_exists(None, "Metadata")? {
        return index.query_row("SELECT max(file_start_position + size_in_bytes) FROM Variant", [], has_size);
    }
    let is_match = |row: &Row<'_>| Ok(has_size(row)? && content.starts_with(row.get_ref(1)?.as_bytes()?));
    index.query_row("SELECT file_size, first_1000_bytes FROM Metadata", [], is_match)
}

/// Lists the distinct chromosomes with one lookup each, instead of a table scan.
fn list_chromosome_names(index: &Connection) -> Result<Vec<String>, UnusableIndex> {
    let query = "SELECT chromosome FROM Variant WHERE chromosome > ? ORDER BY chromosome LIMIT 1";
    let mut next: Option<String> =
        index.query_row("SELECT min(chromosome) FROM Variant", [], |row| row.get(0))?;
    let mut names = Vec::new();
    while let Some(name) = next {
        next = index.query_row(query, [&name], |row| row.get(0)).optional()?;
        next.as_ref().is_none_or(|next| *next > name).ok_or(UnusableIndex::Invalid("is corrupt"))?;
        names.push(name);
    }
    Ok(names)
}

fn find_entries(
    index: &Connection,
    names: &[String],
    sites: &dyn RequestedSites,
) -> rusqlite::Result<Vec<IndexEntry>> {
    let parse_entry =
        |row: &Row<'_>| Ok(IndexEntry { offset: row.get::<_, i64>(0)? as usize, pos: row.get(1)? });
    let mut entries = Vec::new();
    let mut by_position = index.prepare(
        "SELECT file_start_position, position FROM Variant WHERE chromosome = ? AND position BETWEEN ? AND ?",
    )?;
    for name in names {
        for &(_, pos) in sites.find_loci(Chrom::parse(name.as_bytes()), 0, u32::MAX) {
            for entry in by_position.query_map((name, pos.saturating_sub(INDEX_MARGIN), pos), parse_entry)? {
                entries.push(entry?);
            }
        }
    }
    if sites.has_id_only_sites() {
        let mut table_scan = index.prepare("SELECT file_start_position, position, rsid FROM Variant")?;
        let mut rows = table_scan.query([])?;
        while let Some(row) = rows.next()? {
            let variant = Variant { id: row.get_ref(2)?.as_bytes()?, ..Variant::default() };
            // A variant without an rsID uses its other identifier, which is not in the index.
            if matches!(variant.id, b"" | b".") || variant.iter_ids().any(|id| sites.has_id(id)) {
                entries.push(parse_entry(row)?);
            }
        }
    }
    entries.sort_unstable();
    entries.dedup();
    Ok(entries)
}
