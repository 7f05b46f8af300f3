//! Samples, and the rule for joining two lists of them by ID.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt, HashSet};
use hashbrown::HashTable;
use rayon::prelude::*;

use crate::Fault;
use crate::base::error::quote_text;
use crate::base::string_table::StringTable;

/// A sample's sex, as recorded in its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sex {
    /// Not recorded.
    #[default]
    Unknown,
    /// One X and one Y.
    Male,
    /// Two X.
    Female,
}

impl Sex {
    pub(crate) fn parse(text: &[u8]) -> Self {
        match text {
            b"1" | b"M" | b"m" => Self::Male,
            b"2" | b"F" | b"f" => Self::Female,
            _ => Self::Unknown,
        }
    }
}

/// One sample. IDs are opaque text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample<'a> {
    /// The family ID. Empty where the file has none.
    pub fid: &'a [u8],
    /// The individual ID.
    pub iid: &'a [u8],
    /// The sex.
    pub sex: Sex,
}

impl<'a> Sample<'a> {
    /// The family ID, or the individual ID if the family ID is empty.
    pub fn fid_or_iid(&self) -> &'a [u8] {
        if self.fid.is_empty() { self.iid } else { self.fid }
    }
}

/// A list of samples.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Samples {
    fids: StringTable,
    iids: StringTable,
    sexes: Vec<Sex>,
}

impl Samples {
    /// Creates samples with the IIDs `ids`, no FID and unknown sex.
    pub fn from_ids(ids: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut samples = Self::default();
        for id in ids {
            samples.push(Sample { iid: id.as_ref(), ..Sample::default() });
        }
        samples
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        self.iids.len()
    }

    /// Whether the list has no samples.
    pub fn is_empty(&self) -> bool {
        self.sexes.is_empty()
    }

    /// The sample at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Sample<'_> {
        Sample { fid: self.fids.get(index), iid: self.iids.get(index), sex: self.sexes[index] }
    }

    /// Iterates over the samples in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Sample<'_>> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Appends `sample`.
    pub fn push(&mut self, sample: Sample<'_>) {
        self.fids.push(sample.fid);
        self.iids.push(sample.iid);
        self.sexes.push(sample.sex);
    }

    /// Appends the samples of `other`.
    pub fn append(&mut self, other: &Self) {
        self.fids.append(&other.fids);
        self.iids.append(&other.iids);
        self.sexes.extend_from_slice(&other.sexes);
    }

    /// Whether any sample's sex is recorded.
    pub fn has_known_sex(&self) -> bool {
        self.sexes.iter().any(|&sex| sex != Sex::Unknown)
    }

    /// Whether every sample's sex is recorded.
    pub(crate) fn has_all_sexes(&self) -> bool {
        !self.sexes.contains(&Sex::Unknown)
    }

    /// The indices of the first two samples that have the same FID and IID.
    pub(crate) fn find_duplicate_id(&self) -> Option<(usize, usize)> {
        self.find_duplicate(|index| (self.fids.get(index), self.iids.get(index)))
    }

    /// Checks that no two samples have the same FID and IID.
    pub fn check_unique(&self) -> Result<(), Fault> {
        let Some((first, second)) = self.find_duplicate_id() else { return Ok(()) };
        let iid = quote_text(self.iids.get(second));
        let problem = format!("samples {} and {} have the same ID, {iid}", first + 1, second + 1);
        Err(Fault::new(problem, "Give each sample a unique ID"))
    }

    /// The indices of the first two samples for which `get_key` is equal.
    fn find_duplicate<K: Hash + Eq>(&self, get_key: impl Fn(usize) -> K + Sync) -> Option<(usize, usize)> {
        // Most lists have no duplicate. Sorted hashes prove that without the cache misses of a hash table.
        let hasher = RandomState::default();
        let indices = (0..self.len()).into_par_iter().with_min_len(1 << 12);
        let mut hashes: Vec<u64> = indices.map(|index| hasher.hash_one(get_key(index))).collect();
        hashes.par_sort_unstable();
        if hashes.array_windows().all(|[a, b]| a != b) {
            return None;
        }
        let mut index_by_key = HashMap::new();
        (0..self.len()).find_map(|index| Some((index_by_key.insert(get_key(index), index)?, index)))
    }

    /// The index in `other` of each sample of this list.
    ///
    /// Samples are joined by IID, and also by FID where the IID occurs in several families of either list.
    ///
    /// # Errors
    ///
    /// If such an IID has no FID in one of the lists.
    pub fn find_indices_in(&self, other: &Self) -> Result<Vec<Option<u32>>, Fault> {
        let has_unique_iids = || self.find_duplicate(|index| self.iids.get(index)).is_none();
        if self.iids == other.iids && (self.fids == other.fids || has_unique_iids()) {
            return Ok((0..self.len() as u32).map(Some).collect());
        }
        let by_iid = IidIndex::new(other);
        let mut ambiguous_iids = IidIndex::new(self).ambiguous_iids;
        ambiguous_iids.extend(&by_iid.ambiguous_iids);
        let mut by_fid_and_iid = HashMap::new();
        if !ambiguous_iids.is_empty() {
            let ambiguous = other.iter().zip(0..).filter(|(sample, _)| ambiguous_iids.contains(sample.iid));
            by_fid_and_iid.extend(ambiguous.map(|(sample, index)| ((sample.fid, sample.iid), index)));
        }
        let find_index = |Sample { fid, iid, .. }| {
            let first_index = by_iid.find_first(iid);
            if first_index.is_none() || !ambiguous_iids.contains(iid) {
                return Ok(first_index);
            }
            if fid.is_empty() || by_fid_and_iid.contains_key(&(&b""[..], iid)) {
                let iid = quote_text(iid);
                let problem = format!("several samples have the IID {iid}, and one list has no FID for it");
                return Err(Fault::new(problem, "Give both FID and IID, or make the IIDs unique"));
            }
            Ok(by_fid_and_iid.get(&(fid, iid)).copied())
        };
        self.iter().map(find_index).collect()
    }
}

/// An index of samples by IID. The table stores only sample indices, so that a biobank's fits in cache.
struct IidIndex<'a> {
    iids: &'a StringTable,
    hasher: RandomState,
    first_indices: HashTable<u32>,
    /// The IIDs that occur in several families.
    ambiguous_iids: HashSet<&'a [u8]>,
}

impl<'a> IidIndex<'a> {
    fn new(Samples { fids, iids, .. }: &'a Samples) -> Self {
        let hasher = RandomState::default();
        let mut first_indices = HashTable::with_capacity(iids.len());
        let mut ambiguous_iids = HashSet::default();
        let get_iid = |&index: &u32| iids.get(index as usize);
        let hash = |index: &u32| hasher.hash_one(get_iid(index));
        for index in 0..iids.len() as u32 {
            let entry = first_indices.entry(hash(&index), |other| get_iid(other) == get_iid(&index), hash);
            let first_index = *entry.or_insert(index).get();
            if first_index != index && fids.get(first_index as usize) != fids.get(index as usize) {
                ambiguous_iids.insert(get_iid(&index));
            }
        }
        Self { iids, hasher, first_indices, ambiguous_iids }
    }

    fn find_first(&self, iid: &[u8]) -> Option<u32> {
        let hash = self.hasher.hash_one(iid);
        self.first_indices.find(hash, |&index| self.iids.get(index as usize) == iid).copied()
    }
}

impl<'a> FromIterator<Sample<'a>> for Samples {
    fn from_iter<I: IntoIterator<Item = Sample<'a>>>(samples: I) -> Self {
        let mut list = Self::default();
        for sample in samples {
            list.push(sample);
        }
        list
    }
}
