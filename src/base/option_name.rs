//! Options in messages. The library writes `` `min_overlap` `` or `` `ambiguous=keep` ``, and each front end
//! substitutes its own syntax.

/// Replaces each option in `message` by `format(name, value)`. Text for which that is `None` is unchanged.
pub fn format_options(message: &str, format: impl Fn(&str, Option<&str>) -> Option<String>) -> String {
    let mut formatted = String::new();
    let mut remainder = message;
    while let Some((before, after)) = remainder.split_once('`') {
        formatted += before;
        let replacement = after.split_once('`').and_then(|(option, tail)| {
            let (name, value) =
                option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
            let is_identifier = name.starts_with(|first: char| first.is_ascii_lowercase())
                && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'));
            Some((format(name, value).filter(|_| is_identifier)?, tail))
        });
        let (text, tail) = replacement.unwrap_or(("`".to_owned(), after));
        formatted += &text;
        remainder = tail;
    }
    formatted + remainder
}

/// Writes each option in `message` as a command-line flag.
pub fn format_flags(message: &str) -> String {
    format_options(message, |name, value| {
        Some(format!("--{}{}", name.replace('_', "-"), value.map_or_default(|value| format!(" {value}"))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_flags_replaces_only_option_identifiers() {
        let message =
            "Lower `min_overlap`, pass `ambiguous=keep`, or run `genoscore qc` with `maf`. ` is text";
        let expected =
            "Lower --min-overlap, pass --ambiguous keep, or run `genoscore qc` with --maf. ` is text";
        assert_eq!(format_flags(message), expected);
    }
}
