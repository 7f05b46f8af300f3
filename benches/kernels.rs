//! Microbenchmarks of the kernels, on one core and every SIMD level. Throughput is in genotypes x scores.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use genoscore::SimdLevel;
use genoscore::kernel::codec::scan;
use genoscore::kernel::count::{GenotypeCounter, MissingCallCounter};
use genoscore::kernel::score::{by_sample, by_score};
use genoscore::kernel::{
    AccumulatorLine, CHUNK_SAMPLES, CODE_BY_DOSAGE, LANES, MISSING, PackedChunk, set_code,
};
use rand::{RngExt, SeedableRng};

const SAMPLE_COUNT: usize = 8192;
const VARIANT_COUNT: usize = 256;

fn generate_rows() -> Vec<Vec<PackedChunk>> {
    let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
    let mut rows = vec![vec![[0; 64]; SAMPLE_COUNT / CHUNK_SAMPLES]; VARIANT_COUNT];
    for row in &mut rows {
        let frequency = rng.random_range(0.01..0.5);
        for sample in 0..SAMPLE_COUNT {
            let allele_count =
                usize::from(rng.random_bool(frequency)) + usize::from(rng.random_bool(frequency));
            let code = if rng.random_bool(0.005) { MISSING } else { CODE_BY_DOSAGE[allele_count] };
            set_code(row.as_flattened_mut(), sample, code);
        }
    }
    rows
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let owned_rows = generate_rows();
    let rows: Vec<&[PackedChunk]> = owned_rows.iter().map(Vec::as_slice).collect();
    let text = "\t0/0\t0|1\t./.\t1/1".repeat(SAMPLE_COUNT * VARIANT_COUNT / 4);
    for level in SimdLevel::detect_all() {
        let mut group = criterion.benchmark_group(level.name());
        let mut run_benchmark = |name: &str, score_count: usize, kernel: &mut dyn FnMut()| {
            group.throughput(Throughput::Elements((SAMPLE_COUNT * VARIANT_COUNT * score_count) as u64));
            group.bench_function(name, |bencher| bencher.iter(&mut *kernel));
        };

        let counter = GenotypeCounter::new(level, SAMPLE_COUNT);
        run_benchmark("count", 1, &mut || {
            for row in &rows {
                black_box(counter.count_calls(row));
            }
        });

        let mut missing_counter = MissingCallCounter::default();
        run_benchmark("count_missing", 1, &mut || missing_counter.add_rows(level, &rows));

        let mut sums = vec![AccumulatorLine::default(); SAMPLE_COUNT];
        let rows_with_tables: Vec<_> = rows.iter().map(|&row| (row, [4, 1, 2, 0])).collect();
        run_benchmark("by_sample", 1, &mut || {
            for batch in rows_with_tables.chunks(by_sample::MAX_VARIANTS) {
                by_sample::accumulate_rows(level, batch, &mut sums[..SAMPLE_COUNT / LANES]);
            }
        });

        let lines = vec![[AccumulatorLine([3; LANES]); 4]; VARIANT_COUNT];
        let mut scratch = by_score::LookupTables::default();
        run_benchmark("by_score", LANES, &mut || {
            by_score::accumulate_rows(level, &rows, &lines, 0, &mut sums, &mut scratch)
        });

        let mut packed = vec![0; SAMPLE_COUNT * VARIANT_COUNT / 4];
        run_benchmark("pack_vcf", 1, &mut || {
            _ = black_box(scan::pack_biallelic_diploid(level, text.as_bytes(), &mut packed))
        });
    }
    criterion.final_summary();
}
