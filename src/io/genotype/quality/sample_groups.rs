//! The subsets of samples that are counted separately: the sexes, and cases and controls.

use crate::base::sample::{Samples, Sex};
use crate::base::simd_level::SimdLevel;
use crate::io::table::{PhenotypeColumn, SampleTable, TableInput, Trait};
use crate::numeric::kernel::count::subset::SampleSubset;
use crate::{Context, Fault, Result};

/// Each sample's case status.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CaseStatus {
    /// The phenotype's name.
    pub name: String,
    /// Whether each sample of the cohort is a case. `None` if its phenotype is missing.
    pub is_case: Vec<Option<bool>>,
}

impl CaseStatus {
    /// Reads the binary phenotype `column` from a table or, if `is_pedigree`, from a .fam or .psam file.
    /// Fails unless `samples` has both cases and controls.
    pub fn read(
        input: impl Into<TableInput>,
        is_pedigree: bool,
        column: Option<&String>,
        missing_codes: &[f64],
        samples: &Samples,
        context: &Context<'_>,
    ) -> Result<Self> {
        let input = input.into();
        let mut table = SampleTable::open(&input, "PHENO", Some(samples), context)?;
        if is_pedigree || table.is_pedigree() {
            table.skip_pedigree();
        }
        let PhenotypeColumn { name, values, .. } =
            PhenotypeColumn::read(table, column, Some(Trait::Binary), missing_codes, samples, context)?;
        let status = Self { name, is_case: values.iter().map(|value| value.map(|y| y > 0.0)).collect() };
        let [case_count, control_count] = status.count_groups();
        if case_count == 0 || control_count == 0 {
            let problem =
                format!("{} has {case_count} cases and {control_count} controls in the cohort", status.name);
            let remedy = "Check the column and its coding, or omit `pheno`";
            return Err(Fault::new(problem, remedy).in_file(input.path()));
        }
        Ok(status)
    }

    /// The numbers of cases and of controls.
    pub fn count_groups(&self) -> [usize; 2] {
        [true, false].map(|group| self.is_case.iter().filter(|&&is_case| is_case == Some(group)).count())
    }
}

pub(super) struct SampleGroups {
    level: SimdLevel,
    recorded_sexes: Vec<Sex>,
    haploid_on_x: Vec<bool>,
    pub all_samples: SampleSubset,
    /// The samples recorded as male. Ploidy on X adds none, since a filter may read Y without X.
    pub on_y: SampleSubset,
    /// Males and females, as recorded or as inferred from the ploidy of their calls.
    pub on_x: [SampleSubset; 2],
    /// Cases and controls: off Y, and on Y.
    pub by_status: Option<[[SampleSubset; 2]; 2]>,
}

impl SampleGroups {
    pub fn new(samples: &Samples, status: Option<&CaseStatus>, level: SimdLevel) -> Result<Self, Fault> {
        if let Some(CaseStatus { is_case, .. }) = status
            && is_case.len() != samples.len()
        {
            let problem = format!("the status has {} values for {} samples", is_case.len(), samples.len());
            return Err(Fault::new(problem, "Give one status for each sample"));
        }
        let recorded_sexes: Vec<Sex> = samples.iter().map(|sample| sample.sex).collect();
        let on_x = [Sex::Male, Sex::Female]
            .map(|sex| SampleSubset::new(level, recorded_sexes.iter().map(|&recorded| recorded == sex)));
        let split_by_status = |status: &CaseStatus, is_y: bool| {
            [true, false].map(|group| {
                let is_member = |(&is_case, &sex)| is_case == Some(group) && (!is_y || sex == Sex::Male);
                SampleSubset::new(level, status.is_case.iter().zip(&recorded_sexes).map(is_member))
            })
        };
        Ok(Self {
            level,
            haploid_on_x: vec![false; samples.len()],
            all_samples: SampleSubset::new(level, std::iter::repeat_n(true, samples.len())),
            on_y: on_x[0].clone(),
            on_x,
            by_status: status.map(|status| [split_by_status(status, false), split_by_status(status, true)]),
            recorded_sexes,
        })
    }

    /// Once a file shows ploidy on X, a sample of unknown sex is male if haploid there, and otherwise female.
    pub fn infer_sexes(&mut self, haploid_on_x: &[u32]) {
        let mut has_changed = false;
        for &sample in haploid_on_x {
            has_changed |= !std::mem::replace(&mut self.haploid_on_x[sample as usize], true);
        }
        if has_changed {
            let sexes = self.recorded_sexes.iter().zip(&self.haploid_on_x);
            let is_male =
                sexes.map(|(&sex, &is_haploid)| sex == Sex::Male || (sex == Sex::Unknown && is_haploid));
            let is_female = is_male.clone().map(|is_male| !is_male);
            self.on_x = [SampleSubset::new(self.level, is_male), SampleSubset::new(self.level, is_female)];
        }
    }
}
