//! Tests the exact ROC curve against enumeration, closed forms and the characteristic function.

use genoscore::forecast::{Coding, RiskVariant, compute_exact_curve};
use proptest::prelude::*;
use rand::{RngExt, SeedableRng};

use crate::common::{Random, create_proptest_config};

/// A frequency and an odds ratio.
type Effect = (f64, f64);
/// The probability of an outcome in controls and in cases.
type Outcome = (f64, f64);

fn compute_auc(study: &[Effect], coding: Coding) -> f64 {
    let variant = |&(frequency, odds_ratio)| RiskVariant { id: String::new(), frequency, odds_ratio, coding };
    let curve = compute_exact_curve(&study.iter().map(variant).collect::<Vec<_>>());
    let points: Vec<_> =
        curve.points.iter().map(|point| (point.false_positive_rate, point.true_positive_rate)).collect();
    assert!(points.len() <= 501 && points[0] == (0.0, 0.0) && points[points.len() - 1] == (1.0, 1.0));
    let trapezoids: f64 =
        points.windows(2).map(|pair| (pair[1].0 - pair[0].0) * (pair[1].1 + pair[0].1) / 2.0).sum();
    assert_near(trapezoids, curve.auc.value, 2e-3);
    curve.auc.value
}

fn compute_case_frequency((f, ratio): Effect) -> f64 {
    ratio * f / (1.0 - f + ratio * f)
}

fn compute_genotype_frequencies(f: f64) -> [f64; 3] {
    [(1.0 - f) * (1.0 - f), 2.0 * f * (1.0 - f), f * f]
}

/// The AUC of ranking `outcomes` by their likelihood ratio.
fn compute_likelihood_ratio_auc(mut outcomes: Vec<Outcome>) -> f64 {
    outcomes.retain(|&(controls, cases)| controls + cases > 0.0);
    outcomes.sort_by(|a, b| (a.1 / a.0).total_cmp(&(b.1 / b.0)));
    let mut auc = 0.0;
    let mut controls_below = 0.0;
    for (controls, cases) in outcomes {
        auc += cases * (controls_below + controls / 2.0);
        controls_below += controls;
    }
    auc
}

fn multiply_distributions(a: &[Outcome], b: &[Outcome]) -> Vec<Outcome> {
    a.iter().flat_map(|a| b.iter().map(|b| (a.0 * b.0, a.1 * b.1))).collect()
}

fn compute_auc_by_enumeration(study: &[Effect], coding: Coding) -> f64 {
    let mut joint = vec![(1.0, 1.0)];
    for &(f, ratio) in study {
        let risk = if ratio < 1.0 { (1.0 - f, 1.0 / ratio) } else { (f, ratio) };
        let [a, b, c] = compute_genotype_frequencies(risk.0);
        let [x, y, z] = compute_genotype_frequencies(compute_case_frequency(risk));
        let marginal = match coding {
            Coding::Additive => vec![(a, x), (b, y), (c, z)],
            Coding::Dominant => vec![(a, x), (b + c, y + z)],
            Coding::Recessive => vec![(a + b, x + y), (c, z)],
        };
        joint = multiply_distributions(&joint, &marginal);
    }
    compute_likelihood_ratio_auc(joint)
}

/// The distribution of the total allele count of `variant_count` identical variants.
fn compute_binomial_distribution(variant: Effect, variant_count: usize) -> Vec<Outcome> {
    let n = 2.0 * variant_count as f64;
    let ln_factorial = |k: f64| libm::lgamma(k + 1.0);
    let probability = |k: f64, f: f64| {
        (ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k) + k * f.ln() + (n - k) * (-f).ln_1p()).exp()
    };
    let outcomes = (0..=2 * variant_count)
        .map(|k| (probability(k as f64, variant.0), probability(k as f64, compute_case_frequency(variant))));
    outcomes.filter(|(controls, cases)| controls + cases > 1e-14).collect()
}

/// Gil-Pelaez inversion for a case's score minus a control's, which is accurate for a smooth score.
fn compute_auc_by_characteristic_function(study: &[Effect]) -> f64 {
    let sd = study.iter().map(|(f, ratio)| 4.0 * f * (1.0 - f) * ratio.ln().powi(2)).sum::<f64>().sqrt();
    let multiply_complex = |a: (f64, f64), b: (f64, f64)| (a.0 * b.0 - a.1 * b.1, a.0 * b.1 + a.1 * b.0);
    let term = |k: i32| {
        let half_odd = f64::from(k) + 0.5;
        let one_allele = study.iter().fold((1.0, 0.0), |product, &(f, ratio)| {
            let (sin, cos) = (half_odd * 0.3 / sd * ratio.ln()).sin_cos();
            let g = compute_case_frequency((f, ratio));
            let factor = multiply_complex((1.0 - g + g * cos, g * sin), (1.0 - f + f * cos, -f * sin));
            multiply_complex(product, factor)
        });
        multiply_complex(one_allele, one_allele).1 / half_odd
    };
    0.5 + (0..40).map(term).sum::<f64>() / std::f64::consts::PI
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() < tolerance, "{actual} is not within {tolerance} of {expected}");
}

fn arbitrary_variant() -> impl Strategy<Value = Effect> {
    let frequency = prop_oneof![4 => 0.01..0.99, 1 => (-14.0..-4.0).prop_map(f64::exp), 1 => Just(0.5)];
    let ln_magnitude = prop_oneof![3 => -9.0..-3.0, 3 => -3.0..0.0, 1 => 0.0..2.0, 1 => Just(-1.0)];
    (frequency, ln_magnitude, any::<bool>()).prop_map(|(f, ln_magnitude, is_positive): (f64, f64, bool)| {
        (f, (ln_magnitude.exp() * if is_positive { 1.0 } else { -1.0 }).exp())
    })
}

proptest! {
    #![proptest_config(create_proptest_config(120))]

    #[test]
    fn exact_curve_matches_enumeration_for_mixed_effect_sizes(study in prop::collection::vec(arbitrary_variant(), 1..=11)) {
        for coding in [Coding::Additive, Coding::Dominant, Coding::Recessive] {
            let tolerance = if study.len() <= 8 { 1e-10 } else { 3e-5 };
            assert_near(compute_auc(&study, coding), compute_auc_by_enumeration(&study, coding), tolerance);
        }
    }
}

#[test]
fn exact_curve_of_identical_variants_matches_reference_values() {
    // The first value is a sum over two binomials. The second is (1 + the difference in carrier frequency) /
    // 2.
    assert_near(compute_auc(&[(0.3, 1.3); 10], Coding::Dominant), 0.634847, 1e-5);
    assert_near(compute_auc(&[(0.3, 1.3), (0.31, 1.0)], Coding::Dominant), 0.538788, 1e-6);
}

#[test]
fn exact_curve_of_multimodal_scores_matches_binomials() {
    let groups = [
        [((0.3, 1.3), 40), ((0.3, 1.301), 40)],
        [((0.2, 4.0), 1), ((0.4, 1.0001), 3000)],
        [((0.5, 2.0), 2), ((0.4, 1.00002), 20_000)],
        [((1e-4, 3.0), 2000), ((0.3, 1.002), 2000)],
        [((1e-7, 1e5), 70), ((0.3, 1.05), 70)],
    ];
    for group in groups {
        let [a, b] = group.map(|(variant, count)| compute_binomial_distribution(variant, count));
        let expected = compute_likelihood_ratio_auc(multiply_distributions(&a, &b));
        let study = group.map(|(variant, count)| vec![variant; count]).concat();
        assert_near(compute_auc(&study, Coding::Additive), expected, 1e-4);
    }
}

#[test]
fn exact_curve_matches_characteristic_function_up_to_100_000_variants() {
    let mut random = Random::seed_from_u64(1);
    // A variance of log odds near 2 is the hardest for the lattice.
    for count in [64, 65, 1000, 100_000] {
        let max_effect = (17.0 / count as f64).sqrt();
        let mut variant =
            |_| (random.random_range(0.01..0.99), random.random_range(-max_effect..max_effect).exp());
        let study: Vec<Effect> = (0..count).map(&mut variant).collect();
        let expected = compute_auc_by_characteristic_function(&study);
        assert_near(compute_auc(&study, Coding::Additive), expected, 1e-4);
    }
}

#[test]
fn exact_curve_has_auc_half_without_effects_and_one_with_extreme_effects() {
    for coding in [Coding::Additive, Coding::Dominant, Coding::Recessive] {
        assert_eq!(compute_auc(&[], coding), 0.5);
        let uninformative = [(0.0, 2.0), (1.0, 2.0), (0.3, 1.0), (1e-300, 1e6)].repeat(20);
        assert_near(compute_auc(&uninformative, coding), 0.5, 1e-9);
        assert_near(compute_auc(&[(0.5, 1e6), (0.3, 1.5)].repeat(300), coding), 1.0, 1e-9);
    }
}
