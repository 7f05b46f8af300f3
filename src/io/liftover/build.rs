//! Identifies human genome builds by name or by the length of a chromosome.

use std::fmt;

use crate::base::variant::Chrom;

/// A human reference assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build(&'static Assembly);

#[derive(Debug, PartialEq, Eq)]
struct Assembly {
    /// The display name, and then its aliases.
    names: &'static [&'static str],
    /// The lengths of chromosomes 1, 2 and so on. A length that is not recorded is 0 or absent.
    lengths: &'static [u32],
    /// The last position of PAR1 and the first of PAR2 on X.
    par_bounds: Option<(u32, u32)>,
}

#[rustfmt::skip]
static ASSEMBLIES: [Assembly; 5] = [
    Assembly { names: &["NCBI35", "hg17"], lengths: &[], par_bounds: None },
    Assembly { names: &["NCBI36", "hg18", "b36", "build36"], lengths: &[247249719], par_bounds: None },
    Assembly {
        names: &["GRCh37", "hg19", "b37", "build37"],
        lengths: &[
            249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022, 141213431,
            135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753, 81195210, 78077248,
            59128983, 63025520, 48129895, 51304566, 155270560,
        ],
        par_bounds: Some((2699520, 154931044)),
    },
    Assembly {
        names: &["GRCh38", "hg38", "b38", "build38"],
        lengths: &[
            248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636, 138394717,
            133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345, 83257441, 80373285,
            58617616, 64444167, 46709983, 50818468, 156040895,
        ],
        par_bounds: Some((2781479, 155701383)),
    },
    Assembly {
        names: &["T2T-CHM13", "chm13", "hs1"],
        lengths: &[248387328, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 154259566],
        par_bounds: Some((2394410, 153925835)),
    },
];

impl Build {
    /// The builds that `text` names, in order of appearance: two for `hg19ToHg38`.
    pub(super) fn find_all_in(text: &str) -> Vec<Self> {
        let text = text.to_ascii_lowercase().replace(' ', "");
        let find_first_mention = |assembly: &'static Assembly| {
            let offsets = assembly.names.iter().filter_map(|name| text.find(&name.to_ascii_lowercase()));
            Some((offsets.min()?, Self(assembly)))
        };
        let mut mentions: Vec<_> = ASSEMBLIES.iter().filter_map(find_first_mention).collect();
        mentions.sort_by_key(|&(offset, _)| offset);
        mentions.into_iter().map(|(_, build)| build).collect()
    }

    /// Parses a name such as `hg19`, `GRCh37.p13` or `38`. `None` unless `text` names exactly one build.
    pub fn parse(text: &str) -> Option<Self> {
        match Self::find_all_in(&format!("build{text}"))[..] {
            [build] => Some(build),
            _ => None,
        }
    }

    /// Whether `pos` on X is in a pseudo-autosomal region. `None` for a build whose regions are not recorded.
    pub fn is_pseudo_autosomal(self, pos: u32) -> Option<bool> {
        self.0.par_bounds.map(|(par1_last, par2_first)| pos <= par1_last || pos >= par2_first)
    }

    /// The build in which `chrom` has `length` bases.
    pub fn from_chrom_length(chrom: Chrom, length: u32) -> Option<Self> {
        let index = (chrom.code() as usize).checked_sub(1).filter(|_| length > 0)?;
        ASSEMBLIES.iter().find(|assembly| assembly.lengths.get(index) == Some(&length)).map(Self)
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.names[0])
    }
}
