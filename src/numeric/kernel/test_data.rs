//! Seeded inputs for the tests that compare each kernel with a scalar loop.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{CHUNK_BYTES, Dosages, Genotypes, PackedChunk, count_chunks, get_code};
use crate::SimdLevel;

/// A SIMD level, a row length, and a generator that is seeded by the length alone.
pub struct TestCase {
    pub level: SimdLevel,
    pub sample_count: usize,
    pub rng: Xoshiro256PlusPlus,
}

/// Runs `test` on every level, with lengths around the boundaries of words, vectors, chunks and blocks.
pub fn for_each_case(test: impl Fn(&mut TestCase)) {
    for level in SimdLevel::detect_all() {
        for sample_count in [1, 15, 17, 64, 255, 256, 257, 513, 2307] {
            let mut case =
                TestCase { level, sample_count, rng: SeedableRng::seed_from_u64(sample_count as u64) };
            let result = catch_unwind(AssertUnwindSafe(|| test(&mut case)));
            assert!(result.is_ok(), "failed on {} with {sample_count} samples", level.name());
        }
    }
}

impl TestCase {
    /// One value per sample.
    pub fn draw_values<T>(&mut self, draw: impl Fn(&mut Xoshiro256PlusPlus) -> T) -> Vec<T> {
        (0..self.sample_count).map(|_| draw(&mut self.rng)).collect()
    }

    /// Uniformly distributed codes, in the padding too.
    pub fn draw_calls(&mut self) -> Vec<PackedChunk> {
        (0..count_chunks(self.sample_count)).map(|_| self.rng.random::<[u8; CHUNK_BYTES]>()).collect()
    }

    pub fn draw_rows(&mut self, row_count: usize) -> Vec<Vec<PackedChunk>> {
        (0..row_count).map(|_| self.draw_calls()).collect()
    }

    /// Uniformly distributed dosages, of which a tenth are missing.
    pub fn draw_dosages(&mut self, denominator: u32) -> Vec<u32> {
        self.draw_values(|rng| {
            if rng.random_bool(0.1) { Dosages::MISSING } else { rng.random_range(0..=2 * denominator) }
        })
    }

    pub fn list_codes(&self, calls: &[PackedChunk]) -> Vec<u8> {
        (0..self.sample_count).map(|sample| get_code(calls.as_flattened(), sample)).collect()
    }

    /// Each sample's dosage from 0 to 2, or `None` if it is missing.
    pub fn list_dosages(&self, row: Genotypes<'_>) -> Vec<Option<f64>> {
        let get_dosage = |sample: usize| match row {
            Genotypes::Calls(calls) => DOSAGE_BY_CODE[usize::from(get_code(calls.as_flattened(), sample))],
            Genotypes::Dosages(row) if row.values[sample] == Dosages::MISSING => None,
            Genotypes::Dosages(row) => {
                Some(f64::from(row.values[sample]) / f64::from(row.dosage_denominator))
            }
        };
        (0..self.sample_count).map(get_dosage).collect()
    }
}

/// The codes of the PLINK .bed specification.
pub const DOSAGE_BY_CODE: [Option<f64>; 4] = [Some(2.0), None, Some(1.0), Some(0.0)];

pub fn wrap_dosages(values: &[u32], dosage_denominator: u32) -> Genotypes<'_> {
    Genotypes::Dosages(Dosages { values, dosage_denominator })
}

pub fn borrow_rows<T>(rows: &[Vec<T>]) -> Vec<&[T]> {
    rows.iter().map(Vec::as_slice).collect()
}

pub fn compute_dot_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Asserts an error of at most 1e-9, relative to `expected` if that exceeds 1.
#[track_caller]
pub fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{actual} is not {expected}");
}
