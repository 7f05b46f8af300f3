//! Predicts accuracy from summary data: the ROC curve of known variants (Patron et al. 2019), and the
//! expected accuracy of a score from a future GWAS (Shi et al. 2016).

mod exact;
mod lattice;
mod population;
pub mod power;
mod prediction;
mod select;
mod study;
mod study_file;
mod study_list;

pub use exact::compute_exact_curve;
pub use population::{AlleleCounts, Population};
pub use prediction::{ObservedCurve, PredictOptions, Prediction, Simulation, compare_observed, predict};
pub use select::{SelectionOptions, select_from_gwas, select_from_weights};
pub use study::{Coding, CodingScheme, GroupSizes, RiskStudy, RiskVariant};
pub use study_file::{StudyFile, StudyFileKind};
