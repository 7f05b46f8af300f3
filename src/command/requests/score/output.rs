//! Reports and writes the scores of `score` and `merge`.

use crate::analysis::score::{Coverage, Scoring};
use crate::base::sample::Samples;
use crate::command::requests::MAX_DESCRIBED;
use crate::command::run::RunContext;
use crate::command::values::serialize_by_value_name;
use crate::compute::harmonize::Outcome;
use crate::export::output::{scores, sscore};
use crate::export::report;
use crate::io::table::{UnreadableFile, Weights};
use crate::io::writer::Outputs;
use crate::{Fault, Result};

#[derive(clap::Args, serde::Deserialize)]
#[command(next_help_heading = "Scores")]
pub struct ScoreOutputArguments {
    /// The format of the table of scores
    #[arg(long, value_enum, default_value_t)]
    format: ScoreFormat,
    /// Also write an HTML report, and its plots
    #[arg(long)]
    report: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum ScoreFormat {
    /// scores.tsv
    #[default]
    Tsv,
    /// scores.tsv and PLINK 2's .sscore
    Sscore,
    /// scores.parquet
    Parquet,
}

serialize_by_value_name!(ignore_case = false: ScoreFormat);

#[derive(serde::Serialize)]
struct Counts {
    samples: usize,
    variants: u64,
    skipped_variants: u64,
    scores: usize,
    refused_scores: usize,
    missing_calls: u64,
    passes: usize,
}

impl ScoreOutputArguments {
    pub fn get_main_suffix(&self) -> &'static str {
        match self.format {
            ScoreFormat::Tsv => "scores.tsv",
            ScoreFormat::Sscore => "sscore",
            ScoreFormat::Parquet => "scores.parquet",
        }
    }

    /// Adds the auxiliary scores that the output format needs.
    pub fn prepare_weights(&self, files: &mut [Weights]) {
        if self.format == ScoreFormat::Sscore {
            sscore::add_allele_count_scores(files);
        }
    }

    /// Reports and writes the accepted scores. Each refused score and unreadable file is a failure of `run`.
    pub fn write_scores(
        &self,
        samples: &Samples,
        files: &[Weights],
        unreadable: Vec<UnreadableFile>,
        mut scoring: Scoring,
        outputs: &mut Outputs,
        run: &mut RunContext<'_>,
    ) -> Result<()> {
        let has_allele_counts = scoring.coverage.iter().any(|coverage| coverage.is_allele_count);
        if self.format == ScoreFormat::Sscore && !has_allele_counts {
            return Err(
                Fault::new("the shards did not count alleles", "Run them with `format=sscore` too").into()
            );
        }
        let allele_counts = sscore::AlleleCountColumns::extract_from(&mut scoring, files);
        for coverage in &scoring.coverage {
            run.failures
                .extend(coverage.refusal.clone().map(|fault| fault.in_file(&files[coverage.file].path)));
        }
        let counts = Counts {
            samples: samples.len(),
            variants: scoring.variant_count,
            skipped_variants: scoring.unusable_variant_count,
            scores: scoring.columns.len(),
            refused_scores: scoring.coverage.len() - scoring.columns.len(),
            missing_calls: scoring.samples.missing.iter().map(|&count| u64::from(count)).sum(),
            passes: scoring.pass_count,
        };
        run.record("counts", counts);

        if scoring.columns.is_empty() {
            scores::write_matching(outputs, files, &unreadable, &scoring)?;
            run.keep_stale_outputs(outputs, self.get_main_suffix());
        } else {
            report_scoring(samples, files, &scoring, run);
            let write = if self.format == ScoreFormat::Parquet {
                scores::write_parquet
            } else {
                scores::write_scores
            };
            write(outputs, samples, &scoring.columns)?;
            scores::write_diagnostics(outputs, samples, files, &unreadable, &scoring)?;
            if has_allele_counts {
                sscore::write_sscore(outputs, samples, &scoring, &allele_counts)?;
            }
            if self.report {
                report::build_scoring_page(&scoring, &unreadable).write(outputs)?;
            }
        }
        run.failures.extend(unreadable.into_iter().map(|file| file.error));
        Ok(())
    }
}

fn report_scoring(samples: &Samples, files: &[Weights], scoring: &Scoring, run: &RunContext<'_>) {
    run.note(format!("Cohort: {} samples, {} variants.", samples.len(), scoring.variant_count));
    if let count @ 1.. = scoring.unusable_variant_count {
        run.note(format!(
            "Skipped {count} variants with a negative position, two equal alleles or no genotypes."
        ));
    }
    let call_counts = scoring.samples.missing.iter().zip(&scoring.samples.expected);
    if let count @ 1.. = call_counts.filter(|&(&missing, &expected)| missing > expected / 2).count() {
        run.warn(format!(
            "{count} samples have a missing-call rate above 0.5. See samples.tsv, and exclude them with `mind`."
        ));
    }
    for coverage in scoring.coverage.iter().filter(|coverage| coverage.refusal.is_none()).take(MAX_DESCRIBED)
    {
        report_coverage(coverage, &files[coverage.file], run);
    }
    if let count @ 1.. = scoring.columns.len().saturating_sub(MAX_DESCRIBED) {
        run.note(format!("The other {count} scores are described in match.tsv."));
    }
}

fn report_coverage(coverage: &Coverage, file: &Weights, run: &RunContext<'_>) {
    let to_percent = |squared_weight| 100.0 * coverage.compute_weight_fraction(squared_weight);
    let weight = match to_percent(coverage.sum_matched_squares()) {
        percent if percent.is_nan() => "all with a weight of 0".to_owned(),
        percent => format!("with {:.1}% of the squared weight", percent.min(100.0)),
    };
    run.note(format!(
        "{}: matched {} of {} rows ({:.1}%), {weight}.",
        coverage.name,
        coverage.count_matched_rows(),
        coverage.count_eligible_rows(),
        100.0 * coverage.compute_overlap(),
    ));
    if let Some(rows) = scores::format_largest_unmatched_weights(file, coverage) {
        run.note(format!("  Largest unmatched weights: {rows}"));
    }
    if let count @ 1.. = coverage.count_rows(Outcome::AmbiguousStrand) {
        let percent = to_percent(coverage.squared_weights[Outcome::AmbiguousStrand]);
        run.note(format!(
            "  Dropped {count} A/T and C/G rows of unknown strand, {percent:.1}% of the squared weight."
        ));
    }
}
