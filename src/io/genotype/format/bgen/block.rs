//! Collects BGEN records into a block, whose rows are decoded on demand.

use std::sync::Arc;

use rayon::prelude::*;

use super::file::{BgenFile, BgenRecord, RowLocation};
use super::probabilities::ProbabilityDecoder;
use crate::Result;
use crate::base::variant::{Chrom, Variant, Variants};
use crate::io::genotype::{GenotypeBlock, GenotypeRows, RowBuffer, StatedGenome, VariantRequest};
use crate::io::input::MappedRange;
use crate::numeric::kernel::Genotypes;

/// The number of a block's non-PAR variants on X that are decompressed to find the haploid samples.
const PLOIDY_PROBE_COUNT: usize = 8;
/// The number of variants whose haploid samples are in memory at once.
const PROBES_PER_BATCH: usize = 256;

pub struct BlockBuilder<'a> {
    request: VariantRequest<'a>,
    variants: Variants,
    rows: BgenRows,
}

impl<'a> BlockBuilder<'a> {
    pub fn new(file: &Arc<BgenFile>, request: VariantRequest<'a>) -> Self {
        let rows = BgenRows { file: file.clone(), locations: Vec::new() };
        Self { request, variants: Variants::default(), rows }
    }

    pub fn len(&self) -> usize {
        self.variants.len()
    }

    #[inline]
    pub fn push_record(&mut self, record: &BgenRecord<'_>) -> Result<()> {
        let BgenRecord { id, pos, reference, ref alternate, mut location, .. } = *record;
        let BgenRows { file, locations } = &mut self.rows;
        let chrom = self.variants.parse_chrom(record.chrom);
        let variant = Variant { chrom, pos, id, reference, alternate, counted_allele: 1 };
        if location.allele_count <= 2 {
            self.variants.push(variant);
        } else {
            let allele_count = location.allele_count.into();
            let result =
                self.request.push_alleles(&mut self.variants, variant, allele_count, |_, _, allele| {
                    location.counted_allele = allele;
                    locations.push(location);
                    Ok(())
                });
            result.map_err(|fault| fault.in_file(&file.path))?;
        }
        locations.resize(self.variants.len(), record.location);
        Ok(())
    }

    /// Reads ploidies on X, to find the haploid samples and to relabel as PAR the candidates that have none.
    pub fn into_block(self) -> Result<GenotypeBlock> {
        let Self { request, mut variants, rows } = self;
        let file = &rows.file;
        let is_par_candidate = |variants: &Variants, index: usize| {
            StatedGenome::default().is_pseudo_autosomal(variants.get(index).pos)
        };
        let on_x = (0..variants.len()).filter(|&index| variants.get_chrom(index) == Chrom::X);
        let selected = on_x.filter(|&index| !file.is_layout_1 && (request.is_selected)(&variants.get(index)));
        let (mut probes, non_par): (Vec<_>, Vec<_>) =
            selected.partition(|&index| is_par_candidate(&variants, index));
        probes.extend(non_par.into_iter().take(PLOIDY_PROBE_COUNT));

        let find_haploid = |decoder: &mut ProbabilityDecoder, &index: &usize| {
            decoder.find_haploid_samples(file, rows.locations[index])
        };
        let mut is_haploid = vec![false; if probes.is_empty() { 0 } else { file.sample_count }];
        for indices in probes.chunks(PROBES_PER_BATCH) {
            let lists = indices.par_iter().map_init(ProbabilityDecoder::default, find_haploid);
            for (&index, haploid) in indices.iter().zip(lists.collect::<Result<Vec<_>>>()?) {
                if haploid.is_empty() && is_par_candidate(&variants, index) {
                    variants.set_chrom(index, Chrom::PAR);
                }
                for sample in haploid {
                    is_haploid[sample as usize] = true;
                }
            }
        }
        Ok(GenotypeBlock::new(variants, rows).with_haploid_flags(is_haploid))
    }
}

struct BgenRows {
    file: Arc<BgenFile>,
    locations: Vec<RowLocation>,
}

impl GenotypeRows for BgenRows {
    fn fetch_row(&self, variant: usize, buffer: &mut RowBuffer) -> Result<Option<Genotypes<'_>>> {
        let location = self.locations[variant];
        buffer.with_decoder(|decoder: &mut ProbabilityDecoder, row| {
            decoder.decode_row(&self.file, location, row)
        })?;
        if self.file.reads_hard_calls {
            buffer.row.convert_to_hard_calls(self.file.level);
        } else {
            buffer.row.pack_if_integer(self.file.level);
        }
        Ok(None)
    }

    fn get_mapped_range(&self, first: usize, last: usize) -> Option<MappedRange<'_>> {
        let byte_range = self.locations[first].start..self.locations[last].get_end();
        Some(MappedRange { map: &self.file.map, path: &self.file.path, byte_range })
    }

    fn has_dosages(&self) -> bool {
        !self.file.reads_hard_calls
    }
}
