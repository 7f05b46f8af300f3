"""Times the Python functions beside the command, and prints the table of docs/performance.md.

`python benches/python.py COMMAND DIRECTORY` takes the native command's path, and a directory for the inputs.
"""

import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import genoscore

COMMAND, DIRECTORY = sys.argv[1], Path(sys.argv[2])


def run_command(name: str, options: dict[str, Any]) -> None:
    arguments = [
        f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in options.items()
    ]
    subprocess.run([COMMAND, name, "--quiet", *arguments], check=True)


def call_function(name: str, options: dict[str, Any], table: str | None) -> None:
    results = getattr(genoscore, name)(**options)
    if table:
        results[table]


def measure_min_times(*tasks: Callable[[], object]) -> list[float]:
    """Returns each task's minimum time. Runs are interleaved, so that drift affects all tasks equally."""

    def measure_time(task: Callable[[], object]) -> float:
        started = time.perf_counter()
        task()
        return time.perf_counter() - started

    return [min(times) for times in zip(*([measure_time(task) for task in tasks] for _ in range(5)), strict=True)]


def simulate_cohort(sample_count: int, variant_count: int) -> Path:
    prefix = DIRECTORY / f"p{sample_count}x{variant_count}"
    if not prefix.with_suffix(".run.json").exists():
        run_command("simulate", {"samples": sample_count, "variants": variant_count, "scores": 16, "out": prefix})
    return prefix


def time_commands(sample_count: int, variant_count: int) -> None:
    geno = simulate_cohort(sample_count, variant_count)
    gwas, pheno, many, one = (geno.with_suffix(f".{name}.tsv") for name in ["gwas", "pheno", "weights", "one"])
    frame = pd.read_csv(many, sep="\t", comment="#").iloc[:, :7]
    frame.to_csv(one, sep="\t", index=False)
    run_command("score", {"geno": geno, "weights": many, "out": DIRECTORY / "scored"})
    trait = {"pheno": pheno, "pheno_name": "CASE"}
    jobs: list[tuple[str, str, dict[str, Any], dict[str, Any], str]] = [
        ("score", "", {"geno": geno, "weights": one}, {}, "scores"),
        ("score", ", weights in a frame", {"geno": geno, "weights": one}, {"weights": frame}, "scores"),
        ("score", ", 16 scores", {"geno": geno, "weights": many}, {}, "scores"),
        ("qc", "", {"geno": geno}, {}, "variants"),
        ("clump", "", {"geno": geno, "gwas": gwas}, {}, "clumps"),
        ("grid", "", {"geno": geno, "gwas": gwas, **trait}, {}, "summary"),
        ("weights", ", eb", {"gwas": gwas, "method": "eb"}, {}, "weights"),
        ("evaluate", ", 16 scores", {"scores": DIRECTORY / "scored.scores.tsv", **trait}, {}, "metrics"),
        ("roc", "", {"studies": gwas, "assume_log_odds": True, "max_p": 0.01}, {}, "metrics"),
    ]
    print(f"\n| {sample_count} x {variant_count} | command | Python call | and its main frame |\n|---|--:|--:|--:|")
    for name, detail, options, in_memory, table in jobs:
        native, *python = measure_min_times(
            partial(run_command, name, options | {"out": DIRECTORY / name}),
            partial(call_function, name, options | in_memory, None),
            partial(call_function, name, options | in_memory, table),
        )
        print(f"| `{name}`{detail} | {native:.3f} s |", *(f"{seconds / native:.2f}x |" for seconds in python))


def time_arrays(sample_count: int, variant_count: int) -> None:
    random = np.random.default_rng(1)
    calls = random.integers(0, 3, (sample_count, variant_count), np.int8)
    weights = random.normal(size=(variant_count, 16))
    print(f"\n| {sample_count} x {variant_count} array | `Genotypes` | 16 scores | NumPy's product |\n|---|--:|--:|--:|")
    for name, matrix in [
        ("int8, C order", calls),
        ("int8, Fortran order", np.asfortranarray(calls)),
        ("float32 dosages, C order", calls * np.float32(0.9)),
    ]:
        options = {"geno": genoscore.Genotypes(matrix), "weights": weights}
        tasks = partial(genoscore.Genotypes, matrix), partial(call_function, "score", options, "scores")
        times = measure_min_times(*tasks, partial(np.matmul, matrix, weights))
        print(f"| {name} |", *(f"{seconds:.2f} s |" for seconds in times))


warnings.simplefilter("ignore")
DIRECTORY.mkdir(parents=True, exist_ok=True)
time_commands(1_000, 10_000)
time_commands(100_000, 100_000)
time_arrays(20_000, 20_000)
