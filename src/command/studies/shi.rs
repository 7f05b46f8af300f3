//! Shi et al. (2016): the theory of their Figure 1, and the simulations of Figure 2.

use super::{ExperimentContext, Simulation, StudyResults};
use crate::Result;
use crate::analysis::clumping::{ClumpingOptions, PriorityLabels, find_tagged_variants};
use crate::analysis::forecast::power::Architecture;
use crate::analysis::grid::{CellThresholds, GridOptions, compute_clamped_r2};
use crate::analysis::simulate::{CausalCandidates, Genome, PriorityDesign, SampleGroup, TraitDesign};

const GWAS_SAMPLE_COUNT: usize = 10_000;
const COHORT_SAMPLE_COUNT: usize = 1924;
/// This many simulated variants are pruned to about the paper's 53,163. The paper's array had 485,315.
const VARIANT_COUNT: usize = 261_000;

/// Each setting's name, `enrichment` and `favors_ld`. The first is not in the paper: it measures the optimism
/// from selecting among more cells.
const SETTINGS: [(&str, f64, bool); 7] = [
    ("unenriched", 1.0, false),
    ("random 2x", 2.0, false),
    ("random 3x", 3.0, false),
    ("random 4x", 4.0, false),
    ("high-ld 2x", 2.0, true),
    ("high-ld 3x", 3.0, true),
    ("high-ld 4x", 4.0, true),
];

fn iter_threshold_metrics(low: f64, high: Option<f64>) -> impl Iterator<Item = (&'static str, f64)> {
    let named = [("log10_threshold", Some(low)), ("log10_threshold_high", high)];
    named.into_iter().filter_map(|(name, threshold)| Some((name, libm::log10(threshold?))))
}

pub fn run_theory(results: &mut StudyResults) -> Result<()> {
    let architecture = Architecture {
        variant_count: 53_163,
        causal_count: 5000,
        variance: 0.5,
        mixture: TraitDesign::shi().mixture,
        case_fraction: Some(0.5),
        prevalence: None,
        priority_count: 5000,
    };
    let sample_counts = [20_000, 40_000, 100_000, 200_000, 400_000];
    for best in architecture.forecast_accuracy(&sample_counts, &[2.0, 3.0, 4.0])? {
        let setting = format!("gwas {} people", best.sample_count);
        let method = best.design.name() + &best.design.enrichment.map_or_default(|fold| format!("-{fold}x"));
        let thresholds = iter_threshold_metrics(best.threshold, best.threshold_high);
        let metrics = best.auc.map(|auc| ("auc", auc)).into_iter().chain(thresholds);
        results.add_run(Simulation::ShiTheory, &setting, &method, metrics);
    }
    Ok(())
}

/// Accuracy depends on the GWAS size only through its samples per variant, so smaller sizes divide both.
pub fn run_study(runner: &ExperimentContext<'_>, results: &mut StudyResults) -> Result<()> {
    let (divisor, cohort_sample_count) =
        runner.select_by_size([(100, 300), (10, COHORT_SAMPLE_COUNT), (1, COHORT_SAMPLE_COUNT)]);
    runner.with_genome(GWAS_SAMPLE_COUNT / divisor + cohort_sample_count, VARIANT_COUNT / divisor, |genome| {
        let gwas_sample_count = match runner.options.genome {
            Some(_) => genome.samples.len() * GWAS_SAMPLE_COUNT / (GWAS_SAMPLE_COUNT + COHORT_SAMPLE_COUNT),
            None => GWAS_SAMPLE_COUNT / divisor,
        };
        run_settings(runner, genome, gwas_sample_count, results)
    })
}

fn run_settings(
    runner: &ExperimentContext<'_>,
    genome: &Genome,
    gwas_sample_count: usize,
    results: &mut StudyResults,
) -> Result<()> {
    let context = runner.context;
    let ClumpingOptions { priority_r2: r2, priority_kilobases: kilobases, .. } = Default::default();
    let candidates = CausalCandidates::find_pruned(genome, runner.options.seed, context)?;
    let make_design = |enrichment, favors_ld| TraitDesign {
        priority: Some(PriorityDesign { enrichment, favors_ld, ..PriorityDesign::SHI }),
        ..TraitDesign::shi()
    };
    for (&(setting, enrichment, favors_ld), seed) in runner.iter_runs(&SETTINGS, [2, 10, 50]) {
        let experiment =
            make_design(enrichment, favors_ld).draw_trait(&candidates, gwas_sample_count, seed, context)?;
        let (gwas, mut clumping) =
            genome.scan.fit_and_clump(&experiment.to_study(SampleGroup::Gwas), context)?;
        let indices: Vec<u32> =
            clumping.clumps.iter().map(|clump| clumping.matches[clump.index].variant).collect();
        let labels =
            find_tagged_variants(&clumping.panel, &experiment.priority, &indices, r2, kilobases, context)?;
        clumping.labels.push(PriorityLabels { name: "priority".to_owned(), values: labels });

        let cohort = experiment.to_study(SampleGroup::Cohort);
        let grid = runner.search_thresholds(genome, &gwas, &clumping, &cohort, GridOptions::default())?;
        for result in grid.models {
            let CellThresholds { low, high } = result.model.get_thresholds(result.cell);
            let metrics = [("r2_best", compute_clamped_r2(&result.tuned)), ("r2_held_out", result.r2)];
            let metrics = metrics.into_iter().chain(iter_threshold_metrics(low, high));
            results.add_run(runner.study, setting, &result.model.name(), metrics);
        }
        let [inside, outside] = candidates.compute_mean_proxy_counts(&experiment.priority);
        let design_metrics = [
            ("pruned_variants", candidates.len() as f64),
            ("partners_inside", inside),
            ("partners_outside", outside),
        ];
        results.add_run(runner.study, setting, "design", design_metrics);
    }
    for (setting, enrichment, _) in SETTINGS {
        let architecture = make_design(enrichment, false).to_architecture(&candidates);
        for best in architecture.forecast_accuracy(&[gwas_sample_count as u64], &[enrichment])? {
            results.add_run(runner.study, setting, &best.design.name(), [("r2_theory", best.r * best.r)]);
        }
    }
    Ok(())
}
