//! The phenotype of a study's samples.

use crate::numeric::linalg::gather_values;

/// The phenotype of each sample of a study. Each variant holds the data that its models need.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Phenotype {
    /// A measurement per sample.
    Quantitative(Vec<f64>),
    /// 1 for a case and 0 for a control.
    Binary(Vec<f64>),
}

impl Default for Phenotype {
    fn default() -> Self {
        Self::Quantitative(Vec::new())
    }
}

impl Phenotype {
    /// Wraps `values` as `Binary` if `is_binary`, and otherwise as `Quantitative`.
    pub fn new(values: Vec<f64>, is_binary: bool) -> Self {
        if is_binary { Self::Binary(values) } else { Self::Quantitative(values) }
    }

    /// Returns the response of a regression: one value per sample.
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Quantitative(values) | Self::Binary(values) => values,
        }
    }

    /// Copies the samples at `sample_indices`.
    pub(super) fn select_samples(&self, sample_indices: &[u32]) -> Self {
        match self {
            Self::Quantitative(values) => Self::Quantitative(gather_values(values, sample_indices)),
            Self::Binary(values) => Self::Binary(gather_values(values, sample_indices)),
        }
    }
}
