//! Tests each variant for association with a phenotype, given the covariates.
//!
//! The model is linear or, for a binary trait, logistic. A sample with a missing call is excluded from that
//! variant's regression. No result depends on the thread count, the instruction set, or the other variants tested.

mod least_squares;
mod linear;
mod logistic;
mod newton;
mod study_variant;

use linear::LinearModel;
use logistic::LogisticModel;
use rayon::prelude::*;
use study_variant::{StudyVariant, StudyVariantReader};

use crate::base::context::ProgressCallback;
use crate::base::parallel::BufferPool;
use crate::base::variant::{Variant, Variants};
use crate::io::genotype::{Cohort, GenotypeBlock, GenotypeRows, RowBuffer, VariantFilter};
use crate::io::study::{Phenotype, Study};
use crate::io::table::SampleSize;
use crate::numeric::stats::{LinearNullModel, PValue};
use crate::{Context, Fault, Result};

/// The number of variants that share one pass over the covariates.
const BATCH_VARIANTS: usize = 16;

/// The reason that a variant has no estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum AssociationFailure {
    /// Too few samples have a call for the number of terms.
    TooFewCalls,
    /// All samples with a call have the same genotype.
    Monomorphic,
    /// All samples with a call are cases, or all are controls.
    SingleClass,
    /// The genotype is a linear function of the covariates.
    Collinear,
    /// The residual variance is 0.
    PerfectFit,
    /// Neither the ordinary nor Firth's regression converged.
    NoConvergence,
}

impl AssociationFailure {
    /// Returns its name in output tables.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::TooFewCalls => "too_few_calls",
            Self::Monomorphic => "monomorphic",
            Self::SingleClass => "one_class",
            Self::Collinear => "collinear",
            Self::PerfectFit => "perfect_fit",
            Self::NoConvergence => "unconverged",
        }
    }
}

/// The effect of one copy of the counted allele.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EffectEstimate {
    /// The linear coefficient, or the log odds ratio.
    pub beta: f64,
    /// The standard error of `beta`.
    pub se: f64,
    /// The p-value of the t-test, or of Wald's test.
    pub p: PValue,
    /// Whether this is Firth's estimate, because the likelihood has no maximum.
    pub is_firth: bool,
}

type EffectResult = Result<EffectEstimate, AssociationFailure>;

/// The result for one variant.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Association {
    /// The number of the study's samples that have a call.
    pub sample_count: u32,
    /// The number of cases among them, for a binary trait.
    pub case_count: Option<u32>,
    /// The frequency of the counted allele among them, or NaN if there are none.
    pub frequency: f64,
    /// The estimate, or the reason that there is none.
    pub effect: Result<EffectEstimate, AssociationFailure>,
}

impl Association {
    /// Returns the `NOTE` column: `firth`, or the reason that there is no estimate.
    pub fn get_note(&self) -> Option<&'static str> {
        self.effect.map_or_else(|failure| Some(failure.as_str()), |effect| effect.is_firth.then_some("firth"))
    }

    /// Returns the sample size for methods that take summary statistics: the effective one for a binary trait.
    pub fn get_sample_size(&self) -> SampleSize {
        let n = f64::from(self.sample_count);
        match self.case_count.map(f64::from) {
            Some(cases) => SampleSize::Effective(4.0 * cases * (n - cases) / n.max(1.0)),
            None => SampleSize::Total(n),
        }
    }
}

enum Model {
    Linear(LinearModel),
    Logistic(LogisticModel),
}

/// Tests variants against a study's null model, which is fitted once.
#[doc(hidden)]
pub struct AssociationTester {
    reader: StudyVariantReader,
    model: Model,
}

impl AssociationTester {
    /// Fits the null model. Genotype rows will have `cohort_sample_count` samples.
    pub fn new(study: &Study, cohort_sample_count: usize, context: &Context<'_>) -> Result<Self, Fault> {
        let name = &study.name;
        let null = LinearNullModel::new(study.y(), study.build_basis()).map_err(|caveat| {
            let problem = format!("{name} cannot be tested in {} samples: {caveat}", study.sample_count());
            Fault::new(problem, "Add samples, or use fewer covariates")
        })?;
        let model = match &study.phenotype {
            Phenotype::Quantitative(_) => LinearModel::new(&null, context.level).map(Model::Linear),
            Phenotype::Binary(y) => LogisticModel::new(y, &null.basis, context.level).map(Model::Logistic),
        };
        let model = model.ok_or_else(|| {
            let problem = format!("the covariates predict {name} perfectly");
            Fault::new(problem, "Exclude those derived from it, with `covar_name`")
        })?;
        Ok(Self { reader: StudyVariantReader::new(study, cohort_sample_count, context.level), model })
    }

    /// Tests `rows` at `indices`, in parallel. `on_progress` is called with the size of each batch as it starts.
    pub fn test_variants(
        &self,
        rows: &dyn GenotypeRows,
        indices: &[u32],
        on_progress: ProgressCallback<'_>,
    ) -> Result<Vec<Association>> {
        let workspaces = BufferPool::<(RowBuffer, [StudyVariant; BATCH_VARIANTS])>::default();
        let read_and_test = |indices: &[u32]| {
            on_progress(indices.len())?;
            workspaces.with_buffer(|(buffer, variants)| {
                for (&index, variant) in indices.iter().zip(&mut *variants) {
                    self.reader.read(rows.read_row(index as usize, buffer)?, variant);
                }
                Ok(self.test_batch(&variants[..indices.len()]))
            })
        };
        // Errors are collected too, so that the one reported is the first in the file.
        let batches: Vec<Result<_>> = indices.par_chunks(BATCH_VARIANTS).map(read_and_test).collect();
        Ok(batches.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    fn test_batch(&self, variants: &[StudyVariant]) -> Vec<Association> {
        let testable = Vec::from_iter(variants.iter().filter(|variant| variant.check_testable().is_ok()));
        let mut effects = match &self.model {
            Model::Linear(model) => model.test_variants(&testable).into_iter(),
            Model::Logistic(model) => model.test_variants(&testable).into_iter(),
        };
        let build_result = |variant: &StudyVariant| Association {
            sample_count: variant.summary.called_count,
            case_count: variant.case_count,
            frequency: variant.summary.allele_frequency(),
            effect: variant.check_testable().and_then(|()| effects.next().expect("one per testable variant")),
        };
        variants.iter().map(build_result).collect()
    }
}

/// Returns whether [`scan`] tests `variant`: an ALT allele that `filter` keeps, and that is not on Y or MT.
pub(crate) fn is_tested(variant: &Variant<'_>, filter: &VariantFilter) -> bool {
    variant.counted_allele != 0
        && variant.is_usable()
        && !variant.chrom.is_y_or_mt()
        && filter.is_kept(variant)
}

/// Tests the variants of `cohort`, and returns the number that were excluded for being on Y or MT. `visit` is called
/// for each block in file order, with its variants, the indices of those tested, and their results.
///
/// ```
/// use genoscore::genotype::{Cohort, CohortOptions};
/// use genoscore::study::{Phenotype, Study};
///
/// let context = genoscore::Context::default();
/// let mut cohort = Cohort::open(&["examples/cohort"], CohortOptions::default(), &context)?;
/// let study = Study::new("Y", (0..50).collect(), Phenotype::Quantitative((0..50).map(f64::from).collect()));
/// genoscore::association::scan(&mut cohort, &study, &context, |_variants, indices, results| {
///     assert_eq!(indices.len(), results.len());
///     Ok(())
/// })?;
/// # Ok::<(), genoscore::Error>(())
/// ```
///
/// # Errors
/// If the null model cannot be fitted, no variant is selected, the genotypes cannot be read, `visit` fails, or the
/// run is cancelled. An untestable variant is not an error: see [`Association::effect`].
pub fn scan(
    cohort: &mut Cohort,
    study: &Study,
    context: &Context<'_>,
    mut visit: impl FnMut(&Variants, &[u32], &[Association]) -> Result<()>,
) -> Result<usize> {
    let tester = AssociationTester::new(study, cohort.samples().len(), context)?;
    let mut test_block = |block: &GenotypeBlock, indices: &[u32], on_progress: ProgressCallback<'_>| {
        visit(&block.variants, indices, &tester.test_variants(&*block.rows, indices, on_progress)?)
    };
    let filter = cohort.filter();
    let can_seek = cohort.can_seek();
    let mut pending_blocks = Vec::new();
    let mut tested_count = 0;
    let mut haploid_count = 0;
    cohort.read_blocks(&|variant| is_tested(variant, &filter), context, |block| {
        let mut indices = Vec::new();
        for (index, variant) in (0..).zip(block.variants.iter()) {
            if is_tested(&variant, &filter) {
                indices.push(index);
            } else if variant.chrom.is_y_or_mt() && filter.is_kept(&variant) {
                haploid_count += 1;
            }
        }
        tested_count += indices.len();
        // Mapped files are all listed before any test, so that a corrupt one fails early and progress has a total.
        if can_seek {
            pending_blocks.push((block, indices));
            return Ok(());
        }
        test_block(&block, &indices, &|_| context.check_cancelled())
    })?;
    if tested_count == 0 {
        let remedy = "Check `chr`, `extract` and `exclude`; variants on Y and MT are not tested";
        return Err(Fault::new("no variants remain to be tested", remedy).into());
    }
    let on_progress = context.create_stage_callback("testing", tested_count);
    for (block, indices) in pending_blocks {
        test_block(&block, &indices, &on_progress)?;
    }
    Ok(haploid_count)
}
