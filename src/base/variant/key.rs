//! Hashes of the position or ID by which a row is matched.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::alleles::trim_alleles;
use super::locus_id::LocusId;
use super::{Chrom, Variant};

/// Whether `row` is matched by position. Otherwise it is matched by ID.
#[inline]
pub fn has_position(row: &Variant<'_>) -> bool {
    row.chrom != Chrom::UNKNOWN && row.pos != 0
}

#[inline]
pub fn hash_position(chrom: Chrom, pos: u32) -> u64 {
    FixedState::default().hash_one(u64::from(chrom.to_sequence().code()) << 32 | u64::from(pos))
}

/// An ID that contains a position has the hash of that position, so that all its spellings collide.
#[inline]
pub fn hash_id(id: &[u8]) -> u64 {
    LocusId::parse(id)
        .map_or_else(|| FixedState::default().hash_one(id), |id| hash_position(id.chrom, id.pos))
}

#[inline]
pub fn get_trimmed_position(row: &Variant<'_>) -> u32 {
    trim_alleles(row.pos, row.alternate, row.reference).pos
}

#[inline]
pub fn hash_row_key(row: &Variant<'_>) -> u64 {
    if has_position(row) { hash_position(row.chrom, get_trimmed_position(row)) } else { hash_id(row.id) }
}
