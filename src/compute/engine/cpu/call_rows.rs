//! The rows of a batch that are summed in fixed point, in the forms that the kernels take.

use std::ops::Range;

use crate::numeric::kernel::{Carrier, PackedChunk, Residuals};

/// A row that differs from one code in few samples.
pub struct SparseRow {
    /// The variant's index in its batch.
    pub index: usize,
    pub common_code: u8,
    /// A range of [`CallRows::carriers`].
    pub carriers: Range<usize>,
}

/// Each dense row and each list of residuals comes with its variant's index in the batch.
pub struct CallRows<'a> {
    pub dense: &'a [(usize, &'a [PackedChunk])],
    pub sparse: &'a [SparseRow],
    pub carriers: &'a [Carrier],
    pub residuals: &'a [(usize, &'a Residuals)],
}

impl<'a> CallRows<'a> {
    pub fn list_residuals(&self) -> Vec<&'a Residuals> {
        self.residuals.iter().map(|&(_, residuals)| residuals).collect()
    }
}
