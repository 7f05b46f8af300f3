//! Readers and writers of files.

pub(crate) mod container;
pub mod genotype;
pub(crate) mod input;
pub mod liftover;
pub(crate) mod lists;
pub mod partial;
pub mod study;
pub mod table;
pub(crate) mod writer;
