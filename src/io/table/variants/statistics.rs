//! Detects and parses the columns of effects and test statistics.

use std::f64::consts::LN_10;

use bstr::ByteSlice;

use super::VariantTable;
use super::presets::{GENERIC, Preset, Quirk};
use crate::io::table::reader::{Header, Row};
use crate::numeric::stats::normal::{Z_95, ln_p_to_z, z_to_ln_p};
use crate::{Fault, Result};

const LOWER_LIMIT_KEYS: &str = "hmcilower l95 cilower lower95 or95l lowerci";
const UPPER_LIMIT_KEYS: &str = "hmciupper u95 ciupper upper95 or95u upperci";

/// Columns of statistics that the caller specifies, each by its name or its 1-based number. The others are detected.
#[derive(Clone, Debug, Default)]
pub struct StatisticColumnNames {
    /// The effect: a regression coefficient or a log odds ratio.
    pub beta: Option<String>,
    /// The effect as an odds or hazard ratio.
    pub odds_ratio: Option<String>,
    /// The standard error of the beta or log ratio.
    pub se: Option<String>,
    /// The z-score.
    pub z: Option<String>,
    /// The p-value.
    pub p: Option<String>,
    /// The negative base-10 logarithm of the p-value.
    pub neg_log10_p: Option<String>,
    /// The imputation quality.
    pub info: Option<String>,
    /// The frequency of the effect allele.
    pub frequency: Option<String>,
    /// The sample size.
    pub sample_size: Option<String>,
}

impl StatisticColumnNames {
    /// Whether `header` is of a known format or has a column of test statistics.
    pub(crate) fn is_header(&self, header: &Header) -> bool {
        header.has_any_column(&[GENERIC.p, GENERIC.neg_log10_p, GENERIC.z, GENERIC.se])
            || !Preset::detect_format(header, &[]).is_generic()
            || header.has_name(&self.p)
            || header.has_name(&self.neg_log10_p)
    }
}

pub(in crate::io::table) struct StatisticColumns {
    pub beta: Option<usize>,
    pub ratio: Option<usize>,
    pub se: Option<usize>,
    pub z: Option<usize>,
    /// The limits of the 95% confidence interval: both `Some` or both `None`.
    lower_limit: Option<usize>,
    upper_limit: Option<usize>,
    p: Option<usize>,
    neg_log10_p: Option<usize>,
    log10_p: Option<usize>,
    p_may_be_ln: bool,
    pub info: Option<usize>,
    pub frequency: Option<usize>,
}

/// The statistics of one row. An unknown value is NaN.
#[derive(Clone, Copy, Debug)]
pub struct RowStatistics {
    pub beta: f64,
    pub se: f64,
    /// The magnitude of the z-score, from any column but the p-value.
    pub abs_z: f64,
    pub ln_p: f64,
}

impl StatisticColumns {
    /// `effect` is the column of effects. Statistics with its qualifier, as `se_EUR` for `beta_EUR`, are preferred.
    pub fn detect(table: &VariantTable, names: &StatisticColumnNames, effect: Option<usize>) -> Result<Self> {
        let VariantTable { header, preset, .. } = table;
        let qualifier =
            effect.filter(|_| preset.is_generic()).and_then(|column| header.get_qualifier(column));
        let find_qualified = |keys: &str| {
            let qualifier = qualifier?;
            let mut keys = keys.split_whitespace();
            keys.find_map(|key| header.find_column(&format!("{key}{qualifier} {qualifier}{key}")))
        };
        let find = |option, value, keys| -> Result<_> {
            Ok(table
                .resolve_option(option, value)?
                .or_else(|| find_qualified(keys))
                .or(table.find_column(keys)))
        };
        // Specifying one of two alternative columns disables the detection of the other.
        let unless = |alternative: &Option<String>, keys| if alternative.is_some() { "" } else { keys };
        let detected = effect.filter(|_| names.beta.is_none() && names.odds_ratio.is_none());
        let detected_ratio = detected.filter(|&column| table.is_ratio(column));
        let detected_beta = detected.filter(|_| detected_ratio.is_none());
        let limits = table.find_column(LOWER_LIMIT_KEYS).zip(table.find_column(UPPER_LIMIT_KEYS));
        let (lower_limit, upper_limit) = limits.unzip();
        Ok(Self {
            beta: table.resolve_option("`beta_col`", &names.beta)?.or(detected_beta),
            ratio: detected_ratio.or(find("`or_col`", &names.odds_ratio, unless(&names.beta, preset.ratio))?),
            se: find("`se_col`", &names.se, unless(&names.z, preset.se))?,
            z: find("`z_col`", &names.z, preset.z)?,
            lower_limit,
            upper_limit,
            p: find("`p_col`", &names.p, unless(&names.neg_log10_p, preset.p))?,
            neg_log10_p: find("`neg_log10_p_col`", &names.neg_log10_p, unless(&names.p, preset.neg_log10_p))?,
            log10_p: table.find_column(unless(&names.p, unless(&names.neg_log10_p, preset.log10_p))),
            p_may_be_ln: preset.quirk == Quirk::PMayBeLn,
            info: find("`info_col`", &names.info, preset.info)?,
            frequency: find("`freq_col`", &names.frequency, "")?,
        })
    }

    /// The column of p-values, on any scale.
    pub fn get_p_column(&self) -> Option<usize> {
        self.p.or(self.neg_log10_p).or(self.log10_p)
    }

    /// Whether p-values can be read or derived.
    pub fn has_significance(&self) -> bool {
        let has_uncertainty = self.se.or(self.lower_limit).is_some();
        self.get_p_column().or(self.z).is_some() || (has_uncertainty && self.beta.or(self.ratio).is_some())
    }

    pub fn parse_row(&self, row: &Row<'_>) -> Result<RowStatistics, Fault> {
        let beta = row.get_statistic(self.beta)?.map_or_else(|| self.parse_ln_ratio(row), Ok)?;
        let se = row.get_statistic(self.se)?.filter(|&se| se > 0.0).unwrap_or(f64::NAN);
        let mut z = beta / se;
        if !z.is_finite() {
            z = row.get_statistic(self.z)?.map_or_else(|| self.compute_z_from_limits(row, beta), Ok)?;
        }
        let mut ln_p = self.parse_ln_p(row)?;
        if !ln_p.is_finite() && z.is_finite() && (ln_p.is_infinite() || self.get_p_column().is_none()) {
            ln_p = z_to_ln_p(z);
        }
        Ok(RowStatistics { beta, se, abs_z: z.abs(), ln_p })
    }

    /// The natural logarithm of the ratio, or NaN if the ratio is missing or 0.
    fn parse_ln_ratio(&self, row: &Row<'_>) -> Result<f64, Fault> {
        match self.ratio.zip(row.get_statistic(self.ratio)?) {
            Some((column, ratio)) if ratio < 0.0 => Err(row.invalid_value_fault(column, "a ratio above 0")),
            Some((_, ratio)) if ratio > 0.0 => Ok(libm::log(ratio)),
            _ => Ok(f64::NAN),
        }
    }

    /// The natural logarithm of the reported p-value: NaN if it is missing, and negative infinity if it is 0.
    #[inline]
    pub fn parse_ln_p(&self, row: &Row<'_>) -> Result<f64, Fault> {
        let mut ln_p = self.p.map_or(Ok(f64::NAN), |column| self.parse_p_column(row, column))?;
        if !ln_p.is_finite()
            && let Some((column, value)) = self.neg_log10_p.zip(row.get_logarithm(self.neg_log10_p)?)
        {
            (value >= 0.0)
                .ok_or_else(|| row.invalid_value_fault(column, "the negative logarithm of a p-value"))?;
            ln_p = -value * LN_10;
        }
        if let Some((column, value)) = self.log10_p.zip(row.get_logarithm(self.log10_p)?) {
            (value <= 0.0).ok_or_else(|| row.invalid_value_fault(column, "the logarithm of a p-value"))?;
            ln_p = value * LN_10;
        }
        Ok(ln_p)
    }

    /// As [`Self::parse_ln_p`], for the `column` of untransformed p-values.
    fn parse_p_column(&self, row: &Row<'_>, column: usize) -> Result<f64, Fault> {
        if self.p_may_be_ln
            && let Some(ln_p @ ..0.0) = row.try_get_number(column)
        {
            return Ok(ln_p);
        }
        let field = row.get(column);
        let field = field.strip_prefix(b"<").unwrap_or(field);
        let Some(p) = row.parse_number(field) else {
            return row.get_optional_number(Some(column)).map(|_| f64::NAN);
        };
        if !(0.0..=1.0).contains(&p) {
            return Err(row.invalid_value_fault(column, "a p-value from 0 to 1"));
        }
        // A p-value may be below the range of an f64, so its mantissa and exponent are parsed separately.
        if p < 1e-300
            && let Some(index) = field.find_byteset(b"eE")
            && let Some(mantissa) = row.parse_number(&field[..index])
            && let Some(exponent) = row.parse_number(&field[index + 1..])
        {
            return Ok(libm::log(mantissa) + exponent * LN_10);
        }
        Ok(libm::log(p))
    }

    /// The limits are those of the ratio if their logarithms are better centered on `beta` than they are.
    fn compute_z_from_limits(&self, row: &Row<'_>, beta: f64) -> Result<f64, Fault> {
        let limits = row.get_statistic(self.lower_limit)?.zip(row.get_statistic(self.upper_limit)?);
        let Some((lower, upper)) = limits else { return Ok(f64::NAN) };
        let get_offset = |[lower, upper]: [f64; 2]| ((lower + upper) / 2.0 - beta).abs();
        let logs = [lower, upper].map(libm::log);
        let [lower, upper] =
            if get_offset(logs) < get_offset([lower, upper]) { logs } else { [lower, upper] };
        Ok(if upper > lower { beta * 2.0 * Z_95 / (upper - lower) } else { f64::NAN })
    }
}

impl RowStatistics {
    /// Whether the z-score and the p-value disagree by more than rounding explains.
    pub fn is_discordant(&self) -> bool {
        are_z_scores_discordant(self.abs_z, ln_p_to_z(self.ln_p))
    }
}

pub fn are_z_scores_discordant(z: f64, z_from_p: f64) -> bool {
    (z - z_from_p).abs() > 0.1 + 0.2 * z_from_p
}
