//! Reads the genotypes of the index variants in tiles: up to a few thousand samples of one fold.

use super::index_variant::IndexVariant;
use super::split::Split;
use crate::base::parallel::{BufferPool, map_in_order};
use crate::compute::engine::{TileRow, TileRows};
use crate::compute::panel::Panel;
use crate::io::genotype::{GenotypeRows, RowBuffer, Spool};
use crate::io::study::Study;
use crate::numeric::kernel::codec::gather::SampleSelection;
use crate::numeric::kernel::score::by_sample::get_sum_index;
use crate::numeric::kernel::{
    AccumulatorLine, CHUNK_BYTES, CHUNK_SAMPLES, Dosages, Genotypes, LANES, MISSING, PackedChunk,
    count_chunks, set_code,
};
use crate::numeric::linalg::{DenseMatrix, OrthonormalBasis};
use crate::{Context, Result, SimdLevel};

/// Keeps a tile's running sums in the L1 cache.
const MAX_TILE_SAMPLES: usize = 4096;
const MAX_TILE_BYTES: usize = 1 << 26;

/// The cohort's side of a search, which is independent of the GWAS.
pub struct SearchData<'a> {
    pub panel: &'a Panel,
    pub study: &'a Study,
    pub split: &'a Split,
    /// The columns that multiply every score: the orthonormal basis of the covariates, then the centered phenotype.
    pub columns: DenseMatrix,
    pub context: &'a Context<'a>,
}

impl<'a> SearchData<'a> {
    pub fn new(
        panel: &'a Panel,
        study: &'a Study,
        split: &'a Split,
        basis: &OrthonormalBasis,
        context: &'a Context<'a>,
    ) -> Self {
        let mean = study.y().iter().sum::<f64>() / study.sample_count() as f64;
        let centered: Vec<f64> = study.y().iter().map(|y| y - mean).collect();
        let columns = basis.matrix().iter_columns().chain([&centered[..]]).collect();
        Self { panel, study, split, columns, context }
    }
}

pub struct SampleTile<'a> {
    pub level: SimdLevel,
    /// One row per index variant.
    pub rows: TileRows<'a>,
    /// The study index of each sample.
    indices: &'a [u32],
}

impl SampleTile<'_> {
    /// The length of a vector over the tile's samples.
    pub fn padded_len(&self) -> usize {
        self.indices.len().next_multiple_of(CHUNK_SAMPLES)
    }

    pub fn create_partials(&self) -> Vec<AccumulatorLine> {
        vec![AccumulatorLine::default(); self.padded_len() / LANES]
    }

    /// Gathers the tile's samples from `columns` in the kernel's order, into [`Self::padded_len`] values each.
    pub fn arrange_columns(&self, columns: &DenseMatrix) -> Vec<f64> {
        let mut arranged = vec![0.0; columns.column_count() * self.padded_len()];
        for (column, arranged) in columns.iter_columns().zip(arranged.chunks_mut(self.padded_len())) {
            for (offset, &index) in self.indices.iter().enumerate() {
                arranged[get_sum_index(offset)] = column[index as usize];
            }
        }
        arranged
    }
}

struct TileSamples {
    fold: usize,
    indices: Vec<u32>,
}

#[derive(Default)]
struct TileBuffer {
    calls: Vec<PackedChunk>,
    /// Centered, with 0 for a missing value.
    dosages: Vec<f32>,
}

pub struct TileReader<'a> {
    pub data: &'a SearchData<'a>,
    /// A copy of the rows, if the panel would decode them again for each tile.
    spooled: Option<Box<dyn GenotypeRows>>,
    /// In file order, which has better locality than the order of p.
    variants: Vec<&'a IndexVariant>,
    dosage_row_count: usize,
    tiles: Vec<TileSamples>,
}

impl<'a> TileReader<'a> {
    /// Plans the tiles of `folds`.
    pub fn new(data: &'a SearchData<'a>, variants: &'a [IndexVariant], folds: &[usize]) -> Result<Self> {
        let mut variants: Vec<_> = variants.iter().collect();
        variants.sort_unstable_by_key(|variant| variant.variant_match.variant);
        let mut spooled = None;
        if !data.panel.is_zero_copy() {
            let mut rows: Vec<u32> = variants.iter().map(|variant| variant.variant_match.variant).collect();
            rows.dedup();
            let mut spool = Spool::new(&data.context.temp_dir, data.panel.sample_count)?;
            spool.copy_rows(data.panel, &rows)?;
            spooled = spool.into_blocks()?.pop();
        }
        let dosage_row_count =
            variants.iter().filter(|entry| matches!(entry.row, TileRow::Dosages(_))).count();
        let call_row_count = variants.len() - dosage_row_count;
        let chunk_bytes = call_row_count * CHUNK_BYTES + dosage_row_count * size_of::<[f32; CHUNK_SAMPLES]>();
        let max_samples = MAX_TILE_BYTES / chunk_bytes.max(1) * CHUNK_SAMPLES;
        let mut tiles = Vec::new();
        for &fold in folds {
            let indices = data.split.find_indices(|other| other == fold);
            for indices in indices.chunks(max_samples.clamp(CHUNK_SAMPLES, MAX_TILE_SAMPLES)) {
                tiles.push(TileSamples { fold, indices: indices.to_vec() });
            }
        }
        // Tiles of different folds over one range of samples read the same bytes, so they are adjacent.
        tiles.sort_by_key(|tile| tile.indices[0]);
        Ok(Self { data, spooled, variants, dosage_row_count, tiles })
    }

    /// Calls `process` on the tiles in parallel, and passes each fold and result to `sink` in a fixed order.
    pub fn for_each_tile<T: Send>(
        &self,
        process: impl Fn(&SampleTile<'_>) -> T + Sync,
        mut sink: impl FnMut(usize, T) + Send,
    ) -> Result<()> {
        let context = self.data.context;
        let buffers = BufferPool::default();
        let process_tile = |TileSamples { fold, indices }: &TileSamples| {
            buffers.with_buffer(|buffer| {
                self.gather_rows(indices, buffer)?;
                let rows = TileRows { calls: &buffer.calls, dosages: &buffer.dosages };
                Ok((*fold, process(&SampleTile { level: context.level, rows, indices })))
            })
        };
        let on_progress = context.create_stage_callback("searching", self.tiles.len());
        map_in_order(self.tiles.iter().map(Ok), process_tile, |(fold, result)| {
            sink(fold, result);
            on_progress(1)
        })
    }

    /// Fills `tile` with every variant's genotypes for the samples at the study `indices`.
    fn gather_rows(&self, indices: &[u32], tile: &mut TileBuffer) -> Result<()> {
        let SearchData { panel, study, context, .. } = *self.data;
        let samples = Vec::from_iter(indices.iter().map(|&i| study.cohort_indices[i as usize] as usize));
        let sample_count = samples.len();
        let chunks = samples[0] / CHUNK_SAMPLES..count_chunks(samples[sample_count - 1] + 1);
        let offsets = samples.iter().map(|sample| Some((sample - chunks.start * CHUNK_SAMPLES) as u32));
        let selection = SampleSelection::new(offsets.collect(), chunks.len() * CHUNK_SAMPLES);

        let chunk_count = count_chunks(sample_count);
        let padded_len = chunk_count * CHUNK_SAMPLES;
        tile.calls.resize((self.variants.len() - self.dosage_row_count) * chunk_count, [0; CHUNK_BYTES]);
        tile.dosages.clear();
        tile.dosages.resize(self.dosage_row_count * padded_len, 0.0);
        let source = self.spooled.as_deref().unwrap_or(panel);
        let mut buffer = RowBuffer::default();
        let mut next_buffer = RowBuffer::default();
        for (index, variant) in self.variants.iter().enumerate() {
            let (TileRow::Calls(row_index) | TileRow::Dosages(row_index)) = variant.row;
            match source.read_row(variant.variant_match.variant as usize, &mut buffer)? {
                Genotypes::Calls(row) => {
                    let next = self.variants.get(index + 1).unwrap_or(variant).variant_match.variant;
                    let prefetched = match source.read_row(next as usize, &mut next_buffer)? {
                        Genotypes::Calls(next_row) => &next_row[chunks.clone()],
                        Genotypes::Dosages(_) => &[],
                    };
                    let output = &mut tile.calls[row_index as usize * chunk_count..][..chunk_count];
                    selection.gather_calls(context.level, &row[chunks.clone()], prefetched, output);
                    let bytes = output.as_flattened_mut();
                    for padding in sample_count..sample_count.next_multiple_of(4) {
                        set_code(bytes, padding, MISSING);
                    }
                    bytes[sample_count.div_ceil(4)..].fill(MISSING * 0b0101_0101);
                }
                Genotypes::Dosages(row) => {
                    let output = &mut tile.dosages[row_index as usize * padded_len..][..padded_len];
                    let unit = f64::from(row.dosage_denominator).recip();
                    for (offset, value) in samples.iter().map(|&sample| row.values[sample]).enumerate() {
                        if value != Dosages::MISSING {
                            output[get_sum_index(offset)] = (f64::from(value) * unit - variant.mean) as f32;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}
