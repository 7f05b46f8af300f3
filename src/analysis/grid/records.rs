//! The Borsh records of a `grid` partial file. The order and the types of their fields are the stored format.
//!
//! The header is followed by a [`StudyRecord`], a [`ClumpingRecord`], and a [`RowRecord`] for each index variant,
//! in the order of the matches. From version 2, the GWAS's row counts by chromosome and outcome come last.

use std::collections::BTreeSet;

use borsh::{BorshDeserialize, BorshSerialize};

use super::split::Split;
use super::thresholds::Thresholds;
use super::{GridOptions, SearchInput, Validation};
use crate::analysis::clumping::{Clump, Clumping, ClumpingOptions, PriorityLabels};
use crate::analysis::evaluate::EvaluateOptions;
use crate::analysis::method::Correction;
use crate::compute::harmonize::{Match, Outcome};
use crate::io::partial::records::{SamplesRecord, VariantsRecord};
use crate::io::study::{Groups, Phenotype, Study};
use crate::io::table::Gwas;

/// A correction is stored as its index here.
const CORRECTIONS: [Correction; 3] = [Correction::None, Correction::Lasso, Correction::Mle];

/// The name of the header setting that [`format_clumping_setting`] writes.
pub const CLUMPING_SETTING: &str = "clumping";

/// Formats a value such as `(0.1, 500.0, genotype, 1.0, drop), ld panel: false`.
pub fn format_clumping_setting(options: &ClumpingOptions, has_reference: bool) -> String {
    let values =
        (options.r2, options.kilobases, options.r2_method, options.max_p, options.matching.ambiguous);
    format!("{values:?}, LD panel: {has_reference}").to_lowercase()
}

/// Parses the strand policy from a value of [`format_clumping_setting`], the only place that stores it.
pub fn parse_strand_policy(setting: &str) -> Option<&str> {
    setting.split_once(')')?.0.rsplit(", ").next()
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct NamedValues<T> {
    pub name: String,
    pub values: Vec<T>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct StudyRecord {
    pub samples: SamplesRecord,
    phenotype_name: String,
    pub members: Vec<MemberRecord>,
    covariates: Vec<NamedValues<f64>>,
    groups: Option<GroupsRecord>,
    pub search: SearchRecord,
}

/// A sample that has a phenotype.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct MemberRecord {
    pub cohort_index: u32,
    pub y: f64,
    fold: u8,
}

#[derive(BorshSerialize, BorshDeserialize)]
struct GroupsRecord {
    name: String,
    levels: Vec<String>,
    sample_levels: Vec<Option<u8>>,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct SearchRecord {
    is_binary: bool,
    fold_count: u8,
    has_test_set: bool,
    thresholds: Vec<f64>,
    corrections: Vec<u8>,
    is_held_out: bool,
    allow_overlap: bool,
    prevalence: Option<f64>,
    bootstrap_draws: u32,
    seed: u64,
    pub min_overlap: f64,
}

impl StudyRecord {
    pub fn new(input: &SearchInput, min_overlap: f64) -> Self {
        let SearchInput { samples, study, split, options, .. } = input;
        let encode = |correction| (0..).zip(&CORRECTIONS).find(|(_, other)| *other == correction);
        let members = study.cohort_indices.iter().zip(study.y()).zip(&split.fold_of);
        let covariates = study.iter_covariates();
        Self {
            samples: samples.into(),
            phenotype_name: study.name.clone(),
            members: members
                .map(|((&cohort_index, &y), &fold)| MemberRecord { cohort_index, y, fold })
                .collect(),
            covariates: covariates
                .map(|(name, x)| NamedValues { name: name.into(), values: x.into() })
                .collect(),
            groups: study.groups.clone().map(|Groups { name, levels, sample_levels }| GroupsRecord {
                name,
                levels,
                sample_levels,
            }),
            search: SearchRecord {
                is_binary: study.is_binary(),
                fold_count: split.fold_count as u8,
                has_test_set: split.has_test_set,
                thresholds: options.thresholds.values().to_vec(),
                corrections: options.corrections.iter().filter_map(encode).map(|(code, _)| code).collect(),
                is_held_out: options.validation == Validation::HeldOut,
                allow_overlap: options.allow_overlap,
                prevalence: options.evaluation.prevalence,
                bootstrap_draws: options.evaluation.bootstrap_draws as u32,
                seed: options.evaluation.seed,
                min_overlap,
            },
        }
    }

    /// Returns `None` if the record is corrupt, as do the next two methods.
    pub fn to_study(&self) -> Option<Study> {
        let (indices, y): (Vec<_>, _) =
            self.members.iter().map(|member| (member.cohort_index, member.y)).unzip();
        let count = indices.len();
        indices.is_sorted_by(|a, b| a < b).then_some(())?;
        let mut study = Study::new(&self.phenotype_name, indices, Phenotype::new(y, self.search.is_binary));
        for covariate in &self.covariates {
            study.push_covariate(&covariate.name, Some(&covariate.values).filter(|x| x.len() == count)?);
        }
        if let Some(GroupsRecord { name, levels, sample_levels }) = &self.groups {
            let has_valid_levels =
                sample_levels.iter().flatten().all(|&level| usize::from(level) < levels.len());
            (has_valid_levels && sample_levels.len() == count).then_some(())?;
            study.groups = Some(Groups {
                name: name.clone(),
                levels: levels.clone(),
                sample_levels: sample_levels.clone(),
            });
        }
        Some(study)
    }

    pub fn to_split(&self) -> Option<Split> {
        let SearchRecord { fold_count, has_test_set, .. } = self.search;
        let fold_of = self.members.iter().map(|member| member.fold).collect();
        let split = Split { fold_of, fold_count: fold_count.into(), has_test_set };
        let has_valid_folds = split.fold_of.iter().all(|&fold| usize::from(fold) < split.count_partitions());
        (has_valid_folds && fold_count > 1).then_some(split)
    }

    pub fn to_options(&self) -> Option<GridOptions> {
        let search = &self.search;
        let decode = |&code: &u8| CORRECTIONS.get(usize::from(code)).copied();
        Some(GridOptions {
            thresholds: Thresholds::from_values(&search.thresholds)?,
            corrections: search.corrections.iter().map(decode).collect::<Option<_>>()?,
            validation: if search.is_held_out { Validation::HeldOut } else { Validation::BestOnFold },
            allow_overlap: search.allow_overlap,
            evaluation: EvaluateOptions::new(search.prevalence, search.bootstrap_draws, search.seed),
        })
    }
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct ClumpingRecord {
    pub gwas_path: String,
    pub gwas_row_count: u64,
    /// The codes of the numbered chromosomes that have GWAS rows.
    pub gwas_chromosomes: Vec<u8>,
    pub cohort_variant_count: u64,
    /// The number of GWAS rows with each of the first [`Outcome::STORED_COUNT`] outcomes.
    pub outcome_counts: Vec<u64>,
    /// The cohort's variant, the GWAS row and the statistics of each match.
    pub variants: VariantsRecord,
    pub rows: VariantsRecord,
    pub matches: Vec<MatchRecord>,
    pub clumps: Vec<ClumpRecord>,
    /// For each priority set, whether it contains each clump.
    pub labels: Vec<NamedValues<bool>>,
}

#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct MatchRecord {
    pub effect_is_counted: bool,
    pub beta: f64,
    pub z: f64,
    pub ln_p: f64,
}

/// Holds indices into [`ClumpingRecord::matches`].
#[derive(BorshSerialize, BorshDeserialize)]
pub struct ClumpRecord {
    pub index: u32,
    pub members: Vec<u32>,
}

impl ClumpingRecord {
    pub fn new(gwas: &Gwas, clumping: &Clumping) -> Self {
        let Clumping { panel, matches, clumps, labels, .. } = clumping;
        let codes = (0..gwas.rows.len()).map(|row| gwas.rows.variants.get_chrom(row).code());
        let chromosomes: BTreeSet<u8> = codes.filter_map(|code| code.try_into().ok()).collect();
        let encode_match = |&Match { row, effect_is_counted, .. }: &Match| {
            let row = row as usize;
            MatchRecord {
                effect_is_counted,
                beta: gwas.get_beta(row),
                z: gwas.get_z(row),
                ln_p: gwas.get_ln_p(row),
            }
        };
        let encode_labels = |PriorityLabels { name, values }| NamedValues { name, values };
        let encode_clump = |clump: &Clump| ClumpRecord {
            index: clump.index as u32,
            members: clump.members.iter().map(|&member| member as u32).collect(),
        };
        Self {
            gwas_path: gwas.path.to_string_lossy().into(),
            gwas_row_count: gwas.rows.len() as u64,
            gwas_chromosomes: chromosomes.into_iter().collect(),
            cohort_variant_count: panel.cohort_variant_count,
            outcome_counts: panel.outcome_counts.values()[..Outcome::STORED_COUNT].to_vec(),
            variants: (&panel.variants.select(matches.iter().map(|entry| entry.variant as usize))).into(),
            rows: (&gwas.rows.variants.select(clumping.iter_rows())).into(),
            matches: matches.iter().map(encode_match).collect(),
            clumps: clumps.iter().map(encode_clump).collect(),
            labels: labels.iter().cloned().map(encode_labels).collect(),
        }
    }

    /// The indices of the matches that have a [`RowRecord`], in ascending order.
    pub fn list_index_variants(&self) -> Vec<u32> {
        let mut indices: Vec<u32> = self.clumps.iter().map(|clump| clump.index).collect();
        indices.sort_unstable();
        indices
    }
}

#[derive(BorshSerialize, BorshDeserialize)]
pub enum RowRecord {
    /// Four samples per byte.
    Calls(Vec<u8>),
    Dosages {
        denominator: u32,
        values: Vec<u32>,
    },
}
