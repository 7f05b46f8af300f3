//! Detects from its header whether a file is a list of studies, a GWAS or a scoring file.

use super::study::{CodingScheme, RiskStudy};
use super::study_list::{EFFECT_NAMES, FREQUENCY_NAMES, RISK_FREQUENCY_NAMES, read_study_list};
use crate::io::table::{Header, Preset, TableInput, TableReader};
use crate::{Context, Result};

const WEIGHT_NAMES: &str = "effectweight weight dosage0weight";
const ALLELE_NAMES: &str = "effectallele ea a1 allele1 alt allele";

/// The format of the input of a ROC prediction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum StudyFileKind {
    /// Established variants of one or more studies, in the format of G-WIZ.
    List,
    /// GWAS summary statistics of a binary trait.
    Gwas,
    /// A scoring file of log odds ratios.
    Weights,
}

impl StudyFileKind {
    fn from_header(header: &Header) -> Option<Self> {
        let has = |keys| header.find_column(keys).is_some();
        let format = Preset::detect_format(header, &[]);
        let has_test_statistics = [format.p, format.neg_log10_p, format.z, format.se].into_iter().any(has);
        let has_g_wiz_columns = has("controlsize") || (has(RISK_FREQUENCY_NAMES) && has("accession"));
        let is_list =
            has_g_wiz_columns || (!has_test_statistics && (has(RISK_FREQUENCY_NAMES) || !has(ALLELE_NAMES)));
        if !format.is_generic() || (has("alt") && has("format")) {
            Some(Self::Gwas)
        } else if is_list && (has(EFFECT_NAMES) || has(FREQUENCY_NAMES)) && !has("effectweight") {
            Some(Self::List)
        } else if has(WEIGHT_NAMES) {
            Some(Self::Weights)
        } else if has_test_statistics {
            Some(Self::Gwas)
        } else {
            has(ALLELE_NAMES).then_some(Self::Weights)
        }
    }
}

/// A file whose header has been read.
pub struct StudyFile {
    /// The specified or detected format.
    pub kind: StudyFileKind,
    table: TableReader,
}

impl StudyFile {
    /// Opens `input`. If `kind` is `None`, it is detected from the header.
    ///
    /// # Errors
    /// If no format is recognized, or a GWAS or scoring file is a pipe.
    pub fn open(
        input: impl Into<TableInput>,
        kind: Option<StudyFileKind>,
        context: &Context<'_>,
    ) -> Result<Self> {
        let input = input.into();
        let is_header = |header: &Header| header.len() > 1 && StudyFileKind::from_header(header).is_some();
        let table = TableReader::open(&input, context.level, is_header)?;
        let kind = kind.or(table.header().and_then(StudyFileKind::from_header)).ok_or_else(|| {
            table.file_error(
                "no header of a list of studies, a GWAS or a scoring file was recognized",
                "Name the columns accession, risk_allele_freq and OR, or give `kind` and the column options",
            )
        })?;
        if kind != StudyFileKind::List && !input.is_rereadable() {
            let problem = "a GWAS or scoring file is read twice, so it cannot be a pipe";
            return Err(table.file_error(problem, "Save it as a file"));
        }
        Ok(Self { kind, table })
    }

    /// Reads the rows as a list of studies, and codes the variants by `scheme`.
    pub fn read_list(self, scheme: CodingScheme, context: &Context<'_>) -> Result<Vec<RiskStudy>> {
        read_study_list(self.table, scheme, context)
    }
}
