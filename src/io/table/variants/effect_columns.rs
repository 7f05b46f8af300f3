//! Detects effect columns by name. The words of a name are its runs of letters.

use super::VariantTable;
use super::presets::{GENERIC, Quirk};
use crate::Result;
use crate::io::table::reader::{Header, Row};

const BETA_WORDS: &str = "beta betas effect effectsize logor lnor logodds";
const RATIO_WORDS: &str = "or hr rr oddsratio hazardratio";
/// A column with one of these words describes a variant or an estimate, and has no effects.
const ANNOTATION_WORDS: &str = "se stderr sd p pval pvalue freq frq frequency af eaf maf raf pos position bp \
    chr chrom chromosome n neff pip info";
/// Together with a word for an effect, these name a value that is derived from it.
const DERIVED_WORDS: &str = "z t std err error var variance lower upper low high lo hi lci uci min max l u \
    type direction dir sign last het";
const ALLELE_KEYS: &str = "a0 a1 a2 allele0 allele1 allele2 ref alt nt1 nt2";

fn contains_ratio_name(key: &str) -> bool {
    ["oddsratio", "hazardratio", "riskratio"].iter().any(|name| key.contains(name))
}

impl Header {
    /// Whether the name of `column` has one of the space-separated `words`.
    fn has_word(&self, column: usize, words: &str) -> bool {
        let name = self.get_name(column);
        let mut parts = name.split(|c: char| !c.is_alphabetic());
        parts.any(|part| words.split_whitespace().any(|word| part.eq_ignore_ascii_case(word)))
    }

    /// Whether the name, such as `POS_hg38` or `EAF_1KG`, excludes a score. `PRS_p0.05` and `BP_systolic` do not.
    pub fn is_annotation_column(&self, column: usize) -> bool {
        let words = "se stderr freq frq frequency eaf maf raf pos position chrom chromosome neff pip";
        let keys = "index row rownumber numid numidss nstudies ngt r2hat";
        self.has_word(column, words) || self.has_any_key(column, &[GENERIC.build_pos, keys])
    }

    /// Whether the name is that of an effect, or of a statistic that is derived from one.
    pub fn is_statistic_column(&self, column: usize) -> bool {
        [BETA_WORDS, DERIVED_WORDS, "stat score ci"].iter().any(|words| self.has_word(column, words))
            || self.has_any_key(column, &[GENERIC.beta, GENERIC.z, "beta*"])
    }

    /// Whether the name is that of odds, hazard or risk ratios.
    pub fn is_ratio_column(&self, column: usize) -> bool {
        let is_ratio = contains_ratio_name(self.get_key(column)) || self.has_word(column, "or");
        let is_logarithm = self.has_word(column, "log ln") || self.has_word(column, BETA_WORDS);
        self.has_key(column, GENERIC.ratio) || (is_ratio && !is_logarithm && self.is_qualified_effect(column))
    }

    /// Whether the name is a word for an effect with a qualifier, such as `beta_EUR` or `per-allele OR`.
    fn is_qualified_effect(&self, column: usize) -> bool {
        let name = self.get_name(column).to_lowercase();
        let key = self.get_key(column);
        let has_word = |words| self.has_word(column, words);
        // `HR` and `RR` are also traits, and `or` is also a conjunction.
        let is_ratio =
            (has_word("or") && !name.contains("_or_") && !name.contains(" or ")) || contains_ratio_name(key);
        let is_interval = has_word("ci") && !name.contains('(');
        let is_allele = (has_word("allele alleles") && !name.contains("per")) || key.contains("allelefreq");
        let is_excluded = is_interval || is_allele || has_word(ANNOTATION_WORDS) || has_word(DERIVED_WORDS);
        self.find_counted_allele(column).is_some() || ((is_ratio || has_word(BETA_WORDS)) && !is_excluded)
    }

    /// The key of an effect column without its word for an effect: `eur` for `beta_EUR`.
    pub(super) fn get_qualifier(&self, column: usize) -> Option<&str> {
        let key = self.get_key(column);
        let words =
            ["effectsize weight", BETA_WORDS, RATIO_WORDS].into_iter().flat_map(str::split_whitespace);
        let qualifiers = words.filter_map(|word| key.strip_prefix(word).or(key.strip_suffix(word)));
        qualifiers.min_by_key(|qualifier| qualifier.len()).filter(|qualifier| !qualifier.is_empty())
    }

    /// The allele column that the name of an effect column refers to: `A2` for `Effect_A2`.
    fn find_counted_allele(&self, column: usize) -> Option<usize> {
        // `effect_allele1` may itself be a column of alleles.
        let is_allele = self.get_key(column).starts_with("effectallele") && self.has_column(GENERIC.beta);
        let qualifier = self.get_qualifier(column).filter(|_| !is_allele)?;
        self.find_column(ALLELE_KEYS.split(' ').find(|&key| key == qualifier)?)
    }
}

impl VariantTable {
    /// Whether `column` has ratios, according to the format or its name.
    pub fn is_ratio(&self, column: usize) -> bool {
        self.header.has_key(column, self.preset.ratio) || self.header.is_ratio_column(column)
    }

    /// Returns the column with a standard name for an effect, or else every column with a qualified one.
    pub fn find_effects(&mut self) -> Result<Vec<usize>> {
        let header = &self.header;
        let standard = self.find_column(self.preset.beta).or(self.find_column(self.preset.ratio));
        // With a column `A`, `B` is a label and not a regression coefficient.
        let is_label = |column| header.has_key(column, "b") && header.has_column("a");
        if !self.preset.is_generic() || standard.is_some_and(|column| !is_label(column)) {
            return Ok(Vec::from_iter(standard));
        }
        let mut columns =
            Vec::from_iter((0..header.len()).filter(|&column| header.is_qualified_effect(column)));
        if !columns.is_empty() {
            let rows = self.reader.preview_rows()?;
            let is_text = |field: &bstr::BString| self.reader.is_text(field);
            columns.retain(|&column| !rows.iter().all(|row| row.get(column).is_some_and(is_text)));
        }
        if columns.iter().any(|&column| !header.is_ratio_column(column)) {
            columns.retain(|&column| !header.is_ratio_column(column));
        }
        Ok(columns)
    }

    /// The allele column that the names or the values of the `effects` columns identify as the effect allele.
    pub(super) fn infer_effect_allele(&mut self, effects: &[usize]) -> Result<Option<usize>> {
        let mut alleles = Vec::new();
        for &column in effects {
            alleles.extend(match self.preset.quirk {
                Quirk::SignFollowsRawBeta => self.infer_ldpred_allele(column)?,
                _ => self.header.find_counted_allele(column),
            });
        }
        if alleles.iter().any(|&allele| allele != alleles[0]) {
            let remedy =
                "Select the columns of one allele with `weight_cols`, or specify it with `effect_allele`";
            return Err(self.ambiguity_error("the effect columns count different alleles", remedy));
        }
        Ok(alleles.first().copied())
    }

    /// `raw_beta` counts nt1. LDpred's fitted weights count nt2, except in some versions and modes.
    fn infer_ldpred_allele(&mut self, column: usize) -> Result<Option<usize>> {
        /// The evidence needed for the orientation that is not LDpred's default.
        const MIN_ROW_COUNT: usize = 10;
        let Some(raw_beta) = self.header.find_column("rawbeta").filter(|&raw_beta| raw_beta != column) else {
            return Ok(self.header.find_column("nt1"));
        };
        let multiply = |row: &Row<'_>| Some(row.try_get_number(raw_beta)? * row.try_get_number(column)?);
        let mut products = Vec::new();
        self.reader.visit_preview(|row| products.extend(multiply(row).filter(|&product| product != 0.0)))?;
        let sum: f64 = products.iter().sum();
        let is_conclusive = sum.abs() > 0.5 * products.iter().map(|product| product.abs()).sum::<f64>();
        let has_evidence = is_conclusive && (sum < 0.0 || products.len() >= MIN_ROW_COUNT);
        Ok(self.header.find_column(if sum < 0.0 { "nt2" } else { "nt1" }).filter(|_| has_evidence))
    }
}
