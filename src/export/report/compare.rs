//! The report of `compare`.

use super::format::format_count_of;
use super::page::Page;
use super::section::matching::plot_match_outcomes;
use super::section::method_comparison::{
    MethodComparison, MethodSummary, add_overlap_result, format_thresholds,
};
use crate::analysis::compare::{ComparisonResult, MethodResult, SkippedMethod, TunedSetting};
use crate::base::option_name::format_flags;
use crate::compute::panel::Panel;

impl<'a> MethodComparison<'a> {
    /// The methods of `comparison`, for the phenotype of that name.
    pub fn from_comparison(phenotype: &'a str, comparison: &'a ComparisonResult) -> Self {
        let methods = comparison.methods.iter().map(summarize_method).collect();
        let evaluation = &comparison.evaluation;
        Self { phenotype, evaluation, methods, best_index: comparison.best_index, is_held_out: true }
    }
}

fn summarize_method(result: &MethodResult) -> MethodSummary {
    let setting = match &result.setting {
        TunedSetting::Fixed => None,
        &TunedSetting::Thresholds(thresholds) => Some(format_thresholds(thresholds)),
        TunedSetting::Score(name) => Some(name.clone()),
        TunedSetting::Stack(base_models) => Some(format_count_of(base_models.len(), "candidate")),
    };
    let &MethodResult { variant_count, r2, r2_tuned, .. } = result;
    MethodSummary { name: result.name.clone(), setting, variant_count, r2, r2_tuned }
}

/// Builds the report of a comparison of methods.
pub fn build_compare_page(phenotype: &str, panel: &Panel, comparison: &ComparisonResult) -> Page {
    let mut page = MethodComparison::from_comparison(phenotype, comparison).build_page("genoscore compare");
    if let Some(overlap) = &comparison.overlap {
        add_overlap_result(&mut page, overlap);
        page.figures.extend(plot_match_outcomes("the GWAS", &panel.outcome_counts, None));
    } else {
        let note = "There was no separate GWAS, so association testing and clumping were repeated with each \
            fold held out. The weights are fitted on all samples outside the test set, if there is one.";
        page.notes.push(note.to_owned());
    }
    for SkippedMethod { name, reason } in &comparison.skipped {
        page.notes.push(format!("{name} was skipped: {}.", format_flags(reason)));
    }
    page
}
