//! Summary statistics as each program and consortium writes them.

use genoscore::FaultKind::{self, AmbiguousInput, EffectScale, InvalidInput};
use genoscore::table::SampleSize::{self, Effective, Total};
use genoscore::table::{Gwas, GwasOptions, WeightColumnNames, Weights};
use genoscore::{Context, Result};

use crate::common::*;

fn create_options() -> GwasOptions {
    GwasOptions { needs_effects: true, needs_sample_size: true, ..GwasOptions::default() }
}

fn read_gwas(text: &str, options: &GwasOptions) -> Result<Gwas> {
    let directory = TestDirectory::new();
    directory.write("gwas", text.replace(' ', "\t"));
    Gwas::read(&directory.path("gwas"), options, &Context::default())
}

#[track_caller]
fn assert_rejected(text: &str, kind: FaultKind, values: &[&str]) {
    let error = read_gwas(text, &create_options()).unwrap_err();
    assert_eq!(error.kind(), Some(kind), "{error}");
    assert!(
        values.iter().all(|value| error.to_string().contains(value)),
        "not all of {values:?} in: {error}"
    );
}

/// The format name, the sample size, whether the trait is binary, and the text. Every text has the same estimate:
/// at 1:100, G relative to A has frequency 0.3, beta 0.2, SE 0.1 and p 0.0455.
#[rustfmt::skip]
const FILES: [(&str, Option<SampleSize>, bool, &str); 24] = [
    ("GWAS-SSF", Some(Total(900.0)), false,
     "chromosome base_pair_location effect_allele other_allele beta odds_ratio standard_error effect_allele_frequency p_value rsid ref_allele n
      1 100 G A 0.2 #NA 0.1 0.3 0.0455 a OA 900"),
    ("GWAS-SSF", None, true,
     "chromosome base_pair_location effect_allele other_allele hazard_ratio standard_error effect_allele_frequency neg_log_10_p_value
      1 100 G A 1.221403 0.1 0.3 1.342"),
    ("harmonised GWAS Catalog", None, false,
     "hm_rsid hm_chrom hm_pos hm_other_allele hm_effect_allele hm_beta hm_odds_ratio hm_effect_allele_frequency chromosome base_pair_location effect_allele other_allele effect_allele_frequency p_value beta standard_error
      a 1 100 A G 0.2 NA 0.3 1 77 T C 0.7 0.0455 -0.2 0.1"),
    ("GWAS-VCF", Some(Effective(800.0)), true,
     "##fileformat=VCFv4.2
      #CHROM POS ID REF ALT QUAL FILTER INFO FORMAT trait
      1 100 a A G . PASS AF=0.9 SE:ES:LP:AF:SS:NC 0.1:0.2:1.342:0.3:900:300"),
    ("regenie", Some(Total(900.0)), false,
     "CHROM GENPOS ID ALLELE0 ALLELE1 A1FREQ INFO N TEST BETA SE CHISQ LOG10P EXTRA
      1 100 a A G 0.3 1 900 ADD 0.2 0.1 4 1.342 NA
      1 100 a A G 0.3 1 900 ADD-INT_SNPxAGE 0.5 0.1 25 6.2 NA"),
    ("SAIGE", Some(Effective(800.0)), true,
     "CHR POS MarkerID Allele1 Allele2 AC_Allele2 AF_Allele2 MissingRate BETA SE Tstat var p.value p.value.NA Is.SPA AF_case AF_ctrl N_case N_ctrl
      1 100 a A G 540 0.3 0 0.2 0.1 20 100 0.0455 0.5 true 0.4 0.25 300 600"),
    ("SAIGE", Some(Total(900.0)), false,
     "CHR POS SNPID Allele1 Allele2 AC_Allele2 AF_Allele2 imputationInfo N BETA SE Tstat p.value varT varTstar
      1 100 a A G 540 0.3 1 900 0.2 0.1 20 0.0455 100 100"),
    ("BOLT-LMM", None, false,
     "SNP CHR BP GENPOS ALLELE1 ALLELE0 A1FREQ F_MISS BETA SE P_BOLT_LMM_INF P_BOLT_LMM
      a 1 100 7 G A 0.3 0 0.2 0.1 5.0E-02 4.55E-02"),
    ("fastGWA", Some(Total(900.0)), false,
     "CHR SNP POS A1 A2 N AF1 BETA SE P
      1 a 100 G A 900 0.3 0.2 0.1 0.0455"),
    ("fastGWA", Some(Total(900.0)), true,
     "CHR SNP POS A1 A2 N AF1 T SE_T P_noSPA BETA SE P CONVERGE
      1 a 100 G A 900 0.3 20 10 0.05 0.2 0.1 0.0455 1"),
    ("METAL", None, false,
     "MarkerName Allele1 Allele2 Freq1 FreqSE Effect StdErr P-value Direction HetISq HetPVal
      a g a 0.3 0.01 0.2 0.1 0.0455 ++- 3 0.9"),
    ("METAL", Some(Total(900.0)), false,
     "Chromosome Position MarkerName Allele1 Allele2 Freq1 Effect StdErr log(P) Direction TotalSampleSize
      1 100 a g a 0.3 0.2 0.1 -1.342 ++ 900"),
    ("PGC", Some(Effective(800.0)), true,
     "CHR SNP BP A1 A2 FRQ_A_300 FRQ_U_600 INFO OR SE P ngt
      1 a 100 G A 0.35 0.3 0.9 1.221403 0.1 0.0455 2"),
    ("PGC", Some(Effective(700.0)), true,
     "##fileFormat=PGCsumstatsVCFv1.0
      #CHROM POS ID A1 A2 BETA SE PVAL NGT FCAS FCON IMPINFO NEFFDIV2 NCAS NCON DIRE
      1 100 a G A 0.2 0.1 0.0455 0 0.35 0.3 0.9 350 300 600 ++"),
    ("FinnGen", None, true,
     "#chrom pos ref alt rsids nearest_genes pval mlogp beta sebeta af_alt af_alt_cases af_alt_controls
      1 100 A G a,b GENE 0.0455 1.342 0.2 0.1 0.3 0.4 0.29"),
    ("FinnGen meta-analysis", None, false,
     "#CHR POS REF ALT SNP FINNGEN_beta all_meta_N all_meta_AF all_inv_var_meta_beta all_inv_var_meta_sebeta all_inv_var_meta_p
      1 100 A G a 0.7 2 0.3 0.2 0.1 0.0455"),
    ("Pan-UKB", None, false,
     "chr pos ref alt af_meta_hq beta_meta_hq se_meta_hq neglog10_pval_meta_hq af_meta beta_meta se_meta neglog10_pval_meta low_confidence_EUR
      1 100 A G 0.3 0.2 0.1 1.342 0.4 0.5 0.2 2 false"),
    ("Pan-UKB", None, true,
     "chr pos ref alt af_cases_EUR af_controls_EUR beta_EUR se_EUR pval_EUR low_confidence_EUR
      1 100 A G 0.4 0.3 0.2 0.1 -3.09 false"),
    ("GIANT", Some(Total(900.0)), false,
     "CHR POS SNP Tested_Allele Other_Allele Freq_Tested_Allele_in_HRS BETA SE P N
      1 100 a G A 0.3 0.2 0.1 0.0455 900"),
    ("GIANT", Some(Total(900.0)), false,
     "MarkerName Allele1 Allele2 Freq.Allele1.HapMapCEU b SE p N
      a G A 0.3 0.2 0.1 0.0455 900"),
    ("PLINK 2", Some(Total(900.0)), true,
     "#CHROM POS ID REF ALT A1 A1_FREQ FIRTH? TEST OBS_CT OR LOG(OR)_SE Z_STAT NEG_LOG10_P ERRCODE
      1 100 a G A G 0.3 N ADD 900 1.221403 0.1 2 1.342 .
      1 100 a G A G 0.3 N AGE 900 2 0.1 7 11 ."),
    ("PLINK 1", None, true,
     "CHR SNP BP A1 F_A F_U A2 CHISQ P OR
      1 a 100 G 0.35 0.3 A 4 0.0455 1.221403"),
    ("", None, true,
     "Chr Position A1 A2 Freq_A1 OR_A1 P_val
      chr1 100 G A 0.3 1.221403 0.0455"),
    ("", None, false,
     "CHR POS Allele1 Allele2 AF_Allele2 EA NEA EAF BETA SE p.value
      1 100 G A 0.7 G A 0.3 0.2 0.1 0.0455"),
];

fn strip_indentation(text: &str) -> String {
    text.lines().map(str::trim_start).collect::<Vec<_>>().join("\n")
}

#[test]
fn gwas_read_gives_same_estimate_for_every_format() {
    for (format, sample_size, is_binary, text) in FILES {
        let gwas = read_gwas(&strip_indentation(text), &create_options())
            .unwrap_or_else(|error| panic!("{format}: {error}"));
        let detected = gwas.description.split_once(" format, effect allele ").map_or("", |(name, _)| name);
        let row = gwas.rows.variants.get(0);
        assert_eq!((detected, gwas.rows.len()), (format, 1));
        assert_eq!([row.alternate, row.reference], [b"G", b"A"], "{format}");
        assert!(row.pos == 100 || text.starts_with("MarkerName"), "{format}");
        assert_eq!((gwas.rows.get_frequency(0), gwas.is_binary), (Some(0.3), is_binary), "{format}");
        assert_eq!(gwas.get_sample_size(0), sample_size, "{format}");
        assert_close(&[gwas.get_beta(0), gwas.get_se(0), gwas.get_ln_p(0).exp()], &[0.2, 0.1, 0.0455], 1e-5);
    }
}

#[test]
fn weights_read_gives_one_score_for_every_gwas_format() {
    let directory = TestDirectory::new();
    for (format, .., text) in FILES {
        directory.write("w", strip_indentation(text));
        let file = Weights::read(directory.path("w"), &WeightColumnNames::default(), &Context::default());
        let file = file.unwrap_or_else(|error| panic!("{format}: {error}"));
        assert_eq!((file.scores.len(), file.rows.variants.get(0).alternate), (1, &b"G"[..]), "{format}");
        assert_close(&file.scores[0].weights, &[0.2], 1e-6);
    }
}

#[test]
fn gwas_read_requires_effect_allele_option_if_ambiguous() {
    for (column, text) in [
        ("A2", "SNP CHR BP A1 A2 INFO BETA SE LP N ID P\na 1 100 A G 1 0.2 0.1 1.342 900 a 0.0455"),
        ("A2", "SNP CHR BP A1 A2 BETA SE P flipped\na 1 100 A G 0.2 0.1 0.0455 TRUE"),
        ("nt2", "sid nt1 nt2 beta pval\na A G 0.2 0.0455"),
        ("Allele2", "SNP Allele1 Allele2 BETA P\na A G 0.2 0.0455"),
        ("ALT", "SNP REF ALT minor_allele BETA P\na A G A 0.2 0.0455"),
        ("REF", "CHROM POS ID REF ALT BETA SE PVAL FCAS FCON\n1 100 a G A 0.2 0.1 0.0455 0.3 0.3"),
    ] {
        assert_rejected(text, AmbiguousInput, &["`effect_allele`"]);
        assert_eq!(read_gwas(text, &GwasOptions::default()).unwrap().rows.len(), 1);
        let mut options = create_options();
        options.variant.effect_allele = Some(column.into());
        let gwas = read_gwas(text, &options).unwrap();
        let row = gwas.rows.variants.get(0);
        assert_eq!((row.alternate, row.reference), (&b"G"[..], &b"A"[..]), "{text}");
    }
}

#[test]
fn gwas_read_never_uses_minor_allele_as_effect_allele() {
    let neale = "variant minor_allele minor_AF low_confidence_variant n_complete_samples AC ytx beta se tstat pval\n\
                 1:100:A:G A 0.3 false 900 1260 5 0.2 0.1 2 0.0455";
    let gwas = read_gwas(neale, &create_options()).unwrap();
    let row = gwas.rows.variants.get(0);
    assert_eq!((row.pos, row.alternate, row.reference), (100, &b"G"[..], &b"A"[..]));
    assert_eq!((gwas.get_beta(0), gwas.rows.get_frequency(0)), (0.2, None));
    assert_rejected(
        "variant minor_allele beta pval\n1:100:A:G A 0.2 0.0455",
        AmbiguousInput,
        &["`effect_allele`"],
    );
}

#[test]
fn gwas_read_keeps_only_effect_allele_frequency() {
    for (text, effect) in [
        ("SNP A1 MAF BETA P\na G 0.3 0.2 0.1", None),
        ("SNP REF ALT A1 AF BETA P\na G A G 0.3 0.2 0.1", None),
        ("SNP REF ALT REF_FRQ BETA P\na A G 0.3 0.2 0.1", None),
        ("SNP A1 A2 A1FREQ EA BETA P\na A G 0.3 G 0.2 0.1", None),
        ("SNP A1 A2 FRQ BETA P\na A G 0.3 0.2 0.1", Some("A2")),
        ("CHR SNP POS A1 A2 N AF1 BETA SE P\n1 a 100 A G 900 0.3 0.2 0.1 0.1", Some("A2")),
    ] {
        let mut options = GwasOptions { min_maf: Some(0.2), ..create_options() };
        options.variant.effect_allele = effect.map(Into::into);
        assert_eq!(read_gwas(text, &options).unwrap().rows.get_frequency(0), None, "{text}");
    }
}

#[test]
fn gwas_read_selects_group_of_specified_column() {
    let mut options = create_options();
    options.statistics.beta = Some("beta_meta".into());
    let gwas = read_gwas(&strip_indentation(FILES[16].3), &options).unwrap();
    let actual = [gwas.get_beta(0), gwas.get_se(0), gwas.get_ln_p(0).exp(), gwas.rows.frequencies[0]];
    assert_close(&actual, &[0.5, 0.2, 0.01, 0.4], 1e-9);

    options.statistics.beta = Some("beta".into());
    let gwas = read_gwas(&strip_indentation(FILES[2].3), &options).unwrap();
    assert_eq!((gwas.get_beta(0), gwas.rows.variants.get(0).alternate), (-0.2, &b"T"[..]));
}

#[test]
fn gwas_read_accepts_vcf_with_several_traits_and_alleles() {
    let text = "##SAMPLE=<ID=two,TotalControls=600.0,TotalCases=300.0,StudyType=CaseControl>\n\
                #CHROM POS ID REF ALT QUAL FILTER INFO FORMAT one two\n\
                1 100 a A G,T . . . ES:SE 1,1:1,1 0.2,-0.3:0.1,0.1\n\
                1 200 b A G . . . ES:SE 1:1 .\n\
                1 300 c A G . . . SS:SE:ES 9:1:1 450:0.1:0.4";
    assert_rejected(text, InvalidInput, &["`gwas_trait`", "one, two"]);
    let gwas = read_gwas(text, &GwasOptions { vcf_trait: Some("two".into()), ..create_options() }).unwrap();
    let get_row = |row| {
        (gwas.rows.variants.get(row).alternate[0], gwas.get_beta(row), gwas.get_sample_size(row).unwrap())
    };
    let expected =
        [(b'G', 0.2, Effective(800.0)), (b'T', -0.3, Effective(800.0)), (b'G', 0.4, Effective(400.0))];
    assert_eq!((0..gwas.rows.len()).map(get_row).collect::<Vec<_>>(), expected);
    assert_eq!((gwas.is_binary, gwas.counts.incomplete), (true, 1));
    assert_rejected(&format_vcf(&[parse_variant("1 100 a A G", "01")]), InvalidInput, &["`geno`"]);
}

#[test]
fn gwas_read_derives_effects_from_z_frequency_and_size() {
    let text = "MarkerName Allele1 Allele2 Freq1 Weight Zscore P-value Direction\na g a 0.5 796 -2 0.0455 --";
    let gwas = read_gwas(text, &create_options()).unwrap();
    assert_close(&[gwas.get_beta(0), gwas.get_se(0), gwas.get_z(0)], &[-0.1, 0.05, -2.0], 1e-12);
    assert_rejected(&text.replace("Freq1", "other"), InvalidInput, &["`beta_col`"]);
}

#[test]
fn gwas_read_parses_specified_sample_size_on_request() {
    let text = "SNP A1 BETA P N Neff_half count\na G 0.2 0.0455 900 350 50";
    assert_eq!(read_gwas(text, &GwasOptions::default()).unwrap().get_sample_size(0), None);
    for (name, sample_size) in [("count", Total(50.0)), ("N", Total(900.0)), ("Neff_half", Effective(700.0))]
    {
        let mut options = create_options();
        options.statistics.sample_size = Some(name.into());
        assert_eq!(read_gwas(text, &options).unwrap().get_sample_size(0), Some(sample_size));
    }
}

#[test]
fn gwas_read_maps_chromosome_25_to_mt_in_gwas_ssf() {
    let gwas = read_gwas(&strip_indentation(FILES[0].3).replace("\n1 ", "\n25 "), &create_options()).unwrap();
    assert_eq!(gwas.rows.variants.get_chrom(0).to_string(), "MT");
}

#[test]
fn gwas_read_rejects_odds_ratios_labeled_as_betas() {
    let rows: String =
        (0..20).map(|index| format!("rs{index} G {} 0.5\n", 0.91 + 0.01 * f64::from(index))).collect();
    assert_rejected(&format!("SNP A1 BETA P\n{rows}"), EffectScale, &["BETA", "`or_col`"]);
    assert_rejected("SNP A1 OR P\na G -0.2 0.5", InvalidInput, &["line 2", "'-0.2' in OR"]);
}

#[test]
fn clump_prints_format_and_effect_allele() {
    let directory = TestDirectory::new();
    directory.write_bed("g", &[parse_variant("1 100 a A G", "0120")]);
    directory.write("gwas", strip_indentation(FILES[5].3));
    let messages = directory.run("clump --geno g --gwas gwas --out o");
    assert!(messages.contains("SAIGE format, effect allele Allele2"));
    directory.write("gwas", "name P\nchr1:100:A:G 0.5\n");
    directory.run("clump --geno g --gwas gwas --chr-col name --pos-col name --out o");
    assert_eq!(directory.read_text_column("o.clumps.tsv", "ID"), ["a"]);
}
