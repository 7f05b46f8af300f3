# Settings of the Snakemake workflow. Paths are from the working directory.

# A file or PLINK prefix. With {chrom} in it, one for each chromosome below.
genotypes: examples/cohort
chromosomes: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22]
# Jobs for each genotype file.
shards: 4
threads: 4
out: results/cohort

# Each section that is present is run. Options are passed as they are, and may have {chrom} too.
score:
  weights: [examples/cohort.weights.tsv]
  options: []
grid:
  gwas: examples/cohort.gwas.tsv
  pheno: examples/cohort.pheno.tsv
  options: [--pheno-name, "Y"]
