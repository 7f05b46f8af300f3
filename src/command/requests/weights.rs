//! `genoscore weights`.

use clap::{Arg, Args};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::analysis::method::{
    EbOptions, Fit, FitInput, FitOptions, Ldpred, LdpredOptions, Method, SumstatsQcStatus, fit_weights,
};
use crate::command::arguments::clumping::{MatchArguments, report_matches};
use crate::command::arguments::cohort::{CohortArguments, GENOTYPES_GROUP};
use crate::command::arguments::gwas::{GwasArguments, RequiredStatistics};
use crate::command::arguments::gwas_size::GwasSizeArguments;
use crate::command::arguments::list_files;
use crate::command::arguments::metadata::MetadataArguments;
use crate::command::run::{JsonObject, Request, RunContext};
use crate::command::usage::{UsageError, check_required, find_specified};
use crate::command::values::{Count, Fraction, Kilobases, OpenFraction, PositiveFraction};
use crate::compute::harmonize::Ambiguous;
use crate::compute::ld::{LdMatrix, LdOptions, Window};
use crate::compute::panel::Panel;
use crate::export::output::weights::{write_parameters, write_weights};
use crate::io::genotype::Cohort;
use crate::io::table::{Gwas, Trait};
use crate::io::writer::{FloatFormat, Outputs};

#[derive(Args, Deserialize)]
#[command(mut_args(rename_to_ld), mut_group(GENOTYPES_GROUP, |group| group.required(false)))]
pub struct WeightsRequest {
    /// The method that estimates weights from effects
    #[arg(long, value_enum)]
    method: Method,
    /// For eb: the number of null variants that the prior adds per variant [default: selected by a bootstrap]
    #[arg(long, value_name = "FRACTION")]
    eb_prior: Option<Fraction>,
    /// For tweedie: use the liability-scale form, for a disease with this prevalence
    #[arg(long, value_name = "FRACTION")]
    prevalence: Option<OpenFraction>,
    /// The random seed of the bootstrap and the samplers
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    gwas: GwasArguments,
    #[command(flatten)]
    reference: CohortArguments,
    #[command(flatten)]
    matching: MatchArguments,
    #[command(flatten)]
    ldpred: LdpredArguments,
    #[command(flatten)]
    size: GwasSizeArguments,
    #[command(flatten)]
    metadata: MetadataArguments,
}

/// The genotypes of this command are an LD reference.
fn rename_to_ld(arg: Arg) -> Arg {
    let help =
        "The LD reference, in any genotype format. With it, every method uses only the rows that match it";
    match arg.get_id().as_str() {
        "geno" => arg.long("ld").alias(None).help(help),
        "pfile" => arg.hide(true).requires("geno"),
        _ => arg,
    }
}

#[derive(Args, Deserialize)]
#[command(next_help_heading = "LDpred2")]
struct LdpredArguments {
    /// The window on each side, in kilobases [default: 3 cM if the LD reference has a genetic map, else 3000]
    #[arg(long)]
    kb: Option<Kilobases>,
    /// The heritability [default: from LD score regression]
    #[arg(long, value_name = "FRACTION")]
    h2: Option<PositiveFraction>,
    /// For ldpred: the proportions of causal variants [default: 1,0.3,0.1 and so on to 1e-5]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "LIST")]
    causal: Vec<PositiveFraction>,
    /// For ldpred-auto: the number of chains [default: 30]
    #[arg(long, value_name = "N")]
    chains: Option<Count<1, 1000>>,
    /// Multiply the correlations by this factor [default: 0.95 for ldpred-auto, else 1]
    #[arg(long, value_name = "FRACTION")]
    ld_shrink: Option<Fraction>,
}

#[derive(Serialize)]
struct PanelRecord {
    samples: usize,
    ambiguous: Ambiguous,
    rows: JsonObject,
}

#[derive(Serialize)]
struct LdpredRecord {
    window: String,
    matrix_bytes: u64,
    r#trait: Trait,
    check: JsonObject,
}

#[derive(Serialize)]
struct Policies {
    method: Method,
    seed: u64,
}

impl Request for WeightsRequest {
    fn validate(&self) -> Result<(), UsageError> {
        let method = format!("method={}", self.method.name());
        check_required(self.method.needs_ld().then_some(&method), "ld", self.reference.has_genotypes())?;
        self.reference.validate("ld")?;
        self.gwas.validate()?;
        self.size.validate(true)
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let Self { method, seed, .. } = *self;
        let mut cohort = self.reference.open_if_specified(run.context)?;
        let mut outputs =
            run.create_outputs([self.reference.list_inputs(&cohort), list_files([&self.gwas.gwas])])?;
        self.warn_of_unused_options(run);
        let required =
            if method.needs_ld() { RequiredStatistics::EffectsAndSizes } else { RequiredStatistics::Effects };
        let gwas = self.gwas.read(required, run)?;
        if method.needs_ld() {
            self.to_ldpred_options().check_sample_size(&gwas)?;
        }
        run.end_step("read");

        let panel = cohort.as_mut().map(|cohort| self.load_panel(cohort, &gwas, run)).transpose()?;
        let fit = self.fit_method(&gwas, panel.as_ref(), run)?;
        run.end_step("fit");
        report_fit(&fit, run);
        run.record("policies", Policies { method, seed });
        write_weights(&mut outputs, &self.metadata.to_metadata(), &gwas, &fit.rows, &fit.scores)?;
        write_parameters(&mut outputs, &fit.parameters)?;
        Ok(outputs)
    }
}

impl WeightsRequest {
    /// These are not errors, so that a loop over the methods can use the same options.
    fn warn_of_unused_options(&self, run: &RunContext<'_>) {
        let Self { method, ref ldpred, .. } = *self;
        for (option, is_used) in [
            (find_specified!(self: eb_prior), method == Method::Eb),
            (find_specified!(self: prevalence), method == Method::Tweedie),
            (find_specified!(ldpred: causal), method == Method::Ldpred),
            (find_specified!(ldpred: h2), method.needs_ld()),
        ] {
            if let Some(option) = option.filter(|_| !is_used) {
                run.warn(format!("`{option}` has no effect on {}.", method.name()));
            }
        }
    }

    fn to_ldpred_options(&self) -> LdpredOptions {
        let heritability = self.ldpred.h2.map(f64::from);
        LdpredOptions {
            heritability,
            shrink: self.ldpred.ld_shrink.map(f64::from),
            ..self.size.to_options(self.seed)
        }
    }

    fn load_panel(&self, cohort: &mut Cohort, gwas: &Gwas, run: &mut RunContext<'_>) -> Result<Panel> {
        let options = self.matching.to_options();
        let panel = Panel::load(cohort, gwas, None, options, run.context)?;
        let rows = report_matches("LD reference", &panel, run);
        run.record("panel", PanelRecord { samples: panel.sample_count, ambiguous: options.ambiguous, rows });
        run.end_step("match");
        Ok(panel)
    }

    fn fit_method(&self, gwas: &Gwas, panel: Option<&Panel>, run: &mut RunContext<'_>) -> Result<Fit> {
        let options = FitOptions {
            eb: EbOptions { prior: self.eb_prior.map(f64::from), seed: self.seed },
            prevalence: self.prevalence.map(f64::from),
            causal_fractions: self.ldpred.causal.iter().map(|fraction| fraction.0).collect(),
            chain_count: self.ldpred.chains.map(|count| count.0),
            ..FitOptions::default()
        };
        let input = FitInput { gwas, matches: panel.map(|panel| &*panel.matches), ldpred: None };
        let Some(panel) = panel.filter(|_| self.method.needs_ld()) else {
            return fit_weights(self.method, input, &options, run.context);
        };
        let window = self.ldpred.kb.map(|distance| Window::Kilobases(distance.0));
        let matrix = LdMatrix::build(panel, LdOptions { window, ..LdOptions::default() }, run.context)?;
        let window = matrix.window();
        run.note(format!("LD within {window} takes {} MB.", matrix.byte_count().div_ceil(1_000_000)));
        run.end_step("ld");
        let ldpred = Ldpred::new(&matrix, gwas, &panel.matches, self.to_ldpred_options())?;
        let record = LdpredRecord {
            window: window.to_string(),
            matrix_bytes: matrix.byte_count(),
            r#trait: if ldpred.is_binary { Trait::Binary } else { Trait::Quantitative },
            check: report_sumstats_qc(&ldpred, run),
        };
        run.record("ldpred", record);
        fit_weights(self.method, FitInput { ldpred: Some(&ldpred), ..input }, &options, run.context)
    }
}

/// Returns the row count of each QC status.
fn report_sumstats_qc(ldpred: &Ldpred<'_>, run: &RunContext<'_>) -> JsonObject {
    run.note(if ldpred.is_binary {
        "The trait is binary: effects are log odds ratios, and N is the effective size."
    } else {
        "The trait is treated as quantitative. If it is not, specify `n_cases` and `n_controls`."
    });
    let counts = SumstatsQcStatus::ALL.map(|status| (status.name(), status.count_in(&ldpred.qc_statuses)));
    let nonzero =
        counts.iter().filter(|(_, count)| *count > 0).map(|(name, count)| format!("{count} {name}"));
    run.note(format!("QC against the LD reference: {}.", Vec::from_iter(nonzero).join(", ")));
    counts.into_iter().collect()
}

fn report_fit(fit: &Fit, run: &mut RunContext<'_>) {
    let format_parameter =
        |&(name, value): &(&str, f64)| format!("{name} {}", FloatFormat::SixDigits.format_value(value));
    if let Some(first) = fit.parameters.first().filter(|first| !first.values.is_empty()) {
        let values = first.values.iter().filter(|(_, value)| !value.is_nan()).map(format_parameter);
        run.note(format!("Fitted: {}.", Vec::from_iter(values).join(", ")));
    }
    let names: Vec<_> = fit.scores.iter().map(|score| &*score.name).collect();
    run.note(format!("{} weights for {}.", fit.rows.len(), names.join(", ")));
    if fit.scores.iter().all(|score| score.weights.iter().all(|&weight| weight == 0.0)) {
        run.warn(
            "Every weight is 0: the variance of the z-scores is no larger than under the null hypothesis.",
        );
    }
    let models =
        fit.parameters.iter().map(|set| (&set.model, JsonObject::from_iter(set.values.iter().copied())));
    run.record("parameters", JsonObject::from_iter(models));
}
