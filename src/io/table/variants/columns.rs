//! Detects the columns that identify a variant and its alleles.

use super::VariantTable;
use super::presets::{GENERIC, Quirk};
use crate::io::table::reader::Header;
use crate::{Error, Result};

const EFFECT_KEYS: &str = "effectallele ea testedallele riskallele codedallele alleleeffect a1";
const OTHER_KEYS: &str = "otherallele oa nea noneffectallele nonriskallele noncodedallele a2 a0 allele0 omitted ax \
    referenceallele";
const REF_KEYS: &str = "ref refallele";
const ALT_KEYS: &str = "alt altallele";
/// Frequencies of the effect allele, whichever column that is in.
const EAF_KEYS: &str = "allelefrequencyeffect effectallelefrequency effectallelefreq eaf freqeffect";
const A1_FREQUENCY_KEYS: &str = "a1freq freqa1 a1frq af1 freq1 freq1hapmap";

/// Columns that the caller specifies, each by its name or its 1-based number. The others are detected.
#[derive(Clone, Debug, Default)]
pub struct VariantColumnNames {
    /// The variant ID.
    pub id: Option<String>,
    /// The chromosome.
    pub chrom: Option<String>,
    /// The base-pair position.
    pub pos: Option<String>,
    /// The allele that a weight or an effect applies to.
    pub effect_allele: Option<String>,
    /// The other allele.
    pub other_allele: Option<String>,
}

impl VariantColumnNames {
    /// Whether `header` has a column of IDs or positions, with a specified or a conventional name.
    pub(crate) fn has_variant_column(&self, header: &Header) -> bool {
        header.has_name(&self.id)
            || header.has_name(&self.pos)
            || header.has_any_column(&[GENERIC.id, GENERIC.pos, GENERIC.build_pos, "hmpos"])
    }

    /// Whether `header` has columns for the variant and for an allele.
    pub(crate) fn is_header(&self, header: &Header) -> bool {
        let key_lists = [EFFECT_KEYS, OTHER_KEYS, ALT_KEYS, "allele allele1 nt1 minorallele allelea alleleb"];
        self.has_variant_column(header)
            && (header.has_name(&self.effect_allele) || header.has_any_column(&key_lists))
    }
}

#[derive(Clone, Debug, Default)]
pub(in crate::io::table) struct VariantColumns {
    pub id: Option<usize>,
    pub harmonized_id: Option<usize>,
    pub chrom: Option<usize>,
    pub pos: Option<usize>,
    /// `None` only if alleles are not needed.
    pub effect: Option<usize>,
    pub other: Option<usize>,
    pub inferred_other: Option<usize>,
    /// Both `Some` or both `None`.
    pub reference: Option<usize>,
    pub alternate: Option<usize>,
}

impl VariantColumns {
    /// `effects` are the columns of effects, whose names or values may identify the effect allele.
    pub fn detect(
        table: &mut VariantTable,
        names: &VariantColumnNames,
        needs_effect: bool,
        effects: &[usize],
    ) -> Result<Self> {
        let mut effect = table.resolve_option("`effect_allele`", &names.effect_allele)?;
        if effect.is_none() {
            effect = table.infer_effect_allele(effects)?;
        }
        let header = &table.header;
        let (reference, alternate) = header.find_column(REF_KEYS).zip(header.find_column(ALT_KEYS)).unzip();
        if effect.is_none() {
            effect = find_effect_allele(table, alternate, needs_effect)?;
        }
        let is_preset_effect = effect == header.find_column(table.preset.effect);
        let other = (table.resolve_option("`other_allele`", &names.other_allele)?)
            .or(header.find_column(table.preset.other).filter(|_| is_preset_effect))
            .or_else(|| find_other_allele(header, effect?));
        let inferred_other = header.find_column("hminferotherallele");
        Ok(Self { effect, other, inferred_other, reference, alternate, ..Self::detect_locus(table, names)? })
    }

    /// Detects only the columns of IDs and positions.
    fn detect_locus(table: &VariantTable, names: &VariantColumnNames) -> Result<Self> {
        let VariantTable { header, preset, .. } = table;
        // In a harmonized file, chr_position is in the author's build, so it is never a fallback.
        let harmonized = header.find_column("hmchr hmchrom").zip(header.find_column("hmpos"));
        let in_id = header.find_column(preset.id).filter(|_| preset.quirk == Quirk::VariantInId);
        let (chrom, pos) = harmonized.or(in_id.zip(in_id)).unzip();
        let chrom =
            table.resolve_option("`chr_col`", &names.chrom)?.or(chrom).or(header.find_column(preset.chrom));
        let mut pos =
            table.resolve_option("`pos_col`", &names.pos)?.or(pos).or(header.find_column(preset.pos));
        let id = table.resolve_option("`id_col`", &names.id)?.or(header.find_column(preset.id));
        let harmonized_id = header.find_column("hmrsid").filter(|_| names.id.is_none());
        if id.or(harmonized_id).is_none() {
            // IDs are valid in every build, so a column such as POS_hg38 is used only if there are none.
            if let [column] = header.find_columns(preset.build_pos)[..] {
                pos.get_or_insert(column);
            }
            if chrom.and(pos).is_none() {
                let remedy = "Specify them with `id_col`, or with `chr_col` and `pos_col`";
                return Err(missing_column_error(table, "no column has variant IDs or positions", remedy));
            }
        }
        Ok(Self { id, harmonized_id, chrom, pos, ..Self::default() })
    }

    /// Whether `column` describes the variant or its frequency, and so has no weights.
    pub fn is_variant_column(&self, header: &Header, column: usize) -> bool {
        [self.id, self.chrom, self.pos, self.effect, self.other].contains(&Some(column))
            || header.has_any_key(column, &[GENERIC.id, GENERIC.chrom, GENERIC.pos])
            || header.has_any_key(column, &[EFFECT_KEYS, OTHER_KEYS, REF_KEYS, ALT_KEYS])
            || header.has_any_key(column, &[EAF_KEYS, A1_FREQUENCY_KEYS, "freqtestedallele* reffrq reffreq"])
    }

    /// Names the column of the effect allele, for a description.
    pub fn describe_effect(&self, header: &Header) -> Option<String> {
        let prefix = if self.effect == self.pos { "the last part of " } else { "" };
        Some(format!("effect allele {prefix}{}", header.get_name(self.effect?)))
    }

    /// The column of the effect allele's frequency, if the format or its name identifies it as that.
    pub fn find_frequency(&self, table: &VariantTable) -> Option<usize> {
        let VariantTable { header, preset, .. } = table;
        let effect = self.effect?;
        let key = header.get_key(effect);
        let allele_keys =
            format!("af{key} {key}freq freq{key} {key}af {key}freqs {key}frq frq{key} freq{key}inhrs");
        let is_conventional = header.has_any_key(effect, &[EFFECT_KEYS, "allele1", ALT_KEYS]);
        let is_a1 =
            header.find_column("a1 allele1").map_or(header.has_key(effect, EFFECT_KEYS), |a1| a1 == effect);
        // With REF and ALT columns, an unqualified name is the frequency of ALT, whichever the effect allele is.
        let is_default_allele = is_conventional && self.alternate.is_none_or(|alternate| alternate == effect);
        (table.find_column(preset.frequency).filter(|_| header.find_column(preset.effect) == self.effect))
            .or(header.find_column(&allele_keys))
            .or(header.find_column(EAF_KEYS).filter(|_| is_conventional))
            .or(header.find_column(A1_FREQUENCY_KEYS).filter(|_| is_a1))
            .or(header.find_column("frq freq af frequency metafreq").filter(|_| is_default_allele))
    }
}

fn missing_column_error(table: &VariantTable, problem: &str, remedy: &str) -> Error {
    if table.header.len() > 0 {
        return table.ambiguity_error(problem, table.append_column_names(remedy));
    }
    table.reader.file_error(
        "none of the first lines has column names for both the variants and their alleles",
        "No header was recognized, so pass column numbers to `id_col`, `effect_allele` and the option for the weights",
    )
}

/// Finds the column of the effect allele by the format, or else by convention. If it `is_needed`, it must be certain.
fn find_effect_allele(
    table: &VariantTable,
    alternate: Option<usize>,
    is_needed: bool,
) -> Result<Option<usize>> {
    let VariantTable { header, preset, .. } = table;
    let column = (header.find_column(preset.effect).or(header.find_column(EFFECT_KEYS)))
        .or(header.find_column("allele0").and(header.find_column("allele1")))
        .or(header.find_column("allele"));
    if !is_needed {
        // Without effects, either allele of a pair identifies the variant.
        return Ok(column.or(alternate).or(header.find_column("allele1 nt1")));
    }
    let column = column.or(alternate.filter(|_| !header.has_column("minorallele")));
    let problem = match preset.quirk {
        Quirk::AmbiguousEffectAllele(reason) => {
            format!("the effect allele is ambiguous: the header is like {}'s, and {reason}", preset.name)
        }
        _ if column.is_some() => return Ok(column),
        _ => "no column is known to be the effect allele".to_owned(),
    };
    Err(missing_column_error(table, &problem, "Specify it with `effect_allele`"))
}

/// Finds the column that is paired with `effect`: A1 for A2, nt2 for nt1, or one with a conventional name.
fn find_other_allele(header: &Header, effect: usize) -> Option<usize> {
    if header.has_any_key(effect, &[REF_KEYS, ALT_KEYS]) {
        return None;
    }
    let stem = header.get_key(effect).strip_suffix(['0', '1', '2']).filter(|stem| !stem.is_empty());
    let numbered = stem.map(|stem| [2, 1, 0].map(|digit| header.find_column(&format!("{stem}{digit}"))));
    let named = [OTHER_KEYS, EFFECT_KEYS].map(|keys| header.find_column(keys));
    numbered.unwrap_or_default().into_iter().chain(named).flatten().find(|&column| column != effect)
}
