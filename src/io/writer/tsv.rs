//! Tab-separated text.

use bstr::ByteSlice;

use crate::base::formula::needs_apostrophe;

/// Tab-separated rows in memory, without declared columns.
#[derive(Clone, Debug, Default)]
pub struct TsvBuffer {
    bytes: Vec<u8>,
    is_row_open: bool,
}

/// A value that can be written as a TSV field.
pub trait TsvField {
    /// Appends the value's text to `output`.
    fn write(self, output: &mut Vec<u8>);
}

impl TsvBuffer {
    /// Appends a field to the current row.
    #[inline]
    pub fn push(&mut self, value: impl TsvField) -> &mut Self {
        value.write(self.start_field());
        self
    }

    /// Writes the separator, and returns the bytes to which the caller appends the field.
    #[inline]
    pub(super) fn start_field(&mut self) -> &mut Vec<u8> {
        if std::mem::replace(&mut self.is_row_open, true) {
            self.bytes.push(b'\t');
        }
        &mut self.bytes
    }

    /// Ends the current row. A row without fields is omitted.
    #[inline]
    pub fn end_row(&mut self) -> &mut Self {
        if std::mem::take(&mut self.is_row_open) {
            self.bytes.push(b'\n');
        }
        self
    }

    /// The text written so far.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

/// Text is quoted if it contains a tab, a line break or a quote, and escaped if a spreadsheet would run it.
impl TsvField for &[u8] {
    #[inline]
    fn write(self, output: &mut Vec<u8>) {
        let apostrophe: &[u8] = if needs_apostrophe(self) { b"'" } else { b"" };
        if self.iter().any(|byte| matches!(byte, b'\t' | b'\n' | b'\r' | b'"')) {
            output.extend([b"\"", apostrophe, &self.replace("\"", "\"\"")[..], b"\""].concat());
        } else {
            output.extend(apostrophe.first());
            output.extend_from_slice(self);
        }
    }
}

impl TsvField for &str {
    fn write(self, output: &mut Vec<u8>) {
        TsvField::write(self.as_bytes(), output);
    }
}

impl TsvField for String {
    fn write(self, output: &mut Vec<u8>) {
        TsvField::write(self.as_bytes(), output);
    }
}

/// The shortest text that parses to the same number, or `NA` if it is not finite.
impl TsvField for f64 {
    #[inline]
    fn write(self, output: &mut Vec<u8>) {
        let mut buffer = zmij::Buffer::new();
        let text = if self.is_finite() { buffer.format_finite(self + 0.0) } else { "NA" };
        output.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    }
}

impl<T: TsvField> TsvField for Option<T> {
    fn write(self, output: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(output),
            None => output.extend_from_slice(b"NA"),
        }
    }
}

macro_rules! impl_integer_fields {
    ($($integer:ty),*) => {$(
        impl TsvField for $integer {
            #[inline]
            fn write(self, output: &mut Vec<u8>) {
                output.extend_from_slice(itoa::Buffer::new().format(self).as_bytes());
            }
        }
    )*};
}
impl_integer_fields!(u32, u64, usize, i64);
