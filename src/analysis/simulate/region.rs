//! Simulates one region's genotypes.
//!
//! Thirty-two founder haplotypes descend from a coalescent tree. Each variant is a mutation on one branch,
//! which gives many rare alleles and nested sets of carriers. Every haplotype of the cohort copies a founder,
//! and a few switch founder after each variant, so that LD decays with distance.

use std::ops::Range;

use rand::RngExt;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand_distr::Exp1;

use super::{CohortDesign, Random, RngStream};
use crate::base::variant::{Chrom, Variant, Variants};
use crate::numeric::kernel::{LOW_BITS, MISSING, set_code};

pub const FOUNDER_COUNT: usize = 32;
/// Founders are drawn from a table of this length, so their frequencies are multiples of its inverse.
const FOUNDER_TABLE_LENGTH: usize = 256;
/// The fraction of haplotypes that draw a new founder between adjacent variants.
pub const SWITCH_RATE: f64 = 0.004;
/// Transitions are twice as common as transversions, and A/T and C/G pairs are excluded, as on most arrays.
const ALLELE_PAIRS: [&[u8; 2]; 12] =
    [b"AG", b"GA", b"CT", b"TC", b"AG", b"GA", b"CT", b"TC", b"AC", b"CA", b"GT", b"TG"];

#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub chromosome: u8,
    pub first_variant: usize,
    pub variant_count: usize,
    pub first_pos: u32,
    pub spacing: u32,
}

pub struct RegionGenotypes {
    pub variants: Variants,
    /// The population frequency of each ALT.
    pub frequencies: Vec<f64>,
    /// The founders that carry each ALT, as a bit mask.
    pub carriers: Vec<u32>,
    /// Each founder's frequency.
    pub founder_frequencies: [f64; FOUNDER_COUNT],
    /// The concatenated packed rows.
    pub rows: Vec<u8>,
}

/// A branch of the coalescent tree.
struct Branch {
    /// The founders that descend from it, as a bit mask.
    founders: u32,
    length: f64,
}

fn simulate_coalescent(rng: &mut Random) -> Vec<Branch> {
    let mut lineages: Vec<(u32, f64)> = (0..FOUNDER_COUNT).map(|founder| (1 << founder, 0.0)).collect();
    let mut branches = Vec::new();
    let mut time = 0.0;
    while lineages.len() > 1 {
        time += rng.sample::<f64, _>(Exp1) / (lineages.len() * (lineages.len() - 1)) as f64;
        let pair = [(); 2].map(|()| lineages.swap_remove(rng.random_range(0..lineages.len())));
        branches.extend(pair.map(|(founders, start_time)| Branch { founders, length: time - start_time }));
        lineages.push((pair[0].0 | pair[1].0, time));
    }
    branches
}

/// A random integer adjacent to `expected`, with that mean.
fn round_stochastically(expected: f64, rng: &mut Random) -> usize {
    (expected + rng.random::<f64>()) as usize
}

/// Converts `haplotypes`, with two adjacent bits per sample that are set for ALT, to the packed `row`.
pub fn write_calls(mut haplotypes: Vec<u64>, sample_count: usize, row: &mut [u8]) {
    for word in &mut haplotypes {
        let first = *word & LOW_BITS;
        let second = *word >> 1 & LOW_BITS;
        *word = (!(first | second | (first & second) << 1)).to_le();
    }
    row.copy_from_slice(&bytemuck::cast_slice(&haplotypes)[..row.len()]);
    for padding in sample_count..4 * row.len() {
        set_code(row, padding, 0);
    }
}

struct HaplotypeMosaic {
    /// The founder that each haplotype copies.
    founders: Vec<u8>,
    /// For each founder, a bit mask of the haplotypes that copy it.
    haplotype_masks: Vec<Vec<u64>>,
}

impl HaplotypeMosaic {
    fn new(haplotype_count: usize, founder_table: &[u8; FOUNDER_TABLE_LENGTH], rng: &mut Random) -> Self {
        let mut founders = vec![0u8; haplotype_count];
        rng.fill(&mut founders[..]);
        let mut haplotype_masks = vec![vec![0; haplotype_count.div_ceil(64)]; FOUNDER_COUNT];
        for (haplotype, founder) in founders.iter_mut().enumerate() {
            *founder = founder_table[usize::from(*founder)];
            haplotype_masks[usize::from(*founder)][haplotype / 64] |= 1 << (haplotype % 64);
        }
        Self { founders, haplotype_masks }
    }

    fn switch_founder(&mut self, haplotype: usize, founder: u8) {
        for founder in [std::mem::replace(&mut self.founders[haplotype], founder), founder] {
            self.haplotype_masks[usize::from(founder)][haplotype / 64] ^= 1 << (haplotype % 64);
        }
    }

    /// Writes the calls of a mutation that the bit mask `founders` carries.
    fn write_row(&self, founders: u32, row: &mut [u8]) {
        let mut words = vec![0u64; self.haplotype_masks[0].len()];
        for founder in (0..FOUNDER_COUNT).filter(|founder| founders >> founder & 1 == 1) {
            for (word, mask) in words.iter_mut().zip(&self.haplotype_masks[founder]) {
                *word |= mask;
            }
        }
        write_calls(words, self.founders.len() / 2, row);
    }
}

impl Region {
    pub fn indices(&self) -> Range<usize> {
        self.first_variant..self.first_variant + self.variant_count
    }

    pub fn simulate(&self, design: &CohortDesign) -> RegionGenotypes {
        let rng = &mut design.create_rng(RngStream::Haplotypes, self.first_variant);
        let missing_rng = &mut design.create_rng(RngStream::Missing, self.first_variant);
        let founder_table: [u8; FOUNDER_TABLE_LENGTH] = std::array::from_fn(|index| {
            let skewed = rng.random::<f64>() * rng.random::<f64>();
            if index < FOUNDER_COUNT { index as u8 } else { (FOUNDER_COUNT as f64 * skewed) as u8 }
        });
        let get_frequency = |founders: u32| {
            let count = founder_table.iter().filter(|&&founder| founders >> founder & 1 == 1).count();
            count as f64 / FOUNDER_TABLE_LENGTH as f64
        };
        let branches = simulate_coalescent(rng);
        let frequencies = Vec::from_iter(branches.iter().map(|branch| get_frequency(branch.founders)));
        // Common variants are more likely to be genotyped.
        let get_weight = |(branch, f): (&Branch, &f64)| (branch.length * f * (1.0 - f)).sqrt() + 1e-9;
        let branch_distribution = WeightedIndex::new(branches.iter().zip(&frequencies).map(get_weight))
            .expect("the weights are positive and finite");

        let sample_count = design.sample_count;
        let row_bytes = design.count_row_bytes();
        let mut mosaic = HaplotypeMosaic::new(2 * sample_count, &founder_table, rng);
        let mut genotypes = RegionGenotypes {
            variants: Variants::default(),
            frequencies: Vec::new(),
            carriers: Vec::new(),
            founder_frequencies: std::array::from_fn(|founder| get_frequency(1 << founder)),
            rows: vec![0; self.variant_count * row_bytes],
        };
        // Missing calls are drawn with replacement, so there are slightly more draws than `missing_rate` implies.
        let missing_draws = -libm::log1p(-design.missing_rate) * sample_count as f64;
        for (offset, row) in genotypes.rows.chunks_mut(row_bytes).enumerate() {
            let branch = branch_distribution.sample(rng);
            let founders = branches[branch].founders;
            mosaic.write_row(founders, row);
            for _ in 0..round_stochastically(missing_draws, missing_rng) {
                set_code(row, missing_rng.random_range(0..sample_count), MISSING);
            }
            for _ in 0..round_stochastically(SWITCH_RATE * 2.0 * sample_count as f64, rng) {
                let haplotype = rng.random_range(0..2 * sample_count);
                mosaic.switch_founder(haplotype, founder_table[usize::from(rng.random::<u8>())]);
            }

            genotypes.frequencies.push(frequencies[branch]);
            genotypes.carriers.push(founders);
            self.add_variant(&mut genotypes.variants, offset, rng);
        }
        genotypes
    }

    /// Appends the variant at `offset` in the region to `variants`, with random alleles and position.
    pub fn add_variant(&self, variants: &mut Variants, offset: usize, rng: &mut Random) {
        let (reference, alternate) = ALLELE_PAIRS[rng.random_range(0..ALLELE_PAIRS.len())].split_at(1);
        variants.push(Variant {
            chrom: Chrom::from_number(self.chromosome),
            pos: self.first_pos + offset as u32 * self.spacing + rng.random_range(0..self.spacing),
            id: format!("rs{}", self.first_variant + offset + 1).as_bytes(),
            reference,
            alternate,
            counted_allele: 1,
        });
    }
}
