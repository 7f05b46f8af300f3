//! The distance within which correlations are computed.

use crate::base::variant::{Chrom, Variants};

const DEFAULT_CENTIMORGANS: f64 = 3.0;
const DEFAULT_KILOBASES: f64 = 3000.0;

/// The maximum distance of LD, on each side of a variant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    /// A physical distance.
    Kilobases(f64),
    /// A genetic distance. A chromosome without a genetic map has 1,000 kb per centimorgan.
    Centimorgans(f64),
}

/// The sequence and base-pair position of the variant at `index`, by which variants are sorted.
pub(super) fn get_sort_key(variants: &Variants, index: u32) -> (Chrom, u32) {
    let variant = variants.get(index as usize);
    (variant.chrom.to_sequence(), variant.pos)
}

struct Locus {
    chrom: Chrom,
    pos: u32,
    /// In the unit of the file's genetic map. 0 means unmapped.
    map_pos: f64,
}

fn list_loci(variants: &Variants, sorted: &[u32]) -> Vec<Locus> {
    let get_locus = |&index: &u32| {
        let (chrom, pos) = get_sort_key(variants, index);
        Locus { chrom, pos, map_pos: variants.get_centimorgans(index as usize) }
    };
    sorted.iter().map(get_locus).collect()
}

/// The centimorgans per unit of a chromosome's genetic map, or `None` if it has none. PLINK's column may also hold
/// morgans, or a copy of the base-pair positions; over 5 Mb or more, the rate per megabase identifies both.
fn infer_map_unit(loci: &[Locus]) -> Option<f64> {
    let mapped = || loci.iter().filter(|locus| locus.map_pos != 0.0);
    let first = mapped().next()?;
    let last = mapped().next_back()?;
    let map_length = last.map_pos - first.map_pos;
    let megabases = f64::from(last.pos - first.pos) / 1e6;
    match map_length / megabases {
        _ if 2 * mapped().count() < loci.len() || map_length <= 0.0 => None,
        _ if megabases < 5.0 => Some(1.0),
        ..0.05 => Some(100.0),
        ..100.0 => Some(1.0),
        _ => None,
    }
}

/// The genetic positions, where a variant that is unmapped or out of order takes that of its predecessor.
fn make_map_monotonic(loci: &[Locus]) -> Vec<f64> {
    let mut positions: Vec<f64> = loci.iter().map(|locus| locus.map_pos).collect();
    let mut previous = positions.iter().copied().find(|&position| position != 0.0).unwrap_or_default();
    for position in &mut positions {
        *position = if *position == 0.0 { previous } else { previous.max(*position) };
        previous = *position;
    }
    positions
}

impl Window {
    /// 3 cM if `variants` have a genetic map, and otherwise 3,000 kb.
    pub(super) fn default_for(variants: &Variants) -> Self {
        let mut sorted: Vec<u32> = (0..variants.len() as u32).collect();
        sorted.sort_by_key(|&index| get_sort_key(variants, index));
        let loci = list_loci(variants, &sorted);
        let has_map = loci.chunk_by(|a, b| a.chrom == b.chrom).any(|loci| infer_map_unit(loci).is_some());
        if has_map { Self::Centimorgans(DEFAULT_CENTIMORGANS) } else { Self::Kilobases(DEFAULT_KILOBASES) }
    }

    /// For each element of `sorted`, the index of the first element that is within the window.
    pub(super) fn find_starts(self, variants: &Variants, sorted: &[u32]) -> Vec<usize> {
        let mut starts = Vec::with_capacity(sorted.len());
        for loci in list_loci(variants, sorted).chunk_by(|a, b| a.chrom == b.chrom) {
            let physical = || loci.iter().map(|locus| f64::from(locus.pos)).collect();
            let (positions, max_distance): (Vec<f64>, f64) = match (self, infer_map_unit(loci)) {
                (Self::Kilobases(distance), _) => (physical(), (distance * 1e3).round()),
                (Self::Centimorgans(distance), None) => (physical(), (distance * 1e6).round()),
                (Self::Centimorgans(distance), Some(unit)) => (make_map_monotonic(loci), distance / unit),
            };
            let offset = starts.len();
            for position in &positions {
                starts.push(offset + positions.partition_point(|other| position - other > max_distance));
            }
        }
        starts
    }
}

impl std::fmt::Display for Window {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Kilobases(distance) => write!(f, "{distance} kb"),
            Self::Centimorgans(distance) => write!(f, "{distance} cM"),
        }
    }
}
