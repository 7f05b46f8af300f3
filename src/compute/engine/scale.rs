//! Converts a batch's weights to fixed point.
//!
//! Each batch of each score uses the smallest power-of-two step at which its sums span less than 2^32. Values
//! are rounded stochastically, so errors have mean zero and are independent between variants, even if all
//! weights are equal. By Hoeffding's inequality, the total error exceeds 1e-6 x sqrt(sum of squared weights)
//! with probability below 1e-13, for any weights and any number of variants; docs/architecture.md has the
//! derivation. The random numbers depend only on the variant.

use crate::base::hash::hash_index;
use crate::numeric::kernel::score::widen::SumRange;
use crate::numeric::kernel::{CodeTable, ROUNDING_BIAS};

/// The maximum variants summed in 32 bits. The error bound above holds up to this length.
pub const MAX_BATCH_VARIANTS: usize = 256;

/// The base-2 exponent of the unit of a score's 64-bit totals, whose magnitude is at most `bound`.
pub fn compute_unit_exponent(bound: f64) -> i32 {
    (libm::frexp(bound).1 - 61).max(f64::MIN_EXP)
}

/// The fixed-point step of one score in one batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct FixedPointScale {
    steps_per_unit: f64,
    pub range: SumRange,
}

impl FixedPointScale {
    /// For sums from `min_sum` to `max_sum`, of a score whose totals are in units of 2^`unit_exponent`.
    pub fn new(min_sum: f64, max_sum: f64, unit_exponent: i32) -> Self {
        // Rounding changes a sum by less than one step per variant and one for the residuals, in either direction.
        const ROUNDING_MARGIN: i64 = MAX_BATCH_VARIANTS as i64 + 2;
        let min_step = (max_sum - min_sum) / (i64::from(u32::MAX) - 2 * ROUNDING_MARGIN - 1) as f64;
        let exponent =
            if min_step > 0.0 { libm::frexp(min_step).1.max(unit_exponent) } else { unit_exponent };
        let steps_per_unit = libm::ldexp(1.0, -exponent);
        let min = (min_sum * steps_per_unit) as i64 - ROUNDING_MARGIN;
        Self { steps_per_unit, range: SumRange { min, shift: (exponent - unit_exponent) as u32, offset: 0 } }
    }

    pub fn step_size(&self) -> f64 {
        1.0 / self.steps_per_unit
    }

    /// Rounds `values` down after adding `dither`, which leaves integer multiples of the step unchanged.
    #[inline]
    pub fn round_to_steps(&self, values: [f64; 4], dither: f64) -> CodeTable {
        values.map(|value| (value * self.steps_per_unit + (dither - 0.5) + ROUNDING_BIAS).to_bits() as u32)
    }
}

/// The pseudorandom offset in (0, 1) with which the weights of `variant` are rounded.
#[inline]
pub fn compute_dither(rounding_seed: u64, variant: u32) -> f64 {
    let bits = hash_index(rounding_seed << 32 | u64::from(variant));
    (f64::from((bits >> 45) as u32) + 0.5) / f64::from(1 << 19)
}
