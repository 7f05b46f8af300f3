//! The options that give a phenotype, covariates and cross-validation folds.

use std::path::Path;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::list_files;
use crate::analysis::evaluate::EvaluateOptions;
use crate::base::sample::Samples;
use crate::command::values::{Count, OpenFraction};
use crate::io::genotype::Cohort;
use crate::io::study::{Study, StudyFiles, Trait};
use crate::io::table::TableInput;
use crate::{Context, Result};

#[derive(Args, Deserialize)]
pub struct PhenotypeArguments {
    /// A table of IID and phenotypes, or a .fam or .psam
    #[arg(long, value_name = "FILE")]
    pub pheno: Option<TableInput>,
    /// The phenotype's column, if there are several
    #[arg(long, value_name = "COL")]
    pub pheno_name: Option<String>,
    /// Phenotype values that count as missing in addition to -9, such as 999 or -1,-3
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, value_name = "LIST")]
    pub missing_codes: Vec<f64>,
}

impl PhenotypeArguments {
    pub fn to_files(&self, kind: Option<Trait>) -> StudyFiles {
        StudyFiles {
            pheno: self.pheno.clone(),
            pheno_name: self.pheno_name.clone(),
            missing_codes: self.missing_codes.clone(),
            kind,
            ..StudyFiles::default()
        }
    }
}

/// Returns the .fam or .psam of `cohort`, which is the default source of the phenotype.
pub fn find_sample_file(cohort: &Cohort) -> Option<&Path> {
    cohort.files().find_map(|file| file.get_sample_file())
}

#[derive(Args, Deserialize)]
#[command(next_help_heading = "Phenotype and covariates")]
pub struct StudyArguments {
    #[command(flatten)]
    pub phenotype: PhenotypeArguments,
    /// The trait type [default: binary if the values are 0 and 1, or 1 and 2]
    #[arg(long = "trait", value_enum, value_name = "KIND")]
    kind: Option<Trait>,
    /// A table of IID and covariates, which may be numeric or categorical
    #[arg(long, value_name = "FILE")]
    covar: Option<TableInput>,
    /// Covariate columns, such as age,sex,PC1-PC10; without --covar, columns of --pheno [default: all of --covar]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "COL")]
    covar_name: Vec<String>,
    /// Covariates whose numbers are category codes, such as a batch
    #[arg(long, num_args = 1.., value_delimiter = ',', value_name = "COL")]
    categorical: Vec<String>,
}

#[derive(Serialize)]
pub struct StudyPolicies<'a> {
    phenotype: &'a str,
    r#trait: Trait,
    missing_codes: &'a [f64],
    covariates: &'a [String],
}

impl StudyArguments {
    pub fn to_files(&self) -> StudyFiles {
        StudyFiles {
            covar: self.covar.clone(),
            covar_names: self.covar_name.clone(),
            categorical: self.categorical.clone(),
            ..self.phenotype.to_files(self.kind)
        }
    }

    pub fn list_inputs(&self) -> Vec<&Path> {
        list_files(self.phenotype.pheno.iter().chain(&self.covar))
    }

    pub fn get_policies<'a>(&'a self, study: &'a Study) -> StudyPolicies<'a> {
        StudyPolicies {
            phenotype: &study.name,
            r#trait: if study.is_binary() { Trait::Binary } else { Trait::Quantitative },
            missing_codes: &self.phenotype.missing_codes,
            covariates: &study.covariate_names,
        }
    }
}

/// A study, and how scores are evaluated in it.
#[derive(Args, Deserialize)]
pub struct EvaluationArguments {
    #[command(flatten)]
    pub study: StudyArguments,
    /// Also evaluate within each group of this column of --covar or --pheno
    #[arg(long, value_name = "COL")]
    by: Option<String>,
    /// The population prevalence, for the liability R2 and absolute risks
    #[arg(long, value_name = "FRACTION")]
    prevalence: Option<OpenFraction>,
    /// The number of cross-validation folds
    #[arg(long, default_value = "5", value_name = "K")]
    pub folds: Count<2, 255>,
    /// The number of bootstrap draws for differences in R2; 0 disables the bootstrap
    #[arg(long, default_value = "1000", value_name = "N")]
    bootstrap: Count<0, 1_000_000>,
    /// The random seed of the folds and the bootstrap
    #[arg(long, default_value_t = 1, value_name = "N")]
    pub seed: u64,
}

#[derive(Serialize)]
pub struct EvaluationPolicies<'a> {
    #[serde(flatten)]
    study: StudyPolicies<'a>,
    by: Option<&'a str>,
    prevalence: Option<OpenFraction>,
    folds: usize,
    seed: u64,
}

impl EvaluationArguments {
    /// Joins the tables to `samples`. `sample_file` gives the phenotype if `pheno` is absent.
    pub fn read_study(
        &self,
        samples: &Samples,
        sample_file: Option<&Path>,
        context: &Context<'_>,
    ) -> Result<Study> {
        let files = StudyFiles { by: self.by.clone(), ..self.study.to_files() };
        let study = Study::read(samples, sample_file, &files, context)?;
        study.check_prevalence(self.prevalence.map(f64::from))?;
        Ok(study)
    }

    pub fn to_options(&self) -> EvaluateOptions {
        EvaluateOptions::new(self.prevalence.map(f64::from), self.bootstrap.0 as u32, self.seed)
    }

    pub fn get_policies<'a>(&'a self, study: &'a Study) -> EvaluationPolicies<'a> {
        EvaluationPolicies {
            study: self.study.get_policies(study),
            by: study.groups.as_ref().map(|groups| &*groups.name),
            prevalence: self.prevalence,
            folds: self.folds.0,
            seed: self.seed,
        }
    }
}
