//! Samples sorted by score. One sort serves the AUC, the ROC curve, the quantiles and the tails.

#[derive(Clone, Copy)]
pub struct RankedSample {
    pub score: f64,
    pub y: f64,
    /// The sample's index before sorting.
    pub index: u32,
}

/// The samples from the lowest score to the highest.
pub struct Ranking(pub Vec<RankedSample>);

impl Ranking {
    pub fn new(score: &[f64], y: &[f64]) -> Self {
        // Integer keys that sort as the scores do. Adding 0 turns -0 into 0.
        let to_key = |score: &f64| {
            let bits = (score + 0.0).to_bits();
            if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
        };
        let mut keys: Vec<(u64, u32)> = score.iter().map(to_key).zip(0..).collect();
        keys.sort_unstable_by_key(|&(key, _)| key);
        let get_sample = |index| RankedSample { score: score[index as usize], y: y[index as usize], index };
        Self(keys.iter().map(|&(_, index)| get_sample(index)).collect())
    }

    /// Iterates over the runs of equal scores.
    pub fn iter_ties(&self) -> impl DoubleEndedIterator<Item = &[RankedSample]> {
        self.0.chunk_by(|a, b| a.score == b.score)
    }
}

/// The numbers of cases and of controls, or their weights in a theoretical distribution.
#[derive(Clone, Copy, Default)]
pub struct ClassCounts {
    pub cases: f64,
    pub controls: f64,
}

impl ClassCounts {
    pub fn from_samples(samples: &[RankedSample]) -> Self {
        let cases: f64 = samples.iter().map(|sample| sample.y).sum();
        Self { cases, controls: samples.len() as f64 - cases }
    }
}
