//! PGS Catalog scoring files, individually and in directories.

use crate::common::*;

fn create_cohort() -> TestDirectory {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("1 10 a A G", "012"), parse_variant("1 20 b A G", "210")]);
    directory
}

/// Scores `text`, with its commas replaced by tabs, and returns the messages.
#[track_caller]
fn assert_scores(directory: &TestDirectory, text: &str, options: &str, expected: [f64; 3]) -> String {
    directory.write("w", text.replace(',', "\t"));
    let messages = directory.run(&format!("score --geno g --weights w --min-overlap 0 --out o {options}"));
    let name = &directory.read_text_column("o.match.tsv", "SCORE")[0];
    assert_close(&directory.read_numeric_column("o.scores.tsv", name), &expected, 1e-5);
    messages
}

#[test]
fn score_reports_reason_for_each_unscorable_row() {
    let directory = create_cohort();
    let unscorable = [
        ("a;b,1,10;20,GG,,1,True,,,,", "haplotype"),
        ("a,1,10,G/G,,1,True,True,,,", "diplotype"),
        ("a_x_b,1,10_x_20,G_x_G,,,,,True,,", "interaction"),
        ("b,1,20,G,A,1,,,,True,True", "dominant_and_recessive"),
        (",1,,G,A,1,,,,,", "no_position_or_id"),
        (",6,,HLA-B_116_S,,1,,,,,", "hla_allele"),
        (",,,e4,,-9,,,,,", "apoe_allele"),
        (",19,30,APOE_e2,,1,,,,,", "apoe_allele"),
        (",,,CYP2D6*4,,1,,,,,", "star_allele"),
        ("b,1,20,,A,1,,,,,", "no_effect_allele"),
        ("b,1,20,A,A,1,,,,,", "equal_alleles"),
        ("b,1,20,G,A,,,,,,", "no_weight"),
    ];
    let header = "rsID,chr_name,chr_position,effect_allele,other_allele,effect_weight,\
                  is_haplotype,is_diplotype,is_interaction,is_dominant,is_recessive";
    let text = format!("{header}\na,1,10,G,A,2,,,,,\n{}\n", unscorable.map(|(row, _)| row).join("\n"));
    assert_scores(&directory, &text, "--allow-missing-chr", [0.0, 2.0, 4.0]);
    assert_eq!(directory.read_text_column("o.unmatched.tsv", "DETAIL"), unscorable.map(|(_, detail)| detail));
    assert_eq!(directory.read_text_column("o.unmatched.tsv", "WEIGHT")[11], "NA");
    assert!(directory.read_text_column("o.match.tsv", "HEAVIEST_LOST")[0].starts_with("line9=-9"));
    let command = "score --geno g --weights w --allow-missing-chr --out o";
    directory.assert_fails_with(command, &["1 hla_allele", "1 no_weight"]);
}

#[test]
fn score_log_transforms_declared_ratios() {
    let directory = create_cohort();
    let [a, b] = [2.0, 0.8].map(f64::ln);
    let expected = [2.0 * b, a + b, 2.0 * a];
    for text in [
        "#pgs_id=P\nrsID,effect_allele,OR,locus_name\na,G,2,7\nb,G,0.8,8\n",
        "#pgs_id=P\nrsID,effect_allele,OR,HR\na,G,2,\nb,G,,0.8\n",
        "rsID,effect_allele,effect_weight,HR\na,G,0.693147,2\nb,G,,0.8\n",
        "#weight_type=Odds Ratio\nrsID,effect_allele,effect_weight\na,G,2\nb,G,0.8\n",
        "#weight_type=OR\nrsID,effect_allele,effect_weight\na,G,0.693147\nb,G,-0.223144\n",
        "rsID,effect_allele,effect_weight,OR\na,G,2,2\nb,G,0.8,0.8\n",
        "# PGS ID = P\nrsID,effect_allele,reference_allele,effect_weight,weight_type\na,G,A,2,OR\nb,G,A,-0.223144,beta\n",
    ] {
        assert_scores(&directory, text, "", expected);
    }
    let declared = "#weight_type=HR\nrsID,effect_allele,effect_weight\na,G,2\nb,G,0.8\n";
    assert!(assert_scores(&directory, declared, "", expected).contains("2 weights"));
    assert_scores(&directory, declared, "--weight-cols effect_weight", [1.6, 2.8, 4.0]);
    let small = "#weight_type=OR\nrsID,effect_allele,effect_weight\na,G,0.2\nb,G,0.1\n";
    assert_scores(&directory, small, "", [0.2, 0.3, 0.4]);

    let large = "#weight_type=OR\nrsID,effect_allele,effect_weight,OR\na,G,3,20.1\nb,G,1,2.72\n";
    assert_scores(&directory, large, "", [2.0, 4.0, 6.0]);

    let ratios: String =
        (0..20).map(|index| format!("rs{index} G {}\n", 0.91 + 0.01 * f64::from(index))).collect();
    directory.write("w", format!("#weight_type=beta\nrsID effect_allele effect_weight\n{ratios}"));
    directory.assert_fails_with("score --geno g --weights w --out o", &["effect_weight", "odds ratios"]);
}

#[test]
fn score_accepts_mixed_per_genotype_and_additive_weights() {
    let text = "#variants_number=3\nrsID,effect_allele,effect_weight,dosage_0_weight,dosage_1_weight,dosage_2_weight\n\
                a,G,99,1,5,2\nb,G,10,,,\n";
    assert!(assert_scores(&create_cohort(), text, "", [21.0, 15.0, 2.0]).contains("3 rows"));
}

#[test]
fn score_uses_inferred_other_allele_only_if_single() {
    let text = "rsID,effect_allele,effect_weight,hm_rsID,hm_chr,hm_pos,hm_inferOtherAllele\n\
                x,C,1,,1,10,T\nx,G,10,b,,,A/T\n";
    assert_scores(&create_cohort(), text, "", [20.0, 11.0, 2.0]);
}

#[test]
fn score_continues_after_unreadable_file_in_directory_or_list() {
    let directory = create_cohort();
    std::fs::create_dir_all(directory.path("all/nested")).unwrap();
    let catalog_file = b"#pgs_id=P1\nrsID effect_allele effect_weight\na G 1\n";
    directory.write("all/one.txt.gz", compress_gzip(catalog_file));
    directory.write("all/two.txt", "SNP A1 W\nb G 1\n");
    directory.write("all/truncated.txt.gz", &compress_gzip(b"SNP A1 W\na G 1\n")[..20]);
    directory.write("all/unparsed.txt", "SNP A1 BETA\na G 1\nb G x\n");
    directory.write("all/no_match.txt", "SNP A1 W\nz G 1\n");
    for other in ["README.txt", ".hidden", "one.txt.gz.md5"] {
        directory.write(&format!("all/{other}"), "text");
    }
    let list =
        "# note\r\nabsent.txt\r\n../no_match.txt\r\n\r\nall/one.txt.gz\r\n../two.txt\r\n../unparsed.txt\r\n";
    directory.write("all/nested/list", list);
    for (weights, first_unreadable) in [("all", "truncated"), ("all/nested/list", "absent")] {
        let score = format!("score --geno g --weights {weights} --out o");
        directory.assert_fails_with(&score, &[first_unreadable, "unparsed.txt, line 3", "score no_match"]);
        let read_column = |name| directory.read_text_column("o.match.tsv", name);
        assert_eq!(read_column("SCORE"), ["no_match", "P1", "two", first_unreadable, "unparsed"]);
        assert_eq!(read_column("STATUS"), ["refused", "ok", "ok", "unreadable", "unreadable"]);
        assert!(read_column("MESSAGE")[4].contains("line 3"));
        let expected = "FID IID P1 two\nS0 S0 0 2\nS1 S1 1 1\nS2 S2 2 0\n";
        assert_eq!(directory.read("o.scores.tsv"), expected.replace(' ', "\t"));
    }
    let command = "score --geno g --weights all/unparsed.txt all/truncated.txt.gz --out p";
    directory.assert_fails_with(command, &["unparsed.txt", "truncated.txt.gz"]);
    assert!(!directory.path("p.match.tsv").exists());
}

#[test]
fn score_matches_naive_sum_for_many_files_with_opposite_alleles() {
    let directory = TestDirectory::new();
    let variants = generate_variants(3, 60, 40, 0.05);
    directory.write_bed("g", &variants);
    std::fs::create_dir(directory.path("all")).unwrap();
    let list_terms = |file: usize| {
        (file % 7..40)
            .step_by(1 + file % 3)
            .map(move |index| (index, (index + file).is_multiple_of(2), 0.5 - (index * file % 11) as f64))
    };
    for file in 0..300 {
        let rows = list_terms(file).map(|(index, is_alt, weight)| {
            format!("rs{index} {} {weight}\n", if is_alt { 'G' } else { 'A' })
        });
        directory.write(&format!("all/w{file}"), format!("SNP A1 W\n{}", rows.collect::<String>()));
    }
    directory.run("score --geno g --weights all --threads 8 --out o");
    for file in (0..300).step_by(13) {
        let actual = directory.read_numeric_column("o.scores.tsv", &format!("w{file}"));
        assert_close(&actual, &compute_naive_score(&variants, list_terms(file)), 1e-4);
    }
}
