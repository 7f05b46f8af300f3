//! The options that select genotypes, samples and variants.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use serde::Deserialize;

use super::list_files;
use crate::analysis::qc::QualityThresholds;
use crate::base::sample::Samples;
use crate::command::deserialize::deserialize_path;
use crate::command::usage::{UsageError, check_required, exclude, find_specified};
use crate::command::values::{Count, Fraction, MinorFrequency, Probability};
use crate::io::genotype::{
    CallFilter, ChromSet, Cohort, CohortInput, CohortOptions, Field, ReferenceOptions, SampleJoin,
    SampleListFile, VariantFilter, VariantList,
};
use crate::io::table::{TableInput, read_sample_list};
use crate::{Context, Result};

/// The ID of the clap group that requires genotypes.
pub const GENOTYPES_GROUP: &str = "genotypes";

#[derive(Args, Deserialize)]
#[command(next_help_heading = "Genotypes")]
#[command(group(ArgGroup::new(GENOTYPES_GROUP).args(["geno", "pfile"]).multiple(true).required(true)))]
pub struct CohortArguments {
    /// Genotype files of any format, or PLINK prefixes; # stands for each chromosome, and - for standard input
    #[arg(long, num_args = 1.., value_name = "PATH", visible_aliases = ["bfile", "vcf", "bcf", "bgen"])]
    geno: Vec<CohortInput>,
    /// The same, but a prefix of both a .bed and a .pgen selects the .pgen
    #[arg(long, num_args = 1.., value_name = "PATH")]
    pfile: Vec<CohortInput>,
    /// Sample files (.sample, .psam or .fam): one, one for each genotype file, or a # pattern
    #[arg(long, num_args = 1.., value_name = "FILE")]
    sample: Vec<TableInput>,
    /// Assign the IDs of --sample by position, ignoring the IDs in the genotype files
    #[arg(long)]
    sample_by_order: bool,
    /// The species' number of autosomes [default: 22, unless a chromosome is numbered above 26]
    #[arg(long, value_name = "N")]
    autosome_count: Option<Count<22, 99>>,
    /// Read this FORMAT field where a record has it [default: ds, hds, gp, then gt]
    #[arg(long, value_enum, ignore_case = true)]
    pub field: Option<Field>,
    /// Treat all samples as homozygous reference at a site that is absent from the genotypes
    #[arg(long)]
    absent_is_reference: bool,
    /// Treat an absent site as unknown, even if the VCF appears to list only variant calls
    #[arg(long)]
    absent_is_unknown: bool,
    /// Include the records that failed FILTER
    #[arg(long)]
    keep_filtered: bool,
    /// Treat a call with a lower DP as missing [default: 1, in records without dosages]
    #[arg(long, value_name = "DEPTH")]
    min_dp: Option<u32>,
    /// Treat a call with a lower GQ as missing
    #[arg(long, value_name = "QUALITY")]
    min_gq: Option<u32>,
    /// The reference genome, for absent sites and a gVCF's reference blocks
    #[arg(long, value_name = "FILE", visible_alias = "fa")]
    #[serde(deserialize_with = "deserialize_path")]
    fasta: Option<PathBuf>,
    /// Include only the samples in these lists
    #[arg(long, num_args = 1.., value_name = "FILE")]
    keep: Vec<TableInput>,
    /// Exclude the samples in these lists
    #[arg(long, num_args = 1.., value_name = "FILE")]
    remove: Vec<TableInput>,
    /// Include only the variant IDs or regions in these lists
    #[arg(long, num_args = 1.., value_name = "FILE")]
    extract: Vec<TableInput>,
    /// Exclude the variant IDs or regions in these lists
    #[arg(long, num_args = 1.., value_name = "FILE")]
    exclude: Vec<TableInput>,
    /// Include only these chromosomes, such as 1-22,X
    #[arg(long, num_args = 1.., value_name = "LIST")]
    chr: Vec<ChromSet>,
    /// Exclude the samples with a higher missing-call rate, before the variant filters
    #[arg(long, value_name = "FRACTION")]
    mind: Option<Fraction>,
    /// Exclude the variants with a higher missing-call rate (PLINK's --geno)
    #[arg(long, value_name = "FRACTION")]
    max_missing: Option<Fraction>,
    /// Exclude the variants with a lower p-value in the exact Hardy-Weinberg test
    #[arg(long, value_name = "P")]
    hwe: Option<Probability>,
    /// Exclude the variants with a lower minor allele frequency
    #[arg(long, value_name = "FREQ")]
    maf: Option<MinorFrequency>,
    /// Exclude the variants with a lower imputation quality (the file's INFO/R2, or else MaCH r2)
    #[arg(long, value_name = "R2")]
    min_info: Option<Fraction>,
    /// How to join genotype files that have different samples [default: same]
    #[arg(long, value_enum, value_name = "RULE")]
    samples: Option<SampleJoin>,
}

impl CohortArguments {
    pub fn has_genotypes(&self) -> bool {
        !(self.geno.is_empty() && self.pfile.is_empty())
    }

    /// `input_option` is the command's name for the genotypes, which all other options of this group require.
    pub fn validate(&self, input_option: &str) -> Result<(), UsageError> {
        let specified = find_specified!(self: sample, sample_by_order, autosome_count, field, absent_is_reference,
            absent_is_unknown, keep_filtered, min_dp, min_gq, fasta, keep, remove, extract, exclude, chr, mind,
            max_missing, hwe, maf, min_info, samples);
        check_required(specified, input_option, self.has_genotypes())?;
        exclude!(self: absent_is_unknown => absent_is_reference)?;
        match self.geno.iter().find_map(describe_plink_syntax) {
            Some(reason) => Err(UsageError::Value { option: input_option.to_owned(), reason }),
            None => Ok(()),
        }
    }

    pub fn open(&self, context: &Context<'_>) -> Result<Cohort> {
        Cohort::open(&self.get_sources(), self.read_options(context)?, context)
    }

    /// For a command whose genotypes are optional.
    pub fn open_if_specified(&self, context: &Context<'_>) -> Result<Option<Cohort>> {
        self.has_genotypes().then(|| self.open(context)).transpose()
    }

    pub fn get_sources(&self) -> Vec<CohortInput> {
        [&self.geno[..], &self.pfile].concat()
    }

    /// Reads the sample and variant lists into the library's options.
    pub fn read_options(&self, context: &Context<'_>) -> Result<CohortOptions> {
        let mut sample_lists = Vec::new();
        let mut read_samples = |option, tables: &[TableInput]| -> Result<Option<Samples>> {
            let mut union = Samples::default();
            for table in tables {
                let samples = read_sample_list(table, context)?;
                union.append(&samples);
                sample_lists.push(SampleListFile { option, path: table.path().to_owned(), samples });
            }
            Ok((!tables.is_empty()).then_some(union))
        };
        let read_variants = |tables: &[TableInput]| -> Result<Option<VariantList>> {
            let mut union = VariantList::default();
            for table in tables {
                union.read(table, context)?;
            }
            Ok((!tables.is_empty()).then_some(union))
        };
        Ok(CohortOptions {
            filter: VariantFilter {
                chromosomes: self.chr.iter().cloned().reduce(ChromSet::union),
                extract: read_variants(&self.extract)?,
                exclude: read_variants(&self.exclude)?,
                shard_selection: None,
                limits: QualityThresholds {
                    max_missing: self.max_missing.map(f64::from),
                    hwe: self.hwe.map(|threshold| threshold.0),
                    maf: self.maf.map(f64::from),
                    min_info: self.min_info.map(f64::from),
                },
            },
            keep: read_samples("`keep`", &self.keep)?,
            remove: read_samples("`remove`", &self.remove)?,
            sample_lists,
            sample_by_order: self.sample_by_order,
            autosome_count: self.autosome_count.map(|count| count.0 as u8),
            join: self.samples.unwrap_or_default(),
            field: self.field,
            sample_tables: self.sample.clone(),
            prefer_pgen: !self.pfile.is_empty(),
            reference: ReferenceOptions {
                absent_is_reference: self.absent_is_reference,
                absent_is_unknown: self.absent_is_unknown,
                fasta: self.fasta.clone(),
            },
            call_filter: CallFilter {
                keep_filtered: self.keep_filtered,
                min_dp: self.min_dp,
                min_gq: self.min_gq,
            },
            mind: self.mind.map(f64::from),
            ..CohortOptions::default()
        })
    }

    /// Returns every file that `cohort` was read from.
    pub fn list_inputs<'a>(&'a self, cohort: impl Into<Option<&'a Cohort>>) -> Vec<&'a Path> {
        let lists = [&self.keep, &self.remove, &self.extract, &self.exclude].into_iter().flatten();
        cohort.into().into_iter().flat_map(Cohort::paths).chain(list_files(lists)).collect()
    }
}

/// Explains a value that names no genotypes and is PLINK syntax: a missing-call rate, or `dosage=FIELD`.
fn describe_plink_syntax(input: &CohortInput) -> Option<String> {
    let CohortInput::Path(path) = input else { return None };
    let text = path.to_str()?;
    let remedy = match text.strip_prefix("dosage=") {
        Some(field) => format!("To read dosages, use `field={}`", field.to_lowercase()),
        None => format!(
            "To filter variants by missing-call rate, use `max_missing={}`",
            text.parse::<Fraction>().ok()?
        ),
    };
    let exists = ["", "bed", "pgen"].iter().any(|suffix| path.with_added_extension(suffix).exists());
    (!exists).then(|| format!("'{text}' is not a genotype file. {remedy}"))
}
