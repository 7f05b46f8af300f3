//! Resolves paths, prefixes and patterns to genotype files, and opens them by format.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::bed::{self, BedSource};
use super::bgen::{self, BgenSource};
use super::pgen::{PgenFile, PgenSource};
use super::sample_file::SampleFileCache;
use super::variant_file::VariantFile;
use super::vcf::VcfSource;
use crate::io::genotype::Field;
use crate::io::genotype::source::GenotypeSource;
use crate::io::input::{is_stdin, map_file};
use crate::{Context, Fault, Result};

/// The suffixes of a PLINK fileset, in order of preference.
struct Fileset {
    calls: &'static str,
    variants: &'static [&'static str],
    samples: &'static [&'static str],
}

const BED: Fileset =
    Fileset { calls: "bed", variants: &["bim", "bim.zst", "bim.gz"], samples: &["fam", "psam"] };
const PGEN: Fileset =
    Fileset { calls: "pgen", variants: &["pvar", "pvar.zst", "pvar.gz", "bim"], samples: &["psam", "fam"] };

impl Fileset {
    /// Returns the files with `prefix`. `calls` overrides the path of the .bed or .pgen.
    fn resolve_prefix(&self, prefix: &Path, calls: Option<&Path>) -> GenotypeFile {
        let find_file = |suffixes: &[&str]| {
            let mut paths = suffixes.iter().map(|suffix| prefix.with_added_extension(suffix));
            paths.find(|path| path.exists()).unwrap_or(prefix.with_added_extension(suffixes[0]))
        };
        let calls = calls.map_or(prefix.with_added_extension(self.calls), Path::to_owned);
        GenotypeFile::Plink { calls, variants: find_file(self.variants), samples: find_file(self.samples) }
    }
}

/// A genotype file and its companion files.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GenotypeFile {
    /// A PLINK 1 or PLINK 2 fileset.
    Plink {
        /// The .bed or .pgen.
        calls: PathBuf,
        /// The .bim or .pvar.
        variants: PathBuf,
        /// The .fam or .psam.
        samples: PathBuf,
    },
    /// A BGEN file.
    Bgen {
        /// The .bgen file.
        path: PathBuf,
        /// The .sample file beside it, if there is one.
        samples: Option<PathBuf>,
    },
    /// A VCF or BCF, compressed or not. `-` is standard input.
    Vcf(PathBuf),
}

/// Returns the first 20 bytes of a regular file. A pipe is not read, since that would consume them.
fn read_magic(path: &Path) -> Vec<u8> {
    let mut magic = Vec::new();
    if path.is_file() {
        _ = File::open(path).and_then(|file| file.take(20).read_to_end(&mut magic));
    }
    magic
}

/// Applies `find` to `path` or, if that returns `None`, to `path` with each chromosome substituted for `#`.
pub fn expand_pattern<T>(path: &Path, find: impl Fn(&Path) -> Option<T>) -> Vec<T> {
    if let Some(resolved) = find(path) {
        return vec![resolved];
    }
    let Some(pattern) = path.to_str().filter(|text| text.contains('#')) else { return Vec::new() };
    let numbers = (1..=26).map(|number| number.to_string()).chain((1..=9).map(|number| format!("0{number}")));
    let names = numbers.chain(["X", "XY", "Y", "MT", "M"].map(String::from));
    names.filter_map(|name| find(Path::new(&pattern.replace('#', &name)))).collect()
}

impl GenotypeFile {
    /// Resolves files, prefixes, patterns with `#` for the chromosome, and `-`.
    ///
    /// A prefix of both a .bed and a .pgen resolves to the .bed, unless `prefer_pgen` is set.
    pub(crate) fn locate(paths: &[PathBuf], prefer_pgen: bool) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for path in paths {
            let resolved = expand_pattern(path, |path| Self::resolve_path(path, prefer_pgen));
            if resolved.is_empty() {
                let remedy = "Pass a genotype file, a PLINK prefix, or a pattern with # for the chromosome";
                return Err(Fault::new("no genotype file has this name", remedy).in_file(path));
            }
            // A shell pattern such as `chr*` also matches each file's companions.
            for file in resolved {
                if !files.contains(&file) {
                    files.push(file);
                }
            }
        }
        Ok(files)
    }

    fn resolve_path(path: &Path, prefer_pgen: bool) -> Option<Self> {
        let magic = read_magic(path);
        let stem = path.with_extension("");
        let suffix = path.extension().and_then(|suffix| suffix.to_str()).unwrap_or_default();
        let bgen_path = path.with_extension("bgen");
        Some(match suffix {
            _ if is_stdin(path) => Self::Vcf(path.to_owned()),
            _ if !path.exists() || path.is_dir() => Self::resolve_prefix(path, prefer_pgen)?,
            "bed" | "bim" | "fam" => BED.resolve_prefix(&stem, None),
            "pgen" | "pvar" | "psam" => PGEN.resolve_prefix(&stem, None),
            "tbi" | "csi" | "bgi" | "pgi" if stem.is_file() => Self::resolve_path(&stem, prefer_pgen)?,
            "zst" | "gz" if stem.extension().is_some_and(|inner| inner == "pvar") => {
                PGEN.resolve_prefix(&stem.with_extension(""), None)
            }
            "sample" if bgen_path.is_file() => Self::resolve_path(&bgen_path, prefer_pgen)?,
            _ if suffix == "bgen" || bgen::has_magic(&magic) => {
                let samples = Some(path.with_extension("sample")).filter(|path| path.is_file());
                Self::Bgen { path: path.to_owned(), samples }
            }
            _ if magic.starts_with(&bed::MAGIC) => {
                let fileset = if magic.get(2) > Some(&bed::VARIANT_MAJOR) { PGEN } else { BED };
                fileset.resolve_prefix(&stem, Some(path))
            }
            "vcf" | "gz" | "bcf" => Self::Vcf(path.to_owned()),
            _ => Self::resolve_prefix(path, prefer_pgen).unwrap_or(Self::Vcf(path.to_owned())),
        })
    }

    fn resolve_prefix(prefix: &Path, prefer_pgen: bool) -> Option<Self> {
        let filesets = if prefer_pgen { [PGEN, BED] } else { [BED, PGEN] };
        let mut files = filesets.iter().map(|fileset| fileset.resolve_prefix(prefix, None));
        let bgen_path = Some(prefix.with_added_extension("bgen")).filter(|path| path.exists());
        files.find(|file| file.path().exists()).or_else(|| Self::resolve_path(&bgen_path?, false))
    }

    /// The file that contains the genotypes.
    pub fn path(&self) -> &Path {
        self.paths()[0]
    }

    /// The genotype file, followed by its companions.
    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Plink { calls, variants, samples } => vec![calls, variants, samples],
            Self::Bgen { path, samples } => [path].into_iter().chain(samples).map(PathBuf::as_path).collect(),
            Self::Vcf(path) => vec![path],
        }
    }

    /// Returns the .fam or .psam file, which may contain a phenotype.
    pub fn get_sample_file(&self) -> Option<&Path> {
        if let Self::Plink { samples, .. } = self { Some(samples) } else { None }
    }

    /// Opens the file for one pass.
    pub(in crate::io::genotype) fn open(
        &self,
        field: Option<Field>,
        cache: &mut SampleFileCache,
        context: &Context<'_>,
    ) -> Result<Box<dyn GenotypeSource>> {
        let (calls, variants, sample_path) = match self {
            Self::Plink { calls, variants, samples } => (calls, variants, samples),
            Self::Bgen { path, .. } => return Ok(Box::new(BgenSource::open(path, field, context)?)),
            Self::Vcf(path) => return Ok(Box::new(VcfSource::open(path, field, context.level)?)),
        };
        let map = map_file(calls)?;
        let Some((&bed::MAGIC, &[mode, ..])) = map.split_first_chunk() else {
            let remedy = "Check the path, and that the file is not compressed";
            return Err(Fault::new("this is not a PLINK .bed or .pgen file", remedy).in_file(calls));
        };
        let samples = cache.read(&sample_path.into(), context)?;
        if matches!(mode, bed::SAMPLE_MAJOR | bed::VARIANT_MAJOR) {
            return Ok(Box::new(BedSource::new(calls, map, VariantFile::open(variants, context)?, samples)));
        }
        let file = PgenFile::new(calls, map, field, context.level)?;
        file.check_sample_count(sample_path, samples.len())?;
        Ok(Box::new(PgenSource { file: file.into(), samples, pvar: VariantFile::open(variants, context)? }))
    }
}
