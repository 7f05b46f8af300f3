//! The known formats: the columns that identify each, and its column names.
//!
//! Names are lists of header keys, as [`Header`] takes them. `{}` is a placeholder for one of `groups`.

use crate::io::table::reader::Header;

#[derive(Debug)]
pub(crate) struct Preset {
    pub name: &'static str,
    /// A header is of this format if it has all of these columns. `|` separates alternatives.
    required_keys: &'static str,
    /// The suffixes of parallel sets of statistics, the preferred first.
    pub groups: &'static str,
    pub id: &'static str,
    pub chrom: &'static str,
    pub pos: &'static str,
    /// Position columns whose name includes the build.
    pub build_pos: &'static str,
    /// The effect allele. Empty if the generic conventions apply.
    pub effect: &'static str,
    /// The other allele. Empty if its name follows from that of the effect allele.
    pub other: &'static str,
    /// The frequency of `effect`, under a name that is ambiguous outside this format.
    pub frequency: &'static str,
    pub beta: &'static str,
    pub ratio: &'static str,
    pub se: &'static str,
    pub z: &'static str,
    pub p: &'static str,
    pub neg_log10_p: &'static str,
    pub log10_p: &'static str,
    pub info: &'static str,
    pub total: &'static str,
    /// Columns that only a binary trait has.
    pub binary: &'static str,
    pub quirk: Quirk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quirk {
    None,
    /// The header does not determine the effect allele, for this reason.
    AmbiguousEffectAllele(&'static str),
    /// Chromosome 25 is MT, and not PLINK's XY.
    MitochondrionIs25,
    /// The ID is `chr:pos:ref:alt`, and effects are for ALT.
    VariantInId,
    /// Some releases have natural logarithms in the p column.
    PMayBeLn,
    /// The sign of a weight's correlation with `raw_beta` identifies its allele.
    SignFollowsRawBeta,
    /// Every column after `Centre` is a score.
    ScoresFollowCenter,
    /// `Test` is `chrom:pos` on a variant's row, and a name on a covariate's.
    TestIsLocus,
}

/// The column names that are recognized in any table.
pub const GENERIC: Preset = Preset {
    name: "",
    required_keys: "",
    groups: "",
    id: "rsid rsids snp snpid id rsnumber markername markerid marker variantid variant varid sid name predictor rs",
    chrom: "chrname chromosome chrom chr chrid chromname hg19chrc",
    pos: "chrposition basepairlocation position pos bp bppos basepair basepairposition",
    build_pos: "poshg* posgrch* posb3* posbuild* bphg* bpgrch* bpb3* positionhg* positiongrch* positionb3* \
        positionbuild* hg19pos* hg38pos* grch37pos* grch38pos*",
    effect: "",
    other: "",
    frequency: "",
    beta: "beta b effect effectsize logor lnor logodds betaa1 effecta1 logora1 a1effect",
    ratio: "or oddsratio hr hazardratio ora1 rr riskratio relativerisk",
    se: "se standarderror stderr sebeta logorse selogor betase stderrlogor",
    z: "z zscore zstat tstat",
    p: "p pvalue pval pboltlmm pboltlmminf",
    neg_log10_p: "neglog10pvalue neglog10p neglog10pval log10p mlogp mlog10p lp",
    log10_p: "",
    info: "info infoscore imputationinfo impinfo machr2",
    total: "n obsct nmiss samplesize totalsamplesize ntotal totaln nsamples ncompletesamples nanalyzed",
    binary: "",
    quirk: Quirk::None,
};

/// The first preset that matches a header is its format.
#[rustfmt::skip]
static PRESETS: [Preset; 27] = [
    // The same columns without the prefix `hm_` are in the author's build and on the author's strand.
    Preset {
        name: "harmonised GWAS Catalog", required_keys: "hmchrom hmpos hmeffectallele hmotherallele",
        effect: "hmeffectallele", other: "hmotherallele", frequency: "hmeffectallelefrequency",
        beta: "hmbeta", ratio: "hmoddsratio", quirk: Quirk::MitochondrionIs25, ..GENERIC
    },
    Preset {
        name: "GWAS-SSF",
        required_keys: "chromosome basepairlocation effectallele otherallele beta|oddsratio|hazardratio pvalue|neglog10pvalue",
        effect: "effectallele", quirk: Quirk::MitochondrionIs25, ..GENERIC
    },
    // These are the FORMAT fields, which `gwas_vcf` converts to columns.
    Preset {
        name: "GWAS-VCF", required_keys: "chrom pos ref alt es|ez|lp si nc",
        effect: "alt", frequency: "af", beta: "es", z: "ez", info: "si", total: "ss", ..GENERIC
    },
    Preset {
        name: "regenie", required_keys: "chrom genpos allele0 allele1 log10p",
        pos: "genpos", effect: "allele1", frequency: "a1freq", binary: "a1freqcases", ..GENERIC
    },
    // Tstat is a score, not a z-score.
    Preset {
        name: "SAIGE", required_keys: "allele1 allele2 acallele2|afallele2 beta pvalue",
        effect: "allele2", frequency: "afallele2", z: "", binary: "pvaluena afcase afcases", ..GENERIC
    },
    Preset {
        name: "BOLT-LMM", required_keys: "snp allele1 allele0 pboltlmm|pboltlmminf|plinreg",
        effect: "allele1", frequency: "a1freq", p: "pboltlmm pboltlmminf plinreg", ..GENERIC
    },
    Preset {
        name: "fastGWA", required_keys: "chr snp pos a1 a2 n af1 beta se p",
        effect: "a1", frequency: "af1", binary: "pnospa", ..GENERIC
    },
    Preset {
        name: "METAL", required_keys: "markername allele1 allele2 effect|zscore stderr|weight pvalue|logp direction",
        effect: "allele1", frequency: "freq1", log10_p: "logp", total: "n totalsamplesize weight", ..GENERIC
    },
    Preset {
        name: "PGC", required_keys: "a1 a2 frqa*|fcas frqu*|fcon or|beta",
        effect: "a1", frequency: "fcon frqu*", binary: "fcon frqu*", ..GENERIC
    },
    Preset {
        name: "PGC", required_keys: "ref alt fcas fcon", binary: "fcon",
        quirk: Quirk::AmbiguousEffectAllele("its REF and ALT may be A1 and A2 under other names"), ..GENERIC
    },
    Preset {
        name: "FinnGen", required_keys: "chrom pos ref alt pval beta sebeta",
        effect: "alt", frequency: "afalt", binary: "afaltcases mafcases", ..GENERIC
    },
    Preset {
        name: "FinnGen meta-analysis", required_keys: "pos ref alt allinvvarmetabeta",
        effect: "alt", frequency: "allmetaaf", beta: "allinvvarmetabeta", se: "allinvvarmetasebeta",
        p: "allinvvarmetap", neg_log10_p: "allinvvarmetamlogp", total: "allmetasamplen", ..GENERIC
    },
    Preset {
        name: "Pan-UKB", required_keys: "chr pos ref alt betametahq|betameta|betaeur|lowconfidence* neglog10pval*|pval*",
        groups: "metahq meta eur csa afr eas mid amr", effect: "alt", frequency: "af{} afcontrols{}",
        beta: "beta{}", se: "se{}", p: "pval{}", neg_log10_p: "neglog10pval{}", binary: "afcases{}",
        quirk: Quirk::PMayBeLn, ..GENERIC
    },
    Preset {
        name: "Neale lab UK Biobank", required_keys: "variant minorallele minoraf lowconfidencevariant ytx beta",
        id: "variant", effect: "variant", binary: "expectedcaseminorac", quirk: Quirk::VariantInId, ..GENERIC
    },
    Preset {
        name: "GIANT", required_keys: "testedallele|allele1 freqtestedallele*|freqallele1hapmapceu p",
        effect: "testedallele allele1", frequency: "freqtestedallele* freqallele1hapmapceu", ..GENERIC
    },
    // Id is a row number.
    Preset { name: "GCTB", required_keys: "name a1 a2 a1effect", id: "name", beta: "a1effect", ..GENERIC },
    Preset { name: "SBayesRC", required_keys: "snp a1 beta pip betalast", ..GENERIC },
    Preset { name: "LDAK", required_keys: "predictor a1 a2 centre|center", quirk: Quirk::ScoresFollowCenter, ..GENERIC },
    Preset {
        name: "LDAK", required_keys: "predictor a1 a2 waldp|scorep", beta: "effect logor approxlogor", se: "se approxse",
        p: "waldp scorep", binary: "logor approxlogor", ..GENERIC
    },
    Preset {
        name: "LDpred", required_keys: "sid nt1 nt2 rawbeta ldpredbeta|ldpredinfbeta|updatedpvalbeta",
        beta: "ldpredbeta ldpredinfbeta updatedpvalbeta", quirk: Quirk::SignFollowsRawBeta, ..GENERIC
    },
    Preset {
        name: "GEMMA", required_keys: "rs ps allele1 allele0 pwald|plrt|pscore",
        pos: "ps", effect: "allele1", frequency: "af", p: "pwald plrt pscore", total: "nobs n", ..GENERIC
    },
    Preset {
        name: "RVTESTS", required_keys: "chrom pos ref alt ninformative pvalue", effect: "alt",
        beta: "beta effect alteffsize", se: "se alteffsizese", total: "ninformative",
        quirk: Quirk::TestIsLocus, ..GENERIC
    },
    // Z and N are those of the single-trait input.
    Preset {
        name: "MTAG", required_keys: "mtagbeta mtagse|mtagz|mtagpval",
        beta: "mtagbeta", ratio: "", se: "mtagse", z: "mtagz", p: "mtagpval", total: "", ..GENERIC
    },
    Preset { name: "bigsnpr", required_keys: "a0 a1 beta numidss", ..GENERIC },
    Preset {
        name: "PLINK 2", required_keys: "id a1 obsct beta|or p|log10p|neglog10p",
        effect: "a1", frequency: "a1freq", binary: "firth a1casefreq", ..GENERIC
    },
    Preset {
        name: "PLINK 1", required_keys: "chr snp bp a1 stat|fu beta|or p",
        effect: "a1", frequency: "fu", z: "stat", ..GENERIC
    },
    Preset {
        name: "MungeSumstats", required_keys: "snp chr bp a1 a2 lp|flipped|imputationsnp|imputationa1|imputationa2|convertnint",
        quirk: Quirk::AmbiguousEffectAllele("its effects are for A2, where the same names in PLINK mean A1"), ..GENERIC
    },
];

impl Preset {
    /// `specified_columns` are the columns of alleles and statistics that the caller specifies.
    pub fn detect_format(header: &Header, specified_columns: &[usize]) -> &'static Self {
        // An allele and its effect must both be harmonized, or neither.
        let has_harmonized_version =
            |&column: &usize| header.has_column(&format!("hm{}", header.get_key(column)));
        let is_unharmonized = specified_columns.iter().any(has_harmonized_version);
        // A column named as the effect allele overrides any format's convention.
        let is_explicit = header.has_column("effectallele ea");
        let has_any = |alternatives: &str| alternatives.split('|').any(|key| header.has_column(key));
        let is_match = |preset: &&Self| {
            !(is_unharmonized && preset.effect.starts_with("hm"))
                && (!is_explicit || preset.effect.contains("effectallele") || !preset.has_allele_convention())
                && preset.required_keys.split(' ').all(has_any)
        };
        PRESETS.iter().find(is_match).unwrap_or(&GENERIC)
    }

    fn has_allele_convention(&self) -> bool {
        !self.effect.is_empty()
            || matches!(self.quirk, Quirk::AmbiguousEffectAllele(_) | Quirk::SignFollowsRawBeta)
    }

    pub fn is_generic(&self) -> bool {
        self.name.is_empty()
    }
}
