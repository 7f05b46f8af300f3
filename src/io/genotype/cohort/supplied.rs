//! The inputs of a cohort: paths, or genotypes that a caller supplies.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::base::parallel::lock;
use crate::base::sample::Samples;
use crate::io::genotype::source::GenotypeSource;
use crate::io::genotype::{GenotypeBlock, GenotypeRows, Matrix, VariantRequest};
use crate::{Fault, Result};

type MatrixIter = Box<dyn Iterator<Item = Result<Matrix>> + Send>;

/// One input of a cohort.
#[derive(Clone)]
pub enum CohortInput {
    /// A file of any format, a PLINK prefix, a pattern with `#` for the chromosome, or `-` for standard input.
    Path(PathBuf),
    /// Genotypes that the caller supplies.
    Supplied(Supplied),
}

impl CohortInput {
    pub(super) fn as_path(&self) -> Option<&PathBuf> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }
}

impl<P: AsRef<Path>> From<P> for CohortInput {
    fn from(path: P) -> Self {
        Self::Path(path.as_ref().to_owned())
    }
}

impl From<Supplied> for CohortInput {
    fn from(supplied: Supplied) -> Self {
        Self::Supplied(supplied)
    }
}

/// A caller's samples and their genotypes. A clone shares them.
#[derive(Clone)]
pub struct Supplied {
    samples: Arc<Samples>,
    storage: Arc<Storage>,
}

enum Storage {
    InMemory(Box<Matrix>),
    /// `None` once the stream has been opened.
    Stream(Mutex<Option<MatrixIter>>),
}

impl Supplied {
    /// Supplies `matrix` from memory, for any number of runs.
    pub fn held(samples: Samples, matrix: Matrix) -> Self {
        Self { samples: samples.into(), storage: Storage::InMemory(Box::new(matrix)).into() }
    }

    /// Supplies `blocks` of consecutive variants on demand, for one pass.
    pub fn stream(samples: Samples, blocks: impl Iterator<Item = Result<Matrix>> + Send + 'static) -> Self {
        Self { samples: samples.into(), storage: Storage::Stream(Mutex::new(Some(Box::new(blocks)))).into() }
    }

    /// The samples, in the order of every row.
    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    /// The genotypes, if they are in memory.
    pub fn matrix(&self) -> Option<&Matrix> {
        if let Storage::InMemory(matrix) = &*self.storage { Some(matrix) } else { None }
    }

    pub(super) fn open(&self) -> Result<Box<dyn GenotypeSource>> {
        let blocks: MatrixIter = match &*self.storage {
            Storage::InMemory(matrix) => Box::new(std::iter::once(Ok(Matrix::clone(matrix)))),
            Storage::Stream(blocks) => lock(blocks).take().ok_or_else(|| {
                Fault::new("a stream of blocks cannot be read twice", "Supply the genotypes as one matrix")
            })?,
        };
        Ok(Box::new(SuppliedSource { supplied: self.clone(), blocks }))
    }
}

struct SuppliedSource {
    supplied: Supplied,
    blocks: MatrixIter,
}

impl GenotypeSource for SuppliedSource {
    fn samples(&self) -> &Samples {
        &self.supplied.samples
    }

    fn can_seek(&self) -> bool {
        self.supplied.matrix().is_some()
    }

    fn has_dosages(&self) -> bool {
        self.supplied.matrix().is_none_or(|matrix| matrix.rows.has_dosages())
    }

    fn next_block(&mut self, _: VariantRequest<'_>) -> Result<Option<GenotypeBlock>> {
        let Some(Matrix { variants, rows }) = self.blocks.next().transpose()? else { return Ok(None) };
        let id_count = self.supplied.samples.len();
        if rows.sample_count() != id_count {
            let problem = format!("a block has {} samples, but {id_count} are named", rows.sample_count());
            return Err(Fault::new(problem, "Supply the genotypes of all samples in each block").into());
        }
        Ok(Some(GenotypeBlock::new(variants, rows)))
    }
}
