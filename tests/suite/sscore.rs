//! Tests the `.sscore` output format of PLINK 2.

use crate::common::*;

/// Two males and two females, with a missing call on every kind of chromosome.
fn create_sexed_cohort() -> TestDirectory {
    let directory = TestDirectory::new();
    let variants = [
        ("1 5 a", "1.20"),
        ("1 6 z", "0120"),
        ("X 5000000 x", "2.1."),
        ("Y 5 y", "2..."),
        ("MT 5 m", "2.01"),
    ];
    directory.write_bed("g", &variants.map(|(locus, calls)| parse_variant(&format!("{locus} A G"), calls)));
    directory.write("g.fam", "f m1 0 0 1 -9\nf m2 0 0 1 -9\nf f1 0 0 2 -9\nf f2 0 0 2 -9\n");
    let frequencies =
        ["1 a", "1 z", "X x", "Y y", "MT m"].map(|name| format!("{name} A G 0.25 100\n")).concat();
    directory.write("f", format!("#CHROM ID REF ALT ALT_FREQS OBS_CT\n{frequencies}").replace(' ', "\t"));
    directory.write("w", "SNP A1 S T\na G 1 0\na A 0 2\nz G 0 0\nx G 4 1\ny G 8 1\nm A 16 1\n");
    directory
}

const SCORE_COMMAND: &str = "score --geno g --format sscore --out o";

#[test]
fn sscore_counts_alleles_by_ploidy_and_missing_calls_in_denominator_only() {
    let directory = create_sexed_cohort();
    directory.run(&format!("{SCORE_COMMAND} --weights w --read-freq f"));
    let header = "#FID IID ALLELE_CT NAMED_ALLELE_DOSAGE_SUM S_AVG T_AVG S_SUM T_SUM\n";
    assert!(directory.read("o.sscore").starts_with(&header.replace(' ', "\t")));
    assert_eq!(directory.read_numeric_column("o.sscore", "ALLELE_CT"), [8.0, 2.0, 7.0, 5.0]);
    assert_eq!(directory.read_numeric_column("o.sscore", "NAMED_ALLELE_DOSAGE_SUM"), [5.0, 1.0, 6.0, 2.5]);
    assert_eq!(directory.read_numeric_column("o.sscore", "S_SUM"), [17.0, 16.5, 22.0, 10.0]);
    let averages = directory.read_numeric_column("o.sscore", "S_AVG");
    assert_close(&averages, &[17.0 / 8.0, 16.5 / 8.0, 22.0 / 7.0, 10.0 / 7.0], 1e-6);

    let expected = ["o.scores.tsv", "o.match.tsv"].map(|name| directory.read(name));
    directory.run("score --geno g --weights w --read-freq f --out o");
    assert_eq!(["o.scores.tsv", "o.match.tsv"].map(|name| directory.read(name)), expected);
}

#[test]
fn sscore_averages_with_one_denominator_per_file() {
    let directory = create_sexed_cohort();
    directory.write("no_match", "SNP A1 W\nabsent G 1\n");
    directory.write("on_y", "SNP A1 W\ny G 3\n");
    directory.assert_fails_with(
        &format!("{SCORE_COMMAND} --weights no_match w on_y --missing zero"),
        &["no_match"],
    );
    assert!(directory.read("o.sscore").starts_with("#FID\tIID\tS_AVG\tT_AVG\ton_y_AVG\tS_SUM"));
    assert_eq!(directory.read_text_column("o.sscore", "on_y_AVG"), ["3", "nan", "nan", "nan"]);
    let averages = directory.read_numeric_column("o.sscore", "S_AVG");
    assert_close(&averages, &[17.0 / 8.0, 0.0, 22.0 / 7.0, 8.0 / 5.0], 1e-6);
    directory.assert_fails_with(&format!("{SCORE_COMMAND} --weights no_match"), &["no_match"]);
}

#[test]
fn sscore_of_vcf_without_family_ids_has_expected_counts() {
    let directory = TestDirectory::new();
    let variants = generate_variants(1, 70, 600, 0.1);
    directory.write("g.vcf", format_vcf(&variants));
    let rows: String = (0..600).map(|index| format!("rs{index} G 1e-9\n")).collect();
    directory.write("w", format!("SNP A1 W\n{rows}"));
    for memory in ["1G", "1KB"] {
        directory.run(&format!("score --geno g.vcf --weights w --format sscore --memory {memory} --out o"));
        let sum = |transform: fn(u8) -> f64| -> Vec<f64> {
            (0..70)
                .map(|sample| {
                    variants.iter().filter_map(|variant| variant.calls[sample]).map(transform).sum()
                })
                .collect()
        };
        assert_eq!(directory.read_text_column("o.sscore", "#IID"), generate_sample_names(70));
        assert_eq!(directory.read_numeric_column("o.sscore", "ALLELE_CT"), sum(|_| 2.0));
        assert_eq!(directory.read_numeric_column("o.sscore", "NAMED_ALLELE_DOSAGE_SUM"), sum(f64::from));
    }
}

#[test]
#[ignore = "needs plink2"]
fn sscore_matches_plink2() {
    let sexed = create_sexed_cohort();
    let large = TestDirectory::new();
    large.run("simulate --samples 503 --variants 2000 --missing-rate 0.05 --out g");
    let mut weights = "SNP A1 S T\n".to_owned();
    for (index, line) in large.read("g.bim").lines().enumerate() {
        let fields: Vec<_> = line.split('\t').collect();
        let weight = (index % 7) as f64 / 100.0 - 0.03;
        weights += &format!("{} {} {weight} 0.01\n", fields[1], fields[4 + index % 2]);
    }
    large.write("w", weights);
    for (directory, options, plink_options) in [
        (&sexed, "--read-freq f", "--read-freq f"),
        (&sexed, "--read-freq f --haploid-x 01", "--read-freq f --xchr-model 1"),
        (&sexed, "--missing zero", "no-mean-imputation"),
        (&large, "", ""),
    ] {
        directory.run(&format!("{SCORE_COMMAND} --weights w {options}"));
        let arguments = "--bfile g --out p --score-col-nums 3,4 --score w header-read cols=+scoresums";
        directory.run_reference_tool("plink2", &format!("{arguments} {plink_options}"));
        let header = |name| directory.read(name).lines().next().unwrap().to_owned();
        assert_eq!(header("o.sscore"), header("p.sscore").replace("PHENO1\t", ""));
        for column in header("o.sscore").split('\t').skip(2) {
            let expected = directory.read_numeric_column("p.sscore", column);
            let max_magnitude = expected.iter().fold(0.0, |max, value| value.abs().max(max));
            assert_close(&directory.read_numeric_column("o.sscore", column), &expected, 1e-5 * max_magnitude);
        }
    }
}
