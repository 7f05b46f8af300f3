//! Copies data frames and arrays into columns, which the library reads like a file.

use numpy::{PyArrayDescrMethods, PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyMapping, PyString};

use crate::base::sample::Samples;
use crate::base::string_table::StringTable;
use crate::base::variant::{Chrom, Variants};
use crate::io::table::{ColumnValues, TableColumns, TableInput};

/// Whether `object` has named columns, like a pandas or Polars frame, a dictionary or a record array.
pub fn is_frame(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(get_column_names(object)?.is_some())
}

pub fn is_array(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(object.hasattr("__array__")? && object.len().is_ok() && !object.is_instance_of::<PyString>())
}

/// Whether `object` is a pandas object with a named index level, which then counts as a column.
pub fn has_named_index(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(object.hasattr("reset_index")? && get_index_names(object)?.iter().any(|name| !name.is_none()))
}

fn get_index_names<'py>(object: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
    object.getattr("index")?.getattr("names")?.extract()
}

fn get_column_names<'py>(object: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    Ok(match object.cast::<PyUntypedArray>() {
        Ok(array) => Some(array.dtype().getattr("names")?).filter(|names| !names.is_none()),
        Err(_) if object.cast::<PyMapping>().is_ok() => Some(object.clone()),
        Err(_) if object.hasattr("dtype")? => None,
        Err(_) if object.hasattr("column_names")? => object.getattr_opt("column_names")?,
        Err(_) => object.getattr_opt("columns")?,
    })
}

pub fn convert_to_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    // `asarray` would drop the mask of a masked array.
    let array = if object.hasattr("filled")? && object.hasattr("mask")? {
        object.call_method1("astype", ("float64",))?.call_method1("filled", (f64::NAN,))?
    } else {
        object.py().import("numpy")?.call_method1("asarray", (object,))?
    };
    Ok(array.cast_into()?)
}

fn copy_numbers<T: numpy::Element + Copy>(array: &Bound<'_, PyUntypedArray>) -> PyResult<Vec<T>> {
    let py = array.py();
    let array = py.import("numpy")?.call_method1("require", (array, numpy::dtype::<T>(py), "CA"))?;
    Ok(array.extract::<PyReadonlyArray1<'_, T>>()?.as_slice()?.to_vec())
}

pub fn convert_column(object: &Bound<'_, PyAny>) -> PyResult<ColumnValues> {
    let array = convert_to_array(object)?;
    if array.ndim() != 1 {
        return Err(PyValueError::new_err("a column must have one dimension and a unique name"));
    }
    match (array.dtype().kind(), array.dtype().itemsize()) {
        (b'f', _) => return copy_numbers(&array).map(ColumnValues::Floats),
        (b'i' | b'b', _) | (b'u', ..8) => return copy_numbers(&array).map(ColumnValues::Integers),
        _ => {}
    }
    let is_missing = object.py().import("pandas")?.getattr("isna")?;
    let mut texts = StringTable::default();
    for item in array.call_method0("tolist")?.try_iter()? {
        let item = item?;
        if let Ok(text) = item.cast::<PyString>() {
            texts.push(text.to_str()?.as_bytes());
        } else if let Ok(bytes) = item.cast::<PyBytes>() {
            texts.push(bytes.as_bytes());
        } else if let Ok(flag) = item.cast::<PyBool>() {
            texts.push(if flag.is_true() { b"1" } else { b"0" });
        } else if is_missing.call1((&item,))?.is_truthy()? {
            texts.push(b"");
        } else {
            texts.push(item.str()?.to_str()?.as_bytes());
        }
    }
    Ok(ColumnValues::Texts(texts))
}

/// Columns of equal length.
#[derive(Default)]
pub struct Frame {
    /// Empty for a list of IDs.
    names: Vec<String>,
    columns: Vec<ColumnValues>,
}

impl Frame {
    pub fn from_frame(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut object = object.clone();
        if has_named_index(&object)? {
            let names = get_column_names(&object)?;
            let is_column = |name| names.as_ref().is_some_and(|names| names.contains(name).unwrap_or(false));
            if !get_index_names(&object)?.iter().all(is_column) {
                object = object.call_method0("reset_index")?;
            }
        }
        let mut frame = Self::default();
        let Some(names) = get_column_names(&object)? else { return Ok(frame) };
        for name in names.try_iter()? {
            let name = name?;
            frame.columns.push(convert_column(&object.get_item(&name)?)?);
            // A header of numbers would be read as a data row.
            frame.names.push(if name.is_instance_of::<PyString>() {
                name.to_string()
            } else {
                format!("column_{name}")
            });
        }
        let is_rectangular = frame.columns.iter().all(|column| column.len() == frame.row_count());
        is_rectangular.then_some(frame).ok_or_else(|| PyValueError::new_err("the columns differ in length"))
    }

    pub fn from_ids(array: &Bound<'_, PyAny>) -> PyResult<Self> {
        if convert_to_array(array)?.dtype().kind() == b'b' {
            return Err(PyValueError::new_err("a list of IDs cannot be a mask; pass ids[mask]"));
        }
        Ok(Self { names: Vec::new(), columns: vec![convert_column(array)?] })
    }

    /// A vector becomes the column `name`, and a matrix `name_0`, `name_1` and so on. For `pcs` they are `PC1`, `PC2`.
    pub fn from_array(name: &str, object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let array = convert_to_array(object)?;
        let columns = match array.ndim() {
            1 => vec![convert_column(&array)?],
            _ => array
                .getattr("T")?
                .try_iter()?
                .map(|column| convert_column(&column?))
                .collect::<PyResult<_>>()?,
        };
        let format_name = |index: usize| match name {
            "pcs" => format!("PC{}", index + 1),
            _ if array.ndim() == 1 => name.to_owned(),
            _ => format!("{name}_{index}"),
        };
        Ok(Self { names: (0..columns.len()).map(format_name).collect(), columns })
    }

    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, ColumnValues::len)
    }

    /// Returns the column of the first of `names` that exists, ignoring case and a leading `#`.
    pub fn find_column(&self, names: &[&str]) -> Option<&ColumnValues> {
        let find_index = |name| {
            self.names.iter().position(|other| other.trim_start_matches('#').eq_ignore_ascii_case(name))
        };
        names.iter().copied().find_map(find_index).map(|index| &self.columns[index])
    }

    fn prepend_columns<const N: usize>(mut self, names: [&str; N], columns: [ColumnValues; N]) -> Self {
        self.names.splice(..0, names.map(String::from));
        self.columns.splice(..0, columns);
        self
    }

    /// Assigns the rows to `samples`, in order.
    pub fn with_samples(self, samples: &Samples) -> Self {
        let fids = ColumnValues::from_texts(samples.iter().map(|sample| sample.fid_or_iid()));
        self.prepend_columns(
            ["FID", "IID"],
            [fids, ColumnValues::from_texts(samples.iter().map(|sample| sample.iid))],
        )
    }

    /// Assigns the rows to the ALT alleles of `variants`, in order.
    pub fn with_variants(mut self, variants: &Variants) -> Self {
        if variants.iter().any(|variant| variant.chrom != Chrom::UNKNOWN) {
            let chroms =
                ColumnValues::from_texts(variants.iter().map(|variant| variants.format_chrom(variant.chrom)));
            let positions =
                ColumnValues::Integers(variants.iter().map(|variant| variant.pos.into()).collect());
            self = self.prepend_columns(["chr_name", "chr_position"], [chroms, positions]);
        }
        let columns = [
            ColumnValues::from_texts(variants.iter().map(|variant| variant.id)),
            ColumnValues::from_texts(variants.iter().map(|variant| variant.alternate)),
            ColumnValues::from_texts(variants.iter().map(|variant| variant.reference)),
        ];
        self.prepend_columns(["rsID", "effect_allele", "other_allele"], columns)
    }

    /// Messages call the table `NAME.tsv`.
    pub fn into_input(self, name: &str) -> crate::Result<TableInput> {
        Ok(TableColumns::new(name, self.names, self.columns)?.into())
    }
}
