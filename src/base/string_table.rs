//! Many short byte strings in one allocation.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StringTable {
    text: Vec<u8>,
    ends: Vec<usize>,
}

impl StringTable {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.text[index.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[index]]
    }

    pub fn push(&mut self, string: &[u8]) {
        self.text.extend_from_slice(string);
        self.ends.push(self.text.len());
    }

    pub fn append(&mut self, other: &Self) {
        let offset = self.text.len();
        self.text.extend_from_slice(&other.text);
        self.ends.extend(other.ends.iter().map(|end| end + offset));
    }
}
