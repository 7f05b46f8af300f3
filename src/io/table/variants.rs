//! Tables with one row per variant: the column detection that weights and summary statistics share.

mod columns;
mod effect_columns;
mod effect_scale;
mod gwas_vcf;
mod parser;
mod presets;
mod statistics;

pub use columns::VariantColumnNames;
pub(super) use columns::VariantColumns;
pub(super) use effect_scale::{EffectScale, ScaleCheck, infer_scale_from_statistics};
pub(super) use gwas_vcf::CaseControlCounts;
pub(super) use parser::VariantParser;
pub(crate) use presets::Preset;
pub(super) use presets::{GENERIC, Quirk};
pub use statistics::StatisticColumnNames;
pub(super) use statistics::{RowStatistics, StatisticColumns};

use self::gwas_vcf::GwasVcf;
use super::reader::{Header, Row, RowShape, TableReader};
use crate::io::liftover::Build;
use crate::{Context, Error, Fault, FaultKind, Result};

/// An open table whose format is detected.
pub(super) struct VariantTable {
    pub reader: TableReader,
    /// Empty if the table has no header.
    pub header: Header,
    pub preset: &'static Preset,
    pub vcf: Option<GwasVcf>,
    /// The one of [`Preset::groups`] that is read.
    group: &'static str,
    row_shape: RowShape,
}

impl VariantTable {
    /// `trait_name`, the value of `trait_option`, selects a trait of a VCF. `specified_names` are the columns of
    /// alleles and statistics that the caller specifies: if a format has several sets, they select one.
    pub fn new(
        mut reader: TableReader,
        trait_option: &str,
        trait_name: Option<&String>,
        specified_names: &[Option<&String>],
    ) -> Result<Self> {
        reader.require_rows()?;
        let vcf = GwasVcf::detect_vcf(&mut reader, trait_option, trait_name)?;
        let header = vcf.as_ref().map(|vcf| &vcf.header).or(reader.header()).cloned().unwrap_or_default();
        let resolve = |name: &&String| header.resolve_column("", name, header.len()).ok();
        let specified: Vec<usize> = specified_names.iter().flatten().filter_map(resolve).collect();
        let preset = Preset::detect_format(&header, &specified);
        let is_specified =
            |group: &&str| specified.iter().any(|&column| header.get_key(column).ends_with(group));
        let is_present = |group: &&str| header.has_column(&preset.beta.replace("{}", group));
        let mut groups = preset.groups.split_whitespace();
        let group = groups.clone().find(is_specified).or_else(|| groups.find(is_present)).unwrap_or_default();
        let row_shape = RowShape::from_first_rows(&mut reader)?;
        Ok(Self { reader, header, preset, vcf, group, row_shape })
    }

    /// The error for a table that has several interpretations.
    pub fn ambiguity_error(&self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        Fault::new(problem, remedy).with_kind(FaultKind::AmbiguousInput).in_file(self.reader.path())
    }

    /// Appends the column names to `remedy`.
    pub fn append_column_names(&self, remedy: &str) -> String {
        format!("{remedy}. The columns are: {}", self.header.format_names())
    }

    /// Visits the first rows without consuming them. [`Self::read_next_rows`] reports the malformed ones.
    pub fn visit_preview(&mut self, mut visit: impl FnMut(&Row<'_>)) -> Result<()> {
        let Some(vcf) = &self.vcf else { return self.reader.visit_preview(visit) };
        let mut visit_row = |row: &Row<'_>| {
            visit(row);
            Ok(())
        };
        self.reader.visit_preview(|record| _ = vcf.for_each_row(record, &mut visit_row))
    }

    pub fn find_test_column(&self) -> Option<TestColumn> {
        let has_locus = self.preset.quirk == Quirk::TestIsLocus;
        self.find_column("test").map(|column| TestColumn { column, has_locus })
    }

    /// As [`Header::find_column`], for the `keys` of a preset, which may contain `{}`.
    pub fn find_column(&self, keys: &str) -> Option<usize> {
        self.header.find_column(&keys.replace("{}", self.group))
    }

    /// The column that the `value` of `option` specifies, if it has a value.
    pub fn resolve_option(&self, option: &str, value: &Option<String>) -> Result<Option<usize>> {
        let max_count = self.vcf.as_ref().map_or(usize::MAX, |vcf| vcf.header.len());
        let column_count = self.reader.column_count().min(max_count);
        let column = value.as_ref().map(|value| self.header.resolve_column(option, value, column_count));
        column.transpose().map_err(|fault| fault.in_file(self.reader.path()))
    }

    /// The name of the format, as the prefix of a description.
    pub fn describe_format(&self) -> String {
        if self.preset.is_generic() { String::new() } else { format!("{} format, ", self.preset.name) }
    }

    /// The build that the table declares for the positions in `column`.
    fn find_build(&self, column: usize) -> Option<String> {
        let keys = match self.header.get_key(column) {
            "hmpos" => "hmposbuild",
            _ => "genomebuild originalgenomebuild genomereference genomeassembly",
        };
        let is_build_in_name = self.header.has_key(column, self.preset.build_pos);
        let name_build = Build::parse(&self.header.get_name(column)).filter(|_| is_build_in_name);
        let build = self.vcf.as_ref().and_then(|vcf| vcf.build).or(name_build).map(|build| build.to_string());
        build.or_else(|| self.reader.find_metadata(keys)).filter(|build| build != "NR")
    }

    /// As [`TableReader::read_next_rows`], with the columns of [`Self::header`] and a check for truncation.
    pub fn read_next_rows<T: Default + Send>(
        &mut self,
        byte_count: usize,
        context: &Context<'_>,
        parse: impl Fn(&mut T, &Row<'_>) -> Result<(), Fault> + Sync,
        mut sink: impl FnMut(T, u64) + Send,
    ) -> Result<bool> {
        let parse_record = |batch: &mut T, record: &Row<'_>| match &self.vcf {
            Some(vcf) => vcf.for_each_row(record, |row| parse(batch, row)),
            None => parse(batch, record),
        };
        let add_batch = |batch, first_line| context.check_cancelled().map(|()| sink(batch, first_line));
        let has_more = self.reader.read_next_rows(byte_count, parse_record, add_batch)?;
        if !has_more {
            self.reader.check_last_row(|fields| self.row_shape.is_complete(fields))?;
        }
        Ok(has_more)
    }
}

/// The TEST column, which names the model term of each row.
#[derive(Clone, Copy)]
pub(super) struct TestColumn {
    pub column: usize,
    has_locus: bool,
}

impl TestColumn {
    /// Whether `row` tests the variant's additive effect, and not a covariate, an interaction or another model.
    #[inline]
    pub fn is_additive(self, row: &Row<'_>) -> bool {
        /// What regenie appends to ADD for a main effect.
        const SUFFIXES: [&str; 8] = ["CONDTL", "WGR", "LR", "LOG", "FIRTH", "SPA", "POISSON", "COX"];
        let test = row.get_text(Some(self.column));
        let is_any =
            |part: &[u8], names: &[&str]| names.iter().any(|name| part.eq_ignore_ascii_case(name.as_bytes()));
        let mut parts = test.split(|&byte| byte == b'-');
        test.is_empty()
            || (self.has_locus && test.contains(&b':'))
            || (parts.next().is_some_and(|part| is_any(part, &["ADD", "additive"]))
                && parts.all(|part| is_any(part, &SUFFIXES)))
    }
}
