//! Merged shards equal the unsharded run, and an invalid set of shards is rejected with the name of its file.

use std::ops::RangeInclusive;

use crate::common::*;
use crate::writers::*;

fn get_weight(index: usize) -> f64 {
    index as f64 / 7.0 - 9.0
}

/// Writes four chromosomes with sites 50 kb apart, as one file and as one each. `c3` has its samples
/// reversed.
fn write_cohort(directory: &TestDirectory) -> Vec<TestVariant> {
    let mut sites = generate_variants(1, 80, 200, 0.05);
    let mut by_position = "SNP CHR POS A1 A2 W\nabsent 2 5 G A 3\n".to_owned();
    let mut by_id = "SNP A1 U V\n".to_owned();
    for (index, TestVariant { id, chrom, pos, .. }) in sites.iter_mut().enumerate() {
        *chrom = (1 + index / 50).to_string();
        *pos = 50_000 * (1 + index as u32 % 50);
        let other_allele = if index == 7 { "C" } else { "A" };
        by_position += &format!("{id} {chrom} {pos} G {other_allele} {}\n", get_weight(index));
        by_id += &format!("{id} A 0.1 {pos}\n");
    }
    directory.write("w", by_position);
    directory.write("ids", by_id);
    directory.write_bed("all", &sites);
    directory.write("all.vcf", format_vcf(&sites));
    let mut chromosomes = sites.clone();
    for site in &mut chromosomes[100..150] {
        site.calls.reverse();
    }
    for (sites, chrom) in chromosomes.chunks(50).zip(1..) {
        directory.write_bed(&format!("c{chrom}"), sites);
    }
    directory.write("c3.fam", String::from_iter(directory.read("c3.fam").split_inclusive('\n').rev()));
    sites
}

/// Runs `command` with each of `options`, and returns the names of the partial files.
fn write_shards(directory: &TestDirectory, command: &str, options: &[String]) -> Vec<String> {
    let run_shard = |(index, option): (usize, &String)| {
        directory.run(&format!("{command} {option} --partial --out p{index}"));
        format!("p{index}.partial")
    };
    options.iter().enumerate().map(run_shard).collect()
}

/// Replaces `@` in `options` by each of `values`.
fn expand_options(options: &str, values: RangeInclusive<usize>) -> Vec<String> {
    values.map(|value| options.replace('@', &value.to_string())).collect()
}

/// Compares a column of the merged output, under the prefix `o`, with that under the prefix `unsharded`.
#[track_caller]
fn assert_merged_column(directory: &TestDirectory, suffix: &str, column: &str, tolerance: f64) {
    let read_column = |prefix: &str| directory.read_numeric_column(&format!("{prefix}.{suffix}"), column);
    assert_close(&read_column("o"), &read_column("unsharded"), tolerance);
}

#[test]
fn merge_equals_unsharded_run_for_any_split_and_order() {
    let directory = TestDirectory::new();
    let sites = write_cohort(&directory);
    let command = "score --weights w ids --format sscore";
    directory.run(&format!("{command} --geno all --out unsharded"));
    let terms = (0..200).filter(|&index| index != 7).map(|index| (index, true, get_weight(index)));
    let expected = compute_naive_score(&sites, terms);
    let mut mixed = expand_options("--geno c1 c2 --shard @/2", 1..=2);
    mixed.extend(expand_options("--geno all --chr @", 3..=4));
    for options in [
        expand_options("--geno c@", 1..=4),
        expand_options("--geno all --chr @", 1..=4),
        expand_options("--geno all --shard @/3", 1..=3),
        expand_options("--geno all.vcf --shard @/30", 1..=30),
        mixed,
    ] {
        let mut names = write_shards(&directory, command, &options);
        directory.run(&format!("merge {} --out o", names.join(" ")));
        assert_close(&directory.read_numeric_column("o.scores.tsv", "w"), &expected, 1e-6 * 130.0);
        assert_merged_column(&directory, "sscore", "U_AVG", 1e-8);
        for table in ["match", "unmatched", "samples"] {
            let read_table = |prefix: &str| directory.read(&format!("{prefix}.{table}.tsv"));
            assert_eq!(read_table("o"), read_table("unsharded"), "{options:?}");
        }
        names.reverse();
        directory.run(&format!("merge {} --out reversed", names.join(" ")));
        assert_eq!(directory.read("reversed.scores.tsv"), directory.read("o.scores.tsv"));
    }
}

#[test]
fn merge_rejects_invalid_shard_sets() {
    let directory = TestDirectory::new();
    write_cohort(&directory);
    let assert_merge_fails = |names: &str, expected: &[&str]| {
        directory.assert_fails_with(&format!("merge {names} --out o"), expected);
        assert!(!directory.path("o.scores.tsv").exists());
    };
    let shards = "p0.partial p1.partial p2.partial";
    let others = "p0.partial p1.partial";
    write_shards(&directory, "score --weights w", &expand_options("--geno all --shard @/3", 1..=3));
    directory.write("copy", directory.read_bytes("p1.partial"));
    assert_merge_fails(&format!("{shards} copy"), &["copy", "repeats", "p1.partial"]);
    assert_merge_fails(others, &["shard 3/3", "missing"]);
    directory.run("score --weights w --geno c2 --partial --out extra");
    assert_merge_fails(&format!("{shards} extra.partial"), &["extra.partial", "overlaps"]);
    directory.write("keep", "S1\nS2\n");
    for (option, setting) in [
        ("--weights ids", "weights"),
        ("--weights w --missing zero", "--missing"),
        ("--weights w --autosome-count 29", "--autosome-count (29 against none)"),
        ("--weights w --keep keep --missing zero", "--missing"),
    ] {
        directory.run(&format!("score {option} --geno all --shard 3/3 --partial --out foreign"));
        assert_merge_fails(&format!("foreign.partial {others}"), &["foreign.partial: ", setting]);
    }
    directory.run("score --weights w --geno all --remove keep --shard 3/3 --partial --out foreign");
    assert_merge_fails(&format!("{others} foreign.partial"), &["foreign.partial: ", "samples"]);

    let bytes = directory.read_bytes("p2.partial");
    for offset in (0..bytes.len()).step_by(bytes.len() / 12) {
        directory.write("bad", &bytes[..offset]);
        assert_merge_fails(&format!("{others} bad"), &["bad: ", "corrupt"]);
        directory.write("bad", [&bytes[..offset], &[bytes[offset] ^ 4], &bytes[offset + 1..]].concat());
        assert_merge_fails(&format!("{others} bad"), &["bad: ", "corrupt"]);
    }
    directory.write("later", [&bytes[..18], &[99], &bytes[19..]].concat());
    assert_merge_fails("later", &["later", "version 99"]);
}

#[test]
fn merge_requires_equal_autosome_counts() {
    let directory = TestDirectory::new();
    write_cohort(&directory);
    let command = "merge p0.partial p1.partial --out o";
    write_shards(
        &directory,
        "score --weights w --geno all",
        &expand_options("--shard @/2 --autosome-count 3@", 1..=2),
    );
    directory.assert_fails_with(command, &["p1.partial: ", "--autosome-count", "32", "31"]);
    write_shards(
        &directory,
        "score --weights w --geno all",
        &expand_options("--shard @/2 --autosome-count 29", 1..=2),
    );
    directory.run(command);
}

#[test]
fn merge_rejects_missing_chromosome_unless_allowed() {
    let directory = TestDirectory::new();
    write_cohort(&directory);
    for (weights, options) in [("w", "--geno c@"), ("ids", "--geno c@"), ("ids", "--geno all --chr @")] {
        let command = format!("score --weights {weights} --min-overlap 0.5");
        write_shards(&directory, &command, &expand_options(options, 1..=4));
        let command = "merge p0.partial p2.partial p3.partial --out o";
        directory.assert_fails_with(command, &["chromosome 2", "--allow-missing-chr"]);
        directory.run(&format!("{command} --allow-missing-chr"));
    }
    write_shards(&directory, "score --weights ids", &expand_options("--geno c@", 1..=2));
    directory.assert_fails_with("merge p0.partial p1.partial --out o", &["100 of the 200"]);
}

#[test]
fn merge_drops_duplicate_id_within_file_and_rejects_it_across_files() {
    let directory = TestDirectory::new();
    let sites = [("1 1 twin A G", "012"), ("1 2 b A G", "011"), ("2 1 twin A G", "222")];
    let sites = sites.map(|(fields, calls)| parse_variant(fields, calls));
    directory.write_bed("all", &sites);
    directory.write_bed("c1", &sites[..2]);
    directory.write_bed("c2", &sites[2..]);
    directory.write("w", "SNP A1 W\ntwin G 1\nb G 10\n");
    let command = "score --weights w --min-overlap 0";
    write_shards(&directory, command, &expand_options("--geno all --chr @", 1..=2));
    directory.run("merge p0.partial p1.partial --out o");
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [0.0, 10.0, 10.0]);
    write_shards(&directory, command, &expand_options("--geno c@", 1..=2));
    directory.assert_fails_with("merge p0.partial p1.partial --out o", &["overlaps", "twin", "--exclude"]);
}

#[test]
fn merge_applies_sex_inferred_in_another_shard() {
    let directory = TestDirectory::new();
    directory.write_bed("cX", &[parse_variant("X 9000000 x A G", "22")]);
    directory.write_bed("cY", &[parse_variant("Y 9000000 y A G", "2.")]);
    directory.write("w", "SNP A1 W\nx G 1\ny G 10\n");
    let command = "score --weights w --haploid-x 01 --missing zero";
    write_shards(&directory, command, &["--geno cX".into(), "--geno cY".into()]);
    directory.run("merge p0.partial p1.partial --out o");
    assert_eq!(directory.read_numeric_column("o.scores.tsv", "w"), [11.0, 2.0]);
}

#[test]
fn merge_of_grid_shards_equals_unsharded_run() {
    let directory = TestDirectory::new();
    directory
        .run("simulate --samples 400 --variants 1200 --chromosomes 4 --causal 0.05 --format vcf --out s");
    let sites = read_variants(&directory, "s.vcf");
    let to_dosages = |site: &TestVariant| {
        let factor = if site.pos.is_multiple_of(3) { 0.9 } else { 1.0 };
        site.calls.iter().map(|call| call.map(|dosage| f64::from(dosage) * factor)).collect()
    };
    pgen::write_fileset(&directory, "g", &sites, &sites.iter().map(to_dosages).collect(), 0x10, 1);
    directory
        .write("g.psam", format!("#IID\n{}\n", directory.read_text_column("s.pheno.tsv", "IID").join("\n")));
    directory
        .write("set", sites[..300].iter().step_by(5).map(|site| site.id.clone() + "\n").collect::<String>());
    let command = "grid --geno g --gwas s.gwas.tsv --pheno s.pheno.tsv --pheno-name Y --priority set --thresholds 1e-8,1e-3,0.1,1";
    directory.run(&format!("{command} --out unsharded"));
    for options in [expand_options("--chr @", 1..=4), expand_options("--shard @/5", 1..=5)] {
        let names = write_shards(&directory, command, &options);
        directory.run(&format!("merge {} --out o", names.join(" ")));
        assert_eq!(directory.read("o.clumps.tsv"), directory.read("unsharded.clumps.tsv"));
        let read_threshold = |table| directory.read_text_column(table, "THRESHOLD");
        assert_eq!(read_threshold("o.summary.tsv"), read_threshold("unsharded.summary.tsv"));
        for (table, column) in [("summary", "R2"), ("grid", "R2"), ("weights", "effect_weight")] {
            assert_merged_column(&directory, &format!("{table}.tsv"), column, 2e-6);
        }
        directory.assert_fails_with(&format!("merge {} --out o", names[1..].join(" ")), &["missing"]);
    }
    directory.run(&format!("{command} --chr 2,3 --partial --out two"));
    let merge = "merge p0.partial p1.partial p2.partial p3.partial p4.partial two.partial --out o";
    directory.assert_fails_with(merge, &["overlaps", "chromosome"]);
    let command = command.replace("1e-8,1e-3,0.1,1", "fine");
    directory.assert_fails_with(&format!("{command} --partial --out o"), &["fine", "--partial"]);
}

/// The files are `--partial --shard I/2` of the README's example cohort. They must never be regenerated.
#[test]
fn merge_reads_partial_files_of_every_version() {
    let directory = TestDirectory::new();
    let root = env!("CARGO_MANIFEST_DIR");
    let grid = "grid --gwas cohort.gwas.tsv --pheno cohort.pheno.tsv --pheno-name Y --thresholds 1e-3,1";
    let list_entries = |name| std::fs::read_dir(format!("{root}/{name}")).unwrap();
    for entry in list_entries("examples").chain(list_entries("tests/stored")) {
        let entry = entry.unwrap();
        directory.write(entry.file_name().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    for (command, table, column) in
        [("score --weights cohort.weights.tsv", "scores.tsv", "simulated"), (grid, "summary.tsv", "R2")]
    {
        let name = &command[..command.find(' ').unwrap()];
        directory.run(&format!("{command} --geno cohort --out unsharded"));
        for version in 1..=genoscore::partial::VERSION {
            directory.run(&format!("merge {name}-v{version}-1.partial {name}-v{version}-2.partial --out o"));
            assert_merged_column(&directory, table, column, 2e-6);
        }
    }
}
