//! Rows at sites that a cohort has no record for, where all samples may count as homozygous reference.

use foldhash::HashMap;

use super::outcome::MatchRank;
use super::rank::Candidate;
use super::row_index::{IndexedRow, get_coordinate_space};
use super::{Match, MatchState, MatchableTable, Matcher};
use crate::base::variant::alleles::trim_alleles;
use crate::base::variant::{Chrom, EffectAlleleRole, Variant, Variants};
use crate::io::genotype::{Cohort, GenotypeBlock, GenotypeRows, RowBuffer};
use crate::numeric::kernel::{CHUNK_BYTES, Carrier, Genotypes, HOM_OTHER, PackedChunk, count_chunks};
use crate::{Fault, FaultKind, Result};

/// One sample differs from the reference at about half of common variants. A table with more rows than this
/// for each row present in the cohort is therefore in another build.
const MAX_ROWS_PER_MATCH: usize = 100;

/// Returns the same row of homozygous reference calls for every variant.
struct AllReferenceRows(Vec<PackedChunk>);

impl GenotypeRows for AllReferenceRows {
    fn fetch_row(&self, _: usize, _: &mut RowBuffer) -> Result<Option<Genotypes<'_>>> {
        Ok(Some(Genotypes::Calls(&self.0)))
    }

    fn read_carriers(&self, _: usize, _: &mut Vec<Carrier>) -> Result<Option<u8>> {
        Ok(Some(HOM_OTHER))
    }

    fn is_zero_copy(&self) -> bool {
        true
    }

    fn has_dosages(&self) -> bool {
        false
    }
}

impl<T: MatchableTable> Matcher<'_, T> {
    /// Creates a block of homozygous reference variants for the rows that no record matched, and matches it.
    pub(super) fn match_absent_rows(
        &self,
        cohort: &Cohort,
        state: &mut MatchState,
    ) -> Result<(GenotypeBlock, Vec<Vec<Match>>)> {
        let rows = self.find_absent_rows(cohort, state);
        let genome = cohort.get_stated_genome();
        let mut variants = Variants::default();
        let mut index_by_site = HashMap::default();
        let mut variant_indices = Vec::with_capacity(rows.len());
        for row in &rows {
            let Variant { chrom, pos, alternate: effect, reference: other, .. } = row.variant;
            let other = if other.is_empty() { b"." } else { other };
            let effect_is_reference = self.get_allele_role(row) == Some(EffectAlleleRole::Reference);
            let (reference, alternate) = if effect_is_reference { (effect, other) } else { (other, effect) };
            let site = (get_coordinate_space(chrom), trim_alleles(pos, reference, alternate));
            let index = *index_by_site.entry(site).or_insert(variants.len());
            if index == variants.len() {
                let chrom =
                    if chrom == Chrom::X && genome.is_pseudo_autosomal(pos) { Chrom::PAR } else { chrom };
                variants.push(Variant { chrom, reference, alternate, counted_allele: 1, ..row.variant });
            }
            variant_indices.push(index);
        }
        self.filter.filter_monomorphic(&mut variants);
        let calls = vec![[HOM_OTHER * 0b0101_0101; CHUNK_BYTES]; count_chunks(cohort.samples().len())];
        let block = GenotypeBlock::new(variants, AllReferenceRows(calls));

        let mut matches = vec![Vec::new(); self.tables.len()];
        for (row, index) in rows.iter().zip(variant_indices) {
            let Candidate { variant, rank, effect_is_counted, .. } =
                self.rank_candidate(row, &block.variants.get(index), &block, index)?;
            state.rows[row.global_row as usize].best_rank = rank;
            if rank.is_match() {
                matches[row.table].push(Match { variant, row: row.index as u32, effect_is_counted });
            }
        }
        for matches in &mut matches {
            matches.sort_by_key(|variant_match| (variant_match.variant, variant_match.row));
        }
        self.remove_duplicates(&mut matches, &block.variants, state);
        Ok((block, matches))
    }

    /// Lists by position the absent rows, on the cohort's chromosomes, whose reference allele is known. The
    /// other absent rows on those chromosomes get their final rank.
    fn find_absent_rows(&self, cohort: &Cohort, state: &mut MatchState) -> Vec<IndexedRow<'_>> {
        let is_plausible =
            Vec::from_iter((0..self.tables.len()).map(|table| self.is_build_plausible(table, state)));
        // A call on Y would make a sample of unknown sex male.
        let has_all_sexes = cohort.samples().has_all_sexes();
        let is_covered = |chrom: Chrom| {
            state.chromosomes.iter().any(|&other| get_coordinate_space(other) == get_coordinate_space(chrom))
                && (chrom != Chrom::Y || has_all_sexes)
        };
        let mut rows = Vec::new();
        for mut row in self.row_index.iter().filter(|row| row.by_position && row.is_scorable()) {
            row.variant.chrom = row.get_chrom(state.autosome_count);
            let best_rank = &mut state.rows[row.global_row as usize].best_rank;
            if best_rank.is_absent() && is_plausible[row.table] && is_covered(row.variant.chrom) {
                match self.get_allele_role(&row) {
                    None => *best_rank = MatchRank::ALLELES_DIFFER,
                    Some(EffectAlleleRole::Unknown) => *best_rank = MatchRank::REFERENCE_UNKNOWN,
                    Some(_) => rows.push(row),
                }
            }
        }
        rows.sort_by_key(|row| (get_coordinate_space(row.variant.chrom), row.variant.pos));
        rows
    }

    /// Whether `table` may be in the cohort's build. In another, every row would be absent and count as
    /// reference.
    fn is_build_plausible(&self, table: usize, state: &MatchState) -> bool {
        let rows = &self.tables[table].rows().variants;
        let row_states = &state.rows[self.row_index.get_table_range(table)];
        let present_count = row_states.iter().filter(|row| !row.best_rank.is_absent()).count();
        let covered_count = rows.iter().filter(|row| state.chromosomes.contains(&row.chrom)).count();
        let is_checked_by_genome =
            self.genome_roles.get().is_some() && rows.iter().all(|row| !row.reference.is_empty());
        self.check_build(table, 1).is_ok()
            && (is_checked_by_genome || (present_count + 1) * MAX_ROWS_PER_MATCH > covered_count)
    }

    /// Fails if rows are absent from a variants-only cohort, and no option specifies their genotypes.
    pub fn check_absent_rows(&self, cohort: &Cohort, state: &MatchState) -> Result<(), Fault> {
        if !cohort.is_variants_only() || cohort.reference().absent_is_reference {
            return Ok(());
        }
        let is_covered = |row: &Variant<'_>| self.is_in_shard(row) && state.chromosomes.contains(&row.chrom);
        let is_absent = |row: &IndexedRow<'_>| {
            state.rows[row.global_row as usize].best_rank.is_absent()
                && row.is_scorable()
                && self.filter.is_kept(&row.variant)
                && (!row.by_position || is_covered(&row.variant))
        };
        let absent_count = self.row_index.iter().filter(is_absent).count();
        if absent_count == 0 {
            return Ok(());
        }
        let problem = format!(
            "the VCF lists only the sites at which a sample has an ALT allele, and {absent_count} rows are at other sites"
        );
        let remedy = "Pass `absent_is_reference` to count those as reference, or `absent_is_unknown` to score without them";
        Err(Fault::new(problem, remedy).with_kind(FaultKind::VariantsOnly))
    }
}
