//! Detects, from its first records, a VCF that omits reference calls.
//!
//! The result depends only on the file: not on the weights, the shard or an index.

use super::chunk_builder::ChunkBuilder;
use super::header::VcfHeader;
use super::parser::RecordParser;
use super::records::{ParsedRecords, RecordChunk};
use super::stream::RecordStream;
use super::{bcf, text};
use crate::base::simd_level::SimdLevel;
use crate::base::variant::Chrom;
use crate::io::genotype::{Field, GenotypeRows, RowBuffer, VariantRequest};
use crate::numeric::kernel::Genotypes;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Fault, FaultKind, Result};

const MAX_PROBED_RECORDS: usize = 1024;
const MAX_PROBED_BYTES: usize = 1 << 24;
/// With more samples, monomorphic sites are too rare to matter.
const MAX_SMALL_COHORT: usize = 49;
/// With at most this many samples, even a list of common variants has many monomorphic sites.
const MAX_TINY_COHORT: usize = 10;
/// Reference calls count as omitted if they are this many times rarer than expected.
const DEFICIT_RATIO: u64 = 10;

/// Counts over the first biallelic records, excluding Y.
#[derive(Default)]
pub struct LeadingCallCounts {
    sample_count: usize,
    record_count: u64,
    /// The numbers of records with no ALT allele, and with exactly one.
    monomorphic_count: u64,
    singleton_count: u64,
    /// The numbers of calls that are homozygous reference, have an ALT allele, and are missing.
    reference_count: u64,
    carrier_count: u64,
    missing_count: u64,
}

impl LeadingCallCounts {
    pub fn from_stream(stream: &mut RecordStream, header: &VcfHeader, level: SimdLevel) -> Result<Self> {
        let sample_count = header.samples.len();
        let mut counts = Self { sample_count, ..Self::default() };
        if header.declares_dosages || header.declares_lengths || sample_count == 0 {
            return Ok(counts);
        }
        let request = VariantRequest::from_predicate(&|_| true);
        let mut parser = RecordParser::new(header, Some(Field::Gt), request, level);
        parser.skips_reference_calls = true;
        let parse_record = if header.is_binary { bcf::parse_record } else { text::parse_record };
        // Each iteration doubles the number of records.
        for count in (0..=MAX_PROBED_RECORDS.ilog2()).map(|exponent| 1 << exponent) {
            let records = stream.peek_records(count, MAX_PROBED_BYTES)?;
            let chunk = ChunkBuilder::build(&parser, None, |builder| -> Result<()> {
                for record in &records[count / 2..] {
                    // An invalid record is reported by the main pass, and only if it is selected.
                    _ = parse_record(record, builder);
                }
                Ok(())
            })?;
            counts.add_chunk(chunk, level);
            // An ordinary large cohort shows enough reference calls in its first record.
            let has_reference_calls = counts.reference_count > counts.missing_count;
            if (sample_count > MAX_SMALL_COHORT && has_reference_calls) || records.len() < count {
                break;
            }
        }
        Ok(counts)
    }

    fn add_chunk(&mut self, chunk: RecordChunk, level: SimdLevel) {
        let counter = GenotypeCounter::new(level, self.sample_count);
        let mut records = ParsedRecords::new(self.sample_count);
        records.append(chunk);
        let mut buffer = RowBuffer::default();
        for (index, variant) in records.variants.iter().enumerate() {
            if variant.counted_allele == 1
                && variant.chrom != Chrom::Y
                && !variant.is_multiallelic()
                && let Ok(Genotypes::Calls(calls)) = records.rows.read_row(index, &mut buffer)
            {
                let counts = counter.count_calls(calls);
                let [hom_ref, het, hom_alt] = counts.by_dosage.map(u64::from);
                self.record_count += 1;
                self.monomorphic_count += u64::from(hom_ref > 0 && het + hom_alt == 0);
                self.singleton_count += u64::from(het == 1 && hom_alt == 0);
                self.reference_count += hom_ref;
                self.carrier_count += het + hom_alt;
                self.missing_count += u64::from(counts.missing_count);
            }
        }
    }

    /// Whether calls are missing where reference calls are expected, as after `bcftools merge`.
    pub fn omits_reference_calls(&self) -> bool {
        self.sample_count > 1
            && self.missing_count.min(self.carrier_count) > DEFICIT_RATIO * self.reference_count
            && DEFICIT_RATIO * self.missing_count >= self.carrier_count
    }

    /// Fails if the file omits reference calls, and has enough records and calls to establish that.
    pub fn check_not_merged(&self) -> Result<(), Fault> {
        let Self { record_count, reference_count, carrier_count, missing_count, .. } = *self;
        if !self.omits_reference_calls() || record_count < 3 || missing_count.min(carrier_count) < 10 {
            return Ok(());
        }
        let problem = format!(
            "its first {record_count} records have {missing_count} missing calls and {reference_count} reference \
             calls, so it was merged from variants-only files and non-carriers appear as missing"
        );
        let remedy = "Pass `absent_is_reference` to count them as reference, or `absent_is_unknown` if they are missing";
        Err(Fault::new(problem, remedy).with_kind(FaultKind::VariantsOnly))
    }

    /// Whether the file has few samples, and omits the records in which none of them has an ALT allele.
    ///
    /// Among sites chosen independently of the samples, those are at least half as many as the singletons.
    /// With uniform frequencies they are one in `2 * sample_count + 1`.
    pub fn is_variants_only(&self) -> bool {
        const MIN_EXPECTED_COUNT: u64 = 6;
        let uniform_count = match self.sample_count {
            ..=MAX_TINY_COHORT => self.record_count / (2 * self.sample_count as u64 + 1),
            _ => 0,
        };
        let expected_count = uniform_count.max(self.singleton_count / 2);
        self.sample_count <= MAX_SMALL_COHORT
            && expected_count >= MIN_EXPECTED_COUNT
            && DEFICIT_RATIO * self.monomorphic_count < expected_count
    }
}
