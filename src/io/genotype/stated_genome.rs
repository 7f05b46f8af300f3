//! The reference genome that a genotype file's header declares.

use bstr::ByteSlice;

use crate::base::variant::{Chrom, parse_position};
use crate::io::input::MetaLine;
use crate::io::liftover::Build;

/// The build and the species that a header declares.
#[derive(Clone, Copy, Debug, Default)]
pub struct StatedGenome {
    build_by_length: Option<Build>,
    build_by_name: Option<Build>,
    /// Whether a chromosome is numbered above 26.
    pub is_non_human: bool,
}

impl StatedGenome {
    /// Updates the genome from one `##` line of a VCF header.
    pub fn add_header_line(&mut self, line: &[u8]) {
        let mut name = line.strip_prefix(b"##reference=").or(line.strip_prefix(b"##assembly="));
        if let Some(contig) = MetaLine::parse(line).filter(|line| line.has_kind("contig")) {
            let chrom = contig.get("ID").map_or(Chrom::UNKNOWN, Chrom::parse);
            let find_build = || Build::from_chrom_length(chrom, parse_position(contig.get("length")?)?);
            self.is_non_human |= chrom.is_non_human();
            self.build_by_length = self.build_by_length.or_else(find_build);
            name = contig.get("assembly");
        }
        self.build_by_name = self.build_by_name.or_else(|| Build::parse(&format!(":{}", name?.as_bstr())));
    }

    /// Returns the build. Contig lengths take precedence: a liftover rewrites them, but often not the name.
    pub fn get_build(&self) -> Option<Build> {
        self.build_by_length.or(self.build_by_name)
    }

    /// Whether `pos` on X is pseudo-autosomal in the stated build or, without one, in GRCh37 or GRCh38.
    #[inline]
    pub fn is_pseudo_autosomal(&self, pos: u32) -> bool {
        let in_stated_build = self.get_build().and_then(|build| build.is_pseudo_autosomal(pos));
        in_stated_build.unwrap_or(!(2_781_480..154_931_044).contains(&pos))
    }
}
