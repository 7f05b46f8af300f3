//! Converts rows between hard calls and dosages.
//!
//! Sixteen samples are one 32-bit word of calls, or one vector of dosages. To unpack, each lane shifts the
//! word by a different amount. To pack, a call's two bits are stored in the two halves of its lane, so that
//! the bit mask of a 16-bit comparison is the word.

use fearless_simd::{dispatch, prelude::*, u16x32, u32x16};
use fearless_simd_macros::simd;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::simd::split_padded;
use crate::numeric::kernel::{
    Dosages, HET, HOM_OTHER, LANES, MISSING, OwnedRow, PackedChunk, ResidualBuilder, Residuals, count_chunks,
};

impl OwnedRow {
    /// Converts dosages to hard calls if all are integers, because every kernel is faster on hard calls.
    pub fn pack_if_integer(&mut self, level: SimdLevel) {
        self.pack_dosages(level, true);
    }

    /// Converts dosages to hard calls as PLINK does: a dosage more than 0.1 from an integer becomes missing.
    pub fn convert_to_hard_calls(&mut self, level: SimdLevel) {
        self.pack_dosages(level, false);
    }

    fn pack_dosages(&mut self, level: SimdLevel, is_exact: bool) {
        if self.dosage_denominator > 0 {
            self.calls.resize(count_chunks(self.dosages.len()), [0; _]);
            let row = Dosages { values: &self.dosages, dosage_denominator: self.dosage_denominator };
            let tolerance = if is_exact { 0 } else { row.dosage_denominator / 10 };
            let is_acceptable = |_, uncalled: u16| !is_exact || uncalled == 0;
            if dispatch!(level.simd, simd => pack_calls(simd, row, tolerance, &mut self.calls, is_acceptable))
            {
                self.dosage_denominator = 0;
            }
        }
    }

    /// Converts dosages to hard calls and `residuals`, unless too many are not integers.
    pub fn split_dosages(
        &mut self,
        level: SimdLevel,
        builder: &mut ResidualBuilder,
        residuals: &mut Residuals,
    ) {
        let row = Dosages { values: &self.dosages, dosage_denominator: self.dosage_denominator };
        if row.dosage_denominator > 0 && split_row(level, row, builder, &mut self.calls, residuals) {
            self.dosage_denominator = 0;
        }
    }

    /// As [`Self::split_dosages`], from a borrowed `row`. Returns whether this row now holds its hard calls.
    pub fn split_from(
        &mut self,
        level: SimdLevel,
        row: Dosages<'_>,
        builder: &mut ResidualBuilder,
        residuals: &mut Residuals,
    ) -> bool {
        self.dosage_denominator = 0;
        split_row(level, row, builder, &mut self.calls, residuals)
    }

    /// Converts hard calls to dosages with `denominator`, and returns the row's dosages.
    pub fn convert_to_dosages(
        &mut self,
        level: SimdLevel,
        sample_count: usize,
        denominator: u32,
    ) -> &mut [u32] {
        if self.dosage_denominator == 0 {
            self.dosage_denominator = denominator;
            self.dosages.resize(sample_count, 0);
            unpack_calls(level, &self.calls, denominator, &mut self.dosages);
        }
        &mut self.dosages
    }
}

fn split_row(
    level: SimdLevel,
    row: Dosages<'_>,
    builder: &mut ResidualBuilder,
    calls: &mut Vec<PackedChunk>,
    residuals: &mut Residuals,
) -> bool {
    /// The lines after which a row with hardly any integers is rejected.
    const PROBE_LINES: usize = 64;
    let sample_count = row.values.len();
    calls.resize(count_chunks(sample_count), [0; _]);
    let flags = builder.reset_flags(sample_count).as_chunks_mut().0;
    let mut entry_count = 0;
    let record_flags = |line: usize, uncalled: u16| {
        flags[line] = uncalled.to_le_bytes();
        entry_count += uncalled.count_ones() as usize;
        line != PROBE_LINES || 4 * entry_count < 3 * PROBE_LINES * LANES
    };
    let is_sparse = dispatch!(level.simd, simd => pack_calls(simd, row, 0, calls, record_flags))
        && ResidualBuilder::is_sparse(entry_count, sample_count);
    if is_sparse && entry_count > 0 {
        builder.build_from_row(level, row, entry_count, calls, residuals);
    }
    is_sparse
}

/// Packs each dosage within `tolerance` of an integer as that call, and any other as missing. `on_line` receives
/// each line's index and the mask of its dosages that are not missing but become so. If it returns `false`, so
/// does this function.
#[inline(always)]
fn pack_calls<S: Simd>(
    simd: S,
    row: Dosages<'_>,
    tolerance: u32,
    calls: &mut [PackedChunk],
    mut on_line: impl FnMut(usize, u16) -> bool,
) -> bool {
    let (lines, last) = split_padded::<_, LANES>(row.values, 0);
    let words = calls.as_flattened_mut().as_chunks_mut().0;
    for (index, (line, word)) in lines.iter().chain([&last]).zip(words).enumerate() {
        let values = u32x16::load_array_ref(simd, line);
        let is_zero = values.simd_le(tolerance);
        let is_one = (values - (row.dosage_denominator - tolerance)).simd_le(2 * tolerance);
        let is_two = (values - (2 * row.dosage_denominator - tolerance)).simd_le(tolerance);
        let is_representable = is_zero | is_one | is_two | values.simd_eq(Dosages::MISSING);
        if !on_line(index, !is_representable.to_bitmask() as u16) {
            return false;
        }
        let zero = u32x16::splat(simd, 0);
        let low_clear = (is_one | is_two).select(u32x16::splat(simd, 1), zero);
        let high_clear = (is_zero | is_one).select(zero, u32x16::splat(simd, 1 << 16));
        let halves: u16x32<S> = (low_clear | high_clear).bitcast();
        *word = (halves.simd_eq(0).to_bitmask() as u32).to_le_bytes();
    }
    true
}

/// Fills `values` with the first `calls`, as dosages with `denominator`.
pub fn unpack_calls(level: SimdLevel, calls: &[PackedChunk], denominator: u32, values: &mut [u32]) {
    let (words, _) = calls.as_flattened().as_chunks();
    dispatch!(level.simd, simd => unpack_calls_simd(simd, words, denominator, values));
}

#[simd]
fn unpack_calls_simd<S: Simd>(simd: S, words: &[[u8; 4]], denominator: u32, values: &mut [u32]) {
    let (lines, remainder) = values.as_chunks_mut::<LANES>();
    let mut last = [0; LANES];
    let shifts = u32x16::from_fn(simd, |lane| 2 * lane as u32);
    for (line, word) in lines.iter_mut().chain([&mut last]).zip(words) {
        let codes = (u32x16::splat(simd, u32::from_le_bytes(*word)) >> shifts) & 3;
        let mut values = u32x16::splat(simd, 2 * denominator);
        for (code, value) in [(HOM_OTHER, 0), (HET, denominator), (MISSING, Dosages::MISSING)] {
            values = codes.simd_eq(u32::from(code)).select(u32x16::splat(simd, value), values);
        }
        values.store_array(line);
    }
    remainder.copy_from_slice(&last[..remainder.len()]);
}
