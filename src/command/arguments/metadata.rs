//! The options that set the header of a PGS Catalog scoring file.

use std::str::FromStr;

use crate::command::values::deserialize_from_str;
use crate::export::output::weights::{ScoringMetadata, clean_header_value};
use crate::io::liftover::Build;

#[derive(clap::Args, serde::Deserialize)]
#[command(next_help_heading = "Header of weights.tsv")]
pub struct MetadataArguments {
    /// The score's ID, which is also its column name when it is scored [default: the method's name]
    #[arg(long, value_name = "NAME")]
    pgs_id: Option<HeaderValue>,
    /// The trait [default: the GWAS's trait or file name]
    #[arg(long, value_name = "NAME")]
    trait_name: Option<HeaderValue>,
    /// The genome build of the positions, such as GRCh38 [default: as the GWAS or --chain states, else NR]
    #[arg(long, value_name = "NAME")]
    build: Option<BuildName>,
}

impl MetadataArguments {
    pub fn to_metadata(&self) -> ScoringMetadata {
        ScoringMetadata {
            pgs_id: self.pgs_id.clone().map(|value| value.0),
            trait_name: self.trait_name.clone().map(|value| value.0),
            build: self.build.map(|name| name.0),
        }
    }
}

#[derive(Clone)]
struct HeaderValue(String);

impl FromStr for HeaderValue {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_valid = !text.trim().is_empty() && clean_header_value(text) == text;
        is_valid
            .then(|| Self(text.to_owned()))
            .ok_or("expected a name without quotes, control characters or =")
    }
}

#[derive(Clone, Copy)]
struct BuildName(Build);

impl FromStr for BuildName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Build::parse(text).map(Self).ok_or("expected GRCh37, GRCh38, NCBI35, NCBI36 or T2T-CHM13")
    }
}

deserialize_from_str!(HeaderValue, BuildName);
