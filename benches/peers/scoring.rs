//! `score` beside `plink2 --score`.

use std::fmt::Write;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::formats::Input;
use crate::harness::{Bench, Result};

/// Format, samples, variants, scores, and the ratio to reach.
const WORKLOADS: [(&str, usize, usize, usize, &str); 18] = [
    ("bed", 100_000, 100_000, 1, "20x"),
    ("bed", 100_000, 100_000, 16, "10x"),
    ("bed", 100_000, 100_000, 128, "4x"),
    ("bed", 2_500, 2_000_000, 1, "8x"),
    ("vcf.gz", 20_000, 20_000, 1, "4x"),
    ("vcf.gz with DS", 20_000, 10_000, 1, "3.5x"),
    ("BCF", 20_000, 20_000, 1, "3x"),
    ("BGEN with dosages", 20_000, 10_000, 1, "2.5x"),
    ("pgen", 100_000, 100_000, 1, "10x"),
    ("pgen with dosages", 20_000, 10_000, 1, "3x"),
    ("pgen with dosages", 20_000, 10_000, 64, "-"),
    ("pgen", 2_500, 2_000_000, 1, "-"),
    ("BCF with DS", 3_333, 50_000, 2, "-"),
    ("BGEN with dosages", 200_000, 1_500, 20, "-"),
    ("vcf.gz with DS", 3_333, 50_000, 2, "-"),
    ("bed", 487_409, 10_000, 3, "-"),
    ("bed", 12_345, 300_000, 40, "-"),
    ("vcf.gz", 503, 400_000, 1, "-"),
];

pub const HEADER: &str = "\n| samples x variants | scores | plink2 | genoscore | ratio | target | heap |\n|---|--:|--:|--:|--:|--:|--:|";

pub fn run(bench: &Bench) -> Result<()> {
    println!("{HEADER}");
    for (format, sample_count, variant_count, score_count, target) in WORKLOADS {
        let variant_count = bench.scale_count(variant_count);
        let name = format!("{format}, {sample_count} x {variant_count}");
        if bench.is_selected(&format!("score {name} | {score_count}")) {
            compare_with_plink2(
                bench,
                &name,
                &Input::create(bench, format, sample_count, variant_count)?,
                score_count,
                target,
            )?;
        }
    }
    time_indexed_reads(bench)?;
    if bench.is_selected("score sparse") { time_sparse_scores(bench) } else { Ok(()) }
}

/// Scores every variant with both programs, and prints a row.
pub fn compare_with_plink2(
    bench: &Bench,
    name: &str,
    input: &Input,
    score_count: usize,
    target: &str,
) -> Result<()> {
    let bim = bench.read_rows(&format!("{}.bim", input.prefix))?;
    let variant_count = bim.len();
    std::fs::write(bench.path("weights"), format_weights_table(bim.iter(), score_count, 1)?)?;
    drop(bim);

    let measurement =
        bench.measure_genoscore(&format!("score {} --weights weights", input.genoscore_options))?;
    let columns =
        format!("--score weights 1 2 header-read cols=scoresums --score-col-nums 3-{}", score_count + 2);
    let columns = columns.trim_end_matches(" --score-col-nums 3-3");
    // plink2 keeps a thread for reading, so one more than the cores is usually its best.
    let attempts = [1, 2].map(|extra| {
        format!("{} {columns} --threads {} --out peer", input.plink_options, bench.core_count + extra)
    });
    let peer_seconds = bench.measure_min_time("plink2", attempts)?;
    check_agreement(bench, score_count, variant_count, input.prefix.starts_with('d'))?;
    let seconds = measurement.seconds;
    let heap = measurement.heap_megabytes;
    println!(
        "| {name} | {score_count} | {peer_seconds:.2} s | {seconds:.2} s | {:.1}x | {target} | {heap:.0} MB |",
        peer_seconds / seconds
    );
    Ok(())
}

/// Laplace weights for A1 of these .bim rows.
pub fn format_weights_table<'a>(
    rows: impl Iterator<Item = &'a Vec<String>>,
    score_count: usize,
    seed: u64,
) -> Result<String> {
    let mut random = Random::seed_from_u64(seed);
    let mut text = (0..score_count).fold("SNP\tA1".to_owned(), |header, score| format!("{header}\tS{score}"));
    for row in rows {
        write!(text, "\n{}\t{}", row[1], row[4])?;
        for _ in 0..score_count {
            let magnitude: f64 = random.sample(rand_distr::Exp1);
            write!(text, "\t{:.8}", if random.random() { 0.01 * magnitude } else { -0.01 * magnitude })?;
        }
    }
    Ok(text + "\n")
}

/// plink2 prints six significant digits, and rounds dosages to 15 bits.
fn check_agreement(bench: &Bench, score_count: usize, variant_count: usize, has_dosages: bool) -> Result<()> {
    let actual = bench.read_last_columns("genoscore.scores.tsv", score_count)?;
    let expected = bench.read_last_columns("peer.sscore", score_count)?;
    let tolerance = 0.01 * (2.0 * variant_count as f64).sqrt() * if has_dosages { 1e-4 } else { 1e-6 };
    let agree = actual
        .iter()
        .zip(&expected)
        .all(|(actual, expected)| (actual - expected).abs() <= tolerance + 5e-6 * expected.abs());
    if agree && actual.len() == expected.len() { Ok(()) } else { Err("genoscore and plink2 disagree".into()) }
}

/// Many files of few variants each, beside 200 dense scores.
fn time_sparse_scores(bench: &Bench) -> Result<()> {
    let prefix = bench.simulate_cohort(100_000, bench.scale_count(100_000))?;
    let bim = bench.read_rows(&format!("{prefix}.bim"))?;
    println!("\n| bed, 100000 x {} | genoscore | heap |\n|---|--:|--:|", bim.len());
    for (files, step, score_count, format) in
        [(200, 100, 1, "tsv"), (2000, 500, 1, "tsv"), (2000, 500, 1, "parquet"), (1, 1, 200, "tsv")]
    {
        let directory = format!("files{files}x{}", bim.len());
        let rows = bim.len() / step;
        std::fs::create_dir_all(bench.path(&directory))?;
        for file in 0..files {
            let table =
                format_weights_table(bim.sample(&mut Random::seed_from_u64(file), rows), score_count, file)?;
            std::fs::write(bench.path(&format!("{directory}/{file}.txt")), table)?;
        }
        let measurement = bench
            .measure_genoscore(&format!("score --geno {prefix} --weights {directory} --format {format}"))?;
        let seconds = measurement.seconds;
        let heap = measurement.heap_megabytes;
        println!(
            "| {files} x {score_count} scores of {rows} variants, to {format} | {seconds:.2} s | {heap:.0} MB |"
        );
    }
    Ok(())
}

/// A score of a thousandth of the variants, with an index and without.
fn time_indexed_reads(bench: &Bench) -> Result<()> {
    println!(
        "\n| 0.1% of the variants | all variants | no index | index | proportion of the faster |\n|---|--:|--:|--:|--:|"
    );
    for (format, suffix) in [("vcf.gz", "vcf.gz.tbi"), ("BCF", "bcf.csi"), ("BGEN", "bgen.bgi")] {
        let sample_count = 2_500;
        let variant_count = bench.scale_count(1_000_000);
        if !bench.is_selected(&format!("score indexed {format}")) {
            continue;
        }
        let Input { prefix, genoscore_options: geno, .. } =
            Input::create(bench, format, sample_count, variant_count)?;
        let bim = bench.read_rows(&format!("{prefix}.bim"))?;
        let table = |rows: &mut dyn Iterator<Item = &Vec<String>>| {
            rows.fold("CHR POS A1 W\n".to_owned(), |text, row| {
                text + &format!("{} {} {} 0.01\n", row[0], row[3], row[4])
            })
        };
        std::fs::write(bench.path("weights"), table(&mut bim.iter()))?;
        std::fs::write(
            bench.path("few"),
            table(&mut bim.sample(&mut Random::seed_from_u64(1), variant_count / 1000)),
        )?;
        let time = |weights: &str| {
            bench.measure_genoscore(&format!("score {geno} --weights {weights}")).map(|run| run.seconds)
        };
        _ = std::fs::remove_file(bench.path(&format!("{prefix}.{suffix}")));
        let all = time("weights")?;
        let unindexed = time("few")?;
        let expected = bench.read_last_columns("genoscore.scores.tsv", 1)?;
        let file = format!("{prefix}.{}", &suffix[..suffix.len() - 4]);
        match format {
            "BGEN" => bench.run("bgenix", &format!("-index -g {file}"))?,
            _ => bench.run(
                "bcftools",
                &format!("index --threads 2 -{} {file}", &suffix[suffix.len() - 3..][..1]),
            )?,
        };
        let seconds = time("few")?;
        if bench
            .read_last_columns("genoscore.scores.tsv", 1)?
            .iter()
            .zip(expected)
            .any(|(a, b)| (a - b).abs() > 1e-6)
        {
            return Err("the index changes the scores".into());
        }
        let percent = 100.0 * seconds / unindexed.min(all);
        println!(
            "| {format}, {sample_count} x {variant_count} | {all:.2} s | {unindexed:.2} s | {seconds:.3} s | {percent:.1}% |"
        );
    }
    Ok(())
}
