"""The expected output of `genoscore adjust`, computed with statsmodels and scipy.

Usage: adjust.py SCORES PCS FITTED_IDS pcs|constant

The output is a table of IID, Z and PERCENTILE for the score `S`, in the order of SCORES.
"""

import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats


def read_table(path):
    table = pd.read_csv(path, sep=r"\s+", dtype={"IID": str, "#IID": str})
    return table.rename(columns={"#IID": "IID"}).set_index("IID")


def main(scores_path, pcs_path, fitted_path, variance):
    score = read_table(scores_path)["S"]
    design = sm.add_constant(read_table(pcs_path).filter(regex="^PC").loc[score.index])
    fitted = read_table(fitted_path).index
    mean = sm.OLS(score[fitted], design.loc[fitted]).fit()
    residual = score - mean.predict(design)
    if variance == "pcs":
        family = sm.families.Gamma(sm.families.links.Log())
        model = sm.GLM(residual[fitted] ** 2, design.loc[fitted], family=family)
        z = residual / np.sqrt(model.fit(tol=1e-12, tol_criterion="params", maxiter=1000).predict(design))
    else:
        z = residual / np.sqrt(mean.scale)
    percentile = stats.percentileofscore(z[fitted], z, kind="mean")
    pd.DataFrame({"Z": z, "PERCENTILE": percentile}).to_csv(sys.stdout, sep="\t")


main(*sys.argv[1:])
