//! The threshold models, their cells, and the weights of a cell.

use super::GridOptions;
use super::index_variant::IndexVariant;
use super::thresholds::Thresholds;
use crate::analysis::clumping::Clumping;
use crate::analysis::method::Correction;
use crate::numeric::stats::normal::ln_p_to_z;

/// The group of low-priority variants: those outside the priority set, or all in a 1D model.
pub(super) const LOW: usize = 0;
/// The group of variants in the priority set.
pub(super) const HIGH: usize = 1;

/// A point of a model's grid, as indices into its thresholds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell {
    /// The threshold of the high-priority variants. It is 0, and unused, in a 1D model.
    pub high_index: usize,
    /// The threshold of the other variants.
    pub low_index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModelCell {
    pub model_index: usize,
    pub cell: Cell,
}

/// The p-value thresholds of a [`Cell`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellThresholds {
    /// The threshold of the variants outside the priority set, or of all variants in a 1D model.
    pub low: f64,
    /// The threshold of the high-priority variants of a 2D model.
    pub high: Option<f64>,
}

/// A rule that maps thresholds to weights.
#[derive(Clone, Debug)]
pub struct Model {
    /// The correction for the winner's curse.
    pub correction: Correction,
    /// The name of the priority set of a 2D model.
    pub set: Option<String>,
    /// The thresholds of each dimension.
    pub thresholds: Thresholds,
    /// For [`LOW`] and [`HIGH`]: indices into the list of index variants, by ascending p.
    pub(super) groups: [Vec<u32>; 2],
    /// For each group and threshold, the number of variants that pass.
    pub(super) passing_counts: [Vec<usize>; 2],
    has_multiple_sets: bool,
}

impl Model {
    /// Builds the 1D models, then the 2D models of each priority set. `variants` are by ascending p.
    pub(super) fn build_all(
        variants: &[IndexVariant],
        clumping: &Clumping,
        options: &GridOptions,
    ) -> Vec<Self> {
        let mut corrections = options.corrections.clone();
        corrections.sort_unstable();
        corrections.dedup();
        let mut models = Vec::new();
        for set in std::iter::once(None).chain(clumping.labels.iter().map(Some)) {
            let thresholds = &options.thresholds;
            let thresholds = if set.is_some() { thresholds.thin_for_2d() } else { thresholds.clone() };
            let mut groups = [Vec::new(), Vec::new()];
            for (index, variant) in (0..).zip(variants) {
                let is_priority = set.is_some_and(|set| set.values[variant.clump_index]);
                groups[if is_priority { HIGH } else { LOW }].push(index);
            }
            let passing_counts = groups.each_ref().map(|group| {
                let count =
                    |ln_p| group.partition_point(|&index: &u32| variants[index as usize].ln_p <= ln_p);
                thresholds.values().iter().map(|&p| count(libm::log(p))).collect::<Vec<_>>()
            });
            models.extend(corrections.iter().map(|&correction| Self {
                correction,
                set: set.map(|set| set.name.clone()),
                thresholds: thresholds.clone(),
                groups: groups.clone(),
                passing_counts: passing_counts.clone(),
                has_multiple_sets: clumping.labels.len() > 1,
            }));
        }
        models
    }

    /// A name such as `1d-none` or `2d-lasso`.
    pub fn name(&self) -> String {
        format!("{}d-{}", if self.set.is_some() { 2 } else { 1 }, self.correction.name())
    }

    /// [`Self::name`], followed by the priority set if the search has several.
    pub fn full_name(&self) -> String {
        match &self.set {
            Some(set) if self.has_multiple_sets => format!("{}-{set}", self.name()),
            _ => self.name(),
        }
    }

    /// The cell at `index` of the model's grid, in which `low_index` varies fastest.
    pub fn get_cell(&self, index: usize) -> Cell {
        let threshold_count = self.thresholds.values().len();
        Cell { high_index: index / threshold_count, low_index: index % threshold_count }
    }

    /// The p-value thresholds of `cell`.
    pub fn get_thresholds(&self, cell: Cell) -> CellThresholds {
        let values = self.thresholds.values();
        let high = self.set.as_ref().map(|_| values[cell.high_index]);
        CellThresholds { low: values[cell.low_index], high }
    }

    /// The number of variants that pass the thresholds of `cell`.
    pub fn count_variants(&self, cell: Cell) -> usize {
        self.passing_counts[LOW][cell.low_index] + self.passing_counts[HIGH][cell.high_index]
    }

    /// The |z| that corresponds to a threshold.
    pub(super) fn get_z_cutoff(&self, threshold_index: usize) -> f64 {
        ln_p_to_z(libm::log(self.thresholds.values()[threshold_index]))
    }

    /// The variants of `group` that pass a threshold, by ascending p, each with its correction factor.
    pub(super) fn iter_passing<'a>(
        &self,
        variants: &'a [IndexVariant],
        group: usize,
        threshold_index: usize,
    ) -> impl Iterator<Item = (&'a IndexVariant, f64)> {
        let cutoff = self.get_z_cutoff(threshold_index);
        self.groups[group][..self.passing_counts[group][threshold_index]].iter().map(move |&index| {
            let variant = &variants[index as usize];
            (variant, self.correction.compute_factor(variant.z, cutoff))
        })
    }
}
