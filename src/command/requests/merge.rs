//! `genoscore merge`.

use std::path::PathBuf;

use super::grid::run_search;
use super::score::ScoreOutputArguments;
use crate::Result;
use crate::analysis::{grid, score};
use crate::command::arguments::clumping::report_clump_count;
use crate::command::arguments::metadata::MetadataArguments;
use crate::command::run::{JsonObject, Request, RunContext};
use crate::command::values::Fraction;
use crate::io::partial::{PartialKind, PartialSet};
use crate::io::writer::Outputs;

#[derive(clap::Args)]
pub struct MergeRequest {
    /// The files that `score --partial` or `grid --partial` wrote, in any order
    #[arg(required = true, value_name = "PARTIAL")]
    partials: Vec<PathBuf>,
    /// Refuse a score if a lower proportion of its rows match [default: the shards' value]
    #[arg(long, value_name = "FRACTION")]
    min_overlap: Option<Fraction>,
    /// Continue even if a chromosome that has weights is in no shard
    #[arg(long)]
    allow_missing_chr: bool,
    #[command(flatten)]
    output: ScoreOutputArguments,
    #[command(flatten)]
    metadata: MetadataArguments,
}

impl Request for MergeRequest {
    fn run(&self, run: &mut RunContext<'_>) -> Result<Outputs> {
        let partials = PartialSet::open(&self.partials)?;
        let is_score = partials.kind() == PartialKind::Score;
        run.command = if is_score { "score" } else { "grid" };
        run.stdout_suffix = is_score.then(|| self.output.get_main_suffix());
        let mut outputs = run.create_outputs([self.partials.iter().map(PathBuf::as_path).collect()])?;
        run.record("policies", JsonObject::from_iter(partials.settings().iter().cloned()));
        if is_score {
            let merged = score::merge(
                &partials,
                self.min_overlap.map(f64::from),
                self.allow_missing_chr,
                run.context,
            )?;
            run.end_step("merge");
            self.output.write_scores(
                &merged.samples,
                &merged.files,
                merged.unreadable,
                merged.scoring,
                &mut outputs,
                run,
            )?;
        } else {
            let input = grid::merge_shards(&partials, self.allow_missing_chr, run.context)?;
            run.end_step("merge");
            report_clump_count(&input.clumping, run);
            run_search(&input, &self.metadata.to_metadata(), &mut outputs, run)?;
        }
        Ok(outputs)
    }
}
