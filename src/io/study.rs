//! The samples in which scores are evaluated: a cohort joined with its phenotype, covariates and groups.

mod folds;
mod phenotype;
mod read;
mod sources;

pub use folds::assign_folds;
pub use phenotype::Phenotype;

use crate::Fault;
use crate::io::table::TableInput;
pub use crate::io::table::Trait;
pub use crate::numeric::linalg::DenseMatrix;
use crate::numeric::linalg::{OrthonormalBasis, gather_values};

/// The tables and columns that [`Study::read`] reads.
#[derive(Clone, Debug, Default)]
pub struct StudyFiles {
    /// The table of phenotypes.
    pub pheno: Option<TableInput>,
    /// The phenotype's column, which is required if there are several.
    pub pheno_name: Option<String>,
    /// The kind of trait. `None` infers it from the values.
    pub kind: Option<Trait>,
    /// Phenotype values that count as missing, in addition to -9.
    pub missing_codes: Vec<f64>,
    /// The table of covariates.
    pub covar: Option<TableInput>,
    /// The covariates' columns, in `covar` or else in `pheno`. If empty, all columns of `covar` are used.
    pub covar_names: Vec<String>,
    /// The covariates whose numbers are codes for categories.
    pub categorical: Vec<String>,
    /// The column, in `covar` or `pheno`, that assigns the samples to groups.
    pub by: Option<String>,
}

/// The samples that have a phenotype and every covariate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Study {
    /// The phenotype's name.
    pub name: String,
    /// The index of each sample in the cohort, in ascending order.
    pub cohort_indices: Vec<u32>,
    /// The phenotype of each sample.
    pub phenotype: Phenotype,
    /// A row per sample and a column per covariate, without an intercept. [`Study::read`] gives it full rank, which
    /// a subset of the samples may lack.
    pub covariates: DenseMatrix,
    /// The name of each column of `covariates`, such as `age` or `site=Leeds`.
    pub covariate_names: Vec<String>,
    /// The groups in which metrics are also reported.
    pub groups: Option<Groups>,
}

/// An assignment of a study's samples to groups.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Groups {
    /// The name of the column that defines the groups.
    pub name: String,
    /// The name of each group.
    pub levels: Vec<String>,
    /// For each of the study's samples, the index of its group in `levels`, if it has one.
    pub sample_levels: Vec<Option<u8>>,
}

/// The samples of one group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupMembers<'a> {
    /// The group's name.
    pub name: &'a str,
    /// The indices of its samples in the study, in ascending order.
    pub sample_indices: Vec<u32>,
}

impl Groups {
    /// Returns the groups that are not empty, in the order of `levels`.
    pub fn list_members(&self) -> Vec<GroupMembers<'_>> {
        let levels = self.levels.iter();
        let mut groups = Vec::from_iter(levels.map(|name| GroupMembers { name, sample_indices: Vec::new() }));
        for (sample_index, &level) in (0..).zip(&self.sample_levels) {
            if let Some(level) = level {
                groups[usize::from(level)].sample_indices.push(sample_index);
            }
        }
        groups.retain(|group| !group.sample_indices.is_empty());
        groups
    }
}

impl Study {
    /// Creates a study without covariates or groups.
    pub fn new(name: impl Into<String>, cohort_indices: Vec<u32>, phenotype: Phenotype) -> Self {
        Self { name: name.into(), cohort_indices, phenotype, ..Self::default() }
    }

    /// Appends a covariate, which has one of `values` per sample.
    ///
    /// # Panics
    /// If `values` differs in length from the earlier covariates.
    pub fn push_covariate(&mut self, name: impl Into<String>, values: &[f64]) {
        self.covariate_names.push(name.into());
        self.covariates.push_column(values);
    }

    /// Iterates over the name and the values of each covariate.
    pub fn iter_covariates(&self) -> impl ExactSizeIterator<Item = (&str, &[f64])> {
        self.covariate_names.iter().map(String::as_str).zip(self.covariates.iter_columns())
    }

    /// Returns the number of samples.
    pub fn sample_count(&self) -> usize {
        self.cohort_indices.len()
    }

    /// Returns the response of a regression: [`Phenotype::values`].
    pub fn y(&self) -> &[f64] {
        self.phenotype.values()
    }

    /// Returns whether the trait has cases and controls.
    pub fn is_binary(&self) -> bool {
        matches!(self.phenotype, Phenotype::Binary(_))
    }

    /// Counts the cases. Returns `None` for a quantitative trait.
    pub fn count_cases(&self) -> Option<usize> {
        self.is_binary().then(|| self.y().iter().filter(|&&y| y > 0.0).count())
    }

    /// Orthonormalizes the intercept and the covariates.
    pub(crate) fn build_basis(&self) -> OrthonormalBasis {
        OrthonormalBasis::from_covariates(&self.covariates, self.sample_count())
    }

    /// Fails if `prevalence` is specified for a quantitative trait, or is not between 0 and 1.
    pub(crate) fn check_prevalence(&self, prevalence: Option<f64>) -> Result<(), Fault> {
        let Some(prevalence) = prevalence else { return Ok(()) };
        self.is_binary().ok_or_else(|| {
            let problem = format!("{} is quantitative, so it has no prevalence", self.name);
            Fault::new(problem, "Omit `prevalence`, or code controls and cases as 0 and 1")
        })?;
        (0.0 < prevalence && prevalence < 1.0).ok_or_else(|| {
            Fault::new(format!("the prevalence is {prevalence}"), "Specify a number above 0 and below 1")
        })
    }

    /// Copies the values of the study's samples from `cohort_values`, which has one per sample of the cohort.
    pub fn select_values(&self, cohort_values: &[f64]) -> Vec<f64> {
        gather_values(cohort_values, &self.cohort_indices)
    }

    /// Returns the study of the samples at `sample_indices`, which are ascending indices into this study.
    pub fn select_samples(&self, sample_indices: &[u32]) -> Self {
        Self {
            name: self.name.clone(),
            cohort_indices: gather_values(&self.cohort_indices, sample_indices),
            phenotype: self.phenotype.select_samples(sample_indices),
            covariates: self.covariates.gather_rows(sample_indices),
            covariate_names: self.covariate_names.clone(),
            groups: self.groups.as_ref().map(|groups| Groups {
                name: groups.name.clone(),
                levels: groups.levels.clone(),
                sample_levels: gather_values(&groups.sample_levels, sample_indices),
            }),
        }
    }
}
