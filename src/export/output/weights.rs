//! PGS Catalog scoring files, and the parameters that were fitted for them.

use foldhash::HashMap;

use super::columns::get_id_or_dot;
use super::scores;
use crate::Result;
use crate::analysis::method::Parameters;
use crate::analysis::score::Column;
use crate::base::sample::Samples;
use crate::base::variant::alleles::is_placeholder;
use crate::base::variant::{Chrom, Variant, Variants};
use crate::compute::harmonize::{Match, WeightedMatch};
use crate::io::liftover::Build;
use crate::io::table::{Gwas, Score};
use crate::io::writer::FloatFormat::{Exact, SinglePrecision};
use crate::io::writer::{ColumnType, FloatFormat, Outputs, RowBuffer, Schema, Value};

const FREQUENCY_COLUMN: &str = "allelefrequency_effect";

/// The header values that the PGS Catalog's tools require of a scoring file.
#[derive(Clone, Debug, Default)]
pub struct ScoringMetadata {
    /// The score's ID. The default is the name of the file's first score.
    pub pgs_id: Option<String>,
    /// The trait. The default is that of the GWAS.
    pub trait_name: Option<String>,
    /// The genome build of the positions. The default is that of the GWAS, or `NR` if it is unknown.
    pub build: Option<Build>,
}

/// Writes `weights.tsv` with the IDs, positions and alleles of `gwas`. Each of `scores` has a weight for each
/// of `row_indices`, written in single precision because further digits of an estimate only enlarge the file.
pub fn write_weights(
    outputs: &mut Outputs,
    metadata: &ScoringMetadata,
    gwas: &Gwas,
    row_indices: &[u32],
    scores: &[Score],
) -> Result<()> {
    let rows = &gwas.rows;
    let names: Vec<&str> = scores.iter().map(|score| &*score.name).collect();
    let has_frequencies = !rows.frequencies.is_empty();
    let mut schema = create_schema(metadata, gwas, &names, SinglePrecision, row_indices.len());
    if has_frequencies {
        schema = schema.float(Exact, FREQUENCY_COLUMN);
    }
    let chrom_names = collect_chrom_names(&rows.variants);
    outputs.write_rows("weights.tsv", schema, row_indices.len(), |row, index| {
        let row_index = row_indices[index] as usize;
        push_variant(row, &rows.variants.get(row_index), &chrom_names);
        row.push_all(scores.iter().map(|score| score.weights[index]));
        if has_frequencies {
            row.push(rows.get_frequency(row_index));
        }
    })
}

/// One score whose weights are matched to the variants of a cohort.
#[derive(Clone, Copy)]
pub struct MatchedWeights<'a> {
    /// The score's name.
    pub name: &'a str,
    /// The GWAS whose rows were matched.
    pub gwas: &'a Gwas,
    /// The cohort's variants.
    pub variants: &'a Variants,
    /// Each match and the weight of its effect allele.
    pub weights: &'a [WeightedMatch],
    /// The effect allele's frequency for each of `weights`.
    pub frequencies: &'a [f64],
}

impl MatchedWeights<'_> {
    /// Writes `weights.tsv` with the cohort's IDs, positions and strand.
    pub fn write_weights(&self, outputs: &mut Outputs, metadata: &ScoringMetadata) -> Result<()> {
        let row_count = self.weights.len();
        let schema = create_schema(metadata, self.gwas, &[self.name], Exact, row_count);
        let chrom_names = collect_chrom_names(self.variants);
        outputs.write_rows("weights.tsv", schema.float(Exact, FREQUENCY_COLUMN), row_count, |row, index| {
            let WeightedMatch { variant_match, weight } = self.weights[index];
            push_variant(row, &self.orient_variant(variant_match), &chrom_names);
            row.push(weight).push(self.frequencies[index]);
        })
    }

    /// The cohort's variant with the effect allele as ALT.
    fn orient_variant(&self, variant_match: Match) -> Variant<'_> {
        let variant = self.variants.get(variant_match.variant as usize);
        if variant.iter_alleles().any(is_placeholder) && !variant.is_multiallelic() {
            let Variant { alternate, reference, .. } =
                self.gwas.rows.variants.get(variant_match.row as usize);
            return Variant { alternate, reference, ..variant };
        }
        let counted = variant.iter_alleles().nth(variant.counted_allele.into()).unwrap_or_default();
        let other = variant.iter_alleles().nth(usize::from(variant.counted_allele == 0)).unwrap_or_default();
        let [alternate, reference] =
            if variant_match.effect_is_counted { [counted, other] } else { [other, counted] };
        Variant { alternate, reference, ..variant }
    }

    /// Writes `values`, one per sample, as `scores.tsv` with the precision that these weights require.
    pub(super) fn write_scores(
        &self,
        outputs: &mut Outputs,
        samples: &Samples,
        values: &[f64],
    ) -> Result<()> {
        let norm = self.weights.iter().map(|term| term.weight * term.weight).sum::<f64>().sqrt();
        scores::write_scores(outputs, samples, &[Column::new(self.name.to_owned(), norm, values.to_vec())])
    }
}

/// The header lines, the columns of [`push_variant`], and a weight column for each of `names`.
fn create_schema(
    metadata: &ScoringMetadata,
    gwas: &Gwas,
    names: &[&str],
    weight_format: FloatFormat,
    row_count: usize,
) -> Schema {
    let mut schema = Schema::default().text("rsID chr_name").integer("chr_position").with_missing_text("");
    let trait_name = metadata.trait_name.as_deref().unwrap_or(&gwas.trait_name);
    for (key, value) in [
        ("format_version", "2.0"),
        ("pgs_id", metadata.pgs_id.as_deref().or(names.first().copied()).unwrap_or_default()),
        ("trait_reported", if trait_name.is_empty() { "NR" } else { trait_name }),
        ("genome_build", &metadata.build.or(gwas.build).map_or("NR".to_owned(), |build| build.to_string())),
        ("variants_number", &row_count.to_string()),
    ] {
        schema.preamble.push(format!("#{key}={}", clean_header_value(value))).end_row();
    }
    let weight_columns = match names {
        [_] => vec!["effect_weight".to_owned()],
        _ => names.iter().map(|name| format!("effect_weight_{name}")).collect(),
    };
    schema.text("effect_allele other_allele").columns(ColumnType::Float(weight_format), weight_columns)
}

/// Pushes the ID, the locus and the alleles of `variant`, whose ALT is the effect allele.
fn push_variant(row: &mut RowBuffer, variant: &Variant<'_>, chrom_names: &HashMap<Chrom, String>) {
    row.push(get_id_or_dot(variant));
    if variant.chrom == Chrom::UNKNOWN && variant.pos == 0 {
        row.push("").push(Value::Missing);
    } else {
        row.push(&chrom_names[&variant.chrom]).push(variant.pos);
    }
    row.push(variant.alternate).push(variant.reference);
}

fn collect_chrom_names(variants: &Variants) -> HashMap<Chrom, String> {
    let mut names = HashMap::default();
    let mut last_chrom = None;
    for chrom in (0..variants.len()).map(|index| variants.get_chrom(index)) {
        if last_chrom.replace(chrom) != Some(chrom) {
            names.entry(chrom).or_insert_with(|| variants.format_chrom(chrom));
        }
    }
    names
}

/// Writes `parameters.tsv`.
pub fn write_parameters(outputs: &mut Outputs, parameters: &[Parameters]) -> Result<()> {
    let entries: Vec<_> =
        parameters.iter().flat_map(|set| set.values.iter().map(|value| (&set.model, value))).collect();
    let schema = Schema::default().text("MODEL PARAMETER").float(Exact, "VALUE");
    outputs.write_rows("parameters.tsv", schema, entries.len(), |row, index| {
        let (model, (name, value)) = entries[index];
        row.push(model).push(name).push(value);
    })
}

/// Replaces control characters, quotes and `=`, at which readers split a header line.
pub(crate) fn clean_header_value(text: &str) -> String {
    text.replace(|character: char| character.is_control() || "=\"".contains(character), "_")
}
