//! The options of LD clumping, and the clumping step of `clump`, `grid` and `compare`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::analysis::clumping::{Clumping, ClumpingOptions, PriorityLabels, clump_gwas};
use crate::command::run::{JsonObject, RunContext};
use crate::command::values::{Fraction, Kilobases};
use crate::compute::harmonize::{Ambiguous, Outcome};
use crate::compute::ld::R2Method;
use crate::compute::panel::{MatchOptions, Panel};
use crate::io::genotype::{Cohort, CohortInput, CohortOptions, Field};
use crate::io::table::Gwas;
use crate::{Context, Result};

#[derive(clap::Args, Deserialize)]
#[command(next_help_heading = "Clumping")]
pub struct ClumpingArguments {
    /// A variant joins a clump if its r2 with the index variant is above this threshold
    #[arg(long, default_value_t = Fraction(ClumpingOptions::default().r2))]
    r2: Fraction,
    /// A variant joins a clump only if it is less than this many kilobases from the index variant
    #[arg(long, default_value_t = Kilobases(ClumpingOptions::default().kilobases))]
    kb: Kilobases,
    /// The estimator of r2
    #[arg(long, value_enum, default_value_t, value_name = "METHOD")]
    r2_method: R2Method,
    /// The maximum p-value of an index variant
    #[arg(long, default_value = "1", value_name = "P")]
    max_p: Fraction,
    /// The genotypes of an LD reference [default: the cohort]
    #[arg(long, num_args = 1.., value_name = "PATH")]
    ld: Vec<CohortInput>,
    #[command(flatten)]
    matching: MatchArguments,
}

/// How a GWAS is matched to genotypes.
#[derive(clap::Args, Deserialize)]
pub struct MatchArguments {
    /// How to treat strand-ambiguous (A/T and C/G) rows
    #[arg(long, value_enum, default_value_t, value_name = "RULE")]
    ambiguous: Ambiguous,
    /// The minimum proportion of variants that the GWAS and the genotypes share, out of whichever has fewer
    #[arg(long, default_value_t = Fraction(MatchOptions::default().min_overlap), value_name = "FRACTION")]
    min_overlap: Fraction,
    /// Continue even if a chromosome of the GWAS is absent from the genotypes, or has no matching variant
    #[arg(long)]
    allow_missing_chr: bool,
}

impl MatchArguments {
    pub fn to_options(&self) -> MatchOptions {
        let Self { ambiguous, min_overlap, allow_missing_chr } = *self;
        MatchOptions { ambiguous, min_overlap: min_overlap.0, allow_missing_chr }
    }
}

impl ClumpingArguments {
    pub fn open_reference(&self, field: Option<Field>, context: &Context<'_>) -> Result<Option<Cohort>> {
        open_reference(&self.ld, field, context)
    }

    pub fn to_options(&self) -> ClumpingOptions {
        ClumpingOptions {
            matching: self.matching.to_options(),
            r2: self.r2.0,
            kilobases: self.kb.0,
            r2_method: self.r2_method,
            max_p: self.max_p.0,
            ..ClumpingOptions::default()
        }
    }
}

/// Opens an LD reference, unless `sources` is empty.
pub fn open_reference(
    sources: &[CohortInput],
    field: Option<Field>,
    context: &Context<'_>,
) -> Result<Option<Cohort>> {
    let options = CohortOptions { field, ..CohortOptions::default() };
    (!sources.is_empty()).then(|| Cohort::open(sources, options, context)).transpose()
}

pub fn list_reference_inputs(reference: &Option<Cohort>) -> Vec<&Path> {
    reference.iter().flat_map(Cohort::files).flat_map(|file| file.paths()).collect()
}

/// The section `clumping` of `run.json`.
#[derive(Serialize)]
pub struct ClumpingRecord<Counts> {
    r2: f64,
    kb: f64,
    r2_method: R2Method,
    max_p: f64,
    ambiguous: Ambiguous,
    #[serde(flatten)]
    counts: Counts,
}

impl<Counts> ClumpingRecord<Counts> {
    pub fn new(options: &ClumpingOptions, counts: Counts) -> Self {
        let ClumpingOptions { r2, kilobases, r2_method, max_p, .. } = *options;
        Self { r2, kb: kilobases, r2_method, max_p, ambiguous: options.matching.ambiguous, counts }
    }
}

#[derive(Serialize)]
struct ClumpCounts {
    samples: usize,
    rows: JsonObject,
    not_in_ld_panel: usize,
    clumps: usize,
}

/// Reports how the GWAS matched the genotypes called `label`, and returns the row count of each outcome.
pub fn report_matches(label: &str, panel: &Panel, run: &RunContext<'_>) -> JsonObject {
    let counts = Outcome::ALL.map(|outcome| (outcome.name(), panel.outcome_counts[outcome]));
    let others = counts[1..].iter().filter(|(_, count)| *count > 0);
    let others: String = others.map(|(name, count)| format!(", {count} {name}")).collect();
    run.note(format!(
        "{label}: {} samples. GWAS rows: {} matched{others}.",
        panel.sample_count,
        panel.matches.len()
    ));
    counts.into_iter().collect()
}

pub fn report_clump_count(clumping: &Clumping, run: &RunContext<'_>) {
    run.note(format!("{} variants form {} clumps.", clumping.matches.len(), clumping.clumps.len()));
}

/// Clumps `gwas`, and reports and records the result.
pub fn run_clumping(
    cohort: &mut Cohort,
    reference: Option<&mut Cohort>,
    gwas: &Gwas,
    options: &ClumpingOptions,
    run: &mut RunContext<'_>,
) -> Result<Clumping> {
    run.end_step("read");
    let clumping = clump_gwas(cohort, reference, gwas, options, run.context)?;
    run.end_step("clump");

    let panel = &clumping.panel;
    let rows = report_matches("Cohort", panel, run);
    let not_in_ld_panel = panel.matches.len() - clumping.matches.len();
    if not_in_ld_panel > 0 {
        run.note(format!(
            "  Excluded {not_in_ld_panel} that have no position or are not in the LD reference."
        ));
    }
    report_clump_count(&clumping, run);
    for PriorityLabels { name, values } in &clumping.labels {
        let member_count = values.iter().filter(|&&is_member| is_member).count();
        run.note(format!("  {member_count} index variants are in {name}."));
    }
    let counts =
        ClumpCounts { samples: panel.sample_count, rows, not_in_ld_panel, clumps: clumping.clumps.len() };
    run.record("clumping", ClumpingRecord::new(options, counts));
    Ok(clumping)
}
