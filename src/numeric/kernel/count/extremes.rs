//! The range of a row's dosages among controls and among cases.
//!
//! ```text
//! for each sample with a dosage:  min[its class] = min(.., dosage),  max[its class] = max(.., dosage)
//! ```
//!
//! Samples of the other class are masked to `Dosages::MISSING`. That is the largest value, so it never lowers
//! a minimum, and adding 1 wraps it to 0, so it never raises a maximum.

use fearless_simd::dispatch;

use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::Dosages;

pub struct ClassRanges {
    /// The minimum and the maximum dosage of controls, then of cases. For an empty class, min > max.
    pub ranges: [[f64; 2]; 2],
    /// The cases that have a dosage.
    pub case_count: u32,
}

/// `case_masks` is `u32::MAX` for each case and 0 for each control.
pub fn find_class_ranges(level: SimdLevel, row: Dosages<'_>, case_masks: &[u32]) -> ClassRanges {
    let (min, max_plus_one, case_count) = dispatch!(level.simd, _simd => {
        let mut min = [Dosages::MISSING; 2];
        let mut max_plus_one = [0; 2];
        let mut case_count = 0u32;
        for (&value, &mask) in row.values.iter().zip(case_masks) {
            for (class, masked) in [value | mask, value | !mask].into_iter().enumerate() {
                min[class] = min[class].min(masked);
                max_plus_one[class] = masked.wrapping_add(1).max(max_plus_one[class]);
            }
            case_count = case_count.wrapping_add(u32::from(value | !mask != Dosages::MISSING));
        }
        (min, max_plus_one, case_count)
    });
    let get_range = |class: usize| [f64::from(min[class]), f64::from(max_plus_one[class]) - 1.0];
    let ranges = [0, 1].map(|class| get_range(class).map(|value| value / f64::from(row.dosage_denominator)));
    ClassRanges { ranges, case_count }
}
