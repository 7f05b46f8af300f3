//! A rank-revealing Cholesky factorization of a Gram matrix.

use super::vector::{add_scaled, dot};

/// The lower triangle of a square matrix: row `i` has `i + 1` entries.
pub type LowerTriangle = Vec<Vec<f64>>;

/// The factor L of a Gram matrix X'X = LL'. A collinear column of X has a pivot of 0, and 0 in every solution.
pub struct Cholesky(LowerTriangle);

fn divide_by_pivot(value: f64, pivot: f64) -> f64 {
    if pivot > 0.0 { value / pivot } else { 0.0 }
}

impl Cholesky {
    /// Factorizes a Gram matrix, reading each of `rows` up to the diagonal. A column is collinear if its residual
    /// sum of squares on the earlier columns is at most `tolerance` times its diagonal entry.
    pub fn new(rows: impl IntoIterator<Item: AsRef<[f64]>>, tolerance: f64) -> Self {
        let mut factor = Self(Vec::new());
        for products in rows {
            let mut row = factor.solve_lower(products.as_ref());
            let diagonal = products.as_ref()[row.len()];
            let residual_squares = diagonal - dot(&row, &row);
            row.push(if residual_squares > tolerance * diagonal { residual_squares.sqrt() } else { 0.0 });
            factor.0.push(row);
        }
        factor
    }

    /// Solves Lz = `products`. For `products` = X'v, z holds the coordinates of v on an orthonormal basis of X.
    pub fn solve_lower(&self, products: &[f64]) -> Vec<f64> {
        let mut solution = Vec::with_capacity(self.0.len() + 1);
        for (index, (row, product)) in self.0.iter().zip(products).enumerate() {
            solution.push(divide_by_pivot(product - dot(&row[..index], &solution), row[index]));
        }
        solution
    }

    /// Solves LL'b = `products`. For `products` = X'v, b holds the least-squares coefficients of v on X.
    pub fn solve(&self, products: &[f64]) -> Vec<f64> {
        let mut solution = self.solve_lower(products);
        for (index, row) in self.0.iter().enumerate().rev() {
            let coefficient = divide_by_pivot(solution[index], row[index]);
            solution[index] = coefficient;
            add_scaled(&mut solution[..index], -coefficient, row);
        }
        solution
    }

    /// Returns whether no column is collinear.
    pub fn has_full_rank(&self) -> bool {
        self.compute_rank() == self.0.len()
    }

    /// Counts the columns that are not collinear.
    pub fn compute_rank(&self) -> usize {
        self.0.iter().filter(|row| row.last().is_some_and(|&pivot| pivot > 0.0)).count()
    }

    /// Returns the inverse of L: the matrix by which [`Self::solve_lower`] multiplies.
    pub fn invert_lower(&self) -> LowerTriangle {
        let size = self.0.len();
        let unit_vector = |column| Vec::from_iter((0..size).map(|row| f64::from(row == column)));
        let columns = Vec::from_iter((0..size).map(|column| self.solve_lower(&unit_vector(column))));
        (0..size).map(|row| columns[..=row].iter().map(|column| column[row]).collect()).collect()
    }

    /// Returns the norm of the last column's residual on the other columns.
    pub fn get_last_pivot(&self) -> f64 {
        self.0.last().and_then(|row| row.last()).copied().unwrap_or(0.0)
    }
}
