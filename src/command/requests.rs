//! One request for each command.

mod adjust;
mod bench;
mod clump;
mod compare;
mod demo;
mod evaluate;
mod grid;
mod gwas;
mod merge;
mod power;
mod qc;
mod reproduce;
mod roc;
mod score;
mod simulate;
mod weights;

pub use self::{
    adjust::AdjustRequest, bench::BenchRequest, clump::ClumpRequest, compare::CompareRequest,
    demo::DemoRequest, evaluate::EvaluateRequest, grid::GridRequest, gwas::GwasRequest, merge::MergeRequest,
    power::PowerRequest, qc::QcRequest, reproduce::ReproduceRequest, roc::RocRequest, score::ScoreRequest,
    simulate::SimulateRequest, weights::WeightsRequest,
};

/// The number of files or scores that the notes describe. The output tables have all of them.
const MAX_DESCRIBED: usize = 10;
