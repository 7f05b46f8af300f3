//! The schema and rows of each table that a command writes.

pub mod adjusted;
pub mod association;
pub mod clumps;
mod columns;
pub mod compare;
pub mod evaluation;
pub mod forecast;
pub mod grid;
pub mod qc;
pub mod scores;
pub(crate) mod simulation;
pub mod sscore;
pub mod weights;

pub use crate::io::writer::{
    ColumnType, DecimalColumn, FloatFormat, MemoryTable, OutputContent, OutputFile, Outputs, RetainedOutput,
    RowBuffer, Schema, TableSink, ToValue, Value,
};
