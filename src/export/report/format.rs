//! Formats numbers and names for reports.

use crate::numeric::stats::{Estimate, PValue};

/// The decimal places at which `value` has `digits` significant digits.
pub fn count_decimals(value: f64, digits: usize) -> usize {
    let scientific = format!("{value:.*e}", digits - 1);
    let exponent = scientific.split_once('e').and_then(|(_, exponent)| exponent.parse().ok()).unwrap_or(0);
    (digits as i32 - 1 - exponent).max(0) as usize
}

/// Fixed notation with `decimals` decimal places, and a typographic minus sign.
pub fn format_fixed(value: f64, decimals: usize) -> String {
    format!("{:.decimals$}", value + 0.0).replace('-', "−")
}

fn is_in_fixed_range(value: f64) -> bool {
    (1e-4..1e7).contains(&value.abs())
}

/// `value` to `digits` significant digits, with an exponent only if it is very large or very small.
pub fn format_significant(value: f64, digits: usize) -> String {
    match value {
        0.0 => "0".to_owned(),
        _ if is_in_fixed_range(value) => format_fixed(value, count_decimals(value, digits)),
        _ => format!("{value:.*e}", digits - 1),
    }
}

/// Three significant digits.
pub fn format_metric(value: f64) -> String {
    format_significant(value, 3)
}

/// A value from -1 to 1 with four decimal places, so that a column aligns.
pub fn format_proportion(value: f64) -> String {
    format_fixed(value, 4)
}

/// `value` to ten significant digits without trailing zeros, for a setting or a tick label.
pub fn format_shortest(value: f64) -> String {
    let rounded: f64 = format!("{value:.9e}").parse().unwrap_or(value);
    if rounded == 0.0 || is_in_fixed_range(rounded) {
        format!("{}", rounded + 0.0)
    } else {
        format!("{rounded:e}")
    }
}

/// An integer with thousands separators.
pub fn format_count(value: impl TryInto<u64>) -> String {
    let digits = value.try_into().unwrap_or(u64::MAX).to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A count and its noun, such as `1 variant` or `2,000 variants`.
pub fn format_count_of(value: impl TryInto<u64>, noun: &str) -> String {
    let number = format_count(value);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub fn format_percent(fraction: f64) -> String {
    format!("{}%", format_metric(100.0 * fraction))
}

/// Two significant digits.
pub fn format_p(p: PValue) -> String {
    format!("{p:.2}")
}

/// A value, and in parentheses `label` and the confidence limits, all with the same decimal places.
fn format_with_interval(Estimate { value, interval }: Estimate, label: &str) -> String {
    let Some([low, high]) = interval else { return format_metric(value) };
    let scale = value.abs().max((high - low).min(1.0) / 2.0);
    let is_fixed = |x: f64| is_in_fixed_range(scale) && x.abs() < 1e7;
    let format = |x| if is_fixed(x) { format_fixed(x, count_decimals(scale, 3)) } else { format_metric(x) };
    let [value, low, high] = [value, low, high].map(format);
    format!("{value} ({label}{low} to {high})")
}

/// An estimate in a table, whose caption states the confidence level.
pub fn format_estimate(estimate: Estimate) -> String {
    format_with_interval(estimate, "")
}

/// An estimate in a sentence.
pub fn format_estimate_with_ci(estimate: Estimate) -> String {
    format_with_interval(estimate, "95% CI ")
}

/// Replaces control characters, bidirectional overrides and the code points that XML forbids.
pub fn sanitize_text(text: &str) -> String {
    let is_forbidden = |character: char| {
        character.is_control()
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    text.replace(is_forbidden, "\u{fffd}")
}

pub fn capitalize(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(characters).collect()
}

/// Elides the middle of a name that is longer than `max_length`. Similar names usually differ at the end.
pub fn truncate_name(name: &str, max_length: usize) -> String {
    let characters: Vec<char> = name.chars().collect();
    if characters.len() <= max_length {
        return name.to_owned();
    }
    let suffix_length = max_length / 3;
    let prefix = &characters[..max_length - suffix_length - 1];
    prefix.iter().chain(&['…']).chain(&characters[characters.len() - suffix_length..]).collect()
}

/// A sentence, with a leading space, saying that only `max_count` items are shown. Empty if all are.
pub fn describe_truncation(max_count: usize, total_count: usize, criterion: &str) -> String {
    if total_count <= max_count {
        return String::new();
    }
    format!(" Only {} of {} are shown: the {criterion}.", format_count(max_count), format_count(total_count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_functions_round_and_group_digits() {
        let metrics = [0.59877, 0.99996, -0.00123456, 1234.5, 3.21e-9, -0.0].map(format_metric);
        assert_eq!(metrics, ["0.599", "1.00", "−0.00123", "1234", "3.21e-9", "0"]);
        assert_eq!([0.1 + 0.2, 5e-8, -0.0, 40_000.0].map(format_shortest), ["0.3", "5e-8", "0", "40000"]);
        assert_eq!([1, 1_234_567].map(|count| format_count_of(count, "case")), ["1 case", "1,234,567 cases"]);
        assert_eq!(truncate_name("ééééé_ééééé_v2", 9), "ééééé…_v2");
    }
}
