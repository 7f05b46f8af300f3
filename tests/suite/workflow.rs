//! The Snakemake workflow on the local executor.

use crate::common::*;

#[test]
#[ignore = "needs Snakemake in the Python of GENOSCORE_PYTHON"]
fn workflow_equals_unsharded_runs() {
    let directory = TestDirectory::new();
    let python = get_python_path();
    directory.run("simulate --samples 300 --variants 600 --chromosomes 2 --causal 0.05 --format vcf --out s");
    let vcf = directory.read("s.vcf");
    for chrom in ["1", "2"] {
        let lines = vcf.split_inclusive('\n').filter(|line| line.starts_with('#') || line.starts_with(chrom));
        directory.write(&format!("my chr{chrom}.vcf"), lines.collect::<String>());
    }
    let config = "genotypes: 'my chr{chrom}.vcf'\nchromosomes: [1, 2]\nshards: 2\nout: results/run\n\
        score: {weights: [s.weights.tsv], merge_options: [--report]}\n\
        grid: {gwas: s.gwas.tsv, pheno: s.pheno.tsv, options: [--pheno-name, 'Y', --r2, 0.2]}\n";
    directory.write("config.yaml", format!("genoscore: '{}'\n{config}", env!("CARGO_BIN_EXE_genoscore")));
    let mut snakemake =
        directory.build_command(&python, "-m snakemake --cores 2 --configfile config.yaml --snakefile");
    run_command(snakemake.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/workflow/Snakefile"))).assert_success();

    directory.run("score --geno s.vcf --weights s.weights.tsv --out score");
    directory
        .run("grid --geno s.vcf --gwas s.gwas.tsv --pheno s.pheno.tsv --pheno-name Y --r2 0.2 --out grid");
    for (table, column) in [("score.scores.tsv", "simulated"), ("grid.summary.tsv", "R2")] {
        assert_close(
            &directory.read_numeric_column(&format!("results/run.{table}"), column),
            &directory.read_numeric_column(table, column),
            1e-6,
        );
    }
    assert!(directory.path("results/run.score.html").exists());
}
