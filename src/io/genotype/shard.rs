//! The subset of a cohort's variants that one job of a distributed run processes.

use std::fmt;
use std::str::FromStr;

use super::chrom_set::ChromSet;
use crate::base::variant::Chrom;

/// Ranges of this many bases are assigned to shards round-robin, so that each reads long contiguous ranges.
const SHARD_RANGE_BASES: u32 = 1 << 17;
const MAX_SHARD_COUNT: u32 = 100_000;

/// One of several shards, written as `3/10`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shard {
    number: u32,
    count: u32,
}

impl Shard {
    /// Shard `1/1`, which contains every variant.
    pub const ALL: Self = Self { number: 1, count: 1 };

    /// Returns `None` unless `1 <= number <= count <= 100_000`.
    pub fn new(number: u32, count: u32) -> Option<Self> {
        ((1..=count).contains(&number) && count <= MAX_SHARD_COUNT).then_some(Self { number, count })
    }

    /// Returns the shard's 1-based number and the number of shards.
    pub fn get(self) -> (u32, u32) {
        (self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(number, count): (&str, &str)| Self::new(number.parse().ok()?, count.parse().ok()?);
        let shard = text.split_once('/').and_then(parse);
        shard.ok_or_else(|| format!("expected I/N, with I from 1 to N and N at most {MAX_SHARD_COUNT}"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// The variants that a partial run processes. Unlike a filter, it assigns the others to other runs.
#[derive(Clone, Debug)]
pub struct ShardSelection {
    /// Process only these chromosomes.
    pub chromosomes: Option<ChromSet>,
    /// Process only this shard of those chromosomes.
    pub shard: Shard,
    /// Whether entire chromosomes are assigned to shards, instead of ranges.
    pub by_chromosome: bool,
}

impl ShardSelection {
    /// Whether the selection contains position `pos` of `chrom`.
    #[inline]
    pub fn contains(&self, chrom: Chrom, pos: u32) -> bool {
        // The hashed code of a contig differs between machines.
        let chrom_offset = if chrom.is_hashed() { 0 } else { chrom.to_sequence().code() };
        let range_index = chrom_offset + if self.by_chromosome { 0 } else { pos / SHARD_RANGE_BASES };
        range_index % self.shard.count == self.shard.number % self.shard.count
            && self.chromosomes.as_ref().is_none_or(|set| set.contains(chrom))
    }

    /// Whether all of `chrom` is in this shard or, unless `by_chromosome`, in the union of all shards.
    pub fn covers_chromosome(&self, chrom: Chrom) -> bool {
        if self.by_chromosome {
            return self.contains(chrom, 0);
        }
        self.chromosomes.as_ref().is_none_or(|set| set.contains(chrom))
    }
}
