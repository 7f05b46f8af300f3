//! Reads a cohort through a matcher.

use super::genome::{GenomeProbes, find_allele_roles};
use super::{Match, MatchState, MatchableTable, Matcher};
use crate::base::variant::Chrom;
use crate::io::genotype::{
    Cohort, GenotypeBlock, INDEX_MARGIN, RequestedSites, ShardSelection, VariantPredicate, VariantRequest,
};
use crate::{Context, Fault, Result};

impl<T: MatchableTable> Matcher<'_, T> {
    /// Calls `add_block` with every block and each table's matches in it. A block has genotypes for the
    /// matched variants and for `extra_variants`. Under [`Ambiguous::Auto`](super::Ambiguous::Auto), the
    /// matches of A/T and C/G rows are provisional.
    ///
    /// With unsorted records or repeated IDs, a later block can tie or outrank a match of an earlier one. The
    /// cohort is then read again with every rank known, into a new value of `create_sink`.
    pub fn scan_cohort<Sink>(
        &self,
        cohort: &mut Cohort,
        extra_variants: Option<VariantPredicate<'_>>,
        context: &Context<'_>,
        mut create_sink: impl FnMut() -> Sink,
        mut add_block: impl FnMut(&mut Sink, GenotypeBlock, Vec<Vec<Match>>) -> Result<()>,
    ) -> Result<(Sink, MatchState)> {
        let reference = cohort.reference().clone();
        if let Some(fasta) = &reference.fasta {
            _ = self.genome_roles.set(find_allele_roles(fasta, &self.row_index)?);
        }
        let is_selected: VariantPredicate<'_> = &|variant| {
            self.is_in_shard(variant)
                && (self.is_variant_needed(variant)
                    || extra_variants.is_some_and(|is_extra| is_extra(variant)))
        };
        // The build check of absent sites needs the sites of all shards.
        let shard = self.filter.shard_selection.as_ref().filter(|_| !reference.absent_is_reference);
        let shard_sites = shard.map(|shard| ShardSites::new(&self.row_index, shard));
        let request = VariantRequest {
            sites: Some(shard_sites.as_ref().map_or(&self.row_index as &dyn RequestedSites, |sites| sites)),
            is_limited_to_sites: extra_variants.is_none(),
            ..VariantRequest::from_predicate(is_selected)
        };

        let mut state = self.create_state();
        let (mut sink, probes) = loop {
            let mut sink = create_sink();
            let mut probes = GenomeProbes::default();
            cohort.read_requested(request, context, |block| {
                if reference.fasta.is_some() {
                    probes.add_variants(&block.variants);
                }
                let mut matches = self.match_block(&block, &mut state)?;
                self.retain_shard_matches(&block, &mut matches, &mut state);
                add_block(&mut sink, block, matches)
            })?;
            if !state.needs_second_pass {
                break (sink, probes);
            }
            if !cohort.can_reread() {
                let problem =
                    "a row matches records that lie far apart, and a pipe cannot be read again to select one";
                let remedy = "Save the genotypes to a file, or sort them and remove repeated IDs";
                return Err(Fault::new(problem, remedy).into());
            }
            state.start_second_pass();
        };

        self.check_cohort_codes(&state)?;
        if let Some(fasta) = &reference.fasta {
            probes.check_build(fasta)?;
        }
        if reference.absent_is_reference {
            let (block, mut matches) = self.match_absent_rows(cohort, &mut state)?;
            self.retain_shard_matches(&block, &mut matches, &mut state);
            let row_count: usize = matches.iter().map(Vec::len).sum();
            let note = format!("{row_count} rows are at absent sites, where all samples count as reference.");
            context.observer.note(&note);
            add_block(&mut sink, block, matches)?;
        }
        Ok((sink, state))
    }

    /// Removes the matches whose variants belong to other shards, and marks the remaining rows as scored.
    fn retain_shard_matches(
        &self,
        block: &GenotypeBlock,
        matches: &mut [Vec<Match>],
        state: &mut MatchState,
    ) {
        if self.filter.shard_selection.is_none() {
            return;
        }
        for (table, matches) in matches.iter_mut().enumerate() {
            matches.retain(|&Match { variant, .. }| self.is_in_shard(&block.variants.get(variant as usize)));
            for variant_match in matches {
                state.rows[self.get_global_row(table, variant_match.row as usize)].is_scored_in_shard = true;
            }
        }
    }
}

impl MatchState {
    /// Fixes the ranks, and resets what the second pass computes again.
    fn start_second_pass(&mut self) {
        self.is_final = true;
        self.needs_second_pass = false;
        self.variant_count = 0;
        self.unusable_variant_count = 0;
        for row in &mut self.rows {
            row.is_duplicate = false;
            row.is_scored_in_shard = false;
        }
    }
}

/// The sites that a record of one shard may match.
struct ShardSites<'a> {
    all_sites: &'a dyn RequestedSites,
    positions: Vec<(Chrom, u32)>,
}

impl<'a> ShardSites<'a> {
    fn new(all_sites: &'a dyn RequestedSites, shard: &ShardSelection) -> Self {
        let is_near = |chrom, pos: u32| {
            shard.contains(chrom, pos) || shard.contains(chrom, pos.saturating_sub(INDEX_MARGIN))
        };
        let mut positions = all_sites.positions().to_vec();
        positions
            .retain(|&(chrom, pos)| is_near(chrom, pos) || (chrom == Chrom::X && is_near(Chrom::PAR, pos)));
        Self { all_sites, positions }
    }
}

impl RequestedSites for ShardSites<'_> {
    fn positions(&self) -> &[(Chrom, u32)] {
        &self.positions
    }

    fn has_id_only_sites(&self) -> bool {
        self.all_sites.has_id_only_sites()
    }

    fn has_id(&self, id: &[u8]) -> bool {
        self.all_sites.has_id(id)
    }
}
