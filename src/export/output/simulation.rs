//! The files of a simulated cohort.

use super::association::GwasTable;
use super::weights::{MatchedWeights, ScoringMetadata};
use crate::analysis::simulate::{
    CohortDesign, Experiment, Genome, Phenotypes, SampleGroup, SimulatedRegion, stream_cohort,
};
use crate::base::sample::Samples;
use crate::base::variant::Variants;
use crate::io::writer::FloatFormat::{Exact, LnP, SixDigits};
use crate::io::writer::{ColumnType, Outputs, RowBuffer, Schema, TsvBuffer};
use crate::{Context, Result};

/// Simulates `design`, and writes its genotypes; `weights.tsv`, a PGS Catalog scoring file of random weights;
/// `pheno.tsv`, a trait; and `gwas.tsv`, that trait's summary statistics in independent samples.
pub fn write_cohort(design: &CohortDesign, outputs: &mut Outputs, context: &Context<'_>) -> Result<()> {
    let mut weights = outputs.create_table("weights.tsv", create_weights_schema(design.score_count))?;
    let schema = Schema::default().text("SNP").integer("CHR BP").text("A1 A2").float(Exact, "FRQ");
    let schema = schema.float(SixDigits, "BETA SE").float(LnP, "P").integer("N");
    let mut gwas = outputs.create_table("gwas.tsv", schema)?;
    let empty_buffers = [weights.create_buffer(), gwas.create_buffer()];
    let format_region = |region: &SimulatedRegion| {
        let mut buffers = empty_buffers.clone();
        push_region(&mut buffers, region, design.gwas_sample_count);
        buffers
    };
    let append_rows = |[weight_rows, gwas_rows]: [RowBuffer; 2]| {
        gwas.append(&gwas_rows)?;
        weights.append(&weight_rows)
    };
    let phenotypes = stream_cohort(design, outputs, format_region, append_rows, context)?;
    outputs.add_table(weights)?;
    outputs.add_table(gwas)?;
    write_phenotypes(outputs, "pheno.tsv", &design.list_samples(), &phenotypes, 0..design.sample_count)
}

fn create_weights_schema(score_count: usize) -> Schema {
    let mut schema = Schema::default().text("rsID").integer("chr_name chr_position");
    schema.preamble.push("#pgs_id=simulated").end_row();
    let names = match score_count {
        1 => vec!["effect_weight".to_owned()],
        _ => (1..=score_count).map(|score| format!("effect_weight_S{score}")).collect(),
    };
    let schema = schema.text("effect_allele other_allele").float(Exact, "allelefrequency_effect");
    schema.columns(ColumnType::Float(Exact), names)
}

fn push_region([weights, gwas]: &mut [RowBuffer; 2], region: &SimulatedRegion, gwas_sample_count: usize) {
    for (index, variant) in region.variants.iter().enumerate() {
        let frequency = region.frequencies[index];
        weights.push(variant.id).push(variant.chrom.code()).push(variant.pos);
        if region.weights[index].effect_is_alternate {
            weights.push(variant.alternate).push(variant.reference).push(frequency);
        } else {
            weights.push(variant.reference).push(variant.alternate).push(1.0 - frequency);
        }
        weights.push_all(&region.weights[index].values).end_row();

        let estimate = &region.estimates[index];
        gwas.push(variant.id).push(variant.chrom.code()).push(variant.pos);
        gwas.push(variant.alternate).push(variant.reference).push(frequency);
        gwas.push(estimate.beta).push(estimate.se).push(estimate.p).push(gwas_sample_count).end_row();
    }
}

/// Writes the cohort's `pheno.tsv` and the true effects as `weights.tsv`. Where they exist, also writes
/// `gwas.tsv` with its samples' `gwas.pheno.tsv`, `priority.txt`, and simulated genotypes.
pub fn write_experiment(
    experiment: &Experiment,
    genome: &Genome,
    outputs: &mut Outputs,
    context: &Context<'_>,
) -> Result<()> {
    let variants = &genome.scan.panel.variants;
    let write_group = |outputs: &mut Outputs, suffix, group| {
        write_phenotypes(
            outputs,
            suffix,
            &genome.samples,
            &experiment.phenotypes,
            experiment.iter_members(group),
        )
    };
    if experiment.in_gwas.contains(&true) {
        let results = genome.scan.test_associations(&experiment.to_study(SampleGroup::Gwas), context)?;
        let mut table = GwasTable::create(outputs, experiment.is_binary)?;
        table.append(variants, &Vec::from_iter(0..variants.len() as u32), &results)?;
        table.finish(outputs)?;
        write_group(outputs, "gwas.pheno.tsv", SampleGroup::Gwas)?;
    }
    write_group(outputs, "pheno.tsv", SampleGroup::Cohort)?;
    let Experiment { effects: weights, frequencies, priority, .. } = experiment;
    MatchedWeights { name: "truth", gwas: &genome.scan.template, variants, weights, frequencies }
        .write_weights(outputs, &ScoringMetadata::default())?;
    if !priority.is_empty() {
        outputs.write("priority.txt", format_variant_list(variants, priority).bytes())?;
    }
    genome.write_genotypes(outputs)
}

fn write_phenotypes(
    outputs: &mut Outputs,
    suffix: &str,
    samples: &Samples,
    Phenotypes { values, is_case }: &Phenotypes,
    members: impl Iterator<Item = usize>,
) -> Result<()> {
    let members = Vec::from_iter(members);
    let schema = Schema::default().text("FID IID").float(SixDigits, if values.is_empty() { "" } else { "Y" });
    outputs.write_rows(suffix, schema.integer("CASE"), members.len(), |row, row_index| {
        let index = members[row_index];
        let sample = samples.get(index);
        row.push(sample.fid_or_iid()).push(sample.iid).push_all(values.get(index)).push(is_case[index]);
    })
}

/// The IDs of the variants at `indices` or, if any has no ID, their BED intervals.
fn format_variant_list(variants: &Variants, indices: &[u32]) -> TsvBuffer {
    let members = indices.iter().map(|&index| variants.get(index as usize));
    let has_ids = members.clone().all(|variant| !variant.id.is_empty());
    let mut text = TsvBuffer::default();
    for variant in members {
        if has_ids {
            text.push(variant.id);
        } else {
            text.push(variants.format_chrom(variant.chrom))
                .push(variant.pos.saturating_sub(1))
                .push(variant.pos);
        }
        text.end_row();
    }
    text
}
