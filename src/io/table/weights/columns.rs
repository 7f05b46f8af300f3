//! Detects the columns that contain weights.

use crate::Result;
use crate::io::table::reader::Header;
use crate::io::table::variants::{GENERIC, Quirk, VariantColumnNames, VariantColumns, VariantTable};

const NON_WEIGHT_KEYS: &str = "se stderr standarderror sebeta sd p pval pvalue log10p neglog10p neglog10pvalue lp \
    mlogp n neff nobs obsct nmiss ncase ncases ncontrol ncontrols samplesize frq freq frequency af maf raf mac \
    altfreq altfreqs allelefrequency info imputationinfo cm genpos rownr unnamed0 dosage0weight \
    dosage1weight dosage2weight minoraf locusname variantdescription inclusioncriteria imputationmethod";
/// Fitted weights, which take precedence over GWAS effects in the same table.
const FITTED_KEYS: &str = "betainf betaauto* betagrid* betalassosum* betaldpred* ldpred* posteriorbeta \
    posterioreffect posteriormean postbeta";
const WEIGHT_KEYS: &str = "weight weights prsweight pgsweight scoreweight snpweight";

/// Columns of a weights file that the caller specifies. The others are detected.
#[derive(Clone, Debug, Default)]
pub struct WeightColumnNames {
    /// The variant and its alleles.
    pub variant: VariantColumnNames,
    /// The weights: names, 1-based numbers, or ranges such as `3-18`.
    pub weights: Vec<String>,
}

impl WeightColumnNames {
    /// Whether `weights` specifies columns. For a VCF it selects the trait instead.
    pub(super) fn specifies_columns(&self, table: &VariantTable) -> bool {
        !self.weights.is_empty() && table.vcf.is_none()
    }

    /// With numbered columns, a line is a header if its allele is not a sequence and its weight is not a number.
    pub(super) fn is_header(&self, header: &Header) -> bool {
        let get_field = |number: Option<&String>| {
            let column = number?.split('-').next()?.parse::<usize>().ok()?.checked_sub(1)?;
            (column < header.len() && !header.is_comment()).then(|| header.get_name(column))
        };
        let is_name =
            |allele: String| allele.len() > 1 && !allele.bytes().all(|base| b"ACGTacgt".contains(&base));
        let is_text = |weight: String| weight.replace(',', ".").parse::<f64>().is_err();
        self.variant.is_header(header)
            || (get_field(self.variant.effect_allele.as_ref()).is_some_and(is_name)
                && get_field(self.weights.first()).is_some_and(is_text))
    }
}

/// The columns that `names` or the header identifies as weights. Empty if neither does.
pub(super) fn find_named_columns(table: &mut VariantTable, names: &WeightColumnNames) -> Result<Vec<usize>> {
    let VariantTable { reader, header, .. } = &*table;
    if table.vcf.is_some() && names.weights.len() > 1 {
        return Err(
            reader.file_error("a VCF's traits are scored one at a time", "Pass one name to `weight_cols`")
        );
    }
    if names.specifies_columns(table) {
        let resolve = |value: &String| header.resolve_range("`weight_cols`", value, reader.column_count());
        let ranges: Result<Vec<_>, _> = names.weights.iter().map(resolve).collect();
        return Ok(ranges.map_err(|fault| fault.in_file(reader.path()))?.concat());
    }
    let find_after = |keys| header.find_column(keys).map_or(0..0, |column| column + 1..header.len());
    if is_collection(table) {
        return Ok(find_after("otherallele").collect());
    }
    if table.preset.quirk == Quirk::ScoresFollowCenter {
        return Ok(find_after("centre center")
            .filter(|&column| !header.has_key(column, "sampling*"))
            .collect());
    }
    let per_genotype = Vec::from_iter(find_genotype_columns(header).map(|[first, ..]| first));
    let mut fitted = header.find_columns(FITTED_KEYS);
    fitted.retain(|&column| !header.is_annotation_column(column));
    let candidates = [header.find_columns("effectweight*"), per_genotype, fitted];
    candidates
        .into_iter()
        .find(|columns| !columns.is_empty())
        .map_or_else(|| find_effects_and_weight(table), Ok)
}

/// Finds the effect columns and any column named `weight`, which supersedes ratios.
fn find_effects_and_weight(table: &mut VariantTable) -> Result<Vec<usize>> {
    let mut columns = table.find_effects()?;
    let weight = table.header.find_column(WEIGHT_KEYS).filter(|_| table.preset.is_generic());
    let Some(weight) = weight else { return Ok(columns) };
    // A meta-analysis, which has effects or z-scores, calls the sample size or the inverse variance a weight.
    let mut is_sample_size = !columns.is_empty() || table.header.has_column(GENERIC.z);
    if is_sample_size {
        table.visit_preview(|row| {
            is_sample_size &= row.try_get_number(weight).is_none_or(|value| value > 10.0)
        })?;
    }
    if !is_sample_size {
        columns.retain(|&column| !table.header.is_ratio_column(column));
        columns.insert(0, weight);
    } else if columns.is_empty() {
        let problem =
            format!("{} has sample sizes, and no column has effects", table.header.get_name(weight));
        return Err(table.ambiguity_error(problem, "Specify the weights with `weight_cols`"));
    }
    Ok(columns)
}

/// Adds the `columns` of a generic table that only their values identify as weights.
pub(super) fn add_unnamed_columns(
    table: &mut VariantTable,
    variant: &VariantColumns,
    columns: &mut Vec<usize>,
) -> Result<()> {
    let has_named_column = !columns.is_empty();
    // A detected name such as `beta_carotene` or `ldpred2` may be one of several scores, unless these are present.
    let standard_keys = [GENERIC.beta, GENERIC.ratio, WEIGHT_KEYS, GENERIC.se, GENERIC.p];
    let is_standard =
        is_catalog(table) || is_collection(table) || table.header.has_any_column(&standard_keys);
    if !table.preset.is_generic() || (has_named_column && is_standard) {
        return Ok(());
    }
    let rows = table.reader.preview_rows()?;
    let VariantTable { reader, header, .. } = &*table;
    let frequency = variant.find_frequency(table);
    let non_weight_keys =
        [NON_WEIGHT_KEYS, GENERIC.se, GENERIC.p, GENERIC.neg_log10_p, GENERIC.info, GENERIC.total];
    for column in 0..header.len() {
        // One number is sufficient, so that stray text causes an error and not a silently skipped score.
        let mut values = rows.iter().filter_map(|row| reader.parse_number(row.get(column)?)).peekable();
        let has_number = values.peek().is_some();
        // No frequency, position or count is a negative fraction.
        let is_signed = values.any(|value| value < 0.0 && value.fract() != 0.0);
        let name = header.get_name(column).to_lowercase();
        let is_excluded = header.get_key(column).is_empty()
            || variant.is_variant_column(header, column)
            || Some(column) == frequency
            || header.has_any_key(column, &non_weight_keys)
            || (header.is_annotation_column(column) && !is_signed)
            || ["hm_", "is_", "frq_", "allelefrequency_"].iter().any(|prefix| name.starts_with(prefix));
        if has_number
            && !is_excluded
            && (!has_named_column || (is_signed && !header.is_statistic_column(column)))
        {
            columns.push(column);
        }
    }
    columns.sort_unstable();
    columns.dedup();
    Ok(())
}

/// The columns of the weights for a dosage of 0, 1 and 2.
pub fn find_genotype_columns(header: &Header) -> Option<[usize; 3]> {
    let find = |dosage| header.find_column(&format!("dosage{dosage}weight"));
    Some([find(0)?, find(1)?, find(2)?])
}

/// Whether the table is a PGS Catalog scoring file.
pub(super) fn is_catalog(table: &VariantTable) -> bool {
    table.header.has_column("effectweight*")
        || find_genotype_columns(&table.header).is_some()
        || table.reader.find_metadata("pgsid pgpid").is_some()
}

/// Whether the table is a pgs-calc collection, which has a sparse column for each score.
pub(super) fn is_collection(table: &VariantTable) -> bool {
    let first_line = table.reader.preamble.first();
    first_line.is_some_and(|line| line.to_ascii_lowercase().starts_with(b"# pgs-collection"))
}
