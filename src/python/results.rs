//! The outputs of a command, as a Python object.

use pyo3::exceptions::{PyAttributeError, PyKeyError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBytes, PyDict, PyIterator};
use rayon::ThreadPool;

use super::tables_out::build_data_frame;
use crate::command::run::build_thread_pool;
use crate::io::writer::{MemoryTable, OutputContent, RetainedOutput};

/// A command's outputs. Each `PREFIX.NAME.tsv` is a pandas data frame, as `results.NAME` or
/// `results["NAME"]`.
#[pyclass(frozen, mapping, module = "genoscore")]
pub struct Results {
    outputs: Vec<RetainedOutput>,
    /// The data frame of each of `outputs`, built on first access.
    frames: Vec<PyOnceLock<Py<PyAny>>>,
    /// The messages that the command would have printed.
    #[pyo3(get)]
    notes: Vec<String>,
    thread_count: usize,
}

/// The name and content of `output`, if it is exposed as a data frame.
fn get_table(output: &RetainedOutput) -> Option<(&str, &MemoryTable<'static>)> {
    let OutputContent::Table(table) = &output.content else { return None };
    Some((output.suffix.strip_suffix(".tsv")?, table))
}

impl Results {
    /// Frames and files are built from `outputs` on `thread_count` threads, or on all cores for 0.
    pub fn new(outputs: Vec<RetainedOutput>, notes: Vec<String>, thread_count: usize) -> Self {
        let frames = outputs.iter().map(|_| PyOnceLock::new()).collect();
        Self { outputs, frames, notes, thread_count }
    }

    fn build_pool(&self) -> crate::Result<ThreadPool> {
        build_thread_pool(self.thread_count)
    }

    fn get_data_frame(&self, py: Python<'_>, name: &str) -> PyResult<Option<Py<PyAny>>> {
        for (output, frame) in self.outputs.iter().zip(&self.frames) {
            if let Some((table_name, table)) = get_table(output)
                && table_name == name
            {
                let build = || build_data_frame(py, table, &self.build_pool()?).map(Bound::unbind);
                return Ok(Some(frame.get_or_try_init(py, build)?.clone_ref(py)));
            }
        }
        Ok(None)
    }

    fn describe_missing_table(&self, name: &str) -> String {
        format!("there is no table '{name}'; the tables are {}", self.keys().join(", "))
    }
}

#[pymethods]
impl Results {
    /// The names of the tables.
    fn keys(&self) -> Vec<&str> {
        self.outputs.iter().filter_map(get_table).map(|(name, _)| name).collect()
    }

    /// The bytes of every output file by its suffix, such as `html`. Tables are formatted on each access.
    #[getter]
    fn files<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let pool = self.build_pool()?;
        let files = PyDict::new(py);
        for output in &self.outputs {
            let bytes = py.detach(|| pool.install(|| output.content.to_bytes()))?;
            files.set_item(&output.suffix, PyBytes::new(py, &bytes))?;
        }
        Ok(files)
    }

    /// The content of `run.json`.
    #[getter]
    fn run<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let record = self.outputs.iter().find(|output| output.suffix == "run.json");
        let bytes = record.map(|output| output.content.to_bytes()).transpose()?;
        py.import("json")?.call_method1("loads", (PyBytes::new(py, bytes.as_deref().unwrap_or(b"{}")),))
    }

    fn __getitem__(&self, py: Python<'_>, name: &str) -> PyResult<Py<PyAny>> {
        self.get_data_frame(py, name)?.ok_or_else(|| PyKeyError::new_err(self.describe_missing_table(name)))
    }

    fn __getattr__(&self, py: Python<'_>, name: &str) -> PyResult<Py<PyAny>> {
        self.get_data_frame(py, name)?
            .ok_or_else(|| PyAttributeError::new_err(self.describe_missing_table(name)))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.keys().into_pyobject(py)?.try_iter()
    }

    fn __contains__(&self, name: &str) -> bool {
        self.keys().contains(&name)
    }

    fn __repr__(&self) -> String {
        format!("<Results with the tables {}>", self.keys().join(", "))
    }
}
