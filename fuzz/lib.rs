//! Reads fuzzed files. Any error is acceptable; a panic, a dosage out of range or a non-finite score is a failure.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use genoscore::genotype::{Cohort, CohortOptions, Field, RowBuffer};
use genoscore::kernel::{Dosages, Genotypes};
use genoscore::score::{Missing, ScoreOptions, score};
use genoscore::table::{WeightColumnNames, Weights};
use genoscore::variant::Variant;
use genoscore::{Context, Result};

pub const VCF: &[u8] = include_bytes!("seeds/vcf/small");
pub const WEIGHTS: &[u8] = include_bytes!("seeds/weights/catalog");

/// Splits `data` at `~~~` into the contents of the files `names`.
pub fn split_files<'a>(data: &'a [u8], names: &[&'a str]) -> Vec<(&'a str, &'a [u8])> {
    names.iter().copied().zip(data.splitn_str(names.len(), "~~~")).collect()
}

/// A temporary directory of files.
pub struct FuzzDirectory(tempfile::TempDir);

impl FuzzDirectory {
    pub fn new(files: &[(&str, &[u8])]) -> Self {
        // Handing each job to another thread would take longer than the job.
        _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
        let directory = Self(tempfile::tempdir().expect("a temporary directory"));
        for (name, content) in files.iter() {
            std::fs::write(directory.path(name), content).expect("a writable directory");
        }
        directory
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Scores the cohort named `g` with the weights named `w`.
    pub fn score(&self) -> Result<()> {
        let context = Context::default();
        let weights = Weights::read_all(&[self.path("w")], &WeightColumnNames::default(), &context)?;
        let mut cohort = Cohort::open(&[self.path("g")], CohortOptions::default(), &context)?;
        let options = ScoreOptions {
            min_overlap: 0.0,
            allow_missing_chr: true,
            missing: Missing::Zero,
            ..ScoreOptions::default()
        };
        let scoring = score(&mut cohort, &weights, &options, &context)?;
        assert!(scoring.columns.iter().flat_map(|column| column.values()).all(|value| value.is_finite()));
        Ok(())
    }
}

/// Scores the cohort named `g`, and decodes the rows that no weight names too.
pub fn read_cohort(files: &[(&str, &[u8])]) {
    let directory = FuzzDirectory::new(&[files, &[("w", WEIGHTS)]].concat());
    _ = directory.score();
    for field in [None, Some(Field::Gt)] {
        _ = read_every_row(&directory.path("g"), field);
    }
}

fn read_every_row(path: &Path, field: Option<Field>) -> Result<()> {
    let context = Context::default();
    let mut buffer = RowBuffer::default();
    let options = CohortOptions { field, ..CohortOptions::default() };
    Cohort::open(&[path.to_owned()], options, &context)?.read_blocks(&|_| true, &context, |block| {
        for (index, variant) in block.variants.iter().enumerate() {
            if variant.counted_allele != Variant::SKIPPED
                && let Ok(Genotypes::Dosages(Dosages { values, dosage_denominator })) =
                    block.rows.read_row(index, &mut buffer)
            {
                assert!(
                    values.iter().all(|&value| value == Dosages::MISSING || value <= 2 * dosage_denominator)
                );
            }
        }
        Ok(())
    })
}
