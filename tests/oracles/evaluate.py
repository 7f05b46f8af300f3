"""The expected output of `genoscore evaluate`, computed with statsmodels and scipy.

Usage: evaluate.py TABLE PHENOTYPE COVARIATE_FORMULA PREVALENCE

TABLE has the scores `old` (the baseline) and `new`, the phenotype, the covariates, `group` and `fold`.
Each line of output is a table, a row, a column, a value and a relative tolerance.
"""

import sys

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy import stats

Z_95 = stats.norm.isf(0.025)
SIX_DIGITS = 2e-5


def print_values(table, row, values, tolerance=SIX_DIGITS):
    for column, value in values.items():
        print(table, row, column, repr(float(value)), tolerance, sep="\t")


def name_interval(name, value, low, high):
    return {name: value, f"{name}_LOW": low, f"{name}_HIGH": high}


def compute_concordance(data, score):
    """Returns a case-by-control matrix: 1 where the case has the higher score, and 0.5 for a tie."""
    cases, controls = (data.loc[data.y == status, score].to_numpy() for status in (1, 0))
    return (np.sign(cases[:, None] - controls[None, :]) + 1) / 2


def compute_delong_se(concordance):
    return np.hypot(stats.sem(concordance.mean(axis=1)), stats.sem(concordance.mean(axis=0)))


def get_odds_ratio(fit, term):
    return name_interval("OR", *np.exp([fit.params[term], *fit.conf_int().loc[term]]))


def compute_model_auc(data, fit):
    return compute_concordance(data.assign(fitted=fit.fittedvalues), "fitted").mean()


class Oracle:
    def __init__(self, covariates, prevalence, is_binary):
        self.covariates, self.prevalence, self.is_binary = covariates, prevalence, is_binary

    def fit_linear(self, data, *scores):
        return smf.ols(" + ".join([f"y ~ {self.covariates}", *scores]), data).fit()

    def fit_model(self, data, *scores):
        if not self.is_binary:
            return self.fit_linear(data, *scores)
        return smf.logit(" + ".join([f"y ~ {self.covariates}", *scores]), data).fit(disp=0, tol=1e-12)

    def to_liability(self, r2, fraction):
        """Lee et al. 2012, equation 15."""
        k = self.prevalence
        threshold = stats.norm.isf(k)
        density = stats.norm.pdf(threshold)
        c = k * (1 - k) / density**2 * k * (1 - k) / (fraction * (1 - fraction))
        shift = density / k * (fraction - k) / (1 - k)
        return r2 * c / (1 + r2 * shift * (shift - threshold) * c)

    def compute_metrics(self, data, score):
        null, full, fit = self.fit_linear(data), self.fit_linear(data, score), self.fit_model(data, score)
        residual = smf.ols(f"{score} ~ {self.covariates}", data).fit().resid
        values = {
            "N": len(data),
            "R": stats.pearsonr(residual, data.y)[0],
            "R2": full.rsquared - null.rsquared,
            "R_UNADJUSTED": stats.pearsonr(data[score], data.y)[0],
            "R2_FULL": full.rsquared,
            "R2_NULL": null.rsquared,
            "R2_INCREMENTAL": full.rsquared - null.rsquared,
            "R2_PARTIAL": 1 - full.ssr / null.ssr,
            "SLOPE": fit.params[score],
            "SLOPE_SE": fit.bse[score],
            "P": fit.pvalues[score],
        }
        if not self.is_binary:
            return values

        n, fraction, null_fit = len(data), data.y.mean(), self.fit_model(data)
        intercept_only = stats.bernoulli.logpmf(data.y, fraction).sum()
        nagelkerke_null, nagelkerke_full = (
            np.expm1(2 * (intercept_only - model.llf) / n) / np.expm1(2 * intercept_only / n)
            for model in (null_fit, fit)
        )
        concordance = compute_concordance(data, score)
        auc = stats.mannwhitneyu(data[score][data.y == 1], data[score][data.y == 0])[0] / concordance.size
        margin = Z_95 * compute_delong_se(concordance)
        per_sd = np.exp(np.array([fit.params[score], *fit.conf_int().loc[score]]) * data[score].std())
        if self.covariates != "1":
            auc_null, auc_full = (compute_model_auc(data, model) for model in (null_fit, fit))
            values |= {"AUC_NULL": auc_null, "AUC_FULL": auc_full, "AUC_INCREMENTAL": auc_full - auc_null}
        return {
            **values,
            **name_interval("AUC", auc, auc - margin, auc + margin),
            **name_interval("OR_PER_SD", *per_sd),
            "N_CASES": data.y.sum(),
            "N_CONTROLS": n - data.y.sum(),
            "P": stats.chi2.sf(2 * (fit.llf - null_fit.llf), 1),
            "R2_NAGELKERKE_FULL": nagelkerke_full,
            "R2_NAGELKERKE_NULL": nagelkerke_null,
            "R2_NAGELKERKE": nagelkerke_full - nagelkerke_null,
            "R2_LIABILITY": self.to_liability(full.rsquared, fraction) - self.to_liability(null.rsquared, fraction),
        }

    def summarize_stratum(self, data, samples):
        values = {"N": len(samples), "MEAN": samples.y.mean(), "MEAN_SE": stats.sem(samples.y)}
        if self.is_binary:
            cases, controls = samples.y.sum() / data.y.sum(), (1 - samples.y).sum() / (1 - data.y).sum()
            risk = self.prevalence * cases / (self.prevalence * cases + (1 - self.prevalence) * controls)
            values |= {"SHARE_OF_CASES": cases, "SHARE_OF_CONTROLS": controls, "RISK": risk}
        return values

    def print_strata(self, data, score):
        deciles = pd.qcut(data[score], 10, labels=False) + 1
        for number, samples in data.groupby(deciles):
            values = self.summarize_stratum(data, samples)
            values |= {"SCORE_MIN": samples[score].min(), "SCORE_MAX": samples[score].max()}
            if self.is_binary and number != 5:
                term = "C(decile, Treatment(5))"
                fit = self.fit_model(data.assign(decile=deciles), term)
                values |= get_odds_ratio(fit, f"{term}[T.{number}]")
            print_values("quantiles", f"{score} {number}", values)
        for percent in (20, 10, 5):
            top = data.nlargest(len(data) * percent // 100, score)
            values = self.summarize_stratum(data, top) | {"CUTOFF": top[score].min()}
            if self.is_binary:
                fit = self.fit_model(data.assign(in_tail=data.index.isin(top.index).astype(int)), "in_tail")
                values |= get_odds_ratio(fit, "in_tail")
            print_values("tails", f"{score} top_{percent}%", values)
        if self.is_binary:
            controls, slope = data[score][data.y == 0], self.fit_model(data, score).params[score]
            sigma = slope * controls.std()
            risk = stats.lognorm(sigma, scale=np.exp(-(sigma**2) / 2))
            cutoff = stats.norm.isf(risk.sf(2), controls.mean(), controls.std())
            values = self.summarize_stratum(data, data[data[score] >= cutoff]) | {
                "CUTOFF": cutoff,
                "MODEL_RELATIVE_RISK": 2,
                "MODEL_SHARE_OF_PEOPLE": risk.sf(2),
                "MODEL_SHARE_OF_CASES": risk.expect(lambda multiple: multiple, lb=2),
            }
            print_values("tails", f"{score} risk_2x", values)

    def compute_r2_difference(self, data):
        return self.fit_linear(data, "new").rsquared - self.fit_linear(data, "old").rsquared

    def compare_scores(self, data):
        by_fold = [self.compute_r2_difference(fold) for _, fold in data.groupby("fold")]
        t_test = stats.ttest_1samp(by_fold, 0)
        values = {
            "R2_DIFF": self.compute_r2_difference(data),
            "KFOLD_R2_DIFF": np.mean(by_fold),
            "KFOLD_T": t_test.statistic,
            "P_KFOLD_TWO_SIDED": t_test.pvalue,
            "P_KFOLD_ONE_SIDED": stats.ttest_1samp(by_fold, 0, alternative="greater").pvalue,
        }
        for name, other in (("SCORE", "old"), ("BASELINE", "new")):
            chi_squared = 2 * (self.fit_model(data, "old", "new").llf - self.fit_model(data, other).llf)
            values |= {f"CHISQ_{name}_ADDS": chi_squared, f"P_{name}_ADDS": stats.chi2.sf(chi_squared, 1)}
        if self.is_binary:
            concordance = compute_concordance(data, "new") - compute_concordance(data, "old")
            gain, se = concordance.mean(), compute_delong_se(concordance)
            values |= name_interval("AUC_DIFF", gain, gain - Z_95 * se, gain + Z_95 * se)
            values |= {"AUC_DIFF_SE": se, "P_DELONG": 2 * stats.norm.sf(abs(gain) / se)}
        return values

    def run_bootstrap(self, data):
        """Unlike genoscore, this refits the covariates in each draw."""
        designs = [self.fit_linear(data, score).model.exog for score in ("new", "old")]
        y = data.y.to_numpy()
        rng = np.random.default_rng(1)
        draws = []
        strata = [np.flatnonzero(y == status) for status in (0, 1)] if self.is_binary else [np.arange(len(y))]
        for _ in range(2000):
            rows = np.concatenate([rng.choice(stratum, len(stratum)) for stratum in strata])
            new, old = (np.linalg.lstsq(design[rows], y[rows], rcond=None)[1][0] for design in designs)
            draws.append((old - new) / (len(y) * y[rows].var()))
        low, high = np.percentile(draws, [2.5, 97.5])
        return {"R2_DIFF_SE": np.std(draws, ddof=1), "R2_DIFF_LOW": low, "R2_DIFF_HIGH": high}


def main():
    path, phenotype, covariates, prevalence = sys.argv[1:]
    data = pd.read_csv(path, sep="\t")
    data["y"] = data[phenotype]
    oracle = Oracle(covariates, float(prevalence), is_binary=data.y.nunique() == 2)
    for score in ("old", "new"):
        print_values("metrics", score, oracle.compute_metrics(data, score))
        for group, members in data.groupby("group"):
            print_values("groups", f"{score} {group}", oracle.compute_metrics(members, score))
    oracle.print_strata(data, "new")
    print_values("comparisons", "new", oracle.compare_scores(data))
    print_values("comparisons", "new", oracle.run_bootstrap(data), tolerance=0.06)


if __name__ == "__main__":
    main()
