//! Which fields, records and calls are used, in VCF, BCF and .pvar files alike.

use bstr::ByteSlice;

/// FILTER labels that pass. Besides `PASS` and its synonyms, these are annotations of the imputation servers.
const PASSING_LABELS: [&str; 9] =
    ["PASS", ".", "", "0", "GENOTYPED", "GENOTYPED_ONLY", "TYPED", "TYPED_ONLY", "IMPUTED"];
/// DeepVariant's label for a candidate variant that it called as reference. It also passes.
pub(super) const REFERENCE_CALL_LABEL: &[u8] = b"RefCall";
/// INFO keys of the imputation quality: Minimac's, Beagle's, and IMPUTE's and GLIMPSE's.
pub(super) const IMPUTATION_QUALITY_KEYS: [&[u8]; 3] = [b"R2", b"DR2", b"INFO"];

/// The field that supplies the genotypes, in a file that has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum Field {
    /// Hard calls, even if the file has dosages.
    Gt,
    /// VCF dosages.
    Ds,
    /// VCF haplotype dosages.
    Hds,
    /// VCF genotype probabilities.
    Gp,
}

/// Filters on a record's FILTER field, and on each call's depth and quality.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CallFilter {
    /// Use records that failed FILTER.
    pub keep_filtered: bool,
    /// A call with a smaller DP is missing. `None` means 1 in records without dosages, and 0 in others.
    pub min_dp: Option<u32>,
    /// A call with a smaller GQ is missing.
    pub min_gq: Option<u32>,
}

impl CallFilter {
    /// Lists the options that differ from their defaults. All shards of a run must agree on them.
    pub(super) fn list_settings(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let keep_filtered = self.keep_filtered.then(|| "true".to_owned());
        let [min_dp, min_gq] = [self.min_dp, self.min_gq].map(|limit| Some(limit?.to_string()));
        [("`keep_filtered`", keep_filtered), ("`min_dp`", min_dp), ("`min_gq`", min_gq)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
    }

    /// Whether a record with this FILTER `label` is excluded.
    #[inline]
    pub(super) fn rejects_label(&self, label: &[u8]) -> bool {
        let mut passing = PASSING_LABELS.iter().map(|label| label.as_bytes()).chain([REFERENCE_CALL_LABEL]);
        !self.keep_filtered && !passing.any(|passing| passing.eq_ignore_ascii_case(label))
    }
}

/// How a source interprets its records. The cohort sets these for each pass.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallOptions {
    pub(super) filter: CallFilter,
    pub(super) reads_imputation_quality: bool,
    pub(super) absent_is_reference: bool,
    pub(super) absent_is_unknown: bool,
    /// Every sample's sex is known, so an implied reference call on Y cannot cause a sample to be inferred male.
    pub(super) has_all_sexes: bool,
}

/// Whether a text FILTER field has a label that satisfies `predicate`.
#[inline]
pub(super) fn has_label(filter: &[u8], predicate: impl Fn(&[u8]) -> bool) -> bool {
    !matches!(filter, b"." | b"PASS") && filter.split(|&byte| byte == b';').any(predicate)
}

/// Parses the imputation quality in a text INFO field: with several ALT alleles, the minimum.
pub(super) fn parse_imputation_quality(info: &[u8]) -> Option<f32> {
    IMPUTATION_QUALITY_KEYS.iter().find_map(|key| {
        let values = info.split_str(";").find_map(|entry| entry.strip_prefix(*key)?.strip_prefix(b"="))?;
        values.split_str(",").filter_map(|value| fast_float2::parse(value).ok()).reduce(f32::min)
    })
}
