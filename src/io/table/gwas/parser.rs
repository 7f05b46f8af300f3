//! Parses one row of summary statistics.

use super::sample_size::{SampleSize, SampleSizeColumns};
use super::{Gwas, GwasOptions};
use crate::base::error::join_names;
use crate::base::variant::UnscorableReason::{NotLifted, ReverseStrand};
use crate::io::table::reader::{Header, Row};
use crate::io::table::variants::{
    EffectScale, RowStatistics, ScaleCheck, StatisticColumns, TestColumn, VariantColumns, VariantParser,
    VariantTable, infer_scale_from_statistics,
};
use crate::{Fault, Result};

/// Frequencies of either allele, which are sufficient for `min_maf`.
const FREQUENCY_KEYS: &str = "maf minoraf reffrq reffreq altfreq altfreqs af frq freq af1 a1freq";

pub struct GwasParser<'a> {
    pub(super) variant: VariantParser<'a>,
    columns: StatisticColumns,
    size_columns: SampleSizeColumns,
    /// The scale of the effects that the test statistics support.
    tested_scale: Option<EffectScale>,
    test_column: Option<TestColumn>,
    /// The frequency of the effect allele. `columns.frequency` may be that of either allele.
    eaf_column: Option<usize>,
    /// A column that has values only for a binary trait.
    binary_column: Option<usize>,
    /// The table has no effects, so they are derived from its z-scores.
    derives_effects: bool,
    options: &'a GwasOptions,
}

impl<'a> GwasParser<'a> {
    pub(super) fn new(table: &mut VariantTable, options: &'a GwasOptions) -> Result<Self> {
        let GwasOptions { statistics: ref names, min_info, min_maf, needs_effects, .. } = *options;
        let specified_beta = table.resolve_option("`beta_col`", &names.beta)?;
        let specified = specified_beta.or(table.resolve_option("`or_col`", &names.odds_ratio)?);
        let effect = if specified.is_some() { specified } else { find_single_effect(table, needs_effects)? };
        let variant = VariantColumns::detect(table, &options.variant, needs_effects, effect.as_slice())?;
        let mut columns = StatisticColumns::detect(table, names, effect)?;
        let binary_column = table.find_column(table.preset.binary).or(columns.ratio);
        let tested_scale =
            effect.map_or(Ok(None), |column| infer_scale_from_statistics(table, &columns, column))?;
        if let Some(scale) = tested_scale.filter(|_| specified.is_none()) {
            if scale == EffectScale::Ratio {
                (columns.beta, columns.ratio) = (None, effect);
            } else if columns.beta.is_none() {
                (columns.beta, columns.ratio) = (effect, None);
            }
        }
        let size_columns = SampleSizeColumns::detect(table, &names.sample_size)?;
        let eaf_column = columns.frequency.or(variant.find_frequency(table));
        columns.frequency = eaf_column.or(table.find_column(FREQUENCY_KEYS));

        let derives_effects = needs_effects && columns.beta.or(columns.ratio).is_none();
        let can_derive = columns.z.and(columns.frequency).is_some() && size_columns.has_sizes();
        let require = |is_present: bool, content: &str, option: &str| {
            let remedy = || table.append_column_names(&format!("Specify it with {option}"));
            is_present.ok_or_else(|| table.reader.file_error(format!("no column has {content}"), remedy()))
        };
        require(!derives_effects || can_derive, "an effect size", "`beta_col` or `or_col`")?;
        require(columns.has_significance(), "a p-value", "`p_col`")?;
        require(min_info.is_none() || columns.info.is_some(), "the imputation quality", "`info_col`")?;
        require(min_maf.is_none() || columns.frequency.is_some(), "an allele frequency", "`freq_col`")?;
        Ok(Self {
            variant: VariantParser::new(table, variant, options.chain.as_deref())?,
            test_column: table.find_test_column(),
            columns,
            size_columns,
            tested_scale,
            eaf_column,
            binary_column,
            derives_effects,
            options,
        })
    }

    pub(super) fn describe_columns(&self, table: &VariantTable) -> String {
        let get_name = |column| table.header.get_name(column);
        let mut parts = Vec::from_iter(self.variant.columns.describe_effect(&table.header));
        if let Some(beta) = self.columns.beta {
            parts.push(format!("effects {}", get_name(beta)));
        } else if let Some(ratio) = self.columns.ratio {
            parts.push(format!("effects the logarithm of {}", get_name(ratio)));
        } else if let Some(z) = self.columns.z.filter(|_| self.derives_effects) {
            parts.push(format!("effects from {}, frequency and size", get_name(z)));
        }
        parts.push(format!("p from {}", self.columns.get_p_column().map_or("the z-scores".into(), get_name)));
        table.describe_format() + &parts.join(", ") + &self.variant.liftover_note
    }

    /// Appends `row` to `batch`, or counts the reason for excluding it.
    pub fn parse_row(&self, batch: &mut Gwas, row: &Row<'_>) -> Result<(), Fault> {
        if self.test_column.is_some_and(|test| !test.is_additive(row)) {
            batch.counts.non_additive += 1;
            return Ok(());
        }
        let mut statistics = self.columns.parse_row(row)?;
        if self.derives_effects {
            self.derive_effect(&mut statistics, row)?;
        }
        // p = 0 with a standard error of 0 is a failed fit, not the strongest association.
        let has_failed = statistics.ln_p.is_infinite() && row.get_statistic(self.columns.se)? == Some(0.0);
        let is_effect_missing = self.options.needs_effects && statistics.beta.is_nan();
        if has_failed || is_effect_missing || statistics.ln_p.is_nan() {
            batch.counts.incomplete += 1;
            return Ok(());
        }
        if !self.passes_filters(row)? {
            batch.counts.filtered += 1;
            return Ok(());
        }
        self.variant.parse_row(row, &mut batch.rows, None)?;
        // Such a row would otherwise be written with its old position among the lifted ones.
        if let Some(NotLifted | ReverseStrand) = batch.rows.get_unscorable_reason(batch.rows.len() - 1) {
            batch.rows.pop();
            batch.counts.not_lifted += 1;
            return Ok(());
        }
        batch.counts.zero_p += u64::from(statistics.ln_p.is_infinite());
        batch.is_binary = batch.is_binary
            || row.has_value(self.columns.ratio)
            || row.has_value(self.binary_column)
            || self.size_columns.is_case_control(row);
        batch.rows.frequencies.extend(self.eaf_column.map(|column| row.get_frequency(column)));
        if self.options.needs_sample_size {
            batch.sample_sizes.push(self.size_columns.parse_row(row)?);
        }
        batch.statistics.push(statistics);
        Ok(())
    }

    /// A missing value fails its filter.
    #[inline]
    fn passes_filters(&self, row: &Row<'_>) -> Result<bool, Fault> {
        if let Some(min_info) = self.options.min_info
            && !row.get_optional_number(self.columns.info)?.is_some_and(|info| info >= min_info)
        {
            return Ok(false);
        }
        let Some(min_maf) = self.options.min_maf else { return Ok(true) };
        let frequency = row.get_optional_number(self.columns.frequency)?;
        Ok(frequency.is_some_and(|frequency| frequency.min(1.0 - frequency + 1e-12) >= min_maf))
    }

    /// Sets the effect on a trait of variance 1 that gives the z-score of `row`, at its frequency and sample size.
    fn derive_effect(&self, statistics: &mut RowStatistics, row: &Row<'_>) -> Result<(), Fault> {
        let frequency = self.columns.frequency.map_or(f64::NAN, |column| row.get_frequency(column));
        if let Some(z) = row.get_statistic(self.columns.z)?
            && let Some(SampleSize::Total(n) | SampleSize::Effective(n)) = self.size_columns.parse_row(row)?
            && frequency * (1.0 - frequency) > 0.0
        {
            statistics.se = (2.0 * frequency * (1.0 - frequency) * (n + z * z)).sqrt().recip();
            statistics.beta = z * statistics.se;
        }
        Ok(())
    }

    /// Fails if the effects of `gwas` contradict the scale that they were parsed on.
    pub fn check_scale(&self, header: &Header, gwas: &Gwas) -> Result<(), Fault> {
        // A specified beta column overrides the distribution of its values only if the test statistics agree.
        let is_confirmed =
            self.options.statistics.beta.is_some() && self.tested_scale == Some(EffectScale::Additive);
        let effect = self.columns.beta.or(self.columns.ratio);
        let Some(column) = effect.filter(|_| self.options.needs_effects && !is_confirmed) else {
            return Ok(());
        };
        let check = ScaleCheck {
            name: &header.get_name(column),
            is_log_transformed: self.columns.beta.is_none(),
            tested_scale: self.tested_scale,
            ratio_remedy: "specify the column with `or_col`",
            additive_remedy: "specify it with `beta_col`, and any columns that confirm it with `se_col` and `p_col`",
        };
        check.verify_effects(gwas.statistics.iter().map(|row| row.beta))
    }
}

/// The column of effects, if there is exactly one. Fails if there are several and one `is_needed`.
fn find_single_effect(table: &mut VariantTable, is_needed: bool) -> Result<Option<usize>> {
    let columns = table.find_effects()?;
    if is_needed && columns.len() > 1 {
        let names = join_names(columns.iter().map(|&column| table.header.get_name(column)));
        let problem = format!("several columns have effects: {names}");
        return Err(table.ambiguity_error(problem, "Select one with `beta_col` or `or_col`"));
    }
    Ok(columns.first().copied().filter(|_| columns.len() == 1))
}
