//! Reads one row from a record's sample fields, in text and BCF alike.

use super::format_fields::{CountedAllele, FormatFields};
use super::header::VcfHeader;
use crate::Fault;
use crate::base::parallel::BufferPool;
use crate::base::simd_level::SimdLevel;
use crate::base::variant::alleles::is_placeholder;
use crate::base::variant::{Chrom, Variant};
use crate::io::genotype::format::ploidy::AlleleCountTables;
use crate::io::genotype::{CallFilter, Field, VariantRequest};
use crate::numeric::kernel::OwnedRow;

/// Memory that a thread reuses between records.
#[derive(Default)]
pub struct Scratch {
    /// The offsets of the tabs before the samples of a text record.
    pub tabs: Vec<u32>,
    pub numbers: Vec<f64>,
    pub tables: AlleleCountTables,
    pub row: OwnedRow,
    /// The haploid samples of `row`.
    pub haploid: Vec<u32>,
    /// The number of calls in `row` that DP or GQ made missing.
    pub rejected_count: u64,
}

/// One record's FILTER, INFO and sample fields.
pub trait RecordFields {
    /// Identifies a FORMAT field of this record.
    type Key: Copy;

    fn parse_format(&self) -> Result<FormatFields<Self::Key>, Fault>;

    /// Returns INFO/END, or the BCF equivalent.
    fn get_end(&self) -> Option<u32>;

    /// Whether FILTER has a label that satisfies `predicate`.
    fn has_label(&self, predicate: impl Fn(&[u8]) -> bool) -> bool;

    fn get_imputation_quality(&self) -> Option<f32>;

    /// Calls `visit` with the index and value of each sample whose integer field `name` is below `limit`.
    fn for_each_below(&self, name: &[u8], limit: u32, visit: impl FnMut(usize, u32)) -> Result<(), Fault>;

    /// Calls `visit` with each sample that has no allele, depth or quality in the record.
    fn for_each_absent(&self, visit: impl FnMut(usize)) -> Result<(), Fault>;

    /// Writes `allele.key`, a GT, to `scratch.row` as hard calls. Returns false if they need a row of dosages.
    fn read_calls(&self, allele: &CountedAllele<Self::Key>, scratch: &mut Scratch) -> Result<bool, Fault>;

    /// Writes `allele.field` to `scratch.row` as dosages. A sample without that field gets its hard call.
    fn read_dosages(&self, allele: &CountedAllele<Self::Key>, scratch: &mut Scratch) -> Result<(), Fault>;
}

/// The settings that all threads parse one block with.
pub struct RecordParser<'a> {
    pub header: &'a VcfHeader,
    pub level: SimdLevel,
    pub sample_count: usize,
    pub request: VariantRequest<'a>,
    field: Option<Field>,
    /// Whether absent samples are homozygous reference, as in a merge of variants-only files.
    pub fills_absent: bool,
    /// Whether records labeled RefCall are treated as having failed FILTER.
    pub skips_reference_calls: bool,
    pub scratch_pool: BufferPool<Scratch>,
}

impl<'a> RecordParser<'a> {
    pub fn new(
        header: &'a VcfHeader,
        field: Option<Field>,
        request: VariantRequest<'a>,
        level: SimdLevel,
    ) -> Self {
        Self {
            header,
            level,
            sample_count: header.samples.len(),
            request,
            // PLINK 2 writes DS beside HDS, and only DS is complete in its BCF files.
            field: if field == Some(Field::Hds) && header.is_from_plink2 { Some(Field::Ds) } else { field },
            fills_absent: false,
            skips_reference_calls: false,
            scratch_pool: BufferPool::default(),
        }
    }

    /// Reads the row of `variant` into `scratch`, with the calls below `min_dp` or `min_gq` set to missing.
    /// Returns its field, or `None` if the record has no genotypes.
    #[inline]
    pub fn read_row(
        &self,
        variant: Variant<'_>,
        allele_count: usize,
        fields: &impl RecordFields,
        scratch: &mut Scratch,
    ) -> Result<Option<Field>, Fault> {
        let format = fields.parse_format()?;
        let choose_field = |requested| format.choose_field(requested, allele_count, self.header.is_gp_phred);
        let requested = if is_placeholder(variant.alternate) { Some(Field::Gt) } else { self.field };
        let Some((field, key)) = choose_field(requested) else { return Ok(None) };
        let default_ploidy = match variant.chrom {
            _ if self.field == Some(Field::Ds) || self.header.genome.is_non_human => Some(2),
            Chrom::X if !self.header.genome.is_pseudo_autosomal(variant.pos) => None,
            Chrom::Y | Chrom::MT => Some(1),
            _ => Some(2),
        };
        let allele = CountedAllele {
            index: variant.counted_allele.into(),
            allele_count,
            field,
            key,
            gt: format.get(Field::Gt),
            default_ploidy,
            may_be_haploid: matches!(variant.chrom, Chrom::X | Chrom::Y | Chrom::MT),
            checks_haploid_gp: self.header.is_from_plink2 && allele_count == 2,
        };
        scratch.haploid.clear();
        if field != Field::Gt || !fields.read_calls(&allele, scratch)? {
            scratch.haploid.clear();
            fields.read_dosages(&allele, scratch)?;
            if self.field == Some(Field::Gt) && field != Field::Gt {
                scratch.row.convert_to_hard_calls(self.level);
            } else {
                scratch.row.pack_if_integer(self.level);
            }
        }
        let is_imputed = choose_field(None).is_some_and(|(best, _)| best != Field::Gt);
        // By default, an imputed genotype needs no reads.
        let CallFilter { min_dp, min_gq, .. } = self.request.options.filter;
        scratch.rejected_count = 0;
        if let min_dp @ 1.. = min_dp.unwrap_or(u32::from(!is_imputed)) {
            fields.for_each_below(b"DP", min_dp, |sample, _| scratch.reject_call(sample))?;
            // A reference block also states its minimum depth.
            fields.for_each_below(b"MIN_DP", min_dp, |sample, _| scratch.reject_call(sample))?;
        }
        if let Some(min_gq) = min_gq {
            fields.for_each_below(b"GQ", min_gq, |sample, _| scratch.reject_call(sample))?;
        }
        Ok(Some(field))
    }
}

impl Scratch {
    #[inline]
    fn reject_call(&mut self, sample: usize) {
        if !self.row.is_missing(sample) {
            self.row.set_allele_count(sample, None);
            self.rejected_count += 1;
        }
    }

    /// Sets the call of `sample` to `dosage` with `ploidy`, unless that is 0.
    #[inline]
    pub fn fill_call(&mut self, sample: usize, dosage: u8, ploidy: u8) {
        if ploidy > 0 {
            self.row.set_allele_count(sample, Some(dosage));
        }
        if ploidy == 1 {
            self.haploid.push(sample as u32);
        }
    }
}
