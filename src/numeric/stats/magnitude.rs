//! The range of magnitudes that the statistics accept.

use crate::Fault;

/// A correlation multiplies two sums of squares, so fourth powers must fit an `f64`.
const MAX_MAGNITUDE: f64 = 1e60;

/// Fails if the largest magnitude in the column `name` is nonzero and outside 1e-60 to 1e60. The error includes the
/// index of that value.
pub fn check_magnitude(name: &str, values: impl Iterator<Item = f64>) -> Result<(), (usize, Fault)> {
    let select_larger = |a: (usize, f64), b: (usize, f64)| if b.1.abs() > a.1.abs() { b } else { a };
    let (index, value) = values.enumerate().fold((0, 0.0), select_larger);
    if value == 0.0 || (MAX_MAGNITUDE.recip()..=MAX_MAGNITUDE).contains(&value.abs()) {
        return Ok(());
    }
    let problem = format!("the largest value of {name} is {value:.3e}, outside 1e-60 to 1e60 in magnitude");
    Err((index, Fault::new(problem, "Rescale the column, or write NA if that value is a missing-value code")))
}
