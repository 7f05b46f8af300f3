//! Simulates a trait on existing genotypes, with the design of Shi et al. (2016) or of Song et al. (2020).

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Exp1, Open01};

use super::candidates::CausalCandidate;
use super::{CausalCandidates, Experiment, Phenotypes, Random, RngStream, draw_normal};
use crate::analysis::forecast::power::{Architecture, MixtureComponent};
use crate::numeric::linalg::compute_mean_and_variance;
use crate::{Context, Fault, Result};

/// The scale of the effects, and the distribution of the noise added to their sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EffectCalibration {
    /// Effects are on standardized dosages, and explain this fraction of a trait with variance 1.
    Heritability(f64),
    /// Effects are log odds ratios per allele with this variance, and the noise is logistic.
    LogOdds(f64),
}

/// A priority set: variants that are enriched for causal ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PriorityDesign {
    /// The fraction of the candidates that are in the set.
    pub fraction: f64,
    /// The set's fraction of causal variants, divided by that of all candidates.
    pub enrichment: f64,
    /// Whether candidates with more LD proxies are more likely to be in the set, as in a set expanded by LD.
    pub favors_ld: bool,
}

/// The parameters of a simulated trait.
#[derive(Clone, Debug, PartialEq)]
pub struct TraitDesign {
    /// The fraction of the candidates that are causal. At least one candidate is.
    pub causal_fraction: f64,
    /// The scale of their effects.
    pub effects: EffectCalibration,
    /// The mixture of normal distributions from which effects are drawn.
    pub mixture: Vec<MixtureComponent>,
    /// The priority set, if there is one.
    pub priority: Option<PriorityDesign>,
    /// The fraction of samples that are cases: those with the highest values.
    pub prevalence: f64,
    /// If set, cases or controls are excluded at random to leave this many controls per case.
    pub control_ratio: Option<f64>,
    /// Whether the GWAS uses the case status, and not the values.
    pub is_binary: bool,
}

impl Default for TraitDesign {
    /// The trait of [`super::CohortDesign::new`].
    fn default() -> Self {
        Self {
            causal_fraction: 0.01,
            effects: EffectCalibration::Heritability(0.4),
            mixture: vec![MixtureComponent { variant_fraction: 1.0, variance_fraction: 1.0 }],
            priority: None,
            prevalence: 0.2,
            control_ratio: None,
            is_binary: false,
        }
    }
}

impl PriorityDesign {
    /// The set of Shi et al. (2016): 9,940 of 53,163 variants, enriched 2- to 4-fold.
    pub const SHI: Self = Self { fraction: 9940.0 / 53_163.0, enrichment: 3.0, favors_ld: false };
}

impl TraitDesign {
    /// The quantitative trait of Shi et al. (2016), for pruned candidates.
    pub fn shi() -> Self {
        Self {
            causal_fraction: 5000.0 / 53_163.0,
            effects: EffectCalibration::Heritability(0.5),
            mixture: vec![
                MixtureComponent { variant_fraction: 0.1, variance_fraction: 0.2 },
                MixtureComponent { variant_fraction: 0.9, variance_fraction: 0.8 },
            ],
            priority: Some(PriorityDesign::SHI),
            ..Self::default()
        }
    }

    /// The disease that Song et al. (2020) simulate on real genotypes.
    pub fn song() -> Self {
        let effects = EffectCalibration::LogOdds(0.04);
        Self { causal_fraction: 0.001, effects, prevalence: 0.5, is_binary: true, ..Self::default() }
    }

    /// The design with integer variant counts, as the theory of [`Architecture`] requires.
    pub(crate) fn to_architecture(&self, candidates: &CausalCandidates<'_>) -> Architecture {
        let variant_count = candidates.len() as u64;
        let to_count =
            |fraction: f64| ((fraction * variant_count as f64).round() as u64).clamp(1, variant_count);
        let (EffectCalibration::Heritability(variance) | EffectCalibration::LogOdds(variance)) = self.effects;
        Architecture {
            variant_count,
            causal_count: to_count(self.causal_fraction),
            variance,
            mixture: self.mixture.clone(),
            case_fraction: None,
            prevalence: None,
            priority_count: self.priority.map_or(0, |priority| to_count(priority.fraction)),
        }
    }

    /// Simulates the trait, and assigns `gwas_sample_count` random samples to its GWAS.
    pub fn draw_trait(
        &self,
        candidates: &CausalCandidates<'_>,
        gwas_sample_count: usize,
        seed: u64,
        context: &Context<'_>,
    ) -> Result<Experiment> {
        let panel = &candidates.genome.scan.panel;
        let sample_count = candidates.genome.samples.len();
        if gwas_sample_count + 2 > sample_count {
            let problem = format!(
                "{sample_count} samples are too few for a GWAS of {gwas_sample_count} and a cohort of 2"
            );
            return Err(Fault::new(problem, "Use more samples, or decrease `gwas_samples`").into());
        }
        let (causal, priority) = self.select_variants(candidates, seed)?;
        let rng = &mut RngStream::Effects.create_rng(seed, 0);
        let draw_term = |candidate: &CausalCandidate| {
            panel.matches[candidate.variant as usize].with_weight(self.draw_effect(candidate, rng))
        };
        let mut effects: Vec<_> = causal.iter().map(draw_term).collect();
        let sums = panel.compute_scores(std::slice::from_ref(&effects), context)?.swap_remove(0);

        // LD and sampling change the variance of the sums, so it is measured.
        let (mean, variance) = compute_mean_and_variance(sums.iter().copied()).unwrap_or_default();
        let scale = match self.effects {
            EffectCalibration::Heritability(h2) => (h2 / variance.max(f64::MIN_POSITIVE)).sqrt(),
            EffectCalibration::LogOdds(_) => 1.0,
        };
        for effect in &mut effects {
            effect.weight *= scale;
        }
        let rng = &mut RngStream::Environment.create_rng(seed, 0);
        let values: Vec<f64> = sums.iter().map(|sum| scale * (sum - mean) + self.draw_noise(rng)).collect();

        let mut in_gwas: Vec<bool> = (0..sample_count).map(|sample| sample < gwas_sample_count).collect();
        in_gwas.shuffle(&mut RngStream::Split.create_rng(seed, 0));
        Ok(Experiment {
            effects,
            frequencies: causal.iter().map(|candidate| candidate.frequency).collect(),
            priority,
            phenotypes: Phenotypes { is_case: self.assign_case_status(&values, seed)?, values },
            is_binary: self.is_binary,
            in_gwas,
        })
    }

    /// Selects the causal variants and the priority set, both in ascending order.
    fn select_variants(
        &self,
        candidates: &CausalCandidates<'_>,
        seed: u64,
    ) -> Result<(Vec<CausalCandidate>, Vec<u32>), Fault> {
        let architecture = self.to_architecture(candidates);
        let Architecture { variant_count, causal_count, priority_count, .. } = architecture;
        if priority_count == variant_count {
            let problem = format!("the priority set would hold all {variant_count} candidate variants");
            return Err(Fault::new(problem, "Decrease `priority_share`, or use more variants"));
        }
        let enrichment = self.priority.map(|priority| priority.enrichment);
        architecture.validate(enrichment.as_slice())?;

        // The smallest of exponential keys are a sample without replacement, weighted by their rates.
        let mut rng = RngStream::Priority.create_rng(seed, 0);
        let favors_ld = self.priority.is_some_and(|priority| priority.favors_ld);
        let draw_key = |&candidate: &CausalCandidate| {
            let rate = if favors_ld { 1.0 + candidate.proxy_count as f64 } else { 1.0 };
            (rng.sample::<f64, _>(Exp1) / rate, candidate)
        };
        let mut keyed: Vec<_> = candidates.list.iter().map(draw_key).collect();
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (inside, outside) = keyed.split_at_mut(priority_count as usize);
        let mut priority: Vec<u32> = inside.iter().map(|(_, candidate)| candidate.variant).collect();
        priority.sort_unstable();

        let expected =
            enrichment.unwrap_or(0.0) * (causal_count * priority_count) as f64 / variant_count as f64;
        let causal_inside = expected.round() as usize;
        let mut selected = Vec::new();
        for (group, count) in [(inside, causal_inside), (outside, causal_count as usize - causal_inside)] {
            selected.extend(group.partial_shuffle(&mut rng, count).0.iter().map(|(_, candidate)| *candidate));
        }
        selected.sort_unstable_by_key(|candidate| candidate.variant);
        Ok((selected, priority))
    }

    /// Draws an effect per counted allele, before any scaling to a heritability.
    fn draw_effect(&self, candidate: &CausalCandidate, rng: &mut Random) -> f64 {
        let mut remaining: f64 = rng.random();
        let is_drawn = |component: &&MixtureComponent| {
            remaining -= component.variant_fraction;
            remaining < 0.0
        };
        let component = self.mixture.iter().find(is_drawn).unwrap_or(&self.mixture[0]);
        let draw = (component.variance_fraction / component.variant_fraction).sqrt() * draw_normal(rng);
        match self.effects {
            EffectCalibration::Heritability(_) => draw / candidate.sd,
            EffectCalibration::LogOdds(variance) => draw * variance.sqrt(),
        }
    }

    /// Thresholding log odds plus logistic noise gives the logistic model, with the threshold as its intercept.
    fn draw_noise(&self, rng: &mut Random) -> f64 {
        match self.effects {
            EffectCalibration::Heritability(h2) => (1.0 - h2).sqrt() * draw_normal(rng),
            EffectCalibration::LogOdds(_) => libm::log(rng.sample::<f64, _>(Open01).recip() - 1.0),
        }
    }

    /// Each sample's case status, or `None` if `control_ratio` excludes it.
    fn assign_case_status(&self, values: &[f64], seed: u64) -> Result<Vec<Option<bool>>, Fault> {
        let mut ranked: Vec<usize> = (0..values.len()).collect();
        ranked.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
        let (cases, controls) = ranked.split_at_mut((self.prevalence * values.len() as f64).round() as usize);
        let mut case_count = cases.len();
        let mut control_count = controls.len();
        if let Some(ratio) = self.control_ratio {
            case_count = case_count.min((control_count as f64 / ratio) as usize);
            control_count = control_count.min((case_count as f64 * ratio).round() as usize);
        }
        if self.is_binary && case_count.min(control_count) == 0 {
            let problem =
                format!("{} samples give {case_count} cases and {control_count} controls", values.len());
            return Err(Fault::new(problem, "Use more samples, or change `prevalence` or `control_ratio`"));
        }
        let mut is_case = vec![None; values.len()];
        let mut rng = RngStream::Ascertainment.create_rng(seed, 0);
        for (group, count, status) in [(cases, case_count, true), (controls, control_count, false)] {
            for &mut sample in group.partial_shuffle(&mut rng, count).0 {
                is_case[sample] = Some(status);
            }
        }
        Ok(is_case)
    }
}
