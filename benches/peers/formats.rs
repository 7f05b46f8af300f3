//! Cohorts in each format, as plink2 exports them.

use crate::harness::{Bench, Result};

pub struct Input {
    /// The prefix of the cohort's .bim file.
    pub prefix: String,
    /// The options with which genoscore reads the cohort.
    pub genoscore_options: String,
    /// The options with which plink2 reads the cohort.
    pub plink_options: String,
}

impl Input {
    /// A format whose name contains `with` has dosages in 30% of its genotypes. Files are kept between runs.
    pub fn create(bench: &Bench, format: &str, sample_count: usize, variant_count: usize) -> Result<Self> {
        let (container, has_dosages) =
            format.split_once(" with ").map_or((format, false), |(container, _)| (container, true));
        let prefix = if has_dosages {
            format!("d{sample_count}x{variant_count}")
        } else {
            bench.simulate_cohort(sample_count, variant_count)?
        };
        if has_dosages && !bench.path(&format!("{prefix}.bim")).exists() {
            bench.run(
                "plink2",
                &format!(
                    "--dummy {sample_count} {variant_count} 0 acgt dosage-freq=0.3 --seed 1 --out {prefix}"
                ),
            )?;
            bench.run("plink2", &format!("--pfile {prefix} --make-just-bim --out {prefix}"))?;
        }
        let (source, export, import) =
            if has_dosages { ("--pfile", "vcf-dosage=DS-force", "dosage=DS") } else { ("--bfile", "", "") };
        let (suffix, option, export_options, import_options) = match container {
            "bed" => (".bed", "--bfile", String::new(), String::new()),
            "pgen" => (".pgen", "--pfile", "--make-pgen".to_owned(), String::new()),
            "vcf.gz" => (".vcf.gz", "--vcf", format!("--export vcf bgz {export}"), import.to_owned()),
            "BCF" => (".bcf", "--bcf", format!("--export bcf {export}"), import.to_owned()),
            _ => (
                ".bgen",
                "--bgen",
                "--export bgen-1.2 bits=8 ref-first".to_owned(),
                format!("ref-first --sample {prefix}.sample"),
            ),
        };
        if !bench.path(&format!("{prefix}{suffix}")).exists() {
            bench.run("plink2", &format!("{source} {prefix} {export_options} --out {prefix}"))?;
        }
        let genoscore_options =
            format!("{option} {prefix}{}", if option.ends_with("file") { "" } else { suffix });
        Ok(Self { plink_options: format!("{genoscore_options} {import_options}"), genoscore_options, prefix })
    }
}
