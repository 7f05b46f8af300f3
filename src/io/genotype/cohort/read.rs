//! One pass over all of a cohort's files.

use super::Cohort;
use crate::base::variant::{Chrom, Variant};
use crate::io::genotype::call_options::CallOptions;
use crate::io::genotype::variant_list::ListMatchCounter;
use crate::io::genotype::{GenotypeBlock, VariantRequest};
use crate::{Context, Result};

pub type BlockVisitor<'a> = &'a mut dyn FnMut(GenotypeBlock) -> Result<()>;

impl Cohort {
    /// As [`Self::read_requested`], but ignores the quality thresholds.
    pub(super) fn read_unfiltered(
        &mut self,
        request: VariantRequest<'_>,
        context: &Context<'_>,
        visit: BlockVisitor<'_>,
    ) -> Result<()> {
        let options = CallOptions {
            filter: self.call_filter,
            reads_imputation_quality: self.filter.limits.min_info.is_some(),
            absent_is_reference: self.reference.absent_is_reference,
            absent_is_unknown: self.reference.absent_is_unknown,
            has_all_sexes: self.samples.has_all_sexes(),
        };
        // A source parses 24 and 26 as Y and MT, which some callers skip, before they can be relabeled.
        let is_selected = |variant: &Variant<'_>| {
            let as_autosome = || Chrom::from_autosome_number(variant.chrom.code() as u8);
            (request.is_selected)(variant)
                || ([Chrom::Y, Chrom::MT].contains(&variant.chrom)
                    && (request.is_selected)(&Variant { chrom: as_autosome(), ..*variant }))
        };
        let is_record_selected =
            |record: &Variant<'_>| is_selected(&Variant { counted_allele: 1, ..*record });
        let request = VariantRequest { is_selected: &is_selected, options, ..request };

        let filter = self.filter();
        let mut counters: Vec<ListMatchCounter<'_>> = Vec::new();
        if !self.has_reported_lists {
            counters.extend(filter.extract.iter().flat_map(|list| list.create_counters("`extract`")));
            counters.extend(filter.exclude.iter().flat_map(|list| list.create_counters("`exclude`")));
        }
        let mut failed_count = 0;
        let mut variant_count = 0;
        let mut notes = self.read_entries(request, context, &mut |block| {
            counters.iter_mut().try_for_each(|counter| counter.add_variants(&block.variants))?;
            failed_count += block.variants.iter_failed_records().filter(is_record_selected).count() as u64;
            variant_count += block.variants.len() as u64 + block.skipped.variant_count;
            visit(block)
        })?;
        if failed_count > 0 {
            context.observer.filtered("FILTER", failed_count, variant_count);
            let note = format!("Excluded {failed_count} of the requested records, which failed FILTER.");
            notes.push(note + " `keep_filtered` restores them.");
        }
        for note in notes {
            if !self.reported_notes.contains(&note) {
                context.observer.note(&note);
                self.reported_notes.push(note);
            }
        }
        counters.into_iter().try_for_each(|counter| counter.report_matches(context))?;
        self.has_reported_lists = true;
        Ok(())
    }

    /// Calls `visit` with each block, in the cohort's sample order, and returns the sources' notes.
    fn read_entries(
        &mut self,
        request: VariantRequest<'_>,
        context: &Context<'_>,
        visit: BlockVisitor<'_>,
    ) -> Result<Vec<String>> {
        let total_bytes = if self.can_reread() { self.get_file_bytes() } else { 0 };
        let mut done_bytes = 0;
        let mut notes = Vec::new();
        for entry in &mut self.entries {
            entry.check_unchanged()?;
            let mut source = match entry.source.take() {
                Some(source) => source,
                None => entry.open(self.field, &mut self.sample_file_cache, context)?,
            };
            let mut next_block = source.next_block(request);
            while let Some(mut block) = next_block.map_err(|error| entry.restore_pipe_path(error))? {
                self.numbering.relabel_block(&mut block).map_err(|fault| entry.attach_path(fault))?;
                if let Some(map) = &entry.sample_map {
                    block = map.map_block(block, context.level);
                }
                // Idle threads parse the next block, except from a pipe, which could delay an error indefinitely.
                let mut prefetched = None;
                rayon::in_place_scope(|scope| {
                    if entry.get_file().is_some() && entry.file_bytes.is_some() {
                        scope.spawn(|_| prefetched = Some(source.next_block(request)));
                    }
                    visit(block)
                })?;
                if self.can_seek {
                    context.check_cancelled()?;
                } else {
                    context.report_progress("reading", done_bytes + source.bytes_read(), total_bytes)?;
                }
                next_block = prefetched.unwrap_or_else(|| source.next_block(request));
            }
            notes.extend(source.list_notes());
            self.is_variants_only |= source.is_variants_only();
            done_bytes += entry.file_bytes.unwrap_or(source.bytes_read());
        }
        Ok(notes)
    }
}
