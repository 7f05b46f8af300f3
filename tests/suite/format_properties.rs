//! Every format yields the values that it stores, and therefore the same scores and clumps.

use genoscore::genotype::CohortOptions;
use genoscore::{Context, SimdLevel};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use crate::common::*;
use crate::writers::*;

/// Writes and returns columns of weights, on ALT for even sites and on REF for odd ones.
fn write_weights(
    directory: &TestDirectory,
    variant_count: usize,
    score_count: usize,
    seed: u64,
) -> Vec<Vec<f64>> {
    let random = &mut Random::seed_from_u64(seed);
    let mut draw = |score: usize| match score % 3 {
        0 => 0.1,
        1 => random.random_range(-1.0..1.0) * 10f64.powi(random.random_range(-9..9)),
        _ => random.random_range(-1.0..1.0) * f64::from(random.random_bool(0.5)),
    };
    let columns: Vec<Vec<f64>> =
        (0..score_count).map(|score| (0..variant_count).map(|_| draw(score)).collect()).collect();
    let mut text = (0..score_count).fold("SNP A1".to_owned(), |text, score| format!("{text} S{score}"));
    for variant in 0..variant_count {
        text += &format!("\nrs{variant} {}", ["G", "A"][variant % 2]);
        text.extend(columns.iter().map(|weights| format!(" {:e}", weights[variant])));
    }
    directory.write("w", text + "\n");
    columns
}

#[track_caller]
fn assert_scores(directory: &TestDirectory, stored: &DosageMatrix, columns: &[Vec<f64>]) {
    for (score, weights) in columns.iter().enumerate() {
        let effect = |variant: usize, dosage: f64| {
            weights[variant] * if variant.is_multiple_of(2) { dosage } else { 2.0 - dosage }
        };
        let norm = weights.iter().map(|weight| weight * weight).sum::<f64>().sqrt();
        let name = if columns.len() == 1 { "w".to_owned() } else { format!("S{score}") };
        let actual = directory.read_numeric_column("o.scores.tsv", &name);
        assert_close(&actual, &compute_naive_dosage_score(stored, effect), 1e-6 * norm);
    }
    let missing =
        (0..stored[0].len()).map(|sample| stored.iter().filter(|row| row[sample].is_none()).count() as f64);
    assert_eq!(directory.read_numeric_column("o.samples.tsv", "N_MISSING"), missing.collect::<Vec<_>>());
}

struct GwasRow {
    beta: f64,
    p: f64,
}

fn write_gwas(directory: &TestDirectory, variant_count: usize, seed: u64) -> Vec<GwasRow> {
    let mut random = Random::seed_from_u64(seed);
    let draw_row = |_| GwasRow { beta: random.random_range(-1.0..1.0), p: random.random() };
    let rows = Vec::from_iter((0..variant_count).map(draw_row));
    let lines = rows.iter().enumerate().map(|(index, row)| format!("rs{index} G A {} {}\n", row.beta, row.p));
    directory.write("gwas", "SNP A1 A2 BETA P\n".to_owned() + &lines.collect::<String>());
    rows
}

/// Returns the index variants of greedy clumping at r² 0.1 within 20 kb, by ascending p.
fn clump_naively(sites: &[TestVariant], matrix: &DosageMatrix, gwas: &[GwasRow]) -> Vec<usize> {
    let mut remaining: Vec<usize> = (0..sites.len()).collect();
    remaining.sort_by(|&a, &b| gwas[b].p.total_cmp(&gwas[a].p));
    let mut indices = Vec::new();
    while let Some(index) = remaining.pop() {
        remaining.retain(|&other| {
            let (a, b): (Vec<f64>, Vec<f64>) =
                matrix[index].iter().zip(&matrix[other]).filter_map(|(a, b)| a.zip(*b)).unzip();
            sites[index].chrom != sites[other].chrom
                || sites[index].pos.abs_diff(sites[other].pos) >= 20_000
                || compute_correlation(&a, &b).powi(2) <= 0.1
        });
        indices.push(index);
    }
    indices
}

proptest! {
    #![proptest_config(create_proptest_config(6))]

    #[test]
    fn read_returns_stored_values_for_every_format_and_simd_level(
        seed: u64,
        sample_count in prop_oneof![1..20usize, 250..262usize, 50..700usize],
        dosage_fraction in prop_oneof![Just(0.0), Just(0.02), Just(0.9)],
    ) {
        let (sites, matrix) = generate_cohort(seed, sample_count, 30, dosage_fraction);
        for format in 0..FORMAT_COUNT {
            let directory = TestDirectory::new();
            let (name, stored) = write_format(&directory, format, seed, &sites, &matrix);
            for level in SimdLevel::detect_all() {
                let context = Context { level, ..Context::default() };
                let rows = read_rows(directory.path(name), CohortOptions::default(), &context).unwrap();
                assert_same_matrix(&rows.into_iter().map(|(_, row)| row).collect(), &stored, 5e-10);
            }
        }
    }

    #[test]
    fn score_and_clump_agree_across_formats(seed: u64, sample_count in 50..600usize) {
        let (sites, matrix) = generate_cohort(seed, sample_count, 60, 0.0);
        let bed = TestDirectory::new();
        let compute_results = |directory: &TestDirectory, name: &str| {
            let columns = write_weights(directory, sites.len(), 2, seed);
            write_gwas(directory, sites.len(), seed);
            directory.run(&format!("score --geno {name} --weights w --out o"));
            directory.run(&format!("clump --geno {name} --gwas gwas --out o"));
            directory.run(&format!("clump --geno {name} --gwas gwas --r2-method haplotype --out h"));
            assert_scores(directory, &matrix, &columns);
            ["o.samples.tsv", "o.clumps.tsv", "h.clumps.tsv"].map(|output| directory.read(output))
        };
        bed.write_bed("g", &sites);
        let expected = compute_results(&bed, "g");
        for format in 0..FORMAT_COUNT {
            let directory = TestDirectory::new();
            let (name, _) = write_format(&directory, format, seed, &sites, &matrix);
            assert!(compute_results(&directory, name) == expected, "format {format} differs");
        }
    }
}

proptest! {
    #![proptest_config(create_proptest_config(20))]

    #[test]
    fn score_of_dosages_matches_the_oracle_at_every_simd_level(
        seed: u64,
        sample_count in 120..700usize,
        variant_count in prop_oneof![3..40usize, 250..400usize],
        score_count in prop_oneof![1..4usize, 8..36usize],
        format in 0..FORMAT_COUNT,
        keeps_half: bool,
        dosage_fraction in prop_oneof![Just(0.02), Just(0.3), Just(1.0)],
    ) {
        let directory = TestDirectory::new();
        let (sites, matrix) = generate_cohort(seed, sample_count, variant_count, dosage_fraction);
        let (name, mut stored) = write_format(&directory, format, seed, &sites, &matrix);
        let columns = write_weights(&directory, variant_count, score_count, seed);
        let step = 1 + usize::from(keeps_half);
        let kept = Vec::from_iter(generate_sample_names(sample_count).into_iter().step_by(step));
        directory.write("keep", kept.join("\n"));
        for row in &mut stored {
            *row = row.iter().copied().step_by(step).collect();
        }
        let mut outputs = Vec::new();
        for (level, threads) in SimdLevel::detect_all().into_iter().zip([3, 2, 5, 1]) {
            let options = format!("--keep keep --weights w --min-overlap 0 --threads {threads} --out o");
            let mut command = directory.build_genoscore_command(&format!("score --geno {name} {options}"));
            run_command(command.env(SimdLevel::ENVIRONMENT_VARIABLE, level.name())).assert_success();
            outputs.push(directory.read("o.scores.tsv"));
        }
        assert!(outputs.iter().all(|output| *output == outputs[0]));
        assert_scores(&directory, &stored, &columns);
    }

    #[test]
    fn grid_of_dosages_matches_the_oracle(seed: u64, sample_count in 200..400usize, format in 0..FORMAT_COUNT) {
        let directory = TestDirectory::new();
        let (sites, matrix) = generate_cohort(seed, sample_count, 80, 0.5);
        let (name, stored) = write_format(&directory, format, seed, &sites, &matrix);
        let gwas = write_gwas(&directory, sites.len(), seed);
        let indices = clump_naively(&sites, &stored, &gwas);
        let compute_scores = |threshold: f64| {
            let is_used = |variant: usize| indices.contains(&variant) && gwas[variant].p <= threshold;
            compute_naive_dosage_score(&stored, |i, dosage| gwas[i].beta * dosage * f64::from(is_used(i)))
        };
        let mut random = Random::seed_from_u64(seed);
        let y = Vec::from_iter(compute_scores(1.0).iter().map(|x| x + random.random_range(-4.0..4.0)));
        let rows: String = y.iter().enumerate().map(|(sample, y)| format!("S{sample} {y}\n")).collect();
        directory.write("pheno", format!("IID Y\n{rows}"));

        let options = "--kb 20 --correction none --thresholds 0.5,1 --allow-overlap --out o";
        directory.run(&format!("grid --geno {name} --gwas gwas --pheno pheno {options}"));
        let ids = Vec::from_iter(indices.iter().map(|index| format!("rs{index}")));
        assert_eq!(directory.read_text_column("o.clumps.tsv", "ID"), ids);
        let compute_r2 = |threshold| compute_correlation(&compute_scores(threshold), &y).max(0.0).powi(2);
        assert_close(&directory.read_numeric_column("o.grid.tsv", "R2"), &[0.5, 1.0].map(compute_r2), 1e-5);
    }
}

/// With this many samples, rows with few carriers use the sparse kernel, and sums span several tiles.
#[test]
fn score_of_rare_variants_in_a_large_cohort_matches_the_oracle() {
    let (mut sites, mut matrix) = generate_cohort(5, 17_001, 48, 0.3);
    for (index, (site, row)) in sites.iter_mut().zip(&mut matrix).enumerate().step_by(2) {
        let common = Some(2 * u8::from(index % 4 == 0));
        site.calls = vec![common; 17_001];
        for sample in (0..17_001).step_by(997 + index) {
            site.calls[sample] = [Some(1), None, Some(0), Some(2)][sample % 4];
        }
        *row = to_dosage_matrix(std::slice::from_ref(site)).remove(0);
    }
    for score_count in [1, 3, 19] {
        let directory = TestDirectory::new();
        let columns = write_weights(&directory, sites.len(), score_count, 5);
        directory.write_bed("g", &sites);
        directory.run("score --geno g.bed --weights w --out o");
        assert_scores(&directory, &to_dosage_matrix(&sites), &columns);
        let (name, stored) = write_format(&directory, 4, score_count as u64, &sites, &matrix);
        for memory in ["1G", "1M"] {
            directory.run(&format!("score --geno {name} --weights w --memory {memory} --out o"));
            assert_scores(&directory, &stored, &columns);
        }
    }
}

/// Samples are copies of 40 founders, so genotype patterns repeat. 35 scores are two full groups and a small one.
#[test]
fn score_of_imputed_cohort_with_ld_matches_the_oracle_at_every_simd_level() {
    const SAMPLE_COUNT: usize = 8500;
    let (mut variants, founders) = generate_cohort(7, 40, 100, 0.3);
    let matrix: DosageMatrix =
        founders.iter().map(|row| row.iter().copied().cycle().take(SAMPLE_COUNT).collect()).collect();
    for variant in &mut variants {
        variant.calls = variant.calls.iter().copied().cycle().take(SAMPLE_COUNT).collect();
    }
    for format in 0..FORMAT_COUNT {
        let directory = TestDirectory::new();
        let (name, stored) = write_format(&directory, format, 7, &variants, &matrix);
        let columns = write_weights(&directory, variants.len(), 35, 7);
        let mut outputs = Vec::new();
        for (level, threads) in SimdLevel::detect_all().into_iter().zip([3, 1]) {
            let mut command = directory.build_genoscore_command(&format!(
                "score --geno {name} --weights w --min-overlap 0 --threads {threads} --out o"
            ));
            run_command(command.env(SimdLevel::ENVIRONMENT_VARIABLE, level.name())).assert_success();
            outputs.push(directory.read("o.scores.tsv"));
        }
        assert!(outputs.iter().all(|output| *output == outputs[0]));
        assert_scores(&directory, &stored, &columns[..3]);
        let last = compute_naive_dosage_score(&stored, |variant, dosage| {
            columns[33][variant] * if variant % 2 == 0 { dosage } else { 2.0 - dosage }
        });
        assert_close(&directory.read_numeric_column("o.scores.tsv", "S33"), &last, 1e-6);
    }
}

#[test]
fn score_of_split_dosages_is_independent_of_the_memory_limit() {
    let (variants, matrix) = generate_cohort(8, 9000, 70, 0.1);
    for format in [4, 7] {
        let directory = TestDirectory::new();
        let (name, _) = write_format(&directory, format, 8, &variants, &matrix);
        let header = (0..20).fold("SNP A1".to_owned(), |text, score| format!("{text} S{score}"));
        let rows = (0..70).map(|index| {
            (0..20).fold(format!("rs{index} G"), |text, score| {
                format!("{text} {}", f64::from(1 + 20 * index + score).sin())
            })
        });
        directory.write_lines("w", std::iter::once(header).chain(rows));
        let [one_pass, several_passes] = ["1G", "1M"].map(|memory| {
            directory
                .run(&format!("score --geno {name} --weights w --min-overlap 0 --memory {memory} --out o"));
            directory.read("o.scores.tsv")
        });
        assert!(!directory.read("o.run.json").contains("\"passes\": 1\n"));
        assert!(one_pass == several_passes, "format {format} differs");
    }
}

/// Rounding each batch's residuals to nearest would have the same error in every batch.
#[test]
fn score_of_equal_dosages_and_equal_weights_is_within_the_bound() {
    const VARIANT_COUNT: usize = 50_000;
    let directory = TestDirectory::new();
    let declaration = "##FORMAT=<ID=DS,Number=A,Type=Float>\n#CHROM";
    let header = format_vcf_header(&generate_sample_names(20)).replace("#CHROM", declaration);
    let records = (0..VARIANT_COUNT).map(|index| {
        format!("1\t{}\trs{index}\tA\tG\t.\t.\t.\tDS\t0.123\t1.7{}\n", index + 1, "\t2".repeat(18))
    });
    directory.write("g.vcf", header + &records.collect::<String>());
    directory.write(
        "w",
        (0..VARIANT_COUNT).fold("SNP A1 S0 S1 S2 S3 S4 S5 S6 S7\n".to_owned(), |text, index| {
            text + &format!("rs{index} G{}\n", " 0.1".repeat(8))
        }),
    );
    directory.run("score --geno g.vcf --weights w --out o");
    let dosages = [0.123, 1.7].into_iter().chain([2.0; 18]);
    let expected = Vec::from_iter(dosages.map(|dosage| 0.1 * dosage * VARIANT_COUNT as f64));
    assert_close(
        &directory.read_numeric_column("o.scores.tsv", "S7"),
        &expected,
        1e-7 * (VARIANT_COUNT as f64).sqrt(),
    );
}

#[test]
fn read_crosses_pgen_header_blocks_and_bcf_chunks() {
    let (sites, matrix) = generate_cohort(6, 5, 66_000, 0.2);
    let (wide_sites, wide) = generate_cohort(6, 110_000, 5, 0.2);
    for (sites, matrix, format) in
        [(&sites, &matrix, 4), (&sites, &matrix, 3), (&wide_sites, &wide, 3), (&wide_sites, &wide, 4)]
    {
        let directory = TestDirectory::new();
        let (name, stored) = write_format(&directory, format, 6, sites, matrix);
        assert_same_matrix(&read_default_matrix(directory.path(name)), &stored, 5e-10);
    }
}

/// A truncated file is rejected, and a changed byte gives an error or valid dosages.
#[test]
fn read_never_panics_on_corrupt_files() {
    let (sites, matrix) = generate_cohort(7, 70, 9, 0.3);
    for format in 1..FORMAT_COUNT {
        let directory = TestDirectory::new();
        let (name, _) = write_format(&directory, format, 7, &sites, &matrix);
        let original = directory.read_bytes(name);
        let read = || read_rows(directory.path(name), CohortOptions::default(), &Context::default());
        for offset in (0..original.len()).step_by(original.len() / 300 + 1) {
            directory.write(name, &original[..offset]);
            // An uncompressed BCF has no end marker, so truncation between records is undetectable.
            assert!(read().is_err() || format == 2, "format {format} was read when truncated at {offset}");
            for byte in [0, 0xff, original[offset] ^ 1] {
                directory.write(name, [&original[..offset], &[byte], &original[offset + 1..]].concat());
                let rows = read().unwrap_or_default();
                let mut dosages = rows.iter().flat_map(|(_, row)| row.iter().flatten());
                assert!(dosages.all(|dosage| (0.0..=2.0).contains(dosage)));
            }
        }
    }
}

/// The .bim is a named pipe. Once far more has been written to it than opening reads ahead, the run has mapped
/// the .bed and checked it for changes. It reads the mapping only after the pipe is closed.
#[test]
#[cfg(unix)]
fn qc_reports_a_mapped_file_that_is_truncated_during_the_run() {
    use std::io::Write;
    const VARIANT_COUNT: usize = 24_000;
    let directory = TestDirectory::new();
    directory.write("g.bed", [&[0x6c, 0x1b, 1], &[0; VARIANT_COUNT][..]].concat());
    directory.write("g.fam", "f a 0 0 0 -9\n");
    directory.run_reference_tool("mkfifo", "g.bim");
    let mut command = directory.build_genoscore_command("qc --geno g --threads 2 --out o");
    let child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut bim = std::fs::File::create(directory.path("g.bim")).unwrap();
    let row = format!("1 {} 0 1 A G\n", "v".repeat(1000));
    bim.write_all(row.repeat(VARIANT_COUNT).as_bytes()).unwrap();
    directory.write("g.bed", "");
    drop(bim);
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    ProcessOutput { status: output.status.code(), stderr }.assert_failure(&["memory-mapped", "truncated"]);
    assert_eq!(directory.list_files(), ["g.bed", "g.bim", "g.fam"]);
}
