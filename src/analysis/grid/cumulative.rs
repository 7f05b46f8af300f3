//! The scores of one variant group of a model, at successive thresholds.
//!
//! An uncorrected score is the previous score plus the variants that newly pass. The lasso's weight is
//! `beta - cutoff x beta / |z|`, so its score combines two running sums. Only the MLE is recomputed each time.

use std::ops::Range;

use rayon::prelude::*;

use super::index_variant::IndexVariant;
use super::model::Model;
use super::tiles::SampleTile;
use crate::analysis::method::Correction;
use crate::compute::engine::{Increment, IncrementTerm};
use crate::numeric::kernel::regression::products::subtract_scaled;

const MLE_STEPS_PER_BATCH: usize = 16;

struct ThresholdStep {
    effects: Increment,
    /// For the lasso: the terms `beta / |z|`, which `cutoff` multiplies.
    standard_errors: Increment,
    cutoff: f64,
}

pub struct CumulativeScores {
    correction: Correction,
    steps: Vec<ThresholdStep>,
}

impl CumulativeScores {
    /// `thresholds` must be all of the model's, unless its correction is the MLE.
    pub fn new(model: &Model, variants: &[IndexVariant], group: usize, thresholds: Range<usize>) -> Self {
        let correction = model.correction;
        let cutoffs: Vec<f64> = thresholds.clone().into_par_iter().map(|i| model.get_z_cutoff(i)).collect();
        // The variants that enter at each threshold, then those that never do.
        let mut entering = vec![Vec::new(); cutoffs.len() + 1];
        if correction != Correction::Mle {
            for (rank, &index) in model.groups[group].iter().enumerate() {
                let variant = &variants[index as usize];
                let by_p = model.passing_counts[group].partition_point(|&count| count <= rank);
                // A rounded p-value may pass a threshold before |z| passes its cutoff.
                let by_z =
                    cutoffs.partition_point(|&cutoff| correction.compute_factor(variant.z, cutoff) == 0.0);
                entering[by_p.max(by_z)].push(variant);
            }
        }
        let build_step = |(offset, &cutoff): (usize, &f64)| {
            let entering = || entering[offset].iter().copied();
            let effects = if correction == Correction::Mle {
                let passing = model.iter_passing(variants, group, thresholds.start + offset);
                build_increment(passing.map(|(variant, factor)| (variant, variant.beta * factor)))
            } else {
                build_increment(entering().map(|variant| (variant, variant.beta)))
            };
            let standard_errors = if correction == Correction::Lasso {
                build_increment(entering().map(|variant| (variant, variant.beta / variant.z.abs())))
            } else {
                Increment::default()
            };
            ThresholdStep { effects, standard_errors, cutoff }
        };
        Self { correction, steps: cutoffs.par_iter().enumerate().map(build_step).collect() }
    }

    /// Calls `visit` at each threshold with the scores of `tile`, and whether they may differ from the previous.
    pub fn for_each_threshold(&self, tile: &SampleTile<'_>, mut visit: impl FnMut(&[f64], bool)) {
        let mut partials = tile.create_partials();
        let zeros = vec![0.0; tile.padded_len()];
        if self.correction == Correction::Mle {
            for steps in self.steps.chunks(MLE_STEPS_PER_BATCH) {
                let mut batch = vec![zeros.clone(); steps.len()];
                let increments: Vec<_> = steps.iter().map(|step| &step.effects).collect();
                Increment::add_each(&increments, tile.level, tile.rows, &mut partials, &mut batch);
                for scores in &batch {
                    visit(scores, true);
                }
            }
            return;
        }
        let [mut effects, mut standard_errors, mut shrunk] = std::array::repeat(zeros);
        for (index, step) in self.steps.iter().enumerate() {
            step.effects.add_to(tile.level, tile.rows, &mut partials, &mut effects);
            if self.correction == Correction::Lasso {
                step.standard_errors.add_to(tile.level, tile.rows, &mut partials, &mut standard_errors);
                subtract_scaled(tile.level, &effects, step.cutoff, &standard_errors, &mut shrunk);
                visit(&shrunk, true);
            } else {
                visit(&effects, index == 0 || !step.effects.is_empty());
            }
        }
    }
}

/// Each of `terms` is a variant and its weight per effect allele.
fn build_increment<'a>(terms: impl Iterator<Item = (&'a IndexVariant, f64)>) -> Increment {
    let nonzero = terms.filter(|&(_, weight)| weight != 0.0);
    Increment::new(nonzero.map(|(&IndexVariant { variant_match, row, mean, .. }, weight)| IncrementTerm {
        row,
        weight: variant_match.orient_effect(weight),
        mean,
    }))
}
