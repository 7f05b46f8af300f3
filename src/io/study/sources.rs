//! Finds the phenotype, the covariates and the groups in the tables that hold them.

use std::path::Path;

use super::StudyFiles;
use crate::base::sample::{Sample, Samples, Sex};
use crate::io::table::{Covariate, PhenotypeColumn, SampleTable, TableInput};
use crate::{Context, Fault, Result};

/// Reads columns that have a value, or `None`, for each sample of `cohort`.
pub struct StudySources<'a> {
    pub pheno: TableInput,
    /// The table of covariates, which defaults to `pheno`.
    pub covar: TableInput,
    cohort: &'a Samples,
    files: &'a StudyFiles,
    context: &'a Context<'a>,
    opened_pipes: Vec<TableInput>,
}

impl<'a> StudySources<'a> {
    pub fn new(
        cohort: &'a Samples,
        fam: Option<&Path>,
        files: &'a StudyFiles,
        context: &'a Context<'a>,
    ) -> Result<Self> {
        let Some(pheno) = files.pheno.clone().or(fam.map(TableInput::from)) else {
            let remedy = "Set `pheno` to a table of IID and phenotype";
            return Err(Fault::new("there is no phenotype", remedy).into());
        };
        let covar = files.covar.as_ref().unwrap_or(&pheno).clone();
        Ok(Self { pheno, covar, cohort, files, context, opened_pipes: Vec::new() })
    }

    /// Opens `input`. If it has no header, its columns are named by `name_prefix` and a number.
    fn open_table(&mut self, input: TableInput, name_prefix: &'static str) -> Result<SampleTable> {
        if !input.is_rereadable() {
            if self.opened_pipes.contains(&input) {
                let problem = "these options read the table twice, which a pipe does not allow";
                return Err(Fault::new(problem, "Save it to a file").in_file(input.path()));
            }
            self.opened_pipes.push(input.clone());
        }
        SampleTable::open(input, name_prefix, Some(self.cohort), self.context)
    }

    pub fn read_phenotype(&mut self) -> Result<PhenotypeColumn> {
        let StudyFiles { pheno, pheno_name, kind, missing_codes, .. } = self.files;
        let mut table = self.open_table(self.pheno.clone(), "PHENO")?;
        if pheno.is_none() || table.is_pedigree() {
            table.skip_pedigree();
        }
        PhenotypeColumn::read(table, pheno_name.as_ref(), *kind, missing_codes, self.cohort, self.context)
    }

    pub fn read_covariates(&mut self, phenotype_name: &str) -> Result<Vec<Covariate>> {
        let StudyFiles { covar, covar_names, categorical, .. } = self.files;
        if covar.is_none() && covar_names.is_empty() && categorical.is_empty() {
            return Ok(Vec::new());
        }
        let name_prefix = if self.covar.path() == self.pheno.path() { "PHENO" } else { "COVAR" };
        let table = self.open_table(self.covar.clone(), name_prefix)?;
        let categorical = table.resolve_columns("`categorical`", categorical)?;
        let mut columns = table.resolve_columns("`covar_name`", covar_names)?;
        if columns.is_empty() && covar.is_some() {
            // One table often holds both, and the phenotype is never its own covariate.
            columns.clone_from(&table.value_columns);
            columns.retain(|&column| table.get_name(column) != phenotype_name);
        }
        columns.extend(Vec::from_iter(categorical.iter().filter(|column| !columns.contains(column))));
        if columns.is_empty() {
            let remedy = "Specify a table of IID and covariates";
            return Err(table.file_error("there is no covariate column", remedy));
        }
        Covariate::read_all(table, &columns, &categorical, self.cohort)
    }

    /// Reads the column `name` as categories, from `covar` or else `pheno`. `sex` falls back to the cohort's.
    pub fn read_groups(&mut self, name: &String) -> Result<Covariate> {
        let mut searched = Vec::new();
        let covar = self.files.covar.clone().map(|covar| (covar, "COVAR"));
        for (input, name_prefix) in covar.into_iter().chain([(self.pheno.clone(), "PHENO")]) {
            let table = self.open_table(input.clone(), name_prefix)?;
            if let Ok(&[column]) = table.resolve_columns("`by`", std::slice::from_ref(name)).as_deref() {
                return Ok(Covariate::read_all(table, &[column], &[column], self.cohort)?.swap_remove(0));
            }
            let names = table.format_names(&table.value_columns);
            searched.push(format!("{} has {names}", input.path().display()));
        }
        if name.eq_ignore_ascii_case("sex") && self.cohort.has_known_sex() {
            let get_level = |Sample { sex, .. }| (sex != Sex::Unknown).then_some(f64::from(sex == Sex::Male));
            let values = self.cohort.iter().map(get_level).collect();
            let levels = Some(vec!["female".into(), "male".into()]);
            return Ok(Covariate { name: name.clone(), values, levels });
        }
        let remedy = format!("Name a column of `covar` or `pheno`: {}", searched.join("; "));
        Err(Fault::new(format!("there is no column '{name}' for `by`"), remedy).into())
    }
}
