//! Detection of the effect column, its allele and its scale.

use genoscore::table::{Gwas, GwasOptions, SampleSize, WeightColumnNames, Weights};
use genoscore::{Context, FaultKind, Result};

use crate::common::*;

fn read_weights(text: &str) -> Result<Weights> {
    let directory = TestDirectory::new();
    directory.write("w", text);
    Weights::read(directory.path("w"), &WeightColumnNames::default(), &Context::default())
}

fn read_gwas(text: &str) -> Result<Gwas> {
    let directory = TestDirectory::new();
    directory.write("g", text);
    let options = GwasOptions { needs_effects: true, needs_sample_size: true, ..GwasOptions::default() };
    Gwas::read(&directory.path("g"), &options, &Context::default())
}

fn get_fault_kind<T: std::fmt::Debug>(result: Result<T>) -> FaultKind {
    result.unwrap_err().kind().unwrap()
}

/// Forty z-scores, each with its two-sided p-value.
fn list_z_scores() -> impl Iterator<Item = (f64, f64)> {
    [(1.0, 0.3173), (-2.0, 0.0455), (3.0, 0.0027), (-4.0, 6.334e-5)].into_iter().cycle().take(40)
}

/// A table whose effects are `transform(row index, beta)`, with or without SE and P.
fn format_effects(name: &str, has_statistics: bool, transform: impl Fn(usize, f64) -> f64) -> String {
    let rows = list_z_scores().enumerate().map(|(index, (z, p))| {
        let statistics = if has_statistics { format!(",0.05,{p}") } else { String::new() };
        format!("rs{index},G,{}{statistics}\n", transform(index, 0.05 * z))
    });
    format!("SNP,A1,{name}{}\n{}", if has_statistics { ",SE,P" } else { "" }, rows.collect::<String>())
}

#[test]
fn weights_read_detects_effect_column_and_allele() {
    for text in [
        "Id Name Chrom Position A1 A2 A1Frq A1Effect SE PIP\n7 a 1 100 G A 0.3 0.2 0.1 0.9\n",
        "SNP A1 BETA SE PIP BETAlast\na G 0.2 0.1 0.9 0.4\n",
        "Predictor A1 A2 Centre Model3 Sampling1\na G A 0.6 0.2 0.7\n",
        "chrom pos sid nt1 nt2 raw_beta ldpred_inf_beta \n1 100 a A G -0.5 0.2 \n",
        "## PRSweb\nCHROM POS ID REF ALT EA OA PVALUE WEIGHT\n1 100 a G A G A 0.01 0.2\n",
        "chr pos rsid a0 a1 beta n_eff _NUM_ID_.ss _NUM_ID_ beta_auto\n1 100 a A G 0.7 900 4 5 0.2\n",
        "row rsID POS_hg38 A1 A2 r2hat Beta\n5 a 100 G A 0.9 0.2\n",
        "rsID POS_hg38 A1 A2 EAF_1KG height\na 100 G A 0.3 0.2\n",
        "SNP A1 A2 Freq_A2 Effect_A2 StdErr\na A G 0.3 0.2 0.1\n",
        "SNP A1 A2 A2_beta count\na A G 0.2 12\n",
        "SNP A1 BETA Weight\na G 0.2 9000\n",
        "SNP A1 TEST BETA\na G add 0.2\na G addiction 0.7\na G ADDxAGE 0.7\n",
    ] {
        let file = read_weights(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        let variant = file.rows.variants.get(0);
        assert_eq!((file.scores.len(), variant.id, variant.alternate), (1, &b"a"[..], &b"G"[..]), "{text}");
        assert_eq!(file.scores[0].weights, [0.2], "{text}");
    }
}

#[test]
fn weights_read_keeps_all_score_columns() {
    for text in [
        "SNP A1 height birth_weight\na G 0.2 0\n",
        "SNP A1 a b\na G 0.2 0\n",
        "SNP A1 beta_EUR se_EUR beta_AFR N_AFR\na G 0.2 0.1 0 900\n",
        "Predictor A1 A2 Centre ALL P<0.1\na G A 0.6 0.2 0\n",
        "# PGS-Collection v1\nchr_name\tchr_position\teffect_allele\tother_allele\tPGS1\tPGS2\n1\t100\tG\tA\t0.2\t\n",
    ] {
        let weights: Vec<_> =
            read_weights(text).unwrap().scores.iter().map(|score| score.weights[0]).collect();
        assert_eq!(weights, [0.2, 0.0], "{text}");
    }
}

#[test]
fn weights_read_keeps_scores_named_like_statistics() {
    for names in ["beta_carotene height", "ER_pos ER_neg", "ldpred2 prscs"] {
        let file = read_weights(&format!("SNP A1 {names} EAF_1KG\na G -0.2 -0.3 0.4\n")).unwrap();
        let weights: Vec<_> = file.scores.iter().map(|score| score.weights[0]).collect();
        assert_eq!(weights, [-0.2, -0.3], "{names}");
    }
}

#[test]
fn weights_read_uses_build_suffixed_position_without_id() {
    let file = read_weights("chr position_hg19 effect_allele A2 effect_weight\n1 100 G A 0.2\n").unwrap();
    assert_eq!((file.rows.variants.get(0).pos, file.build.as_deref()), (100, Some("GRCh37")));
}

#[test]
fn weights_read_requires_evidence_for_ldpred_nt1() {
    let format_rows = |row_count| {
        let rows = (0..row_count).map(|index| format!("rs{index} G A 0.5 0.2\n"));
        format!("sid nt1 nt2 raw_beta ldpred_beta\n{}", rows.collect::<String>())
    };
    assert_eq!(read_weights(&format_rows(12)).unwrap().rows.variants.get(0).alternate, b"G");
    assert_eq!(get_fault_kind(read_weights(&format_rows(2))), FaultKind::AmbiguousInput);
}

#[test]
fn gwas_read_detects_estimate_and_sample_size() {
    let total = Some(SampleSize::Total(900.0));
    let vcf = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT T\n1 100 . A G . . AF=1;RSID=a ES:SE:LP 0.2:0.1:1.342\n";
    let binary = format!(
        "##trait=<ID=T,Description=\"x,Type=y\",Type=\"Binary\",TotalSamples=900,TotalCases=300>\n{vcf}"
    );
    let continuous = format!("##trait=<ID=T,Type=continuous,TotalSamples=900>\n{vcf}");
    for (sample_size, text) in [
        (None, "chr rs ps n_miss allele1 allele0 af beta se p_wald\n1 a 100 45 G A 0.3 0.2 0.1 0.0455\n"),
        (
            total,
            "chr rs ps n_mis n_obs allele1 allele0 af beta se p_wald\n1 a 100 45 900 G A 0.3 0.2 0.1 0.0455\n",
        ),
        (None, "CHR BP SNP A1 A2 N P P(R) BETA BETA(R) Q I\n1 100 a G A 40 0.0455 0.3 0.2 0.1 1 0\n"),
        (None, "SNP A1 N BETA P\na G 3 0.2 0.0455\n"),
        (total, "SNP A1 NMISS BETA P\na G 900 0.2 0.0455\n"),
        (None, "SNP A1 A2 Z N FRQ mtag_beta mtag_se mtag_z mtag_pval\na G A -1 900 0.3 0.2 0.1 2 0.0455\n"),
        (
            None,
            "Chromosome Predictor Basepair A1 A2 Wald_Stat Wald_P Effect SE MAF\n1 a 100 G A 2 0.0455 0.2 0.1 0.3\n",
        ),
        (
            total,
            "CHROM POS ID REF ALT N_INFORMATIVE Test Beta SE Pvalue\n1 100 a A G 900 1:100 0.2 0.1 0.0455\n1 100 a A G 900 age 1 1 0.3\n",
        ),
        (
            total,
            "CHROM POS ID REF ALT N_INFORMATIVE AF U_STAT ALT_EFFSIZE PVALUE\n1 100 a A G 900 0.3:0.4:0.2 20 0.2 0.0455\n",
        ),
        (None, "SNP A1 A2 Effect_A2 StdErr Pvalue\na A G 0.2 0.1 0.0455\n"),
        (None, "SNP A1 P beta_meta p_meta\na G 0.9 0.2 0.0455\n"),
        (Some(SampleSize::Effective(800.0)), &binary),
        (total, &continuous),
    ] {
        let gwas = read_gwas(text).unwrap_or_else(|error| panic!("{text}: {error}"));
        let variant = gwas.rows.variants.get(0);
        assert_eq!((gwas.rows.len(), variant.id, variant.alternate), (1, &b"a"[..], &b"G"[..]), "{text}");
        assert_eq!(gwas.get_sample_size(0), sample_size, "{text}");
        assert_close(&[gwas.get_beta(0), gwas.get_ln_p(0).exp()], &[0.2, 0.0455], 1e-5);
    }
    let text = "SNP A1 beta_EUR beta_AFR P\na G 1 2 0.5\n";
    assert_eq!(get_fault_kind(read_gwas(text)), FaultKind::AmbiguousInput);
}

#[test]
fn gwas_read_ranks_infinite_neg_log_p_first() {
    let gwas = read_gwas("SNP A1 BETA LOG10P\na G 0.2 900\nb G 0.2 Inf\n").unwrap();
    assert!(gwas.get_ln_p(1).is_finite() && gwas.get_ln_p(1) < gwas.get_ln_p(0));
}

#[test]
fn weights_read_ignores_case_of_effect_type() {
    let text = "rsID effect_allele effect_weight effect_type\na G 1 Dominant\nb G 1 RECESSIVE\n";
    let file = read_weights(text).unwrap();
    assert_eq!([0, 1].map(|row| file.get_genotype_values(0, row)), [[0.0, 1.0, 1.0], [0.0, 0.0, 1.0]]);
}

#[test]
fn read_infers_scale_from_statistics_under_any_name() {
    let expected: Vec<f64> = list_z_scores().map(|(z, _)| 0.05 * z).collect();
    for name in ["BETA", "OR", "effect_size"] {
        for transform in [|_, beta: f64| beta, |_, beta: f64| beta.exp()] {
            let text = format_effects(name, true, transform);
            assert_close(&read_weights(&text).unwrap().scores[0].weights, &expected, 1e-9);
            let gwas = read_gwas(&text).unwrap();
            assert_close(&(0..40).map(|row| gwas.get_beta(row)).collect::<Vec<_>>(), &expected, 1e-9);
        }
    }
    for name in ["RR", "per-allele OR", "Odds Ratio (95% CI)"] {
        let file = read_weights(&format_effects(name, false, |_, beta| beta.exp())).unwrap();
        assert_close(&file.scores[0].weights, &expected, 1e-9);
    }
}

#[test]
fn read_rejects_values_that_contradict_scale() {
    let mix = |index: usize, beta: f64| if index.is_multiple_of(3) { beta.exp() } else { beta };
    for text in [
        format_effects("effect_weight", false, |_, beta| beta.exp()),
        format_effects("height", false, |_, beta| beta.exp()),
        format_effects("OR", false, |_, beta| beta.abs()),
        format_effects("WEIGHT", false, mix),
        format_effects("BETA", true, mix),
    ] {
        assert_eq!(get_fault_kind(read_weights(&text)), FaultKind::EffectScale, "{text}");
    }
    assert_eq!(get_fault_kind(read_gwas(&format_effects("BETA", true, mix))), FaultKind::EffectScale);
    // Unweighted scores, point scores and large effects of both signs are valid.
    for transform in [|_, _| 1.0, |index: usize, _| (index % 3) as f64, |_, beta: f64| 7.0 * beta] {
        read_weights(&format_effects("WEIGHT", false, transform)).unwrap();
    }
}

#[test]
fn weights_read_rejects_concatenated_scores_but_not_chromosomes() {
    let header = "CHR BP A1 BETA\n";
    for text in [
        format!("#pgs_id=A\n{header}1 10 G 0.1\n#PGS_ID=B\n{header}2 10 G 0.2\n"),
        format!("{header}1 10 G 0.1\n{header}1 10 G 0.2\n"),
        format!("{header}1 10 G 0.1\n2 10 G 0.1\n{header}1 20 G 0.2\n2 20 G 0.2\n"),
    ] {
        assert_eq!(get_fault_kind(read_weights(&text)), FaultKind::AmbiguousInput, "{text}");
    }
    let text = format!("#pgs_id=A\n{header}1 10 G 0.1\n2 10 G 0.2\n#pgs_id=A\n{header}2 20 G 0.3\n");
    assert_eq!(read_weights(&text).unwrap().scores[0].weights, [0.1, 0.2, 0.3]);
}

#[test]
fn read_rejects_table_truncated_in_last_row() {
    let rows: String = (0..30).map(|index| format!("rs{index}\tG\t0.500\t0.125\n")).collect();
    let text = format!("rsID\teffect_allele\tP\teffect_weight\n{rows}");
    for byte_count in [2, 3, 6, 7, 13] {
        let truncated = &text[..text.len() - byte_count];
        assert_eq!(get_fault_kind(read_weights(truncated)), FaultKind::Truncated);
        let gwas_text = truncated.replace("effect_weight", "BETA");
        assert_eq!(get_fault_kind(read_gwas(&gwas_text)), FaultKind::Truncated);
    }
    assert_eq!(read_weights(text.trim_end()).unwrap().rows.len(), 30);
}
