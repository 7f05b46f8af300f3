//! Genotype input. Every format yields blocks of rows, and a [`Cohort`] joins the files of one study.

mod call_options;
mod chrom_set;
pub(crate) mod cohort;
mod filter;
mod format;
pub(crate) mod quality;
mod request;
mod rows;
mod shard;
mod source;
mod stated_genome;
mod variant_list;

pub use call_options::{CallFilter, Field};
pub use chrom_set::ChromSet;
pub use cohort::{
    Cohort, CohortInput, CohortOptions, ReferenceOptions, SampleJoin, SampleListFile, Supplied,
};
pub use filter::VariantFilter;
pub(crate) use format::BED_HEADER;
pub use format::GenotypeFile;
pub(crate) use request::{INDEX_MARGIN, RequestedSites, VariantRequest};
pub use rows::{Matrix, Order};
pub(crate) use rows::{RowWindows, Spool, StreamSpool, get_streaming_window_bytes};
pub use shard::{Shard, ShardSelection};
pub use variant_list::VariantList;
pub(crate) use variant_list::get_list_id;
// Internal, for the tests and the fuzz targets.
#[doc(hidden)]
pub use {
    request::VariantPredicate,
    rows::{GenotypeRows, RowBuffer, RowWriter, StoredRows},
    source::GenotypeBlock,
    stated_genome::StatedGenome,
};

pub use crate::numeric::kernel::codec::import::DosageValue;
