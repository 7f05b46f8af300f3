//! Operations on vectors. Sums have a fixed order that the compiler can vectorize.

const LANE_COUNT: usize = 8;

/// Returns the inner product of two vectors of equal length.
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    assert_eq!(left.len(), right.len());
    let (left, left_remainder) = left.as_chunks::<LANE_COUNT>();
    let (right, right_remainder) = right.as_chunks::<LANE_COUNT>();
    let mut sums = [0.0; LANE_COUNT];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANE_COUNT {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum::<f64>() + left_remainder.iter().zip(right_remainder).map(|(a, b)| a * b).sum::<f64>()
}

/// Adds `factor` times `column` to `sums`, up to the shorter length.
pub fn add_scaled(sums: &mut [f64], factor: f64, column: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(column) {
        *sum += factor * value;
    }
}

/// Returns the sum of `columns`, each of `row_count` values, weighted by `coefficients`.
pub fn combine_columns<'a>(
    columns: impl IntoIterator<Item = &'a [f64]>,
    coefficients: &[f64],
    row_count: usize,
) -> Vec<f64> {
    let mut sums = vec![0.0; row_count];
    for (column, &coefficient) in columns.into_iter().zip(coefficients) {
        add_scaled(&mut sums, coefficient, column);
    }
    sums
}

/// Copies the elements of `values` at `indices`, in that order.
pub fn gather_values<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    indices.iter().map(|&index| values[index as usize]).collect()
}

/// Returns the largest absolute value. It is at least `f64::MIN_POSITIVE`, so that it can be a divisor.
pub fn find_max_magnitude(values: &[f64]) -> f64 {
    values.iter().fold(f64::MIN_POSITIVE, |max, value| value.abs().max(max))
}

/// Returns the mean, and the variance with divisor n - 1, or `None` for fewer than two values.
pub fn compute_mean_and_variance(values: impl Iterator<Item = f64> + Clone) -> Option<(f64, f64)> {
    // Subtracting the first value gives equal values a variance of exactly 0.
    let origin = values.clone().next()?;
    let (count, sum) = values.clone().fold((0.0, 0.0), |(count, sum), x| (count + 1.0, sum + (x - origin)));
    let mean = origin + sum / count;
    (count > 1.0).then(|| (mean, values.map(|x| (x - mean) * (x - mean)).sum::<f64>() / (count - 1.0)))
}

/// A vector as a unit vector and a Euclidean norm.
#[derive(Clone, Debug)]
pub struct NormalizedVector {
    /// The unit vector, or zeros if `norm` is 0.
    pub direction: Vec<f64>,
    pub norm: f64,
}

impl NormalizedVector {
    pub fn new(mut values: Vec<f64>) -> Self {
        let norm = dot(&values, &values).sqrt();
        let inverse = if norm > 0.0 { 1.0 / norm } else { 0.0 };
        for value in &mut values {
            *value *= inverse;
        }
        Self { direction: values, norm }
    }

    /// Normalizes the deviations of `values` from their mean. Returns `None` if they are only rounding error.
    pub fn from_deviations(values: &[f64]) -> Option<Self> {
        const ROUNDING_ERROR: f64 = 4.0 * f64::EPSILON;
        // Scaling first prevents overflow and underflow of the squares.
        let scale = find_max_magnitude(values);
        let origin = values.first()? / scale;
        let mut deviations: Vec<f64> = values.iter().map(|value| value / scale - origin).collect();
        let mean = deviations.iter().sum::<f64>() / values.len() as f64;
        for deviation in &mut deviations {
            *deviation -= mean;
        }
        let Self { direction, norm } = Self::new(deviations);
        let is_variable = norm > ROUNDING_ERROR * (values.len() as f64).sqrt();
        is_variable.then_some(Self { direction, norm: norm * scale })
    }
}
