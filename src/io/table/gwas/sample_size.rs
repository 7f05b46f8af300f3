//! Detects and parses the sample sizes of summary statistics.

use crate::io::table::reader::Row;
use crate::io::table::variants::{CaseControlCounts, VariantTable};
use crate::{Fault, Result};

const EFFECTIVE_KEYS: &str = "neff neffective effectiven effectivesamplesize";
const HALF_EFFECTIVE_KEYS: &str = "neffhalf neffdiv2";
const CASE_KEYS: &str = "ncases ncase ncas nca casect numcases casesn";
const CONTROL_KEYS: &str = "ncontrols ncontrol ncon nco nctrl ctrlct numcontrols controlsn";

/// The number of samples that an estimate is based on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleSize {
    /// All samples, including both cases and controls.
    Total(f64),
    /// The size of a balanced case-control study with the same power.
    Effective(f64),
}

impl SampleSize {
    /// The effective sample size, 4 / (1 / `cases` + 1 / `controls`).
    pub fn from_case_control_counts(cases: f64, controls: f64) -> Self {
        Self::Effective(4.0 / (1.0 / cases + 1.0 / controls))
    }
}

#[derive(Default)]
pub struct SampleSizeColumns {
    total: Option<usize>,
    effective: Option<usize>,
    half_effective: Option<usize>,
    cases: Option<usize>,
    controls: Option<usize>,
    /// The counts that the header declares for the entire study.
    study_counts: Option<CaseControlCounts>,
    study_total: Option<f64>,
}

impl SampleSizeColumns {
    /// If `name` specifies a column, only that is read. It has totals unless its name indicates otherwise.
    pub(super) fn detect(table: &mut VariantTable, name: &Option<String>) -> Result<Self> {
        let total = find_total_column(table)?;
        let VariantTable { header, vcf, .. } = &*table;
        if let Some(column) = table.resolve_option("`n_col`", name)? {
            let effective = header.has_key(column, EFFECTIVE_KEYS).then_some(column);
            let half_effective = header.has_key(column, HALF_EFFECTIVE_KEYS).then_some(column);
            let total = effective.or(half_effective).is_none().then_some(column);
            return Ok(Self { total, effective, half_effective, ..Self::default() });
        }
        // PGC writes the counts into two column names, as in FRQ_A_3000.
        let [cases_in_name, controls_in_name] = ["frqa", "frqu"].map(|prefix| {
            let key = header.get_key(header.find_column(&format!("{prefix}*"))?);
            key[prefix.len()..].parse::<u32>().ok().map(f64::from)
        });
        let vcf = vcf.as_ref();
        let vcf_counts = vcf.and_then(|vcf| vcf.case_control_counts);
        Ok(Self {
            total,
            // Outside a GWAS-VCF, the names NE and NC are ambiguous.
            effective: vcf.and(header.find_column("ne")).or(header.find_column(EFFECTIVE_KEYS)),
            half_effective: header.find_column(HALF_EFFECTIVE_KEYS),
            cases: vcf.and(header.find_column("nc")).or(header.find_column(CASE_KEYS)),
            controls: header.find_column(CONTROL_KEYS),
            study_counts: vcf_counts.or(CaseControlCounts::new(cases_in_name, controls_in_name)),
            study_total: vcf.and_then(|vcf| vcf.sample_count),
        })
    }

    /// Whether the table has sample sizes in any form.
    pub fn has_sizes(&self) -> bool {
        self.total.or(self.effective).or(self.half_effective).or(self.controls).is_some()
            || self.study_counts.is_some()
            || self.study_total.is_some()
    }

    /// Whether `row` counts both cases and controls. Some programs count every sample as a case.
    pub fn is_case_control(&self, row: &Row<'_>) -> bool {
        self.half_effective.is_some() || matches!(self.parse_counts(row), Ok(Some(_)))
    }

    fn parse_counts(&self, row: &Row<'_>) -> Result<Option<CaseControlCounts>, Fault> {
        let Some(cases) = parse_count(row, self.cases)? else { return Ok(None) };
        let total = parse_count(row, self.total)?.or(self.study_total);
        let controls = match self.controls {
            Some(_) => parse_count(row, self.controls)?,
            None => total.map(|total| total - cases),
        };
        Ok(CaseControlCounts::new(Some(cases), controls))
    }

    /// A reported effective size takes precedence, because the summed counts of a meta-analysis overstate it.
    pub fn parse_row(&self, row: &Row<'_>) -> Result<Option<SampleSize>, Fault> {
        let total = parse_count(row, self.total)?.or(self.study_total);
        let scale_to_total = |CaseControlCounts { cases, controls }| {
            let fraction = total.map_or(1.0, |total| total / (cases + controls));
            CaseControlCounts { cases: fraction * cases, controls: fraction * controls }
        };
        let counts = self.parse_counts(row)?.or(self.study_counts.map(scale_to_total));
        let from_counts =
            counts.map(|counts| SampleSize::from_case_control_counts(counts.cases, counts.controls));
        let effective = parse_count(row, self.effective)?;
        let effective = effective.or(parse_count(row, self.half_effective)?.map(|half| 2.0 * half));
        Ok(effective.map(SampleSize::Effective).or(from_counts).or(total.map(SampleSize::Total)))
    }
}

/// Finds the column of total sample sizes, skipping those that count studies or missing calls.
fn find_total_column(table: &mut VariantTable) -> Result<Option<usize>> {
    /// No GWAS has fewer samples than this in every row.
    const MIN_SAMPLE_SIZE: f64 = 30.0;
    for key in table.preset.total.split_whitespace() {
        let header = &table.header;
        let Some(column) = header.find_column(key) else { continue };
        // PLINK's NMISS counts the calls that are not missing, and GEMMA's n_miss those that are.
        let mut is_other_count = key == "nmiss" && !header.get_name(column).eq_ignore_ascii_case("NMISS");
        if key == "n" {
            let is_plink_meta_analysis = ["pr", "q", "i"].iter().all(|key| header.has_column(key));
            let mut max_value = f64::NAN;
            table.visit_preview(|row| {
                max_value = max_value.max(row.try_get_number(column).unwrap_or(f64::NAN))
            })?;
            is_other_count = is_plink_meta_analysis || max_value < MIN_SAMPLE_SIZE;
        }
        if !is_other_count {
            return Ok(Some(column));
        }
    }
    Ok(None)
}

fn parse_count(row: &Row<'_>, column: Option<usize>) -> Result<Option<f64>, Fault> {
    Ok(row.get_optional_number(column)?.filter(|&count| count > 0.0))
}
