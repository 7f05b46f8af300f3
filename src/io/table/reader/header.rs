//! Finds columns by name or number.
//!
//! A key is a column name in lowercase without punctuation, so `#P-value` and `p_value` have the key `pvalue`. A `keys`
//! parameter is a space-separated list in order of preference, in which a final `*` matches any suffix.

use crate::Fault;
use crate::base::error::join_names;

/// The column names of a table.
#[derive(Clone, Debug, Default)]
pub struct Header {
    names: Vec<String>,
    keys: Vec<String>,
}

fn to_key(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_match(key: &str, pattern: &str) -> bool {
    pattern.strip_suffix('*').map_or(key == pattern, |prefix| key.starts_with(prefix))
}

impl Header {
    pub fn new(fields: &[impl AsRef<[u8]>]) -> Self {
        let names =
            Vec::from_iter(fields.iter().map(|name| String::from_utf8_lossy(name.as_ref()).into_owned()));
        Self { keys: names.iter().map(|name| to_key(name)).collect(), names }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Whether the line starts with `#`.
    pub fn is_comment(&self) -> bool {
        self.names.first().is_some_and(|name| name.starts_with('#'))
    }

    /// The name of `column` without a leading `#`, or `column N` if it has none.
    pub fn get_name(&self, column: usize) -> String {
        match self.names.get(column).map(|name| name.trim_start_matches('#')) {
            Some(name) if !name.is_empty() => name.to_owned(),
            _ => format!("column {}", column + 1),
        }
    }

    pub fn get_key(&self, column: usize) -> &str {
        self.keys.get(column).map_or("", String::as_str)
    }

    /// The first column with the most preferred of `keys` that is present.
    pub fn find_column(&self, keys: &str) -> Option<usize> {
        keys.split_whitespace().find_map(|pattern| self.keys.iter().position(|key| is_match(key, pattern)))
    }

    /// All columns with one of `keys`, ascending.
    pub fn find_columns(&self, keys: &str) -> Vec<usize> {
        (0..self.len()).filter(|&column| self.has_key(column, keys)).collect()
    }

    pub fn has_column(&self, keys: &str) -> bool {
        self.find_column(keys).is_some()
    }

    pub fn has_any_column(&self, key_lists: &[&str]) -> bool {
        key_lists.iter().any(|keys| self.has_column(keys))
    }

    pub fn has_key(&self, column: usize, keys: &str) -> bool {
        keys.split_whitespace().any(|pattern| is_match(self.get_key(column), pattern))
    }

    pub fn has_any_key(&self, column: usize, key_lists: &[&str]) -> bool {
        key_lists.iter().any(|keys| self.has_key(column, keys))
    }

    /// The column with exactly this name, or else with its key.
    pub fn find_by_name(&self, name: &str) -> Option<usize> {
        let find_by_key = || {
            let key = to_key(name);
            self.keys.iter().position(|other| !key.is_empty() && *other == key)
        };
        self.names.iter().position(|other| other == name).or_else(find_by_key)
    }

    /// Whether an option's `value` is the name, and not the number, of a column.
    pub fn has_name(&self, value: &Option<String>) -> bool {
        value.as_ref().is_some_and(|name| name.parse::<usize>().is_err() && self.find_by_name(name).is_some())
    }

    /// The column that the `value` of `option` specifies: a name, or a number from 1 to `column_count`.
    pub fn resolve_column(&self, option: &str, value: &str, column_count: usize) -> Result<usize, Fault> {
        let index = value.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
        self.find_by_name(value).or(index.filter(|&index| index < column_count)).ok_or_else(|| {
            let remedy = if self.names.is_empty() {
                format!("No header was recognized, so specify a number from 1 to {column_count}")
            } else {
                format!("The columns are: {}", self.format_names())
            };
            Fault::new(format!("there is no column '{value}' for {option}"), remedy)
        })
    }

    /// As [`Self::resolve_column`], but `value` may also be a range, `FIRST-LAST`.
    pub fn resolve_range(&self, option: &str, value: &str, column_count: usize) -> Result<Vec<usize>, Fault> {
        let resolve = |value| self.resolve_column(option, value, column_count);
        if self.find_by_name(value).is_none()
            && let Some((first, last)) = value.split_once('-')
            && let (Ok(first), Ok(last)) = (resolve(first), resolve(last))
            && first <= last
        {
            return Ok((first..=last).collect());
        }
        Ok(vec![resolve(value)?])
    }

    /// Lists the names for a message.
    pub fn format_names(&self) -> String {
        join_names((0..self.len()).map(|column| self.get_name(column)))
    }

    #[inline]
    pub(super) fn is_repeated_by(&self, fields: &[&[u8]]) -> bool {
        let first_byte = self.names.first().map(|name| name.as_bytes().first());
        first_byte == fields.first().map(|field| field.first())
            && self.names.iter().map(String::as_bytes).eq(fields.iter().copied())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolve_range_prefers_names_to_ranges_and_numbers() {
        let header = Header::new(&["#ID", "a", "b", "a-b", "1"]);
        let resolve = |value| header.resolve_range("", value, 5).ok();
        assert_eq!(["id", "a-b", "1", "3"].map(resolve), [0, 3, 4, 2].map(|column| Some(vec![column])));
        assert_eq!(["a-4", "b-a", "0", "6"].map(resolve), [Some(vec![1, 2, 3]), None, None, None]);
    }
}
