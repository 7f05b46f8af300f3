//! Reads summary statistics, and validates the complete table.

use std::path::Path;

use super::parser::GwasParser;
use super::{Gwas, GwasCounts, GwasOptions};
use crate::io::liftover::Build;
use crate::io::table::reader::{Header, Row, TableInput, TableReader, get_file_stem};
use crate::io::table::variants::VariantTable;
use crate::{Context, Result};

/// The natural logarithm of the smallest positive `f64`.
const LN_MIN_P: f64 = -744.44;

impl Gwas {
    /// Reads a file of summary statistics, detecting its format and the columns that `options` does not specify.
    ///
    /// ```
    /// use genoscore::table::{Gwas, GwasOptions};
    ///
    /// let gwas = Gwas::read("examples/cohort.gwas.tsv".as_ref(), &GwasOptions::default(), &Default::default())?;
    /// assert!(gwas.get_ln_p(0) <= 0.0);
    /// # Ok::<(), genoscore::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Io`](crate::Error::Io) if the file cannot be read. [`Error::Input`](crate::Error::Input) if it is
    /// malformed or truncated, lacks a required column or a usable row, has an ambiguous effect allele or scale, or is
    /// in a build that `options.chain` does not lift.
    pub fn read(path: &Path, options: &GwasOptions, context: &Context<'_>) -> Result<Self> {
        Self::read_input(path, options, context)
    }

    /// As [`Self::read`], for a file or for columns in memory.
    pub fn read_input(
        input: impl Into<TableInput>,
        options: &GwasOptions,
        context: &Context<'_>,
    ) -> Result<Self> {
        let input = input.into();
        let mut table = open_table(&input, options, context)?;
        let parser = GwasParser::new(&mut table, options)?;
        let vcf_trait = table.vcf.as_ref().map(|vcf| vcf.trait_name.clone());
        let trait_name = vcf_trait.or_else(|| table.reader.find_metadata("traitreported trait"));
        let mut gwas = Self {
            path: input.path().to_owned(),
            description: parser.describe_columns(&table),
            is_binary: table.vcf.as_ref().is_some_and(|vcf| vcf.is_binary),
            trait_name: trait_name.unwrap_or_else(|| get_file_stem(input.path())),
            build: parser.variant.build.as_deref().and_then(Build::parse),
            ..Self::default()
        };
        gwas.read_rows(&mut table, &parser, context)?;
        parser.check_scale(&table.header, &gwas).map_err(|fault| fault.in_file(&gwas.path))?;
        gwas.replace_zero_p();
        gwas.discordant_fraction = gwas.compute_discordant_fraction();
        Ok(gwas)
    }

    fn read_rows(
        &mut self,
        table: &mut VariantTable,
        parser: &GwasParser<'_>,
        context: &Context<'_>,
    ) -> Result<()> {
        let mut append = |batch: Self, first_line| self.append_batch(&batch, first_line);
        let parse = |batch: &mut Self, row: &Row<'_>| parser.parse_row(batch, row);
        while table.read_next_rows(usize::MAX / 2, context, parse, &mut append)? {}
        if self.rows.is_empty() {
            let GwasCounts { incomplete, non_additive, filtered, not_lifted, .. } = self.counts;
            let problem = format!(
                "no row is usable ({incomplete} incomplete, {non_additive} not additive, {filtered} filtered, \
                 {not_lifted} not lifted)"
            );
            return Err(table.reader.file_error(problem, "Check the file, its columns and the filters"));
        }
        Ok(())
    }

    fn append_batch(&mut self, batch: &Self, first_line: u64) {
        self.rows.append(&batch.rows, first_line);
        self.statistics.extend_from_slice(&batch.statistics);
        self.sample_sizes.extend_from_slice(&batch.sample_sizes);
        self.is_binary |= batch.is_binary;
        self.counts.incomplete += batch.counts.incomplete;
        self.counts.non_additive += batch.counts.non_additive;
        self.counts.filtered += batch.counts.filtered;
        self.counts.not_lifted += batch.counts.not_lifted;
        self.counts.zero_p += batch.counts.zero_p;
    }

    /// Replaces each p-value that underflowed to 0 by one that ranks before all others.
    fn replace_zero_p(&mut self) {
        if self.counts.zero_p > 0 {
            let finite_ln_p = self.statistics.iter().map(|row| row.ln_p).filter(|ln_p| ln_p.is_finite());
            let min_ln_p = finite_ln_p.map(f64::next_down).fold(LN_MIN_P, f64::min);
            for row in &mut self.statistics {
                row.ln_p = row.ln_p.max(min_ln_p);
            }
        }
    }

    fn compute_discordant_fraction(&self) -> f64 {
        let subsample = self.statistics.iter().step_by(self.statistics.len() / 2000 + 1);
        let informative = subsample.filter(|row| row.abs_z.is_finite() && row.ln_p < -1.0);
        informative.clone().filter(|row| row.is_discordant()).count() as f64
            / informative.count().max(1) as f64
    }
}

fn open_table(input: &TableInput, options: &GwasOptions, context: &Context<'_>) -> Result<VariantTable> {
    let GwasOptions { variant, statistics: names, .. } = options;
    let is_header = |header: &Header| {
        variant.is_header(header) || (variant.has_variant_column(header) && names.is_header(header))
    };
    let reader = TableReader::open(input, context.level, is_header)?;
    let specified = [&names.beta, &names.odds_ratio, &names.p, &names.neg_log10_p, &variant.effect_allele];
    VariantTable::new(reader, "`gwas_trait`", options.vcf_trait.as_ref(), &specified.map(Option::as_ref))
}
