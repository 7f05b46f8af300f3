//! The options of a run that processes one shard of the variants.

use crate::command::usage::{UsageError, require};
use crate::io::genotype::Shard;

#[derive(clap::Args, serde::Deserialize)]
#[command(next_help_heading = "Cluster")]
pub struct ShardArguments {
    /// Write PREFIX.partial, which `genoscore merge` combines with the other shards and validates
    #[arg(long)]
    partial: bool,
    /// Process the Ith of N shards of the variants
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
}

impl ShardArguments {
    pub fn validate(&self) -> Result<(), UsageError> {
        require!(self: shard => partial)
    }

    /// Returns `None` unless the run writes a partial file.
    pub fn get_shard(&self) -> Option<Shard> {
        self.partial.then(|| self.shard.unwrap_or(Shard::ALL))
    }
}
