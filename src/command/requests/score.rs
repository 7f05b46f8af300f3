//! `genoscore score`.

mod output;

use std::collections::HashSet;
use std::path::PathBuf;

pub use output::ScoreOutputArguments;

use super::MAX_DESCRIBED;
use crate::analysis::score::{Missing, ScoreOptions, score, write_shard};
use crate::command::arguments::cohort::CohortArguments;
use crate::command::arguments::columns::VariantColumns;
use crate::command::arguments::list_files;
use crate::command::arguments::shard::ShardArguments;
use crate::command::deserialize::deserialize_path;
use crate::command::run::{Request, RunContext};
use crate::command::usage::UsageError;
use crate::command::values::Fraction;
use crate::compute::engine::HaploidX;
use crate::compute::harmonize::Ambiguous;
use crate::io::liftover::Chain;
use crate::io::table::{Frequencies, TableInput, WeightColumnNames, Weights};
use crate::io::writer::Outputs;
use crate::{Context, Result};

#[derive(clap::Args, serde::Deserialize)]
pub struct ScoreRequest {
    #[command(flatten)]
    cohort: CohortArguments,
    #[command(flatten)]
    scoring: ScoringArguments,
    #[command(flatten)]
    columns: VariantColumns,
    /// Weights, such as BETA or 3-18 [default: a recognized effect column, or else every other numeric column]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "COL")]
    weight_cols: Vec<String>,
    #[command(flatten)]
    output: ScoreOutputArguments,
    #[command(flatten)]
    shard: ShardArguments,
}

#[derive(clap::Args, serde::Deserialize)]
#[command(next_help_heading = "Scoring")]
struct ScoringArguments {
    /// PGS Catalog scoring files, or tables of variant, effect allele and weights; or directories or lists of them
    #[arg(long, required = true, num_args = 1.., value_name = "FILE")]
    weights: Vec<TableInput>,
    /// Lift the weights over to the cohort's genome build with this UCSC chain file
    #[arg(long, value_name = "FILE")]
    #[serde(deserialize_with = "deserialize_path")]
    chain: Option<PathBuf>,
    /// Refuse a score if a lower proportion of its rows match, or (up to 0.5) of its squared weight
    #[arg(long, default_value_t = Fraction(ScoreOptions::default().min_overlap), value_name = "FRACTION")]
    min_overlap: Fraction,
    /// Continue even if a chromosome that has weights is absent from the cohort, or has no matching variant
    #[arg(long)]
    allow_missing_chr: bool,
    /// How to treat strand-ambiguous (A/T and C/G) rows
    #[arg(long, value_enum, default_value_t, value_name = "RULE")]
    ambiguous: Ambiguous,
    /// How to impute a missing call
    #[arg(long, value_enum, default_value_t, value_name = "RULE")]
    missing: Missing,
    /// Impute missing calls from these allele frequencies (.afreq, .acount or .frq)
    #[arg(long, value_name = "FILE")]
    read_freq: Option<TableInput>,
    /// The dosage coding of X in males
    #[arg(long, value_enum, default_value_t, value_name = "CODING")]
    haploid_x: HaploidX,
}

#[derive(serde::Serialize)]
struct Policies<'a> {
    min_overlap: Fraction,
    allow_missing_chr: bool,
    ambiguous: Ambiguous,
    missing: Missing,
    read_freq: bool,
    chain: bool,
    haploid_x: HaploidX,
    columns: Vec<&'a str>,
}

impl Request for ScoreRequest {
    fn validate(&self) -> Result<(), UsageError> {
        self.cohort.validate("geno")?;
        self.shard.validate()
    }

    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let ScoringArguments { weights, chain, read_freq, .. } = &self.scoring;
        let context = run.context;
        run.stdout_suffix = Some(self.output.get_main_suffix());
        if self.shard.get_shard().is_some() {
            run.command = "partial";
            run.stdout_suffix = Some("partial");
        }
        let names = WeightColumnNames { variant: self.columns.to_names(), weights: self.weight_cols.clone() };
        let tables = Weights::expand_paths(weights)?;
        let read_weights = || -> Result<_> {
            let chain = chain.as_deref().map(Chain::read).transpose()?;
            let files = Weights::read_each(&tables, &names, chain.as_ref(), context);
            context.check_cancelled().map(|()| files)
        };
        let (cohort, files) = rayon::join(|| self.cohort.open(context), read_weights);
        let mut cohort = cohort?;
        let (mut files, mut unreadable) = files?;
        if let Some(last) = unreadable.pop_if(|_| files.is_empty()) {
            run.failures.extend(unreadable.into_iter().map(|file| file.error));
            return Err(last.error);
        }
        let table_paths: HashSet<_> = tables.iter().map(TableInput::path).collect();
        let lists = weights.iter().filter(|input| !table_paths.contains(input.path()));
        let table_files = list_files(tables.iter().chain(lists).chain(read_freq));
        let mut outputs = run.create_outputs([
            self.cohort.list_inputs(&cohort),
            table_files,
            Vec::from_iter(chain.as_deref()),
        ])?;
        let options = self.scoring.read_options(context)?;
        for file in files.iter().take(MAX_DESCRIBED) {
            run.note(format!("{}: {} rows; {}.", file.path.display(), file.rows.len(), file.description));
        }
        run.end_step("read");

        self.output.prepare_weights(&mut files);
        run.record("policies", self.scoring.get_policies(&files));
        let report_frequencies =
            || options.frequencies.as_ref().map_or(Ok(()), |table| table.report_matches(context));
        if let Some(shard) = self.shard.get_shard() {
            let row_count =
                write_shard(&mut cohort, shard, &files, &unreadable, &options, &mut outputs, context)?;
            report_frequencies()?;
            run.end_step("score");
            run.note(format!("This shard scored {row_count} rows in {} samples.", cohort.samples().len()));
            for file in &unreadable {
                run.warn(format!("Deferred to `genoscore merge`: {}.", file.error));
            }
        } else {
            let scoring = score(&mut cohort, &files, &options, context)?;
            report_frequencies()?;
            run.end_step("score");
            self.output.write_scores(cohort.samples(), &files, unreadable, scoring, &mut outputs, run)?;
        }
        Ok(outputs)
    }
}

impl ScoringArguments {
    fn read_options(&self, context: &Context<'_>) -> Result<ScoreOptions> {
        let Self { min_overlap, allow_missing_chr, ambiguous, missing, haploid_x, .. } = *self;
        let frequencies =
            self.read_freq.as_ref().map(|table| Frequencies::read(table, context)).transpose()?;
        Ok(ScoreOptions {
            min_overlap: min_overlap.0,
            allow_missing_chr,
            ambiguous,
            missing,
            frequencies,
            haploid_x,
        })
    }

    fn get_policies<'a>(&self, files: &'a [Weights]) -> Policies<'a> {
        let Self { min_overlap, allow_missing_chr, ambiguous, missing, haploid_x, .. } = *self;
        let read_freq = self.read_freq.is_some();
        let chain = self.chain.is_some();
        let columns = files.iter().map(|file| &*file.description).collect();
        Policies { min_overlap, allow_missing_chr, ambiguous, missing, read_freq, chain, haploid_x, columns }
    }
}
