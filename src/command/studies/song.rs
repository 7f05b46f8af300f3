//! Song et al. (2020): EB-PRS compared with other methods, on independent variants and on variants in LD.
//!
//! As in the paper, P+T and LDpred are tuned and evaluated in the same samples.

use super::{ExperimentContext, StudyResults};
use crate::Result;
use crate::analysis::clumping::{Clump, Clumping};
use crate::analysis::evaluate::Evaluator;
use crate::analysis::grid::{GridOptions, compute_clamped_r2};
use crate::analysis::method::{
    Correction, EbOptions, FitInput, FitOptions, Ldpred, LdpredOptions, Method, fit_weights,
};
use crate::analysis::simulate::{
    CaseControlDesign, CausalCandidates, CohortDesign, FrequencyDistribution, Genome, SampleGroup,
    TraitDesign,
};
use crate::compute::ld::{LdMatrix, LdOptions, Window};
use crate::io::study::Study;
use crate::io::table::{Gwas, Score};
use crate::numeric::stats::Metrics;

const THRESHOLDS: &str = "1,0.5,0.05,5e-3,5e-4,5e-5,5e-6";
/// The sizes of the study with LD.
const SAMPLE_COUNT: usize = 2729;
const VARIANT_COUNT: usize = 729_454;
const CAUSAL_COUNT: f64 = 729.0;
/// The paper states no window. This is close to LDpred's recommendation of 1/3,000 of the genome.
const WINDOW: Window = Window::Kilobases(500.0);

fn list_settings() -> [(&'static str, CaseControlDesign); 11] {
    use FrequencyDistribution::Beta;
    let default = CaseControlDesign::default();
    [
        ("gwas 2000", default),
        ("gwas 5000", CaseControlDesign { gwas_sample_count: 5000, ..default }),
        ("gwas 8000", CaseControlDesign { gwas_sample_count: 8000, ..default }),
        ("ratio 2", CaseControlDesign { control_ratio: 2.0, ..default }),
        ("ratio 3", CaseControlDesign { control_ratio: 3.0, ..default }),
        ("ratio 4", CaseControlDesign { control_ratio: 4.0, ..default }),
        ("beta frequencies", CaseControlDesign { frequencies: Beta, ..default }),
        ("shifted frequencies", CaseControlDesign { cohort_frequencies: Some(Beta), ..default }),
        ("shifted effects", CaseControlDesign { effect_shift: 0.5, ..default }),
        ("causal 0.01", CaseControlDesign { causal_fraction: 0.01, ..default }),
        ("causal 0.3", CaseControlDesign { causal_fraction: 0.3, ..default }),
    ]
}

pub fn run_independent_study(runner: &ExperimentContext<'_>, results: &mut StudyResults) -> Result<()> {
    // Dividing the sample size and multiplying the effect variance leaves the z-scores unchanged.
    let divisor = runner.select_by_size([10, 1, 1]);
    for (&(setting, options), seed) in runner.iter_runs(&list_settings(), [2, 10, 10]) {
        let gwas_sample_count = options.gwas_sample_count / divisor;
        let effect_variance = options.effect_variance * divisor as f64;
        let options = CaseControlDesign { gwas_sample_count, effect_variance, ..options };
        let design = CohortDesign { seed, ..CohortDesign::new(gwas_sample_count + 200, 10_000 / divisor) };
        let (genome, experiment) = options.simulate(&design, runner.context)?;
        let gwas = genome.scan.fit_gwas(&experiment.to_study(SampleGroup::Gwas), runner.context)?;

        // There is no LD, so every variant is an index variant.
        let panel = genome.scan.panel.clone();
        let matches = panel.matches.clone();
        let mut clumps: Vec<_> =
            (0..matches.len()).map(|index| Clump { index, members: Vec::new() }).collect();
        clumps.sort_by(|a, b| gwas.get_ln_p(a.index).total_cmp(&gwas.get_ln_p(b.index)));
        let clumping = Clumping { panel, reference: None, matches, clumps, labels: Vec::new() };
        let cohort = experiment.to_study(SampleGroup::Cohort);
        let evaluation = MethodEvaluation { runner, genome: &genome, gwas: &gwas, cohort, setting, seed };
        evaluation.evaluate_without_ld(&clumping, results)?;
    }
    Ok(())
}

/// The medium size has fewer variants, but the paper's samples, causal variants and effects, and so its power.
pub fn run_ld_study(runner: &ExperimentContext<'_>, results: &mut StudyResults) -> Result<()> {
    let sample_count = runner.select_by_size([500, SAMPLE_COUNT, SAMPLE_COUNT]);
    let variant_count = runner.select_by_size([1000, VARIANT_COUNT / 25, VARIANT_COUNT]);
    runner.with_genome(sample_count, variant_count, |genome| {
        let context = runner.context;
        let panel = &genome.scan.panel;
        let candidates = CausalCandidates::find_common(genome, context)?;
        let matrix =
            LdMatrix::build(panel, LdOptions { window: Some(WINDOW), ..LdOptions::default() }, context)?;
        let causal_fraction = (CAUSAL_COUNT / candidates.len() as f64).min(0.1);
        let design = TraitDesign { causal_fraction, ..TraitDesign::song() };
        for (&setting, seed) in runner.iter_runs(&["in ld"], [2, 10, 5]) {
            let experiment = design.draw_trait(&candidates, genome.samples.len() * 4 / 5, seed, context)?;
            let (gwas, clumping) =
                genome.scan.fit_and_clump(&experiment.to_study(SampleGroup::Gwas), context)?;
            let cohort = experiment.to_study(SampleGroup::Cohort);
            let evaluation = MethodEvaluation { runner, genome, gwas: &gwas, cohort, setting, seed };
            evaluation.evaluate_without_ld(&clumping, results)?;
            let options = LdpredOptions { seed, ..LdpredOptions::default() };
            let ldpred = Ldpred::new(&matrix, &gwas, &panel.matches, options)?;
            let input = FitInput { gwas: &gwas, matches: None, ldpred: Some(&ldpred) };
            for method in [Method::LdpredInf, Method::Ldpred] {
                evaluation.evaluate_method(method, input, results)?;
            }
        }
        Ok(())
    })
}

/// One GWAS, and the samples in which its weights are evaluated.
struct MethodEvaluation<'a> {
    runner: &'a ExperimentContext<'a>,
    genome: &'a Genome,
    gwas: &'a Gwas,
    cohort: Study,
    setting: &'a str,
    seed: u64,
}

impl MethodEvaluation<'_> {
    /// Evaluates P+T, and the methods that need only the GWAS.
    fn evaluate_without_ld(&self, clumping: &Clumping, results: &mut StudyResults) -> Result<()> {
        let mut matches = clumping.matches.clone();
        // A variant that could not be tested would count as evidence of no effect.
        matches.retain(|variant_match| !self.gwas.get_se(variant_match.row as usize).is_nan());
        let input = FitInput { gwas: self.gwas, matches: Some(&matches), ldpred: None };
        for method in [Method::Eb, Method::Unadjusted, Method::Tweedie, Method::Ltdr] {
            self.evaluate_method(method, input, results)?;
        }
        let thresholds = THRESHOLDS.parse().expect("the list is valid");
        let options =
            GridOptions { thresholds, corrections: vec![Correction::None], ..GridOptions::default() };
        let grid = self.runner.search_thresholds(self.genome, self.gwas, clumping, &self.cohort, options)?;
        self.record_metrics("p+t", &grid.models[0].tuned, results);
        Ok(())
    }

    /// Fits `method`, and records the metrics of its best score.
    fn evaluate_method(&self, method: Method, input: FitInput<'_>, results: &mut StudyResults) -> Result<()> {
        // The time of EB-PRS's bootstrap does not depend on the number of variants, so the small size skips it.
        let eb = EbOptions { prior: self.runner.select_by_size([Some(0.05), None, None]), seed: self.seed };
        let fit =
            fit_weights(method, input, &FitOptions { eb, ..FitOptions::default() }, self.runner.context)?;
        let panel = &self.genome.scan.panel;
        let collect_terms = |score: &Score| {
            let nonzero = fit.rows.iter().zip(&score.weights).filter(|(_, weight)| **weight != 0.0);
            nonzero.map(|(&row, &weight)| panel.matches[row as usize].with_weight(weight)).collect()
        };
        let terms: Vec<Vec<_>> = fit.scores.iter().map(collect_terms).collect();
        let scores = panel.compute_scores(&terms, self.runner.context)?;
        let evaluator = Evaluator::new(&self.cohort, None);
        let all_metrics =
            scores.iter().map(|score| evaluator.compute_metrics(&self.cohort.select_values(score)));
        let best = all_metrics
            .max_by(|a, b| compute_clamped_r2(a).total_cmp(&compute_clamped_r2(b)))
            .unwrap_or_default();
        self.record_metrics(&fit.parameters[0].model, &best, results);
        Ok(())
    }

    fn record_metrics(&self, method: &str, metrics: &Metrics, results: &mut StudyResults) {
        let values =
            [("r2_best", compute_clamped_r2(metrics)), ("auc", metrics.auc.map_or(0.5, |auc| auc.value))];
        results.add_run(self.runner.study, self.setting, method, values);
    }
}
