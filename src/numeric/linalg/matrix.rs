//! A dense column-major matrix.

use super::vector::gather_values;

/// A dense matrix of `f64` in one allocation, column by column. Rows are usually samples.
///
/// It can be collected from columns of equal length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DenseMatrix {
    row_count: usize,
    column_count: usize,
    values: Vec<f64>,
}

impl DenseMatrix {
    /// Returns the number of rows, which is 0 if there are no columns.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Returns the number of columns.
    pub fn column_count(&self) -> usize {
        self.column_count
    }

    /// Returns the column at `index`.
    ///
    /// # Panics
    /// If `index` is not below [`Self::column_count`].
    pub fn get_column(&self, index: usize) -> &[f64] {
        assert!(index < self.column_count, "column {index} of {}", self.column_count);
        &self.values[index * self.row_count..][..self.row_count]
    }

    /// Iterates over the columns, in order.
    pub fn iter_columns(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        (0..self.column_count).map(|index| self.get_column(index))
    }

    /// Appends a column. The first one sets the number of rows.
    ///
    /// # Panics
    /// If `column` differs in length from the earlier columns.
    pub fn push_column(&mut self, column: &[f64]) {
        if self.column_count == 0 {
            self.row_count = column.len();
        }
        assert_eq!(column.len(), self.row_count, "length of column {}", self.column_count);
        self.values.extend_from_slice(column);
        self.column_count += 1;
    }

    /// Allocates `column_count` more columns, so that appending them copies no earlier column.
    pub(super) fn reserve_columns(&mut self, column_count: usize) {
        self.values.reserve(self.row_count * column_count);
    }

    /// Copies the rows at `row_indices`, in that order.
    pub(crate) fn gather_rows(&self, row_indices: &[u32]) -> Self {
        self.iter_columns().map(|column| gather_values(column, row_indices)).collect()
    }
}

impl<Column: AsRef<[f64]>> FromIterator<Column> for DenseMatrix {
    fn from_iter<Columns: IntoIterator<Item = Column>>(columns: Columns) -> Self {
        let mut columns = columns.into_iter();
        let mut matrix = Self::default();
        while let Some(column) = columns.next() {
            matrix.push_column(column.as_ref());
            matrix.reserve_columns(columns.size_hint().0);
        }
        matrix
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gather_rows_keeps_the_columns_even_without_rows() {
        let matrix = DenseMatrix::from_iter([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
        assert!(matrix.gather_rows(&[2, 0]).iter_columns().eq([[3.0, 1.0], [6.0, 4.0]]));
        let empty = matrix.gather_rows(&[]);
        assert_eq!((empty.row_count(), empty.iter_columns().count()), (0, 2));
    }
}
