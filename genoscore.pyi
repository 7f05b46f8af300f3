import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, Protocol, Self, TypeAlias, TypedDict, Unpack, final

import pandas as pd

__all__ = [
    "Error",
    "Genotypes",
    "Results",
    "__version__",
    "_main",
    "adjust",
    "clump",
    "compare",
    "evaluate",
    "grid",
    "gwas",
    "qc",
    "roc",
    "score",
    "weights",
]
__version__: str

class _Array(Protocol):
    def __array__(self) -> Any: ...

class _Frame(Protocol):
    @property
    def columns(self) -> Any: ...

_Path: TypeAlias = str | os.PathLike[str]
_Table: TypeAlias = _Path | _Frame | _Array | Mapping[str, Any]
_Tables: TypeAlias = _Table | Sequence[_Table]
_Geno: TypeAlias = _Path | Genotypes | _Array | Sequence[_Path | Genotypes]
_Column: TypeAlias = str | int
_Columns: TypeAlias = _Column | Sequence[_Column]
_Numbers: TypeAlias = float | str | Sequence[float] | _Array
_Trait: TypeAlias = Literal["binary", "quantitative"]
_Method: TypeAlias = Literal["unadjusted", "eb", "tweedie", "ltdr", "ldpred-inf", "ldpred", "ldpred-auto"]

class Error(ValueError):
    kind: str | None
    path: str | None
    line: int | None
    results: Results | None

@final
class Genotypes:
    def __new__(
        cls,
        matrix: _Array,
        samples: _Frame | _Array | Mapping[str, Any] | Sequence[str] | None = None,
        variants: _Frame | Mapping[str, Any] | None = None,
        *,
        threads: int | None = None,
    ) -> Self: ...
    @property
    def shape(self) -> tuple[int, int]: ...

@final
class Results:
    @property
    def notes(self) -> list[str]: ...
    @property
    def files(self) -> dict[str, bytes]: ...
    @property
    def run(self) -> dict[str, Any]: ...
    def keys(self) -> list[str]: ...
    def __iter__(self) -> Iterator[str]: ...
    def __contains__(self, name: str, /) -> bool: ...
    def __getitem__(self, name: str, /) -> pd.DataFrame: ...
    def __getattr__(self, name: str, /) -> pd.DataFrame: ...

class _Common(TypedDict, total=False):
    out: _Path | None
    threads: int | None
    memory: int | str | None
    tmp: _Path | None
    progress: Callable[[str, int, int], object] | None

class _Cohort(TypedDict, total=False):
    sample: _Tables | None
    sample_by_order: bool
    autosome_count: int | None
    field: Literal["gt", "ds", "hds", "gp"] | None
    absent_is_reference: bool
    absent_is_unknown: bool
    keep_filtered: bool
    min_dp: int | None
    min_gq: int | None
    fasta: _Path | None
    keep: _Tables | None
    remove: _Tables | None
    extract: _Tables | None
    exclude: _Tables | None
    chr: int | str | Sequence[int | str] | None
    mind: float | None
    max_missing: float | None
    hwe: float | str | None
    maf: float | None
    min_info: float | None
    samples: Literal["same", "intersect", "union"]

class _Variants(TypedDict, total=False):
    chain: _Path | None
    id_col: _Column
    chr_col: _Column
    pos_col: _Column
    effect_allele: _Column
    other_allele: _Column

class _Statistics(_Variants, total=False):
    gwas_trait: str
    gwas_min_info: float
    gwas_min_maf: float
    beta_col: _Column
    or_col: _Column
    se_col: _Column
    z_col: _Column
    p_col: _Column
    neg_log10_p_col: _Column
    info_col: _Column
    freq_col: _Column
    n_col: _Column

class _Matching(TypedDict, total=False):
    ambiguous: Literal["auto", "drop", "keep", "freq"]
    allow_missing_chr: bool
    min_overlap: float

class _Shard(TypedDict, total=False):
    partial: bool
    shard: str

class _Phenotype(TypedDict, total=False):
    missing_codes: _Numbers
    pheno_name: _Column
    trait: _Trait
    covar: _Table | None
    covar_name: _Columns
    categorical: _Columns

class _Study(_Phenotype, total=False):
    by: _Column
    prevalence: float | None
    folds: int
    seed: int
    bootstrap: int

class _Clumping(_Common, _Cohort, _Statistics, _Matching, total=False):
    r2: float
    kb: float
    r2_method: Literal["genotype", "haplotype"]
    max_p: float
    ld: _Geno | None

class _ScoringMetadata(TypedDict, total=False):
    pgs_id: str
    trait_name: str
    build: str

class _Search(_Clumping, _Study, _ScoringMetadata, total=False):
    thresholds: _Numbers
    correction: str | Sequence[Literal["none", "lasso", "mle"]]
    test: _Table | None
    allow_overlap: bool
    priority: _Tables | None
    pleiotropy: _Tables | None
    pleiotropy_p: _Numbers
    priority_r2: float
    priority_kb: float

class _Ldpred(TypedDict, total=False):
    causal: _Numbers
    chains: int
    ld_shrink: float
    n: float
    n_cases: float
    n_controls: float
    n_eff: float
    gwas_kind: _Trait

class _Score(_Common, _Cohort, _Variants, _Matching, _Shard, total=False):
    missing: Literal["mean", "zero"]
    read_freq: _Table | None
    haploid_x: Literal["02", "01"]
    weight_cols: _Columns
    format: Literal["tsv", "sscore", "parquet"]
    report: bool

class _Grid(_Search, _Shard, total=False):
    validation: str

class _Weights(_Common, _Cohort, _Statistics, _Matching, _Ldpred, _ScoringMetadata, total=False):
    ld: _Geno | None
    eb_prior: float
    prevalence: float | None
    seed: int
    kb: float
    h2: float

class _Evaluate(_Common, _Study, total=False):
    score_cols: _Columns
    baseline: str | None
    quantiles: int

class _Roc(_Common, _Statistics, total=False):
    kind: str
    model: str
    site: _Path | None
    simulate: bool
    cases: int
    controls: int
    ridge: bool
    no_population: bool
    seed: int
    scores: _Table | None
    score_cols: _Columns
    pheno: _Table | None
    pheno_name: _Column
    max_p: float
    kb: float
    ld: _Geno | None
    r2: float
    assume_independent: bool
    assume_log_odds: bool
    missing_codes: _Numbers

class _Qc(_Common, _Cohort, total=False):
    inbreeding: bool
    missing_codes: _Numbers
    pheno: _Table | None
    pheno_name: _Column

class _Gwas(_Common, _Cohort, _Phenotype): ...

class _Compare(_Search, _Ldpred, total=False):
    methods: str | Sequence[str]
    ldpred_kb: float

class _Adjust(_Common, total=False):
    score_cols: _Columns
    pc_cols: _Columns
    reference: _Table | None
    reference_pcs: _Table | None
    variance: str
    extrapolate: bool
    allow_different_variants: bool

def score(geno: _Geno, weights: _Tables, **options: Unpack[_Score]) -> Results: ...
def clump(geno: _Geno, gwas: _Table, **options: Unpack[_Clumping]) -> Results: ...
def grid(geno: _Geno, gwas: _Table, pheno: _Table | None = None, **options: Unpack[_Grid]) -> Results: ...
def weights(gwas: _Table, method: _Method, **options: Unpack[_Weights]) -> Results: ...
def evaluate(scores: _Table, pheno: _Table, **options: Unpack[_Evaluate]) -> Results: ...
def roc(studies: _Table, **options: Unpack[_Roc]) -> Results: ...
def qc(geno: _Geno, **options: Unpack[_Qc]) -> Results: ...
def gwas(geno: _Geno, pheno: _Table | None = None, **options: Unpack[_Gwas]) -> Results: ...
def compare(
    geno: _Geno, gwas: _Table | None = None, pheno: _Table | None = None, **options: Unpack[_Compare]
) -> Results: ...
def adjust(scores: _Table, pcs: _Table, **options: Unpack[_Adjust]) -> Results: ...
def _main() -> int: ...
