//! Assigns a study's samples to folds for cross-validation.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt};

use super::Study;
use crate::Fault;
use crate::base::hash::mix_bits;
use crate::base::sample::Samples;

/// An FID with more samples than this, and more than one fold holds, names a population or a site.
const MAX_FAMILY_SIZE: usize = 100;

/// Samples that are assigned to the same fold.
struct Family {
    /// The numbers of controls and of cases. For a quantitative trait, all samples count as controls.
    counts: [usize; 2],
    hash: u64,
}

/// Returns a fold, from 0, for each sample of `study`.
///
/// The folds get equal fractions of the cases and of the controls, and samples that share an FID get the same fold.
/// An FID is not a family if it is 0, if most samples have it, or if it has over 100 samples and exceeds a fold.
/// The result depends on the IDs and `seed`, and not on the order of the samples.
///
/// # Errors
/// If `fold_count` is outside 2 to 255, or exceeds the number of samples, families, cases or controls.
pub fn assign_folds(cohort: &Samples, study: &Study, fold_count: usize, seed: u64) -> Result<Vec<u8>, Fault> {
    if !(2..=255).contains(&fold_count) {
        return Err(Fault::new(format!("cannot make {fold_count} folds"), "Set `folds` from 2 to 255"));
    }
    let case_count = study.count_cases().unwrap_or(0);
    let control_count = study.sample_count() - case_count;
    let (families, family_indices) = find_families(cohort, study, fold_count, seed);
    let mut counts = vec![(study.sample_count(), "samples"), (families.len(), "families (distinct FIDs)")];
    if study.is_binary() {
        counts.extend([(case_count, "cases"), (control_count, "controls")]);
    }
    if let Some((count, unit)) = counts.into_iter().find(|&(count, _)| count < fold_count) {
        let problem = format!("{count} {unit} are too few for {fold_count} folds");
        return Err(Fault::new(problem, "Decrease `folds`, or add samples"));
    }

    // Greedy assignment. The largest families are first, so that the small ones can correct the imbalance.
    let mut order: Vec<usize> = (0..families.len()).collect();
    order.sort_unstable_by_key(|&index| {
        let Family { counts: [controls, cases], hash } = families[index];
        (Reverse((controls + cases, cases)), hash)
    });
    let weights = [control_count, case_count].map(|total| 1.0 / (total.max(1) as f64).powi(2));
    let mut fold_sizes = vec![[0usize; 2]; fold_count];
    let mut family_folds = vec![0; families.len()];
    for index in order {
        let counts = families[index].counts;
        // The increase in the sum of the folds' squared fractions of each class. Ties go to the smallest fold.
        let compute_cost = |&fold: &usize| {
            let sizes = fold_sizes[fold];
            let increase = |class: usize| (sizes[class] * counts[class]) as f64 * weights[class];
            ((increase(0) + increase(1)).to_bits(), sizes[0] + sizes[1])
        };
        let fold = (0..fold_count).min_by_key(compute_cost).unwrap_or(0);
        fold_sizes[fold] = [0, 1].map(|class| fold_sizes[fold][class] + counts[class]);
        family_folds[index] = fold as u8;
    }
    Ok(family_indices.into_iter().map(|family| family_folds[family]).collect())
}

/// Returns the families, and the index of each sample's family.
fn find_families(cohort: &Samples, study: &Study, fold_count: usize, seed: u64) -> (Vec<Family>, Vec<usize>) {
    let sample_count = study.sample_count();
    let samples = study.cohort_indices.iter().map(|&index| cohort.get(index as usize));
    // The number of samples with each FID, and the index of its family once that exists.
    let mut by_fid: HashMap<&[u8], (usize, Option<usize>)> = HashMap::with_capacity(sample_count);
    for sample in samples.clone() {
        by_fid.entry(sample.fid).or_default().0 += 1;
    }
    let max_size = (sample_count / 2).min((sample_count / fold_count).max(MAX_FAMILY_SIZE));

    let mut families = Vec::with_capacity(sample_count);
    let mut family_indices = Vec::with_capacity(sample_count);
    for (sample, &y) in samples.zip(study.y()) {
        let mut add_family = |ids: &[&[u8]]| {
            families.push(Family { counts: [0, 0], hash: hash_sample_ids(seed, ids) });
            families.len() - 1
        };
        let (size, family) = by_fid.entry(sample.fid).or_default();
        let family = if matches!(sample.fid, b"" | b"0") || *size == 1 || *size > max_size {
            add_family(&[sample.iid])
        } else {
            *family.get_or_insert_with(|| add_family(&[sample.fid, b""]))
        };
        families[family].counts[usize::from(study.is_binary() && y > 0.0)] += 1;
        family_indices.push(family);
    }
    (families, family_indices)
}

/// Hashes `seed` and `ids` with SplitMix64 steps. The result is the same on every machine and in every version.
fn hash_sample_ids(seed: u64, ids: &[&[u8]]) -> u64 {
    let mix = |state: u64| mix_bits(state.wrapping_add(0x9e37_79b9_7f4a_7c15));
    let hash_id = |state, id: &&[u8]| mix(id.iter().fold(state, |state, &byte| mix(state ^ u64::from(byte))));
    ids.iter().fold(mix(seed), hash_id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::sample::Sample;
    use crate::io::study::Phenotype;

    /// Assigns samples to five folds. Those whose ID is a multiple of 10 are cases.
    fn assign_test_folds(
        ids: impl Iterator<Item = usize>,
        fid: fn(usize) -> String,
        seed: u64,
    ) -> Result<Vec<u8>, Fault> {
        let mut samples = Samples::default();
        let mut y = Vec::new();
        for id in ids {
            y.push(f64::from(id % 10 == 0));
            let [fid, iid] = [fid(id), id.to_string()];
            samples.push(Sample { fid: fid.as_bytes(), iid: iid.as_bytes(), ..Sample::default() });
        }
        assign_folds(&samples, &Study::new("Y", (0..y.len() as u32).collect(), Phenotype::Binary(y)), 5, seed)
    }

    fn count_fold_sizes<'a>(folds: impl Iterator<Item = &'a u8> + Clone) -> [usize; 5] {
        [0, 1, 2, 3, 4].map(|fold| folds.clone().filter(|&&other| other == fold).count())
    }

    #[test]
    fn assign_folds_ignores_fids_that_are_not_families() {
        let fids: [fn(usize) -> String; 5] = [
            |_| String::new(),
            |_| "0".into(),
            |i| format!("unique{i}"),
            |i| if i < 990 { "biobank".into() } else { format!("unique{i}") },
            |i| format!("site{}", i % 3),
        ];
        for fid in fids {
            let folds = assign_test_folds(0..1000, fid, 1).unwrap();
            assert_eq!(count_fold_sizes(folds.iter()), [200; 5]);
            assert_eq!(count_fold_sizes(folds.iter().step_by(10)), [20; 5]);
        }
    }

    #[test]
    fn assign_folds_keeps_families_together_in_equal_folds() {
        let folds = assign_test_folds(0..1000, |i| format!("family{}", i / 4), 1).unwrap();
        assert!(folds.chunks(4).all(|family| family.iter().all(|&fold| fold == family[0])));
        assert_eq!(count_fold_sizes(folds.iter()), [200; 5]);
        assert_eq!(count_fold_sizes(folds.iter().step_by(10)), [20; 5]);
    }

    #[test]
    fn assign_folds_depends_on_the_seed_and_not_on_sample_order() {
        let fid = |i| format!("family{}", i / 3);
        let folds = assign_test_folds(0..500, fid, 1).unwrap();
        assert!(assign_test_folds((0..500).rev(), fid, 1).unwrap().iter().rev().eq(&folds));
        assert_ne!(assign_test_folds(0..500, fid, 2).unwrap(), folds);
    }

    #[test]
    fn assign_folds_with_too_few_cases_or_families_reports_the_count() {
        let fault = assign_test_folds(0..40, |_| "0".into(), 1).unwrap_err();
        assert_eq!(fault.kind, crate::FaultKind::InvalidInput);
        assert!(fault.problem.contains("4 cases") && fault.problem.contains("5 folds"));
        let fault = assign_test_folds(0..60, |i| format!("family{}", i / 20), 1).unwrap_err();
        assert!(fault.problem.contains("3 families"));
    }
}
