//! Patron et al. (2019): the AUC predicted from summary data, compared with the AUC in the samples summarized.
//!
//! The paper uses the restricted WTCCC data. This study simulates a logistic disease with as many samples and
//! variants.

use rand::seq::SliceRandom;

use super::{ExperimentContext, StudyResults};
use crate::analysis::association::AssociationTester;
use crate::analysis::forecast::{CodingScheme, GroupSizes, PredictOptions, RiskStudy, RiskVariant, predict};
use crate::analysis::simulate::{
    CausalCandidates, EffectCalibration, Experiment, Genome, RngStream, SampleGroup, TraitDesign,
};
use crate::io::study::Study;
use crate::numeric::stats::{Classifier, TrainTestSplit};
use crate::{Context, Fault, Result};

const CASE_COUNT: usize = 2000;
const SAMPLE_COUNT: usize = 3500;
/// This gives about the paper's range of AUCs, 0.52 to 0.68. Near 0.5, any prediction would be accurate.
const EFFECTS: EffectCalibration = EffectCalibration::LogOdds(0.25);
const SETTINGS: [(&str, f64); 3] = [("1 variant", 1.0), ("3 variants", 3.0), ("9 variants", 9.0)];
/// The default of `genoscore roc`, and then the paper's four schemes.
pub const SCHEMES: [(&str, CodingScheme); 5] = [
    ("additive", CodingScheme::Additive),
    ("dominant", CodingScheme::Dominant),
    ("recessive", CodingScheme::Recessive),
    ("odd-dominant", CodingScheme::OddDominant),
    ("odd-recessive", CodingScheme::OddRecessive),
];

pub fn run_study(runner: &ExperimentContext<'_>, results: &mut StudyResults) -> Result<()> {
    runner.with_genome(SAMPLE_COUNT, 2000, |genome| {
        let candidates = CausalCandidates::find_pruned(genome, runner.options.seed, runner.context)?;
        for (&(setting, causal_count), seed) in runner.iter_runs(&SETTINGS, [2, 30, 100]) {
            let causal_fraction = causal_count / candidates.len() as f64;
            let prevalence = CASE_COUNT as f64 / SAMPLE_COUNT as f64;
            let design = TraitDesign { causal_fraction, prevalence, effects: EFFECTS, ..TraitDesign::song() };
            let experiment = design.draw_trait(&candidates, 0, seed, runner.context)?;
            let cohort = experiment.to_study(SampleGroup::Cohort);
            let causal = summarize_variants(genome, &experiment, &cohort, runner.context)?;
            for (name, scheme) in SCHEMES {
                let metrics = compare_aucs(&causal, &cohort, scheme, seed, runner.context)?;
                results.add_run(runner.study, setting, name, metrics);
            }
        }
        Ok(())
    })
}

struct CausalVariant {
    /// The summary data that a GWAS would publish.
    summary: RiskVariant,
    /// Each sample's number of risk alleles.
    allele_counts: Vec<u8>,
}

fn summarize_variants(
    genome: &Genome,
    experiment: &Experiment,
    cohort: &Study,
    context: &Context<'_>,
) -> Result<Vec<CausalVariant>> {
    let panel = &*genome.scan.panel;
    let matches = experiment.effects.iter().map(|effect| effect.variant_match);
    let variants = Vec::from_iter(matches.clone().map(|variant_match| variant_match.variant));
    let tester = AssociationTester::new(cohort, panel.sample_count, context)?;
    let tests = tester.test_variants(panel, &variants, &|_| context.check_cancelled())?;
    let dosage_scores = Vec::from_iter(matches.map(|variant_match| vec![variant_match.with_weight(1.0)]));
    let mut causal = Vec::new();
    for (test, dosages) in tests.iter().zip(panel.compute_scores(&dosage_scores, context)?) {
        let beta = test.effect.map_or(0.0, |effect| effect.beta);
        let count_risk_alleles = |dosage: &f64| if beta < 0.0 { 2.0 - dosage } else { *dosage }.round() as u8;
        let allele_counts: Vec<u8> = dosages.iter().map(count_risk_alleles).collect();
        let controls = allele_counts.iter().zip(cohort.y()).filter(|(_, y)| **y == 0.0);
        let control_sum: f64 = controls.clone().map(|(&count, _)| f64::from(count)).sum();
        let frequency = control_sum / (2 * controls.count()) as f64;
        let summary = RiskVariant::new(String::new(), frequency, libm::exp(beta.abs()))?;
        causal.push(CausalVariant { summary, allele_counts });
    }
    Ok(causal)
}

/// Fits the paper's regression on 80% of `cohort`, and compares its ROC curve on the rest with both predictions.
fn compare_aucs(
    causal: &[CausalVariant],
    cohort: &Study,
    scheme: CodingScheme,
    seed: u64,
    context: &Context<'_>,
) -> Result<[(&'static str, f64); 7]> {
    let y = cohort.y();
    let case_count = cohort.count_cases().unwrap_or(0) as u32;
    let sizes = Some(GroupSizes { controls: y.len() as u32 - case_count, cases: case_count });
    let mut study = RiskStudy { sizes, ..RiskStudy::default() };
    for variant in causal {
        study.push(variant.summary.clone(), scheme, None)?;
    }
    let encode_feature = |(variant, causal): (&RiskVariant, &CausalVariant)| {
        let feature_values = variant.coding.get_feature_values();
        causal.allele_counts.iter().map(|&count| feature_values[usize::from(count)]).collect()
    };
    let features: Vec<Vec<u8>> = study.variants.iter().zip(causal).map(encode_feature).collect();

    let mut order: Vec<u32> = (0..y.len() as u32).collect();
    order.shuffle(&mut RngStream::Split.create_rng(seed, 1));
    let TrainTestSplit { train, test } = TrainTestSplit::new(y, &order, 0, 5);
    let classifier = Classifier::fit_logistic(&features, y, &train, false)
        .ok_or_else(|| Fault::new("a regression on the genotypes does not converge", "Try another `seed`"))?;
    let observed = classifier.compute_roc_curve(&features, y, &test);

    let options = PredictOptions { simulate: Some(seed), always_ridge: false };
    let predicted = predict(vec![study], options, context)?.swap_remove(0);
    let auc = observed.auc.value;
    let exact = predicted.exact.auc.value;
    let test = observed.compare_unpaired(predicted.curve());
    Ok([
        ("auc_observed", auc),
        ("auc_simulated", predicted.curve().auc.value),
        ("auc_exact", exact),
        ("error_simulated", test.difference.value.abs()),
        ("error_exact", (auc - exact).abs()),
        ("delong_rejects", f64::from(test.p.is_some_and(|p| p.value() < 0.05))),
        ("h2_gap", ((2.0 * exact - 1.0).powi(2) - predicted.study.compute_h2_pawitan()).abs()),
    ])
}
