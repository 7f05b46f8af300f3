//! Errors as Python exceptions.

use pyo3::exceptions::{PyOSError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use super::results::Results;
use crate::base::option_name::format_options;
use crate::command::usage::UsageError;

pyo3::create_exception!(
    genoscore,
    Error,
    PyValueError,
    "Invalid input. `kind` names the cause, `path` and `line` locate it, and `results` has any completed outputs."
);

impl From<crate::Error> for PyErr {
    fn from(error: crate::Error) -> Self {
        Python::attach(|py| create_exception(py, &[error], None).unwrap_or_else(|failure| failure))
    }
}

impl From<UsageError> for PyErr {
    fn from(error: UsageError) -> Self {
        let message = format_keywords(&error.to_string());
        match error {
            UsageError::Options(_) => PyTypeError::new_err(message),
            UsageError::Value { .. } => PyValueError::new_err(message),
        }
    }
}

/// Writes each option in `message` as a keyword argument, with quotes around a value that is not a number.
pub fn format_keywords(message: &str) -> String {
    format_options(message, |name, value| {
        value.filter(|value| value.parse::<f64>().is_err()).map(|value| format!("`{name}=\"{value}\"`"))
    })
}

/// Creates one exception for all of a run's failures. A single I/O error becomes an `OSError`.
pub fn create_exception(
    py: Python<'_>,
    failures: &[crate::Error],
    results: Option<Results>,
) -> PyResult<PyErr> {
    if let ([crate::Error::Io { path, source, .. }], None) = (failures, &results)
        && let Some(errno) = source.raw_os_error()
    {
        let reason = py.import("os")?.call_method1("strerror", (errno,))?.unbind();
        return Ok(PyOSError::new_err((errno, reason, path.clone().into_os_string())));
    }
    let lines: Vec<_> = failures.iter().map(|failure| format_keywords(&format!("{failure}."))).collect();
    let (path, line) = match failures.first() {
        Some(crate::Error::Input { path, line, .. }) => (Some(path.as_os_str()), *line),
        _ => (None, None),
    };
    let error = Error::new_err(lines.join("\n"));
    let exception = error.value(py);
    exception.setattr("path", path)?;
    exception.setattr("line", line)?;
    exception
        .setattr("kind", failures.first().and_then(crate::Error::kind).map(|kind| format!("{kind:?}")))?;
    exception.setattr("results", results)?;
    Ok(error)
}
