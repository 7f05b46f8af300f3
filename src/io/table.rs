//! Readers of text tables: weights, summary statistics, phenotypes, covariates, scores and lists.
//!
//! All use one reader, which finds the header below comments and title rows, detects the delimiter, and parses rows in
//! parallel. A table is a file, or [`TableColumns`] in memory.

mod frequencies;
mod gwas;
mod id_set;
mod reader;
mod samples;
mod variant_set;
mod variants;
mod weights;

pub use frequencies::Frequencies;
pub use gwas::{Gwas, GwasCounts, GwasEstimate, GwasOptions, SampleSize};
pub use id_set::IdSet;
pub use reader::{ColumnValues, TableColumns, TableInput};
pub(crate) use reader::{Header, Row, TableReader, get_file_stem};
pub use samples::{Components, ScoreTable, Trait, read_sample_list};
pub(crate) use samples::{Covariate, PhenotypeColumn, SampleTable, has_score_columns};
pub use variant_set::VariantSet;
pub(crate) use variants::Preset;
pub use variants::{StatisticColumnNames, VariantColumnNames};
pub use weights::{AlleleCountKind, GeneticModel, Score, UnreadableFile, WeightColumnNames, Weights};
