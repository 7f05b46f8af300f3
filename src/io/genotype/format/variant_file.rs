//! PLINK's variant lists: .bim and .pvar files.

use std::path::Path;

use crate::base::variant::{Variant, Variants};
use crate::io::genotype::VariantRequest;
use crate::io::genotype::call_options::{has_label, parse_imputation_quality};
use crate::io::table::{Header, Row, TableReader};
use crate::{Context, Fault, Result};

/// The amount of text per block, which bounds the memory of its variants.
const BYTES_PER_BLOCK: usize = 1 << 25;

pub struct VariantFile {
    /// `None` after the last block.
    table: Option<TableReader>,
    /// `None` for a .bim file, whose columns follow from each row's field count.
    columns: Option<VariantColumns>,
    /// The number of rows read so far.
    pub record_count: usize,
}

/// The .pgen record of a variant, and the allele that its row counts.
#[derive(Clone, Copy, Debug)]
pub struct RowLocation {
    /// The 0-based row index in the variant file.
    pub record: u32,
    pub counted_allele: u16,
    pub allele_count: u16,
}

/// The variants of consecutive rows.
#[derive(Default)]
pub struct VariantBlock {
    pub variants: Variants,
    pub locations: Vec<RowLocation>,
    record_count: u32,
}

impl VariantFile {
    pub fn open(path: &Path, context: &Context<'_>) -> Result<Self> {
        let is_pvar = |header: &Header| header.has_key(0, "chrom") && header.is_comment();
        let is_bim = |header: &Header| header.has_key(0, "chr chrom") && header.has_key(1, "snp id");
        let mut table = TableReader::open(path, context.level, |header| is_pvar(header) || is_bim(header))?;
        table.split_at_whitespace()?;
        let invalid =
            || table.file_error("the header has no POS, REF or ALT", "Check that this is a .pvar file");
        let columns = match table.header() {
            Some(header) if is_pvar(header) => Some(VariantColumns::from_pvar(header).ok_or_else(invalid)?),
            _ => None,
        };
        Ok(Self { columns, table: Some(table), record_count: 0 })
    }

    pub fn is_finished(&self) -> bool {
        self.table.is_none()
    }

    /// Reads the next rows. Without `request`, each is one variant that counts ALT, and there are no locations.
    /// With it, a multiallelic row yields one variant per selected allele.
    pub fn read_block(&mut self, request: Option<VariantRequest<'_>>) -> Result<Option<VariantBlock>> {
        let Some(table) = &mut self.table else { return Ok(None) };
        let column_count = table.column_count();
        let parse = |chunk: &mut VariantBlock, row: &Row<'_>| {
            let columns = self.columns.map_or_else(|| VariantColumns::from_bim(row, column_count), Ok)?;
            chunk.push_row(row, columns, request)
        };
        let mut block = VariantBlock::default();
        let has_more = table.read_next_rows(BYTES_PER_BLOCK, parse, |mut chunk, _| {
            for location in &mut chunk.locations {
                location.record = location.record.wrapping_add(self.record_count as u32);
            }
            block.variants.append(&chunk.variants);
            block.locations.append(&mut chunk.locations);
            self.record_count += chunk.record_count as usize;
            Ok(())
        })?;
        if let Some(table) = self.table.take_if(|_| !has_more) {
            table.check_last_row_is_full()?;
        }
        Ok(Some(block))
    }

    /// Reads to the end, and returns the number of rows in the file, for an error message.
    pub fn count_records(&mut self) -> Result<usize> {
        while self.read_block(None)?.is_some() {}
        Ok(self.record_count)
    }
}

#[derive(Clone, Copy, Default)]
struct VariantColumns {
    id: Option<usize>,
    centimorgans: Option<usize>,
    filter: Option<usize>,
    info: Option<usize>,
    pos: usize,
    reference: usize,
    alternate: usize,
}

impl VariantColumns {
    fn from_pvar(header: &Header) -> Option<Self> {
        let [pos, reference, alternate] = ["pos", "ref", "alt"].map(|key| header.find_column(key));
        let [id, centimorgans, filter, info] =
            ["id", "cm", "filter", "info"].map(|key| header.find_column(key));
        Some(Self { id, centimorgans, filter, info, pos: pos?, reference: reference?, alternate: alternate? })
    }

    /// A .bim row has the chromosome, ID, an optional genetic position, the base-pair position, A1 and A2.
    #[inline]
    fn from_bim(row: &Row<'_>, column_count: usize) -> Result<Self, Fault> {
        let five_columns = Self { id: Some(1), pos: 2, alternate: 3, reference: 4, ..Self::default() };
        match row.fields.len() {
            5 if column_count == 5 => Ok(five_columns),
            6.. => Ok(Self { centimorgans: Some(2), pos: 3, alternate: 4, reference: 5, ..five_columns }),
            count => {
                let remedy = "A .bim row needs chromosome, ID, cM, position and two alleles";
                Err(Fault::new(format!("the row has {count} fields"), remedy))
            }
        }
    }
}

impl VariantBlock {
    #[inline]
    fn push_row(
        &mut self,
        row: &Row<'_>,
        columns: VariantColumns,
        request: Option<VariantRequest<'_>>,
    ) -> Result<(), Fault> {
        if row.fields.len() <= columns.alternate.max(columns.reference) {
            return Err(Fault::new("the row ends before its alleles", "Check that the file is complete"));
        }
        let pos = row.get_position(columns.pos)?;
        let options = request.map_or_default(|request| request.options);
        let has_failed = |column| has_label(row.get(column), |label| options.filter.rejects_label(label));
        let variant = Variant {
            chrom: self.variants.parse_chrom(row.get(0)),
            pos: pos.unwrap_or(0),
            id: columns.id.map_or(b"", |column| row.get(column)),
            alternate: row.get(columns.alternate),
            reference: row.get(columns.reference),
            counted_allele: match pos {
                None => Variant::SKIPPED,
                Some(_) if columns.filter.is_some_and(has_failed) => Variant::FAILED_FILTER,
                Some(_) => 1,
            },
        };
        let centimorgans = match columns.centimorgans.map(|column| row.get(column)) {
            None | Some(b"0") => 0.0,
            Some(text) => row.parse_number(text).unwrap_or(0.0),
        };
        let location = RowLocation { record: self.record_count, counted_allele: 1, allele_count: 2 };
        self.record_count += 1;
        let first_index = self.variants.len();
        if let Some(request) = request.filter(|_| variant.is_multiallelic() && variant.counted_allele == 1) {
            let count = variant.iter_alleles().count();
            request.push_alleles(&mut self.variants, variant, count, |variants, _, counted_allele| {
                variants.set_last_centimorgans(centimorgans);
                self.locations.push(RowLocation { counted_allele, allele_count: count as u16, ..location });
                Ok(())
            })?;
        } else {
            self.variants.push(variant);
            self.variants.set_last_centimorgans(centimorgans);
        }
        if request.is_some() && self.locations.len() < self.variants.len() {
            self.locations.push(location);
        }
        if let Some(column) = columns.info.filter(|_| options.reads_imputation_quality) {
            self.variants.set_imputation_quality(first_index, parse_imputation_quality(row.get(column)));
        }
        Ok(())
    }
}
