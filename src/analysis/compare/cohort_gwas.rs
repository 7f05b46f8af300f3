//! Runs and clumps a GWAS within the cohort, on any subset of its samples.

use std::sync::Arc;

use crate::analysis::association::{Association, AssociationTester, is_tested};
use crate::analysis::clumping::{Clumping, ClumpingOptions, clump_panel};
use crate::base::variant::{EffectAlleleRole, Variant, VariantRows};
use crate::compute::harmonize::{Ambiguous, Match, Outcome, is_strand_ambiguous};
use crate::compute::panel::Panel;
use crate::io::genotype::Cohort;
use crate::io::study::Study;
use crate::io::table::{Gwas, GwasEstimate, SampleSize};
use crate::{Context, Fault, Result};

/// The estimate of a variant that could not be tested.
const UNTESTED: GwasEstimate =
    GwasEstimate { beta: 0.0, se: f64::NAN, ln_p: 0.0, sample_size: SampleSize::Total(0.0) };

/// A cohort's variants, loaded once for any number of association scans.
pub struct CohortGwas {
    /// The variants. Each tested variant has a match, whose index is its GWAS row.
    pub panel: Arc<Panel>,
    /// The rows that every GWAS of this cohort has, without estimates.
    pub template: Gwas,
    reference: Option<Arc<Panel>>,
    options: ClumpingOptions,
}

impl CohortGwas {
    /// Loads the variants that [`scan`](crate::association::scan) tests. `options.matching.ambiguous` may drop
    /// A/T and C/G variants, since their weights could not be transferred to another cohort.
    ///
    /// # Errors
    ///
    /// Fails if the genotypes cannot be read, no variant remains, or `reference` does not match the cohort.
    pub fn load(
        cohort: &mut Cohort,
        reference: Option<&mut Cohort>,
        options: ClumpingOptions,
        context: &Context<'_>,
    ) -> Result<Self> {
        let filter = cohort.filter();
        let panel = Panel::load_variants(cohort, &|variant| is_tested(variant, &filter), context)?;
        let mut loaded = Self::from_panel(panel.into_decoded(context)?, options)?;
        loaded.template.path = cohort.files().next().map_or_default(|file| file.path().to_owned());
        if let Some(reference) = reference {
            loaded.reference = Some(loaded.options.load_reference(reference, &loaded.template, context)?);
        }
        Ok(loaded)
    }

    /// Takes the variants of a `panel` that has no matches yet.
    pub(crate) fn from_panel(mut panel: Panel, options: ClumpingOptions) -> Result<Self> {
        let mut rows = VariantRows::default();
        for (index, variant) in (0..).zip(panel.variants.iter()) {
            let tested_allele = variant.iter_alleles().nth(variant.counted_allele.into()).unwrap_or_default();
            let row = Variant { alternate: tested_allele, counted_allele: 1, ..variant };
            if options.matching.ambiguous == Ambiguous::Drop && is_strand_ambiguous(&row) {
                panel.outcome_counts[Outcome::AmbiguousStrand] += 1;
            } else {
                panel.outcome_counts[Outcome::Matched] += 1;
                panel.matches.push(Match { variant: index, row: rows.len() as u32, effect_is_counted: true });
                rows.push(row, EffectAlleleRole::Alternate, index + 1);
            }
        }
        if rows.is_empty() {
            let remedy =
                "Check `chr`, `extract`, `exclude` and `ambiguous`; variants on Y and MT are not used";
            return Err(Fault::new("no variants are left to test", remedy).into());
        }
        let template = Gwas::from_estimates(rows, std::iter::repeat_n(UNTESTED, panel.matches.len()));
        Ok(Self { panel: Arc::new(panel), template, reference: None, options })
    }

    /// The association of each row with the phenotype of `study`.
    pub(crate) fn test_associations(&self, study: &Study, context: &Context<'_>) -> Result<Vec<Association>> {
        let variants = Vec::from_iter(self.panel.matches.iter().map(|variant_match| variant_match.variant));
        let tester = AssociationTester::new(study, self.panel.sample_count, context)?;
        tester.test_variants(&*self.panel, &variants, &|_| context.check_cancelled())
    }

    pub(crate) fn fit_gwas(&self, study: &Study, context: &Context<'_>) -> Result<Gwas> {
        let results = self.test_associations(study, context)?;
        let estimates = results.iter().map(|result| {
            let Ok(effect) = result.effect else { return UNTESTED };
            GwasEstimate {
                beta: effect.beta,
                se: effect.se,
                ln_p: effect.p.ln,
                sample_size: result.get_sample_size(),
            }
        });
        let mut gwas = Gwas::from_estimates(self.template.rows.clone(), estimates);
        gwas.path = self.template.path.clone();
        gwas.is_binary = study.is_binary();
        Ok(gwas)
    }

    /// The GWAS of `study` and its clumps. LD involves no phenotype, so it is computed on all samples.
    pub(crate) fn fit_and_clump(&self, study: &Study, context: &Context<'_>) -> Result<(Gwas, Clumping)> {
        let gwas = self.fit_gwas(study, context)?;
        let clumping =
            clump_panel(self.panel.clone(), self.reference.clone(), &gwas, &self.options, context)?;
        Ok((gwas, clumping))
    }
}
