//! Groups of columns that several tables share.

use crate::base::sample::{Sample, Samples};
use crate::base::variant::Variant;
use crate::io::writer::{RowBuffer, Schema};
use crate::numeric::stats::Estimate;

/// A schema that starts with the columns of [`RowBuffer::push_sample`].
pub fn create_sample_schema() -> Schema {
    Schema::default().text("FID IID")
}

/// The ID columns of a file for PLINK 2, which matches a sample without an FID only in a file without FIDs.
#[derive(Clone, Copy)]
pub struct PlinkIdColumns {
    has_fid: bool,
}

impl PlinkIdColumns {
    pub fn new(samples: &Samples) -> Self {
        Self { has_fid: samples.iter().any(|sample| !sample.fid.is_empty()) }
    }

    pub fn create_schema(self) -> Schema {
        Schema::default().text(if self.has_fid { "#FID IID" } else { "#IID" })
    }

    pub fn push(self, row: &mut RowBuffer, sample: Sample<'_>) {
        row.push_all(self.has_fid.then(|| sample.fid_or_iid())).push(sample.iid);
    }
}

/// The variant's ID, or `.` if it has none.
pub fn get_id_or_dot<'a>(variant: &Variant<'a>) -> &'a [u8] {
    if variant.id.is_empty() { b"." } else { variant.id }
}

impl RowBuffer {
    /// Pushes `FID` and `IID`.
    #[inline]
    pub(super) fn push_sample(&mut self, sample: Sample<'_>) -> &mut Self {
        self.push(sample.fid_or_iid()).push(sample.iid)
    }

    /// Pushes a lower and an upper confidence limit.
    pub(super) fn push_interval(&mut self, interval: Option<[f64; 2]>) -> &mut Self {
        self.push_all(interval.unwrap_or([f64::NAN; 2]))
    }

    /// Pushes a value and its two confidence limits.
    pub(super) fn push_estimate(&mut self, estimate: Option<Estimate>) -> &mut Self {
        self.push(estimate.map(|estimate| estimate.value));
        self.push_interval(estimate.and_then(|estimate| estimate.interval))
    }
}
