//! Converts a caller's numeric arrays to rows.
//!
//! The conversion of a number to a dosage is branch-free, so the compiler vectorizes it. In a sample-major
//! array the lanes are variants: sixteen samples are shifted into one word of calls per variant, so only a
//! sixteenth as many values are transposed.

use fearless_simd::dispatch;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::{Dosages, HET, HOM_COUNTED, HOM_OTHER, LANES, MISSING};

/// The value of a dosage of 1.
pub const DOSAGE_DENOMINATOR: u32 = 1 << 30;
/// The result of converting a number that is neither a dosage nor missing.
pub const INVALID: u32 = Dosages::MISSING - 1;

/// A numeric type that holds an allele count from 0 to 2. NaN and negative integers are missing.
pub trait DosageValue: Copy + Sync + std::fmt::Display {
    /// The dosage in units of 2^-30; `u32::MAX` if it is missing, and `u32::MAX - 1` if it is out of range.
    fn to_dosage(self) -> u32;
}

impl DosageValue for f64 {
    #[inline(always)]
    fn to_dosage(self) -> u32 {
        // Adding 2^52 leaves the rounded integer in the low bits.
        let scaled =
            (self.clamp(0.0, 2.0) * f64::from(DOSAGE_DENOMINATOR) + (1u64 << 52) as f64).to_bits() as u32;
        let sentinel = if self.is_nan() { Dosages::MISSING } else { INVALID };
        if (self - 1.0).abs() <= 1.0 + Dosages::ROUNDING_TOLERANCE { scaled } else { sentinel }
    }
}

impl DosageValue for f32 {
    #[inline(always)]
    fn to_dosage(self) -> u32 {
        f64::from(self).to_dosage()
    }
}

macro_rules! impl_for_integers {
    ($($integer:ty),*) => {$(
        impl DosageValue for $integer {
            #[inline(always)]
            fn to_dosage(self) -> u32 {
                let sentinel = if self > 2 { INVALID } else { Dosages::MISSING };
                if (0..=2).contains(&self) { self as u32 * DOSAGE_DENOMINATOR } else { sentinel }
            }
        }
    )*};
}
impl_for_integers!(u8, i8, i16, i32, i64);

/// Converts `numbers` to dosages in `out`, and returns whether none is [`INVALID`].
pub fn convert_dosages<T: DosageValue>(level: SimdLevel, numbers: &[T], out: &mut [u32]) -> bool {
    dispatch!(level.simd, _simd => {
        let mut invalid = 0;
        for (out, number) in out.iter_mut().zip(numbers) {
            *out = number.to_dosage();
            invalid |= u32::from(*out == INVALID);
        }
        invalid == 0
    })
}

/// Packs up to sixteen `samples` into one of `words` per variant. Returns false if a number is not a hard call.
pub fn pack_sample_major_calls<'a, T: DosageValue + 'a>(
    level: SimdLevel,
    samples: impl Iterator<Item = &'a [T]>,
    words: &mut [u32],
) -> bool {
    const INVALID_CODE: u32 = 4;
    const HARD_CALLS: [(u32, u8); 4] = [
        (0, HOM_OTHER),
        (DOSAGE_DENOMINATOR, HET),
        (2 * DOSAGE_DENOMINATOR, HOM_COUNTED),
        (Dosages::MISSING, MISSING),
    ];
    words.fill(0);
    dispatch!(level.simd, _simd => {
        let mut code_union = 0;
        for (sample, numbers) in (0..LANES).zip(samples) {
            for (word, number) in words.iter_mut().zip(numbers) {
                let dosage = number.to_dosage();
                let mut code = INVALID_CODE;
                for (value, call) in HARD_CALLS {
                    code = if dosage == value { call.into() } else { code };
                }
                code_union |= code;
                *word |= code << (2 * sample);
            }
        }
        code_union < INVALID_CODE
    })
}
