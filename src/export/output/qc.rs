//! The tables and ID lists of quality control.

use std::hash::BuildHasher;

use bstr::ByteSlice;
use foldhash::HashSet;
use rayon::prelude::*;

use super::columns::{PlinkIdColumns, create_sample_schema, get_id_or_dot};
use crate::Result;
use crate::analysis::qc::{QualityFilter, QualityThresholds, SampleQuality, VariantQuality};
use crate::base::sample::Samples;
use crate::base::variant::{Variant, Variants};
use crate::io::genotype::get_list_id;
use crate::io::writer::FloatFormat::{FastLnP, FastSixDigits};
use crate::io::writer::{OutputFile, Outputs, RowBuffer, Schema, TableSink, TsvBuffer, TsvField};

const ROWS_PER_CHUNK: usize = 1024;
const ROWS_PER_BATCH: usize = 32 * ROWS_PER_CHUNK;

/// `variants.tsv`, `afreq` and `extract`, written block by block during the scan.
pub struct VariantTables {
    metrics: TableSink<'static>,
    frequencies: OutputFile,
    passed_ids: OutputFile,
    thresholds: QualityThresholds,
    /// If a threshold is set, the IDs for `extract` are buffered, since a later variant may fail under the
    /// same ID.
    pending_ids: Vec<TsvBuffer>,
    /// The hash of each ID by which a list would select a variant that failed.
    failed_id_hashes: HashSet<u64>,
}

/// The rows of consecutive variants in each output.
struct VariantChunk {
    metrics: RowBuffer,
    frequencies: TsvBuffer,
    passed_ids: TsvBuffer,
}

impl VariantTables {
    /// Starts the outputs. `has_status` adds the columns of missingness by case status.
    pub fn create(outputs: &Outputs, thresholds: QualityThresholds, has_status: bool) -> Result<Self> {
        let mut schema = Schema::default().text("CHROM").integer("POS").text("ID REF ALT");
        schema = schema.float(FastSixDigits, "MAF").integer("N_MISSING").float(FastSixDigits, "F_MISS");
        schema =
            schema.integer("N_HOM_REF N_HET N_HOM_ALT").float(FastLnP, "HWE_P").float(FastSixDigits, "INFO");
        if has_status {
            schema =
                schema.float(FastSixDigits, "F_MISS_CASES F_MISS_CONTROLS").float(FastLnP, "MISS_DIFF_P");
        }
        let metrics = outputs.create_table("variants.tsv", schema.text("FILTER"))?;
        let mut frequencies = outputs.create("afreq")?;
        frequencies.write(b"#CHROM\tPOS\tID\tREF\tALT\tALT_FREQS\tOBS_CT\n")?;
        Ok(Self {
            metrics,
            frequencies,
            passed_ids: outputs.create("extract")?,
            thresholds,
            pending_ids: Vec::new(),
            failed_id_hashes: HashSet::default(),
        })
    }

    /// Appends the `results` of one block of `variants`.
    pub fn append(&mut self, variants: &Variants, results: &[VariantQuality]) -> Result<()> {
        for batch in results.chunks(ROWS_PER_BATCH) {
            let chunks: Vec<_> =
                batch.par_chunks(ROWS_PER_CHUNK).map(|chunk| self.fill_chunk(variants, chunk)).collect();
            let (metrics_result, frequencies_result) = rayon::join(
                || chunks.iter().try_for_each(|chunk| self.metrics.append(&chunk.metrics)),
                || chunks.iter().try_for_each(|chunk| self.frequencies.write(chunk.frequencies.bytes())),
            );
            metrics_result.and(frequencies_result)?;
            for VariantChunk { passed_ids, .. } in chunks {
                if self.thresholds.is_any_set() {
                    self.pending_ids.push(passed_ids);
                } else {
                    self.passed_ids.write(passed_ids.bytes())?;
                }
            }
        }
        for result in results.iter().filter(|result| self.thresholds.find_failed_threshold(result).is_some())
        {
            let variant = variants.get(result.variant_range.start as usize);
            let listed = Variant { id: &get_list_id(&variant), ..variant };
            self.failed_id_hashes.extend(listed.iter_ids().map(hash_id));
        }
        Ok(())
    }

    fn fill_chunk(&self, variants: &Variants, results: &[VariantQuality]) -> VariantChunk {
        let metrics = self.metrics.create_buffer();
        let mut chunk =
            VariantChunk { metrics, frequencies: TsvBuffer::default(), passed_ids: TsvBuffer::default() };
        let mut last_chrom = None;
        let mut chrom_name = String::new();
        for result in results {
            let variant = variants.get(result.variant_range.start as usize);
            if last_chrom.replace(variant.chrom) != Some(variant.chrom) {
                chrom_name = variants.format_chrom(variant.chrom);
            }
            chunk.push_variant(&chrom_name, &variant, result, self.thresholds.find_failed_threshold(result));
        }
        chunk
    }

    /// Adds the finished outputs to `outputs`. Returns the number of passing variants that are omitted from
    /// `extract` because their ID would also select a variant that failed.
    pub fn finish(mut self, outputs: &mut Outputs) -> Result<usize> {
        let mut ambiguous_count = 0;
        for ids in &self.pending_ids {
            let mut unambiguous = Vec::with_capacity(ids.bytes().len());
            for line in ids.bytes().lines_with_terminator() {
                if self.failed_id_hashes.contains(&hash_id(line.trim_ascii_end())) {
                    ambiguous_count += 1;
                } else {
                    unambiguous.extend_from_slice(line);
                }
            }
            self.passed_ids.write(&unambiguous)?;
        }
        outputs.add_table(self.metrics)?;
        outputs.add(self.frequencies);
        outputs.add(self.passed_ids);
        Ok(ambiguous_count)
    }
}

fn hash_id(id: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(id)
}

impl VariantChunk {
    fn push_variant(
        &mut self,
        chrom: &str,
        variant: &Variant<'_>,
        result: &VariantQuality,
        failure: Option<QualityFilter>,
    ) {
        let id = get_id_or_dot(variant);
        let row =
            self.metrics.push(chrom).push(variant.pos).push_all([id, variant.reference, variant.alternate]);
        row.push(result.maf).push(result.missing_count).push(result.missing_rate());
        row.push_all(result.genotype_counts.map_or([None; 3], |counts| counts.map(Some)));
        row.push(result.hardy_weinberg).push(result.info);
        if let Some(by_status) = result.by_status {
            row.push_all(by_status.missing_rates).push(by_status.p);
        }
        row.push(failure.map_or("PASS", QualityFilter::name)).end_row();

        let row = self.frequencies.push(chrom).push(variant.pos).push(id);
        row.push(variant.reference).push(variant.alternate);
        row.push(AlternateFrequencies(result)).push(result.observed_allele_count).end_row();
        if failure.is_none() {
            self.passed_ids.push(&*get_list_id(variant)).end_row();
        }
    }
}

/// Comma-separated and unrounded, so that imputing from the file equals imputing from the cohort.
struct AlternateFrequencies<'a>(&'a VariantQuality);

impl TsvField for AlternateFrequencies<'_> {
    #[inline]
    fn write(self, output: &mut Vec<u8>) {
        self.0.frequency.write(output);
        for frequency in self.0.other_frequencies.iter().filter(|frequency| !frequency.is_nan()) {
            output.push(b',');
            frequency.write(output);
        }
    }
}

/// Writes `samples.tsv`, and `keep` with the samples whose missing-call rate is at most `mind`.
pub fn write_samples(
    outputs: &mut Outputs,
    samples: &Samples,
    results: &[SampleQuality],
    mind: Option<f64>,
    has_inbreeding: bool,
) -> Result<()> {
    let schema = create_sample_schema().integer("N_VARIANTS N_MISSING").float(FastSixDigits, "F_MISS");
    let schema =
        schema.integer("N_DIPLOID N_HET").float(FastSixDigits, if has_inbreeding { "HET F" } else { "HET" });
    outputs.write_rows("samples.tsv", schema.text("FILTER"), samples.len(), |row, index| {
        let result = &results[index];
        row.push_sample(samples.get(index))
            .push(result.expected)
            .push(result.missing)
            .push(result.missing_rate());
        row.push(result.diploid).push(result.heterozygous).push(result.heterozygous_rate());
        if has_inbreeding {
            row.push(result.inbreeding_coefficient());
        }
        row.push(if result.is_within_mind(mind) { "PASS" } else { "mind" });
    })?;
    let id_columns = PlinkIdColumns::new(samples);
    outputs.write_rows("keep", id_columns.create_schema(), samples.len(), |row, index| {
        if results[index].is_within_mind(mind) {
            id_columns.push(row, samples.get(index));
        }
    })
}
