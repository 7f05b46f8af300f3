//! Reads a panel from a cohort.

use super::{MatchOptions, Panel, RowLocation};
use crate::base::variant::Variant;
use crate::compute::engine::list_flagged_variants;
use crate::compute::harmonize::{Match, Matcher};
use crate::io::genotype::{Cohort, GenotypeBlock, StreamSpool, VariantPredicate};
use crate::io::table::Gwas;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Context, Result};

/// The number of displaced IDs that shows a build mismatch before the whole cohort is read.
const EARLY_BUILD_PROBES: u32 = 20;

impl Panel {
    /// Reads the variants of `cohort` that match `gwas` or satisfy `extra_variants`.
    ///
    /// # Errors
    ///
    /// Fails if the cohort cannot be read, or if the GWAS is in another build, has swapped alleles, overlaps
    /// the cohort by less than `options.min_overlap`, or has a chromosome that the cohort lacks.
    pub fn load(
        cohort: &mut Cohort,
        gwas: &Gwas,
        extra_variants: Option<VariantPredicate<'_>>,
        options: MatchOptions,
        context: &Context<'_>,
    ) -> Result<Self> {
        let sample_count = cohort.samples().len();
        let is_stream = !cohort.can_seek();
        let filter = cohort.filter();
        let counter = GenotypeCounter::new(context.level, sample_count);
        let matcher = Matcher::new(std::slice::from_ref(gwas), &filter, options.ambiguous, counter)?;
        let is_extra = |variant: &Variant<'_>| {
            extra_variants.is_some_and(|is_selected| is_selected(variant))
                && matcher.is_in_shard(variant)
                && variant.is_usable()
                && filter.is_kept(variant)
        };
        let (builder, mut state) = matcher.scan_cohort(
            cohort,
            extra_variants.is_some().then_some(&is_extra),
            context,
            || PanelBuilder::new(sample_count, is_stream, context),
            |builder, block, mut matches| {
                matcher.check_build(0, EARLY_BUILD_PROBES).map_err(|fault| fault.in_file(&gwas.path))?;
                builder.add_block(block, matches.swap_remove(0), &is_extra)
            },
        )?;
        let mut panel = builder.finish()?;

        matcher.resolve_strands_by_chromosome(&panel.matches, &panel.variants, &mut state);
        if matcher.has_dropped_rows(&state) {
            panel.matches.retain(|variant_match| matcher.is_retained(0, variant_match, &state));
            panel.remove_unmatched_variants(&is_extra);
        }
        let outcomes = matcher.compute_outcomes(0, &state);
        for &outcome in &outcomes {
            panel.outcome_counts[outcome] += 1;
        }
        let rows = gwas.rows.variants.iter().zip(outcomes);
        let rows = rows.filter(|(row, outcome)| outcome.is_matched() || filter.is_kept(row));
        panel.chromosome_counts = rows.map(|(row, outcome)| (row.chrom, outcome)).collect();
        panel.chromosomes.clone_from(&state.chromosomes);
        panel.cohort_variant_count = state.variant_count;
        panel.is_shard = filter.shard_selection.is_some();
        panel
            .check_matches(gwas.rows.len(), &matcher, &state, options)
            .map_err(|fault| fault.in_file(&gwas.path))?;
        Ok(panel)
    }

    /// Reads the variants of `cohort` that satisfy `is_selected`. The panel has no matches.
    pub fn load_variants(
        cohort: &mut Cohort,
        is_selected: VariantPredicate<'_>,
        context: &Context<'_>,
    ) -> Result<Self> {
        let mut builder = PanelBuilder::new(cohort.samples().len(), !cohort.can_seek(), context);
        cohort
            .read_blocks(is_selected, context, |block| builder.add_block(block, Vec::new(), is_selected))?;
        builder.finish()
    }

    /// Removes the variants that have no match and do not satisfy `is_extra`.
    fn remove_unmatched_variants(&mut self, is_extra: VariantPredicate<'_>) {
        let mut is_used: Vec<bool> = self.variants.iter().map(|variant| is_extra(&variant)).collect();
        for variant_match in &self.matches {
            is_used[variant_match.variant as usize] = true;
        }
        let indices = list_flagged_variants(&is_used);
        for variant_match in &mut self.matches {
            variant_match.variant = indices.partition_point(|&index| index < variant_match.variant) as u32;
        }
        self.locations = indices.iter().map(|&index| self.locations[index as usize]).collect();
        self.variants = self.variants.select(indices.iter().map(|&index| index as usize));
    }
}

struct PanelBuilder<'a> {
    panel: Panel,
    spool: StreamSpool<'a>,
}

impl<'a> PanelBuilder<'a> {
    fn new(sample_count: usize, is_stream: bool, context: &'a Context<'_>) -> Self {
        let spool = StreamSpool::new(is_stream, &context.temp_dir, sample_count);
        Self { panel: Panel::new(sample_count, Vec::new()), spool }
    }

    /// Appends the variants of `block` that are in `matches` or satisfy `is_extra`.
    fn add_block(
        &mut self,
        mut block: GenotypeBlock,
        matches: Vec<Match>,
        is_extra: VariantPredicate<'_>,
    ) -> Result<()> {
        let panel = &mut self.panel;
        let mut indices = Vec::new();
        let mut matches = matches.into_iter().peekable();
        for (index, variant) in (0..).zip(block.variants.iter()) {
            let match_count = panel.matches.len();
            while let Some(variant_match) = matches.next_if(|next| next.variant == index) {
                panel.matches.push(Match { variant: panel.locations.len() as u32, ..variant_match });
            }
            if panel.matches.len() > match_count || is_extra(&variant) {
                panel.locations.push(RowLocation { block: panel.blocks.len() as u32, index });
                indices.push(index);
            }
        }
        panel.variants.append(&block.variants.select(indices.iter().map(|&index| index as usize)));
        self.spool.spool_block(&mut block.rows, &indices)?;
        panel.blocks.push(block.rows);
        Ok(())
    }

    fn finish(mut self) -> Result<Panel> {
        self.spool.restore_blocks(&mut self.panel.blocks)?;
        Ok(self.panel)
    }
}
