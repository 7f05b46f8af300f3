//! Diagnoses a table that does not match the cohort.

use super::allele_codes::has_base_code;
use super::outcome::{ByOutcome, Outcome};
use super::{MatchState, MatchableTable, Matcher};
use crate::base::error::quote_text;
use crate::base::variant::VariantRows;
use crate::{Fault, FaultKind};

impl<T: MatchableTable> Matcher<'_, T> {
    /// Fails if, of the variants that share an ID with a row of `table`, most and at least `min_probe_count`
    /// are at another position.
    pub fn check_build(&self, table: usize, min_probe_count: u32) -> Result<(), Fault> {
        if !self.build_check.is_build_mismatch(table, min_probe_count) {
            return Ok(());
        }
        let problem = "IDs agree but positions do not, so the genotypes are in a different build";
        let remedy = "Lift the file with `chain`, or remove its position column to match by ID";
        Err(Fault::new(problem, remedy).with_kind(FaultKind::BuildMismatch))
    }

    /// Fails if the effect allele frequencies of `table` are clearly those of the other allele.
    pub fn check_allele_swap(&self, table: usize) -> Result<(), Fault> {
        self.swap_checks[table].check_correlation()
    }

    /// Explains why few rows of `table` matched. `build` is the genome build that its file declares.
    pub fn diagnose_low_match_rate(
        &self,
        table: usize,
        state: &MatchState,
        row_counts: &ByOutcome<u64>,
        build: Option<&str>,
    ) -> Fault {
        if let Err(mut fault) = self.check_build(table, 1) {
            fault.problem += &build.map_or_default(|build| format!(" (the file's is {build})"));
            return fault;
        }
        let rows = self.tables[table].rows();
        let unmatched =
            Outcome::ALL.into_iter().filter(|&outcome| outcome.is_unmatched() && row_counts[outcome] > 0);
        let (problem, remedy) = match unmatched.max_by_key(|&outcome| row_counts[outcome]) {
            None => (
                "`chr`, `extract`, `exclude` or a filter on quality excluded all of them",
                "Relax the filters",
            ),
            Some(Outcome::NotFound) => return diagnose_absent_rows(rows, state, build),
            Some(Outcome::AllelesDiffer) if rows.variants.iter().all(|row| has_base_code(&row)) => (
                "their alleles are numbers that do not identify the cohort's alleles",
                "Write the alleles as A, C, G and T",
            ),
            Some(Outcome::AllelesDiffer) => (
                "the cohort has other alleles at those variants",
                "Check the allele columns and the build, or name the columns with `effect_allele` and `other_allele`",
            ),
            Some(Outcome::AmbiguousStrand) => (
                "A/T and C/G rows were dropped, since their strand is not established",
                "Pass `ambiguous=keep` if the strands are known to agree",
            ),
            Some(Outcome::SeveralRecords) => (
                "rows match several records each",
                "Give the other allele, or check that no genotypes were passed twice",
            ),
            Some(Outcome::ReferenceUnknown) => (
                "the cohort has only reference calls there, and the rows do not identify the reference allele",
                "Give the reference genome with `fasta`, or rows with REF and ALT columns",
            ),
            Some(Outcome::NoCalls) => (
                "no sample has a call at those variants, or their records failed FILTER",
                "Check the genotypes with `genoscore qc`, and `keep`, `field` and `keep_filtered`, or lower `min_overlap`",
            ),
            Some(Outcome::Duplicate) => ("rows repeat one another", "Keep one row for each variant"),
            Some(_) => (
                "rows name haplotypes or interactions, or lack an allele or both ID and position",
                "Lower `min_overlap` to score the rest",
            ),
        };
        Fault::new(problem, remedy)
    }
}

/// Explains why the cohort has no variant with the position or ID of most unmatched rows.
fn diagnose_absent_rows(rows: &VariantRows, state: &MatchState, build: Option<&str>) -> Fault {
    let position_count = (0..rows.len()).filter(|&row| rows.has_position(row)).count();
    if 2 * position_count <= rows.len() {
        let row_id = rows.variants.iter().map(|row| row.id).find(|id| !id.is_empty());
        let problem = format!(
            "the cohort lacks their IDs, and may use another ID style ({} in the table, {} in the cohort)",
            quote_text(row_id.unwrap_or_default()),
            quote_text(state.example_id.as_deref().unwrap_or_default()),
        );
        Fault::new(problem, "Use a file with positions or with the cohort's IDs, or lower `min_overlap`")
    } else if rows.variants.iter().any(|row| state.chromosomes.contains(&row.chrom)) {
        let build = build.map_or_default(|build| format!(" in {build}"));
        Fault::new(
            format!("the cohort has no variants at their positions{build}"),
            "Use imputed genotypes, pass `absent_is_reference` for a sequencing VCF, or lower `min_overlap`. \
             If the two builds differ, lift the file with `chain`",
        )
    } else {
        let remedy = "Check the genotype files and their chromosome names";
        Fault::new("the cohort has none of their chromosomes", remedy)
    }
}
