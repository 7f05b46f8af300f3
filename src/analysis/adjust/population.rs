//! Samples with their scores and principal components.

use crate::base::error::quote_text;
use crate::base::sample::Samples;
use crate::io::table::{Components, ScoreTable};
use crate::numeric::linalg::{DenseMatrix, gather_values};
use crate::{Fault, Result};

/// A matrix with a row per sample and a name per column.
#[derive(Clone, Debug, Default)]
pub struct NamedColumns {
    /// The name of each column.
    pub names: Vec<String>,
    /// The values.
    pub values: DenseMatrix,
}

impl NamedColumns {
    /// Iterates over the name and the values of each column.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &[f64])> {
        self.names.iter().zip(self.values.iter_columns())
    }
}

/// Samples that have every score and every principal component.
#[derive(Clone, Debug, Default)]
pub struct Population {
    /// The samples.
    pub samples: Samples,
    /// The scores.
    pub scores: NamedColumns,
    /// The principal components.
    pub components: NamedColumns,
}

impl Population {
    /// Joins the tables by sample ID, and excludes the samples that lack a component.
    pub fn join_tables(table: &ScoreTable, components: &Components) -> Result<Self> {
        let (indices, columns) = components.select_samples(&table.samples)?;
        let scores = NamedColumns {
            names: table.scores.iter().map(|(name, _)| name.clone()).collect(),
            values: table.scores.iter().map(|(_, values)| gather_values(values, &indices)).collect(),
        };
        let components =
            NamedColumns { names: components.names.clone(), values: columns.into_iter().collect() };
        Ok(Self { samples: gather_samples(&table.samples, &indices), scores, components })
    }

    /// Returns the samples that are also in `selected`.
    pub fn filter_samples(&self, selected: &Samples) -> Result<Self, Fault> {
        let matches = (0..).zip(self.samples.find_indices_in(selected)?);
        let indices = Vec::from_iter(matches.filter_map(|(index, other)| other.and(Some(index))));
        let [scores, components] = [&self.scores, &self.components].map(|columns| NamedColumns {
            names: columns.names.clone(),
            values: columns.values.gather_rows(&indices),
        });
        Ok(Self { samples: gather_samples(&self.samples, &indices), scores, components })
    }

    /// Fails unless each named column has a finite value for each sample. `role` names the population in messages.
    pub(super) fn validate_columns(&self, role: &str) -> Result<(), Fault> {
        let to_fault =
            |problem| Fault::new(problem, "Specify a name and a finite value per sample for each column");
        for columns in [&self.scores, &self.components] {
            let [name_count, column_count] = [columns.names.len(), columns.values.column_count()];
            if name_count != column_count {
                return Err(to_fault(format!("{role} has {name_count} names for {column_count} columns")));
            }
            for (name, values) in columns.iter() {
                if values.len() != self.samples.len() {
                    let counts = format!("{} values for {} samples", values.len(), self.samples.len());
                    return Err(to_fault(format!("{role} column {name} has {counts}")));
                }
                if let Some(row) = values.iter().position(|value| !value.is_finite()) {
                    let iid = quote_text(self.samples.get(row).iid);
                    return Err(to_fault(format!(
                        "{role} column {name} is {} for sample {iid}",
                        values[row]
                    )));
                }
            }
        }
        Ok(())
    }
}

fn gather_samples(samples: &Samples, indices: &[u32]) -> Samples {
    indices.iter().map(|&index| samples.get(index as usize)).collect()
}
