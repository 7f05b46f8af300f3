//! The genotypes that traits are simulated on: a cohort's, or simulated ones in memory.

use rayon::prelude::*;

use super::CohortDesign;
use super::genotype_files::{EncodedRegion, GenotypeFiles};
use super::region::Region;
use crate::analysis::clumping::ClumpingOptions;
use crate::analysis::compare::CohortGwas;
use crate::base::parallel::map_in_order;
use crate::base::sample::Samples;
use crate::base::variant::Variants;
use crate::compute::harmonize::Ambiguous;
use crate::compute::panel::Panel;
use crate::io::genotype::{Cohort, GenotypeRows, RowBuffer, RowWriter, StoredRows};
use crate::io::writer::Outputs;
use crate::numeric::kernel::Genotypes;
use crate::{Context, Fault, Result};

/// The memory per variant apart from its calls: its name, its row in a GWAS and its estimate.
const BYTES_PER_VARIANT: u64 = 400;

/// Samples and their genotypes, with random access.
pub struct Genome {
    /// The samples.
    pub samples: Samples,
    /// The variants. The match and the GWAS row of each have the variant's own index.
    pub scan: CohortGwas,
    /// The design, if the genotypes were simulated.
    design: Option<CohortDesign>,
}

/// One region's variants, their concatenated packed rows, and a record of each causal variant.
pub(super) struct RegionRows<T> {
    pub variants: Variants,
    pub rows: Vec<u8>,
    pub causal: Vec<T>,
}

/// A trait is simulated and evaluated on the same genotypes, so the strand is never ambiguous.
fn build_clumping_options() -> ClumpingOptions {
    let mut options = ClumpingOptions::default();
    options.matching.ambiguous = Ambiguous::Keep;
    options
}

impl Genome {
    /// Loads the variants of `cohort` that a GWAS would test.
    pub fn read(cohort: &mut Cohort, context: &Context<'_>) -> Result<Self> {
        let scan = CohortGwas::load(cohort, None, build_clumping_options(), context)?;
        Ok(Self { samples: cohort.samples().clone(), scan, design: None })
    }

    /// Simulates the genotypes that [`super::stream_cohort`] writes for `design`.
    pub fn simulate(design: &CohortDesign, context: &Context<'_>) -> Result<Self> {
        let simulate = |region: &Region| {
            let genotypes = region.simulate(design);
            RegionRows::<()> { variants: genotypes.variants, rows: genotypes.rows, causal: Vec::new() }
        };
        Ok(Self::from_regions(design, simulate, context)?.0)
    }

    /// Calls `simulate` for each region of `design`. Also returns the causal variants of all regions.
    pub(super) fn from_regions<T: Send>(
        design: &CohortDesign,
        simulate: impl Fn(&Region) -> RegionRows<T> + Sync,
        context: &Context<'_>,
    ) -> Result<(Self, Vec<T>)> {
        design.validate()?;
        let CohortDesign { sample_count, variant_count, .. } = *design;
        let row_bytes = design.count_row_bytes();
        let byte_count = (row_bytes as u64 + BYTES_PER_VARIANT).saturating_mul(variant_count as u64);
        if byte_count > context.memory {
            let megabytes = byte_count.div_ceil(1_000_000);
            let problem =
                format!("{sample_count} samples and {variant_count} variants need {megabytes} MB of memory");
            let remedy =
                "Increase `memory`, or simulate the genotypes without `design` and pass them as `geno`";
            return Err(Fault::new(problem, remedy).into());
        }
        let store_region = |region: Region| {
            let RegionRows { variants, rows, causal } = simulate(&region);
            let mut writer = RowWriter::default();
            writer.reserve(region.variant_count * row_bytes.next_multiple_of(4));
            for (index, row) in rows.chunks(row_bytes).enumerate() {
                writer.push_calls(index, sample_count)[..row_bytes].copy_from_slice(row);
            }
            (variants, writer, causal)
        };
        let regions: Vec<_> = design.plan_regions().into_par_iter().map(store_region).collect();
        let mut variants = Variants::default();
        let mut rows = StoredRows::new(sample_count);
        let mut causal = Vec::new();
        for (region_variants, writer, region_causal) in regions {
            rows.append(writer, variants.len());
            variants.append(&region_variants);
            causal.extend(region_causal);
        }
        let panel = Panel::from_rows(variants, sample_count, rows);
        let scan = CohortGwas::from_panel(panel, build_clumping_options())?;
        Ok((Self { samples: design.list_samples(), scan, design: Some(design.clone()) }, causal))
    }

    /// Writes the genotypes, if they were simulated.
    pub(crate) fn write_genotypes(&self, outputs: &mut Outputs) -> Result<()> {
        let Some(design) = &self.design else { return Ok(()) };
        let panel = &self.scan.panel;
        let mut files = GenotypeFiles::create(design, outputs)?;
        let encode = |region: Region| {
            let mut buffer = RowBuffer::default();
            let mut rows = Vec::new();
            for variant in region.indices() {
                let Genotypes::Calls(row) = panel.read_row(variant, &mut buffer)? else {
                    unreachable!("simulated genotypes are hard calls")
                };
                rows.extend_from_slice(&row.as_flattened()[..design.count_row_bytes()]);
            }
            EncodedRegion::new(design, &panel.variants.select(region.indices()), rows)
        };
        map_in_order(design.plan_regions().into_iter().map(Ok), encode, |encoded| files.append(&encoded))?;
        files.finish(outputs)
    }
}
