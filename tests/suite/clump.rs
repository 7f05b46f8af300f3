//! Clumping against a naive greedy loop, and the parsing of summary statistics.

use genoscore::SimdLevel;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::common::*;

/// Holds variant IDs. The members are sorted.
#[derive(Debug, PartialEq)]
struct Clump {
    index: String,
    members: Vec<String>,
}

fn clump_naively(variants: &[TestVariant], p: &[f64], r2: f64, distance: u32) -> Vec<Clump> {
    let mut order: Vec<usize> = (0..variants.len()).collect();
    order.sort_by(|&a, &b| p[a].total_cmp(&p[b]));
    let mut is_assigned = vec![false; variants.len()];
    let mut clumps = Vec::new();
    for index in order {
        if std::mem::replace(&mut is_assigned[index], true) {
            continue;
        }
        let mut members = Vec::new();
        for (other, is_assigned) in variants.iter().zip(&mut is_assigned) {
            let is_in_window =
                other.chrom == variants[index].chrom && other.pos.abs_diff(variants[index].pos) < distance;
            if !*is_assigned && is_in_window && compute_naive_r2(&variants[index], other) > r2 {
                *is_assigned = true;
                members.push(other.id.clone());
            }
        }
        members.sort();
        clumps.push(Clump { index: variants[index].id.clone(), members });
    }
    clumps
}

fn read_clumps(directory: &TestDirectory) -> Vec<Clump> {
    let [ids, lists] = ["ID", "MEMBERS"].map(|name| directory.read_text_column("o.clumps.tsv", name));
    let parse_clump = |(index, list): (String, String)| {
        let mut members: Vec<String> = list.split(',').filter(|id| *id != ".").map(Into::into).collect();
        members.sort();
        Clump { index, members }
    };
    ids.into_iter().zip(lists).map(parse_clump).collect()
}

/// Writes `gwas`, in the reverse order of `variants`.
fn write_p_values(directory: &TestDirectory, variants: &[TestVariant], p: &[f64]) {
    let rows = variants.iter().zip(p).rev().map(|(variant, p)| format!("{} {p}\n", variant.id));
    directory.write("gwas", format!("SNP P\n{}", rows.collect::<String>()));
}

#[test]
fn clump_matches_greedy_loop_for_every_level_format_and_order() {
    for (seed, sample_count, variant_count, missing_rate, r2) in [
        (1, 130, 5000, 0.0, 0.1003),
        (2, 513, 700, 0.01, 0.1003),
        (3, 777, 500, 0.3, 0.5003),
        (4, 256, 500, 0.002, 0.0203),
    ] {
        let directory = simulate_cohort(&format!(
            "--samples {sample_count} --variants {variant_count} --chromosomes 2 --missing-rate {missing_rate} --seed {seed} --format vcf"
        ));
        let random = &mut Random::seed_from_u64(seed);
        let mut variants = read_variants(&directory, "s.vcf");
        if seed % 2 == 0 {
            variants.shuffle(random);
        }
        // Few distinct p-values, so that ties are broken by file order.
        let p: Vec<f64> = variants.iter().map(|_| f64::from(random.random_range(1..=200)) / 200.0).collect();
        write_p_values(&directory, &variants, &p);
        directory.write_bed("g", &variants);
        directory.write("v.vcf", format_vcf(&variants));
        let expected = clump_naively(&variants, &p, r2, 100_000);
        assert!(expected.len() < variant_count * 9 / 10);
        let inputs = ["g --threads 4", "v.vcf", "g --threads 1", "v.vcf --ld g"];
        for (level, input) in SimdLevel::detect_all().into_iter().zip(inputs) {
            let arguments = format!("clump --gwas gwas --r2 {r2} --kb 100 --out o --geno {input}");
            let mut command = directory.build_genoscore_command(&arguments);
            run_command(command.env(SimdLevel::ENVIRONMENT_VARIABLE, level.name())).assert_success();
            assert!(read_clumps(&directory) == expected, "seed {seed}, {}", level.name());
        }
    }
}

#[test]
fn clump_takes_ld_from_kept_samples_or_reference() {
    let directory =
        simulate_cohort("--samples 300 --variants 400 --chromosomes 1 --gwas-samples 2000 --format vcf");
    let mut variants = read_variants(&directory, "s.vcf");
    let p = directory.read_numeric_column("s.gwas.tsv", "P");
    directory.write_bed("all", &variants);
    for variant in &mut variants {
        variant.calls.truncate(90);
    }
    directory.write("keep", generate_sample_names(90).join("\n"));
    let command = "clump --geno all --gwas s.gwas.tsv --r2 0.1003 --out o";
    directory.run(&format!("{command} --keep keep"));
    assert_eq!(read_clumps(&directory), clump_naively(&variants, &p, 0.1003, 500_000));

    // The reference lacks the first 10 variants, and has REF and ALT swapped.
    let mut panel = variants[10..].to_vec();
    for variant in &mut panel {
        std::mem::swap(&mut variant.reference, &mut variant.alternate);
        for count in variant.calls.iter_mut().flatten() {
            *count = 2 - *count;
        }
    }
    directory.write("panel.vcf", format_vcf(&panel));
    let messages = directory.run(&format!("{command} --ld panel.vcf"));
    assert!(messages.contains("Excluded 10 "), "{messages}");
    assert_eq!(read_clumps(&directory), clump_naively(&variants[10..], &p[10..], 0.1003, 500_000));
}

fn write_four_linked_variants() -> TestDirectory {
    let directory = TestDirectory::new();
    let records = ["1 1000 a A G", "1 1999 b A G", "1 2000 c A G", "2 1000 d A G"];
    directory.write_bed("g", &records.map(|fields| parse_variant(fields, "0120")));
    directory
}

#[test]
fn clump_window_and_r2_bounds_are_exclusive() {
    let directory = write_four_linked_variants();
    directory.write("gwas", "SNP P\na 0.1\nb 0.2\nc 0.3\nd 0.4\n");
    for (options, expected) in
        [("--kb 1", &["b", ".", "."][..]), ("--r2 1", &["."; 4]), ("--max-p 0.1", &["b,c"])]
    {
        directory.run(&format!("clump --geno g --gwas gwas --out o {options}"));
        assert_eq!(directory.read_text_column("o.clumps.tsv", "MEMBERS"), expected);
    }
}

#[test]
fn clump_orders_p_values_below_f64_range() {
    let directory = write_four_linked_variants();
    for (gwas, expected) in [
        ("SNP P\na 1e-400\nb 6.70E-536\nc 1e-300\nd 1e-5\n", ["b 6.7e-536", "d 1e-5"]),
        ("SNP LOG10P\na 400\nb 3\nc 584\nd 2\n", ["c 1e-584", "d 0.01"]),
        (
            "SNP A1 BETA SE P\na G 5.17790796388 0.1 0\nb G 1 1 1e-500\nc G NA NA NA\nd G 0.1 0.1 0.32\n",
            ["a 1e-584", "d 0.32"],
        ),
        ("SNP Z\na 1\nb -5.45131043785\nc 2\nd 0\n", ["b 5e-8", "d 1"]),
    ] {
        directory.write("gwas", gwas);
        directory.run("clump --geno g --gwas gwas --out o");
        let [ids, p] = ["ID", "P"].map(|name| directory.read_text_column("o.clumps.tsv", name));
        assert_eq!(Vec::from_iter(ids.iter().zip(p).map(|(id, p)| format!("{id} {p}"))), expected);
    }
}

#[test]
fn clump_excludes_filtered_and_non_additive_rows() {
    let directory = write_four_linked_variants();
    let rows = "a G ADD 0.3 0.5 0.001\nb G ADD 0.995 0.9 0.01\nc G AGE 0.3 0.9 1e-9\nc G ADD 0.3 0.8 0.1\nd G ADD 0.01 NA 0.5\n";
    directory.write("gwas", format!("SNP A1 TEST FRQ INFO P\n{rows}"));
    for (options, expected) in [
        ("", &["a", "d"][..]),
        ("--gwas-min-info 0.8", &["b"]),
        ("--gwas-min-info 0.8 --gwas-min-maf 0.01", &["c"]),
    ] {
        directory.run(&format!("clump --geno g --gwas gwas --out o {options}"));
        assert_eq!(directory.read_text_column("o.clumps.tsv", "ID"), expected);
    }
}

#[test]
fn clump_rejects_invalid_summary_statistics() {
    let directory = write_four_linked_variants();
    for (gwas, options, expected) in [
        ("SNP P\na 0.1\nb 1.5\n", "", &["gwas, line 3", "1.5"][..]),
        ("SNP A1 BETA\na G 0.1\n", "", &["--p-col", "SNP, A1, BETA"]),
        ("SNP P\na 0.1\n", "--gwas-min-info 0.8", &["--info-col"]),
        ("SNP P\na 0.1\n", "--p-col pv", &["'pv'"]),
        ("SNP P\n1:1000 0.1\n", "", &["ID style"]),
        ("SNP CHR BP P\na 1 7 0.1\nb 1 8 0.1\nc 1 9 0.1\nd 2 1000 0.1\n", "", &["different build"]),
    ] {
        directory.write("gwas", gwas);
        directory.assert_fails_with(&format!("clump --geno g --gwas gwas --out o {options}"), expected);
    }
}

/// The bounds that avoid an exact count for most pairs must hold even if the informative calls are missing.
#[test]
fn r2_bounds_hold_with_genotype_dependent_missingness() {
    let directory =
        simulate_cohort("--samples 600 --variants 1500 --chromosomes 1 --missing-rate 0 --format vcf");
    let random = &mut Random::seed_from_u64(9);
    let mut variants = read_variants(&directory, "s.vcf");
    for index in 1..variants.len() {
        let neighbor = variants[index - 1].calls.clone();
        let masked_genotype = random.random_range(0..3);
        let probability = random.random::<f64>().powi(4);
        for (call, neighbor_call) in variants[index].calls.iter_mut().zip(neighbor) {
            if neighbor_call == Some(masked_genotype) && random.random_bool(probability) {
                *call = None;
            }
        }
    }
    let p: Vec<f64> = variants.iter().map(|_| random.random()).collect();
    write_p_values(&directory, &variants, &p);
    directory.write_bed("g", &variants);
    for r2 in [0.0103, 0.1003, 0.4003, 0.9003] {
        directory.run(&format!("clump --geno g --gwas gwas --r2 {r2} --kb 15 --out o"));
        assert!(read_clumps(&directory) == clump_naively(&variants, &p, r2, 15_000), "{r2}");
    }
}
