//! The public scoring files and summary statistics, compared with checksums that a Python loop computed.

use genoscore::table::{Gwas, GwasOptions, WeightColumnNames, Weights};
use genoscore::variant::VariantRows;
use genoscore::{Context, FaultKind};

use crate::common::*;

/// For each file: the row count, the sum of positions, and the checksum of the terms for a dosage of 2.
#[rustfmt::skip]
const SCORING_FILES: [(&str, usize, u64, f64); 16] = [
    ("OPGS017309_hmPOS_GRCh38.txt.gz", 697, 110994670643, 256.18251),
    ("PGS000001.txt.gz", 77, 0, 264.20253),
    ("PGS000001_hmPOS_GRCh37.txt.gz", 77, 5803600088, 264.20253),
    ("PGS000001_hmPOS_GRCh38.txt.gz", 77, 5779602501, 264.20253),
    ("PGS000002_hmPOS_GRCh38.txt.gz", 77, 5779602501, 276.70983),
    ("PGS000781.txt.gz", 5, 265473327, 168.9719),
    ("PGS000802_hmPOS_GRCh37.txt", 19, 1301319378, 329.92),
    ("PGS000899.txt.gz", 176, 15125064155, 277.946),
    ("PGS000957.txt.gz", 11276, 865901309447, 95.87163),
    ("PGS001229_22.txt", 835, 29684630296, 45.3888),
    ("PGS001229_hmPOS_GRCh38.txt.gz", 51209, 3916885501684, 137.554),
    ("PGS004255_hmPOS_GRCh38.txt.gz", 30, 1547978609, 62.68778),
    ("PRSWEB_PHECODE153_CRC-Huyghe_PT_UKB_20200608.txt", 87, 6030893735, 970.5016),
    ("complex_variants_PGS000021.txt", 33, 0, 2295.38),
    ("complex_variants_PGS004239.txt", 14, 387835443, 867.9332),
    ("custom_no_oa.txt", 1, 10397, -3.6984),
];

/// For each file: the format, the usable row count, the sum of positions, the checksum of the betas, and the sum of ln p.
#[rustfmt::skip]
const SUMMARY_STATISTICS: [(&str, &str, usize, u64, f64, f64); 15] = [
    ("sumstats/ALSvcf.vcf", "GWAS-VCF", 415, 71032731, 468.7329, -469.02128),
    ("sumstats/TOY_BASE_GWAS.short.assoc", "", 2000, 154172678385, -3535.23356, -1785.10929),
    ("sumstats/duplicate.tsv", "", 10, 7437554, 9.6175, -10.3),
    ("sumstats/eduAttainOkbay.txt", "", 93, 7952599268, 11.54, -1878.67451),
    ("sumstats/finngen_R9_AB1_ACTINOMYCOSIS.gz", "FinnGen", 10, 161706, -612.04431, -3.58896),
    ("sumstats/ieu-a-298.tsv.gz", "MungeSumstats", 416, 51985465875, 544.6111, -2973.4688),
    ("sumstats/new_format_GCST90293086.h.tsv.gz", "GWAS-SSF", 999, 10473244201, 123.80704, -3955.43233),
    ("sumstats/old_format_GCST006090.h.tsv.gz", "harmonised GWAS Catalog", 998, 2012574059, 491.70516, -1116.05122),
    ("sumstats/sumstats.txt", "", 1000, 0, -10.945, -1353.79818),
    ("sumstats/sumstats_se.txt", "", 1000, 0, -10.94498, -1353.79427),
    ("sumstats/to_harmonize.tsv", "", 15, 457198874, 6.3152, -18.63378),
    ("cohorts/bolt_eur/example.stats", "BOLT-LMM", 5475, 194151865082, -707.96141, -5706.49844),
    ("cohorts/eur_chr22_height/ukb_height_chr22.fastGWA.gz", "fastGWA", 15935, 557885667687, -184.66231, -45094.43332),
    ("cohorts/regenie/test_bin_out_firth_Y1.regenie", "regenie", 1000, 500500, 328.7453, -1082.42224),
    ("cohorts/snpstats_chr10/derived/base.glm.logistic.hybrid", "PLINK 2", 28492, 1905531837667, -175.82437, -28458.04995),
];

fn sum_positions(rows: &VariantRows) -> u64 {
    rows.variants.iter().map(|variant| u64::from(variant.pos)).sum()
}

/// The sum of each value times the first byte of its effect allele.
fn compute_checksum(rows: &VariantRows, get_value: impl Fn(usize) -> f64) -> f64 {
    (0..rows.len()).map(|row| get_value(row) * f64::from(rows.variants.get(row).alternate[0])).sum()
}

#[test]
#[ignore = "needs the public data"]
fn weights_read_matches_checksums_of_public_files() {
    assert_eq!(std::fs::read_dir(get_public_data_path("scorefiles")).unwrap().count(), SCORING_FILES.len());
    for (name, row_count, positions, weights) in SCORING_FILES {
        let path = get_public_data_path(&format!("scorefiles/{name}"));
        let file = Weights::read(path, &WeightColumnNames::default(), &Context::default()).unwrap();
        let actual = compute_checksum(&file.rows, |row| file.get_genotype_values(0, row)[2]);
        assert_eq!((file.scores.len(), file.rows.len()), (1, row_count), "{name}");
        assert_eq!(sum_positions(&file.rows), positions, "{name}");
        assert_close(&[actual], &[weights], 1e-5);
    }
}

#[test]
#[ignore = "needs the public data"]
fn gwas_read_matches_checksums_of_public_files() {
    let read = |name: &str, effect_allele: Option<&str>| {
        let mut options =
            GwasOptions { needs_effects: true, needs_sample_size: true, ..GwasOptions::default() };
        options.variant.effect_allele = effect_allele.map(Into::into);
        Gwas::read(get_public_data_path(name).as_ref(), &options, &Context::default())
    };
    for (name, format, row_count, positions, betas, ln_p) in SUMMARY_STATISTICS {
        let gwas = read(name, (format == "MungeSumstats").then_some("A2")).unwrap();
        let detected = gwas.description.split_once(" format, ").map_or("", |(detected, _)| detected);
        let actual = compute_checksum(&gwas.rows, |row| gwas.get_beta(row));
        assert_eq!((detected, gwas.rows.len()), (format, row_count), "{name}");
        assert_eq!(sum_positions(&gwas.rows), positions, "{name}");
        assert_close(&[actual, (0..row_count).map(|row| gwas.get_ln_p(row)).sum()], &[betas, ln_p], 1e-5);
    }
    for (name, kind, expected) in [
        ("sumstats/ieu-a-298.tsv.gz", FaultKind::AmbiguousInput, "`effect_allele`"),
        ("sumstats/dirty_sumstats.tsv", FaultKind::InvalidInput, "line 20: '1.23214E+13' in POS"),
    ] {
        let error = read(name, None).unwrap_err();
        assert!(error.kind() == Some(kind) && error.to_string().contains(expected), "{error}");
    }
}
