//! Sets of variant IDs.

use foldhash::HashSet;

use super::reader::{Row, TableInput, TableReader};
use crate::base::variant::Variant;
use crate::{Context, Result};

/// A set of variant IDs.
#[derive(Clone, Debug, Default)]
pub struct IdSet(pub(super) HashSet<Box<[u8]>>);

impl IdSet {
    /// Adds every field of a table, as PLINK does.
    pub fn read(&mut self, input: impl Into<TableInput>, context: &Context<'_>) -> Result<()> {
        self.read_table(TableReader::open(input, context.level, |_| false)?)
    }

    pub(super) fn read_table(&mut self, mut reader: TableReader) -> Result<()> {
        let add_row = |ids: &mut Vec<Box<[u8]>>, row: &Row<'_>| {
            let tokens = row.fields.iter().flat_map(|field| field.split(|&byte| byte == b' '));
            ids.extend(tokens.filter(|id| !id.is_empty()).map(Box::from));
            Ok(())
        };
        reader.read_rows(add_row, |ids, _| {
            self.0.extend(ids);
            Ok(())
        })
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|id| &**id)
    }

    pub(crate) fn get(&self, id: &[u8]) -> Option<&[u8]> {
        self.0.get(id).map(|id| &**id)
    }

    /// Adds the IDs of `variant`.
    pub fn insert(&mut self, variant: &Variant<'_>) {
        self.0.extend(variant.iter_ids().map(Box::from));
    }

    /// Whether the set has one of the IDs of `variant`.
    pub fn contains(&self, variant: &Variant<'_>) -> bool {
        variant.iter_ids().any(|id| self.0.contains(id))
    }
}
