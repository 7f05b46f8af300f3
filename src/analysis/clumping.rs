//! Clumps a GWAS by LD in a cohort or an LD reference, and labels the clumps by priority set.

mod greedy;
mod priority;

pub use greedy::Clump;
pub(crate) use greedy::clump_variants;
pub(crate) use priority::find_tagged_variants;
pub use priority::{PriorityLabels, PrioritySet, QqPoint};

pub use crate::compute::ld::R2Method;
pub use crate::compute::panel::MatchOptions;

use std::sync::Arc;

use crate::base::variant::Variant;
use crate::compute::harmonize::{Ambiguous, ChromosomeCounts, Match, Outcome};
use crate::compute::panel::Panel;
use crate::io::genotype::{Cohort, GenotypeRows, RowBuffer, VariantPredicate};
use crate::io::table::Gwas;
use crate::numeric::kernel::count::GenotypeCounter;
use crate::{Context, Fault, Result};

/// The options of [`clump_gwas`].
#[derive(Clone, Debug)]
pub struct ClumpingOptions {
    /// How GWAS rows are matched to the genotypes.
    pub matching: MatchOptions,
    /// A variant joins a clump if its r² with the index variant is above this.
    pub r2: f64,
    /// Its distance from the index variant must also be below this.
    pub kilobases: f64,
    /// The estimator of r².
    pub r2_method: R2Method,
    /// The maximum p-value of an index variant.
    pub max_p: f64,
    /// The sets by which index variants are labeled.
    pub priority: Vec<PrioritySet>,
    /// An index variant is in a priority set if its r² with a seed is at least this.
    pub priority_r2: f64,
    /// Its distance from that seed must be below this.
    pub priority_kilobases: f64,
    /// Decode the genotype rows once, if they fit in memory, because the caller reads them many times.
    pub is_read_often: bool,
    /// Allow the cohort to lack chromosomes of the GWAS, as when each is clumped separately. An LD reference
    /// must still have the cohort's chromosomes.
    pub allow_cohort_subset: bool,
}

impl Default for ClumpingOptions {
    fn default() -> Self {
        Self {
            matching: MatchOptions::default(),
            r2: 0.1,
            kilobases: 500.0,
            r2_method: R2Method::default(),
            max_p: 1.0,
            priority: Vec::new(),
            priority_r2: 0.8,
            priority_kilobases: 1000.0,
            is_read_often: false,
            allow_cohort_subset: false,
        }
    }
}

impl ClumpingOptions {
    /// If `is_ld_source`, also loads the priority seeds: those absent from the GWAS still tag its variants.
    fn load_panel(
        &self,
        cohort: &mut Cohort,
        gwas: &Gwas,
        is_ld_source: bool,
        matching: MatchOptions,
        context: &Context<'_>,
    ) -> Result<Arc<Panel>> {
        let is_seed: VariantPredicate<'_> = &|variant: &Variant<'_>| {
            variant.counted_allele != 0 && self.priority.iter().any(|set| set.seeds.contains(variant))
        };
        let seeds = (is_ld_source && !self.priority.is_empty()).then_some(is_seed);
        let panel = Panel::load(cohort, gwas, seeds, matching, context)?;
        Ok(Arc::new(if self.is_read_often { panel.into_decoded(context)? } else { panel }))
    }

    /// Loads an LD reference. Strand does not affect r², so strand-ambiguous variants are kept.
    pub(crate) fn load_reference(
        &self,
        reference: &mut Cohort,
        gwas: &Gwas,
        context: &Context<'_>,
    ) -> Result<Arc<Panel>> {
        // The reference needs only the cohort's chromosomes, which `clump_panel` checks.
        let matching = MatchOptions { ambiguous: Ambiguous::Keep, allow_missing_chr: true, ..self.matching };
        self.load_panel(reference, gwas, true, matching, context)
    }
}

/// The result of [`clump_gwas`].
#[non_exhaustive]
pub struct Clumping {
    /// The cohort's variants that match the GWAS.
    pub panel: Arc<Panel>,
    /// The LD reference's variants that match the GWAS, if a reference was specified.
    pub reference: Option<Arc<Panel>>,
    /// The matches that were clumped: those of `panel` that have a position and are in any `reference`.
    pub matches: Vec<Match>,
    /// The clumps, by ascending p-value. They hold indices into `matches`.
    pub clumps: Vec<Clump>,
    /// One element per priority set.
    pub labels: Vec<PriorityLabels>,
}

impl Clumping {
    /// The panel in which LD is computed.
    pub(crate) fn get_ld_panel(&self) -> &Panel {
        self.reference.as_ref().unwrap_or(&self.panel)
    }

    /// The GWAS row of each element of `matches`.
    pub(crate) fn iter_rows(&self) -> impl Iterator<Item = usize> {
        self.matches.iter().map(|variant_match| variant_match.row as usize)
    }

    /// For each row of `gwas`, its variant in the LD panel.
    pub(crate) fn map_rows_to_ld_variants(&self, gwas: &Gwas) -> Vec<Option<u32>> {
        let mut variants = vec![None; gwas.rows.len()];
        for variant_match in &self.get_ld_panel().matches {
            variants[variant_match.row as usize] = Some(variant_match.variant);
        }
        variants
    }
}

/// Clumps the rows of `gwas` that match `cohort`, by LD in `reference` or else in `cohort`.
///
/// ```
/// use genoscore::clumping::{ClumpingOptions, clump_gwas};
/// use genoscore::genotype::{Cohort, CohortOptions};
/// use genoscore::table::{Gwas, GwasOptions};
///
/// let context = genoscore::Context::default();
/// let mut cohort = Cohort::open(&["examples/cohort"], CohortOptions::default(), &context)?;
/// let gwas = Gwas::read("examples/cohort.gwas.tsv".as_ref(), &GwasOptions::default(), &context)?;
/// let options = ClumpingOptions { r2: 0.2, kilobases: 250.0, ..ClumpingOptions::default() };
/// let clumping = clump_gwas(&mut cohort, None, &gwas, &options, &context)?;
/// assert!(clumping.clumps.len() < clumping.matches.len());
/// # Ok::<(), genoscore::Error>(())
/// ```
///
/// # Errors
///
/// Fails if the genotypes cannot be read or cannot estimate LD, if a priority set has no genotyped variant, or
/// if the inputs match poorly: see [`FaultKind`](crate::FaultKind).
pub fn clump_gwas(
    cohort: &mut Cohort,
    reference: Option<&mut Cohort>,
    gwas: &Gwas,
    options: &ClumpingOptions,
    context: &Context<'_>,
) -> Result<Clumping> {
    let allow_missing_chr = options.matching.allow_missing_chr || options.allow_cohort_subset;
    let matching = MatchOptions { allow_missing_chr, ..options.matching };
    let panel = options.load_panel(cohort, gwas, reference.is_none(), matching, context)?;
    let reference = reference.map(|cohort| options.load_reference(cohort, gwas, context)).transpose()?;
    clump_panel(panel, reference, gwas, options, context)
}

/// Clumps `gwas` on loaded panels, which must have been matched to a GWAS with the same rows.
pub(crate) fn clump_panel(
    panel: Arc<Panel>,
    reference: Option<Arc<Panel>>,
    gwas: &Gwas,
    options: &ClumpingOptions,
    context: &Context<'_>,
) -> Result<Clumping> {
    let mut clumping =
        Clumping { panel, reference, matches: Vec::new(), clumps: Vec::new(), labels: Vec::new() };
    let variant_of_row = clumping.map_rows_to_ld_variants(gwas);
    clumping.matches = select_matches(&clumping, &variant_of_row, context)?;
    check_reference_coverage(&clumping, &variant_of_row, options.matching)?;
    let variants: Vec<u32> = clumping.iter_rows().filter_map(|row| variant_of_row[row]).collect();
    check_ld_estimable(clumping.get_ld_panel(), &variants, context)?;
    let ln_p: Vec<f64> = clumping.iter_rows().map(|row| gwas.get_ln_p(row)).collect();
    clumping.clumps = clump_variants(clumping.get_ld_panel(), &variants, &ln_p, options, context)?;
    let index_variants: Vec<u32> = clumping.clumps.iter().map(|clump| variants[clump.index]).collect();
    for set in &options.priority {
        let labels = set.label_clumps(&clumping, &index_variants, options, context)?;
        clumping.labels.push(labels);
    }
    Ok(clumping)
}

/// Selects the matches that have a position in the LD panel. A variant at position 0 has no known neighbors.
fn select_matches(
    clumping: &Clumping,
    variant_of_row: &[Option<u32>],
    context: &Context<'_>,
) -> Result<Vec<Match>, Fault> {
    let variants = &clumping.get_ld_panel().variants;
    let mut zero_counts = foldhash::HashMap::<_, u32>::default();
    for variant in variants.iter().filter(|variant| variant.pos == 0) {
        *zero_counts.entry(variant.chrom).or_default() += 1;
    }
    let mut matches = Vec::new();
    let mut excluded_count = 0;
    for &variant_match in &clumping.panel.matches {
        let Some(index) = variant_of_row[variant_match.row as usize] else { continue };
        let variant = variants.get(index as usize);
        // A single 0 on a chromosome is the first position of a 0-based file.
        if variant.pos != 0 || zero_counts[&variant.chrom] == 1 {
            matches.push(variant_match);
        } else {
            excluded_count += 1;
        }
    }
    let total = matches.len() + excluded_count;
    let problem =
        format!("{excluded_count} of the {total} variants have position 0 in the genotypes used for LD");
    if excluded_count > matches.len() {
        return Err(Fault::new(problem, "Add the positions, or specify a reference that has them with `ld`"));
    } else if excluded_count > 0 {
        context.observer.warn(&format!("{problem}, and are excluded."));
    }
    Ok(matches)
}

/// Fails if the LD panel has too few of the cohort's matches, overall or on one chromosome.
fn check_reference_coverage(
    clumping: &Clumping,
    variant_of_row: &[Option<u32>],
    options: MatchOptions,
) -> Result<(), Fault> {
    let Clumping { panel, reference, matches, .. } = clumping;
    let min_count = (options.min_overlap * panel.matches.len() as f64).max(f64::from(!panel.is_shard));
    if (matches.len() as f64) < min_count {
        let problem = format!(
            "the LD reference has only {} of the {} variants that the cohort and the GWAS share",
            matches.len(),
            panel.matches.len()
        );
        return Err(Fault::new(problem, "Use a denser reference, or omit `ld`"));
    }
    let Some(reference) = reference.as_ref().filter(|_| !options.allow_missing_chr) else { return Ok(()) };
    let get_outcome = |variant_match: &Match| {
        let outcome =
            variant_of_row[variant_match.row as usize].map_or(Outcome::NotFound, |_| Outcome::Matched);
        (panel.variants.get_chrom(variant_match.variant as usize), outcome)
    };
    let counts: ChromosomeCounts = panel.matches.iter().map(get_outcome).collect();
    let subject = "the cohort and the GWAS share variants";
    counts.check_missing_chromosomes(&reference.chromosomes, subject, "the LD reference")
}

/// Fails if `panel` cannot estimate LD, in which case all `variants` would appear independent.
fn check_ld_estimable(panel: &Panel, variants: &[u32], context: &Context<'_>) -> Result<()> {
    let sample_count = panel.sample_count;
    // In two samples, any two polymorphic variants have an r² of 1.
    if sample_count < 3 {
        let problem = format!("LD cannot be estimated from under 3 samples, and there are {sample_count}");
        return Err(Fault::new(problem, "Specify a reference of several hundred samples with `ld`").into());
    }
    // A shard of a valid cohort may have only a few variants, all monomorphic.
    if panel.is_shard {
        return Ok(());
    }
    let counter = GenotypeCounter::new(context.level, sample_count);
    let mut buffer = RowBuffer::default();
    for &variant in variants {
        let genotypes = panel.read_row(variant as usize, &mut buffer)?;
        if counter.compute_variance(genotypes, &counter.summarize_row(genotypes)) > 0.0 {
            return Ok(());
        }
    }
    let problem = format!(
        "none of the {} variants varies in the {sample_count} samples used for LD: each is monomorphic or has no calls",
        variants.len()
    );
    Err(Fault::new(problem, "Check the genotypes with `genoscore qc`, and the sample filters").into())
}
