//! Genotypes from a NumPy matrix.

use bstr::ByteSlice;
use numpy::{PyArrayDescrMethods, PyReadonlyArray2, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::tables_in::{Frame, convert_column, convert_to_array, is_frame};
use crate::Context;
use crate::base::sample::{Sample, Samples, Sex};
use crate::base::variant::{Variants, parse_position};
use crate::command::run::build_thread_pool;
use crate::io::genotype::{Matrix, Order, Supplied};
use crate::io::table::ColumnValues;
use crate::io::writer::TsvField;
use crate::numeric::kernel::codec::import::DosageValue;

/// A packed copy of a matrix of samples x variants, which holds ALT allele dosages.
///
/// NaN and negative integers are missing. `samples` is a list of IDs, or a data frame with IID and optionally FID
/// and SEX. `variants` is a data frame with REF, ALT, and ID or CHROM and POS. Without them, IDs count from 0.
#[pyclass(frozen, module = "genoscore")]
pub struct Genotypes(pub Supplied);

#[pymethods]
impl Genotypes {
    #[new]
    #[pyo3(signature = (matrix, samples = None, variants = None, *, threads = None))]
    pub fn new(
        matrix: &Bound<'_, PyAny>,
        samples: Option<&Bound<'_, PyAny>>,
        variants: Option<&Bound<'_, PyAny>>,
        threads: Option<u16>,
    ) -> PyResult<Self> {
        let array = convert_to_array(matrix)?;
        let &[row_count, column_count] = array.shape() else {
            return Err(PyTypeError::new_err("genotypes must be a path, or a matrix of samples x variants"));
        };
        let samples = samples.map_or_else(|| Ok(create_numbered_samples(row_count)), read_samples)?;
        let variants = variants.map_or_else(|| Ok(create_numbered_variants(column_count)), read_variants)?;
        if (samples.len(), variants.len()) != (row_count, column_count) {
            return Err(PyValueError::new_err(format!(
                "the matrix is {row_count} x {column_count}, but there are {} samples and {} variants",
                samples.len(),
                variants.len()
            )));
        }
        let pack = match (array.dtype().kind(), array.dtype().itemsize()) {
            (b'u' | b'b', 1) => pack_matrix::<u8>,
            (b'i', 1) => pack_matrix::<i8>,
            (b'i', 2) => pack_matrix::<i16>,
            (b'i', 4) => pack_matrix::<i32>,
            (b'i', _) => pack_matrix::<i64>,
            (b'f', ..=4) => pack_matrix::<f32>,
            _ => pack_matrix::<f64>,
        };
        Ok(Self(Supplied::held(samples, pack(&array, variants, threads)?)))
    }

    /// The numbers of samples and of variants.
    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.samples().len(), self.0.matrix().map_or(0, |matrix| matrix.variants().len()))
    }

    fn __repr__(&self) -> String {
        let (sample_count, variant_count) = self.shape();
        format!("<Genotypes of {sample_count} samples x {variant_count} variants>")
    }
}

fn pack_matrix<T: DosageValue + numpy::Element>(
    array: &Bound<'_, PyUntypedArray>,
    variants: Variants,
    thread_count: Option<u16>,
) -> PyResult<Matrix> {
    let py = array.py();
    let (order, layout) =
        if array.is_fortran_contiguous() { (Order::ByVariant, "FA") } else { (Order::BySample, "CA") };
    let array = py.import("numpy")?.call_method1("require", (array, numpy::dtype::<T>(py), layout))?;
    let array = array.extract::<PyReadonlyArray2<'_, T>>()?;
    let dosages = array.as_slice()?;
    let pool = build_thread_pool(thread_count.unwrap_or(0).into())?;
    Ok(py.detach(|| pool.install(|| Matrix::new(variants, dosages, order, &Context::default())))?)
}

pub fn create_numbered_samples(count: usize) -> Samples {
    Samples::from_ids((0..count).map(|index| index.to_string()))
}

fn create_numbered_variants(count: usize) -> Variants {
    let mut variants = Variants::default();
    for index in 0..count {
        variants.push_biallelic("", 0, &index.to_string(), "A", "C");
    }
    variants
}

/// Returns a value without quotes. It is empty if the value or the column is missing.
fn format_value(column: Option<&ColumnValues>, row: usize) -> Vec<u8> {
    let mut text = Vec::new();
    match column {
        Some(ColumnValues::Floats(values)) if !values[row].is_nan() => values[row].write(&mut text),
        Some(ColumnValues::Integers(values)) => values[row].write(&mut text),
        Some(ColumnValues::Texts(texts)) => text.extend_from_slice(texts.get(row)),
        _ => {}
    }
    text
}

fn read_samples(object: &Bound<'_, PyAny>) -> PyResult<Samples> {
    if !is_frame(object)? {
        let ids = convert_column(object)?;
        return Ok(Samples::from_ids((0..ids.len()).map(|row| format_value(Some(&ids), row))));
    }
    let frame = Frame::from_frame(object)?;
    let columns @ [_, Some(_), _] = ["FID", "IID", "SEX"].map(|name| frame.find_column(&[name])) else {
        return Err(PyValueError::new_err("`samples` has no column IID"));
    };
    let mut samples = Samples::default();
    for row in 0..frame.row_count() {
        let [fid, iid, sex] = &columns.map(|column| format_value(column, row));
        samples.push(Sample { fid, iid, sex: Sex::parse(sex) });
    }
    Ok(samples)
}

fn read_variants(object: &Bound<'_, PyAny>) -> PyResult<Variants> {
    const COLUMN_NAMES: [&[&str]; 5] = [
        &["CHROM", "CHR", "chromosome"],
        &["POS", "BP", "position"],
        &["ID", "rsID", "SNP"],
        &["REF"],
        &["ALT"],
    ];
    let frame = Frame::from_frame(object)?;
    let columns = COLUMN_NAMES.map(|names| frame.find_column(names));
    let [has_chrom, has_pos, has_id, has_ref, has_alt] = columns.map(|column| column.is_some());
    if !(has_ref && has_alt && has_chrom == has_pos && (has_id || has_pos)) {
        return Err(PyValueError::new_err(
            "`variants` must be a data frame with REF, ALT, and ID or CHROM and POS",
        ));
    }
    let mut variants = Variants::default();
    for row in 0..frame.row_count() {
        let texts = columns.map(|column| format_value(column, row));
        let [chrom, pos, id, reference, alternate] = texts.each_ref().map(|text| text.to_str_lossy());
        let pos = if has_pos { parse_position(pos.as_bytes()) } else { Some(0) };
        let pos =
            pos.ok_or_else(|| PyValueError::new_err(format!("row {row} of `variants` has no valid POS")))?;
        variants.push_biallelic(&chrom, pos, &id, &reference, &alternate);
    }
    Ok(variants)
}
