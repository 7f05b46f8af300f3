//! Every command that reads genotypes, in every format, and the commands that read tables alone.

use std::fmt::Write;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

use crate::formats::Input;
use crate::harness::{Bench, Result};

const FORMATS: [&str; 5] = ["bed", "pgen", "BGEN", "BCF", "vcf.gz"];
/// `{s}` stands for the cohort's prefix, and `{g}` for the option that reads it.
const GENOTYPE_COMMANDS: [(&str, &str); 7] = [
    ("score", "score {g} --weights {s}.weights.tsv"),
    ("qc", "qc {g}"),
    ("gwas", "gwas {g} --pheno {s}.pheno.tsv --pheno-name Y"),
    ("clump", "clump {g} --gwas {s}.gwas.tsv"),
    ("grid", "grid {g} --gwas {s}.gwas.tsv --pheno {s}.pheno.tsv --pheno-name Y"),
    ("ldpred-inf", "weights --method ldpred-inf --ld {f} --gwas {s}.gwas.tsv --kb 500"),
    (
        "compare",
        "compare {g} --gwas {s}.gwas.tsv --pheno {s}.pheno.tsv --pheno-name Y --ldpred-kb 500 --methods eb,ldpred-inf",
    ),
];

pub fn run(bench: &Bench) -> Result<()> {
    for (sample_count, variant_count) in [(500, 5_000), (15_000, 25_000)] {
        if bench.is_selected(&format!("commands formats {sample_count}")) {
            time_genotype_commands(bench, sample_count, bench.scale_count(variant_count))?;
        }
    }
    if bench.is_selected("commands tables") { time_table_commands(bench) } else { Ok(()) }
}

fn time_genotype_commands(bench: &Bench, sample_count: usize, variant_count: usize) -> Result<()> {
    let names = GENOTYPE_COMMANDS.map(|(name, _)| format!("`{name}`")).join(" | ");
    println!(
        "\n| {sample_count} x {variant_count} | {names} |\n|---|{}",
        "--:|".repeat(GENOTYPE_COMMANDS.len())
    );
    let prefix = bench.simulate_cohort(sample_count, variant_count)?;
    let mut files = Vec::new();
    for (format, suffix) in FORMATS.into_iter().zip(["bed", "pgen", "bgen", "bcf", "vcf.gz"]) {
        Input::create(bench, format, sample_count, variant_count)?;
        files.push((format.to_owned(), format!("{prefix}.{suffix} --sample {prefix}.fam")));
    }
    let imputed = write_imputed_cohort(bench, &prefix, sample_count)?;
    files.extend(
        [("pgen", "pgen"), ("BGEN", "bgen")]
            .map(|(format, suffix)| (format!("{format} with dosages"), format!("{imputed}.{suffix}"))),
    );
    for (format, file) in files {
        let mut row = format!("| {format} |");
        for (_, command) in GENOTYPE_COMMANDS {
            let command = command.replace("{g}", "--geno {f}").replace("{f}", &file).replace("{s}", &prefix);
            write!(
                row,
                " {:.2} |",
                bench.run_sampling_heap(&command)?.seconds.min(bench.run_sampling_heap(&command)?.seconds)
            )?;
        }
        println!("{row}");
    }
    Ok(())
}

/// Writes the cohort with 30% of its calls replaced by a nearby dosage, and returns the prefix.
fn write_imputed_cohort(bench: &Bench, source: &str, sample_count: usize) -> Result<String> {
    let prefix = format!("i{source}");
    if bench.path(&format!("{prefix}.bgen")).exists() {
        return Ok(prefix);
    }
    let bed = std::fs::read(bench.path(&format!("{source}.bed")))?;
    let mut random = Random::seed_from_u64(1);
    let mut table = std::io::BufWriter::new(std::fs::File::create(bench.path("dosages"))?);
    for (variant, row) in
        bench.read_rows(&format!("{source}.bim"))?.iter().zip(bed[3..].chunks(sample_count.div_ceil(4)))
    {
        let mut line = [0, 3, 1, 4, 5].map(|column| &*variant[column]).join(" ");
        for sample in 0..sample_count {
            let dosage = [2000, 1000, 1000, 0][usize::from(row[sample / 4] >> (2 * (sample % 4)) & 3)];
            let noise = if random.random_bool(0.3) { random.random_range(1..200) } else { 0 };
            let value = if dosage == 0 { noise } else { dosage - noise };
            write!(line, " {}.{:03}", value / 1000, value % 1000)?;
        }
        std::io::Write::write_all(&mut table, (line + "\n").as_bytes())?;
    }
    table.into_inner()?;
    let layout = "noheader skip0=2 chr-col-num=1 pos-col-num=2 format=1 ref-last";
    bench.run("plink2", &format!("--import-dosage dosages {layout} --fam {source}.fam --out {prefix}"))?;
    std::fs::remove_file(bench.path("dosages"))?;
    bench.run("plink2", &format!("--pfile {prefix} --export bgen-1.2 bits=8 ref-first --out {prefix}"))?;
    Ok(prefix)
}

/// Times each command at two sizes, the second ten times the first.
fn time_table_commands(bench: &Bench) -> Result<()> {
    println!("\n| 100,000 rows, and 1,000,000 | time | heap | time | heap |\n|---|--:|--:|--:|--:|");
    let commands = [
        ("evaluate, 4 scores", "evaluate --scores {t}.scores --pheno {t}.pheno --pheno-name Y"),
        (
            "evaluate, binary, 10 covariates",
            "evaluate --scores {t}.scores --pheno {t}.pheno --pheno-name CASE --covar {t}.pcs",
        ),
        (
            "evaluate, with a baseline",
            "evaluate --scores {t}.scores --pheno {t}.pheno --pheno-name CASE --baseline S0",
        ),
        ("adjust, 10 components", "adjust --scores {t}.scores --pcs {t}.pcs"),
        ("weights, eb", "weights --method eb --gwas {s}.gwas.tsv"),
        ("weights, eb, with p and no SE", "weights --method eb --gwas {t}.gwas"),
        ("weights, ltdr", "weights --method ltdr --gwas {s}.gwas.tsv"),
    ];
    let inputs = [
        write_tables(bench, bench.scale_count(100_000))?,
        write_tables(bench, bench.scale_count(1_000_000))?,
    ];
    for (name, command) in commands {
        let mut row = format!("| {name} |");
        for (tables, simulated) in &inputs {
            let run = bench.measure_genoscore(&command.replace("{t}", tables).replace("{s}", simulated))?;
            write!(row, " {:.2} s | {:.0} MB |", run.seconds, run.heap_megabytes)?;
        }
        println!("{row}");
    }
    Ok(())
}

/// Writes the input tables. Returns the prefixes of the sample tables and of a simulated GWAS.
fn write_tables(bench: &Bench, row_count: usize) -> Result<(String, String)> {
    let prefix = format!("t{row_count}");
    let simulated = bench.simulate_cohort(4, row_count)?;
    let mut random = Random::seed_from_u64(1);
    let mut texts =
        ["IID S0 S1 S2 S3", "IID Y CASE", "IID PC1 PC2 PC3 PC4 PC5 PC6 PC7 PC8 PC9 PC10"].map(String::from);
    for row in 0..row_count {
        let mut normal = || random.sample::<f64, _>(rand_distr::StandardNormal);
        let y = normal();
        let [scores, pheno, pcs] = &mut texts;
        for text in [&mut *scores, &mut *pheno, &mut *pcs] {
            write!(text, "\nP{row}")?;
        }
        for _ in 0..4 {
            write!(scores, " {:.6}", 0.3 * y + normal())?;
        }
        write!(pheno, " {y:.4} {}", u8::from(y > 1.0))?;
        for _ in 0..10 {
            write!(pcs, " {:.5}", normal())?;
        }
    }
    for (suffix, text) in ["scores", "pheno", "pcs"].into_iter().zip(texts) {
        std::fs::write(bench.path(&format!("{prefix}.{suffix}")), text + "\n")?;
    }
    let gwas = bench.read_rows(&format!("{simulated}.gwas.tsv"))?;
    let columns: Vec<usize> = (0..gwas[0].len()).filter(|&column| gwas[0][column] != "SE").collect();
    let line =
        |row: &Vec<String>| columns.iter().map(|&column| &*row[column]).collect::<Vec<_>>().join("\t") + "\n";
    std::fs::write(bench.path(&format!("{prefix}.gwas")), gwas.iter().map(line).collect::<String>())?;
    Ok((prefix, simulated))
}
