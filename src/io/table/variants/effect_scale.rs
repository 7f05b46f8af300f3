//! Distinguishes odds ratios from additive effects, by their values and by their test statistics.

use std::ops::Range;

use self::EffectScale::{Additive, Mixed, Ratio};
use super::VariantTable;
use super::statistics::{StatisticColumns, are_z_scores_discordant};
use crate::io::table::reader::Row;
use crate::numeric::stats::normal::ln_p_to_z;
use crate::{Fault, FaultKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectScale {
    /// Regression coefficients or log ratios.
    Additive,
    Ratio,
    Mixed,
}

/// The scale that the standard errors and p-values of the first rows support for `column`, if any.
pub(in crate::io::table) fn infer_scale_from_statistics(
    table: &mut VariantTable,
    statistics: &StatisticColumns,
    column: usize,
) -> Result<Option<EffectScale>> {
    if statistics.se.is_none() || statistics.get_p_column().or(statistics.z).is_none() {
        return Ok(None);
    }
    // `None` if the row lacks statistics. Otherwise, the only scale that is consistent with them, if there is one.
    let classify_row = |row: &Row<'_>| {
        let value = row.try_get_number(column)?;
        let se = row.try_get_number(statistics.se?).filter(|&se| se > 0.0)?;
        let ln_p = statistics.parse_ln_p(row).ok().filter(|ln_p| ln_p.is_finite());
        let z = ln_p.map(ln_p_to_z).or_else(|| row.try_get_number(statistics.z?))?.abs();
        let is_consistent = |effect: f64| !are_z_scores_discordant(effect.abs() / se, z);
        // The standard error of a ratio is on the log scale or, by the delta method, on the ratio scale.
        let ln_value = libm::log(value);
        let is_ratio = value > 0.0 && (is_consistent(ln_value) || is_consistent(value * ln_value));
        Some((is_ratio != is_consistent(value)).then_some(if is_ratio { Ratio } else { Additive }))
    };
    let mut row_scales = Vec::new();
    table.visit_preview(|row| row_scales.extend(classify_row(row)))?;
    let informative_count = row_scales.iter().flatten().count();
    let ratio_count = row_scales.iter().filter(|&&scale| scale == Some(Ratio)).count();
    let additive_count = informative_count - ratio_count;
    let minority_count = additive_count.min(ratio_count);
    Ok(if informative_count < 2 || 4 * informative_count < 3 * row_scales.len() {
        None
    } else if 10 * minority_count >= informative_count {
        (minority_count >= 2).then_some(Mixed)
    } else {
        Some(if ratio_count > additive_count { Ratio } else { Additive })
    })
}

/// The scale that the distribution of `values` clearly indicates, if any.
fn classify_values(values: &[f64]) -> Option<EffectScale> {
    const MIN_COUNT: usize = 5;
    const NEAR_ONE: Range<f64> = 0.7..1.5;
    // Unweighted and point scores are also near 1, but have few distinct values.
    let mut distinct = Vec::new();
    for &value in values {
        let is_fractional = (4.0 * value).fract() != 0.0;
        if distinct.len() < 3 && NEAR_ONE.contains(&value) && is_fractional && !distinct.contains(&value) {
            distinct.push(value);
        }
    }
    let count_in = |range: Range<f64>| values.iter().filter(|value| range.contains(value)).count();
    let total = values.len();
    let near_one = count_in(NEAR_ONE);
    let near_zero = count_in(-0.35..0.35);
    let has_negative = values.iter().any(|&value| value < 0.0);
    if distinct.len() == 3 {
        let has_two_clusters = [near_one, near_zero].iter().all(|&count| count >= 3 && 50 * count >= total);
        // The density of additive effects decreases on both sides of 0, so they have no second mode at +1.
        let is_bimodal =
            4 * count_in(0.35..0.7) < near_one.min(4 * near_zero) && 10 * count_in(-1.5..-0.5) < near_one;
        if has_two_clusters && is_bimodal && (has_negative || 5 * near_zero >= total) {
            return Some(Mixed);
        }
        let is_narrow = 4 * near_one >= 3 * total && (total >= 2 * MIN_COUNT || near_one == total);
        let is_wide = total >= 4 * MIN_COUNT && 2 * near_one >= total && 10 * near_zero < total;
        if !has_negative && total >= MIN_COUNT && (is_narrow || is_wide) {
            return Some(Ratio);
        }
    }
    (total >= MIN_COUNT && 4 * near_zero >= 3 * total).then_some(Additive)
}

/// How the effects in the column `name` were parsed.
pub struct ScaleCheck<'a> {
    pub name: &'a str,
    pub is_log_transformed: bool,
    /// The result of [`infer_scale_from_statistics`].
    pub tested_scale: Option<EffectScale>,
    /// How the user declares the values to be ratios.
    pub ratio_remedy: &'a str,
    /// How the user declares the values to be additive.
    pub additive_remedy: &'a str,
}

impl ScaleCheck<'_> {
    /// Fails if an evenly spaced subsample of the parsed `effects` contradicts the scale that they were parsed on.
    pub fn verify_effects(&self, effects: impl ExactSizeIterator<Item = f64>) -> Result<(), Fault> {
        let Self { name, is_log_transformed, tested_scale, ratio_remedy, additive_remedy } = *self;
        let step = effects.len() / 1000 + 1;
        // A missing weight is stored as 0.
        let subsample = effects.step_by(step).filter(|effect| *effect != 0.0 && effect.is_finite());
        let values = Vec::from_iter(
            subsample.map(|effect| if is_log_transformed { libm::exp(effect) } else { effect }),
        );
        let fault = match (tested_scale, classify_values(&values)) {
            (Some(Mixed), _) | (_, Some(Mixed)) => Fault::new(
                format!("{name} appears to mix odds ratios (near 1) with betas (near 0)"),
                format!("Replace each odds ratio by its logarithm. If all are betas, {additive_remedy}"),
            ),
            (None | Some(Ratio), Some(Ratio)) if !is_log_transformed => Fault::new(
                format!("the values in {name} are all positive and near 1, like odds ratios"),
                format!("If they are, {ratio_remedy}; to use them as written, {additive_remedy}"),
            ),
            (None, Some(Additive)) if is_log_transformed => Fault::new(
                format!("the values in {name} are near 0, like the logarithms of odds ratios"),
                format!("If they are, {additive_remedy}; otherwise replace each by its logarithm"),
            ),
            _ => return Ok(()),
        };
        Err(fault.with_kind(FaultKind::EffectScale))
    }
}
