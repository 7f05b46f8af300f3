//! Weights files: PGS Catalog scoring files and PLINK-style tables.

mod columns;
mod files;
mod parser;
mod read;

pub use columns::WeightColumnNames;
pub use files::UnreadableFile;

use std::path::PathBuf;

use crate::base::variant::VariantRows;

/// How the weight of a row applies to a dosage of 0, 1 or 2 effect alleles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GeneticModel {
    /// The weight times the dosage.
    Additive,
    /// The weight, for a dosage of 1 or 2.
    Dominant,
    /// The weight, for a dosage of 2.
    Recessive,
    /// A separate weight for each dosage.
    PerGenotype,
}

/// A count for PLINK 2's .sscore. It covers all matched rows of a file, regardless of their weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlleleCountKind {
    /// The alleles that a score is averaged over: called and imputed.
    Denominator,
    /// The called alleles.
    Alleles,
    /// The called effect alleles.
    NamedAlleles,
}

/// One weight vector.
#[derive(Clone, Debug, Default)]
pub struct Score {
    /// The name of the score's column in the output.
    pub name: String,
    /// A weight for each row of the file. For a per-genotype row, the largest of the three magnitudes.
    pub weights: Vec<f64>,
}

/// The scores of one weights file.
#[derive(Clone, Debug, Default)]
pub struct Weights {
    /// The path of the table.
    pub path: PathBuf,
    /// The variant of each row.
    pub rows: VariantRows,
    /// One score for each weight column, and then any allele counts.
    pub scores: Vec<Score>,
    /// The genome build of the positions, if it is known.
    pub build: Option<String>,
    /// The detected format and columns, for a message.
    pub description: String,
    /// The kinds of the allele counts at the end of `scores`.
    allele_count_kinds: Vec<AlleleCountKind>,
    models: Vec<GeneticModel>,
    /// The weights of each row by dosage. Empty unless the file has such columns.
    per_genotype: Vec<[f64; 3]>,
}

impl Weights {
    /// Additive `scores` on `rows`. Panics unless each score has one weight per row.
    pub fn from_additive_scores(rows: VariantRows, scores: Vec<Score>) -> Self {
        let is_complete = scores.iter().all(|score| score.weights.len() == rows.len());
        assert!(is_complete, "a score needs a weight for each row");
        Self { models: vec![GeneticModel::Additive; rows.len()], rows, scores, ..Self::default() }
    }

    /// The genetic model of `row`.
    pub fn get_model(&self, row: usize) -> GeneticModel {
        self.models[row]
    }

    /// The terms that `row` adds to a score for a dosage of 0, 1 and 2 effect alleles.
    #[inline]
    pub fn get_genotype_values(&self, score_index: usize, row: usize) -> [f64; 3] {
        if self.get_allele_count_kind(score_index).is_some() {
            return [0.0, 1.0, 2.0];
        }
        let weight = self.scores[score_index].weights[row];
        match self.models[row] {
            GeneticModel::Additive => [0.0, weight, 2.0 * weight],
            GeneticModel::Dominant => [0.0, weight, weight],
            GeneticModel::Recessive => [0.0, 0.0, weight],
            GeneticModel::PerGenotype => self.per_genotype[row],
        }
    }

    /// Appends a score that counts alleles for each of `kinds`.
    pub fn add_allele_counts(&mut self, kinds: &[AlleleCountKind]) {
        for &kind in kinds {
            // The weight only bounds the sum: a row adds 1 for each of up to two alleles.
            self.scores.push(Score { weights: vec![2.0; self.rows.len()], ..Score::default() });
            self.allele_count_kinds.push(kind);
        }
    }

    /// The scores without the allele counts.
    pub fn get_file_scores(&self) -> &[Score] {
        &self.scores[..self.scores.len() - self.allele_count_kinds.len()]
    }

    /// What a score counts, if it is an allele count.
    #[inline]
    pub fn get_allele_count_kind(&self, score_index: usize) -> Option<AlleleCountKind> {
        Some(self.allele_count_kinds[score_index.checked_sub(self.get_file_scores().len())?])
    }
}
