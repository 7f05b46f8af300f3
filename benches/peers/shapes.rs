//! `score` beside `plink2 --score`, on cohorts of odd shapes.

use std::io::{BufWriter, Write};

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::formats::Input;
use crate::harness::{Bench, Result};
use crate::scoring::{HEADER, compare_with_plink2};

type InputFactory = fn(&Bench) -> Result<Input>;

const SAMPLE_COUNT: usize = 100_000;
const VARIANT_COUNT: usize = 20_000;

const SHAPES: [(&str, InputFactory, &[usize]); 11] = [
    ("1 x 10,000,000", create_single_sample_input, &[1]),
    ("1,000,000 x 100", |bench| Input::create(bench, "bed", 1_000_000, 100), &[1, 16]),
    ("100,000 x 20,000", create_default_input, &[1, 4, 16]),
    ("the same, rare variants", |bench| create_rare_variant_input(bench, "--bfile"), &[1, 16]),
    ("the same, rare variants in pgen", |bench| create_rare_variant_input(bench, "--pfile"), &[1, 16]),
    ("the same, 20% missing", create_high_missingness_input, &[1, 16]),
    ("the same, `--keep` 1%", |bench| create_subset_input(bench, 0.01), &[1, 16]),
    ("the same, `--keep` 99%", |bench| create_subset_input(bench, 0.99), &[1, 16]),
    ("the same, in 22 files", split_by_chromosome, &[1]),
    (
        "10,000 x 20,000",
        |bench| Input::create(bench, "bed", SAMPLE_COUNT / 10, bench.scale_count(VARIANT_COUNT)),
        &[16],
    ),
    (
        "100,000 x 2,000",
        |bench| Input::create(bench, "bed", SAMPLE_COUNT, bench.scale_count(VARIANT_COUNT / 10)),
        &[16],
    ),
];

pub fn run(bench: &Bench) -> Result<()> {
    let mut header = Some(HEADER);
    for (name, create_input, counts) in
        SHAPES.into_iter().filter(|(name, ..)| bench.is_selected(&format!("shapes {name}")))
    {
        header.take().inspect(|header| println!("{header}"));
        let input = create_input(bench)?;
        for &score_count in counts.iter() {
            compare_with_plink2(bench, name, &input, score_count, "-")?;
        }
    }
    Ok(())
}

fn describe_fileset(option: &str, prefix: String) -> Input {
    Input {
        genoscore_options: format!("{option} {prefix}"),
        plink_options: format!("{option} {prefix}"),
        prefix,
    }
}

fn create_default_input(bench: &Bench) -> Result<Input> {
    Input::create(bench, "bed", SAMPLE_COUNT, bench.scale_count(VARIANT_COUNT))
}

fn simulate_input(
    bench: &Bench,
    sample_count: usize,
    variant_count: usize,
    missing_rate: f64,
) -> Result<Input> {
    let variant_count = bench.scale_count(variant_count);
    let options =
        format!("--samples {sample_count} --variants {variant_count} --missing-rate {missing_rate}");
    Ok(describe_fileset(
        "--bfile",
        bench.simulate_with_options(format!("m{sample_count}x{variant_count}"), &options)?,
    ))
}

fn create_single_sample_input(bench: &Bench) -> Result<Input> {
    let input = simulate_input(bench, 1, 10_000_000, 0.0)?;
    Ok(Input { plink_options: format!("{} --bad-freqs", input.plink_options), ..input })
}

fn create_high_missingness_input(bench: &Bench) -> Result<Input> {
    simulate_input(bench, SAMPLE_COUNT, VARIANT_COUNT, 0.2)
}

/// As in a sequenced cohort, the logarithm of the number of carriers is uniform, here up to 1% of the samples.
fn create_rare_variant_input(bench: &Bench, option: &str) -> Result<Input> {
    let source = create_default_input(bench)?.prefix;
    let variant_count = bench.scale_count(VARIANT_COUNT);
    let prefix = format!("rare{variant_count}");
    if !bench.path(&format!("{prefix}.pgen")).exists() {
        let mut bed = BufWriter::new(std::fs::File::create(bench.path(&format!("{prefix}.bed")))?);
        bed.write_all(&[0x6c, 0x1b, 1])?;
        let mut random = Random::seed_from_u64(1);
        for _ in 0..variant_count {
            let mut row = vec![0xff; SAMPLE_COUNT / 4];
            for _ in 0..(SAMPLE_COUNT as f64 / 100.0).powf(random.random()) as usize {
                let sample = random.random_range(0..SAMPLE_COUNT);
                row[sample / 4] &= !(1 << (2 * (sample % 4)));
            }
            bed.write_all(&row)?;
        }
        bed.flush()?;
        for suffix in ["bim", "fam"] {
            std::fs::copy(
                bench.path(&format!("{source}.{suffix}")),
                bench.path(&format!("{prefix}.{suffix}")),
            )?;
        }
        bench.run("plink2", &format!("--bfile {prefix} --make-pgen --out {prefix}"))?;
    }
    Ok(describe_fileset(option, prefix))
}

fn create_subset_input(bench: &Bench, fraction: f64) -> Result<Input> {
    let Input { prefix, genoscore_options, .. } = create_default_input(bench)?;
    let mut random = Random::seed_from_u64(1);
    let samples =
        bench.read_rows(&format!("{prefix}.fam"))?.into_iter().filter(|_| random.random_bool(fraction));
    let list = format!("keep{fraction}");
    std::fs::write(
        bench.path(&list),
        samples.map(|row| format!("{} {}\n", row[0], row[1])).collect::<String>(),
    )?;
    let options = format!("{genoscore_options} --keep {list}");
    Ok(Input { prefix, genoscore_options: options.clone(), plink_options: options })
}

/// plink2 takes one file, so it reads the unsplit cohort.
fn split_by_chromosome(bench: &Bench) -> Result<Input> {
    let input = create_default_input(bench)?;
    for chromosome in 1..=22 {
        let prefix = format!("{}_{chromosome}", input.prefix);
        if !bench.path(&format!("{prefix}.bed")).exists() {
            bench.run(
                "plink2",
                &format!("{} --chr {chromosome} --make-bed --out {prefix}", input.plink_options),
            )?;
        }
    }
    Ok(Input { genoscore_options: format!("--geno {}_#", input.prefix), ..input })
}
