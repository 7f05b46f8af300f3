//! Adds the equivalent genoscore flag to the error for an unknown PLINK flag.

use clap::Command;
use clap::error::{ContextKind, ContextValue, Error, ErrorKind};

/// The ID of a genoscore option, and the PLINK flags that it replaces.
const EQUIVALENTS: [(&str, &[&str]); 21] = [
    ("geno", &["bfile", "pfile", "bpfile", "vcf", "bcf", "bgen", "bed", "bim", "pgen", "pvar"]),
    ("sample", &["fam", "psam"]),
    ("chr", &["autosome"]),
    ("autosome_count", &["chr-set", "autosome-num"]),
    ("extract", &["snp", "snps"]),
    ("min_dp", &["vcf-min-dp"]),
    ("min_gq", &["vcf-min-gq"]),
    ("min_info", &["mach-r2-filter", "minimac3-r2-filter"]),
    ("weights", &["score", "score-list"]),
    ("weight_cols", &["score-col-nums"]),
    ("haploid_x", &["xchr-model"]),
    ("thresholds", &["q-score-range"]),
    ("gwas", &["clump"]),
    ("r2", &["clump-r2"]),
    ("kb", &["clump-kb"]),
    ("max_p", &["clump-p1"]),
    ("p_col", &["clump-field", "clump-p-field"]),
    ("id_col", &["clump-snp-field", "clump-id-field"]),
    ("pheno_name", &["pheno-col-nums", "mpheno"]),
    ("covar_name", &["covar-col-nums", "covar-number"]),
    ("inbreeding", &["het"]),
];

/// If `error` is about a PLINK flag, replaces clap's suggestion by the equivalent flag of the subcommand `name`
/// or, if it has none, of the first subcommand that does.
pub fn suggest_equivalent(error: &mut Error, parser: &Command, name: &str) -> Option<()> {
    let flag = error
        .get(ContextKind::InvalidArg)
        .filter(|_| error.kind() == ErrorKind::UnknownArgument)?
        .to_string();
    let (id, _) = EQUIVALENTS.iter().find(|(_, flags)| flags.contains(&flag.trim_start_matches('-')))?;
    let mut commands = parser.find_subcommand(name).into_iter().chain(parser.get_subcommands());
    let tip = commands.find_map(|command| {
        let long = command.get_arguments().find(|arg| arg.get_id() == id)?.get_long()?;
        Some(format!("the equivalent of PLINK's {flag} is 'genoscore {} --{long}'", command.get_name()))
    })?;
    error.remove(ContextKind::SuggestedArg);
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    Some(())
}
