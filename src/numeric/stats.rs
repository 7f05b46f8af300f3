//! Distributions, tests and regressions. No result depends on the thread count.

mod binned;
pub(crate) mod bootstrap;
mod classifier;
pub mod exact;
pub(crate) mod linear;
pub(crate) mod location_scale;
pub(crate) mod logistic;
mod magnitude;
pub(crate) mod metrics;
pub mod normal;
mod p_value;
pub(crate) mod ranking;
pub(crate) mod roc;
mod roc_curve;
pub(crate) mod strata;
mod t_test;
mod variance_explained;

pub use binned::{Bin, BinnedScore, CalibrationPoint, HistogramBar};
pub use bootstrap::BootstrapTest;
pub(crate) use classifier::TrainTestSplit;
pub use classifier::{Classifier, RidgePenalty};
pub(crate) use linear::LinearNullModel;
pub(crate) use magnitude::check_magnitude;
pub use metrics::{AucModels, Caveat, Estimate, Metrics};
pub use p_value::PValue;
pub(crate) use roc::ScoreLevel;
pub use roc::{AucTest, RocPoint};
pub use roc_curve::RocCurve;
pub use strata::{Quantile, Stratum, Tail, TailKind, TailModel};
pub use t_test::TTest;
pub(crate) use variance_explained::{
    compute_liability_r2, compute_liability_threshold, compute_nagelkerke_r2,
};
