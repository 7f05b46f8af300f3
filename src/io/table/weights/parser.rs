//! Parses one row of a weights file.

use bstr::BString;

use super::GeneticModel;
use super::columns::{self, WeightColumnNames};
use crate::base::variant::{UnscorableReason, VariantRows};
use crate::io::liftover::Chain;
use crate::io::table::reader::{Header, Row, is_missing, second_score_fault};
use crate::io::table::variants::{
    EffectScale, StatisticColumns, TestColumn, VariantColumns, VariantParser, VariantTable,
    infer_scale_from_statistics,
};
use crate::{Fault, FaultKind, Result};

/// A larger magnitude would overflow in a sum of squares.
const MAX_WEIGHT: f64 = 1e100;

/// The rows that one thread parses. Row indices are relative to the batch.
#[derive(Default)]
pub struct WeightBatch {
    pub rows: VariantRows,
    /// Row-major: one weight for each score.
    pub weights: Vec<f64>,
    pub models: Vec<GeneticModel>,
    pub per_genotype: Vec<[f64; 3]>,
    /// The rows whose weight the file labels as an odds or hazard ratio.
    pub ratio_rows: Vec<usize>,
    /// The row after each repeated header.
    pub section_starts: Vec<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct WeightColumn {
    pub index: usize,
    /// The column has odds or hazard ratios, whose logarithms are the weights.
    pub is_ratio: bool,
    /// A missing value is a weight of 0.
    is_sparse: bool,
    /// The scale that the test statistics support.
    pub tested_scale: Option<EffectScale>,
}

impl WeightColumn {
    #[inline]
    fn parse_weight(&self, row: &Row<'_>) -> Result<f64, Fault> {
        if self.is_sparse && is_missing(row.get(self.index)) {
            return Ok(0.0);
        }
        let fault = |expected| row.invalid_value_fault(self.index, expected);
        match row.get_number(self.index)? {
            ratio if self.is_ratio && ratio > 0.0 => Ok(libm::log(ratio)),
            _ if self.is_ratio => Err(fault("a ratio above 0").with_kind(FaultKind::EffectScale)),
            weight if weight.abs() <= MAX_WEIGHT => Ok(weight),
            _ => Err(fault("a weight between -1e100 and 1e100")),
        }
    }
}

pub(super) struct WeightParser<'a> {
    pub variant: VariantParser<'a>,
    pub weights: Vec<WeightColumn>,
    per_genotype: Option<[usize; 3]>,
    /// Columns of ratios that replace a missing weight of the only score.
    fallback_ratios: Vec<WeightColumn>,
    /// Whether a field means that its row has no weight. Any other field must be a number.
    is_missing_weight: fn(&[u8]) -> bool,
    /// Whether the `weight_type` metadata declares ratios.
    is_declared_ratio: bool,
    weight_type_column: Option<usize>,
    flags: FlagColumns,
    frequency_column: Option<usize>,
    test_column: Option<TestColumn>,
    /// The column of score IDs, and its value in the first row.
    accession: Option<(usize, BString)>,
}

impl<'a> WeightParser<'a> {
    pub fn new(
        table: &mut VariantTable,
        names: &WeightColumnNames,
        chain: Option<&'a Chain>,
    ) -> Result<Self> {
        let mut indices = columns::find_named_columns(table, names)?;
        let variant_columns = VariantColumns::detect(table, &names.variant, true, &indices)?;
        let variant = VariantParser::new(table, variant_columns, chain)?;
        let is_specified = names.specifies_columns(table);
        if !is_specified {
            columns::add_unnamed_columns(table, &variant.columns, &mut indices)?;
        }
        if indices.is_empty() {
            let remedy = table.append_column_names("Specify one with `weight_cols`");
            return Err(table.reader.file_error("no column has numbers that could be weights", remedy));
        }

        let is_sparse = columns::is_collection(table);
        let to_column =
            |index| WeightColumn { index, is_ratio: table.is_ratio(index), is_sparse, tested_scale: None };
        let mut weights: Vec<_> = indices.iter().copied().map(to_column).collect();
        let is_single_detected = !is_specified && indices.len() == 1;
        let ratio_columns = table.header.find_columns(table.preset.ratio).into_iter();
        let fallback_ratios =
            ratio_columns.filter(|&index| is_single_detected && index != indices[0]).map(to_column).collect();
        if let [single] = &mut weights[..] {
            let statistics = StatisticColumns::detect(table, &Default::default(), Some(single.index))?;
            single.tested_scale = infer_scale_from_statistics(table, &statistics, single.index)?;
            single.is_ratio =
                single.tested_scale.map_or(single.is_ratio, |scale| scale == EffectScale::Ratio);
        }
        let may_be_ratios = is_single_detected && !weights[0].is_ratio && weights[0].tested_scale.is_none();
        let weight_type = table.reader.find_metadata("weighttype").unwrap_or_default();
        let is_missing_weight: fn(&[u8]) -> bool = if !table.preset.is_generic() || is_sparse {
            is_missing
        } else if columns::is_catalog(table) {
            <[u8]>::is_empty
        } else {
            |_| false
        };
        Ok(Self {
            per_genotype: columns::find_genotype_columns(&table.header).filter(|_| weights.len() == 1),
            is_declared_ratio: may_be_ratios && is_ratio_type(weight_type.as_bytes()),
            weight_type_column: table.header.find_column("weighttype").filter(|_| may_be_ratios),
            flags: FlagColumns::new(&table.header),
            frequency_column: variant.columns.find_frequency(table),
            test_column: find_test_column(table)?,
            accession: find_accession(table)?,
            variant,
            weights,
            fallback_ratios,
            is_missing_weight,
        })
    }

    #[inline]
    pub fn parse_row(&self, batch: &mut WeightBatch, row: &Row<'_>) -> Result<(), Fault> {
        if row.fields.is_empty() {
            batch.section_starts.push(batch.models.len());
            return Ok(());
        }
        if self.accession.as_ref().is_some_and(|(column, first)| row.get(*column) != *first) {
            return Err(second_score_fault("a second score's rows start here, with another accession"));
        }
        if self.test_column.is_some_and(|test| !test.is_additive(row)) {
            return Ok(());
        }
        let genotype_columns =
            self.per_genotype.filter(|columns| columns.iter().any(|&column| row.has_value(Some(column))));
        let fallback = self.find_fallback_ratio(row);
        let mut reason = self.flags.find_unscorable_reason(row);
        let mut model = GeneticModel::PerGenotype;
        if genotype_columns.is_none() {
            if fallback.is_none()
                && self.weights.iter().all(|column| (self.is_missing_weight)(row.get(column.index)))
            {
                reason.get_or_insert(UnscorableReason::NoWeight);
            }
            let parsed_model = self.flags.parse_model(row);
            reason = reason.or(parsed_model.err());
            model = parsed_model.unwrap_or(GeneticModel::Additive);
        }
        batch.rows.frequencies.extend(self.frequency_column.map(|column| row.get_frequency(column)));
        self.variant.parse_row(row, &mut batch.rows, reason)?;

        // An unscorable row keeps its weight, if that is valid, for the report.
        let parse_weight = |column: &WeightColumn| {
            column.parse_weight(row).or_else(|fault| reason.map(|_| 0.0).ok_or(fault))
        };
        let mut genotype_weights = [0.0; 3];
        if let Some(columns) = genotype_columns {
            for (weight, index) in genotype_weights.iter_mut().zip(columns) {
                *weight = parse_weight(&WeightColumn { index, ..WeightColumn::default() })?;
            }
            batch.weights.push(genotype_weights.map(f64::abs).into_iter().fold(0.0, f64::max));
        } else if let Some(fallback) = fallback {
            batch.weights.push(parse_weight(fallback)?);
        } else {
            if self.is_labeled_ratio(row) {
                batch.ratio_rows.push(batch.models.len());
            }
            for column in &self.weights {
                batch.weights.push(parse_weight(column)?);
            }
        }
        if self.per_genotype.is_some() {
            batch.per_genotype.push(genotype_weights);
        }
        batch.models.push(model);
        Ok(())
    }

    /// The ratio to use if `row` has no weight for the only score.
    #[inline]
    fn find_fallback_ratio(&self, row: &Row<'_>) -> Option<&WeightColumn> {
        let has_value = |column: &WeightColumn| row.has_value(Some(column.index));
        self.fallback_ratios.iter().find(|ratio| !has_value(&self.weights[0]) && has_value(ratio))
    }

    /// Whether the weight of `row` equals the ratio in that row or, if there is none, has a type that denotes ratios.
    #[inline]
    fn is_labeled_ratio(&self, row: &Row<'_>) -> bool {
        let get_value = |column: &WeightColumn| row.try_get_number(column.index);
        if let Some(ratio) =
            self.fallback_ratios.iter().filter(|_| !self.weights[0].is_ratio).find_map(get_value)
        {
            return get_value(&self.weights[0]).is_some_and(|weight| (weight - ratio).abs() < 0.01 * ratio);
        }
        self.is_declared_ratio || self.weight_type_column.is_some_and(|column| is_ratio_type(row.get(column)))
    }
}

fn is_ratio_type(weight_type: &[u8]) -> bool {
    const TYPES: [&str; 7] = ["or", "hr", "orhr", "oddsratio", "hazardratio", "oddsratioor", "hazardratiohr"];
    let letters = weight_type.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase);
    TYPES.iter().any(|name| letters.clone().eq(name.bytes()))
}

/// In a generic table, a column named TEST may be anything, such as a score, unless a row names the additive test.
fn find_test_column(table: &mut VariantTable) -> Result<Option<TestColumn>> {
    let Some(test) = table.find_test_column() else { return Ok(None) };
    let mut is_test = !table.preset.is_generic();
    table.visit_preview(|row| is_test |= row.has_value(Some(test.column)) && test.is_additive(row))?;
    Ok(is_test.then_some(test))
}

fn find_accession(table: &mut VariantTable) -> Result<Option<(usize, BString)>> {
    let Some(column) = table.header.find_column("accession pgsid") else { return Ok(None) };
    Ok(table.reader.preview_rows()?.first().and_then(|row| Some((column, row.get(column)?.clone()))))
}

/// The PGS Catalog columns that select the genetic model of a row, or mark it as unscorable.
struct FlagColumns {
    dominant: Option<usize>,
    recessive: Option<usize>,
    effect_type: Option<usize>,
    /// In order of precedence.
    unscorable: Vec<(usize, UnscorableReason)>,
}

#[inline]
fn is_set(row: &Row<'_>, column: Option<usize>) -> bool {
    matches!(row.get_text(column), [b'T' | b't' | b'Y' | b'y' | b'1', ..])
}

impl FlagColumns {
    fn new(header: &Header) -> Self {
        use UnscorableReason::{Diplotype, Haplotype, Interaction};
        let flags = [("isinteraction", Interaction), ("isdiplotype", Diplotype), ("ishaplotype", Haplotype)];
        let unscorable =
            flags.into_iter().filter_map(|(key, reason)| Some((header.find_column(key)?, reason)));
        Self {
            dominant: header.find_column("isdominant"),
            recessive: header.find_column("isrecessive"),
            effect_type: header.find_column("effecttype"),
            unscorable: unscorable.collect(),
        }
    }

    #[inline]
    fn find_unscorable_reason(&self, row: &Row<'_>) -> Option<UnscorableReason> {
        self.unscorable.iter().find_map(|&(column, reason)| is_set(row, Some(column)).then_some(reason))
    }

    #[inline]
    fn parse_model(&self, row: &Row<'_>) -> Result<GeneticModel, UnscorableReason> {
        let effect_type = row.get_text(self.effect_type);
        let has_suffix = |suffix: &[u8]| {
            effect_type[effect_type.len().saturating_sub(suffix.len())..].eq_ignore_ascii_case(suffix)
        };
        let is_dominant = is_set(row, self.dominant) || has_suffix(b"dominant");
        let is_recessive = is_set(row, self.recessive) || has_suffix(b"recessive");
        match (is_dominant, is_recessive) {
            (false, false) => Ok(GeneticModel::Additive),
            (true, false) => Ok(GeneticModel::Dominant),
            (false, true) => Ok(GeneticModel::Recessive),
            (true, true) => Err(UnscorableReason::DominantAndRecessive),
        }
    }
}
