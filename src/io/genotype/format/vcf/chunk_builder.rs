//! Turns consecutive records into variants and rows: one per selected allele, and one per requested site that
//! a reference block covers.

use std::ops::RangeInclusive;

use super::parser::{RecordFields, RecordParser, Scratch};
use super::records::RecordChunk;
use super::reference_blocks::ReferenceBlocks;
use crate::Fault;
use crate::base::variant::alleles::is_placeholder;
use crate::base::variant::{Chrom, Variant};
use crate::io::genotype::Field;
use crate::io::genotype::call_options::REFERENCE_CALL_LABEL;

pub struct ChunkBuilder<'a> {
    pub parser: &'a RecordParser<'a>,
    pub chunk: RecordChunk,
    /// Variants outside this range are dropped, because they belong to another query region.
    pub positions: RangeInclusive<u32>,
    pub scratch: &'a mut Scratch,
    blocks: Option<&'a mut ReferenceBlocks>,
}

impl ChunkBuilder<'_> {
    /// Returns the records that `task` pushes. `blocks` is required if the file declares LEN.
    pub fn build<E>(
        parser: &RecordParser<'_>,
        blocks: Option<&mut ReferenceBlocks>,
        task: impl FnOnce(&mut ChunkBuilder<'_>) -> Result<(), E>,
    ) -> Result<RecordChunk, E> {
        parser.scratch_pool.with_buffer(|scratch| {
            let chunk = RecordChunk::default();
            let mut builder = ChunkBuilder { parser, chunk, positions: 0..=u32::MAX, scratch, blocks };
            task(&mut builder).map(|()| builder.chunk)
        })
    }

    #[inline]
    pub fn push_record(&mut self, record: Variant<'_>, fields: &impl RecordFields) -> Result<(), Fault> {
        let parser = self.parser;
        let has_failed = fields.has_label(|label| match label {
            REFERENCE_CALL_LABEL => parser.skips_reference_calls,
            _ => parser.request.options.filter.rejects_label(label),
        });
        self.advance_blocks(Some((record.chrom, record.pos)))?;
        if let Some(blocks) = &mut self.blocks {
            blocks.start_blocks(record, fields, has_failed, parser, self.scratch)?;
        }
        if self.positions.contains(&record.pos) {
            self.push_site(record, record.pos, fields, has_failed)?;
        }
        // A gVCF reference block also yields a variant at each later requested position.
        if let Some(sites) = parser.request.sites.filter(|_| is_placeholder(record.alternate))
            && let Some(end) = fields.get_end().filter(|&end| end > record.pos && self.blocks.is_none())
        {
            let first = (record.pos + 1).max(*self.positions.start());
            for &(_, pos) in sites.find_loci(record.chrom, first, end.min(*self.positions.end())) {
                self.push_site(record, pos, fields, has_failed)?;
            }
        }
        Ok(())
    }

    /// Pushes the variant of `record` at `pos`: its own position, or one that it covers as a reference block.
    #[inline]
    fn push_site(
        &mut self,
        record: Variant<'_>,
        pos: u32,
        fields: &impl RecordFields,
        has_failed: bool,
    ) -> Result<(), Fault> {
        let Self { parser, chunk, scratch, blocks, .. } = self;
        let covered_site = Variant { pos, id: b"", reference: b"", ..record };
        let variant = if pos == record.pos { record } else { covered_site };
        if has_failed {
            chunk.variants.push(Variant { counted_allele: Variant::FAILED_FILTER, ..variant });
            return Ok(());
        }
        let first_index = chunk.variants.len();
        let allele_count = record.iter_alleles().count();
        // Without sexes, a female and a male non-carrier are indistinguishable on Y.
        let is_ambiguous =
            parser.fills_absent && variant.chrom == Chrom::Y && !parser.request.options.has_all_sexes;
        push_rows(parser, chunk, scratch, variant, allele_count, |counted_allele, scratch| {
            let variant = Variant { counted_allele, pos, ..record };
            let field = parser.read_row(variant, allele_count, fields, scratch)?.filter(|_| !is_ambiguous);
            if field.is_some() && (parser.fills_absent || blocks.is_some()) {
                let blocks = blocks.as_deref().filter(|_| !parser.fills_absent);
                let dosage = if counted_allele == 0 { 2 } else { 0 };
                let get_ploidy = |sample| blocks.map_or(2, |blocks| blocks.get_ploidy(sample, pos));
                fields.for_each_absent(|sample| scratch.fill_call(sample, dosage, get_ploidy(sample)))?;
            }
            Ok(field)
        })?;
        if parser.request.options.reads_imputation_quality {
            chunk.variants.set_imputation_quality(first_index, fields.get_imputation_quality());
        }
        Ok(())
    }

    /// Pushes the requested sites that LEN blocks cover before the record at `next`, or the end of the file.
    #[inline]
    pub fn advance_blocks(&mut self, next: Option<(Chrom, u32)>) -> Result<(), Fault> {
        let Self { parser, chunk, scratch, blocks: Some(blocks), .. } = self else { return Ok(()) };
        for site in blocks.iter_covered_sites(next, parser.request.sites) {
            push_rows(parser, chunk, scratch, site, 2, |_, scratch| {
                blocks.write_row(site.pos, scratch);
                Ok(Some(Field::Gt))
            })?;
        }
        blocks.move_to(next);
        Ok(())
    }
}

/// Pushes `variant` once per selected allele, with the row that `read_row` writes to `scratch` for it.
#[inline]
fn push_rows(
    parser: &RecordParser<'_>,
    chunk: &mut RecordChunk,
    scratch: &mut Scratch,
    variant: Variant<'_>,
    allele_count: usize,
    mut read_row: impl FnMut(u16, &mut Scratch) -> Result<Option<Field>, Fault>,
) -> Result<(), Fault> {
    scratch.rejected_count = 0;
    parser.request.push_alleles(&mut chunk.variants, variant, allele_count, |variants, index, allele| {
        let Some(field) = read_row(allele, scratch)? else {
            variants.mark_skipped(index);
            return Ok(());
        };
        chunk.fields.insert(field);
        chunk.rows.push(index, parser.sample_count, scratch.row.get());
        if variant.chrom == Chrom::X && !scratch.haploid.is_empty() {
            chunk.haploid_on_x.resize(parser.sample_count, false);
            for &sample in &scratch.haploid {
                chunk.haploid_on_x[sample as usize] = true;
            }
        } else if variant.chrom == Chrom::X && parser.header.genome.is_pseudo_autosomal(variant.pos) {
            variants.set_chrom(index, Chrom::PAR);
        }
        Ok(())
    })?;
    chunk.rejected_call_count += scratch.rejected_count;
    Ok(())
}
