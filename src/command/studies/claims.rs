//! The papers' claims, each as bounds on a linear contrast of metrics.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Simulation::{self, Patron, Shi, ShiTheory, Song, SongIndependent};
use super::patron::SCHEMES;
use super::results::{StudyResults, compute_mean_and_se};

/// The outcome of a claim's test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimStatus {
    /// The 95% interval lies within the claim's bounds.
    Holds,
    /// The interval lies outside the bounds.
    Fails,
    /// The interval contains a bound.
    Undecided,
}

impl ClaimStatus {
    /// The status's name in output tables.
    pub fn name(self) -> &'static str {
        ["holds", "fails", "undecided"][self as usize]
    }

    fn from_values(values: &[f64], [lower_bound, upper_bound]: [f64; 2]) -> Self {
        let (mean, se) = compute_mean_and_se(values);
        let distribution = StudentsT::new(0.0, 1.0, values.len() as f64 - 1.0).ok();
        let margin =
            se.zip(distribution).map_or(0.0, |(se, distribution)| se * distribution.inverse_cdf(0.975));
        match (mean - margin, mean + margin) {
            (low, high) if lower_bound < low && high < upper_bound => Self::Holds,
            (low, high) if high <= lower_bound || upper_bound <= low => Self::Fails,
            _ => Self::Undecided,
        }
    }
}

/// A claim and the result of its test.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ClaimResult {
    /// The study that tests it.
    pub study: Simulation,
    /// The statement of the claim.
    pub claim: &'static str,
    /// The contrast's mean over the runs.
    pub estimate: f64,
    /// The standard error of `estimate`, or `None` for a theoretical result.
    pub se: Option<f64>,
    /// The claimed lower and upper bounds of the contrast. Either may be infinite.
    pub bounds: [f64; 2],
    /// The outcome.
    pub status: ClaimStatus,
}

/// `factor` times the mean of `metric` for `method`, over the settings whose names start with `prefix`.
#[derive(Clone, Copy)]
struct ContrastTerm {
    factor: f64,
    prefix: &'static str,
    method: &'static str,
    metric: &'static str,
}

struct Claim {
    study: Simulation,
    statement: &'static str,
    terms: Vec<ContrastTerm>,
    bounds: [f64; 2],
}

const POSITIVE: [f64; 2] = [0.0, f64::INFINITY];

/// One line per claim is more readable than rustfmt's five.
#[rustfmt::skip]
fn list_claims() -> Vec<Claim> {
    let claim = |study, statement, terms, bounds| Claim { study, statement, terms, bounds };
    let term = |factor, prefix, method, metric| ContrastTerm { factor, prefix, method, metric };
    let subtract = |a: Vec<ContrastTerm>, b: Vec<ContrastTerm>| {
        a.into_iter().chain(b.into_iter().map(|term| ContrastTerm { factor: -term.factor, ..term })).collect()
    };
    let mean = |prefix, method, metric| vec![term(1.0, prefix, method, metric)];
    let gain = |prefix, method, baseline, metric| subtract(mean(prefix, method, metric), mean(prefix, baseline, metric));
    // The log10 ratio of the priority set's best threshold to that of the other variants.
    let log_ratio = |prefix, method| subtract(mean(prefix, method, "log10_threshold_high"), mean(prefix, method, "log10_threshold"));
    let r2_gain = |prefix, method, baseline| gain(prefix, method, baseline, "r2_best");
    let gain_2d = |prefix| r2_gain(prefix, "2d-none", "1d-none");
    let eb_gain = |prefix, baseline| r2_gain(prefix, "eb", baseline);
    let eb_margin = |fraction| subtract(vec![term(fraction, "", "eb", "r2_best")], mean("", "ltdr", "r2_best"));
    let scheme_mean = |metric| SCHEMES[1..].iter().map(|&(name, _)| term(0.25, "", name, metric)).collect();
    let below = |bound| [f64::NEG_INFINITY, bound];
    let [small, large] = ["gwas 40000 ", "gwas 400000 "];
    vec![
        claim(ShiTheory, "2D has a higher AUC than 1D", gain("", "2d-none-3x", "1d-none", "auc"), POSITIVE),
        claim(ShiTheory, "Its gain grows with the enrichment", gain("", "2d-none-4x", "2d-none-2x", "auc"), POSITIVE),
        claim(ShiTheory, "The priority set's threshold is the looser", log_ratio("", "2d-none-3x"), POSITIVE),
        claim(ShiTheory, "The two thresholds close as the GWAS grows", subtract(log_ratio(small, "2d-none-3x"), log_ratio(large, "2d-none-3x")), POSITIVE),
        claim(Shi, "The lasso correction improves 1D", r2_gain("", "1d-lasso", "1d-none"), POSITIVE),
        claim(Shi, "The MLE correction improves 1D", r2_gain("", "1d-mle", "1d-none"), POSITIVE),
        claim(Shi, "The two corrections are within 0.005", r2_gain("", "1d-lasso", "1d-mle"), [-0.005, 0.005]),
        claim(Shi, "The lasso helps 1D more than 2D", subtract(r2_gain("", "1d-lasso", "1d-none"), r2_gain("", "2d-lasso", "2d-none")), POSITIVE),
        claim(Shi, "2D beats 1D with a random enriched set", gain_2d("random"), POSITIVE),
        claim(Shi, "It does so on held-out people too", gain("random", "2d-none", "1d-none", "r2_held_out"), POSITIVE),
        claim(Shi, "Its gain grows with the enrichment", subtract(gain_2d("random 4x"), gain_2d("random 2x")), POSITIVE),
        claim(Shi, "The priority set's threshold is the looser", log_ratio("random", "2d-none"), POSITIVE),
        claim(Shi, "The gain is less for a set in high LD", subtract(gain_2d("random"), gain_2d("high-ld")), POSITIVE),
        claim(SongIndependent, "EB-PRS beats P+T", eb_gain("", "p+t"), POSITIVE),
        claim(SongIndependent, "EB-PRS beats So and Sham", eb_gain("", "tweedie"), POSITIVE),
        claim(SongIndependent, "EB-PRS beats Mak", eb_gain("", "ltdr"), POSITIVE),
        claim(SongIndependent, "Mak is far worse: under 90% of EB-PRS's R2", eb_margin(0.9), POSITIVE),
        claim(SongIndependent, "EB-PRS beats P+T with 2 to 4 controls a case", eb_gain("ratio", "p+t"), POSITIVE),
        claim(SongIndependent, "EB-PRS beats P+T in a shifted population", eb_gain("shifted", "p+t"), POSITIVE),
        claim(Song, "EB-PRS beats unadjusted weights", eb_gain("", "unadjusted"), POSITIVE),
        claim(Song, "EB-PRS beats P+T", eb_gain("", "p+t"), POSITIVE),
        claim(Song, "EB-PRS beats LDpred-inf", eb_gain("", "ldpred-inf"), POSITIVE),
        claim(Song, "EB-PRS beats LDpred", eb_gain("", "ldpred"), POSITIVE),
        claim(Song, "EB-PRS beats So and Sham", eb_gain("", "tweedie"), POSITIVE),
        claim(Song, "EB-PRS beats Mak", eb_gain("", "ltdr"), POSITIVE),
        claim(Song, "Mak is far worse: under half of EB-PRS's R2", eb_margin(0.5), POSITIVE),
        claim(Patron, "A synthetic population predicts the AUC within 0.03", scheme_mean("error_simulated"), below(0.03)),
        claim(Patron, "So does the exact additive curve", mean("", "additive", "error_exact"), below(0.03)),
        claim(Patron, "DeLong's test parts the curves in under 10% of studies", scheme_mean("delong_rejects"), below(0.1)),
        claim(Patron, "(2 AUC - 1)^2 is within 0.01 of Pawitan's heritability", mean("", "additive", "h2_gap"), below(0.01)),
    ]
}

impl StudyResults {
    /// Tests the claims of the studies that were run.
    pub fn test_claims(&self) -> Vec<ClaimResult> {
        list_claims().into_iter().filter_map(|claim| self.test_claim(claim)).collect()
    }

    fn test_claim(&self, Claim { study, statement, terms, bounds }: Claim) -> Option<ClaimResult> {
        let mut contrasts = Vec::new();
        for ContrastTerm { factor, prefix, method, metric } in terms {
            let matching = self.0.iter().filter(|series| {
                series.study == study
                    && series.method == method
                    && series.metric == metric
                    && series.setting.starts_with(prefix)
            });
            // Runs of different settings are independent, so they can be paired in any order.
            contrasts.resize(matching.clone().map(|series| series.values.len()).min()?, 0.0);
            let weight = factor / matching.clone().count() as f64;
            for series in matching {
                for (contrast, value) in contrasts.iter_mut().zip(&series.values) {
                    *contrast += weight * value;
                }
            }
        }
        let (estimate, se) = compute_mean_and_se(&contrasts);
        let status = ClaimStatus::from_values(&contrasts, bounds);
        Some(ClaimResult { study, claim: statement, estimate, se, bounds, status })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mean is 2 and its standard error 0.57735, so with t = 4.3027 the interval is -0.484 to 4.484.
    #[test]
    fn claim_status_follows_t_interval() {
        let get_status = |bounds| ClaimStatus::from_values(&[1.0, 2.0, 3.0], bounds);
        assert_eq!(get_status([-0.49, 4.49]), ClaimStatus::Holds);
        assert_eq!(get_status([-0.48, 4.49]), ClaimStatus::Undecided);
        assert_eq!(get_status([4.48, 9.0]), ClaimStatus::Undecided);
        assert_eq!(get_status([4.49, 9.0]), ClaimStatus::Fails);
        assert_eq!(get_status([f64::NEG_INFINITY, -0.49]), ClaimStatus::Fails);
    }
}
