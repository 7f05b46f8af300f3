//! Atomic output files, and typed tables that are written as TSV, as Parquet or to memory.

mod decimal;
mod file;
mod float_format;
mod memory;
mod outputs;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod schema;
mod sink;
mod tsv;

pub use decimal::DecimalColumn;
pub(crate) use decimal::count_decimal_places;
pub(crate) use file::get_temporary_prefix;
pub use file::{OutputContent, OutputFile, RetainedOutput};
pub use float_format::FloatFormat;
pub use memory::MemoryTable;
pub use outputs::Outputs;
#[cfg(feature = "python")]
pub(crate) use rows::ColumnValues;
#[cfg(feature = "report")]
pub(crate) use rows::render_tsv;
pub use rows::{RowBuffer, ToValue, Value};
pub use schema::{ColumnType, Schema};
pub use sink::TableSink;
pub use tsv::{TsvBuffer, TsvField};
