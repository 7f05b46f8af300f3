//! `genoscore roc`.

use std::path::PathBuf;

use clap::{Arg, Args};
use serde::{Deserialize, Serialize};

use super::MAX_DESCRIBED;
use crate::analysis::clumping::{ClumpingOptions, clump_gwas};
use crate::analysis::forecast::{
    CodingScheme, GroupSizes, PredictOptions, Prediction, RiskStudy, SelectionOptions, StudyFile,
    StudyFileKind, compare_observed, predict, select_from_gwas, select_from_weights,
};
use crate::command::arguments::clumping::{list_reference_inputs, open_reference};
use crate::command::arguments::gwas::{GwasArguments, RequiredStatistics};
use crate::command::arguments::list_files;
use crate::command::arguments::study::PhenotypeArguments;
use crate::command::deserialize::deserialize_path;
use crate::command::run::{Request, RunContext};
use crate::command::usage::{UsageError, check_required, exclude, find_specified, require};
use crate::command::values::{Fraction, Kilobases};
use crate::compute::harmonize::Ambiguous;
use crate::export::output::forecast;
use crate::export::report::{self, Site};
use crate::io::genotype::{Cohort, CohortInput};
use crate::io::study::{Study, Trait};
use crate::io::table::{ScoreTable, TableInput, WeightColumnNames, Weights};
use crate::io::writer::Outputs;
use crate::{Context, Fault, Result};

const DEFAULT_R2: f64 = 0.01;

/// The studies may be a GWAS, so they are that option under another name.
fn rename_to_studies(gwas: Arg) -> Arg {
    let help = "Studies' odds ratios and allele frequencies, or a binary trait's GWAS or scoring file";
    gwas.long("studies").help(help).help_heading("Studies").display_order(0)
}

#[derive(Args, Deserialize)]
#[command(next_help_heading = "Studies", mut_arg("gwas", rename_to_studies))]
pub struct RocRequest {
    /// The type of the file [default: detected from its header]
    #[arg(long, value_enum)]
    kind: Option<StudyFileKind>,
    /// How genotypes are coded
    #[arg(long, value_enum, default_value_t)]
    model: CodingScheme,
    /// Also write a catalog of the studies, as web pages in this directory
    #[arg(long, value_name = "DIR")]
    #[serde(deserialize_with = "deserialize_path")]
    site: Option<PathBuf>,
    #[command(flatten)]
    simulation: SimulationArguments,
    #[command(flatten)]
    observed: ObservedArguments,
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    file: GwasArguments,
}

#[derive(Args, Deserialize)]
#[command(next_help_heading = "Simulation")]
struct SimulationArguments {
    /// Fit and test a regression on a simulated population, as Patron et al. do
    #[arg(long)]
    simulate: bool,
    /// The number of cases to simulate [default: the study's]
    #[arg(long, value_name = "N")]
    cases: Option<u32>,
    /// The number of controls to simulate [default: the study's]
    #[arg(long, value_name = "N")]
    controls: Option<u32>,
    /// Use ridge regression even if the variants are not collinear
    #[arg(long)]
    ridge: bool,
    /// Do not write the simulated samples
    #[arg(long)]
    no_population: bool,
    /// The random seed of the population
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
}

#[derive(Args, Deserialize)]
#[command(next_help_heading = "Comparison with observed scores")]
struct ObservedArguments {
    /// A table of IID and scores, whose ROC curves are tested against the predicted curve
    #[arg(long, value_name = "FILE")]
    scores: Option<TableInput>,
    /// Score columns, such as PGS000018 or 3-18 [default: every score column]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "COL")]
    score_cols: Vec<String>,
    #[command(flatten)]
    phenotype: PhenotypeArguments,
}

#[derive(Args, Deserialize)]
#[command(next_help_heading = "Variants of a GWAS or scoring file")]
struct SelectionArguments {
    /// Keep the variants of a GWAS that have a lower p-value [default: 5e-8]
    #[arg(long, value_name = "P")]
    max_p: Option<Fraction>,
    /// Variants this many kilobases apart are treated as independent
    #[arg(long, default_value_t = Kilobases(SelectionOptions::default().kilobases))]
    kb: Kilobases,
    /// Clump a GWAS in this LD reference, and not by distance alone
    #[arg(long, num_args = 1.., value_name = "PATH")]
    ld: Vec<CohortInput>,
    /// With --ld, variants with at most this r2 are treated as independent [default: 0.01]
    #[arg(long)]
    r2: Option<Fraction>,
    /// Treat the variants as independent at any distance
    #[arg(long)]
    assume_independent: bool,
    /// Treat a GWAS's effects as log odds ratios, whatever its standard errors imply
    #[arg(long)]
    assume_log_odds: bool,
}

#[derive(Serialize)]
struct SelectionRecord {
    max_p: f64,
    kb: f64,
    r2: Option<f64>,
}

#[derive(Serialize)]
struct Policies {
    model: CodingScheme,
    seed: Option<u64>,
    ridge: bool,
}

#[derive(Serialize)]
struct Counts {
    studies: usize,
    variants: usize,
}

impl Request for RocRequest {
    fn validate(&self) -> Result<(), UsageError> {
        let Self { simulation, observed, selection, .. } = self;
        require!(simulation: cases, ridge, no_population => simulate)?;
        require!(simulation: cases => controls)?;
        require!(simulation: controls => cases)?;
        let phenotype = &observed.phenotype;
        check_required(find_specified!(observed: scores), "pheno", phenotype.pheno.is_some())?;
        check_required(find_specified!(phenotype: pheno), "scores", observed.scores.is_some())?;
        require!(observed: score_cols => scores)?;
        require!(phenotype: pheno_name => pheno)?;
        require!(selection: r2 => ld)?;
        exclude!(selection: ld => assume_independent)?;
        self.file.validate()
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let Self { model, ref simulation, ref observed, ref file, .. } = *self;
        let mut reference = open_reference(&self.selection.ld, None, run.context)?;
        let tables =
            list_files([&file.gwas].into_iter().chain(&observed.scores).chain(&observed.phenotype.pheno));
        let mut outputs = run.create_outputs([tables, list_reference_inputs(&reference)])?;
        let site = self.site.as_deref().map(|directory| Site::open(directory, &outputs)).transpose()?;

        let mut studies = self.read_studies(reference.as_mut(), run)?;
        if let Some((cases, controls)) = simulation.cases.zip(simulation.controls) {
            for study in &mut studies {
                study.sizes = Some(GroupSizes { controls, cases });
            }
        }
        let observed = observed.read(run.context)?;
        run.end_step("read");

        let seed = simulation.simulate.then_some(simulation.seed);
        let options = PredictOptions { simulate: seed, always_ridge: simulation.ridge };
        let mut predictions =
            predict(studies, options, run.context).map_err(|error| error.in_file(file.gwas.path()))?;
        if let Some(ObservedScores { study, table }) = &observed {
            compare_observed(&mut predictions, study, &table.scores)?;
        }
        run.end_step("predict");

        let page = report::build_roc_page(&predictions, model);
        report_predictions(&predictions, model, run);
        run.note(&page.headline);
        run.record("policies", Policies { model, seed, ridge: simulation.ridge });
        let variants = predictions.iter().map(|prediction| prediction.study.variants.len()).sum();
        run.record("counts", Counts { studies: predictions.len(), variants });

        forecast::write_all(&mut outputs, &predictions, !simulation.no_population)?;
        page.write(&mut outputs)?;
        if let Some(site) = site {
            let index_path = site.write(&predictions, model, !simulation.no_population)?;
            run.note(format!("The catalog starts at {}.", index_path.display()));
        }
        Ok(outputs)
    }
}

impl RocRequest {
    fn read_studies(
        &self,
        reference: Option<&mut Cohort>,
        run: &mut RunContext<'_>,
    ) -> Result<Vec<RiskStudy>> {
        let Self { selection, file, .. } = self;
        let options = SelectionOptions {
            max_p: selection.max_p.map_or(SelectionOptions::default().max_p, f64::from),
            kilobases: selection.kb.0,
            assume_independent: selection.assume_independent,
            assume_log_odds: selection.assume_log_odds,
            scheme: self.model,
        };
        let source = StudyFile::open(&file.gwas, self.kind, run.context)?;
        run.record("kind", source.kind);
        let gwas_option = find_specified!(selection: ld, max_p).or(file.find_statistic_option());
        match (source.kind, gwas_option) {
            (StudyFileKind::Gwas, _) => Ok(vec![self.read_gwas(reference, options, run)?]),
            (_, Some(option)) => {
                let problem = format!("`{option}` is for a GWAS, and this file is not read as one");
                Err(Fault::new(problem, "Omit it or, if the file is a GWAS, specify `kind=gwas`")
                    .in_file(file.gwas.path()))
            }
            (StudyFileKind::List, None) => source.read_list(self.model, run.context),
            (StudyFileKind::Weights, None) => {
                let names = WeightColumnNames { variant: file.columns.to_names(), weights: Vec::new() };
                let weights = Weights::read(&file.gwas, &names, run.context)?;
                let Weights { path, rows, description, .. } = &weights;
                run.note(format!(
                    "{}: {} rows of log odds ratios; {description}.",
                    path.display(),
                    rows.len()
                ));
                select_from_weights(&weights, options, run.context)
            }
        }
    }

    fn read_gwas(
        &self,
        reference: Option<&mut Cohort>,
        selection: SelectionOptions,
        run: &mut RunContext<'_>,
    ) -> Result<RiskStudy> {
        let gwas = self.file.read(RequiredStatistics::EffectsAndSizes, run)?;
        let SelectionOptions { max_p, kilobases, .. } = selection;
        let r2 = self.selection.r2.map_or(DEFAULT_R2, f64::from);
        // Rows that are not in the reference are thinned by distance instead.
        let mut options =
            ClumpingOptions { r2, kilobases, max_p, allow_cohort_subset: true, ..ClumpingOptions::default() };
        // The strand affects neither r2 nor a row's own frequency.
        options.matching.ambiguous = Ambiguous::Keep;
        let clumping =
            reference.map(|cohort| clump_gwas(cohort, None, &gwas, &options, run.context)).transpose()?;
        run.record(
            "selection",
            SelectionRecord { max_p, kb: kilobases, r2: clumping.is_some().then_some(r2) },
        );
        select_from_gwas(&gwas, clumping.as_ref(), selection, run.context)
    }
}

/// The samples that have a score and a phenotype, and their scores.
struct ObservedScores {
    study: Study,
    table: ScoreTable,
}

impl ObservedArguments {
    fn read(&self, context: &Context<'_>) -> Result<Option<ObservedScores>> {
        let Some(scores) = &self.scores else { return Ok(None) };
        let mut table = ScoreTable::read(scores, &self.score_cols, context)?;
        let study =
            Study::read(&table.samples, None, &self.phenotype.to_files(Some(Trait::Binary)), context)?;
        for (_, values) in &mut table.scores {
            *values = study.select_values(values);
        }
        Ok(Some(ObservedScores { study, table }))
    }
}

fn report_predictions(predictions: &[Prediction], scheme: CodingScheme, run: &RunContext<'_>) {
    run.note(format!("The variants are treated as independent and {}.", scheme.description()));
    for prediction in predictions.iter().take(MAX_DESCRIBED) {
        run.note(format!(
            "{}: AUC {:.4}; h2 {:.4} on a logistic liability (Pawitan), {:.4} as (2 AUC - 1)^2.",
            prediction.study.name.escape_debug(),
            prediction.curve().auc.value,
            prediction.study.compute_h2_pawitan(),
            prediction.compute_h2_auc(),
        ));
    }
}
