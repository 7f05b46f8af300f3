//! The table of an association scan.

use rayon::prelude::*;

use super::columns::get_id_or_dot;
use crate::Result;
use crate::analysis::association::Association;
use crate::base::variant::Variants;
use crate::io::writer::FloatFormat::{LnP, SixDigits};
use crate::io::writer::{Outputs, RowBuffer, Schema, TableSink};

const ROWS_PER_CHUNK: usize = 1024;

/// `gwas.tsv`, written block by block during the scan.
pub struct GwasTable(TableSink<'static>);

impl GwasTable {
    /// Starts the table. A binary trait has case and control counts, and a z statistic instead of t.
    pub fn create(outputs: &Outputs, is_binary: bool) -> Result<Self> {
        let schema = Schema::default().text("CHROM").integer("POS").text("ID REF ALT A1");
        let schema = schema
            .float(SixDigits, "A1_FREQ")
            .integer(if is_binary { "N N_CASES N_CONTROLS" } else { "N" })
            .float(SixDigits, if is_binary { "BETA SE Z_STAT" } else { "BETA SE T_STAT" })
            .float(LnP, "P")
            .text("NOTE");
        outputs.create_table("gwas.tsv", schema).map(Self)
    }

    /// Appends a row for each of `results`, which belong to the variants at `indices`.
    pub fn append(&mut self, variants: &Variants, indices: &[u32], results: &[Association]) -> Result<()> {
        let fill_chunk = |(indices, results): (&[u32], &[Association])| {
            let mut rows = self.0.create_buffer();
            for (&index, result) in indices.iter().zip(results) {
                push_row(&mut rows, variants, index as usize, result);
            }
            rows
        };
        let chunks = indices.par_chunks(ROWS_PER_CHUNK).zip(results.par_chunks(ROWS_PER_CHUNK));
        let chunks: Vec<_> = chunks.map(fill_chunk).collect();
        chunks.iter().try_for_each(|rows| self.0.append(rows))
    }

    /// Adds the finished table to `outputs`.
    pub fn finish(self, outputs: &mut Outputs) -> Result<()> {
        outputs.add_table(self.0)
    }
}

fn push_row(row: &mut RowBuffer, variants: &Variants, index: usize, result: &Association) {
    let variant = variants.get(index);
    let tested_allele = variant.iter_alleles().nth(variant.counted_allele.into()).unwrap_or_default();
    row.push(variants.format_chrom(variant.chrom)).push(variant.pos);
    row.push_all([get_id_or_dot(&variant), variant.reference, tested_allele, tested_allele]);
    row.push(result.frequency).push(result.sample_count);
    if let Some(case_count) = result.case_count {
        row.push(case_count).push(result.sample_count - case_count);
    }
    let effect = result.effect.ok();
    row.push_all(effect.map_or([f64::NAN; 3], |effect| [effect.beta, effect.se, effect.beta / effect.se]));
    row.push(effect.map(|effect| effect.p)).push(result.get_note()).end_row();
}
