//! The Python module. Each function runs the same request as the command of its name.

mod call;
mod errors;
mod genotypes;
mod keywords;
mod results;
mod tables_in;
mod tables_out;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use results::Results;

use crate::command::requests::*;

/// The allocator of the executable.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Defines `add_commands`, and a function for each command with its required and optional positional parameters.
macro_rules! define_commands {
    ($($(#[doc = $doc:literal])* $name:ident($($required:ident),* $(; $($optional:ident),*)?): $request:ty;)*) => {
        $(
            $(#[doc = $doc])*
            ///
            /// Keywords are the options of the command of this name, with `_` for `-`.
            #[pyfunction]
            #[pyo3(signature = ($($required,)* $($($optional = None,)*)? **options))]
            fn $name<'py>(
                py: Python<'py>,
                $($required: Bound<'py, PyAny>,)*
                $($($optional: Option<Bound<'py, PyAny>>,)*)?
                options: Option<Bound<'py, PyDict>>,
            ) -> PyResult<Results> {
                let options = options.unwrap_or_else(|| PyDict::new(py));
                $(set_required(&options, stringify!($required), $required)?;)*
                $($(options.set_item(stringify!($optional), $optional)?;)*)?
                call::call_command::<$request>(stringify!($name), &options)
            }
        )*

        fn add_commands(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($name, module)?)?;)*
            Ok(())
        }
    };
}

define_commands! {
    /// Computes polygenic scores from weights and genotypes.
    score(geno, weights): ScoreRequest;
    /// Clumps GWAS variants by LD, keeping the most significant of each clump.
    clump(geno, gwas): ClumpRequest;
    /// Selects a p-value threshold by cross-validated clumping and thresholding (C+T).
    grid(geno, gwas; pheno): GridRequest;
    /// Estimates weights from GWAS summary statistics, by empirical Bayes or LDpred2.
    weights(gwas, method): WeightsRequest;
    /// Measures how accurately scores predict a phenotype.
    evaluate(scores, pheno): EvaluateRequest;
    /// Predicts a ROC curve from odds ratios and allele frequencies.
    roc(studies): RocRequest;
    /// Computes quality metrics for each variant and sample.
    qc(geno): QcRequest;
    /// Tests each variant for association with a phenotype.
    gwas(geno; pheno): GwasRequest;
    /// Cross-validates every method on the same folds, and returns the best score.
    compare(geno; gwas, pheno): CompareRequest;
    /// Converts scores to ancestry-adjusted Z-scores and percentiles.
    adjust(scores, pcs): AdjustRequest;
}

fn set_required(options: &Bound<'_, PyDict>, keyword: &str, value: Bound<'_, PyAny>) -> PyResult<()> {
    if value.is_none() {
        return Err(PyTypeError::new_err(format!("`{keyword}` is required")));
    }
    options.set_item(keyword, value)
}

/// The `genoscore` command, which the wheel installs.
#[pyfunction]
fn _main(py: Python<'_>) -> PyResult<u8> {
    let arguments = py.import("sys")?.getattr("argv")?.extract()?;
    // Python's SIGINT handler would run only after the command has returned.
    let signal = py.import("signal")?;
    signal.call_method1("signal", (signal.getattr("SIGINT")?, signal.getattr("SIG_DFL")?))?;
    Ok(py.detach(|| crate::cli::main(arguments)))
}

/// Polygenic scores for biobank cohorts, on files, NumPy arrays and data frames.
#[pymodule]
fn genoscore(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<errors::Error>())?;
    module.add_class::<genotypes::Genotypes>()?;
    module.add_class::<Results>()?;
    module.add_function(wrap_pyfunction!(_main, module)?)?;
    add_commands(module)
}
