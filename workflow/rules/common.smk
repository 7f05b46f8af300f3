from pathlib import Path

from snakemake.iocontainers import InputFiles, Wildcards

COMMANDS = [command for command in ("score", "grid") if command in config]
CHROMOSOMES = config["chromosomes"] if "{chrom}" in config["genotypes"] else ["all"]
SHARDS = range(1, config["shards"] + 1)


def substitute_chromosome(text: str | float, wildcards: Wildcards) -> str:
    return str(text).replace("{chrom}", wildcards.chrom)


def find_genotype_file(wildcards: Wildcards) -> str:
    """The file that holds the calls, also where the setting is a prefix."""
    path = substitute_chromosome(config["genotypes"], wildcards)
    candidates = (path + suffix for suffix in ("", ".bed", ".pgen", ".bgen"))
    return next((name for name in candidates if Path(name).is_file()), path)


def list_tables(wildcards: Wildcards) -> list[str]:
    section = config[wildcards.command]
    return section["weights"] if wildcards.command == "score" else [section["gwas"], section["pheno"]]


def build_shard_arguments(wildcards: Wildcards) -> list[str]:
    paths = list_tables(wildcards)
    inputs = ["--weights", *paths] if wildcards.command == "score" else ["--gwas", paths[0], "--pheno", paths[1]]
    options = config[wildcards.command].get("options", [])
    return inputs + [substitute_chromosome(option, wildcards) for option in options]


def count_megabytes(paths: list[str]) -> float:
    """The size of files and of the files in directories, with compressed ones counted as inflated."""
    files = [file for path in map(Path, paths) for file in [path, *path.glob("*")] if file.is_file()]
    return sum(file.stat().st_size * (4 if file.suffix in (".gz", ".bgz", ".zst") else 1) for file in files) / 1e6


def estimate_shard_memory(wildcards: Wildcards, input: InputFiles, attempt: int) -> int:
    """Tables take about four times their text. Half is left for the sums, which take more passes if they need more."""
    return attempt * round(2 * (1000 + 4 * count_megabytes(input.tables)))


def estimate_shard_minutes(wildcards: Wildcards, input: InputFiles, attempt: int) -> int:
    """Ten minutes, and the file at 50 MB a second."""
    return attempt * round(10 + count_megabytes([input.genotypes]) / 3000)


def estimate_merge_memory(wildcards: Wildcards, input: InputFiles, attempt: int) -> int:
    return attempt * round(2000 + 12 * max(count_megabytes([partial]) for partial in input))
