//! The axis of a plot: its scale, bounds and ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use crate::export::report::format::{count_decimals, format_fixed, format_shortest, sanitize_text};

#[derive(Clone, Debug)]
pub struct Tick {
    pub value: f64,
    pub label: String,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub title: String,
    pub bounds: [f64; 2],
    pub ticks: Vec<Tick>,
    is_log: bool,
}

/// The minimum and maximum of `values`, ignoring NaN and magnitudes that would overflow.
fn find_extent(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let values = values.into_iter().filter(|value| value.abs() < 1e300);
    values.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([0.0, 1.0])
}

/// A label such as `0.5`, `20k` or `1M`.
fn format_with_si_suffix(value: f64) -> String {
    match value {
        1e3..1e6 => format_shortest(value / 1e3) + "k",
        1e6..1e9 => format_shortest(value / 1e6) + "M",
        _ => format_shortest(value),
    }
}

fn format_power_of_ten(exponent: i32) -> String {
    let to_superscript = |character: char| {
        character.to_digit(10).and_then(|digit| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit as usize)).unwrap_or('⁻')
    };
    if exponent == 0 {
        "1".to_owned()
    } else {
        "10".chars().chain(exponent.to_string().chars().map(to_superscript)).collect()
    }
}

impl Axis {
    /// A linear axis that spans `values` and ends on round numbers.
    pub fn linear(title: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let [mut low, mut high] = find_extent(values);
        if high - low <= 1e-8 * high.abs().max(1e-280) {
            let padding = if high.abs() > 1e-280 { high.abs() / 20.0 } else { 1.0 };
            low = if low == 0.0 { 0.0 } else { low - padding };
            high += padding;
        }
        let min_step = (high - low) / 6.0;
        let unit = libm::exp10(libm::log10(min_step).floor());
        let step =
            unit * [1.0, 2.0, 5.0].into_iter().find(|factor| unit * factor >= min_step).unwrap_or(10.0);
        let first_index = (low / step + 1e-9).floor();
        let last_index = (high / step - 1e-9).ceil();
        let is_fixed_notation = step > 9e-6 && low.abs().max(high.abs()) < 1e7;
        let decimals = is_fixed_notation.then(|| count_decimals(step, 1));
        let mut ticks = Vec::new();
        for value in (first_index as i64..=last_index as i64).map(|index| index as f64 * step) {
            let label = match decimals {
                Some(decimals) => format_fixed(value, decimals),
                None => format_shortest(value).replace('-', "−"),
            };
            ticks.push(Tick { value, label });
        }
        Self { title: title.into(), bounds: [first_index * step, last_index * step], ticks, is_log: false }
    }

    /// A linear axis for the integers from 1 to `count`.
    pub fn ordinal(title: &str, count: usize) -> Self {
        let mut axis = Self { bounds: [0.4, count as f64 + 0.6], ..Self::linear(title, [0.0, count as f64]) };
        if count <= 12 {
            axis.ticks =
                (1..=count).map(|number| Tick { value: number as f64, label: number.to_string() }).collect();
        }
        axis.ticks.retain(|tick| (1.0..=count as f64).contains(&tick.value));
        axis
    }

    /// A logarithmic axis that spans the positive `values`, extended at each end by `margin` times its
    /// length.
    pub fn log(title: impl Into<String>, values: impl IntoIterator<Item = f64>, margin: f64) -> Self {
        let [min, max] = find_extent(values.into_iter().map(libm::log10));
        let padding = if max - min < 0.1 { 0.15 } else { margin * (max - min) };
        let low = min - padding;
        let high = max + padding;
        let mantissas: &[f64] = match high - low {
            ..0.6 => &[1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0],
            length if length < 1.2 || (length < 2.7 && low > -3.0) => &[1.0, 2.0, 5.0],
            ..6.0 if low > -3.0 => &[1.0],
            _ => &[],
        };
        let exponent_stride = ((high - low) / 7.0).ceil() as i32;
        let mut ticks = Vec::new();
        for exponent in low.floor() as i32..=high.ceil() as i32 {
            let power = libm::exp10(exponent.into());
            for value in mantissas.iter().map(|mantissa| mantissa * power) {
                ticks.push(Tick { value, label: format_with_si_suffix(value) });
            }
            if mantissas.is_empty() && exponent % exponent_stride == 0 {
                ticks.push(Tick { value: power, label: format_power_of_ten(exponent) });
            }
        }
        ticks.retain(|tick| (low - 1e-9..=high + 1e-9).contains(&libm::log10(tick.value)));
        Self { title: title.into(), bounds: [low, high].map(libm::exp10), ticks, is_log: true }
    }

    /// An axis with one of `names` at each of 0, 1 and so on. As a y axis, it has the first at the top.
    pub fn categorical(names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> =
            (0..).zip(names).map(|(index, label)| Tick { value: f64::from(index), label }).collect();
        Self { title: String::new(), bounds: [ticks.len() as f64 - 0.4, -0.6], ticks, is_log: false }
    }

    /// Whether `value` has a coordinate on this scale, even one outside the bounds.
    pub fn is_plottable(&self, value: f64) -> bool {
        value.is_finite() && (!self.is_log || value > 0.0)
    }

    /// The position of `value` between the bounds, clamped to 0 to 1.
    pub fn normalize_value(&self, value: f64) -> f64 {
        let [low, high, value] =
            [self.bounds[0], self.bounds[1], value].map(|x| if self.is_log { libm::log(x) } else { x });
        ((value - low) / (high - low)).clamp(0.0, 1.0)
    }

    /// The number of characters in the longest tick label.
    pub fn get_max_label_length(&self) -> usize {
        self.ticks.iter().map(|tick| tick.label.chars().count()).max().unwrap_or(0)
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (f64::from(end - start) * self.normalize_value(*value)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        // plotters asks for light points to draw minor grid lines, which these plots omit.
        self.ticks.iter().map(|tick| tick.value).filter(|_| !hint.weight().allow_light_points()).collect()
    }

    fn range(&self) -> Range<f64> {
        self.bounds[0]..self.bounds[1]
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|tick| tick.value == *value).map_or_default(|tick| sanitize_text(&tick.label))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn join_labels(axis: Axis) -> String {
        axis.ticks.into_iter().map(|tick| tick.label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn axis_has_at_most_ten_round_ticks_for_any_values() {
        assert_eq!(join_labels(Axis::linear("", [0.0, 1.0])), "0.0 0.2 0.4 0.6 0.8 1.0");
        assert_eq!(
            join_labels(Axis::linear("", [-0.013, 0.027, f64::NAN])),
            "−0.02 −0.01 0.00 0.01 0.02 0.03"
        );
        assert_eq!(join_labels(Axis::log("", [1e-12, 1.0], 0.0)), "10⁻¹² 10⁻¹⁰ 10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 1");
        assert_eq!(join_labels(Axis::log("", [0.0, 0.4, 6.0], 0.0)), "0.5 1 2 5");
        for values in
            [&[][..], &[0.0], &[-3.0], &[1e-320], &[1e15, 1e15 + 1.0], &[-1e299, 1e299], &[f64::INFINITY]]
        {
            for axis in
                [Axis::linear("", values.iter().copied()), Axis::log("", values.iter().copied(), 0.05)]
            {
                assert!((1..=10).contains(&axis.ticks.len()) && axis.bounds[0] < axis.bounds[1], "{axis:?}");
            }
        }
    }
}
