//! Converts matched rows of weights to the engine's terms.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::uncalled::UncalledRows;
use super::{MIN_SAMPLES_FOR_MEAN, Missing, ScoreOptions, allele_counts};
use crate::base::parallel::lock;
use crate::base::variant::{Chrom, Variants};
use crate::compute::engine::{Imputation, Plan, ScoreSignature, Term, list_flagged_variants};
use crate::compute::harmonize::Match;
use crate::io::genotype::{GenotypeBlock, GenotypeRows};
use crate::io::table::{Frequencies, Weights};
use crate::{Fault, Result};

struct ScoreEntry {
    file: usize,
    /// The score's index in its file.
    column: usize,
    signature: ScoreSignature,
}

/// The scores of all files, indexed in order.
pub struct ScoreList<'a> {
    pub files: &'a [Weights],
    pub options: &'a ScoreOptions,
    entries: Vec<ScoreEntry>,
    is_small_cohort: bool,
    /// The engine's threads add to this as they read variants.
    pub uncalled: Mutex<UncalledRows>,
}

impl<'a> ScoreList<'a> {
    pub fn new(files: &'a [Weights], options: &'a ScoreOptions, sample_count: usize) -> Self {
        let list_entries = |(file, Weights { rows, scores, .. }): (usize, &'a Weights)| {
            // The hashes serve only to compare scores, so a single score needs none.
            let hash_count = if files.len() == 1 && scores.len() == 1 { 0 } else { rows.len() };
            let hashes: Vec<u64> = (0..hash_count).map(|row| rows.hash_key(row)).collect();
            scores.par_iter().enumerate().map(move |(column, score)| {
                let mut signature = ScoreSignature::default();
                for (row, weight) in score.weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
                    signature.add_term(hashes.get(row).copied().unwrap_or(0), 2.0 * weight.abs());
                }
                ScoreEntry { file, column, signature }
            })
        };
        let entries = files.par_iter().enumerate().flat_map(list_entries).collect();
        let is_small_cohort = sample_count < MIN_SAMPLES_FOR_MEAN;
        Self { files, options, entries, is_small_cohort, uncalled: Mutex::default() }
    }

    pub fn list_indices(&self) -> Vec<usize> {
        (0..self.entries.len()).collect()
    }

    pub fn get_signatures(&self, scores: &[usize]) -> Vec<(usize, &ScoreSignature)> {
        scores.iter().map(|&score| (score, &self.entries[score].signature)).collect()
    }
}

/// One file's matches in a block.
#[derive(Clone, Default)]
struct FileMatches {
    /// In variant order.
    matches: Vec<Match>,
    /// For each match, the counted allele's frequency in [`ScoreOptions::frequencies`], or NaN. Empty without
    /// them.
    frequencies: Vec<f64>,
}

impl FileMatches {
    fn new(matches: Vec<Match>, variants: &Variants, frequencies: Option<&Frequencies>) -> Self {
        let frequencies = frequencies.map_or_default(|table| {
            let variants =
                matches.par_iter().map(|variant_match| variants.get(variant_match.variant as usize));
            variants.map(|variant| table.find_frequency(&variant).unwrap_or(f64::NAN)).collect()
        });
        Self { matches, frequencies }
    }

    fn retain(&mut self, predicate: impl Fn(&Match) -> bool) {
        let mut matches = self.matches.iter();
        self.frequencies.retain(|_| matches.next().is_some_and(&predicate));
        self.matches.retain(predicate);
    }

    /// The matches whose variants are in `variants`, each with its index.
    #[inline]
    fn iter_range(&self, variants: Range<u32>) -> impl Iterator<Item = (usize, Match)> {
        let first = self.matches.partition_point(|variant_match| variant_match.variant < variants.start);
        let matches = (first..).zip(self.matches[first..].iter().copied());
        matches.take_while(move |(_, variant_match)| variant_match.variant < variants.end)
    }
}

/// A block's genotypes and matches. The variants' IDs and alleles are dropped, so that it is cheap to keep.
pub struct MatchedBlock<'a> {
    scores: &'a ScoreList<'a>,
    pub rows: Box<dyn GenotypeRows>,
    pub rounding_seed: u64,
    variant_count: usize,
    chromosomes: Vec<(u32, Chrom)>,
    /// Each file's matches that the engine scores.
    active: Vec<FileMatches>,
    /// Each file's matches that are not scored until the strand of A/T and C/G rows is decided.
    deferred: Vec<FileMatches>,
    /// In a shard, the variants that have an active term, ascending. [`Self::clear_active`] keeps them.
    pub active_variants: Vec<u32>,
}

impl<'a> MatchedBlock<'a> {
    /// `matches` and `deferred` have a list for each file.
    pub fn new(
        scores: &'a ScoreList<'a>,
        GenotypeBlock { variants, rows, .. }: GenotypeBlock,
        matches: Vec<Vec<Match>>,
        deferred: Vec<Vec<Match>>,
        rounding_seed: u64,
    ) -> Self {
        let is_run_start =
            |&index: &usize| index == 0 || variants.get_chrom(index) != variants.get_chrom(index - 1);
        let run_starts = (0..variants.len()).filter(is_run_start);
        let chromosomes = run_starts.map(|start| (start as u32, variants.get_chrom(start))).collect();
        let add_frequencies =
            |matches| FileMatches::new(matches, &variants, scores.options.frequencies.as_ref());
        let [active, deferred] =
            [matches, deferred].map(|files| files.into_iter().map(add_frequencies).collect());
        let variant_count = variants.len();
        let active_variants = Vec::new();
        Self { scores, rows, rounding_seed, variant_count, chromosomes, active, deferred, active_variants }
    }

    /// Exchanges the active matches with the deferred ones.
    pub fn swap_deferred(&mut self) {
        std::mem::swap(&mut self.active, &mut self.deferred);
    }

    pub fn has_deferred(&self) -> bool {
        self.deferred.iter().any(|file| !file.matches.is_empty())
    }

    pub fn clear_active(&mut self) {
        self.active.fill(FileMatches::default());
    }

    /// Keeps the matches, active or deferred, for which `predicate` of the file's index and the match is
    /// true.
    pub fn retain_matches(&mut self, predicate: impl Fn(usize, &Match) -> bool + Sync) {
        for files in [&mut self.active, &mut self.deferred] {
            let files = files.par_iter_mut().enumerate();
            files.for_each(|(index, file)| file.retain(|variant_match| predicate(index, variant_match)));
        }
    }

    pub fn count_active_matches(&self) -> u64 {
        self.active.iter().map(|file| file.matches.len() as u64).sum()
    }

    /// The variants with an active or deferred match, ascending.
    pub fn list_variants(&self) -> Vec<u32> {
        let matches = self.active.iter().chain(&self.deferred).flat_map(|file| &file.matches);
        let mut variants: Vec<u32> = matches.map(|variant_match| variant_match.variant).collect();
        variants.sort();
        variants.dedup();
        variants
    }

    /// Groups the variants of the deferred terms by
    /// [`DeferredGroup::files`](super::records::DeferredGroup::files). Variants that every file uses are
    /// omitted.
    pub fn group_deferred_variants(&self) -> BTreeMap<Vec<u32>, Vec<u32>> {
        let mut files_by_variant = vec![Vec::new(); self.variant_count];
        for ((index, file), deferred) in (0..).zip(self.scores.files).zip(&self.deferred) {
            for &Match { variant, row, .. } in &deferred.matches {
                let files = &mut files_by_variant[variant as usize];
                let has_weight = file.scores.iter().any(|score| score.weights[row as usize] != 0.0);
                if has_weight && files.last() != Some(&index) {
                    files.push(index);
                }
            }
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (variant, files) in (0..).zip(files_by_variant).filter(|(_, files)| !files.is_empty()) {
            if self.active_variants.binary_search(&variant).is_ok() {
                groups.entry(Vec::new()).or_default().push(variant);
            } else if files.len() < self.deferred.len() {
                groups.entry(files).or_default().push(variant);
            }
        }
        groups
    }

    /// Prefers a specified frequency, then in a small cohort the row's frequency, then the cohort's mean.
    #[inline]
    fn get_imputation(&self, file: usize, match_index: usize, variant_match: Match) -> Imputation {
        if self.scores.options.missing == Missing::Zero {
            Imputation::Zero
        } else if let Some(&frequency) = self.active[file].frequencies.get(match_index)
            && !frequency.is_nan()
        {
            Imputation::Frequency(frequency)
        } else if self.scores.is_small_cohort
            && let Some(frequency) = self.scores.files[file].rows.get_frequency(variant_match.row as usize)
        {
            Imputation::Frequency(variant_match.orient_frequency(frequency))
        } else {
            Imputation::Mean
        }
    }
}

impl Plan for MatchedBlock<'_> {
    fn rows(&self) -> &dyn GenotypeRows {
        &*self.rows
    }

    fn variant_count(&self) -> usize {
        self.variant_count
    }

    fn chromosomes(&self) -> &[(u32, Chrom)] {
        &self.chromosomes
    }

    fn find_variants(&self, scores: &[usize]) -> Vec<u32> {
        let mut entries: Vec<_> = scores.iter().map(|&score| &self.scores.entries[score]).collect();
        entries.sort_unstable_by_key(|entry| entry.file);
        let mut is_used = vec![false; self.variant_count];
        for entries in entries.chunk_by(|a, b| a.file == b.file) {
            let file = entries[0].file;
            let scores = &self.scores.files[file].scores;
            let columns: Vec<&[f64]> =
                entries.iter().map(|entry| &scores[entry.column].weights[..]).collect();
            for &Match { variant, row, .. } in &self.active[file].matches {
                is_used[variant as usize] |= columns.iter().any(|weights| weights[row as usize] != 0.0);
            }
        }
        list_flagged_variants(&is_used)
    }

    #[inline]
    fn for_each_term(&self, score: usize, variants: Range<u32>, mut visit: impl FnMut(Term)) {
        let ScoreEntry { file, column, .. } = self.scores.entries[score];
        let weights = &self.scores.files[file];
        let active = &self.active[file];
        for (index, variant_match) in active.iter_range(variants) {
            let Match { variant, row, effect_is_counted } = variant_match;
            if weights.scores[column].weights[row as usize] == 0.0 {
                continue;
            }
            let values = weights.get_genotype_values(column, row as usize);
            let imputation = self.get_imputation(file, index, variant_match);
            let term = Term { variant, values, effect_is_counted, imputation };
            if let Some(kind) = weights.get_allele_count_kind(column) {
                let is_first = index == 0 || active.matches[index - 1].variant != variant;
                for term in allele_counts::create_terms(kind, term, is_first) {
                    visit(term);
                }
            } else {
                visit(term);
            }
        }
    }

    #[inline]
    fn check_mean(&self, score: usize, variant: u32, called_count: u32) -> Result<()> {
        if !self.scores.is_small_cohort && called_count > 0 {
            return Ok(());
        }
        let file = self.scores.entries[score].file;
        let mut rows = self.active[file].iter_range(variant..variant + 1).map(|(_, Match { row, .. })| row);
        if !self.scores.is_small_cohort {
            // Y has no calls in a cohort of females, and correctly adds nothing to their scores.
            let run_index = self.chromosomes.partition_point(|&(first, _)| first <= variant) - 1;
            if self.chromosomes[run_index].1 != Chrom::Y {
                lock(&self.scores.uncalled).add_rows(file, rows);
            }
            return Ok(());
        }
        let row = rows.next().unwrap_or(0) as usize;
        let weights = &self.scores.files[file];
        let problem = format!(
            "{} has a missing call and no known frequency, and the mean of under {MIN_SAMPLES_FOR_MEAN} samples is unreliable",
            weights.rows.variants.get(row).format_label(),
        );
        let remedy = "Pass `read_freq` with frequencies from a larger cohort, or `missing=zero`";
        Err(Fault::new(problem, remedy).at_line(&weights.path, weights.rows.lines[row].into()))
    }
}
