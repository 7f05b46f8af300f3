//! Measures a machine's memory bandwidth, and the engine's throughput on a cohort in memory.

use std::time::Instant;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;

use crate::base::variant::{Variant, Variants};
use crate::compute::harmonize::Match;
use crate::compute::panel::Panel;
use crate::io::genotype::{GenotypeRows, RowBuffer, RowWriter, StoredRows};
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Context, Result};

/// Each rate is the best of the runs that start within this many seconds.
const MEASUREMENT_SECONDS: f64 = 0.25;

/// Random hard calls with an allele frequency of 0.25, of which about 1 in 256 is missing.
pub struct Workload(Panel);

impl Workload {
    /// Generates the calls on all threads.
    pub fn new(sample_count: usize, variant_count: usize) -> Self {
        const VARIANTS_PER_TASK: usize = 256;
        let generate_rows = |first_variant: usize| {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(first_variant as u64);
            let mut rows = RowWriter::default();
            rows.reserve(VARIANTS_PER_TASK * sample_count.div_ceil(16) * 4);
            for variant in first_variant..variant_count.min(first_variant + VARIANTS_PER_TASK) {
                for word in rows.push_calls(variant, sample_count).as_chunks_mut().0 {
                    *word = generate_calls(rng.next_u64(), rng.next_u32()).to_le_bytes();
                }
            }
            rows
        };
        let writers: Vec<_> =
            (0..variant_count).into_par_iter().step_by(VARIANTS_PER_TASK).map(generate_rows).collect();
        let mut rows = StoredRows::new(sample_count);
        for writer in writers {
            rows.append(writer, 0);
        }
        let mut variants = Variants::default();
        for _ in 0..variant_count {
            variants.push(Variant::default());
        }
        Self(Panel::from_rows(variants, sample_count, rows))
    }

    fn count_genotypes(&self) -> f64 {
        self.0.sample_count as f64 * self.0.variants.len() as f64
    }

    /// The bytes per second at which the current thread pool counts alleles, which is memory-bound.
    pub fn measure_read_rate(&self, context: &Context<'_>) -> Result<f64> {
        let panel = &self.0;
        let counter = GenotypeCounter::new(context.level, panel.sample_count);
        let count_row = |buffer: &mut RowBuffer, variant| {
            panel.read_row(variant, buffer).map(|row| _ = std::hint::black_box(counter.summarize_row(row)))
        };
        measure_peak_rate(self.count_genotypes() / 4.0, || {
            (0..panel.variants.len()).into_par_iter().try_for_each_init(RowBuffer::default, count_row)
        })
    }

    /// The genotypes per second to which the current thread pool applies `score_count` dense scores.
    pub fn measure_scoring_rate(&self, score_count: usize, context: &Context<'_>) -> Result<f64> {
        let make_term = |variant: u32| {
            Match { variant, row: variant, effect_is_counted: true }
                .with_weight(f64::from(variant % 97) - 48.5)
        };
        let scores = vec![(0..self.0.variants.len() as u32).map(make_term).collect(); score_count];
        measure_peak_rate(self.count_genotypes(), || self.0.compute_scores(&scores, context).map(drop))
    }
}

/// Sixteen packed calls from four of `bits` each. `missing_bits` selects at most one to be missing.
fn generate_calls(bits: u64, missing_bits: u32) -> u32 {
    const LOW_BITS: u32 = 0x5555_5555;
    let [first, second] = [bits as u32, (bits >> 32) as u32].map(|bits| bits & (bits >> 1) & LOW_BITS);
    let calls = (!(first | second) & LOW_BITS) | ((!(first & second) & LOW_BITS) << 1);
    let shift = 2 * (missing_bits & 15);
    if missing_bits >> 28 == 0 { calls & !(3 << shift) | 1 << shift } else { calls }
}

fn measure_peak_rate(work_units: f64, mut task: impl FnMut() -> Result<()>) -> Result<f64> {
    let first_start = Instant::now();
    let mut peak_rate = 0.0f64;
    while peak_rate == 0.0 || first_start.elapsed().as_secs_f64() < MEASUREMENT_SECONDS {
        let start = Instant::now();
        task()?;
        peak_rate = peak_rate.max(work_units / start.elapsed().as_secs_f64().max(1e-9));
    }
    Ok(peak_rate)
}
