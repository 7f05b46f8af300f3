//! The summary data of a case-control study: variants with odds ratios and frequencies.

use std::f64::consts::PI;

use crate::base::error::quote_text;
use crate::{Fault, Result};

/// The largest study for which the accuracy of the exact curve is tested.
const MAX_VARIANTS: usize = 100_000;
const MAX_ODDS_RATIO: f64 = 1e6;

/// How a genotype is converted to a variant's feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    /// The allele count.
    Additive,
    /// 1 for at least one risk allele.
    Dominant,
    /// 1 for two risk alleles.
    Recessive,
}

impl Coding {
    pub(super) const ALL: [Self; 3] = [Self::Additive, Self::Dominant, Self::Recessive];

    /// The name in tables.
    pub fn name(self) -> &'static str {
        match self {
            Self::Additive => "additive",
            Self::Dominant => "dominant",
            Self::Recessive => "recessive",
        }
    }

    /// The feature for an allele count of 0, 1 and 2.
    pub(crate) fn get_feature_values(self) -> [u8; 3] {
        match self {
            Self::Additive => [0, 1, 2],
            Self::Dominant => [0, 1, 1],
            Self::Recessive => [0, 0, 1],
        }
    }
}

/// How a study's variants are coded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum CodingScheme {
    /// The allele count (0, 1 or 2), ignoring any model column.
    #[default]
    Additive,
    /// The coding in the file's model column.
    #[cfg_attr(feature = "cli", value(alias = "column"))]
    File,
    /// 1 for at least one risk allele.
    Dominant,
    /// 1 for two risk alleles.
    Recessive,
    /// Dominant for the first, third and later odd-numbered variants, and recessive for the others.
    OddDominant,
    /// Recessive for the odd-numbered variants, and dominant for the others.
    OddRecessive,
}

impl CodingScheme {
    /// A phrase that completes "the variants are".
    pub fn description(self) -> &'static str {
        match self {
            Self::Additive => "additive",
            Self::File => "coded by the file's model column",
            Self::Dominant => "dominant",
            Self::Recessive => "recessive",
            Self::OddDominant => "alternately dominant and recessive",
            Self::OddRecessive => "alternately recessive and dominant",
        }
    }

    /// The coding of the variant at the zero-based `index`.
    fn get_coding(self, index: usize, stated_coding: Option<Coding>) -> Option<Coding> {
        match (self, index % 2) {
            (Self::Additive, _) => Some(Coding::Additive),
            (Self::File, _) => stated_coding,
            (Self::Dominant, _) | (Self::OddDominant, 0) | (Self::OddRecessive, 1) => Some(Coding::Dominant),
            _ => Some(Coding::Recessive),
        }
    }
}

/// One variant of a study.
#[derive(Clone, Debug, PartialEq)]
pub struct RiskVariant {
    /// The variant's ID.
    pub id: String,
    /// The frequency of the effect allele in controls.
    pub frequency: f64,
    /// The odds ratio per effect allele.
    pub odds_ratio: f64,
    /// How its genotype is converted to a feature.
    pub coding: Coding,
}

impl RiskVariant {
    /// An additive variant.
    ///
    /// # Errors
    /// If `frequency` is outside 0 to 1, or `odds_ratio` is outside 1e-6 to 1e6.
    pub fn new(id: String, frequency: f64, odds_ratio: f64) -> Result<Self, Fault> {
        if !(0.0..=1.0).contains(&frequency) {
            let remedy = "Give a proportion from 0 to 1, not a percentage";
            return Err(Fault::new(format!("the allele frequency is {frequency:?}"), remedy));
        }
        if !(1.0 / MAX_ODDS_RATIO..=MAX_ODDS_RATIO).contains(&odds_ratio) {
            let problem = format!("the odds ratio is {odds_ratio:?}, outside 1e-6 to 1e6");
            return Err(Fault::new(problem, "Check whether the column has odds ratios or their logarithms"));
        }
        Ok(Self { id, frequency, odds_ratio, coding: Coding::Additive })
    }

    /// The variance in controls of the variant's additive log odds.
    pub fn compute_variance(&self) -> f64 {
        2.0 * self.frequency * (1.0 - self.frequency) * libm::log(self.odds_ratio).powi(2)
    }

    pub(super) fn get_effect_allele(&self) -> AlleleEffect {
        AlleleEffect { frequency: self.frequency, odds_ratio: self.odds_ratio }
    }

    /// The allele whose odds ratio is at least 1.
    pub(super) fn get_risk_allele(&self) -> AlleleEffect {
        let other_allele =
            AlleleEffect { frequency: 1.0 - self.frequency, odds_ratio: 1.0 / self.odds_ratio };
        if self.odds_ratio < 1.0 { other_allele } else { self.get_effect_allele() }
    }
}

/// The frequency in controls and the odds ratio of one allele.
pub(super) struct AlleleEffect {
    pub frequency: f64,
    pub odds_ratio: f64,
}

/// The sample counts of a study.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GroupSizes {
    /// The number of controls.
    pub controls: u32,
    /// The number of cases.
    pub cases: u32,
}

impl GroupSizes {
    /// The number of cases and controls.
    pub fn sample_count(self) -> u64 {
        u64::from(self.controls) + u64::from(self.cases)
    }
}

/// Independent variants for one binary trait.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RiskStudy {
    /// The study's name, which is unique within its file.
    pub name: String,
    /// The trait, if the file names it.
    pub phenotype: Option<String>,
    /// The group sizes, which only a simulation needs.
    pub sizes: Option<GroupSizes>,
    /// The variants, in the order of the file.
    pub variants: Vec<RiskVariant>,
}

impl RiskStudy {
    /// The variance in controls of the additive log odds.
    pub fn compute_variance(&self) -> f64 {
        // An empty `sum` is -0.
        self.variants.iter().fold(0.0, |sum, variant| sum + variant.compute_variance())
    }

    /// The fraction of a logistic liability's variance that the variants explain (Pawitan et al. 2009).
    pub fn compute_h2_pawitan(&self) -> f64 {
        let variance = self.compute_variance();
        variance / (variance + PI * PI / 3.0)
    }

    /// Appends `variant`, coded by `scheme`. `stated_coding` is its entry in the file's model column.
    pub(crate) fn push(
        &mut self,
        variant: RiskVariant,
        scheme: CodingScheme,
        stated_coding: Option<Coding>,
    ) -> Result<(), Fault> {
        if self.variants.len() == MAX_VARIANTS {
            let problem =
                format!("study {} has more than {MAX_VARIANTS} variants", quote_text(self.name.as_bytes()));
            return Err(Fault::new(problem, "Keep only independent, established variants"));
        }
        let coding = scheme.get_coding(self.variants.len(), stated_coding).ok_or_else(|| {
            let problem = "`model=file` needs a model column with additive, dominant or recessive";
            Fault::new(problem, "Fill it in, or choose another `model`")
        })?;
        self.variants.push(RiskVariant { coding, ..variant });
        Ok(())
    }
}
