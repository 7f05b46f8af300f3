//! Weighted least squares of the null model's residual on the covariates and one variant. This is the whole of a
//! linear regression, and the first step of a logistic one.
//!
//! The Gram matrix of the covariates is computed once. A variant with missing calls subtracts the contribution of
//! those samples, so that the cost is proportional to the missing calls and not to the samples.

use bytemuck::Zeroable;

use super::{AssociationFailure, StudyVariant};
use crate::SimdLevel;
use crate::numeric::kernel::regression::float_chunk::{FloatChunk, LaneSums, add_gram, project_variants};
use crate::numeric::kernel::{CHUNK_SAMPLES, count_chunks};
use crate::numeric::linalg::tolerance::PREDICTOR_SQUARES;
use crate::numeric::linalg::{Cholesky, DenseMatrix, LowerTriangle, dot};

/// Returns the kernels' layout of `matrix`: the first chunk of every column, then the second, and so on.
pub fn interleave_columns(matrix: &DenseMatrix) -> Vec<FloatChunk> {
    let mut chunks = vec![FloatChunk::zeroed(); count_chunks(matrix.row_count()) * matrix.column_count()];
    for (index, column) in matrix.iter_columns().enumerate() {
        let column_chunks = chunks[index..].iter_mut().step_by(matrix.column_count());
        for (chunk, values) in column_chunks.zip(column.chunks(CHUNK_SAMPLES)) {
            chunk.0[..values.len()].copy_from_slice(values);
        }
    }
    chunks
}

pub struct LeastSquares {
    level: SimdLevel,
    /// The number of covariates, plus one for the residual.
    column_count: usize,
    /// The covariates and the residual times the weights, interleaved for products with variants.
    columns: Vec<FloatChunk>,
    weights: Vec<FloatChunk>,
    /// The covariates and the residual times the square roots of the weights, in row-major order.
    weighted_rows: Vec<f64>,
    /// The Gram matrix of `weighted_rows`.
    gram: LowerTriangle,
}

/// The regression on one variant.
pub struct VariantFit {
    pub missing_indices: Vec<u32>,
    /// The Gram matrix of the covariates and the residual, over the samples with a call.
    pub gram: LowerTriangle,
    /// The Cholesky factor of the covariates' block of `gram`.
    pub factor: Cholesky,
    /// The variant's products with the covariates, then with the residual and with itself.
    pub products: Vec<f64>,
    /// The sum of squares of the variant's residual on the covariates.
    pub variant_squares: f64,
    pub beta: f64,
    /// The residual sum of squares of the model with the variant.
    pub residual_squares: f64,
}

impl LeastSquares {
    pub fn new(
        covariates: &DenseMatrix,
        weights: &[f64],
        weighted_residuals: &[f64],
        level: SimdLevel,
    ) -> Self {
        let apply_weights = |column: &[f64]| Vec::from_iter(column.iter().zip(weights).map(|(x, w)| x * w));
        let columns: DenseMatrix =
            covariates.iter_columns().map(apply_weights).chain([weighted_residuals.to_vec()]).collect();
        let get_weighted_row = |(sample, weight): (usize, &f64)| {
            let sqrt_weight = weight.sqrt().max(1e-100);
            columns.iter_columns().map(move |column| column[sample] / sqrt_weight)
        };
        let mut model = Self {
            level,
            column_count: columns.column_count(),
            weighted_rows: weights.iter().enumerate().flat_map(get_weighted_row).collect(),
            columns: interleave_columns(&columns),
            weights: interleave_columns(&DenseMatrix::from_iter([weights])),
            gram: Vec::new(),
        };
        model.gram = model.compute_gram(&Vec::from_iter(0..weights.len() as u32), &mut Vec::new());
        model
    }

    /// Returns the null model's residual sum of squares over all samples.
    pub fn get_total_squares(&self) -> f64 {
        self.gram[self.column_count - 1][self.column_count - 1]
    }

    /// Returns the Gram matrix of the rows at `sample_indices`. `chunks` is scratch space.
    fn compute_gram(&self, sample_indices: &[u32], chunks: &mut Vec<FloatChunk>) -> LowerTriangle {
        let mut sums = vec![LaneSums::default(); self.column_count * self.column_count];
        chunks.resize(self.column_count, FloatChunk::zeroed());
        for samples in sample_indices.chunks(CHUNK_SAMPLES) {
            for (offset, &sample) in samples.iter().enumerate() {
                let values = &self.weighted_rows[sample as usize * self.column_count..];
                for (chunk, &value) in chunks.iter_mut().zip(values) {
                    chunk.0[offset] = value;
                }
            }
            for chunk in chunks.iter_mut() {
                chunk.0[samples.len()..samples.len().next_multiple_of(8)].fill(0.0);
            }
            add_gram(self.level, chunks, samples.len(), &mut sums);
        }
        let rows = sums.chunks(self.column_count).enumerate();
        rows.map(|(index, row)| row[..=index].iter().map(LaneSums::sum).collect()).collect()
    }

    pub fn fit_batch(&self, variants: &[&StudyVariant]) -> Vec<Result<VariantFit, AssociationFailure>> {
        let predictors: Vec<_> = variants.iter().map(|variant| variant.as_predictor()).collect();
        let mut sums = vec![LaneSums::default(); (self.column_count + 1) * variants.len()];
        project_variants(self.level, &predictors, &self.columns, &self.weights, &mut sums);
        let mut chunks = Vec::new();
        let fit_variant = |index: usize| {
            let products = sums[index..].iter().step_by(variants.len()).map(LaneSums::sum).collect();
            self.fit_variant(variants[index], products, &mut chunks)
        };
        (0..variants.len()).map(fit_variant).collect()
    }

    fn fit_variant(
        &self,
        variant: &StudyVariant,
        products: Vec<f64>,
        chunks: &mut Vec<FloatChunk>,
    ) -> Result<VariantFit, AssociationFailure> {
        if variant.summary.called_count as usize <= self.column_count {
            return Err(AssociationFailure::TooFewCalls);
        }
        let missing_indices = variant.find_missing_indices();
        let gram = if missing_indices.is_empty() {
            self.gram.clone()
        } else {
            let mut gram = self.compute_gram(&missing_indices, chunks);
            for (sum, total) in gram.iter_mut().flatten().zip(self.gram.iter().flatten()) {
                *sum = total - *sum;
            }
            gram
        };
        let last = self.column_count - 1;
        let factor = Cholesky::new(&gram[..last], PREDICTOR_SQUARES);
        // The coordinates of the variant and of the residual on the orthonormalized covariates.
        let x = factor.solve_lower(&products);
        let y = factor.solve_lower(&gram[last]);
        let variant_squares = products[last + 1] - dot(&x, &x);
        if variant_squares <= PREDICTOR_SQUARES * products[last + 1] {
            return Err(AssociationFailure::Collinear);
        }
        let cross_product = products[last] - dot(&x, &y);
        let beta = cross_product / variant_squares;
        let residual_squares = gram[last][last] - dot(&y, &y) - beta * cross_product;
        Ok(VariantFit { missing_indices, gram, factor, products, variant_squares, beta, residual_squares })
    }
}
