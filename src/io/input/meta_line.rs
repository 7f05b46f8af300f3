//! Structured meta-information lines of a VCF header: `##kind=<key=value,key="value">` (VCF 4.3, section 1.4).

use bstr::ByteSlice;

/// One structured line. Its methods compare kinds and keys without regard to case.
#[derive(Clone, Copy)]
pub struct MetaLine<'a> {
    pub kind: &'a [u8],
    /// The text between the angle brackets.
    attributes: &'a [u8],
}

impl<'a> MetaLine<'a> {
    /// Returns `None` unless `line` starts with `##kind=<`.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let (kind, body) = line.strip_prefix(b"##")?.split_once_str("=<")?;
        Some(Self { kind, attributes: body.trim_ascii_end().trim_end_with(|end| end == '>') })
    }

    pub fn has_kind(&self, kind: &str) -> bool {
        self.kind.eq_ignore_ascii_case(kind.as_bytes())
    }

    /// Returns the first value of `key`, without its quotes. A quoted value may contain commas and `\"`.
    pub fn get(&self, key: &str) -> Option<&'a [u8]> {
        let mut is_quoted = false;
        let mut is_escaped = false;
        let pairs = self.attributes.split(|&byte| {
            is_quoted ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            byte == b',' && !is_quoted
        });
        let mut pairs = pairs.filter_map(|pair| pair.split_once_str("="));
        let (_, value) = pairs.find(|(name, _)| name.trim_ascii().eq_ignore_ascii_case(key.as_bytes()))?;
        Some(value.trim_with(|end| end == '"'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn get_ignores_delimiters_inside_quotes() {
        let line = MetaLine::parse(br#"##INFO=<ID=DP,Description="a \"b, >,IDX=9\\",IDX=3>"#).unwrap();
        assert!(line.has_kind("info"));
        assert_eq!([line.get("id"), line.get("IDX"), line.get("Type")], [Some(&b"DP"[..]), Some(b"3"), None]);
    }
}
