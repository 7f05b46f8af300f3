import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
COMMAND = Path(sys.executable).with_name("genoscore")


@pytest.fixture(scope="session")
def run_command():
    """Runs the command that the wheel installed, and returns its standard output."""
    return lambda *arguments: subprocess.check_output([COMMAND, *map(str, arguments)], text=True)


@pytest.fixture(scope="session")
def example():
    """The example cohort as paths, and as NumPy arrays and pandas frames."""
    names = ["CHROM", "ID", "CM", "POS", "ALT", "REF"]
    variants = pd.read_csv(EXAMPLES / "cohort.bim", sep="\t", names=names)
    samples = pd.read_csv(EXAMPLES / "cohort.fam", sep="\t", names=["FID", "IID", "F", "M", "SEX", "Y"])
    packed = np.fromfile(EXAMPLES / "cohort.bed", np.uint8, offset=3).reshape(len(variants), -1)
    codes = (packed[:, :, None] >> np.array([0, 2, 4, 6]) & 3).reshape(len(variants), -1)[:, : len(samples)]
    paths = {name: EXAMPLES / f"cohort.{name}.tsv" for name in ["gwas", "pheno", "weights"]}
    return SimpleNamespace(
        geno=EXAMPLES / "cohort",
        **paths,
        frames={name: pd.read_csv(path, sep="\t", comment="#") for name, path in paths.items()},
        matrix=np.array([2, -1, 1, 0], np.int8)[codes].T,
        samples=samples,
        variants=variants,
    )
