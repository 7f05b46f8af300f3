//! Checks that a reference's scores and components are comparable with the cohort's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::Population;
use crate::io::table::{Header, Row, TableInput, TableReader};
use crate::numeric::linalg::compute_mean_and_variance;
use crate::{Context, Fault, FaultKind, Result};

/// The minimum number of samples from which to estimate a standard deviation.
const MIN_SAMPLE_COUNT: usize = 10;

/// The count and the digest of the matched rows of one score, from `match.tsv`.
struct MatchedSet {
    row_count: Option<f64>,
    digest: Option<Vec<u8>>,
}

/// Returns the `PREFIX.match.tsv` beside a `PREFIX.scores.tsv`, if it exists.
fn find_match_table(scores_path: &Path) -> Option<PathBuf> {
    let (prefix, compression) = scores_path.file_name()?.to_str()?.rsplit_once("scores.tsv")?;
    let candidates =
        [compression, ""].map(|suffix| scores_path.with_file_name(format!("{prefix}match.tsv{suffix}")));
    candidates.into_iter().find(|path| path.is_file())
}

fn read_matched_sets(path: &Path, context: &Context<'_>) -> Result<BTreeMap<Vec<u8>, MatchedSet>> {
    let is_header = |header: &Header| header.find_by_name("N_MATCHED").is_some();
    let mut table = TableReader::open(path, context.level, is_header)?;
    let columns = ["SCORE", "N_MATCHED", "MATCH_DIGEST"].map(|name| table.header()?.find_by_name(name));
    let mut sets = BTreeMap::new();
    let [Some(name), row_count, digest] = columns else { return Ok(sets) };
    let parse = |batch: &mut Vec<_>, row: &Row<'_>| {
        let digest = digest.map(|column| row.get(column)).filter(|digest| *digest != b"NA");
        let row_count = row.get_optional_number(row_count)?;
        batch.push((row.get(name).to_vec(), MatchedSet { row_count, digest: digest.map(<[u8]>::to_vec) }));
        Ok(())
    };
    table.read_rows(parse, |batch, _| {
        sets.extend(batch);
        Ok(())
    })?;
    Ok(sets)
}

/// Fails if the `match.tsv` files beside two tables of scores show that one of the scores `names` used different
/// rows in each. Returns whether both files exist.
pub fn check_matched_variants(
    cohort_scores: impl Into<TableInput>,
    reference_scores: impl Into<TableInput>,
    names: &[String],
    context: &Context<'_>,
) -> Result<bool> {
    let paths =
        [cohort_scores.into(), reference_scores.into()].map(|input| find_match_table(input.as_file()?));
    let [Some(cohort_path), Some(reference_path)] = paths else { return Ok(false) };
    let tables = [read_matched_sets(&cohort_path, context)?, read_matched_sets(&reference_path, context)?];
    for name in names {
        if let [Some(cohort), Some(reference)] = tables.each_ref().map(|sets| sets.get(name.as_bytes()))
            && let Some((cohort_count, reference_count)) = cohort.row_count.zip(reference.row_count)
            && let digests = cohort.digest.as_ref().zip(reference.digest.as_ref())
            && digests.map_or(cohort_count != reference_count, |(cohort, reference)| cohort != reference)
        {
            let problem = format!(
                "score {name} used different variants in the reference ({reference_count} rows) and in {} \
                 ({cohort_count} rows), which shifts every Z-score",
                cohort_path.display()
            );
            let remedy = "Score both with `extract` and a list of their shared variants, or set \
                          `allow_different_variants`";
            return Err(Fault::new(problem, remedy)
                .with_kind(FaultKind::IdMismatch)
                .in_file(&reference_path));
        }
    }
    Ok(true)
}

/// Fails if every component has a much smaller, or a much larger, standard deviation in `cohort` than in `reference`.
/// A difference in ancestry changes only some components, or shifts the cohort from the reference's mean.
pub fn check_component_scale(cohort: &Population, reference: &Population) -> Result<(), Fault> {
    let mut max_rms_ratio = 0.0;
    let mut min_sd_ratio = f64::INFINITY;
    let mut component_count = 0;
    for ((_, cohort), (_, reference)) in cohort.components.iter().zip(reference.components.iter()) {
        let moments = [cohort, reference].map(|values| compute_mean_and_variance(values.iter().copied()));
        if let [Some((mean, variance)), Some((reference_mean, reference_variance))] = moments
            && reference_variance > 0.0
        {
            let rms_ratio = ((variance + (mean - reference_mean).powi(2)) / reference_variance).sqrt();
            max_rms_ratio = rms_ratio.max(max_rms_ratio);
            min_sd_ratio = min_sd_ratio.min((variance / reference_variance).sqrt());
            component_count += 1;
        }
    }
    if component_count == 0 || cohort.samples.len().min(reference.samples.len()) < MIN_SAMPLE_COUNT {
        return Ok(());
    }
    // With one or two components, an admixed cohort can lie near the mean on all of them.
    let max_ratio = if component_count >= 3 { 2.5 } else { 6.0 };
    let ratio = if max_rms_ratio * max_ratio < 1.0 {
        format!("at most {max_rms_ratio:.3}")
    } else if min_sd_ratio > max_ratio {
        format!("at least {min_sd_ratio:.1}")
    } else {
        return Ok(());
    };
    let problem = format!(
        "the components are on different scales: each standard deviation in the cohort is {ratio} times that in \
         the reference"
    );
    let remedy =
        "Project the cohort and the reference onto the same components in the same way, or set `extrapolate`";
    Err(Fault::new(problem, remedy))
}
