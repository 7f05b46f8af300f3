//! Adds sparse rows to scores, in time proportional to the number of carriers.
//!
//! ```text
//! offset += table[common code]
//! for each sample s with another code:  sums[s] += table[code of s] - table[common code]
//! ```
//!
//! The tables and the wrapping additions are those of the dense kernels, so the results are identical.

use fearless_simd::{dispatch, prelude::*, u32x16};

use super::by_sample;
use super::by_score::{self, CodeLines};
use crate::base::simd_level::SimdLevel;
use crate::numeric::kernel::{AccumulatorLine, Carrier, CodeTable};

/// Adds `carriers` to one score's `sums`, which are in the order of [`by_sample::get_sum_index`].
pub fn add_by_sample(carriers: &[Carrier], common_code: u8, table: CodeTable, sums: &mut [AccumulatorLine]) {
    let sums: &mut [u32] = bytemuck::cast_slice_mut(sums);
    let differences = table.map(|entry| entry.wrapping_sub(table[usize::from(common_code)]));
    for carrier in carriers {
        let sum = &mut sums[by_sample::get_sum_index(carrier.sample())];
        *sum = sum.wrapping_add(differences[usize::from(carrier.code())]);
    }
}

/// Adds the ascending `carriers` to sixteen scores' `sums`, which cover the samples from `first_sample` on,
/// in the order of [`by_score::get_sum_index`].
pub fn add_by_score(
    level: SimdLevel,
    carriers: &[Carrier],
    common_code: u8,
    lines: &CodeLines,
    first_sample: usize,
    sums: &mut [AccumulatorLine],
) {
    let [start, end] = [first_sample, first_sample + sums.len()]
        .map(|boundary| carriers.partition_point(|carrier| carrier.sample() < boundary));
    dispatch!(level.simd, simd => {
        let common_line = u32x16::load_array_ref(simd, &lines[usize::from(common_code)].0);
        for carrier in &carriers[start..end] {
            let sum = &mut sums[by_score::get_sum_index(carrier.sample() - first_sample)].0;
            let carrier_line = u32x16::load_array_ref(simd, &lines[usize::from(carrier.code())].0);
            (u32x16::load_array_ref(simd, sum) + carrier_line - common_line).store_array(sum);
        }
    });
}
