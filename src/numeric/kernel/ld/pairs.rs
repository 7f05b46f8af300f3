//! The joint genotype counts of two variants, by popcounts over bit planes.
//!
//! ```text
//! for each sample s:  table[minor dosage of x at s][minor dosage of y at s] += 1
//! ```
//!
//! One row, the anchor, is preprocessed once and compared with many others. There are three steps of
//! increasing cost, and most pairs need only the first:
//!
//! 1. The codes of a heterozygous and a missing call both have one bit set. So where the anchor is homozygous, the
//!    popcount of the two rows' XOR is 0, 1 or 2 if the other call is the same, one of those two, or opposite.
//!    This gives the sum of products with missing calls as a dosage of 1.
//! 2. Two chunks give one plane each of minor allele carriers, minor homozygotes and missing calls. The planes'
//!    intersections give the exact sum of products.
//! 3. Their intersections with the missing calls give each variant's sums over the samples called in both.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use crate::numeric::kernel::count::{GenotypeCounter, GenotypeCounts};
use crate::numeric::kernel::simd::{load_words, prefetch};
use crate::numeric::kernel::{CHUNK_BYTES, LOW_BITS, PackedChunk};

/// The index of the plane of samples with at least one minor allele.
pub const CARRIER_PLANE: usize = 0;
/// The index of the plane of samples with two minor alleles.
pub const HOMOZYGOUS_PLANE: usize = 1;
/// The index of the plane of samples with a missing call.
pub const MISSING_PLANE: usize = 2;

type ChunkPlanes = [PackedChunk; 3];

/// A row of hard calls, oriented to its minor allele.
#[derive(Clone, Copy, Debug)]
pub struct MinorAlleleRow<'a> {
    pub calls: &'a [PackedChunk],
    counted_is_minor: bool,
    /// The number of samples in each plane.
    pub plane_counts: [u32; 3],
}

impl<'a> MinorAlleleRow<'a> {
    pub fn new(calls: &'a [PackedChunk], counts: GenotypeCounts) -> Self {
        let [hom_other, het, hom_counted] = counts.by_dosage;
        let hom_minor = hom_counted.min(hom_other);
        let plane_counts = [het + hom_minor, hom_minor, counts.missing_count];
        Self { calls, counted_is_minor: hom_counted <= hom_other, plane_counts }
    }
}

/// The row that others are compared with.
#[derive(Clone, Debug, Default)]
pub struct AnchorRow {
    /// The three planes of each pair of chunks. They are zero after the last sample.
    planes: Vec<ChunkPlanes>,
    /// The row, padded with missing calls.
    calls: Vec<PackedChunk>,
    /// Both bits of each homozygous call, for either allele.
    masks: Vec<PackedChunk>,
    counted_is_minor: bool,
    /// The number of samples in each plane.
    pub plane_counts: [u32; 3],
}

impl AnchorRow {
    /// Preprocesses `row` as the anchor.
    pub fn set_row(&mut self, counter: &GenotypeCounter, row: MinorAlleleRow<'_>) {
        self.plane_counts = row.plane_counts;
        self.counted_is_minor = row.counted_is_minor;
        row.calls.clone_into(&mut self.calls);
        for (byte, sample_mask) in self.calls.last_mut().into_iter().flatten().zip(counter.last_chunk_mask) {
            *byte = (*byte & sample_mask) | (LOW_BITS as u8 & !sample_mask);
        }
        self.masks.resize(row.calls.len(), [0; CHUNK_BYTES]);
        dispatch!(counter.level.simd, simd => store_masks(simd, &self.calls, &mut self.masks));
        self.planes.resize(row.calls.len().div_ceil(2), [[0; CHUNK_BYTES]; 3]);
        dispatch!(counter.level.simd, simd => store_planes(simd, row, &counter.last_chunk_mask, &mut self.planes));
    }

    pub fn as_row(&self) -> MinorAlleleRow<'_> {
        let Self { ref calls, counted_is_minor, plane_counts, .. } = *self;
        MinorAlleleRow { calls, counted_is_minor, plane_counts }
    }

    /// The sum of the products of the two rows' minor dosages, with a missing call as a dosage of 1.
    pub fn sum_products(&self, counter: &GenotypeCounter, other: MinorAlleleRow<'_>) -> i64 {
        debug_assert_eq!(self.calls.len(), other.calls.len());
        let differences = dispatch!(counter.level.simd, simd => count_differences(simd, self, other.calls));
        let [carriers, homozygotes, missing] = self.plane_counts.map(i64::from);
        let other_counts = other.plane_counts.map(i64::from);
        let sample_count = i64::from(counter.sample_count);
        // The products of `dosage - 1`, which are 1 for equal homozygotes and -1 for opposite ones.
        let centered = sample_count - (carriers - homozygotes) - missing - differences as i64;
        let centered = if self.counted_is_minor == other.counted_is_minor { centered } else { -centered };
        centered + (carriers + homozygotes + missing) + other_counts.iter().sum::<i64>() - sample_count
    }

    /// Counts the samples that carry both minor alleles; those of them homozygous for either; and for both.
    pub fn count_carriers(&self, counter: &GenotypeCounter, other: MinorAlleleRow<'_>) -> [u32; 3] {
        dispatch!(counter.level.simd, simd => count_carriers_simd(simd, &self.planes, other))
    }

    /// Counts the missing calls of `other` in each plane of the anchor, and then the anchor's missing calls
    /// among the carriers and the homozygotes of `other`.
    pub fn count_missing(&self, counter: &GenotypeCounter, other: MinorAlleleRow<'_>) -> [u32; 5] {
        dispatch!(counter.level.simd, simd => count_missing_simd(simd, &self.planes, other))
    }
}

#[inline(always)]
fn find_homozygous_bits<S: Simd>(calls: S::u64s) -> S::u64s {
    !(calls ^ (((calls >> 1) & LOW_BITS) | ((calls << 1) & !LOW_BITS)))
}

#[simd]
fn store_masks<S: Simd>(simd: S, row: &[PackedChunk], masks: &mut [PackedChunk]) {
    for (chunk, mask) in row.iter().zip(masks) {
        for offset in (0..CHUNK_BYTES).step_by(S::u8s::LEN) {
            let bits = find_homozygous_bits::<S>(load_words(simd, chunk, offset));
            bits.to_bytes().store_slice(&mut mask[offset..offset + S::u8s::LEN]);
        }
    }
}

#[simd]
fn count_differences<S: Simd>(simd: S, anchor: &AnchorRow, other: &[PackedChunk]) -> u64 {
    let mut sum = S::u64s::splat(simd, 0);
    for ((anchor, mask), chunk) in anchor.calls.iter().zip(&anchor.masks).zip(other) {
        prefetch(simd, chunk, 16);
        for offset in (0..CHUNK_BYTES).step_by(S::u8s::LEN) {
            let calls = load_words(simd, anchor, offset);
            // AVX-512 is load-bound, and the other levels are compute-bound.
            let mask = if S::u8s::LEN == CHUNK_BYTES {
                find_homozygous_bits::<S>(calls)
            } else {
                load_words(simd, mask, offset)
            };
            sum += ((calls ^ load_words(simd, chunk, offset)) & mask).count_ones();
        }
    }
    sum.reduce_sum()
}

#[simd]
fn count_carriers_simd<S: Simd>(simd: S, anchor: &[ChunkPlanes], other: MinorAlleleRow<'_>) -> [u32; 3] {
    count_cells(
        simd,
        anchor,
        other,
        #[inline(always)]
        |[x1, x2, _], [y1, y2, _]| [x1 & y1, (x1 & y2) | (x2 & y1), x2 & y2],
    )
}

#[simd]
fn count_missing_simd<S: Simd>(simd: S, anchor: &[ChunkPlanes], other: MinorAlleleRow<'_>) -> [u32; 5] {
    count_cells(
        simd,
        anchor,
        other,
        #[inline(always)]
        |[x1, x2, x_missing], [y1, y2, y_missing]| {
            [x1 & y_missing, x2 & y_missing, x_missing & y_missing, x_missing & y1, x_missing & y2]
        },
    )
}

/// The low bits and the high bits of the calls of two chunks, each interleaved.
#[inline(always)]
fn split_bits<S: Simd>(simd: S, pair: [&PackedChunk; 2], offset: usize) -> (S::u64s, S::u64s) {
    let first = load_words(simd, pair[0], offset);
    let second = load_words(simd, pair[1], offset);
    ((first & LOW_BITS) | ((second << 1) & !LOW_BITS), ((first >> 1) & LOW_BITS) | (second & !LOW_BITS))
}

#[inline(always)]
fn compute_planes<S: Simd>(simd: S, row: MinorAlleleRow<'_>, pair: usize, offset: usize) -> [S::u64s; 3] {
    // An unpaired last chunk is paired with itself. The anchor's planes are zero there.
    let chunks = [&row.calls[2 * pair], &row.calls[(2 * pair + 1).min(row.calls.len() - 1)]];
    let (low, high) = split_bits(simd, chunks, offset);
    if row.counted_is_minor { [!low, !(low | high), low & !high] } else { [high, low & high, low & !high] }
}

#[simd]
fn store_planes<S: Simd>(
    simd: S,
    row: MinorAlleleRow<'_>,
    last_chunk_mask: &PackedChunk,
    planes: &mut [ChunkPlanes],
) {
    let get_sample_mask = |chunk: usize| match (chunk + 1).cmp(&row.calls.len()) {
        std::cmp::Ordering::Less => &[u8::MAX; CHUNK_BYTES],
        std::cmp::Ordering::Equal => last_chunk_mask,
        std::cmp::Ordering::Greater => &[0; CHUNK_BYTES],
    };
    for (pair, stored) in planes.iter_mut().enumerate() {
        for offset in (0..CHUNK_BYTES).step_by(S::u8s::LEN) {
            let (sample_mask, _) =
                split_bits(simd, [get_sample_mask(2 * pair), get_sample_mask(2 * pair + 1)], offset);
            for (stored, plane) in stored.iter_mut().zip(compute_planes(simd, row, pair, offset)) {
                (plane & sample_mask).to_bytes().store_slice(&mut stored[offset..offset + S::u8s::LEN]);
            }
        }
    }
}

#[inline(always)]
fn count_cells<S: Simd, const N: usize>(
    simd: S,
    anchor: &[ChunkPlanes],
    other: MinorAlleleRow<'_>,
    cells: impl Fn([S::u64s; 3], [S::u64s; 3]) -> [S::u64s; N],
) -> [u32; N] {
    let mut sums = [S::u64s::splat(simd, 0); N];
    for (pair, anchor) in anchor.iter().enumerate() {
        prefetch(simd, other.calls.as_ptr(), 2 * pair + 16);
        prefetch(simd, other.calls.as_ptr(), 2 * pair + 17);
        for offset in (0..CHUNK_BYTES).step_by(S::u8s::LEN) {
            let anchor_planes = [
                load_words(simd, &anchor[0], offset),
                load_words(simd, &anchor[1], offset),
                load_words(simd, &anchor[2], offset),
            ];
            let other_planes = compute_planes(simd, other, pair, offset);
            for (sum, cell) in sums.iter_mut().zip(cells(anchor_planes, other_planes)) {
                *sum += cell.count_ones();
            }
        }
    }
    let mut counts = [0; N];
    for (count, sum) in counts.iter_mut().zip(sums) {
        *count = sum.reduce_sum() as u32;
    }
    counts
}
