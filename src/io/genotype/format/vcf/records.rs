//! The variants and rows that VCF and BCF records are parsed into.

use super::format_fields::FieldSet;
use crate::base::variant::Variants;
use crate::io::genotype::request::MAX_ALLELES;
use crate::io::genotype::{GenotypeBlock, RowWriter, StoredRows};

/// The parsed records of one block.
#[derive(Default)]
pub struct ParsedRecords<Rows = StoredRows> {
    pub variants: Variants,
    pub rows: Rows,
    /// One flag per sample. Empty until the first haploid call on X.
    pub haploid_on_x: Vec<bool>,
    /// The fields that rows were read from.
    pub fields: FieldSet,
    /// The number of calls that DP or GQ made missing.
    pub rejected_call_count: u64,
}

/// The parsed records of one parallel task.
pub type RecordChunk = ParsedRecords<RowWriter>;

impl ParsedRecords {
    pub fn new(sample_count: usize) -> Self {
        Self { rows: StoredRows::new(sample_count), ..Self::default() }
    }

    pub fn append(&mut self, chunk: RecordChunk) {
        self.rows.append(chunk.rows, self.variants.len());
        self.variants.append(&chunk.variants);
        self.fields.insert_all(chunk.fields);
        self.rejected_call_count += chunk.rejected_call_count;
        self.haploid_on_x.resize(self.haploid_on_x.len().max(chunk.haploid_on_x.len()), false);
        for (flag, chunk_flag) in self.haploid_on_x.iter_mut().zip(chunk.haploid_on_x) {
            *flag |= chunk_flag;
        }
    }

    /// Records at one position are candidates for the same weights row, so they must share a block.
    pub fn split_off_last_position(&mut self) -> Self {
        let mut loci = self.variants.iter().map(|variant| (variant.chrom.to_sequence(), variant.pos)).rev();
        let last = loci.next();
        let start = loci.len() - loci.take(MAX_ALLELES).take_while(|&locus| Some(locus) == last).count();
        let variants = self.variants.select(start..self.variants.len());
        self.variants.truncate(start);
        Self { variants, rows: self.rows.split_off(start), ..Self::default() }
    }

    pub fn into_block(self) -> GenotypeBlock {
        GenotypeBlock::new(self.variants, self.rows).with_haploid_flags(self.haploid_on_x)
    }
}
