//! The options that define the priority sets of two-dimensional (2D) thresholding.

use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

use super::list_files;
use crate::analysis::clumping::{ClumpingOptions, PrioritySet};
use crate::command::usage::{UsageError, require};
use crate::command::values::{Fraction, Kilobases};
use crate::io::table::{Gwas, GwasOptions, TableInput, VariantSet};
use crate::{Context, Fault, Result};

const DEFAULT_PLEIOTROPY_P: [Fraction; 1] = [Fraction(0.01)];

#[derive(clap::Args, Deserialize)]
#[command(next_help_heading = "Priority sets, each of which adds the 2D models")]
pub struct PriorityArguments {
    /// Sets, each [NAME=]FILE[,FILE...]: the union of ID lists and BED intervals
    #[arg(long, num_args = 1.., value_name = "SET")]
    priority: Vec<NamedSet>,
    /// GWAS of other traits, which define a set of the variants associated with any of them
    #[arg(long, num_args = 1.., value_name = "FILE")]
    pleiotropy: Vec<TableInput>,
    /// The p-value threshold of association in --pleiotropy; each value defines a set [default: 0.01]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "P")]
    pleiotropy_p: Vec<Fraction>,
    /// An index variant is in a set if it has at least this r2 with a member
    #[arg(long, default_value_t = Fraction(ClumpingOptions::default().priority_r2), value_name = "R2")]
    priority_r2: Fraction,
    /// That member must be less than this many kilobases from the index variant
    #[arg(long, default_value_t = Kilobases(ClumpingOptions::default().priority_kilobases), value_name = "KB")]
    priority_kb: Kilobases,
}

/// The name of a priority set, and the tables whose union it is.
#[derive(Clone)]
struct NamedSet {
    name: String,
    tables: Vec<TableInput>,
}

impl NamedSet {
    /// Without `name`, the set is named after its tables.
    fn new(name: Option<&str>, tables: Vec<TableInput>) -> Self {
        let stems: Vec<_> = tables
            .iter()
            .map(|table| table.path().file_prefix().unwrap_or_default().to_string_lossy())
            .collect();
        let name = name.map_or_else(|| stems.join("+"), str::to_owned);
        Self {
            name: name.replace(|character: char| character.is_whitespace() || character == '"', "_"),
            tables,
        }
    }
}

impl FromStr for NamedSet {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let split_paths = |paths: &str| paths.split(',').map(TableInput::from).collect();
        let set = match text.split_once('=') {
            _ if Path::new(text).exists() => Self::new(None, vec![text.into()]),
            Some((name, paths)) => Self::new(Some(name), split_paths(paths)),
            None => Self::new(None, split_paths(text)),
        };
        if set.name.is_empty() { Err("expected [NAME=]FILE[,FILE...]") } else { Ok(set) }
    }
}

impl<'de> Deserialize<'de> for NamedSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match TableInput::deserialize(deserializer)? {
            TableInput::Path(text) => text.to_string_lossy().parse().map_err(de::Error::custom),
            table => Ok(Self::new(None, vec![table])),
        }
    }
}

impl PriorityArguments {
    pub fn validate(&self) -> Result<(), UsageError> {
        require!(self: pleiotropy_p => pleiotropy)
    }

    pub fn list_inputs(&self) -> Vec<&Path> {
        list_files(self.priority.iter().flat_map(|set| &set.tables).chain(&self.pleiotropy))
    }

    /// Reads the sets into `options`.
    pub fn read_into(&self, options: &mut ClumpingOptions, context: &Context<'_>) -> Result<()> {
        let mut sets = Vec::new();
        for set in &self.priority {
            let mut seeds = VariantSet::default();
            for table in &set.tables {
                seeds.read(table, context)?;
            }
            sets.push(PrioritySet { name: set.name.clone(), seeds });
        }
        if !self.pleiotropy.is_empty() {
            sets.extend(self.read_pleiotropic_sets(context)?);
        }
        for (index, PrioritySet { name, .. }) in sets.iter().enumerate() {
            if sets[..index].iter().any(|other| other.name == *name) {
                let problem = format!("two priority sets are named {name}");
                return Err(Fault::new(problem, "Give them distinct names, as in NAME=FILE").into());
            }
        }
        options.priority = sets;
        options.priority_r2 = self.priority_r2.0;
        options.priority_kilobases = self.priority_kb.0;
        Ok(())
    }

    fn read_pleiotropic_sets(&self, context: &Context<'_>) -> Result<Vec<PrioritySet>> {
        let thresholds =
            if self.pleiotropy_p.is_empty() { &DEFAULT_PLEIOTROPY_P[..] } else { &self.pleiotropy_p };
        let create_set =
            |threshold| PrioritySet { name: format!("PT-{threshold}"), seeds: VariantSet::default() };
        let mut sets: Vec<_> = thresholds.iter().map(create_set).collect();
        for table in &self.pleiotropy {
            let gwas = Gwas::read_input(table, &GwasOptions::default(), context)?;
            for (set, threshold) in sets.iter_mut().zip(thresholds) {
                set.seeds.add_associated(&gwas, threshold.0);
            }
        }
        Ok(sets)
    }
}
