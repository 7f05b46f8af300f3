//! Detects numbers that encode a missing phenotype, such as 999 or UK Biobank's -1 and -3.

/// Fewer ordinary values than this do not establish a range.
const MIN_ORDINARY_COUNT: usize = 10;
/// The limit on distinct sentinels at each end of the range.
const MAX_SENTINELS: usize = 4;

/// A distinct value and its number of occurrences.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ValueCount {
    pub value: f64,
    pub count: usize,
}

/// The values that appear to be sentinels, ascending.
pub fn find_sentinels(mut values: Vec<f64>) -> Vec<ValueCount> {
    values.sort_unstable_by(f64::total_cmp);
    let runs = values.chunk_by(|a, b| a == b);
    let distinct: Vec<_> = runs.map(|run| ValueCount { value: run[0], count: run.len() }).collect();
    let mut sentinels = Vec::new();
    for low_count in 0..=MAX_SENTINELS {
        for high_count in 0..=MAX_SENTINELS {
            if low_count + high_count <= sentinels.len() || low_count + high_count + 2 > distinct.len() {
                continue;
            }
            let (low, remainder) = distinct.split_at(low_count);
            let (ordinary, high) = remainder.split_at(remainder.len() - high_count);
            let candidates = [low, high].concat();
            if are_sentinels(&candidates, ordinary, values.len()) {
                sentinels = candidates;
            }
        }
    }
    sentinels
}

fn are_sentinels(candidates: &[ValueCount], ordinary: &[ValueCount], total_count: usize) -> bool {
    let candidate_count: usize = candidates.iter().map(|candidate| candidate.count).sum();
    if total_count - candidate_count < MIN_ORDINARY_COUNT.max(candidate_count) {
        return false;
    }
    let min = ordinary[0].value;
    let max = ordinary[ordinary.len() - 1].value;
    let is_status = ordinary.iter().all(|entry| matches!(entry.value, 0.0 | 1.0 | 2.0));
    // In a trait that is otherwise never negative, -2 would occur too if -1 and -3 were measurements.
    let is_negative_code = |value| value < -2.0 || (value < 0.0 && min > 2.0);
    let has_negative_codes = min >= 0.0
        && candidates.iter().all(|candidate| candidate.value != -2.0)
        && candidates.iter().any(|candidate| candidate.count >= 3 && is_negative_code(candidate.value));
    candidates.iter().all(|&ValueCount { value, count }| {
        let relative_gap = (min - value).max(value - max) / (max - min);
        // A frequent -1 together with 0 and 1 is a level of an ordinal trait.
        let is_status_code = value >= 7.0 || value <= -3.0 || (value < 0.0 && 5 * count < total_count);
        value.fract() == 0.0
            && ((is_status && is_status_code)
                || (has_negative_codes && value < 0.0)
                || (relative_gap > 3.0 && (count > 1 || is_repdigit(value)))
                || (relative_gap > 0.5 && count > 1 && is_repdigit(value)))
    })
}

/// Whether an integer is a conventional code, such as 99, -999 or 888.
fn is_repdigit(value: f64) -> bool {
    let digits = value.abs().to_string();
    digits.len() > 1 && ['7', '8', '9'].iter().any(|&digit| digits.chars().all(|other| other == digit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn find_sentinels_ignores_counts_and_ordinal_traits() {
        for counts in [
            &[(0.0, 900), (1.0, 80), (2.0, 15), (3.0, 4), (8.0, 1)][..],
            &[(-1.0, 300), (0.0, 400), (1.0, 300)],
            &[(-1.0, 100), (1.0, 900)],
            &[(-2.0, 5), (-1.0, 50), (0.0, 200), (1.0, 400), (2.0, 200), (3.0, 50)],
        ] {
            let values = counts.iter().flat_map(|&(value, count)| std::iter::repeat_n(value, count));
            assert_eq!(find_sentinels(values.collect()), [], "{counts:?}");
        }
    }
}
