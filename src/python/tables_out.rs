//! Converts a typed output table to a pandas data frame.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyString};
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::io::writer::{ColumnType, ColumnValues, MemoryTable, Value};

/// A column that is ready for NumPy.
enum ColumnArray<'a> {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    /// Becomes Python objects, for which the GIL is needed.
    Texts(&'a ColumnValues<'a>),
}

impl<'a> ColumnArray<'a> {
    /// Floats are rounded as in the TSV file. As in pandas, integers with a missing value become floats.
    fn new(column_type: ColumnType, values: &'a ColumnValues<'a>) -> Self {
        match (column_type, values) {
            (ColumnType::Float(format), ColumnValues::Float(floats)) => {
                Self::Floats(format.round_values(floats))
            }
            (_, ColumnValues::Integer(integers)) if integers.contains(&None) => Self::Floats(
                integers.iter().map(|cell| cell.map_or(f64::NAN, |integer| integer as f64)).collect(),
            ),
            (_, ColumnValues::Integer(integers)) => {
                Self::Integers(integers.iter().flatten().map(|&integer| integer as i64).collect())
            }
            _ => Self::Texts(values),
        }
    }
}

/// Builds the frame of `table`. Numeric columns are converted on `pool`, without the GIL.
pub fn build_data_frame<'py>(
    py: Python<'py>,
    table: &MemoryTable<'_>,
    pool: &ThreadPool,
) -> PyResult<Bound<'py, PyAny>> {
    let columns = table.schema.columns.par_iter().zip(&table.columns);
    let arrays = columns.map(|(column, values)| ColumnArray::new(column.column_type, values));
    let arrays: Vec<_> = py.detach(|| pool.install(|| arrays.collect()));
    // Keyed by index, because two columns may have the same name.
    let data = PyDict::new(py);
    for (column_index, array) in arrays.into_iter().enumerate() {
        let array = match array {
            ColumnArray::Integers(integers) => PyArray1::from_vec(py, integers).into_any(),
            ColumnArray::Floats(floats) => PyArray1::from_vec(py, floats).into_any(),
            ColumnArray::Texts(values) => PyArray1::from_vec(py, convert_texts(py, values)).into_any(),
        };
        data.set_item(column_index, array)?;
    }
    let keywords = [("copy", false)].into_py_dict(py)?;
    let frame = py.import("pandas")?.call_method("DataFrame", (data,), Some(&keywords))?;
    frame.setattr("columns", Vec::from_iter(table.schema.columns.iter().map(|column| &column.name)))?;
    Ok(frame)
}

/// A `str` or `None` for each row. A cell that equals the previous one shares its object.
fn convert_texts(py: Python<'_>, values: &ColumnValues<'_>) -> Vec<Py<PyAny>> {
    let mut objects: Vec<Py<PyAny>> = Vec::with_capacity(values.len());
    for row_index in 0..values.len() {
        let object = match (values.get(row_index), objects.last()) {
            (value, Some(previous)) if value == values.get(row_index - 1) => previous.clone_ref(py),
            (Value::Text(text), _) => PyString::new(py, &String::from_utf8_lossy(text)).into_any().unbind(),
            _ => py.None(),
        };
        objects.push(object);
    }
    objects
}
