//! The names that docs/rust.md documents. This file fails to compile if one moves or changes its signature.

use std::assert_matches;
use std::path::{Path, PathBuf};

#[expect(unused_imports, reason = "other tests call these; only their paths are checked here")]
use genoscore::association::scan;
use genoscore::clumping::{ClumpingOptions, clump_gwas};
#[expect(unused_imports, reason = "other tests call these; only their paths are checked here")]
use genoscore::evaluate::evaluate;
#[expect(unused_imports, reason = "other tests call these; only their paths are checked here")]
use genoscore::forecast::predict;
use genoscore::genotype::{Cohort, CohortOptions, Matrix, Order, Supplied};
#[expect(unused_imports, reason = "other tests call these; only their paths are checked here")]
use genoscore::grid::search;
#[expect(unused_imports, reason = "other tests call these; only their paths are checked here")]
use genoscore::method::{Ldpred, empirical_bayes};
#[expect(unused_imports, reason = "other tests call these; only their paths are checked here")]
use genoscore::output::Outputs;
use genoscore::qc::{self, Extras};
use genoscore::sample::Samples;
use genoscore::score::{ScoreOptions, score};
#[expect(unused_imports, reason = "other tests call these; only their paths are checked here")]
use genoscore::study::Study;
use genoscore::table::{Gwas, GwasOptions, WeightColumnNames, Weights};
use genoscore::variant::Variants;
use genoscore::{Context, Error, Fault, FaultKind, Observer, Result};

struct SilentObserver;

impl Observer for SilentObserver {
    fn note(&self, _message: &str) {}

    fn progress(&self, _stage: &'static str, _done: u64, _total: u64) {}
}

#[test]
fn documented_calls_score_clump_and_measure_the_example_cohort() -> Result<()> {
    let context = Context {
        memory: 1 << 30,
        temp_dir: std::env::temp_dir(),
        observer: &SilentObserver,
        is_cancelled: &|| false,
        ..Context::default()
    };
    let open_cohort = || Cohort::open(&["examples/cohort"], CohortOptions::default(), &context);
    let paths: [PathBuf; 1] = ["examples/cohort.weights.tsv".into()];
    let weights = Weights::read_all(&paths, &WeightColumnNames::default(), &context)?;
    let mut cohort = open_cohort()?;
    let scoring = score(&mut cohort, &weights, &ScoreOptions::default(), &context)?;
    assert_eq!(scoring.coverage[0].refusal, None);
    assert_eq!(scoring.columns[0].values().len(), cohort.samples().len());
    cohort.check_unchanged()?;

    let gwas = Gwas::read(Path::new("examples/cohort.gwas.tsv"), &GwasOptions::default(), &context)?;
    clump_gwas(&mut open_cohort()?, None, &gwas, &ClumpingOptions::default(), &context)?;

    let mut variants = Variants::default();
    variants.push_biallelic("1", 1, "rs1", "A", "G");
    let matrix = Matrix::new(variants, &[0.0, 1.5, f32::NAN], Order::ByVariant, &context)?;
    let genotypes = Supplied::held(Samples::from_ids(["a", "b", "c"]), matrix);
    let mut cohort = Cohort::open(&[genotypes], CohortOptions::default(), &context)?;
    let samples = qc::scan(&mut cohort, Extras::default(), &context, |_, _| Ok(()))?;
    assert_eq!(samples[2].missing, 1);
    Ok(())
}

#[test]
fn errors_expose_their_documented_fields() {
    let error = Fault::new("problem", "remedy").at_line(Path::new("file"), 3);
    assert_eq!(error.kind(), Some(FaultKind::InvalidInput));
    assert_matches!(error, Error::Input { path, line: Some(3), fault: Fault { problem, remedy, .. } }
        if path == Path::new("file") && problem == "problem" && remedy == "remedy");
    let missing = Gwas::read("absent.tsv".as_ref(), &GwasOptions::default(), &Context::default());
    assert_matches!(missing, Err(Error::Io { action: "open", path: _, source: _ }));
}
