//! The predicted ROC curve of each study, and its comparison with observed curves.

use rayon::prelude::*;

use super::exact::compute_exact_curve;
use super::population::Population;
use super::study::RiskStudy;
use crate::base::error::{join_names, quote_text};
use crate::io::study::Study;
use crate::numeric::stats::{AucTest, Classifier, RocCurve};
use crate::{Context, Fault, Result};

/// The peak memory of a cross-validated ridge regression, per simulated genotype.
const BYTES_PER_GENOTYPE: u64 = 32;
/// The maximum number of studies between two progress reports.
const MAX_BATCH_SIZE: u64 = 512;

/// Options of [`predict`].
#[derive(Clone, Copy, Debug, Default)]
pub struct PredictOptions {
    /// If set, a population is also simulated, with this seed.
    pub simulate: Option<u64>,
    /// Fit a ridge regression even if the simulated variants are not collinear.
    pub always_ridge: bool,
}

/// A regression on four fifths of a synthetic population, and its ROC curve on the other fifth.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Simulation {
    /// The seed with which [`Population::new`] reproduces the population.
    pub seed: u64,
    /// The fitted regression.
    pub classifier: Classifier,
    /// The curve on the test set.
    pub curve: RocCurve,
}

impl Simulation {
    fn run(study: &RiskStudy, seed: u64, always_ridge: bool) -> Result<Self, Fault> {
        let Population { y, features, train, test } = Population::new(study, seed)?;
        let classifier = Classifier::fit_logistic(&features, &y, &train, always_ridge).ok_or_else(|| {
            let name = quote_text(study.name.as_bytes());
            let problem = format!("the regression of study {name} does not converge");
            Fault::new(problem, "Omit `simulate` for the exact curve")
        })?;
        Ok(Self { seed, curve: classifier.compute_roc_curve(&features, &y, &test), classifier })
    }
}

/// The ROC curve of a score in real samples.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ObservedCurve {
    /// The score's name.
    pub score_name: String,
    /// The number of cases.
    pub case_count: usize,
    /// The number of controls.
    pub control_count: usize,
    /// The curve in those samples.
    pub curve: RocCurve,
    /// The test of observed minus predicted AUC.
    pub test: AucTest,
}

/// The prediction for one study.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// The input.
    pub study: RiskStudy,
    /// The curve in an infinite population, with the true weights.
    pub exact: RocCurve,
    /// The simulation, if [`PredictOptions::simulate`] was set.
    pub simulation: Option<Simulation>,
    /// The curves that [`compare_observed`] added.
    pub observed: Vec<ObservedCurve>,
}

impl Prediction {
    fn new(study: RiskStudy, options: PredictOptions) -> Result<Self, Fault> {
        let simulation =
            options.simulate.map(|seed| Simulation::run(&study, seed, options.always_ridge)).transpose()?;
        Ok(Self { exact: compute_exact_curve(&study.variants), simulation, study, observed: Vec::new() })
    }

    /// The simulated curve if there is one, and otherwise the exact curve.
    pub fn curve(&self) -> &RocCurve {
        self.simulation.as_ref().map_or(&self.exact, |simulation| &simulation.curve)
    }

    /// The square of Somers' D, which Patron et al. (2019) use as an estimate of heritability.
    pub fn compute_h2_auc(&self) -> f64 {
        (2.0 * self.curve().auc.value - 1.0).powi(2)
    }

    /// Regenerates the simulated population. It is not stored, because hundreds would not fit in memory.
    pub fn generate_population(&self) -> Option<Population> {
        Population::new(&self.study, self.simulation.as_ref()?.seed).ok()
    }
}

/// Predicts the ROC curve of each of `studies`. Each result is independent of the other studies.
///
/// ```
/// use genoscore::forecast::{PredictOptions, RiskStudy, RiskVariant, predict};
///
/// let variants = vec![RiskVariant::new("rs1".to_owned(), 0.5, 3.0)?];
/// let study = RiskStudy { variants, ..RiskStudy::default() };
/// let predictions = predict(vec![study], PredictOptions::default(), &genoscore::Context::default())?;
/// assert!((predictions[0].exact.auc.value - 0.6875).abs() < 1e-9);
/// # Ok::<(), genoscore::Error>(())
/// ```
///
/// # Errors
/// If the run is cancelled. With `options.simulate`, also if a study has no group sizes, is too small or too
/// large to simulate, or has a regression that does not converge.
pub fn predict(
    studies: Vec<RiskStudy>,
    options: PredictOptions,
    context: &Context<'_>,
) -> Result<Vec<Prediction>> {
    let mut max_genotype_count = 1;
    if options.simulate.is_some() {
        for study in &studies {
            let sample_count = Population::validate_study(study)?.sample_count();
            max_genotype_count = max_genotype_count.max(sample_count * study.variants.len() as u64);
        }
    }
    let batch_size = (context.memory / BYTES_PER_GENOTYPE / max_genotype_count).clamp(1, MAX_BATCH_SIZE);
    let study_count = studies.len();
    let mut studies = studies.into_iter();
    let mut predictions = Vec::new();
    while predictions.len() < study_count {
        let batch: Vec<_> = studies.by_ref().take(batch_size as usize).collect();
        // Collected first, so that the error is that of the first failing study.
        let results: Vec<_> = batch.into_par_iter().map(|study| Prediction::new(study, options)).collect();
        for result in results {
            predictions.push(result?);
        }
        context.report_progress("predicting", predictions.len() as u64, study_count as u64)?;
    }
    Ok(predictions)
}

/// Adds the observed curve of each of `scores` to the only prediction or, among several, to that of its name.
///
/// # Errors
/// If `study` lacks cases or controls, or a score's name is that of no prediction.
pub fn compare_observed(
    predictions: &mut [Prediction],
    study: &Study,
    scores: &[(String, Vec<f64>)],
) -> Result<(), Fault> {
    let Some(case_count) = study.count_cases().filter(|count| (1..study.sample_count()).contains(count))
    else {
        let problem = format!("{} does not have cases and controls, so it has no ROC curve", study.name);
        return Err(Fault::new(problem, "Choose a binary trait with `pheno_name`"));
    };
    let control_count = study.sample_count() - case_count;
    let curves: Vec<_> =
        scores.par_iter().map(|(_, values)| RocCurve::from_samples(values, study.y())).collect();
    for ((score_name, _), curve) in scores.iter().zip(curves) {
        let prediction = find_prediction(predictions, score_name)?;
        let test = curve.compare_unpaired(prediction.curve());
        let score_name = score_name.clone();
        prediction.observed.push(ObservedCurve { score_name, case_count, control_count, curve, test });
    }
    Ok(())
}

fn find_prediction<'a>(predictions: &'a mut [Prediction], name: &str) -> Result<&'a mut Prediction, Fault> {
    let is_match = |prediction: &Prediction| predictions.len() == 1 || prediction.study.name == name;
    if let Some(index) = predictions.iter().position(is_match) {
        return Ok(&mut predictions[index]);
    }
    let names = join_names(predictions.iter().map(|prediction| quote_text(prediction.study.name.as_bytes())));
    let problem = format!("no study has the name of the score {}", quote_text(name.as_bytes()));
    Err(Fault::new(
        problem,
        format!("Rename it, or choose others with `score_cols`. The studies are: {names}"),
    ))
}
