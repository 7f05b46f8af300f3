//! `genoscore power`.

use crate::analysis::forecast::power::{Architecture, MixtureComponent, compute_log_odds_variance};
use crate::command::run::{Request, RunContext};
use crate::command::usage::{UsageError, exclude, find_specified, require};
use crate::command::values::{LargeCount, OpenFraction, Positive, parse_mixture_component};
use crate::export::{output, report};
use crate::io::study::Trait;
use crate::io::writer::Outputs;
use crate::{Fault, Result};

const MAX_SAMPLE_SIZES: usize = 200;
const MAX_ENRICHMENTS: usize = 5;
/// From Shi et al. (2016), as are the other defaults.
const DEFAULT_VARIANCE: f64 = 0.5;
const DEFAULT_PRIORITY_COUNT: u64 = 5000;

#[derive(clap::Args)]
pub struct PowerRequest {
    /// GWAS sample sizes, counting cases and controls
    #[arg(long, visible_alias = "n", num_args = 1.., value_delimiter = ',', value_name = "LIST")]
    #[arg(default_value = "10000,20000,40000,100000,200000,400000,1000000")]
    samples: Vec<LargeCount>,
    /// The number of independent variants
    #[arg(long, default_value = "53163", value_name = "N")]
    variants: LargeCount,
    /// The number of causal variants
    #[arg(long, default_value = "5000", value_name = "N")]
    causal: LargeCount,
    /// Normal components of the effects, each as its proportion of the causal variants and of their variance
    #[arg(long, num_args = 1.., value_delimiter = ',', value_parser = parse_mixture_component)]
    #[arg(default_value = "0.1:0.2,0.9:0.8", value_name = "FRACTION:FRACTION")]
    mixture: Vec<MixtureComponent>,
    /// The trait type
    #[arg(long = "trait", value_enum, default_value = "binary", value_name = "KIND")]
    kind: Trait,
    /// The heritability of a quantitative trait [default: 0.5] or, with --prevalence, of liability
    #[arg(long, value_name = "FRACTION")]
    h2: Option<OpenFraction>,
    /// The population prevalence
    #[arg(long, value_name = "FRACTION")]
    prevalence: Option<OpenFraction>,
    /// The genetic variance of a binary trait's log odds, instead of --h2 and --prevalence [default: 0.5]
    #[arg(long, value_name = "VARIANCE")]
    log_odds_variance: Option<Positive>,
    /// The proportion of cases in the GWAS [default: 0.5]
    #[arg(long, value_name = "FRACTION")]
    case_share: Option<OpenFraction>,
    /// Also forecast 2D scores, whose priority set has these fold enrichments in causal variants
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "LIST")]
    enrichment: Vec<Positive>,
    /// The number of variants in the priority set [default: 5000]
    #[arg(long, value_name = "N")]
    priority_variants: Option<LargeCount>,
}

#[derive(serde::Serialize)]
struct ArchitectureRecord {
    r#trait: Trait,
    variants: u64,
    causal: u64,
    variance: f64,
    mixture: Vec<[f64; 2]>,
    prevalence: Option<f64>,
    case_share: Option<f64>,
    priority_variants: Option<u64>,
}

impl Request for PowerRequest {
    fn validate(&self) -> Result<(), UsageError> {
        require!(self: prevalence => h2)?;
        exclude!(self: log_odds_variance => h2)?;
        require!(self: priority_variants => enrichment)
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        if self.samples.len() > MAX_SAMPLE_SIZES || self.enrichment.len() > MAX_ENRICHMENTS {
            let problem =
                format!("a run takes at most {MAX_SAMPLE_SIZES} sizes and {MAX_ENRICHMENTS} enrichments");
            return Err(Fault::new(problem, "Split `samples` or `enrichment` over several runs").into());
        }
        let architecture = self.to_architecture()?;
        let mut sample_sizes: Vec<_> = self.samples.iter().map(|size| size.0 as u64).collect();
        sample_sizes.sort_unstable();
        sample_sizes.dedup();
        let enrichments: Vec<_> = self.enrichment.iter().map(|enrichment| enrichment.0).collect();
        let rows = architecture.forecast_accuracy(&sample_sizes, &enrichments)?;
        run.end_step("forecast");

        let page = report::build_power_page(&architecture, &rows);
        for line in page.notes.iter().take(1).chain([&page.headline]) {
            run.note(line);
        }
        let record = ArchitectureRecord {
            r#trait: self.kind,
            variants: architecture.variant_count,
            causal: architecture.causal_count,
            variance: architecture.variance,
            mixture: self
                .mixture
                .iter()
                .map(|normal| [normal.variant_fraction, normal.variance_fraction])
                .collect(),
            prevalence: architecture.prevalence,
            case_share: architecture.case_fraction,
            priority_variants: (!enrichments.is_empty()).then_some(architecture.priority_count),
        };
        run.record("architecture", record);
        let mut outputs = run.create_outputs([])?;
        output::forecast::write_power(&mut outputs, &rows)?;
        page.write(&mut outputs)?;
        Ok(outputs)
    }
}

impl PowerRequest {
    fn to_architecture(&self) -> Result<Architecture, Fault> {
        let is_binary = self.kind == Trait::Binary;
        if !is_binary && let Some(option) = find_specified!(self: prevalence, log_odds_variance, case_share) {
            return Err(Fault::new("a quantitative trait has no cases", format!("Omit `{option}`")));
        }
        let variance = match (self.h2, self.prevalence) {
            (Some(h2), Some(prevalence)) => compute_log_odds_variance(h2.0, prevalence.0),
            (Some(_), None) if is_binary => {
                let remedy = "Add `prevalence`, or specify `trait=quantitative` or `log_odds_variance`";
                return Err(Fault::new("a binary trait's `h2` is undefined without its prevalence", remedy));
            }
            (Some(h2), None) => h2.0,
            (None, _) => self.log_odds_variance.map_or(DEFAULT_VARIANCE, f64::from),
        };
        Ok(Architecture {
            variant_count: self.variants.0 as u64,
            causal_count: self.causal.0 as u64,
            variance,
            mixture: self.mixture.clone(),
            case_fraction: is_binary.then(|| self.case_share.map_or(0.5, f64::from)),
            prevalence: self.prevalence.map(f64::from),
            priority_count: self.priority_variants.map_or(DEFAULT_PRIORITY_COUNT, |count| count.0 as u64),
        })
    }
}
