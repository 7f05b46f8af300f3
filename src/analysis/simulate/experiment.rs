//! A simulated trait whose true effects are known.

use crate::compute::harmonize::WeightedMatch;
use crate::io::study::{Phenotype, Study};

/// One of the two groups that a genome's samples are split into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleGroup {
    /// The samples from which the summary statistics are computed.
    Gwas,
    /// The samples in which scores are evaluated.
    Cohort,
}

/// The simulated phenotypes of all samples.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Phenotypes {
    /// Each sample's trait value or liability. Empty if only the case status is simulated.
    pub values: Vec<f64>,
    /// Each sample's case status, or `None` if ascertainment excluded it.
    pub is_case: Vec<Option<bool>>,
}

/// A trait on a [`Genome`](super::Genome).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Experiment {
    /// The causal variants in ascending order, each with its effect per counted allele.
    pub effects: Vec<WeightedMatch>,
    /// The counted allele's frequency for each of `effects`.
    pub frequencies: Vec<f64>,
    /// The variants of the priority set, in ascending order.
    pub priority: Vec<u32>,
    /// The trait values and case statuses.
    pub phenotypes: Phenotypes,
    /// Whether studies use the case status, and not the values.
    pub is_binary: bool,
    /// Whether each sample is in the GWAS.
    pub in_gwas: Vec<bool>,
}

impl Experiment {
    pub(crate) fn iter_members(&self, group: SampleGroup) -> impl Iterator<Item = usize> {
        (0..self.in_gwas.len()).filter(move |&sample| self.in_gwas[sample] == (group == SampleGroup::Gwas))
    }

    /// The name of the phenotype's column in the output files.
    pub fn phenotype_name(&self) -> &'static str {
        if self.is_binary { "CASE" } else { "Y" }
    }

    /// The samples of `group` that have the phenotype.
    pub fn to_study(&self, group: SampleGroup) -> Study {
        let Phenotypes { values, is_case } = &self.phenotypes;
        let get_phenotype = |sample: usize| {
            Some((sample as u32, if self.is_binary { f64::from(is_case[sample]?) } else { values[sample] }))
        };
        let (indices, y) = self.iter_members(group).filter_map(get_phenotype).unzip();
        Study::new(self.phenotype_name(), indices, Phenotype::new(y, self.is_binary))
    }
}
