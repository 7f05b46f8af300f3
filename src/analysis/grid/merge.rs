//! Merges the shards of a `grid` run into the input of one search.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::SearchInput;
use super::records::{
    CLUMPING_SETTING, ClumpingRecord, MatchRecord, RowRecord, StudyRecord, parse_strand_policy,
};
use crate::analysis::clumping::{Clump, Clumping, PriorityLabels};
use crate::base::sample::Samples;
use crate::base::variant::{Chrom, EffectAlleleRole, VariantRows, Variants};
use crate::compute::harmonize::{ByOutcome, ChromosomeCounts, Match, Outcome};
use crate::compute::panel::Panel;
use crate::io::container::ContainerReader;
use crate::io::genotype::{RowWriter, Spool, StoredRows};
use crate::io::partial::PartialSet;
use crate::io::partial::records::find_sample_indices;
use crate::io::table::{Gwas, GwasEstimate, SampleSize};
use crate::numeric::kernel::codec::gather::SampleSelection;
use crate::numeric::kernel::{Dosages, OwnedRow};
use crate::{Context, Fault, Result};

struct ShardData {
    record: ClumpingRecord,
    /// Decoded from `record`, as are `rows`.
    variants: Variants,
    rows: Variants,
    /// `None` for a version 1 file.
    chromosome_counts: Option<ChromosomeCounts>,
}

impl ShardData {
    /// Returns `None` if `record` is corrupt.
    fn new(record: ClumpingRecord) -> Option<Self> {
        let variants = record.variants.to_variants()?;
        let rows = record.rows.to_variants()?;
        let is_valid = |&index: &u32| (index as usize) < variants.len();
        let is_consistent = [rows.len(), record.matches.len()] == [variants.len(); 2]
            && record.outcome_counts.len() == Outcome::STORED_COUNT
            && record.clumps.iter().all(|clump| is_valid(&clump.index) && clump.members.iter().all(is_valid))
            && record.labels.iter().all(|labels| labels.values.len() == record.clumps.len());
        is_consistent.then_some(Self { record, variants, rows, chromosome_counts: None })
    }

    fn get_count(&self, outcome: Outcome) -> u64 {
        self.record.outcome_counts.get(outcome as usize).copied().unwrap_or(0)
    }
}

/// Reads the shards of a `grid` run, and spools their genotypes.
///
/// # Errors
///
/// Fails if a file is corrupt, two shards share a chromosome, or too few GWAS rows match. Unless
/// `allow_missing_chr`, also fails if a chromosome of the GWAS is in no shard, or matches almost nothing.
pub fn merge_shards(
    partials: &PartialSet,
    allow_missing_chr: bool,
    context: &Context<'_>,
) -> Result<SearchInput> {
    let mut reader = partials.open_shard(0)?;
    let record: StudyRecord = reader.read_record()?;
    let (Some(study), Some(split), Some(options)) =
        (record.to_study(), record.to_split(), record.to_options())
    else {
        return Err(reader.create_corrupt_error());
    };
    let samples: Samples = record.samples.into();
    reader.check_consistency(
        study.cohort_indices.last().is_some_and(|&last| (last as usize) < samples.len()),
    )?;

    let mut spool = Spool::new(&context.temp_dir, samples.len())?;
    let shards = read_shards(partials, &samples, &mut spool, context)?;
    let ClumpingRecord { gwas_row_count, ref gwas_path, ref gwas_chromosomes, .. } = shards[0].record;
    if !allow_missing_chr {
        check_shards_present(partials, gwas_chromosomes)?;
    }
    let variant_counts: Vec<u64> = shards.iter().map(|shard| shard.record.cohort_variant_count).collect();
    let variant_count = partials.sum_counts(&variant_counts);
    let mut panel = Panel::new(samples.len(), spool.into_blocks()?);
    panel.cohort_variant_count = variant_count;
    panel.outcome_counts = merge_outcome_counts(partials, &shards);
    let (mut gwas, clumping) = assemble_clumping(&shards, panel);
    gwas.path = gwas_path.into();
    if !clumping.panel.has_min_overlap(gwas_row_count, record.search.min_overlap) {
        let count = gwas.rows.len();
        let problem =
            format!("only {count} of its {gwas_row_count} rows match the {variant_count} genotyped variants");
        let remedy = "Check its build and IDs; `genoscore clump` on one chromosome names the likely cause";
        return Err(Fault::new(problem, remedy).in_file(&gwas.path));
    }
    if !allow_missing_chr {
        check_chromosomes_match(partials, &shards).map_err(|fault| fault.in_file(&gwas.path))?;
    }
    if let Some(set) = clumping.labels.iter().find(|set| !set.values.contains(&true)) {
        let problem = format!("priority set {} has none of the index variants", set.name);
        return Err(
            Fault::new(problem, "Check that it uses the genotypes' variant IDs or genome build").into()
        );
    }
    Ok(SearchInput { samples, study, split, gwas, clumping, options })
}

/// Reads each shard, and appends the genotypes of its index variants to `spool` as one block.
fn read_shards(
    partials: &PartialSet,
    samples: &Samples,
    spool: &mut Spool,
    context: &Context<'_>,
) -> Result<Vec<ShardData>> {
    let mut shards = Vec::new();
    let mut path_of_chrom = BTreeMap::new();
    for shard_index in 0..partials.shard_count() {
        let path = partials.get_path(shard_index);
        let mut reader = partials.open_shard(shard_index)?;
        let order =
            find_sample_indices(samples, &reader.read_record::<StudyRecord>()?.samples.into(), &reader)?;
        let mut shard = ShardData::new(reader.read_record()?).ok_or_else(|| reader.create_corrupt_error())?;
        for chrom in BTreeSet::from_iter(shard.variants.iter().map(|variant| variant.chrom.to_sequence())) {
            if let Some(other) = path_of_chrom.insert(chrom, path) {
                let name = shard.variants.format_chrom(chrom);
                let problem = format!("it overlaps {}: both have chromosome {name}", other.display());
                return Err(Fault::new(problem, "Assign each whole chromosome to one shard").in_file(path));
            }
        }
        let indices = shard.record.list_index_variants();
        spool.copy_rows(&read_rows(&mut reader, &indices, order, context)?, &indices)?;
        if reader.version() >= 2 {
            shard.chromosome_counts = Some(reader.read_record()?);
        }
        reader.finish()?;
        shards.push(shard);
    }
    Ok(shards)
}

/// Reads one row for each of `indices`. `order` has the stored index of each merged sample.
fn read_rows(
    reader: &mut ContainerReader,
    indices: &[u32],
    order: Vec<u32>,
    context: &Context<'_>,
) -> Result<StoredRows> {
    let sample_count = order.len();
    let selection = SampleSelection::new(order.into_iter().map(Some).collect(), sample_count);
    let mut writer = RowWriter::default();
    let mut stored = OwnedRow::default();
    let mut ordered = OwnedRow::default();
    for &index in indices {
        match reader.read_record()? {
            RowRecord::Calls(bytes) => {
                reader.check_consistency(bytes.len() == sample_count.div_ceil(4))?;
                stored.reset_to_calls(sample_count).as_flattened_mut()[..bytes.len()].copy_from_slice(&bytes);
            }
            RowRecord::Dosages { denominator, values } => {
                let is_dosage = |&value: &u32| value == Dosages::MISSING || value <= 2 * denominator;
                reader.check_consistency((1..=Dosages::MAX_DENOMINATOR).contains(&denominator))?;
                reader.check_consistency(values.len() == sample_count && values.iter().all(is_dosage))?;
                stored.reset_to_dosages(sample_count, denominator).copy_from_slice(&values);
            }
        }
        selection.select_samples(context.level, stored.get(), &mut ordered);
        writer.push(index as usize, sample_count, ordered.get());
    }
    let mut rows = StoredRows::new(sample_count);
    rows.append(writer, 0);
    Ok(rows)
}

/// Fails if no shard covers one of `gwas_codes` that is an autosome, or that the genotypes have.
fn check_shards_present(partials: &PartialSet, gwas_codes: &[u8]) -> Result<(), Fault> {
    let gwas_chroms: BTreeSet<Chrom> = gwas_codes.iter().map(|&code| Chrom::from_number(code)).collect();
    let uncovered = partials.list_uncovered_chromosomes();
    let missing = if gwas_chroms.contains(&Chrom::UNKNOWN) {
        &uncovered | &partials.find_autosome_gaps()
    } else {
        let absent = &gwas_chroms - &partials.list_covered_chromosomes();
        absent.into_iter().filter(|chrom| chrom.is_autosome() || uncovered.contains(chrom)).collect()
    };
    missing.is_empty().ok_or_else(|| PartialSet::create_missing_shard_fault(&missing))
}

/// Fails, as an unsharded run does, if the genotypes have a chromosome but match almost none of its GWAS rows.
fn check_chromosomes_match(partials: &PartialSet, shards: &[ShardData]) -> Result<(), Fault> {
    let mut counts = ChromosomeCounts::default();
    for shard in shards {
        // Without one shard's counts, its chromosomes would appear unmatched.
        let Some(shard_counts) = &shard.chromosome_counts else { return Ok(()) };
        counts.merge(shard_counts);
    }
    let present = partials.list_covered_chromosomes();
    counts.check_missing_chromosomes(&present, "the GWAS has rows", "the genotype data")
}

/// The number of GWAS rows with each outcome, as an unsharded run would count them.
fn merge_outcome_counts(partials: &PartialSet, shards: &[ShardData]) -> ByOutcome<u64> {
    use Outcome::{AmbiguousStrand, Matched, NotFound};

    let sum_counts =
        |count: &dyn Fn(&ShardData) -> u64| partials.sum_counts(&Vec::from_iter(shards.iter().map(count)));
    let mut counts = ByOutcome::from_fn(|outcome| sum_counts(&|shard| shard.get_count(outcome)));
    let setting = partials.settings().iter().find(|(name, _)| name == CLUMPING_SETTING);
    if setting.and_then(|(_, value)| parse_strand_policy(value)) == Some("auto") {
        // Each shard drops the A/T and C/G rows of its own chromosomes, and counts the others' as matched.
        let dropped_counts = shards.iter().map(|shard| shard.get_count(AmbiguousStrand));
        counts[AmbiguousStrand] = dropped_counts.fold(0, u64::saturating_add);
        let total =
            sum_counts(&|shard| shard.get_count(Matched).saturating_add(shard.get_count(AmbiguousStrand)));
        counts[Matched] = total.saturating_sub(counts[AmbiguousStrand]);
    }
    counts[NotFound] = 0;
    counts[NotFound] =
        counts.values().iter().copied().fold(shards[0].record.gwas_row_count, u64::saturating_sub);
    counts
}

/// Concatenates the matches by chromosome, and sorts the clumps by p-value and then in that order.
fn assemble_clumping(shards: &[ShardData], mut panel: Panel) -> (Gwas, Clumping) {
    // Each match's shard, and its index there.
    let mut order = Vec::new();
    for (shard_index, shard) in shards.iter().enumerate() {
        order.extend((0..shard.variants.len()).map(|index| (shard_index, index)));
    }
    order.sort_by_key(|&(shard_index, index)| shards[shard_index].variants.get_chrom(index).to_sequence());
    let mut rows = VariantRows::default();
    let mut merged_indices: Vec<_> = shards.iter().map(|shard| vec![0; shard.variants.len()]).collect();
    for (row, &(shard_index, index)) in (0..).zip(&order) {
        let shard = &shards[shard_index];
        merged_indices[shard_index][index] = row as usize;
        panel.push(&shard.variants, shard_index, index);
        rows.push(shard.rows.get(index), EffectAlleleRole::Unknown, 0);
        let effect_is_counted = shard.record.matches[index].effect_is_counted;
        panel.matches.push(Match { variant: row, row, effect_is_counted });
    }
    let estimates = order.iter().map(|&(shard_index, index)| {
        let MatchRecord { beta, z, ln_p, .. } = shards[shard_index].record.matches[index];
        GwasEstimate { beta, se: (beta / z).abs(), ln_p, sample_size: SampleSize::Total(f64::NAN) }
    });
    let gwas = Gwas::from_estimates(rows, estimates);

    // Each clump, the labels of its shard, and its index in them.
    let mut entries = Vec::new();
    for (shard, merged_indices) in shards.iter().zip(&merged_indices) {
        for (clump_index, clump) in shard.record.clumps.iter().enumerate() {
            let members = clump.members.iter().map(|&member| merged_indices[member as usize]).collect();
            let clump = Clump { index: merged_indices[clump.index as usize], members };
            entries.push((clump, &shard.record.labels, clump_index));
        }
    }
    // Adding 0 makes -0 and 0 compare equal.
    let get_ln_p = |clump: &Clump| gwas.get_ln_p(clump.index) + 0.0;
    entries.sort_by(|(a, ..), (b, ..)| get_ln_p(a).total_cmp(&get_ln_p(b)).then(a.index.cmp(&b.index)));
    let mut labels = Vec::new();
    for (set_index, set) in shards[0].record.labels.iter().enumerate() {
        let values = entries.iter().map(|(_, sets, i)| sets.get(set_index).is_some_and(|set| set.values[*i]));
        labels.push(PriorityLabels { name: set.name.clone(), values: values.collect() });
    }
    let matches = panel.matches.clone();
    let clumps = entries.into_iter().map(|(clump, ..)| clump).collect();
    (gwas, Clumping { panel: Arc::new(panel), reference: None, matches, clumps, labels })
}
