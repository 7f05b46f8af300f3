//! Escaping against formula injection, for tables that are opened in a spreadsheet.
//!
//! A field that starts with `=`, `+`, `-` or `@`, after any apostrophes and spaces, is written with one more
//! apostrophe and read with one fewer. A single sign and a number are not formulas, and are not escaped.

/// Whether `text` must be written with a leading apostrophe.
#[inline]
pub fn needs_apostrophe(text: &[u8]) -> bool {
    if !matches!(text, [b'=' | b'+' | b'-' | b'@' | b'\'' | b' ', _, ..]) {
        return false;
    }
    let trimmed = &text[text.iter().take_while(|byte| b"' ".contains(byte)).count()..];
    matches!(trimmed, [b'=' | b'+' | b'-' | b'@', _, ..]) && fast_float2::parse::<f64, _>(trimmed).is_err()
}

/// Returns `field` without the apostrophe that escapes it, if it has one.
#[inline]
pub fn strip_apostrophe(field: &[u8]) -> &[u8] {
    field.strip_prefix(b"'").filter(|text| needs_apostrophe(text)).unwrap_or(field)
}
