//! The records of a partial file of scores. After the header, it contains:
//!
//! 1. a [`TablesRecord`], a [`ShardRecord`], and a [`ScoreSums`] for each score;
//! 2. under `Ambiguous::Auto`, a [`StrandRecord`] and, if the shard matches any A/T or C/G row, a
//!    [`ScoreSums`] of those rows for each score and, from version 2, a list of [`DeferredGroup`]. Item 1
//!    then excludes those rows;
//! 3. the `UncalledRows`, if there are any.

use borsh::{BorshDeserialize, BorshSerialize};

use super::filter_flags::RowFilterFlags;
use crate::base::variant::{EffectAlleleRole, UnscorableReason, VariantRows};
use crate::compute::engine::MissingCalls;
use crate::compute::harmonize::{FrequencyCheck, ShardMatchState};
use crate::io::container::{ContainerReader, compute_checksum};
use crate::io::partial::records::{SamplesRecord, VariantsRecord};
use crate::io::table::{AlleleCountKind, GeneticModel, Score, UnreadableFile, Weights};
use crate::numeric::linalg::gather_values;
use crate::{Fault, Result};

const ALLELE_COUNT_KINDS: [AlleleCountKind; 3] =
    [AlleleCountKind::Denominator, AlleleCountKind::Alleles, AlleleCountKind::NamedAlleles];

/// The weights files, without what only matching needs, and the options of the coverage checks.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct TablesRecord {
    pub files: Vec<FileRecord>,
    pub unreadable: Vec<UnreadableRecord>,
    pub min_overlap: f64,
    pub allow_missing_chr: bool,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct FileRecord {
    path: String,
    description: String,
    build: Option<String>,
    pub content: FileContent,
}

/// The part of a file that must be equal in all shards.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct FileContent {
    variants: VariantsRecord,
    /// Each row's line number, and the index of its reason in [`UnscorableReason::ALL`].
    rows: Vec<(u32, Option<u8>)>,
    /// Each score's name and weights.
    scores: Vec<(String, Vec<f64>)>,
    /// Indices in [`ALLELE_COUNT_KINDS`].
    allele_count_kinds: Vec<u8>,
    /// The checksum of the rows that are not additive.
    models_checksum: u32,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct UnreadableRecord {
    path: String,
    score_name: String,
    error: String,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct ShardRecord {
    pub samples: SamplesRecord,
    pub match_state: ShardMatchState,
    /// One for each file.
    pub filter_flags: Vec<RowFilterFlags>,
    pub haploid_on_x: Vec<bool>,
    pub missing: MissingCalls,
    pub depends_on_sex_on_x: bool,
}

/// What a merge needs to decide the strand of A/T and C/G rows, and to add them.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct StrandRecord {
    /// Each with its global row.
    pub frequency_checks: Vec<(u32, FrequencyCheck)>,
    /// The missing calls at those rows' variants. `None` if the shard scored none, and then no sums follow.
    pub missing: Option<MissingCalls>,
    pub depends_on_sex_on_x: bool,
}

/// The part of [`StrandRecord::missing`] that is at the variants of one set of files.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct DeferredGroup {
    /// The indices of the files that have an A/T or C/G row at these variants. Empty if other rows use the
    /// variants too, so that [`ShardRecord::missing`] already counts them.
    pub files: Vec<u32>,
    pub missing: MissingCalls,
}

/// One score's sums for both sexes, since only another shard may show which samples are male.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
pub struct ScoreSums {
    pub score: u32,
    pub values: Vec<f64>,
    /// `None` if equal to `values`.
    pub male_values: Option<Vec<f64>>,
}

fn find_index<T: PartialEq>(list: &[T], item: Option<T>) -> Option<u8> {
    let item = item?;
    list.iter().position(|other| *other == item).map(|index| index as u8)
}

impl FileRecord {
    pub fn new(file: &Weights) -> Self {
        let Weights { rows, scores, .. } = file;
        let get_reason = |row| find_index(&UnscorableReason::ALL, rows.get_unscorable_reason(row));
        let get_kind = |score| find_index(&ALLELE_COUNT_KINDS, file.get_allele_count_kind(score));
        let non_additive = (0..rows.len()).filter(|&row| file.get_model(row) != GeneticModel::Additive);
        let models = Vec::from_iter(non_additive.map(|row| (row as u32, file.get_genotype_values(0, row))));
        let content = FileContent {
            variants: (&rows.variants).into(),
            rows: (0..rows.len()).map(|row| (rows.lines[row], get_reason(row))).collect(),
            scores: file.get_file_scores().iter().cloned().map(|score| (score.name, score.weights)).collect(),
            allele_count_kinds: (0..scores.len()).filter_map(get_kind).collect(),
            models_checksum: compute_checksum(&models),
        };
        let path = file.path.to_string_lossy().into();
        Self { path, description: file.description.clone(), build: file.build.clone(), content }
    }

    /// `None` if the record is corrupt.
    pub fn into_weights(self) -> Option<Weights> {
        let content = self.content;
        let variants = content.variants.to_variants()?;
        let mut rows = VariantRows::default();
        for (variant, (line, reason_index)) in variants.iter().zip(content.rows) {
            rows.push(variant, EffectAlleleRole::Unknown, line);
            if let Some(index) = reason_index {
                rows.mark_last_unscorable(*UnscorableReason::ALL.get(usize::from(index))?);
            }
        }
        let scores: Vec<_> =
            content.scores.into_iter().map(|(name, weights)| Score { name, weights }).collect();
        if rows.len() != variants.len() || scores.iter().any(|score| score.weights.len() != rows.len()) {
            return None;
        }
        rows.variants = variants;
        let get_kind = |&index: &u8| ALLELE_COUNT_KINDS.get(usize::from(index)).copied();
        let kinds = content.allele_count_kinds.iter().map(get_kind).collect::<Option<Vec<_>>>()?;
        let mut file = Weights::from_additive_scores(rows, scores);
        file.path = self.path.into();
        file.description = self.description;
        file.build = self.build;
        file.add_allele_counts(&kinds);
        Some(file)
    }
}

impl From<&UnreadableFile> for UnreadableRecord {
    fn from(UnreadableFile { path, name, error }: &UnreadableFile) -> Self {
        Self { path: path.to_string_lossy().into(), score_name: name.clone(), error: error.to_string() }
    }
}

impl From<UnreadableRecord> for UnreadableFile {
    fn from(UnreadableRecord { path, score_name, error }: UnreadableRecord) -> Self {
        Self { path: path.into(), name: score_name, error: Fault::new(error, "No shard scored it").into() }
    }
}

/// Gathers the samples at `indices` from `missing`. Fails if `missing`, which `reader` has read, has other
/// samples.
pub fn gather_missing(
    mut missing: MissingCalls,
    indices: &[u32],
    reader: &ContainerReader,
) -> Result<MissingCalls> {
    for counts in missing.get_sample_counts_mut() {
        reader.check_consistency(counts.len() == indices.len())?;
        *counts = gather_values(counts, indices);
    }
    Ok(missing)
}
