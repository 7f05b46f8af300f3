wildcard_constraints:
    command="score|grid",
    chrom="[^/.]+",
    shard=r"\d+",


rule shard:
    input:
        genotypes=find_genotype_file,
        tables=list_tables,
    output:
        config["out"] + ".{command}.parts/{chrom}.{shard}.partial",
    log:
        config["out"] + ".{command}.parts/{chrom}.{shard}.log",
    params:
        genoscore=config["genoscore"],
        arguments=build_shard_arguments,
        shards=config["shards"],
        prefix=lambda wildcards, output: output[0].removesuffix(".partial"),
        sums=lambda wildcards, resources: resources.mem_mb // 2,
    threads: config["threads"]
    retries: 2
    resources:
        mem_mb=estimate_shard_memory,
        runtime=estimate_shard_minutes,
    shell:
        "{params.genoscore:q} {wildcards.command} --geno {input.genotypes:q} {params.arguments:q}"
        " --partial --shard {wildcards.shard}/{params.shards}"
        " --threads {threads} --memory {params.sums} --out {params.prefix:q} 2> {log:q}"


# Only run.json is declared, since Snakemake deletes a failed job's outputs, and a merge that refuses one
# score still writes the others.
rule merge:
    input:
        expand(rules.shard.output, chrom=CHROMOSOMES, shard=SHARDS, allow_missing=True),
    output:
        config["out"] + ".{command}.run.json",
    log:
        config["out"] + ".{command}.log",
    params:
        genoscore=config["genoscore"],
        options=lambda wildcards: [str(option) for option in config[wildcards.command].get("merge_options", [])],
        prefix=lambda wildcards, output: output[0].removesuffix(".run.json"),
    threads: config["threads"]
    retries: 2
    resources:
        mem_mb=estimate_merge_memory,
        runtime=lambda wildcards, attempt: 30 * attempt,
    shell:
        "{params.genoscore:q} merge {input:q} {params.options:q} --threads {threads} --out {params.prefix:q} 2> {log:q}"
