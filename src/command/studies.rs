//! Reruns the simulation studies of Shi et al. (2016), Song et al. (2020) and Patron et al. (2019) with this
//! library, and tests each claim that the papers make about them.

mod claims;
mod patron;
mod results;
mod shi;
mod song;
mod tables;

pub use claims::{ClaimResult, ClaimStatus};
pub use results::StudyResults;

use rand::RngExt;

use crate::analysis::clumping::Clumping;
use crate::analysis::evaluate::EvaluateOptions;
use crate::analysis::grid::{Grid, GridOptions, Split, search};
use crate::analysis::simulate::{CohortDesign, Genome, RngStream};
use crate::io::study::Study;
use crate::io::table::Gwas;
use crate::{Context, Fault, Result};

/// With fewer samples, the sixth that forms the cohort is too small for cross-validation.
const MIN_SAMPLES: usize = 300;
const FOLD_COUNT: usize = 5;

/// One of the papers' studies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Simulation {
    /// The expected AUC of 1D and 2D scores
    ShiTheory,
    /// Winner's curse corrections and 2D scores
    Shi,
    /// EB-PRS on independent variants
    SongIndependent,
    /// EB-PRS on variants in LD
    Song,
    /// ROC curves from summary data
    Patron,
}

impl Simulation {
    /// Every study.
    pub const ALL: [Self; 5] = [Self::ShiTheory, Self::Shi, Self::SongIndependent, Self::Song, Self::Patron];

    /// The study's name in output tables.
    pub fn name(self) -> &'static str {
        ["shi-theory", "shi", "song-independent", "song", "patron"][self as usize]
    }
}

/// The scale of the studies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum StudySize {
    /// Runs in seconds; shows the outputs, but decides few claims
    Small,
    /// About a minute of CPU time
    #[default]
    Medium,
    /// The sizes in the papers
    Full,
}

/// The options of [`reproduce`].
#[derive(Clone, Copy)]
pub struct ReproduceOptions<'a> {
    /// The scale of the studies.
    pub size: StudySize,
    /// The runs per setting, at least 2. `None` selects the default for `size`.
    pub run_count: Option<usize>,
    /// Genotypes for the studies with LD. `None` simulates them.
    pub genome: Option<&'a Genome>,
    /// The random seed.
    pub seed: u64,
}

/// Runs `studies`. The results of each are independent of which others are run.
pub fn reproduce(
    studies: &[Simulation],
    options: ReproduceOptions<'_>,
    context: &Context<'_>,
) -> Result<StudyResults> {
    if let Some(sample_count @ ..MIN_SAMPLES) = options.genome.map(|genome| genome.samples.len()) {
        let problem = format!("{sample_count} samples are too few to split into a GWAS and a cohort");
        return Err(Fault::new(problem, format!("Use at least {MIN_SAMPLES} samples, or omit `geno`")).into());
    }
    let mut results = StudyResults::default();
    for study in Simulation::ALL.into_iter().filter(|study| studies.contains(study)) {
        // Every run would repeat the same notes.
        let quiet_context = &Context { observer: &(), ..context.clone() };
        let runner = ExperimentContext { study, options, context: quiet_context, observer: context.observer };
        match study {
            Simulation::ShiTheory => shi::run_theory(&mut results),
            Simulation::Shi => shi::run_study(&runner, &mut results),
            Simulation::SongIndependent => song::run_independent_study(&runner, &mut results),
            Simulation::Song => song::run_ld_study(&runner, &mut results),
            Simulation::Patron => patron::run_study(&runner, &mut results),
        }?;
    }
    Ok(results)
}

/// The environment of one study.
struct ExperimentContext<'a> {
    study: Simulation,
    options: ReproduceOptions<'a>,
    context: &'a Context<'a>,
    observer: &'a dyn crate::Observer,
}

impl ExperimentContext<'_> {
    /// Selects from `values`, which are for the small, the medium and the full size.
    fn select_by_size<T: Copy>(&self, values: [T; 3]) -> T {
        values[self.options.size as usize]
    }

    /// Iterates over each run of each of `settings`, with a distinct seed. `run_counts` has the default for
    /// each size.
    fn iter_runs<'s, S>(
        &'s self,
        settings: &'s [S],
        run_counts: [usize; 3],
    ) -> impl Iterator<Item = (&'s S, u64)> {
        let run_count = self.options.run_count.unwrap_or(self.select_by_size(run_counts)).max(2);
        let total_count = settings.len() * run_count;
        (0..total_count).map(move |index| {
            self.observer.progress(self.study.name(), index as u64, total_count as u64);
            let setting_index = index / run_count;
            let run_index = index % run_count;
            let stream =
                (run_index * Simulation::ALL.len() + self.study as usize) * settings.len() + setting_index;
            (&settings[setting_index], RngStream::Runs.create_rng(self.options.seed, stream).random())
        })
    }

    /// Runs `task` on the user's genotypes, or on simulated ones of this size if there are none.
    fn with_genome(
        &self,
        sample_count: usize,
        variant_count: usize,
        task: impl FnOnce(&Genome) -> Result<()>,
    ) -> Result<()> {
        if let Some(genome) = self.options.genome {
            return task(genome);
        }
        let design = CohortDesign::new(sample_count, variant_count);
        let design = CohortDesign { missing_rate: 0.0, seed: self.options.seed, ..design };
        task(&Genome::simulate(&design, self.context)?)
    }

    /// Runs the threshold search on `cohort`, the samples outside the GWAS.
    fn search_thresholds(
        &self,
        genome: &Genome,
        gwas: &Gwas,
        clumping: &Clumping,
        cohort: &Study,
        options: GridOptions,
    ) -> Result<Grid> {
        let evaluation = EvaluateOptions { bootstrap_draws: 0, ..options.evaluation };
        // The groups are disjoint by design, and a false positive of the overlap test must not abort a long study.
        let options = GridOptions { allow_overlap: true, evaluation, ..options };
        let split = Split::new(&genome.samples, cohort, FOLD_COUNT, self.options.seed, None)?;
        search(gwas, clumping, cohort, &split, &options, self.context)
    }
}
