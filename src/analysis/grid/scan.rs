//! The pass over the genotypes that accumulates the sums of every fold.

use std::ops::Range;

use super::cumulative::CumulativeScores;
use super::index_variant::IndexVariant;
use super::model::{Cell, HIGH, LOW, Model};
use super::overlap::OverlapTester;
use super::sums::{FoldSums, ModelSums, add_elementwise};
use super::tiles::{SampleTile, TileReader};
use crate::Result;
use crate::analysis::method::Correction;
use crate::numeric::kernel::regression::products::add_products;

/// Bounds memory. Only the MLE correction on thousands of thresholds needs a second pass.
const MAX_WEIGHTS_PER_PASS: usize = 1 << 23;

struct ThresholdRange {
    model_index: usize,
    thresholds: Range<usize>,
}

pub struct ScanResult {
    /// By fold.
    pub sums: Vec<FoldSums>,
    /// The overlap tester's associations over all tiles. Empty without a tester.
    pub associations: Vec<f64>,
}

/// The index of a 2D model whose diagonal is the 1D `model`, which then needs no scan.
fn find_containing_model(models: &[Model], model: &Model) -> Option<usize> {
    let contains = |other: &Model| {
        other.set.is_some() && other.correction == model.correction && other.thresholds == model.thresholds
    };
    models.iter().position(contains).filter(|_| model.set.is_none())
}

fn plan_passes(models: &[Model]) -> Vec<Vec<ThresholdRange>> {
    let mut passes = Vec::new();
    let mut pass = Vec::new();
    let mut weight_count = 0;
    for (model_index, model) in models.iter().enumerate() {
        if find_containing_model(models, model).is_some() {
            continue;
        }
        let threshold_count = model.thresholds.values().len();
        let is_mle = model.correction == Correction::Mle;
        let mut start = 0;
        for end in 1..=threshold_count {
            if is_mle {
                weight_count += model.count_variants(Cell { high_index: end - 1, low_index: end - 1 });
            }
            let is_full = weight_count > MAX_WEIGHTS_PER_PASS;
            // Running sums, and the cross products of a 2D model, need all thresholds in one pass.
            if end == threshold_count || (is_full && is_mle && model.set.is_none()) {
                pass.push(ThresholdRange { model_index, thresholds: start..end });
                start = end;
                if is_full {
                    passes.push(std::mem::take(&mut pass));
                    weight_count = 0;
                }
            }
        }
    }
    if !pass.is_empty() {
        passes.push(pass);
    }
    passes
}

/// Scans `tiles` for the sums of `models`. The first pass also computes the associations of `tester`.
pub fn scan_genotypes(
    variants: &[IndexVariant],
    models: &[Model],
    tiles: &TileReader<'_>,
    mut tester: Option<&OverlapTester>,
) -> Result<ScanResult> {
    let columns = &tiles.data.columns;
    let column_count = columns.column_count();
    let fold_count = tiles.data.split.count_partitions();
    let mut sums = vec![FoldSums::new(column_count, models.len()); fold_count];
    let mut associations = Vec::new();
    for ranges in plan_passes(models) {
        let build_groups = |range: &ThresholdRange| {
            let model = &models[range.model_index];
            let groups = LOW..=if model.set.is_some() { HIGH } else { LOW };
            groups
                .map(|group| CumulativeScores::new(model, variants, group, range.thresholds.clone()))
                .collect()
        };
        let model_groups: Vec<Vec<CumulativeScores>> = ranges.iter().map(build_groups).collect();
        let tester = tester.take();
        let process_tile = |tile: &SampleTile<'_>| {
            let columns = tile.arrange_columns(columns);
            let columns: Vec<&[f64]> = columns.chunks(tile.padded_len()).collect();
            let mut sums = FoldSums::new(column_count, 0);
            add_products(tile.level, &columns, &columns, &mut sums.gram);
            sums.models = model_groups.iter().map(|groups| sum_tile(tile, &columns, groups)).collect();
            (sums, tester.map_or_default(|tester| tester.compute_associations(tile)))
        };
        let mut totals = vec![FoldSums::new(column_count, ranges.len()); fold_count];
        tiles.for_each_tile(process_tile, |fold, (tile_sums, tile_associations)| {
            totals[fold].add(&tile_sums);
            add_elementwise(&mut associations, &tile_associations);
        })?;
        for (sums, totals) in sums.iter_mut().zip(totals) {
            sums.gram = totals.gram;
            for (range, range_sums) in ranges.iter().zip(totals.models) {
                sums.models[range.model_index].append(range_sums);
            }
        }
    }
    for (index, model) in models.iter().enumerate() {
        let Some(index_2d) = find_containing_model(models, model) else { continue };
        for sums in &mut sums {
            sums.models[index] = sums.models[index_2d].extract_diagonal(column_count);
        }
    }
    Ok(ScanResult { sums, associations })
}

/// The sums of one model over `tile`. `groups` has one element per dimension of the model.
fn sum_tile(tile: &SampleTile<'_>, columns: &[&[f64]], groups: &[CumulativeScores]) -> ModelSums {
    let mut sums = ModelSums::default();
    // The scores at every threshold, which only a 2D model needs.
    let mut group_scores = [Vec::new(), Vec::new()];
    for ((group, sums), saved) in groups.iter().zip(&mut sums.groups).zip(&mut group_scores) {
        group.for_each_threshold(tile, |scores, has_changed| {
            let start = sums.len();
            if has_changed {
                sums.resize(start + columns.len() + 1, 0.0);
                add_products(tile.level, &[scores], &[columns, &[scores]].concat(), &mut sums[start..]);
            } else {
                sums.extend_from_within(start - columns.len() - 1..);
            }
            if groups.len() > 1 {
                saved.push(scores.to_vec());
            }
        });
    }
    let [low, high] = group_scores.each_ref().map(|scores| Vec::from_iter(scores.iter().map(Vec::as_slice)));
    sums.cross = vec![0.0; low.len() * high.len()];
    add_products(tile.level, &high, &low, &mut sums.cross);
    sums
}
