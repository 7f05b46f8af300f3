"""Each function returns the tables of its command, from paths and from data in memory."""

import ast
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pytest
from pandas.testing import assert_frame_equal

import genoscore

STUDIES = {"dataset": ["007", "007"], "risk_allele_freq": [0.3, 0.1], "OR": [1.4, 0.8]}


def build_options(example, directory):
    """Returns the keyword arguments of a call to each function."""
    scores, studies, pcs = (directory / f"input.{name}.tsv" for name in ["scores", "studies", "pcs"])
    genoscore.score(example.geno, example.weights, out=directory / "input")
    pd.DataFrame(STUDIES).to_csv(studies, sep="\t", index=False)
    example.samples[["IID"]].assign(PC1=np.sin(np.arange(400))).to_csv(pcs, sep="\t", index=False)
    study = {"geno": example.geno, "gwas": example.gwas}
    return {
        "score": {"geno": example.geno, "weights": example.weights, "missing": "zero", "allow_missing_chr": True},
        "clump": {**study, "r2": 0.2, "ld": example.geno},
        "grid": {**study, "pheno": example.pheno, "pheno_name": "CASE", "folds": 3},
        "weights": {"gwas": example.gwas, "method": "ldpred-inf", "ld": example.geno, "h2": 0.3},
        "evaluate": {"scores": scores, "pheno": example.pheno, "pheno_name": "CASE", "prevalence": 0.1},
        "roc": {"studies": studies},
        "qc": {"geno": example.geno, "maf": 0.05, "hwe": 1e-6, "inbreeding": True},
        "gwas": {"geno": example.geno, "pheno": example.pheno, "pheno_name": "Y"},
        "compare": {**study, "pheno": example.pheno, "pheno_name": "Y", "methods": "eb,ldpred-inf"},
        "adjust": {"scores": scores, "pcs": pcs},
    }


NAMES = ["score", "clump", "grid", "weights", "evaluate", "roc", "qc", "gwas", "compare", "adjust"]


@pytest.mark.parametrize("name", NAMES)
def test_function_returns_tables_of_command(name, example, run_command, tmp_path):
    options = build_options(example, tmp_path)[name]
    flags = [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()]
    run_command(name, *flags, "--out", tmp_path / "run")
    results = getattr(genoscore, name)(**options)

    assert sorted(results.files) == sorted(path.name.removeprefix("run.") for path in tmp_path.glob("run.*"))
    assert results.keys()
    for table in results:
        path = tmp_path / f"run.{table}.tsv"
        assert results.files[f"{table}.tsv"] == path.read_bytes()
        text_dtypes = {column: str for column in results[table].select_dtypes(exclude="number")}
        comment_count = len(re.findall(r"^#", path.read_text(), re.MULTILINE))
        expected = pd.read_csv(path, sep="\t", skiprows=comment_count, dtype=text_dtypes)
        assert_frame_equal(results[table].fillna(np.nan), expected, check_dtype=False, rtol=1e-14, atol=0)


@pytest.mark.parametrize("name", ["score", "clump", "grid", "weights", "qc", "gwas", "compare"])
@pytest.mark.parametrize(
    "convert", [lambda frame: frame, polars.from_pandas, lambda frame: frame.to_records(index=False)]
)
def test_frames_give_same_tables_as_files(name, convert, example, tmp_path):
    options = build_options(example, tmp_path)[name]
    genotypes = genoscore.Genotypes(example.matrix, convert(example.samples), convert(example.variants))
    inputs = {getattr(example, key): convert(frame) for key, frame in example.frames.items()}
    inputs[example.geno] = genotypes
    from_files = getattr(genoscore, name)(**options)
    from_memory = getattr(genoscore, name)(**{key: inputs.get(value, value) for key, value in options.items()})
    for table in set(from_files.keys()) - {"match", "unmatched"}:
        expected = from_files[table].rename(columns={"simulated": "weights"})
        assert_frame_equal(from_memory[table], expected, atol=1e-6)


def test_results_keep_ids_as_text_and_counts_as_integers(example):
    ids = ["NA", "007", "1e3", "a b", 'say "x"', *(f"{number:05}" for number in range(395))]
    results = genoscore.score(genoscore.Genotypes(example.matrix, ids, example.variants), example.weights)
    assert list(results.scores.IID) == ids
    assert results.samples.N_MISSING.dtype == np.int64
    assert list(genoscore.roc(STUDIES).metrics.STUDY) == ["007"]


def test_keywords_accept_arrays_of_ids_and_values(example):
    kept = example.samples.IID[::2]
    variants = example.variants.ID.to_numpy()[:50]
    results = genoscore.qc(example.geno, keep=kept, extract=variants, chr=range(1, 23))
    assert list(results.samples.IID) == list(kept)
    assert list(results.variants.ID) == list(variants)
    pheno = example.frames["pheno"].set_index("IID").Y.iloc[::-1]
    grid = genoscore.grid(example.geno, example.gwas, pheno, thresholds=np.array([1e-3, 0.5]), correction=["none"])
    expected = genoscore.grid(
        example.geno, example.gwas, example.pheno, pheno_name="Y", thresholds="0.001,0.5", correction="none"
    )
    assert list(grid.grid.THRESHOLD) == [1e-3, 0.5]
    assert_frame_equal(grid.summary, expected.summary)


def test_priority_and_sample_accept_data_in_memory(example):
    samples = example.samples[["IID"]].rename(columns={"IID": "#IID"}).map("new_{}".format)
    renamed = genoscore.qc(example.geno, sample=samples, sample_by_order=True)
    assert list(renamed.samples.IID) == list(samples["#IID"])
    grid = genoscore.grid(example.geno, example.gwas, example.pheno, pheno_name="Y", priority=example.variants.ID[::3])
    assert (grid.summary.SET == "priority").sum() == 3


def test_files_are_written_only_with_out(example, tmp_path):
    genoscore.score(example.geno, example.frames["weights"], tmp=tmp_path / "absent")
    assert not list(tmp_path.iterdir())
    results = genoscore.score(example.geno, example.weights, out=tmp_path / "kept")
    assert (tmp_path / "kept.scores.tsv").read_bytes() == results.files["scores.tsv"]
    assert results.run["counts"]["samples"] == 400


@pytest.mark.parametrize("name", NAMES)
def test_stubs_declare_every_option(name, run_command):
    stubs = ast.parse(Path(genoscore.__file__).with_suffix(".pyi").read_text())
    definitions = {node.name: node for node in stubs.body if isinstance(node, ast.ClassDef | ast.FunctionDef)}

    def list_keys(group):
        keys = {line.target.id for line in group.body if isinstance(line, ast.AnnAssign)}
        return keys.union(*(list_keys(definitions[base.id]) for base in group.bases if base.id in definitions))

    arguments = definitions[name].args
    keywords = list_keys(definitions[arguments.kwarg.annotation.slice.id])
    declared = {argument.arg for argument in arguments.args} | keywords
    options = {flag.replace("-", "_") for flag in re.findall(r"^ {6}--([\w-]+)", run_command(name, "-h"), re.MULTILINE)}
    assert declared - {"progress"} == options - {"quiet", "pfile"}


def test_documented_examples_run(monkeypatch, tmp_path):
    root = Path(__file__).parents[2]
    monkeypatch.chdir(root)
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    assert blocks
    (tmp_path / "manual.py").write_text("\n".join(blocks))
    runpy.run_path(tmp_path / "manual.py")
