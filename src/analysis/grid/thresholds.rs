//! Lists of p-value thresholds.

use std::str::FromStr;

/// Limits each dimension of a 2D grid.
const MAX_THRESHOLDS_PER_AXIS: usize = 128;

/// Ascending p-value thresholds. A variant passes if its p-value is at most the threshold.
#[derive(Clone, Debug, PartialEq)]
pub struct Thresholds(Vec<f64>);

/// The `f64` nearest to `digits` x 10^`exponent`, which equals that of the same number typed by a user.
fn parse_decimal(digits: u64, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().expect("digits and an exponent are a number")
}

fn is_threshold(&p: &f64) -> bool {
    0.0 < p && p <= 1.0
}

/// 100 thresholds: 12 round values per decade from 1e-8 to 1, and three smaller ones.
impl Default for Thresholds {
    fn default() -> Self {
        let mantissas = [10, 12, 15, 20, 25, 30, 35, 40, 50, 60, 70, 80];
        let decade = |exponent| mantissas.map(|digits| parse_decimal(digits, exponent));
        Self::new((-9..-1).flat_map(decade).chain([1e-12, 1e-10, 1e-9, 1.0]))
    }
}

impl Thresholds {
    fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        Self(values)
    }

    /// Returns `None` unless `values` are one or more p-values in (0, 1].
    pub(super) fn from_values(values: &[f64]) -> Option<Self> {
        (!values.is_empty() && values.iter().all(is_threshold)).then(|| Self::new(values.to_vec()))
    }

    /// PRSice-2's grid: 5e-8 to 0.5 in steps of 5e-5, and its round levels up to 1.
    pub fn fine() -> Self {
        let steps = (0..10_000).map(|step| parse_decimal(5 + 5000 * step, -8));
        Self::new(steps.chain([0.001, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 1.0]))
    }

    /// The thresholds, in ascending order.
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The thresholds of a 2D model: all of a short list, or those of a long list nearest to the defaults.
    pub(super) fn thin_for_2d(&self) -> Self {
        if self.0.len() <= MAX_THRESHOLDS_PER_AXIS {
            return self.clone();
        }
        Self::new(self.find_nearest(Self::default().values()).into_iter().map(|index| self.0[index]))
    }

    /// The distinct indices of the thresholds that are nearest, by ratio, to the ascending `targets`.
    pub(crate) fn find_nearest(&self, targets: &[f64]) -> Vec<usize> {
        let nearest = |&target: &f64| {
            let distance = |index: usize| (self.0[index] / target).max(target / self.0[index]);
            (0..self.0.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
        };
        let mut indices: Vec<usize> = targets.iter().filter_map(nearest).collect();
        indices.dedup();
        indices
    }
}

impl FromStr for Thresholds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let threshold = |item: &str| {
            let message =
                || format!("'{item}' is not a p-value above 0; give a list such as 5e-8,0.01,1, or 'fine'");
            item.trim().parse().ok().filter(is_threshold).ok_or_else(message)
        };
        match text {
            "fine" => Ok(Self::fine()),
            _ => Ok(Self::new(text.split(',').map(threshold).collect::<Result<Vec<_>, _>>()?)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn default_includes_customary_thresholds() {
        let default = Thresholds::default();
        assert_eq!(default.values().len(), 100);
        for threshold in
            [5e-8, 1e-6, 5e-6, 1e-5, 5e-5, 1e-4, 5e-4, 0.001, 0.005, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 1.0]
        {
            assert!(default.values().contains(&threshold), "{threshold}");
        }
    }

    #[test]
    fn thin_for_2d_keeps_subset_of_fine_grid() {
        let fine = Thresholds::fine();
        assert_eq!((fine.values().len(), fine.values()[1]), (10_008, 5.005e-5));
        let thinned = fine.thin_for_2d();
        assert!((40..=100).contains(&thinned.values().len()));
        assert!(thinned.values().iter().all(|value| fine.values().contains(value)));
    }
}
