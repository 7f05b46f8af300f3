"""Arrays without IDs, checked against NumPy."""

import numpy as np
import pandas as pd
import pytest

import genoscore


def assert_scores(scores, dosages, weights):
    imputed = np.where(np.isnan(dosages), np.nanmean(dosages, axis=0), dosages)
    errors = np.abs(scores.iloc[:, 2:].to_numpy() - imputed @ weights)
    assert (errors <= 1e-6 * np.linalg.norm(weights, axis=0)).all()


@pytest.mark.parametrize("dtype", ["i1", "i2", ">i4", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda matrix: matrix[::-1, ::2]])
def test_score_accepts_any_dtype_and_layout(dtype, layout):
    random = np.random.default_rng(1)
    calls = layout(random.integers(-1, 3, (203, 601)).astype(dtype))
    dosages = np.where(calls < 0, np.nan, calls).astype(float)
    if dtype[0] == "f":
        calls[calls < 0] = np.nan
    weights = random.normal(size=(calls.shape[1], 3))
    scores = genoscore.score(calls, weights).scores
    assert list(scores.columns) == ["FID", "IID", "weights_0", "weights_1", "weights_2"]
    assert_scores(scores, dosages, weights)


@pytest.mark.parametrize("order", "CF")
def test_score_imputes_masked_dosages(order):
    random = np.random.default_rng(2)
    dosages = np.array(random.uniform(0, 2, (77, 300)), order=order)
    dosages[:, ::3] = dosages[:, ::3].round()
    masked = np.ma.masked_where(random.random(dosages.shape) < 0.1, dosages)
    weights = random.normal(size=(300, 1))
    assert_scores(genoscore.score(masked, weights[:, 0]).scores, masked.filled(np.nan), weights)


def test_score_aligns_weight_array_with_variants(example):
    weights = np.random.default_rng(3).normal(size=(660, 1))
    genotypes = genoscore.Genotypes(example.matrix, example.samples, example.variants.assign(REF="A", ALT="T"))
    assert_scores(
        genoscore.score(genotypes, weights).scores, np.where(example.matrix < 0, np.nan, example.matrix), weights
    )


def test_evaluate_joins_arrays_by_position():
    random = np.random.default_rng(4)
    score = random.normal(size=300)
    is_case = score + random.normal(size=300) > 0
    metrics = genoscore.evaluate(score, is_case).metrics
    assert metrics.R2[0] == pytest.approx(np.corrcoef(score, is_case)[0, 1] ** 2, rel=1e-5)
    assert metrics.AUC[0] == pytest.approx((score[is_case, None] > score[~is_case]).mean(), rel=1e-5)


def test_adjust_accepts_arrays():
    random = np.random.default_rng(5)
    pcs = random.normal(size=(300, 2))
    score = pcs @ [2, -1] + random.normal(size=300)
    design = np.c_[np.ones(300), pcs]
    residual = score - design @ np.linalg.lstsq(design, score)[0]
    z = genoscore.adjust(score, pcs, variance="constant").scores.iloc[:, 2]
    assert np.corrcoef(z, residual)[0, 1] == pytest.approx(1)


def test_arrays_with_ambiguous_row_order_are_rejected(example):
    scores = pd.DataFrame({"IID": range(399, -1, -1), "S": np.arange(400.0)})
    with pytest.raises(TypeError, match="IDs of its rows"):
        genoscore.evaluate(scores, np.arange(400.0))
    with pytest.raises(TypeError, match="IDs of its rows"):
        genoscore.score(example.geno, np.ones(660))
    with pytest.raises(TypeError, match="only by itself"):
        genoscore.score(example.matrix, [np.ones(660), example.weights])
    with pytest.raises(ValueError, match="has 399 rows, but needs 400"):
        genoscore.gwas(example.matrix, np.arange(399.0))
    with pytest.raises(ValueError, match="400 samples and 660 variants"):
        genoscore.Genotypes(example.matrix.T, example.samples, example.variants)
    with pytest.raises(ValueError, match="cannot be a mask"):
        genoscore.qc(example.matrix, keep=np.ones(400, bool))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("value", [3, -1.0, np.inf])
def test_genotypes_error_names_invalid_value(order, value):
    matrix = np.zeros((40, 30), type(value), order)
    matrix[17, 5] = value
    with pytest.raises(genoscore.Error, match=rf"index 17\b.* {value:g}\b.* 5\b"):
        genoscore.Genotypes(matrix)
