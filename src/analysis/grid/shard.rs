//! Writes the clumps of some chromosomes, with all else that a search after a merge needs.
//!
//! Thresholds cannot be selected on one shard, so it stores the genotypes of its index variants. Those are
//! smaller than its scores at every threshold.

use super::SearchInput;
use super::records::{CLUMPING_SETTING, ClumpingRecord, RowRecord, StudyRecord, format_clumping_setting};
use crate::Result;
use crate::analysis::clumping::ClumpingOptions;
use crate::io::container::compute_checksum;
use crate::io::genotype::{Cohort, GenotypeRows, RowBuffer, ShardSelection};
use crate::io::partial::{Header, PartialKind};
use crate::io::writer::Outputs;
use crate::numeric::kernel::Genotypes;

/// Writes `PREFIX.partial` for `shard` of `cohort`. `input.clumping` must have been computed with `options`.
///
/// # Errors
///
/// Fails if the genotypes cannot be read, or the file cannot be written.
pub fn write_partial(
    outputs: &mut Outputs,
    cohort: &Cohort,
    shard: &ShardSelection,
    input: &SearchInput,
    options: &ClumpingOptions,
) -> Result<()> {
    let study = StudyRecord::new(input, options.matching.min_overlap);
    let clumping = ClumpingRecord::new(&input.gwas, &input.clumping);
    let panel = &input.clumping.panel;
    let settings = list_settings(input, &study, options);
    let header =
        Header::new(PartialKind::Grid, settings, cohort, shard, &panel.chromosomes, &clumping.variants);
    let mut writer = header.create_file(outputs)?;
    writer.write_record(&study)?;
    writer.write_record(&clumping)?;
    let byte_count = panel.sample_count.div_ceil(4);
    let mut buffer = RowBuffer::default();
    for index in clumping.list_index_variants() {
        let variant = input.clumping.matches[index as usize].variant;
        let record = match panel.read_row(variant as usize, &mut buffer)? {
            Genotypes::Calls(calls) => RowRecord::Calls(calls.as_flattened()[..byte_count].to_vec()),
            Genotypes::Dosages(row) => {
                RowRecord::Dosages { denominator: row.dosage_denominator, values: row.values.to_vec() }
            }
        };
        writer.write_record(&record)?;
    }
    writer.write_record(&panel.chromosome_counts)?;
    writer.finish(outputs)
}

/// The settings that all shards of a run must share. Their names and values are stored, so they must not change.
fn list_settings(
    input: &SearchInput,
    record: &StudyRecord,
    options: &ClumpingOptions,
) -> Vec<(&'static str, String)> {
    let SearchInput { samples, study, gwas, clumping, .. } = input;
    // A sum is independent of the sample order, which may differ between files.
    let mut phenotype_checksum = 0u32;
    for member in &record.members {
        let iid = samples.get(member.cohort_index as usize).iid;
        phenotype_checksum = phenotype_checksum.wrapping_add(compute_checksum(&(iid, member.y)));
    }
    let effects: Vec<_> = (0..gwas.rows.len()).map(|row| (gwas.get_beta(row), gwas.get_ln_p(row))).collect();
    let sets: Vec<_> = options.priority.iter().map(|set| &set.name).collect();
    let ClumpingOptions { priority_r2, priority_kilobases, .. } = options;
    vec![
        ("GWAS", format!("{} rows with checksum {:08x}", effects.len(), compute_checksum(&effects))),
        ("phenotype", format!("{} with checksum {phenotype_checksum:08x}", study.name)),
        ("covariates", study.covariate_names.len().to_string()),
        (CLUMPING_SETTING, format_clumping_setting(options, clumping.reference.is_some())),
        ("priority sets", format!("{sets:?} at r2 {priority_r2} within {priority_kilobases} kb")),
        ("the search's options", format!("checksum {:08x}", compute_checksum(&record.search))),
    ]
}
