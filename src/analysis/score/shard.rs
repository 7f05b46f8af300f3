//! Scores one shard of the variants, and writes its partial file.

use super::ScoreOptions;
use super::records::{FileRecord, ScoreSums, ShardRecord, StrandRecord, TablesRecord};
use super::scan::{Backend, Passes, Scorer};
use crate::compute::engine::{ScoreValues, SexSubset};
use crate::compute::harmonize::Ambiguous;
use crate::io::container::{ContainerWriter, compute_checksum};
use crate::io::genotype::{Cohort, Shard};
use crate::io::partial::{Header, PartialKind};
use crate::io::table::{UnreadableFile, Weights};
use crate::io::writer::Outputs;
use crate::{Context, Result};

/// Applies every score of `files` to one shard of the cohort's selected chromosomes, and writes
/// `PREFIX.partial`. Returns the number of scored rows. Coverage is checked, and `unreadable` reported, by
/// [`merge`](super::merge()).
///
/// # Errors
///
/// Fails if the genotypes cannot be read, a missing call cannot be imputed, or the file cannot be written.
pub fn write_shard(
    cohort: &mut Cohort,
    shard: Shard,
    files: &[Weights],
    unreadable: &[UnreadableFile],
    options: &ScoreOptions,
    outputs: &mut Outputs,
    context: &Context<'_>,
) -> Result<usize> {
    let selection = cohort.select_shard(shard, false);
    let filter = cohort.filter();
    let scorer = Scorer::new(cohort, &filter, files, options, context)?;
    let (mut scan, state) = scorer.scan_cohort(cohort)?;
    scan.remove_dropped_matches(&state);
    let match_state = scorer.matcher.export_shard_state(&state);
    let scored_count = match_state.count_scored_rows();
    let scores = scorer.scores.list_indices();

    let tables = TablesRecord {
        files: files.iter().map(FileRecord::new).collect(),
        unreadable: unreadable.iter().map(Into::into).collect(),
        min_overlap: options.min_overlap,
        allow_missing_chr: options.allow_missing_chr,
    };
    let settings = list_settings(&tables, scores.len(), options);
    let header =
        Header::new(PartialKind::Score, settings, cohort, &selection, &state.chromosomes, &match_state);
    let mut writer = header.create_file(outputs)?;
    writer.write_record(&tables)?;
    drop(tables);

    let sample_count = cohort.samples().len();
    let haploid_on_x = std::mem::take(&mut scan.haploid_on_x);
    write_passes(&mut writer, scan.plan_passes(&scores, false), sample_count, |backend| ShardRecord {
        samples: cohort.samples().into(),
        match_state,
        filter_flags: scorer.list_filter_flags(),
        haploid_on_x,
        missing: backend.take_missing_calls(),
        depends_on_sex_on_x: backend.has_totals(SexSubset::NonMales),
    })?;
    if options.ambiguous == Ambiguous::Auto {
        let frequency_checks = state.list_frequency_checks();
        if scan.retain_deferred() {
            write_passes(&mut writer, scan.plan_passes(&scores, true), sample_count, |backend| {
                StrandRecord {
                    frequency_checks,
                    missing: Some(backend.take_missing_calls()),
                    depends_on_sex_on_x: backend.has_totals(SexSubset::NonMales),
                }
            })?;
            writer.write_record(&scan.count_deferred_groups()?)?;
        } else {
            writer.write_record(&StrandRecord {
                frequency_checks,
                missing: None,
                depends_on_sex_on_x: false,
            })?;
        }
    }
    let uncalled = scorer.take_uncalled();
    if !uncalled.is_empty() {
        writer.write_record(&uncalled)?;
    }
    writer.finish(outputs)?;
    Ok(scored_count)
}

fn list_settings(
    tables: &TablesRecord,
    score_count: usize,
    options: &ScoreOptions,
) -> Vec<(&'static str, String)> {
    let contents: Vec<_> = tables.files.iter().map(|file| &file.content).collect();
    vec![
        ("weights", format!("{score_count} scores with checksum {:08x}", compute_checksum(&contents))),
        ("`ambiguous`", format!("{:?}", options.ambiguous).to_lowercase()),
        ("`missing`", format!("{:?}", options.missing).to_lowercase()),
        ("`haploid_x`", format!("{:?}", options.haploid_x).to_lowercase()),
        ("`read_freq`", options.frequencies.is_some().to_string()),
    ]
}

/// Runs `passes`. Writes the record that `create_record` makes from the first pass, and then every score's
/// sums.
fn write_passes<Record: borsh::BorshSerialize>(
    writer: &mut ContainerWriter,
    passes: Passes<'_, '_>,
    sample_count: usize,
    create_record: impl FnOnce(&mut Backend<'_>) -> Record,
) -> Result<()> {
    let mut create_record = Some(create_record);
    for backend in passes {
        let mut backend = backend?;
        if let Some(create_record) = create_record.take() {
            writer.write_record(&create_record(&mut backend))?;
        }
        let mut male_scores = Vec::new().into_iter();
        if backend.has_totals(SexSubset::Males) {
            male_scores = backend.read_totals(&vec![true; sample_count], false)?.into_iter();
        }
        for ScoreValues { score, values } in backend.read_totals(&vec![false; sample_count], true)? {
            let male_values = male_scores.next().map(|male| male.values).filter(|other| *other != values);
            writer.write_record(&ScoreSums { score: score as u32, values, male_values })?;
        }
    }
    Ok(())
}
