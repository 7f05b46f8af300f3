//! Compares scores with those of plink2 and with pgsc_calc's published sums.

use genoscore::Context;
use genoscore::table::{WeightColumnNames, Weights};

use crate::common::*;

#[test]
#[ignore = "needs the public data"]
fn score_matches_published_cineca_sums() {
    let directory = TestDirectory::new();
    let path = get_public_data_path("cohorts/cineca_chr22/upstream_scores/cineca_22_additive_0.sscore.zst");
    directory.write("published", zstd::decode_all(std::fs::File::open(path).unwrap()).unwrap());
    let expected = directory.read_numeric_column("published", "PGS001229_SUM");
    let weights = get_public_data_path("scorefiles/PGS001229_22.txt");
    for suffix in ["bed", "vcf.gz"] {
        let geno = get_public_data_path(&format!("cohorts/cineca_chr22/cineca_synthetic_subset.{suffix}"));
        // The published run dropped the A/T and C/G rows.
        directory.run(&format!("score --geno {geno} --weights {weights} --ambiguous drop --out o"));
        assert_eq!(directory.read_numeric_column("o.match.tsv", "N_MATCHED"), [782.0]);
        // The published sums have six significant digits.
        assert_close(&directory.read_numeric_column("o.scores.tsv", "PGS001229"), &expected, 5.5e-6);
    }
}

#[test]
#[ignore = "needs the public data"]
fn weights_read_parses_every_public_scoring_file() {
    for entry in std::fs::read_dir(get_public_data_path("scorefiles")).unwrap() {
        let path = entry.unwrap().path();
        let file = Weights::read(&path, &WeightColumnNames::default(), &Context::default()).unwrap();
        let mut bytes = std::fs::read(&path).unwrap();
        if path.extension().is_some_and(|extension| extension == "gz") {
            bytes =
                std::io::read_to_string(flate2::read::MultiGzDecoder::new(&bytes[..])).unwrap().into_bytes();
        }
        let line_count =
            bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty() && line[0] != b'#').count();
        assert_eq!((file.rows.len(), file.scores.len()), (line_count - 1, 1), "{}", path.display());
    }
}

#[test]
#[ignore = "needs plink2"]
fn score_matches_plink2_on_bed_and_vcf() {
    let directory = TestDirectory::new();
    directory.run(
        "simulate --samples 1003 --variants 3000 --scores 2 --missing-rate 0.05 --format vcf.gz --out s",
    );
    directory.write("w.txt", directory.read("s.weights.tsv").split_once('\n').unwrap().1);
    directory.run_reference_tool("plink2", "--vcf s.vcf.gz --make-bed --freq --out p");
    directory.write("some", (1..600).map(|number| format!("0 S{number}\n")).collect::<String>());
    for (options, plink_options) in [
        ("", ""),
        ("--missing zero", "no-mean-imputation"),
        ("--keep some", "--keep some"),
        ("--keep some --read-freq p.afreq", "--keep some --read-freq p.afreq"),
    ] {
        let score = "--score-col-nums 7-8 --score w.txt 1 4 header-read cols=scoresums";
        directory.run_reference_tool("plink2", &format!("--bfile p --out p {score} {plink_options}"));
        for geno in ["p", "s.vcf.gz"] {
            directory.run(&format!("score --geno {geno} --weights w.txt --out o {options}"));
            for name in ["S1", "S2"] {
                let expected =
                    directory.read_numeric_column("p.sscore", &format!("effect_weight_{name}_SUM"));
                assert_close(&directory.read_numeric_column("o.scores.tsv", name), &expected, 1e-5);
            }
        }
    }
}
