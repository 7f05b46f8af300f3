//! Joins a study's columns, and rejects a study in which no score could be evaluated.

use std::path::Path;

use super::sources::StudySources;
use super::{Groups, Phenotype, Study, StudyFiles};
use crate::base::error::quote_text;
use crate::base::sample::Samples;
use crate::io::table::{Covariate, PhenotypeColumn};
use crate::numeric::stats::check_magnitude;
use crate::{Context, Fault, Result};

impl Study {
    /// Joins `cohort_samples` with the tables of `files`, by sample ID. `fam` is a .fam or .psam file, which supplies
    /// the phenotype if `files.pheno` is `None`. Constant and collinear covariates are dropped, with a note.
    ///
    /// ```
    /// use genoscore::genotype::{Cohort, CohortOptions};
    /// use genoscore::study::{Study, StudyFiles};
    ///
    /// let context = genoscore::Context::default();
    /// let cohort = Cohort::open(&["examples/cohort"], CohortOptions::default(), &context)?;
    /// let pheno = Some("examples/cohort.pheno.tsv".into());
    /// let files = StudyFiles { pheno, pheno_name: Some("CASE".into()), ..StudyFiles::default() };
    /// assert!(Study::read(cohort.samples(), None, &files, &context)?.is_binary());
    /// # Ok::<(), genoscore::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a table is unreadable or malformed, or lacks a named column; if too few samples have the phenotype and
    /// every covariate; or if the phenotype is constant or a linear function of the covariates.
    pub fn read(
        cohort_samples: &Samples,
        fam: Option<&Path>,
        files: &StudyFiles,
        context: &Context<'_>,
    ) -> Result<Self> {
        let mut sources = StudySources::new(cohort_samples, fam, files, context)?;
        let phenotype = sources.read_phenotype()?;
        let covariates = sources.read_covariates(&phenotype.name)?;
        let groups = files.by.as_ref().map(|name| sources.read_groups(name)).transpose()?;
        let in_pheno = |fault: Fault| fault.in_file(sources.pheno.path());

        let has_phenotype = |&index: &u32| phenotype.values[index as usize].is_some();
        let mut indices: Vec<u32> = (0..cohort_samples.len() as u32).filter(has_phenotype).collect();
        if indices.is_empty() {
            let problem = format!("{} is missing for every sample shared with the cohort", phenotype.name);
            return Err(in_pheno(Fault::new(problem, "Check the column and the sample IDs")));
        }
        for Covariate { name, values, .. } in &covariates {
            indices.retain(|&index| values[index as usize].is_some());
            if indices.is_empty() {
                let problem = format!("all remaining samples lack the covariate {name}");
                let fault = Fault::new(problem, "Select the covariates with `covar_name`");
                return Err(fault.in_file(sources.covar.path()));
            }
        }

        let y = indices.iter().filter_map(|&index| phenotype.values[index as usize]).collect();
        let groups = groups.map(|Covariate { name, values, levels }| Groups {
            name,
            levels: levels.unwrap_or_default(),
            sample_levels: indices.iter().map(|&index| Some(values[index as usize]? as u8)).collect(),
        });
        let y = Phenotype::new(y, phenotype.coding.is_some());
        let mut study = Self { groups, ..Self::new(&phenotype.name, indices, y) };
        study.report_sample_counts(&phenotype, context);
        study.check_phenotype(&phenotype).map_err(in_pheno)?;
        study.add_covariates(&covariates, context)?;
        Ok(study)
    }

    fn report_sample_counts(&self, phenotype: &PhenotypeColumn, context: &Context<'_>) {
        let note = |message: String| context.observer.note(&message);
        let name = &self.name;
        let count = self.sample_count();
        if let Some((cases, coding)) = self.count_cases().zip(phenotype.coding) {
            let classes = format!("{cases} cases and {} controls", count - cases);
            note(format!("Phenotype {name} ({coding}): {count} samples, {classes}."));
        } else {
            note(format!("Phenotype {name} (quantitative): {count} samples."));
        }
        let phenotyped_count = phenotype.values.iter().flatten().count();
        let mut exclusions = Vec::new();
        for (count, reason) in [
            (phenotype.absent_count, "not in the phenotype file"),
            (phenotype.values.len() - phenotype.absent_count - phenotyped_count, "with a missing phenotype"),
            (phenotyped_count - count, "with a missing covariate"),
        ] {
            if count > 0 {
                exclusions.push(format!("{count} {reason}"));
            }
        }
        if !exclusions.is_empty() {
            note(format!("  Samples excluded: {}.", exclusions.join(", ")));
        }
        if let Some(groups) = &self.groups {
            let ungrouped_count = groups.sample_levels.iter().filter(|level| level.is_none()).count();
            let group_count = groups.list_members().len();
            note(format!("Groups by {}: {group_count}, and {ungrouped_count} samples in none.", groups.name));
        }
    }

    /// Fails if the phenotype is constant, or too large or small to compute with.
    fn check_phenotype(&self, phenotype: &PhenotypeColumn) -> Result<(), Fault> {
        let name = &self.name;
        let count = self.sample_count();
        let first = self.y()[0];
        if self.y().iter().any(|&y| y != first) {
            return check_magnitude(name, self.y().iter().copied()).map_err(|(_, fault)| fault);
        }
        let class = if first > 0.0 { "controls" } else { "cases" };
        let problem = match phenotype.coding {
            Some(coding) => {
                format!("{name} ({coding}) is constant: there are no {class} among the {count} samples")
            }
            None => format!("{name} is constant: it is {first} for all {count} samples"),
        };
        Err(Fault::new(problem, "Check the column, its coding and the selection of samples"))
    }

    /// Encodes categories as indicators, and appends each column that is not collinear with the earlier ones.
    fn add_covariates(&mut self, covariates: &[Covariate], context: &Context<'_>) -> Result<(), Fault> {
        let mut basis = self.build_basis();
        let mut descriptions = Vec::new();
        let mut dropped = Vec::new();
        for Covariate { name, values, levels } in covariates {
            let values = Vec::from_iter(self.cohort_indices.iter().filter_map(|&i| values[i as usize]));
            let (description, columns) = match levels {
                None => (name.clone(), vec![(name.clone(), values)]),
                Some(levels) => {
                    let columns = encode_categories(name, levels, &values, context);
                    (format!("{name} ({} categories)", columns.len() + 1), columns)
                }
            };
            if columns.is_empty() {
                dropped.push(name.clone());
            }
            let previous_count = self.covariate_names.len();
            for (name, column) in columns {
                if basis.push(&column) {
                    self.push_covariate(name, &column);
                } else {
                    dropped.push(name);
                }
            }
            if self.covariate_names.len() > previous_count {
                descriptions.push(description);
            }
        }
        if !descriptions.is_empty() {
            context.observer.note(&format!("Covariates: {}.", descriptions.join(", ")));
        }
        if !dropped.is_empty() {
            let reason = "constant or collinear with earlier covariates";
            context.observer.note(&format!("  Dropped as {reason}: {}.", dropped.join(", ")));
        }

        let sample_count = self.sample_count();
        let column_count = self.covariate_names.len();
        if sample_count < column_count + 3 {
            let problem = format!("{sample_count} samples are too few for {column_count} covariates");
            return Err(Fault::new(problem, "Add samples, or use fewer covariates"));
        }
        if column_count > 0 && !basis.push(self.y()) {
            let problem = format!("the covariates determine {} exactly", self.name);
            return Err(Fault::new(problem, "Exclude the phenotype and its copies with `covar_name`"));
        }
        Ok(())
    }
}

/// Returns a named 0/1 column for each level that occurs, except the first. `values` are indices into `levels`.
/// Warns of levels with a single sample, which are often misspellings.
fn encode_categories(
    name: &str,
    levels: &[String],
    values: &[f64],
    context: &Context<'_>,
) -> Vec<(String, Vec<f64>)> {
    let mut counts = vec![0; levels.len()];
    for &level in values {
        counts[level as usize] += 1;
    }
    let singletons = (0..levels.len()).filter(|&level| counts[level] == 1);
    let names = Vec::from_iter(singletons.map(|level| quote_text(levels[level].as_bytes()))).join(", ");
    if !names.is_empty() {
        let message = format!("Categories of {name} with a single sample: {names}. Check their spelling.");
        context.observer.warn(&message);
    }
    let encode_level = |level: usize| {
        let indicator = values.iter().map(|&value| f64::from(value == level as f64));
        (format!("{name}={}", levels[level]), indicator.collect())
    };
    (0..levels.len()).filter(|&level| counts[level] > 0).skip(1).map(encode_level).collect()
}
