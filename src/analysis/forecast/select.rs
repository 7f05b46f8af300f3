//! Selects independent, established variants from a GWAS or a scoring file.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashSet;

use super::study::{CodingScheme, RiskStudy, RiskVariant};
use crate::analysis::clumping::Clumping;
use crate::base::variant::VariantRows;
use crate::io::table::{GeneticModel, Gwas, SampleSize, Weights, get_file_stem};
use crate::{Context, Fault, FaultKind, Result};

/// The human genome cannot contain more variants that are 1 Mb apart.
const MAX_UNPOSITIONED_VARIANTS: usize = 3000;
const NO_FREQUENCY_COLUMN: &str = "there is no column of effect-allele frequency";

/// The criteria for independent, established variants.
#[derive(Clone, Copy, Debug)]
pub struct SelectionOptions {
    /// A GWAS variant is selected only if its p-value is below this.
    pub max_p: f64,
    /// The distance in kb from which two variants are assumed independent.
    pub kilobases: f64,
    /// Assume that all variants are independent.
    pub assume_independent: bool,
    /// Assume that a GWAS's effects are log odds ratios, without checking its standard errors.
    pub assume_log_odds: bool,
    /// The coding of the selected variants.
    pub scheme: CodingScheme,
}

impl Default for SelectionOptions {
    fn default() -> Self {
        Self {
            max_p: 5e-8,
            kilobases: 1000.0,
            assume_independent: false,
            assume_log_odds: false,
            scheme: CodingScheme::default(),
        }
    }
}

/// Greedily appends each of `candidates` to `selected` if it is at least `kilobases` from every selected row.
fn select_distant_rows(rows: &VariantRows, selected: &mut Vec<usize>, candidates: &[usize], kilobases: f64) {
    let get_locus = |row: usize| (rows.variants.get_chrom(row), rows.variants.get(row).pos);
    let radius = ((kilobases * 1000.0).round() as u32).saturating_sub(1);
    let mut loci: BTreeSet<_> = selected.iter().map(|&row| get_locus(row)).collect();
    for &row in candidates {
        let (chrom, pos) = get_locus(row);
        let window = (chrom, pos.saturating_sub(radius))..=(chrom, pos.saturating_add(radius));
        if loci.range(window).next().is_none() {
            loci.insert((chrom, pos));
            selected.push(row);
        }
    }
}

/// Builds the study `name` from `effects`: row indices of the file at `path`, with their log odds ratios.
fn build_study(
    name: String,
    path: &Path,
    rows: &VariantRows,
    effects: impl Iterator<Item = (usize, f64)>,
    scheme: CodingScheme,
) -> Result<RiskStudy> {
    let mut study = RiskStudy { name, ..RiskStudy::default() };
    let mut variant_keys = HashSet::default();
    let mut add_row = |row, effect| {
        let variant = rows.variants.get(row);
        if !variant_keys.insert((variant.id, variant.chrom, variant.pos, variant.alternate)) {
            return Err(Fault::new("the row repeats an earlier variant", "Keep one row per variant"));
        }
        let frequency = rows.get_frequency(row).ok_or_else(|| {
            Fault::new("the effect allele has no frequency from 0 to 1", "Fill it in, or remove the row")
        })?;
        study.push(RiskVariant::new(variant.format_label(), frequency, libm::exp(effect))?, scheme, None)
    };
    for (row, effect) in effects {
        add_row(row, effect).map_err(|fault| fault.at_line(path, rows.lines[row].into()))?;
    }
    let is_monomorphic = |variant: &RiskVariant| variant.frequency == 0.0 || variant.frequency == 1.0;
    if !study.variants.is_empty() && study.variants.iter().all(is_monomorphic) {
        let problem = format!("every variant of {} has a frequency of 0 or 1", study.name);
        return Err(
            Fault::new(problem, "Check that the frequency column is correct and unrounded").in_file(path)
        );
    }
    Ok(study)
}

/// Fails if the standard errors of `gwas` show that its effects are not log odds ratios.
///
/// For log odds ratios, N x 2f(1 - f) x SE² is at least 4. It is 1 for a standardized trait, and at most 0.25
/// for a linear model of a 0/1 trait.
fn check_log_odds(gwas: &Gwas) -> Result<(), Fault> {
    const MIN_SCALED_VARIANCE: f64 = 1.5;
    let scaled_variances = (0..gwas.rows.len()).step_by(gwas.rows.len() / 1000 + 1).filter_map(|row| {
        let (SampleSize::Total(n) | SampleSize::Effective(n)) = gwas.get_sample_size(row)?;
        let frequency = gwas.rows.get_frequency(row)?;
        Some(n * 2.0 * frequency * (1.0 - frequency) * gwas.get_se(row).powi(2)).filter(|&value| value > 0.0)
    });
    let (small, large): (Vec<f64>, Vec<f64>) =
        scaled_variances.partition(|&value| value < MIN_SCALED_VARIANCE);
    (small.len() <= large.len()).ok_or_else(|| {
        let problem =
            "the standard errors are too small for log odds ratios at this N, which suggests a linear model";
        let remedy =
            "Give a logistic GWAS of a binary trait, or pass `assume_log_odds` if N is not the sample size";
        Fault::new(problem, remedy).with_kind(FaultKind::EffectScale)
    })
}

/// The rows of `gwas` with p < `max_p`, in ascending order of p.
fn find_significant_rows(gwas: &Gwas, max_p: f64) -> Result<Vec<usize>, Fault> {
    let max_ln_p = libm::log(max_p);
    let mut rows: Vec<usize> = (0..gwas.rows.len()).filter(|&row| gwas.get_ln_p(row) < max_ln_p).collect();
    if rows.is_empty() {
        let remedy = "Raise `max_p`, although false positives will inflate the AUC";
        return Err(Fault::new(format!("no variant has p below {max_p:e}"), remedy));
    }
    if rows.iter().all(|&row| gwas.rows.get_frequency(row).is_none()) {
        return Err(Fault::new(NO_FREQUENCY_COLUMN, "Name it with `freq_col`"));
    }
    rows.sort_by(|&a, &b| gwas.get_ln_p(a).total_cmp(&gwas.get_ln_p(b)));
    Ok(rows)
}

/// Builds a study from the significant rows of `gwas`: the index variants of `clumping` and, among the rows
/// that its LD reference lacks, the most significant that are `options.kilobases` from every selected
/// variant.
///
/// # Errors
/// If the effects are not log odds ratios, no row is significant, or frequencies or positions are missing.
pub fn select_from_gwas(
    gwas: &Gwas,
    clumping: Option<&Clumping>,
    options: SelectionOptions,
    context: &Context<'_>,
) -> Result<RiskStudy> {
    let Gwas { path, rows, .. } = gwas;
    let max_p = options.max_p;
    if !options.assume_log_odds {
        check_log_odds(gwas).map_err(|fault| fault.in_file(path))?;
    }
    let mut candidates = find_significant_rows(gwas, max_p).map_err(|fault| fault.in_file(path))?;
    let significant_count = candidates.len();
    let mut selected = Vec::new();
    if let Some(Clumping { clumps, matches, .. }) = clumping {
        let index_rows = clumps.iter().map(|clump| matches[clump.index].row as usize);
        selected.extend(index_rows.filter(|&row| gwas.get_ln_p(row) < libm::log(max_p)));
        let matched_rows: HashSet<_> =
            matches.iter().map(|variant_match| variant_match.row as usize).collect();
        candidates.retain(|row| !matched_rows.contains(row));
    }
    if options.assume_independent || significant_count == 1 {
        selected.append(&mut candidates);
    } else {
        let is_incomplete = |row: &mut usize| !rows.has_position(*row) || rows.get_frequency(*row).is_none();
        let excluded_count = candidates.extract_if(.., is_incomplete).count();
        select_distant_rows(rows, &mut selected, &candidates, options.kilobases);
        if selected.is_empty() {
            let problem = "the significant variants have no positions, so those in LD cannot be identified";
            let remedy =
                "Name the columns with `chr_col` and `pos_col`, or pass `ld` or `assume_independent`";
            return Err(Fault::new(problem, remedy).in_file(path));
        }
        if excluded_count > 0 {
            let note =
                format!("  Excluded {excluded_count} significant rows without a position or a frequency.");
            context.observer.note(&note);
        }
    }
    context.observer.note(&format!(
        "{significant_count} variants have p below {max_p:e}, and {} are selected as independent. Their \
         effects are read as log odds ratios, which winner's curse inflates if this GWAS discovered them.",
        selected.len()
    ));
    selected.sort_unstable();
    let effects = selected.into_iter().map(|row| (row, gwas.get_beta(row)));
    build_study(get_file_stem(path), path, rows, effects, options.scheme)
}

/// Builds a study for each score of a sparse scoring file.
///
/// # Errors
/// If a score is too dense for its variants to be independent, has a non-additive row, or lacks frequencies.
pub fn select_from_weights(
    file: &Weights,
    options: SelectionOptions,
    context: &Context<'_>,
) -> Result<Vec<RiskStudy>> {
    let Weights { path, rows, .. } = file;
    let is_unusable =
        |row| file.get_model(row) != GeneticModel::Additive || rows.get_unscorable_reason(row).is_some();
    let mut studies = Vec::new();
    for score in &file.scores {
        let scored_rows: Vec<usize> = (0..rows.len()).filter(|&row| score.weights[row] != 0.0).collect();
        if !options.assume_independent {
            check_sparsity(rows, &scored_rows, options.kilobases, context)
                .map_err(|fault| fault.in_file(path))?;
        }
        if rows.frequencies.is_empty() {
            return Err(Fault::new(NO_FREQUENCY_COLUMN, "Add it as allelefrequency_effect").in_file(path));
        }
        if let Some(&row) = scored_rows.iter().find(|&&row| is_unusable(row)) {
            let remedy = "Give a log odds ratio per effect allele, and choose the coding with `model`";
            let fault = Fault::new("the row is not one additive variant", remedy);
            return Err(fault.at_line(path, rows.lines[row].into()));
        }
        let effects = scored_rows.into_iter().map(|row| (row, score.weights[row]));
        studies.push(build_study(score.name.clone(), path, rows, effects, options.scheme)?);
    }
    Ok(studies)
}

/// Fails if most of `scored_rows` are within `kilobases` of an earlier one, and warns if any is.
fn check_sparsity(
    rows: &VariantRows,
    scored_rows: &[usize],
    kilobases: f64,
    context: &Context<'_>,
) -> Result<(), Fault> {
    let variant_count = scored_rows.len();
    let positioned: Vec<usize> = scored_rows.iter().copied().filter(|&row| rows.has_position(row)).collect();
    let mut distant = Vec::new();
    select_distant_rows(rows, &mut distant, &positioned, kilobases);
    let nearby_count = positioned.len() - distant.len();
    let exceeds_genome = variant_count - positioned.len() > MAX_UNPOSITIONED_VARIANTS;
    let evidence = if exceeds_genome {
        format!("{variant_count} variants cannot all be a megabase apart")
    } else {
        format!("{nearby_count} of its {variant_count} variants are within {kilobases} kb of an earlier one")
    };
    if 2 * nearby_count > variant_count || exceeds_genome {
        let problem = format!("the score is too dense for its variants to be independent: {evidence}");
        let remedy = "Evaluate it on a cohort with `genoscore score` and `genoscore evaluate`, or pass \
            `assume_independent`";
        return Err(Fault::new(problem, remedy));
    }
    if nearby_count > 0 {
        context.observer.warn(&format!("The score's variants are assumed independent, although {evidence}."));
    }
    Ok(())
}
