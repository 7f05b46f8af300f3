//! `genoscore compare`.

use serde::Serialize;

use crate::analysis::clumping::ClumpingOptions;
use crate::analysis::compare::{
    CohortGwas, ComparisonOptions, ComparisonResult, SkippedMethod, TunedSetting, compare_with_gwas,
    compare_without_gwas,
};
use crate::analysis::grid::CellThresholds;
use crate::analysis::method::{LdpredOptions, Method};
use crate::base::option_name::format_flags;
use crate::command::arguments::clumping::{ClumpingRecord, run_clumping};
use crate::command::arguments::gwas::{GwasArguments, RequiredStatistics};
use crate::command::arguments::gwas_size::GwasSizeArguments;
use crate::command::arguments::search::{
    AccuracyRecord, OverlapRecord, SearchArguments, SearchSetup, format_accuracy, report_overlap,
};
use crate::command::run::{JsonObject, Request, RunContext};
use crate::command::usage::UsageError;
use crate::command::values::{Count, Fraction, Kilobases, PositiveFraction};
use crate::compute::harmonize::Outcome;
use crate::compute::ld::Window;
use crate::compute::panel::Panel;
use crate::export::output::compare::{write_held_out, write_tables};
use crate::export::report::{self, MethodComparison, PrimaryResult};
use crate::io::writer::Outputs;
use crate::{Fault, FaultKind, Result};

const GWAS_HELP: &str =
    "GWAS summary statistics of other samples [default: run a GWAS of the cohort within each fold]";

#[derive(clap::Args, serde::Deserialize)]
#[command(mut_arg("gwas", |arg| arg.required(false).help(GWAS_HELP)))]
pub struct CompareRequest {
    #[command(flatten)]
    gwas: Option<GwasArguments>,
    #[command(flatten)]
    search: SearchArguments,
    /// The methods to compare with clumping and thresholding (C+T) [default: all]
    #[arg(long, value_enum, num_args = 1.., value_delimiter = ',', value_name = "LIST", help_heading = "Methods")]
    methods: Vec<Method>,
    /// The LDpred2 window on each side, in kilobases [default: 3 cM if there is a genetic map, else 3000]
    #[arg(long, value_name = "KB", help_heading = "Methods")]
    ldpred_kb: Option<Kilobases>,
    /// Multiply the LDpred2 correlations by this factor [default: 0.95 for ldpred-auto, else 1]
    #[arg(long, value_name = "FRACTION", help_heading = "Methods")]
    ld_shrink: Option<Fraction>,
    /// For ldpred: the proportions of causal variants [default: 1,0.3,0.1 and so on to 1e-5; without --gwas, not 0.3]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "LIST", help_heading = "Methods")]
    causal: Vec<PositiveFraction>,
    /// For ldpred-auto: the number of chains [default: 30; without --gwas, 8]
    #[arg(long, value_name = "N", help_heading = "Methods")]
    chains: Option<Count<1, 1000>>,
    #[command(flatten)]
    size: GwasSizeArguments,
}

#[derive(Serialize)]
struct ScanCounts {
    variants: usize,
    ambiguous_variants: u64,
}

#[derive(Serialize)]
struct ComparisonRecord {
    samples: usize,
    #[serde(flatten)]
    accuracy: AccuracyRecord,
    left_out: JsonObject,
    overlap: Option<OverlapRecord>,
}

impl Request for CompareRequest {
    fn validate(&self) -> Result<(), UsageError> {
        self.gwas.as_ref().map_or(Ok(()), GwasArguments::validate)?;
        self.search.validate()?;
        self.size.validate(self.gwas.is_some())
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let SearchSetup { mut cohort, mut reference, study, split, clumping_options, mut outputs } =
            self.search.open_inputs(self.gwas.as_ref().map(|arguments| &arguments.gwas), run)?;
        let clumping_options = ClumpingOptions { is_read_often: true, ..clumping_options };
        let options = self.to_options();
        let (result, gwas, panel) = if let Some(arguments) = &self.gwas {
            let gwas = arguments.read(RequiredStatistics::EffectsAndSizes, run)?;
            let clumping = run_clumping(&mut cohort, reference.as_mut(), &gwas, &clumping_options, run)?;
            (
                compare_with_gwas(&gwas, &clumping, &study, &split, &options, run.context)?,
                gwas,
                clumping.panel,
            )
        } else {
            let scan =
                CohortGwas::load(&mut cohort, reference.as_mut(), clumping_options.clone(), run.context)?;
            run.end_step("read");
            report_scanned_variants(&scan.panel, &clumping_options, run);
            (compare_without_gwas(&scan, &study, &split, &options, run.context)?, scan.template, scan.panel)
        };
        run.end_step("compare");
        report_methods(&result, run);
        report_best_method(&result, &study.name, run);
        self.report_skipped_methods(&result, run);

        let metadata = self.search.metadata.to_metadata();
        write_tables(&mut outputs, &metadata, cohort.samples(), &gwas, &panel.variants, &result)?;
        write_held_out(&mut outputs, cohort.samples(), &study, &split, &result)?;
        report::build_compare_page(&study.name, &panel, &result).write(&mut outputs)?;
        Ok(outputs)
    }
}

impl CompareRequest {
    fn to_options(&self) -> ComparisonOptions {
        let grid = self.search.to_options();
        ComparisonOptions {
            methods: self.methods.clone(),
            ldpred: LdpredOptions {
                shrink: self.ld_shrink.map(f64::from),
                ..self.size.to_options(grid.evaluation.seed)
            },
            window: self.ldpred_kb.map(|distance| Window::Kilobases(distance.0)),
            causal_fractions: self.causal.iter().map(|fraction| fraction.0).collect(),
            chain_count: self.chains.map(|count| count.0),
            grid,
        }
    }

    /// A method without a result fails the run only if `methods` names it.
    fn report_skipped_methods(&self, result: &ComparisonResult, run: &mut RunContext<'_>) {
        for SkippedMethod { name, reason } in &result.skipped {
            let message = format!("{name} is excluded: {reason}");
            if self.methods.iter().any(|method| method.name() == name) {
                let fault = Fault::new(message, "Otherwise remove it from `methods`");
                run.failures.push(fault.with_kind(FaultKind::MethodFailed).into());
            } else {
                run.warn(message + ".");
            }
        }
    }
}

fn report_scanned_variants(panel: &Panel, options: &ClumpingOptions, run: &mut RunContext<'_>) {
    let variants = panel.matches.len();
    let ambiguous_variants = panel.outcome_counts[Outcome::AmbiguousStrand];
    run.note(format!("No `gwas`: {variants} variants are tested and clumped within each fold."));
    if ambiguous_variants > 0 {
        run.note(format!(
            "  {ambiguous_variants} A/T and C/G variants are excluded; `ambiguous=keep` includes them."
        ));
    }
    run.record("clumping", ClumpingRecord::new(options, ScanCounts { variants, ambiguous_variants }));
}

fn report_methods(result: &ComparisonResult, run: &RunContext<'_>) {
    for (index, (method, score)) in result.methods.iter().zip(&result.evaluation.scores).enumerate() {
        let setting = match &method.setting {
            TunedSetting::Fixed => String::new(),
            TunedSetting::Thresholds(CellThresholds { low, high: None }) => format!("p <= {low:?}, "),
            TunedSetting::Thresholds(CellThresholds { low, high: Some(high) }) => {
                format!("p <= {low:?} (priority {high:?}), ")
            }
            TunedSetting::Score(name) => format!("{name}, "),
            TunedSetting::Stack(candidates) => format!("{} candidates, ", candidates.len()),
        };
        let baseline = &result.methods[0].name;
        let test =
            result.get_baseline_comparison(index).and_then(|test| test.r2_difference.zip(test.bootstrap?.p));
        let test = test.map_or_default(|(gain, p)| format!(" ({gain:+.4} against {baseline}, p {p:.2})"));
        let accuracy = format_accuracy(method.r2, &score.metrics);
        run.note(format!(
            "{}: held out {accuracy}{test}; {setting}{} variants.",
            method.name, method.variant_count
        ));
    }
    for warning in result.evaluation.describe_reversals() {
        run.warn(warning);
    }
}

fn report_best_method(result: &ComparisonResult, phenotype: &str, run: &mut RunContext<'_>) {
    let name = &result.methods[result.best_index].name;
    run.note(format!("Best method: {name}."));
    run.failures.extend(result.check_direction().err().map(Into::into));

    let PrimaryResult { r2, metrics } =
        MethodComparison::from_comparison(phenotype, result).get_primary_result();
    let increment = if result.evaluation.has_covariates { ", over the covariates" } else { "" };
    run.note(format!(
        "Accuracy, held out, with the choice of method{increment}: {}.",
        format_accuracy(r2, metrics)
    ));
    let record = ComparisonRecord {
        samples: metrics.sample_count,
        accuracy: AccuracyRecord::new(name.clone(), r2, metrics),
        left_out: result.skipped.iter().map(|method| (&method.name, format_flags(&method.reason))).collect(),
        overlap: result.overlap.as_ref().map(|overlap| report_overlap(overlap, run)),
    };
    run.record("comparison", record);
}
