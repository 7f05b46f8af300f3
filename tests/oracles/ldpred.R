# Runs bigsnpr's LDpred2 from a .bed file to a scoring file, for the tests and the benchmark.
#
# Rscript ldpred.R BED_PREFIX GWAS KILOBASES CHAINS CORES OUT METHOD...
#
# The GWAS is `genoscore simulate`'s. A METHOD is inf, auto, or a proportion of causal variants. OUT.weights.tsv
# gets a column for each, and OUT.parameters.tsv the fitted parameters.
suppressMessages(library(bigsnpr))
options(bigstatsr.check.parallel.blas = FALSE)
arguments <- commandArgs(trailingOnly = TRUE)
kilobases <- as.numeric(arguments[3])
chains <- as.integer(arguments[4])
cores <- as.integer(arguments[5])
set.seed(1)

panel <- snp_attach(snp_readBed2(paste0(arguments[1], ".bed"), backingfile = tempfile(), ncores = cores))
gwas <- bigreadr::fread2(arguments[2])
gwas$column <- match(gwas$SNP, panel$map$marker.ID)
gwas <- gwas[order(gwas$column), ]
counted <- panel$map$allele1[gwas$column]
statistics <- data.frame(beta = gwas$BETA * ifelse(gwas$A1 == counted, 1, -1), beta_se = gwas$SE, n_eff = gwas$N)

band <- NULL
ld_scores <- NULL
for (columns in split(gwas$column, gwas$CHR)) {
  correlations <- snp_cor(panel$genotypes, ind.col = columns, size = kilobases,
                          infos.pos = panel$map$physical.pos[columns], ncores = cores)
  ld_scores <- c(ld_scores, Matrix::colSums(correlations^2))
  if (is.null(band)) band <- as_SFBM(correlations, compact = TRUE) else band$add_columns(correlations, nrow(band))
}
regression <- snp_ldsc(ld_scores, length(ld_scores), (gwas$BETA / gwas$SE)^2, gwas$N, blocks = NULL)
fitted <- c(ldsc_intercept = regression[["int"]], ldsc_h2 = regression[["h2"]])

fit_auto <- function() {
  runs <- snp_ldpred2_auto(band, statistics, h2_init = regression[["h2"]], vec_p_init = seq_log(1e-4, 0.2, chains),
                           allow_jump_sign = FALSE, shrink_corr = 0.95, use_MLE = FALSE, ncores = cores)
  widths <- vapply(runs, function(run) max(run$corr_est) - min(run$corr_est), 0)
  runs <- runs[which(widths > 0.95 * quantile(widths, 0.95, na.rm = TRUE))]
  average_field <- function(field) Reduce(`+`, lapply(runs, `[[`, field)) / length(runs)
  fitted <<- c(fitted, causal_share = average_field("p_est"), h2 = average_field("h2_est"))
  average_field("beta_est")
}
fit_fixed <- function(causal_fraction) {
  parameters <- data.frame(p = causal_fraction, h2 = regression[["h2"]], sparse = FALSE)
  snp_ldpred2_grid(band, statistics, parameters)[, 1]
}

weights <- data.frame(SNP = gwas$SNP, A1 = counted, A2 = panel$map$allele2[gwas$column])
for (method in arguments[-(1:6)]) {
  weights[[paste0("ldpred-", method)]] <-
    switch(method, inf = snp_ldpred2_inf(band, statistics, regression[["h2"]]), auto = fit_auto(),
           fit_fixed(as.numeric(method)))
}
bigreadr::fwrite2(weights, paste0(arguments[6], ".weights.tsv"), sep = "\t")
bigreadr::fwrite2(as.data.frame(t(fitted)), paste0(arguments[6], ".parameters.tsv"), sep = "\t")
