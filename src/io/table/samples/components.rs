//! Principal components: PLINK's .eigenvec, a projection's .sscore, or any table with columns PC1, PC2 and so on.

use std::path::Path;

use super::{SampleRows, SampleTable};
use crate::base::sample::Samples;
use crate::io::table::reader::TableInput;
use crate::{Context, Fault, Result};

/// Principal components by sample.
pub struct Components {
    /// The name of each component.
    pub names: Vec<String>,
    rows: SampleRows<Option<f64>>,
}

/// Whether `name` is like `PC3`, `pc_3` or `PC3_AVG`.
fn is_component_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let Some(suffix) = name.strip_prefix("pc") else { return false };
    suffix.trim_start_matches(['_', '.']).trim_end_matches("_avg").parse::<u32>().is_ok()
}

impl Components {
    /// Reads the columns `names` or, if that is empty, those named like components. Without a header, the IDs in
    /// `cohort` determine whether the first column is an FID.
    pub fn read(
        input: impl Into<TableInput>,
        names: &[String],
        cohort: &Samples,
        context: &Context<'_>,
    ) -> Result<Self> {
        let table = SampleTable::open(input, "PC", Some(cohort), context)?;
        let mut columns = table.resolve_columns("`pc_cols`", names)?;
        if names.is_empty() {
            columns.clone_from(&table.value_columns);
            columns.retain(|&column| is_component_name(&table.get_name(column)));
        }
        if columns.is_empty() {
            let names = table.format_names(&table.value_columns);
            let remedy = format!("Select the components with `pc_cols` from: {names}");
            return Err(table.file_error("no column is named PC1, PC2 or similar", remedy));
        }
        let names = table.get_names(&columns);
        let rows = table.read_columns(&columns, |row, column| row.get_optional_number(Some(column)))?;
        Ok(Self { names, rows })
    }

    /// The path of the table.
    pub fn path(&self) -> &Path {
        &self.rows.path
    }

    /// Returns the indices of the `samples` that have every component, and a column of their values per component.
    pub fn select_samples(&self, samples: &Samples) -> Result<(Vec<u32>, Vec<Vec<f64>>)> {
        let mut indices = Vec::new();
        let mut columns = vec![Vec::new(); self.names.len()];
        for (index, row) in (0..).zip(self.rows.find_rows(samples)?) {
            let values = self.rows.columns.iter().map(|column| column[row? as usize]);
            if values.clone().all(|value| value.is_some()) {
                indices.push(index);
                for (column, value) in columns.iter_mut().zip(values) {
                    column.extend(value);
                }
            }
        }
        if indices.is_empty() {
            let remedy = "Select the components with `pc_cols`";
            return Err(Fault::new("no scored sample has every component", remedy).in_file(self.path()));
        }
        Ok((indices, columns))
    }
}
