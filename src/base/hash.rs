//! A hash that is the same on every machine and in every release.

/// The finalizer of SplitMix64. Rounding, folds and stored digests depend on it, so it must not change.
#[inline]
pub fn mix_bits(state: u64) -> u64 {
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}

/// The output of SplitMix64 at `index`, from a seed of 0.
#[inline]
pub fn hash_index(index: u64) -> u64 {
    mix_bits(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}
