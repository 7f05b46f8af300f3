//! Compares rows and variants with the reference genome.

use std::path::Path;

use super::row_index::{IndexedRow, RowIndex};
use crate::base::variant::alleles::{TrimmedAlleles, complement_base, trim_alleles};
use crate::base::variant::{EffectAlleleRole, Variant, Variants};
use crate::io::input::fasta::{BaseRange, for_each_base_range};
use crate::{Fault, FaultKind, Result};

/// A table in another build has the genome's base in about half its rows, and the rest would count as
/// flipped.
const MIN_UNFLIPPED_FRACTION: f64 = 0.75;
const PROBES_PER_BLOCK: usize = 64;
const MAX_PROBES: usize = 4096;

/// Each global row's role, or `None` if the genome has neither of its alleles.
pub fn find_allele_roles(fasta: &Path, index: &RowIndex<'_>) -> Result<Vec<Option<EffectAlleleRole>>> {
    let get_range = |IndexedRow { variant, global_row, .. }| {
        let TrimmedAlleles { pos, first, second } =
            trim_alleles(variant.pos, variant.alternate, variant.reference);
        // An indel's range includes the next copy of its inserted or deleted bases.
        let length = first.len().max(second.len()) + first.len().abs_diff(second.len());
        (BaseRange { chrom: variant.chrom.to_sequence(), pos, length: length as u32 }, global_row)
    };
    let ranges = index.iter().filter(|row| row.by_position).map(get_range).collect();
    let mut roles: Vec<_> = index.iter().map(|row| Some(row.rows.get_role(row.index))).collect();
    let mut flipped_rows = vec![Vec::new(); index.table_count()];
    let mut row_counts = vec![0; index.table_count()];
    for_each_base_range(fasta, ranges, |&global_row, bases| {
        let IndexedRow { table, variant, .. } = index.get(global_row);
        let TrimmedAlleles { first: effect, second: other, .. } =
            trim_alleles(0, variant.alternate, variant.reference);
        let role = &mut roles[global_row as usize];
        row_counts[table] += 1;
        *role = match (effect, other) {
            (&[effect], &[other]) if !is_prefix(&[effect], bases) && !is_prefix(&[other], bases) => {
                flipped_rows[table].push(global_row as usize);
                let is_complement =
                    |base| complement_base(base).is_some_and(|base| is_prefix(&[base], bases));
                let effect_is_reference = is_complement(effect);
                (effect_is_reference || is_complement(other))
                    .then_some(EffectAlleleRole::from_is_reference(effect_is_reference))
            }
            _ => infer_unflipped_role(effect, other, bases, *role),
        };
    })?;
    for (rows, row_count) in flipped_rows.into_iter().zip(row_counts) {
        if ((row_count - rows.len()) as f64) < MIN_UNFLIPPED_FRACTION * row_count as f64 {
            for row in rows {
                roles[row] = None;
            }
        }
    }
    Ok(roles)
}

fn is_prefix(allele: &[u8], bases: &[u8]) -> bool {
    bases.get(..allele.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(allele))
}

/// The role of `effect` at the genome's `bases`, or `table_role` where they do not determine it.
fn infer_unflipped_role(
    effect: &[u8],
    other: &[u8],
    bases: &[u8],
    table_role: Option<EffectAlleleRole>,
) -> Option<EffectAlleleRole> {
    let effect_is_reference = match (effect, other) {
        (&[base], []) if complement_base(base).is_some() => is_prefix(effect, bases),
        (_, []) => return table_role,
        // An indel's shorter allele is a prefix of the longer, so the genome has both at every deletion.
        _ if is_prefix(effect, bases) && is_prefix(other, bases) => {
            let short = effect.len().min(other.len());
            let long = effect.len().max(other.len());
            // In a tandem repeat, an insertion is as likely as a deletion.
            let is_repeat = bases[short..long].eq_ignore_ascii_case(&bases[long..]);
            if is_repeat || table_role != Some(EffectAlleleRole::Unknown) {
                return table_role;
            }
            effect.len() == long
        }
        _ if is_prefix(effect, bases) => true,
        _ if is_prefix(other, bases) => false,
        _ => return None,
    };
    Some(EffectAlleleRole::from_is_reference(effect_is_reference))
}

/// A subsample of a cohort's substitutions, each with its first two alleles.
#[derive(Default)]
pub struct GenomeProbes(Vec<(BaseRange, [u8; 2])>);

impl GenomeProbes {
    pub fn add_variants(&mut self, variants: &Variants) {
        let create_probe = |Variant { chrom, pos, reference, alternate, .. }| match (reference, alternate) {
            // In a .bim file, either allele may be the reference.
            (&[first], &[second] | &[second, b',', ..]) if complement_base(first).is_some() => {
                Some((BaseRange { chrom: chrom.to_sequence(), pos, length: 1 }, [first, second]))
            }
            _ => None,
        };
        let subsample = variants.iter().step_by(variants.len() / PROBES_PER_BLOCK + 1);
        self.0.extend(subsample.filter_map(create_probe).take(MAX_PROBES - self.0.len()));
    }

    /// Fails if the genome has neither allele at more than 10% of the probes.
    pub fn check_build(self, fasta: &Path) -> Result<()> {
        let mut probe_count = 0;
        let mut mismatch_count = 0;
        for_each_base_range(fasta, self.0, |alleles, bases| {
            probe_count += 1;
            mismatch_count += usize::from(!alleles.contains(&bases[0].to_ascii_uppercase()));
        })?;
        if 10 * mismatch_count <= probe_count {
            return Ok(());
        }
        let problem = format!(
            "the genome has neither allele at {mismatch_count} of {probe_count} genotyped sites, so it is of a different build"
        );
        let remedy = "Give the genome that the genotypes were called on";
        Err(Fault::new(problem, remedy).with_kind(FaultKind::BuildMismatch).in_file(fasta))
    }
}
