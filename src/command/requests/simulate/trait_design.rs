//! The options of a simulated trait.

use clap::ValueEnum;

use crate::Fault;
use crate::analysis::forecast::power::MixtureComponent;
use crate::analysis::simulate::{
    CaseControlDesign, EffectCalibration, FrequencyDistribution, PriorityDesign, TraitDesign,
};
use crate::command::usage::find_specified;
use crate::command::values::{Fraction, OpenFraction, Positive, get_value_name, parse_mixture_component};

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum DesignName {
    /// Normal effects on any common variants
    Normal,
    /// Shi et al. (2016): a mixture of effects on pruned variants, with an enriched priority set
    Shi,
    /// Song et al. (2020): a logistic disease model with few causal variants
    Song,
    /// Song et al. (2020): cases and controls with independent variants
    SongIndependent,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Trait")]
pub struct TraitArguments {
    /// Also write the true effects, and compute the GWAS from simulated samples [default: none; with --geno, normal]
    #[arg(long, value_enum, value_name = "NAME")]
    pub design: Option<DesignName>,
    /// The proportion of the trait's variance that is genetic [default: 0.4; shi 0.5]
    #[arg(long, value_name = "FRACTION")]
    pub heritability: Option<Fraction>,
    /// The proportion of variants that are causal [default: 0.01; shi 0.094; song 0.001; song-independent 0.1]
    #[arg(long, value_name = "FRACTION")]
    pub causal: Option<Fraction>,
    /// The variance of the log odds ratios [default: song 0.04 per allele; song-independent 0.004 per SD]
    #[arg(long, value_name = "VARIANCE")]
    effect_variance: Option<Positive>,
    /// Normal components of the effects, each as its proportion of the causal variants and of their variance [default: 1:1; shi 0.1:0.2,0.9:0.8]
    #[arg(long, num_args = 1.., value_delimiter = ',', value_parser = parse_mixture_component)]
    #[arg(value_name = "FRACTION:FRACTION")]
    mixture: Vec<MixtureComponent>,
    /// Simulate a priority set with this fold enrichment in causal variants [default: shi 3]
    #[arg(long, value_name = "FOLD")]
    enrichment: Option<Positive>,
    /// The priority set's proportion of the variants that may be causal [default: 0.187]
    #[arg(long, value_name = "FRACTION")]
    priority_share: Option<OpenFraction>,
    /// Draw the priority set from pruned variants, in proportion to their number of LD partners
    #[arg(long)]
    priority_high_ld: bool,
    /// The prevalence of a binary trait, which the GWAS then tests [default: 0.2; song 0.5; song-independent 0.01]
    #[arg(long, value_name = "FRACTION")]
    prevalence: Option<OpenFraction>,
    /// The number of controls per case [default: all samples are kept; song-independent 1]
    #[arg(long, value_name = "RATIO")]
    control_ratio: Option<Positive>,
    /// For song-independent: the distribution of allele frequencies [default: uniform]
    #[arg(long, value_enum, value_name = "DISTRIBUTION")]
    frequencies: Option<FrequencyDistribution>,
    /// For song-independent: redraw the cohort's allele frequencies from this distribution
    #[arg(long, value_enum, value_name = "DISTRIBUTION")]
    cohort_frequencies: Option<FrequencyDistribution>,
    /// For song-independent: add noise to the cohort's effects, with this proportion of their variance
    #[arg(long, value_name = "FRACTION")]
    effect_shift: Option<Positive>,
}

impl TraitArguments {
    /// Fails if the design `name` would ignore a specified option. `genotype_option` is one that independent
    /// variants do not support.
    pub fn check_options(
        &self,
        name: Option<DesignName>,
        genotype_option: Option<&str>,
    ) -> Result<(), Fault> {
        use DesignName::*;
        let with_ld = &[Normal, Shi, Song][..];
        let restrictions = [
            // A run without a design supports these two.
            (name.and(genotype_option), with_ld),
            (name.and(find_specified!(self: heritability)), &[Normal, Shi]),
            (find_specified!(self: effect_variance), &[Song, SongIndependent]),
            (find_specified!(self: mixture, enrichment, priority_share, priority_high_ld), with_ld),
            (find_specified!(self: prevalence, control_ratio), DesignName::value_variants()),
            (find_specified!(self: frequencies, cohort_frequencies, effect_shift), &[SongIndependent]),
        ];
        for (option, designs) in restrictions {
            if let Some(option) = option
                && name.is_none_or(|name| !designs.contains(&name))
            {
                let subject = name.map(|name| format!("`design={}`", get_value_name(&name)));
                let problem = format!(
                    "{} does not take `{option}`",
                    subject.as_deref().unwrap_or("a run without `design`")
                );
                let names: Vec<_> = designs.iter().map(get_value_name).collect();
                return Err(Fault::new(
                    problem,
                    format!("Omit it, or specify `design` {}", names.join(" or ")),
                ));
            }
        }
        Ok(())
    }

    pub fn to_trait_design(&self, name: DesignName) -> TraitDesign {
        let defaults = match name {
            DesignName::Shi => TraitDesign::shi(),
            DesignName::Song => TraitDesign::song(),
            _ => TraitDesign::default(),
        };
        let requested_set =
            find_specified!(self: enrichment, priority_share, priority_high_ld).map(|_| PriorityDesign::SHI);
        let priority = defaults.priority.or(requested_set).map(|set| PriorityDesign {
            fraction: self.priority_share.map_or(set.fraction, f64::from),
            enrichment: self.enrichment.map_or(set.enrichment, f64::from),
            favors_ld: self.priority_high_ld,
        });
        TraitDesign {
            causal_fraction: self.causal.map_or(defaults.causal_fraction, f64::from),
            effects: match (self.heritability, self.effect_variance) {
                (Some(heritability), _) => EffectCalibration::Heritability(heritability.0),
                (None, Some(variance)) => EffectCalibration::LogOdds(variance.0),
                (None, None) => defaults.effects,
            },
            mixture: if self.mixture.is_empty() { defaults.mixture } else { self.mixture.clone() },
            priority,
            prevalence: self.prevalence.map_or(defaults.prevalence, f64::from),
            control_ratio: self.control_ratio.map(f64::from),
            is_binary: defaults.is_binary || self.prevalence.is_some() || self.control_ratio.is_some(),
        }
    }

    pub fn to_case_control_design(&self, gwas_size: Option<usize>) -> CaseControlDesign {
        let defaults = CaseControlDesign::default();
        CaseControlDesign {
            gwas_sample_count: gwas_size.unwrap_or(defaults.gwas_sample_count),
            control_ratio: self.control_ratio.map_or(defaults.control_ratio, f64::from),
            causal_fraction: self.causal.map_or(defaults.causal_fraction, f64::from),
            effect_variance: self.effect_variance.map_or(defaults.effect_variance, f64::from),
            prevalence: self.prevalence.map_or(defaults.prevalence, f64::from),
            frequencies: self.frequencies.unwrap_or(defaults.frequencies),
            cohort_frequencies: self.cohort_frequencies,
            effect_shift: self.effect_shift.map_or(defaults.effect_shift, f64::from),
        }
    }
}
