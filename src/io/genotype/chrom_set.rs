//! Sets of chromosomes.

use std::collections::BTreeSet;
use std::str::FromStr;

use crate::base::variant::Chrom;

/// A set of chromosomes, written as `1-22,X`. X includes its pseudo-autosomal regions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChromSet(BTreeSet<Chrom>);

impl ChromSet {
    /// Returns the chromosomes that are in either set.
    pub fn union(self, other: Self) -> Self {
        Self(&self.0 | &other.0)
    }

    /// Whether the set contains `chrom`.
    pub fn contains(&self, chrom: Chrom) -> bool {
        if chrom.is_extra_autosome() {
            return self.0.contains(&Chrom::from_number(chrom.code() as u8));
        }
        self.0.contains(&chrom) || self.0.contains(&chrom.to_sequence())
    }
}

impl FromStr for ChromSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse_number = |name: &str| u8::try_from(Chrom::parse(name.as_bytes()).code()).ok();
        let mut set = BTreeSet::new();
        for item in text.split([',', ' ']).filter(|item| !item.is_empty()) {
            match item.split_once('-').and_then(|(first, last)| parse_number(first).zip(parse_number(last))) {
                Some((first @ 1.., last)) if first <= last => {
                    set.extend((first..=last).map(Chrom::from_number))
                }
                Some(_) => return Err(format!("'{item}' is not an ascending range")),
                None => set.extend([Chrom::parse(item.as_bytes())]),
            }
        }
        if set.is_empty() { Err("no chromosome is specified".to_owned()) } else { Ok(Self(set)) }
    }
}
