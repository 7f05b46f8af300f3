//! The exact tests against an enumeration of every outcome.

use genoscore::stats::PValue;
use genoscore::stats::exact::{test_fisher_exact, test_hardy_weinberg, test_hardy_weinberg_on_x};

fn ln_factorial(n: u32) -> f64 {
    libm::lgamma(f64::from(n) + 1.0)
}

/// The log-weight of the observed outcome and of every outcome, on any common scale.
struct Enumeration {
    observed: f64,
    all: Vec<f64>,
}

impl Enumeration {
    fn from_genotypes(females: [u32; 3], males: [u32; 2]) -> Self {
        let ln_weight = |females: [u32; 3], males: [u32; 2]| {
            f64::from(females[1]) * 2f64.ln()
                - females.into_iter().chain(males).map(ln_factorial).sum::<f64>()
        };
        let male_count = males[0] + males[1];
        let alt_count = females[1] + 2 * females[2] + males[1];
        let mut all = Vec::new();
        for male_alt in 0..=male_count.min(alt_count) {
            for hom_alt in 0..=(alt_count - male_alt) / 2 {
                let het = alt_count - male_alt - 2 * hom_alt;
                if let Some(hom_ref) = females.iter().sum::<u32>().checked_sub(het + hom_alt) {
                    all.push(ln_weight([hom_ref, het, hom_alt], [male_count - male_alt, male_alt]));
                }
            }
        }
        Self { observed: ln_weight(females, males), all }
    }

    fn from_table([a, b, c, d]: [u32; 4]) -> Self {
        let ln_weight = |k: u32| -[k, a + b - k, a + c - k, d + k - a].map(ln_factorial).iter().sum::<f64>();
        Self { observed: ln_weight(a), all: (a.saturating_sub(d)..=a + b.min(c)).map(ln_weight).collect() }
    }

    /// Returns the absolute error of `actual.ln`. Log-weights within `tie_tolerance` count as equal.
    fn compute_error(&self, actual: PValue, tie_tolerance: f64) -> f64 {
        let ln_sum_up_to = |limit: f64| {
            let terms = self.all.iter().copied().filter(|&ln| ln <= limit);
            let max = terms.clone().fold(f64::MIN, f64::max);
            max + terms.map(|ln| (ln - max).exp()).sum::<f64>().ln()
        };
        (ln_sum_up_to(self.observed + tie_tolerance) - ln_sum_up_to(f64::INFINITY) - actual.ln).abs()
    }
}

/// Iterates over every array of `N` counts below `bound`.
fn enumerate_counts<const N: usize>(bound: u32) -> impl Iterator<Item = [u32; N]> {
    (0..bound.pow(N as u32)).map(move |index| std::array::from_fn(|i| index / bound.pow(i as u32) % bound))
}

fn compute_x_error(females: [u32; 3], males: [u32; 2]) -> f64 {
    Enumeration::from_genotypes(females, males).compute_error(test_hardy_weinberg_on_x(females, males), 1e-10)
}

#[test]
fn exact_tests_match_enumeration_for_every_small_table() {
    for counts in enumerate_counts(40) {
        let expected = Enumeration::from_genotypes(counts, [0, 0]);
        assert!(expected.compute_error(test_hardy_weinberg(counts), 1e-10) < 1e-9, "{counts:?}");
    }
    for table in enumerate_counts(16) {
        let expected = Enumeration::from_table(table);
        assert!(expected.compute_error(test_fisher_exact(table), 1e-10) < 1e-9, "{table:?}");
    }
    for counts @ [hom_ref, het, hom_alt, male_ref, male_alt] in enumerate_counts(8) {
        assert!(compute_x_error([hom_ref, het, hom_alt], [male_ref, male_alt]) < 1e-9, "{counts:?}");
    }
}

#[test]
fn exact_tests_keep_six_digits_for_half_a_million_samples() {
    for [hom_ref, het, hom_alt] in [[125_000, 250_000, 125_000], [405_000, 90_000, 5000], [499_000, 1000, 0]]
    {
        for k in [0, 1, 7, 60, 150, 171, 400, 499] {
            for counts in [[hom_ref + k, het - 2 * k, hom_alt + k], [hom_ref, het + 9 * k * k, hom_alt]] {
                let expected = Enumeration::from_genotypes(counts, [0, 0]);
                assert!(expected.compute_error(test_hardy_weinberg(counts), 1e-8) < 5e-7, "{counts:?}");
            }
        }
    }
    assert_eq!(test_hardy_weinberg([250_000, 0, 250_000]).to_string().split_once('e').unwrap().1, "-150515");
    for k in [0, 1, 30, 70, 200, 2500] {
        for table in [[2500 + k, 247_500 - k, 2500 - k, 247_500 + k], [k, 9000, 4000, 480_000]] {
            let expected = Enumeration::from_table(table);
            assert!(expected.compute_error(test_fisher_exact(table), 1e-8) < 5e-7, "{table:?}");
        }
    }
}

#[test]
fn hardy_weinberg_on_x_matches_enumeration_for_large_tables() {
    for (females, males) in [
        ([490, 420, 90], [700, 300]),
        ([500, 400, 100], [680, 320]),
        ([600, 200, 200], [700, 300]),
        ([490, 420, 90], [10, 990]),
        ([0, 1500, 0], [1200, 0]),
    ] {
        assert!(compute_x_error(females, males) < 1e-8, "{females:?} {males:?}");
    }
}
